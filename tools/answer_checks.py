"""Checks a student's answer to an exercise, and shows neither the check nor the right answer.

This file is handed out beside the students' notebooks, so it imports nothing of the book's.
"""

import io
import json
import traceback
import warnings
import zlib
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from IPython import get_ipython

from twinlib.symbolic import ProofError

# Compressed, so that nobody meets an answer by opening the file or by searching the folder.
PACKED = Path(__file__).with_suffix(".bin")
CHECK_FILE = "<answer check>"
UNEQUAL = "Your expression differs from the right one, so go through its signs and factors again."


class Verdict(NamedTuple):
    """Whether an answer is right, and the sentence that says so."""

    right: bool
    sentence: str


def pack(checks: dict[str, tuple[str, list[str]]]) -> bytes:
    """Store each exercise's check, and the names that its answer defines, under its number."""
    return zlib.compress(json.dumps(checks).encode())


def check(exercise: str) -> None:
    """Print whether the notebook holds a right answer to the exercise with this number."""
    source, names = json.loads(zlib.decompress(PACKED.read_bytes()))[exercise]
    right, sentence = verdict(source, names, get_ipython().user_ns)
    print(f"✓ {sentence}" if right else f"✗ Not yet. {sentence}")


def verdict(source: str, names: list[str], namespace: dict[str, Any]) -> Verdict:
    """Run a check on a copy of the namespace, so that it leaves none of its values behind."""
    for name in names:
        if name not in namespace:
            return Verdict(False, f"Run your answer's cell first, so that it defines `{name}`.")
        if namespace[name] is ...:
            return Verdict(False, f"Replace the three dots with your value of `{name}`.")
    try:
        with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
            exec(compile(source, CHECK_FILE, "exec"), dict(namespace))
    except Exception as error:
        return Verdict(False, _advice(error, names))
    # The student's own functions may have printed before the check's last line.
    return Verdict(True, printed.getvalue().splitlines()[-1])


def _advice(error: Exception, names: list[str]) -> str:
    """Say what went wrong. A library's own message is never shown, since it may hold the answer."""
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, AssertionError) and frames[-1].filename == CHECK_FILE:
        return str(error)
    if isinstance(error, ProofError):
        return UNEQUAL
    if own := next((frame.name for frame in frames if frame.name in names), None):
        return f"Your `{own}` raised {type(error).__name__}, so call it yourself to see why."
    if isinstance(error, NameError):
        return "The check needs the lesson's variables, so run every cell above this one."
    listed = ", ".join(f"`{name}`" for name in names)
    return f"The check could not use {listed}, so compare the type and shape with the question's."
