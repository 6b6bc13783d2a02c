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
    """Return the normalised Mann-Whitney statistic, in which a tie counts a half."""
    if len(p.support) != 2 or not _has_every_class(p):
        return None
    positives, negatives, ends_tie = _ranked(p.decision, p.truth, 1)
    earlier = positives.cumsum(axis=1) - positives
    above = np.maximum.accumulate(np.where(np.roll(ends_tie, 1, axis=1), earlier, 0), axis=1)
    wins = (above + _down_to_tie(positives, ends_tie)) / 2
    return (negatives * wins).sum(axis=1) / p.support.prod()


def _average_precision(p: Predictions) -> Array | None:
    """Score label 1 if there are two classes, and otherwise average each against the rest."""

    def of_label(positive: int, decision: Array) -> Array:
        positives, negatives, ends_tie = _ranked(decision, p.truth, positive)
        correct, predicted = (_down_to_tie(w, ends_tie) for w in (positives, positives + negatives))
        return (positives * correct / predicted).sum(axis=1) / p.support[positive]

    if not _has_every_class(p):
        return None
    if len(p.support) > 2:
        return np.mean([of_label(k, decision) for k, decision in enumerate(p.decision)], axis=0)
    if p.truth.positive is None:
        return None
    return of_label(p.truth.positive, p.decision if p.truth.positive else -p.decision)


def _ranked(decision: Array, truth: GroundTruth, positive: int) -> tuple[Array, Array, Array]:
    """Sort from the highest value down. All three results are (n_candidates, n_rows).

    They are the weights of positive rows, those of the others, and where a run of ties ends.
    """
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    kept = weights > 0
    decision, weights, is_positive = decision[:, kept], weights[kept], truth.y[kept] == positive
    order = np.argsort(-decision, axis=1)
    ends_tie = np.diff(np.take_along_axis(decision, order, axis=1), append=-np.inf) != 0
    return (weights * is_positive)[order], (weights * ~is_positive)[order], ends_tie


def _down_to_tie(weights: Array, ends_tie: Array) -> Array:
    """Return the weight that ranks at least as high as each row."""
    at_ends = np.where(ends_tie, weights.cumsum(axis=1), np.inf)
    return np.minimum.accumulate(at_ends[:, ::-1], axis=1)[:, ::-1]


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


Formula = Callable[[Predictions], Array | None]

# By scorer name.
FOR_CLASSIFIERS: dict[str, Formula] = {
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
FOR_REGRESSORS: dict[str, Formula] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda p: -_mean_loss(np.square, p),
    "neg_root_mean_squared_error": lambda p: -np.sqrt(_mean_loss(np.square, p)),
    "neg_mean_absolute_error": lambda p: -_mean_loss(np.abs, p),
}
