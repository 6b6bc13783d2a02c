"""The energy-based structural least squares twin SVM."""

from collections.abc import Iterable, Sequence

import numpy as np

from twinlib.base.classifier import TwinClassifier
from twinlib.base.parameters import COUNT, POSITIVE, Allowed, one_of
from twinlib.engine.extras import class_rows
from twinlib.engine.planes import Fits
from twinlib.engine.training import TrainingSet
from twinlib.objective.clusters import Clustering, ClusterScatter
from twinlib.objective.plane import Plane, Term

_PER_CLASS = Allowed(lambda v: np.ndim(v) == 1 and all(map(POSITIVE.test, v)), "one per class")


class ESLSTWSVM(TwinClassifier):
    r"""Energy-based structural least squares twin SVM (Paper 2, equations 6 to 8).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + \tfrac{c_1}{2} \|G u_1 + E_- e\|^2
        + \tfrac{c_2}{2} \|u_1\|^2 + \tfrac{c_3}{2} u_1^\top J_+ u_1

    :math:`J_+` sums the covariance matrices of class +'s clusters, which Ward's linkage finds.
    Plane 2 is the mirror image. The default rule, raw, is an assumption: with two classes the
    energies cancel under the distance rule. With more classes, we assume that each class is
    clustered on its own, that a plane which hugs several adds up their :math:`J`, and that each
    pushed row carries its own class's energy.

    Derived in :numref:`ch-eslstwsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1, c4 : float, default=1.0 and None
        The weight of the pushed class in planes 1 and 2. None means the value for plane 1.
    c2, c5 : float, default=0.1 and None
        The ridge of planes 1 and 2.
    c3, c6 : float, default=1.0 and None
        The weight of the cluster structure in planes 1 and 2.
    energy : float or sequence of float, default=1.0
        How far a class's rows are pushed from a plane that is not theirs: one number, or one
        per class in the order of ``classes_``.
    n_clusters : int or "auto", default="auto"
        The clusters in each class, at most its distinct rows. ``"auto"`` uses the L-method.
        A class of more than 5,000 distinct rows links a seeded sample of 5,000, and gives each
        other row to the cluster with the nearest mean.
    tol : float or None, default=None
        Where conjugate gradients stop, and None means 1e-6. With an exact Gaussian or Laplacian
        kernel on 750 rows or more, plane values are within ten times ``tol`` of the exact ones.
        All other data is solved to rounding.

    Attributes
    ----------
    clusters_ : list of Clustering
        For each class, its rows' ``labels``, ``n_clusters`` and SciPy's ``linkage``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import ESLSTWSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(ESLSTWSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float = 0.1
    c3: float = 1.0
    c4: float | None = None
    c5: float | None = None
    c6: float | None = None
    energy: float | Sequence[float] = 1.0
    n_clusters: int | str = "auto"
    tol: float | None = None

    allowed = {"energy": POSITIVE | _PER_CLASS, "n_clusters": one_of("auto") | COUNT}
    plane_parameters = {
        "c": ("c1", "c4"),
        "ridge": ("c2", "c5"),
        "structure": ("c3", "c6"),
        "energy": "energy",
        "n_clusters": "n_clusters",
    }

    @staticmethod
    def plane(
        c: float,
        ridge: float,
        structure: float,
        energy: float | Sequence[float],
        n_clusters: int | str,
    ) -> Plane:
        """Hug one class along its clusters, and push the other to f = -energy."""
        target = tuple(-e for e in energy) if isinstance(energy, Iterable) else -energy
        return Plane(
            other=Term(weight=c, target=target),
            ridge=ridge,
            penalty=ClusterScatter(n_clusters),
            penalty_weight=structure,
        )

    @property
    def clusters_(self) -> list[Clustering]:
        """Each class's clusters."""
        self._fitted()
        return [Clustering(**fields) for fields in self._clusters]

    def _adopt(self, training: TrainingSet, fits: Fits, recipe: int) -> None:
        super()._adopt(training, fits, recipe)
        cluster = ClusterScatter(self.n_clusters).cluster
        self._clusters = [vars(cluster(class_rows(training, k))) for k in range(len(self.classes_))]
