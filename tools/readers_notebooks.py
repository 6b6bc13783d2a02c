"""Makes a page's worked notebook and its students' notebook.

The prose comes from the built page, and the code cells from the chapter. Every page gets a
notebook, the appendices and the reference too, so that each set links only within itself.
"""

import posixpath
import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from address import WHEEL, published_address
from built_pages import notebook_paths, read_article, target
from cell_roles import has_tag, is_test, solutions
from kernel import PORTABLE_METADATA
from page_markdown import has_class, markdown

FOLDED_CODE = {"jupyter": {"source_hidden": True}}
FOLDED_SECTION = {"jp-MarkdownHeadingCollapsed": True}
CODE_PROMPT = "Replace each `...` below. Then run the cell after it, which checks your answer."
CHECK_CALL = 'import answer_checks\n\nanswer_checks.check("{number}")'
PENCIL_PROMPT = "*Write your answer here.*"
INSTALL_CHECK = """\
# This cell does nothing if twinlib is installed, and otherwise says how to install it.
import importlib.util

if not importlib.util.find_spec("twinlib"):
    raise ModuleNotFoundError({advice!r})"""


def new_tag(name: str, text: str = "") -> Tag:
    """Make an element that holds this text."""
    return BeautifulSoup("", "html.parser").new_tag(name, string=text)


class Page:
    """A built page, cut into blocks. A block is a cell, or a paragraph that may share one."""

    def __init__(self, root: Path, html: Path, name: str, notebook_path: str) -> None:
        self.name, self.notebook_path = name, notebook_path
        self.article = read_article(html, name)
        path = root / f"{name}.ipynb"
        source = nbformat.read(path, as_version=4) if path.exists() else new_notebook()
        code_cells = [c for c in source.cells if c.cell_type == "code" and not is_test(c)]
        boxes = self.article.select("div.cell")
        if len(boxes) != len(code_cells):
            raise ValueError(f"The page {name} does not show each of its cells. Rebuild the book.")
        self.code_cells = dict(zip(map(id, boxes), code_cells, strict=True))
        # Each solution's box, with its exercise's number and its cells.
        pairs = zip(self.article.select(".solution"), solutions(source), strict=True)
        self.solutions = {id(box): (self._number(each.label), each) for box, each in pairs}
        # The highlighted code is most of a page, and would slow every search of it.
        for code in self.article.select(".cell_input"):
            code.decompose()
        self._add_headings()
        self._add_references()
        self.blocks = {f"cell-{k}": block for k, block in enumerate(blocks(self.article))}
        self.cell_of_anchor = self._cells_of_anchors()
        self.linked_cells: set[str] = set()

    def _number(self, exercise: str) -> str:
        return self.article.find(id=exercise).select_one(".caption-number").get_text().split()[-1]

    def _add_headings(self) -> None:
        for title in self.article.select(".exercise > .admonition-title"):
            title.name = "h3"
        for signature in self.article.select("dt.sig"):
            code = new_tag("pre", signature.get_text().strip())
            name = signature.select_one(".sig-name").get_text()
            is_member = signature.find_parent("dd") is not None
            signature.name, signature.string = "h4" if is_member else "h3", name
            signature.insert_after(code)

    def _add_references(self) -> None:
        """List the cited works at the end, so that a notebook on its own has them."""
        works = set()
        for citation in self.article.select(".bibtex-citation a[title]"):
            works.add(citation.attrs.pop("title"))
            citation["href"] = "#cited-works"
        for label in self.article.select("div.citation > .label"):
            label.decompose()
        if works:
            heading, entries = new_tag("h2", "References"), new_tag("ul")
            heading["id"] = "cited-works"
            entries.extend([new_tag("li", work) for work in sorted(works)])
            self.article.extend([heading, entries])

    def _cells_of_anchors(self) -> dict[str, str]:
        """Map each id to the block that holds it, or else to the next block."""
        for cell_id, block in self.blocks.items():
            block["data-cell"] = cell_id
        marked, cell_ids = {"data-cell": True}, {}
        for element in self.article.find_all(id=True):
            block = element if element.has_attr("data-cell") else element.find_parent(attrs=marked)
            if block := block or element.find_next(attrs=marked):
                cell_ids[element["id"]] = block["data-cell"]
        return cell_ids


class BuiltBook:
    """All the pages, with their links pointed at the cells of each other's notebooks."""

    def __init__(self, root: Path, html: Path) -> None:
        paths = notebook_paths(root)
        self.pages = {name: Page(root, html, name, path) for name, path in paths.items()}
        for page in self.pages.values():
            for link in page.article.select("a[href]"):
                self._redirect(page, link)

    def _redirect(self, page: Page, link: Tag) -> None:
        link.attrs.pop("title", None)
        if (found := target(page.name, link["href"])) is None:
            return
        name, anchor = found
        if (other := self.pages.get(name)) is None:
            link.unwrap()
            return
        path = posixpath.relpath(other.notebook_path, posixpath.dirname(page.notebook_path) or ".")
        # A heading's anchor would not do: it may be screens away, and fails if it has ν, − or %.
        if cell_id := other.cell_of_anchor.get(anchor):
            other.linked_cells.add(cell_id)
            path += f"#cell-id={cell_id}"
        link["href"] = path

    def answer_checks(self) -> dict[str, tuple[str, list[str]]]:
        """Give each coding exercise's check, and the names that its answer defines, by number."""
        return {
            number: (solution.answer_check.source, solution.answer_names)
            for page in self.pages.values()
            for number, solution in page.solutions.values()
            if solution.starter
        }

    def worked(self, page: Page) -> NotebookNode:
        """Give the page with its solutions folded, and without any checks."""
        return assemble(page, for_students=False)

    def student(self, page: Page) -> NotebookNode:
        """Give the page with a starter and a check in place of each solution."""
        return assemble(page, for_students=True)


def blocks(container: Tag) -> Iterator[Tag]:
    """Give the paragraphs, cells and solutions in order, from however deep in the sections."""
    for element in container.find_all(True, recursive=False):
        holds_cells = element.find(class_="cell") and not has_class(element, "solution")
        is_entry = has_class(element, "py") or (element.name == "dd" and has_class(container, "py"))
        if element.name == "section" or has_class(element, "exercise") or holds_cells or is_entry:
            yield from blocks(element)
        elif has_class(element, "cell") or element.get_text().strip():
            yield element


def cells(page: Page, block: Tag, for_students: bool) -> Iterator[NotebookNode]:
    """Give the cells that stand for one block."""
    if has_class(block, "cell"):
        yield plain_code_cell(page.code_cells[id(block)])
        yield from map(new_markdown_cell, map(markdown, block.select("figcaption")))
    elif not has_class(block, "solution"):
        yield new_markdown_cell(markdown(block))
    elif for_students:
        number, solution = page.solutions[id(block)]
        yield new_markdown_cell(CODE_PROMPT if solution.starter else PENCIL_PROMPT)
        if solution.starter:
            yield from map(new_code_cell, [solution.starter, CHECK_CALL.format(number=number)])
    else:
        yield new_markdown_cell("#### Solution", metadata=FOLDED_SECTION)
        for part in blocks(block.section):
            yield from cells(page, part, for_students)


def plain_code_cell(cell: NotebookNode) -> NotebookNode:
    """Copy a code cell, with Jupyter's own metadata in place of the book's."""
    is_folded = has_tag(cell, "hide-input") or has_tag(cell, "hide-cell")
    plain = new_code_cell(cell.source, metadata=FOLDED_CODE if is_folded else {})
    plain.update(outputs=deepcopy(cell.outputs), execution_count=cell.execution_count)
    return plain


def install_check() -> NotebookNode:
    """Give the cell that tells a reader who lacks twinlib how to get it."""
    if address := published_address():
        advice = f'Run this in a cell: %pip install "twinlib[notebooks] @ {address.file(WHEEL)}"'
    else:
        advice = (
            'If you were given a folder of notebooks, run "python start.py" in it. '
            'If you have the project, run this in its folder: pip install ".[notebooks]"'
        )
    source = INSTALL_CHECK.format(advice=f"This notebook needs twinlib. {advice}")
    return new_code_cell(source, id="install", metadata=FOLDED_CODE)


def is_plain_prose(cell: NotebookNode) -> bool:
    """Say whether a cell may be joined to its neighbour."""
    return cell.cell_type == "markdown" and not cell.metadata and cell.source != PENCIL_PROMPT


def assemble(page: Page, for_students: bool) -> NotebookNode:
    """Make the notebook. Paragraphs share a cell, up to the next heading or target of a link."""
    joined: list[NotebookNode] = []
    for block_id, block in page.blocks.items():
        for k, cell in enumerate(cells(page, block, for_students)):
            cell.id = f"{block_id}-{k}" if k else block_id
            starts_anew = re.match("#+ ", cell.source) or cell.id in page.linked_cells
            if joined and is_plain_prose(joined[-1]) and is_plain_prose(cell) and not starts_anew:
                joined[-1].source += f"\n\n{cell.source}"
            else:
                joined.append(cell)
    if page.code_cells:
        joined.insert([cell.cell_type for cell in joined].index("code"), install_check())
    return new_notebook(cells=joined, metadata=PORTABLE_METADATA)
