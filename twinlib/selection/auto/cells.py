"""Read a table of numbers, text and dates as a matrix of numbers, with NaN for its gaps."""

import datetime as dt
from collections import Counter
from contextlib import suppress
from numbers import Number
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from twinlib.arrays import Array, Matrix, name_columns
from twinlib.engine.data.validation import canonical

# How a column is read, as plain data: its "name" in messages, its "kind", and any "levels".
Column = dict[str, Any]

_GAPS = {"nan", "NaN", "None", "<NA>", "NaT"}  # as each library prints its own
_CATEGORIES = "category", "Categorical", "Enum"  # the types of pandas and polars
_CELLS = str, Number, np.bool_, dt.date, dt.time, dt.timedelta, np.datetime64
_EPOCH, _DAY = dt.datetime(1970, 1, 1), dt.timedelta(days=1)
_DATE_PARTS = 4


def read(X: Any) -> Matrix:
    """Return the cells of any table: numbers if they all are, and else Python objects."""
    if nw.dependencies.is_pandas_dataframe(X):  # for one row, far quicker than column by column
        X = X if hasattr(X, "sparse") else X.to_numpy()
    elif nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        is_numeric = all(dtype.is_numeric() for dtype in frame.schema.dtypes())
        X = frame.to_numpy() if is_numeric else frame.rows()
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    return canonical(check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False))


def describe(X: Any, cells: Matrix, names: Any) -> list[Column]:
    """Decide how to read each column. A matrix of numbers needs no description."""
    is_category = [str(dtype).startswith(_CATEGORIES) for dtype in getattr(X, "dtypes", ())]
    if cells.dtype.kind in "biuf" and not any(is_category):
        return []
    is_category = is_category or [False] * cells.shape[1]
    return [_describe(c, name_columns([j], names), is_category[j]) for j, c in enumerate(cells.T)]


def as_numbers(cells: Matrix, columns: list[Column], names: Any = None) -> Matrix:
    """Return the cells as floats. A category becomes its level's code, and a date its parts."""
    if not columns and cells.dtype.kind in "biuf":
        X = cells.astype(float, copy=False)
    else:
        columns = columns or [
            {"name": name_columns([j], names), "kind": "number"} for j in range(cells.shape[1])
        ]
        X = np.column_stack(list(map(_as_numbers, cells.T, columns)))
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        found = np.unique(sources(columns, X)[(abs(X) == np.inf).nonzero()[1]])
        raise ValueError(
            f"Input X contains infinity in {name_columns(found, names)}. Replace it with a finite "
            "number, or with NaN for a gap."
        )
    return X


def sources(columns: list[Column], X: Matrix) -> Array:
    """Return the table's column that each column of ``as_numbers`` is from."""
    widths = [_DATE_PARTS if column["kind"] == "date" else 1 for column in columns]
    return np.arange(len(columns) or X.shape[1]).repeat(widths or 1)


def is_gap(cell: Any) -> bool:
    """Whether a cell is missing."""
    return not cell if isinstance(cell, str) else str(cell) in _GAPS


def _describe(cells: Array, name: str, is_category: bool) -> Column:
    for kind in () if is_category else set(map(type, cells)):
        is_refused = not issubclass(kind, _CELLS) or kind is complex
        if is_refused and not all(is_gap(cell) for cell in cells if type(cell) is kind):
            raise TypeError(
                f"Input X has a {kind.__name__} in {name}, but each argument must be a string, "
                "a date or a real number. Drop that column, or split it into plain ones."
            )
    # A column of gaps alone may hold anything later, which only a category allows.
    for reading in () if is_category or all(map(is_gap, cells)) else ("number", "date"):
        with suppress(ValueError):
            _as_numbers(cells, column := {"name": name, "kind": reading})
            return column
    # A level that is seen once shares its code with new ones, so identifiers are not stored.
    levels = [level for level, count in Counter(map(_level, cells)).items() if count > 1]
    return {"name": name, "kind": "category", "levels": {v: i for i, v in enumerate(levels)}}


def _as_numbers(cells: Array, column: Column) -> Array:
    if column["kind"] == "category":
        return np.array([column["levels"].get(_level(cell), -1) for cell in cells], dtype=float)
    try:
        if column["kind"] == "number":
            return np.array([_number(cell) for cell in cells])
        days = np.array([_days(cell) for cell in cells])
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Input X had {column['kind']}s in {column['name']} when the model was fitted, and "
            f"now has something else ({error})."
        ) from None
    season, weekday, hour = days % 365.2425, (days // 1 + 3) % 7, days % 1
    return np.column_stack([days, season, weekday, hour])


def _level(cell: Any) -> str:
    """Name a category's cell. A gap is a level too, and makes pandas turn 3 into 3.0."""
    if isinstance(cell, str):
        return str(cell)
    return "" if is_gap(cell) else str(cell).removesuffix(".0")


def _number(cell: Any) -> float:
    if isinstance(cell, float | int):
        return float(cell)
    if is_gap(cell):
        return np.nan
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(_EPOCH, cell, None) - _EPOCH
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(cell) / np.timedelta64(1, "D"))
    if isinstance(cell, np.datetime64):  # float() would take it, in whichever unit it has
        raise TypeError("a date")
    return float(cell)


def _days(cell: Any) -> float:
    """Return the days since 1970, by the date's own clock."""
    if is_gap(cell):
        return np.nan
    date = cell if isinstance(cell, dt.datetime) else dt.datetime.fromisoformat(str(cell))
    return (dt.datetime.combine(date.date(), date.time()) - _EPOCH) / _DAY
