"""Fit and evaluate many candidates of one twin model at once. Only this module calls the engine."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from twinlib.arrays import Array, slices
from twinlib.base.estimator import TwinEstimator
from twinlib.base.recipes import recipe_parameters, write_recipes
from twinlib.engine.data.distributed import is_dask, validated_lazily
from twinlib.engine.data.validation import canonical, validated
from twinlib.engine.fit import count_planes, fit
from twinlib.engine.planes import Fits
from twinlib.engine.problems import Recipe
from twinlib.engine.training import TrainingSet
from twinlib.selection.search.candidates import CandidateGroup, Parameters, final_step
from twinlib.selection.search.formulas import GroundTruth, Predictions

# Coefficients held at once. Solving and scoring take about four times as much.
_COEFFICIENTS = 2**22
# Decision values held at once. Ranking them takes about eight times as much.
_DECISION_VALUES = 2**20
# What bad parameters, bad data or a large problem can raise. Any other exception is a bug.
_EXPECTED = (ValueError, ArithmeticError, MemoryError, Warning)


class Refusal(Exception):
    """Some candidates cannot be fitted or evaluated together, and must be tried one at a time."""


@contextmanager
def as_refusal(*kinds: type[Exception]) -> Iterator[None]:
    """Turn exceptions of these kinds into a ``Refusal``."""
    try:
        yield
    except kinds as error:
        raise Refusal(f"{type(error).__name__}: {error}") from error


class RecipeGrid:
    """Candidates that differ only in their recipes, and so share a fold's training set."""

    def __init__(self, model: TwinEstimator, candidates: dict[int, Parameters]) -> None:
        self.model, self.candidates = model, candidates
        self.recipes: dict[int, Recipe] = {}
        self.invalid: dict[int, str] = {}  # why the other candidates have none
        try:
            recipes = write_recipes(model, list(candidates.values()))
            self.recipes.update(zip(candidates, recipes, strict=True))
        except _EXPECTED:
            for i, parameters in candidates.items():
                try:
                    (self.recipes[i],) = write_recipes(model, [parameters])
                except _EXPECTED as error:
                    self.invalid[i] = repr(error)
        self.by_scheme = defaultdict(list)
        for i, recipe in self.recipes.items():
            self.by_scheme[recipe.scheme, recipe.epsilon].append(i)

    def fit(self, X: Any, y: Any, sample_weight: Any) -> Iterator["SharedFit"]:
        """Fit the candidates in batches of one scheme, each halved until it fits in memory."""
        model, batches = copy.deepcopy(self.model), list(self.by_scheme.values())
        with as_refusal(*_EXPECTED):
            training = model._training_set(X, y, sample_weight)
            while batches:
                batch = batches.pop(0)
                recipes = [self.recipes[i] for i in batch]
                size = count_planes(training, recipes) * training.features.size
                if size > _COEFFICIENTS and len(batch) > 1:
                    batches[:0] = batch[: len(batch) // 2], batch[len(batch) // 2 :]
                else:
                    yield SharedFit(model, training, fit(training, recipes), np.array(batch))


def recipe_grids(group: CandidateGroup) -> list[RecipeGrid]:
    """Divide the candidates of an estimator that ends in a twin model, by training set."""
    prefix, model = final_step(group.estimator)
    if prefix:
        renamed = {
            i: {name.removeprefix(prefix): value for name, value in parameters.items()}
            for i, parameters in group.candidates.items()
        }
        group = CandidateGroup(model, renamed)
    names = group.names
    nested = {name.partition("__")[0] for name in names if "__" in name}
    recipe_only = recipe_parameters(model).intersection(model.get_params(deep=False)) - nested
    return [RecipeGrid(*subgroup) for subgroup in group.group_by(names - recipe_only)]


@dataclass
class SharedFit:
    """A batch of candidates, fitted together."""

    model: TwinEstimator  # has seen the training set, and has no planes
    training: TrainingSet
    fits: Fits
    candidates: Array  # (n_candidates,), their positions in the grid

    def models(self, parameters: dict[int, Parameters]) -> Iterator[tuple[int, TwinEstimator]]:
        """Yield each candidate, and its model as ``fit`` would have left it."""
        for recipe, candidate in enumerate(self.candidates.tolist()):
            # ``copy`` and ``set_params`` would take longer than a quick scorer does.
            model = object.__new__(type(self.model))
            model.__dict__.update(vars(self.model), **parameters[candidate])
            with as_refusal(*_EXPECTED):
                model._adopt(self.training, self.fits, recipe)
            yield candidate, model

    def predictions(self, X: Any, y: Any, weights: Array | None) -> Iterator[Predictions]:
        """Evaluate the candidates on X, as many at a time as memory allows."""
        truth = GroundTruth.of(y, weights, self.training.rows.classes)
        n_rows, n_classes = len(truth.y), len(truth.classes)
        class_axis = (n_classes,) if n_classes > 2 else ()
        per_candidate = n_rows * max(class_axis, default=1) + len(truth.labels) ** 2
        with as_refusal(*_EXPECTED):
            X = (validated_lazily if is_dask(X) else validated)(self.model, X, reset=False)
            for chosen in slices(len(self.candidates), max(1, _DECISION_VALUES // per_candidate)):
                decision = np.empty((*class_axis, len(self.candidates[chosen]), n_rows))
                _evaluate(_take(self.fits, chosen), X, out=decision)
                yield Predictions(self.candidates[chosen], decision, self.fits.scheme, truth)


def _take(fits: Fits, recipes: slice) -> Fits:
    """Return some recipes' models, without the planes that only the others use."""
    index = fits.index[:, recipes]
    if index.shape == fits.index.shape:
        return fits
    used, places = np.unique(index, return_inverse=True)
    planes, rules = fits.planes.take(used), fits.rules[recipes]
    return replace(fits, planes=planes, index=places.reshape(index.shape), rules=rules)


def _evaluate(fits: Fits, X: Any, out: Array) -> None:
    start = 0
    blocks = (canonical(b.compute()) for b in X.to_delayed().ravel()) if is_dask(X) else [X]
    for block in blocks:
        written = out[..., start : start + block.shape[0]]
        for recipes, rows, values in fits.decisions(block):
            written[..., recipes, rows] = values
        start += block.shape[0]
    if start != out.shape[-1]:
        raise ValueError(f"X has {start} rows and y has {out.shape[-1]}.")
