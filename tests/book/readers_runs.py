"""A pytest plugin that makes nbval's one run of a chapter test the readers' notebooks too.

The worked set lacks the check cells, and the students' set lacks the solutions as well. So each
of these runs in a scope that is undone afterwards: a later cell that needs one fails, or changes
its output. After a solution, its answer check is tried on other answers, and on the starter.
"""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from nbval.plugin import IPyNbCell, NbCellError

from cell_roles import has_tag, solutions

SCOPES = Path(__file__).with_name("scopes.py")
TOOLS = Path(__file__).parents[2] / "tools"
HINT = (
    "Check cells and solutions are undone after they run, because readers' notebooks lack them. "
    "No other cell may need what they define."
)


def run_in_kernel(item, code):
    reply = item.parent.kernel.kc.execute_interactive(
        code, silent=True, store_history=False, output_hook=lambda message: None
    )["content"]
    if reply["status"] != "ok":
        item.raise_cell_error(f"{reply['ename']}: {reply['evalue']}")


def call(item, function, *arguments):
    run_in_kernel(item, f"_scopes[{function!r}](*{arguments!r})")


@contextmanager
def check_scope(item):
    call(item, "enter_check", item.cell.source)
    try:
        yield
    finally:
        call(item, "leave_check")


def finish_exercise(item, solution):
    check, names = solution.answer_check, solution.answer_names
    answers = [check.metadata.get(kind, []) for kind in ("wrong_answers", "fair_answers")]
    try:
        call(item, "try_answers", check.source, names, *answers)
    finally:
        call(item, "leave_exercise", solution.starter, check.source, names)


@contextmanager
def solution_scope(item, solution):
    """Open the scope at a solution's first cell, and close it at its last."""
    if item.cell is solution.cells[0]:
        call(item, "enter", "\n".join(cell.source for cell in solution.cells))
    try:
        yield
    finally:
        if item.cell is solution.cells[-1]:
            if solution.starter and solution.answer_check:
                finish_exercise(item, solution)
            else:
                call(item, "leave")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not isinstance(item, IPyNbCell):
        return (yield)
    if item.cell_num == 0:
        source = SCOPES.read_text(encoding="utf-8")
        run_in_kernel(item, f"__import__('sys').path.append({str(TOOLS)!r})")
        run_in_kernel(item, f"_scopes = {{}}; exec({source!r}, _scopes)")
    with ExitStack() as scopes:
        for solution in solutions(item.parent.nb):
            if item.cell in solution.cells:
                scopes.enter_context(solution_scope(item, solution))
        if has_tag(item.cell, "check"):
            scopes.enter_context(check_scope(item))
        try:
            return (yield)
        except NbCellError as error:
            if "NameError" in (error.inner_traceback or ""):
                error.inner_traceback += f"\n{HINT}"
            raise
