"""Makes a page's worked notebook and its students' notebook.

The prose comes from the built page, and the code cells from the chapter. Every page gets a
notebook, the appendices and the reference too, so that each set links only within itself.
"""

import posixpath
import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from urllib.parse import quote

import nbformat
from bs4 import BeautifulSoup, Tag
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from built_pages import parts, read_article, target
from cell_roles import has_tag, is_test
from kernel import PORTABLE_METADATA
from page_markdown import has_class, markdown, one_line

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
FOLDED_CODE = {"jupyter": {"source_hidden": True}}
FOLDED_SECTION = {"jp-MarkdownHeadingCollapsed": True}
CHECK_COMMENT = "# Run this cell to check the answer.\n"
CODE_PROMPT = "Replace each `...` below. The cell after it fails until your answer is right."
PENCIL_PROMPT = "*Write your answer here.*"


def new_tag(name: str, text: str = "") -> Tag:
    """Make an element that holds this text."""
    return BeautifulSoup("", "html.parser").new_tag(name, string=text)


class Page:
    """A built page, with a heading at each place that a link should be able to reach."""

    def __init__(self, root: Path, html: Path, name: str) -> None:
        self.name = name
        self.notebook_path = f"{name.removeprefix('book/')}.ipynb"
        self.article = read_article(html, name)
        source = root / f"{name}.ipynb"
        cells = nbformat.read(source, as_version=4).cells if source.exists() else []
        code_cells = [cell for cell in cells if cell.cell_type == "code" and not is_test(cell)]
        boxes = self.article.select("div.cell")
        if len(boxes) != len(code_cells):
            raise ValueError(f"The page {name} does not show each of its cells. Rebuild the book.")
        self.code_cells = dict(zip(map(id, boxes), code_cells, strict=True))
        # The highlighted code is most of a page, and would slow every search of it.
        for code in self.article.select(".cell_input"):
            code.decompose()
        self._add_headings()
        self._add_references()
        self.anchors = self._anchors()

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

    def _anchors(self) -> dict[str, str]:
        """Map each id to its heading's anchor, since front ends scroll only to headings."""
        anchors, current = {}, ""
        for element in self.article.find_all(True):
            heading = element if element.name in HEADINGS else None
            if element.name == "section" or has_class(element, "exercise"):
                heading = element.find(HEADINGS, recursive=False)
            if heading:
                # Jupyter cannot name a heading by its formula, so such a link opens the page.
                text = "" if heading.select(".math") else one_line(heading.get_text())
                # JupyterLab does not decode an anchor, so punctuation stays as it is.
                current = quote(text.replace(" ", "-"), safe="!'()*+,/:;?@")
            if "id" in element.attrs:
                anchors[element["id"]] = current
        return anchors


class BuiltBook:
    """All the pages, with their links pointed at each other's notebooks."""

    def __init__(self, root: Path, html: Path) -> None:
        names = [name for _, pages in parts(root) for name in pages]
        self.pages = {name: Page(root, html, name) for name in names}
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
        heading = other.anchors.get(anchor)
        link["href"] = f"{'' if other is page else path}#{heading}" if heading else path

    def worked(self, page: Page) -> NotebookNode:
        """Give the page with its solutions folded, and without the book's own checks."""
        return assemble(page, for_students=False)

    def student(self, page: Page) -> NotebookNode:
        """Give the page with a starter and a check in place of each solution."""
        return assemble(page, for_students=True)


def blocks(container: Tag) -> Iterator[Tag]:
    """Give the paragraphs, cells and solutions in order, from however deep in the sections."""
    for element in container.find_all(True, recursive=False):
        holds_cells = element.find(class_="cell") and not has_class(element, "solution")
        if element.name == "section" or has_class(element, "exercise") or holds_cells:
            yield from blocks(element)
        else:
            yield element


def cells(page: Page, container: Tag, for_students: bool) -> Iterator[NotebookNode]:
    """Give a cell for each block."""
    for block in blocks(container):
        if has_class(block, "cell"):
            cell = page.code_cells[id(block)]
            if not has_tag(cell, "check"):
                yield plain_code_cell(cell)
                yield from map(new_markdown_cell, map(markdown, block.select("figcaption")))
        elif has_class(block, "solution") and for_students:
            yield from starter_cells([page.code_cells[id(box)] for box in block.select("div.cell")])
        elif has_class(block, "solution"):
            yield new_markdown_cell("#### Solution", metadata=FOLDED_SECTION)
            yield from cells(page, block.section, for_students)
        elif text := markdown(block):
            yield new_markdown_cell(text)


def plain_code_cell(cell: NotebookNode) -> NotebookNode:
    """Copy a code cell, with Jupyter's own metadata in place of the book's."""
    is_folded = has_tag(cell, "hide-input") or has_tag(cell, "hide-cell")
    comment = CHECK_COMMENT if has_tag(cell, "answer-check") else ""
    plain = new_code_cell(comment + cell.source, metadata=FOLDED_CODE if is_folded else {})
    plain.update(outputs=deepcopy(cell.outputs), execution_count=cell.execution_count)
    return plain


def starter_cells(solution: list[NotebookNode]) -> list[NotebookNode]:
    """Give what a student sees in place of a solution's cells."""
    if not solution or "starter" not in solution[0].metadata:
        return [new_markdown_cell(PENCIL_PROMPT)]
    checks = [plain_code_cell(cell) for cell in solution if has_tag(cell, "answer-check")]
    for check in checks:
        check.update(outputs=[], execution_count=None)
    return [new_markdown_cell(CODE_PROMPT), new_code_cell(solution[0].metadata.starter), *checks]


def is_plain_prose(cell: NotebookNode) -> bool:
    """Say whether a cell may be joined to its neighbour."""
    return cell.cell_type == "markdown" and not cell.metadata and cell.source != PENCIL_PROMPT


def assemble(page: Page, for_students: bool) -> NotebookNode:
    """Make the notebook. Paragraphs share a cell up to the next heading."""
    joined: list[NotebookNode] = []
    for cell in cells(page, page.article, for_students):
        is_heading = re.match("#+ ", cell.source)
        if joined and is_plain_prose(joined[-1]) and is_plain_prose(cell) and not is_heading:
            joined[-1].source += f"\n\n{cell.source}"
        else:
            joined.append(cell)
    # Fixed ids, so that the same book always gives the same bytes.
    for number, cell in enumerate(joined):
        cell.id = f"cell-{number}"
    return new_notebook(cells=joined, metadata=PORTABLE_METADATA)
