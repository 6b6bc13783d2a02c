"""Print matrix expressions as a textbook would, and source code as a listing."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import sympy as sp
from sympy import Expr, MatrixExpr
from sympy.printing.latex import LatexPrinter

from twinlib.symbolic import layout
from twinlib.symbolic.algebra import Slot, tidy
from twinlib.symbolic.symbols import RESIDUAL, Bracket, Diagonal, Entrywise

Side: TypeAlias = Expr | str | int


@dataclass(frozen=True)
class Formula:
    """LaTeX that a notebook displays as mathematics."""

    tex: str

    def __repr__(self) -> str:
        return self.tex

    def _repr_latex_(self) -> str:
        return f"$${self.tex}$$"

    def _latex(self, printer: Any) -> str:
        return self.tex


@dataclass(frozen=True)
class Listing:
    """Python code that a notebook displays as a Markdown code block."""

    code: str

    def __repr__(self) -> str:
        return self.code

    def _repr_markdown_(self) -> str:
        fence = "```"
        while fence in self.code:
            fence += "`"
        return f"{fence}python\n{self.code}\n{fence}"


class _Printer(LatexPrinter):
    """SymPy's printer for scalars, with words upright, the book's ε, and losses as by hand."""

    def _print_Symbol(self, symbol: sp.Symbol, style: str = "plain") -> str:
        tex = super()._print_Symbol(symbol, style).replace(r"\epsilon", r"\varepsilon")
        return re.sub(r"^[A-Za-z]{2,}", r"\\mathrm{\g<0>}", tex)

    def _print_Heaviside(self, step: sp.Heaviside, exp: str | None = None) -> str:
        """Write Iverson's bracket, which is its own power."""
        factors = sp.Mul.make_args(sp.factor_terms(step.args[0]))
        argument = sp.Mul(*(sp.sign(x) if x.is_number else x for x in factors if not x.is_positive))
        return f"[{self._print(sp.Gt(argument, 0, evaluate=False))}]"

    def _print_Relational(self, test: sp.Rel) -> str:
        """Put the residual on the left, with no minus sign."""
        if test.has(RESIDUAL):
            constant, left = (test.lhs - test.rhs).as_independent(RESIDUAL, as_Add=True)
            test = test.func(left, -constant, evaluate=False)
            test = test.reversedsign if _is_negative(left) else test
        return super()._print_Relational(test)

    def _print_Mul(self, product: Expr) -> str:
        """Put a thin space between a word and the factors beside it."""
        tex = re.sub(r"(?<=[\w}]) (?=\\mathrm)", r" \\, ", super()._print_Mul(product))
        return re.sub(r"(\\mathrm\{\w+\}) (?=\w|\\[a-z])", r"\1 \\, ", tex)

    def _as_ordered_terms(self, total: Expr, order: str | None = None) -> list[Expr]:
        """Write a loss as 1 − exp(−r), not as −exp(−r) + 1."""
        terms = super()._as_ordered_terms(total, order)
        if total.has(RESIDUAL):
            return sorted(terms, key=_is_negative)
        return terms


def source(definition: Callable[..., Any]) -> Listing:
    """Display the source of a function, method or class. End a cell with it."""
    return Listing(textwrap.dedent(inspect.getsource(definition)).rstrip())


def show(*rows: Side | tuple[Side, ...]) -> Formula:
    r"""Display expressions or equations, one to a line, aligned at the first equals sign.

    Lines that are too long for a page are broken.

    Parameters
    ----------
    *rows : expression, str or tuple of them
        A tuple is a chain of equal things, as in ``(r"\nabla J", slope)``. A string is LaTeX.

    Returns
    -------
    Formula
        End a cell with it, or pass it to ``display``.
    """
    chains = [list(map(latex, row if isinstance(row, tuple) else (row,))) for row in rows]
    sides = [(chain[0], chain[1:]) if chain[1:] else ("", chain) for chain in chains]
    rights = [("= " if left else "") + " = ".join(rest) for left, rest in sides]
    room = layout.PAGE - max((layout.width(left) for left, _ in sides), default=0)
    if room < layout.PAGE / 2 and any(layout.width(right) > room for right in rights):
        # The column of left sides would leave too little room, so start every line at the margin.
        return aligned("&" + layout.broken(" = ".join(chain), layout.PAGE) for chain in chains)
    return aligned(
        f"{left} &{layout.broken(right, room)}".strip()
        for (left, _), right in zip(sides, rights, strict=True)
    )


def aligned(rows: Iterable[str]) -> Formula:
    """Stack rows of LaTeX, each with one ``&``."""
    return Formula(r"\begin{aligned} " + r" \\[4pt] ".join(rows) + r" \end{aligned}")


def latex(expression: Any, width: float = layout.PAGE) -> str:
    r"""Return LaTeX for an expression, a `Formula` or a whole `Derivation`.

    The result goes in mathematics, as between ``\[`` and ``\]``, and needs only the package
    amsmath. The words of a derivation's rules are escaped, so they print as they are. Letters
    outside the Latin alphabet, such as λ, are passed on unchanged.

    Parameters
    ----------
    expression : expression, Formula, Derivation or str
        A sum has its plain terms first, and its negative terms last. A string is already LaTeX.
    width : float, default=32
        The room for a derivation's lines, in ems. Use about 22 for a paper in two columns.
    """
    if isinstance(expression, str):
        return expression
    if hasattr(expression, "_typeset"):
        return expression._typeset(width)
    if not isinstance(expression, MatrixExpr):
        return _Printer().doprint(expression)
    return latex_of_sum(expression.args if isinstance(expression, Bracket) else [expression])


def latex_of_sum(terms: Iterable[MatrixExpr]) -> str:
    """Return LaTeX for a sum, with the terms in the order given."""
    return " ".join(text for term in terms for text in _signed_terms(term)).removeprefix("+ ")


def _signed_terms(expression: MatrixExpr) -> list[str]:
    terms = []
    for term in sp.MatAdd.make_args(expression):
        coefficient, factors = sp.MatMul(*sp.MatMul.make_args(term)).as_coeff_matrices()
        coefficient = sp.sympify(coefficient)
        negative = _is_negative(coefficient)
        size = -coefficient if negative else coefficient
        scale = "" if size == 1 else latex(size)
        scale = rf"\left({scale}\right)" if size.is_Add else scale
        scale += r" \," if re.search(r"\\mathrm\{\w+\}$", scale) else ""  # a space after a word
        is_number = scale and factors == [sp.Identity(1)]
        text = scale if is_number else f"{scale} {_product(factors)}".strip()
        terms.append((negative, sorted(map(str, size.free_symbols)), -len(factors), text))
    return [f"{'-' if negative else '+'} {text}" for negative, *_, text in sorted(terms)]


def _is_negative(scalar: Expr) -> bool:
    """Return whether every term is written with a minus sign."""
    return all(term.could_extract_minus_sign() for term in sp.Add.make_args(scalar))


def _product(factors: list[MatrixExpr]) -> str:
    half, odd = divmod(len(factors), 2)
    if not odd and factors[-1].cols == 1 and factors[0].rows == 1:
        left, right = sp.MatMul(*factors[:half]), sp.MatMul(*factors[half:])
        if tidy(left.T) == tidy(right):
            return rf"\lVert {latex(right.doit(deep=False))} \rVert^2"
    return " ".join(map(_factor, factors))


def _factor(factor: MatrixExpr) -> str:
    match factor:
        case sp.Identity():
            return "1" if factor.rows == 1 else "I"
        case sp.ZeroMatrix():
            return "0"
        case sp.Transpose():
            return _base(factor.arg) + r"^\top"
        case sp.MatPow():
            return f"{_base(factor.base)}^{{{factor.exp}}}"
        case sp.MatAdd() if factor.rows == 1 and factor.cols != 1:  # SymPy opens (a + b).T
            return _base(factor.T) + r"^\top"
        case sp.MatAdd() | sp.MatMul() | Bracket():
            return _base(factor)
        case Diagonal() | sp.DiagMatrix():
            return rf"\operatorname{{diag}}({latex(factor.args[0])})"
        case Entrywise():
            column = rf"\left({latex(factor.column)}\right)"
            return column + "_+" if factor.name == "+" else factor.name + column
        case Slot():
            return _factor(factor.as_blocks())
        case sp.BlockMatrix():
            rows = r" \\ ".join(" & ".join(map(latex, row)) for row in factor.blocks.tolist())
            return rf"\begin{{bmatrix}} {rows} \end{{bmatrix}}"
    return sp.latex(factor)


def _base(expression: MatrixExpr) -> str:
    """Return LaTeX that can take a superscript."""
    if isinstance(expression, sp.MatrixSymbol) and "^" in sp.latex(expression):
        return f"{{{sp.latex(expression)}}}"
    if isinstance(expression, sp.MatrixSymbol | sp.BlockMatrix | Slot | Diagonal | Entrywise):
        return _factor(expression)
    return rf"\left({latex(expression)}\right)"
