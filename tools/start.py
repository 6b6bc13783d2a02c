"""Open these notebooks in JupyterLab. Run: python start.py

The first run installs twinlib and JupyterLab, into a hidden folder beside this file.
"""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE / ".twinlib-environment"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"


def install() -> None:
    """Make the environment, unless it has this very library already."""
    requirements = HERE / "requirements.txt"
    wheel = HERE / requirements.read_text().partition("[")[0]
    digest, record = hashlib.sha256(wheel.read_bytes()).hexdigest(), ENVIRONMENT / "installed"
    if record.exists() and record.read_text() == digest:
        return
    print("Installing twinlib and JupyterLab. This takes a few minutes, once.", flush=True)
    venv.create(ENVIRONMENT, clear=True, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--requirement", requirements, "jupyterlab"], cwd=HERE):
        sys.exit("The installation failed, as it says above. Check your network, and try again.")
    record.write_text(digest)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036, since a student may have any Python
        sys.exit("These notebooks need Python 3.11 or later.")
    install()
    lab = subprocess.Popen([PYTHON, "-m", "jupyterlab", "00-index.ipynb", *sys.argv[1:]], cwd=HERE)
    # Ctrl-C reaches JupyterLab too, which asks before it stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(lab.wait())
