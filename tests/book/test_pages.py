"""Every page of the book, opened from disk on a desktop and on a phone, and laid out for print.

For one page: jupyter-book build . -q && pytest tests/book/test_pages.py -k book/lstwsvm
"""

from functools import cache
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from tests.book.built import PAGES, SCREENS, built, next_frames, parsed, sideways_scroll, visit

pytestmark = pytest.mark.parametrize("name", PAGES)

# A4, less margins of 18 mm.
PAPER = {"width": 658, "height": 990}
NO_SIDEWAYS_SCROLL = "() => document.documentElement.scrollWidth <= innerWidth"
BROKEN_TEX = 'mjx-merror, mjx-mtext[style*="red"], .math:not(:has(mjx-container))'
# Dollar signs or commands left in the running text are TeX that nothing recognised as such.
STRAY_TEX = r"""article => {
    const copy = article.cloneNode(true);
    copy.querySelectorAll("pre, code, script, style, mjx-container").forEach(node => node.remove());
    return copy.textContent.match(/\$[^$\n]+\$|\$\$|\\[a-zA-Z]{2,}/g) ?? [];
}"""
# Every box whose content is too wide for it, found without the help of book.js.
WIDE_BOXES = r"""article => [...article.querySelectorAll("div, pre, span.math, mjx-container, dt")]
    .filter(box => box.scrollWidth > box.clientWidth + 1 && box.checkVisibility())
    .filter(box => getComputedStyle(box).overflowX != "visible" && !box.closest(".slider-figure"))
    .map(box => {
        const formula = box.closest(".math");
        const tex = formula && MathJax.startup.document.getMathItemsWithin(formula)[0].math;
        return {
            kind: formula ? "formula" : box.querySelector("table") ? "table" : "code",
            excess: box.scrollWidth - box.clientWidth,
            text: (tex ?? box.textContent).replace(/\\begin\{\w+\}|\s+/g, " ").trim().slice(0, 90),
            scrolls: getComputedStyle(box).overflowX == "auto",
            cue: getComputedStyle(box, "::before").content.includes("Scroll"),
        };
    })"""
DRAWN_PATHS = """figure => [...figure.querySelectorAll(".cartesianlayer .trace path")]
    .map(path => path.getAttribute("d")).join()"""
TALLEST_BAR = """figure => Math.max(
    ...[...figure.querySelectorAll(".barlayer path")].map(bar => bar.getBBox().height))"""


@cache
def anchors(path):
    return {tag["id"] for tag in parsed(path).select("[id]")}


def unfold_everything(page):
    solutions = page.locator("article .solution")
    assert page.locator("article .solution.toggle-hidden").count() == solutions.count()
    solutions.evaluate_all("all => all.forEach(each => each.firstElementChild.click())")
    assert page.locator("article .solution.toggle-hidden").count() == 0
    page.locator("article details").evaluate_all("all => all.forEach(fold => fold.open = true)")


def move_every_slider(page):
    for figure in page.locator(".slider-figure").all():
        assert figure.get_attribute("aria-label")
        sliders = figure.get_by_role("slider")
        expect(sliders.first).to_be_attached()
        for slider in sliders.all():
            rail = slider.locator(".slider-rail-touch-rect")
            rail.evaluate("rail => rail.scrollIntoView({block: 'center', behavior: 'instant'})")
            box, pictures = rail.bounding_box(), []
            for share in (0.01, 0.99, 0.01):
                page.mouse.click(box["x"] + share * box["width"], box["y"] + 10)
                next_frames(page)
                pictures.append(figure.evaluate(DRAWN_PATHS))
                assert 80 < figure.evaluate(TALLEST_BAR) < 90, "The bars do not fit their panel."
            assert pictures[0] != pictures[1], "The slider moves nothing."
            assert pictures[0] == pictures[2], "The slider does not bring its picture back."
            slider.press("End")
            next_frames(page)
            assert figure.evaluate(DRAWN_PATHS) == pictures[1], "The keyboard moves nothing."


def too_wide(page, medium, may_scroll=()):
    next_frames(page)
    # Plotly redraws a moment after its box has changed.
    page.wait_for_function(NO_SIDEWAYS_SCROLL)
    return [
        f"{medium}: {box['kind']} {box['excess']} px too wide: {box['text']}"
        for box in page.locator("article").evaluate(WIDE_BOXES)
        if not (box["kind"] in may_scroll and box["scrolls"] and box["cue"])
    ]


# One visit serves all three, since typesetting the formulas takes most of the time.
@pytest.mark.parametrize("screen", ["desktop"])
def test_page_renders_and_fits_a_desktop_a_phone_and_paper(page, name):
    visit(page, name)
    assert page.locator(BROKEN_TEX).all_text_contents() == []
    assert page.locator("article").evaluate(STRAY_TEX) == []
    images = page.locator("article img")
    assert images.evaluate_all("all => all.filter(i => !i.naturalWidth).map(i => i.src)") == []
    assert sideways_scroll(page) == 0

    unfold_everything(page)
    move_every_slider(page)
    faults = too_wide(page, "desktop", may_scroll=["table"])
    page.set_viewport_size(SCREENS["phone"])
    faults += too_wide(page, "phone", may_scroll=["code", "table", "formula"])
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    faults += too_wide(page, "paper")
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def test_links_within_the_book_lead_somewhere(name):
    path = built(name)
    broken = []
    for link in parsed(path).select("a[href]"):
        url = urlsplit(link["href"])
        if url.scheme:
            continue
        target = (path.parent / url2pathname(url.path)).resolve() if url.path else path
        if not target.is_file() or (url.fragment and unquote(url.fragment) not in anchors(target)):
            broken.append(link["href"])
    assert broken == []


def test_plotly_loads_only_where_there_is_a_slider(name):
    document = parsed(built(name))
    assert bool(document.select("script[src*=plotly]")) == bool(document.select(".slider-figure"))
