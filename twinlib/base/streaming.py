"""Batches and Dask input, for models that need nothing but moments."""

import warnings
from collections.abc import Set
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if

from twinlib.arrays import Array, dense
from twinlib.base.estimator import TwinEstimator, all_or_nothing
from twinlib.base.recipes import write_recipe
from twinlib.base.stored import Stream
from twinlib.engine.data.rows import RowSource
from twinlib.engine.features.choice import lies_outside
from twinlib.engine.features.maps import FeatureMap, KernelColumns
from twinlib.engine.features.moments import Moments, SummedRows
from twinlib.engine.features.precomputed import PRECOMPUTED
from twinlib.engine.grams import sum_moments
from twinlib.engine.planes import Fits
from twinlib.engine.problems import Recipe
from twinlib.engine.training import TrainingSet

# ``fit`` keeps moments up to this size, so that ``partial_fit`` can go on from it.
_KEPT_BYTES = 2**25
# The moments mean nothing once one of these changes.
_FIXED = ("kernel", "gamma", "degree", "coef0", "n_landmarks", "unlabelled_label")

_Estimator = TwinEstimator if TYPE_CHECKING else object


def _streams(model: TwinEstimator) -> bool:
    if model.kernel == PRECOMPUTED:
        raise AttributeError("A precomputed kernel needs all rows at once.")
    if model.kernel != "linear" and model.n_landmarks is None and model.landmarks is None:
        raise AttributeError(
            "An exact kernel needs all rows at once. Set n_landmarks for partial_fit or Dask."
        )
    return True


class StreamingMixin(_Estimator):  # type: ignore[misc, valid-type]
    """Add ``partial_fit`` and Dask input to a classifier or a regressor.

    Its terms must all be squared, with no penalty, graph, row weights or row targets.
    :numref:`ch-additive-moments` explains why, and :numref:`ch-scaling-up` shows how to use it.
    """

    @available_if(_streams)
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows and solve again. A rejected batch changes nothing.

        With the linear kernel or ``landmarks``, the result equals one ``fit`` to all the batches.
        With ``n_landmarks``, the first batch fixes the landmarks and γ. So it must hold every
        class, and should be a fair sample of at least ``n_landmarks`` rows; a later batch that
        lies outside it gives a warning. A class that has not been seen yet is never predicted.
        This goes on from ``fit`` too, if that formed moments of at most 32 MiB.

        Parameters
        ----------
        X : array-like, sparse matrix, or Dask array or frame of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,)
            Its labels, or a regressor's numbers.
        classes : array-like, optional
            Every label that will ever occur. A classifier needs them on the first call.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            recipe = write_recipe(self)
            is_first = "_planes" not in vars(self)
            rows = self._rows(X, y, sample_weight, self._declared(classes, is_first), is_first)
            stream = None if is_first else self._continued(rows)
            totals = rows.totals + stream.moments.totals if stream else rows.totals
            group_weight = self._group_weight(rows, totals)
            counted = totals * group_weight
            if not (counted[: len(rows.classes)] if is_classifier(self) else counted).any():
                raise ValueError("The first batch needs a labelled row with a non-zero weight.")
            features = stream.features if stream else self._first_features(rows)
            features = self._in_the_planes_norm(features, recipe, is_first)
            with features.thread_limit(rows.shape[0]):
                moments = sum_moments(TrainingSet(rows, group_weight, features, self.center))
            if stream:
                features.require_memory(2 * len(totals) + 3)  # the sum, and its centred copy
                moments = stream.moments + moments
            summed = SummedRows(rows.classes, rows.shape, moments)
            training = TrainingSet(summed, group_weight, features, self.center)
            self._adopt(training, self._fit_one(training, recipe), 0)
            self._keep(features, moments)
        return self

    def _declared(self, classes: ArrayLike | None, is_first: bool) -> Array:
        if not is_classifier(self):
            if classes is not None:
                raise ValueError("A regressor has no classes. Pass sample_weight by name.")
            return np.empty(0)
        if classes is None:
            if is_first:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return self.classes_
        declared = self._find_classes(list(classes) if isinstance(classes, Set) else classes)
        if len(declared) < 2:
            raise ValueError("classes must hold at least two classes, not one class.")
        if not is_first and declared.tolist() != self.classes_.tolist():
            raise ValueError(f"classes={declared} is not the same as before: {self.classes_}.")
        return declared if is_first else self.classes_

    @property
    def _draws_landmarks(self) -> bool:
        return self.kernel != "linear" and self.landmarks is None

    def _first_features(self, rows: RowSource) -> FeatureMap:
        if self._draws_landmarks:
            if lacking := rows.classes[rows.totals[: len(rows.classes)] == 0].tolist():
                raise ValueError(
                    f"The first batch fixes the landmarks, but has no row of classes {lacking}. "
                    "Shuffle the rows, or pass a sample of all the data as landmarks."
                )
            if rows.shape[0] < self.n_landmarks:
                warnings.warn(
                    f"The first batch fixes the landmarks, so there will be only {rows.shape[0]}, "
                    f"not n_landmarks={self.n_landmarks}. Start with a larger batch.",
                    stacklevel=3,
                )
        return self._features(rows)

    def _continued(self, rows: RowSource) -> Stream:
        """Return the stream so far, after checking that this batch can join it."""
        if self._stream is None:
            raise ValueError(
                "partial_fit cannot go on from this fit, which kept no moments: they were too "
                "large, or the rows were wide or sparse enough to be solved without them. "
                "Start from a fresh model, and use partial_fit for every batch."
            )
        if self._stream.settings != self._fixed_settings() or self._has_other_landmarks():
            raise ValueError("The kernel's parameters have changed since the first batch.")
        if self._draws_landmarks and lies_outside(rows, self.basis_):
            warnings.warn(
                "Much of this batch lies outside what the landmarks cover, since the first batch "
                "fixed them. That costs accuracy. Shuffle the rows, or pass a sample of all the "
                "data as landmarks.",
                stacklevel=3,
            )
        return self._stream

    def _has_other_landmarks(self) -> bool:
        if self.kernel == "linear" or self.landmarks is None:
            return False
        return not np.array_equal(dense(self._given_landmarks()), dense(self.basis_))

    def _in_the_planes_norm(
        self, features: FeatureMap, recipe: Recipe, is_first: bool
    ) -> FeatureMap:
        """Whiten the features if the planes need it. A stream keeps only one set of moments."""
        if not isinstance(features, KernelColumns):
            return features
        wanted = {plane.norm == "kernel" for plane in recipe.planes}
        if not is_first:
            wanted.add(features.whitening is not None)
        if len(wanted) > 1:
            raise ValueError("partial_fit needs one norm for both planes, and for every batch.")
        return features.whitened() if is_first and wanted.pop() else features

    def _fixed_settings(self) -> list[Any]:
        values = (getattr(self, name, None) for name in _FIXED)
        return [value if value == value else "NaN" for value in values]

    def _restart_stream(self, fits: Fits) -> None:
        self._stream: Stream | None = None
        is_kept = self.kernel != PRECOMPUTED  # whose features hold the whole matrix
        if is_kept and fits.summed and fits.summed[1].grams.nbytes <= _KEPT_BYTES:
            self._keep(*fits.summed)

    def _keep(self, features: FeatureMap, moments: Moments) -> None:
        self._stream = Stream(features, moments, self._fixed_settings())
