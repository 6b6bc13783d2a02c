"""The ε-twin support vector regression."""

from twinlib.base.regressor import TwinRegressor
from twinlib.objective.losses import Hinge
from twinlib.objective.plane import Plane, Term


class EpsilonTSVR(TwinRegressor):
    r"""ε-twin support vector regression (Shao, Zhang, Yang, Jing and Deng, 2013).

    .. math::

        \min_{u_1}\ \tfrac12 \|y - M u_1\|^2 + \tfrac{c_3}{2} \|u_1\|^2
        + c_1 \sum_i (f - y_i - \varepsilon_1)_+

    is the lower plane, and the upper is its mirror image. c and ε are in the units of y.
    The two planes are not a prediction interval: for that, use :class:`~twinlib.QuantileTSVR`.

    Derived in :numref:`ch-regression`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinRegressor`.

    Parameters
    ----------
    c1, c2 : float, default=0.1 and None
        The cost of a row more than ε below the lower plane, or above the upper. None means the
        value for the lower plane.
    c3, c4 : float, default=0.1 and None
        The ridge of the lower and the upper plane.
    epsilon1, epsilon2 : float, default=0.1 and None
        How far outside each plane a row may lie for free.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import EpsilonTSVR, datasets
    >>> X, y = datasets.load("auto_mpg")
    >>> round(EpsilonTSVR().fit(scale(X), y).score(scale(X), y), 2)
    0.82
    """

    c1: float = 0.1
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    epsilon1: float = 0.1
    epsilon2: float | None = None
    tol: float = 1e-8
    max_iter: int = 1000

    plane_parameters = {
        "c": ("c1", "c2"),
        "ridge": ("c3", "c4"),
        "epsilon": ("epsilon1", "epsilon2"),
    }

    @staticmethod
    def plane(c: float, ridge: float, epsilon: float) -> Plane:
        """Hug y, and stay below y + epsilon."""
        return Plane(other=Term(c, epsilon, Hinge()), ridge=ridge)
