"""The Laplacian twin SVM."""

from twinlib.base.classifier import TwinClassifier
from twinlib.base.parameters import COUNT
from twinlib.objective.graph import NeighbourGraph
from twinlib.objective.losses import Hinge
from twinlib.objective.plane import Plane, Term


class LapTSVM(TwinClassifier):
    r"""Laplacian twin SVM, for few labels and many rows (Qi, Tian and Shi, 2012).

    .. math::

        \min_{u_1}\ \tfrac12 \|H u_1\|^2 + c_1 \sum_B (1 + f)_+
        + \tfrac{c_2}{2} \|u_1\|_K^2 + \tfrac{c_3}{2} u_1^\top M^\top L M u_1

    M holds all the rows, with those whose label is ``unlabelled_label``, and L is the Laplacian
    of their :class:`NeighbourGraph` (its edges of weight 1 are an assumption). Plane 2 is the
    mirror image with the same parameters, and the default rule is that of :class:`TBSVM`.

    As in scikit-learn, ``unlabelled_label=None`` takes −1 as unlabelled, if y has at least two
    other labels. To keep −1 as one of three or more classes, name a label that y does not have,
    such as ``unlabelled_label=np.nan``.

    Derived in :numref:`ch-unlabelled`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    c1 : float, default=1.0
        The weight of the pushed class.
    c2 : float, default=0.01
        The ridge, in the kernel's own norm.
    c3 : float, default=0.1
        The weight of the graph. Its term is a sum over all edges, so raise it where the classes
        are well apart, and lower it where they overlap.
    n_neighbors : int, default=6
        How many nearest rows each row is joined to.
    tol : float, default=1e-8
        The relative duality gap at which the solver stops.
    max_iter : int, default=1000
        The most Newton steps per plane. Falling short of ``tol`` gives a ``ConvergenceWarning``.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import LapTSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(LapTSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.97
    """

    c1: float = 1.0
    c2: float = 0.01
    c3: float = 0.1
    n_neighbors: int = 6
    tol: float = 1e-8
    max_iter: int = 1000

    default_rule = "signed or raw"
    _is_semi_supervised = True
    allowed = {"n_neighbors": COUNT}
    plane_parameters = {"c": "c1", "ridge": "c2", "smoothness": "c3", "n_neighbors": "n_neighbors"}

    @staticmethod
    def plane(c: float, ridge: float, smoothness: float, n_neighbors: int) -> Plane:
        """TBSVM's plane, which changes little between neighbouring rows."""
        return Plane(
            other=Term(c, -1.0, Hinge()),
            ridge=ridge,
            norm="kernel",
            graph=NeighbourGraph(n_neighbors),
            graph_weight=smoothness,
        )
