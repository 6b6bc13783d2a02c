"""The losses that a Term can put on a residual r = f(x) − target.

Every loss but the square is a sum of convex pieces, which is all that the Newton solver knows. So a
new loss is one more class here, with a ``pieces`` method.
"""

from dataclasses import dataclass, fields
from math import inf
from numbers import Real
from typing import NamedTuple


class LossPiece(NamedTuple):
    """A convex function of r whose slope rises from ``low`` to ``high`` at ``kink``.

    Its value is ``scale`` times the most that s(r − kink) − width · s² / 2 takes for s in
    [low, high], so a ``width`` rounds the corner (the Moreau envelope). low ≤ 0 ≤ high.
    """

    low: float
    high: float
    kink: float = 0.0
    width: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Loss:
    """The base of the losses. It has no ``__eq__``, which would ignore a subclass's attributes."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not (isinstance(value, Real) and -inf < float(value) < inf):
                self._refuse(field.name, "a finite number")

    def pieces(self) -> tuple[LossPiece, ...]:
        """Return the pieces that add up to this loss."""
        raise NotImplementedError(f"The loss {type(self).__name__} needs a pieces method.")

    def _refuse(self, name: str, allowed: str) -> None:
        value = getattr(self, name)
        raise ValueError(f"{type(self).__name__}'s {name} must be {allowed}, not {value!r}.")


@dataclass(frozen=True)
class Squared(Loss):
    """The loss r² / 2, which needs only the rows' moments."""


@dataclass(frozen=True)
class Hinge(Loss):
    """The loss max(0, r), or max(0, −r) with ``side=-1``."""

    side: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.side not in (1, -1):
            self._refuse("side", "1 or -1")

    def pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(0.0, 1.0) if self.side == 1 else LossPiece(-1.0, 0.0),)


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss max(r, −τr), which is the hinge at τ = 0 and the absolute value at τ = 1."""

    tau: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tau < 0:
            self._refuse("tau", "at least 0")

    def pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(-self.tau, 1.0),)


@dataclass(frozen=True)
class Insensitive(Loss):
    """The ε-insensitive loss, which is 0 from −ε to ε and has slope 1 outside."""

    epsilon: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.epsilon < 0:
            self._refuse("epsilon", "at least 0")

    def pieces(self) -> tuple[LossPiece, ...]:
        return LossPiece(0.0, 1.0, kink=self.epsilon), LossPiece(-1.0, 0.0, kink=-self.epsilon)


@dataclass(frozen=True)
class Huber(Loss):
    """Huber's loss, which is r² / 2 from −δ to δ and has slope δ outside."""

    delta: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delta <= 0:
            self._refuse("delta", "above 0")

    def pieces(self) -> tuple[LossPiece, ...]:
        return (LossPiece(-1.0, 1.0, width=self.delta, scale=self.delta),)
