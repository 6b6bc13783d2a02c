"""Compute one side of a formula with NumPy, by recursive descent over its tokens."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np

from tools.ties.tokens import RELATIONS, Tokens
from tools.ties.values import Values

_INDICES = {"i", "j", "k"}
_STOPS = RELATIONS | {"+", "-", "pm", ")", "]", "}", ",", "&", "\\\\", "end", ""}
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"exp": np.exp, "log": np.log, "ln": np.log, "sqrt": np.sqrt, "sign": np.sign},
    **{"max": np.maximum, "min": np.minimum, "tr": np.trace, "diag": np.diagflat},
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"sum": np.sum, "max": np.max, "min": np.min}


class FreeIndexError(ValueError):
    """The formula speaks of entry i, and no sum says which i."""


def as_matrix(value: Any) -> Any:
    """Return a float for one number, a column for a vector, and a matrix as it is."""
    array = np.asarray(value, dtype=float)
    return array.item() if array.size == 1 else array.reshape(len(array), -1)


def add(left: Any, right: Any) -> Any:
    """Add, where a number beside a square matrix is that multiple of the identity."""
    if np.ndim(left) and np.ndim(right) and left.shape != right.shape:
        raise ValueError(f"Cannot add or compare shapes {left.shape} and {right.shape}.")
    if np.ndim(left) < np.ndim(right):
        left, right = right, left
    if np.ndim(left) > np.ndim(right) and left.shape[0] == left.shape[1]:
        right = right * np.eye(len(left))
    return left + right


def for_each(compute: Callable[[int], Any]) -> list[Any]:
    """Compute for index 0, 1, ... until the arrays run out."""
    results = []
    for index in count():
        try:
            results.append(compute(index))
        except IndexError:
            break
        if index > 100_000:
            raise ValueError("Nothing in this sum has one entry for each index.")
    if not results:
        raise ValueError("An index needs an array, with one entry for each of its values.")
    return results


class Reader:
    """The value of an expression. `largest` is its largest term, the scale of its rounding."""

    def __init__(self, tokens: Tokens, values: Values, indices: dict[str, int]) -> None:
        self.tokens, self.values, self.indices = tokens, values, indices
        self.names = sorted(values.names(), key=len, reverse=True)
        self.at, self.largest = 0, 0.0
        self.closing_bar = ""
        self.value = self._sum()
        self._take("")

    def _peek(self) -> str:
        return self.tokens[self.at] if self.at < len(self.tokens) else ""

    def _take(self, expected: str | None = None) -> str:
        token = self._peek()
        if expected is not None and token != expected:
            raise ValueError(f"Expected '{expected}' before: {' '.join(self.tokens[self.at :])}")
        self.at += 1
        return token

    def _accept(self, *tokens: str) -> str:
        return self._take() if self._peek() in tokens else ""

    def _sum(self) -> Any:
        total, sign = 0.0, self._accept("+", "-") or "+"
        while sign:
            term = self._product()
            self.largest = max(self.largest, np.max(np.abs(term)))
            if sign == "pm":
                term = as_matrix([-term, term])
            total = add(total, -term if sign == "-" else term)
            sign = self._accept("+", "-", "pm")
        return total

    def _product(self) -> Any:
        product = self._factor()
        while self._peek() not in _STOPS | {self.closing_bar}:
            if self._accept("times", "/") == "/":
                product = product / self._factor()
            else:
                product = as_matrix(np.dot(product, self._factor()))
        return product

    def _factor(self) -> Any:
        value = self._atom()
        while script := self._accept("^", "_"):
            if script == "_":
                value = self._entry(value, self._take())
            elif self._accept("top"):
                value = np.transpose(value)
            elif np.ndim(value):
                value = _matrix_power(value, self._atom())
            else:
                value = value ** self._atom()
        return value

    def _atom(self) -> Any:
        if name := self._name():
            return self._named(name)
        token = self._take()
        if token[:1].isdigit():
            return float(token)
        if token in _BRACKETS:
            return self._enclosed(_BRACKETS[token], bar="")
        if token in {"Vert", "|"}:
            return self._norm(token)
        if token == "frac":
            return self._atom() / self._atom()
        if token == "begin":
            return self._blocks()
        if token == "I":
            if self._accept("_"):
                self._take()
            return 1.0
        if token in _REDUCTIONS and self._accept("_"):
            return self._reduction(_REDUCTIONS[token])
        if token in _FUNCTIONS:
            return as_matrix(_FUNCTIONS[token](*self._arguments()))
        raise ValueError(f"No value for what starts: {' '.join(self.tokens[self.at - 1 :][:8])}")

    def _name(self) -> Tokens:
        """Take the longest name here. The c of c_7 is no name, but the y of y_i is."""
        for name in self.names:
            end = self.at + len(name)
            after = self.tokens[end : end + 2]
            is_part = after[:1] == ("_",) and after[-1] not in _INDICES
            if self.tokens[self.at : end] == name and not is_part:
                self.at = end
                return name
        return ()

    def _named(self, name: Tokens) -> Any:
        value = self.values[name]
        if callable(value):
            return as_matrix(value(*map(np.squeeze, self._arguments())))
        for index in self.indices.keys() & set(name[1:]):
            value = value[self.indices[index]]
        return as_matrix(value)

    def _entry(self, value: Any, index: str) -> Any:
        if index not in _INDICES or not np.ndim(value):
            raise ValueError(f"No value for the name with subscript {index}.")
        if index not in self.indices:
            raise FreeIndexError(index)
        return as_matrix(value[self.indices[index]])

    def _enclosed(self, closing: str, bar: str) -> Any:
        outer, self.closing_bar = self.closing_bar, bar
        value = self._sum()
        self.closing_bar = outer
        self._take(closing)
        return value

    def _norm(self, bar: str) -> Any:
        value = self._enclosed(bar, bar)
        if bar == "|":
            return abs(value)
        order = int(self._take()) if self._accept("_") else 2
        return float(np.linalg.norm(np.ravel(value), order))

    def _arguments(self) -> list[Any]:
        if not self._accept("("):
            return [self._factor() if self._peek() != "{" else self._atom()]
        arguments = [self._sum()]
        while self._accept(","):
            arguments.append(self._sum())
        self._take(")")
        return arguments

    def _skip_script(self) -> Tokens:
        start, depth = self.at, 0
        while depth := depth + {"{": 1, "}": -1, "": -depth}.get(self._take(), 0):
            pass
        return self.tokens[start : self.at]

    def _reduction(self, combine: Callable[..., Any]) -> Any:
        """A sum, max or min over all the entries of the arrays that carry its index."""
        index = next(token for token in self._skip_script() if token != "{")
        if self._accept("^"):
            self._skip_script()
        start, outer = self.at, self.indices

        def term(position: int) -> tuple[Any, int]:
            self.at, self.indices = start, outer | {index: position}
            return self._product(), self.at

        bar = self.closing_bar
        terms, ends = zip(*for_each(term), strict=True)
        self.at, self.indices, self.closing_bar = ends[0], outer, bar
        return as_matrix(combine(terms, axis=0))

    def _blocks(self) -> Any:
        rows = [[self._sum()]]
        while separator := self._accept("&", "\\\\"):
            if separator != "&":
                rows.append([])
            rows[-1].append(self._sum())
        self._take("end")
        heights = [max(np.atleast_2d(block).shape[0] for block in row) for row in rows]
        widths = [
            max(np.atleast_2d(block).shape[1] for block in column)
            for column in zip(*rows, strict=True)
        ]
        filled = [
            [add(np.zeros((height, width)), b) for b, width in zip(row, widths, strict=True)]
            for row, height in zip(rows, heights, strict=True)
        ]
        return as_matrix(np.block(filled))


def _matrix_power(matrix: Any, exponent: float) -> Any:
    if exponent == int(exponent):
        return np.linalg.matrix_power(matrix, int(exponent))
    eigenvalues, vectors = np.linalg.eigh(matrix)
    return vectors * eigenvalues**exponent @ vectors.T
