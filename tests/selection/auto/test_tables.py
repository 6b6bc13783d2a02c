"""AutoTwinSVM on tables as they come."""

import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFromModel

from tests.cases import assert_close
from twinlib import AutoTwinSVM

pytestmark = pytest.mark.filterwarnings("error", "ignore:Most values of column 'id'")


def table(n_rows=600):
    rng = np.random.default_rng(0)

    def with_missing(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(rng.random(n_rows) < 0.05)

    return pd.DataFrame(
        {
            "size": with_missing(rng.normal(size=n_rows)),
            "count": with_missing(rng.integers(9, size=n_rows), "Int64"),
            "colour": with_missing(rng.choice(["red", "green", "None"], n_rows)),
            "town": with_missing([f"town {i}" for i in rng.integers(60, size=n_rows)], "category"),
            "member": with_missing(rng.random(n_rows) < 0.5, "boolean"),
            "day": with_missing(
                pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=n_rows), "D")
            ),
            "wait": with_missing(pd.to_timedelta(rng.integers(999, size=n_rows), "min")),
            "empty": np.nan,
            "id": [f"row {i}" for i in range(n_rows)],
        }
    )


LABELS = {
    "size": lambda column: column > 0,
    "count": lambda column: column.isna() | (column > 5),
    "colour": lambda column: column == "None",
    "town": lambda column: column.cat.codes % 2 == 0,
    "member": lambda column: column,
    "day": lambda column: column.dt.day_of_week > 4,
    "wait": lambda column: column > dt.timedelta(hours=8),
}


@pytest.mark.parametrize("name", LABELS)
def test_each_kind_of_column_is_learnt_from_and_found_important(name):
    X = table()
    y = LABELS[name](X[name]).fillna(False).to_numpy(bool)
    selector = SelectFromModel(AutoTwinSVM()).fit(X[:450], y[:450])
    model = selector.estimator_
    assert model.score(X[450:], y[450:]) > 0.95
    assert selector.get_feature_names_out().tolist() == [name]
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[-2:].tolist() == [0, 0]


@pytest.fixture(scope="module")
def fitted():
    X = table(300)
    y = (X["size"] > 0) ^ (X["colour"] == "red")
    return AutoTwinSVM().fit(X, y), X, y


def test_polars_gives_the_same_model_and_either_frame_can_be_asked(fitted):
    model, X, y = fitted
    frame, expected = pl.from_pandas(X), model.predict_proba(X)
    assert_close(AutoTwinSVM().fit(frame, y).predict_proba(frame), expected, 1e-7)
    assert_close(model.predict_proba(frame), expected, 1e-9)


def test_a_row_alone_or_after_pickle_gets_the_same_answer(fitted):
    model, X, _ = fitted
    expected = model.predict_proba(X[:40])
    assert_close(np.vstack([model.predict_proba(X[i : i + 1]) for i in range(40)]), expected, 1e-9)
    assert_close(pickle.loads(pickle.dumps(model)).predict_proba(X[:40]), expected, 0)
    assert model.best_estimator_.predict(model.scaler_.transform(X)).dtype == bool


def test_dates_in_a_csv_file_are_dates(fitted):
    model, X, _ = fitted
    as_text = X.assign(day=X["day"].dt.strftime("%Y-%m-%d"))
    assert_close(model.predict_proba(as_text), model.predict_proba(X), 1e-9)
    weekend = X["day"].dt.day_of_week > 4
    assert AutoTwinSVM().fit(as_text[:200], weekend[:200]).score(as_text, weekend) > 0.95


def test_new_categories_and_a_column_that_was_empty_do_no_harm(fitted):
    model, X, y = fitted
    assert model.score(X.assign(town="elsewhere", id="new", empty="words"), y) > 0.9


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_missing_value_in_an_array_can_be_a_clue(form):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = np.arange(300) % 3 == 0
    X[y, 1] = np.nan
    before = X.copy()
    assert AutoTwinSVM().fit(form(X[:200]), y[:200]).score(form(X[200:]), y[200:]) > 0.98
    np.testing.assert_array_equal(X, before)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas])
def test_codes_that_are_declared_categorical_are_not_read_as_amounts(form):
    codes = np.arange(200) % 20
    X = form(pd.DataFrame({"code": pd.Categorical(codes.astype(str))}))
    assert AutoTwinSVM().fit(X, codes % 2).scaler_.transform(X).shape[1] >= 20


def test_codes_that_are_stored_as_numbers_are_learnt_and_amounts_are_left_alone():
    rng = np.random.default_rng(0)
    school, age = rng.integers(300, size=3000), rng.integers(100, size=3000)
    X, y = np.column_stack([school, age]), (rng.random(300) < 0.5)[school] & (age > 20)
    model = AutoTwinSVM().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.95
    assert model.scaler_.transform(X).shape[1] == 3


def test_a_category_that_recurs_in_order_can_name_each_of_many_classes():
    X, y = pd.DataFrame({"town": [f"town {i % 80}" for i in range(1600)]}), np.arange(1600) % 40
    assert AutoTwinSVM().fit(X, y).score(X, y) == 1


def test_a_category_can_name_more_classes_than_its_encoding_has_columns():
    rng = np.random.default_rng(0)
    town = rng.integers(160, size=2400)
    X, y = pd.DataFrame({"town": pd.Categorical(town), "z": rng.normal(size=2400)}), town % 80
    assert AutoTwinSVM().fit(X[:1600], y[:1600]).score(X[1600:], y[1600:]) > 0.97


@pytest.mark.parametrize("n_levels", [10, 11, 15])
def test_in_a_small_table_the_commonest_levels_have_indicators_however_rare(n_levels):
    rng = np.random.default_rng(0)
    level, z = np.arange(1120) % n_levels, rng.normal(size=1120)
    X, y = pd.DataFrame({"level": pd.Categorical(level), "z": z}), (z > 0) ^ (level % 2 == 0)
    assert AutoTwinSVM().fit(X[:90], y[:90]).score(X[90:], y[90:]) > 0.7


def test_a_declared_category_may_have_levels_of_any_type():
    amounts = np.random.default_rng(0).uniform(size=200)
    X, y = pd.DataFrame({"band": pd.cut(amounts, [0, 0.3, 0.6, 1])}), amounts > 0.6
    assert AutoTwinSVM().fit(X, y).score(X, y) == 1


def test_a_stored_model_holds_no_identifier_and_no_object_of_scikit_learn(fitted):
    stored = pickle.dumps(fitted[0])
    assert b"town 1" in stored
    assert b"row 1" not in stored
    assert b"sklearn." not in stored


def test_a_class_that_lies_in_one_group_is_still_target_encoded():
    X = pd.DataFrame({"town": pd.Categorical(np.arange(600) % 60)})
    y = np.arange(600) % 3
    groups = np.where(y == 2, 9, np.arange(600) // 120)
    assert AutoTwinSVM().fit(X, y, groups=groups).score(X, y) > 0.95


def test_a_category_of_many_levels_does_not_give_the_labels_away():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"code": pd.Categorical(rng.integers(300, size=900)), "x": rng.random(900)})
    assert AutoTwinSVM().fit(X, rng.random(900) < 0.5).best_score_ < 0.57


@pytest.mark.parametrize(
    ("cell", "error", "words"), [([1, 2], TypeError, "a list"), (np.inf, ValueError, "infinity")]
)
def test_a_column_that_cannot_be_used_is_refused_by_name(fitted, cell, error, words):
    _, X, y = fitted
    with pytest.raises(error, match=f"{words} in column 'odd'"):
        AutoTwinSVM().fit(X.assign(odd=[cell] * len(X)), y)


def test_a_column_that_changes_its_kind_or_place_is_named(fitted):
    model, X, _ = fitted
    with pytest.raises(ValueError, match="had numbers in column 'size'"):
        model.predict(X.assign(size="large"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])


@pytest.mark.parametrize("value", [-9999, 1e9, -3.4e38, 1e308])
def test_one_wild_cell_does_not_erase_its_column(value):
    X = np.random.default_rng(0).normal(size=(1000, 5))
    y = X[:, 0] > 0
    X[0, 0] = value
    assert AutoTwinSVM().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.97
