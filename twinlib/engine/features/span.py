"""Orthonormal coordinates for the span of a few long rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse
from scipy.linalg.lapack import dpstrf

from twinlib.arrays import Array, Matrix, dense
from twinlib.engine.features.maps import FeatureMap
from twinlib.memory import require_memory
from twinlib.objective.design import Design

# A Gram matrix keeps about eight digits of a direction this much weaker than the strongest.
_WEAKEST_PIVOT = 1e-8


@dataclass(frozen=True, eq=False)
class Span(FeatureMap):
    """Wide rows that are already in orthonormal coordinates of their span, about ``origin``."""

    rank: int
    lift: Callable[[Array], Array]  # (rank, n_planes) to (n_columns, n_planes)
    origin: Array

    @property
    def size(self) -> int:
        return self.rank + 1

    def coefficients(self, w: Array, b: Array) -> tuple[Array, Array]:
        coef = self.lift(w.T).T
        return coef, b - coef @ self.origin


def row_span(X: Matrix, origin: Array, centred: bool) -> tuple[Array, Span]:
    """Return the rows' coordinates about the origin, (n_rows, rank), and the map of them.

    The coordinates are a pivoted Cholesky factor of the rows' inner products.
    """
    design = Design.about(X, origin)
    X, offset, n_rows = design.features, design.offset, len(design)
    job = f"Solving in the span of {n_rows:,} wide rows"
    require_memory(
        8 * n_rows**2,
        job,
        "Use fewer rows or features, or LSTWSVM or LSLMTSVM, which fit sparse data iteratively.",
    )
    cross = X @ offset - offset @ offset / 2
    gram = dense(X @ X.T) - cross - cross[:, None]
    factor, pivots, rank, _ = dpstrf(gram, lower=True)
    # Centring costs one rank, so a last pivot would be rounding error, however large.
    full = n_rows - centred
    rank = min(rank, full)
    if rank == 0:
        return np.zeros((n_rows, 1)), Span(1, lambda v: np.zeros((len(origin), v.shape[1])), origin)
    factor, pivots = np.tril(factor[:, :rank]), pivots - 1
    # Any other loss may be a real direction hidden by a large column.
    weak = rank < full or factor[full - 1, full - 1] ** 2 < _WEAKEST_PIVOT * gram.max()
    if weak and (not sparse.issparse(X) or _has_large_columns(X)):
        require_memory(3 * n_rows * X.shape[1], job, "Scale the columns, as MaxAbsScaler does.")
        basis, triangle = linalg.qr((dense(X) - offset).T, mode="economic", check_finite=False)
        return triangle.T, Span(len(triangle), lambda v: basis @ v, origin)

    def lift(v: Array) -> Array:
        mixture = np.zeros((n_rows, v.shape[1]))
        mixture[pivots[:rank]] = linalg.solve_triangular(factor[:rank], v, lower=True, trans="T")
        return design.transpose_dot(mixture)[:-1]

    return factor[pivots.argsort()], Span(rank, lift, origin)


def _has_large_columns(X: Matrix) -> bool:
    """Tell a hidden direction from repeated rows, which are common in text and need no QR."""
    squares = X.power(2).sum(axis=0)
    return bool(_WEAKEST_PIVOT * squares.max() > np.median(squares[squares > 0]))
