"""The G-mean, which scikit-learn lacks. A stored search names this module, so it must not move."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import confusion_matrix, make_scorer

from twinlib.arrays import Array


def g_mean_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the G-mean: the geometric mean of the classes' recalls.

    For two classes this is the root of sensitivity times specificity. It is 0 if any class is
    never found. As in balanced accuracy, only classes with weight in ``y_true`` count.
    ``g_mean_scorer`` is the same score, to pass as ``scoring``.

    Examples
    --------
    >>> from twinlib import g_mean_score
    >>> g_mean_score([0, 0, 0, 0, 1], [0, 1, 1, 1, 1])
    0.5
    """
    matrix = confusion_matrix(y_true, y_pred, sample_weight=sample_weight)
    totals = matrix.sum(axis=1)
    return float(geometric_mean(matrix.diagonal()[totals > 0] / totals[totals > 0]))


def geometric_mean(recalls: Array) -> Array:
    """Average along the last axis. Roots come first, so that many classes cannot underflow."""
    return np.prod(recalls ** (1 / recalls.shape[-1]), axis=-1)


g_mean_scorer = make_scorer(g_mean_score)
# The search finds its formula by this name, which survives ``clone`` and pickling.
g_mean_scorer.twinlib_name = "g_mean"
