"""Row weights from intuitionistic fuzzy memberships."""

from dataclasses import dataclass

import numpy as np

from twinlib.arrays import Array, stack
from twinlib.objective.class_rows import ClassRows
from twinlib.objective.distances import squared_distances, squared_distances_to_means

# Keeps the farthest row's membership above 0.
_GUARD = 1e-4


@dataclass(frozen=True)
class FuzzyMembership:
    """``row_weights`` that are low for rows far from their class's mean, or among other classes.

    In the kernel's feature space, let d be a row's distance to its class's mean, and r the
    class's largest d. The membership is μ = 1 − d / (r + 0.0001), and the non-membership is
    ν = (1 − μ)ρ, where ρ is the fraction of other classes' rows in the row's neighbourhood. The
    weight is μ if ν = 0, and 0 if μ ≤ ν, and otherwise (1 − ν) / (2 − μ − ν).

    The time grows as the square of the rows, and the memory only as the rows.

    Attributes
    ----------
    radius : float
        The neighbourhood's radius, as a multiple of the largest d of any class.
    """

    radius: float = 0.25

    def __call__(self, rows: ClassRows) -> Array:
        classes = [rows, *rows.others]
        distances = _distances_to_mean(rows)
        membership = 1 - distances / (distances.max() + _GUARD)
        reach = self.radius * max(_distances_to_mean(each).max() for each in classes)
        against = (1 - membership) * _fraction_of_others(classes, reach)
        mixed = np.where(membership <= against, 0.0, (1 - against) / (2 - membership - against))
        return np.where(against == 0, membership, mixed)


def _distances_to_mean(rows: ClassRows) -> Array:
    if _distances_to_mean not in rows.memo:
        averaging = rows.weights[None] / rows.weights.sum()
        pieces = squared_distances_to_means(rows.X, rows.X, averaging, rows.kernel)
        squares = np.concatenate([squares[:, 0] for _, squares in pieces])
        rows.memo[_distances_to_mean] = np.sqrt(squares.clip(min=0))
    return rows.memo[_distances_to_mean]


def _fraction_of_others(classes: list[ClassRows], reach: float) -> Array:
    """Return, for each row of the first class, the fraction of other classes in its reach."""
    rows = classes[0]
    n_own = len(rows.weights)
    weights = np.concatenate([each.weights * each.class_weight for each in classes])
    fractions = np.empty(n_own)
    points = stack([each.X for each in classes])
    for piece, squares in squared_distances(rows.X, points, rows.kernel):
        np.fill_diagonal(squares[:, piece], 0.0)  # a row is its own neighbour, despite rounding
        near = np.less_equal(squares, reach**2 * (1 + 1e-9), out=squares)
        others = near[:, n_own:] @ weights[n_own:]
        fractions[piece] = others / (others + near[:, :n_own] @ weights[:n_own])
    return fractions
