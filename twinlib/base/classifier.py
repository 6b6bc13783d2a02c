"""The base classes of the twin classifiers."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from twinlib.arrays import Array, Matrix
from twinlib.base.estimator import TwinEstimator
from twinlib.base.parameters import FRACTION
from twinlib.engine.data.distributed import in_memory
from twinlib.engine.data.labels import (
    as_weights,
    class_weights,
    distinct_labels,
    labelled_rows,
    labels_with_a_class,
)
from twinlib.engine.data.rows import Rows, RowSource
from twinlib.engine.planes import Fits
from twinlib.engine.problems import Recipe
from twinlib.engine.schemes import NO_CLASS, OTHER, OWN, PairsAndRest
from twinlib.engine.training import TrainingSet
from twinlib.objective.plane import Plane


@dataclass(frozen=True)
class PlaneClasses:
    """The labels of the classes that a plane hugs (``own``) and pushes away (``other``)."""

    own: tuple[object, ...]
    other: tuple[object, ...]


def unlabelled_label(model: Any, y: Any, fitted: bool = False) -> Any:
    """Return the label that marks y's rows without a class, or None, for a model of any library.

    It is the parameter of that name. If that is unset, a semi-supervised twin model follows
    scikit-learn and takes −1, where y has two other labels: ±1 alone are classes in this field.
    A ``fitted`` model goes by its ``classes_``, since the rows that it scores may lack some.
    """
    label = getattr(model, "unlabelled_label", None)
    if label is not None or not getattr(model, "_is_semi_supervised", False):
        return label
    labels = set(np.asarray(y, dtype=object).ravel())
    if fitted:
        labels -= set(model.classes_)
    elif len(labels) < 3:
        return None
    # An array of strings, or a CSV file, turns the marker into text.
    return next((label for label in labels if str(label) in ("-1", "-1.0")), None)


class TwinClassifier(ClassifierMixin, TwinEstimator):
    """The base of a twin classifier, and the parameters and attributes that all of them share.

    A subclass declares its parameters as annotated fields, writes a static method ``plane``
    that returns a :class:`Plane`, and lists in ``plane_parameters`` the parameter that feeds
    each argument of ``plane``: a pair of names for planes 1 and 2, or one name for both. It
    then has kernels, weights, many classes and :class:`TwinSearchCV` with no more code. Fields
    named ``tol``, ``max_iter`` and ``ridge_norm`` (its ``norm``) fill what the plane leaves unset.

    ``default_rule`` is ``"raw"`` unless the subclass sets it to another rule, or to
    ``"signed or raw"`` as the hinge models do. Numbers that feed ``plane`` must be at least 0,
    unless the subclass gives them an :class:`Allowed` in a table named ``allowed``.

    Parameters
    ----------
    kernel : {"linear", "rbf", "laplacian", "poly", "precomputed"} or callable, default="linear"
        ``"laplacian"`` is exp(−γ‖x − z‖₁). A callable takes two matrices of rows and returns
        their kernel values. With ``"precomputed"``, X holds each row's kernel values against the
        training rows, as in ``SVC``. ``basis_`` and :class:`ClassRows` then hold row numbers.
    gamma : float, "scale" or "auto", default="scale"
        The kernel's scale, as in ``SVC``. A Gaussian of width σ has γ = 1 / 2σ².
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=0.0
        The constant in the polynomial kernel.
    n_landmarks : int or None, default=None
        The size of a reduced kernel's basis, drawn from all classes. None uses every training
        row, which is the exact model. The linear kernel ignores it.
    landmarks : array-like of shape (n_basis, n_features) or None, default=None
        A basis of your own, scaled as the model's input is. ``n_landmarks`` must be None or its
        size. ``gamma="scale"`` is taken from these rows, so batches may come in any order.
    center : bool, default=True
        Whether the linear kernel measures rows from their weighted mean, so that the ridge on
        the bias does not depend on the origin. False gives the papers' literal equations.
    class_weight : dict, "balanced" or None, default=None
        How many times each class's rows count. ``"balanced"`` gives the classes equal totals.
    unlabelled_label : label or None, default=None
        The label of rows that have no class. They count in the centre, in γ and in a kernel's
        basis, and in a plane's ``unlabelled`` term and ``graph``. They are never scored.
        None means that there are none, except in :class:`LapTSVM`.
    random_state : int, RandomState or None, default=0
        The seed for drawing landmarks.
    rule : {"distance", "raw", "signed", "bisector"} or None, default=None
        How the planes' values decide. ``"raw"`` compares ``abs(f(x))``, and ``"distance"``
        divides that by the norm of w, unless a plane is flat, or degenerate (a standard deviation
        of f under 1e-6). Both reverse where the planes have crossed. ``"signed"`` never does: it
        scores a pair by f₁ + f₂, and otherwise the highest f wins. ``"bisector"`` does so after
        dividing each f by the norm of its w. None means the model's default; under
        ``multi_class="birth"`` raw replaces any but bisector. The default "signed or raw" is
        signed, unless raw is at least 5 points more accurate on the training rows (or on a seeded
        sample, if they are many).
        Under any rule, the heavier class wins between two flat planes, and ``fit`` warns.
    multi_class : {"ovo", "ovr", "birth"}, default="ovo"
        For three classes or more: two planes per pair and a vote; a plane that hugs each class,
        where the nearest wins; or a plane that pushes each class, where the farthest wins. Under
        ``"ovo"``, an exact kernel's basis is the pair's rows, unless the model keeps the rest.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels. With two, ``classes_[1]`` is class +. A class whose weights are all 0
        is listed, and never predicted.
    coef_ : ndarray of shape (n_planes, n_features)
        Each plane's w, in the coordinates of the X that was passed; linear kernel only. With
        two classes, row k hugs ``classes_[k]``.
    dual_coef_ : ndarray of shape (n_planes, n_basis)
        Each plane's coefficients over ``basis_``; other kernels only.
    basis_ : ndarray of shape (n_basis, n_features)
        The training rows, or the landmarks; other kernels only.
    gamma_ : float
        The value of γ that was used; other kernels only.
    intercept_ : ndarray of shape (n_planes,)
        Each plane's b.
    plane_norms_ : ndarray of shape (n_planes,)
        The norm of each w, in the kernel's feature space.
    plane_classes_ : list
        For each plane, the labels that it hugs (``.own``) and pushes away (``.other``).
    rule_ : str
        The rule that was used.
    solver_ : str
        The method that solved the planes, such as ``"cholesky"`` or ``"newton"``.
    multipliers_ : list of ndarray
        Only with a piecewise loss, and no smooth or capped one: for each plane, the multipliers of
        the rows of each such term (``other``, ``own``, ``rest``, then ``unlabelled``), in training
        order. One is negative where it pushes f up. Rows of weight 0 are left out.
    duality_gap_ : ndarray of shape (n_planes,)
        Likewise: the gap, relative to the objective's height above the minimum of its squared
        terms alone.
    objective_history_ : list of ndarray
        Only with a smooth or capped loss: each plane's objective at the start, and after each
        step. It never rises. Such a problem need not be convex, so there is no duality gap.
    n_iter_ : ndarray of shape (n_planes,)
        In either case: the steps taken.

    Examples
    --------
    >>> from twinlib import Plane, Term, TwinClassifier, datasets
    >>> class PushFurther(TwinClassifier):
    ...     reach1: float = 2.0
    ...     reach2: float | None = None
    ...     plane_parameters = {"reach": ("reach1", "reach2")}
    ...
    ...     @staticmethod
    ...     def plane(reach):
    ...         return Plane(other=Term(1.0, -reach), ridge=0.1)
    >>> X, y = datasets.load("wine")
    >>> PushFurther().fit(X, y).score(X, y)
    1.0
    """

    class_weight: str | Mapping[Any, float] | None = None
    unlabelled_label: Any = None
    rule: str | None = None
    multi_class: str = "ovo"

    default_rule: ClassVar[str] = "raw"
    _is_semi_supervised: ClassVar[bool] = False
    training_parameters = (*TwinEstimator.training_parameters, "class_weight", "unlabelled_label")

    def decision_function(self, X: Any) -> Array:
        """Return scores: one per row for two classes, else one per row and class.

        For two classes a positive score means ``classes_[1]``. For more, the highest wins.
        """
        return self._by_rows(X, lambda model, values: model._decide(values).T)

    def predict(self, X: Any) -> Array:
        """Return the class of each row."""
        return self._by_rows(
            X, lambda model, values: model.classes_[model._scheme.winners(model._decide(values))]
        )

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the weighted accuracy on the rows that have a class."""
        predicted, y, sample_weight = map(in_memory, (self.predict(X), y, sample_weight))
        if (label := unlabelled_label(self, y, fitted=True)) is not None:
            labels, has_class = labels_with_a_class(y, label)
            if not len(labels):
                raise ValueError("There is no labelled row to score.")
            weights = as_weights(sample_weight, len(predicted))
            sample_weight = None if weights is None else weights[has_class]
            predicted, y = predicted[has_class], labels.tolist()
        return accuracy_score(y, predicted, sample_weight=sample_weight)

    @property
    def plane_classes_(self) -> list[PlaneClasses]:
        """The classes that each plane hugs and pushes."""
        self._fitted()
        scheme, labels = self._scheme, self.classes_.tolist()

        def named(single: int, apart: int, role: int) -> tuple[object, ...]:
            if scheme.remaining == role:
                return tuple(labels[k] for k in scheme.seen if k != apart)
            return () if single == NO_CLASS else (labels[single],)

        return [
            PlaneClasses(named(hugged, pushed, OWN), named(pushed, hugged, OTHER))
            for hugged, pushed in zip(scheme.hugged, scheme.pushed, strict=True)
        ]

    @classmethod
    def _recipe(cls, planes: tuple[Plane, Plane], values: Mapping[str, Any]) -> Recipe:
        scheme = values.get("multi_class", cls.multi_class)
        return Recipe(planes, scheme, values.get("rule"), cls.default_rule)

    def _join(self, X: Matrix, y: Any, sample_weight: Any, classes: Array | None) -> Rows:
        return labelled_rows(X, y, sample_weight, classes, unlabelled_label(self, y))

    def _find_classes(self, y: Any) -> Array:
        return distinct_labels(labels_with_a_class(y, self.unlabelled_label)[0])

    def _group_weight(self, rows: RowSource, totals: Array) -> Array:
        weights, n_classes = np.ones(len(totals)), len(rows.classes)
        if not totals[:n_classes].any():
            return weights
        weights[:n_classes] = class_weights(self.class_weight, rows.classes, totals[:n_classes])
        return weights

    def _require_enough_classes(self, rows: RowSource, totals: Array) -> None:
        if not len(rows.classes):
            raise ValueError(
                f"There are no labelled rows: every label is {self.unlabelled_label!r}, which is "
                "unlabelled_label."
            )
        if np.count_nonzero(totals[: len(rows.classes)]) < 2:
            raise ValueError(
                "A classifier needs rows of at least two classes, but the data contains only one "
                "class or none (rows with a sample_weight or class_weight of 0 do not count)."
            )

    def _fit_one(self, training: TrainingSet, recipe: Recipe) -> Fits:
        fits = super()._fit_one(training, recipe)
        is_flat = fits.planes.is_flat
        if is_flat.any() and len(rivals := fits.scheme.flat_rivals(is_flat)):
            warnings.warn(
                f"The planes between the classes {training.rows.classes[rivals].tolist()} are "
                "flat: they hardly vary with X, so the heavier class always wins. Most often the "
                "weight of the pushed class is too large, or TPMSVM's nu too small. Also check the "
                "ridge and the scale of X.",
                stacklevel=3,
            )
        return fits

    def _adopt(self, training: TrainingSet, fits: Fits, recipe: int) -> None:
        super()._adopt(training, fits, recipe)
        self.classes_, self.rule_ = training.rows.classes, fits.rules[recipe]

    def _decide(self, values: Array) -> Array:
        return self._scheme.decide(values, self.rule_, self._planes.divisors)


class PairsAndRestClassifier(TwinClassifier):
    """A twin classifier whose pairs keep the other classes, in each plane's ``rest`` term."""

    # Class variables are not parameters: the vote takes the place of both.
    rule: ClassVar[None] = None  # type: ignore[misc]
    multi_class: ClassVar[str] = PairsAndRest.name  # type: ignore[misc]

    epsilon: float = 0.5

    allowed = {"epsilon": FRACTION}

    @classmethod
    def _recipe(cls, planes: tuple[Plane, Plane], values: Mapping[str, Any]) -> Recipe:
        return Recipe(planes, cls.multi_class, epsilon=values["epsilon"])
