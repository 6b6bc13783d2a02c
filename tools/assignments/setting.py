"""What the three algebra assignments share: drawn classes, and the text and code for symbols."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

import numpy as np
from sympy import Expr

from tools.assignments.parts import text
from tools.assignments.symbols import (
    MEANINGS,
    PARAMETERS,
    as_code,
    definition,
    draw_inputs,
    n,
    name_of,
)
from twinlib.symbolic import latex


def draw_data(
    rng: np.random.Generator, needed: Sequence[Expr], held_out: int = 0
) -> dict[str, Any]:
    """Draw two overlapping Gaussian classes, the ``needed`` inputs, and any rows to test on."""
    rows_1, rows_2 = map(int, rng.choice(np.arange(25, 45), 2, replace=False))
    features = int(rng.integers(3, 6))
    drawn = draw_inputs(rng, (rows_1, rows_2, features), decimals=1)
    drawn["v"], drawn["U"][:, :-1] = (drawn["v"] / 4).round(2), drawn["U"][:, :-1] / 2
    # Each class's own targets lie on its own side.
    drawn["t1"], drawn["t2"] = (
        sign * rng.uniform(0.5, 2, rows).round(1) for sign, rows in [(1, rows_1), (-1, rows_2)]
    )
    data = {name_of(symbol): drawn[name_of(symbol)] for symbol in needed}
    direction = rng.normal(size=features)
    for name, count, sign in [("A", rows_1, 1), ("B", rows_2, -1)]:
        mixing = np.eye(features) + rng.normal(0, 0.3, (features, features))
        rows = rng.normal(size=(count + held_out, features)) @ mixing
        rows = (rows + sign * direction / np.linalg.norm(direction)).round(2)
        data[name] = rows[:count]
        if held_out:
            data[f"{name}_test"] = rows[count:]
    return data


def own_symbols(needed: Sequence[Expr]) -> list[Expr]:
    """Return those that the book's notation lacks, after the size n if they have it."""
    own = [symbol for symbol in needed if symbol not in PARAMETERS]
    return [n, *own] if any(n in symbol.shape for symbol in own) else own


def notation_text(needed: Sequence[Expr]) -> str:
    """Explain the symbols, and how to type a formula."""
    rows = [
        f"| ${latex(x)}$ | `{name_of(x)}` | ${latex(x.rows)} \\times {latex(x.cols)}$ "
        f"| {MEANINGS[x]} |"
        for x in needed
        if x in MEANINGS
    ]
    header = "These symbols are not in the book.\n\n"
    header += "| Symbol | Python | Size | Meaning |\n|---|---|---|---|\n"
    return text(
        r"""
        ## Notation

        As in the book, $H = [A \;\; e_1]$ holds the $l_1$ rows of class $+$, and
        $G = [B \;\; e_2]$ the $l_2$ rows of class $-$. A plane $u = [w; b]$ has $p$ entries, and
        its value at a row $x$ is $f(x) = w^\top x + b$. $M$ is $H$ stacked on $G$, and $Y$ holds
        the labels $\pm 1$ of all $l$ rows. The margins have the mean $m^\top u$ and the variance
        $u^\top V u$, where $m = M^\top Y / l$ and $V = M^\top M / l - m m^\top$.

        Every parameter of this assignment is positive. <table>

        Type a formula as in the book: `*` is the product, `.T` the transpose, `.I` the inverse, and
        `diagonal(x)` is $\operatorname{diag}(x)$. A number such as $m^\top u$ is a $1 \times 1$
        matrix, so type $m^\top u - 5$ as `m.T * u - 5 * one`. Any equivalent formula gets full
        marks. You may use `twinlib.symbolic` to check your work, but the written part must show
        your own steps.

        The dictionary `data` holds the arrays and parameters by name, as in `data["A"]`, and
        `evaluate(formula, values)` computes a formula on them. Use the rows as they are, without
        centring or scaling. Do not use a symbol's name, such as `H` or `m`, for anything else.
        """,
        table=header + "\n".join(rows) if rows else "",
    )


def setup_code(needed: Sequence[Expr], unknowns: Sequence[Expr] = ()) -> str:
    """Return code that makes the symbols, and binds them to the data."""
    parameters = [name_of(symbol) for symbol in needed if symbol in PARAMETERS]
    book = ", ".join(["A, B, G, H, I, M, V, Y, e1, e2, l, l1, l2, m, p, u, u1, u2", *parameters])
    helpers = "bind, check_equal, diagonal, evaluate, matrix, show, squared_norm, symmetric, vector"
    made = [f"{name_of(x)} = {definition(x)}" for x in own_symbols([*needed, *unknowns])]
    given = ", ".join(f'{as_code(x)}: data["{as_code(x)}"]' for x in needed)
    return "\n".join(
        [
            f"from twinlib.symbolic import (\n{_wrapped(helpers)}\n)",
            f"from twinlib.symbolic.notation import (\n{_wrapped(book)}\n)",
            "",
            "one = sp.Identity(1)",
            *made,
            f'values = bind(data["A"], data["B"]) | {{\n{_wrapped(given)}\n}}',
        ]
    )


def _wrapped(items: str) -> str:
    lines = fill(items.replace(": ", ":"), 72, initial_indent="    ", subsequent_indent="    ")
    return lines.replace(":", ": ")
