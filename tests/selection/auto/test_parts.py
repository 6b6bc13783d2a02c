"""AutoTwinSVM's shortcuts, each against the slow way of getting the same answer."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist, squareform
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.feature_selection import f_classif
from sklearn.model_selection import LeaveOneOut, cross_val_score

from tests.cases import assert_close
from twinlib import AutoTwinSVM
from twinlib.selection.auto.calibration import Calibration, calibrate
from twinlib.selection.auto.encoding import cross_fit, encode, one_hot
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.relevance import _gradient, learn_relevance, screen


def test_the_relevance_gradient_is_that_of_the_marginal_likelihood():
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(25, 3)), np.arange(25) % 2
    distances = np.array([pdist(X[:, [j]], "cityblock") for j in range(3)])
    targets = codes - codes.mean()

    def likelihood(logs):
        covariance = np.exp(-squareform(np.exp(logs[:3]) @ distances)) + 1
        covariance += np.exp(logs[3]) * np.eye(25)
        scale = targets @ np.linalg.solve(covariance, targets) / 25
        return multivariate_normal.logpdf(targets, cov=scale * covariance)

    logs = rng.normal(size=4)
    gradient = _gradient(distances, codes, np.exp(logs[:3]), np.exp(logs[3]))
    assert_close(gradient, approx_fprime(logs, likelihood, 1e-6), 1e-4)


def test_the_screen_keeps_the_columns_that_an_f_test_ranks_first():
    rng, codes = np.random.default_rng(0), np.arange(600) % 3
    X = rng.normal(size=(600, 50)) + np.outer(codes, np.arange(50) < 8) * rng.uniform(0.5, 1, 50)
    rows = Observations(X, codes, np.ones(600), np.arange(600))
    assert screen(rows, 50).tolist() == list(range(8))
    assert set(screen(rows, 4)) == set(f_classif(X, codes)[1].argsort()[:4])


def test_the_relevance_distances_are_the_mean_over_all_the_batches():
    X = np.random.default_rng(0).lognormal(size=(2000, 2))
    rows = Observations(X, np.arange(2000) % 2, np.ones(2000), np.arange(2000))
    drawn = []

    class Recorded(Observations):
        def draw(self, count, rng):
            drawn.append(super().draw(count, rng))
            return drawn[-1]

    found = learn_relevance(Recorded(**vars(rows)), np.arange(2), np.random.default_rng(0))
    means = [[pdist(X[batch][:, [j]]).mean() for j in range(2)] for batch in drawn[::2]]
    assert_close(found.distances, np.mean(means, axis=0), 1e-12)


@pytest.mark.parametrize("mix", [False, True])
def test_calibration_recovers_the_probabilities_that_made_the_labels(mix):
    rng = np.random.default_rng(0)
    scores = rng.uniform(-0.2, 1, (3, 20_000))
    truth = Calibration(2.0, np.array([0.5, 0, -1]), 0.6, mix * rng.normal(size=(3, 3)))
    expected = softmax(truth.logits(scores), axis=0)
    codes = (rng.random(20_000) > expected.cumsum(axis=0)).sum(axis=0)
    found = calibrate(scores, codes, np.ones(20_000), mix)[0]
    assert np.abs(softmax(found.logits(scores), axis=0) - expected).mean() < 0.01


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_rows_target_encoding_is_the_smoothed_frequencies_in_the_other_folds(n_classes):
    rng = np.random.default_rng(0)
    X, codes = rng.integers(12, size=(90, 1)) * 1.0, np.sort(np.arange(90) % n_classes)
    weights = (np.arange(90) % 3 + 1) / 2
    rows, indicators = Observations(X, codes, weights, np.arange(90) // 3), one_hot(X, 0)
    encoded, lookups = cross_fit(rows, [indicators], rows.groups % 5)
    targets = encoded[:, indicators["table"].shape[1] :]
    for i in range(90):
        others = weights * (rows.groups % 5 != rows.groups[i] % 5)
        usual = (np.bincount(codes, others) + 1) / (others.sum() + n_classes)
        counts = np.bincount(codes, others * (X[:, 0] == X[i, 0]))
        expected = (counts + usual) / (counts.sum() + 1) - usual
        assert_close(targets[i], expected[n_classes == 2 :], 1e-12)
    assert not encode(np.array([[99.0]]), lookups).any()


def test_on_wide_rows_the_shared_centre_does_not_give_the_label_away():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(60, 2000)) + 0.15 * rng.normal(size=(3, 2000))[y]
    model = AutoTwinSVM().fit(X, y)
    twin, rows = clone(model.best_estimator_), model.scaler_.transform(X)
    refits = cross_val_score(twin, rows, y, cv=LeaveOneOut())
    assert refits.mean() > 0.7
    assert model.best_score_ == pytest.approx(refits.mean(), abs=0.05)
