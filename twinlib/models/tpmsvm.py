"""The twin parametric-margin SVM."""

from collections.abc import Mapping
from typing import Any

from twinlib.base.classifier import TwinClassifier
from twinlib.base.parameters import POSITIVE
from twinlib.engine.problems import Recipe
from twinlib.objective.losses import Hinge, Linear
from twinlib.objective.plane import Plane, Term


class TPMSVM(TwinClassifier):
    r"""Twin parametric-margin SVM (Peng, 2011).

    .. math::

        \min_{w_1, b_1}\ \tfrac12 \|w_1\|_K^2 + \tfrac{\nu_1}{l_2} \sum_B f
        + \tfrac{c_1}{l_1} \sum_A (-f)_+

    The plane runs along the edge of its own class, with a fraction of about ν / c of that class
    beyond it, and as far as it can from the other's mean. The norm is the kernel's own, and the
    bias is free. Plane 2 is the mirror image. The scaling of the terms and the default rule,
    bisector, are assumptions. Each term is a mean, so a weight on a whole class cancels.

    Derived in :numref:`ch-own-variant`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    nu1, nu2 : float, default=0.1 and None
        The weight of the pushed class in planes 1 and 2, above 0 and below that plane's c. None
        means the value for plane 1.
    c1, c2 : float, default=1.0 and None
        The weight of the plane's own class.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import TPMSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(TPMSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    nu1: float = 0.1
    nu2: float | None = None
    c1: float = 1.0
    c2: float | None = None
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "bisector"
    allowed = {"nu1": POSITIVE, "c1": POSITIVE}
    plane_parameters = {"nu": ("nu1", "nu2"), "c": ("c1", "c2")}

    @staticmethod
    def plane(nu: float, c: float) -> Plane:
        """Keep one class at f >= 0, and push the mean of the other down."""
        return Plane(
            own=Term(c, 0.0, Hinge(side=-1)),
            other=Term(nu, 0.0, Linear()),
            reduction="mean",
            ridge=1.0,
            ridge_bias=False,
            norm="kernel",
        )

    @classmethod
    def _recipe(cls, planes: tuple[Plane, Plane], values: Mapping[str, Any]) -> Recipe:
        for k, plane in enumerate(planes, start=1):
            if plane.other.weight >= plane.own.weight:
                raise ValueError(
                    f"{cls.__name__} needs nu{k} < c{k}, or nothing stops the bias from falling. "
                    f"Got nu{k}={plane.other.weight:g} and c{k}={plane.own.weight:g}."
                )
        return super()._recipe(planes, values)
