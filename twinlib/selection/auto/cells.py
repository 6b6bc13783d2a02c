"""Read a table's cells, and say what one cell is: missing, a number, a date or a level."""

import datetime as dt
import re
from collections.abc import Iterable
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from sklearn.utils import check_array

from twinlib.arrays import Matrix
from twinlib.engine.data.validation import canonical

EPOCH, DAY = dt.datetime(1970, 1, 1), dt.timedelta(days=1)
# Past this size, floats no longer hold every integer.
_EXACT_INTEGERS = 2**53
_MISSING = {"nan", "NaN", "None", "<NA>", "NaT"}  # as each library prints its own
_BOOLEANS = {"false": 0, "true": 1}
_CATEGORICAL = "category", "Categorical", "Enum", "dictionary"  # in pandas, polars and Arrow

# Formats that no call can read without guessing. These patterns only recognise them, so that the
# refusal can name the call that converts a pandas column s. The first that fits most is named.
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"[0-2]?\d:\d\d(:[\d.]+)?"
_SYMBOLS = "$€£¥₹%°"
_AMOUNT = rf"[-+ {_SYMBOLS}]*\d+([, ]\d{{3}})*(\.\d+)?[ {_SYMBOLS}]*"
_STRIP = f".str.replace('[{_SYMBOLS}, ]', '', regex=True)"
_FORMATS = {
    rf"(-?\d+ days?,?( \+?{_CLOCK})?)|\d+(:[0-5]\d){{2}}(\.\d+)?": "pd.to_timedelta(s)",
    rf"{_CLOCK}( ?(?i:[ap]m))?": "pd.to_datetime(s, format='mixed').dt.time",
    rf"\d{{4}}([-/.]\d\d?){{1,2}}([ T]{_CLOCK}.*)?": "pd.to_datetime(s)",
    rf"(\d\d?[-/.]){{2}}\d\d(\d\d)?( {_CLOCK}.*)?|\d\d?[-/]\d{{4}}": (
        "pd.to_datetime(s, dayfirst=True), if the day comes first; otherwise give its format"
    ),
    rf"(\w+,? |\d+-?)?(\d+ )?{_MONTH}[-,. ]*\d[-\w,:+ ]{{1,25}}": (
        "pd.to_datetime(s, format='mixed')"
    ),
    _AMOUNT: f"pd.to_numeric(s{_STRIP}, errors='coerce'), if a point marks the decimals",
    rf"[-+ {_SYMBOLS}]*\d+([.\s]\d{{3}})*(,\d+)?[\s{_SYMBOLS}]*": (
        f"pd.to_numeric(s.str.replace('[{_SYMBOLS}. \\xa0\\u202f]', '', regex=True)"
        ".str.replace(',', '.'), errors='coerce')"
    ),
    rf"[−(]?{_AMOUNT}[-)]?": (
        r"pd.to_numeric(s.str.replace(r'^[−(](.*?)\)?$|^(.*)-$', r'-\1\2', regex=True)"
        f"{_STRIP}, errors='coerce')"
    ),
    rf"((USD|EUR|GBP|JPY|CHF|CNY|INR) ?)?{_AMOUNT}((?!st|nd|rd|th|Q)[a-zA-Z/]+[23²³]?)?": (
        r"pd.to_numeric(s.str.replace(',', '').str.extract(r'^[^-#\d]*(-?[\d.]+)')[0]), "
        "if every cell has the same unit"
    ),
}


def read(X: Any) -> Matrix:
    """Return the cells of any table: numbers if they all are, and else Python objects."""
    if nw.dependencies.is_pandas_dataframe(X):  # for one row, far quicker than column by column
        if not hasattr(X, "sparse") or any(dtype.fill_value != 0 for dtype in X.dtypes):
            cells = X.to_numpy()
            X = X.astype(object).to_numpy() if _may_be_rounded(cells) else cells
    elif nw.dependencies.is_into_dataframe(X):
        frame = nw.from_native(X, eager_only=True)
        is_numeric = all(dtype.is_numeric() for dtype in frame.schema.dtypes())
        X = cells if is_numeric and not _may_be_rounded(cells := frame.to_numpy()) else frame.rows()
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    return canonical(check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False))


def _may_be_rounded(cells: np.ndarray) -> bool:
    return cells.dtype.kind == "f" and bool((abs(cells) >= _EXACT_INTEGERS).any())


def declared_categories(X: Any) -> list[int]:
    """Return the positions of a frame's categorical columns."""
    dtypes = X.schema.types if nw.dependencies.is_pyarrow_table(X) else getattr(X, "dtypes", ())
    return [j for j, dtype in enumerate(dtypes) if str(dtype).startswith(_CATEGORICAL)]


def is_missing(cell: Any) -> bool:
    """Whether a cell is empty."""
    return not cell if isinstance(cell, str) else str(cell) in _MISSING


def as_number(cell: Any) -> float:
    """Read a number, a boolean, or in days a duration or a time of day. Raise if it is none."""
    if isinstance(cell, str):
        if ":" not in cell:
            return float(_BOOLEANS.get(cell.strip().lower(), cell))
        cell = dt.time.fromisoformat(cell.strip())
    if isinstance(cell, dt.time):
        cell = dt.datetime.combine(EPOCH, cell, None) - EPOCH
    if isinstance(cell, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(cell) / np.timedelta64(1, "D"))
    if isinstance(cell, np.datetime64):  # float() would take it, in whichever unit it has
        raise TypeError("A date is not a number.")
    return float(cell)


def as_date(cell: Any) -> dt.datetime:
    """Read a date, or ISO 8601 text. Raise if it is neither."""
    return cell if isinstance(cell, dt.datetime) else dt.datetime.fromisoformat(str(cell).strip())


def as_level(cell: Any) -> str:
    """Spell a category's cell. A missing cell is a level too, and makes pandas turn 3 into 3.0."""
    if isinstance(cell, str):
        return str(cell)
    return "" if is_missing(cell) else str(cell).removesuffix(".0")


def normalised(level: str) -> str:
    """Return what is left of a level when its case, spaces and spelling as a number are ignored."""
    level = level.strip().casefold()
    try:
        number = float(_BOOLEANS.get(level, level))
    except ValueError:
        return level
    return str(np.float32(number) if number % 1 > 0 else number)


def is_marker(cell: Any) -> bool:
    """Whether a cell can only stand for a missing or censored value, as "?" and "#N/A" do."""
    return bool(re.fullmatch(r"[#<>≤≥].*|\W*", str(cell).strip()))


def with_digits(cells: Iterable[Any]) -> list[str]:
    """Return the text that may hold a number or a date."""
    texts = (cell for cell in cells if isinstance(cell, str))
    return [text for text in texts if re.search(r"\d", text) and not is_marker(text)]


def commonest_format(texts: list[str]) -> tuple[list[str], str]:
    """Return the texts that look like numbers or dates in one format, and the call for it."""
    found = (
        ([text for text in texts if re.fullmatch(pattern, text.strip())], call)
        for pattern, call in _FORMATS.items()
    )
    return max(found, key=lambda pair: len(pair[0]))
