"""Decide how to read each column of a table, and turn its cells into a matrix of numbers."""

import datetime as dt
from collections import Counter
from collections.abc import Callable
from numbers import Number
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from scipy import sparse

from twinlib.arrays import Array, Matrix, dense, name_columns
from twinlib.selection.auto.cells import (
    DAY,
    EPOCH,
    as_date,
    as_level,
    as_number,
    commonest_format,
    is_marker,
    is_missing,
    normalised,
    with_digits,
)

# How a column is read, as plain data. Each has a "name" for messages, and a "kind":
#   "number"    "markers", the cells such as "?" that stood for missing values
#   "date"      "markers", and a "zone": its name, its offset in seconds, or None for naive dates
#   "category"  "levels" and "aliases", the codes of exact and of normalised spellings, and
#               "singletons", the fraction of rows whose level was seen only once
Column = dict[str, Any]

# The code of a level that training did not have. Singletons get it too, so it has been learnt.
UNSEEN = -1
# A category with more levels than this has high cardinality.
MANY_LEVELS = 10
# A column is nearly all numbers, or dates, if at most this fraction of its cells are not.
STRAY_FRACTION = 0.1
# More distinct cells than this that hold digits, and do not parse, are no accident.
TYPOS = 2
# The zone under which each date is read by its own clock, as models stored in format 2 do.
OWN_CLOCK = "own clock"

_PARSERS: dict[str, Callable[[Any], Any]] = {"number": as_number, "date": as_date}
_CELL_TYPES = str, Number, np.bool_, dt.date, dt.time, dt.timedelta, np.datetime64
_DATE_PARTS = 4


def describe(cells: Matrix, categories: list[int], names: Any) -> list[Column]:
    """Decide how to read each column. A plain matrix of numbers needs no description."""
    is_numeric = cells.dtype.kind in "biuf" and not categories
    if is_numeric and (sparse.issparse(cells) or not np.isnan(cells).all(axis=0).any()):
        return []
    return [
        (_category if j in categories else _infer)(column, name_columns([j], names))
        for j, column in enumerate(cells.T)
    ]


def as_numbers(cells: Matrix, columns: list[Column], names: Any = None) -> Matrix:
    """Return the cells as floats, with NaN where they are missing.

    A category becomes its level's code, and a date its day, season, weekday and hour.
    """
    if not columns and cells.dtype.kind in "biuf":
        X = cells.astype(float, copy=False)
    else:
        columns = columns or [_number(name_columns([j], names)) for j in range(cells.shape[1])]
        X = np.column_stack(list(map(_convert, dense(cells).T, columns)))
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        found = np.unique(sources(columns, X.shape[1])[(abs(X) == np.inf).nonzero()[1]])
        raise ValueError(
            f"Input X contains infinity in {name_columns(found, names)}. Replace it with a finite "
            "number, or with NaN for a missing value."
        )
    return X


def sources(columns: list[Column], n_numbers: int) -> Array:
    """Return the table's column that each column of ``as_numbers`` is from."""
    widths = [_DATE_PARTS if column["kind"] == "date" else 1 for column in columns]
    return np.arange(len(columns) or n_numbers).repeat(widths or 1)


def _infer(cells: Array, name: str) -> Column:
    """Describe a column whose type the table does not declare."""
    for found in set(map(type, cells)):
        is_refused = not issubclass(found, _CELL_TYPES) or found is complex
        if is_refused and not all(is_missing(cell) for cell in cells if type(cell) is found):
            raise TypeError(
                f"Input X has a {found.__name__} in {name}, but each argument must be a string, "
                "a date or a real number. Drop that column, or split it into plain ones."
            )
    if all(map(is_missing, cells)):  # It may hold anything later, which only a category allows.
        return _category(cells, name)
    if _are_numbers(cells):
        return _number(name)

    counts = Counter(cell for cell in cells if not is_missing(cell))
    unread = {kind: _parse(counts, parser)[1] for kind, parser in _PARSERS.items()}
    kind = min(unread, key=lambda kind: len(unread[kind]))
    strays = Counter({cell: counts[cell] for cell in unread[kind]})
    parsed, numeric = counts - strays, with_digits(strays)
    is_parsed = _are_missing(strays, numeric, parsed)
    formatted, call = commonest_format(numeric)
    # A typo or two are missing values. A few formatted levels, such as "5%" and "10%", are labels.
    if len(formatted) > max(TYPOS if is_parsed else MANY_LEVELS, len(numeric) / 2):
        raise _formatted_error(name, formatted[0], call)
    if not is_parsed:
        return _category(cells, name)
    column: Column = {"name": name, "kind": kind, "markers": sorted(map(str, strays))}
    if kind == "date":
        column["zone"] = Counter(map(_zone, map(as_date, parsed))).most_common(1)[0][0]
    return column


def _are_numbers(cells: Array) -> bool:
    return cells.dtype.kind in "biuf" or set(map(type, cells)) <= {float, int, bool}


def _are_missing(strays: Counter[Any], numeric: list[str], parsed: Counter[Any]) -> bool:
    """Whether the cells that do not parse are missing values, or else levels of a category.

    As missing values they could not be told apart. But a category loses the order of the numbers,
    and every number that occurs only once. ``numeric`` are the strays that hold digits.
    """
    n_cells = strays.total() + parsed.total()
    labels = [cell for cell, count in strays.items() if count > 1 and not is_marker(cell)]
    if len(labels) > 1 and len(strays) + len(parsed) <= MANY_LEVELS:  # such as 1, 2, "3+", "none"
        return False
    if (
        len(numeric) > TYPOS
        and sum(strays[cell] for cell in numeric) > STRAY_FRACTION * n_cells / 2
    ):
        return False  # such as "V10" among diagnoses 100 to 999
    is_nearly_all = strays.total() <= STRAY_FRACTION * n_cells
    merged = strays.total() - max(strays.values(), default=0)
    singletons = sum(count == 1 for count in parsed.values())
    loses_less = merged <= max(singletons, STRAY_FRACTION * n_cells)
    return is_nearly_all or (len(parsed) > len(strays) and loses_less)


def _number(name: str) -> Column:
    return {"name": name, "kind": "number", "markers": []}


def _category(cells: Array, name: str) -> Column:
    counts = Counter(map(as_level, cells))
    # Singletons are not stored, so a pickled model holds no identifier.
    levels = {level: code for code, level in enumerate(v for v in counts if counts[v] > 1)}
    keys = {level: normalised(level) for level in sorted(levels, key=counts.__getitem__)}
    aliases = {key: levels[level] for level, key in keys.items()}  # the commonest spelling wins
    # Codes from 1e+16 on may round to one float. None of those may stand in for another.
    for key, count in Counter(keys.values()).items():
        if count > 1 and "e+" in key:
            del aliases[key]
    column: Column = {"name": name, "kind": "category", "levels": levels, "aliases": aliases}
    is_single = _convert(cells, column) == UNSEEN
    return column | {"singletons": float(is_single.sum() / (len(cells) - counts[""] or 1))}


def _zone(date: dt.datetime) -> str | float | None:
    if (offset := date.utcoffset()) is None:
        return None
    # zoneinfo and pytz name their zones, which follow summer time.
    return getattr(date.tzinfo, "key", getattr(date.tzinfo, "zone", None)) or offset.total_seconds()


def _convert(cells: Array, column: Column) -> Array:
    if column["kind"] == "category":
        spellings, levels, aliases = list(map(as_level, cells)), column["levels"], column["aliases"]
        codes = {
            level: levels[level] if level in levels else aliases.get(normalised(level), UNSEEN)
            for level in set(spellings)
        }
        return np.array([codes[level] for level in spellings], dtype=float)
    if column["kind"] == "number" and _are_numbers(cells):
        return cells.astype(float)
    values, strays = _parse(cells, _PARSERS[column["kind"]])
    if strays:
        _check_new_strays(strays, len(cells), column)
    if column["kind"] == "number":
        return np.array(values, dtype=float)
    days = np.array([date and _days(date, column) for date in values], dtype=float)
    season, weekday, hour = days % 365.2425, (days // 1 + 3) % 7, days % 1
    return np.column_stack([days, season, weekday, hour])


def _parse(cells: Any, parser: Callable[[Any], Any]) -> tuple[list[Any], list[Any]]:
    """Return each cell's value, or None, and the strays: those that are there but do not parse."""
    values, strays = [], []
    for cell in cells:
        try:
            values.append(None if is_missing(cell) else parser(cell))
        except (TypeError, ValueError):
            values.append(None)
            strays.append(cell)
    return values, strays


def _check_new_strays(strays: list[Any], n_rows: int, column: Column) -> None:
    """Let new markers and a few new words pass as missing values, but nothing with a digit."""
    known = set(column["markers"])
    new = [cell for cell in strays if str(cell) not in known and not is_marker(cell)]
    formatted, call = commonest_format(numeric := with_digits(new))
    if formatted:
        raise _formatted_error(column["name"], formatted[0], call)
    if numeric or len(new) > STRAY_FRACTION * n_rows:
        raise ValueError(
            f"Input X had {column['kind']}s in {column['name']} when the model was fitted, and "
            f"now has cells such as {str((numeric or new)[0])!r}. Convert them, or make them NaN."
        )


def _formatted_error(name: str, cell: str, call: str) -> ValueError:
    return ValueError(
        f"Input X has formatted text in {name}, such as {str(cell)!r}, and reading it would take a "
        f"guess. Convert it first. For a pandas column s, call {call}. If these are only labels, "
        "call s.astype('category') before fit."
    )


def _days(date: dt.datetime, column: Column) -> float:
    """Return the days since 1970, by the clock of the column's time zone."""
    zone = column["zone"]
    if zone != OWN_CLOCK and (zone is None) != (date.tzinfo is None):
        raise ValueError(
            f"Input X has the date {date} in {column['name']}, whose training dates have "
            f"{'no' if zone is None else 'a'} time zone. Give all of them one, or none: for a "
            "pandas column s, call s.dt.tz_localize with the zone, or with None."
        )
    if zone not in (None, OWN_CLOCK):
        clock = ZoneInfo(zone) if isinstance(zone, str) else dt.timezone(dt.timedelta(seconds=zone))
        date = date.astimezone(clock)
    return (dt.datetime.combine(date.date(), date.time()) - EPOCH) / DAY
