"""Fitted planes, and the models that share them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from twinlib.arrays import Array, Matrix, slices
from twinlib.caching import cached_property
from twinlib.engine.features.maps import FeatureMap
from twinlib.engine.features.moments import Moments
from twinlib.engine.problems import Certificate
from twinlib.engine.schemes import Scheme

# Plane values held at once, and those that are decided at once, which should stay in cache.
_HELD_VALUES, _DECIDED_VALUES = 2**22, 2**16


@dataclass(frozen=True)
class Planes:
    """Fitted planes: f(x) = coef · features(x) + intercept, one per row."""

    features: FeatureMap
    coef: Array  # (n_planes, size − 1)
    intercept: Array  # (n_planes,), and so are the rest
    norms: Array  # ‖w‖, in the kernel's feature space
    is_flat: Array

    def take(self, index: Array) -> "Planes":
        """Select planes."""
        arrays = (a[index] for a in (self.coef, self.intercept, self.norms, self.is_flat))
        return Planes(self.features, *arrays)

    def values(self, X: Matrix) -> Array:
        """Return f, of shape (n_planes, n_rows)."""
        values = self.features.products(X, self.coef)
        values += self.intercept[:, None]
        return values

    @cached_property
    def divisors(self) -> Array:
        """What the distance rule divides by, with NaN for a flat plane."""
        return np.where(self.is_flat, np.nan, self.norms)


class Block(NamedTuple):
    """The values of some recipes' planes on some rows, as ``Scheme.decide`` takes them."""

    recipes: Array  # (n_recipes,)
    rows: slice
    values: Array  # (n_planes, n_recipes, n_rows)
    norms: Array  # (n_planes, n_recipes)


@dataclass(frozen=True)
class Fits:
    """The models of some recipes. A plane that several of them need stands once."""

    scheme: Scheme
    planes: Planes
    index: Array  # (scheme's planes, n_recipes), the positions of each recipe's planes
    rules: Array  # (n_recipes,)
    solvers: Array  # (n_planes,), the name of each plane's route
    certificates: dict[int, Certificate]  # by position, for the planes with piecewise terms
    # The moments that gave the planes, with their features, if a later batch could add to them.
    summed: tuple[FeatureMap, Moments] | None

    def blocks(self, X: Matrix, *selections: Array) -> Iterator[Block]:
        """Evaluate the recipes on X, in blocks that do not mix the selections of recipes."""
        norms = self.planes.divisors
        for rows in slices(X.shape[0], max(16, _HELD_VALUES // len(norms))):
            values = self.planes.values(X[rows])
            step = max(1, _DECIDED_VALUES // (len(self.index) * values.shape[1]))
            for selection in selections:
                for some in slices(len(selection), step):
                    planes = self.index[:, selection[some]]
                    yield Block(selection[some], rows, values[planes], norms[planes])

    def decisions(self, X: Matrix) -> Iterator[tuple[Array, slice, Array]]:
        """Yield some recipes, some rows of X, and their decision values there."""
        by_rule = [np.flatnonzero(self.rules == rule) for rule in set(self.rules)]
        for recipes, rows, values, norms in self.blocks(X, *by_rule):
            yield recipes, rows, self.scheme.decide(values, self.rules[recipes[0]], norms)
