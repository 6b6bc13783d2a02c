"""Compare models over many data sets, and report the result. Needs the ``experiments`` extra.

:func:`compare` returns a data frame with a row per fold. The tables, tests and diagram all read
that frame, or several of them joined by ``pandas.concat``.

If the frame's ``noise`` column holds several levels, each is read as a study of its own, since a
data set at two levels is not two independent sets. Every answer then has an outer index,
``noise``, and no test or interval is corrected for the number of levels. For one level, select its
rows. For one verdict on all levels, average over them first, so that each data set counts once::

    keys = ["dataset", "model", "fold", "task", "metric"]
    folds = results.groupby(keys, as_index=False, sort=False)
    averaged = folds.mean(numeric_only=True)
"""

from twinlib.experiments.comparison import compare
from twinlib.experiments.diagram import plot_critical_difference
from twinlib.experiments.intervals import gaps_by_dataset, mean_gap
from twinlib.experiments.latex import latex_parameter_table, latex_table
from twinlib.experiments.noise import LabelNoise, Outliers
from twinlib.experiments.parameters import parameter_table
from twinlib.experiments.ranks import (
    FriedmanTest,
    RankTests,
    friedman_test,
    holm_test,
    rank_tests,
    win_tie_loss,
)
from twinlib.experiments.results import mean_scores
from twinlib.experiments.tables import summary_table
from twinlib.experiments.verdicts import judge

__all__ = [
    "FriedmanTest",
    "LabelNoise",
    "Outliers",
    "RankTests",
    "compare",
    "friedman_test",
    "gaps_by_dataset",
    "holm_test",
    "judge",
    "latex_parameter_table",
    "latex_table",
    "mean_gap",
    "mean_scores",
    "parameter_table",
    "plot_critical_difference",
    "rank_tests",
    "summary_table",
    "win_tie_loss",
]
