"""Fit and score every candidate on one fold."""

import copy
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from twinlib.base.estimator import TwinEstimator
from twinlib.engine.fit import count_planes, fit
from twinlib.engine.training import TrainingSet
from twinlib.selection.search.candidates import Batch, Family, Preparation, final_step
from twinlib.selection.search.metrics import Metric
from twinlib.selection.search.results import Outcome
from twinlib.selection.search.scoring import Fitted, Part, Scoring

# Coefficients held at once. Solving and scoring take about four times as much.
_COEFFICIENTS = 2**22


@dataclass
class Fold:
    """One split of the data, and what to measure on it."""

    train: Part
    scored: list[Part]
    fit_params: Mapping[str, Any]
    metrics: Mapping[str, Metric]
    outcome: Outcome

    def run(self, preparation: Preparation) -> Outcome:
        """Fit the earlier steps once, and then each family of candidates."""
        everyone = [i for family in preparation.families for i in family.settings]
        self.estimator, started = clone(preparation.estimator), time.perf_counter()
        try:
            X, weights = self._prepare()
        except Exception as error:
            self.outcome.fail(everyone, error)
            return self.outcome
        self.outcome.charge("fit_time", everyone, started)
        for family in preparation.families:
            for i, reason in family.invalid.items():
                self.outcome.fail([i], reason)
            members = [i for batch in family.batches for i in batch.candidates]
            if not members:
                continue
            model, started = copy.deepcopy(family.model), time.perf_counter()
            try:
                training = model._training_set(X, self.train.y, weights)
            except Exception as error:
                self.outcome.fail(members, error)
                continue
            self.outcome.charge("fit_time", members, started)
            for batch in family.batches:
                self._run_halving(family, model, training, batch)
        return self.outcome

    def _prepare(self) -> tuple[Any, Any]:
        """Return the last step's training rows and weights, and transform the scored parts."""
        estimator, params = self.estimator, dict(self.fit_params)
        weights = params.pop(f"{final_step(estimator)[0]}sample_weight", None)
        X, earlier = self.train.rows(), None
        if isinstance(estimator, Pipeline) and len(estimator) > 1:
            earlier = estimator[:-1]
            X = earlier.fit_transform(X, self.train.y, **params)
            estimator.steps[:-1] = earlier.steps
        elif params:
            raise TypeError(f"fit() got unexpected keyword arguments {sorted(params)}.")
        for i, part in enumerate(self.scored):
            with suppress(Exception):
                inputs = part.rows() if earlier is None else earlier.transform(part.rows())
                self.scored[i] = part._replace(inputs=inputs)
        return X, weights

    def _run_halving(
        self, family: Family, model: TwinEstimator, training: TrainingSet, batch: Batch
    ) -> None:
        """Halve the candidates until their planes fit the budget, and failures stand alone."""
        members, started, fits = batch.candidates, time.perf_counter(), None
        try:
            n_planes = count_planes(training, batch.recipes)
            if len(members) == 1:
                fits = model._fit_one(training, batch.recipes[0])
            elif n_planes * training.features.size <= _COEFFICIENTS:
                fits = fit(training, batch.recipes)
        except Exception as error:
            if len(members) == 1:
                self.outcome.fail(members, error)
        self.outcome.charge("fit_time", members, started)
        if fits is not None:
            started, candidates = time.perf_counter(), np.array(members)
            fitted = Fitted(self.estimator, model, training, fits, candidates, family.settings)
            for part in self.scored:
                Scoring(part, self.metrics, self.outcome).run(fitted)
            self.outcome.charge("score_time", candidates, started)
        elif len(members) > 1:
            for half in batch.halves():
                self._run_halving(family, model, training, half)
