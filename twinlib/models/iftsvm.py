"""The intuitionistic fuzzy twin SVM."""

import numpy as np

from twinlib.base.classifier import TwinClassifier
from twinlib.engine.extras import row_weights
from twinlib.engine.planes import Fits
from twinlib.engine.training import TrainingSet
from twinlib.objective.losses import Hinge
from twinlib.objective.memberships import FuzzyMembership
from twinlib.objective.plane import Plane, Term


class IFTSVM(TwinClassifier):
    r"""Intuitionistic fuzzy twin SVM (Rezvani, Wang and Pourpanah, 2019).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{c_3}{2} \|u_1\|^2
        + c_1 \sum_B s_i (1 + f)_+

    This is :class:`TBSVM` with the row weights s of :class:`FuzzyMembership`, which take time
    quadratic in the rows. Plane 2 is its mirror image, and the default rule is TBSVM's.

    Derived in :numref:`ch-row-weights`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c3, c4 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    radius : float, default=0.25
        A row's neighbourhood, as a multiple of the largest distance from a row to its class's mean.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Attributes
    ----------
    memberships_ : ndarray of shape (n_samples,)
        Each training row's s, or 0 if it has no class. Rows of weight 0 are left out.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import IFTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(IFTSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    radius: float = 0.25
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {"c": ("c1", "c2"), "ridge": ("c3", "c4"), "radius": "radius"}

    @staticmethod
    def plane(c: float, ridge: float, radius: float) -> Plane:
        """Hug one class, and push each row of the other as hard as it is typical."""
        return Plane(other=Term(c, -1.0, Hinge(), FuzzyMembership(radius)), ridge=ridge)

    def _adopt(self, training: TrainingSet, fits: Fits, recipe: int) -> None:
        super()._adopt(training, fits, recipe)
        self.memberships_ = np.zeros(training.rows.shape[0])
        for k in fits.scheme.seen.tolist():
            weights = row_weights(training, FuzzyMembership(self.radius), k)
            self.memberships_[training.held.members(k)] = weights
