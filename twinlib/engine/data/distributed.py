"""Rows in Dask arrays and data frames. Only labels, landmarks and moments leave the workers."""

import operator
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from twinlib.arrays import Array, refuse_non_finite, slices
from twinlib.caching import cached_property
from twinlib.engine.data.rows import Rows
from twinlib.engine.data.validation import canonical, refuse_columns_of_other_types, validated

T = TypeVar("T")


def is_dask(X: Any) -> bool:
    """Tell whether X is a Dask array, data frame or series, without importing Dask."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


def validated_lazily(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """Check a Dask table's shape and column names, and return it as an array of whole rows."""
    if hasattr(X, "columns"):
        import pandas as pd

        validated(estimator, pd.DataFrame(0.0, [0], X.columns), reset=reset)
        values = X.map_partitions(_frame_values, meta=np.empty((0, len(X.columns))))
        # Dask may fuse a frame's partitions, so ``npartitions`` is not the number of blocks.
        chunks = values.chunks[0], (len(X.columns),)
        return values.map_blocks(np.asarray, chunks=chunks, dtype=float)
    if X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape or np.isnan(X.shape[1]):
        raise ValueError(
            f"Expected a 2D array of numbers with at least one row, got shape {X.shape} and "
            f"dtype {X.dtype}."
        )
    validated(estimator, np.zeros((1, X.shape[1])), reset=reset)
    return X.rechunk({1: -1})


def with_known_chunks(array: Any) -> Any:
    """Return a Dask array whose blocks' lengths are known, counting them if need be."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def in_memory(column: Any) -> Any:
    """Fetch labels, weights or predictions from Dask, and leave anything else as it is."""
    return column.compute() if is_dask(column) else column


def map_blocks(function: Callable[[Any], Array], X: Any) -> Any:
    """Apply a row-wise function lazily to each block of a validated Dask array."""
    like = function(np.zeros((1, X.shape[1])))[:0]
    return X.map_blocks(
        lambda block: function(canonical(block)) if block.shape[0] else like,
        chunks=(X.chunks[0], *like.shape[1:]),
        drop_axis=[1] if like.ndim == 1 else [],
        meta=like,
    )


class DaskRows:
    """Rows whose blocks stay on Dask's workers.

    ``join(X, y, sample_weight, classes)`` makes one block's :class:`Rows`. If no classes are
    given, they are the union of ``find_classes(y)`` over the blocks.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Array | None,
        join: Callable[..., Rows],
        find_classes: Callable[[Array], Array],
    ) -> None:
        import dask

        X = with_known_chunks(X)
        self.shape: tuple[int, int] = X.shape
        labels = _aligned(y, X, "y")
        weights = [sample_weight] * len(labels)
        if is_dask(sample_weight) or np.ndim(sample_weight):
            weights = _aligned(sample_weight, X, "sample_weight")
        if classes is None:
            found = dask.compute(*map(dask.delayed(find_classes), labels))
            classes = find_classes(np.concatenate([some for some in found if len(some)] or [[]]))
        self.classes = classes
        self._blocks = [
            dask.delayed(join)(dask.delayed(canonical)(block), *columns, classes)
            for block, *columns in zip(X.to_delayed().ravel(), labels, weights, strict=True)
        ]

    @cached_property
    def totals(self) -> Array:
        return np.sum(self.map(lambda block: block.totals), axis=0)

    def map(self, function: Callable[..., T], *per_block: Sequence[Any]) -> list[T]:
        import dask

        task = dask.delayed(lambda block, *arguments: function(block[:], *arguments))
        return list(dask.compute(*map(task, self._blocks, *per_block)))

    def total(self, function: Callable[[Rows, Any], T], shared: Any) -> T:
        import dask

        sent_once = dask.delayed([shared], traverse=False)[0]
        parts = [dask.delayed(function)(block, sent_once) for block in self._blocks]
        while len(parts) > 1:  # a tree of sums, so that no machine holds them all
            parts = [dask.delayed(reduce)(operator.add, parts[s]) for s in slices(len(parts), 4)]
        return parts[0].compute()


def _frame_values(frame: Any) -> Array:
    refuse_columns_of_other_types(frame)
    values = frame.astype(float).to_numpy()
    refuse_non_finite(values, list(frame.columns))
    return values


def _aligned(column: Any, X: Any, name: str) -> list[Any]:
    """Cut a column into delayed blocks that match those of X."""
    import dask.array

    if not is_dask(column):
        column = dask.array.from_array(np.asarray(column), chunks=-1)
    elif hasattr(column, "to_dask_array"):  # a series, perhaps of a type that NumPy lacks
        column = column.map_partitions(np.asarray, meta=np.empty(0, object))
    column = with_known_chunks(column)
    if column.shape != X.shape[:1]:
        raise ValueError(f"{name} has shape {column.shape}, but X has {X.shape[0]} rows.")
    return list(column.rechunk(X.chunks[:1]).to_delayed())
