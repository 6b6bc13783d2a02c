"""Prove an identity for all sizes, or refute it with a counterexample."""

from typing import Any

import numpy as np
from sympy import Expr, MatrixExpr, MatrixSymbol, ShapeError

from twinlib.symbolic.algebra import tidy
from twinlib.symbolic.calculus import gradient
from twinlib.symbolic.cancellation import provably_equal
from twinlib.symbolic.counterexample import find_counterexample, is_searchable
from twinlib.symbolic.display import Formula, latex, show
from twinlib.symbolic.numeric import Values, evaluate
from twinlib.symbolic.substitution import Replacements, substitute
from twinlib.symbolic.symbols import as_matrix, bracket

# A relative difference below this could be rounding, so it refutes nothing.
ROUNDING = 1e-6
# Stochastic arithmetic: a perturbation of the values redraws every rounding error. A true
# difference then moves by less than STABLE of itself, and one made of rounding moves by all of it.
PERTURBATION, N_PERTURBATIONS, STABLE = 1e-13, 4, 0.01


class ProofError(AssertionError):
    """A claim that could not be proved, or could not be refuted.

    Attributes
    ----------
    counterexample : dict or None
        Exact values on which the two sides differ, if `check_equal` found any.
    """

    def __init__(self, message: str = "", counterexample: dict[Expr, Any] | None = None) -> None:
        super().__init__(message)
        self.counterexample = counterexample


def check_equal(
    left: MatrixExpr, right: MatrixExpr | int, where: Replacements | None = None
) -> None:
    """Prove that two expressions are equal for all sizes and values, wherever their inverses exist.

    Parameters
    ----------
    left : MatrixExpr
        An expression.
    right : MatrixExpr or 0
        An expression of the same shape.
    where : mapping, optional
        What to assume, as replacements that `substitute` makes on both sides. A proof treats
        symbols as unrelated, so pass their definitions here.

    Raises
    ------
    ProofError
        "The two sides differ", with a counterexample in exact arithmetic, or else "Could not
        prove", which leaves the claim open. Both show the terms that are left over.
    """
    if where:  # first, since blocks may make the shapes agree
        left, right = (substitute(as_matrix(x), where) if x != 0 else x for x in (left, right))
    left, right = _one_shape(left, right)
    if provably_equal(left, right):
        return
    leftover = f"Left minus right is {_difference(left, right)}"
    # Random values might break what `where` assumes, and would then refute nothing.
    example = None if where else find_counterexample(left, right)
    if example is None:
        raise ProofError(f"Could not prove the two sides equal.\n{leftover}")
    listed = (f"  {symbol} = {np.asarray(value).tolist()}" for symbol, value in example.items())
    raise ProofError("\n".join(["The two sides differ. Try", *listed, leftover]), example)


def check_gradient(objective: MatrixExpr, unknown: MatrixSymbol, claim: MatrixExpr) -> Formula:
    """Prove that an objective has the claimed gradient, for all sizes and values.

    Parameters
    ----------
    objective : MatrixExpr of shape (1, 1)
        The function to differentiate.
    unknown : MatrixSymbol of shape (p, 1)
        The vector to vary.
    claim : MatrixExpr of shape (p, 1)
        The gradient as you would write it.

    Returns
    -------
    Formula
        The proved equation, in which the objective is called J.

    Raises
    ------
    ProofError
        As from `check_equal`. The message shows the gradient minus the claim.
    """
    check_equal(gradient(objective, unknown), claim)
    return show((rf"\nabla_{{{latex(unknown)}}} J", rf"{latex(claim)} \quad \checkmark"))


def refute(left: MatrixExpr, right: MatrixExpr, values: Values) -> MatrixExpr:
    """Prove that two expressions differ, and return by how much.

    Terms that fail to cancel prove nothing, so the two sides must differ on your example, by
    more than rounding can explain. They must also differ on small whole numbers, in exact
    arithmetic, so no identity is refuted, however ill-conditioned the example. That second test
    is skipped if a matrix has a fixed size above 40.

    Parameters
    ----------
    left, right : MatrixExpr
        Expressions of the same shape.
    values : mapping
        The counterexample: a value for every symbol, as from `bind`.

    Returns
    -------
    MatrixExpr
        ``left - right``, multiplied out.

    Raises
    ------
    ProofError
        If the sides are equal, or this example does not show that they differ.
    """
    left, right = _one_shape(left, right)
    if provably_equal(left, right):
        raise ProofError("The two sides are equal, so there is nothing to refute.")
    _check_example(left, right, values)
    if is_searchable(bracket(left, right)) and find_counterexample(left, right) is None:
        raise ProofError("Could not refute: the two sides agree on every exact example tried.")
    return _difference(left, right)


def _check_example(left: MatrixExpr, right: MatrixExpr, values: Values) -> None:
    """Raise unless the sides differ on these values by more than rounding can explain."""
    rng = np.random.default_rng(0)
    examples = [values, *(_perturbed(values, rng) for _ in range(N_PERTURBATIONS))]
    try:
        sides = [(evaluate(left, example), evaluate(right, example)) for example in examples]
    except np.linalg.LinAlgError:
        raise ProofError("These values are no counterexample: an inverse does not exist.") from None
    difference, *repeats = (first - second for first, second in sides)
    size = np.linalg.norm(difference)
    if not size > ROUNDING * max(map(np.linalg.norm, sides[0])):
        raise ProofError("These values are no counterexample: the two sides agree on them.")
    if not all(np.linalg.norm(other - difference) < STABLE * size for other in repeats):
        raise ProofError(
            "These values are no counterexample: rounding could explain the difference."
        )


def _perturbed(values: Values, rng: np.random.Generator) -> Values:
    """Change every value in its last few digits, except whole scalars, which may be sizes."""
    perturbed = dict(values)
    for symbol, value in values.items():
        array = np.asarray(value, dtype=float)
        if isinstance(symbol, MatrixSymbol) or array % 1:
            perturbed[symbol] = array * (1 + PERTURBATION * rng.normal(size=array.shape))
    return perturbed


def _one_shape(left: MatrixExpr, right: MatrixExpr | int) -> tuple[MatrixExpr, MatrixExpr]:
    first = as_matrix(left, getattr(right, "shape", (1, 1)))
    second = as_matrix(right, first.shape)
    if first.shape != second.shape:
        raise ShapeError(f"The two sides have the shapes {first.shape} and {second.shape}.")
    return first, second


def _difference(left: MatrixExpr, right: MatrixExpr) -> MatrixExpr:
    return tidy(bracket(left, -right))
