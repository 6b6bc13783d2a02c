"""The whole PDF, which these tests print to _build/twinlib.pdf, as `make pdf` does."""

import os
import re
import unicodedata
from functools import cache
from itertools import groupby

import numpy as np
import pypdfium2
import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from built_pages import parts
from pdf import IN_EVERY_LESSON, is_current, write_pdf
from pdf_chapters import chapter
from tests.book.built import HTML, PAGES, ROOT
from tools.untied import OWN_TEXT

BOOK = list(parts(ROOT))
# The text's part of a page, in points, which are the pixels of the rendered pages.
TOP, BOTTOM, LEFT, RIGHT = 66, 780, 70, 526
FOR_A_SCREEN = re.compile(
    r"\b(?:(?:move|moving|drag|dragging|slide|try|use|set|push|pull|turn|play with)"
    r" (?:[\w'-]+ ){1,3}sliders?|click(?:ing)?|double-click|hover|unfold|swipe)\b",
    re.IGNORECASE,
)


@cache
def printed(name):
    return chapter(HTML, name)


@pytest.fixture(scope="module")
def path(browser):
    path = HTML.parent / "twinlib.pdf"
    try:
        if not is_current(path, HTML):
            write_pdf(browser, HTML, BOOK, path)
    except FileNotFoundError as error:
        pytest.skip(str(error))
    return path


@pytest.fixture(scope="module")
def document(path):
    with pypdfium2.PdfDocument(path) as document:
        yield document


@pytest.fixture(scope="module")
def reader(path):
    return PdfReader(path)


@pytest.fixture(scope="module")
def chapters():
    return [printed(name) for _, names in BOOK for name in names]


@pytest.fixture(scope="module")
def page_of(reader):
    """The page, from 1, on which Chromium put each anchor that something links to."""
    numbers = {page.indirect_reference.idnum: n for n, page in enumerate(reader.pages, start=1)}
    places = reader.named_destinations.items()
    return {name.removeprefix("/"): numbers[place.raw_get("/Page").idnum] for name, place in places}


@pytest.fixture(scope="module")
def openings(chapters, page_of):
    return [page_of[each.h1["id"]] for each in chapters]


@pytest.fixture(scope="module")
def texts(document):
    return {n: page.get_textpage().get_text_range() for n, page in enumerate(document, start=1)}


@pytest.fixture(scope="module")
def pictures(document):
    """Each page after the cover, without its head and foot, in shades of grey."""
    pages = list(enumerate(document, start=1))[1:]
    return {n: page.render(grayscale=True).to_numpy()[TOP:BOTTOM].copy() for n, page in pages}


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


def fullness(picture):
    inked = np.flatnonzero(picture.min(axis=1) < 160)
    return round(int(inked.max(initial=0)) / len(picture), 2)


def test_every_page_is_full_but_a_chapters_last_which_has_several_lines(pictures, openings):
    last_pages = {number - 1 for number in openings} | {max(pictures)}
    fills = {number: fullness(picture) for number, picture in pictures.items()}
    least = {number: 0.1 if number in last_pages else 0.7 for number in fills}
    least |= dict.fromkeys(last_pages & set(openings), 0)  # An added syllabus may be very short.
    assert {number: fill for number, fill in fills.items() if fill < least[number]} == {}


def test_no_code_box_is_empty(pictures):
    boxes, empty = 0, []
    for number, picture in pictures.items():
        is_shaded = ((picture > 235) & (picture < 248)).mean(axis=1) > 0.3
        for shaded, rows in groupby(range(len(picture)), is_shaded.__getitem__):
            rows = list(rows)
            # A line of code may hide much of the shade, so look a little beyond the shaded rows.
            around = picture[max(rows[0] - 2, 0) : rows[-1] + 3, LEFT:RIGHT]
            boxes += shaded
            if shaded and len(rows) > 2 and around.min() > 160:
                empty.append(number)
    assert boxes > 100 and empty == []


def test_nothing_runs_into_the_margins(pictures):
    margins = np.r_[: LEFT - 3, RIGHT + 3 : 595]
    assert [number for number, picture in pictures.items() if picture[:, margins].min() < 160] == []


def test_every_page_has_its_chapters_title_and_its_number(document, chapters, openings):
    ends = [*openings[1:], len(document) + 1]
    for each, first, end in zip(chapters, openings, ends, strict=True):
        for number in range(first, end):
            text = document[number - 1].get_textpage()
            assert squeezed(each.h1.get_text()) in squeezed(text.get_text_bounded(bottom=780))
            assert text.get_text_bounded(top=45).strip() == str(number)


def test_the_contents_give_each_headings_page(texts, chapters, openings, page_of):
    contents = squeezed("".join(texts[number] for number in range(2, openings[0])))
    headings = [
        h for each in chapters for h in each.find_all(["h1", "h2"]) if not h.select(".math")
    ]
    listed = [h for h in headings if h.get_text() not in IN_EVERY_LESSON]
    entries = [f"{squeezed(h.get_text())}{page_of[h['id']]}" for h in listed]
    assert [entry for entry in entries if entry not in contents] == []


def test_a_reference_to_a_chapter_gives_its_page(texts, chapters, openings):
    numbers = [each.h1.select_one(".section-number") for each in chapters]
    pages = {n.text.strip(". "): str(page) for n, page in zip(numbers, openings, strict=True) if n}
    found = re.findall(r"Chapter(\d+)(?:'s)?[(,]p\.(\d+)", squeezed("".join(texts.values())))
    assert len(found) > len(pages)
    assert [(number, page) for number, page in found if pages[number] != page] == []


def test_bookmarks_are_the_headings_with_their_spaces(document, chapters):
    bookmarks = {mark.get_title() for mark in document.get_toc()}
    headings = [h for each in chapters for h in each.find_all(["h1", "h2", "h3"])]
    assert {h.get_text() for h in headings if not h.select(".math")} - bookmarks == set()


def rows_on_each_page(table):
    """Count a tagged table's rows of data, page by page."""

    def children(node):
        found = node.get("/K", [])
        found = found if isinstance(found, list) else [found]
        return [child.get_object() for child in found if not isinstance(child, int)]

    def descendants(node):
        yield node
        for child in children(node):
            yield from descendants(child)

    if table.get("/S") != "/Table":
        for child in children(table):
            yield from rows_on_each_page(child)
        return
    rows = [list(descendants(row)) for row in descendants(table) if row.get("/S") == "/TR"]
    data = [row for row in rows if any(node.get("/S") == "/TD" for node in row)]
    pages = [next((n.raw_get("/Pg").idnum for n in row if "/Pg" in n), None) for row in data]
    yield [len(list(run)) for _, run in groupby(filter(None, pages))]


def test_no_table_breaks_with_under_three_rows_on_a_page(reader):
    tables = list(rows_on_each_page(reader.root_object["/StructTreeRoot"]))
    broken = [counts for counts in tables if len(counts) > 1]
    assert broken and [counts for counts in broken if min(counts) < 3] == []


def test_links_lead_within_the_document_or_to_the_web(reader):
    links = [note.get_object() for page in reader.pages for note in page.annotations or []]
    places = {link["/Dest"] for link in links if "/Dest" in link}
    assert any("bibliography--id" in place for place in places)
    assert places <= reader.named_destinations.keys()
    assert all(link["/A"]["/URI"].startswith("http") for link in links if "/A" in link)


def test_formulas_chinese_sliders_and_solutions_are_printed(texts):
    text = squeezed("".join(texts.values()))
    assert re.findall(r"\\\((?:\\|\w[_^])|\\\[\\begin", text) == []
    assert "孪生" in text
    assert re.search(r"mean-?[\d.]+,sd[\d.]+,\d+%right", text), "A slider's picture is missing."
    assert "Solution" in text


def test_the_text_is_set_in_stix(reader):
    fonts = reader.pages[1]["/Resources"]["/Font"].values()
    assert any("STIXGeneral" in font.get_object().get("/BaseFont", "") for font in fonts)


@pytest.mark.parametrize("name", PAGES)
def test_printed_prose_asks_for_no_mouse(name):
    ours = BeautifulSoup(OWN_TEXT.sub("", str(printed(name))), "html.parser")
    texts = ours.find_all(string=True)
    prose = "".join(text for text in texts if not text.find_parent(["pre", "code", "script"]))
    assert FOR_A_SCREEN.findall(" ".join(prose.split())) == []


def test_a_pdf_is_current_until_a_page_is_rebuilt(tmp_path):
    page, path = tmp_path / "page.html", tmp_path / "book.pdf"
    assert not is_current(path, tmp_path)
    page.touch()
    path.touch()
    os.utime(page, (0, 0))
    assert is_current(path, tmp_path)
    os.utime(page, (0, path.stat().st_mtime + 1))
    assert not is_current(path, tmp_path)
