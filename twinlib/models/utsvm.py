"""The twin SVM with a Universum."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twinlib.base.classifier import TwinClassifier
from twinlib.base.parameters import FRACTION, WHOLE
from twinlib.engine.data.universum import with_averaged_rows
from twinlib.engine.features.precomputed import PRECOMPUTED
from twinlib.engine.training import TrainingSet
from twinlib.objective.losses import Hinge
from twinlib.objective.plane import Plane, Term


class UTSVM(TwinClassifier):
    r"""Twin SVM with Universum data (Qi, Tian and Shi, 2012).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{\text{ridge}}{2} \|u_1\|^2
        + c_1 \sum_B (1 + f)_+
        + c_u \sum_U (\varepsilon - 1 - f)_+

    The Universum U holds rows of neither class: those whose label is ``unlabelled_label``, or if
    there are none, averages of two rows from different classes. Plane 2 is the mirror image, and
    the default rule is that of :class:`TBSVM`.

    Derived in :numref:`ch-unlabelled`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c2 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    cu : float, default=0.1
        The weight of the Universum.
    epsilon : float in [0, 1), default=0.3
        How far short of the pushed class's target the Universum is held. Averages lie near
        f = −½, so on classes that are well apart they matter only above 0.5.
    ridge : float, default=0.1
        The ridge of both planes.
    n_universum : int, default=50
        How many averages to draw, by ``random_state``, if no row is unlabelled. They take no
        part in the centre or in a kernel's basis, so ``cu=0`` gives :class:`TWSVM`.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import UTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(UTSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float | None = None
    cu: float = 0.1
    epsilon: float = 0.3
    ridge: float = 0.1
    n_universum: int = 50
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    allowed = {"epsilon": FRACTION, "n_universum": WHOLE}
    plane_parameters = {"c": ("c1", "c2"), "cu": "cu", "epsilon": "epsilon", "ridge": "ridge"}

    @staticmethod
    def plane(c: float, cu: float, epsilon: float, ridge: float) -> Plane:
        """TWSVM's plane, which keeps the Universum out of the pushed class's side."""
        return Plane(
            other=Term(c, -1.0, Hinge()),
            unlabelled=Term(cu, epsilon - 1.0, Hinge(side=-1)),
            ridge=ridge,
        )

    def _training_set(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> TrainingSet:
        training = super()._training_set(X, y, sample_weight)
        rows = training.held
        if rows.totals[len(rows.classes) :].any() or not self.n_universum:
            return training
        if self.kernel == PRECOMPUTED:
            raise ValueError(
                'UTSVM cannot average rows under kernel="precomputed". Put the Universum in X, '
                "under unlabelled_label."
            )
        weight = training.group_weight
        rows = with_averaged_rows(rows, weight, self.n_universum, self.random_state)
        weight = np.append(weight[: len(rows.classes)], 1.0)
        return replace(training, rows=rows, group_weight=weight, n_synthetic=self.n_universum)
