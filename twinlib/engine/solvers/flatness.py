"""Find the planes whose f hardly varies, for which ‖w‖ is only the solver's noise."""

import numpy as np

from twinlib.arrays import Array
from twinlib.engine.problems import Problems
from twinlib.engine.schemes import UNUSED
from twinlib.engine.solvers.solution import Solution

# A plane is flat when f's standard deviation over its training rows is below this.
FLAT = 1e-6


def find_flat_planes(solution: Solution) -> Array:
    """Tell which of a classifier's planes are flat. Those flat on a kink are made constant.

    The noise in their w would otherwise decide between two such planes.
    """
    problems, grams, u = solution.problems, solution.grams, solution.u
    if solution.training.is_regression:
        return np.zeros(len(u), dtype=bool)
    used = problems.roles != UNUSED
    sums = used @ grams.sums[problems.groups]
    mean = np.einsum("ij,ij->i", sums, u) / sums[:, -1]
    centred = u.copy()
    centred[:, -1] -= mean
    squares = np.einsum("ij,ij->i", centred, grams.times(centred, used, problems.groups))
    is_flat = squares / sums[:, -1] < FLAT**2
    for i in is_flat.nonzero()[0].tolist():
        for kink in _kinks(problems, i):
            if abs(mean[i] - kink) < FLAT < abs(kink):  # a plane near 0 may only be small
                u[i, :-1], u[i, -1] = 0.0, kink
    return is_flat


def _kinks(problems: Problems, i: int) -> list[float]:
    return [
        target + ramp.kink
        for term in problems.piecewise_terms[i]
        for target in np.ravel(term.target)
        for ramp in term.pieces
        if not ramp.width
    ]
