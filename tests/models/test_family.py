"""The classifiers beyond the two papers, against Clarabel on their literal primals."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.preprocessing import scale

import twinlib
from tests.cases import PARAMETERS, VARIANTS, assert_close, blobs, default, make, peak_bytes
from tests.oracles import family
from tests.oracles.primal import minimiser

pytestmark = pytest.mark.filterwarnings("error")
every_variant = pytest.mark.parametrize("name", VARIANTS)
both_kernels = pytest.mark.parametrize("gamma", [None, 0.4], ids=["linear", "gaussian"])


def kernel(gamma):
    return {} if gamma is None else {"kernel": "rbf", "gamma": gamma}


def partly_labelled(n_classes=2):
    X, y = blobs(54, n_classes)
    return X, np.where(np.arange(len(y)) % 4 == 0, -1, y)


@every_variant
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("form", ["linear", "exact", "landmarks"])
def test_planes_match_clarabel(name, n_classes, form):
    X, y = partly_labelled(n_classes)
    gamma, n_landmarks = None if form == "linear" else 0.4, 14 if form == "landmarks" else None
    model = make(name, unlabelled_label=-1, n_landmarks=n_landmarks, **kernel(gamma)).fit(X, y)
    assert model.classes_.tolist() == list(range(n_classes))
    for values, plane in zip(model.plane_values(X).T, model.plane_classes_, strict=True):
        minus, plus = sorted(plane.own + plane.other)
        basis = model.basis_ if n_landmarks else X
        if form == "exact" and name != "TwinKSVC":
            basis = X[np.isin(y, [minus, plus, -1])]
        M, K = family.design(X, None, gamma, basis)
        side = int(plane.own == (minus,))
        primal = family.classifier_primal(
            name, PARAMETERS[name], side, M, K, X, y, plus, minus, gamma
        )
        assert_close(values, M @ minimiser(*primal), 1e-4)


@both_kernels
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PinGTSVM", {"tau1": 0}),
        ("UTSVM", {"n_universum": 0}),
        ("UTSVM", {"cu": 0}),
        ("UTSVM", {"cu": 0, "unlabelled_label": -1}),
        ("TwinKSVC", {}),
    ],
)
def test_special_cases_are_twsvm(name, settings, gamma):
    X, y = partly_labelled() if "unlabelled_label" in settings else blobs()
    shared = {"c1": 0.6, "ridge": 0.05, "tol": 1e-12, **kernel(gamma)}
    expected = twinlib.TWSVM(**shared, unlabelled_label=-1).fit(X, y).plane_values(X)
    assert_close(default(name, **settings, **shared).fit(X, y).plane_values(X), expected, 1e-4)


def test_linear_laptsvm_without_its_graph_is_tbsvm():
    X, y = blobs()
    expected = twinlib.TBSVM(c1=0.6, c3=0.2).fit(X, y).plane_values(X)
    assert_close(twinlib.LapTSVM(c1=0.6, c2=0.2, c3=0).fit(X, y).plane_values(X), expected, 1e-9)


@both_kernels
@pytest.mark.parametrize("radius", [0, 0.25, 1])
def test_memberships_follow_their_definition(gamma, radius):
    X, y = blobs(150, 3)
    model = twinlib.IFTSVM(radius=radius, **kernel(gamma)).fit(X, y)
    assert_close(model.memberships_, family.memberships(X, y, gamma, radius), 1e-7)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_the_graph_keeps_ties_and_copies(container):
    X, y = blobs(90, spread=1.5)
    X = X.round()
    assert len(np.unique(X, axis=0)) < 80
    M, K = family.design(X, None, None)
    primal = family.classifier_primal("LapTSVM", PARAMETERS["LapTSVM"], 0, M, K, X, y, 1, 0, None)
    found = make("LapTSVM").fit(container(X), y).plane_values(X)[:, 1]
    assert_close(found, M @ minimiser(*primal), 1e-4)


def test_the_graph_carries_one_label_along_each_moon():
    X, y = make_moons(400, noise=0.05, random_state=0)
    labels = np.full(len(y), -1)
    labels[np.unique(y, return_index=True)[1]] = [0, 1]
    model = twinlib.LapTSVM(kernel="rbf", gamma=5, c2=1e-4, c3=1, unlabelled_label=-1)
    assert model.fit(X, labels).score(X, y) > 0.98
    assert model.set_params(c3=0).fit(X, labels).score(X, y) < 0.9


@both_kernels
def test_a_made_up_universum_averages_rows_of_different_classes(gamma):
    X, y = blobs(30, 3)
    model = make("UTSVM", n_universum=20, **kernel(gamma)).fit(X, y)
    rows = model._training_set(X, y, None).held.X
    averages = ((X[:, None] + X) / 2)[y[:, None] != y]
    assert len(rows) == 50
    assert np.abs(rows[30:, None] - averages).sum(axis=2).min(axis=1).max() == 0

    labels = np.r_[y, np.full(20, -1)]
    M, K = family.design(rows, 1.0 * (labels >= 0), gamma, X[y < 2])
    primal = family.classifier_primal(
        "UTSVM", PARAMETERS["UTSVM"], 0, M, K, rows, labels, 1, 0, gamma
    )
    assert_close(model.plane_values(rows)[:, 1], M @ minimiser(*primal), 1e-4)


@every_variant
@pytest.mark.parametrize("data", ["german", "haberman", "bupa"])
def test_default_planes_are_not_flat(name, data):
    X, y = twinlib.datasets.load(data)
    assert default(name).fit(scale(X), y).plane_values(scale(X)).std(axis=0).min() > 1e-3


@every_variant
def test_no_linear_model_forms_a_matrix_of_rows_by_rows(name):
    X, y = blobs(6000, 2, 5)
    assert peak_bytes(lambda: default(name).fit(X, y)) < 8 * len(X) ** 2 / 20


@pytest.mark.parametrize(
    ("labels", "marker"),
    [
        (lambda y: y, -1),
        (lambda y: np.where(y < 0, np.nan, y), np.nan),
        (lambda y: np.array(["a", "b", "?"])[y], "?"),
        (lambda y: [["a", "b", -1][k] for k in y], -1),
        (lambda y: pd.Series(np.array(["a", "b", None])[y], dtype="string"), np.nan),
    ],
    ids=["numbers", "NaN", "strings", "strings and -1", "pandas' NA"],
)
def test_unlabelled_rows_are_not_a_class_and_are_not_scored(labels, marker):
    X, y = partly_labelled()
    model = twinlib.LapTSVM(unlabelled_label=marker).fit(X, labels(y))
    expected = twinlib.LapTSVM(unlabelled_label=-1).fit(X, y)
    assert_close(model.coef_, expected.coef_, 0)
    weights = np.linspace(1, 2, len(y))
    accuracy = np.average((expected.predict(X) == y)[y >= 0], weights=weights[y >= 0])
    assert model.score(X, labels(y), weights) == pytest.approx(accuracy)
    assert twinlib.UTSVM().fit(X, y).classes_.tolist() == [-1, 0, 1]


def test_bad_input_is_explained():
    X, y = partly_labelled()
    with pytest.raises(ValueError, match="no labelled rows"):
        twinlib.LapTSVM(unlabelled_label=-1).fit(X, 0 * y - 1)
    with pytest.raises(ValueError, match=r"n_neighbors=54 must be.*below the number of rows"):
        twinlib.LapTSVM(n_neighbors=54).fit(X, y)
    with pytest.raises(ValueError, match="both as strings"):
        twinlib.UTSVM(unlabelled_label=-1).fit(X, y.astype(str))
    with pytest.raises(ValueError, match="both as strings"):
        twinlib.UTSVM(unlabelled_label="-1").fit(X, y)


def test_a_class_of_weight_0_is_not_in_the_graph():
    X, y = blobs(60, 3)
    expected = make("LapTSVM").fit(X, y, 1.0 * (y != 1)).coef_
    assert_close(make("LapTSVM", class_weight={1: 0}).fit(X, y).coef_, expected, 1e-6)


def test_a_single_precision_kernel_has_a_norm():
    X, y = blobs(200, 2, 2)
    rounded = twinlib.NPSVM(kernel=lambda A, B: family.gram(A, B, 0.4).astype(np.float32))
    expected = twinlib.NPSVM(kernel="rbf", gamma=0.4).fit(X, y).plane_values(X)
    assert_close(rounded.fit(X, y).plane_values(X), expected, 1e-3)
