"""What a student is told. Each chapter's own checks are tried by readers_runs.py."""

import pytest

from answer_checks import UNEQUAL, verdict

SECRET = "53.4"
CHECK = f"""
import numpy as np
from twinlib.symbolic import check_equal
from twinlib.symbolic.notation import u
secret = {SECRET}
print(secret)
assert size > 0, "A size is positive."
np.testing.assert_allclose(mean(), secret + offset)
check_equal(plane, 2 * u)
print("Right.")
"""
RIGHT = f"""
from twinlib.symbolic.notation import u
offset, size, plane = 0, 1, u + u
def mean(): return {SECRET}
"""


def answer(change):
    namespace = {}
    exec(f"{RIGHT}\n{change}", namespace)
    return namespace, verdict(CHECK, ["mean", "plane", "size"], namespace)


def test_a_right_answer_is_confirmed_and_the_check_leaves_nothing_behind(capsys):
    namespace, result = answer("")
    assert result == (True, "Right.")
    assert "secret" not in namespace
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ("size = ...", "Replace the three dots"),
        ("del size", "defines `size`"),
        ("del offset", "run every cell above"),
        ("size = -1", "A size is positive."),
        ("size = 'one'", "type and shape"),
        ("def mean(): return 41", "could not use"),
        ("def mean(): return 1 / 0", "`mean` raised ZeroDivisionError"),
        ("plane = 3 * u", UNEQUAL),
    ],
)
def test_a_wrong_answer_gets_one_sentence_without_the_right_one(change, advice):
    right, sentence = answer(change)[1]
    assert not right
    assert advice in sentence
    assert SECRET not in sentence and "\n" not in sentence
