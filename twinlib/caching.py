"""A cached property that threads do not queue for."""

import functools
from typing import Any, Self, TypeVar, overload

T = TypeVar("T")


class cached_property(functools.cached_property[T]):  # noqa: TID251
    """Python 3.12's ``cached_property``.

    That of 3.11 has one lock for all instances. Separate fits would queue behind it, and a child
    that is forked while it is held would wait for ever.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> T: ...
    def __get__(self, instance: Any, owner: type | None = None) -> Self | T:
        if instance is None:
            return self
        value = instance.__dict__[self.attrname] = self.func(instance)
        return value
