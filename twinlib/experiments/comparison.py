"""Run every model on every data set."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import check_array, indexable
from tqdm import tqdm

from twinlib import datasets
from twinlib.arrays import Array
from twinlib.experiments.entrants import (
    read_entrants,
    shared_pairwise,
    shared_task,
    shared_unlabelled_label,
)
from twinlib.experiments.fingerprint import UnidentifiableError, fingerprint
from twinlib.experiments.folds import Dataset, Folds, draw_folds, without_unlabelled
from twinlib.experiments.metrics import metric_columns, named_scorers
from twinlib.experiments.noise import Noise, named_levels
from twinlib.experiments.trial import Record, Trial

_PROTOCOLS = ("nested", "best-on-grid")
_SCALERS = {"standard": StandardScaler(), "minmax": MinMaxScaler()}


def compare(
    models: Mapping[str, Any],
    data: str | Iterable[str] | Mapping[str, tuple[Any, Any] | tuple[Any, Any, Any]],
    *,
    protocol: Literal["nested", "best-on-grid"] = "nested",
    cv: Any = 5,
    inner_cv: Any = 3,
    scoring: Any = "auto",
    scaler: str | BaseEstimator | None = "standard",
    noise: Noise | Sequence[Noise | None] | Mapping[Any, Noise | None] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    cache: str | PathLike[str] | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Tune and score classifiers, or regressors, on several data sets, all on the same folds.

    twinlib's models are tuned by :class:`~twinlib.TwinSearchCV`, and others by ``GridSearchCV``.
    Of tied candidates, the first in ``ParameterGrid``'s order wins. See :numref:`ch-comparing`.

    If a model has an ``unlabelled_label``, or is a :class:`~twinlib.LapTSVM` that takes -1 as one,
    the rows with that label are never scored. They join every training fold of each such model,
    and of ``LabelSpreading``, ``LabelPropagation`` and ``SelfTrainingClassifier``, for which the
    label must be -1. Any other model would take them for a class, so it gets the fold's labelled
    rows alone.

    If the models have ``kernel="precomputed"``, each X is the n × n kernel matrix of its rows, and
    every fold takes the columns of its training rows. That needs ``scaler=None``, and noise may
    change only the labels.

    Parameters
    ----------
    models : dict
        From a name to a scikit-learn model or pipeline, or to a pair ``(model, grid)``.
        A grid is what ``GridSearchCV`` takes, or a function from a data set's X to one, for
        settings such as a kernel width that depends on the number of columns.
    data : str, list of str, or dict
        Names of shipped data sets, or a dict from a name to ``(X, y)`` or ``(X, y, groups)``.
        Groups go to the splitters of both ``cv`` and ``inner_cv``, and folds that are given as a
        number keep each group whole.
    protocol : {"nested", "best-on-grid"}, default="nested"
        ``"nested"`` tunes inside each training fold, so the test rows play no part in the choice.
        ``"best-on-grid"`` reports the candidate with the best mean over the test folds. Papers
        often do that. It is cheaper, and it flatters, the more so the larger the grid.
    cv : int, splitter or iterable of splits, default=5
        The folds that are scored. A number means shuffled folds, stratified by class. For repeats,
        pass a ``RepeatedStratifiedKFold``. They are drawn once per data set.
    inner_cv : int or splitter, default=3
        The folds that the nested protocol tunes on.
    scoring : str, callable, list, dict or None, default="auto"
        A scikit-learn scorer, a list of scorers' names, or a dict from your own names to scorers.
        Models are tuned by the first, and scored by all. ``"auto"`` is ``"accuracy"``, or for
        regressors ``"neg_root_mean_squared_error"``. None is the model's own ``score``. Give a
        function that returns a negated error a name that starts with ``neg_``.
    scaler : {"standard", "minmax"}, transformer or None, default="standard"
        Fitted to the training rows of each fold, inner ones included. Pass None if the models
        are pipelines that prepare their own columns, and ``MaxAbsScaler()`` for sparse data.
    noise : callable, list or dict, optional
        Spoils each training fold before scaling and tuning, in the same way for every model. Test
        rows and unlabelled rows stay clean. It maps ``(X, y, seed)`` to a new ``(X, y)``, as
        :class:`LabelNoise` and :class:`Outliers` do. Nested protocol only. With groups, it must
        keep the rows in order.

        Several levels run on the same folds. List them, with None for no noise, as in
        ``[None, LabelNoise(0.1), Outliers(0.1)]``, and they are named "clean", "10% wrong labels"
        and "10% outliers". A dict gives them your own names, which are strings or numbers.
    random_state : int, default=0
        Seeds the noise, and folds that are given as a number. Models keep their own seeds.
    n_jobs : int, optional
        How many trials joblib runs at once. A trial is one model on one data set at one level.
    cache : path, optional
        A folder that keeps each finished trial, so that a study can resume or grow. A trial is
        rerun if its data, folds, grid, parameters or settings change, or the release of its
        model's package, or the code of your own classes and functions, in a notebook or a file.
        What cannot be identified, such as code that holds a lock or imports as it runs, is rerun
        every time, with a warning. A file that a library reads for you, and a
        patch to a library, are not watched. The folder holds pickles, so use only one that you
        trust. None and ``""`` mean no cache.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        A row per ``dataset``, ``model`` and ``fold``, in the order given, with these columns:

        - ``noise``: the level's name, if ``noise`` is a list or a dict. A fold has a row for each.
        - ``score``: the first scorer's value on the test rows. Higher is always better, so an
          error is negative here. ``metric`` is that scorer's name.
        - One for each scorer, under its name. An error has two, such as
          ``neg_mean_absolute_error`` and the positive ``mean_absolute_error``.
        - ``params``: the chosen candidate.
        - ``fit_time``: the seconds for one fit of the chosen model alone. ``search_time`` is the
          fold's part of the tuning.
        - ``n_train`` and ``n_test``: the counts of labelled rows.
        - ``protocol``, and the ``task``, which is "classification" or "regression".

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from twinlib import LSTWSVM
    >>> from twinlib.experiments import compare
    >>> models = {"twin": (LSTWSVM(), {"c1": [0.25, 1, 4]}), "SVC": (SVC(), {"C": [1, 10]})}
    >>> results = compare(models, ["iris", "wine"], cv=3, progress=False)
    >>> len(results), list(results.columns[:5])
    (12, ['dataset', 'model', 'fold', 'score', 'params'])

    Regressors, with two metrics:

    >>> from sklearn.linear_model import Ridge
    >>> scoring = {"RMSE": "neg_root_mean_squared_error", "R2": "r2"}
    >>> results = compare({"ridge": Ridge()}, "auto_mpg", scoring=scoring, progress=False)
    >>> list(results.columns[-3:])
    ['neg_RMSE', 'R2', 'RMSE']
    """
    entrants = read_entrants(models)
    task = shared_task(entrants)
    scorers = named_scorers(scoring, task)
    levels, pairwise = named_levels(noise), shared_pairwise(entrants)
    _check_settings(protocol, levels, inner_cv, random_state)
    if pairwise and scaler is not None:
        raise ValueError("A precomputed kernel must not be scaled by column. Pass scaler=None.")
    if isinstance(scaler, str):
        if scaler not in _SCALERS:
            raise ValueError(
                f"scaler must be 'standard', 'minmax', a transformer or None, not {scaler!r}."
            )
        scaler = _SCALERS[scaler]
    cv = list(cv) if isinstance(cv, Iterator) else cv
    cache = cache or None  # joblib would take "" for the working folder
    settings = scaler, task, scorers, protocol == "nested", inner_cv, random_state, pairwise

    entries, jobs = [], []
    cached_run = joblib.Memory(cache, verbose=0).cache(_run, ignore=["names", "trial", "problem"])
    for dataset, rows in _load(data).items():
        if pairwise:
            rows = rows._replace(X=_kernel_matrix(rows.X, dataset))
        if scaler in _SCALERS.values():
            _require_scalable(rows.X, scaler, dataset)
        label = shared_unlabelled_label(entrants, rows.y)
        whole = rows, draw_folds(cv, rows, task, label, random_state)
        supervised = without_unlabelled(*whole, label, pairwise)
        problem_key = cache and _key((whole, label), f"The data set {dataset!r}")
        for entrant in entrants:
            name, grids = entrant.name, entrant.grids(rows.X)
            takes_unlabelled = entrant.takes_unlabelled(label, rows.y)
            problem, own_label = (whole, label) if takes_unlabelled else (supervised, None)
            candidates = list(ParameterGrid(grids))
            for level, spoil in levels.items():
                trial = Trial(entrant.model, grids, own_label, *settings, spoil)
                trial_key = problem_key and _key(trial, f"The model {name!r}, with its settings,")
                run, key = cached_run if trial_key else _run, (problem_key, trial_key)
                names = {"dataset": dataset, "model": name}
                names |= {} if level is None else {"noise": level}
                entries.append((names, candidates))
                jobs.append(joblib.delayed(run)(key, names, trial, problem))

    finished = joblib.Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    finished = tqdm(finished, total=len(jobs), unit="trial", disable=not progress)
    metric = next(iter(scorers))
    return pd.DataFrame(
        {
            **names,
            "fold": record.fold,
            "score": record.scores[metric],
            "params": dict(candidates[record.candidate]),
            "fit_time": record.fit_time,
            "search_time": record.search_time,
            "n_train": record.n_train,
            "n_test": record.n_test,
            "protocol": protocol,
            "task": task,
            "metric": metric,
            **metric_columns(record.scores),
        }
        for records, (names, candidates) in zip(finished, entries, strict=True)
        for record in records
    )


def _key(value: object, subject: str) -> str | None:
    """Return what the cache knows a value by, or warn that it cannot be cached."""
    try:
        return fingerprint(value)
    except UnidentifiableError as error:
        message = f"{subject} is not cached, since a change to it could go unseen: {error}."
        warnings.warn(message, stacklevel=3)
        return None


def _run(
    key: object, names: dict[str, Any], trial: Trial, problem: tuple[Dataset, Folds]
) -> list[Record]:
    """Run one trial. The cache knows it by ``key`` alone."""
    try:
        return trial.run(*problem)
    except Exception as error:
        where = "While running the model {model!r} on the data set {dataset!r}"
        where += ", at the noise level {noise!r}." if "noise" in names else "."
        error.add_note(where.format(**names))
        raise


def _check_settings(protocol: str, levels: dict[Any, Any], inner_cv: object, seed: object) -> None:
    if protocol not in _PROTOCOLS:
        raise ValueError(f"protocol must be one of {_PROTOCOLS}, not {protocol!r}.")
    if not (isinstance(inner_cv, int | np.integer) or hasattr(inner_cv, "split")):
        raise TypeError("inner_cv must be a number or a splitter, since each fold has other rows.")
    if protocol != "nested" and any(noise is not None for noise in levels.values()):
        raise ValueError('noise needs protocol="nested": "best-on-grid" tunes on clean test rows.')
    if not isinstance(seed, int | np.integer):
        raise TypeError("random_state must be an integer, so that all models get the same folds.")


def _require_scalable(X: Any, scaler: BaseEstimator, dataset: str) -> None:
    """Explain a named scaler's failure, since the caller may not know that there is one."""
    try:
        clone(scaler).fit(X)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"compare scales every data set, and {scaler} cannot read {dataset!r} ({error}). Pass "
            "scaler=None if the models prepare their own columns, or a transformer that can."
        ) from error


def _kernel_matrix(X: Any, dataset: str) -> Array:
    matrix = check_array(X)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"The models take a precomputed kernel, so X must be square, but that of {dataset!r} "
            f"has the shape {matrix.shape}."
        )
    return matrix


def _load(data: Any) -> dict[str, Dataset]:
    if not isinstance(data, Mapping):
        names = [data] if isinstance(data, str) else list(data)
        if not all(isinstance(name, str) for name in names):
            raise TypeError("data must list shipped sets by name, or be a dict {name: (X, y)}.")
        data = {name: datasets.load(name) for name in names}
    if not data:
        raise ValueError("data must hold at least one data set.")
    for name, entry in data.items():
        if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
            raise TypeError(f"The data set {name!r} must be a pair (X, y), or (X, y, groups).")
    return {name: Dataset(*indexable(*entry, None)[:3]) for name, entry in data.items()}
