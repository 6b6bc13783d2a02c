"""The reader of TeX agrees with NumPy and SymPy, and rejects what is wrong."""

import json

import numpy as np
import pytest
import sympy as sp

from tools.ties import defined, displayed, quoted
from twinlib.symbolic import bind, normal_equations, squared_norm, symmetric, vector
from twinlib.symbolic.notation import G, H, V, c1, c3, e2, l2, lambda1, lambda2, m, p, u, u1

J = (
    squared_norm(H * u1) / 2
    + c1 / 2 * squared_norm(G * u1 + e2)
    + c3 / 2 * squared_norm(u1)
    + lambda1 / 2 * u1.T * V * u1
    - lambda2 * m.T * u1
)
SYSTEM, RIGHT_SIDE = normal_equations(J, u1)
PLANE = SYSTEM.I * RIGHT_SIDE
P, alpha, xi = symmetric("P", p), vector("alpha", l2), vector("xi", l2)
t, rho = sp.symbols("t rho")
rng = np.random.default_rng(0)
X, w, y = rng.normal(size=(9, 2)), rng.normal(size=2), np.resize([1, -1], 9)
hinges = np.maximum(0, 1 - y * (X @ w))

FORMULAS = {
    "objective": (
        r"""\begin{aligned} J_1 = {} & \frac12 \lVert H u_1 \rVert^2
        + \frac{c_1}{2} \lVert G u_1 + e_2 \rVert^2 + \frac{c_3}{2} \lVert u_1 \rVert^2 \\
        & + \frac{\lambda_1}{2} u_1^\top V u_1 - \lambda_2 m^\top u_1 . \qquad \text{[P1.19]}
        \end{aligned}""",
        [{"J_1": J}],
    ),
    "product over lines": (
        r"""\begin{aligned} u_1 &= \bigl(H^\top H + c_1 G^\top G \\ & \quad + c_3 I
        + \lambda_1 V\bigr)^{-1} \\ & \qquad (\lambda_2 m - c_1 G^\top e_2) \end{aligned}""",
        [{u1: PLANE}],
    ),
    "vanishing gradient": (
        r"""\Bigl( \frac{\lambda_1}{\boxed{l^2}} DM + c_3 I + H^\top H + c_1 G^\top G \Bigr) u_1
        \mathbin{\boxed{-}} \frac{\lambda_2}{l} M^\top Y + c_1 G^\top e_2 = 0""",
        [{u1: PLANE}],
    ),
    "data of our own": (
        r"S u_1 = \lambda_2 m - c_1 G^\top e_2",
        [bind(X[:5], X[5:], c1=2), {u1: PLANE, "S": SYSTEM}],
    ),
    "constraints": (
        r"""\begin{aligned} \min_{u,\, \xi} \quad & \frac12 \lVert Hu \rVert^2 + c_1 e_2^\top \xi \\
        \text{subject to} \quad & -Gu + \xi \ge e_2, \quad \xi \ge 0. \end{aligned}""",
        [squared_norm(H * u) / 2 + c1 * e2.T * xi, xi - G * u - e2, xi],
    ),
    "dual": (
        r"\max_{0 \le \alpha \le c_1 e_2} e_2^\top \alpha"
        r" - \frac12 \alpha^\top G P^{-1} G^\top \alpha",
        [e2.T * alpha - alpha.T * G * P.I * G.T * alpha / 2],
    ),
    "blocks": (
        r"""G = [B \;\; e_2], \qquad G^\top G + I = \begin{bmatrix} B^\top B + I & B^\top e_2 \\
        e_2^\top B & l_2 + 1 \end{bmatrix}""",
        [],
    ),
    "lines without commas": (
        r"\begin{aligned} m &= \frac1l M^\top Y \\ V &= M^\top M / l - m m^\top \end{aligned}",
        [],
    ),
    "sum and function": (
        r"\frac12 \lVert w \rVert^2 + \sum_{i=1}^{l} \max\bigl(0,\, 1 - y_i f(x_i)\bigr)",
        [w @ w / 2 + hinges.sum(), {"w": w, "x": X, "y": y, "f": lambda x: x @ w}],
    ),
    "free index": (
        r"\xi_i = \max(0, 1 - y_i (X w)_i) \text{ for each } i",
        [{"xi": hinges, "X": X, "w": w, "y": y}],
    ),
    "scalars and fragments": (
        r"P(\text{risky} \mid s) = \frac{1}{1 + \exp(t - \sqrt{\rho})}",
        [{r"P(\text{risky} \mid s)": 1 / (1 + sp.exp(t - sp.sqrt(rho)))}],
    ),
    "interval": (r"\bar g \pm 2 \lvert t - 4 \rvert", [[-1, 11], {r"\bar g": 5, "t": 1}]),
    "direction": (r"w \parallel a - b", [{"w": [2, 4], "a": [1, 1], "b": [2, 3]}]),
}


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(tex):
        cell = {"source": f"$$\nx\n$$ (eq-other)\n\nThen\n\n$$\n{tex}\n$$ (eq-it)"}
        (tmp_path / "page.ipynb").write_text(json.dumps({"cells": [cell]}))

    return write


@pytest.mark.parametrize(("tex", "arguments"), FORMULAS.values(), ids=FORMULAS)
def test_a_true_formula_passes_and_each_wrong_sign_fails(page, capsys, tex, arguments):
    page(tex)
    displayed("eq-it", *arguments)
    assert capsys.readouterr().out == "displayed: eq-it\n"
    for at in (at for at, character in enumerate(tex) if character in "+-"):
        page(tex[:at] + {"+": "-", "-": "+"}[tex[at]] + tex[at + 1 :])
        with pytest.raises(AssertionError, match="eq-it"):
            displayed("eq-it", *arguments)


def test_values_that_hide_a_sign_are_refused():
    with pytest.raises(AssertionError, match="also pass the wrong sign"):
        displayed("$a = s + t$", a=1, s=1, t=0)


def test_a_name_without_a_value_is_reported():
    with pytest.raises(AssertionError, match="No value for what starts: c _ 9"):
        displayed("$c_9 = 1$", c=1)


def test_a_definition_may_hold_no_sign(page):
    page(r"J_+ = S^{-1} r")
    defined("eq-it")
    page(r"J_+ = -S^{-1} r")
    with pytest.raises(AssertionError, match="has a sign"):
        defined("eq-it")


def test_a_bare_figure_is_no_phrase():
    with pytest.raises(ValueError, match="a word or two"):
        quoted("6.0%")
