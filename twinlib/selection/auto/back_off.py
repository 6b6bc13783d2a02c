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

# A new row matches a point within this fraction of the usual distance between distinct points.
MATCH, SPACING_SAMPLE = 0.2, 256
CONCENTRATIONS = 2.0 ** np.arange(-5, 13)
# The gain in log likelihood that shows the counts to be worth keeping.
EVIDENCE = 5.0
# Three stacked tables of counts still fall below this fraction of chance agreement.
BELOW_CHANCE = 0.85


@dataclass(frozen=True)
class CountTable:
    """The class counts of some points, which hold for new rows within ``radius`` of them."""

    sketch: Sketch
    points: Array  # (n_points, SKETCH_DIMENSIONS)
    counts: Matrix  # (n_points, n_classes), sparse
    radius: float
    concentration: float

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    def update(self, logits: Array, X: Matrix) -> None:
        """Add each row's counts, if it has any, to its logits: (n_rows, n_classes)."""
        distances, nearest = self.tree.query(
            self.sketch.points(X), distance_upper_bound=self.radius
        )
        found = np.isfinite(distances)
        prior = np.log(self.concentration) + log_softmax(logits[found], axis=1)
        with np.errstate(divide="ignore"):
            logits[found] = np.logaddexp(prior, np.log(self.counts[nearest[found]].toarray()))


@dataclass(frozen=True)
class BackOff:
    """The counts of near-duplicates, and then those of equal rows, where each is of use."""

    tables: list[CountTable]
    log_class_weight: Array  # (n_classes,), which the model's logits include and the counts do not

    @classmethod
    def fit(
        cls, found: Duplicates, logits_of: Callable[[Matrix], Array], class_weight: Array
    ) -> Self | None:
        """Count the duplicates. ``logits_of`` gives the model's logits for some of the rows."""
        rows, copies, log_class_weight = found.rows, found.copies, np.log(class_weight)
        if _is_table_of_counts(found):  # whose weights are frequencies
            copies = rows.weights / min(rows.weights.min(), 1)
        recurring = np.flatnonzero(np.bincount(found.near, copies)[found.near] > 1)
        if not len(recurring):
            return None
        p = np.ones(len(rows))  # A row that stands alone has no say in α.
        logits = logits_of(rows.X[recurring]) - log_class_weight
        p[recurring] = softmax(logits, axis=1)[np.arange(len(recurring)), rows.codes[recurring]]

        # The first table counts each distinct row once, since the second has its copies.
        rows, once = replace(rows, weights=rows.weights / copies), np.ones(len(rows))
        near = _count_table(replace(rows, groups=found.near), once, p, found.near_sketch, NEAR)
        equal = _count_table(replace(rows, groups=found.equal), copies, p, found.sketch)
        tables = [table for table in (near, equal) if table]
        return cls(tables, log_class_weight) if tables else None

    def update(self, logits: Array, X: Matrix) -> Array:
        """Return the logits of these rows, (n_rows, n_classes), with their counts added."""
        logits = logits - self.log_class_weight
        for table in self.tables:
            table.update(logits, X)
        return logits + self.log_class_weight

    def to_plain(self) -> dict[str, Any]:
        """Return the fields as plain data, without the trees."""
        tables = [
            (tuple(t.sketch), t.points, t.counts, t.radius, t.concentration) for t in self.tables
        ]
        return vars(self) | {"tables": tables}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Undo ``to_plain``."""
        tables = [CountTable(Sketch(*sketch), *fields) for sketch, *fields in plain["tables"]]
        return cls(tables, plain["log_class_weight"])


def _is_table_of_counts(found: Duplicates) -> bool:
    """Such a table lists each class of a point, so equal rows agree less often than by chance."""
    at_point = np.bincount(found.equal, found.copies)
    pairs, agreeing = at_point @ (at_point - 1), found.copies @ (found.copies - 1)
    priors = np.bincount(found.rows.codes, found.copies) / found.copies.sum()
    return bool(agreeing < BELOW_CHANCE * pairs * (priors @ priors))


def _count_table(
    rows: Observations, n_seen: Array, p: Array, sketch: Sketch, radius: float | None = None
) -> CountTable | None:
    """Count the groups that recur, if that is of use. With no radius, their spacing sets it."""
    counts, concentration = _smoothed_counts(rows, n_seen, p)
    if concentration == np.inf:
        return None
    points, leaders = sketch.points(rows.X), np.flatnonzero(np.bincount(rows.groups, n_seen) > 1)
    radius = radius or MATCH * _spacing(points[np.unique(rows.groups)])
    table = sparse.csr_array((counts, (rows.groups, rows.codes)))[leaders]
    return CountTable(sketch, points[leaders], table, radius, concentration)


def _smoothed_counts(rows: Observations, n_seen: Array, p: Array) -> tuple[Array, float]:
    """Return each row's count in its group, and α, which is infinite if counts are of no use.

    A row is observed ``n_seen`` times, at its weight each. ``p`` is the model's probability of its
    class. A *cell* holds the rows of one group and class.
    """
    cell = np.unique(rows.groups * len(rows.totals) + rows.codes, return_inverse=True)[1]
    # If most cells have k observations, the table may be k copies of another. So k count as one.
    sizes = np.bincount(cell, n_seen)
    k = np.median(sizes) if np.mean(sizes == np.median(sizes)) > 0.5 else 1.0
    one = rows.weights / np.average(rows.weights, weights=n_seen)  # an observation's count
    counts = one * n_seen / k

    own, total = np.bincount(cell, counts)[cell], np.bincount(rows.groups, counts)[rows.groups]
    one, p, alpha = np.minimum(one, own), p.clip(min=1e-12), CONCENTRATIONS[:, None]
    gains = np.log((own - one + alpha * p) / (total - one + alpha) / p) @ counts
    best = np.argmax(gains > gains.max() - 1e-6)  # the least α among equals
    # A balanced design looks like k copies too, and then leaves nothing to validate on. So there
    # the counts are kept, unless equal rows disagree enough to ask for a larger α.
    is_kept = gains[best] > EVIDENCE or (k > 1 and best == 0)
    return counts, float(CONCENTRATIONS[best]) if is_kept else np.inf


def _spacing(points: Array) -> float:
    """Return the median distance from a point to its nearest neighbour."""
    sample = points[:: 1 + len(points) // SPACING_SAMPLE]
    return float(np.median(KDTree(points).query(sample, k=[2])[0]))
