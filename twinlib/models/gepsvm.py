"""The generalised eigenvalue proximal SVM."""

from sklearn.utils import Tags

from twinlib.base.classifier import TwinClassifier
from twinlib.base.streaming import StreamingMixin
from twinlib.objective.plane import Plane, Term


class GEPSVM(StreamingMixin, TwinClassifier):
    r"""Generalised eigenvalue proximal SVM (Mangasarian and Wild, 2006).

    .. math::

        \min_{\|u_1\| = 1}\ \frac{\|H u_1\|^2 + \delta \|u_1\|^2}{\|G u_1\|^2}

    Plane 2 exchanges H and G. The default rule is distance. Class weights nearly cancel in the
    quotient, so they cannot correct an imbalance. With more columns than rows it overfits badly.
    A rare indicator column can take it to chance. :numref:`ch-two-planes-win` shows why, and where
    it is the best choice.

    Derived in :numref:`ch-gepsvm`. Kernels, weights and the fitted attributes are described
    under :class:`~twinlib.TwinClassifier`.

    Parameters
    ----------
    delta : float, default=1.0
        The ridge of both planes.

    Examples
    --------
    >>> from sklearn.preprocessing import scale
    >>> from twinlib import GEPSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> round(GEPSVM().fit(scale(X), y).score(scale(X), y), 2)
    0.94
    """

    delta: float = 1.0

    default_rule = "distance"
    plane_parameters = {"ridge": "delta"}

    @staticmethod
    def plane(ridge: float) -> Plane:
        """Be near one class, relative to the distance from the other."""
        return Plane(other=Term(weight=1.0, target=0.0), ridge=ridge, loss="quotient")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
