"""Turn codes into columns that a distance can use: one-hot and target encodings.

Each is kept as a lookup table, which is quick for one row, and which a stored model can read under
any later scikit-learn.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from twinlib.arrays import Array, Matrix
from twinlib.selection.auto.columns import MANY_LEVELS
from twinlib.selection.auto.observations import Observations

# Plain data: a "source" column, its sorted "values", a "table" with a row for each, and whether
# that "replaces" the column. Any other value gives zeros.
Lookup = dict[str, Any]

# A target encoding has a column for each class, or so many random projections of those.
MOST_TARGETS = 64
# Of a high-cardinality category, only the common levels are one-hot encoded too. Beside a target
# encoding, a rare level's indicator would leak the label.
MOST_INDICATORS, FEWEST_ROWS = 24, 10
# A numeric column of many values is target-encoded too, if its leave-one-out log likelihood as a
# category beats that of its quantile bins by this much per row.
MANY_VALUES, CODE_GAIN, BINS = 64, 0.01, 16


def encode(X: Matrix, lookups: list[Lookup]) -> Matrix:
    """Return the columns of X that are amounts, and then each lookup's."""
    if not lookups:
        return X
    kept = _kept(X.shape[1], lookups)
    return np.hstack([X[:, kept], *(_look_up(X, lookup) for lookup in lookups)])


def origins(n_encoded: int, lookups: list[Lookup]) -> tuple[Array, Array]:
    """Return each encoded column's column of X, and its *feature*: one amount, or one lookup."""
    widths = [lookup["table"].shape[1] for lookup in lookups]
    kept = _kept(n_encoded - sum(widths) + sum(lookup["replaces"] for lookup in lookups), lookups)
    columns, widths = [*kept, *(lookup["source"] for lookup in lookups)], [1] * len(kept) + widths
    return np.repeat(columns, widths), np.arange(len(widths)).repeat(widths)


def one_hot(X: Array, j: int) -> Lookup:
    """Give each common level of a category an indicator column."""
    values, counts = np.unique(X[:, j], return_counts=True)
    n_common = max(MANY_LEVELS, int(np.sum(counts >= FEWEST_ROWS)))
    width = min(n_common + 1, MOST_INDICATORS)  # The rare levels have the last column.
    encoder = OneHotEncoder(drop="if_binary", max_categories=width, sparse_output=False)
    table = encoder.set_output(transform="default").fit(X[:, [j]]).transform(values[:, None])
    return {"source": j, "values": values, "table": table, "replaces": True}


def cross_fit(
    rows: Observations, one_hots: list[Lookup], folds: Array
) -> tuple[Matrix, list[Lookup]]:
    """Add target encodings. Return the encoded training rows, and all the lookups for new ones.

    A row's own target encoding comes from the other folds alone, or it would leak its label.
    """
    X, lookups, categories = rows.X, list(one_hots), {one["source"] for one in one_hots}
    labels, weights, blocks = rows.codes, rows.weights / rows.weights.mean(), [encode(X, lookups)]
    for j, column in enumerate(() if sparse.issparse(X) else X.T):
        if len(np.unique(column)) > MANY_LEVELS if j in categories else _is_code(column, labels):
            values, level = np.unique(column, return_inverse=True)
            table = _target_encoding(level, labels, weights)
            lookups.append({"source": j, "values": values, "table": table, "replaces": False})
            blocks.append(np.zeros((len(rows), table.shape[1])))
            for fold in np.unique(folds):
                own = (folds == fold) & ~np.isnan(column)  # NaN matches no value
                others = _target_encoding(level, labels, weights * (folds != fold))
                blocks[-1][own] = others[level[own]]
    return np.hstack(blocks) if len(blocks) > 1 else blocks[0], lookups


def _target_encoding(level: Array, labels: Array, weights: Array) -> Array:
    """Give each level its classes' weighted frequencies, smoothed by one row, less the usual."""
    counts = sparse.csr_array((weights, (level, labels)))
    n_classes = counts.shape[1]
    if n_classes > MOST_TARGETS:
        targets = np.random.default_rng(0).normal(size=(n_classes, MOST_TARGETS))
    else:  # Of two classes, one column says it all.
        targets = np.eye(n_classes)[:, int(n_classes == 2) :]
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + n_classes) @ targets
    return (counts @ targets + usual) / (counts.sum(axis=1)[:, None] + 1) - usual


def _is_code(column: Array, labels: Array) -> bool:
    """Whether numbers name things, as a school's number does, and are not just amounts."""
    usual = np.bincount(labels)[labels] / len(labels)

    def likelihood(levels: Array) -> float:  # of each label, from the other rows of its level
        alike = _n_equal(levels * (labels.max() + 1) + labels) - 1
        return float(np.log((alike + usual) / _n_equal(levels)).mean())

    _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
    if len(counts) <= MANY_VALUES:  # the kernel can tell so few values apart
        return False
    ranks = (counts.cumsum() - counts)[level]
    as_amounts = max(likelihood(ranks * BINS // len(ranks)), np.log(usual).mean())
    return bool(likelihood(level) > as_amounts + CODE_GAIN)


def _n_equal(keys: Array) -> Array:
    _, place, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[place]


def _kept(n_columns: int, lookups: list[Lookup]) -> Array:
    return np.delete(np.arange(n_columns), [one["source"] for one in lookups if one["replaces"]])


def _look_up(X: Array, lookup: Lookup) -> Array:
    column, values = X[:, lookup["source"]], lookup["values"]
    place = values[:-1].searchsorted(column)
    return lookup["table"][place] * (values[place] == column)[:, None]
