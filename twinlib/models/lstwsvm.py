"""The least squares twin SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.base.streaming import StreamingMixin
from twinlib.objective.plane import Plane, Term


class LSTWSVM(StreamingMixin, TwinClassifier):
    r"""Least squares twin SVM, with a ridge (Paper 1, equations 15 to 18).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{c_1}{2} \|G u_1 + e\|^2
        + \tfrac{c_3}{2} \|u_1\|^2

    Plane 2 is its mirror image. The default rule is raw.

    Derived in :numref:`ch-lstwsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c3, c4 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    ridge_norm : {"coefficients", "kernel"}, default="coefficients"
        What the ridge measures with a kernel: u, as in the papers, or the kernel's own norm.
    tol : float or None, default=None
        Where conjugate gradients stop, and None means 1e-6. On large sparse rows it is the
        relative residual. With an exact Gaussian or Laplacian kernel on 1,500 rows or more, plane
        values are within ten times ``tol`` of the exact ones. All other data is solved to rounding.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import LSTWSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(LSTWSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    ridge_norm: str = "coefficients"
    tol: float | None = None

    plane_parameters = {"c": ("c1", "c2"), "ridge": ("c3", "c4")}

    @staticmethod
    def plane(c: float, ridge: float) -> Plane:
        """Hug one class, and push the other to f = -1."""
        return Plane(other=Term(weight=c, target=-1.0), ridge=ridge)
