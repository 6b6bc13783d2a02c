"""The nonparallel SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.objective.losses import Hinge, Insensitive
from twinlib.objective.plane import Plane, Term


class NPSVM(TwinClassifier):
    r"""Nonparallel SVM (Tian, Qi, Ju, Shi and Liu, 2014).

    .. math::

        \min_{u_1}\ \tfrac12 \|u_1\|_K^2 + c_1 \sum_A (|f| - \varepsilon)_+
        + c_2 \sum_B (1 + f)_+

    Plane 2 is its mirror image. The norm is the kernel's own. It includes the bias, which the
    paper leaves free. The default rule is that of :class:`TBSVM`; the paper uses raw.

    Derived in :numref:`ch-losses`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c3 : float, default=1.0 and None
        The weight of the hugged class in planes 1 and 2. None means the value for plane 1.
    c2, c4 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2.
    epsilon : float, default=0.1
        The half-width of the band in which a hugged row costs nothing.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import NPSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(NPSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.96
    """

    c1: float = 1.0
    c2: float = 1.0
    c3: float | None = None
    c4: float | None = None
    epsilon: float = 0.1
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    plane_parameters = {"hug": ("c1", "c3"), "push": ("c2", "c4"), "epsilon": "epsilon"}

    @staticmethod
    def plane(hug: float, push: float, epsilon: float) -> Plane:
        """Hold one class within a band, and push the other to f = -1 or beyond."""
        return Plane(
            own=Term(hug, 0.0, Insensitive(epsilon)),
            other=Term(push, -1.0, Hinge()),
            ridge=1.0,
            norm="kernel",
        )
