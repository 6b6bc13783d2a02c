"""Decide that an expression is zero wherever its inverses exist.

This is reduction of a noncommutative polynomial by leading terms, as with a Gröbner basis. Each
rule is an identity for all sizes, so "zero" is a proof. The rules are not complete, so "not zero"
proves nothing.
"""

from functools import lru_cache, reduce
from itertools import groupby

import sympy as sp
from sympy import Expr, MatrixExpr

from twinlib.symbolic.algebra import (
    ONE,
    Chain,
    Summand,
    assemble,
    collect,
    multiply,
    multiply_out,
    product,
    replace_subproduct,
    spelling,
    split_scalars,
    tidy,
    transpose,
)
from twinlib.symbolic.symbols import Diagonal

# Clearing one inverse can expose another without end. The book's identities need two rounds.
CLEARING_ROUNDS = 4


def provably_equal(left: MatrixExpr, right: MatrixExpr) -> bool:
    """Return whether the rules reduce the difference of two expressions of one shape to zero."""
    left, right = as_fractions(left), as_fractions(right)
    difference = sp.MatAdd(left, sp.MatMul(-1, right))
    is_fixed = all(size.is_Integer for size in map(sp.sympify, left.shape))
    if is_fixed and difference.has(sp.ImmutableMatrix) and not difference.has(sp.MatrixSymbol):
        entries = sp.Matrix(tidy(difference).doit())
        return all(sp.simplify(entry) == 0 for entry in entries)
    terms = _normal_terms(assemble(multiply_out(difference), *left.shape))
    for _ in range(CLEARING_ROUNDS + 1):
        terms = _cancel_inverses(terms)
        if _vanishes(terms):
            return True
        if not (terms := _clear_an_inverse(terms)):
            break
    return False


def as_fractions(expression: MatrixExpr) -> MatrixExpr:
    """Read each decimal as the fraction that it stands for, so that 0.1 + 0.2 is 0.3."""
    decimals = expression.atoms(sp.Float)
    return expression.xreplace({x: sp.nsimplify(x, rational=True) for x in decimals})


def _normal_terms(expression: MatrixExpr) -> list[Summand]:
    """Multiply out, and give equal inverses one normal form."""
    return collect(
        term
        for coefficient, chain in multiply_out(expression)
        for term in reduce(multiply, map(_normal_factor, chain), [(coefficient, ())])
    )


@lru_cache(maxsize=4096)
def _normal_factor(factor: MatrixExpr) -> list[Summand]:
    if not isinstance(factor, sp.Inverse):
        return [(sp.S.One, (factor,))]
    inner = _normal_terms(factor.arg)
    if not inner:
        raise ValueError(f"{factor.arg} is zero, so it has no inverse.")
    scale, leading = max(inner, key=_monomial_order)
    if len(inner) == 1 and all(part.rows == part.cols for part in leading):
        inverses = (  # (XY)^-1 = Y^-1 X^-1
            _normal_terms(part.arg)
            if isinstance(part, sp.Inverse)
            else [(sp.S.One, (sp.Inverse(part),))]
            for part in reversed(leading)
        )
        return reduce(multiply, inverses, [(1 / scale, ())])
    monic = assemble([(a / scale, chain) for a, chain in inner], *factor.shape)
    return [(1 / scale, (sp.Inverse(monic),))]


def _monomial_order(term: Summand) -> tuple[int, int, list[str]]:
    """Order chains so that a rewrite, which replaces a chain by lower ones, must come to an end."""
    chain = term[1]
    return sum(1 not in part.shape for part in chain), len(chain), list(map(spelling, chain))


def _cancel_inverses(terms: list[Summand]) -> list[Summand]:
    """Use S S^-1 = I: where S = L + R, write L S^-1 as I - R S^-1, and S^-1 L likewise."""
    finished: list[Summand] = []
    while terms:
        rewritten: list[Summand] = []
        for coefficient, chain in terms:
            if (new := _rewrite(chain)) is None:
                finished.append((coefficient, chain))
            else:
                rewritten += multiply([(coefficient, ())], new)
        terms = collect(rewritten)
    return collect(finished)


def _rewrite(chain: Chain) -> list[Summand] | None:
    for inverse in filter(_is_matrix_inverse, chain):
        *rest, (scale, leading) = sorted(collect(multiply_out(inverse.arg)), key=_monomial_order)
        minus_rest = [(-a, other) for a, other in rest]
        alone: list[Summand] = [(sp.S.One, (inverse,))]
        for old, new in [
            ((*leading, inverse), multiply(minus_rest, alone)),
            ((inverse, *leading), multiply(alone, minus_rest)),
        ]:
            result = replace_subproduct(chain, old, multiply([(1 / scale, ())], ONE + new))
            if result is not None:
                return result
    return None


def _clear_an_inverse(terms: list[Summand]) -> list[Summand]:
    """Multiply through by a matrix whose inverse starts or ends a term. Else return no terms."""
    for end in (0, -1):
        inverses = [chain[end] for _, chain in terms if chain and _is_matrix_inverse(chain[end])]
        if inverses:
            longest = max(inverses, key=lambda inverse: (len(spelling(inverse)), spelling(inverse)))
            factor = list(multiply_out(longest.arg))
            return multiply(factor, terms) if end == 0 else multiply(terms, factor)
    return []


def _is_matrix_inverse(factor: MatrixExpr) -> bool:
    return isinstance(factor, sp.Inverse) and factor.rows != 1


def _vanishes(terms: list[Summand]) -> bool:
    """Move each 1 x 1 subproduct into its term's coefficient, and see whether all terms cancel."""
    unknowns: dict[Chain, Expr] = {}

    def number(piece: Chain) -> Expr:
        if len(piece) == 1 and isinstance(piece[0], sp.Inverse):
            inner = _cancel_inverses(_normal_terms(piece[0].arg))
            return 1 / sum(fold(term)[0] for term in inner)
        flipped = _normal_terms(product(transpose(piece)))
        readings = [(sp.S.One, piece), *(flipped if len(flipped) == 1 else [])]
        scale, reading = min(((a, _sort_diagonals(x)) for a, x in readings), key=_monomial_order)
        return scale * unknowns.setdefault(reading, sp.Dummy())

    def fold(term: Summand) -> Summand:
        head, pieces, tail = split_scalars(term[1])
        return term[0] * sp.Mul(*map(number, pieces)), _sort_diagonals(head + tail)

    # Collecting has already cancelled the rational coefficients that are zero.
    totals = (total for total, _ in collect(map(fold, terms)))
    return all(not x.is_rational_function() and sp.simplify(x) == 0 for x in totals)


def _sort_diagonals(chain: Chain) -> Chain:
    """Put each run of diagonal matrices, which commute, in a fixed order."""

    def is_diagonal(factor: MatrixExpr) -> bool:
        return isinstance(factor.arg if isinstance(factor, sp.Inverse) else factor, Diagonal)

    return tuple(
        factor
        for commute, run in groupby(chain, is_diagonal)
        for factor in (sorted(run, key=spelling) if commute else run)
    )
