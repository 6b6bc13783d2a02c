"""Turn codes into columns that a distance can use: indicators, and shares of the classes.

scikit-learn's encoders learn them. Their answers are kept as lookup tables, which are many times
quicker for one row, and which a stored model can read under any later scikit-learn.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder, TargetEncoder

from twinlib.arrays import Array, Matrix, slices
from twinlib.selection.auto.cells import Column, sources
from twinlib.selection.auto.observations import Observations

# Plain data: a "source" column, its sorted "values", a "table" with a row for each, and whether
# that "replaces" the column. Any other value gives zeros.
Lookup = dict[str, Any]

# A category of many levels is described by their shares of the commonest classes.
MANY_LEVELS, MOST_SHARES = 10, 64
# Only its common levels have indicators too. Beside a share, a rare one's would hint at the label.
MOST_INDICATORS, FEWEST_ROWS = 24, 10
# Numbers of many values are codes if each says this much more of the class than so many ranges do.
MANY_VALUES, CODE_GAIN, RANGES = 64, 0.01, 16


def encode(X: Matrix, lookups: list[Lookup]) -> Matrix:
    """Return the columns of X that are amounts, and then each lookup's."""
    if not lookups:
        return X
    return np.hstack([X[:, _kept(X, lookups)], *(_look_up(X, lookup) for lookup in lookups)])


def origins(X: Matrix, lookups: list[Lookup]) -> tuple[Array, Array]:
    """Return each encoded column's column of X, and its *factor*: one amount, or one lookup."""
    kept = _kept(X, lookups)
    widths = [1] * len(kept) + [lookup["table"].shape[1] for lookup in lookups]
    columns = np.array([*kept, *(lookup["source"] for lookup in lookups)])
    return columns.repeat(widths), np.arange(len(widths)).repeat(widths)


def learn_indicators(X: Matrix, columns: list[Column]) -> list[Lookup]:
    """Give each category's common levels a column each (one-hot encoding)."""
    lookups = []
    for j, source in enumerate(sources(columns, X) if columns else ()):
        if columns[source]["kind"] == "category":
            values = np.unique(X[:, j])
            encoder = OneHotEncoder(drop="if_binary", max_categories=MOST_INDICATORS)
            encoder.set_params(min_frequency=FEWEST_ROWS if len(values) > MANY_LEVELS else None)
            table = encoder.fit(X[:, [j]]).transform(values[:, None]).toarray()
            lookups.append({"source": j, "values": values, "table": table, "replaces": True})
    return lookups


def with_shares(
    rows: Observations, indicators: list[Lookup], folds: Array
) -> tuple[Matrix, list[Lookup]]:
    """Encode the training rows with class shares too (target encoding). Return all the lookups.

    A row's own shares come from the other folds alone, or they would give its label away.
    """
    X, encoded = rows.X, encode(rows.X, indicators)
    labels = (-rows.totals).argsort(kind="stable").argsort().clip(max=MOST_SHARES - 1)[rows.codes]
    categories = {lookup["source"] for lookup in indicators}
    chosen = [
        j
        for j, column in enumerate(() if sparse.issparse(X) else X.T)
        if (len(np.unique(column)) > MANY_LEVELS if j in categories else _is_code(column, labels))
    ]
    if not chosen:
        return encoded, indicators
    blocks, n_labels = [], int(labels.max()) + 1
    for fold in np.unique(folds):
        own, is_other = X[folds == fold], folds != fold
        lookups = _learn_shares(X[is_other], chosen, labels[is_other], n_labels)
        blocks.append(np.hstack([_look_up(own, lookup) for lookup in lookups]))
    shares = np.vstack(blocks)[folds.argsort(kind="stable").argsort()]
    lookups = _learn_shares(X, chosen, labels, n_labels)
    return np.hstack([encoded, shares]), indicators + lookups


def _learn_shares(X: Array, chosen: list[int], labels: Array, n_labels: int) -> list[Lookup]:
    """Return how far each value's shares are from the usual ones, shrunk by one row."""
    # A row of gaps in each class keeps the class in a fold that lacks it. A gap matches no value.
    X = np.vstack([X[:, chosen], np.full((n_labels, len(chosen)), np.nan)])
    encoder = TargetEncoder(smooth=1.0).fit(X, np.append(labels, range(n_labels)))
    width = len(encoder.encodings_) // len(chosen)
    tables = [np.transpose(encoder.encodings_[part]) for part in slices(width * len(chosen), width)]
    return [
        {"source": j, "values": values, "table": table - encoder.target_mean_, "replaces": False}
        for j, values, table in zip(chosen, encoder.categories_, tables, strict=True)
    ]


def _is_code(column: Array, labels: Array) -> bool:
    """Whether numbers name things, as a school's number does, and are not just amounts."""
    usual = np.bincount(labels)[labels] / len(labels)

    def likelihood(levels: Array) -> float:  # of each label, from the other rows of its level
        alike = _n_equal(levels * MOST_SHARES + labels) - 1
        return float(np.log((alike + usual) / _n_equal(levels)).mean())

    ranks = np.sort(column).searchsorted(column)
    if len(np.unique(ranks)) <= MANY_VALUES:  # the kernel can tell so few values apart
        return False
    as_amounts = max(likelihood(ranks * RANGES // len(ranks)), np.log(usual).mean())
    return bool(likelihood(ranks) > as_amounts + CODE_GAIN)


def _n_equal(keys: Array) -> Array:
    return np.bincount(keys)[keys]


def _kept(X: Matrix, lookups: list[Lookup]) -> Array:
    return np.delete(np.arange(X.shape[1]), [one["source"] for one in lookups if one["replaces"]])


def _look_up(X: Array, lookup: Lookup) -> Array:
    column, values = X[:, lookup["source"]], lookup["values"]
    place = values[:-1].searchsorted(column)
    return lookup["table"][place] * (values[place] == column)[:, None]
