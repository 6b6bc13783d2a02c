"""Write a problem's ramp terms as the rows that Newton's method takes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from twinlib.arrays import PIECE_ROWS, Array, Matrix, slices
from twinlib.engine.extras import row_weights
from twinlib.engine.problems import PiecewiseTerm, Problems
from twinlib.engine.solvers.assembly import SMALL
from twinlib.engine.solvers.newton import RampRows
from twinlib.engine.training import TrainingSet
from twinlib.objective.design import Design


class RampStack:
    """The rows of a problem's ramp terms, in training order, once for each ramp of each term."""

    def __init__(self, training: TrainingSet, problems: Problems, i: int) -> None:
        self.training, terms = training, problems.piecewise_terms[i]
        self.groups = [problems.groups[problems.roles[i] & term.role > 0] for term in terms]
        self.members = [training.held.members(*groups) for groups in self.groups]
        self.weights = [training.weights(members) for members in self.members]
        self.repeats = [len(term.pieces) for term in terms]

    def whitened(self, factor: Array) -> Matrix:
        """Return Z = GL⁻ᵀ, where G is the design of the stacked rows."""
        training, origin = self.training, self.training.grams.origin
        stacked = _joined(list(map(np.tile, self.members, self.repeats)))
        if training.is_sparse:
            inverse = np.tril(lapack.dtrtri(factor, lower=True)[0])
            return _SparseProduct(training.design(stacked, origin), inverse.T)
        Z = np.empty((len(stacked), len(factor)), order="F")
        Z[:, -1] = 1.0
        for piece in slices(len(stacked), 2 * PIECE_ROWS):
            features = training.features(training.held[stacked[piece]].X)
            np.subtract(features.T, origin[:, None], out=Z.T[:-1, piece])
        if len(stacked):
            Z = blas.dtrsm(1.0, factor, Z, side=1, lower=True, trans_a=True, overwrite_b=True)
        # BLAS is faster on a few long columns, but wide rows are picked faster if kept whole.
        return Z if len(factor) <= SMALL else np.ascontiguousarray(Z)

    def ramp_rows(
        self, Z: Matrix, centre: Array, terms: tuple[PiecewiseTerm, ...], mirror: float
    ) -> tuple[RampRows, float]:
        """Return the solver's data, and the unit of f that it is written in.

        The solver's constants suit residuals near 1, and a regressor's are in the units of y.
        """
        kinks, costs, ramps, lengths = [], [], [], []
        for t, term in enumerate(terms):
            targets, weights = self._targets(t, term, mirror), self._weights(t, term)
            for ramp in term.pieces:
                kinks.append(targets + ramp.kink)
                costs.append(weights * (term.weight * ramp.scale))
                ramps.append((float(ramp.low), float(ramp.high), float(ramp.width)))
                lengths.append(len(weights))
        b, c = Z @ centre - _joined(kinks), _joined(costs)
        low, high, width = (
            ramps[0] if len(ramps) == 1 else np.repeat(np.transpose(ramps), lengths, 1)
        )
        unit = 1.0
        if self.training.is_regression:
            unit = float(np.sqrt(b.dot(b) / len(b))) or 1.0
            b, c, width = b / unit, c / unit, width / unit
        is_rounded = any(ramp[2] for ramp in ramps)
        return RampRows(Z, b, c, low, high, width if is_rounded else None), unit

    def sum_by_row(self, values: Array) -> Array:
        """Add up the values of each term's ramps, so that a row has one for each of its terms."""
        sums, start = [], 0
        for members, repeats in zip(self.members, self.repeats, strict=True):
            end = start + repeats * len(members)
            sums.append(values[start:end].reshape(repeats, -1).sum(axis=0))
            start = end
        return _joined(sums)

    def _targets(self, t: int, term: PiecewiseTerm, mirror: float) -> Array:
        rows, members = self.training.held, self.members[t]
        if rows.response is not None:
            return mirror * (rows.response - self.training.grams.response_origin) + term.target
        if isinstance(term.target, tuple):
            return np.array(term.target)[rows.codes[members]]
        return np.full(len(members), term.target)

    def _weights(self, t: int, term: PiecewiseTerm) -> Array:
        if term.row_weights is None:
            return self.weights[t]
        weights, codes = self.weights[t].copy(), self.training.held.codes[self.members[t]]
        for group in self.groups[t].tolist():
            weights[codes == group] *= row_weights(self.training, term.row_weights, group)
        return weights


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


@dataclass(frozen=True)
class _SparseProduct:
    """The product of a sparse design and a square matrix, never formed whole."""

    design: Design
    square: Array

    __array_ufunc__ = None  # so that ``array @ self`` comes to __rmatmul__

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.design), len(self.square)

    def __matmul__(self, v: Array) -> Array:
        return self.design.dot(self.square @ v)

    def __rmatmul__(self, alpha: Array) -> Array:
        return self.design.transpose_dot(alpha) @ self.square

    def __getitem__(self, index: Array) -> Array:
        return self.design.take(index).dot(self.square)
