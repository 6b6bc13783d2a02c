"""Group the rows that would leak their labels to each other in validation.

The user may name the groups. Otherwise duplicates and near-duplicates are grouped, which is a
guess: they may be copies, or points that recur. ``back_off.py`` makes a wrong guess cheap.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.preprocessing import StandardScaler

from twinlib.arrays import Array, Matrix, dense, distinct_rows
from twinlib.selection.auto.cells import is_missing
from twinlib.selection.auto.encoding import MANY_VALUES
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.scaling import finite

# Near-duplicates differ by at most this many standard deviations, as a root mean square.
NEAR = 0.05
SKETCH_DIMENSIONS = 16
# A key fixes a column if this fraction of rows agree there with the first of their key. It marks
# copies if it fixes this fraction of the columns.
FIXED = 0.8
# Copies stand apart. A cluster is only a patch of a dense cloud if the ring around it holds more
# than so many rows, and more than half as many as it does. Grouping those doubles a fit's time.
CROWD = 64


class Sketch(NamedTuple):
    """A random projection of the standardised rows, with few enough dimensions for a k-d tree.

    It roughly keeps their distances (the Johnson-Lindenstrauss lemma).
    """

    columns: Array
    directions: Array  # (len(columns), SKETCH_DIMENSIONS)

    def points(self, X: Matrix) -> Array:
        """Project rows that have been read as numbers."""
        return (finite(X[:, self.columns]) @ self.directions).clip(-1e100, 1e100)


class Duplicates(NamedTuple):
    """Each class's distinct rows. A cluster of them is named by the position of its leader."""

    rows: Observations  # with their copies' total weight, in the groups for validation
    copies: Array  # (n_rows,), how many of the table's rows each stands for
    equal: Array  # (n_rows,), clusters of equal rows, which differ in their classes
    near: Array  # (n_rows,), clusters of near-duplicates
    sketch: Sketch  # of all the columns
    near_sketch: Sketch  # of those in which near-duplicates agree


def numbered(groups: ArrayLike, n_rows: int) -> Array:
    """Number the user's groups from 0."""
    groups = np.asarray(groups)
    if groups.shape != (n_rows,):
        raise ValueError(f"groups has shape {groups.shape}, but X has {n_rows} rows.")
    if any(map(is_missing, groups)):
        raise ValueError("groups has missing values. Give each such row a group of its own.")
    names, numbers = np.unique(groups.astype(str), return_inverse=True)
    if len(names) < 2:
        raise ValueError("Validation leaves out whole groups, so groups must name at least two.")
    return numbers


def group_duplicates(
    rows: Observations, categories: list[int], rng: np.random.Generator
) -> Duplicates:
    """Merge each class's equal rows into one weighted row, and group the near-duplicates.

    ``categories`` are the positions of the columns that hold levels' codes.
    """
    X = finite(rows.X)
    equal = _first_equal(X)
    keys = equal * len(rows.totals) + rows.codes
    _, kept, place, copies = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    X, rows = X[kept], replace(rows[kept], weights=np.bincount(place, rows.weights))
    equal = equal[kept].searchsorted(equal[kept])  # Equal rows now stand together, leader first.

    sketch = _sketch(X, categories, rng)
    agrees = ~_hide_copies(X[:, sketch.columns])
    near_sketch = Sketch(sketch.columns[agrees], sketch.directions[agrees])
    # A k-d tree takes quadratic time on equal points, so each goes in once.
    distinct, place = np.unique(_first_equal(X[:, near_sketch.columns]), return_inverse=True)
    near = distinct[_leaders(near_sketch.points(X[distinct]))][place]
    # Near rows of different classes are no copies of each other.
    is_mixed = np.isin(near, near[rows.codes != rows.codes[near]])
    groups = np.where(is_mixed, equal, near)
    return Duplicates(replace(rows, groups=groups), copies, equal, near, sketch, near_sketch)


def _sketch(X: Matrix, categories: list[int], rng: np.random.Generator) -> Sketch:
    spreads = StandardScaler(with_mean=False).fit(X).scale_
    spreads[categories] = 1.0  # Different levels are never near.
    columns = np.flatnonzero(dense(X.max(axis=0) - X.min(axis=0)))
    directions = rng.normal(size=(len(columns), SKETCH_DIMENSIONS))
    return Sketch(columns, directions / spreads[columns, None] / np.sqrt(directions.size))


def _hide_copies(X: Matrix) -> Array:
    """Mark the columns in which copies would differ: a row number, or what a join has added."""
    if sparse.issparse(X):
        return np.zeros(X.shape[1], dtype=bool)
    n_values = 1 + np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0)
    hides = (n_values == len(X)) & ~(X % 1).any(axis=0)
    # A key has many values, which repeat. If it fixes most columns, a join added the others.
    n_keys = n_values * (n_values <= len(X) / 2)
    if n_keys.max(initial=0) > MANY_VALUES:
        _, first, place = np.unique(X[:, n_keys.argmax()], return_index=True, return_inverse=True)
        is_fixed = np.mean(X[first[place]] == X, axis=0) > FIXED
        if is_fixed.mean() >= FIXED:
            return ~is_fixed
    return hides


def _first_equal(X: Matrix) -> Array:
    """Return the position of the first row that equals each."""
    # Sorting whole rows is slow, so only those whose checksums collide are compared.
    checksums = np.ravel((X * np.sin(1 + np.arange(X.shape[1]))).sum(axis=1))
    _, place, counts = np.unique(checksums, return_inverse=True, return_counts=True)
    colliding, equal = np.flatnonzero(counts[place] > 1), np.arange(X.shape[0])
    first, place = distinct_rows(X[colliding])
    equal[colliding] = colliding[first[place]]
    return equal


def _leaders(points: Array) -> Array:
    """Give each point the first leader within NEAR of it (Hartigan's leader algorithm)."""
    tree, leaders = KDTree(points), np.arange(len(points))
    is_free = np.isfinite(tree.query(points, k=[2], distance_upper_bound=NEAR)[0].ravel())
    for i in np.flatnonzero(is_free)[points[is_free, 0].argsort()].tolist():
        if is_free[i]:
            members = np.array(tree.query_ball_point(points[i], NEAR))
            around = tree.query_ball_point(points[i], 2 * NEAR, return_length=True) - len(members)
            is_continuum = around > max(len(members) / 2, CROWD)
            members = members[is_free[members]]
            leaders[members], is_free[members] = members if is_continuum else i, False
    return leaders
