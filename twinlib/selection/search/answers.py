"""What fitted candidates answer on the rows that are scored, from shared plane values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinlib.arrays import Array, Matrix, slices
from twinlib.base.estimator import TwinEstimator
from twinlib.caching import cached_property
from twinlib.engine.data.distributed import is_dask, validated_lazily
from twinlib.engine.data.labels import as_labels, as_response, distinct_labels, encode
from twinlib.engine.data.validation import canonical, validated
from twinlib.engine.planes import Fits
from twinlib.engine.schemes import Scheme

# Decision values held at once. Ranking them takes about eight times as much.
_HELD_VALUES = 2**20


@dataclass
class Truth:
    """The right answers for some rows. A regressor has no classes and no labels."""

    y: Array  # (n_rows,), a regressor's numbers, or positions in ``labels``
    weights: Array | None
    classes: Array  # those of the training rows
    labels: Array  # those of the training rows and of these rows

    @classmethod
    def of(cls, y: Any, weights: Array | None, classes: Array) -> "Truth":
        if not len(classes):
            return cls(as_response(y), weights, classes, classes)
        y = as_labels(y)
        labels = np.union1d(classes, distinct_labels(y))
        return cls(encode(y, labels).astype(np.intp), weights, classes, labels)

    @cached_property
    def totals(self) -> Array:
        """Each label's weight."""
        return np.bincount(self.y, self.weights, len(self.labels))

    @property
    def positive(self) -> int | None:
        """The position of label 1, which scikit-learn's scores for two classes call positive."""
        labels = self.labels.tolist()
        return labels.index(1) if len(labels) == 2 and 1 in labels else None


@dataclass
class Answers:
    """Some candidates' decision values, or a regressor's predictions, on all the scored rows."""

    recipes: Array  # (n_candidates,), their positions in the ``Fits``
    decision: Array  # (n_candidates, n_rows), after an axis of classes if there are over two
    scheme: Scheme
    truth: Truth

    @cached_property
    def winners(self) -> Array:
        """Positions in ``truth.classes``: (n_candidates, n_rows)."""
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
        truth, count = self.truth, len(self.recipes)
        n_labels, n_classes = len(truth.labels), len(truth.classes)
        cells = np.arange(count)[:, None] * (n_labels * n_classes) + truth.y * n_classes
        cells += self.winners
        weights = None if weights is None else np.tile(weights, count)
        sums = np.bincount(cells.ravel(), weights, count * n_labels * n_classes)
        matrices = np.zeros((count, n_labels, n_labels))
        matrices[..., truth.labels.searchsorted(truth.classes)] = sums.reshape(count, n_labels, -1)
        return matrices

    def methods(self, i: int) -> dict[str, Callable[[Any], Array]]:
        """Return what stands in for one candidate's methods. Scorers read their names."""
        classes = self.truth.classes

        def decision_function(X: Any) -> Array:
            return self.decision[..., i, :].T.copy()

        def predict(X: Any) -> Array:
            return classes[self.winners[i]] if len(classes) else decision_function(X)

        methods = [predict, decision_function] if len(classes) else [predict]
        return {method.__name__: method for method in methods}


def answer(model: TwinEstimator, fits: Fits, X: Any, truth: Truth) -> Iterator[Answers]:
    """Evaluate the fits on X, for as many candidates at a time as memory allows."""
    X = (validated_lazily if is_dask(X) else validated)(model, X, reset=False)
    n_rows, n_classes, everyone = len(truth.y), len(truth.classes), np.arange(len(fits.rules))
    class_axis = (n_classes,) if n_classes > 2 else ()
    per_candidate = n_rows * max(class_axis, default=1) + len(truth.labels) ** 2
    for group in slices(len(everyone), max(1, _HELD_VALUES // per_candidate)):
        some, start = _only(fits, group), 0
        decision = np.empty((*class_axis, len(some.rules), n_rows))
        for block in _blocks(X):
            written = decision[..., start : start + block.shape[0]]
            for recipes, rows, values in some.decisions(block):
                written[..., recipes, rows] = values
            start += block.shape[0]
        if start != n_rows:
            raise ValueError(f"X has {start} rows and y has {n_rows}.")
        yield Answers(everyone[group], decision, fits.scheme, truth)


def _only(fits: Fits, group: slice) -> Fits:
    """Return some recipes' models, without the planes that only the others use."""
    index = fits.index[:, group]
    if index.shape == fits.index.shape:
        return fits
    used, places = np.unique(index, return_inverse=True)
    planes, rules = fits.planes.take(used), fits.rules[group]
    return replace(fits, planes=planes, index=places.reshape(index.shape), rules=rules)


def _blocks(X: Any) -> Iterator[Matrix]:
    if is_dask(X):
        yield from (canonical(block.compute()) for block in X.to_delayed().ravel())
    else:
        yield X
