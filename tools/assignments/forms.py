"""The visible checks, which look only at an answer's form. A notebook holds a copy of this code.

A fault goes to stderr, which Jupyter shows without a traceback and nbgrader counts as a failure.
"""

import sys
from typing import Any

import numpy as np
import sympy as sp

from twinlib.symbolic import notation

OWN_SYMBOLS: list[Any] = []


def check_answer(name: str, is_sound: Any, advice: str) -> None:
    """Say whether an answer is ready for marking."""
    answer = globals().get(name, ...)
    if answer is ...:
        print(f"{name} has no answer yet.", file=sys.stderr)
        return
    try:
        sound = is_sound(answer)
    except (AttributeError, TypeError, ValueError):
        sound = False
    if sound:
        print(f"{name} has the right form. Its value is marked later.")
    else:
        print(f"{name} must be {advice}.", file=sys.stderr)


def check_formula(name: str, size: str = "", without: str = "") -> None:
    """Check a matrix expression's size, and the symbols in it."""
    known = [*vars(notation).values(), *OWN_SYMBOLS]
    banned = without.split(", ")
    # Blocks spell p out as d + 1.
    sizes = {notation.d: notation.p - 1}

    def is_sound(answer: Any) -> bool:
        found = " × ".join(str(sp.S(x).subs(sizes)) for x in answer.shape)
        return (
            isinstance(answer, sp.MatrixExpr)
            and size in ("", found.replace("_", ""))
            and all(
                x in known and x.name.replace("_", "") not in banned for x in answer.free_symbols
            )
        )

    advice = "a matrix expression in the symbols above"
    advice += f", of size {size}" if size else ""
    check_answer(name, is_sound, advice + (f", without {without}" if without else ""))


def check_numbers(name: str, shape: tuple[int, ...] = ()) -> None:
    """Check that an answer is one finite number, or an array of them."""

    def is_sound(answer: Any) -> bool:
        array = np.squeeze(np.asarray(answer, dtype=float))
        return array.shape == shape and bool(np.isfinite(array).all())

    advice = f"an array of numbers, of shape {shape}" if shape else "one number"
    check_answer(name, is_sound, advice)
