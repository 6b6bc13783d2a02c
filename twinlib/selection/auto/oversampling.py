"""Find the rows that an oversampler made up between real ones, as SMOTE does."""

import numpy as np
from scipy import sparse

from twinlib.arrays import Array, Matrix
from twinlib.objective.distances import squared_distances
from twinlib.selection.auto.groups import neighbourhoods

# A class is searched only if a noticeable share of a few of its rows are interpolated.
PROBES, NOTICEABLE = 32, 0.05
# An interpolated row's line has other rows on it, among its nearest of so many classmates.
NEIGHBOURS, COMPARED_ROWS = 30, 8192


def find_interpolated(X: Matrix, Z: Matrix, codes: Array, rng: np.random.Generator) -> Array:
    """Mark the rows that lie exactly between two classmates. Z is X standardised.

    Rows on a lattice lie so by nature, but have no values of their own. So do rows on one line,
    but then in every class, whereas oversampling leaves the largest alone.
    """
    found, sizes = np.zeros(len(codes), dtype=bool), np.bincount(codes)
    if sparse.issparse(X):
        return found
    singles = (np.unique(column, return_index=True, return_counts=True)[1:] for column in Z.T)
    own_values = np.concatenate([first[counts == 1] for first, counts in singles])
    is_new = np.bincount(own_values, minlength=len(codes)) > 1

    def between(rows: Array, members: Array) -> Array:
        marks = [np.zeros(0, dtype=bool)]
        for piece, squares in squared_distances(X[rows], X[members], None):  # in SMOTE's own units
            near = members[squares.argpartition(min(NEIGHBOURS, len(members) - 1))[:, :NEIGHBOURS]]
            steps = Z[near] - Z[rows[piece], None]  # (n_piece, n_neighbours, n_columns)
            steps /= np.linalg.norm(steps, axis=2, keepdims=True).clip(min=1e-12)
            marks.append((steps @ steps.swapaxes(1, 2)).min(axis=(1, 2)) < 1e-9 - 1)
        return np.concatenate(marks)

    classes = [np.flatnonzero(codes == k) for k in range(len(sizes))]
    probes = [rng.permutation(members)[:PROBES] for members in classes]
    counts = [between(p[is_new[p]], c).sum() for p, c in zip(probes, classes, strict=True)]
    is_noticed = counts / sizes.clip(max=PROBES) > NOTICEABLE
    for k in () if is_noticed[2 * sizes > sizes.max()].all() else np.flatnonzero(is_noticed):
        for _ in range(2):  # the first to go were crowding out the ends of the others' lines
            left = classes[k][~found[classes[k]]]
            for block in (left[b] for b in neighbourhoods(Z[left], COMPARED_ROWS, rng)):
                found[block[is_new[block]]] = between(block[is_new[block]], block)
    return found
