"""What nbval and the book's build cannot see for themselves."""

import ast
import json
import re
from pathlib import Path

import nbformat
import pytest
import yaml
from pybtex.database import parse_file

from built_pages import chapters, lessons
from cell_roles import has_tag, is_test, solutions

ROOT = Path(__file__).parents[2]
TOC = yaml.safe_load((ROOT / "_toc.yml").read_text(encoding="utf-8"))
PAGES = [
    path
    for path in sorted((ROOT / "book").rglob("*"))
    if path.suffix in {".ipynb", ".md", ".rst"} and ".ipynb_checkpoints" not in path.parts
]
NOTEBOOKS = [path for path in PAGES if path.suffix == ".ipynb"]
CHAPTERS = [ROOT / f"{name}.ipynb" for name in chapters(ROOT)]
LESSONS = [ROOT / f"{name}.ipynb" for name in lessons(ROOT)]
FIGURE_TYPES = {"image/png", "application/vnd.plotly.v1+json"}


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def prose(path):
    if path.suffix == ".ipynb":
        return "\n\n".join(cell.source for cell in cells(path, "markdown"))
    return path.read_text(encoding="utf-8")


def printed(path):
    """Everything in the saved outputs but the figures."""
    parts = []
    for output in (output for cell in cells(path, "code") for output in cell.outputs):
        data = {k: v for k, v in output.pop("data", {}).items() if k not in FIGURE_TYPES}
        parts += [json.dumps(output), *map(str, data.values())]
    return "\n".join(parts)


def directives(name, text):
    """The argument and the options of each MyST directive of this name, gated or not."""
    found = re.findall(rf"^[`:]{{3,}}\{{{name}(?:-start)?\}}(.*)\n((?::\w.*\n)*)", text, re.M)
    return [(arg.strip(), dict(re.findall(r":([\w-]+): *(.*)", lines))) for arg, lines in found]


def test_the_table_of_contents_lists_every_page():
    listed = {TOC["root"], *re.findall(r'"file": "(.*?)"', json.dumps(TOC))}
    assert listed == {path.relative_to(ROOT).with_suffix("").as_posix() for path in PAGES}


@each(NOTEBOOKS)
def test_every_cell_ran_once_and_in_order(path):
    # nbval accepts any output from a cell that was saved without having run.
    counts = [cell.execution_count for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1)), f"run: make refresh NB={path.stem}"


@each(NOTEBOOKS)
def test_outputs_hold_no_warnings_and_nothing_of_the_machine(path):
    pattern = (
        r'"stderr"|site-packages|ipykernel_\d|(?<![\w.])/(?:home|Users|root|tmp|work)/|C:\\+Users'
    )
    assert re.findall(pattern, printed(path)) == []
    assert not any("execution" in cell.metadata for cell in cells(path, "code"))


@each(NOTEBOOKS)
def test_only_timings_go_uncompared(path):
    for cell in cells(path, "code"):
        tags = " ".join(cell.metadata.get("tags", []))
        assert not re.search("NBVAL_|PYTEST_VALIDATE", cell.source), "Use a tag, not a comment."
        assert not re.search("skip|remove|raises", tags), f"A cell is tagged {tags}."
        if has_tag(cell, "nbval-ignore-output"):
            is_timing = re.search(r"(?i)(?<![a-z])(time|timing|seconds|perf_counter)", cell.source)
            assert is_timing, f"This cell is not compared, yet shows no timing:\n{cell.source}"


@each(NOTEBOOKS)
def test_outputs_hold_no_highlighted_html(path):
    # It changes with each release of Pygments.
    assert 'class="highlight"' not in printed(path), "Show source with twinlib.symbolic.source."


@each(NOTEBOOKS)
def test_only_checks_assert(path):
    # A reader who changes a number in a lesson must meet no AssertionError.
    for cell in cells(path, "code"):
        if not is_test(cell):
            asserts = re.findall(r"^\s*(?:assert |np\.testing\.).*", cell.source, re.MULTILINE)
            assert asserts == [], "Move these into a cell tagged check."


@each(CHAPTERS)
def test_coding_exercise_has_a_starter_and_an_answer_check(path):
    kinds = dict(re.findall(r"^:label: *(ex-\S+)\s+\*(.+?)\*", prose(path), re.MULTILINE))
    for solution in solutions(nbformat.read(path, as_version=4)):
        label, kind = solution.label, kinds[solution.label].lower()
        if "sympy" in kind or "experiment" in kind or solution.starter or solution.answer_check:
            assert solution.starter, f"{label} has no starter on its first code cell."
            assert solution.answer_check, f"{label} has no cell tagged answer-check."
            parts = ast.walk(ast.parse(solution.starter))
            assert any(getattr(part, "value", None) is ... for part in parts), f"{label}: no `...`"
            shown = [cell for cell in solution.cells if not has_tag(cell, "check")]
            assert shown[-1] is solution.answer_check, f"{label} must end with its answer check."
            assert solution.answer_check.outputs, f"{label}: the check confirms nothing."
            assert solution.answer_names, f"{label}: the check reads nothing of the starter's."
            assert solution.answer_check.metadata.get("wrong_answers"), f"{label}: no wrong_answers"


@each(CHAPTERS)
def test_an_answer_check_fails_with_a_fixed_sentence(path):
    # A message that is computed could print the answer.
    for cell in (cell for cell in cells(path, "code") if has_tag(cell, "answer-check")):
        assert "np.testing" not in cell.source, f"Use assert, with a hint:\n{cell.source}"
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.Assert):
                assert isinstance(node.msg, ast.Constant), f"No fixed hint: {ast.unparse(node)}"


@each(PAGES)
def test_a_link_to_a_chapter_does_not_print_its_title(path):
    labels = "|".join(f"ch-{chapter.stem}" for chapter in CHAPTERS)
    bare = re.findall(rf"(?:\{{ref\}}|:ref:)`(?:{labels})`", prose(path))
    assert bare == [], 'Use numref, which prints "Chapter 6".'


@each([*(path for path in PAGES if path.suffix != ".rst"), *ROOT.glob("*.md")])
def test_the_rows_of_a_table_have_equal_lengths(path):
    for table in re.findall(r"(?:^\|.*\n?)+", prose(path), re.MULTILINE):
        lengths = [len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()]
        assert len(set(lengths)) == 1, table


@each(LESSONS[LESSONS.index(ROOT / "book" / "lslmtsvm.ipynb") + 1 :])
def test_later_lessons_show_a_derivation_once(path):
    notebook = nbformat.read(path, as_version=4)
    answers = [cell for solution in solutions(notebook) for cell in solution.cells]
    for cell in notebook.cells:
        if cell.cell_type == "code" and cell not in answers and r"\downarrow" in str(cell.outputs):
            # A call of derive types no algebra, so it may stay in view.
            assert has_tag(cell, "hide-input") or "derive(" in cell.source, cell.source


@each(LESSONS)
def test_lesson_ends_with_take_aways_exercises_and_further_reading(path):
    text = prose(path)
    headings = re.findall(r"^## (.*)", text, re.MULTILINE)
    assert headings[-3:] == ["Take-aways", "Exercises", "Terms and further reading"]
    assert "{cite" in text.rpartition("\n## ")[2]


@each(NOTEBOOKS)
def test_every_drawn_figure_has_a_caption_and_alt_text(path):
    for cell in cells(path, "code"):
        figures = [output for output in cell.outputs if FIGURE_TYPES & set(output.get("data", {}))]
        if figures:
            options = cell.metadata.get("mystnb", {})
            assert len(figures) == 1, f"Two figures would share one caption:\n{cell.source}"
            assert options.get("figure", {}).get("caption"), f"No caption:\n{cell.source}"
            assert options.get("image", {}).get("alt"), f"No alt text:\n{cell.source}"


@each(CHAPTERS)
def test_a_lesson_has_three_exercises_and_each_has_a_folded_solution(path):
    text = prose(path)
    exercises = [options.get("label") for _, options in directives("exercise", text)]
    answers = directives("solution", text)
    assert len(exercises) >= 3 or path not in LESSONS
    assert [label for label, _ in answers] == exercises
    assert all("dropdown" in options.get("class", "") for _, options in answers)


@each(NOTEBOOKS)
def test_a_table_has_one_column_of_row_labels(path):
    # A phone keeps the first column in view, and would slide a second one under it.
    for output in (output for cell in cells(path, "code") for output in cell.outputs):
        body = output.get("data", {}).get("text/html", "").partition("<tbody>")[2]
        assert not re.search(r"</th>\s*<th", body), output.data["text/plain"]


def test_no_two_works_are_cited_alike():
    entries = parse_file(ROOT / "book" / "references.bib").entries.values()
    citations = []
    for entry in entries:
        names = [" ".join(person.last_names) for person in entry.persons["author"]]
        printed_names = names if len(names) < 3 else [names[0], "et al."]
        citations.append((*printed_names, entry.fields["year"]))
    assert [citation for citation in citations if citations.count(citation) > 1] == []


@each(CHAPTERS)
def test_chapter_opens_with_its_label(path):
    assert prose(path).startswith(f"(ch-{path.stem})=")


@each(NOTEBOOKS)
def test_formulas_define_no_macros(path):
    # A macro would tie a formula to one page or one front end.
    pattern = r"\\(?:(?:re)?newcommand|def|let|DeclareMathOperator)\b"
    assert re.findall(pattern, prose(path) + printed(path)) == []


def test_the_book_defines_no_macros():
    # These would render in the book, but not in JupyterLab.
    assert "macros" not in (ROOT / "_config.yml").read_text(encoding="utf-8").lower()
