"""Twin support vector regression."""

from twinlib.base.regressor import TwinRegressor
from twinlib.objective.losses import Hinge
from twinlib.objective.plane import Plane, Term


class TSVR(TwinRegressor):
    r"""Twin support vector regression (Peng, 2010).

    .. math::

        \min_{u_1}\ \tfrac12 \|y - \varepsilon_1 e - M u_1\|^2
        + \tfrac{\text{ridge}}{2} \|u_1\|^2
        + c_1 \sum_i (f - y_i + \varepsilon_1)_+

    is the lower plane, and the upper is its mirror image. c and ε are in the units of y.
    The two planes are not a prediction interval: for that, use :class:`~twinlib.QuantileTSVR`.

    Derived in :numref:`ch-regression`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinRegressor`.

    Parameters
    ----------
    c1, c2 : float, default=0.1 and None
        The cost of a row on the wrong side of the lower and the upper plane. None means the value
        for the lower plane.
    epsilon1, epsilon2 : float, default=0.1 and None
        How far each plane is moved outwards. Equal values change no prediction.
    ridge : float, default=0.1
        The ridge of both planes.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TSVR, datasets
    >>> X, y = datasets.load("auto_mpg")
    >>> round(TSVR().fit(scale(X), y).score(scale(X), y), 2)
    0.82
    """

    c1: float = 0.1
    c2: float | None = None
    epsilon1: float = 0.1
    epsilon2: float | None = None
    ridge: float = 0.1
    tol: float = 1e-8
    max_iter: int = 1000

    plane_parameters = {"c": ("c1", "c2"), "epsilon": ("epsilon1", "epsilon2"), "ridge": "ridge"}

    @staticmethod
    def plane(c: float, epsilon: float, ridge: float) -> Plane:
        """Hug y - epsilon, and stay below it."""
        return Plane(own=Term(1.0, -epsilon), other=Term(c, -epsilon, Hinge()), ridge=ridge)
