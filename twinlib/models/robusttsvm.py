"""The twin SVM with bounded losses."""

from twinlib.base.classifier import TwinClassifier
from twinlib.base.parameters import Allowed
from twinlib.objective.losses import Loss, Welsch
from twinlib.objective.plane import Plane, Term

_LOSS = Allowed(
    lambda value: isinstance(value, Loss),
    "a loss, such as Welsch(1.0), Capped(Hinge(), 2.0) or twinlib.symbolic.as_loss(expression)",
)


class RobustTSVM(TwinClassifier):
    r"""Twin SVM with any loss on either class, and bounded ones by default.

    .. math::

        \min_{u_1}\ \sum_A \ell_\text{own}(f) + \tfrac{c_3}{2} \|u_1\|^2
        + c_1 \sum_B \ell(1 + f)

    This is the common form of the correntropy, capped, ramp and RoBoSS twin models. Plane 2 is its
    mirror image, and the default rule is that of :class:`TBSVM`.

    A bounded loss is not convex, so the fit is a local minimum. It descends from the plane that
    has a square in place of each smooth loss, and no cap. ``objective_history_`` records the way.

    Derived in :numref:`ch-bounded-losses`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c3, c4 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    loss, own_loss : loss, default=Welsch(1.0)
        The losses of the pushed class and of the hugged class. A grid may list whole losses, or
        reach inside one, as in ``{"loss__sigma": [0.5, 2]}``.
    tol : float, default=1e-8
        The solver stops when another step promises to lower the objective by less than this
        fraction.
    max_iter : int, default=1000
        The most steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import Capped, Hinge, RobustTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> ramp = RobustTSVM(loss=Capped(Hinge(), 2.0))
    >>> round(ramp.fit(scale(X), y).score(scale(X), y), 2)
    0.98
    """

    c1: float = 1.0
    c2: float | None = None
    c3: float = 0.1
    c4: float | None = None
    loss: Loss = Welsch(1.0)
    own_loss: Loss = Welsch(1.0)
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    allowed = {"loss": _LOSS, "own_loss": _LOSS}
    plane_parameters = {
        "c": ("c1", "c2"),
        "ridge": ("c3", "c4"),
        "loss": "loss",
        "own_loss": "own_loss",
    }

    @staticmethod
    def plane(c: float, ridge: float, loss: Loss, own_loss: Loss) -> Plane:
        """Hug one class and push the other to f = -1, each by its own loss."""
        return Plane(own=Term(1.0, 0.0, own_loss), other=Term(c, -1.0, loss), ridge=ridge)
