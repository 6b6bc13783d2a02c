"""Read a search's ``scoring``, and tell what each scorer needs.

A score with a formula needs the predictions of all candidates at once. A scorer from
``make_scorer`` needs each candidate's predictions. Any other needs each fitted estimator.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.metrics import check_scoring

from twinlib.arrays import Array
from twinlib.engine.data.distributed import in_memory
from twinlib.selection.g_mean import g_mean_scorer
from twinlib.selection.search.formulas import FOR_CLASSIFIERS, FOR_REGRESSORS, Predictions, Score


class Metric:
    """One score of a search: a name, a scorer, or None for the estimator's own ``score``."""

    def __init__(self, estimator: Any, scoring: Any) -> None:
        self.scorer = check_scoring(estimator, scoring)
        self.is_default = scoring is None
        self.is_from_make_scorer = type(self.scorer) is type(g_mean_scorer)
        self.name = scoring if isinstance(scoring, str) else getattr(scoring, "twinlib_name", "")
        function = estimator.score if self.is_default else self.scorer
        if self.is_from_make_scorer:  # it has no getter for the one function that it holds
            function = next(filter(callable, vars(self.scorer).values()))
        self.takes_weights = "sample_weight" in inspect.signature(function).parameters

    def needs_estimator(self, model: Any) -> bool:
        """Tell whether this model's predictions and decision values may not be enough."""
        if self._formula(is_regressor(model)):
            return False
        return not self.is_from_make_scorer or hasattr(model, "predict_proba")

    def by_formula(self, predictions: Predictions) -> Array | None:
        """Return every candidate's score, or None if the scorer must be called."""
        truth = predictions.truth
        formula = self._formula(for_regressor=not len(truth.classes))
        if formula is None:
            return None
        if truth.weights is None:
            return formula(predictions)
        if not self.takes_weights:
            return formula(replace(predictions, truth=truth._replace(weights=None)))
        return formula(predictions) if truth.weights.any() else None

    def _formula(self, for_regressor: bool) -> Score | None:
        table, default = (FOR_REGRESSORS, "r2") if for_regressor else (FOR_CLASSIFIERS, "accuracy")
        return table.get(default if self.is_default else self.name)


def read_metrics(estimator: Any, scoring: Any) -> dict[str, Metric]:
    """Return the metrics by their keys in ``cv_results_``."""
    check_scoring(estimator, scoring)  # refuses an empty list, or a repeated name
    if isinstance(scoring, list | tuple):
        scoring = {name: name for name in scoring}
    by_key = scoring if isinstance(scoring, Mapping) else {"score": scoring}
    return {key: Metric(estimator, one) for key, one in by_key.items()}


@dataclass
class PrecomputedRegressor(RegressorMixin, BaseEstimator):
    """Hands a scorer predictions that are already made, whatever X is."""

    predictions: Any

    def predict(self, X: Any) -> Array:
        return in_memory(self.predictions)


@dataclass
class PrecomputedClassifier(ClassifierMixin, BaseEstimator):
    """Hands a scorer predictions and decision values that are already made, whatever X is."""

    classes_: Array
    predictions: Any
    decision: Any

    def predict(self, X: Any) -> Array:
        return in_memory(self.predictions)

    def decision_function(self, X: Any) -> Array:
        return in_memory(self.decision)


def precomputed(predictions: Predictions, i: int) -> BaseEstimator:
    """Return what stands in for the i-th of these candidates."""
    classes, decision = predictions.truth.classes, predictions.decision[..., i, :].T.copy()
    if not len(classes):
        return PrecomputedRegressor(decision)
    return PrecomputedClassifier(classes, classes[predictions.winners[i]], decision)


def precomputed_lazily(estimator: Any, X: Any) -> BaseEstimator:
    """Return what stands in for an estimator on Dask rows, and fetches only its outputs."""
    if is_regressor(estimator):
        return PrecomputedRegressor(estimator.predict(X))
    outputs = estimator.predict(X), estimator.decision_function(X)
    return PrecomputedClassifier(estimator.classes_, *outputs)
