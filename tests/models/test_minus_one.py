"""LapTSVM takes scikit-learn's −1 as unlabelled, in every place that reads labels."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from tests.cases import assert_close
from twinlib import LapTSVM, TwinSearchCV
from twinlib.experiments import compare
from twinlib.plotting.fitted import margins

X, TRUTH = make_moons(120, noise=0.07, random_state=0)
y = np.where(np.arange(120) < 24, TRUTH, -1)
BY_DEFAULT, TOLD = LapTSVM(kernel="rbf"), LapTSVM(kernel="rbf", unlabelled_label=-1)


@pytest.mark.parametrize(
    "labels",
    [
        y,
        y.astype(float),
        y.tolist(),
        pd.Series(y, dtype="category"),
        pd.Series(y, dtype="Int64"),
        [["a", "b", -1][k] for k in y],
        np.array(["a", "b", -1])[y],
    ],
    ids=["integers", "floats", "list", "categories", "nullable", "mixed", "text"],
)
def test_minus_one_beside_two_other_labels_is_no_class(labels):
    model, told = clone(BY_DEFAULT).fit(X, labels), clone(TOLD).fit(X, y)
    assert len(model.classes_) == 2
    assert_close(model.decision_function(X), told.decision_function(X), 0)
    assert model.score(X, labels) == np.mean(told.predict(X[:24]) == y[:24])
    assert len(margins(model, X, labels, None)[0]) == 24
    assert model.unlabelled_label is None


def test_plus_and_minus_one_are_two_classes():
    signs = 2 * TRUTH - 1
    model = clone(BY_DEFAULT).fit(X, y).fit(X, signs)
    assert model.classes_.tolist() == [-1, 1]
    assert model.score(X, -signs) == np.mean(model.predict(X) == -signs) < 0.1
    assert compare({"a": model}, {"moons": (X, signs)}, progress=False)["n_test"].sum() == 120


def test_rows_that_are_scored_may_lack_a_class():
    search = TwinSearchCV(BY_DEFAULT, {"c3": [0.1]}, cv=2).fit(X, y)
    expected = np.mean(search.predict(X[y == 0]) == 0)
    assert search.score(X[y < 1], y[y < 1]) == expected
    assert search.best_estimator_.score(X[y < 1], y[y < 1]) == expected


def test_a_model_that_has_minus_one_among_its_classes_scores_it():
    model = LapTSVM(kernel="rbf", unlabelled_label=np.nan).fit(X, y)
    stored = pickle.loads(pickle.dumps(model.set_params(unlabelled_label=None)))  # as old files are
    assert stored.classes_.tolist() == [-1, 0, 1]
    assert stored.score(X, y) == np.mean(stored.predict(X) == y) > 0.5


def test_a_search_keeps_the_rows_out_of_its_scores():
    def means(model):
        pipeline, grid = make_pipeline(StandardScaler(), model), {"laptsvm__c3": [0, 0.1, 30]}
        search = TwinSearchCV(pipeline, grid, cv=3, scoring="f1").fit(X, y)
        return search.cv_results_["mean_test_score"]

    assert_close(means(BY_DEFAULT), means(TOLD), 0)


def test_a_comparison_decides_for_each_data_set():
    def run(model):
        models = {"twin": (make_pipeline(model), {"laptsvm__c3": [0, 0.1]}), "SVC": SVC()}
        return compare(models, {"few": (X, y), "all": (X, TRUTH)}, cv=3, progress=False)

    found, columns = run(BY_DEFAULT), ["score", "n_train", "n_test"]
    assert found[columns].equals(run(TOLD)[columns])
    assert found["n_test"].sum() == 2 * (24 + 120)


def test_a_fold_with_one_class_does_not_learn_the_marker_as_the_other():
    cv = [(np.flatnonzero(y == 1), np.flatnonzero(y == 0))]
    with pytest.raises(ValueError, match="fewer than two classes to train on"):
        TwinSearchCV(BY_DEFAULT, {"c3": [0.1]}, cv=cv).fit(X, y)
    with pytest.raises(ValueError, match="fewer than two classes to train on"):
        compare({"a": BY_DEFAULT}, {"moons": (X, y)}, cv=cv, progress=False)
