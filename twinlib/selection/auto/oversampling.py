"""Find the rows that an oversampler made up between real ones, as SMOTE does.

They would leak the real rows' labels, so validation does without them. The final fit has them all.
"""

import numpy as np
from scipy import sparse

from twinlib.arrays import Array, Matrix
from twinlib.objective.distances import squared_distances
from twinlib.selection.auto.scaling import finite

# A class is searched only if a noticeable fraction of a few of its rows are interpolated.
PROBES, NOTICEABLE = 32, 0.05
# An interpolated row's line has other rows on it, among its nearest of so many classmates.
NEIGHBOURS, COMPARED_ROWS = 30, 8192
# An oversampler draws many short lines. One that holds this fraction of a sample of the class is
# a law of the data, such as amount = balance.
LAW, LAW_SAMPLE = 0.125, 128
_STRAIGHT = 1 - 1e-9  # the cosine between two steps along one line


def find_interpolated(X: Matrix, codes: Array, rng: np.random.Generator) -> Array:
    """Mark the rows that lie exactly between two classmates.

    Rows on a lattice lie so by nature, but have no values of their own.
    """
    found = np.zeros(len(codes), dtype=bool)
    if sparse.issparse(X):
        return found
    X = finite(X)
    Z = (X - X[0]) / X.std(axis=0).clip(min=1e-300)
    singles = (np.unique(column, return_index=True, return_counts=True)[1:] for column in Z.T)
    own_values = np.concatenate([first[counts == 1] for first, counts in singles])
    is_new = np.bincount(own_values, minlength=len(codes)) > 1

    def between(rows: Array, members: Array, sample: Array) -> Array:
        marks = [np.zeros(0, dtype=bool)]
        for chunk, squares in squared_distances(X[rows], X[members], None):  # in SMOTE's own units
            near = members[squares.argpartition(min(NEIGHBOURS, len(members) - 1))[:, :NEIGHBOURS]]
            steps = _unit(Z[near] - Z[rows[chunk], None])  # (n_chunk, n_neighbours, n_columns)
            cosines = (steps @ steps.swapaxes(1, 2)).min(axis=2)
            is_between = cosines.min(axis=1) < -_STRAIGHT
            lines = steps[is_between, cosines[is_between].argmin(axis=1), :, None]
            to_sample = _unit(Z[sample] - Z[rows[chunk][is_between], None])
            is_between[is_between] = (abs(to_sample @ lines) > _STRAIGHT).mean(axis=(1, 2)) < LAW
            marks.append(is_between)
        return np.concatenate(marks)

    for code in range(codes.max() + 1):
        members = np.flatnonzero(codes == code)
        sample = rng.permutation(members)[:LAW_SAMPLE]
        probes = sample[:PROBES]
        if between(probes[is_new[probes]], members, sample).sum() <= NOTICEABLE * len(probes):
            continue
        # Marked rows may have filled the places of others' neighbours, so look again without them.
        for _ in range(2):
            left = members[~found[members]]
            for block in (left[b] for b in _neighbourhoods(Z[left], COMPARED_ROWS, rng)):
                found[block[is_new[block]]] = between(block[is_new[block]], block, sample)
    return found


def _unit(steps: Array) -> Array:
    return steps / np.linalg.norm(steps, axis=-1, keepdims=True).clip(min=1e-12)


def _neighbourhoods(Z: Array, size: int, rng: np.random.Generator) -> list[Array]:
    """Cut the rows into blocks that seldom part near ones (a random projection tree's leaves)."""
    blocks = [np.arange(len(Z))]
    while len(blocks[0]) > size:
        heights = Z @ rng.normal(size=(Z.shape[1],))
        blocks = [half for b in blocks for half in np.array_split(b[heights[b].argsort()], 2)]
    return list(map(np.sort, blocks))
