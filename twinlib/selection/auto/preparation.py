"""The stages by which AutoTwinSVM turns a table's cells into scaled rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twinlib.selection.auto import encoding
from twinlib.selection.auto.columns import Column, sources
from twinlib.selection.auto.groups import Duplicates, group_duplicates
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.oversampling import find_interpolated
from twinlib.selection.auto.scaling import Scaler

# Target encodings are cross-fitted, in folds of whole groups.
ENCODING_FOLDS = 5


class Prepared(NamedTuple):
    """Scaled rows, and the scaler for new ones."""

    rows: Observations  # all of them, for the final fit
    validated: Observations  # without those that an oversampler may have made
    scaler: Scaler
    duplicates: Duplicates | None  # None if the user has grouped the rows


def prepare(rows: Observations, columns: list[Column], rng: np.random.Generator) -> Prepared:
    """Group, encode and scale rows that have been read as numbers."""
    origins = sources(columns, rows.X.shape[1]) if columns else ()
    categories = [j for j, source in enumerate(origins) if columns[source]["kind"] == "category"]
    one_hots = [encoding.one_hot(rows.X, j) for j in categories]

    # Guess which rows would leak labels in validation.
    duplicates = None
    if len(np.unique(rows.groups)) == len(rows):
        duplicates = group_duplicates(rows, categories, rng)
        rows = duplicates.rows
    is_interpolated = find_interpolated(rows.X, rows.codes, rng)
    validated = rows.reweighted_subsample(np.flatnonzero(~is_interpolated))

    groups = np.unique(validated.groups, return_inverse=True)[1]
    folds = rng.permutation(groups.max() + 1)[groups] % ENCODING_FOLDS
    encoded, lookups = encoding.cross_fit(validated, one_hots, folds)
    scaler = Scaler.fit(encoded, columns, lookups)
    validated = replace(validated, X=scaler.scale(encoded))

    if is_interpolated.any():
        scaled = scaler.scale(encoding.encode(rows.X, lookups))
        scaled[~is_interpolated] = validated.X
        return Prepared(_sorted(replace(rows, X=scaled)), _sorted(validated), scaler, duplicates)
    rows = _sorted(validated)
    return Prepared(rows, rows, scaler, duplicates)


def _sorted(rows: Observations) -> Observations:
    """An order of the rows' own keeps the table's order out of the later draws and rounding."""
    return rows[np.argsort(rows.X @ np.sin(1 + np.arange(rows.X.shape[1])), kind="stable")]
