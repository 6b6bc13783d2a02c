import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from twinlib.experiments import judge

ENDS = ["low", "high"]


def test_each_kind_of_comparison_gets_its_interval_at_bonferronis_level(results_of):
    a, b = np.random.default_rng(0).uniform(size=(2, 6, 5))
    table = judge(
        {
            "sets": (results_of({"a": a, "b": b}), "a", "b"),
            "folds": (results_of({"a": a[:1], "b": b[:1]}), "a", "b"),
            "draws": a[0] - b[0],
        }
    )
    over_sets = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1)).confidence_interval(1 - 0.05 / 3)
    plain = np.array(stats.ttest_rel(a[0], b[0]).confidence_interval(1 - 0.05 / 3))
    # Shared training rows widen the folds' interval by sqrt(1 + 5 * 20 / 80) = 1.5.
    widened = plain.mean() + 1.5 * (plain - plain.mean())
    assert_allclose(table[ENDS] / 100, [over_sets, widened, plain], atol=1e-9)


def test_a_small_gain_is_told_from_an_unknown_one():
    wobble = np.array([-1, 1] * 4)
    gaps = {
        "better": 0.005 + wobble / 1000,
        "worse": -0.005 + wobble / 1000,
        "no useful gain": wobble / 1000,
        "too little data": wobble / 10,
    }
    assert list(judge(gaps)["verdict"]) == list(gaps)
    assert judge(gaps, useful=20).loc["too little data", "verdict"] == "no useful gain"
    assert_allclose(judge(gaps, unit=1)[ENDS] * 100, judge(gaps)[ENDS])


@pytest.mark.parametrize("gaps", [[0.1], [0.1, np.nan], [[0.1, 0.2]], ()])
def test_unusable_gaps_are_refused_by_name(gaps):
    with pytest.raises(ValueError, match="'mine' needs"):
        judge({"mine": gaps})


def test_levels_of_noise_are_not_pooled(results_of):
    results = results_of(dict(zip("ab", np.ones((2, 3, 5)), strict=True)))
    both = pd.concat([results.assign(noise="clean"), results.assign(noise="noisy")])
    with pytest.raises(ValueError, match="several levels"):
        judge({"mine": (both, "a", "b")})
