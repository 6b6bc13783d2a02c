"""The plugin in readers_runs.py must catch each way in which a reader's notebook could break."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

ROOT = Path(__file__).parents[2]


def lesson(source, fails=None):
    return [new_code_cell(source, metadata={"fails": fails})]


def check(source):
    return [new_code_cell(source, metadata={"tags": ["check"]})]


def exercise(starter, answer, answer_check, fails=None, **answers):
    metadata = {"tags": ["answer-check"], "fails": fails, **answers}
    return [
        new_markdown_cell(":::{solution-start} ex-label\n:::"),
        new_code_cell(answer, metadata={"starter": starter}),
        new_code_cell(f"{answer_check}\nprint('Right.')", metadata=metadata),
        new_markdown_cell(":::{solution-end}\n:::"),
    ]


# Each cell that must fail names a part of its error. Run plainly, the whole chapter passes.
CELLS = [
    *lesson("import numpy as np\nrows, scores, size = np.zeros(2), {'a': [1]}, 2"),
    *check("helper = 1\nsize = 3\nrows[0] = 1\nscores['a'].append(2)"),
    *check("assert helper == 1"),
    *lesson("assert helper", fails="readers' notebooks lack them"),
    *lesson("assert size == 3, 'rebound'", fails="rebound"),
    *lesson("assert rows[0] == 1, 'array changed'", fails="array changed"),
    *lesson("assert len(scores['a']) == 2, 'list changed'", fails="list changed"),
    *exercise("def twice(x): ...", "def twice(x): return 2 * x", "assert twice(rows[1] + 1) == 2"),
    *lesson("assert twice", fails="NameError"),
    *exercise("a = [...]", "a = [1]", "assert a", fails="passes on the untouched starter"),
    *exercise(
        "d = ...", "d = 2", "assert d == 2", wrong_answers=["d = 3"], fair_answers=["d = 2."]
    ),
    *exercise("d = ...", "d = 2", "assert d > 1", wrong_answers=["d = 3"], fails="'Right.' to"),
    *exercise(
        "d = ...", "d = 2", "assert d == 2, 'No.'", fair_answers=["d = -2"], fails="'No.' to"
    ),
    *exercise("b = ...", "b = c = 1", "assert (lambda: b == c)()", fails="reads ['c']"),
]


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    path = tmp_path_factory.mktemp("chapter") / "chapter.ipynb"
    nbformat.write(new_notebook(cells=CELLS), path)
    command = ["-m", "pytest", "-p", "tests.book.readers_runs", "--nbval-lax", "--color=no", path]
    options = ["--nbval-current-env", "-o", "addopts=", "-c", ROOT / "pyproject.toml"]
    run = subprocess.run([sys.executable, *command, *options], capture_output=True, text=True)
    _, *parts = re.split(r"^_+ .*::Cell (\d+) _+$", run.stdout, flags=re.MULTILINE)
    return dict(zip(map(int, parts[::2]), parts[1::2], strict=True))


def test_exactly_the_faulty_cells_fail_and_say_why(failures):
    cells = [cell for cell in CELLS if cell.cell_type == "code"]
    expected = {n: why for n, cell in enumerate(cells) if (why := cell.metadata.get("fails"))}
    assert failures.keys() == expected.keys()
    for number, why in expected.items():
        assert why in failures[number]
