"""A grid search that shares the work between a twin model's candidates."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import sklearn
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from twinlib.base.estimator import all_or_nothing
from twinlib.base.parameters import NONE, WHOLE, Allowed, one_of
from twinlib.base.stored import Stored
from twinlib.engine.data.distributed import in_memory
from twinlib.engine.data.labels import as_response, as_weights, distinct_labels, labels_with_a_class
from twinlib.engine.threads import one_blas_thread
from twinlib.selection.search import splits
from twinlib.selection.search.candidates import (
    CandidateGroup,
    Parameters,
    configured,
    group_by_steps,
    unlabelled_label,
)
from twinlib.selection.search.fallback import (
    OnLabelledRows,
    SearchFallbackWarning,
    reason_to_fall_back,
)
from twinlib.selection.search.fold import Fold, FoldSearch, make_folds
from twinlib.selection.search.results import FoldResults, first_refusal, report_failures, tabulate
from twinlib.selection.search.scoring import Metric, precomputed_lazily, read_metrics
from twinlib.selection.search.shared_fit import RecipeGrid, recipe_grids


def _of_type(kind: Any, words: str) -> Allowed:
    return Allowed(lambda value: isinstance(value, kind), words)


# ``ParameterGrid`` and ``check_cv`` check the other parameters.
_BOOLEAN = _of_type(bool | np.bool_, "True or False")
_ALLOWED = {
    "scoring": _of_type(str | list | tuple | dict | Callable, "a scorer, list or dict") | NONE,
    "n_jobs": _of_type(Integral, "an integer") | NONE,
    "refit": _of_type(str | Callable, "a score's name, a callable") | _BOOLEAN,
    "verbose": WHOLE | _BOOLEAN,
    "pre_dispatch": _of_type(Integral | str, "an integer or a string"),
    "error_score": one_of("raise") | _of_type(Real, "a number"),
    "return_train_score": _BOOLEAN,
}


class TwinSearchCV(Stored, GridSearchCV):
    """``GridSearchCV`` for twin models: the same folds, scores and results, much sooner.

    It shares work for a twin model, alone or at the end of a plain ``Pipeline``, on rows in memory
    or in Dask. On each fold, earlier steps are fitted once, features and moments are formed once
    per kernel setting, and each distinct plane is solved once. :numref:`ch-choosing-parameters`
    derives the shortcuts. These are then scored for all candidates at once:

    - by name, accuracy and balanced accuracy, precision, recall, F1, Jaccard's index, Matthews'
      correlation and the likelihood ratios;
    - ``"roc_auc"``, ``"average_precision"`` and ``twinlib.g_mean_scorer``;
    - ``"r2"``, and by name the mean squared, root mean squared and mean absolute errors.

    Any other name, or scorer from ``make_scorer``, costs one call of its metric per candidate. A
    function of ``(estimator, X, y)`` gets each fitted candidate, which it must not change, and
    the scored rows in memory.

    Everything else is fitted by ``fit``, one candidate at a time, with a
    :class:`SearchFallbackWarning`:

    - the whole grid, for other estimators, a subclass of ``Pipeline``, callbacks, metadata
      routing, or a model that overrides any inherited method other than ``plane`` and its tags;
    - a batch of candidates whose shared fit raises a ``ValueError``, an ``ArithmeticError`` or a
      ``MemoryError``, as when one of them is singular. Any other exception there is taken for a
      bug, and stops the search whatever ``error_score`` is.

    Scores equal those of ``GridSearchCV``, unless a row lies within rounding (or a hinge
    solver's ``tol``) of a boundary, or of another row that it is ranked against. The times in
    ``cv_results_`` divide common work equally between its candidates. Where the planes have
    millions of coefficients in all, candidates run in smaller batches, which bounds the memory but
    shares less work. Rows whose label is the model's ``unlabelled_label`` are in every training
    fold, and in no score. A pickled search warns if it is opened under another scikit-learn.

    Parameters
    ----------
    estimator : estimator
        A twin model, alone or as the last step of a ``Pipeline``.
    param_grid : dict or list of dict
        The values to try for each parameter.
    scoring : str, callable, list, dict or None, default=None
        As in ``GridSearchCV``. None means accuracy, or R² for a regressor.
    n_jobs : int or None, default=None
        How many folds run at once. If several do, each has one BLAS thread.
    refit : bool, str or callable, default=True
        Whether, and by which score, to fit the best candidate to all rows.
    cv : int, splitter, iterable or None, default=None
        The folds. None means five, stratified for a classifier.
    verbose : int, default=0
        Above 0, show a progress bar.
    pre_dispatch : int or str, default="2*n_jobs"
        How many folds are prepared ahead of the workers.
    error_score : "raise" or float, default=nan
        The score of a candidate whose fit fails. A scorer that fails loses only its own score.
    return_train_score : bool, default=False
        Whether to score the training rows too.

    Attributes
    ----------
    cv_results_ : dict
        The scores of every candidate, under the keys that ``GridSearchCV`` uses.
    best_estimator_ : estimator
        The best candidate, fitted to all rows.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its mean score over the folds.
    fallback_reason_ : str or None
        Why candidates were fitted one at a time, or None if they shared their work.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from twinlib import LSTWSVM, TwinSearchCV, datasets
    >>> X, y = datasets.load("wdbc")
    >>> grid = {"lstwsvm__c1": [0.25, 1, 4], "lstwsvm__c2": [0.25, 1, 4]}
    >>> search = TwinSearchCV(make_pipeline(StandardScaler(), LSTWSVM()), grid).fit(X, y)
    >>> print(len(search.cv_results_["params"]), round(search.best_score_, 2))
    9 0.97
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, and refit the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows. Those of a Dask array or frame are streamed, as the model's ``fit`` does.
        y : array-like of shape (n_samples,)
            Their labels, or a regressor's numbers.
        **params
            ``groups`` goes to the splitter, and the rest to the estimator's ``fit``. A plain
            ``sample_weight`` weights the scores too.

        Returns
        -------
        self
        """
        for name, allowed in _ALLOWED.items():
            allowed.check(name, getattr(self, name), self)
        candidates = list(ParameterGrid(self.param_grid))
        if not candidates:
            raise ValueError("No fits were performed: param_grid has no candidates.")
        groups = group_by_steps(self.estimator, candidates)
        estimators = [group.estimator for group in groups]
        X, y = splits.countable(X), in_memory(y)
        params = {name: in_memory(value) for name, value in params.items()}
        label = unlabelled_label(estimators, y)
        with all_or_nothing(self):
            if reason := reason_to_fall_back(self, estimators):
                _warn_of_fallback("every candidate", reason)
                self._fit_by_grid_search(X, y, params, label)
            elif reason := self._fit_shared(X, y, params, label, candidates, groups):
                _warn_of_fallback("some candidates", reason)
            self.fallback_reason_ = reason
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the best estimator's score, by ``scoring``, on the rows that have a label."""
        best = getattr(self, "best_estimator_", None)
        label = unlabelled_label([best], y, fitted=True)
        X, y, params = splits.labelled_part(splits.countable(X), y, params, label)
        if best is not None and splits.is_dask_frame(X):  # no metric can count its predictions
            key = self.refit if isinstance(self.scorer_, dict) else "score"
            metric = read_metrics(best, self.scoring)[key]
            if not (metric.needs_estimator(best) or reason_to_fall_back(self, [best])):
                return metric.scorer(precomputed_lazily(best, X), X, y, **params)
            X = X.compute()
        return super().score(X, y, **params)

    def _fit_by_grid_search(self, X: Any, y: Any, params: Parameters, label: Any) -> None:
        """Run ``GridSearchCV``, on folds and scorers that allow for unlabelled rows."""
        if splits.is_dask_frame(X):
            raise TypeError(
                "The ordinary search cannot split a Dask frame. Pass X.to_dask_array(), or "
                "X.compute()."
            )
        if (labelled := splits.labelled_positions(y, label)) is None:
            super().fit(X, y, **params)
            return
        X, y, groups = indexable(X, y, params.pop("groups", None))
        scorers = self._scorers(read_metrics(self.estimator, self.scoring))
        given, stratify = {"cv": self.cv, "scoring": self.scoring}, is_classifier(self.estimator)
        self.cv: Any = splits.draw_splits(self.cv, X, y, groups, labelled, stratify)
        self.scoring: Any = (
            {key: OnLabelledRows(scorer, label) for key, scorer in scorers.items()}
            if isinstance(scorers, dict)
            else OnLabelledRows(scorers, label)
        )
        super().fit(X, y, **params)
        self.__dict__.update(given, scorer_=scorers)

    def _fit_shared(
        self,
        X: Any,
        y: Any,
        params: Parameters,
        label: Any,
        candidates: list[Parameters],
        groups: list[CandidateGroup],
    ) -> str | None:
        """Search with shared work. If some candidates had to be fitted alone, return why."""
        metrics = read_metrics(self.estimator, self.scoring)
        self.scorer_ = self._scorers(metrics)
        if isinstance(self.scorer_, dict):
            self._check_refit(list(metrics))
        # A splitter's words for a bad y are less clear than the model's.
        if stratify := is_classifier(self.estimator):
            distinct_labels(labels_with_a_class(y, label)[0])
        else:
            as_response(*indexable(y))
        X, y, row_groups = indexable(X, y, params.pop("groups", None))
        for name in (name for name in params if name.endswith("sample_weight")):
            params[name] = as_weights(params[name], len(y))
        for metric in metrics.values():
            if params.get("sample_weight") is not None and not metric.takes_weights:
                message = f"The scoring {metric.scorer} does not support sample_weight."
                warnings.warn(message, stacklevel=3)

        labelled = splits.labelled_positions(y, label)
        drawn = splits.draw_splits(self.cv, X, y, row_groups, labelled, stratify)
        self.n_splits_ = len(drawn)
        subsets = ["test", "train"] if self.return_train_score else ["test"]
        folds = make_folds(X, y, params, drawn, labelled, subsets)
        results = self._run_folds(folds, groups, metrics)

        report_failures(results, len(candidates) * len(drawn), self.error_score)
        keys = list(metrics)
        if callable(self.scoring):  # it may return a dict, and so name its own columns
            keys = list({key: None for fold in results for _, key in fold.scores}) or keys
        self.cv_results_ = tabulate(
            candidates, results, len(drawn), keys, subsets, self.error_score
        )
        self.multimetric_ = isinstance(self.scorer_, dict) or keys != ["score"]
        if self.refit or not self.multimetric_:
            self._choose_best(keys)
        if self.refit:
            self._refit_best(X, y, params)
        return first_refusal(results)

    def _scorers(self, metrics: dict[str, Metric]) -> Any:
        """Return the scorer, or a dict of them if several were asked for."""
        scorers = {key: metric.scorer for key, metric in metrics.items()}
        return scorers if isinstance(self.scoring, list | tuple | dict) else scorers["score"]

    def _run_folds(
        self, folds: Iterator[Fold], groups: list[CandidateGroup], metrics: dict[str, Metric]
    ) -> list[FoldResults]:
        grids = [recipe_grids(group) for group in groups]
        n_tasks = self.n_splits_ * len(groups)
        is_parallel = effective_n_jobs(self.n_jobs) > 1 and n_tasks > 1
        limit = one_blas_thread if is_parallel else nullcontext
        tasks = (
            delayed(_run)(FoldSearch(fold, group, metrics, self.error_score), its_grids, limit)
            for fold in folds
            for group, its_grids in zip(groups, grids, strict=True)
        )
        with limit():  # for workers that are threads; a process must set its own
            parallel = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch)
            return parallel(tqdm(tasks, total=n_tasks, unit="fold") if self.verbose else tasks)

    def _check_refit(self, keys: list[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in keys:
            raise ValueError(
                f"For multi-metric scoring, the parameter refit must be one of {keys}, a "
                f"callable or False. Got {self.refit!r} instead."
            )

    def _choose_best(self, keys: list[str]) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("best_index_ returned is not an integer")
            if not 0 <= int(self.best_index_) < len(results["params"]):
                raise IndexError("best_index_ index out of range")
        else:
            if self.multimetric_:
                self._check_refit(keys)
            key = self.refit if self.multimetric_ else "score"
            self.best_index_ = results[f"rank_test_{key}"].argmin()
            self.best_score_ = results[f"mean_test_{key}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]

    def _refit_best(self, X: Any, y: Any, params: Parameters) -> None:
        best = configured(self.estimator, self.best_params_)
        if isinstance(best, Pipeline) and hasattr(X, "copy"):
            X = X.copy()  # a step may work in place
        started = time.perf_counter()
        self.best_estimator_ = best.fit(X, y, **params)
        self.refit_time_ = time.perf_counter() - started
        self.__dict__.pop("feature_names_in_", None)
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_

    # A search holds scikit-learn's own objects, but scikit-learn stamps only its own classes.

    def _to_plain(self, state: dict[str, Any]) -> None:
        state["_sklearn_version"] = sklearn.__version__

    def _from_plain(self, state: dict[str, Any]) -> None:
        if (version := state.pop("_sklearn_version", sklearn.__version__)) != sklearn.__version__:
            warning = InconsistentVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn.__version__,
                original_sklearn_version=version,
            )
            warnings.warn(warning, stacklevel=3)


def _warn_of_fallback(candidates: str, reason: str) -> None:
    message = f"TwinSearchCV fits {candidates} from scratch, because {reason}."
    warnings.warn(message, SearchFallbackWarning, stacklevel=3)


def _run(search: FoldSearch, grids: list[RecipeGrid], limit: Callable[[], Any]) -> FoldResults:
    with limit():
        return search.run(grids)
