"""The book's one standard for saying that a model beats another."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from twinlib.experiments.intervals import gaps_by_dataset, mean_gap, student_interval
from twinlib.experiments.levels import split_levels


def judge(
    comparisons: Mapping[Hashable, Any],
    column: str = "score",
    *,
    useful: float = 1.0,
    unit: float = 0.01,
    level: float = 0.95,
) -> pd.DataFrame:
    """Give each paired comparison an interval and a verdict, allowing for how many there are.

    The intervals hold all together at ``level``, by Bonferroni's correction. The verdict is
    "better" if the interval lies above zero, and "worse" if it lies below. Otherwise it is
    "no useful gain" if the interval ends below ``useful``, and "too little data" if it does not.

    Explained in :numref:`ch-comparing`.

    Parameters
    ----------
    comparisons : mapping
        From a row's name to ``(results, model, rival)``, where ``results`` is what
        :func:`compare` returns, at one level of noise. Several data sets go to :func:`mean_gap`,
        and one to :func:`gaps_by_dataset`. In place of the tuple, give an array of paired
        differences that are independent, such as one for each draw of synthetic data.
    column : str, default="score"
        The metric whose values are subtracted. Higher must be better.
    useful : float, default=1
        The smallest gain that would matter, in units of ``unit``. Choose it beforehand.
    unit : float, default=0.01
        The unit of the table. The default gives accuracies in percentage points.
    level : float, default=0.95
        The confidence that all the intervals hold.

    Returns
    -------
    DataFrame
        A row for each comparison, with its ``gap``, ``low``, ``high`` and ``verdict``.

    Examples
    --------
    >>> judge({"new - old": [0.031, 0.022, 0.040, 0.027]}).round(1)
               gap  low  high verdict
    new - old  3.0  1.8   4.2  better
    """
    if not comparisons:
        raise ValueError("judge needs at least one comparison.")
    if not (0 < level < 1 and unit > 0 and useful >= 0):
        raise ValueError("level must lie between 0 and 1, unit above 0, and useful at 0 or above.")
    each = 1 - (1 - level) / len(comparisons)
    rows = {name: _interval(name, pair, column, each) for name, pair in comparisons.items()}
    table = pd.DataFrame(rows).T / unit
    cases = [table["low"] > 0, table["high"] < 0, table["high"] < useful]
    verdicts = np.select(cases, ["better", "worse", "no useful gain"], "too little data")
    return table.assign(verdict=verdicts)


def _interval(name: Hashable, comparison: Any, column: str, level: float) -> pd.Series:
    if isinstance(comparison, tuple) and isinstance(next(iter(comparison), None), pd.DataFrame):
        results, model, rival = comparison
        if len(split_levels(results)) > 1:
            raise ValueError(f"{name!r} holds several levels of noise. Give each its own row.")
        if results["dataset"].nunique() > 1:
            return mean_gap(results, model, rival, column, level=level)
        return gaps_by_dataset(results, model, rival, column, level=level).iloc[0]
    differences = np.asarray(comparison, dtype=float)
    if differences.ndim != 1 or len(differences) < 2 or not np.isfinite(differences).all():
        raise ValueError(f"{name!r} needs (results, model, rival), or two or more finite gaps.")
    return student_interval(pd.Series(differences), 0.0, level, abs(differences).max())
