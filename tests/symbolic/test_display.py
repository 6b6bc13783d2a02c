import pytest
import sympy as sp

from twinlib.symbolic import latex, show, source, squared_norm, vector
from twinlib.symbolic.notation import G, H, I, V, c1, c3, e2, lambda2, m, p, u


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        (c3 * I + c1 * G.T * G + H.T * H, r"H^\top H + c_{1} G^\top G + c_{3} I"),
        (-c1 / 2 * G.T * e2 + lambda2 * m, r"\lambda_{2} m - \frac{c_{1}}{2} G^\top e_{2}"),
        (squared_norm(G * u + e2) / 2, r"\frac{1}{2} \lVert G u + e_{2} \rVert^2"),
        (u.T * V * H.T * H * u, r"u^\top V H^\top H u"),
        (u.T * m, r"u^\top m"),
        ((V + I).I * m, r"\left(I + V\right)^{-1} m"),
        ((c1 + 1) * u, r"\left(c_{1} + 1\right) u"),
        ((1 - c1) * u, r"\left(1 - c_{1}\right) u"),
        (vector("u^*", p).T * m, r"{u^{*}}^\top m"),
        (-u, "- u"),
        (u - u, "0"),
    ],
)
def test_latex(expression, expected):
    assert latex(expression) == expected


def test_equations_align_at_the_equals_sign():
    assert show(("x", u), ("y", m, 0))._repr_latex_() == (
        r"$$\begin{aligned} x &= u \\[4pt] y &= m = 0 \end{aligned}$$"
    )


def test_a_long_sum_is_broken_and_keeps_every_term():
    tex = show(sum((c1**k * V**k for k in range(1, 9)), I)).tex
    assert tex.count(r"\\") == 1
    assert tex.count("V") == 8


def test_a_break_inside_brackets_leaves_no_lone_left_or_right():
    long_sum = sum((sp.Symbol(f"a{k}") * G.T * G for k in range(9)), c3 * I + lambda2 * V)
    tex = show(("u", long_sum.I * m)).tex
    assert r"\\" in tex
    assert r"\left" not in tex
    assert r"\bigr)^{-1} m" in tex


def test_source_is_a_dedented_markdown_block():
    class Model:
        def plane(self):
            return "```"

    expected = 'def plane(self):\n    return "```"'
    assert repr(source(Model.plane)) == expected
    assert source(Model.plane)._repr_markdown_() == f"````python\n{expected}\n````"
