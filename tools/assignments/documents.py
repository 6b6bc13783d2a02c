"""Set an assignment out as nbgrader's source notebook, its data file and its mark scheme."""

import inspect
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.assignments import forms
from tools.assignments.parts import Assignment, Part, text
from tools.assignments.symbols import name_of
from tools.kernel import PORTABLE_METADATA

ROOT = Path(__file__).resolve().parents[2]


def notebook(assignment: Assignment) -> str:
    """Return the lecturer's notebook, from which nbgrader strips the solutions and hidden tests."""
    folded = {"jupyter": {"source_hidden": True}}
    cells = [
        _cell(new_markdown_cell, "introduction", _introduction(assignment)),
        _cell(new_code_cell, "setup", _setup(assignment)),
        _cell(new_code_cell, "form-checks", _form_checks(assignment), folded),
    ]
    for index, item in enumerate(assignment.body):
        if isinstance(item, str):
            cells.append(_cell(new_markdown_cell, f"text-{index}", item))
        else:
            cells += _cells_of(item, assignment.parts.index(item) + 1)
    return nbformat.writes(new_notebook(cells=cells, metadata=PORTABLE_METADATA)) + "\n"


def data_file(assignment: Assignment) -> str:
    """Return the data as JSON, with an entry to a line."""
    entries = (
        f'"{name}": {json.dumps(np.asarray(x).tolist())}' for name, x in assignment.data.items()
    )
    return "{\n" + ",\n".join(entries) + "\n}\n"


def mark_scheme(assignment: Assignment) -> str:
    """Return Markdown with the questions, the model answers and the marks."""
    rows = (
        f"| {number}. {part.title} | {part.marks} | {'nbgrader' if part.test else 'you'} |"
        for number, part in enumerate(assignment.parts, 1)
    )
    blocks = [
        f"# {assignment.title}: model answers and mark scheme",
        "Keep this from students. nbgrader gives each of its parts all of the marks or none. To "
        "give credit for a later part that follows from an earlier slip, change the mark in its "
        "Formgrader.",
        "| Part | Marks | Marked by |\n|---|---|---|\n" + "\n".join(rows),
    ]
    for item in assignment.body:
        if isinstance(item, str):
            blocks.append(item)
            continue
        blocks += [_question(item, assignment.parts.index(item) + 1), "**Model answer.**"]
        blocks.append(item.model_answer)
        blocks += [f"```python\n{item.solution.strip()}\n```"] if item.solution else []
    return "\n\n".join(blocks) + "\n"


def chapter(name: str) -> str:
    """Return a chapter's number and title, as the book has them now."""
    toc = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
    files = [c["file"] for part in toc["parts"] if "numbered" in part for c in part["chapters"]]
    opening = nbformat.read(ROOT / "book" / f"{name}.ipynb", as_version=4).cells[0].source
    title = re.findall(r"^# (.+)", opening, re.MULTILINE)[0]
    return f"Chapter {files.index(f'book/{name}') + 1}, *{title}*"


def _introduction(assignment: Assignment) -> str:
    return text(
        """
        # <title>

        This assignment has <marks> marks, and takes about two hours. It needs these chapters of
        *Twin Support Vector Machines*:

        <chapters>

        Put each answer in place of its `...`, and add cells for your working if you like. The cell
        after an answer checks **only its form**, not whether it is right. Each part is marked on
        its own, so go on if you are stuck.

        Keep `data.json` beside this notebook, and do not rename either. Before you hand it in,
        restart the kernel and run all the cells, as the marker will. Begin by running the next two.
        """,
        title=assignment.title,
        marks=sum(part.marks for part in assignment.parts),
        chapters="\n".join(f"- {chapter(name)}" for name in assignment.chapters),
    )


def _setup(assignment: Assignment) -> str:
    loading = text(
        """
        import json

        import numpy as np
        import sympy as sp

        with open("data.json") as file:
            data = {name: np.array(x)[()] for name, x in json.load(file).items()}
        """
    )
    return f"{loading}\n\n{assignment.setup}"


def _form_checks(assignment: Assignment) -> str:
    code = inspect.getsource(forms).split('"""', 2)[2].strip()
    symbols = ", ".join(map(name_of, assignment.symbols))
    code = code.replace("OWN_SYMBOLS: list[Any] = []", f"OWN_SYMBOLS = [{symbols}]")
    return f"# Run this cell too. It checks the form of your answers.\n{code}"


def _question(part: Part, number: int) -> str:
    marks = f"{part.marks} mark{'s' if part.marks > 1 else ''}"
    return f"### Part {number}. {part.title} ({marks})\n\n{part.question}"


def _cells_of(part: Part, number: int) -> Iterator[Any]:
    name = f"part-{number}"
    yield _cell(new_markdown_cell, f"{name}-question", _question(part, number))
    if not part.test:
        yield _cell(new_markdown_cell, name, part.model_answer, solution=True, points=part.marks)
        return
    answer = f"{part.starter}\n### BEGIN SOLUTION\n{part.solution.strip()}\n### END SOLUTION"
    yield _cell(new_code_cell, f"{name}-answer", answer, solution=True)
    # nbgrader takes the value of a test cell's last line as its marks.
    test = f"from tools.assignments import marking\n\n{part.test}    marks={part.marks},\n)"
    test = f"{part.form_check}\n### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS"
    yield _cell(new_code_cell, name, test, points=part.marks)


def _cell(
    new: Any,
    name: str,
    source: str,
    metadata: dict[str, Any] | None = None,
    solution: bool = False,
    points: int = 0,
) -> Any:
    role = {"schema_version": 3, "grade_id": name, "task": False}
    role |= {"solution": solution, "locked": not solution, "grade": bool(points)}
    role |= {"points": points} if points else {}
    return new(source, id=name, metadata={"nbgrader": role, **(metadata or {})})
