"""No column is lost without a word: it is read rightly, refused or warned of."""

import io
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from tests.cases import assert_close
from twinlib import AutoTwinSVM

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
NOISE, AMOUNTS = RNG.normal(size=200), pd.Series(RNG.lognormal(7, 0.6, 200).round(2))
DATES = pd.Timestamp("2020") + pd.to_timedelta(pd.Series(RNG.integers(10**8, size=200)), "s")
LEVELS = RNG.integers(4, size=200)
IS_LARGE, IS_LATE = AMOUNTS.median() < AMOUNTS, DATES.median() < DATES


def beside_noise(cells):
    return pd.DataFrame({"a": cells, "z": NOISE})


def answers(cells, y):
    X = beside_noise(cells)
    return AutoTwinSVM().fit(X, y).predict_proba(X)


def through_csv(X):
    return pd.read_csv(io.StringIO(X.to_csv(index=False)))


@pytest.mark.parametrize(
    ("markers", "count"),
    [(["?"], 1), (["#DIV/0!"], 1), ([" "], 1), (["<0.5"], 3), (["?"], 120), (["?", "-", "x"], 60)],
)
@pytest.mark.parametrize(("clean", "y"), [(AMOUNTS, IS_LARGE), (DATES, IS_LATE)])
def test_stray_cells_among_numbers_or_dates_are_missing_values(clean, y, markers, count):
    cells = clean.astype(str).to_numpy(object)
    cells[:count] = np.resize(markers, count)
    X, missing = beside_noise(cells), clean.mask(clean.index < count)
    model, expected = AutoTwinSVM().fit(X, y), answers(missing, y)
    assert_close(model.predict_proba(X), expected, 1e-9)
    assert_close(model.predict_proba(X[:1]), expected[:1], 1e-9)
    assert repr(markers[0]) in model.columns_[0]["note"]


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "A", "B"],
        ["1", "2", "3"] * 8 + ["4+", "none"],
        [*map(str, range(100, 136)), "V10", "V11", "V12", "V13"],
        ["5%", "10%", "15%", "20%"],
        [f"{age}-{age + 4}" for age in range(10, 80, 5)],
        [f"{floor}th" for floor in range(4, 20)],
    ],
)
def test_labels_that_look_like_numbers_stay_apart(levels):
    X = beside_noise(np.resize(levels, 200))
    y = np.unique(X["a"], return_inverse=True)[1] % 2
    model = AutoTwinSVM().fit(X, y)
    assert model.columns_[0]["read_as"] == "category"
    assert model.score(X, y) == 1


def test_at_predict_a_new_marker_is_missing_and_a_formatted_number_is_refused():
    model = AutoTwinSVM().fit(beside_noise(AMOUNTS), IS_LARGE)
    cells, is_first = AMOUNTS.astype(object), AMOUNTS.index == 0
    expected = model.predict_proba(beside_noise(AMOUNTS.mask(is_first)))
    assert_close(model.predict_proba(beside_noise(cells.mask(is_first, "?"))), expected, 0)
    with pytest.raises(ValueError, match=r"column 'a', such as '\$1,200'.*to_numeric"):
        model.predict(beside_noise(cells.mask(is_first, "$1,200")))
    with pytest.raises(ValueError, match=r"had numbers in column 'a'.*'about 12 or so'"):
        model.predict(beside_noise(cells.mask(is_first, "about 12 or so")))
    assert_close(model.predict_proba(beside_noise("?")[:1]), expected[:1], 1e-9)


SIGNED = AMOUNTS.mask(AMOUNTS.index % 25 == 0, -AMOUNTS)
FORMATTED = {
    "currency": (AMOUNTS.map("${:,.2f}".format), AMOUNTS),
    "thousands": ((AMOUNTS / 3).map("{:,.0f}".format), (AMOUNTS / 3).round()),
    "per cent": (AMOUNTS.map("{}%".format), AMOUNTS),
    "unit": (AMOUNTS.map("-{} kg".format), -AMOUNTS),
    "decimal comma": (AMOUNTS.map(lambda v: str(v).replace(".", ",")), AMOUNTS),
    "euros": (AMOUNTS.map(lambda v: f"{v:,.2f} €".translate({44: 46, 46: 44})), AMOUNTS),
    "brackets": (SIGNED.map(lambda v: f"(${-v:,})" if v < 0 else f"${v:,}"), SIGNED),
    "true minus": (SIGNED.astype(str).str.replace("-", "−"), SIGNED),
    "trailing minus": (SIGNED.map(lambda v: f"{-v}-" if v < 0 else str(v)), SIGNED),
    "currency code": (AMOUNTS.map("USD {:,}".format), AMOUNTS),
    "with errors": (AMOUNTS.map("${}".format).mask(IS_LATE, "#DIV/0!"), AMOUNTS.mask(IS_LATE)),
    "compact date": (DATES.dt.strftime("%d%b%Y"), DATES.dt.floor("D")),
    "day first": (DATES.dt.strftime("%d/%m/%Y"), DATES.dt.floor("D")),
    "year first": (DATES.dt.strftime("%Y/%m/%d %H:%M"), DATES.dt.floor("min")),
    "month's name": (DATES.dt.strftime("%b %d, %Y"), DATES.dt.floor("D")),
    "clock": (DATES.dt.strftime("%I:%M %p"), DATES.dt.floor("min").dt.time),
    "duration": ((DATES - DATES.min()).astype(str), DATES - DATES.min()),
}


@pytest.mark.parametrize("name", FORMATTED)
def test_formatted_text_is_refused_with_a_cell_and_a_call_that_converts_it(name):
    cells, clean = FORMATTED[name]
    with pytest.raises(ValueError, match="column 'a'") as error:
        AutoTwinSVM().fit(beside_noise(cells), IS_LARGE)
    cell = re.search("such as '(.*?)', and", str(error.value))[1]
    call = re.search(r"call (pd\..*?)(, if|, or|\. If)", str(error.value))[1]
    assert cell in set(cells)
    converted = eval(call, {"pd": pd, "s": cells})
    assert ((converted == clean) | (converted.isna() & clean.isna())).all()
    model = AutoTwinSVM().fit(
        beside_noise(cells[:20].repeat(10).astype("category").values), IS_LARGE
    )
    assert model.columns_[0]["read_as"] == "category"


def test_iso_times_are_times():
    y = DATES.dt.hour >= 12
    assert_close(answers(DATES.dt.strftime("%H:%M:%S"), y), answers(DATES.dt.time, y), 0)


@pytest.mark.parametrize(
    "pattern", ["row {}", "#{}", "{0}-45-6789", "user{}@example.org", "48:{}:2", "{} Q4"]
)
def test_identifiers_are_left_out_by_name(pattern):
    X = beside_noise([pattern.format(100 + i) for i in range(200)])
    with pytest.warns(UserWarning, match="values of column 'a' occur only once"):
        model = AutoTwinSVM().fit(X, NOISE > 0)
    assert model.columns_[0]["read_as"] == "left out"
    assert model.score(X, NOISE > 0) > 0.97


@pytest.mark.parametrize(
    ("levels", "change"),
    [
        (["007", "012", "031", "044"], through_csv),
        (["1.10", "1.20", "1.30", "1.40"], through_csv),
        (["false", "true", "false", "true"], through_csv),
        ([False, True, False, True], lambda X: X.assign(a=X.a.astype(str).str.lower())),
        (["red", "blue", "teal", "pink"], lambda X: X.assign(a=X.a.str.upper() + " ")),
        ([0.1, 0.2, 0.3, 0.4], lambda X: X.astype({"a": "float32"})),
        ([2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3], through_csv),
        ([2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3], lambda X: pl.from_pandas(through_csv(X))),
    ],
)
def test_a_level_matches_however_it_is_spelled(levels, change):
    X = beside_noise(pd.Categorical(np.array(levels)[LEVELS]))
    model = AutoTwinSVM().fit(X, LEVELS % 2)
    assert model.score(X, LEVELS % 2) == 1
    assert_close(model.predict_proba(change(X)), model.predict_proba(X), 1e-9)


def test_levels_that_training_tells_apart_by_their_spelling_stay_apart():
    X = beside_noise(pd.Categorical(np.array(["a", "A", "1.1", "1.10"])[LEVELS]))
    assert AutoTwinSVM().fit(X, LEVELS).score(X, LEVELS) == 1


def test_a_batch_of_new_levels_warns_only_in_a_column_that_matters():
    X = beside_noise(np.array(list("pqrs"))[LEVELS]).assign(b=np.resize(list("tuv"), 200))
    model = AutoTwinSVM().fit(X, LEVELS % 2)
    model.predict(X.assign(b="new"))
    model.predict(X[:3].assign(a="new"))
    with pytest.warns(UserWarning, match="100% of the values in column 'a'") as caught:
        model.predict(X.assign(a="new"))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "form", [lambda table: table, lambda table: table.to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_an_arrow_dictionary_of_integers_is_a_category(form):
    codes = pa.array([None, *(2**60 + LEVELS[1:])]).dictionary_encode()
    X = form(pa.table({"a": codes, "z": NOISE}))
    model = AutoTwinSVM().fit(X, LEVELS % 2)
    assert model.columns_[0] == {"column": "a", "read_as": "category", "note": "4 levels"}
    assert model.score(X, LEVELS % 2) > 0.99


@pytest.mark.parametrize("zone", ["America/New_York", "Etc/GMT+8", "+05:30"])
@pytest.mark.parametrize("as_text", [False, True])
def test_equal_instants_get_equal_answers_in_any_time_zone(zone, as_text):
    local = DATES.dt.tz_localize("UTC").dt.tz_convert(zone)
    X, y = beside_noise(local.astype(str) if as_text else local), local.dt.hour.between(9, 16)
    model = AutoTwinSVM().fit(X, y)
    assert model.score(X, y) > 0.95
    for other in "UTC", "Asia/Tokyo":
        moved = beside_noise(local.dt.tz_convert(other))
        for rows in moved, pl.from_pandas(moved), through_csv(moved):
            assert_close(model.predict_proba(rows), model.predict_proba(X), 1e-9)


def test_dates_may_not_gain_or_lose_a_time_zone():
    naive, aware = beside_noise(DATES), beside_noise(DATES.dt.tz_localize("UTC"))
    for fitted, asked in (naive, aware), (aware, naive):
        with pytest.raises(ValueError, match=r"column 'a'.*time zone.*tz_localize"):
            AutoTwinSVM().fit(fitted, IS_LATE).predict(asked)


def test_a_numeric_column_that_was_empty_may_hold_anything_later():
    X = beside_noise(np.nan)
    model = AutoTwinSVM().fit(X, NOISE > 0)
    assert_close(model.predict_proba(X.assign(a="late")), model.predict_proba(X), 0)


def test_a_model_with_an_empty_column_takes_sparse_rows():
    X = np.column_stack([np.full(200, np.nan), NOISE])
    model = AutoTwinSVM().fit(X, NOISE > 0)
    assert_close(model.predict_proba(sparse.csr_array(X)), model.predict_proba(X), 0)


def test_new_levels_warn_where_only_their_counts_know_the_class():
    X = pd.DataFrame({"town": pd.Categorical(np.arange(200) % 40)})
    model = AutoTwinSVM().fit(X, np.arange(200) % 40 // 2)
    with pytest.warns(UserWarning, match="values in column 'town' were not among"):
        model.predict(X.assign(town=-5))


@pytest.mark.parametrize("fill", [np.nan, 0.0, 1.0])
def test_a_sparse_frame_is_read_whatever_it_is_filled_with(fill):
    X = pd.DataFrame({"z": np.where(NOISE > 1, fill, NOISE)})
    compact = X.astype(pd.SparseDtype(float, fill))
    expected = AutoTwinSVM().fit(X, NOISE > 0).predict_proba(X)
    assert_close(AutoTwinSVM().fit(compact, NOISE > 0).predict_proba(compact), expected, 1e-6)


def test_the_table_of_columns_says_how_each_was_read():
    town, when = [f"town {i % 12}" for i in range(200)], DATES.dt.tz_localize("+02:00")
    X = beside_noise(when).assign(town=town, same=1.5, blank=None)
    assert [tuple(row.values()) for row in AutoTwinSVM().fit(X, IS_LATE).columns_] == [
        ("a", "date", "in UTC+2"),
        ("z", "number", ""),
        ("town", "category", "12 levels; target-encoded"),
        ("same", "left out", "constant"),
        ("blank", "left out", "empty"),
    ]
    plain = AutoTwinSVM().fit(np.column_stack([NOISE, 0 * NOISE]), IS_LATE).columns_
    assert [(row["column"], row["read_as"]) for row in plain] == [(0, "number"), (1, "left out")]
