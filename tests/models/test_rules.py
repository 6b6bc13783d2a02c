"""The hinge models' default rule is right on far rows, and still solves crossing classes."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC, LinearSVC

from tests.cases import HINGE, VARIANTS, assert_close, blobs, default
from twinlib import GEPSVM, MBLSSVM, TWSVM, datasets


@pytest.mark.parametrize("data", ["ionosphere", "wdbc", "sonar", "german"])
def test_rows_far_out_on_their_own_side_keep_their_class(data):
    X, y = datasets.load(data)
    y = y == y[0]
    X, far, y, truth = train_test_split(scale(X), y, test_size=0.35, stratify=y, random_state=0)
    far += 3 * np.where(truth, 1, -1)[:, None] * (X[y].mean(axis=0) - X[~y].mean(axis=0))
    goal = LinearSVC().fit(X, y).score(far, truth) - 0.03
    for name in [*HINGE, *VARIANTS[:-1]]:
        model = default(name).fit(X, y)
        assert model.rule_ == "signed"
        assert model.score(far, truth) >= goal, name


def test_crossing_classes_get_the_raw_rule_unless_another_is_asked_for():
    scores = []
    for seed in range(10):
        X, y = datasets.make_cross_planes(random_state=seed)
        model, signed = TWSVM(c1=0.01).fit(X, y), TWSVM(c1=0.01, rule="signed").fit(X, y)
        assert (model.rule_, signed.rule_) == ("raw", "signed")
        scores.append([model.score(X, y), signed.score(X, y)])
    by_default, by_sign = np.mean(scores, axis=0)
    assert by_default > 0.9
    assert by_sign < 0.7


@pytest.mark.parametrize(("weight", "rule"), [(1e-3, "signed"), (20, "raw")])
@pytest.mark.parametrize("n_rows", [200, 10_000], ids=["all rows", "a sample"])
def test_the_default_rule_is_chosen_by_weight_and_not_by_count(weight, rule, n_rows):
    """Beyond the crossing, where only the raw rule is right, rows are light or few."""
    n_beyond = n_rows // 2 if weight < 1 else n_rows // 50
    along = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    along[:n_beyond] *= -1
    y = np.arange(n_rows) % 2
    X, weights = np.c_[along, along * (2 * y - 1)], np.where(along < 0, weight, 1) / 100
    model = TWSVM(c1=0.01, ridge=1e-3).fit(X, y, weights)
    raw, signed = (
        clone(model).set_params(rule=each).fit(X, y, weights).predict(X) == y
        for each in ["raw", "signed"]
    )
    by_weight = np.average(raw, weights=weights) - np.average(signed, weights=weights)
    assert (by_weight > 0.05) == (rule == "raw") != (raw.mean() - signed.mean() > 0.05)
    assert model.rule_ == rule


def test_mblssvm_is_right_on_the_clearest_rows_of_spambase():
    X, y = datasets.load("spambase")
    order = np.random.default_rng(0).permutation(len(y))[:2500]
    X, test, y, truth = train_test_split(scale(X[order]), y[order], train_size=600, shuffle=False)
    svc = SVC(kernel="linear").fit(X, y)
    margins = np.abs(svc.decision_function(test))
    clear = (margins > np.quantile(margins, 0.9)) & (svc.predict(test) == truth)
    assert MBLSSVM().fit(X, y).score(test[clear], truth[clear]) == 1
    assert MBLSSVM(rule="raw").fit(X, y).score(test[clear], truth[clear]) < 0.95


def test_the_signed_rule_orients_an_eigenvector():
    X, y = blobs(200, spread=0.3)
    model = GEPSVM(rule="signed").fit(X, y)
    assert_close(model.decision_function(X), model.plane_values(X).sum(axis=1), 1e-12)
    assert model.score(X, y) > 0.95
