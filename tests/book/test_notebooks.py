"""The readers' notebooks. That their code runs is tested through readers_runs.py."""

import posixpath
import re
from copy import deepcopy

import nbformat
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from built_pages import notebook_paths
from cell_roles import is_test, solutions
from notebooks import both_sets, write_unless_edited
from page_markdown import markdown
from readers_notebooks import CHECK_CALL, BuiltBook, install_check
from tests.book.built import HTML, PAGES, ROOT, built, parsed

CHAPTERS = [name for name in PAGES if (ROOT / f"{name}.ipynb").exists()]
# CommonMark with tables and formulas, which is all that every front end knows.
RENDERER = MarkdownIt().enable("table").use(dollarmath_plugin, double_inline=True)
MYST = r":::|\{(?:ref|eq|numref|cite:?\w*|class|func|prf:\w+)\}|^\([\w-]+\)=|\]\([^)]*\.(?:md|html)"


@pytest.fixture(scope="module")
def book():
    return BuiltBook(ROOT, HTML)


@pytest.fixture(scope="module")
def sets(book):
    return {
        kind: {name: getattr(book, kind)(page) for name, page in book.pages.items()}
        for kind in ("worked", "student")
    }


def sources(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def prose(notebook):
    return "\n\n".join(sources(notebook, "markdown"))


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code" and cell.id != "install"]


def rendered(text):
    return BeautifulSoup(RENDERER.render(text), "html.parser")


def chapter(name):
    return nbformat.read(ROOT / f"{name}.ipynb", as_version=4)


@pytest.mark.parametrize("name", CHAPTERS)
def test_worked_code_is_the_chapters_without_its_checks(sets, name):
    kept = [c for c in chapter(name).cells if c.cell_type == "code" and not is_test(c)]
    worked = code(sets["worked"][name])
    assert [(c.source, c.outputs) for c in worked] == [(c.source, c.outputs) for c in kept]


@pytest.mark.parametrize("name", CHAPTERS)
def test_students_get_a_starter_and_a_call_but_no_solution_and_no_check(sets, name):
    source, student = chapter(name), sets["student"][name]
    chapter_number = notebook_paths(ROOT)[name][:2].lstrip("0")
    replaced = {}
    for k, solution in enumerate(solutions(source), start=1):
        replaced |= {cell.id: [] for cell in solution.cells}
        if solution.starter:
            call = CHECK_CALL.format(number=f"{chapter_number}.{k}")
            replaced[solution.cells[0].id] = [solution.starter, call]
    expected = []
    for cell in (cell for cell in source.cells if cell.cell_type == "code"):
        expected += replaced.get(cell.id, [] if is_test(cell) else [cell.source])
    assert [cell.source for cell in code(student)] == expected

    solved = re.findall(r"^#### Solution\n\n([^#].*)", prose(sets["worked"][name]), re.MULTILINE)
    assert [answer for answer in solved if answer in prose(student).splitlines()] == []


@pytest.mark.parametrize("name", PAGES)
def test_worked_notebook_is_plain_markdown_with_all_that_the_page_numbers(sets, name):
    notebook, article = sets["worked"][name], parsed(built(name)).article
    nbformat.validate(notebook)
    text = prose(notebook)
    assert re.findall(MYST, text, re.MULTILINE) == []
    assert rendered(text).find("img") is None, "A notebook on its own would lack this image."
    for number in article.select(".eqno"):
        if not number.find_parent(class_="cell"):
            assert rf"\tag{{{number.get_text().strip('()#')}}}$$" in text
    for number in article.select(".caption-number"):
        assert re.search(rf"^\W*{re.escape(number.get_text().strip())}\b", text, re.MULTILINE)
    folded = [c for c in notebook.cells if c.metadata.get("jp-MarkdownHeadingCollapsed")]
    assert len(folded) == len(article.select(".solution"))


@pytest.mark.parametrize("kind", ["worked", "student"])
def test_every_link_leads_to_a_cell_of_the_set(sets, kind):
    notebooks = {path: sets[kind][name] for name, path in notebook_paths(ROOT).items()}
    broken = []
    for path, notebook in notebooks.items():
        for link in rendered(prose(notebook))("a"):
            if "://" in link["href"]:
                continue
            file, _, cell_id = link["href"].partition("#cell-id=")
            other = notebooks.get(posixpath.normpath(posixpath.join(posixpath.dirname(path), file)))
            cells = {cell.id: cell.source for cell in other.cells} if other else {}
            if not cells or (cell_id and cell_id not in cells):
                broken.append((path, link["href"]))
            elif kind == "worked" and re.fullmatch(r"\(\d+\.\d+\)", link.text):
                first_line = cells[cell_id].splitlines()[0]
                lands = rf"\tag{{{link.text[1:-1]}}}" in first_line
                # An equation in a box or a solution takes the link to the top of that.
                assert lands or first_line.startswith((">", "#### Solution")), (path, link)
    assert broken == []


def run(notebook, folder, **options):
    resources = {"metadata": {"path": folder}}
    return NotebookClient(deepcopy(notebook), resources=resources, **options).execute()


def test_a_student_gets_a_sentence_for_each_starter_and_a_tick_for_each_answer(book, tmp_path):
    write_unless_edited(tmp_path, both_sets(book))
    folder = tmp_path / "student"
    notebook = nbformat.read(folder / "02-lstwsvm.ipynb", as_version=4)
    calls = [cell.source for cell in notebook.cells if "answer_checks.check" in cell.source]
    coded = [solution for solution in solutions(chapter("book/lstwsvm")) if solution.starter]
    for solution, call in zip(coded, calls, strict=True):
        answer = [cell.source for cell in solution.cells if not is_test(cell)]
        notebook.cells += map(new_code_cell, [*answer, call])

    cells = run(notebook, folder, allow_errors=True, coalesce_streams=True).cells
    said = [output.text for cell in cells if cell.source in calls for output in cell.outputs]
    assert [text[0] for text in said] == ["✗"] * len(calls) + ["✓"] * len(calls)
    assert all(text.count("\n") == 1 for text in said)
    handed_out = b"".join(path.read_bytes() for path in folder.glob("*.*"))
    for solution in coded:
        assert solution.answer_check.source.splitlines()[-1].encode() not in handed_out


@pytest.mark.parametrize(
    ("name", "setting", "changed"),
    [
        ("book/guide/own-data", "test_size=300", "test_size=200"),
        ("book/choosing-parameters", "n_folds = 5", "n_folds = 3"),
    ],
)
def test_a_reader_can_change_a_setting(sets, tmp_path, name, setting, changed):
    notebook = deepcopy(sets["worked"][name])
    (cell,) = (cell for cell in code(notebook) if setting in cell.source)
    cell.source = cell.source.replace(setting, changed)
    run(notebook, tmp_path)  # This raises the error of any cell.


@pytest.mark.parametrize(
    ("site", "advice"),
    [("", "python start.py"), ("https://example.org/b/", "example.org/b/twinlib")],
)
def test_a_notebook_says_how_to_install_twinlib_only_if_it_is_missing(monkeypatch, site, advice):
    monkeypatch.setenv("BOOK_URL", site)
    monkeypatch.setenv("BOOK_REPOSITORY", "owner/name")
    exec(install_check().source, {})
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match=advice):
        exec(install_check().source, {})


def test_text_stays_text():
    html = "<table><tr><th>a|b &lt;i&gt; *c*</th><th>d</th></tr></table>"
    cells = rendered(markdown(BeautifulSoup(html, "html.parser").table))("th")
    assert [cell.get_text() for cell in cells] == ["a|b <i> *c*", "d"]


def test_only_untouched_files_are_replaced(tmp_path):
    write_unless_edited(tmp_path, {"set/edited": b"old", "set/untouched": b"old"})
    (tmp_path / "set" / "edited").write_text("mine")
    (tmp_path / "set" / "own").write_text("mine")
    names = ["set/edited", "set/untouched", "set/own", "set/added"]
    for version in (b"new", b"newer"):
        kept = write_unless_edited(tmp_path, dict.fromkeys(names, version))
        assert kept == ["set/edited", "set/own"]
        contents = [(tmp_path / name).read_bytes() for name in names]
        assert contents == [b"mine", version, b"mine", version]

    write_unless_edited(tmp_path, {})
    assert {path.name for path in (tmp_path / "set").iterdir()} == {"edited", "own"}


def test_a_notebook_that_was_only_opened_and_run_is_not_edited(tmp_path):
    def notebook(*sources, **metadata):
        cells = list(map(new_code_cell, sources))
        return nbformat.writes(new_notebook(cells=cells, metadata=metadata)).encode()

    # Running the last cell adds an empty one.
    saved = {
        "opened.ipynb": notebook("a = 1", "", language_info={"name": "python"}),
        "typed-in.ipynb": notebook("a = 2"),
        "damaged.ipynb": notebook("a = 1")[:-9],
    }
    write_unless_edited(tmp_path, dict.fromkeys(saved, notebook("a = 1")))
    for name, content in saved.items():
        (tmp_path / name).write_bytes(content)
    kept = write_unless_edited(tmp_path, dict.fromkeys(saved, notebook("a = 3")))
    assert kept == ["typed-in.ipynb", "damaged.ipynb"]
