"""Planes that minimise a Rayleigh quotient, by a generalised eigenproblem."""

import numpy as np
from scipy import linalg

from twinlib.engine.problems import Problems
from twinlib.engine.schemes import OTHER
from twinlib.engine.solvers.assembly import matrices
from twinlib.engine.solvers.cholesky import ridged_cholesky
from twinlib.engine.solvers.solution import Solution
from twinlib.engine.training import TrainingSet


def solve(training: TrainingSet, problems: Problems) -> Solution:
    """Minimise uᵀAu / uᵀBu over unit vectors, where B is the pushed rows' Gram matrix.

    B may be singular and A has a ridge, so this maximises the inverse quotient. The sign makes
    f negative, on average, over the pushed rows.
    """
    grams, size = training.grams, training.features.size
    u = np.empty((len(problems), size))
    for i, is_pushed in enumerate(problems.roles == OTHER):
        pushed = problems.groups[is_pushed]
        factor = ridged_cholesky(matrices(training, problems[i : i + 1])[0], problems.ridge[i])
        B = np.asarray(sum(grams.matrices[group] for group in pushed))
        whitened, _ = linalg.lapack.dsygst(B.T, factor, lower=True, overwrite_a=True)
        _, top = linalg.eigh(whitened, subset_by_index=[size - 1] * 2, check_finite=False)
        if not top.size:  # bisection finds nothing when the top eigenvalue is repeated
            _, top = linalg.eigh(whitened, check_finite=False)
        u[i] = linalg.lapack.dtrtrs(factor, top[:, -1], lower=True, trans=True)[0]
        u[i] /= np.copysign(linalg.norm(u[i]), -grams.sums[pushed].sum(axis=0) @ u[i])
    return Solution(training, problems, grams, u)
