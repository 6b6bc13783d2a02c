"""Every page is tied to its check cells, and a planted error breaks the tie."""

import re
from dataclasses import replace

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from tools.ties import displayed
from tools.untied import ADVICE, EXEMPT, ROOT, Page, read, read_book, untied
from twinlib.symbolic import normal_equations, squared_norm
from twinlib.symbolic.notation import G, H, V, c2, c4, e1, lambda3, lambda4, m, u2

BOOK = read_book()


@pytest.mark.parametrize("name", BOOK)
def test_page_is_tied(name):
    assert untied(name, BOOK) == [], ADVICE


@pytest.mark.parametrize("name", [name for name in BOOK if name not in EXEMPT])
def test_each_wrong_percentage_or_ratio_fails(name):
    page, before = BOOK[name], set(untied(name, BOOK))
    prose = re.sub(r"```.*?```|`[^`]*`|\$\$.*?\$\$", "", page.prose, flags=re.S)
    for figure in re.finditer(r"\d(?=%|×| points\b| per cent\b)", prose):
        digit = (int(figure[0]) + 7) % 10
        wrong = f"{prose[: figure.start()]}{digit}{prose[figure.end() :]}"
        after = untied(name, BOOK | {name: replace(page, prose=wrong)})
        assert any(re.search(rf"\[[^]]*{digit}", line) for line in set(after) - before), figure


def test_the_papers_wrong_sign_in_23_fails(tmp_path, monkeypatch):
    J = (
        squared_norm(G * u2) / 2
        + c2 / 2 * squared_norm(H * u2 - e1)
        + c4 / 2 * squared_norm(u2)
        + lambda3 / 2 * u2.T * V * u2
        - lambda4 * m.T * u2
    )
    system, right_side = normal_equations(J, u2)
    chapter = (ROOT / "book/lslmtsvm.ipynb").read_text(encoding="utf-8")
    copy = tmp_path / "lslmtsvm.ipynb"
    monkeypatch.chdir(tmp_path)

    copy.write_text(chapter, encoding="utf-8")
    displayed("eq-lslmtsvm-plane-2", S_2=system, u_2=system.I * right_side)
    copy.write_text(chapter.replace(r"+ c_2 H^\\top e_1", r"- c_2 H^\\top e_1"), encoding="utf-8")
    with pytest.raises(AssertionError, match="wrong by"):
        displayed("eq-lslmtsvm-plane-2", S_2=system, u_2=system.I * right_side)


def faults(prose, *phrases, name="chapter", code="", benchmarks=""):
    records = tuple(("quoted", "", phrase) for phrase in phrases)
    return untied(name, {name: Page(prose, code, records), "benchmarks": Page(benchmarks)})


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("scores 6.0%", "scores 60.0%"),
        ("6.0% right", "96.0% right"),
        ("6.0% right", "-6.0% right"),
        ("gains −0.1 points", "gains 0.1 points"),
        ("a mean of 0.5", "a mean of 0.55"),
        ("keeps 37", "keeps 370"),
        ("wins six of the eight", "wins seven of the eight"),
        ("four times as fast", "fourteen times as fast"),
    ],
)
def test_a_wrong_figure_fails_even_beside_the_right_one(right, wrong):
    assert faults(f"It {right}.", right) == []
    assert faults(f"It {wrong}.", right)
    assert faults(f"It {right}. Again, it {wrong}.", right)


@pytest.mark.parametrize("suffix", [".md", ".ipynb"])
def test_an_instructors_own_text_needs_no_tie_and_shields_nothing_else(tmp_path, suffix):
    text = "<!-- own text -->\nCoursework is 40%.\n\n$$a + b$$\n<!-- end -->\nIt scores 97%."
    notebook = nbformat.writes(new_notebook(cells=[new_markdown_cell(text)]))
    path = tmp_path / f"chapter{suffix}"
    path.write_text(text if suffix == ".md" else notebook)
    (fault,) = untied("chapter", {"chapter": read(path)})
    assert "[97%]" in fault


def test_references_and_settings_are_no_figures():
    prose = "In 2018, Table 12 and (23) used `c=0.3`, $c = 0.5$ and 2,000 rows."
    assert faults(prose, code="fit(c=0.5, rows=2_000)") == []
    assert len(faults(prose)) == 2


def test_the_readme_repeats_the_benchmarks():
    benchmarks = "A fit is 2.1× as fast as the peer, and a search 13× sooner."
    assert faults("It is 2.1× as fast.", name="README", benchmarks=benchmarks) == []
    assert faults("It is 13× as fast.", name="README", benchmarks=benchmarks)


def test_an_equation_needs_a_label_and_a_record():
    assert faults("$$\na\n$$ (eq-a)\n\n$$\nb\n$$") == [
        "equation: eq-a",
        "equation with no label: b",
    ]
