"""Draw the objective of a plane, term by term, as formulas and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from sympy import Expr, MatrixExpr, MatrixSymbol

from tools.assignments.symbols import U, a, one, s1, s2, t, t1, t2, v
from twinlib.symbolic import bracket, diagonal, latex, notation, squared_norm
from twinlib.symbolic.notation import G, H, V, e1, e2, l1, l2, m

T = TypeVar("T")


@dataclass(frozen=True)
class Rows:
    """One class, with the symbols that go with its rows."""

    name: str
    sign: int
    matrix: MatrixSymbol
    ones: MatrixSymbol
    count: Expr
    weights: MatrixSymbol
    targets: MatrixSymbol


@dataclass(frozen=True)
class Term:
    """A term of an objective. Its words say enough to write the formula."""

    formula: MatrixExpr
    words: str


PLUS = Rows("class $+$", 1, H, e1, l1, s1, t1)
MINUS = Rows("class $-$", -1, G, e2, l2, s2, t2)
#: Each plane's own class, the other class, and its unknown.
PLANES = {1: (PLUS, MINUS, notation.u1), 2: (MINUS, PLUS, notation.u2)}
_PARAMETERS = {
    1: (notation.c1, notation.c3, notation.lambda1, notation.c5),
    2: (notation.c2, notation.c4, notation.lambda3, notation.c6),
}


def pick(rng: np.random.Generator, options: Sequence[T]) -> T:
    """Choose one option, each with the same chance."""
    return options[int(rng.integers(len(options)))]


def draw_objective(rng: np.random.Generator, plane: int) -> list[Term]:
    """Draw a hug, a push, a ridge, a margin term, and a term that Paper 1's model lacks.

    Every quadratic term is a sum of squares, and the ridge's is strictly positive. So there is
    exactly one minimum, whatever the data.
    """
    own, other, u = PLANES[plane]
    push, ridge, margin, extra = _PARAMETERS[plane]
    heights = [other.sign * height for height in (1, 2, 3)]
    # A sum would swamp a mean, so both classes have means or neither has.
    kinds = pick(rng, [["mean"], ["sum", "weighted"], ["sum", "weighted"]])
    return [
        _errors(own, u, 0, 1, pick(rng, kinds)),
        _errors(other, u, pick(rng, [*heights, other.targets]), push, pick(rng, kinds)),
        _ridge(rng, u, ridge),
        _margin_term(rng, u, margin),
        _extra_term(rng, u, extra),
    ]


def total(terms: Sequence[Term]) -> MatrixExpr:
    """Return the objective, with its terms in their order."""
    return bracket(*(term.formula for term in terms))


def _errors(
    rows: Rows, u: MatrixSymbol, target: int | MatrixSymbol, weight: Expr, kind: str
) -> Term:
    fitted = rows.matrix * u
    if isinstance(target, int):
        errors = bracket(fitted, -target * rows.ones) if target else fitted
        aim = f"${target:+}$" if target else "$0$"
    else:
        errors, aim = bracket(fitted, -target), f"its own entry of ${latex(target)}$"
    squares, how = {
        "sum": (squared_norm(errors), "the sum of the squared errors"),
        "mean": (squared_norm(errors) / rows.count, "the mean of the squared errors"),
        "weighted": (
            errors.T * diagonal(rows.weights) * errors,
            f"the sum of the squared errors, each weighted by its entry of ${latex(rows.weights)}$",
        ),
    }[kind]
    return _half(weight, squares, f"{how}, where each row of {rows.name} has as its target {aim}")


def _ridge(rng: np.random.Generator, u: MatrixSymbol, weight: Expr) -> Term:
    name, moved, weighted = f"${latex(u)}$", bracket(u, -v), "each weighted by its entry of $a$"
    options = [
        (squared_norm(u), f"the squared length of {name}"),
        (squared_norm(moved), f"the squared distance from {name} to $v$"),
        (u.T * diagonal(a) * u, f"the sum of the squared entries of {name}, {weighted}"),
        (
            moved.T * diagonal(a) * moved,
            f"the sum of the squared entries of ${latex(moved)}$, {weighted}",
        ),
    ]
    return _half(weight, *pick(rng, options))


def _margin_term(rng: np.random.Generator, u: MatrixSymbol, weight: Expr) -> Term:
    aim = pick(rng, [1, 2, 3])
    miss = squared_norm(bracket(m.T * u, -aim * one))
    options = [
        _half(weight, u.T * V * u, "the variance of the margins"),
        Term(-weight * m.T * u, f"minus ${latex(weight)}$ times the mean margin"),
        _half(weight, miss, f"the squared difference between the mean margin and ${aim}$"),
    ]
    return pick(rng, options)


def _extra_term(rng: np.random.Generator, u: MatrixSymbol, weight: Expr) -> Term:
    rows = pick(rng, [PLUS, MINUS])
    aim = rows.sign * pick(rng, [1, 2, 3])
    mean = rows.ones.T * rows.matrix * u / rows.count
    gap = bracket(e1.T * H * u / l1, -e2.T * G * u / l2)
    options = [
        _half(weight, squared_norm(U * u), "the sum of the squares of $f$ on the rows of $U$"),
        _half(
            weight,
            squared_norm(bracket(U * u, -t)),
            "the sum of the squared errors, where each row of $U$ has as its target its own "
            "entry of $t$",
        ),
        _half(
            weight,
            squared_norm(bracket(mean, -aim * one)),
            f"the squared difference between the mean of $f$ on {rows.name} and ${aim:+}$",
        ),
        Term(
            -weight * gap,
            f"minus ${latex(weight)}$ times the gap between the classes, which is the mean of $f$ "
            "on class $+$ less its mean on class $-$",
        ),
    ]
    return pick(rng, options)


def _half(weight: Expr, formula: MatrixExpr, words: str) -> Term:
    scale = "half" if weight == 1 else f"${latex(weight)} / 2$ times"
    return Term(weight * formula / 2, f"{scale} {words}")
