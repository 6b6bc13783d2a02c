"""Splits a displayed `Derivation` into its checked steps, so that slides and pages can cut it."""

import re
from html import escape

# The forms that Derivation._repr_latex_ writes.
ROW_BREAK = " \\\\[3pt]\n"
ROWS = re.compile(r"\\begin\{aligned\}\n(.*)\n\\end\{aligned\}", re.DOTALL)
COLUMNS = re.compile(r"&(?==|\\quad)")
RULE = r"&\quad {\small \downarrow"
REMARK = r"\quad {\small"


def is_derivation(tex: str) -> bool:
    """Say whether a formula is a derivation with at least one step."""
    return ROW_BREAK + RULE in tex


def steps(tex: str) -> list[list[str]]:
    """Group the rows: the first line, and then each rule with the line that it gives."""
    groups: list[list[str]] = [[]]
    for row in ROWS.search(tex)[1].split(ROW_BREAK):
        if row.startswith(RULE):
            groups.append([])
        groups[-1].append(row)
    return groups


def derivation_html(tex: str) -> str:
    """Set a derivation as a grid of formulas, so that it can be cut between any two steps."""
    boxes, name = [], ""
    for number, rows in enumerate(steps(tex)):
        cells, kind = [], "rule"
        for row in rows:
            left, right = (side.strip() for side in COLUMNS.split(row, maxsplit=1))
            if right.startswith("="):
                # A line with no left side shows the last one only where it opens a new slide.
                name, kind = left or name, "line"
                cells.append(formula(name, "name" if left else "name carried"))
            elif kind == "line" and right.startswith(REMARK):
                kind = "note"
            cells.append(formula(right, kind))
        boxes.append(f'<div class="step{" fragment" if number else ""}">{"".join(cells)}</div>')
    return f'<div class="derivation flow">{"".join(boxes)}</div>'


def formula(tex: str, classes: str) -> str:
    """Write one cell of the grid. The empty group gives a leading sign its usual space."""
    return rf'<span class="math {classes}">\(\displaystyle {{}}{escape(tex)}\)</span>'
