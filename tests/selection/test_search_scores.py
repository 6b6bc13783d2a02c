"""The scores that TwinSearchCV computes for all candidates at once, against scikit-learn's own."""

import pickle
import warnings
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import fbeta_score, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale

from tests.selection.searches import FOLDS, PAIR, assert_same_scores, piped, sample
from twinlib import LSTWSVM, TSVR, EpsilonTSVR, TwinSearchCV, g_mean_score, g_mean_scorer
from twinlib.selection.search import shared_fit
from twinlib.selection.search.fold import FoldSearch
from twinlib.selection.search.formulas import FOR_CLASSIFIERS, FOR_REGRESSORS

SCORERS = {name: g_mean_scorer if name == "g_mean" else name for name in FOR_CLASSIFIERS}
# The smallest c1 predicts one class, or nearly. None gives parallel planes, whose values tie.
GRID = {"c1": [1e-4, 0.4, 3], "c2": [0.7]}
ROWS = np.arange(150)


def both(model, grid, X, y, weights=None, **options):
    params = {} if weights is None else {"sample_weight": weights}
    with warnings.catch_warnings(action="ignore"):
        return [
            kind(model, grid, refit=False, **options).fit(X, y, **params)
            for kind in (TwinSearchCV, GridSearchCV)
        ]


@pytest.fixture
def scorer_calls(monkeypatch):
    calls, call = Counter(), FoldSearch._call_scorer

    def counted(self, key, *arguments):
        calls[key] += 1
        call(self, key, *arguments)

    monkeypatch.setattr(FoldSearch, "_call_scorer", counted)
    return calls


def labelled(names):
    """Return rows of which many are repeated, so that decision values tie across classes."""
    X, y = sample("vehicle")
    X[120:] = X[100:130]
    return scale(X), np.array(names)[np.unique(y, return_inverse=True)[1]]


@pytest.mark.parametrize("weights", [None, ROWS % 4 / 3], ids=["equal", "weighted"])
@pytest.mark.parametrize(
    "names", [[0, 0, 0, 1], [1, 2, 2, 2], [True, False] * 2, list("abab"), [3, 1, 2, 0]], ids=str
)
def test_every_formula_gives_the_scorers_value(names, weights, scorer_calls):
    options = {"scoring": SCORERS, "cv": [(ROWS[:100], ROWS[100:])]}
    ours, theirs = both(LSTWSVM(), GRID, *labelled(names), weights, **options)
    # Beside ROC AUC, GridSearchCV reuses its decision values, whichever label is positive.
    options["scoring"] = {"average_precision": "average_precision"}
    alone = both(LSTWSVM(), GRID, *labelled(names), weights, **options)[1]
    theirs.cv_results_.update(alone.cv_results_)
    assert_same_scores(ours, theirs)
    # Scorers ran only to report their errors.
    failed = {name for name in SCORERS if np.isnan(theirs.cv_results_[f"mean_test_{name}"]).all()}
    assert set(scorer_calls) == failed
    assert len(failed) <= 7


@pytest.mark.parametrize("names", [[0, 1, 0, 1], [0, 1, 2, 2]], ids=["two", "three"])
@pytest.mark.parametrize(
    "case", ["one class", "one row", "a row each", "unseen class", "weightless class", "no weight"]
)
def test_awkward_test_rows(names, case):
    X, y = labelled(names)
    train, test, weights = ROWS[:100], ROWS[100:], np.ones(150)
    if case == "one class":
        test = test[y[test] == 1]
    elif case == "one row":
        test = test[:1]
    elif case == "a row each":
        test = test[np.unique(y[test], return_index=True)[1]]
    elif case == "unseen class":
        y[140:] = -5
    else:
        weights[test] = y[test] == 0 if case == "weightless class" else 0
    assert_same_scores(*both(LSTWSVM(), GRID, X, y, weights, scoring=SCORERS, cv=[(train, test)]))


@pytest.mark.parametrize("names", [[0, 1, 0, 1], [0, 1, 2, 2]], ids=["two", "three"])
def test_names_without_a_formula(names, scorer_calls):
    scorers = ["adjusted_rand_score", "v_measure_score", "neg_mean_absolute_error"]
    ours, theirs = both(LSTWSVM(), GRID, *labelled(names), scoring=scorers, cv=FOLDS)
    assert_same_scores(ours, theirs)
    assert scorer_calls == dict.fromkeys(scorers, 9)


def test_a_copy_of_the_g_mean_scorer_keeps_its_formula(scorer_calls):
    search = TwinSearchCV(LSTWSVM(), GRID, scoring=g_mean_scorer)
    for copy in clone(search), pickle.loads(pickle.dumps(search)):
        assert copy.fit(*sample("bupa")).best_score_ > 0.5
    assert not scorer_calls


def test_an_undefined_score_warns():
    X, y = labelled([0, 0, 0, 1])
    search = TwinSearchCV(LSTWSVM(class_weight={1: 0.001}), {"c1": [1]}, scoring="precision")
    with pytest.warns(UndefinedMetricWarning, match="Precision is ill-defined"):
        assert search.fit(X, y).best_score_ == 0


@pytest.mark.parametrize("weights", [None, ROWS % 4 / 3], ids=["equal", "weighted"])
@pytest.mark.parametrize(
    "model", [TSVR(tol=1e-10), EpsilonTSVR(kernel="rbf", n_landmarks=20, tol=1e-10)], ids=repr
)
def test_regressors(model, weights, scorer_calls):
    X, y = sample("concrete")
    names = [*FOR_REGRESSORS, "neg_median_absolute_error"]
    scorers = {name: name for name in names} | {"own": None}
    assert_same_scores(*both(model, {"c1": PAIR}, scale(X), y, weights, scoring=scorers, cv=3))
    assert set(scorer_calls) == {"neg_median_absolute_error"}


def test_r2_of_constant_rows_and_of_one_row():
    X, y = sample("concrete")
    y[140:] = 30
    cv = [(ROWS[:100], ROWS[140:]), (ROWS[:100], [100])]
    assert_same_scores(*both(TSVR(), {"c1": PAIR}, scale(X), y, cv=cv))


@pytest.mark.parametrize(
    "scorer",
    [
        make_scorer(fbeta_score, beta=2, pos_label="a"),
        make_scorer(roc_auc_score, response_method="decision_function", max_fpr=0.3),
        make_scorer(g_mean_score, greater_is_better=False),
    ],
    ids=["predict", "decision_function", "negated"],
)
def test_a_made_scorer_needs_no_fitted_candidate(scorer, monkeypatch):
    monkeypatch.setattr(shared_fit.SharedFit, "models", None)
    grid = {f"model__{name}": values for name, values in GRID.items()}
    ours, theirs = both(piped(LSTWSVM()), grid, *labelled(list("abab")), scoring=scorer, cv=FOLDS)
    assert_same_scores(ours, theirs)
    assert np.isfinite(ours.cv_results_["mean_test_score"]).all()


def test_a_metric_is_not_known_by_its_name():
    def accuracy_score(y_true, y_pred):
        return 7.0

    search = TwinSearchCV(LSTWSVM(), GRID, scoring=make_scorer(accuracy_score))
    assert search.fit(*sample("bupa")).best_score_ == 7


def test_candidates_in_several_groups(monkeypatch):
    monkeypatch.setattr(shared_fit, "_DECISION_VALUES", 500)
    options = {"scoring": ["f1_macro", "average_precision", "top_k_accuracy"], "cv": FOLDS}
    grid = GRID | {"rule": ["raw", "signed", "distance"]}
    assert_same_scores(*both(LSTWSVM(), grid, *labelled([0, 1, 2, 3]), **options))


def test_g_mean_by_hand():
    truth, guess = list("aabbbbcc"), list("abbbbacc")
    assert_allclose(g_mean_score(truth, guess), (1 / 2 * 3 / 4) ** (1 / 3))
    assert_allclose(g_mean_score(truth, guess, sample_weight=[3, 1, 1, 1, 1, 1, 0, 0]), 3 / 4)
    assert g_mean_score(truth, list("aabbbbbb")) == 0
