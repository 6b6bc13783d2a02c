"""TwinSearchCV on rows without labels, and on rows in Dask."""

import pickle
from contextlib import nullcontext

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import accuracy_score, f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, PredefinedSplit, StratifiedKFold
from sklearn.preprocessing import scale

from tests.selection.searches import FOLDS, PAIR, assert_same_scores, sample
from twinlib import (
    LSTWSVM,
    UTSVM,
    LapTSVM,
    Plane,
    SearchFallbackWarning,
    StreamingMixin,
    Term,
    TwinRegressor,
    TwinSearchCV,
)

ROWS = np.arange(150)
HIDDEN, SHOWN = ROWS[ROWS % 5 < 2], ROWS[ROWS % 5 >= 2]
GRID = {"c1": PAIR}
SCORING = {"own": None, "f1": "f1_macro", "made": make_scorer(accuracy_score, normalize=True)}


class Overriding(LapTSVM):
    def predict(self, X):
        return super().predict(X)


def falls_back(model):
    return pytest.warns(SearchFallbackWarning) if isinstance(model, Overriding) else nullcontext()


def partly_labelled():
    X, y = sample("bupa")
    y = np.unique(y, return_inverse=True)[1]
    y[HIDDEN] = -1
    return scale(X), y


def folds_of(form, y):
    """Return a ``cv``, its groups, and the labelled rows that each fold should test."""
    if form == "count":
        return 3, None, [SHOWN[test] for _, test in StratifiedKFold(3).split(SHOWN, y[SHOWN])]
    groups = ROWS // 50
    tests = [SHOWN[groups[SHOWN] == k] for k in range(3)]
    if form == "groups":
        splits = GroupKFold(3).split(SHOWN, groups=groups[SHOWN])
        return GroupKFold(3), groups, [SHOWN[test] for _, test in splits]
    cv = {
        "predefined": PredefinedSplit(groups),
        "with them": [(np.setdiff1d(ROWS, test), test) for test in tests],
        "without them": ((np.setdiff1d(SHOWN, test), test) for test in tests),
    }
    return cv[form], None, tests


@pytest.mark.parametrize("form", ["count", "groups", "predefined", "with them", "without them"])
@pytest.mark.parametrize("kind", [LapTSVM, UTSVM, Overriding])
def test_unlabelled_rows_train_once_in_every_fold_and_are_never_scored(kind, form):
    (X, y), model, weights = partly_labelled(), kind(unlabelled_label=-1), 1 + ROWS % 3
    cv, groups, tests = folds_of(form, y)
    search = TwinSearchCV(model, GRID, cv=cv, scoring=SCORING, refit="f1", return_train_score=True)
    with falls_back(model):
        results = search.fit(X, y, groups=groups, sample_weight=weights).cv_results_
    assert (search.cv, search.scoring) == (cv, SCORING)
    for split, test in enumerate(tests):
        train = np.setdiff1d(ROWS, test)
        fitted = clone(model).set_params(c1=PAIR[0]).fit(X[train], y[train], weights[train])
        for part, rows in [("test", test), ("train", np.setdiff1d(SHOWN, test))]:
            pair, weighted = (y[rows], fitted.predict(X[rows])), {"sample_weight": weights[rows]}
            accuracy, f1 = (
                accuracy_score(*pair, **weighted),
                f1_score(*pair, average="macro", **weighted),
            )
            found = [results[f"split{split}_{part}_{key}"][0] for key in SCORING]
            assert_allclose(found, [accuracy, f1, accuracy])
    expected = f1_score(y[SHOWN], search.predict(X[SHOWN]), average="macro")
    assert search.score(X, y) == expected


@pytest.mark.parametrize("kind", [LapTSVM, Overriding])
@pytest.mark.parametrize(
    ("names", "form"),
    [
        (["a", "b", -1], list),
        (["a", "b", -1], pd.Series),
        (["a", "b", "?"], np.array),
        ([0, 1, "?"], list),
        ([0, 1, "?"], pd.Series),
        ([0.0, 1.0, np.nan], np.array),
    ],
    ids=str,
)
def test_any_marker_of_unlabelled_rows(kind, names, form):
    X, y = partly_labelled()
    options = {"cv": FOLDS, "scoring": "f1_macro"}
    expected = TwinSearchCV(LapTSVM(unlabelled_label=-1), GRID, **options).fit(X, y)
    search = TwinSearchCV(kind(), GRID | {"unlabelled_label": names[2:]}, **options)
    with falls_back(search.estimator):
        search.fit(X, form([names[code] for code in y]))
    assert pickle.loads(pickle.dumps(search)).best_score_ == expected.best_score_


def test_unlabelled_rows_that_leave_nothing_to_compare():
    X, y = partly_labelled()
    with pytest.raises(ValueError, match="differ in unlabelled_label"):
        TwinSearchCV(UTSVM(), {"unlabelled_label": [None, -1]}).fit(X, y)
    model = LapTSVM(unlabelled_label=-1)
    with pytest.raises(ValueError, match="no labelled rows to score"):
        TwinSearchCV(model, GRID, cv=[(SHOWN, HIDDEN)]).fit(X, y)
    with pytest.raises(ValueError, match="There are no labelled rows"):
        TwinSearchCV(model, GRID).fit(X, np.full(150, -1))


def in_dask(form, X, y):
    """Return the rows after a filter, which leaves the blocks' lengths unknown and one empty."""
    kept = (ROWS % 7 > 0) & (ROWS // 30 != 2)
    if form == "array":
        mask = da.from_array(kept, chunks=30)
        return da.from_array(X, chunks=(30, 4))[mask], da.from_array(y, chunks=30)[mask], kept
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(y=y, kept=kept)
    frame = dd.from_pandas(frame, npartitions=5).query("kept")
    return frame[list("abcdef")], frame["y"], kept


@pytest.mark.parametrize("form", ["array", "frame"])
@pytest.mark.parametrize("label", [None, -1])
def test_dask_rows_of_unknown_lengths(form, label):
    X, y = partly_labelled()
    *lazy, kept = in_dask(form, X, y)
    cv = [(np.random.default_rng(0).permutation(70), slice(70, None))] if label is None else 2
    options = {"cv": cv, "scoring": SCORING, "refit": "f1"}
    found, expected = (
        TwinSearchCV(LSTWSVM(unlabelled_label=label), GRID, **options).fit(*data)
        for data in (lazy, (X[kept], y[kept]))
    )
    assert_same_scores(found, expected)
    assert_allclose(found.best_estimator_.coef_, expected.best_estimator_.coef_)
    assert found.score(*lazy) == expected.score(X[kept], y[kept])
    if form == "frame":
        with pytest.raises(ValueError, match="feature names"):
            found.predict(lazy[0][list("bacdef")])


def test_dask_rows_when_the_search_falls_back():
    class Own(LSTWSVM):
        def fit(self, X, y):
            return super().fit(X, y)

    X, y = partly_labelled()
    *lazy, kept = in_dask("array", X, y)
    search = TwinSearchCV(Own(), GRID, cv=2)
    with pytest.warns(SearchFallbackWarning):
        search.fit(*lazy)
    assert_same_scores(search, GridSearchCV(LSTWSVM(), GRID, cv=2).fit(X[kept], y[kept]))
    with pytest.warns(SearchFallbackWarning), pytest.raises(TypeError, match="to_dask_array"):
        search.fit(*in_dask("frame", X, y)[:2])


@pytest.mark.parametrize(
    "scoring",
    [None, "roc_auc", make_scorer(f1_score), lambda model, X, y: model.score(X.iloc[:50], y[:50])],
    ids=["default", "name", "make_scorer", "function"],
)
def test_selected_columns_of_parquet_files(scoring, tmp_path):
    X, y = sample("bupa")
    table = pd.DataFrame(scale(X), columns=list("abcdef")).assign(y=y)
    dd.from_pandas(table, npartitions=5).to_parquet(tmp_path)
    lazy, held = ((t[list("bce")], t["y"]) for t in (dd.read_parquet(tmp_path), table))
    found, expected = (
        TwinSearchCV(LSTWSVM(), GRID, cv=2, scoring=scoring).fit(*data) for data in (lazy, held)
    )
    assert found.fallback_reason_ is None
    assert_same_scores(found, expected)
    assert found.score(*lazy) == pytest.approx(expected.score(*held), abs=1e-12)


def test_a_dask_frame_is_scored_by_the_best_estimators_own_score():
    class Own(LSTWSVM):
        def score(self, X, y):
            return len(X) / 1000

    *lazy, kept = in_dask("frame", *partly_labelled())
    with pytest.warns(SearchFallbackWarning):
        search = TwinSearchCV(Own(), GRID, cv=2).fit(*(part.compute() for part in lazy))
    assert search.score(*lazy) == kept.sum() / 1000


def test_a_regressor_on_a_dask_frame():
    class LeastSquares(StreamingMixin, TwinRegressor):
        c1: float = 1.0
        plane_parameters = {"ridge": "c1"}

        @staticmethod
        def plane(ridge):
            return Plane(Term(1.0, -0.1), ridge=ridge)

    X = scale(sample("bupa")[0])
    *lazy, _ = in_dask("frame", X, X[:, 0] + X[:, 1] ** 2)
    held = [part.compute() for part in lazy]
    found, expected = (
        search(LeastSquares(), GRID, cv=2, scoring="neg_median_absolute_error").fit(*data)
        for search, data in [(TwinSearchCV, lazy), (GridSearchCV, held)]
    )
    assert_same_scores(found, expected)
    assert found.score(*lazy) == pytest.approx(expected.score(*held), abs=1e-12)
