"""A grid search that shares the work between a twin model's candidates."""

import copy
import time
import warnings
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from numbers import Integral
from typing import Any, NoReturn, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from twinlib.arrays import Array
from twinlib.base.estimator import all_or_nothing
from twinlib.base.stored import Stored
from twinlib.engine.data.distributed import in_memory
from twinlib.engine.data.labels import as_response, as_weights, distinct_labels, labels_with_a_class
from twinlib.engine.threads import one_blas_thread
from twinlib.selection.search.candidates import (
    Parameters,
    Preparation,
    plan,
    unlabelled_label,
    variations,
)
from twinlib.selection.search.fallback import SearchFallbackWarning, reason_to_fall_back
from twinlib.selection.search.fold import Fold
from twinlib.selection.search.metrics import Metric, read_metrics
from twinlib.selection.search.results import Outcome, report_failures, tabulate
from twinlib.selection.search.rows import (
    countable,
    is_dask_frame,
    row_taker,
    take_params,
    take_rows,
    with_eager_answers,
)
from twinlib.selection.search.scoring import Part
from twinlib.selection.search.splits import (
    OnLabelledRows,
    Split,
    draw_splits,
    labelled_part,
    labelled_positions,
    take_labels,
)


class TwinSearchCV(Stored, GridSearchCV):
    """``GridSearchCV`` for twin models: the same folds, scores and results, much sooner.

    On each fold, earlier pipeline steps are fitted once, features and moments are formed once
    per kernel setting, and each distinct plane is solved once. :ref:`ch-choosing-parameters`
    derives the shortcuts. These are then scored for all candidates at once:

    - every scorer name that comes from a confusion matrix, and ``twinlib.g_mean_scorer``;
    - ``"roc_auc"`` and ``"average_precision"``;
    - ``"r2"``, and the mean squared, root mean squared and mean absolute errors.

    Any other name, or scorer from ``make_scorer``, costs one call of its metric per candidate. A
    function of ``(estimator, X, y)`` gets each fitted candidate, which it must not change, and
    the scored rows in memory.

    Scores equal those of ``GridSearchCV``, unless a row lies within rounding (or a hinge
    solver's ``tol``) of a boundary, or of another row that it is ranked against. The times in
    ``cv_results_`` are each candidate's share of the common work. Where the planes have millions
    of coefficients in all, candidates run in smaller batches, which bounds the memory but shares
    less work. Rows whose label is the model's ``unlabelled_label`` are in every training fold,
    and in no score.

    The search falls back on ``GridSearchCV``, with a :class:`SearchFallbackWarning`, for other
    estimators, a subclass of ``Pipeline``, callbacks, metadata routing, and a model that
    overrides any inherited method other than ``plane`` and its tags.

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
        Why no work could be shared, or None if it was.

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
        with all_or_nothing(self):
            if not (reason := reason_to_fall_back(self, [])):
                # GridSearchCV checks the constructor's values before it reads any rows.
                with suppress(_Read):
                    super().fit(_Unreadable())
            candidates = list(ParameterGrid(self.param_grid))
            varied = variations(self.estimator, candidates)
            estimators = [variation.estimator for variation in varied]
            X, y = countable(X), in_memory(y)
            label = unlabelled_label(estimators, y)
            params = {name: in_memory(value) for name, value in params.items()}
            if reason := reason or reason_to_fall_back(self, estimators):
                message = f"TwinSearchCV fits every candidate from scratch, because {reason}."
                warnings.warn(message, SearchFallbackWarning, stacklevel=2)
                self._fit_each(X, y, params, label)
            else:
                self._fit_together(X, y, params, label, candidates, list(map(plan, varied)))
            self.fallback_reason_ = reason
        return self

    def score(self, X: Any, y: Any = None, **params: Any) -> float:
        """Return the best estimator's score, by ``scoring``, on the rows that have a label."""
        label = unlabelled_label([getattr(self, "best_estimator_", None)], y, fitted=True)
        X, y, params = labelled_part(countable(X), y, params, label)
        search = self
        if is_dask_frame(X) and hasattr(self, "best_estimator_"):
            search = copy.copy(self)
            search.best_estimator_ = with_eager_answers(self.best_estimator_)
        return GridSearchCV.score(search, X, y, **params)

    def _fit_each(self, X: Any, y: Any, params: Parameters, label: Any) -> None:
        """Run the ordinary search, on folds and scorers that allow for unlabelled rows."""
        if is_dask_frame(X):
            raise TypeError(
                "The ordinary search cannot split a Dask frame. Pass X.to_dask_array(), or "
                "X.compute()."
            )
        if (labelled := labelled_positions(y, label)) is None:
            super().fit(X, y, **params)
            return
        X, y, groups = indexable(X, y, params.pop("groups", None))
        scorers = self._scorers(read_metrics(self.estimator, self.scoring))
        given = {"cv": self.cv, "scoring": self.scoring}
        self.cv: Any = draw_splits(self.cv, X, y, groups, labelled, is_classifier(self.estimator))
        self.scoring: Any = (
            {key: OnLabelledRows(scorer, label) for key, scorer in scorers.items()}
            if isinstance(scorers, dict)
            else OnLabelledRows(scorers, label)
        )
        super().fit(X, y, **params)
        self.__dict__.update(given, scorer_=scorers)

    def _fit_together(
        self,
        X: Any,
        y: Any,
        params: Parameters,
        label: Any,
        candidates: list[Parameters],
        preparations: list[Preparation],
    ) -> None:
        # A splitter's words for a bad y are less clear than the model's.
        if stratify := is_classifier(self.estimator):
            distinct_labels(labels_with_a_class(y, label)[0])
        else:
            as_response(*indexable(y))
        X, y, groups = indexable(X, y, params.pop("groups", None))
        for name in (name for name in params if name.endswith("sample_weight")):
            params[name] = as_weights(params[name], len(y))
        metrics = read_metrics(self.estimator, self.scoring)
        for metric in metrics.values():
            if params.get("sample_weight") is not None and not metric.takes_weights:
                message = f"The scoring {metric.scorer} does not support sample_weight."
                warnings.warn(message, stacklevel=3)
        labelled = labelled_positions(y, label)
        splits = draw_splits(self.cv, X, y, groups, labelled, stratify)

        fold = partial(self._fold, row_taker(X), y, params, labelled, metrics)
        jobs = [(i, split, shared) for i, split in enumerate(splits) for shared in preparations]
        is_parallel = effective_n_jobs(self.n_jobs) > 1 and len(jobs) > 1
        limit = one_blas_thread if is_parallel else nullcontext
        with limit():  # for workers that are threads; a process must set its own
            outcomes = Parallel(self.n_jobs, pre_dispatch=self.pre_dispatch)(
                delayed(_run)(fold(i, split), shared, limit)
                for i, split, shared in (tqdm(jobs, unit="fold") if self.verbose else jobs)
            )

        report_failures(outcomes, len(candidates) * len(splits), self.error_score)
        # A lone scorer may return a dict, and so name its own columns.
        found = (key for outcome in outcomes for _, key in outcome.scores)
        keys = list(dict.fromkeys(found if callable(self.scoring) else ()) or metrics)
        parts = ["test", "train"] if self.return_train_score else ["test"]
        self.n_splits_, self.scorer_ = len(splits), self._scorers(metrics)
        self.cv_results_ = tabulate(
            candidates, outcomes, len(splits), keys, parts, self.error_score
        )
        self._finish(X, y, params, keys)

    def _scorers(self, metrics: dict[str, Metric]) -> Any:
        """Return the scorer, or a dict of them if several were asked for."""
        scorers = {key: metric.scorer for key, metric in metrics.items()}
        return scorers if isinstance(self.scoring, list | tuple | dict) else scorers["score"]

    def _fold(
        self,
        take: Callable[[Array], Any],
        y: Any,
        params: Parameters,
        labelled: Array | None,
        metrics: dict[str, Metric],
        number: int,
        split: Split,
    ) -> Fold:
        def scored(name: str, index: Array) -> Part:
            if labelled is not None:
                index = index[np.isin(index, labelled)]
            weights = params.get("sample_weight")
            weights = None if weights is None else weights[index]
            labels = take_rows(y, index) if labelled is None else take_labels(y, index)
            return Part(name, partial(take, index), labels, weights)

        train, test = split
        parts = [scored("test", test)]
        if self.return_train_score:
            parts.append(scored("train", train))
        training = Part("train", partial(take, train), take_rows(y, train), None)
        outcome = Outcome(number, raises=self.error_score == "raise")
        return Fold(training, parts, take_params(params, train, len(y)), metrics, outcome)

    def _finish(self, X: Any, y: Any, params: Parameters, keys: list[str]) -> None:
        """Set the attributes that ``GridSearchCV`` documents, and that its other methods read."""
        results = self.cv_results_
        self.multimetric_ = isinstance(self.scorer_, dict) or keys != ["score"]
        if self.multimetric_ and not self.refit:
            return
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("best_index_ returned is not an integer")
            if not 0 <= int(self.best_index_) < len(results["params"]):
                raise IndexError("best_index_ index out of range")
        else:
            key = self.refit if self.multimetric_ else "score"
            if key not in keys:
                raise ValueError(
                    f"For multi-metric scoring, the parameter refit must be one of {keys}, a "
                    f"callable or False. Got {self.refit!r} instead."
                )
            self.best_index_ = results[f"rank_test_{key}"].argmin()
            self.best_score_ = results[f"mean_test_{key}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
            if isinstance(best, Pipeline) and hasattr(X, "copy"):
                X = X.copy()  # a step may work in place
            started = time.perf_counter()
            self.best_estimator_ = best.fit(X, y, **params)
            self.refit_time_ = time.perf_counter() - started
            self.__dict__.pop("feature_names_in_", None)
            if hasattr(best, "feature_names_in_"):
                self.feature_names_in_ = best.feature_names_in_


def _run(fold: Fold, preparation: Preparation, limit: Callable[[], Any]) -> Outcome:
    with limit():
        return fold.run(preparation)


class _Read(Exception):
    """Raised when ``_Unreadable`` rows are read."""


class _Unreadable:
    """Rows that stop a fit as soon as it looks at them."""

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _Read
