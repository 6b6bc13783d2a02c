import pytest
import sympy as sp

from twinlib.symbolic import (
    Derivation,
    ProofError,
    bracket,
    check_equal,
    diagonal,
    squared_norm,
    symmetric,
    vector,
)
from twinlib.symbolic.notation import (
    BLOCKS,
    A,
    G,
    H,
    I,
    M,
    Y,
    b,
    c1,
    c3,
    e1,
    e2,
    l,
    l2,
    m,
    p,
    u,
    w,
)

P = symmetric("P", p)
xi, alpha, nu, s = (vector(name, l2) for name in ["xi", "alpha", "nu", "s"])
QUADRATIC = Derivation("J", u.T * P * u / 2, -m.T * u)


def dual():
    return (
        Derivation(
            "L", u.T * P * u / 2, c1 * e2.T * xi, -alpha.T * bracket(-G * u, xi, -e2), -nu.T * xi
        )
        .step(
            r"collect the terms in $\xi$",
            u.T * P * u / 2,
            alpha.T * (G * u + e2),
            bracket(c1 * e2, -alpha, -nu).T * xi,
        )
        .step(
            r"put $\nu = c_1 e_2 - \alpha$",
            u.T * P * u / 2,
            alpha.T * G * u,
            e2.T * alpha,
            where={nu: c1 * e2 - alpha},
        )
        .minimise(
            u,
            r"the least value is at $u = -P^{-1} G^\top \alpha$",
            e2.T * alpha,
            -alpha.T * G * P.I * G.T * alpha / 2,
            name=r"L^*(\alpha)",
        )
    )


def weighted():
    slack, system = G * u + e2, bracket(H.T * H, c1 * G.T * diagonal(s) * G, c3 * I)
    side = c1 * G.T * diagonal(s) * e2
    return (
        Derivation(
            "J",
            squared_norm(H * u) / 2,
            c1 / 2 * slack.T * diagonal(s) * slack,
            c3 / 2 * squared_norm(u),
        )
        .differentiate(u, "term by term", H.T * H * u, c1 * G.T * diagonal(s) * slack, c3 * u)
        .step("collect $u$", system * u, side)
        .solve(u, "set it to zero", -system.I * side)
    )


def stacked():
    own = A * w + e1 * b
    return (
        Derivation("g", sp.BlockMatrix([[A.T * own], [e1.T * own]]))
        .step("take out the common factor", sp.BlockMatrix([[A.T], [e1.T]]) * own)
        .step("name the blocks", H.T * H * u, where=BLOCKS)
    )


def test_a_dual_shows_its_rules_and_keeps_the_order_of_its_terms():
    tex = repr(dual())
    assert r"\left(- G u + \xi - e_{2}\right)" in tex
    assert r"\text{collect the terms in } \xi" in tex
    assert (
        tex.index("L &= ") < tex.index("collect") < tex.index("put") < tex.index(r"L^*(\alpha) &=")
    )
    assert "- m + u" in repr(Derivation("x", -m, u))


def test_row_weights_are_differentiated_and_solved_for():
    system = H.T * H + c1 * G.T * diagonal(s) * G + c3 * I
    check_equal(system * weighted().result, -c1 * G.T * diagonal(s) * e2)


def test_blocks_stack():
    assert stacked().result == H.T * H * u
    assert r"\begin{bmatrix} A^\top \\ e_{1}^\top \end{bmatrix}" in repr(stacked())


def test_a_product_can_be_assumed():
    steps = Derivation("x", u.T * M.T * Y * Y.T * Y)
    assert steps.step("$Y^\\top Y = l$", l * Y.T * M * u, where={Y.T * Y: l}).result.has(l)
    with pytest.raises(ProofError):
        steps.step("with no assumption", l * Y.T * M * u)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda: QUADRATIC.step("slip", u.T * P * u / 2, m.T * u),
        lambda: QUADRATIC.differentiate(u, "slip", P * u, m),
        lambda: QUADRATIC.minimise(u, "slip", m.T * P.I * m / 2),
        lambda: Derivation("g", P * u, -m).solve(u, "slip", -P.I * m),
    ],
)
def test_a_wrong_sign_names_its_step(wrong):
    with pytest.raises(ProofError, match='Step 1, "slip"'):
        wrong()


def test_a_step_leaves_the_shorter_derivation_as_it_was():
    before = repr(QUADRATIC)
    QUADRATIC.differentiate(u, "term by term", P * u, -m)
    assert repr(QUADRATIC) == before


def test_misuse_is_named():
    with pytest.raises(TypeError, match="needs its rule"):
        QUADRATIC.step(u.T * P * u / 2, -m.T * u)
    with pytest.raises(ValueError, match="one shape"):
        Derivation("x", u, e2)
    with pytest.raises(ValueError, match="not in its solution"):
        QUADRATIC.solve(u, "circular", u)
