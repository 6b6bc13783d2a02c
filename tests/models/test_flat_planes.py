"""Between two flat planes the heavier class wins, and `fit` warns."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_val_score

from tests.cases import assert_close
from twinlib import GEPSVM, ILSTKSVC, LSTWSVM, NPSVM, TWSVM, TwinKSVC, TwinSearchCV

pytestmark = pytest.mark.filterwarnings("error")

MODELS = [
    model(**settings, rule=rule, multi_class=multi_class)
    for model, settings in [(TWSVM, {"c1": 9}), (LSTWSVM, {"c1": 0.1, "c2": 30})]
    for rule in [None, "raw", "signed", "distance"]
    for multi_class in ["ovo", "ovr", "birth"]
] + [GEPSVM(), NPSVM(), TwinKSVC(c1=9, c2=9), ILSTKSVC(c1=0.1, c3=30), TWSVM(c1=99, kernel="rbf")]


def alike(*copies):
    """Return classes that hold the same five points, so many times each."""
    y = np.repeat(np.arange(len(copies)), 5 * np.array(copies))
    return np.arange(len(y))[:, None] % 5 - 2.0, y


def flat_fit(model, *data):
    with pytest.warns(UserWarning, match="are flat.*heavier class"):
        return clone(model).fit(*data)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("copies", [(2, 3), (3, 2), (2, 4, 3), (3, 2, 4)], ids=str)
def test_the_heavier_class_wins(model, copies):
    X, y = alike(*copies)
    fitted = flat_fit(model, X * (not isinstance(model, GEPSVM)), y)
    for each in fitted, pickle.loads(pickle.dumps(fitted)):
        assert set(each.predict(10 * X)) == {np.argmax(copies)}


def test_sample_weights_and_class_weights_say_which_is_heavier():
    X, y = alike(3, 2)
    assert flat_fit(TWSVM(c1=9), X, y, 1 + y).predict(X).all()
    assert flat_fit(TWSVM(c1=9, class_weight={1: 2}), X, y).predict(X).all()
    assert not flat_fit(TWSVM(c1=9, class_weight="balanced"), X, y).decision_function(X).any()


def test_a_class_with_no_rows_stays_out_of_it():
    X, y = alike(4, 2, 3)
    assert set(flat_fit(TWSVM(c1=9), X, y, y > 0).predict(X)) == {2}


@pytest.mark.parametrize(
    "model", [TWSVM(c1=9), TwinKSVC(c1=9, c2=0), TWSVM(c1=9, multi_class="birth")], ids=repr
)
def test_a_flat_pair_leaves_another_class_its_rows(model):
    X, y = alike(2, 3, 1)
    X[y == 2] = 5
    with pytest.warns(UserWarning, match=r"classes \[0, 1\] are flat"):
        model.fit(X, y)
    assert model.predict([[-1], [0], [1], [6]]).tolist() == [1, 1, 1, 2]


def test_a_stream_weighs_all_its_batches():
    model, (X, y) = LSTWSVM(c1=0.1, c2=30), alike(1, 3)
    with pytest.warns(UserWarning, match="are flat"):
        model.partial_fit(X, y, [0, 1]).partial_fit(*alike(2, 1))
    assert model.predict(X).all()


@pytest.mark.parametrize("model", [m for m in MODELS if type(m) in (TWSVM, TwinKSVC)], ids=repr)
@pytest.mark.parametrize("copies", [(2, 4), (2, 6, 4)], ids=str)
def test_a_search_scores_the_heavier_class_and_warns_of_a_flat_winner(model, copies):
    X, y = alike(*copies)
    with pytest.warns(UserWarning, match="are flat"):
        search = TwinSearchCV(model, {"c1": [99, 999]}, cv=2).fit(X, y)
    expected = cross_val_score(DummyClassifier(), X, y, cv=2).mean()
    assert_close(search.cv_results_["mean_test_score"], expected, 1e-12)


def test_a_model_stored_without_its_classes_weights_keeps_its_answers():
    X, y = alike(2, 3)
    state = flat_fit(TWSVM(c1=9), X, y).__getstate__()
    state["_scheme"] = {"name": "ovo", "present": np.array([True, True]), "epsilon": 0.0}
    model = TWSVM()
    model.__setstate__(state | {"_format": 2})
    assert not model.decision_function(X).any()
