"""The training rows as weighted observations, in groups that validation leaves out together."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from twinlib.arrays import Array, Matrix

# A sample keeps this many rows of a rare class, if the class has them.
RARE_ROWS = 50


@dataclass(frozen=True)
class Observations:
    """Rows, each with its class, a positive weight and a group. Every class has rows."""

    X: Matrix
    codes: Array  # (n_rows,), and so are the rest
    weights: Array
    groups: Array

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Array) -> Self:
        return type(self)(*(part[index] for part in vars(self).values()))

    @property
    def totals(self) -> Array:
        """Each class's total weight."""
        return np.bincount(self.codes, self.weights)

    def with_class_weight(self, class_weight: Array) -> Self:
        """Multiply each class's weights, and scale them all to a mean of 1."""
        weights = self.weights * class_weight[self.codes]
        return replace(self, weights=weights / weights.mean())

    def reweighted_subsample(self, index: Array) -> Self:
        """Select rows of every class, and keep the classes' proportions and the mean weight."""
        some = self[index]
        gains = self.totals / some.totals * len(some) / len(self)
        return replace(some, weights=some.weights * gains[some.codes])

    def stratified_sample(self, count: int, rng: np.random.Generator) -> Array:
        """Return the positions of about ``count`` rows, with enough from each class."""
        sizes = np.bincount(self.codes)
        least = np.clip(count // len(sizes), 2, RARE_ROWS)
        quotas = np.maximum(least, np.ceil(count * sizes / len(self)))
        order = rng.permutation(len(self))
        return np.sort(order[_ranks(self.codes[order]) < quotas[self.codes[order]]])

    def draw(self, count: int, rng: np.random.Generator, odds: Array | float = 1.0) -> Array:
        """Return ``count`` positions, from as many groups as can be.

        Heavy rows are likelier to be drawn, and so are those of rare classes or of high ``odds``.
        """
        rates = odds * self.weights / np.sqrt(self.totals)[self.codes]
        # Weighted sampling without replacement, by a race of exponential clocks.
        order = np.argsort(rng.exponential(size=len(self)) / rates)
        return order[_ranks(self.groups[order]).argsort(kind="stable")[:count]]


def _ranks(keys: Array) -> Array:
    """Return how many equal keys come before each."""
    order = keys.argsort(kind="stable")
    ranks = np.empty(len(keys), dtype=int)
    ranks[order] = np.arange(len(keys)) - keys[order].searchsorted(keys[order])
    return ranks
