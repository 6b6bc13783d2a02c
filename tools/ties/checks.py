"""Check a page's formulas, and record them and its quoted figures in the cell's output."""

import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tools.ties.reader import FreeIndexError, Reader, add, as_matrix, for_each
from tools.ties.tokens import OPERATORS, SUBJECT_TO, Tokens, sides, signs, statements, tokenise
from tools.ties.values import Values

_NUMBERS = (
    "none one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)


def quoted(*phrases: str, on: str = "") -> None:
    """Record phrases, formatted from computed values, that must stand in the page.

    `on` names another page that quotes them instead, such as "README" or "errata".
    """
    for phrase in phrases:
        if re.fullmatch(r"\W*[\d.,]*\W*", phrase):
            raise ValueError(f"Quote a word or two beside {phrase!r}, to tell it from others.")
        _record(f"quoted on {on}" if on else "quoted", phrase)


def spelled(number: int) -> str:
    """Return a count of up to twenty as a word."""
    return _NUMBERS.split()[number]


def defined(*labels: str) -> None:
    """Record equations that only name things. One with a sign in it must be `displayed`."""
    for label in labels:
        if signs(tokenise(_tex(label))):
            raise AssertionError(f"{label} has a sign that could be wrong: use displayed().")
        _record("defined", label)


def displayed(label: str, /, *expected: Any, tolerance: float = 1e-8, **named: Any) -> None:
    """Compute the TeX that the page displays under this label, and assert that it holds.

    Parameters
    ----------
    label : str
        An equation's label, in a notebook of the working directory. Or an inline formula with
        its dollars, which is then `quoted` too.
    *expected
        In order, the value of each expression that stands alone, and of each inequality or
        constraint: its greater side minus its lesser, or its left minus its right. None skips one.
        A mapping among them gives values by SymPy symbol, or by any fragment of the TeX.
    tolerance : float
        The relative difference that counts as rounding.
    **named
        Values by name, such as ``u_1=plane``: SymPy expressions, numbers, arrays or functions.
        Other symbols of the notation, or of those expressions, get values of their own.
    """
    mappings = [value for value in expected if isinstance(value, Mapping)]
    targets = [value for value in expected if not isinstance(value, Mapping)]
    values = Values({key: m[key] for m in [*mappings, named] for key in m})
    for target in targets:
        values.learn_symbols(target)
    targets = [None if target is None else as_matrix(values.compute(target)) for target in targets]

    is_inline = label.startswith("$")
    tokens = _without_remarks(tokenise(label.strip("$") if is_inline else _tex(label)), values)
    try:
        _check(tokens, values, targets, tolerance)
        _check_that_signs_matter(tokens, values, targets, tolerance)
    except (AssertionError, ValueError) as error:
        raise AssertionError(f"{label}: {error}") from None
    _record("quoted" if is_inline else "displayed", label)


def _record(kind: str, text: str) -> None:
    line = f"{kind}: {' '.join(text.split())}"
    print(
        textwrap.fill(
            line, 72, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
    )


def _tex(label: str) -> str:
    pattern = re.compile(rf"\$\$((?:(?!\$\$).)*)\$\$ *\({re.escape(label)}\)", re.S)
    for path in sorted(Path().glob("*.ipynb")):
        if f"({label})" in (text := path.read_text(encoding="utf-8")):
            for cell in json.loads(text)["cells"]:
                if match := pattern.search("".join(cell["source"])):
                    return match[1]
    raise LookupError(f"No saved notebook in {Path.cwd()} has an equation labelled {label}.")


def _without_remarks(tokens: Tokens, values: Values) -> Tokens:
    """Drop words such as [P1.22], unless they are part of a name that has a value."""
    kept = {SUBJECT_TO}.union(*values.names())
    return tuple(token for token in tokens if not token.startswith("text:") or token in kept)


def _check(tokens: Tokens, values: Values, targets: Sequence[Any], tolerance: float) -> None:
    remaining = list(targets)
    for statement, relation, left, right, scale in _claims(tokens, values):
        if not relation:
            if not remaining:
                raise ValueError(f"Pass the value that this must have: {' '.join(statement)}")
            if (right := remaining.pop(0)) is None:
                continue
        if relation == "parallel":
            left = left * np.vdot(left, right) / np.vdot(left, left)
        # A side that should vanish is as large as the rounding of its terms.
        sizes = [np.max(np.abs(side)) for side in (left, right)]
        gap = np.max(np.abs(add(left, -right)))
        if not gap <= tolerance * (max(sizes) if min(sizes) else scale):
            raise AssertionError(f"This is wrong by {gap:.2g}: {' '.join(statement)}")
    if remaining:
        raise ValueError(f"{len(remaining)} of the expected values belong to no expression.")


def _claims(tokens: Tokens, values: Values) -> Iterator[tuple[Tokens, str, Any, Any, float]]:
    """Yield what must be compared. With no relation, the other side is the caller's to give."""
    is_constraint = False
    for statement in statements(tokens):
        if statement == (SUBJECT_TO,):
            is_constraint = True
            continue
        chain = sides(_without_goal(statement, values))
        if chain[0][1] == "to":
            chain = chain[1:]
        computed = [(*_compute(side, values), relation) for side, relation in chain]
        scale = max(largest for _, largest, _ in computed)
        if len(computed) == 1:
            yield statement, "", computed[0][0], None, scale
        for (left, _, relation), (right, _, _) in pairwise(computed):
            if relation in {"=", "parallel"} and not is_constraint:
                yield statement, relation, left, right, scale
            else:
                excess = add(left, -right)
                yield statement, "", -excess if relation in {"<", "le"} else excess, None, scale


def _without_goal(statement: Tokens, values: Values) -> Tokens:
    """Drop the min or max, with its subscript, that opens an optimisation problem."""
    is_named = any(statement[: len(name)] == name for name in values.names())
    if is_named or statement[:2] not in {("min", "_"), ("max", "_")}:
        return statement
    depths = np.cumsum([{"{": 1, "}": -1}.get(token, 0) for token in statement[2:]])
    return statement[3 + list(depths).index(0) :]


def _compute(side: Tokens, values: Values) -> tuple[Any, float]:
    """Return a side's value and its largest term. A free index gives a row for each entry."""
    try:
        reader = Reader(side, values, {})
    except FreeIndexError as error:
        index = str(error)
        readers = for_each(lambda position: Reader(side, values, {index: position}))
        return as_matrix([r.value for r in readers]), max(r.largest for r in readers)
    return reader.value, reader.largest


def _check_that_signs_matter(
    tokens: Tokens, values: Values, targets: Sequence[Any], tolerance: float
) -> None:
    """Flip each sign between two terms, and demand that the check then fails (mutation testing)."""
    for at in signs(tokens):
        if at == 0 or tokens[at - 1] in OPERATORS | {"(", "{", "Vert", "|", ","}:
            continue
        flipped = (*tokens[:at], "+" if tokens[at] == "-" else "-", *tokens[at + 1 :])
        try:
            with np.errstate(all="ignore"):
                _check(flipped, values, targets, tolerance)
        except (AssertionError, ValueError, TypeError):
            continue
        term = " ".join(tokens[at : at + 8])
        raise AssertionError(f"These values would also pass the wrong sign at: {term}")
