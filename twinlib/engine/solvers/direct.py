"""Direct solvers. They take arrays, and know nothing of planes or rows."""

import numpy as np
from scipy.linalg import eigh, lapack, norm

from twinlib.arrays import Array

# A pivot this small beside its diagonal entry is rounding error.
ROUNDING = 1e-14
_JITTERS = [0.0, *(ROUNDING * 10.0**power for power in range(2, 9))]
# From this many ridges on, one reduction to tridiagonal form beats a factorisation for each.
PATH_LENGTH = 5


class SingularError(ValueError):
    """A plane's matrix is singular and it has no ridge, or else it is indefinite."""


def ridged_cholesky(A: Array, ridge: float) -> Array:
    """Factorise ``A + ridge * I`` as LLᵀ, and return L in a lower triangle.

    A ridge can vanish in rounding beside large collinear columns. Each diagonal entry then
    gets the least relative jitter that restores it, which changes no well-determined digit.
    """
    diagonal = A.diagonal() + ridge
    floor = ROUNDING if ridge else ROUNDING * len(A)
    for jitter in _JITTERS if ridge else _JITTERS[:1]:
        ridged = A.copy()
        ridged.ravel()[:: len(A) + 1] = diagonal * (1 + jitter) if jitter else diagonal
        factor, failed = lapack.dpotrf(ridged.T, lower=True, clean=False, overwrite_a=True)
        if failed or not (factor.diagonal() ** 2 > floor * diagonal).all():
            continue
        # With no ridge, a singular matrix can still have pivots well above rounding.
        if ridge or _smallest_eigenvalue(factor / np.sqrt(diagonal)[:, None]) > ROUNDING:
            return factor
    if ridge:
        raise SingularError(
            "A plane's matrix is not positive definite, even with its ridge. A Plane's penalty "
            "must be positive semi-definite."
        )
    raise SingularError(
        "A plane's equations are singular, as they are with constant or collinear columns, more "
        "features than rows, or an exact kernel. Raise the ridge above 0."
    )


def _smallest_eigenvalue(factor: Array) -> float:
    """Estimate that of LLᵀ, as the reciprocal of its inverse's norm."""
    return float(lapack.dpocon(factor, 1.0, uplo="L")[0])


def solve_stack(A: Array, ridges: Array, b: Array) -> Array:
    """Solve (A[i] + ridges[i] · I)u = b[i] for each i. A is (n, size, size), and b is (n, size).

    Each takes one LAPACK call with no checks, and only the doubtful ones are redone with them.
    """
    factors = A.copy()
    pivots = np.einsum("bii->bi", factors)  # a view of the diagonals
    pivots += ridges[:, None]
    floors = ROUNDING * A.shape[1] * pivots
    u, failed = np.empty_like(b), np.empty(len(b), dtype=bool)
    for i, factor in enumerate(factors.swapaxes(1, 2)):
        _, u[i], failed[i] = lapack.dposv(factor, b[i], lower=True, overwrite_a=True)
    for i in np.flatnonzero(failed | (ridges == 0) | (pivots**2 <= floors).any(axis=1)).tolist():
        u[i] = lapack.dpotrs(ridged_cholesky(A[i], ridges[i]), b[i], lower=True)[0]
    return u


def solve_each_ridge(A: Array, ridges: Array, b: Array) -> Array:
    """Solve (A + ridges[i] · I)u = b[i] for each i, factorising once for each distinct ridge."""
    u = np.empty_like(b)
    for ridge in set(ridges):
        same = ridges == ridge
        u[same] = lapack.dpotrs(ridged_cholesky(A, ridge), b[same].T, lower=True)[0].T
    return u


def solve_along_path(A: Array, ridges: Array, b: Array) -> Array:
    """Solve the same by Householder tridiagonalisation, if many ridges stand clear of rounding."""
    clear = ridges > 100 * ROUNDING * A.trace()
    if len(set(ridges[clear])) < PATH_LENGTH or len(A) <= 2:
        return solve_each_ridge(A, ridges, b)
    u = np.empty_like(b)
    u[clear] = _solve_tridiagonal(A, ridges[clear], b[clear])
    u[~clear] = solve_each_ridge(A, ridges[~clear], b[~clear])
    return u


def _solve_tridiagonal(A: Array, ridges: Array, b: Array) -> Array:
    # LAPACK sizes its blocks by the workspace. Few right sides are quickest with no blocks.
    work = 128 * len(b)
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(A.T, lower=True, lwork=12 * len(A))
    reflectors = np.asfortranarray(reflectors[1:, :-1])
    u = b.T.copy()
    u[1:] = lapack.dormqr("L", "T", reflectors, tau, u[1:], work)[0]
    for i, ridge in enumerate(ridges):
        u[:, i] = lapack.dptsv(diagonal + ridge, beside, u[:, i])[2]
    u[1:] = lapack.dormqr("L", "N", reflectors, tau, u[1:], work)[0]
    return u.T


def minimise_quotient(A: Array, B: Array, ridge: float) -> Array:
    """Return the unit vector that minimises the Rayleigh quotient uᵀ(A + ridge · I)u / uᵀBu.

    B may be singular, so this maximises the inverse quotient. It overwrites B.
    """
    factor = ridged_cholesky(A, ridge)
    whitened, _ = lapack.dsygst(B.T, factor, lower=True, overwrite_a=True)
    _, top = eigh(whitened, subset_by_index=[len(A) - 1] * 2, check_finite=False)
    if not top.size:  # bisection finds nothing when the top eigenvalue is repeated
        _, top = eigh(whitened, check_finite=False)
    u = lapack.dtrtrs(factor, top[:, -1], lower=True, trans=True)[0]
    return u / norm(u)
