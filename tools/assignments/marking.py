"""What the hidden tests call. Each function prints the student's feedback and returns the marks.

None of them raises or prints a model answer, because students see the output. Formulas arrive as
source, so that marking does not depend on names that a student may have overwritten.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import redirect_stderr, suppress
from copy import deepcopy
from functools import wraps
from io import StringIO
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, MatrixExpr, MatrixSymbol

from tools.assignments.symbols import (
    NAMES,
    PARAMETERS,
    WEIGHTS,
    P,
    bound,
    draw_inputs,
    from_code,
    n,
    name_of,
)
from twinlib.symbolic import ProofError, check_equal, evaluate, notation, vector

ROUNDING = 1e-7
#: The sizes l₁, l₂ and d of the examples that decide, and of those that are easy to read.
LARGE = [(7, 5, 2), (6, 9, 3), (11, 8, 4), (8, 13, 1), (9, 10, 5)]
SMALL = [(2, 1, 1), (1, 2, 1), (2, 3, 1), (3, 2, 1), (3, 4, 2)]


class Wrong(Exception):
    """Why an answer earns nothing."""


def _marker(test: Callable[..., str]) -> Callable[..., float]:
    """Turn a test, which returns its praise or raises `Wrong`, into one that gives marks."""

    @wraps(test)
    def mark(answer: Any, *args: Any, marks: float, **options: Any) -> float:
        try:
            if answer is None or answer is ...:
                raise Wrong("There is no answer.")
            # nbgrader gives nothing to a cell that writes to stderr, even a warning.
            with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):
                print(test(answer, *args, **options))
        except Wrong as reason:
            print(reason)
            return 0
        except Exception as error:  # A student's object or function can raise anything.
            print(f"The answer could not be marked ({type(error).__name__}: {error}).")
            print("If you think that it is right, ask your lecturer to mark it.")
            return 0
        return marks

    return mark


@_marker
def mark_formula(
    answer: Any, code: str, unknowns: Mapping[str, str] | None = None, P_is: str = ""
) -> str:
    """Accept any formula that equals the model's. ``unknowns`` gives further vectors' lengths."""
    vectors = [vector(name, NAMES[rows]) for name, rows in (unknowns or {}).items()]
    meanings = {P: from_code(P_is)} if P_is else {}
    if not isinstance(answer, MatrixExpr):
        raise Wrong("The answer is not a matrix expression.")
    answer, model = answer.xreplace(meanings), from_code(code, vectors).xreplace(meanings)
    if _is_proved(answer, model):
        return "Right: proved for all sizes and values."
    # The prover is incomplete, and does not know that e₁ holds ones, for instance. Two different
    # rational functions almost never agree at a random point, so random examples settle the rest.
    large = list(_examples(LARGE, 6, vectors))
    failed = [values for values in large if _differ(answer, model, values)]
    if not failed:
        return f"Right: not proved, but it agrees on all {len(large)} random examples."
    for values in _examples(SMALL, 0, vectors):
        with suppress(np.linalg.LinAlgError):
            if _differ(answer, model, values):
                raise Wrong(_counterexample(answer, model, values))
    raise Wrong(_counterexample(answer, model, failed[0]))


@_marker
def mark_numbers(answer: Any, expected: Any, tolerance: float) -> str:
    """Accept numbers that are each within a tolerance of the model's."""
    if not _within(answer, expected, tolerance):
        raise Wrong(
            f"Not right: it is out by more than {tolerance:g}." if tolerance else "Not right."
        )
    return "Right."


@_marker
def mark_words(answer: Any, expected: Sequence[str]) -> str:
    """Accept the model's list of words, in any case."""
    right = sum(str(x).strip().lower() == word for x, word in zip(answer, expected, strict=True))
    if right < len(expected):
        raise Wrong(f"Not right: {right} of the {len(expected)} are as they should be.")
    return "Right."


@_marker
def mark_function(answer: Any, cases: Sequence[tuple[dict[str, Any], Any]]) -> str:
    """Accept a function that gives the model's result for each set of arguments."""
    for arguments, expected in cases:
        given = (np.array(x) if isinstance(x, list) else x for x in deepcopy(arguments).values())
        result = answer(*given)
        if result is None or result is ...:
            raise Wrong("There is no answer.")
        if not _within(result, expected, 1e-5):
            lines = [f"  {name} = {value}" for name, value in arguments.items()]
            outcome = f"yours returns {_listed(result)}, and should return {_listed(expected)}."
            raise Wrong("\n".join(["Not right. Here is a counterexample. With", *lines, outcome]))
    return f"Right on all {len(cases)} examples."


@_marker
def mark_counterexample(answer: Any, printed: str, right: str) -> str:
    """Accept values on which two formulas differ, together with what each formula then gives."""
    given, first, second = answer
    values = bound({name_of(symbol): value for symbol, value in given.items()})
    if any(np.min(values[x]) <= 0 for x in [*PARAMETERS, *WEIGHTS] if x in values):
        raise Wrong("Not right: every parameter and weight must be positive.")
    lines = from_code(printed), from_code(right)
    try:
        results = [evaluate(line, values) for line in lines]
    except ValueError:  # whose message would name the symbols of the misprinted line
        raise Wrong(
            "Not right: the misprinted line cannot be computed from these values."
        ) from None
    tolerance = 1e-4 * max(1.0, *(np.abs(result).max() for result in results))
    if _within(results[0], results[1], 2 * tolerance):
        raise Wrong("Not right: on your values, the misprint makes too little difference to see.")
    for name, claim, result in [("printed", first, results[0]), ("corrected", second, results[1])]:
        if not _within(claim, result, tolerance):
            raise Wrong(f"Not right: on your values, the {name} line gives {_listed(result)}.")
    return "Right: the two lines differ on your values, as you say."


def _is_proved(answer: MatrixExpr, model: MatrixExpr) -> bool:
    try:
        check_equal(answer, model, where=notation.DEFINITIONS)
    except (ProofError, ValueError):  # A ValueError is a form that the prover cannot read.
        return False
    return True


def _examples(
    sizes: Iterable[tuple[int, int, int]], decimals: int, vectors: Sequence[MatrixSymbol]
) -> Iterator[dict[Expr, Any]]:
    """Draw values that respect each symbol's meaning, which the prover's own search would not."""
    rng = np.random.default_rng(0)
    for rows_1, rows_2, features in sizes:
        data = draw_inputs(rng, (rows_1, rows_2, features), decimals)
        lengths = {notation.l1: rows_1, notation.l2: rows_2, n: len(data["U"])}
        lengths[notation.p] = features + 1
        values = bound(data)
        for symbol in [notation.u, notation.u1, notation.u2, *vectors]:
            values[symbol] = rng.uniform(1, 4, lengths[symbol.rows]).round(decimals)
        plane = values[notation.u]
        yield values | {notation.w: plane[:-1], notation.b: plane[-1]}


def _differ(answer: MatrixExpr, model: MatrixExpr, values: Mapping[Expr, Any]) -> bool:
    given, expected = evaluate(answer, values), evaluate(model, values)
    tolerance = ROUNDING * (1 + np.abs(expected).max())
    return np.shape(given) != np.shape(expected) or not _within(given, expected, tolerance)


def _counterexample(answer: MatrixExpr, model: MatrixExpr, values: Mapping[Expr, Any]) -> str:
    """List the two classes, the symbols that do not follow from them, and both results."""
    derived = bound({"A": values[notation.A], "B": values[notation.B]})
    used = sp.Tuple(answer, model).free_symbols & (values.keys() - derived.keys())
    shown = [notation.A, notation.B, *sorted(used, key=str)]
    return "\n".join(
        [
            "Not right. Here is a counterexample. With",
            *(f"  {name_of(symbol)} = {_listed(values[symbol])}" for symbol in shown),
            f"yours gives     {_listed(evaluate(answer, values))}",
            f"and should give {_listed(evaluate(model, values))}.",
        ]
    )


def _within(answer: Any, expected: Any, tolerance: float) -> bool:
    first, second = (np.squeeze(np.asarray(x, dtype=float)) for x in (answer, expected))
    return first.shape == second.shape and bool((np.abs(first - second) <= tolerance).all())


def _listed(value: Any) -> str:
    array = np.asarray(value, dtype=float)
    return "[" + ", ".join(map(_listed, array)) + "]" if array.ndim else f"{array + 0.0:.7g}"
