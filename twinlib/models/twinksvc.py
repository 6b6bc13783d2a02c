"""The twin multi-class SVM."""

from twinlib.base.classifier import PairsAndRestClassifier
from twinlib.objective.losses import Hinge
from twinlib.objective.plane import Plane, Term


class TwinKSVC(PairsAndRestClassifier):
    r"""Twin K-class SVM (Xu, Guo and Wang, 2013).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{\text{ridge}}{2} \|u_1\|^2
        + c_1 \sum_B (1 + f)_+
        + c_2 \sum_R (1 - \varepsilon + f)_+

    for each pair of classes, with R all the other rows. Plane 2 is the mirror image. It votes as
    :class:`ILSTKSVC` does, and takes neither ``rule`` nor ``multi_class``.

    Derived in :numref:`ch-many-classes`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c3 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c2, c4 : float, default=0.01 and None
        The weight of the other classes in planes 1 and 2.
    ridge : float, default=0.1
        The ridge of every plane.
    epsilon : float in [0, 1), default=0.3
        How far the other classes' target stops short of the pushed class's.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TwinKSVC, datasets
    >>> X, y = datasets.load("vehicle")
    >>> round(TwinKSVC().fit(scale(X), y).score(scale(X), y), 2)
    0.83
    """

    c1: float = 1.0
    c2: float = 0.01
    c3: float | None = None
    c4: float | None = None
    ridge: float = 0.1
    epsilon: float = 0.3
    tol: float = 1e-8
    max_iter: int = 1000

    plane_parameters = {
        "c": ("c1", "c3"),
        "rest": ("c2", "c4"),
        "ridge": "ridge",
        "epsilon": "epsilon",
    }

    @staticmethod
    def plane(c: float, rest: float, ridge: float, epsilon: float) -> Plane:
        """Hug one class, push the other to f = -1, and the rest nearly as far."""
        return Plane(
            other=Term(c, -1.0, Hinge()),
            rest=Term(rest, epsilon - 1.0, Hinge()),
            ridge=ridge,
        )
