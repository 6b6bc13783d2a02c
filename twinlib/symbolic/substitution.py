"""Replace symbols, or products of them, in a matrix expression."""

from collections.abc import Mapping

import sympy as sp
from sympy import Expr, MatrixExpr

from twinlib.symbolic.algebra import (
    Chain,
    Summand,
    assemble,
    multiply,
    multiply_out,
    replace_subproduct,
    tidy,
    transpose,
)
from twinlib.symbolic.cancellation import provably_equal
from twinlib.symbolic.symbols import Diagonal, SymmetricSymbol, as_matrix

Replacements = Mapping[Expr, Expr | int]


def substitute(expression: MatrixExpr, replacements: Replacements) -> MatrixExpr:
    """Replace symbols, all at once, then any products, and `tidy` the result.

    Parameters
    ----------
    expression : MatrixExpr
        The expression to rewrite.
    replacements : mapping
        From each symbol to its replacement, of the same shape. A matrix may be replaced by 0, and
        a `symmetric` one only by a symmetric expression. Blocks may spell a size out, as d + 1
        for p. A key may also be a product, as in ``{Y.T * Y: l}``.

    Returns
    -------
    MatrixExpr
        The rewritten expression.
    """
    sizes = _spelled_out_sizes(replacements)
    symbols, products = dict(sizes), {}
    for old, value in replacements.items():
        if not isinstance(old, MatrixExpr):
            symbols[old] = sp.sympify(value)
            continue
        new = as_matrix(value, old.shape).xreplace(sizes)
        if new.shape != old.xreplace(sizes).shape:
            raise ValueError(f"Cannot replace {old}, of shape {old.shape}, with {value}.")
        # Transposes of a symmetric symbol are already gone, so a general matrix would be wrong.
        if isinstance(old, SymmetricSymbol) and not provably_equal(new, sp.Transpose(new)):
            raise ValueError(f"{old} is symmetric, but {value} is not known to be.")
        if isinstance(old, sp.MatMul | sp.MatPow) and not isinstance(old, sp.Inverse):
            products[old.xreplace(sizes)] = new
        else:
            symbols[old] = new
    result = expression.xreplace(symbols)
    for old, new in products.items():
        result = _replace_product(result, old, new)
    return tidy(result)


def _spelled_out_sizes(replacements: Replacements) -> dict[Expr, Expr]:
    """Return the size symbols that blocks spell out: H = [A e] says that p = d + 1."""
    return {
        size: total
        for old, new in replacements.items()
        if isinstance(old, MatrixExpr) and isinstance(new, sp.BlockMatrix)
        for size, total, count in zip(old.shape, new.shape, new.blockshape, strict=True)
        if size.is_Symbol and count > 1 and not total.has(size)
    }


def _replace_product(expression: MatrixExpr, old: MatrixExpr, new: MatrixExpr) -> MatrixExpr:
    """Replace a product and its transpose, also inside inverses and diagonals."""
    terms = list(multiply_out(old))
    if len(terms) != 1 or not terms[0][1]:
        raise ValueError(f"Cannot replace {old}: a key must be a symbol or a plain product.")
    ((scale, subproduct),) = terms
    # A stand-in for the replacement keeps it from being replaced in turn.
    stand_in = sp.MatrixSymbol(sp.Dummy().name, *old.shape)

    def in_chain(chain: Chain) -> list[Summand]:
        for pattern, factor in [(subproduct, stand_in), (transpose(subproduct), stand_in.T)]:
            if found := replace_subproduct(chain, pattern, [(1 / scale, (factor,))]):
                ((coefficient, shorter),) = found
                return multiply([(coefficient, ())], in_chain(shorter))
        return [(sp.S.One, tuple(map(in_factor, chain)))]

    def in_factor(factor: MatrixExpr) -> MatrixExpr:
        is_nested = isinstance(factor, sp.Inverse | Diagonal)
        return factor.func(in_sum(factor.args[0])) if is_nested else factor

    def in_sum(part: MatrixExpr) -> MatrixExpr:
        replaced = ((a * b, new) for a, old in multiply_out(part) for b, new in in_chain(old))
        return assemble(replaced, *part.shape)

    return in_sum(expression).xreplace({stand_in: new})
