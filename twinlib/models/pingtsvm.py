"""The general twin SVM with the pinball loss."""

from twinlib.base.classifier import TwinClassifier
from twinlib.objective.losses import Pinball
from twinlib.objective.plane import Plane, Term


class PinGTSVM(TwinClassifier):
    r"""Twin SVM with the pinball loss (Tanveer, Sharma and Suganthan, 2019).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{\text{ridge}}{2} \|u_1\|^2
        + c_1 \sum_B \max(1 + f, -\tau_1 (1 + f))

    Plane 2 is its mirror image. At τ = 0 this is :class:`TWSVM`, whose default rule it has. The
    loss flattens a plane sooner than the hinge does, so the default c is lower.

    Derived in :numref:`ch-losses`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=0.1 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    tau1, tau2 : float, default=0.1 and None
        The cost of a pushed row beyond its target, beside that of one short of it.
    ridge : float, default=0.01
        The ridge of both planes.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import PinGTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(PinGTSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 0.1
    c2: float | None = None
    tau1: float = 0.1
    tau2: float | None = None
    ridge: float = 0.01
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {"c": ("c1", "c2"), "tau": ("tau1", "tau2"), "ridge": "ridge"}

    @staticmethod
    def plane(c: float, tau: float, ridge: float) -> Plane:
        """Hug one class, and put a quantile of the other at f = -1."""
        return Plane(other=Term(c, -1.0, Pinball(tau)), ridge=ridge)
