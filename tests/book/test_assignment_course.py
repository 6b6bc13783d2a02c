"""The whole trip: make a course, hand it out, mark three students, and give them feedback."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nbformat
import pytest
from nbgrader.api import Gradebook

from tools.assignments import course

ROOT = Path(__file__).parents[2]
SEED = """-Zoë's "secret" $HOME $(error expanded) `false` ; #1 \\ %"""
PATH = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
ENVIRONMENT = os.environ | {"PATH": PATH, "PYTHONPATH": str(ROOT)}
# The half-right student's slips, as a line after the right answer. Other parts are right.
SLIPS = {
    "1-normal-equations": {1: "slope = -slope", 6: "J2 = 2 * J2", 5: "del fit_plane_1"},
    "2-misprint": {
        4: "printed_plane = ...; 1 / 0",
        3: "counterexample = example, 0, 0",
        1: "wrong_line = 1",
    },
    "3-dual": {
        1: "L = L + nu.T * xi",
        3: "best_eta = beta.T",
        6: "greatest += 1",
        7: "fitted = ...",
    },
    "4-comparison": {1: "claimed_gaps += 1", 3: "interval = max", 5: "verdicts[0] = 'best'"},
}


def run(folder, *command):
    return subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True)


def nbgrader(folder, *arguments):
    result = run(folder, sys.executable, "-m", "nbgrader", *arguments)
    assert result.returncode == 0, result.stderr


def make(*settings):
    if not shutil.which("make"):
        pytest.skip("This needs make.")
    # The environment is this one, and it is ready.
    ready = ["BIN=" + sysconfig.get_path("scripts"), "READY=ready", "--assume-old=ready"]
    return run(ROOT, "make", "assignments", *ready, *settings)


def read(folder, stage, name):
    return nbformat.read(folder / stage / name / f"{name}.ipynb", as_version=4)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def submit(folder, student, name):
    """Fill in the released notebook, from the model answers."""
    shutil.copytree(folder / "release" / name, folder / "submitted" / student / name)
    notebook, model = read(folder, "release", name), read(folder, "source", name)
    for cell, answer in zip(notebook.cells, model.cells, strict=True):
        if cell.metadata.nbgrader.solution and student != "empty":
            cell.source = re.sub("### .* SOLUTION", "", answer.source)
            number = int(cell.id.split("-")[1])
            if student == "half" and number in SLIPS[name]:
                cell.source += "\n" + SLIPS[name][number]
    nbformat.write(notebook, folder / "submitted" / student / name / f"{name}.ipynb")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assignments") / "my course"
    result = make(f"SEED={SEED}", f"COURSE={folder}")
    assert result.returncode == 0, result.stderr
    assert "secret" not in result.stdout + result.stderr
    for student in ["right", "half", "empty"]:
        for name in course.ASSIGNMENTS:
            submit(folder, student, name)
    nbgrader(folder, "autograde", "*")
    nbgrader(folder, "generate_feedback", "*", "--student=half")
    return folder


@pytest.mark.parametrize("name", course.ASSIGNMENTS)
def test_right_half_right_and_empty_submissions(folder, name):
    with Gradebook(f"sqlite:///{folder}/gradebook.db", "twin-svms") as book:
        right, half, empty = (book.find_submission(name, x) for x in ["right", "half", "empty"])
        assert right.max_score == 20
        assert right.score == right.max_code_score >= 15 and right.needs_manual_grade
        assert empty.score == 0 and not empty.needs_manual_grade
        lost = {grade.name for grade in half.notebooks[0].grades if grade.auto_score == 0}
        assert lost == {f"part-{number}" for number in SLIPS[name]}
        assert 0.35 < half.score / right.score < 0.65


def test_feedback_holds_a_counterexample(folder):
    for name in ["1-normal-equations", "3-dual"]:
        page = (folder / "feedback" / "half" / name / f"{name}.html").read_text(encoding="utf-8")
        assert re.search(r"Here is a counterexample\. With\s+A = \[\[", page)
        assert "Right: proved" in page


@pytest.mark.parametrize("name", course.ASSIGNMENTS)
def test_students_get_no_secrets(folder, name):
    released = folder / "release" / name
    assert {path.name for path in released.iterdir()} == {f"{name}.ipynb", "data.json"}
    fingerprint = (folder / course.FINGERPRINT).read_text().strip()
    secrets = ["secret", fingerprint, "HIDDEN", "SOLUTION", "tools.", "mark_", "1 mark."]
    for content in contents(released).values():
        assert [secret for secret in secrets if secret.encode() in content] == []
    for cell in read(folder, "release", name).cells:
        if cell.metadata.nbgrader.solution and cell.cell_type == "code":
            assert re.fullmatch(r"(\w+ = |def .*\n +return )\.\.\.( +#.*)?\s*", cell.source)
    feedback = (folder / "feedback" / "half" / name / f"{name}.html").read_text(encoding="utf-8")
    assert "HIDDEN" not in feedback and "mark_" not in feedback


@pytest.mark.parametrize("name", course.ASSIGNMENTS)
def test_an_untouched_notebook_runs_without_a_traceback(folder, name):
    cells = read(folder, "autograded/empty", name).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert "error" not in {output.output_type for output in outputs}
    complaints = [output.text for output in outputs if output.get("name") == "stderr"]
    assert complaints and all(text.endswith("has no answer yet.\n") for text in complaints)


def test_a_second_run_restores_what_is_missing_and_replaces_nothing(folder):
    """This process has another hash seed than make's, and gets the seed without a shell."""
    edited = folder / "mark-schemes" / "3-dual.md"
    edited.write_text("My own scheme")
    before = contents(folder)
    (folder / "source" / "2-misprint" / "data.json").unlink()
    assert course.write(folder, SEED) == ["mark-schemes/3-dual.md"]
    assert contents(folder) == before


def test_another_seed_or_a_folder_in_use_is_refused(folder):
    before = contents(folder)
    with pytest.raises(course.CourseError, match="another seed"):
        course.write(folder, SEED + "!")
    with pytest.raises(course.CourseError, match="in use"):
        course.write(folder / "submitted", SEED)
    assert contents(folder) == before


def test_the_seed_is_required(tmp_path):
    result = make("SEED= ", f"COURSE={tmp_path / 'new'}")
    assert result.returncode and "cannot be guessed" in result.stderr
    assert list(tmp_path.iterdir()) == []
