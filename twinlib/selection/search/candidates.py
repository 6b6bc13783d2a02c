"""Sort a grid's candidates by the work that they can share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from twinlib.base import classifier
from twinlib.base.estimator import TwinEstimator
from twinlib.base.recipes import recipe_parameters, write_recipes
from twinlib.engine.problems import Recipe

Parameters = dict[str, Any]


@dataclass
class Batch:
    """Candidates that one call of the engine fits, with their recipes."""

    candidates: list[int] = field(default_factory=list)
    recipes: list[Recipe] = field(default_factory=list)

    def halves(self) -> list["Batch"]:
        """Return the first half of the candidates, and the second."""
        middle = len(self.candidates) // 2
        return [
            Batch(self.candidates[s], self.recipes[s]) for s in (slice(middle), slice(middle, None))
        ]


@dataclass
class Family:
    """Candidates that differ only in their recipes, and so share a training set."""

    model: TwinEstimator
    batches: list[Batch]
    settings: dict[int, Parameters]
    invalid: dict[int, Exception]


class Variation(NamedTuple):
    """An estimator, and the parameters that each of its candidates has still to set."""

    estimator: BaseEstimator
    candidates: list[tuple[int, Parameters]]


@dataclass
class Preparation:
    """Candidates whose earlier pipeline steps are the same."""

    estimator: BaseEstimator
    families: list[Family]


def final_step(estimator: BaseEstimator) -> tuple[str, Any]:
    """Return the prefix of the last step's parameters, and that step.

    A subclass of ``Pipeline`` may fit in its own way, by resampling say, so it counts as one step.
    """
    if type(estimator) is Pipeline:
        name, model = estimator.steps[-1]
        return f"{name}__", model
    return "", estimator


def variations(estimator: BaseEstimator, candidates: list[Parameters]) -> list[Variation]:
    """Set the parameters that can change the earlier steps, the model or the scored rows."""
    prefix, model = final_step(estimator)
    names = {name for candidate in candidates for name in candidate}
    outer = {n for n in names if not n.startswith(prefix) or n.endswith("unlabelled_label")}
    if "steps" in names or not (prefix or isinstance(model, TwinEstimator)):
        outer = names
    return [
        Variation(clone(estimator).set_params(**clone(shared, safe=False)), group)
        for shared, group in _split(enumerate(candidates), outer)
    ]


def unlabelled_label(estimators: Iterable[Any], y: Any, fitted: bool = False) -> Any:
    """Return the label that marks rows without a class, on which the estimators must agree."""
    labels = {}
    for model in estimators:
        while isinstance(model, Pipeline):
            model = model.steps[-1][1]
        label = classifier.unlabelled_label(model, y, fitted)
        labels["NaN" if label != label else label] = label
    if len(labels) > 1:
        raise ValueError(
            f"The candidates differ in unlabelled_label, {list(labels)}, so they cannot be scored "
            "on the same rows. Give it one value, or use twinlib.experiments.compare."
        )
    return labels.popitem()[1] if labels else None


def plan(variation: Variation) -> Preparation:
    """Group the candidates of an estimator that ends in a twin model."""
    prefix, model = final_step(variation.estimator)
    own = variation.candidates
    if prefix:
        own = [(i, {k[len(prefix) :]: v for k, v in rest.items()}) for i, rest in own]
    return Preparation(variation.estimator, _families(model, own))


def _families(model: TwinEstimator, candidates: list[tuple[int, Parameters]]) -> list[Family]:
    names = {name for _, candidate in candidates for name in candidate}
    nested = {name.partition("__")[0] for name in names if "__" in name}
    cheap = recipe_parameters(model).intersection(model.get_params(deep=False))
    families = []
    for shared, group in _split(candidates, (names - cheap) | nested):
        member = clone(model).set_params(**clone(shared, safe=False))
        recipes, invalid = dict[int, Recipe](), dict[int, Exception]()
        try:
            recipes.update(
                zip(dict(group), write_recipes(member, [s for _, s in group]), strict=True)
            )
        except Exception:
            for i, settings in group:
                try:
                    (recipes[i],) = write_recipes(member, [settings])
                except Exception as error:
                    invalid[i] = error
        batches: dict[tuple[str, float], Batch] = {}
        for i, recipe in recipes.items():
            key = recipe.scheme, recipe.epsilon
            batch = batches.get(key) or batches.setdefault(key, Batch())
            batch.candidates.append(i)
            batch.recipes.append(recipe)
        families.append(Family(member, list(batches.values()), dict(group), invalid))
    return families


def _split(
    candidates: Iterable[tuple[int, Mapping[str, Any]]], shared_names: set[str]
) -> list[tuple[Parameters, list[tuple[int, Parameters]]]]:
    """Group candidates by their shared parameters, and give each the remaining ones.

    A grid repeats the very same objects, so identity serves for values of any type.
    """
    groups: dict[tuple[Any, ...], tuple[Parameters, list[tuple[int, Parameters]]]] = {}
    for i, candidate in candidates:
        rest = dict(candidate)
        shared = {name: rest.pop(name) for name in candidate if name in shared_names}
        key = (*shared, *map(id, shared.values()))
        groups.setdefault(key, (shared, []))[1].append((i, rest))
    return list(groups.values())
