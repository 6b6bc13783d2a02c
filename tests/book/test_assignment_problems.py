"""Every seed gives a well-posed problem, whose model answer an independent method confirms."""

from collections import Counter

import clarabel
import numpy as np
import pytest
from scipy import sparse

from tools.assignments import comparison, documents, dual, misprint
from tools.assignments.objectives import PLANES
from tools.assignments.setting import draw_data
from tools.assignments.symbols import as_code, bound, from_code, inputs
from twinlib.experiments import compare
from twinlib.symbolic import evaluate
from twinlib.symbolic.notation import u


def slope_at(function, point):
    """Central differences, which are exact for a quadratic."""
    steps = np.eye(len(point))
    return np.array([function(point + step) - function(point - step) for step in steps]) / 2


@pytest.fixture(scope="module")
def papers():
    return [misprint.draw_paper(np.random.default_rng(seed)) for seed in range(30)]


def test_the_right_lines_give_the_one_minimum(papers):
    for paper in papers:
        values = bound(paper.data)
        for plane, (*_, unknown) in PLANES.items():
            slope, S, r, solution = paper.right[plane]
            point = np.arange(1.0, len(evaluate(r, values)) + 1)
            numerical = slope_at(
                lambda z, J=paper.objectives[plane], x=unknown, at=values: evaluate(J, at | {x: z}),
                point,
            )
            assert np.allclose(evaluate(slope, values | {unknown: point}), numerical)
            assert np.allclose(evaluate(S, values) @ point - evaluate(r, values), numerical)
            assert np.linalg.eigvalsh(evaluate(S, values)).min() > 0.9
            assert np.allclose(evaluate(S * solution, values), evaluate(r, values))


def test_exactly_one_printed_line_fails_to_follow(papers):
    for paper in papers:
        broken = []
        for plane, (*_, unknown) in PLANES.items():
            size = paper.data["A"].shape[1] + 1
            values = bound(paper.data) | {unknown: np.zeros(size)}
            slope, S, r, solution = paper.printed[plane]
            at_zero = evaluate(slope, values)
            columns = [evaluate(slope, values | {unknown: z}) - at_zero for z in np.eye(size)]
            point = values | {unknown: np.arange(1.0, size + 1)}
            follows = [
                (evaluate(slope, point), evaluate(paper.right[plane][0], point)),
                (evaluate(S, values), np.transpose(columns)),
                (evaluate(r, values), -at_zero),
                (evaluate(solution, values), evaluate(S.I * r, values)),
            ]
            first = 2 if plane == 1 else 7
            broken += [first + k for k, pair in enumerate(follows) if not np.allclose(*pair)]
        assert broken == [paper.line]


def test_papers_vary(papers):
    assert len({str(paper.objectives) for paper in papers}) == len(papers)
    assert {paper.line for paper in papers} == {2, 3, 4, 5, 7, 8, 9, 10}
    assert len({paper.slip.partition(":")[0] for paper in papers}) >= 4


def test_formulas_survive_being_written_as_code(papers):
    for paper in papers:
        unknown = PLANES[paper.plane][2]
        values = bound(paper.data) | {unknown: np.arange(paper.data["A"].shape[1] + 1)}
        for formula in [paper.objectives[paper.plane], *paper.printed[paper.plane]]:
            again = from_code(as_code(formula))
            assert np.allclose(evaluate(again, values), evaluate(formula, values))


@pytest.mark.parametrize("seed", range(10))
def test_the_dual_gives_what_a_general_solver_finds_for_the_primal(seed):
    rng = np.random.default_rng(seed)
    problem = dual.draw_problem(rng)
    data = draw_data(rng, inputs(problem.lagrangian, problem.curvature))
    best = dual.solve(problem, data)
    xi, eta, *_ = problem.unknowns
    size = data["A"].shape[1] + 1
    limits = [evaluate(limit.right, best) for limit in problem.limits]
    rows = [
        np.transpose([evaluate(limit.left, best | {u: z}) for z in np.eye(size)])
        for limit in problem.limits
    ]
    first, second = map(len, limits)

    # Each term of the objective holds one unknown, and only u's entries interact.
    def term(k, unknown):
        return lambda z: evaluate(problem.objective.args[k], best | {unknown: z})

    linear = [slope_at(term(1, u), np.zeros(size)), slope_at(term(2, xi), np.zeros(first))]
    curvature = [evaluate(problem.curvature, best), np.zeros((first, first))]
    curvature.append(np.diag(slope_at(term(3, eta), np.ones(second))))
    left = [[rows[0], sparse.eye(first), None], [rows[1], None, sparse.eye(second)]]
    left.append([None, sparse.eye(first), None])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    primal = clarabel.DefaultSolver(
        sparse.triu(sparse.block_diag(curvature), format="csc"),
        np.concatenate([*linear, np.zeros(second)]),
        -sparse.bmat(left, format="csc"),
        -np.concatenate([*limits, np.zeros(first)]),
        [clarabel.NonnegativeConeT(2 * first + second)],
        settings,
    ).solve()

    assert evaluate(problem.dual, best) == pytest.approx(primal.obj_val, abs=1e-4)
    assert evaluate(problem.plane, best) == pytest.approx(primal.x[:size], abs=2e-4)
    assert evaluate(problem.slack, best) == pytest.approx(primal.x[-second:], abs=1e-3)
    assert np.abs(primal.x[:size]).max() > 0.02, "A plane of zeros must not earn the marks."


def test_the_four_shapes_lead_to_the_four_verdicts():
    rng = np.random.default_rng(0)
    # The last two shapes can each give either of the last two verdicts.
    shapes = [*comparison.SHAPES, *comparison.SHAPES[2:]]
    datasets = {str(k): comparison.draw_dataset(rng, shape) for k, shape in enumerate(shapes)}
    results = compare(comparison.draw_models(rng), datasets, cv=comparison.FOLDS, progress=False)
    first, second, *rest = comparison.verdicts(results, 2)["verdict"]
    assert (first, second) == ("better", "worse")
    assert set(rest) == {"no useful gain", "too little data"}


def test_no_order_of_the_shapes_is_worth_guessing():
    rng = np.random.default_rng(0)
    orders = Counter(tuple(comparison.draw_shapes(rng)) for _ in range(2000))
    assert max(orders.values()) / orders.total() < 0.02


def test_chapters_are_numbered_across_parts(tmp_path, monkeypatch):
    (tmp_path / "book").symlink_to(documents.ROOT / "book")
    (tmp_path / "_toc.yml").write_text(
        "parts:\n"
        "- chapters: [{file: book/brief}]\n"
        "- {numbered: 1, chapters: [{file: book/margins}, {file: book/kernels}]}\n"
        "- {numbered: 1, chapters: [{file: book/comparing}]}\n"
    )
    monkeypatch.setattr(documents, "ROOT", tmp_path)
    assert documents.chapter("comparing") == "Chapter 3, *How we compare models*"
