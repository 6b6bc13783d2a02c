"""The only reader of a Plane: descriptions laid over the groups, as arrays for the solvers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from twinlib.arrays import Array
from twinlib.engine.extras import Extra, GraphLaplacian, Penalty, Reweighted
from twinlib.engine.schemes import NO_CLASS, OTHER, OWN, REST, UNLABELLED
from twinlib.engine.training import TrainingSet
from twinlib.objective.losses import LossPiece, Squared
from twinlib.objective.plane import Plane, Term

_ROLES = {"other": OTHER, "own": OWN, "rest": REST, "unlabelled": UNLABELLED}
# What a tol of None means: a relative duality gap, or a relative residual.
_GAP, _RESIDUAL = 1e-8, 1e-6
_TARGETS = attrgetter(*(f"{name}.target" for name in _ROLES))


class Kind(NamedTuple):
    """What problems must have in common to be solved together."""

    form: str  # "squares", "ramps" or "quotient"
    has_kernel_norm: bool

    @classmethod
    def of(cls, plane: Plane) -> Self:
        form = "ramps" if _ramp_terms(plane) else "squares"
        return cls("quotient" if plane.loss == "quotient" else form, plane.norm == "kernel")


class RampTerm(NamedTuple):
    """A term whose loss is not squared."""

    role: int
    weight: float
    target: float | tuple[float, ...]
    ramps: tuple[LossPiece, ...]
    row_weights: Callable[..., Array] | None


@dataclass(frozen=True)
class Problems:
    """A batch of plane problems, each ½uᵀAu − bᵀu plus its ramp terms.

    Let Γₖ be the Gram matrix of group k, sₖ its last row, Eⱼ an extra's matrix, eⱼ its last row,
    and m = Σ marginₖ sₖ. Then

        A = Σ quadraticₖ Γₖ + Σ extra_quadraticⱼ Eⱼ − variance · mmᵀ + ridge · I
        b = Σ linearₖ sₖ + Σ extra_linearⱼ eⱼ.

    A regressor's b also has each squared term's product with y, times ``mirror``.
    """

    groups: Array  # (n_groups,), the groups that the columns below stand for
    extras: list[Extra]
    roles: Array  # (n_problems, n_groups), and so are the next four
    quadratic: Array
    linear: Array
    margin: Array
    denominator: Array  # whether a quotient divides by the group's sum of squares
    extra_quadratic: Array  # (n_problems, n_extras), and so is the next
    extra_linear: Array
    variance: Array  # (n_problems,), and so are the rest
    ridge: Array
    tol: Array
    max_iter: Array
    mirror: Array  # 1 for a plane 1, and −1 for a plane 2
    ramp_terms: Array  # tuples of RampTerm

    def __len__(self) -> int:
        return len(self.ridge)

    def __getitem__(self, index: Array | slice) -> "Problems":
        arrays = {name: a[index] for name, a in vars(self).items() if name not in _SHARED}
        return Problems(self.groups, self.extras, **arrays)

    @property
    def has_extras(self) -> Array:
        """Which problems need more than the groups' Gram matrices."""
        return np.count_nonzero(self.extra_quadratic, axis=1) > 0


_SHARED = ("groups", "extras")
# The index of a description, a role, its squared term, and that term's target for each group.
_Square = tuple[int, int, Term, Any]


class Layout(NamedTuple):
    """For each problem: which description it has, its side, and the role of each group."""

    which: Array  # (n_problems,)
    sides: Array  # (n_problems,)
    roles: Array  # (n_problems, n_groups)
    groups: Array  # (n_groups,)


def build_problems(
    training: TrainingSet, planes: Sequence[Plane], form: str, layout: Layout
) -> Problems:
    """Pose descriptions of one form as the layout says."""
    which, sides, roles, groups = layout
    _check_against_data(planes, training, roles)
    squares = list(_squared_terms(planes, groups))
    quadratic, linear = _plain_squares(len(planes), squares, layout, training.is_regression)
    extras = _extras(planes, squares, layout)
    ramp_terms = map(_ramp_terms, planes) if form == "ramps" else [()] * len(planes)
    usual_tol = _GAP if form == "ramps" else _RESIDUAL
    numbers = [
        (
            p.margin_variance,
            p.margin_mean,
            p.ridge,
            usual_tol if p.tol is None else p.tol,
            p.max_iter,
        )
        for p in planes
    ]
    variance, mean, ridge, tol, max_iter = np.array(numbers, dtype=float)[which].T
    is_pushed = roles == OTHER
    labels = (roles == OWN) * 1.0 - is_pushed
    counted = np.abs(labels) @ training.totals[groups]
    margin = labels / (1.0 if training.is_regression else counted[:, None])
    extra_weights = np.array(list(extras.values())).reshape(len(extras), 2, len(which))
    return Problems(
        groups=groups,
        extras=list(extras),
        roles=roles,
        quadratic=quadratic + variance[:, None] * np.abs(margin),
        linear=linear + mean[:, None] * margin,
        margin=margin,
        denominator=is_pushed & (form == "quotient"),
        extra_quadratic=extra_weights[:, 0].T,
        extra_linear=extra_weights[:, 1].T,
        variance=variance,
        ridge=ridge,
        tol=tol,
        max_iter=max_iter.astype(int),
        mirror=1.0 - 2.0 * sides,
        ramp_terms=np.fromiter(ramp_terms, object, len(planes))[which],
    )


def _squared_terms(planes: Sequence[Plane], groups: Array) -> Iterator[_Square]:
    for p, plane in enumerate(planes):
        for name, role in _ROLES.items():
            term = getattr(plane, name)
            is_denominator = role == OTHER and plane.loss == "quotient"
            if term.weight and isinstance(term.loss, Squared) and not is_denominator:
                is_per_class = isinstance(term.target, tuple)
                yield (
                    p,
                    role,
                    term,
                    np.append(term.target, 0)[groups] if is_per_class else term.target,
                )


def _plain_squares(
    n_planes: int, squares: list[_Square], layout: Layout, is_regression: bool
) -> tuple[Array, Array]:
    """Return the weights of the groups' Gram matrices in A, and of their sums in b."""
    weights = np.zeros((n_planes, UNLABELLED + 1))  # by description and role
    weighted_targets = np.zeros((*weights.shape, len(layout.groups)))
    for p, role, term, targets in squares:
        if term.row_weights is None:
            role = OWN | OTHER if is_regression else role
            weights[p, role] += term.weight
            weighted_targets[p, role] += term.weight * targets
    index = layout.which[:, None], layout.roles
    return weights[index], weighted_targets[*index, np.arange(len(layout.groups))]


def _extras(planes: Sequence[Plane], squares: list[_Square], layout: Layout) -> dict[Extra, Array]:
    """Return each extra with its weights in A and in b: (2, n_problems)."""
    which, _, roles, groups = layout
    extras: dict[Extra, Array] = {}
    # By type of extra, function and role: the two weights of each description and group.
    tables: dict[Any, Array] = defaultdict(lambda: np.zeros((len(planes), 2, len(groups))))
    for p, role, term, targets in squares:
        if term.row_weights is not None:
            table = tables[Reweighted, term.row_weights, role]
            table[p, 0], table[p, 1] = term.weight, term.weight * targets
    for p, plane in enumerate(planes):
        if plane.penalty_weight:
            tables[Penalty, plane.penalty, OWN][p, 0] = plane.penalty_weight
        if plane.graph and plane.graph_weight:  # it runs over all the rows, not over a group
            graph = GraphLaplacian(plane.graph, NO_CLASS)
            extras.setdefault(graph, np.zeros((2, len(which))))[0, which == p] = plane.graph_weight
    for (extra_type, function, role), table in tables.items():
        for j, group in enumerate(groups.tolist()):
            weights = table[which, :, j].T * (roles[:, j] & role > 0)
            if weights.any():
                extra = extra_type(function, group)
                extras[extra] = extras.get(extra, 0) + weights
    return extras


def _ramp_terms(plane: Plane) -> tuple[RampTerm, ...]:
    return tuple(
        RampTerm(role, term.weight, term.target, term.loss.pieces(), term.row_weights)
        for name, role in _ROLES.items()
        if not isinstance((term := getattr(plane, name)).loss, Squared)
    )


def _check_against_data(planes: Sequence[Plane], training: TrainingSet, roles: Array) -> None:
    """Refuse parts of a description that this task would leave out."""
    n_classes = len(training.rows.classes)
    for targets in set(map(_TARGETS, planes)):
        for name, target in zip(_ROLES, targets, strict=True):
            if isinstance(target, tuple) and (name == "unlabelled" or not n_classes):
                raise ValueError(
                    f"A Plane's {name}.target must be one number for rows with no class."
                )
            if isinstance(target, tuple) and len(target) != n_classes:
                raise ValueError(
                    f"A per-class setting, such as energy, has {len(target)} values for "
                    f"{n_classes} classes. Give one number, or one per class."
                )
    for plane in planes if training.is_regression else ():
        uses = {
            "rest": plane.rest.weight,
            "unlabelled": plane.unlabelled.weight,
            "margin_mean": plane.margin_mean,
            "margin_variance": plane.margin_variance,
            'loss="quotient"': plane.loss == "quotient",
        }
        if used := [name for name, weight in uses.items() if weight]:
            raise ValueError(f"A regressor has no classes, so its Plane cannot use {used[0]}.")
    is_rest_lost = n_classes > 2 and any(p.rest.weight for p in planes) and REST not in roles
    if is_rest_lost and np.count_nonzero(training.root.totals[:n_classes]) > 2:
        raise ValueError(
            "This plane weights the rest of the classes, which multi_class gives no place. "
            "Subclass ILSTKSVC or TwinKSVC, whose pairs keep them."
        )
