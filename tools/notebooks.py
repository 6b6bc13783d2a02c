"""Write the readers' notebooks: the worked set and the students' set. The book must be built.

python tools/notebooks.py                 into _build/notebooks
python tools/notebooks.py my-notebooks    into another folder

Each set runs by itself, with `python start.py`. A file that has been edited since this wrote it
is never replaced or removed.
"""

import argparse
import json
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import nbformat
from hatchling.builders.wheel import WheelBuilder

import answer_checks
from address import WHEEL
from readers_notebooks import BuiltBook

TOOLS = Path(__file__).resolve().parent
ROOT = TOOLS.parent
RECORD = ".generated.json"


def fingerprint(name: str, content: bytes) -> str:
    """Hash what a reader can type. JupyterLab saves new metadata even if nothing was typed."""
    if name.endswith(".ipynb"):
        # A damaged notebook is hashed whole, so it counts as edited.
        with suppress(ValueError, KeyError, TypeError):
            typed = ["".join(cell["source"]) for cell in json.loads(content)["cells"]]
            content = json.dumps([source for source in typed if source]).encode()
    return sha256(content).hexdigest()


def write_unless_edited(folder: Path, files: dict[str, bytes]) -> list[str]:
    """Write the files in place of the last ones, and return the names of those that hold edits."""
    record = folder / RECORD
    written = json.loads(record.read_bytes()) if record.exists() else {}
    kept = []
    for name in dict.fromkeys([*files, *written]):
        path = folder / name
        new = fingerprint(name, files[name]) if name in files else None
        if path.exists() and fingerprint(name, path.read_bytes()) not in (written.get(name), new):
            kept.append(name)
        elif name in files:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[name])
            written[name] = new
        else:  # Its page is gone, or has another number now.
            path.unlink(missing_ok=True)
            del written[name]
    record.write_text(json.dumps(written, indent=1), encoding="utf-8")
    return kept


def installer() -> dict[str, bytes]:
    """Give what a set needs to run without the repository. Binder reads the two text files."""
    with tempfile.TemporaryDirectory() as folder:
        (wheel,) = WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])
        return {
            WHEEL: Path(wheel).read_bytes(),
            "requirements.txt": f"./{WHEEL}[notebooks]\n".encode(),
            "runtime.txt": b"python-3.11\n",
            "start.py": (TOOLS / "start.py").read_bytes(),
        }


def both_sets(book: BuiltBook) -> dict[str, bytes]:
    """Give every file of the two sets, by its path."""
    files = {
        "student/answer_checks.py": (TOOLS / "answer_checks.py").read_bytes(),
        f"student/{answer_checks.PACKED.name}": answer_checks.pack(book.answer_checks()),
    }
    shared = installer()
    for kind, notebook_of in {"worked": book.worked, "student": book.student}.items():
        files |= {f"{kind}/{name}": content for name, content in shared.items()}
        for page in book.pages.values():
            files[f"{kind}/{page.notebook_path}"] = nbformat.writes(notebook_of(page)).encode()
    return files


def main() -> None:
    """Write both sets into the folder named on the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "_build" / "notebooks")
    folder, html = parser.parse_args().folder, ROOT / "_build" / "html"
    if not html.is_dir():
        parser.error("build the book first: jupyter-book build .")

    for name in write_unless_edited(folder, both_sets(BuiltBook(ROOT, html))):
        print(f"Kept your {name}. For a fresh copy, rename it and run this again.")
    print(f"The notebooks are in {folder.resolve()}")


if __name__ == "__main__":
    main()
