"""Print the whole book to _build/twinlib.pdf. The book must be built.

The built pages are joined into one, book/_static/pdf.js makes up its pages, and Chromium prints it.
"""

import json
import sys
import tempfile
from collections.abc import Sequence
from html import escape
from pathlib import Path

import matplotlib
from bs4 import BeautifulSoup, Tag
from playwright.sync_api import Browser, sync_playwright

from built_pages import parts
from chromium import launch, open_page
from pdf_chapters import chapter, link_chapters
from twinlib._version import __version__

ROOT = Path(__file__).resolve().parent.parent
Parts = Sequence[tuple[str | None, list[str]]]

MATHJAX = {
    # Only elements of the class "math" hold formulas.
    "options": {
        "ignoreHtmlClass": "book",
        "processHtmlClass": "math",
        "enableMenu": False,
        "menuOptions": {"settings": {"assistiveMml": False}},
    },
    "chtml": {"matchFontHeight": False},
}
# Matplotlib carries these, so every machine prints the same pages. STIX was made for journals.
FONTS = [
    ("Text", "normal", "normal", "STIXGeneral"),
    ("Text", "bold", "normal", "STIXGeneralBol"),
    ("Text", "normal", "italic", "STIXGeneralItalic"),
    ("Text", "bold", "italic", "STIXGeneralBolIta"),
    ("Code", "normal", "normal", "DejaVuSansMono"),
    ("Code", "bold", "normal", "DejaVuSansMono-Bold"),
    ("Labels", "normal", "normal", "DejaVuSans"),
]
# The contents leave out these headings.
IN_EVERY_LESSON = {"Take-aways", "Terms and further reading"}
NO_CHINESE = (
    "The glossary needs a Chinese font, and Chromium finds none. Install Noto Sans CJK. "
    "On Debian or Ubuntu: sudo apt-get install fonts-noto-cjk"
)
# With no font for them, two different characters are drawn as the same empty box.
DRAWS_CHINESE = """() => new Set([..."孪生"].map(character => {
    const canvas = document.createElement("canvas");
    canvas.getContext("2d").fillText(character, 10, 20);
    return canvas.toDataURL();
})).size == 2"""


def font_faces() -> str:
    """Write the CSS that loads the book's typefaces."""
    rules = []
    for family, weight, style, name in FONTS:
        path = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / f"{name}.ttf"
        if not path.is_file():
            raise FileNotFoundError(f"The PDF is set in {path.name}, which Matplotlib should hold.")
        rules.append(
            f"@font-face {{ font-family: Book{family}; font-weight: {weight}; "
            f'font-style: {style}; src: url("{path.as_uri()}") }}'
        )
    return "\n".join(rules)


def running_heads(title: str, book: Parts, chapters: dict[str, Tag]) -> str:
    """Give each chapter a kind of page of its own, since CSS has no other way to vary a head."""
    rules = []
    for caption, names in book:
        for name in names:
            kind = chapters[name]["id"]
            left, right = (
                json.dumps(text, ensure_ascii=False)
                for text in (caption or title, chapters[name].h1.get_text())
            )
            rules.append(
                f"#{kind} {{ page: {kind} }} @page {kind} {{ "
                f"@top-left {{ content: {left} }} @top-right {{ content: {right} }} }}"
            )
    return "\n".join(rules)


def front_matter(title: str, book: Parts, chapters: dict[str, Tag]) -> str:
    """Write the title page, and the contents down to each chapter's sections."""
    lines = []
    for caption, names in book:
        lines += [f'<p class="part">{escape(caption)}</p>'] if caption else []
        for heading in (h for name in names for h in chapters[name].find_all(["h1", "h2"])):
            if heading.get_text() in IN_EVERY_LESSON:
                continue
            anchor = heading["id"]
            text = "".join(str(c) for c in heading.children if c.get_text())  # without its anchors
            lines.append(
                f'<a class="{heading.name}" href="#{anchor}"><span>{text}</span>'
                f'<span data-page-of="{anchor}">0</span></a>'
            )
    return (
        f'<div class="cover"><p class="title">{escape(title)}</p>'
        f"<p>The book of twinlib {__version__}</p>"
        "<p>Code that only imports, draws or types out a derivation is left out.<br>"
        "It is in the book's web pages and notebooks.</p></div>"
        f'<div class="chapter contents"><h1>Contents</h1>{"".join(lines)}</div>'
    )


def joined_book(html: Path, book: Parts) -> str:
    """Put every page into one document, with only the scripts that draw."""
    chapters = {name: chapter(html, name) for _, names in book for name in names}
    link_chapters(list(chapters.values()))
    landing = BeautifulSoup((html / f"{book[0][1][0]}.html").read_bytes(), "html.parser")
    title = landing.select_one(".logo__title").get_text()
    built, own = (html / "_static").as_uri(), (ROOT / "book" / "_static").as_uri()
    return f"""<!DOCTYPE html><html lang="en-GB" data-theme="light"><head><meta charset="utf-8">
        <title>{escape(title)}</title>
        <link rel="stylesheet" href="{built}/pygments.css">
        <link rel="stylesheet" href="{own}/pdf.css">
        <style>{font_faces()}{running_heads(title, book, chapters)}</style>
        <script>MathJax = {json.dumps(MATHJAX)}</script>
        <script src="{built}/plotly.min.js"></script><script src="{built}/sliders.js"></script>
        <script src="{own}/pdf.js"></script>
        <script defer src="{built}/mathjax/tex-chtml.js"></script>
        </head><body class="book">
        {front_matter(title, book, chapters)}{"".join(map(str, chapters.values()))}
        </body></html>"""


def write_pdf(browser: Browser, html: Path, book: Parts, path: Path) -> None:
    """Print these parts of the built book."""
    tab = browser.new_page()
    if not tab.evaluate(DRAWS_CHINESE):
        raise FileNotFoundError(NO_CHINESE)
    tab.set_default_timeout(0)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder) / "book.html"
        page.write_text(joined_book(html, book), encoding="utf-8")
        open_page(tab, page)
    tab.evaluate("makeUpPages()")
    tab.pdf(path=path, prefer_css_page_size=True, print_background=True, outline=True, tagged=True)
    tab.close()


def is_current(path: Path, html: Path) -> bool:
    """Say whether a PDF is newer than all that it is made from, so that it is printed only once."""
    sources = [*html.rglob("*.html"), *ROOT.glob("tools/*.py"), *ROOT.glob("book/_static/pdf.*")]
    return path.is_file() and all(path.stat().st_mtime > each.stat().st_mtime for each in sources)


def main() -> None:
    """Print the whole book, or say what the machine lacks."""
    html, path = ROOT / "_build" / "html", ROOT / "_build" / "twinlib.pdf"
    if not html.is_dir():
        sys.exit("Build the book first: jupyter-book build .")
    if not is_current(path, html):
        with sync_playwright() as playwright:
            try:
                write_pdf(launch(playwright), html, list(parts(ROOT)), path)
            except FileNotFoundError as error:
                sys.exit(str(error))
    print(f"Open {path.as_uri()}")


if __name__ == "__main__":
    main()
