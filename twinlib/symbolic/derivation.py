"""A derivation as a column of steps, each proved, and each shown with the rule that it uses."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import sympy as sp
from sympy import MatrixExpr, MatrixSymbol

from twinlib.symbolic import layout
from twinlib.symbolic.calculus import box_maximum, gradient, lagrangian, minimum
from twinlib.symbolic.display import latex, latex_of_sum
from twinlib.symbolic.proofs import ProofError, check_equal
from twinlib.symbolic.substitution import Replacements, substitute
from twinlib.symbolic.symbols import as_matrix, bracket


@dataclass(frozen=True)
class _Line:
    rule: str  # why this line follows from the one before
    name: str  # its left side, or "" if it continues the line before
    terms: tuple[MatrixExpr, ...]
    notes: tuple[str, ...] = ()


class Derivation:
    r"""A chain of proved steps, which a notebook displays and `latex` sets for a paper.

    Give each line as its terms, in separate arguments: SymPy sorts ``a + b``, but these keep their
    order. Each method proves its line for all sizes, or raises `ProofError`, and returns a longer
    derivation. The proof covers the line, not the wording of its rule.

    Parameters
    ----------
    name : str or MatrixExpr
        The left side of the first line. A string is LaTeX. It is a label, and is not checked.
    *terms : MatrixExpr
        The terms of the first line.

    Examples
    --------
    >>> from twinlib.symbolic import Derivation, squared_norm
    >>> from twinlib.symbolic.notation import m, u
    >>> steps = (
    ...     Derivation("J", squared_norm(u) / 2, -m.T * u)
    ...     .differentiate(u, "term by term", u, -m)
    ...     .solve(u, "set it to zero", m)
    ... )
    >>> steps.result
    m
    """

    def __init__(self, name: str | MatrixExpr, *terms: MatrixExpr) -> None:
        self._lines: tuple[_Line, ...] = (_Line("", latex(name), bracket(*terms).args),)

    @property
    def terms(self) -> tuple[MatrixExpr, ...]:
        """The terms of the last line, with which another derivation can start."""
        return self._lines[-1].terms

    @property
    def result(self) -> MatrixExpr:
        """The last line, as an expression."""
        return _total(self.terms)

    @property
    def lines(self) -> tuple[MatrixExpr, ...]:
        """Every line, as an expression."""
        return tuple(_total(line.terms) for line in self._lines)

    def step(
        self, rule: str, *terms: MatrixExpr, where: Replacements | None = None, name: str = ""
    ) -> Self:
        """Add a line that equals the last one.

        Parameters
        ----------
        rule : str
            The reason, in words, with any LaTeX between dollar signs.
        *terms : MatrixExpr
            The terms of the new line.
        where : mapping, optional
            What this step assumes, as for `check_equal`. It applies to both lines, so it can
            bring a definition in or write it out.
        name : str, optional
            A new left side, in LaTeX.
        """
        return self._extend(self.result, rule, terms, where, name)

    def differentiate(
        self,
        unknown: MatrixSymbol,
        rule: str,
        *terms: MatrixExpr,
        where: Replacements | None = None,
        name: str = "",
    ) -> Self:
        """Add the gradient of the last line with respect to `unknown`. The rest is as in `step`."""
        name = name or rf"\nabla_{{{latex(unknown)}}} {self._name()}"
        return self._extend(gradient(self.result, unknown), rule, terms, where, name)

    def minimise(
        self, unknown: MatrixSymbol, rule: str, *terms: MatrixExpr, name: str = ""
    ) -> Self:
        """Add the `minimum` of the last line over `unknown`. The rest is as in `step`."""
        name = name or rf"\min_{{{latex(unknown)}}} {self._name()}"
        return self._extend(minimum(self.result, unknown), rule, terms, None, name)

    def solve(self, unknown: MatrixSymbol, rule: str, *terms: MatrixExpr) -> Self:
        """Add a value of `unknown` that makes the last line zero. The rest is as in `step`."""
        line = _line(rule, latex(unknown), terms, unknown)
        if not self.result.has(unknown) or _total(line.terms).has(unknown):
            raise ValueError(f"{unknown} must be in the last line, and not in its solution.")
        at_solution = substitute(self.result, {unknown: _total(line.terms)})
        return self._append(line, at_solution, sp.ZeroMatrix(*at_solution.shape), None)

    def constrain(
        self,
        constraints: Mapping[MatrixExpr, MatrixExpr],
        rule: str,
        *terms: MatrixExpr,
        name: str = "L",
    ) -> Self:
        """Add the `lagrangian` of the last line and `constraints`. The rest is as in `step`."""
        return self._extend(lagrangian(self.result, constraints), rule, terms, None, name)

    def dualise(
        self,
        bounds: Mapping[MatrixSymbol, tuple[MatrixExpr, MatrixExpr]],
        rule: str,
        *terms: MatrixExpr,
        name: str = "L",
    ) -> Self:
        """Add a line whose maximum over some multipliers is the last line.

        `bounds` maps each vector of multipliers to its lower and upper bounds. The rest is as in
        `step`.
        """
        line = _line(rule, name, terms, self.result)
        most = _total(line.terms)
        for multiplier, (lower, upper) in bounds.items():
            most = box_maximum(most, multiplier, lower, upper)
        return self._append(line, self.result, most, None)

    def note(self, text: str) -> Self:
        """Add a remark under the last line, written as a rule is. It is not checked."""
        *earlier, last = self._lines
        longer = copy(self)
        longer._lines = (*earlier, replace(last, notes=(*last.notes, text)))
        return longer

    def _extend(
        self,
        expected: MatrixExpr,
        rule: str,
        terms: tuple[MatrixExpr, ...],
        where: Replacements | None,
        name: str,
    ) -> Self:
        line = _line(rule, name, terms, expected)
        return self._append(line, expected, _total(line.terms), where)

    def _append(
        self, line: _Line, expected: MatrixExpr, claimed: MatrixExpr, where: Replacements | None
    ) -> Self:
        try:
            check_equal(expected, claimed, where=where)
        except ProofError as error:
            message = f'Step {len(self._lines)}, "{line.rule}": {error}'
            raise ProofError(message, error.counterexample) from None
        longer = copy(self)
        longer._lines = (*self._lines, line)
        return longer

    def _name(self) -> str:
        return next((line.name for line in reversed(self._lines) if line.name), "")

    def _typeset(self, width: float, remark: str = "%s", gap: str = "") -> str:
        """Return LaTeX with the names in a column, and a row of the page to a line of source.

        ``remark`` is the format of a rule or a note, and ``gap`` the extra space between rows.
        """
        room = width - max(layout.width(line.name) for line in self._lines)
        rows = []
        for line in self._lines:
            if line.rule:
                rows += [rf"&\quad {remark % row}" for row in _rule_rows(line.rule, room - 2)]
            first, *rest = layout.wrap(f"= {latex_of_sum(line.terms)}", room)
            rows += [f"{line.name} &{first}".strip(), *(rf"&\quad {{}} {row}" for row in rest)]
            for note in line.notes:
                rows += [rf"&\quad {remark % row}" for row in layout.wrap_words(note, room - 1)]
        return "\\begin{aligned}\n" + f" \\\\{gap}\n".join(rows) + "\n\\end{aligned}"

    def _latex(self, printer: Any) -> str:
        return latex(self)

    def __repr__(self) -> str:
        return latex(self)

    def _repr_latex_(self) -> str:
        # MathJax allows \small in a formula, where LaTeX does not.
        return "$$" + self._typeset(layout.PAGE, remark=r"{\small %s}", gap="[3pt]") + "$$"


def _rule_rows(rule: str, room: float) -> list[str]:
    rows = enumerate(layout.wrap_words(rule, room))
    return [(r"\phantom{\downarrow}" if k else r"\downarrow") + rf" \; {row}" for k, row in rows]


def _line(rule: str, name: str, terms: tuple[MatrixExpr, ...], like: MatrixExpr) -> _Line:
    if not isinstance(rule, str) or not terms:
        raise TypeError("A step needs its rule, in words, and then one or more terms.")
    return _Line(rule, name, bracket(*(as_matrix(term, like.shape) for term in terms)).args)


def _total(terms: tuple[MatrixExpr, ...]) -> MatrixExpr:
    return sum(terms[1:], terms[0])
