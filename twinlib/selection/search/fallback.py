"""The search's contract: when sharing the work could change the result, ``GridSearchCV`` runs."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

from sklearn import get_config
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from twinlib.base.estimator import TwinEstimator
from twinlib.selection.search.candidates import final_step
from twinlib.selection.search.splits import labelled_part

# Python, dataclasses and scikit-learn give every class special methods and ``set_*_request``, and
# each release adds more. None of them takes part in a fit, apart from the few in ``_HOOKS``.
_HARMLESS = re.compile(r"plane|__\w+__|set_\w+_request")
_HOOKS = {"__getattribute__", "__setattr__", "__sklearn_clone__"}


class SearchFallbackWarning(UserWarning):
    """:class:`TwinSearchCV` fitted some or all of its candidates one at a time, which is slow."""


def reason_to_fall_back(search: GridSearchCV, estimators: Iterable[Any]) -> str | None:
    """Say why the search cannot share work between these estimators' candidates, if it cannot."""
    if get_config()["enable_metadata_routing"]:
        return "metadata routing is enabled"
    if _has_callbacks(search) or _has_callbacks(search.estimator):
        return "callbacks are set, and they observe each fit"
    if type(search)._run_search is not GridSearchCV._run_search:  # a documented hook
        return f"{type(search).__name__} overrides _run_search"
    return next(filter(None, map(_obstacle, estimators)), None)


def _has_callbacks(estimator: Any) -> bool:
    # scikit-learn has no getter, and a meta-estimator hands its own on without ``set_callbacks``.
    return any(name.endswith("_callbacks") for name in getattr(estimator, "__dict__", ()))


def _obstacle(estimator: Any) -> str | None:
    model = final_step(estimator)[1]
    if isinstance(model, Pipeline):
        return f"{type(model).__name__} is a nested Pipeline, or a subclass of one"
    if not isinstance(model, TwinEstimator):
        return f"{type(model).__name__} is not a TwinClassifier or a TwinRegressor"
    if get_tags(estimator).input_tags.pairwise:
        return "X holds pairwise values"
    return _override(type(model))


def _override(kind: type[TwinEstimator]) -> str | None:
    """Name a method that a class from outside twinlib replaces. The shared fit would skip it."""
    ours = [base for base in kind.__mro__ if base.__module__.partition(".")[0] == "twinlib"]
    trusted = {ancestor for base in ours for ancestor in base.__mro__}
    methods = {name for base in trusted for name, v in vars(base).items() if hasattr(v, "__get__")}
    for base in (base for base in kind.__mro__ if base not in trusted):
        for name, value in vars(base).items():
            # A setter may catch a parameter or a fitted attribute.
            is_setter = inspect.isdatadescriptor(value) and getattr(value, "fset", True)
            if name in _HOOKS or ((name in methods or is_setter) and not _HARMLESS.fullmatch(name)):
                return f"{base.__name__} overrides {name}"
    return None


class OnLabelledRows:
    """A scorer that skips unlabelled rows, and in all else passes for the one that it wraps."""

    def __init__(self, scorer: Callable[..., Any], unlabelled_label: Any) -> None:
        self.__wrapped__, self.unlabelled_label = scorer, unlabelled_label

    def __call__(self, estimator: Any, X: Any, y: Any, **params: Any) -> Any:
        X, y, params = labelled_part(X, y, params, self.unlabelled_label)
        return self.__wrapped__(estimator, X, y, **params)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # unpickling asks for these before there is a scorer
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)
