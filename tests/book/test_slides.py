"""Each lesson's deck, in a browser and against its chapter, and the markup on a tiny book.

For one deck: jupyter-book build . -q && pytest tests/book/test_slides.py -k book/lstwsvm
"""

import shutil
from io import StringIO
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from sphinx.application import Sphinx
from sphinx.util.docutils import docutils_namespace

from cell_roles import is_test, solutions
from chromium import open_page
from derivation_steps import derivation_html, is_derivation
from slide_decks import deck, marked_slide
from slide_exhibits import Exhibits
from slide_marks import Mark, read_marks
from slider_figures import PLOTLY_MIME
from slides import copy_static, deck_name, index, lesson_parts
from tests.book.built import HTML, ROOT, next_frames
from tests.book.test_pages import BROKEN_TEX, DRAWN_PATHS, STRAY_TEX
from twinlib.symbolic import Derivation, squared_norm
from twinlib.symbolic.notation import m, u

LESSONS = lesson_parts(ROOT)
FAULTS = (Path(__file__).parent / "slide_faults.js").read_text(encoding="utf-8")
each_lesson = pytest.mark.parametrize("name", LESSONS)
on_a_desktop = pytest.mark.parametrize("screen", ["desktop"])


@pytest.fixture(scope="module")
def exhibits():
    return Exhibits(ROOT, HTML)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Far from the book, as on a USB stick."""
    path = tmp_path_factory.mktemp("slides")
    copy_static(ROOT, HTML, path / "static")
    yield path
    shutil.rmtree(path)


def present(page, folder, text):
    (folder / "deck.html").write_text(text, encoding="utf-8")
    open_page(page, folder / "deck.html")


def move_sliders(page):
    slide = page.locator("section.present")
    where = page.evaluate("Reveal.getIndices()")

    def picture():
        next_frames(page)
        return slide.evaluate(DRAWN_PATHS)

    for slider in slide.get_by_role("slider").all():
        box, pictures = slider.bounding_box(), []
        for share in (0.02, 0.98):
            page.mouse.click(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
            pictures.append(picture())
        assert pictures[0] != pictures[1], "The mouse moves nothing."
        page.keyboard.press("Home")
        assert picture() == pictures[0], "The keyboard moves nothing."
        page.keyboard.press("ArrowRight")
        assert slider.input_value() == "1"
        assert page.evaluate("Reveal.getIndices()") == where, "A slider turned the slide."
    page.keyboard.press("PageDown")
    assert page.evaluate("Reveal.getIndices()") != where, "A slider holds on to the remote's keys."


def faults_of_each_slide(page):
    # A hidden step keeps its place, so the last step of a slide holds all the earlier ones.
    faults = []
    for number in range(page.evaluate("Reveal.getTotalSlides()")):
        page.evaluate("number => Reveal.slide(number, 0, 999)", number)
        faults += [f"slide {number + 1}: {fault}" for fault in page.evaluate(FAULTS)]
        if page.locator("section.present .sliders").count():
            move_sliders(page)
    return faults


@on_a_desktop
@each_lesson
def test_deck_is_typeset_fits_and_moves(page, folder, exhibits, name):
    present(page, folder, deck(name, LESSONS[name], exhibits))
    assert page.locator(BROKEN_TEX).all_text_contents() == []
    assert page.locator(".slides").evaluate(STRAY_TEX) == []
    for link in page.locator(".slides a").evaluate_all("all => all.map(a => a.outerHTML)"):
        href = BeautifulSoup(link, "html.parser").a["href"]
        assert href.startswith("http") or page.locator(f'[id="{href[2:]}"]').count(), link
    if faults := faults_of_each_slide(page):
        pytest.fail("\n".join(faults), pytrace=False)


def lesson_outputs(name, kind):
    """Each cell outside the exercises that displays this kind of output, with that output."""
    notebook = nbformat.read(ROOT / f"{name}.ipynb", as_version=4)
    answers = [cell for solution in solutions(notebook) for cell in solution.cells]
    return [
        (cell, output.data[kind])
        for cell in notebook.cells
        if cell not in answers and not is_test(cell)
        for output in cell.get("outputs", [])
        if kind in output.get("data", {})
    ]


def on_slides(name):
    """Tell whether some slide of a lesson shows a cell's output."""
    names = {each for mark in read_marks(HTML, name) for each in mark.show + mark.reveal}

    def is_shown(cell):
        label = cell.metadata.get("mystnb", {}).get("figure", {}).get("name")
        return bool({cell.metadata.get("name"), label} & names)

    return is_shown


@each_lesson
def test_deck_has_a_picture_a_question_and_every_slider_and_derivation(name):
    is_shown = on_slides(name)
    sliders = [cell for cell, _ in lesson_outputs(name, PLOTLY_MIME)]
    pictures = [cell for cell, _ in lesson_outputs(name, "image/png")]
    derivations = [cell for cell, tex in lesson_outputs(name, "text/latex") if "downarrow" in tex]
    assert any(map(is_shown, pictures + sliders)), "No slide shows a picture."
    assert any(mark.is_question for mark in read_marks(HTML, name)), "No slide asks a question."
    assert [cell.source for cell in sliders + derivations if not is_shown(cell)] == []


@each_lesson
def test_pictures_are_saved_at_twice_their_size(name):
    # A projector has about twice the pixels of the book's column. IPython notes the size to show.
    for cell, _ in lesson_outputs(name, "image/png"):
        assert any("image/png" in output.get("metadata", {}) for output in cell.outputs), (
            f"run: make refresh NB={Path(name).name}"
        )


def test_the_index_lists_every_deck(exhibits):
    links = BeautifulSoup(index(LESSONS, exhibits), "html.parser").select("li a")
    assert [link["href"] for link in links] == [deck_name(name) for name in LESSONS]


def test_an_unknown_name_is_refused(exhibits):
    with pytest.raises(ValueError, match="a slide names fig-of-nothing"):
        exhibits.named("fig-of-nothing", "book/lslmtsvm")


def with_one_slide(exhibits, body, show=()):
    """A real deck, with this slide in place of all its own."""
    document = BeautifulSoup(deck("book/lslmtsvm", "A part", exhibits), "html.parser")
    mark = Mark("A claim", "<div></div>", list(show), [], is_question=False)
    slide = marked_slide(mark, "book/lslmtsvm", exhibits)
    slide.select_one(".body").append(BeautifulSoup(body, "html.parser"))
    document.select_one(".slides").clear()
    document.select_one(".slides").append(slide)
    return str(document)


@on_a_desktop
def test_a_long_derivation_comes_step_by_step_over_several_slides(page, folder, exhibits):
    steps = Derivation("J", squared_norm(u) / 2, -m.T * u).note("a remark")
    for number in range(12):
        steps = steps.step(f"rule {number}", *reversed(steps.terms))
    assert is_derivation(steps._repr_latex_())
    present(page, folder, with_one_slide(exhibits, derivation_html(steps._repr_latex_())))

    seen = []
    while True:
        rules = page.locator("section.present .step.visible .rule mjx-assistive-mml")
        new = [text for text in rules.all_text_contents() if text not in seen]
        assert len(new) <= 1
        seen += new
        if page.evaluate("Reveal.isLastSlide() && !Reveal.availableFragments().next"):
            break
        page.keyboard.press("Space")
    assert [text.split()[-1] for text in seen] == [str(number) for number in range(12)]
    slides = page.evaluate("Reveal.getTotalSlides()")
    assert slides > 2 and page.locator(".recap").count() == slides - 1
    assert faults_of_each_slide(page) == []


@on_a_desktop
@pytest.mark.parametrize(
    ("body", "show", "fault"),
    [
        ("<p>A line</p>" * 20, [], "overflows"),
        (rf'<div class="math">\[{"x + " * 60} x\]</div>', [], "overflows"),
        ('<p style="font-size: 12px">Small print</p>', [], "has type of 12 px"),
        ("", ["fig-lslmtsvm-margins"] * 2, "of its size in the book"),
    ],
    ids=["tall", "wide", "small-type", "small-picture"],
)
def test_a_crowded_slide_is_found(page, folder, exhibits, body, show, fault):
    present(page, folder, with_one_slide(exhibits, body, show))
    assert fault in "".join(faults_of_each_slide(page))


@on_a_desktop
def test_a_slide_with_a_proposition_keeps_its_cues(page, folder, exhibits):
    cue = '<p class="fragment">A cue</p>'
    present(page, folder, with_one_slide(exhibits, cue, ["prop-lstwsvm-parallel"]))
    page.keyboard.press("Space")
    assert page.locator(".fragment.visible").all_text_contents() == ["A cue"]


def build_tiny_book(path, slide):
    """Build a site of one page that holds this slide, and return Sphinx's warnings."""
    source, warnings = path / "source", StringIO()
    source.mkdir()
    text = f"# Title\n\nProse.\n\n$$\nx = 1\n$$ (eq-one)\n\n{slide}\n"
    (source / "index.md").write_text(text, encoding="utf-8")
    settings = {
        "extensions": ["myst_parser", "slide_marks"],
        "myst_enable_extensions": ["colon_fence", "dollarmath"],
    }
    with docutils_namespace():
        folders = source, None, path / "html", path / "doctrees"
        Sphinx(*folders, "html", settings, status=None, warning=warnings).build()
    return warnings.getvalue()


def test_a_slide_is_resolved_and_leaves_no_trace_on_the_site(tmp_path):
    slide = ":::{slide} Aardvark\n:show: eq-one, b\n\n- Zebra {eq}`eq-one`\n:::"
    assert build_tiny_book(tmp_path, slide) == ""
    (mark,) = read_marks(tmp_path / "html", "index")
    assert "Aardvark" in mark.title and ">(1)<" in mark.body and mark.show == ["eq-one", "b"]
    for name in ["index.html", "searchindex.js"]:
        text = (tmp_path / "html" / name).read_text(encoding="utf-8").lower()
        assert "prose" in text and "aardvark" not in text and "zebra" not in text


@pytest.mark.parametrize(
    ("slide", "warning"),
    [
        (":::{slide} A claim\nSee {eq}`eq-two`.\n:::", "eq-two"),
        (":::{slide} A claim\n$$\ny = 2\n$$\n:::", "no equation or figure of its own"),
        (":::{slide-question} Why?\n:::", "needs its answer"),
    ],
    ids=["reference", "equation", "answer"],
)
def test_bad_markup_gets_a_warning(tmp_path, slide, warning):
    assert warning in build_tiny_book(tmp_path, slide)
