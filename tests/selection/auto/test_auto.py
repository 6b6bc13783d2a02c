"""AutoTwinSVM as its users meet it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, train_test_split
from sklearn.utils.estimator_checks import check_estimator

from tests.cases import assert_close, blobs, peak_bytes
from twinlib import LSTWSVM, AutoTwinSVM, datasets
from twinlib.selection.auto import tuning
from twinlib.selection.auto.scaling import Scaler

pytestmark = pytest.mark.filterwarnings("error")


def split(name):
    X, y = datasets.load(name)
    return train_test_split(X, y, stratify=y, random_state=0)


def two_gaussians(sizes, distance, seed=0):
    """Two unit Gaussians, this far apart."""
    y = np.repeat([0, 1], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), 2))
    X[:, 0] += distance * (y - 0.5)
    return X, y


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    results = check_estimator(AutoTwinSVM(), on_skip=None, on_fail=None)
    assert len(results) > 50
    assert not {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


@pytest.mark.parametrize(("name", "floor"), [("wdbc", 0.94), ("vowel", 0.94), ("balance", 0.95)])
def test_raw_columns_give_a_strong_classifier_whose_prediction_is_the_likeliest(name, floor):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    assert cross_val_score(AutoTwinSVM(), *datasets.load(name), cv=folds).mean() > floor
    X, X_test, y, _ = split(name)
    model = AutoTwinSVM().fit(X, y)
    probabilities = model.predict_proba(X_test)
    assert_close(probabilities.sum(axis=1), 1, 1e-12)
    assert (model.predict(X_test) == model.classes_[probabilities.argmax(axis=1)]).all()


def test_the_log_odds_rise_with_the_scores_of_one_twin_model_that_its_parameters_rebuild():
    X, X_test, y, _ = split("wdbc")
    model = AutoTwinSVM().fit(X, y)
    twin, rows = model.best_estimator_, model.scaler_.transform(X_test)
    assert isinstance(twin, LSTWSVM)
    assert model.best_params_.items() <= twin.get_params().items()
    log_odds = model.decision_function(X_test)
    assert_close(log_odds, np.diff(np.log(model.predict_proba(X_test))).ravel(), 1e-9)
    assert (np.diff(log_odds[twin.decision_function(rows).argsort()]) >= -1e-12).all()
    assert_close(
        clone(twin).fit(model.scaler_.transform(X), y).plane_values(rows),
        twin.plane_values(rows),
        1e-7,
    )


def test_each_choice_depends_on_the_data():
    sets = [datasets.load(name) for name in ("balance", "iris", "sonar", "glass", "vehicle")]
    chosen = pd.DataFrame([AutoTwinSVM().fit(X, y).best_params_ for X, y in sets])
    assert (chosen[["kernel", "gamma", "c3", "multi_class", "n_landmarks"]].nunique() > 1).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_fine_pattern_is_found_though_wide_kernels_see_nothing(seed):
    X = np.random.default_rng(seed).uniform(0, 10, (3000, 2))
    y = X.astype(int).sum(axis=1) % 2
    assert AutoTwinSVM().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.85


def test_thresholds_get_the_laplacian_kernel_and_it_survives_pickle():
    X = np.random.default_rng(0).uniform(size=(400, 6))
    model = AutoTwinSVM().fit(X, (X[:, :3] > 0.2).all(axis=1))
    assert model.best_estimator_.kernel == "laplacian"
    assert_close(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X), 0)


def test_useless_columns_are_shrunk():
    X = np.random.default_rng(0).normal(size=(1500, 15))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.2
    model = AutoTwinSVM().fit(X[:500], y[:500])
    spread = model.scaler_.transform(X).std(axis=0)
    assert spread[:2].min() > 1.5 * spread[2:].max()
    assert model.score(X[500:], y[500:]) > 0.9


@pytest.mark.parametrize("name", ["wine", "bupa", "wdbc"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_units_offsets_and_sparsity_change_nothing(name, form):
    X, y = datasets.load(name)
    moved = X * np.logspace(6, -6, X.shape[1]) + 1e9 * (np.arange(X.shape[1]) == 0)
    expected = AutoTwinSVM().fit(X[::2], y[::2]).predict_proba(X)
    assert_close(
        AutoTwinSVM().fit(form(moved[::2]), y[::2]).predict_proba(form(moved)), expected, 1e-4
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_few_useful_columns_are_found_past_the_limit_of_the_laplacian_kernel(form):
    X = np.random.default_rng(0).normal(size=(900, tuning.WIDE + 1))
    y = np.hypot(X[:, 0], X[:, 1]) > 1.2
    model = AutoTwinSVM().fit(form(X[:500]), y[:500])
    assert model.score(form(X[500:]), y[500:]) > 0.93
    assert model.feature_importances_[:2].sum() > 0.9


def test_constant_columns_are_ignored_even_if_they_vary_later():
    X, y = blobs()
    model = AutoTwinSVM().fit(np.column_stack([X, np.full(len(y), 0.1)]), y)
    first, second = (model.predict_proba(np.insert(X, 3, v, axis=1)) for v in (0.1, 1e6))
    assert_close(first, second, 0)


def test_columns_that_say_nothing_give_the_class_frequencies():
    y = np.repeat([0, 1, 2], [300, 150, 50])
    model = AutoTwinSVM().fit(np.ones((500, 2)), y)
    assert_close(model.predict_proba([[1, 1]]), [[0.6, 0.3, 0.1]], 0.02)


@pytest.mark.parametrize(
    "sizes", [(1, 1), (2, 2), (1, 1, 1), (2, 2, 2), (40, 1), (40, 2), (40, 40, 1), (40, 40, 2)]
)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_tiny_classes_that_stand_apart_are_predicted(sizes, class_weight):
    X, y = make_blobs(sizes, centers=10 * np.eye(3)[: len(sizes)], random_state=0)
    assert AutoTwinSVM(class_weight=class_weight).fit(X, y).score(X, y) == 1


def test_forty_classes():
    X, y = make_blobs(800, 10, centers=40, random_state=0)
    assert AutoTwinSVM().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.97


def test_balancing_recovers_one_row_in_a_thousand():
    X, y = two_gaussians([1000, 1000], 4, seed=99)
    recalls = []
    for seed in range(5):  # so few rows can lie anywhere, so one draw says little
        model = AutoTwinSVM(class_weight="balanced").fit(*two_gaussians((3000, 3), 4, seed))
        recalls.append(recall_score(y, model.predict(X), average=None))
    assert (np.mean(recalls, axis=0) > 0.85).all()


@pytest.mark.parametrize(
    ("class_weight", "row_weight", "odds"),
    [(None, 1, 1 / 4), ("balanced", 1, 1), ({1: 12}, 1, 3), (None, 12, 3), ({1: 4}, 3, 3)],
)
def test_probabilities_are_those_of_the_weighted_data(class_weight, row_weight, odds):
    X, y = two_gaussians([2400, 600], 1.5)
    model = AutoTwinSVM(class_weight=class_weight).fit(X, y, np.where(y, row_weight, 1))
    X, y = two_gaussians([round(20_000 / odds), 20_000], 1.5, seed=1)
    probabilities = model.predict_proba(X)[:, 1]
    observed, predicted = calibration_curve(y, probabilities, n_bins=5, strategy="quantile")
    assert np.abs(observed - predicted).mean() < 0.03


def test_random_labels_give_no_confidence():
    X = np.random.default_rng(0).normal(size=(600, 40))
    model = AutoTwinSVM().fit(X[:300], np.arange(300) % 2)
    assert model.predict_proba(X[300:]).max(axis=1).mean() < 0.6


def test_only_the_ratios_of_weights_matter_and_a_weight_of_zero_drops_the_row():
    X, y = blobs(90, 3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    kept = weights > 0
    expected = AutoTwinSVM().fit(X[kept], y[kept], weights[kept]).predict_proba(X)
    assert_close(AutoTwinSVM().fit(X, y, 1e-9 * weights).predict_proba(X), expected, 1e-6)


def test_copies_of_rows_are_weights_and_do_not_vouch_for_each_other():
    X, X_test, y, _ = split("bupa")
    distinct = np.unique(X, axis=0, return_index=True)[1]
    X, y = X[distinct], y[distinct]
    counts = np.random.default_rng(0).integers(2, 5, len(y))
    copied = AutoTwinSVM().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert copied.best_score_ < 0.85  # no model gets near this
    weighted = AutoTwinSVM().fit(X, y, counts)
    assert_close(copied.predict_proba(X_test), weighted.predict_proba(X_test), 1e-9)


def test_an_oversampled_class_with_discrete_columns_does_not_vouch_for_itself():
    X, y = datasets.load("haberman")
    index = np.arange(len(y)).repeat(np.where(y == np.sort(y)[len(y) // 2], 1, 3))
    assert AutoTwinSVM().fit(X[index], y[index]).best_score_ < 0.8


def test_copying_a_whole_set_of_discrete_rows_gives_no_confidence():
    X, y = datasets.load("haberman")
    gains = []
    for seed in range(4):  # one seed's score moves by more than the copies may
        model = AutoTwinSVM(random_state=seed)
        once, thrice = (clone(model).fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 3))
        gains.append(thrice.best_score_ - once.best_score_)
        assert np.abs(thrice.predict_proba(X) - once.predict_proba(X)).mean() < 0.03
    assert abs(np.mean(gains)) < 0.02


def test_a_flood_of_one_row_does_not_drown_the_others():
    X, X_test, y, y_test = split("wdbc")
    for row in range(0, len(y), 40):
        index = np.r_[np.arange(len(y)), np.full(len(y), row)]
        assert AutoTwinSVM().fit(X[index], y[index]).score(X_test, y_test) > 0.9


@pytest.mark.parametrize(
    ("n_levels", "encoding"), [(30, "one-hot"), (300, "one-hot"), (30, "code")]
)
def test_categories_that_repeat_by_nature_are_learnt(n_levels, encoding):
    rng = np.random.default_rng(0)
    levels = rng.integers(n_levels, size=1200)
    table = np.eye(n_levels) if encoding == "one-hot" else rng.normal(size=(n_levels, 8))
    X, y = table[levels], levels % 3 == 0
    assert AutoTwinSVM().fit(X, y).score(X, y) > 0.98


def test_soft_labels_do_not_vouch_for_themselves():
    X, y = datasets.load("german")
    y = y == y[0]
    model = AutoTwinSVM().fit(np.vstack([X, X]), np.r_[y, ~y], np.repeat([0.99, 0.01], len(y)))
    assert 0.7 < model.best_score_ < 0.85


def test_a_table_of_counts_gives_each_cell_its_frequencies():
    cells = np.array([[0, 0], [0, 1], [1, 0], [1, 1], [2, 0], [2, 1]])
    positives = np.array([900, 200, 300, 700, 600, 100])
    X, y = np.vstack([cells, cells]), np.repeat([1, 0], 6)
    model = AutoTwinSVM().fit(X, y, np.r_[positives, 1000 - positives])
    assert_close(model.predict_proba(cells)[:, 1], positives / 1000, 0.03)


def test_on_text_it_keeps_up_with_a_ridge_classifier():
    rng, y = np.random.default_rng(0), np.arange(1600) % 4
    odds = 1 / np.arange(1, 10_001)
    words = rng.choice(10_000, (1600, 60), p=odds / odds.sum())
    topical = rng.integers(50, 2500, (4, 200))[y[:, None], rng.integers(0, 200, words.shape)]
    words = np.where(rng.random(words.shape) < 0.06, topical, words).ravel()
    counts = sparse.csr_array((np.ones(len(words)), (np.arange(len(words)) // 60, words)))
    X = TfidfTransformer().fit_transform(counts)
    ours, peer = (
        model.fit(X[:800], y[:800]).score(X[800:], y[800:])
        for model in (AutoTwinSVM(), RidgeClassifier())
    )
    assert ours > peer - 0.02 > 0.5


def test_a_class_of_weight_zero_keeps_its_column_and_has_no_probability():
    X, y = blobs(90, 3)
    probabilities = AutoTwinSVM(class_weight={1: 0}).fit(X, y).predict_proba(X)
    expected = AutoTwinSVM().fit(X[y != 1], y[y != 1]).predict_proba(X)
    assert_close(probabilities, np.insert(expected, 1, 0, axis=1), 1e-9)


def test_a_class_whose_rows_all_weigh_nothing_stays_in_classes_and_is_never_predicted():
    X, y = blobs(90, 3)
    model = AutoTwinSVM().fit(X, y, sample_weight=y != 0)
    assert model.classes_.tolist() == [0, 1, 2]
    assert np.isfinite(model.decision_function(X)).all()
    assert set(model.predict(X)) == {1, 2}


def test_wide_sparse_rows_are_never_made_dense():
    rng = np.random.default_rng(0)
    y = np.arange(800) % 2
    words = np.hstack([rng.integers(40, 100_000, (800, 5)), rng.integers(0, 20, (800, 5))])
    words[:, 5:] += 20 * y[:, None]
    X = sparse.csr_array((np.ones(8000), (np.arange(8000) // 10, words.ravel())), (800, 100_000))
    model, accuracy = AutoTwinSVM(), []
    peak = peak_bytes(lambda: accuracy.append(model.fit(X[:400], y[:400]).score(X[400:], y[400:])))
    assert peak < 400 * 100_000 * 8 / 10
    assert accuracy[0] > 0.95


def test_the_same_seed_gives_the_same_model_and_another_draws_other_landmarks():
    X, y = datasets.load("balance")
    first, again, other = (AutoTwinSVM(random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert AutoTwinSVM().random_state == 0
    assert_close(first.predict_proba(X), again.predict_proba(X), 0)
    assert not np.array_equal(first.best_estimator_.basis_, other.best_estimator_.basis_)


def test_a_fit_that_fails_at_its_last_step_changes_nothing(monkeypatch):
    X, y = blobs()
    fitted, fresh = AutoTwinSVM().fit(X, y), AutoTwinSVM()
    before = fitted.predict_proba(X)

    def interrupt(*args):
        raise KeyboardInterrupt

    monkeypatch.setattr(Scaler, "with_stretch", interrupt)
    for model in (fitted, fresh):
        with pytest.raises(KeyboardInterrupt):
            model.fit(*blobs(30, 3, 5))
    assert_close(fitted.predict_proba(X), before, 0)
    with pytest.raises(NotFittedError):
        fresh.predict(X)


@pytest.mark.parametrize("name", ["class_weight", "random_state"])
def test_a_bad_parameter_is_named(name):
    with pytest.raises(ValueError, match=f"'{name}' parameter of AutoTwinSVM must be"):
        AutoTwinSVM(**{name: "auto"}).fit(*blobs())


@pytest.mark.parametrize("output", ["pandas", "polars"])
def test_a_global_transform_output_changes_nothing(output):
    X, y = datasets.load("iris", as_frame=True)
    X = X.assign(shop=pd.Categorical(np.arange(150) % 12), blank=np.where(y == y[0], np.nan, 1))
    expected = AutoTwinSVM().fit(X, y).predict_proba(X)
    with config_context(transform_output=output):
        assert_close(AutoTwinSVM().fit(X, y).predict_proba(X), expected, 0)


def test_a_pickle_holds_little_but_the_landmarks():
    model = AutoTwinSVM().fit(*datasets.load("german"))
    assert len(pickle.dumps(model)) < 3 * model.best_estimator_.basis_.nbytes


@pytest.mark.parametrize("n_rows", [120, 600])
def test_prices_are_not_silently_taken_for_classes(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    with pytest.warns(UserWarning, match="may be a regression target.*EpsilonTSVR"):
        AutoTwinSVM().fit(X, 1000 * np.round(100 + 12 * X[:, 0]).astype(int))


def test_dask_arrays_are_not_loaded_silently():
    dask = pytest.importorskip("dask.array")
    X, y = blobs()
    with pytest.raises(TypeError, match=r"X\.compute\(\)"):
        AutoTwinSVM().fit(dask.from_array(X), y)


def test_a_rare_class_is_tuned_for_though_ignoring_it_costs_almost_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12_000, 2)), np.arange(12_000) % 400 == 0
    X[y] = rng.normal([2, -2], 0.02, (30, 2))
    model = AutoTwinSVM().fit(X[:6000], y[:6000])
    assert recall_score(y[6000:], model.predict(X[6000:])) > 0.9


def test_a_rare_class_is_ranked_as_well_as_by_the_best_rule_and_keeps_its_frequency():
    sizes = [5820, 180]
    X, y = two_gaussians(np.multiply(sizes, 5), 2.3, seed=99)
    gaps = []
    for seed in range(3):
        model = AutoTwinSVM().fit(*two_gaussians(sizes, 2.3, seed))
        gaps.append(roc_auc_score(y, X[:, 0]) - roc_auc_score(y, model.decision_function(X)))
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.03, abs=0.005)
    assert np.mean(gaps) < 0.004


def test_only_a_table_that_needs_more_landmarks_gets_them():
    X = np.random.default_rng(0).uniform(0, 6, (2800, 3))
    simple, intricate = X[:, 0] + X[::-1, 0] > 6, X[:, :2].astype(int).sum(axis=1) % 2
    counts = [AutoTwinSVM().fit(X, y).best_params_["n_landmarks"] for y in (simple, intricate)]
    assert counts == [512, 700]


def test_the_order_of_the_rows_changes_nothing():
    X, y = datasets.load("wdbc")
    forwards, backwards = (AutoTwinSVM().fit(X[::step], y[::step]) for step in (1, -1))
    assert_close(backwards.predict_proba(X), forwards.predict_proba(X), 1e-9)
