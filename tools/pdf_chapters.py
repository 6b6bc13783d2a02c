"""Turns a built page into a chapter of the PDF: one flat run of blocks, with nothing to click."""

from pathlib import Path

from bs4 import BeautifulSoup, NavigableString, Tag

from built_pages import read_article, target
from derivation_steps import derivation_html, is_derivation

FOR_THE_SCREEN = "details.hide, .zoom-switch, .screen-only, style[scoped], div.citation > .label"
WRAPPERS = (
    "section, div.cell, .cell_input, .cell_output, .solution, .pst-scrollable-table-container, "
    ".zoom, .zoom-view"
)


def unique_id(page: str, anchor: str = "") -> str:
    """Name an anchor so that it differs from those of every other page."""
    return f"{page}--{anchor}".replace("/", "-")


def chapter(html: Path, name: str) -> Tag:
    """Read a page, and point its links and images to their places in the joined book."""
    article = read_article(html, name)
    for element in article.select(FOR_THE_SCREEN):
        element.decompose()
    for link in article.select("a[href]"):
        if found := target(name, link["href"]):
            link["href"] = f"#{unique_id(*found)}"
    for image in article.select("img"):
        image["src"] = ((html / name).parent / image["src"]).resolve().as_uri()
    for formula in article.select("div.output.math"):
        if is_derivation(formula.get_text()):
            formula.replace_with(BeautifulSoup(derivation_html(formula.get_text()), "html.parser"))
    flatten(article)
    # Plotly's scripts find their figures by ids, which are unique already.
    for element in article.select("[id]:not(.plotly-graph-div)"):
        element["id"] = unique_id(name, element["id"])
    article.name, article.attrs = "div", {"id": unique_id(name), "class": "chapter"}
    return article


def flatten(article: Tag) -> None:
    """Unwrap the sections, cells and solutions, so that a figure can float past any block.

    A folded cell with no output then leaves nothing behind. A wrapper's anchors go to its title.
    """
    for wrapper in article.select(WRAPPERS):
        if title := wrapper.select_one(":scope > :is(h1, h2, h3, h4, h5, h6, .admonition-title)"):
            title["id"] = wrapper["id"]
            for label in title.find_previous_siblings("span", id=True):
                title.insert(0, label)
        wrapper.unwrap()


def link_chapters(chapters: list[Tag]) -> None:
    """Leave room for a page number after each reference to another chapter as a whole."""
    openings = {
        element["id"]: each
        for each in chapters
        for element in [each, each.h1, *each.h1.find_all(id=True)]
    }
    anchors = {element["id"] for each in chapters for element in each.find_all(id=True)}
    for each in chapters:
        for link in each.select("a[href^='#']"):
            anchor = link["href"][1:]
            if (other := openings.get(anchor)) is None:
                if anchor not in anchors:  # a generated page, such as the index
                    link.unwrap()
            elif other is not each:
                link["href"] = f"#{other.h1['id']}"
                add_page_number(link)


def add_page_number(link: Tag) -> None:
    """Write "Chapter 6 (p. 80)", "Chapter 6's (p. 80)" or "(see Chapter 6, p. 80)"."""
    after = link.next_sibling if isinstance(link.next_sibling, NavigableString) else ""
    if after.startswith("'s"):
        link.append("'s")
        after.replace_with(after[2:])
    before = "".join(each.get_text() for each in link.previous_siblings)
    is_in_brackets = before.count("(") > before.count(")")
    number = f'p.&nbsp;<span data-page-of="{link["href"][1:]}">0</span>'
    text = f", {number}" if is_in_brackets else f" ({number})"
    link.insert_after(BeautifulSoup(text, "html.parser"))
