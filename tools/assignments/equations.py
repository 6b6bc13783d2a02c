"""Assignment 1: the normal equations of a drawn objective, and a fit."""

import numpy as np
from sympy import MatrixExpr

from tools.assignments.objectives import Term, draw_objective, total
from tools.assignments.parts import (
    Assignment,
    Part,
    displayed,
    formula_part,
    function_part,
    numbers_part,
    text,
    written_part,
)
from tools.assignments.setting import draw_data, notation_text, own_symbols, setup_code
from tools.assignments.symbols import as_code, bound, draw_inputs, inputs, name_of
from twinlib.symbolic import evaluate, gradient, latex, normal_equations
from twinlib.symbolic.notation import u1, u2

#: In per cent. A drawn model can put every row in one class, and its 50 could be guessed.
LEAST_ACCURACY = 60


def draw(rng: np.random.Generator) -> Assignment:
    """Plane 1's objective is typeset, and plane 2's is given only in words."""
    accuracy = 0.0
    while accuracy < LEAST_ACCURACY:
        terms_1, terms_2 = draw_objective(rng, 1), draw_objective(rng, 2)
        J1, J2 = total(terms_1), total(terms_2)
        (S1, r1), (S2, r2) = normal_equations(J1, u1), normal_equations(J2, u2)
        needed = inputs(J1, J2)
        data = draw_data(rng, needed, held_out=200)
        planes = np.array([evaluate(S.I * r, bound(data)) for S, r in [(S1, r1), (S2, r2)]])
        accuracy = _accuracy(planes, data["A_test"], data["B_test"])
    body: list[str | Part] = [
        notation_text(needed),
        "## Plane 1\n\nPlane 1 of a new least squares twin model minimises\n\n"
        f"{displayed(('J_1', J1))}\n\nIn that order, its terms are:\n\n{_listed(terms_1)}",
        formula_part(
            "The gradient",
            2,
            r"Find $\nabla_{u_1} J_1$, and call it `slope`.",
            "slope",
            gradient(J1, u1),
        ),
        formula_part(
            "The matrix",
            2,
            "Write the gradient as $S_1 u_1 - r_1$, so that the normal equations are "
            "$S_1 u_1 = r_1$. Give $S_1$, without rescaling it.",
            "S1",
            S1,
            without=[u1],
        ),
        formula_part("The right side", 2, "Give $r_1$.", "r1", r1, without=[u1]),
        _working(terms_1),
        _fit(rng, J1, S1.I * r1),
        "## Plane 2\n\nPlane 2 is not the mirror image of plane 1. Its objective is the sum of "
        "these terms. An *error* is the value of $f$ on a row, less that row's target.\n\n"
        + _listed(terms_2),
        formula_part(
            "From words to a formula",
            3,
            "Write $J_2$ as a formula in `u2`. Keep any constant terms.",
            "J2",
            J2,
        ),
        numbers_part(
            "Plane 2 on the data",
            2,
            "Derive the normal equations of $J_2$, and solve them on `data`. Give $u_2$ as an "
            "array, with the bias last.",
            "plane_2",
            planes[1],
            0.0001,
            f"S2 = {as_code(S2)}\nr2 = {as_code(r2)}\nplane_2 = evaluate(S2.I * r2, values)",
        ),
        _classifier(accuracy),
    ]
    return Assignment(
        "Normal equations",
        ["lstwsvm", "margins", "lslmtsvm"],
        body,
        data,
        setup_code(needed),
        own_symbols(needed),
    )


def _listed(terms: list[Term]) -> str:
    return ";\n".join(f"{k}. {term.words}" for k, term in enumerate(terms, 1)) + "."


def _working(terms: list[Term]) -> Part:
    slopes = [(rf"\text{{term {k}}}", gradient(x.formula, u1)) for k, x in enumerate(terms, 1)]
    ridge, _ = normal_equations(terms[2].formula, u1)
    return written_part(
        "Your working, and why there is one minimum",
        "Differentiate $J_1$ by hand, one term at a time, and name the rule that each step uses. "
        "Then prove that $S_1$ is positive definite for all data, and say what follows from that.",
        [
            "The gradients of terms 1 to 3, by the chain rule: the transposed coefficient times "
            f"the errors.\n\n{displayed(*slopes[:3])}",
            f"The gradients of terms 4 and 5, with their rules.\n\n{displayed(*slopes[3:])}",
            r"For $z \ne 0$, each term's share of $z^\top S_1 z$ is a weighted sum of squares, a "
            rf"variance or zero, so it is not negative. The ridge's share, from ${latex(ridge)}$, "
            "is strictly positive.",
            "So $S_1$ has an inverse, $J_1$ is strictly convex, and $u_1 = S_1^{-1} r_1$ is its "
            "only minimum.",
        ],
    )


def _fit(rng: np.random.Generator, objective: MatrixExpr, plane: MatrixExpr) -> Part:
    names = [name_of(symbol) for symbol in inputs(objective)]
    examples = [draw_inputs(rng, sizes, 0) for sizes in [(3, 2, 1), (4, 6, 2), (7, 5, 3)]]
    cases = [
        ({x: data[x] for x in ["A", "B", *names]}, evaluate(plane, bound(data)))
        for data in examples
    ]
    # Within the function, the arguments hide the symbols of the same names.
    body = text(
        """
        given = dict(<arguments>)
        values = bind(A, B) | {globals()[name]: given[name] for name in given}
        return evaluate(S1.I * r1, values)
        """,
        arguments=", ".join(f"{name}={name}" for name in names),
    )
    return function_part(
        "Training",
        3,
        "Write a function that trains plane 1 on any data, and returns $u_1$ as an array, with the "
        "bias last. Its arguments are NumPy arrays and numbers, and each vector is "
        "one-dimensional. It will be tried on data of other sizes.",
        "fit_plane_1",
        body,
        cases,
    )


def _accuracy(planes: np.ndarray, plus: np.ndarray, minus: np.ndarray) -> float:
    def says_plus(rows: np.ndarray) -> np.ndarray:
        weights, biases = planes[:, :-1], planes[:, -1]
        distances = abs(rows @ weights.T + biases) / np.linalg.norm(weights, axis=1)
        return distances[:, 0] < distances[:, 1]

    return 100 * float(np.concatenate([says_plus(plus), ~says_plus(minus)]).mean())


def _classifier(accuracy: float) -> Part:
    return numbers_part(
        "The classifier",
        2,
        'Train both planes on `data`. The rows `data["A_test"]` and `data["B_test"]` are new ones '
        "of class $+$ and of class $-$. What per cent of them does the distance rule get right?",
        "accuracy",
        accuracy,
        0.1,
        text(
            """
            rows = np.vstack([data["A_test"], data["B_test"]])
            is_plus = np.arange(len(rows)) < len(data["A_test"])
            to_1, to_2 = (
                abs(rows @ plane[:-1] + plane[-1]) / np.linalg.norm(plane[:-1])
                for plane in (evaluate(S1.I * r1, values), plane_2)
            )
            accuracy = 100 * np.mean((to_1 < to_2) == is_plus)
            """
        ),
    )
