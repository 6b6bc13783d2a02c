"""A Sphinx extension that links each entry of the reference to its source and to the chapters."""

import inspect
import re
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer

import twinlib
from built_pages import chapters
from cell_roles import is_test

MOST_CHAPTERS = 3


@cache
def chapter_code(root: Path) -> dict[str, str]:
    """Give the code that each chapter shows, by the chapter's label."""
    code = {}
    for name in chapters(root):
        cells = nbformat.read(root / f"{name}.ipynb", as_version=4).cells
        shown = [cell.source for cell in cells if cell.cell_type == "code" and not is_test(cell)]
        code[f"ch-{Path(name).name}"] = "\n".join(shown)
    return code


def name_chapters(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]
) -> None:
    """Follow a docstring's summary with the first chapters that call it, unless it names one."""
    if kind not in {"function", "class"} or not lines or "`ch-" in "".join(lines):
        return
    call = re.compile(rf"(?:(?<![\w.])|datasets\.){name.rpartition('.')[2]}\(")
    labels = [label for label, code in chapter_code(Path(app.srcdir)).items() if call.search(code)]
    if labels:
        links = ", ".join(f":numref:`{label}`" for label in labels[:MOST_CHAPTERS])
        lines[1:1] = ["", f"Examples: {links}."]


def find_inherited_source(app: Sphinx, module: str) -> tuple[str, dict[str, Any]] | None:
    """List a module's methods under the public classes that inherit them too, for viewcode."""
    if not module.startswith("twinlib."):
        return None
    analyzer = ModuleAnalyzer.for_module(module)
    analyzer.find_tags()
    tags = dict(analyzer.tags)
    for class_name, heir in inspect.getmembers(twinlib, inspect.isclass):
        for name, method in inspect.getmembers(heir, inspect.isfunction):
            if method.__module__ == module and method.__qualname__ in tags:
                tags[f"{class_name}.{name}"] = tags[method.__qualname__]
    return analyzer.code, tags


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("autodoc-process-docstring", name_chapters)
    app.connect("viewcode-find-source", find_inherited_source)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
