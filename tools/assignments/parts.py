"""What an assignment is made of, and the kinds of question that it can ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import dedent, indent
from typing import Any

import numpy as np
from sympy import Expr, MatrixExpr

from tools.assignments.symbols import as_code, name_of
from twinlib.symbolic import show


@dataclass(frozen=True)
class Part:
    """One question, with its own marks. If it has no test, the lecturer marks it."""

    title: str
    marks: int
    question: str
    model_answer: str  # Markdown
    starter: str = ""
    solution: str = ""  # code that earns the marks
    form_check: str = ""  # a call of `forms`
    test: str = ""  # a call of `marking`, without its marks


@dataclass(frozen=True)
class Assignment:
    """A notebook's contents: Markdown and parts, in their order, and the data that they need."""

    title: str
    chapters: Sequence[str]  # as named in _toc.yml, without "book/"
    body: Sequence[str | Part]
    data: Mapping[str, Any]
    setup: str  # code that loads the data, and imports whatever else the questions name
    symbols: Sequence[Expr] = field(default_factory=list)  # those that the book's notation lacks

    @property
    def parts(self) -> list[Part]:
        """The questions alone."""
        return [item for item in self.body if isinstance(item, Part)]


def text(block: str, **pieces: object) -> str:
    """Dedent a block, and put each piece in place of its ``<name>``. Braces are left to TeX."""
    block = dedent(block).strip()
    for name, piece in pieces.items():
        block = block.replace(f"<{name}>", str(piece))
    return block


def displayed(*rows: Any, tag: str = "") -> str:
    """Return Markdown that displays equations, as `show` does."""
    return f"$$\n{show(*rows).tex}" + (rf" \tag{{{tag}}}" if tag else "") + "\n$$"


def rounded(value: Any) -> Any:
    """Return plain numbers, without the digits that vary from one machine to another."""
    return (np.round(np.asarray(value, dtype=float), 7) + 0.0).tolist()


def hidden_test(marker: str, name: str, *arguments: Any, **options: Any) -> str:
    """Return the start of a call of `marking`, on the answer with this name."""
    listed = [f'globals().get("{name}")', *map(repr, arguments)]
    listed += [f"{option}={value!r}" for option, value in options.items() if value]
    return f"marking.{marker}(\n" + "".join(f"    {argument},\n" for argument in listed)


def formula_part(
    title: str,
    marks: int,
    question: str,
    name: str,
    answer: MatrixExpr,
    *,
    without: Sequence[Expr] = (),
    tell_size: bool = True,
    **context: Any,
) -> Part:
    """Ask for a formula. ``context`` goes to `mark_formula`."""
    size = " × ".join(map(as_code, answer.shape)) if tell_size else ""
    options = {"size": size, "without": ", ".join(map(name_of, without))}
    listed = "".join(f', {option}="{value}"' for option, value in options.items() if value)
    return Part(
        title,
        marks,
        question,
        model_answer=displayed(answer),
        starter=f"{name} = ...",
        solution=f"{name} = {as_code(answer)}",
        form_check=f'check_formula("{name}"{listed})',
        test=hidden_test("mark_formula", name, as_code(answer), **context),
    )


def numbers_part(
    title: str, marks: int, question: str, name: str, answer: Any, tolerance: float, solution: str
) -> Part:
    """Ask for a number or an array. A tolerance of zero suits a whole number."""
    shape = f", shape={np.shape(answer)}" if np.ndim(answer) else ""
    within = f" Your answer must be right to within {tolerance:g}." if tolerance else ""
    return Part(
        title,
        marks,
        question + within,
        model_answer=f"`{np.round(answer, 4).tolist()}`",
        starter=f"{name} = ...",
        solution=solution,
        form_check=f'check_numbers("{name}"{shape})',
        test=hidden_test("mark_numbers", name, rounded(answer), tolerance),
    )


def function_part(
    title: str,
    marks: int,
    question: str,
    name: str,
    body: str,
    cases: Sequence[tuple[Mapping[str, Any], Any]],
) -> Part:
    """Ask for a function. Each case holds its arguments by name, in their order, and its result."""
    header = f"def {name}({', '.join(cases[0][0])}):\n"
    plain = [
        ({key: np.asarray(x).tolist() for key, x in arguments.items()}, rounded(result))
        for arguments, result in cases
    ]
    return Part(
        title,
        marks,
        question,
        model_answer=f"It is tried on {len(cases)} examples that the student has not seen.",
        starter=header + "    return ...",
        solution=header + indent(body, "    "),
        form_check=f'check_answer("{name}", callable, "a function")',
        test=hidden_test("mark_function", name, plain),
    )


def written_part(title: str, question: str, points: Sequence[str]) -> Part:
    """Ask for words. Each point of the model answer is worth one mark."""
    return Part(title, len(points), question, "\n\n".join(f"**1 mark.** {x}" for x in points))
