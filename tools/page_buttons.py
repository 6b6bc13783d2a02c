"""A Sphinx extension that sets the buttons at the top of each page.

The download button saves the page's worked notebook, which is wrapped in a script for the reason
that book.js gives. A published book also gets links to Colab, Binder, the slides and the PDF.
"""

import json
import posixpath
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

from address import Address, published_address
from built_pages import lessons, notebook_paths
from readers_notebooks import BuiltBook

FOLDER = "_notebooks"
Button = dict[str, Any]


def link(text: str, icon: str, url: str) -> Button:
    """Describe a link as the theme does."""
    return {"type": "link", "text": text, "icon": icon, "url": url}


def published_downloads(address: Address, root: Path, page: str) -> list[Button]:
    """Give the links to what only the published site holds."""
    deck = posixpath.basename(page) if page in lessons(root) else "index"
    return [
        link("Slides", "fas fa-chalkboard", address.file(f"slides/{deck}.html")),
        link("The book as a PDF", "fas fa-book", address.file("twinlib.pdf")),
        link("All worked notebooks", "fas fa-file-zipper", address.file("worked.zip")),
        link("Students' notebooks", "fas fa-file-zipper", address.file("student.zip")),
    ]


def launch_menu(address: Address, notebook: str) -> Button:
    """Give the menu that runs a notebook in the cloud."""
    buttons = [
        link("Colab", "_static/images/logo_colab.png", address.colab(notebook)),
        link("Binder", "_static/images/logo_binder.svg", address.binder(notebook)),
    ]
    menu = {"type": "group", "label": "launch-buttons", "icon": "fas fa-rocket"}
    return menu | {"tooltip": "Run this page in the cloud", "buttons": buttons}


def set_buttons(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Put our buttons in place of the theme's link to the page's source."""
    menus, root = context.get("header_buttons", []), Path(app.srcdir)
    downloads = next((menu for menu in menus if menu["label"] == "download-buttons"), None)
    if downloads is None:
        return
    script = context["pathto"](f"{FOLDER}/{page}.js", resource=True)
    save = {
        "type": "javascript",
        "javascript": f"downloadNotebook('{script}')",
        "text": ".ipynb",
        "tooltip": "Download this page as a notebook",
        "icon": "fas fa-code",
        "label": "download-source-button",
    }
    downloads["buttons"] = [save, *(b for b in downloads["buttons"] if b["type"] != "link")]
    if address := published_address():
        downloads["buttons"] += published_downloads(address, root, page)
        if (root / f"{page}.ipynb").exists():
            menus.insert(0, launch_menu(address, notebook_paths(root)[page]))


def write_scripts(app: Sphinx, error: Exception | None) -> None:
    """Write the script that each download button loads."""
    if error or app.builder.name != "html":
        return
    book = BuiltBook(Path(app.srcdir), Path(app.outdir))
    for name, page in book.pages.items():
        arguments = [posixpath.basename(page.notebook_path), nbformat.writes(book.worked(page))]
        path = Path(app.outdir) / FOLDER / f"{name}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"saveNotebook(...{json.dumps(arguments)});\n", encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    # The theme adds its buttons at priority 501.
    app.connect("html-page-context", set_buttons, priority=600)
    app.connect("build-finished", write_scripts)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
