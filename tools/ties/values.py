"""Give a number or an array to each name in a formula."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy as sp

from tools.ties.tokens import Tokens, tokenise
from twinlib.symbolic import bind, evaluate, notation

_GREEK = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma "
    "tau phi varphi chi psi omega ell Gamma Delta Theta Lambda Sigma Phi Psi Omega"
)


def name_of(key: Any) -> Tokens:
    """Return the tokens of a SymPy symbol, a TeX fragment, or a keyword such as lambda_1."""
    text = getattr(key, "name", key)
    stem, _, subscript = text.partition("_")
    if not stem.isalpha():
        return tokenise(text)
    stem = f"\\{stem}" if stem in _GREEK.split() else stem
    return tokenise(f"{stem}_{subscript}" if subscript else stem)


class Values:
    """The given values, then the book's notation on a small example, then random values.

    A false identity between rational expressions almost never holds at a random point (the
    Schwartz-Zippel lemma), so one example stands in for a proof.
    """

    def __init__(self, given: Mapping[Any, Any]) -> None:
        self.given = {name_of(key): value for key, value in given.items()}
        self.symbols: dict[Tokens, Any] = {}
        self.computed: dict[Tokens, Any] = {}
        for value in [*vars(notation).values(), *given.values()]:
            self.learn_symbols(value)
        rng = np.random.default_rng(0)
        A = self.given.get(("A",))
        B = self.given.get(("B",))
        if not (isinstance(A, np.ndarray) and isinstance(B, np.ndarray)):
            A, B = rng.normal(1, 1, size=(7, 3)), rng.normal(-0.5, 1, size=(6, 3))
        self.example = {name_of(symbol): value for symbol, value in bind(A, B).items()}

    def learn_symbols(self, expression: Any) -> None:
        """Note the symbols of a SymPy expression, whose shapes say what values they may take."""
        if isinstance(expression, sp.Basic | sp.MatrixBase):
            self.symbols |= {name_of(symbol): symbol for symbol in expression.free_symbols}

    def names(self) -> set[Tokens]:
        """Return every name that has a value."""
        return {*self.given, *self.example, *self.symbols}

    def __getitem__(self, name: Tokens) -> Any:
        if name not in self.computed:
            given, symbol = self.given.get(name), self.symbols.get(name)
            if name in self.given and given is not symbol:
                self.computed[name] = self.compute(given)
            elif self._is_notation(symbol) and name in self.example:
                self.computed[name] = self.example[name]
            else:
                self.computed[name] = self._size_or_random(name)
        return self.computed[name]

    def compute(self, value: Any) -> Any:
        """Turn a SymPy expression or an array-like into an array. A function stays as it is."""
        if not isinstance(value, sp.Basic | sp.MatrixBase):
            return value if callable(value) else np.asarray(value, dtype=float)
        self.learn_symbols(value)
        known = {symbol: self[name_of(symbol)] for symbol in value.free_symbols}
        if value.atoms(sp.MatrixSymbol):
            plain = {s: v if s.is_Matrix else float(v) for s, v in known.items()}
            return np.asarray(evaluate(value, plain | self._sizes(value)), dtype=float)
        return np.asarray(value.subs({s: float(v) for s, v in known.items()}), dtype=float)

    def _sizes(self, expression: Any) -> dict[Any, int]:
        shapes = sp.Tuple(*(part.shape for part in expression.atoms(sp.MatrixExpr)))
        return {size: int(self[name_of(size)]) for size in shapes.free_symbols}

    def _is_notation(self, symbol: Any) -> bool:
        return any(isinstance(v, sp.Basic) and v == symbol for v in vars(notation).values())

    def _size_or_random(self, name: Tokens) -> Any:
        symbol = self.symbols[name]
        rng = np.random.default_rng(zlib.crc32("".join(name).encode()))
        if not symbol.is_Matrix:
            return self._size(symbol) if symbol.is_integer else rng.uniform(0.3, 0.9)
        shape = [int(self.compute(sp.sympify(size))) for size in symbol.shape]
        array = rng.normal(size=shape)
        return array @ array.T + np.eye(shape[0]) if symbol == symbol.T else array

    def _size(self, size: sp.Symbol) -> int:
        """Read a size from an array that has it, the given ones first."""
        for name, value in [*self.given.items(), *self.example.items()]:
            shape = getattr(self.symbols.get(name), "shape", ())
            if isinstance(value, np.ndarray) and size in shape[: value.ndim]:
                return int(value.shape[shape.index(size)])
        return 5
