"""Put rows that would vouch for each other in one group: by the user's word, or by distance."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from twinlib.arrays import Array, Matrix
from twinlib.objective.distances import squared_distances
from twinlib.selection.auto.cells import is_gap
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.scaling import total_variance

# Rows this close, as a share of the data's spread, are near each other, and equal.
RADII = np.array([0.05, 1e-5])
# Groups of copies leave at least this share of rows with their first's label, and are smaller than
# this on average. Other close rows meet by nature, as new ones will, so validation lets them be.
AGREEMENT, MOST_COPIES = 0.85, 10
# A row is compared with at most this many others.
COMPARED_ROWS = 1024
# A table of counts has at most this many points to a row. It is spread over about this many rows.
COUNTED_POINTS, COUNTED_ROWS = 0.75, 4096


def numbered(groups: ArrayLike, n_rows: int) -> Array:
    """Number the user's groups from 0."""
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(f"groups has shape {groups.shape}, but X has {n_rows} rows.")
    if any(map(is_gap, groups)):
        raise ValueError("groups has gaps. Give each such row a group, or one of its own.")
    names, numbers = np.unique(groups.astype(str), return_inverse=True)
    if len(names) < 2:
        raise ValueError("Validation leaves out whole groups, so groups must name at least two.")
    return numbers


def group_copies(
    rows: Observations, X: Matrix, Z: Matrix, rng: np.random.Generator
) -> Observations:
    """Group each row with the first that is near it, or else equal. Z is X standardised.

    A class's equal rows then become one weighted row. Row numbers would hide copies, so they count
    in that alone.
    """
    is_numbering = [False] if sparse.issparse(Z) else list(map(_is_numbering, X.T))
    Z = Z * np.logical_not(is_numbering) if any(is_numbering) else Z
    n_rows, reaches = len(rows), total_variance(Z) * RADII[:, None, None] ** 2
    near, equal = firsts = np.tile(np.arange(n_rows), (2, 1))
    for block in neighbourhoods(Z, COMPARED_ROWS, rng):
        for piece, squares in squared_distances(Z[block], Z[block], None):
            np.fill_diagonal(squares[:, piece], 0)  # whatever the rounding
            firsts[:, block[piece]] = block[(squares <= reaches).argmax(axis=2)]
    keys = np.arange(n_rows) if any(is_numbering) else equal * len(rows.totals) + rows.codes
    _, distinct, place = np.unique(keys, return_index=True, return_inverse=True)
    for first in near, equal:
        agreement = np.mean(rows.codes[first] == rows.codes)
        if agreement >= AGREEMENT and n_rows < MOST_COPIES * len(np.unique(first)):
            merged = replace(rows, groups=first)[distinct]
            return replace(merged, weights=np.bincount(place, rows.weights))
    is_counted = len(distinct) == n_rows and len(np.unique(equal)) <= COUNTED_POINTS * n_rows
    return _uncounted(rows) if is_counted and not any(is_numbering) else rows


def neighbourhoods(Z: Matrix, size: int, rng: np.random.Generator) -> list[Array]:
    """Cut the rows into blocks that seldom part near ones (a random projection tree's leaves)."""
    blocks = [np.arange(Z.shape[0])]
    while len(blocks[0]) > size:
        heights = Z @ rng.normal(size=Z.shape[1])
        blocks = [half for b in blocks for half in np.array_split(b[heights[b].argsort()], 2)]
    return list(map(np.sort, blocks))


def _is_numbering(column: Array) -> bool:
    return not (column % 1).any() and len(np.unique(column)) == len(column)


def _uncounted(rows: Observations) -> Observations:
    """Spread a table of counts over many rows, or a label would leave its point all at once."""
    repeats = np.ceil(rows.weights * min(1, COUNTED_ROWS / rows.weights.sum())).astype(int)
    spread = replace(rows, weights=rows.weights / repeats)[np.arange(len(rows)).repeat(repeats)]
    return replace(spread, groups=np.arange(len(spread)))
