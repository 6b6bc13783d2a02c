"""Assignment 2: find the misprint that is planted in a drawn paper's derivation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, MatrixExpr

from tools.assignments.objectives import PLANES, Term, draw_objective, pick, total
from tools.assignments.parts import (
    Assignment,
    Part,
    displayed,
    formula_part,
    hidden_test,
    numbers_part,
    rounded,
    text,
    written_part,
)
from tools.assignments.setting import draw_data, notation_text, own_symbols, setup_code
from tools.assignments.symbols import PARAMETERS, as_code, bound, draw_inputs, inputs, name_of
from twinlib.symbolic import bracket, evaluate, latex, normal_equations, substitute, tidy
from twinlib.symbolic.notation import DEFINITIONS, I, u1, u2
from twinlib.symbolic.symbols import Diagonal

#: The lines that follow each plane's objective.
GRADIENT, MATRIX, RIGHT_SIDE, SOLUTION = range(4)
LINES_PER_PLANE = 5
#: On the data, the misprint must move its plane by far more than the marking's tolerance.
TOLERANCE, LEAST_HARM, MOST_HARM = 0.0001, 0.002, 100


@dataclass(frozen=True)
class Summand:
    """A term of S or of r, in the normal equations S u = r."""

    formula: MatrixExpr
    in_matrix: bool


@dataclass(frozen=True)
class Paper:
    """Two objectives, and the four lines that are derived from each, with one slip among them."""

    objectives: dict[int, MatrixExpr]
    right: dict[int, list[MatrixExpr]]
    printed: dict[int, list[MatrixExpr]]
    plane: int
    step: int
    slip: str  # in words
    data: dict[str, Any]

    @property
    def line(self) -> int:
        """The number of the misprinted line."""
        return _number(self.plane, self.step)


def draw_paper(rng: np.random.Generator) -> Paper:
    """Plant a slip in one line, each as likely as the next. The lines below it inherit the slip."""
    terms = {plane: draw_objective(rng, plane) for plane in PLANES}
    objectives = {plane: total(terms[plane]) for plane in PLANES}
    summands = {plane: _summands(terms[plane], plane) for plane in PLANES}
    right = {plane: _lines(summands[plane], plane) for plane in PLANES}
    plane, step = pick(rng, list(PLANES)), pick(rng, [GRADIENT, MATRIX, RIGHT_SIDE, SOLUTION])
    sound = _written_out(summands[plane]) if step == SOLUTION else summands[plane]
    in_line = {MATRIX: [True], RIGHT_SIDE: [False]}.get(step, [True, False])
    while True:
        data = draw_data(rng, inputs(*objectives.values()))
        at = pick(rng, [k for k, summand in enumerate(sound) if summand.in_matrix in in_line])
        wrong, slip = pick(rng, _slips(sound[at].formula, inputs(objectives[plane])))
        spoilt = [*sound[:at], replace(sound[at], formula=wrong), *sound[at + 1 :]]
        lines = right[plane][:step] + _lines(spoilt, plane)[step:]
        if _does_harm(lines[SOLUTION], right[plane][SOLUTION], data):
            words = f"{slip}: ${latex(sound[at].formula)}$ has become ${latex(wrong)}$"
            words += f", in ${'S' if sound[at].in_matrix else 'r'}_{plane}$"
            return Paper(objectives, right, right | {plane: lines}, plane, step, words, data)


def draw(rng: np.random.Generator) -> Assignment:
    """Nothing but the paper itself may depend on where the slip is, not even an answer's size."""
    paper = draw_paper(rng)
    needed = inputs(*paper.objectives.values())
    printed, right = paper.printed[paper.plane], paper.right[paper.plane]
    planes = [evaluate(lines[SOLUTION], bound(paper.data)) for lines in (printed, right)]
    body: list[str | Part] = [
        notation_text(needed),
        text(
            """
            ## The paper

            You are refereeing a paper, whose derivation is set out below. Its two objectives
            define the model, so take them as right. **Exactly one of the other lines does not
            follow from the lines above it.** The authors carried on from that line, so later lines
            may inherit its mistake.
            """
        ),
        *(_section(paper, plane) for plane in PLANES),
        "## Your report",
        numbers_part(
            "Which line?",
            3,
            "Give the number of the first line that is wrong.",
            "wrong_line",
            paper.line,
            0,
            f"wrong_line = {paper.line}",
        ),
        formula_part(
            "The corrected line",
            4,
            "Give the right side of that line, as it should have been printed.",
            "corrected",
            right[paper.step],
            tell_size=False,
        ),
        _counterexample(rng, printed[paper.step], right[paper.step]),
        numbers_part(
            "What the authors would get",
            2,
            "The misprint spoils one of the two planes. Compute that plane on `data`, from the "
            "paper's solution as it is printed. Give an array, with the bias last.",
            "printed_plane",
            planes[0],
            TOLERANCE,
            f"printed_plane = evaluate({as_code(printed[SOLUTION])}, values)",
        ),
        numbers_part(
            "What they should get",
            3,
            "Compute the same plane from the corrected solution.",
            "right_plane",
            planes[1],
            TOLERANCE,
            f"right_plane = evaluate({as_code(right[SOLUTION])}, values)",
        ),
        _letter(paper, planes),
    ]
    return Assignment(
        "Find the misprint",
        ["lstwsvm", "margins", "lslmtsvm"],
        body,
        paper.data,
        setup_code(needed),
        own_symbols(needed),
    )


def _number(plane: int, step: int) -> int:
    return LINES_PER_PLANE * (plane - 1) + step + 2


def _terms_of(formula: MatrixExpr) -> list[MatrixExpr]:
    return [] if formula.is_ZeroMatrix else list(sp.MatAdd.make_args(formula))


def _summands(terms: list[Term], plane: int) -> list[Summand]:
    return [
        Summand(formula, in_matrix)
        for term in terms
        for side, in_matrix in zip(
            normal_equations(term.formula, PLANES[plane][2]), [True, False], strict=True
        )
        for formula in _terms_of(side)
    ]


def _written_out(summands: list[Summand]) -> list[Summand]:
    """Write m and V in terms of the data."""
    return [
        replace(summand, formula=formula)
        for summand in summands
        for formula in _terms_of(substitute(summand.formula, DEFINITIONS))
    ]


def _lines(summands: list[Summand], plane: int) -> list[MatrixExpr]:
    def sides(parts: list[Summand]) -> list[MatrixExpr]:
        return [
            bracket(*(x.formula for x in parts if x.in_matrix == side)) for side in (True, False)
        ]

    u = PLANES[plane][2]
    slope = bracket(*(tidy(x.formula * u if x.in_matrix else -x.formula) for x in summands))
    S, r = sides(_written_out(summands))
    return [slope, *sides(summands), S.I * r]


def _slips(term: MatrixExpr, symbols: list[Expr]) -> list[tuple[MatrixExpr, str]]:
    """List the slips that an author could make in one term."""
    parameters = [symbol for symbol in symbols if symbol in PARAMETERS]
    slips = [(-term, "A wrong sign"), (2 * term, "A stray factor of 2")]
    for parameter in (x for x in parameters if term.has(x)):
        other = parameters[parameters.index(parameter) - 1]
        slips.append((term / parameter, "A lost parameter"))
        slips.append((term * other / parameter, "The wrong parameter"))
    for size in sorted(sp.denom(term.as_coeff_mmul()[0]).free_symbols, key=str):
        slips.append((term * size, "A lost division by the number of rows"))
    for weights in term.atoms(Diagonal):
        unit = I if weights.shape == I.shape else sp.Identity(weights.rows)
        slips.append((term.xreplace({weights: unit}), "Lost weights"))
    return [(tidy(wrong), words) for wrong, words in slips]


def _does_harm(printed: MatrixExpr, right: MatrixExpr, data: dict[str, Any]) -> bool:
    """Return whether the printed plane is another plane, and not one that has blown up."""
    values = bound(data)
    try:
        harm = float(np.abs(evaluate(printed, values) - evaluate(right, values)).max())
    except np.linalg.LinAlgError:
        return False
    return LEAST_HARM < harm < MOST_HARM


def _section(paper: Paper, plane: int) -> str:
    names = [r"\nabla_{u_#} J_#", "S_#", "r_#", "u_#"]
    lines = {
        f"line {step}": displayed(
            (name.replace("#", str(plane)), paper.printed[plane][step]),
            tag=str(_number(plane, step)),
        )
        for step, name in enumerate(names)
    }
    return text(
        """
        ### Plane <k>

        Plane <k> minimises

        <objective>

        Differentiating, we obtain

        <line 0>

        This is $S_<k> u_<k> - r_<k>$, where

        <line 1>

        and

        <line 2>

        We set it to zero, and write any $m$ or $V$ in terms of $M$ and $Y$:

        <line 3>
        """,
        k=plane,
        objective=displayed((f"J_{plane}", paper.objectives[plane]), tag=str(_number(plane, -1))),
        **lines,
    )


def _counterexample(rng: np.random.Generator, printed: MatrixExpr, right: MatrixExpr) -> Part:
    """Almost any values are a counterexample, so the marks are for what the lines give on them."""
    symbols = [*inputs(printed, right), *(u for u in (u1, u2) if right.has(u))]
    while True:
        data = draw_inputs(rng, (2, 3, 1), 0) | {"u1": [1.0, 2.0], "u2": [2.0, 1.0]}
        try:
            results = np.array([evaluate(line, bound(data)) for line in (printed, right)])
        except np.linalg.LinAlgError:
            continue
        largest = np.abs(results).max()
        if largest < 1e6 and np.abs(results[0] - results[1]).max() > 0.001 * max(1, largest):
            break
    given = ", ".join(f"{name_of(x)}: {rounded(data[name_of(x)])}" for x in symbols)
    solution = text(
        """
        example = bind(<A>, <B>) | {<given>}
        as_printed = evaluate(<printed>, example)
        counterexample = example, as_printed, evaluate(corrected, example)
        """,
        A=rounded(data["A"]),
        B=rounded(data["B"]),
        given=given,
        printed=as_code(printed),
    )
    first, second = (f"`{result.round(4).tolist()}`" for result in results)
    return Part(
        "A counterexample",
        4,
        text(
            """
            Two formulas can look different and still be equal, so show that these are not. Make up
            a small example that the authors could check by hand, with positive parameters and
            weights. Write it as `bind(rows_plus, rows_minus) | {symbol: value, ...}`, with a value
            for each symbol that `bind` does not supply.

            Set `counterexample` to three things: the example, the value of the line as printed, and
            the value of the corrected line. Give the values to five significant figures or more.
            """
        ),
        model_answer=f"Any example will do. On this one, the lines give {first} and {second}.",
        starter="counterexample = ...  # example, printed value, corrected value",
        solution=solution,
        form_check=text(
            """
            check_answer(
                "counterexample",
                lambda x: len(x) == 3 and notation.A in x[0].keys(),
                "three things: a dictionary from bind, and two arrays",
            )
            """
        ),
        test=hidden_test("mark_counterexample", "counterexample", as_code(printed), as_code(right)),
    )


def _letter(paper: Paper, planes: list[np.ndarray]) -> Part:
    printed, right = paper.printed[paper.plane], paper.right[paper.plane]
    later = range(paper.step + 1, SOLUTION + 1)
    inherited = [f"({_number(paper.plane, k)})" for k in later if printed[k] != right[k]]
    spread = f"It reaches {' and '.join(inherited)}" if inherited else "It reaches no other line"
    values, u = bound(paper.data), PLANES[paper.plane][2]
    costs = [evaluate(paper.objectives[paper.plane], values | {u: plane}) for plane in planes]
    return written_part(
        "A letter to the authors",
        "In about 200 words, say which term is wrong, and derive it properly by hand. Say which "
        "other lines must change. Use the objective's values at your two planes to show that the "
        "printed one is not the minimum. Suggest a test that would have caught the mistake.",
        [
            f"Names the slip in line ({paper.line}), and derives the right term. {paper.slip}.",
            f"{spread}, and leaves the other plane alone.",
            f"$J_{paper.plane}$ is {costs[0]:.5f} at the printed plane, and only {costs[1]:.5f} at "
            "the corrected one.",
            "A sound test: compare the solution with a general minimiser's, or check that the "
            "objective's numerical gradient is zero there. Its parameters should differ from 0, "
            "from 1 and from one another, since such values hide slips.",
        ],
    )
