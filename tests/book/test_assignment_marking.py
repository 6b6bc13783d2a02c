"""Any equivalent answer gets full marks, and a wrong one gets a true counterexample."""

import ast
import warnings

import numpy as np
import pytest
import sympy as sp

from tools.assignments import forms, marking
from tools.assignments.symbols import P, bound, from_code, one, s2
from twinlib.symbolic import bind, diagonal, evaluate, vector
from twinlib.symbolic.notation import (
    BLOCKS,
    D,
    G,
    H,
    I,
    M,
    V,
    Y,
    c1,
    c3,
    e1,
    e2,
    l,
    l2,
    lambda1,
    m,
    p,
    u1,
)

S = H.T * H + c1 * G.T * G + c3 * I
SYSTEM = "H.T*H + c1*G.T*G + c3*I"
PLANE = f"-c1*({SYSTEM})**(-1)*G.T*e2"
OWN = (H.T * H + c3 * I).I
WOODBURY = OWN - OWN * G.T * (sp.Identity(l2) / c1 + G * OWN * G.T).I * G * OWN


@pytest.mark.parametrize(
    ("answer", "model"),
    [
        (-(H.T * H / c1 + G.T * G + c3 / c1 * I).I * G.T * e2, PLANE),
        (-c1 * (e2.T * G * S.I).T, PLANE),
        (-c1 * WOODBURY * G.T * e2, PLANE),
        (M.T * M + (c1 - 1) * G.T * G + c3 * I, SYSTEM),
        (S.T, SYSTEM),
        (lambda1 * D * M / l**2, "lambda1*V"),
        ((H.T * e1 - G.T * e2) / l, "m"),
        (BLOCKS[G].T * e2, "G.T*e2"),
        (G.T * s2, "G.T*diagonal(s2)*e2"),
        (0.5 * (u1.T * G.T * G * u1 + l2 * one) + e2.T * G * u1, "(G*u1 + e2).T*(G*u1 + e2)/2"),
    ],
)
def test_an_equivalent_formula_gets_full_marks(answer, model):
    assert marking.mark_formula(answer, model, marks=3) == 3


def test_the_feedback_says_whether_it_was_proved(capsys):
    marking.mark_formula(M.T * Y / l, "m", marks=1)
    marking.mark_formula(G.T * s2, "G.T*diagonal(s2)*e2", marks=1)
    proved, tried = capsys.readouterr().out.splitlines()
    assert proved.startswith("Right: proved") and tried.startswith("Right: not proved")


@pytest.mark.parametrize(
    ("answer", "model"),
    [
        (c1 * S.I * G.T * e2, PLANE),
        (S - c3 * I, SYSTEM),
        (1.0001 * S, SYSTEM),
        (G.T * e2, SYSTEM),
        (G.T * e2, "G.T*diagonal(s2)*e2"),
        (G.T * diagonal(s2) * diagonal(s2) * G * u1, "G.T*diagonal(s2)*G*u1"),
        (V + m * m.T, "V"),
        (m.T, "m"),
    ],
)
def test_a_wrong_formula_gets_a_counterexample_that_holds(answer, model, capsys):
    assert marking.mark_formula(answer, model, marks=3) == 0
    heading, *listed, yours, right = capsys.readouterr().out.splitlines()
    assert "counterexample" in heading
    pairs = (line.strip().split(" = ") for line in listed)
    values = bound({name: ast.literal_eval(value) for name, value in pairs})
    for line, formula in [(yours, answer), (right, from_code(model))]:
        stated = ast.literal_eval(line[line.index("[") :].rstrip("."))
        assert np.allclose(stated, evaluate(formula, values))
    assert yours[yours.index("[") :] != right[right.index("[") : -1]


def test_P_may_be_written_out():
    alpha = vector("alpha", l2)
    context = {"unknowns": {"alpha": "l2"}, "P_is": "H.T*H + c3*I", "marks": 2}
    for inverse, marks in [(P.I, 2), (OWN, 2), (S.I, 0)]:
        answer = -inverse * G.T * alpha
        assert marking.mark_formula(answer, "-P**(-1)*G.T*alpha", **context) == marks


@pytest.mark.parametrize("answer", [None, ..., "H", 3, [], object(), vector("mine", p), np.nan])
def test_nonsense_earns_nothing_and_raises_nothing(answer):
    assert marking.mark_formula(answer, "m", marks=1) == 0
    assert marking.mark_numbers(answer, [1.0, 2.0], 0.1, marks=1) == 0
    assert marking.mark_words(answer, ["better"], marks=1) == 0
    assert marking.mark_function(answer, [({"x": 1}, 1)], marks=1) == 0
    assert marking.mark_counterexample(answer, "m", "-m", marks=1) == 0


def test_numbers_are_not_broadcast():
    for answer, marks in [([[1.01], [1]], 2), (1, 0), ([1, 1.2], 0), ([1, np.nan], 0)]:
        assert marking.mark_numbers(answer, [1, 1], 0.1, marks=2) == marks


def test_a_function_that_warns_keeps_its_marks(capsys):
    def double(x):
        warnings.warn("deprecated", stacklevel=1)
        return 2 * x

    cases = [({"x": [1, 2]}, [2, 4])]
    assert marking.mark_function(double, cases, marks=2) == 2
    assert marking.mark_function(lambda x: x * x, cases, marks=2) == 0
    out, err = capsys.readouterr()
    assert "yours returns [1, 4], and should return [2, 4]" in out and not err


@pytest.mark.parametrize(
    ("c", "printed", "right", "marks"),
    [
        (2, [3, 1], [6, 2], 4),
        (2, [6, 2], [3, 1], 0),
        (2, [3, 1], [7, 2], 0),
        (1, [3, 1], [3, 1], 0),  # c₁ = 1 hides the misprint
        (-2, [3, 1], [-6, -2], 0),
    ],
)
def test_a_counterexample_must_be_one(c, printed, right, marks):
    answer = bind([[1]], [[3]], c1=c), printed, right
    assert marking.mark_counterexample(answer, "G.T*e2", "c1*G.T*e2", marks=4) == marks


@pytest.mark.parametrize(
    ("answer", "sound"),
    [
        (m, True),
        (BLOCKS[G].T * e2, True),
        (..., False),
        (V, False),
        (V * u1, False),
        (vector("mine", p), False),
        (np.ones((3, 1)), False),
        ("m", False),
    ],
)
def test_a_visible_check_gives_one_sentence_on_the_form(answer, sound, monkeypatch, capsys):
    monkeypatch.setattr(forms, "r1", answer, raising=False)
    forms.check_formula("r1", size="p × 1", without="u1")
    out, err = capsys.readouterr()
    assert (bool(out), bool(err)) == (sound, not sound)
    assert (out + err).startswith("r1 ") and (out + err).count("\n") == 1
