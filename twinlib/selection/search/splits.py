"""Draw the folds, and take their rows from any table that scikit-learn or Dask accepts.

Rows without a label train in every fold, and are scored in none.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import narwhals.stable.v1 as nw
import numpy as np
from scipy import sparse
from sklearn.model_selection import PredefinedSplit, check_cv

from twinlib.arrays import Array
from twinlib.engine.data.distributed import in_memory, is_dask, with_known_chunks
from twinlib.engine.data.labels import as_labels, distinct_labels, encode, labels_with_a_class

Split = tuple[Array, Array]  # the positions of the training rows, and of the test rows


def labelled_positions(y: Any, unlabelled_label: Any) -> Array | None:
    """Return the positions of the rows that have a class, or None if all have."""
    if unlabelled_label is None:
        return None
    has_class = np.asarray(labels_with_a_class(y, unlabelled_label)[1])
    if not has_class.any():
        raise ValueError(
            f"There are no labelled rows: every label is {unlabelled_label!r}, which is "
            "unlabelled_label."
        )
    return None if has_class.all() else np.flatnonzero(has_class)


def take_labels(y: Any, positions: Array) -> Any:
    """Select labelled rows' labels, as plain numbers if only the marker made them objects."""
    labels = take_rows(y, positions)
    values = np.asarray(labels)
    is_boxed = values.dtype == object and not isinstance(values.flat[0], str)
    return np.array(values.tolist()) if is_boxed else labels


def draw_splits(
    cv: Any, X: Any, y: Any, groups: Any, labelled: Array | None, stratify: bool
) -> list[Split]:
    """Return the folds of ``cv`` as positions, be they given as slices, masks or lists."""
    everything = seen = np.arange(len(y))
    labels = y  # a splitter may be shown fewer
    # Folds that name their rows count the unlabelled ones too. A splitter is not shown those.
    if labelled is not None and not isinstance(cv, Iterable | PredefinedSplit):
        seen, X, y = labelled, row_taker(X)(labelled), take_labels(y, labelled)
        groups = None if groups is None else take_rows(groups, labelled)
    if stratify and (cv is None or isinstance(cv, int)):
        # The default folds are the same for codes, which sort much faster than strings.
        y = encode(as_labels(y), distinct_labels(as_labels(y)))
    splits = [
        (_positions(seen, train), _positions(seen, test))
        for train, test in check_cv(cv, y, classifier=stratify).split(X, y, groups)
    ]
    if not splits:
        raise ValueError("No fits were performed: cv gave no splits.")
    if labelled is not None:
        unlabelled = np.delete(everything, labelled)
        splits = [
            (np.append(train, np.setdiff1d(unlabelled, train)), test[np.isin(test, labelled)])
            for train, test in splits
        ]
        if not all(len(test) for _, test in splits):
            raise ValueError("A fold has no labelled rows to score. Choose another cv.")
        # Beside one class alone, LapTSVM would take the marker −1 for the other.
        labels = np.asarray(labels, dtype=object).ravel()
        if any(len(set(labels[np.intersect1d(train, labelled)])) < 2 for train, _ in splits):
            raise ValueError("A fold has fewer than two classes to train on. Choose another cv.")
    return [(np.sort(a), np.sort(b)) for a, b in splits] if is_dask_frame(X) else splits


def _positions(seen: Array, index: Any) -> Array:
    return seen[index if isinstance(index, slice | np.ndarray) else list(index)]


def labelled_part(X: Any, y: Any, params: Any, unlabelled_label: Any) -> tuple[Any, Any, Any]:
    """Drop the unlabelled rows from X, y and the parameters that have a value per row."""
    y, params = in_memory(y), {name: in_memory(value) for name, value in params.items()}
    labelled = labelled_positions(y, unlabelled_label)
    if labelled is None:
        return X, y if unlabelled_label is None else take_labels(y, np.arange(len(y))), params
    params = take_params(params, labelled, len(y))
    return row_taker(X)(labelled), take_labels(y, labelled), params


def take_rows(data: Any, positions: Array) -> Any:
    """Return a copy of some rows, in the type of ``data``."""
    if isinstance(data, np.ndarray):
        return data[positions]
    if hasattr(data, "iloc"):
        return data.take(positions)
    if hasattr(data, "shape") or nw.dependencies.is_pyarrow_chunked_array(data):
        table = nw.from_native(data, allow_series=True, pass_through=True)
        return nw.to_native(table[positions], pass_through=True)
    return [data[position] for position in positions]


def take_params(params: Mapping[str, Any], positions: Array, n_rows: int) -> dict[str, Any]:
    """Select from the parameters that have a value per row, and pass the others whole."""

    def taken(value: Any) -> Any:
        if sparse.issparse(value):
            return value.tocsr()[positions] if value.shape[0] == n_rows else value
        is_column = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        return take_rows(value, positions) if is_column and len(value) == n_rows else value

    return {name: taken(value) for name, value in params.items()}


def is_dask_frame(X: Any) -> bool:
    """Tell whether X is a Dask data frame, whose rows can be taken only in their own order."""
    return is_dask(X) and hasattr(X, "columns")


def countable(X: Any) -> Any:
    """Return X, with the lengths of its blocks known if it is a Dask array."""
    return with_known_chunks(X) if is_dask(X) and not is_dask_frame(X) else X


def row_taker(X: Any) -> Callable[[Array], Any]:
    """Return ``take_rows`` for this table. A Dask frame is counted once, and stays lazy."""
    if not is_dask_frame(X):
        return partial(take_rows, X)
    return partial(_from_partitions, X, np.cumsum([0, *X.map_partitions(len).compute()]))


def _from_partitions(frame: Any, starts: Array, positions: Array) -> Any:
    pieces = np.split(positions, positions.searchsorted(starts[1:-1]))

    def take(partition: Any, partition_info: Any = None) -> Any:
        number = partition_info["number"]
        return partition.take(pieces[number] - starts[number])

    return frame.map_partitions(take, meta=frame)
