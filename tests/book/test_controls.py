"""The site's controls, each used once as a reader would, from disk."""

import json
import re
from importlib import import_module
from inspect import isclass, isfunction, ismodule

import nbformat
import pytest
from playwright.sync_api import expect

from built_pages import chapters
from tests.book.built import HTML, PAGES, ROOT, built, next_frames, parsed, sideways_scroll, visit

on_a_desktop = pytest.mark.parametrize("screen", ["desktop"])
on_a_phone = pytest.mark.parametrize("screen", ["phone"])
COLOR = "element => getComputedStyle(element).color.match(/\\d+/g).slice(0, 3).map(Number)"


def search(page, words):
    page.locator(".search-button__button:visible").first.click()
    page.locator("input[type=search]:visible").fill(words)
    page.keyboard.press("Enter")
    page.wait_for_url("**/search.html?*")
    return page.locator("#search-results li a")


def test_a_tap_enlarges_a_figure_only_on_a_phone(page, screen):
    visit(page, "book/index")
    image, widths = page.locator("figure img").first, []
    for _ in range(3):
        widths.append(image.evaluate("image => image.width"))
        assert sideways_scroll(page) == 0
        image.click()
    growth = 2 if screen == "phone" else 1
    assert widths == [widths[0], growth * widths[0], widths[0]]


def test_sidebar_leads_to_a_page(page, screen):
    visit(page, "book/index")
    if screen == "phone":
        page.locator(".primary-toggle:visible").click()
    page.locator(".bd-docs-nav a[href*='appendix/data']").click()
    expect(page.locator("article h1")).to_contain_text("The data")


@on_a_phone
def test_the_contents_drawer_closes_after_a_tap(page):
    visit(page, "book/appendix/data")
    page.locator(".secondary-toggle:visible").click()
    drawer = page.locator("#pst-secondary-sidebar-modal")
    link = drawer.locator("a:visible").last
    section = page.locator(link.get_attribute("href"))
    link.click()
    expect(drawer).to_be_hidden()
    expect(section).to_be_in_viewport()


@on_a_desktop
def test_a_click_on_a_solutions_title_opens_that_solution(page):
    visit(page, "book/lslmtsvm")
    solutions = page.locator(".solution").all()[:2]
    for solution in solutions:
        solution.locator(".admonition-title").first.click()
    for solution in solutions:
        expect(solution.locator("section > p").first).to_be_visible()
    assert "#" not in page.url
    assert page.locator(".solution > .admonition-title a").count() == 0


@on_a_phone
def test_a_wide_table_has_a_cue_and_keeps_its_first_column(page):
    visit(page, "book/paper-1")
    next_frames(page)
    box = page.locator(".text_html.overflows:visible").first
    assert "Scroll" in box.evaluate("box => getComputedStyle(box, '::before').content")
    assert box.evaluate("box => (box.scrollLeft = 1000, box.scrollLeft)") > 0
    label = box.locator("tbody tr > :first-child").first
    assert label.bounding_box()["x"] == pytest.approx(box.bounding_box()["x"], abs=2)


@on_a_phone
def test_an_inline_formula_wider_than_the_screen_can_be_scrolled(page):
    visit(page, "book/appendix/notation")
    formula = page.locator("article p:first-of-type").first
    formula.evaluate(
        r"""paragraph => {
            paragraph.innerHTML = `<span class="math">\\(${"x + ".repeat(40)}x\\)</span>`;
            return MathJax.typesetPromise([paragraph]).then(markWideContent);
        }"""
    )
    expect(formula.locator("span.math")).to_have_css("overflow-x", "auto")
    assert sideways_scroll(page) == 0


def test_a_slider_answers_the_keyboard_and_the_pointer(page):
    visit(page, "book/lslmtsvm")
    first, second = page.get_by_role("slider").all()[:2]
    first.focus()
    page.keyboard.press("Tab")
    expect(second).to_be_focused()
    for key, position in [("Home", 0), ("ArrowLeft", 0), ("ArrowRight", 1), ("ArrowUp", 2)]:
        page.keyboard.press(key)
        expect(second).to_have_attribute("aria-valuenow", str(position))
        shown = f"{second.get_attribute('aria-label')} = {second.get_attribute('aria-valuetext')}"
        expect(second.locator(".slider-label").first).to_have_text(shown)
    rail = second.locator(".slider-rail-touch-rect").bounding_box()
    page.mouse.click(rail["x"] + 3, rail["y"] + 10)
    expect(second).to_have_attribute("aria-valuenow", "0")


def test_search_finds_a_page_and_highlights_the_term(page):
    visit(page, "book/index")
    search(page, "Turing").and_(page.locator("[href*='appendix/data']")).first.click()
    expect(page.locator("article h1")).to_contain_text("The data")
    expect(page.locator("article .highlighted").first).to_have_text("Turing")


@on_a_desktop
@pytest.mark.parametrize("parameter", ["gamma", "n_landmarks", "multi_class"])
def test_search_ranks_a_parameters_definition_first(page, parameter):
    visit(page, "book/index")
    search(page, parameter).first.click()
    expect(page.locator("article strong:target")).to_have_text(parameter)


@on_a_desktop
def test_copying_an_example_gives_code_that_runs(page):
    visit(page, "book/api/models")
    page.evaluate("document.addEventListener('copy', event => window.copied = event.target.value)")
    example = page.locator(".doctest").first
    example.hover()
    example.locator(".copybtn").click()
    shown = example.locator("pre").inner_text().splitlines()
    code = [line[4:] for line in shown if line.startswith((">>>", "..."))]
    assert len(code) < len(shown)
    assert page.evaluate("copied").split() == "\n".join(code).split()


@on_a_desktop
@pytest.mark.parametrize(
    ("name", "file"), [("book/margins", "03-margins"), ("book/appendix/errata", "errata")]
)
def test_the_download_button_saves_the_worked_notebook(page, name, file):
    visit(page, name)
    page.locator(".dropdown-download-buttons > button").hover()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    assert download.value.suggested_filename == f"{file}.ipynb"
    notebook = nbformat.read(download.value.path(), as_version=4)
    title = page.locator("article h1").text_content().removesuffix("#")
    assert notebook.cells[0].source.startswith(f"# {title}")
    assert "{cite" not in json.dumps(notebook)


@on_a_desktop
def test_a_dark_page_prints_dark_on_white_and_stays_dark(page):
    page.emulate_media(color_scheme="dark")
    visit(page, "book/index")
    text = page.locator("article p").first
    assert min(text.evaluate(COLOR)) > 180
    text.evaluate(f"p => addEventListener('beforeprint', () => window.printed = ({COLOR})(p))")
    page.pdf()
    assert max(page.evaluate("printed")) < 80
    assert min(text.evaluate(COLOR)) > 180


@pytest.mark.parametrize("suffix", ["", ".datasets", ".experiments", ".plotting", ".symbolic"])
def test_the_reference_has_every_public_name_with_its_source(suffix):
    module = import_module(f"twinlib{suffix}")
    pages = (HTML / "book" / "api").glob("*.html")
    entries = {entry["id"]: entry for page in pages for entry in parsed(page).select("dt[id]")}
    for name in module.__all__:
        if name != "__version__" and not ismodule(value := getattr(module, name)):
            entry = entries[f"{module.__name__}.{name}"]
            assert entry.select(".viewcode-link") or not (isclass(value) or isfunction(value)), name


def test_every_method_in_the_reference_has_its_source():
    for page in (HTML / "book" / "api").glob("*.html"):
        for method in parsed(page).select("dl.method > dt"):
            assert method.select(".viewcode-link"), method["id"]


def test_a_helper_links_to_the_chapters_that_use_it():
    entry = parsed(built("book/api/symbolic")).find(id="twinlib.symbolic.refute").parent
    assert entry.select("a[href*='lslmtsvm.html']")


@pytest.mark.parametrize("name", chapters(ROOT))
def test_a_chapter_links_to_the_reference(name):
    assert parsed(built(name)).article.select("a[href*='api/']")


@pytest.mark.parametrize("name", PAGES)
def test_no_equation_has_a_number_that_could_be_a_papers(name):
    for number in parsed(built(name)).article.select(".eqno"):
        assert re.match(r"\(\w+\.\d+\)", number.get_text())


@pytest.mark.parametrize("name", PAGES)
def test_no_check_is_on_the_site(name):
    assert not re.search(r"tools\.ties|tag_(answer-)?check", str(parsed(built(name)).article))


@on_a_desktop
@pytest.mark.parametrize("words", ["equation 22", "equation (21)", "eq 23"])
def test_a_search_for_paper_1s_equations_leads_to_the_brief(page, words):
    visit(page, "book/index")
    expect(search(page, words).first).to_have_attribute("href", re.compile(r"brief\.html"))


@on_a_phone
def test_source_pages_cut_no_line(page):
    visit(page, "_modules/twinlib/models/lslmtsvm")
    listing = page.locator("article pre").first
    assert listing.evaluate("pre => pre.scrollWidth - pre.clientWidth") <= 1
