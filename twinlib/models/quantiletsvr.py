"""Twin quantile regression, with a conformal prediction interval."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from twinlib.arrays import Array
from twinlib.base.parameters import POSITIVE, Allowed
from twinlib.base.recipes import write_recipe
from twinlib.base.regressor import TwinRegressor
from twinlib.engine.features.maps import KernelColumns
from twinlib.engine.planes import Fits
from twinlib.engine.training import TrainingSet
from twinlib.objective.class_rows import ClassRows
from twinlib.objective.losses import Pinball
from twinlib.objective.plane import Plane, Term

_FOLDS = 5
# So many held-out rows measure a coverage to about one point, and later folds are skipped.
_ENOUGH_ROWS = 2000
# In spreads of y. The pinball loss asks only which side of the plane a row is on, so clipping a
# wild value moves no plane. Left as it is, its loss would swamp the solver's relative tolerance.
_FARTHEST = 1e5
# In spreads of y. Where y has ties, a plane may run through many rows, and rounding must not decide
# whether they are covered.
_LEAST_WIDENING = 1e-6


class QuantileTSVR(TwinRegressor):
    r"""Two quantiles of y as twin planes, with a prediction interval of a stated coverage.

    .. math::

        \min_{u_1}\ \tfrac{\text{ridge}}{2} \|u_1\|^2 + s \sum_i \rho(y_i - f), \qquad
        \rho(r) = \max(q r, (q - 1) r)

    is the lower plane, with q = (1 − coverage) / 2, and the upper is its mirror image. y is
    measured from its median. Its spread s is the ninth decile of the distances from there, zeros
    aside. So the fit does not depend on y's unit or origin, and a few wild values do not upset it.
    Values more than 100,000 spreads from the median are clipped to that distance.

    Planes cover more of their training rows than of new ones. So :meth:`predict_interval` widens
    them by as much as five-fold cross-validation shows to be needed. This is conformalised quantile
    regression (Romano, Patterson and Candès, 2019), with folds in place of one calibration set.
    The coverage is approximate, and is an average over new rows that are drawn as the training
    rows were. ``random_state`` draws the folds. ``predict`` gives the middle of the interval, which
    under skewed noise is neither the mean nor the median.

    Derived in :numref:`ch-regression`. Kernels, weights and the other fitted attributes are
    described under :class:`~twinlib.TwinRegressor`.

    Parameters
    ----------
    coverage : float, default=0.8
        The fraction of new rows that the interval should hold, between 0 and 1.
    ridge : float, default=1.0
        The ridge of both planes, above 0. Standardise the columns, since it treats them alike.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Attributes
    ----------
    widening_ : float
        How far each end of the interval lies beyond its plane, in the units of y.

    Examples
    --------
    >>> from twinlib import QuantileTSVR, datasets
    >>> X, y = datasets.make_sinc(4000, uneven=True, random_state=0)
    >>> model = QuantileTSVR(coverage=0.8, kernel="rbf", gamma=0.1).fit(X[:500], y[:500])
    >>> lower, upper = model.predict_interval(X[500:]).T
    >>> print(((lower <= y[500:]) & (y[500:] <= upper)).mean().round(1))
    0.8
    """

    coverage: float = 0.8
    ridge: float = 1.0
    tol: float = 1e-8
    max_iter: int = 1000

    allowed = {
        "coverage": Allowed(lambda v: POSITIVE.test(v) and v < 1, "a number in (0, 1)"),
        "ridge": POSITIVE,
    }
    plane_parameters = {"coverage": "coverage", "ridge": "ridge"}

    @staticmethod
    def plane(coverage: float, ridge: float) -> Plane:
        """Hug nothing, and leave a fraction q of the rows below."""
        q = (1 - coverage) / 2
        pinball = Term(1 - q, 0.0, Pinball(q / (1 - q)), row_weights=_spread_of_y)
        return Plane(own=Term(0.0, 0.0), other=pinball, ridge=ridge)

    def predict_interval(self, X: Any) -> Array:
        """Return each row's lower and upper end, of shape (n_samples, 2). They never cross."""
        return self._by_rows(X, lambda model, values: _interval(values, model.widening_).T)

    def _training_set(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        training = super()._training_set(X, y, sample_weight)
        response, weights = training.response_and_weights()
        median, spread = _median_and_spread(response, weights)
        clipped = response.clip(median - _FARTHEST * spread, median + _FARTHEST * spread)
        rows = replace(training.held, response=clipped)
        return replace(training, rows=rows, response_centre=median)

    def _adopt(self, training: TrainingSet, fits: Fits, recipe: int) -> None:
        super()._adopt(training, fits, recipe)
        _, spread = _median_and_spread(*training.response_and_weights())
        needed = self._conformal_widening(training) if spread else 0.0
        self.widening_ = max(needed, _LEAST_WIDENING * spread)

    def _conformal_widening(self, training: TrainingSet) -> float:
        """Return the widening that covers enough rows, each by planes that did not see it."""
        rows, recipe = training.held, write_recipe(self)
        y, weights = training.response_and_weights()
        folds = check_random_state(self.random_state).permutation(len(y)) % _FOLDS
        excess, is_scored = np.empty(len(y)), np.zeros(len(y), dtype=bool)
        for fold in range(folds.max() + 1):
            held_out = folds == fold
            fits = self._fit_one(_subset(training, np.flatnonzero(~held_out)), recipe)
            lower, upper = _interval(fits.planes.values(rows[np.flatnonzero(held_out)].X), 0.0)
            excess[held_out] = np.maximum(lower - y[held_out], y[held_out] - upper)
            is_scored |= held_out
            if is_scored.sum() >= _ENOUGH_ROWS:
                break
        # A new row is one more among those scored: the finite-sample correction.
        level = min(self.coverage * (1 + 1 / is_scored.sum()), 1.0)
        return _quantile(excess[is_scored], weights[is_scored], level)


def _interval(values: Array, widening: float) -> Array:
    """Put the planes' values, (2, n_rows), in order, and move them apart."""
    return np.array([values.min(axis=0) - widening, values.max(axis=0) + widening])


def _subset(training: TrainingSet, members: Array) -> TrainingSet:
    rows, features = training.held[members], training.features
    if isinstance(features, KernelColumns) and features.is_exact:
        features = replace(features, basis=rows.X)
    return replace(training, rows=rows, features=features)


def _spread_of_y(rows: ClassRows) -> Array:
    """Weight every row by y's spread, which has the effect of dividing y by it."""
    y = np.asarray(rows.response)
    return np.full(len(y), _median_and_spread(y, rows.weights)[1])


def _median_and_spread(y: Array, weights: Array) -> tuple[float, float]:
    """Ties with the median are left out of the spread, so it is 0 only if y is constant."""
    median = (_quantile(y, weights, 0.5) - _quantile(-y, weights, 0.5)) / 2
    differs = y != median
    if not differs.any():
        return median, 0.0
    return median, _quantile(np.abs(y[differs] - median), weights[differs], 0.9)


def _quantile(values: Array, weights: Array, level: float) -> float:
    """Return the least value with at least this fraction of the weight at or below it."""
    order = values.argsort()
    cumulative = weights[order].cumsum()
    return float(values[order[cumulative.searchsorted(level * cumulative[-1])]])
