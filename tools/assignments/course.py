"""Write an nbgrader course folder from a seed. No file that is already there is ever replaced."""

import hashlib
import os
import subprocess
import sys
import sysconfig
import unicodedata
from pathlib import Path

import numpy as np

from tools.assignments import comparison, documents, dual, equations, misprint

ASSIGNMENTS = {
    "1-normal-equations": equations.draw,
    "2-misprint": misprint.draw,
    "3-dual": dual.draw,
    "4-comparison": comparison.draw,
}
FINGERPRINT = ".seed-fingerprint"
CONFIG = '''\
"""nbgrader's settings for this course. Run nbgrader from this folder."""

c = get_config()

c.CourseDirectory.course_id = "twin-svms"

# Each answer's cell has a starter of its own.
c.ClearSolutions.code_stub = {"python": ""}
c.ClearSolutions.text_stub = "*Double-click to write here. Put formulas between dollar signs.*"

# The seconds that one cell may take.
c.Execute.timeout = 300

# The hidden tests hold the answers, so keep them out of the feedback, and out of its tracebacks.
c.Execute.extra_arguments = [
    "--InteractiveShell.xmode=Minimal",
    "--HistoryManager.hist_file=:memory:",
]
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
'''


class CourseError(Exception):
    """A reason to stop, in words for the lecturer."""


def stretched(seed: str, purpose: str) -> bytes:
    """Return a one-way key for each purpose. PBKDF2 makes every guess at the seed slow."""
    secret = unicodedata.normalize("NFC", seed.strip()).encode(errors="surrogateescape")
    return hashlib.pbkdf2_hmac("sha256", secret, f"twinlib {purpose}".encode(), 200_000)


def files(seed: str) -> dict[str, str]:
    """Return the text of each of the lecturer's files, by its path in the course folder."""
    texts = {"nbgrader_config.py": CONFIG}
    for name, draw in ASSIGNMENTS.items():
        assignment = draw(np.random.default_rng(int.from_bytes(stretched(seed, name))))
        texts[f"source/{name}/{name}.ipynb"] = documents.notebook(assignment)
        texts[f"source/{name}/data.json"] = documents.data_file(assignment)
        texts[f"mark-schemes/{name}.md"] = documents.mark_scheme(assignment)
    return texts


def write(folder: Path, seed: str) -> list[str]:
    """Write whatever is missing, and return the files that were kept although they differ."""
    _claim(folder, seed)
    kept = []
    for name, text in files(seed).items():
        path = folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        elif path.read_bytes() != text.encode():
            kept.append(name)
    for name in ASSIGNMENTS:
        if not (folder / "release" / name).exists():
            _release(folder, name)
    return kept


def _claim(folder: Path, seed: str) -> None:
    """Mark a new folder as this seed's, or refuse one that is not."""
    record, fingerprint = folder / FINGERPRINT, stretched(seed, "fingerprint").hex()
    elsewhere = "Nothing was changed. Name a new folder, as in COURSE=my-course-2."
    if record.exists():
        if record.read_text(encoding="utf-8").strip() != fingerprint:
            raise CourseError(f"{folder} holds assignments from another seed. {elsewhere}")
        return
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise CourseError(f"{folder} is in use for something else. {elsewhere}")
    folder.mkdir(parents=True, exist_ok=True)
    # Whatever the folder is called, git must not publish it.
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    record.write_text(fingerprint + "\n", encoding="utf-8")


def _release(folder: Path, name: str) -> None:
    command = [sys.executable, "-m", "nbgrader", "generate_assignment", name]
    # nbgrader runs the program alembic, which is on the PATH only in an activated environment.
    path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    settings = os.environ | {"PATH": path}
    run = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    if run.returncode:
        raise CourseError(f"nbgrader could not release {name}:\n{run.stderr}")
