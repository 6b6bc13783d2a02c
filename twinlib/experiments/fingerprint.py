"""A digest of a value that changes when its data or its code do.

Pickle names a class without describing it, so it cannot see that a notebook redefined one. Here
the user's classes and functions count by their compiled code and whatever that code refers to,
and a library's count by their name and its release. Any other object counts by what pickle would
store of it. Nothing is guessed: what fits none of these rules has no fingerprint.
"""

import copyreg
import dis
import sys
from collections.abc import Iterator
from functools import cached_property  # noqa: TID251
from hashlib import sha256
from inspect import getattr_static
from types import CellType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from twinlib.experiments.releases import release, require_unedited_twinlib

# Entries of a class or a module that hold no behaviour, or that Python fills in as it is used.
_BOOKKEEPING = {
    *("__annotate_func__", "__annotations__", "__annotations_cache__", "__dataclass_fields__"),
    *("__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"),
    *("__builtins__", "__cached__", "__loader__", "__spec__", "__warningregistry__"),
}
# All of a code object but its name and its place in a file.
_CODE = (
    *("co_code", "co_consts", "co_exceptiontable", "co_flags", "co_names", "co_varnames"),
    *("co_freevars", "co_argcount", "co_posonlyargcount", "co_kwonlyargcount"),
)
# Through these, code reaches values that its text does not name.
_OPAQUE = {"__import__", "eval", "exec", "globals", "importlib", "input", "open", "os", "sys"}
_DICT_VIEWS: tuple[type, ...] = type({}.keys()), type({}.values()), type({}.items())
_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE: the class was made at run time.


class UnidentifiableError(Exception):
    """A value holds something whose behaviour cannot be told from the outside."""


def fingerprint(value: object) -> str:
    """Return a digest that is the same in every session for the same values and code."""
    # Holding each object keeps its id from being reused.
    known: dict[int, tuple[object, str]] = {}

    def digest(part: Any, depth: int) -> str:
        if part is None or type(part) in (bool, int, float, complex, str):
            return repr(part)
        if id(part) not in known:
            known[id(part)] = part, f"cycle to depth {depth}"
            pieces = [digest(piece, depth + 1) for piece in _contents(part)]
            if type(part) in (set, frozenset):
                pieces.sort()
            text = repr((type(part).__name__, pieces))
            known[id(part)] = part, sha256(text.encode()).hexdigest()
        return known[id(part)][1]

    try:
        require_unedited_twinlib()
        return digest(value, 0)
    except Exception as error:  # A foreign __reduce__ may raise anything.
        raise UnidentifiableError(str(error)) from error


def _contents(value: Any) -> list[Any]:
    """List what makes up a value."""
    kind = type(value)
    if kind in (tuple, list, set, frozenset, *_DICT_VIEWS):
        return list(value)
    if kind in (dict, MappingProxyType):
        return list(value.items())
    if kind is bytes or (kind is np.ndarray and not value.dtype.hasobject):
        return [joblib.hash(value)]
    match value:
        case ModuleType():
            return [value.__name__, release(value.__name__) or _namespace(value)]
        case type() if not value.__flags__ & _HEAP_TYPE and release(value.__module__):
            return [value.__module__, value.__qualname__, release(value.__module__)]
        case type():
            return _by_name(value, value.__qualname__) or [kind, value.__bases__, _namespace(value)]
        case FunctionType():
            return _function(value)
        case CodeType():
            return [getattr(value, name) for name in _CODE]
        case MethodType():
            return [value.__func__, value.__self__]
        case property():
            return [kind, value.fget, value.fset]
        case cached_property():
            return [kind, value.func]
        case _ if hasattr(kind, "__get__") and hasattr(value, "__wrapped__"):
            return [kind, value.__wrapped__, _attributes(value)]  # a static, class or cached method
    return _pickled_state(value)


def _pickled_state(value: Any) -> list[Any]:
    """Follow pickle's protocol, which fails on a lock, an open file and the like."""
    reducer = copyreg.dispatch_table.get(type(value))
    state = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(state, str):  # Compiled functions, such as ufuncs, give only their name.
        if name := _by_name(value, state):
            return name
        raise TypeError(f"{value!r} is compiled, and no installed package has it")
    parts = [list(part) if isinstance(part, Iterator) else part for part in state]
    # A user's __getstate__, or an inherited __reduce__, may leave out an attribute that matters.
    attributes = None if release(type(value).__module__) else getattr(value, "__dict__", None)
    return [type(value), parts, attributes]


def _by_name(value: Any, name: str) -> list[Any] | None:
    """Identify an object by its name, if a library really has it under that name."""
    module = getattr(value, "__module__", None)
    for home in [module] if module else sorted(sys.modules):  # Some ufuncs name no module.
        found: Any = sys.modules.get(home)
        for part in name.split("."):
            found = getattr_static(found, part, None)
        if found is value and release(home):
            return [home, name, release(home)]
    return None


def _function(function: FunctionType) -> list[Any]:
    closure = [_held(cell) for cell in function.__closure__ or ()]
    defaults = function.__defaults__, function.__kwdefaults__
    scope = function.__globals__
    context = release(scope.get("__name__", "__main__")) or list(_used(function.__code__, scope))
    return [function.__code__, defaults, closure, _attributes(function), context]


def _held(cell: CellType) -> list[Any]:
    """List a closure variable's value, or nothing if it was never set."""
    return [] if cell == CellType() else [cell.cell_contents]


def _used(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """Yield the globals and imports of a function, and of those nested in it."""
    for step in dis.get_instructions(code):
        name = step.argval
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            if name in _OPAQUE:
                raise TypeError(f"{code.co_name} uses {name}")
            yield [scope[name]] if name in scope else []
        elif step.opname == "IMPORT_NAME":
            raise TypeError(f"{code.co_name} imports {name} as it runs")
        elif isinstance(name, CodeType):
            yield from _used(name, scope)


def _namespace(owner: Any) -> list[tuple[str, Any]]:
    return [(name, vars(owner)[name]) for name in sorted(vars(owner).keys() - _BOOKKEEPING)]


def _attributes(function: object) -> dict[str, Any]:
    """Return what has been set on a function, as in ``kernel.degree = 4``."""
    found = getattr(function, "__dict__", {})
    return {name: found[name] for name in sorted(found) if not name.startswith("__")}
