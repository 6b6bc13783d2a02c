"""The multiple birth least squares SVM."""

from typing import ClassVar

from twinlib.base.classifier import TwinClassifier
from twinlib.base.streaming import StreamingMixin
from twinlib.models.lstwsvm import LSTWSVM


class MBLSSVM(StreamingMixin, TwinClassifier):
    r"""Multiple birth least squares SVM.

    With H the rows of class k and G all the others,

    .. math::

        \min_{u_k}\ \tfrac12 \|G u_k\|^2 + \tfrac{c}{2} \|H u_k - e\|^2
        + \tfrac{\text{ridge}}{2} \|u_k\|^2.

    The class whose plane has the highest value wins. With two classes the planes are
    :class:`LSTWSVM`'s. It takes no ``multi_class``.

    Derived in :numref:`ch-many-classes`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c : float, default=4.0
        The weight of the pushed class, which the others together outnumber.
    ridge : float, default=0.1
        The ridge of every plane.
    tol : float or None, default=None
        Where conjugate gradients stop, and None means 1e-6. On large sparse rows it is the
        relative residual. With an exact Gaussian or Laplacian kernel on 1,500 rows or more, plane
        values are within ten times ``tol`` of the exact ones. All other data is solved to rounding.
    rule : {"signed", "raw", "distance"} or None, default="signed"
        Under ``"raw"`` or None the farthest plane wins, on either side, which we assume for
        Paper 2. That gives the wrong class to rows far out on their own side.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import MBLSSVM, datasets
    >>> X, y = datasets.load("vehicle")
    >>> round(MBLSSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.8
    """

    c: float = 4.0
    ridge: float = 0.1
    tol: float | None = None
    rule: str | None = "signed"

    # A class variable is not a parameter.
    multi_class: ClassVar[str] = "birth"  # type: ignore[misc]

    plane_parameters = {"c": "c", "ridge": "ridge"}
    plane = staticmethod(LSTWSVM.plane)
