import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from twinlib.experiments import (
    friedman_test,
    gaps_by_dataset,
    mean_gap,
    plot_critical_difference,
    rank_tests,
    win_tie_loss,
)

STEPS = np.arange(1, 9) / 100
ORDERED = {"worst": 0.5 - STEPS, "best": 0.5 + STEPS, "middle": np.full(8, 0.5)}


def test_a_unanimous_order_gives_the_textbook_values(results_of):
    ranks, friedman_p, wilcoxon_p = rank_tests(results_of(ORDERED))
    assert ranks.to_dict() == {"worst": 3, "best": 1, "middle": 2}
    # Friedman's statistic is n(k - 1) = 16, and a chi-square with 2 degrees has tail exp(-x / 2).
    assert friedman_p == pytest.approx(np.exp(-8))
    assert_allclose(wilcoxon_p, np.where(np.eye(3), 1, 3 * 2 / 2**8))


def test_holm_steps_down_and_pairs_keep_their_names(results_of):
    scores = ORDERED | {"middle": 0.5 + STEPS * [1.5, 1.5, 0, 0, 0, 0, 0, 0]}
    p = rank_tests(results_of(scores)).wilcoxon_p
    # Only the two smallest differences go against "best": 5 of 256 sign patterns are as extreme.
    assert p.loc["best", "middle"] == pytest.approx(2 * 5 / 256)
    assert p.loc["worst", "middle"] == pytest.approx(3 * 2 / 256)


@pytest.mark.filterwarnings("ignore:.*(normal approximation|Exact p-value)")
def test_rounding_does_not_break_a_tie(results_of):
    folds = {"a": [0.1, 0.2, 0.3], "b": [0.3, 0.2, 0.1], "c": [0.2, 0.2, 0.2]}
    ranks, friedman_p, wilcoxon_p = rank_tests(results_of({k: [v] * 4 for k, v in folds.items()}))
    assert list(ranks) == [2, 2, 2]
    assert friedman_p == 1
    assert_allclose(wilcoxon_p, 1)


def test_two_models_get_only_wilcoxons_test(results_of):
    tests = rank_tests(results_of({name: ORDERED[name] for name in ("best", "worst")}))
    assert np.isnan(tests.friedman_p)
    assert tests.wilcoxon_p.loc["best", "worst"] == pytest.approx(2 / 256)


@pytest.mark.parametrize("unit", [1, 100, 3, 7e12, 1e-9])
def test_wilcoxons_ties_do_not_depend_on_the_unit(results_of, unit):
    a, b = np.array([[80, 81, 81, 93, 74, 82, 71, 80], [82, 82, 82, 95, 75, 84, 70, 81]]) / unit
    # Only one of the five differences of 1 goes against b: 6 of 256 patterns, on each side.
    assert rank_tests(results_of({"a": a, "b": b})).wilcoxon_p.loc["a", "b"] == 12 / 256


@pytest.mark.filterwarnings("ignore:.*(normal approximation|Exact p-value)")
@pytest.mark.parametrize("n_sets", [14, 30, 60])
def test_wilcoxon_on_many_sets_is_scipys_on_whole_numbers(results_of, n_sets):
    a, b = np.random.default_rng(0).integers(80, 86, (2, n_sets))
    p = rank_tests(results_of({"a": a / 97, "b": b / 97})).wilcoxon_p.loc["a", "b"]
    assert p == pytest.approx(stats.wilcoxon(a, b, zero_method="zsplit").pvalue)


def test_wilcoxon_on_thirteen_tied_sets_is_the_permutation_test(results_of):
    a, b = np.random.default_rng(1).integers(80, 84, (2, 13))
    ranks = np.sign(a - b) * stats.rankdata(abs(a - b))
    exact = stats.permutation_test([ranks], np.sum, permutation_type="samples", n_resamples=np.inf)
    p = rank_tests(results_of({"a": a / 97, "b": b / 97})).wilcoxon_p.loc["a", "b"]
    assert (a == b).any()
    assert p == pytest.approx(exact.pvalue)


def test_means_that_straddle_a_last_digit_are_tied(results_of):
    edge = 0.12345678905
    results = results_of({"a": [edge - 1e-16, 0.5], "b": [edge + 1e-16, 0.5]})
    assert list(rank_tests(results).mean_ranks) == [1.5, 1.5]


# The ranks in Table 6 of Demšar (2006): four versions of C4.5 on 14 data sets.
DEMSAR = {
    "C4.5": [4, 1, 4, 4, 4, 1, 3, 2.5, 4, 2.5, 4, 3, 4, 3],
    "m": [3, 2, 1, 1, 2, 2.5, 2, 2.5, 3, 2.5, 2.5, 2, 1, 1],
    "cf": [2, 3, 2, 3, 3, 4, 4, 4, 2, 2.5, 1, 4, 2, 4],
    "m+cf": [1, 4, 3, 2, 1, 2.5, 1, 1, 1, 2.5, 2.5, 1, 3, 2],
}


@pytest.fixture
def demsar(results_of):
    return results_of({name: 1 / np.array(ranks) for name, ranks in DEMSAR.items()})


def test_friedman_and_nemenyi_match_demsars_example(demsar):
    found = friedman_test(demsar, correct_ties=False)
    assert list(rank_tests(demsar).mean_ranks.round(3)) == [3.143, 2.000, 2.893, 1.964]
    assert_allclose(
        [found.chi2, found.f, found.f_critical, found.critical_difference],
        [9.28, 3.69, 2.85, 1.25],
        atol=0.005,
    )
    assert round(friedman_test(demsar, alpha=0.1).critical_difference, 2) == 1.12
    assert found.f_p == pytest.approx(stats.f.sf(3.69, 3, 39), rel=0.01)


def test_friedman_with_ties_is_scipys(demsar):
    assert_allclose(friedman_test(demsar)[:2], stats.friedmanchisquare(*DEMSAR.values()))


def test_a_unanimous_order_has_an_infinite_f(results_of):
    assert friedman_test(results_of(ORDERED))[2:4] == (np.inf, 0)


def test_wins_ties_and_losses_are_counted_for_the_named_model(demsar):
    table = win_tie_loss(demsar, "m")
    assert table.loc["C4.5", ["win", "tie", "loss"]].tolist() == [10, 2, 2]
    assert table.loc["C4.5", "p"] == pytest.approx(stats.binomtest(11, 14).pvalue)
    assert list(table.index) == ["C4.5", "cf", "m+cf"]


@pytest.mark.parametrize("column", ["fit_time", "RMSE"])
def test_the_lowest_time_or_error_ranks_first(results_of, column):
    results = results_of(ORDERED).eval("fit_time = score\nRMSE = score\nneg_RMSE = -score")
    assert rank_tests(results, column).mean_ranks["worst"] == 1
    assert list(win_tie_loss(results, "worst", column)["win"]) == [8, 8]


@pytest.mark.parametrize(
    ("scores", "call", "message"),
    [
        ({"a": [0.1, 0.2], "b": [0.1]}, rank_tests, "'b' has no score on 'set 1'"),
        ({"a": [0.1], "b": [0.2]}, rank_tests, "two models and two data sets"),
        ({"a": [0.1, 0.2], "b": [0.1]}, lambda r: mean_gap(r, "a", "b"), "no score"),
        ({"a": [0.1], "b": [0.2]}, lambda r: mean_gap(r, "a", "b"), "two data sets"),
        ({"a": [0.1], "b": [0.2]}, lambda r: gaps_by_dataset(r, "a", "b"), "two folds"),
        (ORDERED, lambda r: win_tie_loss(r, "c"), "no model 'c'"),
        (ORDERED, lambda r: rank_tests(r, "f1"), "lack the columns"),
        (ORDERED, lambda r: plot_critical_difference(r, test="t"), "test must"),
        (ORDERED, lambda r: mean_gap(r, "best", "c"), "no model 'c'"),
        (ORDERED, lambda r: mean_gap(r, "best", "worst", level=95), "level must"),
        (ORDERED, lambda r: plot_critical_difference(r, alpha=5), "alpha must"),
    ],
)
def test_bad_input_is_named(results_of, scores, call, message):
    with pytest.raises(ValueError, match=message):
        call(results_of(scores))
