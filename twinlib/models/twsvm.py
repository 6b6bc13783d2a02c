"""The original twin SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.models.tbsvm import TBSVM


class TWSVM(TwinClassifier):
    r"""Twin SVM (Jayadeva, Khemchandani and Chandra, 2007).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + c_1 \sum_i \max(0, 1 + (G u_1)_i)
        + \tfrac{\text{ridge}}{2} \|u_1\|^2

    This is :class:`TBSVM` with one small ridge for both planes. The default rule is the same.

    Derived in :numref:`ch-twsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    ridge : float, default=0.01
        The paper's small ridge, which keeps the matrices invertible.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TWSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(TWSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.98
    """

    c1: float = 1.0
    c2: float | None = None
    ridge: float = 0.01
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {"c": ("c1", "c2"), "ridge": "ridge", "tol": "tol", "max_iter": "max_iter"}
    plane = staticmethod(TBSVM.plane)
