"""The one fit path. An estimator's ``fit`` is the case of one recipe, and a search has many."""

from collections.abc import Sequence

import numpy as np

from twinlib.arrays import require_finite
from twinlib.engine.features.grams import FormedGrams
from twinlib.engine.features.maps import KernelColumns
from twinlib.engine.planes import Fits, Planes
from twinlib.engine.problems import Recipe, number_problems, pose
from twinlib.engine.rules import asked_rules, settle_rules
from twinlib.engine.schemes import Scheme, make_scheme
from twinlib.engine.solvers.flatness import find_flat_planes
from twinlib.engine.solvers.routes import solve
from twinlib.engine.solvers.solution import Certificate
from twinlib.engine.training import TrainingSet
from twinlib.memory import require_memory


def fit(training: TrainingSet, recipes: Sequence[Recipe]) -> Fits:
    """Fit recipes that have one scheme, solving each distinct plane once."""
    # 1. The scheme says which planes the classes need.
    scheme = scheme_for(training, recipes[0])
    descriptions, numbers, index = number_problems(scheme, recipes)
    planes = _blank_planes(training, int(index.max(initial=-1)) + 1)
    solvers = np.empty(len(planes.coef), dtype=object)
    certificates: dict[int, Certificate] = {}
    summarised = None

    with training.features.thread_limit(training.rows.shape[0]):
        # 2. Descriptions become arrays, in batches.
        for subset, columns, problems in pose(training, scheme, descriptions, numbers):
            # 3. The table of routes gives each problem to a solver. Most read the groups' moments,
            # which the training set sums when they are first needed.
            for chosen, solver, solution in solve(subset, problems, problems.form):
                positions, grams, u = problems.positions[chosen], solution.grams, solution.u
                planes.is_flat[positions] = find_flat_planes(solution)

                # 4. Mirror the planes 2, and restate all in the caller's coordinates.
                u *= solution.problems.mirror[:, None]
                bias = u[:, -1] - u[:, :-1] @ grams.origin + grams.response_origin
                features = solution.training.features
                coef, planes.intercept[positions] = features.coefficients(u[:, :-1], bias)
                where = positions if columns is None else np.ix_(positions, columns)
                planes.coef[where], planes.norms[positions] = coef, features.norms(coef)

                solvers[positions] = solver
                certificates.update(zip(positions.tolist(), solution.certificates, strict=False))
                # Note whose moments gave the planes, since partial_fit can go on from them.
                if solution.training is subset and isinstance(grams, FormedGrams):
                    summarised = None if features.is_exact else subset
        require_finite(planes.norms + planes.intercept)

        # 5. Each recipe picks its planes, and gets its rule.
        rules = asked_rules(recipes, scheme)
        fits = Fits(scheme, planes, index, rules, solvers, certificates, summarised)
        settle_rules(fits, training)
    return fits


def scheme_for(training: TrainingSet, recipe: Recipe) -> Scheme:
    """Return the recipe's scheme, over the classes that have rows."""
    totals = training.totals[: len(training.rows.classes)]
    return make_scheme(recipe.scheme, totals, recipe.epsilon)


def count_planes(training: TrainingSet, recipes: Sequence[Recipe]) -> int:
    """Return how many planes ``fit`` would solve and hold."""
    _, numbers, _ = number_problems(scheme_for(training, recipes[0]), recipes)
    return int(np.count_nonzero(numbers >= 0))


def _blank_planes(training: TrainingSet, count: int) -> Planes:
    features = training.features
    if isinstance(features, KernelColumns):
        features = features.unwhitened()
    require_memory(
        count * features.size,
        f"Storing {count:,} planes of {features.size:,} coefficients",
        'Use multi_class="ovr", or fewer features (n_landmarks, with a kernel).',
    )
    intercept, norms = np.zeros((2, count))
    coef = np.zeros((count, features.size - 1))
    return Planes(features, coef, intercept, norms, np.zeros(count, dtype=bool))
