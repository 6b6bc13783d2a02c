"""The stages by which AutoTwinSVM turns a raw table into scaled rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from twinlib.arrays import Array
from twinlib.selection.auto import cells, encoding
from twinlib.selection.auto.groups import group_copies
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.oversampling import find_interpolated
from twinlib.selection.auto.scaling import Scaler

# Class shares are learnt in folds of whole groups.
SHARE_FOLDS = 5


class Prepared(NamedTuple):
    """Scaled rows, the scaler for new ones, and where each scaled column is from."""

    rows: Observations
    scaler: Scaler
    sources: Array  # (n_columns,), its column of the table
    factors: Array  # (n_columns,), its number, which all the columns of one lookup share


def prepare(X: Any, raw: Observations, names: Any, rng: np.random.Generator) -> Prepared:
    """Run the stages on the cells in ``raw``. X is the table, which may declare categories."""
    # Read.
    columns = cells.describe(X, raw.X, names)
    rows = replace(raw, X=cells.as_numbers(raw.X, columns, names))
    indicators = encoding.learn_indicators(rows.X, columns)

    # Group. Lines must stay straight here, so the scaler's asinh would not do.
    finite = encoding.encode(rows.X, indicators).copy()
    values = finite.data if sparse.issparse(finite) else finite
    np.nan_to_num(values.clip(-1e100, 1e100, out=values), copy=False)
    Z = StandardScaler(with_mean=not sparse.issparse(finite)).fit_transform(finite)
    real = np.flatnonzero(~find_interpolated(finite, Z, rows.codes, rng))
    rows = rows.standing_for_all(real)
    if len(np.unique(rows.groups)) == len(rows):
        rows = group_copies(rows, finite[real], Z[real], rng)

    # Encode and scale. A column that marks gaps is a factor of its own.
    groups = np.unique(rows.groups, return_inverse=True)[1]
    folds = rng.permutation(groups.max() + 1)[groups] % SHARE_FOLDS
    encoded, lookups = encoding.with_shares(rows, indicators, folds)
    scaler = Scaler.fit(encoded, columns, lookups)
    sources, factors = encoding.origins(rows.X, lookups)
    sources = cells.sources(columns, rows.X)[np.append(sources, sources[scaler.with_gaps])]
    factors = np.append(factors, factors[-1] + 1 + np.arange(len(scaler.with_gaps)))

    # An order of the rows' own keeps the table's order out of the later draws and rounding.
    scaled = scaler.scale(encoded)
    order = np.argsort(scaled @ np.sin(1 + np.arange(len(factors))), kind="stable")
    return Prepared(replace(rows, X=scaled)[order], scaler, sources, factors)
