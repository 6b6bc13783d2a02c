"""The improved least squares twin multi-class SVM."""

from twinlib.base.classifier import PairsAndRestClassifier
from twinlib.base.streaming import StreamingMixin
from twinlib.objective.plane import Plane, Term


class ILSTKSVC(StreamingMixin, PairsAndRestClassifier):
    r"""Improved least squares twin K-class SVM (after de Lima, Costa and Barbosa, 2018).

    For each pair of classes, with R all the other rows,

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{c_1}{2} \|G u_1 + e\|^2
        + \tfrac{c_2}{2} \|R u_1 + (1 - \varepsilon) e\|^2
        + \tfrac{\text{ridge}}{2} \|u_1\|^2.

    Plane 2 is its mirror image. A class gains a vote where its plane's value stays short of the
    rest's target, and both lose one where neither does. Ties go to the class with the nearer
    planes. This form is an assumption. It takes neither ``rule`` nor ``multi_class``.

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
    epsilon : float in [0, 1), default=0.5
        How far the other classes' target stops short of the pushed class's.
    tol : float or None, default=None
        Where conjugate gradients stop, and None means 1e-6. On large sparse rows it is the
        relative residual. With an exact Gaussian or Laplacian kernel on 1,500 rows or more, plane
        values are within ten times ``tol`` of the exact ones. All other data is solved to rounding.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import ILSTKSVC, datasets
    >>> X, y = datasets.load("vehicle")
    >>> round(ILSTKSVC().fit(scale(X), y).score(scale(X), y), 2)
    0.83
    """

    c1: float = 1.0
    c2: float = 0.01
    c3: float | None = None
    c4: float | None = None
    ridge: float = 0.1
    epsilon: float = 0.5
    tol: float | None = None

    plane_parameters = {
        "c": ("c1", "c3"),
        "rest": ("c2", "c4"),
        "ridge": "ridge",
        "epsilon": "epsilon",
    }

    @staticmethod
    def plane(c: float, rest: float, ridge: float, epsilon: float) -> Plane:
        """Hug one class, push the other to f = -1, and hold the rest between them."""
        return Plane(
            other=Term(weight=c, target=-1.0),
            rest=Term(weight=rest, target=epsilon - 1.0),
            ridge=ridge,
        )
