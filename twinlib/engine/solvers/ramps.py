"""Planes with ramps, whitened by A = LLᵀ so that their smooth part is ½‖v‖²."""

import warnings
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas
from sklearn.exceptions import ConvergenceWarning

from twinlib.arrays import Array
from twinlib.engine.problems import Problems
from twinlib.engine.solvers.assembly import matrices, right_sides
from twinlib.engine.solvers.cholesky import ridged_cholesky
from twinlib.engine.solvers.newton import Iterate, minimise
from twinlib.engine.solvers.ramp_rows import RampStack
from twinlib.engine.solvers.screening import is_tall, minimise_screened
from twinlib.engine.solvers.solution import Certificate, Solution
from twinlib.engine.training import TrainingSet


def suits_screening(training: TrainingSet, problems: Problems) -> bool | Array:
    """Tell which problems have many more ramps than unknowns, on dense features."""
    return not training.is_sparse and is_tall(
        _ramp_counts(training, problems), training.features.size
    )


def solve_screened(training: TrainingSet, problems: Problems) -> Solution:
    """Solve each problem on a working set of its rows."""
    return solve(training, problems, minimise_screened)


def solve(
    training: TrainingSet, problems: Problems, method: Callable[..., Iterate] = minimise
) -> Solution:
    """Minimise ½uᵀAu − bᵀu plus the ramp terms, for each problem.

    Problems on the same rows start from a neighbour's answer, and those that have the same A
    share a factorisation.
    """
    if not training.is_sparse:  # the whitened rows are held, so refuse before the moments
        n_held = 2 * _ramp_counts(training, problems).max()
        training.features.require_memory(len(training.totals) + 3, n_rows=n_held)
    u = right_sides(training, training.grams, problems)
    certificates = {}
    for stack, starts, members in _sets_with_one_matrix(training, problems):
        (A,) = matrices(training, problems[members[0] : members[0] + 1])
        factor = ridged_cholesky(A, problems.ridge[members[0]])
        Z = stack.whitened(factor)
        for i in members:
            terms, mirror = problems.piecewise_terms[i], problems.mirror[i]
            centre = blas.dtrsv(factor, u[i], lower=True)  # the minimiser without the ramps
            rows, unit = stack.ramp_rows(Z, centre, terms, mirror)
            # A moves a plane less than the ramps do, so the same ramps' answer is the best start.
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
    ordered = [certificates[i] for i in range(len(problems))]
    return Solution(training, problems, training.grams, u, ordered)


def _ramp_counts(training: TrainingSet, problems: Problems) -> Array:
    sizes = training.held.sizes[problems.groups]
    return np.array([
        sum(len(term.pieces) * sizes[roles & term.role > 0].sum() for term in terms)
        for terms, roles in zip(problems.piecewise_terms, problems.roles, strict=True)
    ])  # fmt: skip


def _sets_with_one_matrix(
    training: TrainingSet, problems: Problems
) -> Iterator[tuple[RampStack, dict[Any, "_WarmStart"], list[int]]]:
    """Yield problems that have the same rows and A, with a store of answers on those rows.

    The order is that of their weights, so that each problem is close to the one before.
    """
    weights = [problems.quadratic, problems.extra_quadratic, problems.variance, problems.ridge]
    matrix_keys = list(map(tuple, np.column_stack(weights).tolist()))
    by_rows: dict[Any, list[int]] = {}
    for i, terms in enumerate(problems.piecewise_terms):
        key = (problems.roles[i].tobytes(), *((term.role, len(term.pieces)) for term in terms))
        by_rows.setdefault(key, []).append(i)
    for members in by_rows.values():
        stack, starts = RampStack(training, problems, members[0]), dict[Any, _WarmStart]()
        members.sort(
            key=lambda i: (
                matrix_keys[i],
                [(t.pieces, t.weight) for t in problems.piecewise_terms[i]],
            )
        )
        for _, same in groupby(members, key=matrix_keys.__getitem__):
            yield stack, starts, list(same)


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
