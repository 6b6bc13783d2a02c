"""What each code cell of a chapter is for, as its tags and its place say."""

import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass, field

from nbformat import NotebookNode

SOLUTION_GATE = re.compile(r"^[`:]{3,}\{solution-(start|end)\} *(\S*)", re.MULTILINE)


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Say whether a cell carries this tag."""
    return tag in cell.metadata.get("tags", [])


def is_test(cell: NotebookNode) -> bool:
    """Say whether a cell checks the book or an answer. Readers never see such a cell."""
    return has_tag(cell, "check") or has_tag(cell, "answer-check")


def bound_names(source: str) -> set[str]:
    """Give the global names that some code defines."""
    symbols = symtable.symtable(source, "<exercise>", "exec").get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_local()}


def read_names(source: str) -> set[str]:
    """Give the global names that some code uses, at any depth."""
    names, tables = set(), [symtable.symtable(source, "<exercise>", "exec")]
    for table in tables:
        names |= {symbol.get_name() for symbol in table.get_symbols() if symbol.is_global()}
        tables += table.get_children()
    return names


@dataclass
class Solution:
    """The code cells of one exercise's solution."""

    label: str
    cells: list[NotebookNode] = field(default_factory=list)

    @property
    def starter(self) -> str | None:
        """The code that a student fills in. A pencil exercise has none."""
        return self.cells[0].metadata.get("starter") if self.cells else None

    @property
    def answer_check(self) -> NotebookNode | None:
        """The cell that tells a student whether the answer is right."""
        return next((cell for cell in self.cells if has_tag(cell, "answer-check")), None)

    @property
    def answer_names(self) -> list[str]:
        """The names that the starter defines and the check reads."""
        return sorted(bound_names(self.starter) & read_names(self.answer_check.source))


def solutions(notebook: NotebookNode) -> Iterator[Solution]:
    """Give a chapter's solutions in order."""
    current = None
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            for gate, label in SOLUTION_GATE.findall(cell.source):
                if current:
                    yield current
                current = Solution(label) if gate == "start" else None
        elif current and cell.cell_type == "code":
            current.cells.append(cell)
