"""Dask arrays, on a real cluster of two worker processes."""

import os

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import twinlib
from tests.cases import FORMS, STREAMING, assert_close, blobs, make, peak_bytes
from tests.models.test_regressors import Squares

X, y = blobs(400, 3)


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def chunked(array, rows=150):
    return da.from_array(array, chunks=(rows, 2)[: array.ndim])


@pytest.mark.parametrize("name", STREAMING)
@pytest.mark.parametrize("form", [{}, {"kernel": "rbf", "n_landmarks": 15}], ids=["linear", "rbf"])
def test_a_fit_on_the_cluster_equals_one_in_memory(name, form):
    order = y.argsort()  # so that chunks lack classes
    rows, labels = X[order], np.array(["a", "b", "c"])[y[order]]
    weights = np.linspace(0, 2, len(y))
    expected = make(name, class_weight="balanced", **form).fit(rows, labels, weights)
    model = make(name, class_weight="balanced", **form)
    model.fit(chunked(rows), chunked(labels, 170), chunked(weights, 400))
    assert_close(model.plane_values(X), expected.plane_values(X), 1e-8)
    predicted = model.predict(chunked(X))
    assert isinstance(predicted, da.Array)
    assert (predicted.compute() == expected.predict(X)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_lazy_results_have_the_right_shape_and_outlast_a_new_fit(n_classes):
    model = twinlib.TBSVM(kernel="rbf").fit(*blobs(40, n_classes))
    methods = [model.decision_function, model.plane_values, model.predict]
    results = [(method(chunked(X)), method(X)) for method in methods]
    model.fit(*blobs(40, 4, seed=1))
    for lazy, expected in results:
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_close(lazy.compute(), expected, 1e-10)


def test_the_rows_stay_on_the_workers(client):
    rows = da.random.default_rng(0).normal(size=(300_000, 20), chunks=(100_000, 20))
    labels = rows[:, 0] > rows[:, 1]
    model = twinlib.LSLMTSVM()

    def fit_and_score():
        assert (model.fit(rows, labels).predict(rows) == labels).mean().compute() > 0.99

    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    assert peak_bytes(fit_and_score) < rows.nbytes / 10


@pytest.mark.parametrize("form", ["linear", "landmarks"])
def test_filtered_rows_with_unknown_and_empty_chunks(form):
    kept = (np.arange(400) >= 150) & (X[:, 0] > 0)
    mask = chunked(kept)
    rows, labels = chunked(X + 1e6)[mask], chunked(y)[mask]
    model = make("LSTWSVM", **FORMS[form]).fit(rows, labels)
    expected = make("LSTWSVM", **FORMS[form]).fit(X[kept] + 1e6, y[kept])
    assert_close(model.plane_values(rows).compute(), expected.plane_values(X[kept] + 1e6), 1e-7)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csr_array, sparse.coo_array])
def test_sparse_blocks_with_one_weight_for_all(form):
    rows = da.from_array(X, chunks=(150, -1)).map_blocks(form)
    model = make("LSTWSVM").fit(rows, y, 2.0)
    assert_close(model.coef_, make("LSTWSVM").fit(X, y, 2.0).coef_, 1e-10)


def test_dask_batches_and_ordinary_ones_add_up():
    model = make("LSLMTSVM").partial_fit(chunked(X[:200]), y[:200], [0, 1, 2])
    model.partial_fit(X[200:300], y[200:300]).partial_fit(chunked(X[300:]), chunked(y[300:]))
    assert_close(model.coef_, make("LSLMTSVM").fit(X, y).coef_, 1e-10)


def test_bad_input_on_a_worker_is_explained():
    model = twinlib.LSTWSVM().fit(X, y)
    before = model.decision_function(X)
    for rows, labels, why in [
        (np.where(np.arange(400)[:, None] == 399, np.nan, X), y, "NaN"),
        (X, y[1:], "400 rows"),
        (X, X[:, 0], "continuous"),
        (X, 0 * y, "one class"),
        (X[:, 0], y, "2D array"),
    ]:
        with pytest.raises(ValueError, match=why):
            model.fit(chunked(rows), chunked(labels))
    assert_close(model.decision_function(X), before, 0)
    with pytest.raises(ValueError, match="2 features"):
        model.predict(chunked(X[:, :2]))


@pytest.mark.parametrize("model", [make("TBSVM"), make("ESLSTWSVM"), make("LSTWSVM", kernel="rbf")])
def test_models_that_need_every_row_refuse_to_collect_them(model):
    with pytest.raises(TypeError, match="needs all its rows in memory"):
        model.fit(chunked(X), y)


def test_a_data_frame_is_streamed_and_its_names_are_checked():
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=np.array(["x", "y", "z"])[y])
    table["b"] = table["b"].astype("Float64")
    lazy, kept = dd.from_pandas(table, npartitions=3), table[table.a > 0]
    lazy = lazy[lazy.a > 0]
    rows, labels = lazy[["a", "b", "c"]], lazy["label"]
    model = twinlib.LSTWSVM().fit(rows, labels, lazy["a"])
    expected = twinlib.LSTWSVM().fit(kept[["a", "b", "c"]], kept["label"], kept["a"])
    assert_close(model.coef_, expected.coef_, 1e-10)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert isinstance(model.predict(rows), da.Array)
    assert model.score(rows, labels) == expected.score(kept[["a", "b", "c"]], kept["label"])
    with pytest.raises(ValueError, match="same order"):
        model.predict(rows[["c", "b", "a"]])
    with pytest.raises(ValueError, match="text in column 'label'"):
        model.fit(lazy, labels)
    with pytest.raises(ValueError, match="NaN in column 'c'"):
        model.fit(rows.assign(c=rows.c.mask(rows.c > 2)), labels)
    with pytest.raises(TypeError, match="needs all its rows in memory"):
        twinlib.TBSVM().fit(rows, labels)


@pytest.fixture(params=[2, 12, 30], ids="{} of 30 columns".format)
def parquet(request, tmp_path):
    """X, y and weights from Parquet files, and in memory. Dask fuses narrow partitions."""
    rows, labels = blobs(400, 2, 30)
    table = pd.DataFrame(rows).add_prefix("x")
    columns = list(table.columns[: request.param])
    table = table.assign(label=np.array(["a", "b"])[labels], weight=np.linspace(0.5, 2, 400))
    dd.from_pandas(table, npartitions=8).to_parquet(tmp_path)
    return [(t[columns], t["label"], t["weight"]) for t in (dd.read_parquet(tmp_path), table)]


def test_columns_selected_from_parquet_files(parquet):
    lazy, held = parquet
    model, expected = (make("LSTWSVM").fit(*data) for data in parquet)
    assert_close(model.coef_, expected.coef_, 1e-10)
    assert (model.predict(lazy[0]).compute() == expected.predict(held[0])).all()
    assert model.score(*lazy) == expected.score(*held)
    streamed = make("LSTWSVM").partial_fit(*lazy[:2], ["a", "b"], lazy[2])
    assert_close(streamed.coef_, expected.coef_, 1e-10)


def test_a_search_on_parquet_files(parquet):
    search = twinlib.TwinSearchCV(twinlib.LSTWSVM(), {"c1": [0.1, 1]}, cv=2, error_score="raise")
    lazy, held = (
        search.fit(rows, labels, sample_weight=weights).cv_results_["mean_test_score"]
        for rows, labels, weights in parquet
    )
    assert_close(lazy, held, 1e-12)


def test_score_takes_unknown_chunk_sizes():
    model, kept = twinlib.LSTWSVM().fit(X, y), chunked(X[:, 0] > 0)
    rows, labels, weights = (chunked(a)[kept] for a in (X, y, X[:, 0]))
    assert model.score(rows, labels, weights) == model.score(*dask.compute(rows, labels, weights))


def test_a_users_regressor_is_fitted_on_the_cluster():
    model = Squares().fit(chunked(X), chunked(X[:, 0] ** 2 + 1e6))
    assert_close(model.plane_values(X), Squares().fit(X, X[:, 0] ** 2 + 1e6).plane_values(X), 1e-7)
