"""Training rows in groups, read a block at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy import sparse

from twinlib.arrays import CHUNK_ROWS, Array, Matrix, checked, slices, take
from twinlib.caching import cached_property

T = TypeVar("T")

_BLOCK_VALUES = 2**18
_SPARSE_BLOCK_ROWS = _COUNTED_ROWS = 2**16


class RowSource(Protocol):
    """Rows that can be visited in blocks, wherever they are kept."""

    @property
    def classes(self) -> Array:
        """The sorted labels. A regressor has none."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""

    @property
    def totals(self) -> Array:
        """Each group's total weight, of shape (n_groups,)."""

    def map(self, function: Callable[..., T], *per_block: Sequence[Any]) -> list[T]:
        """Call ``function(block, *arguments)`` on each block of :class:`Rows`, in order."""

    def total(self, function: Callable[["Rows", Any], T], shared: Any) -> T:
        """Add up ``function(rows, shared)`` over the places where the rows are kept."""


@dataclass(frozen=True)
class Rows:
    """Rows in memory, each with the index of its group and a positive weight.

    Group k holds the rows of ``classes[k]``. If ``classless``, one more group holds the rows that
    have no class: a classifier's unlabelled rows, or all of a regressor's.
    """

    X: Matrix
    codes: Array  # (n_rows,), each row's group
    weights: Array | None  # (n_rows,), or None if all are 1
    classes: Array
    classless: bool = False
    response: Array | None = None  # (n_rows,), a regressor's y

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def n_groups(self) -> int:
        return len(self.classes) + self.classless

    @cached_property
    def totals(self) -> Array:
        totals = np.zeros(self.n_groups)
        for chunk in slices(len(self.codes), _COUNTED_ROWS):  # bincount copies its input
            weights = None if self.weights is None else self.weights[chunk]
            totals += np.bincount(self.codes[chunk], weights, self.n_groups)
        return totals

    @cached_property
    def sizes(self) -> Array:
        """How many rows each group has."""
        return self.totals if self.weights is None else np.bincount(self.codes, None, self.n_groups)

    def __getitem__(self, index: slice | Array) -> "Rows":
        """Select rows, as checked float64."""
        X = self.X[index] if isinstance(index, slice) else take(self.X, index)
        weights = None if self.weights is None else self.weights[index]
        response = None if self.response is None else self.response[index]
        return Rows(checked(X), self.codes[index], weights, self.classes, self.classless, response)

    def members(self, *groups: int) -> Array:
        """Return the positions of the given groups' rows."""
        codes = self.codes
        return np.flatnonzero(codes == groups[0] if len(groups) == 1 else np.isin(codes, groups))

    def weights_at(self, positions: Array) -> Array:
        """Return the sample weights of some rows."""
        return np.ones(len(positions)) if self.weights is None else self.weights[positions]

    def response_at(self, positions: Array) -> Array:
        """Return the y that some rows' targets are measured from, which for classes is 0."""
        return np.zeros(len(positions)) if self.response is None else self.response[positions]

    def blocks(self) -> Iterator["Rows"]:
        """Yield the rows as checked float64 blocks."""
        n_rows, n_columns = self.shape
        dense_step = max(CHUNK_ROWS, _BLOCK_VALUES // n_columns)
        step = _SPARSE_BLOCK_ROWS if sparse.issparse(self.X) else dense_step
        return (self[chunk] for chunk in slices(n_rows, step))

    def map(self, function: Callable[..., T], *per_block: Sequence[Any]) -> list[T]:
        return list(map(function, self.blocks(), *per_block))

    def total(self, function: Callable[["Rows", Any], T], shared: Any) -> T:
        return function(self, shared)
