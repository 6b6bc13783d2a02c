"""Planes with piecewise terms, whitened by A = LLᵀ so that their quadratic part is ½‖v‖²."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.exceptions import ConvergenceWarning

from twinlib.arrays import CHUNK_ROWS, Array, Matrix, slices
from twinlib.engine.extras import row_weights
from twinlib.engine.grams import FormedGrams
from twinlib.engine.problems import Certificate, PiecewiseTerm, Problems, Solution
from twinlib.engine.solvers.assembly import matrices, right_sides
from twinlib.engine.solvers.direct import ridged_cholesky
from twinlib.engine.solvers.newton import Iterate, PieceRows, minimise
from twinlib.engine.solvers.screening import is_tall, minimise_screened
from twinlib.engine.training import TrainingSet
from twinlib.objective.design import Design


def require_memory(training: TrainingSet, problems: Problems) -> None:
    """Refuse to go on unless the whitened rows fit beside the moments."""
    if not training.is_sparse:
        training.features.require_memory(len(training.totals) + 3, 2 * problems.n_pieces.max())


def suits_screening(training: TrainingSet, problems: Problems) -> bool:
    """Tell whether some problem has many more pieces than unknowns, on dense features."""
    return not training.is_sparse and is_tall(int(problems.n_pieces.max()), training.features.size)


def solve_screened(training: TrainingSet, grams: FormedGrams, problems: Problems) -> Solution:
    """Solve each tall problem on a working set of its rows."""
    return solve(training, grams, problems, minimise_screened)


def solve(
    training: TrainingSet,
    grams: FormedGrams,
    problems: Problems,
    method: Callable[..., Iterate] = minimise,
) -> Solution:
    """Minimise ½uᵀAu − bᵀu plus the piecewise terms, for each problem.

    Problems on the same rows are warm-started, and those with the same A share a factorisation.
    """
    u, certificates = right_sides(grams, problems), {}
    for sets in _by_rows_and_matrix(problems):
        stack, starts = _Stack(training, grams, problems, sets[0][0]), dict[Any, _WarmStart]()
        for members in sets:
            (A,) = matrices(grams, problems[members[0] : members[0] + 1])
            factor = ridged_cholesky(A, problems.ridge[members[0]])
            Z = stack.whitened(factor)
            for i in members:
                terms, mirror = problems.piecewise_terms[i], problems.mirror[i]
                centre = blas.dtrsv(factor, u[i], lower=True)  # minimises the quadratic part
                rows, unit = stack.piece_rows(Z, centre, terms, mirror)
                # Warm-start from the last solution with the same loss terms, if there is one.
                start = starts.get((mirror, terms)) or starts.get(mirror)
                tol, max_iter = problems.tol[i], int(problems.max_iter[i])
                found = method(rows, tol, max_iter, start and start.iterate(factor, unit))
                _warn_if_short(found, tol)
                v = unit * found.v
                u[i] = blas.dtrsv(factor, v + centre, lower=True, trans=True)
                answer = _WarmStart(blas.dtrsv(factor, v, lower=True, trans=True), found.slopes)
                starts[mirror, terms] = starts[mirror] = answer
                multipliers = stack.sum_by_row(unit * rows.c * found.slopes)
                certificates[i] = Certificate(multipliers, found.gap, found.steps)
    return Solution(u, [certificates[i] for i in range(len(problems))])


def _by_rows_and_matrix(problems: Problems) -> list[list[list[int]]]:
    """Group the problems by the rows of their piecewise terms, and then by A.

    The order is that of their weights, so that each problem is close to the one before.
    """
    weights = [problems.quadratic, problems.extra_quadratic, problems.variance, problems.ridge]
    matrix_keys = list(map(tuple, np.column_stack(weights).tolist()))
    by_rows: dict[Any, list[int]] = {}
    for i, terms in enumerate(problems.piecewise_terms):
        key = (problems.roles[i].tobytes(), *((term.role, len(term.pieces)) for term in terms))
        by_rows.setdefault(key, []).append(i)

    def order(i: int) -> tuple[Any, ...]:
        return matrix_keys[i], [(term.pieces, term.weight) for term in problems.piecewise_terms[i]]

    return [
        [list(same) for _, same in groupby(sorted(members, key=order), matrix_keys.__getitem__)]
        for members in by_rows.values()
    ]


def _warn_if_short(found: Iterate, tol: float) -> None:
    if found.gap > tol:
        warnings.warn(
            f"The Newton solver reached a relative duality gap of {found.gap:.1e} in "
            f"{found.steps} steps, short of tol={tol:g}. Raise max_iter, tol or the ridge, or "
            "scale the features.",
            ConvergenceWarning,
            stacklevel=2,
        )


class _WarmStart(NamedTuple):
    """An answer, kept outside the whitened coordinates since they change with A."""

    u: Array
    slopes: Array

    def iterate(self, factor: Array, unit: float) -> Iterate:
        return Iterate(blas.dtrmv(factor, self.u, lower=True, trans=True) / unit, self.slopes)


class _Stack:
    """The rows of problem i's piecewise terms, in training order, once for each piece of a loss."""

    def __init__(
        self, training: TrainingSet, grams: FormedGrams, problems: Problems, i: int
    ) -> None:
        rows, terms = training.held, problems.piecewise_terms[i]
        self.training, self.origin = training, grams.origin
        self.groups = [problems.groups[problems.roles[i] & term.role > 0] for term in terms]
        self.members = [rows.members(*groups) for groups in self.groups]
        self.weights = [training.weights(members) for members in self.members]
        self.responses = [rows.response_at(some) - grams.response_origin for some in self.members]
        self.repeats = [len(term.pieces) for term in terms]

    def whitened(self, factor: Array) -> Matrix:
        """Return Z = GL⁻ᵀ, where G is the design of the stacked rows."""
        training, rows = self.training, self.training.held
        stacked = _joined(list(map(np.tile, self.members, self.repeats)))
        if training.is_sparse:
            inverse = np.tril(lapack.dtrtri(factor, lower=True)[0])
            return _SparseProduct(training.design(rows[stacked].X, self.origin), inverse.T)
        Z = np.empty((len(stacked), len(factor)), order="F")
        Z[:, -1] = 1.0
        for chunk in slices(len(stacked), 2 * CHUNK_ROWS):
            features = training.features(rows[stacked[chunk]].X)
            np.subtract(features.T, self.origin[:, None], out=Z.T[:-1, chunk])
        if len(stacked):
            Z = blas.dtrsm(1.0, factor, Z, side=1, lower=True, trans_a=True, overwrite_b=True)
        return Z

    def piece_rows(
        self, Z: Matrix, centre: Array, terms: tuple[PiecewiseTerm, ...], mirror: float
    ) -> tuple[PieceRows, float]:
        """Return the solver's data, and the unit of f that it is written in.

        The solver's constants suit residuals near 1, and a regressor's are in the units of y.
        """
        kinks, costs, shapes, lengths = [], [], [], []
        for t, term in enumerate(terms):
            targets = mirror * self.responses[t] + self._targets(t, term)
            weights = self._weights(t, term)
            for piece in term.pieces:
                kinks.append(targets + piece.kink)
                costs.append(weights * (term.weight * piece.scale))
                shapes.append((float(piece.low), float(piece.high), float(piece.width)))
                lengths.append(len(weights))
        b, c = Z @ centre - _joined(kinks), _joined(costs)
        low, high, width = (
            shapes[0] if len(shapes) == 1 else np.repeat(np.transpose(shapes), lengths, 1)
        )
        unit = 1.0
        if self.training.held.response is not None:
            unit = float(np.sqrt(b.dot(b) / len(b))) or 1.0
            b, c, width = b / unit, c / unit, width / unit
        is_smoothed = any(shape[2] for shape in shapes)
        return PieceRows(Z, b, c, low, high, width if is_smoothed else None), unit

    def sum_by_row(self, values: Array) -> Array:
        """Add up the values of each term's pieces, so that a row has one for each of its terms."""
        sums, start = [], 0
        for members, repeats in zip(self.members, self.repeats, strict=True):
            end = start + repeats * len(members)
            sums.append(values[start:end].reshape(repeats, -1).sum(axis=0))
            start = end
        return _joined(sums)

    def _targets(self, t: int, term: PiecewiseTerm) -> Array | float:
        if isinstance(term.target, tuple):
            return np.array(term.target)[self.training.held.codes[self.members[t]]]
        return term.target

    def _weights(self, t: int, term: PiecewiseTerm) -> Array:
        if term.row_weights is None:
            return self.weights[t]
        weights, codes = self.weights[t].copy(), self.training.held.codes[self.members[t]]
        for group in self.groups[t].tolist():
            weights[codes == group] *= row_weights(self.training.root, term.row_weights, group)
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
