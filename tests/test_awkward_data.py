"""Data that is valid but awkward gives the right answer, with default settings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse
from sklearn.base import clone
from sklearn.metrics import recall_score

import twinlib
from tests.cases import (
    DEFAULTS,
    MODELS,
    assert_close,
    blobs,
    default,
    every_model,
    fold_warnings_allowed,
    scores,
)
from twinlib.base.recipes import write_recipe

pytestmark = pytest.mark.filterwarnings("error", "ignore:The planes between .* are flat")

seeds = st.integers(0, 2**16)
few = settings(max_examples=settings().max_examples // 3)


def separated(n_classes=2, seed=0):
    """Return classes so far apart that any sound classifier gets them all right."""
    return blobs(36, n_classes, spread=0.1, seed=seed)


def is_gepsvm(estimator):
    return isinstance(estimator, twinlib.GEPSVM)


def with_parameter(estimator, **settings):
    """Set parameters on a model, or on the model inside a search."""
    prefix = "estimator__" if hasattr(estimator, "estimator") else ""
    return estimator.set_params(**{prefix + key: value for key, value in settings.items()})


LABELS = {
    "strings": lambda y: np.array(["no", "yes"])[y],
    "a list of strings": lambda y: [["no", "yes"][k] for k in y],
    "booleans": lambda y: y == 1,
    "±1": lambda y: 2 * y - 1,
    "whole floats": lambda y: 3.0 * y - 7,
    "huge integers": lambda y: y + 2**62,
    "categorical": lambda y: pd.Series(pd.Categorical.from_codes(y, ["a", "b", "unused"])),
    "reordered categorical": lambda y: pd.Categorical.from_codes(1 - y, ["b", "a"], ordered=True),
    "nullable strings": lambda y: pd.Series(y, dtype="string"),
    "nullable integers": lambda y: pd.Series(y, dtype="Int64", index=np.arange(len(y))[::-1]),
    "nullable booleans": lambda y: pd.Series(y == 1, dtype="boolean"),
}


def test_any_type_of_label(estimator):
    X, y = blobs()
    expected = estimator.fit(X, y).predict(X)
    assert 0 < expected.sum() < len(y)
    for kind, encode in LABELS.items():
        predicted = estimator.fit(X, encode(y)).predict(X)
        assert predicted.tolist() == list(encode(expected)), kind
        assert estimator.score(X, encode(y)) == np.mean(expected == y), kind


def test_any_container_for_the_rows(estimator, tmp_path):
    X, y = blobs(n_classes=3)
    X = (2 * X).round()
    np.save(tmp_path / "rows.npy", X)
    containers = {
        "list": X.tolist(),
        "int8": X.astype(np.int8),
        "int64": X.astype(np.int64),
        "float32": X.astype(np.float32),
        "objects": X.astype(object),
        "Fortran order": np.asfortranarray(X),
        "strided": X.repeat(2, axis=1)[:, ::2],
        "memory map": np.load(tmp_path / "rows.npy", mmap_mode="r"),
        "nullable": pd.DataFrame(X, columns=[*"abc"]).astype({"a": "Int64", "b": "Float32"}),
    }
    expected = scores(estimator.fit(X, y), X)
    for kind, rows in containers.items():
        assert np.allclose(scores(estimator.fit(rows, y), rows), expected), kind


def test_integers_whose_squares_overflow_int64(estimator):
    X, y = blobs()
    X = (X * 1e10).astype(np.int64)
    expected = estimator.fit(X.astype(float), y).predict(X.astype(float))
    assert (estimator.fit(X, y).predict(X) == expected).all()


def test_the_callers_data_is_neither_changed_nor_kept(estimator):
    X, y = blobs(n_classes=3)
    X[:, 0] += 1e4
    weights = np.linspace(0.5, 2, len(y))
    before = [X.copy(), y.copy(), weights.copy()]
    decision = scores(estimator.fit(X, y, sample_weight=weights), X)
    for array, copy in zip([X, y, weights], before, strict=True):
        assert (array == copy).all()
        array[:] = 0
    assert_close(scores(estimator, before[0]), decision, 1e-12)


DEGENERATE = {
    "a column of zeros": lambda X, y: (np.c_[X, 0 * y], y),
    "a constant column": lambda X, y: (np.c_[X, 0 * y + 1e6 / 3], y),
    "duplicated columns": lambda X, y: (np.c_[X, X], y),
    "collinear columns": lambda X, y: (np.c_[X, X @ [0.3, -0.7, 0.1] + 5], y),
    "a column that is the label": lambda X, y: (np.c_[X, y], y),
    "duplicate rows": lambda X, y: (X.repeat(3, axis=0), y.repeat(3)),
    "more features than rows": lambda X, y: (np.tile(X, 15) / 4 + np.eye(len(y), 45) / 9, y),
    "many more features": lambda X, y: (np.tile(X, 80) / 9 + np.eye(len(y), 240) / 9, y),
}


@pytest.mark.parametrize("case", DEGENERATE)
@settings(max_examples=settings().max_examples // 7)
@given(n_classes=st.integers(2, 3), seed=seeds)
def test_redundant_rows_and_columns(estimator, case, n_classes, seed):
    X, y = DEGENERATE[case](*separated(n_classes, seed))
    assert estimator.fit(X, y).score(X, y) == 1
    assert np.isfinite(scores(estimator, X)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_class_of_one_row(estimator, n_classes):
    X, y = separated(n_classes)
    kept = (y != 1) | (np.arange(len(y)) == np.argmax(y == 1))
    with fold_warnings_allowed(estimator):
        assert estimator.fit(X[kept], y[kept]).score(X[kept], y[kept]) == 1


def test_one_row_in_each_class(estimator):
    X, y = [[0, 1], [2, 3]], ["a", "b"]
    if isinstance(estimator, twinlib.TwinSearchCV):
        with pytest.raises(ValueError, match="n_splits=2 cannot be greater"):
            estimator.fit(X, y)
    else:
        assert estimator.fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("constant", [False, True], ids=["same rows", "one point"])
def test_two_classes_with_identical_features(estimator, constant):
    X, y = separated()
    if constant:
        X[y == 1] = X[y == 1][0]
    X, y = np.vstack([X, X[y == 1]]), np.r_[y, y[y == 1] + 1]
    estimator.fit(X, y)
    assert np.isfinite(scores(estimator, X)).all()
    assert ((estimator.predict(X) == 0) == (y == 0)).all()


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
@pytest.mark.parametrize("n_features", [2, 250])
def test_rows_that_say_nothing_give_the_larger_class(estimator, value, n_features):
    """Every w is 0 here, so no distance is defined."""
    X, y = np.full((20, n_features), value), np.arange(20) % 4 == 0
    estimator.fit(X, y)
    assert np.isfinite(scores(estimator, np.vstack([X, X + 1]))).all()
    assert not estimator.predict(X).any()


@pytest.mark.parametrize("case", [case for case in DEFAULTS if "GEPSVM" not in case])
def test_balanced_weights_recover_a_class_of_one_in_a_thousand(case):
    estimator = clone(DEFAULTS[case])
    rng = np.random.default_rng(0)
    y, held_out_y = np.arange(5005) < 5, np.arange(400) < 200
    X, held_out = (rng.normal(size=(len(k), 2)) + 3.0 * k[:, None] for k in (y, held_out_y))
    with_parameter(estimator, class_weight="balanced")
    if estimator.get_params().get("kernel") == "rbf":
        with_parameter(estimator, n_landmarks=40, gamma=0.1)
    if isinstance(estimator, twinlib.ESLSTWSVM):
        estimator.set_params(n_clusters=1)  # Saves a linkage of 5,000 rows.
    predicted = estimator.fit(X, y).predict(held_out)
    assert recall_score(held_out_y, predicted, average=None).min() > 0.8


@few
@given(n_classes=st.integers(2, 3), seed=seeds, column=st.integers(0, 2))
def test_an_offset_of_a_billion_changes_no_prediction(estimator, n_classes, seed, column):
    X, y = blobs(40, n_classes, seed=seed)
    offset = 1e9 * np.eye(3)[column]
    X = (X + offset) - offset  # Both fits get the same digits.
    expected = estimator.fit(X, y).predict(X)
    assert (estimator.fit(X + offset, y).predict(X + offset) == expected).all()


@every_model
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_features", [3, 250])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_an_offset_is_harmless_in_sparse_and_wide_rows_too(name, kernel, n_features, container):
    X, y = blobs(40, 2, n_features)
    X, offset = (X * 64).round() / 64, 1e9 * np.eye(n_features)[0]
    model = default(name, kernel=kernel, gamma=1 / n_features)
    expected = model.fit(X, y).decision_function(X)
    moved = container(X + offset)
    assert_close(model.fit(moved, y).decision_function(moved), expected, 1e-3)


def stacked_qr(X, y, c, ridge, variance=0.0, mean=0.0):
    """Solve plane 1 as one tall least-squares problem, without forming any Gram matrix."""
    M, Y, l = np.c_[X - X.mean(axis=0), np.ones(len(y))], 2.0 * y - 1, len(y)
    margins = Y[:, None] * M
    stack = [M[y == 1], c**0.5 * M[y == 0], ridge**0.5 * np.eye(M.shape[1])]
    stack.append((variance / l) ** 0.5 * (margins - margins.mean(axis=0)))
    # The margin mean is linear in u, so it only moves the rows' targets.
    targets = [np.full(y.sum(), mean / l), np.full(l - y.sum(), -(c + mean / l) / c**0.5)]
    Q, R = linalg.qr(np.vstack(stack), mode="economic")
    return M @ linalg.solve_triangular(R, Q[:l].T @ np.concatenate(targets))


@pytest.mark.parametrize("name", ["LSTWSVM", "LSLMTSVM", "ESLSTWSVM", "MBLSSVM", "ILSTKSVC"])
@pytest.mark.parametrize("shape", [(60, 7), (160, 110), (30, 220)], ids=["tall", "large", "wide"])
@few
@given(seed=seeds)
def test_columns_on_any_scale_agree_with_a_qr_solve(name, shape, seed):
    X, y = blobs(shape[0], 2, shape[1], seed=seed)
    X *= np.random.default_rng(seed).permutation(np.logspace(-6, 6, shape[1]))
    model = default(name, **({"c3": 0} if name == "ESLSTWSVM" else {})).fit(X, y)
    plane = write_recipe(model).planes[0]
    terms = (plane.other.weight, plane.ridge, plane.margin_variance, plane.margin_mean)
    expected = np.c_[-stacked_qr(X, 1 - y, *terms), stacked_qr(X, y, *terms)]
    assert_close(model.plane_values(X), expected, 1e-6)


@every_model
@few
@given(seed=seeds)
def test_a_repeated_large_column_is_one_column_times_root_two(name, seed):
    """Beside such columns the ridge is lost in rounding, and the matrix seems singular."""
    X, y = blobs(60, 2, 6, seed=seed)
    X *= [1e6, 1e6, 1, 1e-6, 1e3, 1e6]
    repeated, merged = np.c_[X, X[:, :2]], X * np.sqrt([2, 2, 1, 1, 1, 1])
    expected = default(name).fit(merged, y).plane_values(merged)
    assert_close(default(name).fit(repeated, y).plane_values(repeated), expected, 1e-4)


@few
@given(n_classes=st.integers(2, 3), seed=seeds)
def test_autotwinsvm_is_unaffected_by_the_columns_scales(n_classes, seed):
    X, y = blobs(60, n_classes, 5, seed=seed)
    scaled = X * np.random.default_rng(seed).permutation(np.logspace(-6, 6, 5))
    expected = twinlib.AutoTwinSVM().fit(X, y).predict_proba(X)
    assert_close(twinlib.AutoTwinSVM().fit(scaled, y).predict_proba(scaled), expected, 1e-4)


RIDGES = dict.fromkeys(MODELS, "ridge") | dict.fromkeys(["TBSVM", "LSTWSVM", "LSLMTSVM"], "c3")
RIDGES |= {"GEPSVM": "delta", "ESLSTWSVM": "c2"}


@every_model
@pytest.mark.parametrize("case", [*list(DEGENERATE)[:4], "more features than rows", "kernel"])
@few
@given(seed=seeds)
@example(seed=12851)  # No pivot is small here, in ESLSTWSVM's kernel form.
def test_no_ridge_on_singular_data_names_the_ridge(name, case, seed):
    model = default(name, **{RIDGES[name]: 0}, kernel="rbf" if case == "kernel" else "linear")
    X, y = blobs(seed=seed, n_rows=36)
    with pytest.raises(ValueError, match=f"singular.*Raise {RIDGES[name]}"):
        model.fit(*((X, y) if case == "kernel" else DEGENERATE[case](X, y)))


@every_model
def test_no_ridge_is_fine_on_regular_data(name):
    X, y = blobs()
    model = default(name, **{RIDGES[name]: 0})
    nearly = clone(model).set_params(**{RIDGES[name]: 1e-9})
    assert_close(model.fit(X, y).plane_values(X), nearly.fit(X, y).plane_values(X), 1e-4)
