"""A user's own variant, written as a Plane, gets the whole pipeline."""

import pickle

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from tests.cases import assert_close, blobs, every_form
from tests.oracles.planes import hinge_primal
from twinlib import (
    TBSVM,
    TLDM,
    Hinge,
    Plane,
    Squared,
    StreamingMixin,
    Term,
    TwinClassifier,
    TwinSearchCV,
)
from twinlib.objective.checks import checked_plane


class Lifted(StreamingMixin, TwinClassifier):
    """Hold the own class at f = lift, with a weight of its own."""

    lift1: float = 0.3
    lift2: float | None = None
    grip: float = 2.0

    plane_parameters = {"lift": ("lift1", "lift2"), "grip": "grip"}

    @staticmethod
    def plane(lift, grip):
        return Plane(own=Term(grip, lift), other=Term(0.7, -1.5), ridge=0.2, margin_mean=4.0)


def column_variances(rows):
    values = rows.design.dot(np.eye(rows.design.features.shape[1] + 1))
    return np.diag(values.var(axis=0))


class Damped(TwinClassifier):
    """A hinge model that shrinks each weight by its column's variance in the own class."""

    damping: float = 30.0

    plane_parameters = {"damping": "damping"}

    @staticmethod
    def plane(damping):
        pushed = Term(0.7, -2.0)
        return Plane(pushed, 0.2, "hinge", penalty=column_variances, penalty_weight=damping)


def test_a_squared_variant_minimises_its_objective():
    X, y = blobs()
    model = Lifted(lift2=0.6, center=False).fit(X, y)

    def objective(u, own, lift):
        f = X @ u[:-1] + u[-1]
        squares = 2 * ((f[own] - lift) ** 2).sum() + 0.7 * ((f[~own] + 1.5) ** 2).sum()
        return (squares + 0.2 * u @ u) / 2 - 4 * np.where(own, f, -f).mean()

    for k, lift, sign in [(1, 0.3, 1), (0, 0.6, -1)]:
        u = minimize(objective, np.zeros(4), (y == k, lift), jac="3-point", tol=1e-9).x
        assert_close(np.r_[model.coef_[k], model.intercept_[k]], sign * u, 1e-6)


def test_a_hinge_variant_with_a_penalty_matches_clarabel():
    X, y = blobs()
    model = Damped(center=False).fit(X, y)
    H, G = (np.c_[X, np.ones(len(y))][y == k] for k in (1, 0))
    P = H.T @ H + 0.2 * np.eye(4) + 30 * np.diag(H.var(axis=0))
    # 0.7 max(0, 2 + Gu) = 1.4 max(0, 1 + Gu / 2)
    u = hinge_primal(P, np.zeros(4), G / 2, np.full(len(G), 1.4))
    assert_close(np.r_[model.coef_[1], model.intercept_[1]], u, 1e-4)


@pytest.mark.parametrize("variant", [Lifted, Damped])
@pytest.mark.parametrize("multi_class", ["ovo", "ovr", "birth"])
@every_form
def test_a_variant_has_kernels_and_many_classes(variant, multi_class, form):
    X, y = blobs(60, 3, spread=0.2)
    model = clone(variant(multi_class=multi_class, **form)).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.95


def test_a_variant_streams_and_is_searched():
    X, y = blobs(60, 3)
    streamed = Lifted().partial_fit(X[:9], y[:9], [0, 1, 2]).partial_fit(X[9:], y[9:])
    assert_close(streamed.coef_, Lifted().fit(X, y).coef_, 1e-10)
    grid = {"lift1": [0, 0.5], "lift2": [0, 0.9], "grip": [0.1, 5]}
    fast, plain = (search(Lifted(), grid).fit(X, y) for search in (TwinSearchCV, GridSearchCV))
    assert_close(fast.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"], 1e-12)


def test_the_mixin_may_follow_the_base_class():
    class Reordered(TwinClassifier, StreamingMixin):
        plane_parameters = {}
        plane = staticmethod(lambda: Lifted.plane(0.3, 2.0))

    X, y = blobs(60, 3)
    model = Reordered().partial_fit(-X, y, [0, 1, 2]).fit(X[:30], y[:30])
    assert_close(model.partial_fit(X[30:], y[30:]).coef_, Lifted().fit(X, y).coef_, 1e-10)


@pytest.mark.filterwarnings("ignore:The planes between .* are flat")  # at extreme class weights
def test_a_variant_checks_its_parameters_and_passes_check_estimator():
    with pytest.raises(ValueError, match="'lift2' parameter of Lifted must be"):
        Lifted(lift2=-1).fit(*blobs())
    check_estimator(Lifted(), on_skip=None)


def test_a_term_for_the_rest_is_not_silently_dropped():
    class Wary(TwinClassifier):
        plane_parameters = {}

        @staticmethod
        def plane():
            return Plane(other=Term(1.0, -1.0), rest=Term(0.5, -0.5), ridge=0.1)

    with pytest.raises(ValueError, match="Subclass ILSTKSVC"):
        Wary().fit(*blobs(n_classes=3))


def described(**changes):
    """Return a model whose plane is LSTWSVM's, with these changes."""

    class Described(TwinClassifier):
        plane_parameters = {}

        @staticmethod
        def plane():
            return Plane(Term(1.0, -1.0), ridge=0.1)._replace(**changes)

    return Described(center=False)


def test_a_penalty_on_single_columns_keeps_its_axes_on_wide_data():
    X, y = blobs(40, 2, 250)
    J = np.diag(np.arange(251.0))
    model = described(penalty=lambda rows: J, penalty_weight=1.0).fit(X, y)
    Z = np.column_stack([X, np.ones(40)])
    expected = np.linalg.solve(Z.T @ Z + 0.1 * np.eye(251) + J, -Z[y == 0].sum(axis=0))
    assert_close(model.coef_[1], expected[:-1], 1e-9)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"loss": "Hinge"}, "loss must be one of"),
        ({"ridge": -1}, "ridge must be at least 0"),
        ({"penalty_weight": 1}, "needs a penalty"),
        *(
            ({"penalty_weight": 1, "penalty": lambda rows, J=J: J}, why)
            for J, why in [
                (1.0, "must return a 4 x 4 matrix"),
                (np.eye(3), r"must return a 4 x 4 matrix.*shape \(3, 3\)"),
                (-1e-9 * np.eye(4), "positive semi-definite.*negative diagonal"),
                (np.nan * np.eye(4), "NaN or infinity"),
            ]
        ),
    ],
)
def test_a_plane_that_cannot_be_solved_is_explained(changes, why):
    with pytest.raises(ValueError, match=why):
        described(**changes).fit(*blobs())


@pytest.mark.parametrize("model", [TBSVM, TLDM])
def test_a_hinge_models_plane_stays_a_hinge_when_its_pushed_term_is_replaced(model):
    plane = model.plane(**dict.fromkeys(model.plane_parameters, 1))
    replaced = checked_plane(plane._replace(other=Term(2.0, -1.0)))
    assert replaced.other.loss.pieces() == Hinge().pieces()


def test_a_subclass_of_squared_that_has_pieces_is_not_taken_for_a_square():
    class Bent(Squared):
        pieces = Hinge().pieces

    checked = checked_plane(Plane(Term(1.0, -1.0, Bent()), ridge=0.1))
    assert checked.other.loss.pieces() == Hinge().pieces()
