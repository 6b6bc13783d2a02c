"""Gather the book, the slides, the PDF and the readers' notebooks in _build/site, to be published.

All four must be built. The notebooks are written afresh, so that nobody's edits are published.
"""

import shutil
import tempfile
from pathlib import Path

from address import WHEEL
from notebooks import both_sets, write_unless_edited
from readers_notebooks import BuiltBook

ROOT = Path(__file__).resolve().parent.parent


def gather(build: Path, site: Path) -> None:
    """Fill the site's folder from the build's."""
    shutil.rmtree(site, ignore_errors=True)
    shutil.copytree(build / "html", site)
    shutil.copytree(build / "slides", site / "slides")
    shutil.copy(build / "twinlib.pdf", site)
    with tempfile.TemporaryDirectory() as folder:
        write_unless_edited(Path(folder), both_sets(BuiltBook(ROOT, build / "html")))
        shutil.copy(Path(folder) / "worked" / WHEEL, site)
        for kind in ("worked", "student"):
            shutil.make_archive(str(site / kind), "zip", folder, kind)


if __name__ == "__main__":
    gather(ROOT / "_build", ROOT / "_build" / "site")
    print(f"The site is in {ROOT / '_build' / 'site'}")
