"""A twin SVM that reads a raw table and chooses its own parameters."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from twinlib.arrays import Array, Matrix, slices
from twinlib.base import parameters
from twinlib.base.estimator import all_or_nothing
from twinlib.base.stored import Stored
from twinlib.engine.data.distributed import is_dask
from twinlib.engine.threads import one_blas_pool
from twinlib.models.lstwsvm import LSTWSVM
from twinlib.selection.auto import cells, report
from twinlib.selection.auto.back_off import BackOff
from twinlib.selection.auto.calibration import Calibration, class_logits
from twinlib.selection.auto.columns import as_numbers, describe
from twinlib.selection.auto.encoding import encode
from twinlib.selection.auto.groups import numbered
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.preparation import prepare
from twinlib.selection.auto.scaling import Scaler
from twinlib.selection.auto.tuning import Tuner

# Rows that are predicted at once.
_BLOCK_ROWS = 8192
# A logit this far below the others is a probability of exactly 0.
_NEVER = 1000.0


class AutoTwinSVM(ClassifierMixin, Stored, BaseEstimator):
    """A twin SVM with nothing to tune: give it a table as it comes.

    It reads numbers, booleans, text, categories and dates, with missing values anywhere, from an
    array or a pandas, polars or Arrow table. It learns how much each column counts, and chooses
    :class:`~twinlib.LSTWSVM`'s kernel, width, ridge and multi-class scheme by exact validation on
    left-out rows. If each class lies near a hyperplane of its own, it takes a linear
    :class:`~twinlib.GEPSVM` instead. It then fits that one model to all the rows, and calibrates
    its scores on the left-out ones. The columns' units and offsets do not matter, and sparse rows
    stay sparse.

    Explained in :numref:`ch-automatic-tuning`. :numref:`ch-leave-one-out` derives its validation.

    Parameters
    ----------
    class_weight : dict, "balanced" or None, default=None
        How many times each class's rows count. ``"balanced"`` gives the classes equal totals.
        The probabilities are those of the weighted data.
    random_state : int, RandomState or None, default=0
        The seed for drawing landmarks, and the samples of rows on which it tunes.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. One whose rows all have weight 0 is never predicted.
    columns_ : list of dict
        For each ``column``, what it was ``read_as`` ("number", "date", "category" or "left out"),
        and a ``note``. ``pandas.DataFrame`` makes a table of it.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each original column's fraction of the learnt distance between rows. If the planes are
        linear, it is its fraction of their coefficients, on standardised columns.
    best_estimator_ : LSTWSVM or GEPSVM
        The fitted twin model. It takes scaled rows: ``scaler_.transform(X)``.
    scaler_ : object
        The encoding and scaling of the columns. Its ``transform`` takes raw rows.
    best_params_ : dict
        The parameters that were chosen for ``best_estimator_``, but for its ``landmarks``.
    best_score_ : float
        Its weighted accuracy on left-out rows. It flatters, since the columns' weights and the
        parameters were chosen on those rows. But duplicates leave together, so this is the accuracy
        on new points. Where points recur, ``predict`` can do far better.
    trials_ : list of dict
        Each setting that was tried, in order, with its ``stage``, and its log ``loss`` and
        ``accuracy`` on that many ``rows``. GEPSVM's stage, "crossing", is there only if it passed
        its screen. ``pandas.DataFrame`` makes a table of it.

    Notes
    -----
    Text that is nearly all numbers, or ISO dates or times, is read as such, and its other cells
    are missing values; declare a column categorical to prevent that. Text in another format, such
    as "$1,200" or "31/12/2020", is refused with the call that converts it. So are infinity and
    cells such as lists. Identifiers and free text are left out, with a warning. Numbers that act
    as codes, such as a school's, are read both ways.

    At prediction, a level matches whatever its case, its surrounding spaces and its spelling as a
    number. A new level is harmless, but a batch of mostly new ones in an important column gives a
    warning. Dates are moved to the time zone that their column had in training.

    Duplicates and near-duplicates would leak their labels in validation, so they are left out
    together. In case they recur in new data, their class counts refine the probabilities of rows
    that match them. Rows that lie exactly between two classmates, as SMOTE's do, take no part in
    validation. The final fit has every row. Rows that are alike for any other reason need
    ``groups``.

    The LSTWSVM has at most 2,048 landmarks, c = 1 and the signed rule, so it decides by one
    plane. GEPSVM decides by two. It is kept only if its cross-validated log loss is at least 5%
    lower. It sees no column that is mostly one value, such as an indicator, and is not tried on
    more than 200 others.

    Examples
    --------
    >>> from twinlib import AutoTwinSVM, datasets
    >>> X, y = datasets.load("wdbc")
    >>> model = AutoTwinSVM().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.95
    True
    >>> model.predict_proba(X[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose, fit and calibrate a twin model. If this fails, the estimator stays as it was.

        Parameters
        ----------
        X : data frame, array-like or sparse matrix of shape (n_samples, n_features)
            Training rows, as they come.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts beside the others.
        groups : array-like of shape (n_samples,), optional
            Each row's subject or block of time, if new rows will come from new ones. Validation
            then leaves out whole groups.

        Returns
        -------
        self
        """
        with all_or_nothing(self), one_blas_pool():
            for name in ("class_weight", "random_state"):
                parameters.SHARED[name].check(name, getattr(self, name), self)
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            table, names = self._read(X, reset=True)
            raw, labels, class_weight = self._labelled(table, y, sample_weight, groups)
            columns = describe(raw.X, cells.declared_categories(X), names)
            raw = replace(raw, X=as_numbers(raw.X, columns, names))
            report.warn_of_identifiers(columns, names)

            rows, validated, scaler, duplicates = prepare(raw, columns, np.random.default_rng(seed))
            rows, validated = (part.with_class_weight(class_weight) for part in (rows, validated))
            origins, features = scaler.origins()
            tuner = Tuner(validated, rows, np.random.default_rng(seed))
            best, importances = tuner.or_crossing(*tuner.tune(features), scaler)

            self.scaler_ = scaler.with_stretch(best.setting.stretch, best.is_crossing)
            self.best_estimator_, self.best_estimator_.classes_ = best.model, labels
            self.best_estimator_._stream = None  # Moments for partial_fit would fill the pickle.
            self.best_params_, self.best_score_ = best.parameters, best.accuracy
            self.trials_, self._calibration = tuner.log, best.calibration
            self.feature_importances_ = np.bincount(origins, importances) / (importances.sum() or 1)
            self._back_off = duplicates and BackOff.fit(duplicates, self._twin_logits, class_weight)
        return self

    def decision_function(self, X: Any) -> Array:
        """Return calibrated logits, of shape (n_samples, n_classes).

        For two classes it is the log odds of ``classes_[1]``, of shape (n_samples,).
        """
        logits = self._logits(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> Array:
        """Return each class's calibrated probability, of shape (n_samples, n_classes)."""
        return softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        winners = self._logits(X).argmax(axis=1)
        return self.classes_[winners]

    @property
    def columns_(self) -> list[dict[str, Any]]:
        """How each column was read, or why it was left out."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        return report.column_table(self.scaler_, self._counted, names)

    @property
    def _counted(self) -> Array:
        """The columns of numbers by which the back-off knows a row that recurs."""
        return self._back_off.tables[-1].sketch.columns if self._back_off else np.zeros(0, int)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _read(self, X: Any, reset: bool) -> tuple[Matrix, Any]:
        """Return the table's cells, and its columns' names if it has any."""
        if is_dask(X):
            raise TypeError("AutoTwinSVM needs all its rows in memory. Pass X.compute().")
        table = cells.read(X)
        named = X if hasattr(X, "columns") else table
        validate_data(self, named, reset=reset, skip_check_array=True)
        return table, getattr(self, "feature_names_in_", None)

    def _labelled(
        self, table: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[Observations, Array, Array]:
        """Set ``classes_``. Return the rows that count, their classes and the class weights."""
        # A twin model checks the labels and weights, with each row's position for its features.
        positions = np.arange(table.shape[0])
        model = LSTWSVM(class_weight=self.class_weight)
        training = model._training_set(positions[:, None], y, sample_weight)
        rows, has_weight = training.held, training.totals > 0
        rows, self.classes_ = rows[np.flatnonzero(has_weight[rows.codes])], rows.classes
        kept, codes = rows.X[:, 0].astype(int), (has_weight.cumsum() - 1)[rows.codes]
        numbers = positions if groups is None else numbered(groups, len(positions))
        raw = Observations(
            table[kept], codes, rows.weights_at(positions[: len(kept)]), numbers[kept]
        )
        report.warn_of_regression_target(self.classes_[has_weight], np.bincount(codes))
        return raw, self.classes_[has_weight], training.group_weight[has_weight]

    def _logits(self, X: Any) -> Array:
        check_is_fitted(self)
        table, names = self._read(X, reset=False)
        rows = as_numbers(table, self.scaler_.columns, names)
        if columns := self.scaler_.columns:  # A model of format 1 has none, and no importances.
            report.warn_of_unseen_levels(rows, columns, self.feature_importances_, self._counted)
        present = self._twin_logits(rows)
        if self._back_off:
            present = self._back_off.update(present, rows)
        logits = np.tile(present.min(axis=1, keepdims=True) - _NEVER, len(self.classes_))
        logits[:, self.classes_.searchsorted(self.best_estimator_.classes_)] = present
        return logits

    def _twin_logits(self, rows: Matrix) -> Array:
        """Return the calibrated logits of rows read as numbers, for the classes that had weight."""
        blocks = []
        for block in slices(rows.shape[0], _BLOCK_ROWS):
            scaled = self.scaler_.scale(encode(rows[block], self.scaler_.lookups))
            blocks.append(class_logits(self.best_estimator_, self._calibration, scaled).T)
        return np.vstack(blocks)

    def _to_plain(self, state: dict[str, Any]) -> None:
        if "scaler_" in state:
            state.update(scaler_=vars(self.scaler_), _calibration=self._calibration._asdict())
            state["_back_off"] = self._back_off and self._back_off.to_plain()

    def _from_plain(self, state: dict[str, Any]) -> None:
        if "scaler_" in state:
            state["scaler_"] = Scaler(**state["scaler_"])
            state["_calibration"] = Calibration(**state["_calibration"])
            state["_back_off"] = state["_back_off"] and BackOff.from_plain(state["_back_off"])
