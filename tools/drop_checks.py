"""A Sphinx extension that keeps the check cells, which are tests, off the pages."""

from pathlib import Path

import nbformat
from sphinx.application import Sphinx

from cell_roles import is_test


def drop_checks(app: Sphinx, docname: str, source: list[str]) -> None:
    """Remove a notebook's checks before it is parsed, so that the search misses them too."""
    if Path(app.env.doc2path(docname)).suffix == ".ipynb":
        notebook = nbformat.reads(source[0], as_version=4)
        notebook.cells = [cell for cell in notebook.cells if not is_test(cell)]
        source[0] = nbformat.writes(notebook)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("source-read", drop_checks)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
