"""A Sphinx extension for the `slide` and `slide-question` directives of the chapters.

Sphinx resolves a slide's references and citations with the rest of its page. The slide is then
taken out, before the page is written or indexed, and saved beside the site for slides.py.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective


@dataclass
class Mark:
    """One slide as its chapter marks it. The title and the body are HTML."""

    title: str
    body: str
    show: list[str]
    reveal: list[str]
    is_question: bool


def marks_path(html: Path, name: str) -> Path:
    """Say where a page's marks are saved: outside the site, so that it never holds them."""
    return html.parent / "slide-marks" / f"{name}.json"


def read_marks(html: Path, name: str) -> list[Mark]:
    """Give a built page's slides in order."""
    return [Mark(**fields) for fields in json.loads(marks_path(html, name).read_bytes())]


def names(option: str | None) -> list[str]:
    """Split an option at its commas and spaces."""
    return (option or "").replace(",", " ").split()


class SlideDirective(SphinxDirective):
    """A title, the names of what the slide shows, and its cue lines."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = {"show": names, "reveal": names}

    def run(self) -> list[nodes.Node]:
        title, messages = self.parse_inline(self.arguments[0], lineno=self.lineno)
        body = nodes.container("", *self.parse_content_to_nodes())
        # These would take a number from the page, or be a second copy of what it holds.
        if body.next_node(lambda node: isinstance(node, nodes.math_block | nodes.figure)):
            raise self.error("A slide has no equation or figure of its own. Name one in :show:.")
        is_question = self.name == "slide-question"
        if is_question and not (self.content or self.options.get("reveal")):
            raise self.error("A question needs its answer, in its body or in :reveal:.")
        options = {"show": [], "reveal": [], **self.options, "is_question": is_question}
        return [nodes.container("", nodes.inline("", "", *title), body, slide=options), *messages]


def take_out_slides(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Remove a page's slides, and save them."""
    slides = [box for box in doctree.findall(nodes.container) if "slide" in box]
    for slide in slides:
        slide.parent.remove(slide)
    if app.builder.name == "html":
        marks = []
        for slide in slides:
            title, body = (app.builder.render_partial(part)["fragment"] for part in slide)
            marks.append(asdict(Mark(title, body, **slide["slide"])))
        path = marks_path(Path(app.outdir), docname)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(marks), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.add_directive("slide", SlideDirective)
    app.add_directive("slide-question", SlideDirective)
    app.connect("doctree-resolved", take_out_slides)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
