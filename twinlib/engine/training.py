"""A training set: weighted rows under a feature map, with the work that its planes share."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from twinlib.arrays import Array, Matrix
from twinlib.caching import cached_property
from twinlib.engine.data.rows import Rows, RowSource
from twinlib.engine.features.grams import FormedGrams, ImplicitGrams
from twinlib.engine.features.maps import FeatureMap, KernelColumns, Span
from twinlib.engine.features.moments import Moments, moments_of
from twinlib.engine.features.span import row_span
from twinlib.objective.design import Design


@dataclass(eq=False)
class TrainingSet:
    """Rows, how much each group counts, and the features that planes are sought in.

    Some planes are posed on a derived set: one pair's rows, whitened kernel columns, or the span
    of wide rows. ``root`` is then the set that the estimator made.
    """

    rows: RowSource
    group_weight: Array  # (n_groups,), the class weights
    features: FeatureMap
    center: bool
    # In a stream, solvers may read only the moments, which include the ``earlier`` batches'.
    is_stream: bool = False
    earlier: Moments | None = None
    # So many last rows were made up by the model, and are no part of the centre or the basis.
    made_up: int = 0
    parent: "TrainingSet | None" = None
    # Results of the functions in a description, kept by ``extras.py``.
    memos: dict[Any, dict[Any, Any]] = field(default_factory=lambda: defaultdict(dict))

    @property
    def root(self) -> "TrainingSet":
        return self if self.parent is None else self.parent.root

    @property
    def is_regression(self) -> bool:
        return not len(self.rows.classes)

    @property
    def has_rows(self) -> bool:
        """Whether solvers can read all the rows, and not only their moments."""
        return isinstance(self.rows, Rows) and not self.is_stream

    @property
    def is_sparse(self) -> bool:
        """Whether the features are sparse."""
        return self.features.kernel is None and bool(sparse.issparse(self.held.X))

    @property
    def is_square(self) -> bool:
        """Whether the rows' features are the symmetric matrix K(X, X)."""
        return self.features.is_exact and not (self.features.whitening or self.made_up)

    @property
    def held(self) -> Rows:
        """The rows, for work that needs more than their moments."""
        if not isinstance(self.rows, Rows) or self.is_stream:
            raise TypeError(
                "This model needs all its rows in memory at once. Only squared terms, with no "
                "penalty, graph or row weights, can be fitted in batches."
            )
        return self.rows

    @cached_property
    def totals(self) -> Array:
        """Each group's total weight, with its class weight. A group at 0 takes no part."""
        earlier = 0.0 if self.earlier is None else self.earlier.totals
        return (self.rows.totals + earlier) * self.group_weight

    @cached_property
    def moments(self) -> Moments:
        """The moments before class weights and centring, which later batches can add to."""
        is_moved = self.is_regression or (self.center and self.features.kernel is None)
        is_copied = is_moved or bool((self.group_weight != 1).any())
        copies = 1 + is_copied + (self.earlier is not None)
        self.features.require_memory(copies * len(self.group_weight) + 3)
        moments = self.rows.total(moments_of, self.features)
        return moments if self.earlier is None else self.earlier + moments

    @cached_property
    def grams(self) -> FormedGrams:
        """The Gram matrices that the equations use."""
        moments, n_features = self.moments, self.features.size - 1
        origin = moments.mean(self._centre_weight) if self.center else 0 * moments.origin  # then y
        if not self._centers_features:
            origin[:n_features] = 0.0
        return FormedGrams.of(moments.weighted(self.group_weight), origin, n_features)

    def implicit_grams(self) -> ImplicitGrams:
        """Return the same matrices as products with the rows, which are then all held."""
        rows, origin, response_origin = self.held, self.origin(), 0.0
        sums, designs = np.zeros((rows.n_groups, self.features.size)), {}
        for group in np.flatnonzero(self.totals).tolist():
            members = rows.members(group)
            design, weights = designs[group] = self.design(members, origin), self.weights(members)
            sums[group] = design.transpose_dot(weights)
        if rows.response is None:
            return ImplicitGrams(origin, sums, 0.0, None, designs)
        if self.center:
            response_origin = float(np.average(rows.response, weights=weights))
        response_sums = design.transpose_dot(weights * (rows.response - response_origin))[None]
        return ImplicitGrams(origin, sums, response_origin, response_sums, designs)

    def origin(self) -> Array:
        """Return the point that the features are measured from, without forming the moments."""
        if not self._centers_features:
            return np.zeros(self.features.size - 1)

        def weighted_sum(block: Rows) -> Array:
            weights = 1.0 if block.weights is None else block.weights
            return (self._centre_weight[block.codes] * weights) @ block.X

        return sum(self.rows.map(weighted_sum)) / (self._centre_weight @ self.rows.totals)

    def weights(self, positions: Array) -> Array:
        """Return the weights of some rows, class weights included."""
        rows = self.held
        weights = self.group_weight.take(rows.codes.take(positions))
        return weights if rows.weights is None else weights * rows.weights[positions]

    def design(self, positions: Array, origin: Array) -> Design:
        """Return the H or G of some rows."""
        return self.design_of(self.held[positions].X, origin)

    def design_of(self, X: Matrix, origin: Array) -> Design:
        """Return the design of any checked rows."""
        if self.features.kernel:
            self.features.require_memory(0, n_rows=X.shape[0])
        return Design.about(self.features(X), origin)

    def among(self, members: Array) -> "TrainingSet":
        """Return the set of an exact kernel whose rows and basis are these rows alone."""
        assert isinstance(self.features, KernelColumns)
        rows = self.held[members]
        basis = rows.X[: len(members) - self.made_up]
        return self._derived(rows=rows, features=replace(self.features, basis=basis))

    @cached_property
    def whitened(self) -> "TrainingSet":
        """The set in which a plain ridge is the kernel's own norm."""
        if not isinstance(self.features, KernelColumns) or self.features.whitening is not None:
            return self
        return self._derived(features=self.features.whitened())

    @cached_property
    def in_row_span(self) -> "TrainingSet":
        """The set in coordinates of the rows' span. The ridge keeps w there, so nothing is lost."""
        rows, origin = self.held[:], self.origin()
        coordinates, lift = row_span(Design.about(rows.X, origin), self.center)
        span = Span(coordinates.shape[1], lift, origin)
        return self._derived(rows=replace(rows, X=coordinates), features=span)

    @property
    def _centre_weight(self) -> Array:
        return np.append(self.group_weight[:-1], 0.0) if self.made_up else self.group_weight

    @property
    def _centers_features(self) -> bool:
        return self.center and self.features.kernel is None and not isinstance(self.features, Span)

    def _derived(self, **changes: Any) -> "TrainingSet":
        # The parent is a copy without the cached sets, so that no cycle keeps their memory alive.
        return replace(self, parent=replace(self.root), memos=defaultdict(dict), **changes)
