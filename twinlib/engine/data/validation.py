"""Check X's shape, type and column names. A refusal names the column and the remedy."""

import datetime
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import validate_data

from twinlib.arrays import Matrix, name_columns, refuse_non_finite

# Rows of these types are converted a block at a time. Any other type becomes the first.
_KEPT_TYPES = [np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.uint8, np.bool_]
_DATE_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


def validated(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """Return X as an array or a CSR array. An array's values are checked as they are read."""
    if type(X) is np.ndarray or _has_only_numpy_numbers(X):
        values = np.asarray(X)
        if values.ndim == 2 and values.size and values.dtype in _KEPT_TYPES:
            # Nothing is left for check_array, which would take much of a small fit's time.
            validate_data(estimator, X, reset=reset, skip_check_array=True)
            return values
    if isinstance(X, list | tuple):
        values = np.asarray(X)  # among text, NumPy makes text of everything
        X = np.asarray(X, dtype=object) if values.dtype.kind in "SU" else values
    if isinstance(X, np.ndarray):
        if X.dtype.kind in "OSUmM":
            _refuse_text_and_dates(X, None, _or_auto(estimator))
    elif nw.dependencies.is_into_dataframe(X):
        refuse_columns_of_other_types(X, _or_auto(estimator))
    X = validate_data(
        estimator, X, reset=reset, accept_sparse="csr", dtype=_KEPT_TYPES, ensure_all_finite=False
    )
    return canonical(X)


def _has_only_numpy_numbers(X: Any) -> bool:
    """Tell whether X is a pandas frame of plain integers and floats."""
    if not nw.dependencies.is_pandas_dataframe(X):
        return False
    return all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(X.dtypes))


def _or_auto(estimator: BaseEstimator) -> str:
    """Return a second remedy for columns that are not numbers. AutoTwinSVM cannot regress."""
    return ", or use AutoTwinSVM" if is_classifier(estimator) else ""


def refuse_non_finite_by_name(estimator: BaseEstimator, X: Matrix) -> None:
    """Refuse NaN and infinity in a frame's validated rows. Later checks know only positions."""
    if hasattr(estimator, "feature_names_in_"):
        with np.errstate(all="ignore"):
            if not np.isfinite(X.sum()):
                refuse_non_finite(X, estimator.feature_names_in_, _or_auto(estimator))


def canonical(X: Matrix) -> Matrix:
    """Return sparse rows as CSR with no repeated entry, and dense rows as they are."""
    if not sparse.issparse(X):
        return X
    X = sparse.csr_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def refuse_columns_of_other_types(frame: Any, or_else: str = "") -> None:
    """Refuse a data frame's text and dates. ``or_else`` adds to the remedy."""
    table = nw.from_native(frame, eager_only=True)
    schema = table.schema
    # NumPy would turn a date into a count of some unit, and a missing one into -9e18.
    if dates := [j for j, dtype in enumerate(schema.dtypes()) if dtype.is_temporal()]:
        _refuse_dates(name_columns(dates, schema.names()), or_else)
    for name, dtype in schema.items():
        if not (dtype.is_numeric() or dtype == nw.Boolean):
            _refuse_text_and_dates(table.get_column(name).to_numpy()[:, None], [name], or_else)


def _refuse_text_and_dates(X: np.ndarray, names: Sequence[Any] | None, or_else: str) -> None:
    """Refuse the first column that holds a date, or text that is not a number."""
    for j, column in enumerate(X.T if X.ndim == 2 else ()):
        types = set(map(type, column))
        if any(issubclass(kind, _DATE_TYPES) for kind in types):
            _refuse_dates(name_columns([j], names), or_else)
        if any(issubclass(kind, str | bytes) for kind in types):
            try:
                np.array([value for value in column if isinstance(value, str | bytes)], float)
            except ValueError as error:
                raise ValueError(
                    f"Input X has text in {name_columns([j], names)} ({error}). Encode it, as "
                    f"OneHotEncoder does{or_else}."
                ) from None


def _refuse_dates(columns: str, or_else: str) -> None:
    raise ValueError(
        f"Input X has dates or durations in {columns}. Convert them to numbers, such as "
        f"days{or_else}."
    )
