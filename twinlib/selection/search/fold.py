"""Fit and score candidates on one fold: together where that works, and otherwise one at a time."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from twinlib.arrays import Array
from twinlib.engine.data.distributed import in_memory
from twinlib.selection.search.candidates import CandidateGroup, configured, final_step
from twinlib.selection.search.formulas import Predictions
from twinlib.selection.search.results import FoldResults
from twinlib.selection.search.scoring import Metric, precomputed
from twinlib.selection.search.shared_fit import RecipeGrid, Refusal, as_refusal
from twinlib.selection.search.splits import Split, row_taker, take_labels, take_params, take_rows


class Subset(NamedTuple):
    """The training or test rows of a fold, with the weights to score them by."""

    name: str
    X: Callable[[], Any]  # a new copy each time, which a transformer is free to overwrite
    y: Any
    weights: Array | None = None


class Fold(NamedTuple):
    """One split of the data."""

    number: int
    train: Subset
    fit_params: Mapping[str, Any]
    scored: list[Subset]


def make_folds(
    X: Any, y: Any, params: Any, splits: list[Split], labelled: Array | None, subsets: list[str]
) -> Iterator[Fold]:
    """Yield each split's rows and fit parameters. Only labelled rows are in the scored subsets."""
    take, weights = row_taker(X), params.get("sample_weight")

    def scored(name: str, rows: Array) -> Subset:
        if labelled is not None:
            rows = rows[np.isin(rows, labelled)]
        labels = take_rows(y, rows) if labelled is None else take_labels(y, rows)
        return Subset(name, partial(take, rows), labels, None if weights is None else weights[rows])

    for number, (train, test) in enumerate(splits):
        yield Fold(
            number,
            Subset("train", partial(take, train), take_rows(y, train)),
            take_params(params, train, len(y)),
            [scored(name, test if name == "test" else train) for name in subsets],
        )


class FoldSearch:
    """Scores, on one fold, a group of candidates whose earlier pipeline steps are the same."""

    def __init__(
        self, fold: Fold, group: CandidateGroup, metrics: Mapping[str, Metric], error_score: Any
    ) -> None:
        self.fold, self.group, self.metrics = fold, group, metrics
        self.results = FoldResults(fold.number, error_score)
        self.estimator = clone(group.estimator)
        model = final_step(self.estimator)[1]
        self.by_estimator = [key for key in metrics if metrics[key].needs_estimator(model)]
        self.by_predictions = [key for key in metrics if key not in self.by_estimator]
        self.transformed: list[tuple[Subset, Any]] = []  # the scored rows, after the earlier steps

    def run(self, grids: list[RecipeGrid]) -> FoldResults:
        """Score the group's candidates, which ``grids`` divides by training set."""
        results, everyone = self.results, list(self.group.candidates)
        results.clock = time.perf_counter()
        try:
            X, weights = self._fit_earlier_steps()
        except Refusal as refusal:
            results.refuse(everyone, refusal)
        else:
            results.charge("fit_time", everyone)
            for grid in grids:
                results.refusals |= grid.invalid
                try:
                    self._run_grid(grid, X, weights)
                except Refusal as refusal:
                    results.refuse(list(grid.candidates), refusal)
        for candidate in results.refusals:
            self._run_alone(candidate)
        return results

    def _fit_earlier_steps(self) -> tuple[Any, Any]:
        """Return the last step's training rows and weights, and transform the scored rows."""
        estimator, train, params = self.estimator, self.fold.train, dict(self.fold.fit_params)
        weights = params.pop(f"{final_step(estimator)[0]}sample_weight", None)
        X, earlier = train.X(), None
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            earlier = estimator[:-1]
            with as_refusal(Exception):  # the caller's own steps may raise anything
                X = earlier.fit_transform(X, train.y, **params)
            estimator.steps[:-1] = earlier.steps
        elif params:
            raise Refusal(f"TypeError: unexpected arguments {sorted(params)}")
        for subset in self.fold.scored if self.by_predictions else []:
            rows = subset.X()
            if earlier is not None:
                with as_refusal(Exception):
                    rows = earlier.transform(rows)
            self.transformed.append((subset, rows))
        return X, weights

    def _run_grid(self, grid: RecipeGrid, X: Any, weights: Any) -> None:
        for batch in grid.fit(X, self.fold.train.y, weights):
            self.results.charge("fit_time", list(grid.recipes))
            for subset, rows in self.transformed:
                for predictions in batch.predictions(rows, subset.y, subset.weights):
                    self._score_predictions(predictions, subset, rows)
            for candidate, model in batch.models(grid.candidates) if self.by_estimator else []:
                self._score_estimator(candidate, self._ending_in(model), self.by_estimator)
            self.results.charge("score_time", list(grid.recipes))
            del batch  # or its planes would stay in memory while the next are solved

    def _run_alone(self, candidate: int) -> None:
        """Fit and score one candidate by public methods alone, as ``GridSearchCV`` does."""
        estimator = configured(self.group.estimator, self.group.candidates[candidate])
        X, y = self.fold.train.X(), self.fold.train.y
        try:
            estimator.fit(X, y, **self.fold.fit_params)
        except Exception as error:
            self.results.fit_errors[candidate] = self.results.described(error)
        self.results.charge("fit_time", [candidate])
        if candidate not in self.results.fit_errors:
            self._score_estimator(candidate, estimator, self.metrics)
            self.results.charge("score_time", [candidate])

    def _ending_in(self, model: Any) -> Any:
        """Put the fitted earlier steps, if there are any, before this model."""
        if not isinstance(self.estimator, Pipeline):
            return model
        pipeline = copy.copy(self.estimator)
        pipeline.steps = [*pipeline.steps[:-1], (pipeline.steps[-1][0], model)]
        return pipeline

    def _score_predictions(self, predictions: Predictions, subset: Subset, X: Any) -> None:
        for key in self.by_predictions:
            if (scores := self.metrics[key].by_formula(predictions)) is not None:
                self.results.scores[subset.name, key].append((predictions.candidates, scores))
            else:
                for i, candidate in enumerate(predictions.candidates):
                    self._call_scorer(key, candidate, precomputed(predictions, i), subset, X)

    def _score_estimator(self, candidate: int, estimator: Any, keys: Iterable[str]) -> None:
        for key in keys:
            for subset in self.fold.scored:
                self._call_scorer(key, candidate, estimator, subset, in_memory(subset.X()))

    def _call_scorer(
        self, key: str, candidate: int, estimator: Any, subset: Subset, X: Any
    ) -> None:
        metric = self.metrics[key]
        is_weighted = metric.takes_weights and subset.weights is not None
        params = {"sample_weight": subset.weights} if is_weighted else {}
        try:
            score = metric.scorer(estimator, X, subset.y, **params)
        except Exception as error:
            self.results.scoring_errors.append(f"{key}: {self.results.described(error)}")
            return
        names_columns = isinstance(score, dict) and list(self.metrics) == ["score"]
        for column, value in (score if names_columns else {key: score}).items():
            number = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
            if not isinstance(number, Number):
                raise ValueError(f"scoring must return a number, got {value!r} for {column!r}.")
            self.results.scores[subset.name, column].append((candidate, number))
