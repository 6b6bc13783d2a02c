"""Whatever is overridden, TwinSearchCV gives GridSearchCV's scores, and says when it fell back."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import sklearn
from scipy.special import softmax
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import twinlib
from tests.selection.searches import PAIR, assert_same_search, piped, sample
from twinlib import LSTWSVM, TBSVM, TSVR, Plane, SearchFallbackWarning, Term, TwinSearchCV
from twinlib.selection.search import shared_fit
from twinlib.selection.search.formulas import FOR_CLASSIFIERS


def fit(self, X, y):
    return LSTWSVM.fit(self, X[::3], y[::3])


def predict(self, X):
    return LSTWSVM.predict(self, X[:, ::-1])


def decision_function(self, X):
    return -LSTWSVM.decision_function(self, X)


def score(self, X, y):
    return self.c1


def set_params(self, **params):
    return LSTWSVM.set_params(self, **params, c3=500 * params.get("c1", 1))


def _training_set(self, X, y, sample_weight):
    return LSTWSVM._training_set(self, X, y, 1 + 20 * self.c1 * (y == y[0]))


def _decide(self, values):
    return values[0]


def _adopt(self, training, fits, recipe):
    LSTWSVM._adopt(self, training, replace(fits, rules=np.array(["signed"])), recipe)
    self._planes.intercept[:] += 0.2


OVERRIDES = {
    method.__name__: method
    for method in (
        fit,
        predict,
        decision_function,
        score,
        set_params,
        _training_set,
        _decide,
        _adopt,
    )
}
OPTIONS = {"scoring": {"own": None, "f1": "f1_macro", "auc": "roc_auc"}, "refit": False}


def assert_falls_back(estimator, grid, reason, **options):
    with pytest.warns(SearchFallbackWarning, match=reason):
        return assert_same_search(estimator, grid, *sample("bupa"), reason=reason, **options)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
@pytest.mark.parametrize("name", OVERRIDES)
@pytest.mark.parametrize("through", ["subclass", "mixin", "grandchild"])
def test_an_override_changes_the_scores_as_in_grid_search(name, through):
    owner = type("Owner", () if through == "mixin" else (LSTWSVM,), {name: OVERRIDES[name]})
    bases = (owner, LSTWSVM) if through == "mixin" else (owner,)
    kind = owner if through == "subclass" else type("Variant", bases, {})
    grid = {"model__c1": PAIR}
    search = assert_falls_back(piped(kind()), grid, f"Owner overrides {name}", **OPTIONS)
    plain = assert_same_search(piped(LSTWSVM()), grid, *sample("bupa"), **OPTIONS)
    columns = [f"mean_test_{key}" for key in OPTIONS["scoring"]]
    assert any((search.cv_results_[c] != plain.cv_results_[c]).any() for c in columns)


def test_a_parameter_that_is_computed_from_another():
    class Tied(LSTWSVM):
        c2 = property(lambda self: 4 * self.c1, lambda self, value: None)

        def __init__(self, c1=1.0):
            self.c1 = c1

    assert_falls_back(Tied(), {"c1": PAIR}, "Tied overrides c2")


def test_a_variant_that_only_describes_and_adds_shares_the_work():
    class Named:
        @property
        def title(self):
            return "a variant"

    class Variant(Named, LSTWSVM):
        c1: float = 0.5
        default_rule = "signed"

        @staticmethod
        def plane(c, ridge):
            return Plane(other=Term(c, -2.0), ridge=ridge)

        def predict_proba(self, X):
            return softmax(self.plane_values(2 * X), axis=1)

        def __sklearn_tags__(self):
            return super().__sklearn_tags__()

    options = {"scoring": ["accuracy", "neg_log_loss"], "refit": False}
    search = assert_same_search(piped(Variant()), {"model__c1": PAIR}, *sample("bupa"), **options)
    assert search.fallback_reason_ is None


def test_what_python_adds_to_a_class_is_no_override():
    class Lazy:  # as a dataclass's docstring is, from Python 3.15
        def __get__(self, instance, owner):
            return "A variant."

    kind = type("Variant", (LSTWSVM,), {"__doc__": Lazy(), "__annotations__": {"c1": float}})
    assert_same_search(kind(), {"c1": PAIR}, *sample("bupa"))


def test_a_hook_on_attributes_is_an_override():
    class Tied(LSTWSVM):
        def __setattr__(self, name, value):
            vars(self).update({name: value}, **({"c3": 500 * value} if name == "c1" else {}))

    assert_falls_back(Tied(), {"c1": PAIR}, "Tied overrides __setattr__")


def test_other_estimators():
    assert_falls_back(piped(LSTWSVM()), {"model": [LSTWSVM(), SVC()]}, "SVC is not a Twin")


def test_a_pipeline_subclass_keeps_its_own_fit():
    class Thinning(Pipeline):
        def fit(self, X, y):
            return super().fit(X[::3], y[::3])

    assert_falls_back(Thinning(piped(LSTWSVM()).steps), {"model__c1": PAIR}, "Thinning is a")


def test_metadata_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        assert_falls_back(LSTWSVM(), {"c1": PAIR}, "metadata routing")


def test_a_search_of_ones_own():
    class FirstOnly(TwinSearchCV):
        def _run_search(self, evaluate_candidates):
            evaluate_candidates([{"c1": 5}])

    with pytest.warns(SearchFallbackWarning, match="FirstOnly overrides _run_search"):
        assert FirstOnly(LSTWSVM(), {"c1": PAIR}).fit(*sample("bupa")).best_params_ == {"c1": 5}


def test_callbacks_see_what_they_see_in_grid_search():
    class Recorder(pytest.importorskip("sklearn.callback").FitCallback):
        def __init__(self):
            self.tasks = []

        def setup(self, estimator, context):
            pass

        teardown = on_fit_task_begin = setup

        def on_fit_task_end(self, estimator, context):
            self.tasks.append(context.task_name)

    found, expected = Recorder(), Recorder()
    GridSearchCV(LSTWSVM(), {"c1": PAIR}, cv=2).set_callbacks(expected).fit(*sample("bupa"))
    search = TwinSearchCV(LSTWSVM(), {"c1": PAIR}, cv=2).set_callbacks(found)
    with pytest.warns(SearchFallbackWarning, match="callbacks"):
        search.fit(*sample("bupa"))
    assert found.tasks == expected.tasks
    assert len(found.tasks) > 4
    assert search.set_callbacks().fit(*sample("bupa")).fallback_reason_ is None


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
def test_only_the_refused_batch_is_fitted_one_at_a_time(monkeypatch):
    alone, fit = [], LSTWSVM.fit
    monkeypatch.setattr(LSTWSVM, "fit", lambda self, *a: alone.append(self.c3) or fit(self, *a))
    X, y = sample("ionosphere")  # one column is constant, so a ridge of 0 is singular
    grid = [{"c3": [0, 1]}, {"c3": [2, 3], "center": [False]}]
    with pytest.warns(FitFailedWarning), pytest.warns(SearchFallbackWarning, match="singular"):
        TwinSearchCV(LSTWSVM(), grid, cv=2, refit=False).fit(X, y)
    assert alone == [0, 1, 0, 1]


@pytest.mark.filterwarnings("ignore:One or more of the test scores")
@pytest.mark.parametrize(
    "grid",
    [
        {"model__c1": [-1, 1, 2]},
        {"model__kernel": ["rbf"], "model__n_landmarks": [1, 10, 20]},
        {"scale": [FunctionTransformer(lambda X: {}["key"]), "passthrough"]},
    ],
    ids=["recipe", "training set", "earlier step"],
)
def test_candidates_that_fail_on_their_own_are_no_fallback(grid):
    with pytest.warns(FitFailedWarning, match="3 fits failed"):
        assert_same_search(piped(LSTWSVM()), grid, *sample("bupa"))


def test_a_batch_that_is_too_large_for_memory(monkeypatch):
    def refuse(training, recipes):
        raise MemoryError("No room.")

    monkeypatch.setattr(shared_fit, "fit", refuse)
    options = {"return_train_score": True, **OPTIONS}
    assert_falls_back(piped(LSTWSVM()), {"model__c1": PAIR}, "MemoryError: No room", **options)


def test_a_search_with_no_room_for_any_fit_raises_a_memory_error(monkeypatch):
    def refuse(*arguments):
        raise MemoryError("No room.")

    monkeypatch.setattr(LSTWSVM, "_training_set", refuse)
    with pytest.raises(MemoryError, match=r"(?s)All the 10 fits failed.*No room"):
        TwinSearchCV(LSTWSVM(), {"c1": PAIR}).fit(*sample("bupa"))


def traced(search, X, y, on_call):
    """Fit, and pass ``on_call`` the frame of each function of the library as it is called."""
    library, before = str(Path(twinlib.__file__).parent), sys.gettrace()

    def trace(frame, event, argument):
        if frame.f_code.co_filename.startswith(library):
            on_call(frame)

    sys.settrace(trace)
    try:
        search.fit(X, y)
    finally:
        sys.settrace(before)


@pytest.mark.parametrize(
    ("model", "data", "scoring", "error_score"),
    [
        (LSTWSVM(), "bupa", ["f1", "roc_auc", "average_precision", "matthews_corrcoef"], np.nan),
        (TBSVM(kernel="rbf"), "wine", {"own": lambda model, X, y: model[-1].c1}, 0),
        (LSTWSVM(), "bupa", make_scorer(cohen_kappa_score), "raise"),
        (TSVR(), "concrete", None, np.nan),
    ],
    ids=["names", "function", "make_scorer", "regressor"],
)
def test_a_bug_in_any_function_of_the_shared_path_shows(model, data, scoring, error_score):
    X, y = sample(data, 40)
    options = {"scoring": scoring, "error_score": error_score, "refit": False}
    search = TwinSearchCV(piped(model), {"model__c1": PAIR}, cv=[(range(25), range(25, 40))])
    search.set_params(**options).fit(X, y)  # fills the caches, whose functions run only once
    called = set()
    traced(search, X, y, lambda frame: called.add(frame.f_code))
    assert len(called) > 100

    hidden = []
    for code in called:

        def plant(frame, code=code):
            if frame.f_code is code:
                raise NameError

        with suppress(NameError):
            traced(search, X, y, plant)
            hidden.append(code.co_qualname)
    assert hidden == []


def test_a_value_error_in_a_formula_is_a_bug_too(monkeypatch):
    monkeypatch.setitem(FOR_CLASSIFIERS, "accuracy", lambda p: p.decision + np.ones((7, 7)))
    with pytest.raises(ValueError, match="broadcast"):
        TwinSearchCV(LSTWSVM(), {"c1": PAIR}).fit(*sample("bupa"))
