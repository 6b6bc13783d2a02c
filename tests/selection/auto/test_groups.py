"""Rows that would leak their labels in validation: copies, interpolations and subjects."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors

from tests.cases import assert_close
from twinlib import AutoTwinSVM, datasets
from twinlib.selection.auto import preparation
from twinlib.selection.auto.groups import group_duplicates
from twinlib.selection.auto.observations import Observations
from twinlib.selection.auto.oversampling import find_interpolated

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", ["float32", "jitter", "numbered"])
def test_near_copies_do_not_vouch_for_each_other(kind):
    X, y = datasets.load("bupa")
    X, X_test, y, y_test = train_test_split(X / 7, y, test_size=0.35, stratify=y, random_state=0)
    noise = 0.01 * X.std(axis=0) * np.random.default_rng(0).normal(size=X.shape)
    copy = X.astype("f4") if kind == "float32" else X + noise
    clean, both = AutoTwinSVM().fit(X, y), np.vstack([X, copy])
    expected = clean.score(X_test, y_test)
    if kind == "numbered":
        both, X_test = (np.column_stack([rows, range(len(rows))]) for rows in (both, X_test))
    model = AutoTwinSVM().fit(both, np.tile(y, 2))
    assert model.best_score_ < clean.best_score_ + 0.03
    assert model.score(X_test, y_test) > expected - 0.03


@pytest.mark.parametrize("name", ["wdbc", "bupa", "haberman"])
def test_any_number_of_copies_gives_the_model_of_one(name):
    X, y = datasets.load(name)
    X, X_test, y, _ = train_test_split(X, y, train_size=150, stratify=y, random_state=0)
    expected = AutoTwinSVM().fit(X, y).predict(X_test)
    for copies in 2, 9, 10, 100:
        model = AutoTwinSVM().fit(X.repeat(copies, axis=0), y.repeat(copies))
        assert np.mean(model.predict(X_test) != expected) < 0.02


@pytest.mark.parametrize("copies", [9, 10, 100])
@pytest.mark.parametrize("kind", ["jitter", "uneven", "relabelled"])
def test_many_imperfect_copies_stay_within_three_points_of_one(kind, copies):
    X, y = datasets.load("wdbc")
    X, X_test, y, y_test = train_test_split(X, y == "M", train_size=150, random_state=0)
    rng, expected = np.random.default_rng(0), AutoTwinSVM().fit(X, y).score(X_test, y_test)
    index = np.arange(150).repeat(rng.integers(1, 2 * copies, 150) if kind == "uneven" else copies)
    noise = (kind == "jitter") * 0.01 * X.std(axis=0) * rng.normal(size=X[index].shape)
    flips = (kind == "relabelled") & (rng.random(len(index)) < 0.2)
    assert (
        AutoTwinSVM().fit(X[index] + noise, y[index] ^ flips).score(X_test, y_test)
        > expected - 0.03
    )


@pytest.mark.parametrize("noise", [0, 0.005])
@pytest.mark.parametrize("copies", [3, 9, 10, 40])
def test_points_that_recur_are_recalled_and_new_ones_still_predicted(copies, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2200, 6))
    y, index = X[:, 0] + rng.normal(size=2200) > 0, np.arange(200).repeat(copies)
    model = AutoTwinSVM().fit(X[index] + noise * rng.normal(size=X[index].shape), y[index])
    assert model.score(X[:200] + noise * rng.normal(size=(200, 6)), y[:200]) > 0.98
    assert model.score(X[200:], y[200:]) > 0.71  # the best possible is 0.75
    assert_close(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X), 0)


@pytest.mark.parametrize("class_weight", [None, {1: 3}])
def test_recurring_cells_get_their_own_frequencies_under_any_class_weights(class_weight):
    rng = np.random.default_rng(0)
    cells, rates = np.indices((4, 3)).reshape(2, -1).T, rng.uniform(0.1, 0.9, 12)
    index = rng.integers(12, size=6000)
    y = 1 * (rng.random(6000) < rates[index])
    odds = np.bincount(index, y) / np.bincount(index, 1 - y) * (3 if class_weight else 1)
    model = AutoTwinSVM(class_weight=class_weight).fit(cells[index], y)
    assert_close(model.predict_proba(cells)[:, 1], odds / (1 + odds), 0.02)


@pytest.mark.parametrize("extra", ["batch", "time"])
def test_copies_are_found_though_a_join_has_added_a_column(extra):
    X, y = datasets.load("wdbc")
    X, X_test, y, y_test = train_test_split(X, y, train_size=150, random_state=0)
    rng, expected = np.random.default_rng(0), AutoTwinSVM().fit(X, y).score(X_test, y_test)
    added = np.arange(1500) % 10 if extra == "batch" else rng.random(1500)
    model = AutoTwinSVM().fit(np.column_stack([X.repeat(10, axis=0), added]), y.repeat(10))
    assert model.score(np.column_stack([X_test, added[: len(y_test)]]), y_test) > expected - 0.03


def test_recurring_sites_are_recalled_after_rounding():
    rng = np.random.default_rng(0)
    sites, labels = [52, 13] + 0.01 * rng.normal(size=(64, 2)), rng.random(64) < 0.5
    index = rng.integers(64, size=1500)
    model = AutoTwinSVM().fit(sites[index], labels[index])
    assert model.score(sites.astype("f4"), labels) == model.score(sites.round(4), labels) == 1


@pytest.mark.parametrize("n_tables", [1, 2, 3])
def test_tables_of_counts_may_be_stacked(n_tables):
    rng = np.random.default_rng(0)
    cells, rates = np.indices((6, 6)).reshape(2, -1).T, rng.choice([0.1, 0.9], 36)
    positives = rng.binomial(100, rates, (n_tables, 36))
    X, y = np.tile(cells, (2 * n_tables, 1)), np.repeat([1, 0], 36 * n_tables)
    model = AutoTwinSVM().fit(X, y, np.append(positives, 100 - positives))
    assert_close(model.predict_proba(cells)[:, 1], positives.mean(axis=0) / 100, 0.03)


def test_whole_survey_weights_are_not_taken_for_counts():
    rng = np.random.default_rng(0)
    X, weights = rng.integers(3, size=(400, 5)), rng.integers(500, 3000, 400)
    y = X[:, 0] + rng.normal(size=400) > 1
    whole, scaled = (AutoTwinSVM().fit(X, y, w).predict_proba(X) for w in (weights, weights / 7e3))
    assert_close(whole, scaled, 1e-6)
    assert whole.max() < 0.99


def test_rows_that_are_near_by_chance_leave_the_model_alone():
    X, noise = np.random.default_rng(0).normal(size=(2, 1500, 2))
    model = AutoTwinSVM().fit(X, X[:, 0] + noise[:, 0] > 0)
    scores = model.best_estimator_.decision_function(model.scaler_.transform(X))
    assert (np.diff(model.decision_function(X)[scores.argsort()]) >= -1e-12).all()


def test_near_duplicates_are_found_among_many_rows():
    rng = np.random.default_rng(0)
    originals = np.tile(np.arange(30_000), 2)
    X = rng.normal(size=(30_000, 8))[originals] + 0.01 * rng.normal(size=(60_000, 8))
    rows = Observations(X, originals % 2, np.ones(60_000), np.arange(60_000))
    groups = group_duplicates(rows, [], rng).rows.groups
    assert np.mean(groups[:30_000] == groups[30_000:]) > 0.99
    assert len(np.unique(groups)) >= 30_000


def test_a_dense_cloud_is_not_cut_into_groups():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(60_000, 2))
    rows = Observations(X, 1 * (X[:, 0] > 0.5), np.ones(60_000), np.arange(60_000))
    assert len(np.unique(group_duplicates(rows, [], rng).rows.groups)) > 58_000


def test_close_rows_that_differ_in_their_labels_are_not_copies():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5)).repeat(4, axis=0) + 1e-3 * rng.normal(size=(800, 5))
    rows = Observations(X, np.arange(800) % 4, np.ones(800), np.arange(800))
    assert len(np.unique(group_duplicates(rows, [], rng).rows.groups)) == 800


def test_rows_that_differ_only_in_a_rare_level_or_beside_a_wild_cell_are_not_merged():
    X = np.column_stack([np.arange(300) // 2, np.arange(300) % 2 * 1e-9])
    X[0, 1] = 1e30
    rows = Observations(X, np.zeros(300, int), np.ones(300), np.arange(300))
    assert len(group_duplicates(rows, [0], np.random.default_rng(0)).rows) == 300


def smote(X, y, rng):
    """Even the two classes, by points between the rare one's rows and their five neighbours."""
    labels, sizes = np.unique(y, return_counts=True)
    rare, count = X[y == labels[sizes.argmin()]], np.ptp(sizes)
    neighbours = NearestNeighbors(n_neighbors=5).fit(rare).kneighbors(return_distance=False)
    starts = rng.integers(len(rare), size=count)
    ends = neighbours[starts, rng.integers(5, size=count)]
    new = rare[starts] + rng.random((count, 1)) * (rare[ends] - rare[starts])
    return np.vstack([X, new]), np.append(y, [labels[sizes.argmin()]] * count)


def test_after_smote_it_does_as_well_as_with_class_weights():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 12 == 0
    X = rng.normal(size=(4000, 6)) + 0.6 * y[:, None]
    models = (
        AutoTwinSVM().fit(*smote(X[:600], y[:600], rng)),
        AutoTwinSVM(class_weight="balanced").fit(X[:600], y[:600]),
    )
    oversampled, weighted = (balanced_accuracy_score(y[600:], m.predict(X[600:])) for m in models)
    assert oversampled > weighted - 0.03 > 0.65


def test_the_final_fit_has_the_rows_that_were_taken_for_interpolations():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 6 == 0
    X, y = smote(rng.normal(size=(300, 4)) + y[:, None], y, rng)
    model = AutoTwinSVM().fit(X, y)
    assert model.trials_[-1]["rows"] < 320
    twin, rows = model.best_estimator_, model.scaler_.transform(X)
    assert_close(clone(twin).fit(rows, y).plane_values(rows), twin.plane_values(rows), 1e-7)


@pytest.mark.parametrize("n_lines", [1, 3])
def test_a_real_minority_on_lines_is_recalled_as_well_as_with_no_guess(n_lines, monkeypatch):
    rng = np.random.default_rng(0)
    y, (amount, other) = rng.random(2000) < 0.2, rng.uniform(0, 1000, (2, 2000))
    X = np.column_stack([amount, np.where(y, amount / rng.integers(1, 1 + n_lines, 2000), other)])

    def recall():
        return recall_score(y[1000:], AutoTwinSVM().fit(X[:1000], y[:1000]).predict(X[1000:]))

    guessing = recall()
    monkeypatch.setattr(preparation, "find_interpolated", lambda X, codes, rng: codes < 0)
    assert guessing > recall() - 0.03 > 0.45


@pytest.mark.parametrize("name", ["balance", "haberman", "iris", "line"])
def test_rows_on_a_lattice_or_a_line_are_not_taken_for_interpolations(name):
    rng = np.random.default_rng(0)
    line = np.outer(rng.random(200), [1, 2, 3]), np.arange(200) % 4 == 0
    X, y = line if name == "line" else datasets.load(name)
    codes = np.unique(y, return_inverse=True)[1]
    assert not find_interpolated(X, codes, rng).any()


@pytest.mark.parametrize("n_blocks", [100, 5])
def test_groups_stop_it_from_memorising_subjects(n_blocks):
    rng = np.random.default_rng(0)
    subjects = rng.normal(size=(2100, 10))
    y = subjects[:, 0] + subjects[:, 1] + rng.normal(size=2100) > 0
    X = subjects[:100].repeat(5, axis=0) + 0.2 * rng.normal(size=(500, 10))
    groups = [f"group {i * n_blocks // 500}" for i in range(500)]
    model = AutoTwinSVM().fit(X, y[:100].repeat(5), groups=groups)
    accuracy = model.score(subjects[100:], y[100:])
    assert accuracy > 0.72  # the best possible is 0.8
    assert model.best_score_ < accuracy + 0.1


def test_a_class_that_has_one_group_is_still_predicted():
    X, y = datasets.load("iris")
    groups = np.where(y == y[0], 9, np.arange(150) % 5)
    assert AutoTwinSVM().fit(X, y, groups=groups).score(X, y) > 0.95


@pytest.mark.parametrize(
    ("groups", "words"),
    [([0, 1], "has shape"), ([0] * 150, "at least two"), ([None, 1, 2] * 50, "has missing")],
)
def test_bad_groups_are_refused(groups, words):
    with pytest.raises(ValueError, match=words):
        AutoTwinSVM().fit(*datasets.load("iris"), groups=groups)
