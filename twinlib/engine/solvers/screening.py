"""A working-set method for many rows: only those near their loss's kink need Newton's method."""

import numpy as np

from twinlib.arrays import Array
from twinlib.engine.solvers.newton import Iterate, PieceRows, minimise

# From this many rows, a rough answer finds those that matter. From this many, a sample gives it.
_SCREENED_FROM, _SAMPLED_FROM = 1500, 20_000
_ROUGH_GAP, _SAMPLE_GAP = 3e-3, 1e-4
_FIRST_FRACTION = 0.05


def is_tall(n_rows: int, size: int) -> bool:
    """Tell whether there are enough rows, beside the unknowns, for screening to pay."""
    return n_rows > max(_SCREENED_FROM, 50 * size)


def minimise_screened(
    rows: PieceRows, tol: float, max_iter: int, start: Iterate | None = None
) -> Iterate:
    """Give the answer of ``minimise``, from a rough one and then the rows near it."""
    n_rows = len(rows.b)
    if not is_tall(*rows.Z.shape):
        return minimise(rows, tol, max_iter, start)
    if n_rows > _SAMPLED_FROM:
        sample = rows.take(np.sort(np.random.default_rng(0).choice(n_rows, n_rows // 8, False)))
        sample = sample._replace(c=sample.c * (rows.c.sum() / (sample.c.sum() or 1.0)))
        v = minimise_screened(sample, _SAMPLE_GAP, max_iter).v
        r = rows.Z @ v + rows.b
        return _refine(rows, tol, max_iter, Iterate(v, rows.slopes_at(r)), r)
    rough = minimise(rows, max(tol, _ROUGH_GAP), max_iter, start)
    if rough.gap <= tol or rough.steps == max_iter:
        return rough
    return _refine(rows, tol, max_iter, rough, rows.Z @ rough.v + rows.b)


def _refine(rows: PieceRows, tol: float, max_iter: int, found: Iterate, r: Array) -> Iterate:
    """Go on with the rows near their kinks, and the others' slopes held at their bounds."""
    slopes = found.slopes.copy()
    near = slopes != rows.slopes_at(r)
    steps, fraction = found.steps, _FIRST_FRACTION
    while True:
        distances = np.abs(r) if rows.width is None else (np.abs(r) - rows.width).clip(min=0)
        some = np.sort(distances[:: 1 + len(r) // 1000])
        near |= distances <= some[int(min(fraction, 1.0) * (len(some) - 1))]  # a quick quantile
        near |= fraction >= 1
        working, held = near.nonzero()[0], np.where(near, 0.0, slopes)
        alpha = rows.c * held
        linear_loss = alpha @ rows.Z, alpha.dot(rows.b) - rows.conjugate(held)
        start = Iterate(found.v, slopes[working])
        found = minimise(rows.take(working), tol, max_iter - steps, start, linear_loss)
        steps += found.steps
        slopes[working] = found.slopes
        before, r = r, rows.Z @ found.v + rows.b
        wrong = ~near & (slopes != rows.slopes_at(r))
        if not wrong.any() or steps >= max_iter:
            # With no held slope wrong, the gap on the working set is the whole gap.
            return Iterate(found.v, slopes, np.inf if wrong.any() else found.gap, steps)
        if wrong.sum() > len(working):  # too far off to mend: go back, and look more widely
            found, r, fraction = start, before, 4 * fraction
        else:
            near |= wrong
