"""Assignment 3: the dual of a drawn constrained problem."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from scipy.optimize import minimize
from sympy import Expr, MatrixExpr

from tools.assignments.objectives import PLANES, Rows, pick
from tools.assignments.parts import (
    Assignment,
    Part,
    displayed,
    formula_part,
    numbers_part,
    text,
    written_part,
)
from tools.assignments.setting import draw_data, notation_text, own_symbols, setup_code
from tools.assignments.symbols import P, U, a, as_code, bound, inputs, t, v
from twinlib.symbolic import (
    bracket,
    diagonal,
    evaluate,
    gradient,
    latex,
    minimum,
    normal_equations,
    squared_norm,
    substitute,
    tidy,
    vector,
)
from twinlib.symbolic.notation import I, V, c1, c2, c3, c5, lambda1, lambda2, m, u


@dataclass(frozen=True)
class Limit:
    """The constraint ``left + slack >= right``, with the weights that its slack may be given."""

    left: MatrixExpr
    right: MatrixExpr
    rows: Rows | None
    words: str


@dataclass(frozen=True)
class Problem:
    """A plane with two groups of constraints: ξ pays linearly, and η by its square."""

    curvature: MatrixExpr  # what P stands for
    objective: MatrixExpr
    limits: tuple[Limit, Limit]
    unknowns: tuple[MatrixExpr, ...]  # ξ, η, α, β and ν
    lagrangian: MatrixExpr
    plane: MatrixExpr
    slack: MatrixExpr  # η, from β
    cap: MatrixExpr  # on α
    dual: MatrixExpr


def draw_problem(rng: np.random.Generator) -> Problem:
    """P is positive definite and every constraint has a slack, so there is one best plane."""
    own, other, _ = pick(rng, list(PLANES.values()))
    Z = own.matrix
    hug = pick(rng, [Z.T * Z, Z.T * Z / own.count, Z.T * diagonal(own.weights) * Z])
    curvature = bracket(hug, c3 * pick(rng, [I, diagonal(a)]), *pick(rng, [[], [lambda1 * V]]))
    reward = pick(rng, [lambda2 * m.T * u, lambda2 * v.T * u, c5 * _mean(own) * own.sign])
    first, second = _push(rng, other), _second_limit(rng, own)
    if second.rows and rng.integers(2):
        first, second = second, first
    assert first.rows  # The rows of U have no ones or weights, so only η is put on them.

    xi, alpha, nu = (vector(name, first.left.rows) for name in ("xi", "alpha", "nu"))
    eta, beta = (vector(name, second.left.rows) for name in ("eta", "beta"))
    prices = [first.rows.ones, first.rows.weights, first.rows.ones / first.rows.count]
    squares = [squared_norm(eta), squared_norm(eta) / eta.rows]
    squares += [eta.T * diagonal(second.rows.weights) * eta] if second.rows else []
    costs = c1 * pick(rng, prices).T * xi, c2 * pick(rng, squares) / 2
    objective = bracket(u.T * P * u / 2, -reward, *costs)
    L = bracket(
        *objective.args,
        -alpha.T * bracket(first.left, xi, -first.right),
        -beta.T * bracket(second.left, eta, -second.right),
        -nu.T * xi,
    )

    _, pull = normal_equations(L, u)
    stiffness, _ = normal_equations(L, eta)
    slack = tidy(sp.Inverse(stiffness) * beta)
    cap = tidy(gradient(L, xi) + alpha + nu)
    # The dual function is L's least value. It is kept in the shape that a pencil would give.
    rest = minimum(substitute(L, {u: 0, nu: cap - alpha}), eta)
    pull = bracket(*sp.MatAdd.make_args(pull))
    dual = bracket(*sp.MatAdd.make_args(rest), -pull.T * P.I * pull / 2)
    unknowns = xi, eta, alpha, beta, nu
    return Problem(curvature, objective, (first, second), unknowns, L, P.I * pull, slack, cap, dual)


def solve(problem: Problem, data: dict[str, Any]) -> dict[Expr, Any]:
    """Return the values of the data, with the multipliers that maximise the dual."""
    _, _, alpha, beta, _ = problem.unknowns
    values = bound(data)
    values[P] = evaluate(problem.curvature, values)
    caps = evaluate(problem.cap, values)
    bounds = [(0, cap) for cap in caps] + [(0, None)] * len(
        evaluate(problem.limits[1].right, values)
    )
    slopes = [gradient(problem.dual, multiplier) for multiplier in (alpha, beta)]

    def at(z: np.ndarray) -> dict[Expr, Any]:
        return values | {alpha: z[: len(caps)], beta: z[len(caps) :]}

    best = minimize(
        lambda z: -evaluate(problem.dual, at(z)),
        np.zeros(len(bounds)),
        jac=lambda z: -np.concatenate([evaluate(slope, at(z)) for slope in slopes]),
        method="L-BFGS-B",
        bounds=bounds,
        options={"ftol": 1e-15, "gtol": 1e-8},
    )
    return at(best.x)


def draw(rng: np.random.Generator) -> Assignment:
    """The constraints are typeset, since a multiplier's sign depends on how they are written."""
    problem = draw_problem(rng)
    xi, eta, alpha, _, nu = problem.unknowns
    needed = inputs(problem.lagrangian, problem.curvature)
    data = draw_data(rng, needed)
    best = solve(problem, data)
    context: dict[str, Any] = {
        "unknowns": {x.name: as_code(x.rows) for x in problem.unknowns},
        "P_is": as_code(problem.curvature),
    }
    primal = [u, xi, eta]
    body: list[str | Part] = [
        notation_text(needed),
        _statement(problem),
        formula_part(
            "The Lagrangian",
            3,
            "Write $L$: the objective, minus each multiplier times the room left in its "
            "constraint. The room is the left side minus the right side.",
            "L",
            problem.lagrangian,
            **context,
        ),
        formula_part(
            "The plane",
            2,
            r"Find the $u$ at which $L$ is least, in terms of $\alpha$ and $\beta$.",
            "plane",
            problem.plane,
            without=primal,
            **context,
        ),
        formula_part(
            "The squared slack",
            1,
            r"Find the $\eta$ at which $L$ is least.",
            "best_eta",
            problem.slack,
            without=primal,
            **context,
        ),
        formula_part(
            "The box",
            2,
            r"$L$ is linear in $\xi$. Deduce that $\alpha$ has an upper bound, and give it as a "
            "column.",
            "cap",
            problem.cap,
            without=[*primal, alpha, nu],
            **context,
        ),
        formula_part(
            "The dual function",
            4,
            r"Give $L^*(\alpha, \beta)$, the least value of $L$, which the dual problem maximises. "
            "Keep any constant terms.",
            "dual",
            problem.dual,
            without=[*primal, nu],
            **context,
        ),
        numbers_part(
            "Solve the dual",
            2,
            "Maximise the dual function on `data`, within the multipliers' bounds. Coordinate "
            "ascent will do, or `scipy.optimize.minimize`. `values` has no entry for `P` yet, so "
            "add one. Give the greatest value.",
            "greatest",
            evaluate(problem.dual, best),
            0.01,
            _solution(problem),
        ),
        numbers_part(
            "The fitted plane",
            2,
            "Turn your multipliers into $u$. Give an array, with the bias last. To check it, see "
            "that the duality gap is zero.",
            "fitted",
            evaluate(problem.plane, best),
            0.005,
            "fitted = evaluate(plane, at(best.x))",
        ),
        _conditions(problem),
    ]
    unknowns = [P, *problem.unknowns]
    return Assignment(
        "A dual problem",
        ["margins", "twsvm"],
        body,
        data,
        setup_code(needed, unknowns),
        own_symbols([*needed, *unknowns]),
    )


def _mean(rows: Rows) -> MatrixExpr:
    return rows.ones.T * rows.matrix * u / rows.count


def _push(rng: np.random.Generator, rows: Rows) -> Limit:
    target = pick(rng, [rows.ones, 2 * rows.ones, 3 * rows.ones, rows.sign * rows.targets])
    return Limit(rows.sign * rows.matrix * u, target, rows, f"pushes {rows.name} away")


def _second_limit(rng: np.random.Generator, own: Rows) -> Limit:
    sign = pick(rng, [1, -1])
    side = "above" if sign > 0 else "below"
    if rng.integers(2):
        return Limit(sign * U * u, sign * t, None, f"keeps $f$ {side} $t$ on the rows of $U$")
    height = pick(rng, [sp.Rational(1, 2), sp.Rational(1, 4), sp.Integer(1)])
    words = f"keeps $f$ {'above' if own.sign > 0 else 'below'} a limit on {own.name}"
    return Limit(own.sign * own.matrix * u, height * own.ones, own, words)


def _statement(problem: Problem) -> str:
    xi, eta, *_ = problem.unknowns
    first, second = (
        rf"{latex(bracket(limit.left, slack))} &\ge {latex(limit.right)}"
        for limit, slack in zip(problem.limits, (xi, eta), strict=True)
    )
    return text(
        r"""
        ## The problem

        One plane of a new twin model minimises, over $u$, $\xi$ and $\eta$,

        <objective>

        where

        <curvature>

        Its constraints hold entry by entry, and each has its own column of multipliers:

        $$
        \begin{aligned}
        <first> && \text{with } \alpha \ge 0, \\
        <second> && \text{with } \beta \ge 0, \\
        \xi &\ge 0 && \text{with } \nu \ge 0.
        \end{aligned}
        $$

        The first <first words>, and pays for its slack $\xi$ in proportion. The second
        <second words>, and pays for the square of its slack $\eta$.

        In Python these are `u`, `xi`, `eta`, `alpha`, `beta` and `nu`. Use the symmetric symbol `P`
        in your formulas.
        """,
        objective=displayed(("J", problem.objective)),
        curvature=displayed(("P", problem.curvature)),
        first=first,
        second=second,
        **{"first words": problem.limits[0].words, "second words": problem.limits[1].words},
    )


def _solution(problem: Problem) -> str:
    return text(
        """
        from scipy.optimize import minimize

        from twinlib.symbolic import gradient

        values[P] = evaluate(<curvature>, values)
        caps = evaluate(cap, values)
        bounds = [(0, top) for top in caps]
        bounds += [(0, None)] * len(evaluate(<right>, values))
        slopes = gradient(dual, alpha), gradient(dual, beta)


        def at(z):
            return values | {alpha: z[: len(caps)], beta: z[len(caps) :]}


        best = minimize(
            lambda z: -evaluate(dual, at(z)),
            np.zeros(len(bounds)),
            jac=lambda z: -np.concatenate([evaluate(x, at(z)) for x in slopes]),
            bounds=bounds,
            tol=1e-12,
        )
        greatest = -best.fun
        """,
        curvature=as_code(problem.curvature),
        right=as_code(problem.limits[1].right),
    )


def _conditions(problem: Problem) -> Part:
    xi, eta, *_ = problem.unknowns
    slopes = [
        (rf"\nabla_{{{latex(x)}}} L", gradient(problem.lagrangian, x), 0) for x in (u, xi, eta)
    ]
    first, second = (
        latex(bracket(limit.left, slack, -limit.right))
        for limit, slack in zip(problem.limits, (xi, eta), strict=True)
    )
    return written_part(
        "The KKT conditions",
        r"Derive the KKT conditions by hand. Use them to say where a row lies if its $\alpha_i$ is "
        r"zero, strictly inside the box, or at the cap. Why does $\beta$ have no cap, and why did "
        r"we need no constraint $\eta \ge 0$?",
        [
            f"The three gradients, with working.\n\n{displayed(*slopes)}",
            "The constraints, the multipliers' signs, and complementary slackness: "
            rf"$\alpha_i ({first})_i = 0$, $\beta_i ({second})_i = 0$ and $\nu_i \xi_i = 0$.",
            r"If $\alpha_i = 0$, then $\nu_i > 0$ and $\xi_i = 0$: the row meets its constraint "
            "with no slack. Inside the box, it lies exactly on its limit. At the cap, it lies on "
            "the limit or falls short of it.",
            rf"$\eta = {latex(problem.slack)}$, so the price of a squared slack grows with the "
            r"slack, without limit. And $\beta \ge 0$ already makes $\eta \ge 0$.",
        ],
    )
