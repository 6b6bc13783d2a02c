"""The least squares large margin twin SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.base.streaming import StreamingMixin
from twinlib.objective.plane import Plane, Term


class LSLMTSVM(StreamingMixin, TwinClassifier):
    r"""Least squares large margin twin SVM (Paper 1, equations 19 to 29).

    .. math::

        \min_{u_1}\ \tfrac{\lambda_1}{2} u_1^\top V u_1 - \lambda_2 m^\top u_1
        + \tfrac{c_3}{2} \|u_1\|^2 + \tfrac12 \|H u_1\|^2
        + \tfrac{c_1}{2} \|G u_1 + e\|^2

    The first two terms are the margin's variance and mean. Plane 2 is the mirror image. The
    default rule is distance.

    Derived in :numref:`ch-lslmtsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c3, c4 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    lambda1, lambda3 : float, default=1.0 and None
        The weight of the margin variance in planes 1 and 2.
    lambda2, lambda4 : float, default=1.0 and None
        The weight of the margin mean. The margin terms are means and the others are sums, so
        a λ does little until it nears the number of rows.
    tol : float or None, default=None
        Where conjugate gradients stop, and None means 1e-6. On large sparse rows it is the
        relative residual. With an exact Gaussian or Laplacian kernel on 1,500 rows or more, plane
        values are within ten times ``tol`` of the exact ones. All other data is solved to rounding.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import LSLMTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(LSLMTSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    lambda1: float = 1.0
    lambda2: float = 1.0
    lambda3: float | None = None
    lambda4: float | None = None
    tol: float | None = None

    default_rule = "distance"
    plane_parameters = {
        "c": ("c1", "c2"),
        "ridge": ("c3", "c4"),
        "variance": ("lambda1", "lambda3"),
        "mean": ("lambda2", "lambda4"),
    }

    @staticmethod
    def plane(c: float, ridge: float, variance: float, mean: float) -> Plane:
        """LSTWSVM's plane, with margins that are large on average and vary little."""
        return Plane(
            other=Term(weight=c, target=-1.0),
            ridge=ridge,
            margin_variance=variance,
            margin_mean=mean,
        )
