"""Rows that would vouch for each other: copies, interpolations and subjects."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

from twinlib import AutoTwinSVM, datasets
from twinlib.selection.auto.groups import group_copies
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


def test_copies_are_found_among_far_more_rows_than_are_compared_at_once():
    rng = np.random.default_rng(0)
    originals = np.tile(np.arange(30_000), 2)
    Z = rng.normal(size=(30_000, 8))[originals] + 0.01 * rng.normal(size=(60_000, 8))
    rows = Observations(Z, originals % 2, np.ones(60_000), np.arange(60_000))
    groups = group_copies(rows, Z, Z, rng).groups
    assert np.mean(groups[:30_000] == groups[30_000:]) > 0.9
    assert len(np.unique(groups)) >= 30_000


def test_close_rows_that_differ_in_their_labels_are_not_copies():
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(200, 5)).repeat(4, axis=0) + 1e-3 * rng.normal(size=(800, 5))
    rows = Observations(Z, np.arange(800) % 4, np.ones(800), np.arange(800))
    assert len(np.unique(group_copies(rows, Z, Z, rng).groups)) == 800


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


@pytest.mark.parametrize("name", ["balance", "haberman", "iris", "line"])
def test_rows_on_a_lattice_or_a_line_are_not_taken_for_interpolations(name):
    rng = np.random.default_rng(0)
    line = np.outer(rng.random(200), [1, 2, 3]), np.arange(200) % 4 == 0
    X, y = line if name == "line" else datasets.load(name)
    codes = np.unique(y, return_inverse=True)[1]
    assert not find_interpolated(X, scale(X), codes, rng).any()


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
    [([0, 1], "has shape"), ([0] * 150, "at least two"), ([None, 1, 2] * 50, "has gaps")],
)
def test_bad_groups_are_refused(groups, words):
    with pytest.raises(ValueError, match=words):
        AutoTwinSVM().fit(*datasets.load("iris"), groups=groups)
