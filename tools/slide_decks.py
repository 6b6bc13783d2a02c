"""Puts a lesson's deck together: its title, its aims, the slides that it marks, its take-aways."""

from copy import copy
from html import escape

from bs4 import Tag

from slide_exhibits import Exhibits, element, redirect_links
from slide_marks import Mark, read_marks

HEAD = """<!DOCTYPE html><html lang="en" data-theme="light"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="static/reveal/dist/reveal.css">
<link rel="stylesheet" href="static/reveal/dist/theme/fonts/source-sans-pro/source-sans-pro.css">
<link rel="stylesheet" href="static/pygments.css">
<link rel="stylesheet" href="static/slides.css">"""
SCRIPTS = ["reveal/dist/reveal.js", "reveal/plugin/notes/notes.js", "slides.js"]


def chapter_title(article: Tag) -> tuple[str, str]:
    """Give a chapter's number, and its title as HTML."""
    heading = copy(article.h1)
    number = heading.select_one(".section-number").extract().get_text().strip(". ")
    return number, heading.decode_contents()


def slide(kind: str, title: str, blocks: list[Tag]) -> Tag:
    """Make a slide with this title, in HTML, above these blocks."""
    section = element(
        f'<section class="{kind}"><div class="frame"><h2>{title}</h2><div class="body"></div>'
        "</div></section>"
    )
    section.select_one(".body").extend(blocks)
    return section


def as_steps(blocks: list[Tag]) -> list[Tag]:
    """Have each block wait for a key."""
    for block in blocks:
        block["class"] = [*block.get("class", []), "fragment"]
    return blocks


def marked_slide(mark: Mark, page: str, exhibits: Exhibits) -> Tag:
    """Make a slide: what it shows, what it reveals, and then its cues, one at a time."""
    shown, revealed = (
        [block for name in names for block in exhibits.named(name, page)]
        for names in (mark.show, mark.reveal)
    )
    cues = element(mark.body)
    cues["class"] = ["cues"]
    # A question's numbered list holds the answers to choose from, so it is there from the start.
    if mark.is_question and (choices := cues.find("ol", recursive=False)):
        choices["class"] = ["choices"]
        shown.append(choices.extract())
    as_steps(cues.select(":scope > :is(ul, ol) > li, :scope > :not(ul, ol)"))
    blocks = [*shown, *as_steps(revealed), *([cues] if cues.find(True) else [])]
    section = slide("question" if mark.is_question else "claim", mark.title, blocks)
    redirect_links(section, page)
    return section


def list_slide(kind: str, title: str, box: Tag | None, page: str) -> Tag:
    """Make a slide of the list in a part of the page. slides.js splits a long one."""
    if box is None or box.ul is None:
        raise ValueError(f'{page} has no list under "{title}".')
    items = copy(box.ul)
    items["class"] = ["flow"]
    return slide(kind, title, [items])


def link_within(slides: Tag) -> None:
    """Point each link to the slide that shows its target. The rest become text: a deck travels."""
    shown: dict[str, Tag] = {}
    for box in slides.select("[data-anchor]"):
        shown.setdefault(box["data-anchor"], box)
    for link in slides.select("a[data-place]"):
        if box := shown.get(link["data-place"]):
            box["id"] = link["data-place"].partition("#")[2]
            link.attrs = {"href": f"#/{box['id']}"}
        else:
            link.unwrap()


def deck(page: str, part: str, exhibits: Exhibits) -> str:
    """Write the page of one lesson's deck."""
    article = exhibits.source(page).article
    number, title = chapter_title(article)
    heading = article.find(class_="admonition-title", string="What you will learn")
    aims = list_slide("aims", "What you will learn", heading and heading.parent, page)
    builds_on = [copy(p) for p in heading.find_next_siblings("p")]
    opening = slide("opening", title, builds_on)
    opening.h2.insert_before(element(f'<p class="kicker">Chapter {number} · {escape(part)}</p>'))
    closing = list_slide("take-aways", "Take-aways", article.find(id="take-aways"), page)
    as_steps(closing.select(".flow > li")[1:])
    marked = [marked_slide(mark, page, exhibits) for mark in read_marks(exhibits.html, page)]

    slides = element('<div class="slides"></div>')
    slides.extend([opening, aims, *marked, closing])
    for section in [aims, *marked, closing]:
        figures = [box["data-number"] for box in section.select("[data-number]")]
        footer = " · ".join([f"{number}. {title}", *figures])
        section.div.append(element(f"<footer>{footer}</footer>"))
    link_within(slides)
    plotly = ["plotly.min.js"] if slides.select_one(".sliders") else []
    scripts = [*plotly, *SCRIPTS, "mathjax/tex-chtml.js"]
    return (
        HEAD.format(title=escape(article.h1.get_text()))
        + "".join(f'<script defer src="static/{script}"></script>' for script in scripts)
        + f'</head><body><div class="reveal measuring">{slides}</div></body></html>'
    )
