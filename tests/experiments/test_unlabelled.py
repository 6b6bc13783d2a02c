import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.semi_supervised import LabelSpreading
from sklearn.svm import SVC

from twinlib import LSTWSVM, LapTSVM, datasets
from twinlib.experiments import LabelNoise, Outliers, compare

X, y = datasets.load("wine")
HIDDEN = np.arange(len(y)) % 3 > 0
y = np.where(HIDDEN, -1, y)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


class Counting(ClassifierMixin, BaseEstimator):
    """Its score is the number of unlabelled rows in training, if the test rows have none."""

    def __init__(self, unlabelled_label=-1, dial=0):
        self.unlabelled_label, self.dial = unlabelled_label, dial

    def fit(self, X, y):
        self.count_ = np.sum(np.asarray(y) == self.unlabelled_label)
        assert self.count_ == HIDDEN.sum()
        return self

    def score(self, X, y):
        assert self.unlabelled_label not in list(y)
        return self.count_


def run(models, data=(X, y), **settings):
    return compare(models, {"data": data}, **{"cv": 3, "progress": False} | settings)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"protocol": "best-on-grid"},
        {"cv": KFold(3), "inner_cv": KFold(2, shuffle=True, random_state=0)},
        {"cv": [(np.arange(100), np.arange(100, 178))]},
        {"cv": PredefinedSplit(np.arange(178) % 2)},
        {"noise": LabelNoise(0.5)},
    ],
)
def test_unlabelled_rows_are_in_every_training_fold_and_in_no_score(settings):
    results = run({"a": (Counting(), {"dial": [1, 2]})}, scoring=None, **settings)
    assert set(results["score"]) == {HIDDEN.sum()}
    assert set(results["n_train"] + results["n_test"]) == {(~HIDDEN).sum()}


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, sparse.csr_array, np.ndarray.tolist])
def test_noise_leaves_the_unlabelled_rows_of_any_table(table):
    models = {"a": make_pipeline(MaxAbsScaler(), Counting("?"))}
    labels = np.where(HIDDEN, "?", y.astype(str))
    noise = LabelNoise(0.2) if table is sparse.csr_array else Outliers(0.2)
    results = run(models, (table(X), labels), scoring=None, scaler=None, noise=noise)
    assert set(results["score"]) == {HIDDEN.sum()}


def with_labels_hidden(model, **settings):
    def accuracy(fitted, X, y):
        return 0 if isinstance(fitted[-1], Counting) else fitted.score(X, y)

    results = run({"a": Counting(), "rival": model}, scoring=accuracy, **settings)
    return results.query("model == 'rival'")["score"]


@pytest.mark.parametrize("protocol", ["nested", "best-on-grid"])
@pytest.mark.parametrize("rival", [(SVC(), {"C": [0.1, 1]}), (LSTWSVM(), {"c1": [0.1, 1]})])
def test_a_supervised_rival_scores_as_on_the_labelled_rows_alone(rival, protocol):
    expected = run({"rival": rival}, (X[~HIDDEN], y[~HIDDEN]), protocol=protocol)
    assert_allclose(with_labels_hidden(rival, protocol=protocol), expected["score"])


def test_label_spreading_gets_the_unlabelled_rows():
    model = make_pipeline(MaxAbsScaler(), LabelSpreading(gamma=100))
    known, expected = np.flatnonzero(~HIDDEN), []
    for _, test in FOLDS.split(known, y[known]):
        test = known[test]
        model.fit(np.delete(X, test, axis=0), np.delete(y, test))
        expected.append(model.score(X[test], y[test]))
    assert_allclose(with_labels_hidden(model, scaler=None), expected)


def test_a_twin_model_is_tuned_with_each_unlabelled_row_once():
    model, grid = LapTSVM(unlabelled_label=-1), {"c3": [0.001, 0.1, 10]}
    rows, known, hidden = (
        MaxAbsScaler().fit_transform(X),
        np.flatnonzero(~HIDDEN),
        np.flatnonzero(HIDDEN),
    )
    folds = [
        (np.r_[known[train], hidden], known[test]) for train, test in FOLDS.split(known, y[known])
    ]
    search = GridSearchCV(model, grid, cv=folds).fit(rows, y)
    results = run({"a": (model, grid)}, (rows, y), protocol="best-on-grid", scaler=None)
    assert results["params"][0] == search.best_params_
    assert results["score"].mean() == pytest.approx(search.best_score_)


def test_numbered_classes_may_have_a_word_for_no_label():
    def models(label):
        return {
            "a": (LapTSVM(unlabelled_label=label), {"c3": [0.1, 1]}),
            "b": (SVC(), {"C": [1, 2]}),
        }

    worded = np.where(HIDDEN, "?", y.astype(object))
    assert_allclose(run(models("?"), (X, worded))["score"], run(models(-1))["score"])


def test_minus_one_is_a_class_unless_a_model_says_otherwise():
    assert run({"a": SVC()})["n_test"].sum() == len(y)


@pytest.mark.parametrize(
    ("models", "settings", "message"),
    [
        ({"a": Counting(), "b": Counting(0)}, {}, "must agree"),
        ({"a": Counting(0), "b": LabelSpreading()}, {}, "'b' needs -1"),
        ({"a": (Counting(), {"unlabelled_label": [0]})}, {}, "not its grid"),
        ({"a": Counting()}, {"data": (X[HIDDEN], y[HIDDEN])}, "no labelled rows"),
        ({"a": Counting()}, {"cv": [([0, 3], [1, 2])]}, "no labelled rows"),
    ],
)
def test_bad_input_is_named(models, settings, message):
    with pytest.raises(ValueError, match=message):
        run(models, **settings)
