"""A Sphinx extension that keeps an inline formula on one line with the comma or stop after it.

A browser treats a typeset formula as a picture, and would start a line with that punctuation.
"""

import re

from docutils import nodes
from sphinx.application import Sphinx


def join_punctuation(app: Sphinx, doctree: nodes.document) -> None:
    """Wrap each such pair in an element of the class "unbroken"."""
    for formula in list(doctree.findall(nodes.math)):
        parent = formula.parent
        at = parent.index(formula)
        after = parent[at + 1] if at + 1 < len(parent) else None
        if isinstance(after, nodes.Text) and (stop := re.match(r"[,.;:?)]+", after)):
            pair = nodes.inline("", "", formula, nodes.Text(stop[0]), classes=["unbroken"])
            parent[at : at + 2] = [pair, nodes.Text(after[stop.end() :])]


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("doctree-read", join_punctuation)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
