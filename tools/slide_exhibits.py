"""Finds what a slide names in the built book, and sets it for a slide."""

import json
import re
from base64 import b64encode
from copy import copy
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup, Tag

from built_pages import parts, read_article, target
from cell_roles import is_test
from derivation_steps import derivation_html, is_derivation
from page_markdown import has_class
from slider_figures import PLOTLY_MIME
from twinlib.caching import cached_property

# The comma or full stop that a displayed equation has from its sentence, before any paper's tag.
CLOSING_STOP = re.compile(
    r"(?<!\\)(?<!\\right)[,.](?=(?:\s|&|\\\\|\\q?quad|\\text\{\[P[^}]*\}|\\end\{\w+\})*\\\]$)"
)


def element(html: str) -> Tag:
    """Parse one element."""
    return BeautifulSoup(html, "html.parser").find(True)


def redirect_links(box: Tag, page: str) -> None:
    """Make a page's links absolute within the book, so that they survive a move to any deck."""
    for link in box.select("a[href]"):
        if found := target(page, link["href"]):
            link.attrs = {"data-place": "#".join(found)}


class Source:
    """A built page, with the notebook's cell behind each of its code boxes."""

    def __init__(self, root: Path, html: Path, name: str) -> None:
        self.name, self.folder = name, (html / name).parent
        self.article = read_article(html, name)
        redirect_links(self.article, name)
        path = root / f"{name}.ipynb"
        cells = nbformat.read(path, as_version=4).cells if path.exists() else []
        self.cells = [cell for cell in cells if cell.cell_type == "code" and not is_test(cell)]
        self.boxes = self.article.find_all("div", class_="cell")
        if len(self.boxes) != len(self.cells):
            raise ValueError(f"The page {name} does not show each of its cells. Rebuild the book.")

    def find(self, name: str) -> list[Tag]:
        """Give what has this label, or the outputs or the code of the cell of this name."""
        cell_name = name.removesuffix(":code")
        pairs = zip(self.cells, self.boxes, strict=True)
        boxes = [box for cell, box in pairs if cell.metadata.get("name") == cell_name]
        if len(boxes) > 1:
            raise ValueError(f"{self.name}: two cells have the name {cell_name}.")
        if boxes:
            part = ".cell_output > *" if name == cell_name else ".cell_input > *"
            return boxes[0].select(part)
        return self.article.find_all(id=[name, f"equation-{name}"], limit=1)

    def exhibit(self, found: Tag) -> Tag:
        """Copy something of this page in the form that a slide needs."""
        if found.name == "section" or not (found.get_text(strip=True) or found.img):
            raise ValueError(f"{self.name}: a slide cannot show a whole section or an empty label.")
        if slider := found.select_one(".slider-figure"):
            shown = slider_box(self._plotly_figure(found), slider["aria-label"])
        elif found.img:
            shown = picture_box(found.img, self.folder)
        elif has_class(found, "math") and is_derivation(found.get_text()):
            shown = element(derivation_html(found.get_text()))
        else:
            shown = element('<div class="exhibit"></div>')
            shown.append(copy(found))
            for formula in shown.select(":scope > div.math"):
                formula.contents[-1].replace_with(CLOSING_STOP.sub("", formula.contents[-1]))
            # reveal.js would take a proposition's inner section for a slide.
            for section in shown.select("section"):
                section.name = "div"
            # pandas' own styles would apply to the whole deck.
            for style in shown.select("style[scoped]"):
                style.decompose()
        if found.get("id"):
            shown["data-anchor"] = f"{self.name}#{found['id']}"
        if found.figcaption:
            shown.append(element(f'<aside class="notes">{found.figcaption.p}</aside>'))
            shown["data-number"] = found.select_one(".caption-number").get_text(strip=True)
        for labelled in shown.select("[id]"):
            del labelled["id"]
        return shown

    def _plotly_figure(self, found: Tag) -> dict[str, Any]:
        box = found.find_parent(class_="cell")
        cell = next(cell for cell, each in zip(self.cells, self.boxes, strict=True) if each is box)
        return next(o.data[PLOTLY_MIME] for o in cell.outputs if PLOTLY_MIME in o.get("data", {}))


def picture_box(image: Tag, folder: Path) -> Tag:
    """Embed a picture, and note its width on the page, at which its labels are legible."""
    data = b64encode((folder / image["src"]).read_bytes()).decode()
    box = element(f'<div class="picture"><img src="data:image/png;base64,{data}"></div>')
    box.img["alt"] = image["alt"]
    if width := re.search(r"width: ([\d.]+)px", image.get("style", "")):
        box.img["data-width"] = width[1]
    return box


def slider_box(figure: dict[str, Any], alt: str) -> Tag:
    """Embed a Plotly figure's data, which slides.js draws."""
    data = json.dumps(figure).replace("<", r"\u003c")
    return element(
        f'<div class="sliders"><div class="plot" role="img" aria-label="{escape(alt)}"></div>'
        f'<script type="application/json">{data}</script></div>'
    )


class Exhibits:
    """Everything in the built book that a slide can name."""

    def __init__(self, root: Path, html: Path) -> None:
        self.root, self.html = root, html
        self._sources: dict[str, Source] = {}

    def source(self, page: str) -> Source:
        """Give a page, which is parsed only once."""
        if page not in self._sources:
            self._sources[page] = Source(self.root, self.html, page)
        return self._sources[page]

    def named(self, name: str, page: str) -> list[Tag]:
        """Give what a slide of this page names. A label may be another page's, for a reminder."""
        for where in (page, self._page_of_label.get(name, page)):
            if found := self.source(where).find(name):
                return [self.source(where).exhibit(each) for each in found]
        raise ValueError(
            f"{page}: a slide names {name}, which is neither a label in the book "
            "nor the name of a cell with output in this chapter."
        )

    @cached_property
    def _page_of_label(self) -> dict[str, str]:
        return {
            label: page
            for _, pages in parts(self.root)
            for page in pages
            for label in re.findall(
                r' id="(?:equation-)?([^"]+)"', (self.html / f"{page}.html").read_text("utf-8")
            )
        }
