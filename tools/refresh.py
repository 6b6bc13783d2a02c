"""Rerun the book's notebooks and save their outputs.

python tools/refresh.py                    every notebook
python tools/refresh.py lstwsvm margins    these two, by name or by path
"""

import argparse
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from kernel import PORTABLE_METADATA, ignore_personal_settings

BOOK = Path(__file__).resolve().parent.parent / "book"


def refresh(path: Path) -> None:
    """Run one notebook in a fresh kernel. If a cell fails, the file stays as it was."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        coalesce_streams=True,
        # Twice the pixels, for a projector and for print. A page shows them at the usual size.
        extra_arguments=["--log-level=ERROR", "--InlineBackend.figure_formats=retina"],
        resources={"metadata": {"path": path.parent}},
    ).execute()
    notebook.metadata.update(nbformat.from_dict(PORTABLE_METADATA))
    for cell in notebook.cells:
        cell.metadata.pop("execution", None)
    nbformat.write(notebook, path)


def main() -> None:
    """Refresh the notebooks named on the command line, and report those that fail."""
    chapters = {
        path.stem: path
        for path in sorted(BOOK.rglob("*.ipynb"))
        if ".ipynb_checkpoints" not in path.parts
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("notebooks", nargs="*", default=list(chapters))
    paths = [chapters.get(name, Path(name)) for name in parser.parse_args().notebooks]
    if missing := [str(path) for path in paths if not path.is_file()]:
        parser.error(f"no notebook {', '.join(missing)}; the book has {', '.join(chapters)}")

    ignore_personal_settings()
    failed = []
    for path in paths:
        start = time.perf_counter()
        try:
            refresh(path)
        except CellExecutionError as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            failed.append(path.name)
        else:
            print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)
    if failed:
        sys.exit(f"Failed, and left unchanged: {', '.join(failed)}")


if __name__ == "__main__":
    main()
