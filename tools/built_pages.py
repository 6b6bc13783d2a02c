"""Reads the pages of the built book, for the notebooks and the PDF that are made from them."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, SoupStrainer, Tag
from sphinx_external_toc.parsing import parse_toc_yaml


def parts(root: Path) -> Iterator[tuple[str | None, list[str]]]:
    """Give each part's caption and the names of its pages, starting with the landing page."""
    landing = parse_toc_yaml(root / "_toc.yml").root
    yield None, [landing.docname]
    for part in landing.subtrees:
        yield part.caption, part.files()


def chapters(root: Path) -> list[str]:
    """Give the numbered pages, in order."""
    landing = parse_toc_yaml(root / "_toc.yml").root
    return [name for part in landing.subtrees if part.numbered for name in part.files()]


def lessons(root: Path) -> list[str]:
    """Give the chapters that are taught, which are all but the user guide's."""
    return [name for name in chapters(root) if not name.startswith("book/guide/")]


def notebook_paths(root: Path) -> dict[str, str]:
    """Name each page's notebook so that a folder lists them in the book's order."""
    numbers = {name: number for number, name in enumerate(chapters(root), start=1)}
    paths = {}
    for name in (name for _, names in parts(root) for name in names):
        path = name.removeprefix("book/")
        if name in numbers or "/" not in path:
            path = f"{numbers.get(name, 0):02}-{posixpath.basename(name)}"
        paths[name] = f"{path}.ipynb"
    return paths


def read_article(html: Path, name: str) -> Tag:
    """Parse a page's own content, without the theme or the links to anchors and source."""
    text = (html / f"{name}.html").read_text(encoding="utf-8")
    article = BeautifulSoup(text, "html.parser", parse_only=SoupStrainer("article")).article
    for element in article.find_all(class_=["headerlink", "toctree-wrapper", "viewcode-link"]):
        element.decompose()
    return article


def target(name: str, href: str) -> tuple[str, str] | None:
    """Give the page and the anchor to which a page's link leads, or None if it leaves the book."""
    url = urlsplit(href)
    if url.scheme:
        return None
    if url.path:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(name), url.path))
    return name.removesuffix(".html"), unquote(url.fragment)
