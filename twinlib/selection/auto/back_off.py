"""Predict a row that recurs from its own class counts, and back off to the model for any other.

Validation by group asks how a model does on new points, so the model need not recall the old ones.
If points recur, as in a table of categories or of counts, their counts do that. If the duplicates
were only copies, new rows match none of them, and nothing is lost either.

The method is Dirichlet smoothing: a point with class counts n gets probabilities in proportion to
n + αp, where p is the model's. The concentration α maximises the leave-one-out likelihood.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.special import log_softmax, softmax

from twinlib.arrays import Array, Matrix
from twinlib.caching import cached_property
from twinlib.selection.auto.groups import NEAR, Duplicates, Sketch
from twinlib.selection.auto.observations import Observations

# Equal rows may differ by this many standard deviations, as after a trip through float32.
EQUAL = 1e-5
CONCENTRATIONS = 2.0 ** np.arange(-5, 13)
# The gain in log likelihood that shows the counts to be worth keeping.
EVIDENCE = 5.0


@dataclass(frozen=True)
class CountTable:
    """The class counts of some points, which hold for new points within ``radius``."""

    points: Array  # (n_points, SKETCH_DIMENSIONS)
    counts: Matrix  # (n_points, n_classes), sparse
    radius: float
    concentration: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def update(self, logits: Array, points: Array) -> Array:
        """Add each point's counts, if it has any, to its logits: (n_points, n_classes)."""
        distances, nearest = self.tree.query(points, distance_upper_bound=self.radius)
        found, logits = np.isfinite(distances), logits.copy()
        prior = np.log(self.concentration) + log_softmax(logits[found], axis=1)
        with np.errstate(divide="ignore"):
            logits[found] = np.logaddexp(prior, np.log(self.counts[nearest[found]].toarray()))
        return logits


@dataclass(frozen=True)
class BackOff:
    """The counts of near-duplicates, and then those of equal rows, where each is of use."""

    tables: list[CountTable]
    sketch: Sketch
    log_class_weight: Array  # (n_classes,), which the model's logits include and the counts do not

    @classmethod
    def fit(
        cls, found: Duplicates, logits_of: Callable[[Matrix], Array], class_weight: Array
    ) -> Self | None:
        """Count the duplicates. ``logits_of`` gives the model's logits for some of the rows."""
        rows, copies, log_class_weight = found.rows, found.copies, np.log(class_weight)
        # A table of counts lists each class of a point once, and its weights are frequencies.
        if copies.max() == 1 and len(np.unique(found.equal)) < len(rows):
            copies = rows.weights / min(rows.weights.min(), 1)
        recurring = np.flatnonzero(np.bincount(found.near, copies)[found.near] > 1)
        if not len(recurring):
            return None
        p = np.ones(len(rows))  # A row that stands alone has no say in α.
        logits = logits_of(rows.X[recurring]) - log_class_weight
        p[recurring] = softmax(logits, axis=1)[np.arange(len(recurring)), rows.codes[recurring]]

        # The first table counts each distinct row once, since the second has its copies.
        points = replace(rows, X=found.sketch.points(rows.X), weights=rows.weights / copies)
        near = _count_table(replace(points, groups=found.near), np.ones(len(rows)), p, NEAR)
        equal = _count_table(replace(points, groups=found.equal), copies, p, EQUAL)
        tables = [table for table in (near, equal) if table]
        return cls(tables, found.sketch, log_class_weight) if tables else None

    def update(self, logits: Array, X: Matrix) -> Array:
        """Return the logits of these rows, (n_rows, n_classes), with their counts added."""
        points, logits = self.sketch.points(X), logits - self.log_class_weight
        for table in self.tables:
            logits = table.update(logits, points)
        return logits + self.log_class_weight

    def to_plain(self) -> dict[str, Any]:
        """Return the fields as plain data, without the trees."""
        tables = [(t.points, t.counts, t.radius, t.concentration) for t in self.tables]
        return vars(self) | {"tables": tables, "sketch": tuple(self.sketch)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Undo ``to_plain``."""
        tables = [CountTable(*fields) for fields in plain["tables"]]
        return cls(tables, Sketch(*plain["sketch"]), plain["log_class_weight"])


def _count_table(rows: Observations, copies: Array, p: Array, radius: float) -> CountTable | None:
    """Count each group's classes, unless the model's ``p`` of each row's class does as well.

    A row is observed ``copies`` times, at its weight each. A group is named by its leader.
    """
    cell = np.unique(rows.groups * len(rows.totals) + rows.codes, return_inverse=True)[1]
    # If most cells have k observations, the table may have been stacked k times: count them as one.
    sizes = np.bincount(cell, copies)
    stacked = np.median(sizes) if np.mean(sizes == np.median(sizes)) > 0.5 else 1.0
    one = rows.weights / np.average(rows.weights, weights=copies)  # an observation's count
    counts = one * copies / stacked

    own, total = np.bincount(cell, counts)[cell], np.bincount(rows.groups, counts)[rows.groups]
    one, p, alpha = np.minimum(one, own), p.clip(min=1e-12), CONCENTRATIONS[:, None]
    gains = np.log((own - one + alpha * p) / (total - one + alpha) / p) @ counts
    best = np.argmax(gains > gains.max() - 1e-6)
    # Levels that recur equally often look stacked, and then nothing speaks for or against them.
    is_unopposed = stacked > 1 and best == 0
    if gains[best] < EVIDENCE and not is_unopposed:
        return None
    leaders = np.flatnonzero(np.bincount(rows.groups, copies) > 1)
    table = sparse.csr_array((counts, (rows.groups, rows.codes)))[leaders]
    return CountTable(rows.X[leaders], table, radius, float(CONCENTRATIONS[best]))
