"""Confidence intervals for the difference between two models."""

import numpy as np
import pandas as pd
from scipy import stats

from twinlib.experiments.levels import for_each_level
from twinlib.experiments.results import (
    DIGITS,
    complete,
    fold_values,
    mean_scores,
    require_models,
)


@for_each_level
def mean_gap(
    results: pd.DataFrame, model: str, rival: str, column: str = "score", *, level: float = 0.95
) -> pd.Series:
    """Return by how much one model outscores another, on average over the data sets.

    The interval is Student's, with each data set as one observation. It is not corrected for
    other comparisons.

    Parameters
    ----------
    results : DataFrame
        What :func:`compare` returns, for two or more data sets.
    model, rival : str
        The rival's score is subtracted from the model's.
    column : str, default="score"
        The metric whose values are subtracted.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    Series
        The difference, ``gap``, and the ``low`` and ``high`` ends of its interval. Several noise
        levels give a data frame, with a row for each.
    """
    differences = _differences(results, model, rival, column).groupby("dataset").mean()
    if len(differences) < 2:
        raise ValueError("mean_gap needs at least two data sets. For one, use gaps_by_dataset.")
    return student_interval(
        differences, 0.0, level, mean_scores(results, column)[model].abs().max()
    )


@for_each_level
def gaps_by_dataset(
    results: pd.DataFrame, model: str, rival: str, column: str = "score", *, level: float = 0.95
) -> pd.DataFrame:
    """Return by how much one model outscores another on each data set.

    Folds share training rows, so their scores are not independent. The intervals are widened
    for that, by Nadeau and Bengio's (2003) correction.

    Parameters
    ----------
    results : DataFrame
        What :func:`compare` returns, for two or more folds.
    model, rival : str
        The rival's score is subtracted from the model's.
    column : str, default="score"
        The metric whose values are subtracted.
    level : float, default=0.95
        The confidence level.

    Returns
    -------
    DataFrame
        For each data set, the difference, ``gap``, and its interval's ``low`` and ``high`` ends.
        Several noise levels give a row per level and data set.
    """
    by_dataset = _differences(results, model, rival, column).groupby("dataset", sort=False)
    if by_dataset.size().min() < 2:
        raise ValueError("gaps_by_dataset needs at least two folds of each data set.")
    ratio = mean_scores(results, "n_test")[model] / mean_scores(results, "n_train")[model]
    scale = mean_scores(results, column)[model].abs()
    rows = {
        name: student_interval(folds, ratio[name], level, scale[name]) for name, folds in by_dataset
    }
    return pd.DataFrame(rows).T


def _differences(results: pd.DataFrame, model: str, rival: str, column: str) -> pd.Series:
    scores = fold_values(results, column)
    require_models(scores, model, rival)
    complete(scores[[model, rival]])
    return scores[model] - scores[rival]


def student_interval(differences: pd.Series, ratio: float, level: float, scale: float) -> pd.Series:
    """Return Student's interval, without the digits that are rounding in scores of this scale.

    ``ratio`` is n_test / n_train in the corrected resampled t-test, and 0 in the plain one.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level!r}.")
    error = differences.std() * np.sqrt(1 / len(differences) + ratio)
    half_width = stats.t.ppf((1 + level) / 2, len(differences) - 1) * error
    ends = differences.mean() + pd.Series({"gap": 0.0, "low": -half_width, "high": half_width})
    decimals = DIGITS - int(np.ceil(np.log10(scale))) if 0 < scale < np.inf else DIGITS
    return ends.round(decimals) + 0.0  # Adding 0 turns -0 into 0.
