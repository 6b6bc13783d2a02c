"""Each fast path runs where it should, and gives the answer of the plain one."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from tests.cases import assert_close, blobs
from twinlib import GEPSVM, LSLMTSVM, LSTWSVM, TBSVM
from twinlib.base.recipes import write_recipes
from twinlib.engine.fit import fit
from twinlib.engine.solvers import newton, screening
from twinlib.engine.solvers.routes import ROUTES


def fit_together(model, grid, X, y):
    """Return the candidates as one call of the engine fits them, and as separate fits do."""
    candidates = list(ParameterGrid(grid))
    fits = fit(model._training_set(X, y, None), write_recipes(model, candidates))
    return fits, [clone(model).set_params(**candidate).fit(X, y) for candidate in candidates]


RIDGES = {"c3": 4.0 ** np.arange(-3, 4)}
CASES = {
    "stacked cholesky": (LSLMTSVM(), RIDGES, (60, 3)),
    "stacked cholesky in the row span": (LSLMTSVM(), RIDGES, (30, 220)),
    "cholesky": (LSLMTSVM(), RIDGES, (150, 110)),
    "tridiagonal": (LSLMTSVM(kernel="rbf", n_landmarks=110), RIDGES, (150, 3)),
    "newton": (TBSVM(tol=1e-14), {"c1": [0.3, 1]}, (60, 3)),
    "screened newton": (TBSVM(tol=1e-14), {"c1": [0.3, 1]}, (5000, 3)),
    "eigenvector": (GEPSVM(), {"delta": [0.1, 1]}, (60, 3)),
}


@pytest.mark.parametrize("solver", CASES)
def test_a_route_runs_and_agrees_with_separate_fits(solver):
    model, grid, (n_rows, n_columns) = CASES[solver]
    X, y = blobs(n_rows, 2, n_columns)
    fits, alone = fit_together(model, grid, X, y)
    assert set(fits.solvers) == {solver}
    for index, each in zip(fits.index.T, alone, strict=True):
        assert_close(fits.planes.take(index).values(X).T, each.plane_values(X), 1e-6)


def test_every_route_has_a_test():
    iterative = {
        "conjugate gradients",
        "kernel conjugate gradients",
    }  # in test_sparse, test_solvers
    assert {route.name for routes in ROUTES.values() for route in routes} <= {*CASES, *iterative}


def test_warm_starts_save_newton_steps():
    fits, alone = fit_together(TBSVM(), {"c1": [0.25, 0.5], **RIDGES}, *blobs(400, 2, 10))
    warm = sum(certificate.steps for certificate in fits.certificates.values())
    assert warm < 0.85 * sum(each.n_iter_.sum() for each in alone)


@pytest.mark.parametrize("n_rows", [6000, 60_000])
def test_screening_finishes_on_few_rows(n_rows, monkeypatch):
    sizes = []

    def counting(rows, *arguments):
        sizes.append(len(rows.b))
        return newton.minimise(rows, *arguments)

    monkeypatch.setattr(screening, "minimise", counting)
    TBSVM().fit(*blobs(n_rows))
    assert sizes[-1] < n_rows / 10
    assert n_rows < 10_000 or max(sizes) < n_rows / 10


def test_equal_planes_are_solved_once():
    fits, _ = fit_together(
        LSTWSVM(), {"c1": [1, 2, 3], "c2": [1, 2], "rule": ["raw", "signed"]}, *blobs()
    )
    assert fits.index.shape == (2, 12)
    assert len(fits.planes.coef) == 5


def test_many_classes_are_posed_in_batches_without_changing_a_plane():
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 25
    model = LSLMTSVM(center=False, c1=0.5).fit(X, y)
    for i in (0, 256, 598):
        pair = np.isin(y, model.plane_classes_[i].own + model.plane_classes_[i].other)
        assert_close(model.coef_[i : i + 2], clone(model).fit(X[pair], y[pair]).coef_, 1e-10)
