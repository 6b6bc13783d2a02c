"""Tell the user how each column was read, and warn of input that leaves the model little to use."""

import warnings
from typing import Any

import numpy as np

from twinlib.arrays import Array, Matrix, name_columns
from twinlib.selection.auto.columns import OWN_CLOCK, UNSEEN, Column, sources
from twinlib.selection.auto.scaling import Scaler

# Fewer rows, or fewer classes, than this say too little to warn of.
SIZEABLE = 20
# A column matters if it has this much of the importance, or its even part, or if the back-off
# reads it.
IMPORTANT = 0.05


def column_table(scaler: Scaler, counted: Array, names: Any) -> list[dict[str, Any]]:
    """Return a row for each column: its name, how it was read, and a note.

    ``counted`` are the columns of numbers by which the back-off knows a row that recurs.
    """
    origins, _ = scaler.origins()
    is_used = np.bincount(origins, np.append(scaler.gain, np.ones(len(scaler.with_missing)))) > 0
    numbers = sources(scaler.columns, len(is_used))
    is_used[numbers[counted]] = True
    target_encoded = {numbers[one["source"]] for one in scaler.lookups if not one["replaces"]}
    table = []
    for j, column in enumerate(scaler.columns or [{"kind": "number"}] * len(is_used)):
        notes = [*_notes(column), *["target-encoded"] * (j in target_encoded)]
        kind = column["kind"]
        if _is_identifier(column) and set(column["levels"]) <= {""}:
            kind, notes = "left out", ["no value occurs twice"]
        elif not is_used[j]:
            kind, notes = "left out", ["empty" if column.get("levels") == {"": 0} else "constant"]
        name = j if names is None else names[j]
        table.append({"column": name, "read_as": kind, "note": "; ".join(notes)})
    return table


def _notes(column: Column) -> list[str]:
    notes = []
    if markers := column.get("markers"):
        more = f" and {len(markers) - 3} more" if len(markers) > 3 else ""
        notes.append(f"{', '.join(map(repr, markers[:3]))}{more} read as missing")
    if (zone := column.get("zone")) not in (None, OWN_CLOCK):
        notes.append(f"in {zone}" if isinstance(zone, str) else f"in UTC{zone / 3600:+g}")
    if column["kind"] == "category":
        notes.append(f"{len(column['levels'])} levels")
    if _is_identifier(column):
        notes.append(f"{column['singletons']:.0%} of values occur once, and are left out")
    return notes


def _is_identifier(column: Column) -> bool:
    return bool(column.get("singletons", 0) > 0.5)


def warn_of_identifiers(columns: list[Column], names: Any) -> None:
    """Warn of text that hardly ever repeats."""
    if found := [j for j, column in enumerate(columns) if _is_identifier(column)]:
        warnings.warn(
            f"Most values of {name_columns(found, names)} occur only once, as identifiers and free "
            "text do, so AutoTwinSVM leaves those values out. Convert any that are numbers or "
            "dates, and drop the rest. columns_ says how each column was read.",
            stacklevel=3,
        )


def warn_of_unseen_levels(
    X: Matrix, columns: list[Column], importances: Array, counted: Array
) -> None:
    """Warn if a category that matters is mostly new. X holds the rows as numbers."""
    for j, source in enumerate(sources(columns, 0) if X.shape[0] >= SIZEABLE else ()):
        column = columns[source]
        is_watched = column["kind"] == "category" and not _is_identifier(column)
        matters = j in counted or importances[source] >= min(IMPORTANT, 1 / len(columns))
        if is_watched and matters and (unseen := np.mean(X[:, j] == UNSEEN)) > 0.5:
            warnings.warn(
                f"{unseen:.0%} of the values in {column['name']} were not among its levels in "
                f"training, such as {list(column['levels'])[:3]}. The model relies on that column, "
                "so these predictions may be poor. Check how it is spelled.",
                stacklevel=4,
            )


def warn_of_regression_target(classes: Array, sizes: Array) -> None:
    """Warn of labels that look like amounts: many of them, and some with only one row."""
    are_numbers = not isinstance(classes[0], str)
    is_sparse = 2 * len(classes) > sizes.sum() or (are_numbers and (sizes == 1).any())
    if len(classes) > SIZEABLE and is_sparse:
        warnings.warn(
            f"y has {len(classes)} classes in {sizes.sum()} rows, so it may be a regression "
            "target. AutoTwinSVM is a classifier: to predict a number, use a regressor such as "
            "EpsilonTSVR.",
            stacklevel=4,
        )
