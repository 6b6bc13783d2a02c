"""Gather the folds' results into ``cv_results_``, and report their failures."""

import time
import warnings
from collections import Counter, defaultdict
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from twinlib.selection.search.candidates import Parameters

Entries = list[tuple[Any, Any]]  # (candidates, their values)


class FoldResults:
    """Some candidates' times, scores and failures on one fold.

    Errors are kept as text, since not every exception can travel back from a worker.
    """

    def __init__(self, fold: int, error_score: Any) -> None:
        self.fold, self.error_score = fold, error_score
        self.times: dict[str, Entries] = defaultdict(list)
        self.scores: dict[tuple[str, str], Entries] = defaultdict(list)  # by (subset, metric)
        self.refusals: dict[int, str] = {}  # why a candidate could not be fitted with the others
        self.fit_errors: dict[int, str] = {}
        self.scoring_errors: list[str] = []
        self.clock = 0.0  # when the time that is not yet charged began

    def charge(self, column: str, candidates: list[int]) -> None:
        """Divide the time since the last charge equally between the candidates."""
        started, self.clock = self.clock, time.perf_counter()
        self.times[column].append((candidates, (self.clock - started) / len(candidates)))

    def refuse(self, candidates: list[int], why: Exception) -> None:
        """Record that these candidates must be fitted alone, and the time lost on them."""
        self.refusals |= dict.fromkeys(candidates, str(why))
        self.charge("fit_time", candidates)

    def described(self, error: Exception) -> str:
        """Return the error of a fit or a scorer as text, unless ``error_score`` says to raise."""
        if self.error_score == "raise":
            raise error
        return f"{type(error).__name__}: {error}"


def report_failures(folds: list[FoldResults], n_fits: int, error_score: Any) -> None:
    """Warn if some fits or scores failed, and raise if all the fits did."""
    if errors := [error for results in folds for error in results.scoring_errors]:
        summary = f"Scoring failed, so {len(errors)} scores are set to {error_score}."
        warnings.warn(summary + _tally(errors), stacklevel=4)
    errors = [error for results in folds for error in results.fit_errors.values()]
    if len(errors) == n_fits:
        kind = MemoryError if errors[0].startswith("MemoryError") else ValueError
        raise kind(f"All the {n_fits} fits failed.{_tally(errors)}")
    if errors:
        summary = f"{len(errors)} fits failed out of a total of {n_fits}, and score {error_score}."
        warnings.warn(summary + _tally(errors), FitFailedWarning, stacklevel=4)


def _tally(errors: list[str]) -> str:
    return "".join(f"\n{count} failed with {cause}" for cause, count in Counter(errors).items())


def first_refusal(folds: list[FoldResults]) -> str | None:
    """Say why work was not shared, unless the only refused candidates fail on their own too."""
    reasons = (why for f in folds for i, why in f.refusals.items() if i not in f.fit_errors)
    return next((f"their shared fit raised {why.rstrip('.')}" for why in reasons), None)


def tabulate(
    candidates: list[Parameters],
    folds: list[FoldResults],
    n_splits: int,
    keys: list[str],
    subsets: list[str],
    error_score: Any,
) -> dict[str, Any]:
    """Return ``cv_results_``, with a score for each metric's key on each subset."""
    shape, missing = (len(candidates), n_splits), np.nan if error_score == "raise" else error_score
    times = {name: np.zeros(shape) for name in ("fit_time", "score_time")}
    scores = {(name, key): np.full(shape, missing, float) for key, name in product(keys, subsets)}
    for results in folds:
        for name, table in times.items():
            for index, values in results.times[name]:
                table[index, results.fold] += values
        for column, table in scores.items():
            for index, values in results.scores[column]:
                table[index, results.fold] = values
            table[list(results.fit_errors), results.fold] = missing

    columns: dict[str, Any] = {}
    for name, table in times.items():
        columns |= {f"mean_{name}": table.mean(axis=1), f"std_{name}": table.std(axis=1)}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        columns[f"param_{name}"] = _parameter_column(candidates, name)
    columns["params"] = candidates
    for (subset, key), table in scores.items():
        name, means = f"{subset}_{key}", table.mean(axis=1)
        columns |= {f"split{fold}_{name}": values for fold, values in enumerate(table.T)}
        columns |= {f"mean_{name}": means, f"std_{name}": table.std(axis=1)}
        if not np.isfinite(means).all():
            message = f"One or more of the {subset} scores are non-finite: {means}"
            warnings.warn(message, stacklevel=4)
        if subset == "test":
            ranks = rankdata(-np.nan_to_num(means, nan=-np.inf), method="min")
            columns[f"rank_{name}"] = ranks.astype(np.int32)
    return columns


def _parameter_column(candidates: list[Parameters], name: str) -> np.ma.MaskedArray:
    index = [i for i, candidate in enumerate(candidates) if name in candidate]
    values = [candidates[i][name] for i in index]
    numeric = all(isinstance(value, float | int | np.number | np.bool_) for value in values)
    filled = np.array(values) if numeric else np.fromiter(values, object)
    column = np.ma.masked_all(len(candidates), filled.dtype)
    column[index] = filled
    return column
