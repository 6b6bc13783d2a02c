"""scikit-learn's scores, as formulas over many candidates at once.

A formula returns one score per candidate. On rows where its score is an error or a special case,
it returns None, and the scorer itself is called.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from twinlib.arrays import Array
from twinlib.caching import cached_property
from twinlib.engine.data.labels import as_labels, as_response, distinct_labels, encode
from twinlib.engine.schemes import Scheme
from twinlib.selection.g_mean import geometric_mean


class GroundTruth(NamedTuple):
    """The scored rows' y and weights. A regressor has no classes and no labels."""

    y: Array  # (n_rows,), a regressor's numbers, or positions in ``labels``
    weights: Array | None
    classes: Array  # those of the training rows
    labels: Array  # those of the training rows and of the scored rows

    @classmethod
    def of(cls, y: Any, weights: Array | None, classes: Array) -> "GroundTruth":
        if not len(classes):
            return cls(as_response(y), weights, classes, classes)
        y = as_labels(y)
        labels = np.union1d(classes, distinct_labels(y))
        return cls(encode(y, labels).astype(np.intp), weights, classes, labels)

    @property
    def positive(self) -> int | None:
        """The position of label 1, which scikit-learn's binary scores call positive."""
        labels = self.labels.tolist()
        return labels.index(1) if len(labels) == 2 and 1 in labels else None


@dataclass
class Predictions:
    """Some candidates' decision values, or a regressor's predictions, on all the scored rows."""

    candidates: Array  # (n_candidates,), their positions in the grid
    decision: Array  # (n_candidates, n_rows), after an axis of classes if there are over two
    scheme: Scheme
    truth: GroundTruth

    @cached_property
    def support(self) -> Array:
        """The weight of each label's rows: (n_labels,)."""
        return np.bincount(self.truth.y, self.truth.weights, len(self.truth.labels))

    @cached_property
    def winners(self) -> Array:
        """The predicted positions in ``truth.classes``: (n_candidates, n_rows)."""
        return self.scheme.winners(self.decision)

    @cached_property
    def counts(self) -> Array:
        """Confusion matrices that ignore the weights: (n_candidates, true, predicted)."""
        return self._confusion(None)

    @cached_property
    def confusion(self) -> Array:
        """Weighted confusion matrices: (n_candidates, true, predicted)."""
        weights = self.truth.weights
        return self.counts if weights is None else self._confusion(weights)

    def _confusion(self, weights: Array | None) -> Array:
        truth, count = self.truth, len(self.candidates)
        n_labels, n_classes = len(truth.labels), len(truth.classes)
        cells = np.arange(count)[:, None] * (n_labels * n_classes) + truth.y * n_classes
        cells += self.winners
        weights = None if weights is None else np.tile(weights, count)
        sums = np.bincount(cells.ravel(), weights, count * n_labels * n_classes)
        matrices = np.zeros((count, n_labels, n_labels))
        matrices[..., truth.labels.searchsorted(truth.classes)] = sums.reshape(count, n_labels, -1)
        return matrices


# Scores of the confusion matrix.

# The numerator and denominator of one label's score, from what ``_marginals`` returns.
_FRACTIONS: dict[str, Callable[[Array, Array, Array], tuple[Array, Array]]] = {
    "precision": lambda correct, true, predicted: (correct, predicted),
    "recall": lambda correct, true, predicted: (correct, true),
    "f1": lambda correct, true, predicted: (2 * correct, true + predicted),
    "jaccard": lambda correct, true, predicted: (correct, true + predicted - correct),
}


def _marginals(matrices: Array) -> tuple[Array, Array, Array]:
    """Return the diagonals, row sums and column sums: (n_candidates, n_labels) each."""
    return np.einsum("cii->ci", matrices), matrices.sum(axis=2), matrices.sum(axis=1)


def _accuracy(p: Predictions) -> Array:
    return np.einsum("cii->c", p.confusion) / p.support.sum()


def _recalls(p: Predictions) -> Array:
    return np.einsum("cii->ci", p.confusion)[:, p.support > 0] / p.support[p.support > 0]


def _averaged(name: str, average: str, p: Predictions) -> Array | None:
    correct, true, predicted = _marginals(p.confusion)
    top, bottom = _FRACTIONS[name](correct, true, predicted)
    if average == "micro":
        return top.sum(axis=1) / bottom.sum(axis=1)
    # The labels that a candidate is judged on: those that occur, be it only in rows of weight 0.
    counted = p.counts.any(axis=1) | p.counts.any(axis=2)
    if average == "binary":
        if p.truth.positive is None:
            return None
        counted = np.broadcast_to(np.arange(2) == p.truth.positive, top.shape)
    _warn_if_undefined(name, bottom[counted], 0.0)
    weights = true if average == "weighted" else counted
    return (_ratio(top, bottom) * weights).sum(axis=1) / weights.sum(axis=1)


def _matthews(p: Predictions) -> Array | None:
    if np.count_nonzero(p.support) < 2:
        return None
    correct, true, predicted = _marginals(p.confusion)
    total = predicted.sum(axis=1)
    covariance = correct.sum(axis=1) * total - (true * predicted).sum(axis=1)
    variances = [total**2 - (side**2).sum(axis=1) for side in (predicted, true)]
    return _ratio(covariance, np.sqrt(variances[0] * variances[1]))


def _likelihood_ratio(predicted: int, sign: int, p: Predictions) -> Array | None:
    """Compare how often the two classes get one prediction."""
    if len(p.support) != 2 or not p.support.all():
        return None
    negatives, positives = p.confusion[:, :, predicted].T
    _warn_if_undefined("The likelihood ratio", negatives, 1.0)
    return sign * _ratio(positives * p.support[0], negatives * p.support[1], otherwise=1.0)


def _ratio(top: Array, bottom: Array, otherwise: float = 0.0) -> Array:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom != 0)


def _warn_if_undefined(name: str, denominators: Array, value: float) -> None:
    if not denominators.all():
        message = f"{name.capitalize()} is ill-defined for some candidates, and set to {value}."
        warnings.warn(message, UndefinedMetricWarning, stacklevel=2)


# Scores of how the decision values rank the rows.


def _roc_auc(p: Predictions) -> Array | None:
    if len(p.support) != 2 or not _has_every_class(p):
        return None
    true, false = _roc_curve(p.decision, p.truth, 1)
    heights = true - np.diff(true, prepend=0) / 2  # the trapezoid rule
    return (heights * np.diff(false, prepend=0)).sum(axis=1) / p.support.prod()


def _average_precision(p: Predictions) -> Array | None:
    """Score label 1 if there are two classes, and otherwise average each against the rest."""

    def of_label(positive: int, decision: Array) -> Array:
        true, false = _roc_curve(decision, p.truth, positive)
        return (np.diff(true, prepend=0) * true / (true + false)).sum(axis=1) / p.support[positive]

    if not _has_every_class(p):
        return None
    if len(p.support) > 2:
        return np.mean([of_label(k, decision) for k, decision in enumerate(p.decision)], axis=0)
    if p.truth.positive is None:
        return None
    return of_label(p.truth.positive, p.decision if p.truth.positive else -p.decision)


def _roc_curve(decision: Array, truth: GroundTruth, positive: int) -> Array:
    """Return the weights of true and false positives, as the threshold falls to each row's value.

    The shape is (2, n_candidates, n_rows). Tied rows all get the point at the end of their run.
    """
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    kept = weights > 0
    decision, weights, is_positive = decision[:, kept], weights[kept], truth.y[kept] == positive
    order = np.argsort(-decision, axis=1)
    ends_tie = np.diff(np.take_along_axis(decision, order, axis=1), append=-np.inf) != 0
    totals = (weights * [is_positive, ~is_positive]).take(order, axis=1).cumsum(axis=2)
    return np.minimum.accumulate(np.where(ends_tie, totals, np.inf)[..., ::-1], axis=2)[..., ::-1]


def _has_every_class(p: Predictions) -> bool:
    return len(p.support) == len(p.truth.classes) and bool(p.support.all())


# Scores of a regressor's residuals.


def _mean_loss(loss: np.ufunc, p: Predictions) -> Array:
    return np.average(loss(p.decision - p.truth.y), axis=1, weights=p.truth.weights)


def _r2(p: Predictions) -> Array | None:
    y, weights = p.truth.y, p.truth.weights
    if np.ptp(y if weights is None else y[weights > 0]) == 0:
        return None
    variance = np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)
    return 1 - _mean_loss(np.square, p) / variance


Score = Callable[[Predictions], Array | None]

# By scorer name.
FOR_CLASSIFIERS: dict[str, Score] = {
    "accuracy": _accuracy,
    "balanced_accuracy": lambda p: _recalls(p).mean(axis=1),
    "g_mean": lambda p: geometric_mean(_recalls(p)),
    "matthews_corrcoef": _matthews,
    "positive_likelihood_ratio": partial(_likelihood_ratio, 1, 1),
    "neg_negative_likelihood_ratio": partial(_likelihood_ratio, 0, -1),
    **{name: partial(_averaged, name, "binary") for name in _FRACTIONS},
    **{
        f"{name}_{average}": partial(_averaged, name, average)
        for name in _FRACTIONS
        for average in ("micro", "macro", "weighted")
    },
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
}
FOR_REGRESSORS: dict[str, Score] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda p: -_mean_loss(np.square, p),
    "neg_root_mean_squared_error": lambda p: -np.sqrt(_mean_loss(np.square, p)),
    "neg_mean_absolute_error": lambda p: -_mean_loss(np.abs, p),
}
