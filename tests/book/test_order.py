"""Nothing is needed before it is taught, and the index of the papers' equations is complete."""

import re
from functools import cache
from pathlib import Path

import pytest

from built_pages import lessons
from tests.book.built import ROOT
from tools.untied import DISPLAY, read_book

PROSE = {name: page.prose for name, page in read_book().items()}
LESSONS = [Path(name).name for name in lessons(ROOT)]


def chapters_in(text):
    return re.findall(r"[`<]ch-([\w-]+)", text)


@cache
def prerequisites(lesson):
    direct = chapters_in("".join(re.findall(r"\*\*Builds on\*\*[^:]*", PROSE[lesson])))
    assert set(direct) <= set(LESSONS[: LESSONS.index(lesson)]), f"{lesson} looks ahead."
    return set(direct).union(*map(prerequisites, direct))


def table_rows(page, heading):
    section = PROSE[page].partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^\|.*", section, re.MULTILINE)[2:]


@pytest.mark.parametrize("lesson", LESSONS[1:])
def test_a_lesson_builds_on_each_chapter_whose_results_it_cites(lesson):
    assert prerequisites(lesson), 'End "What you will learn" with a line "**Builds on** …".'
    text = PROSE[lesson].partition("## Terms and further reading")[0]
    cited = set(re.findall(r"\{(?:eq|prf:ref)\}`(?:[^`<]*<)?([\w-]+)", text))
    for earlier in set(LESSONS[: LESSONS.index(lesson)]) - prerequisites(lesson):
        labels = re.findall(r"(?:\$\$ *\(|:label: *)([\w-]+)", PROSE[earlier])
        assert not cited & set(labels), f"{lesson} needs {earlier}."


def test_the_full_course_is_the_book_in_order():
    assert chapters_in("".join(table_rows("course-plan", "Fourteen weeks"))) == LESSONS


def test_each_short_route_includes_its_prerequisites():
    routes = table_rows("course-plan", "Shorter routes")
    assert routes
    for route in routes:
        chapters = chapters_in(route)
        # "7 to 9" stands for 8 as well.
        for first, last in re.findall(r"<ch-([\w-]+)>` to \S+ <ch-([\w-]+)>", route):
            chapters += LESSONS[LESSONS.index(first) : LESSONS.index(last)]
        assert chapters
        assert set().union(*map(prerequisites, chapters)) - set(chapters) == set(), route


def test_the_brief_indexes_every_equation_of_the_papers():
    tagged = {}
    for lesson in LESSONS:
        for tex, label in DISPLAY.findall(PROSE[lesson]):
            for paper, number, remark in re.findall(r"\[(P\d)\.(\d+)(.*?)\]", tex):
                assert remark in ("", ", as printed", ", corrected"), label
                if remark != ", as printed":
                    tagged.setdefault((paper, number), {})[label] = remark

    indexed = set()
    for row in table_rows("brief", "From the papers' equations to ours"):
        _, theirs, _, ours, misprinted, _ = row.split("|")
        for number in re.findall(r"\((\d+)\)", theirs):
            equation = theirs.split()[0], number
            remarks = [remark for label, remark in tagged[equation].items() if f"`{label}`" in ours]
            assert remarks == [", corrected" if misprinted.strip() else ""], row
            indexed.add(equation)
    assert indexed == tagged.keys()
