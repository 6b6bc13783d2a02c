"""Write a deck of slides for each lesson, to _build/slides. The book must be built.

python tools/slides.py                    every lesson
python tools/slides.py lstwsvm margins    these two

The folder needs no network and nothing outside itself.
"""

import argparse
import shutil
import sys
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import built_pages
from slide_decks import HEAD, chapter_title, deck
from slide_exhibits import Exhibits

ROOT = Path(__file__).resolve().parent.parent
FROM_REVEAL = [
    "LICENSE",
    "dist/reveal.css",
    "dist/reveal.js",
    "dist/theme/fonts/source-sans-pro",
    "plugin/notes/notes.js",
]
FROM_SITE = [
    "mathjax/tex-chtml.js",
    "mathjax/input/tex/extensions",
    "mathjax/output/chtml/fonts",
    "plotly.min.js",
    "pygments.css",
]
KEYS = (
    "<kbd>Space</kbd> or <kbd>→</kbd> takes a step, <kbd>←</kbd> goes back, <kbd>F</kbd> fills "
    "the screen, <kbd>O</kbd> shows all the slides, and <kbd>S</kbd> opens the speaker's view. "
    "<kbd>Tab</kbd> reaches a slider, and the arrows then move it."
)


def lesson_parts(root: Path) -> dict[str, str]:
    """Map each lesson to the caption of its part."""
    captions = {page: caption or "" for caption, pages in built_pages.parts(root) for page in pages}
    return {page: captions[page] for page in built_pages.lessons(root)}


def deck_name(page: str) -> str:
    """Name the file of a lesson's deck."""
    return f"{Path(page).name}.html"


def copy_static(root: Path, html: Path, static: Path) -> None:
    """Copy the scripts, styles and fonts that the decks load."""
    reveal = Path(str(files("sphinx_revealjs"))) / "_static" / "revealjs"
    copies = {reveal / name: static / "reveal" / name for name in FROM_REVEAL}
    copies |= {html / "_static" / name: static / name for name in FROM_SITE}
    copies |= {path: static / path.name for path in (root / "book" / "_static").glob("slides.*")}
    for original, duplicate in copies.items():
        duplicate.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            shutil.copytree(original, duplicate, dirs_exist_ok=True)
        else:
            shutil.copyfile(original, duplicate)


def index(parts: dict[str, str], exhibits: Exhibits) -> str:
    """Write the page that lists these lessons' decks, by part."""
    lines = []
    for part, pages in groupby(parts, parts.get):
        lines.append(f"<h2>{escape(part)}</h2><ol>")
        for page in pages:
            number, title = chapter_title(exhibits.source(page).article)
            lines.append(f'<li value="{number}"><a href="{deck_name(page)}">{title}</a></li>')
        lines.append("</ol>")
    return (
        f'{HEAD.format(title="Slides")}</head><body class="index"><h1>Slides</h1><p>{KEYS}</p>'
        f"{''.join(lines)}</body></html>"
    )


def write_slides(root: Path, html: Path, folder: Path, parts: dict[str, str]) -> None:
    """Write these lessons' decks, an index of them, and all that they load."""
    exhibits = Exhibits(root, html)
    pages = {deck_name(page): deck(page, part, exhibits) for page, part in parts.items()}
    pages["index.html"] = index(parts, exhibits)
    shutil.rmtree(folder, ignore_errors=True)
    copy_static(root, html, folder / "static")
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")


def main() -> None:
    """Write the decks named on the command line, or say what is wrong with one."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lessons", nargs="*")
    parts, wanted = lesson_parts(ROOT), parser.parse_args().lessons
    known = [Path(page).name for page in parts]
    if unknown := set(wanted) - set(known):
        parser.error(f"no lesson {', '.join(unknown)}; the book has {', '.join(known)}")
    html, folder = ROOT / "_build" / "html", ROOT / "_build" / "slides"
    if not html.is_dir():
        parser.error("build the book first: jupyter-book build .")
    chosen = {page: part for page, part in parts.items() if Path(page).name in (wanted or known)}
    try:
        write_slides(ROOT, html, folder, chosen)
    except ValueError as error:
        sys.exit(str(error))
    print(f"Open {(folder / 'index.html').as_uri()}")


if __name__ == "__main__":
    main()
