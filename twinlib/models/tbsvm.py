"""The twin bounded SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.objective.plane import Plane, Term


class TBSVM(TwinClassifier):
    r"""Twin bounded SVM (Shao, Zhang, Wang and Deng, 2011).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{c_3}{2} \|u_1\|^2
        + c_1 \sum_i \max(0, 1 + (G u_1)_i)

    Plane 2 is its mirror image. The default rule is signed, or raw where that is clearly
    better on the training rows, as ``rule_`` reports. The paper uses distance.

    Derived in :numref:`ch-twsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c3, c4 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TBSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(TBSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.98
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {
        "c": ("c1", "c2"),
        "ridge": ("c3", "c4"),
        "tol": "tol",
        "max_iter": "max_iter",
    }

    @staticmethod
    def plane(c: float, ridge: float, tol: float, max_iter: int) -> Plane:
        """Hug one class, and push the other to f = -1 or beyond."""
        pushed = Term(weight=c, target=-1.0)
        return Plane(other=pushed, ridge=ridge, loss="hinge", tol=tol, max_iter=max_iter)
