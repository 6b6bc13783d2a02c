"""The twin large margin distribution machine."""

from twinlib.base.classifier import TwinClassifier
from twinlib.objective.plane import Plane, Term


class TLDM(TwinClassifier):
    r"""Twin large margin distribution machine (Paper 1, equations 9 to 14).

    .. math::

        \begin{aligned}
        \min_{u_1}\ & \tfrac{\lambda_1}{2} u_1^\top V u_1 - \lambda_2 m^\top u_1
        + \tfrac12 \|H u_1\|^2 \\
        & + c_1 \sum_i \max(0, 1 + (G u_1)_i) + \tfrac{\text{ridge}}{2} \|u_1\|^2
        \end{aligned}

    Plane 2 is its mirror image, with the same λ. The default rule, that of TBSVM, is assumed.
    The margin terms are means and the others are sums, so weights far below 1 let the margin
    terms take over. Scale ``sample_weight`` to a mean of 1.

    Derived in :numref:`ch-tldm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    lambda1 : float, default=1.0
        The weight of the margin variance.
    lambda2 : float, default=1.0
        The weight of the margin mean.
    ridge : float, default=0.01
        The ridge of both planes. The printed model has none, and is singular with an exact kernel.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TLDM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(TLDM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float | None = None
    lambda1: float = 1.0
    lambda2: float = 1.0
    ridge: float = 0.01
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {
        "c": ("c1", "c2"),
        "ridge": "ridge",
        "variance": "lambda1",
        "mean": "lambda2",
        "tol": "tol",
        "max_iter": "max_iter",
    }

    @staticmethod
    def plane(
        c: float, ridge: float, variance: float, mean: float, tol: float, max_iter: int
    ) -> Plane:
        """TWSVM's plane, with margins that are large on average and vary little."""
        return Plane(
            other=Term(weight=c, target=-1.0),
            ridge=ridge,
            loss="hinge",
            margin_variance=variance,
            margin_mean=mean,
            tol=tol,
            max_iter=max_iter,
        )
