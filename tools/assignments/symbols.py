"""The assignments' symbols: their meanings, their values, and formulas as Python source."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, MatrixExpr, MatrixSymbol
from sympy.printing.str import StrPrinter

from twinlib.symbolic import bind, bracket, diagonal, matrix, notation, symmetric, vector
from twinlib.symbolic.notation import l1, l2, p

n = sp.Symbol("n", positive=True, integer=True)
one = sp.Identity(1)
s1, s2, a = vector("s_1", l1), vector("s_2", l2), vector("a", p)
t1, t2, t = vector("t_1", l1), vector("t_2", l2), vector("t", n)
U, v, P = matrix("U", n, p), vector("v", p), symmetric("P", p)

#: The symbols that the book's notation lacks, and that are part of a problem's data.
MEANINGS = {
    s1: "a positive weight for each row of class $+$",
    s2: "a positive weight for each row of class $-$",
    t1: "a number for each row of class $+$",
    t2: "a number for each row of class $-$",
    U: "$n$ further rows that belong to neither class, with a column of ones like $H$",
    t: "a number for each row of $U$",
    v: "a plane from an earlier study",
    a: "a positive weight for each entry of a plane",
}
WEIGHTS = (s1, s2, a)


def name_of(symbol: Expr) -> str:
    """Return a symbol's name in Python: c1 for c_1."""
    return symbol.name.replace("_", "")


BOOK = {name: x for name, x in vars(notation).items() if isinstance(x, sp.Symbol | MatrixSymbol)}
PARAMETERS = [x for name, x in BOOK.items() if re.fullmatch(r"(c|lambda)\d", name)]
NAMES = BOOK | {name_of(x): x for x in [*MEANINGS, n, P]}


class _Printer(StrPrinter):
    def _print_Symbol(self, symbol: Expr) -> str:
        return name_of(symbol)

    _print_MatrixSymbol = _print_Symbol

    def _print_Identity(self, identity: MatrixExpr) -> str:
        return {one: "one", notation.I: "I"}.get(
            identity, f"sp.Identity({self._print(identity.rows)})"
        )

    def _print_Diagonal(self, weights: MatrixExpr) -> str:
        return f"diagonal({self._print(weights.args[0])})"

    def _print_Bracket(self, total: MatrixExpr) -> str:
        return "(" + " + ".join(map(self._print, total.args)).replace("+ -", "- ") + ")"


def as_code(formula: Expr) -> str:
    """Return Python source for a formula, as a student might type it."""
    return _Printer().doprint(formula)


def from_code(code: str, unknowns: Iterable[MatrixSymbol] = ()) -> Any:
    """Read what `as_code` wrote. Only a hidden test's own text may be passed, never a student's."""
    helpers = {"sp": sp, "one": one, "I": notation.I, "diagonal": diagonal, "bracket": bracket}
    return eval(code, helpers | NAMES | {name_of(x): x for x in unknowns})


def definition(symbol: Expr) -> str:
    """Return the call that makes a symbol which the book's notation lacks."""
    if symbol.is_Symbol:
        return f'sp.Symbol("{symbol}", positive=True, integer=True)'
    rows, columns = map(as_code, symbol.shape)
    if symbol == P:
        return f'symmetric("{symbol}", {rows})'
    if columns == "1":
        return f'vector("{symbol}", {rows})'
    return f'matrix("{symbol}", {rows}, {columns})'


def inputs(*formulas: Expr) -> list[Expr]:
    """Return the parameters and further data that these formulas need, besides A and B."""
    return [x for x in [*PARAMETERS, *MEANINGS] if any(formula.has(x) for formula in formulas)]


def draw_inputs(
    rng: np.random.Generator, sizes: tuple[int, int, int], decimals: int
) -> dict[str, Any]:
    """Draw A and B, of sizes l₁, l₂ and d, with every parameter and all further data, by name."""

    def draw(low: float, *shape: int) -> Any:
        return rng.uniform(low, 4, shape).round(decimals) + 0.0  # Adding 0 turns -0 into 0.

    rows_1, rows_2, features = sizes
    lengths = {l1: rows_1, l2: rows_2, p: features + 1, n: rows_1 + 1}
    data = {"A": draw(-4, rows_1, features), "B": draw(-4, rows_2, features)}
    data |= {name_of(x): float(draw(1)) for x in PARAMETERS}
    data |= {name_of(x): draw(1 if x in WEIGHTS else -4, lengths[x.rows]) for x in MEANINGS}
    return data | {"U": np.column_stack([draw(-4, lengths[n], features), np.ones(lengths[n])])}


def bound(data: Mapping[str, Any]) -> dict[Expr, Any]:
    """Return the values of all symbols, for `evaluate`, from A, B and other data by name."""
    given = {NAMES[name]: value for name, value in data.items() if name in NAMES}
    values = given | bind(data["A"], data["B"])
    return values | {notation.l: len(values[notation.M])}
