"""Left-out values against real refits."""

import numpy as np
import pytest

from tests.cases import assert_close, blobs
from twinlib import LSTWSVM
from twinlib.base.recipes import write_recipe
from twinlib.engine.leave_one_out import leave_groups_out

ROWS = np.arange(30)
GROUPS = {
    "single rows": np.where(ROWS == 3, -1, ROWS),
    "mixed sizes": np.where(ROWS < 4, ROWS, 4 + ROWS // 4),
    "more rows than features": ROWS // 15,
}


@pytest.mark.parametrize("groups", GROUPS.values(), ids=GROUPS)
@pytest.mark.parametrize(("n_classes", "multi_class"), [(2, "ovr"), (3, "ovr"), (3, "ovo")])
@pytest.mark.parametrize(("c", "ridges"), [(1, [1e-3, 2.0]), (0.25, [0.5])])
@pytest.mark.parametrize(("kernel", "n_columns"), [("linear", 3), ("linear", 40), ("laplacian", 3)])
def test_left_out_values_equal_refits(groups, n_classes, multi_class, c, ridges, kernel, n_columns):
    rng = np.random.default_rng(0)
    X, y = blobs(30, n_classes, n_columns)[0], ROWS % n_classes
    weights, asked = rng.uniform(0.3, 3, 30), np.array([29, 0, 3, 7, 8])
    model = LSTWSVM(c1=c, multi_class=multi_class, center=False, kernel=kernel, gamma=0.3)
    model.set_params(landmarks=X[::3], ridge_norm="kernel")
    training = model._training_set(X, y, weights)
    values = leave_groups_out(training, write_recipe(model), np.array(ridges), groups, asked)
    for r, ridge in enumerate(ridges):
        for place, row in enumerate(asked):
            rest = (groups != groups[row]) | (groups < 0)
            model.set_params(c3=ridge).fit(X[rest], y[rest], weights[rest])
            assert_close(values[:, r, place], model.plane_values(X[[row]])[0], 1e-7)
