"""The table that gives each problem to a solver. A new solver is a file here, and a line in it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from twinlib.arrays import Array
from twinlib.engine.problems import Problems
from twinlib.engine.solvers import conjugate_gradients, quotient, ramps, squares
from twinlib.engine.solvers.solution import Solution
from twinlib.engine.training import TrainingSet

# From this many columns on, finding the span of fewer rows repays its cost.
_WIDE_FROM = 200


class Route(NamedTuple):
    """A solver under the name that ``solver_`` reports, and the problems that it suits.

    ``suits`` answers for all the problems, or for each. A solver that returns None has given up,
    and leaves its problems to the routes after it.
    """

    name: str
    solve: Callable[[TrainingSet, Problems], Solution | None]
    suits: Callable[[TrainingSet, Problems], bool | Array] = lambda training, problems: True
    # Whether it works on Gram matrices, which for wide rows are smaller in the rows' span.
    forms_grams: bool = True


# By the form of the objective. The first route that suits a problem takes it.
ROUTES = {
    "squares": [
        Route(
            "conjugate gradients",
            conjugate_gradients.solve_sparse,
            conjugate_gradients.suits_sparse,
            forms_grams=False,
        ),
        Route(
            "kernel conjugate gradients",
            conjugate_gradients.solve_kernel,
            conjugate_gradients.suits_kernel,
            forms_grams=False,
        ),
        Route("stacked cholesky", squares.solve_stacked, squares.suits_stacking),
        Route("tridiagonal", squares.solve_by_tridiagonal, squares.suits_tridiagonal),
        Route("cholesky", squares.solve_by_cholesky),
    ],
    "piecewise": [
        Route("screened newton", ramps.solve_screened, ramps.suits_screening),
        Route("newton", ramps.solve),
    ],
    "quotient": [Route("eigenvector", quotient.solve)],
}


def solve(
    training: TrainingSet, problems: Problems, form: str
) -> Iterator[tuple[Array, str, Solution]]:
    """Yield the positions of some problems, the name of their route, and their solution."""
    positions, is_wide = np.arange(len(problems)), _suits_row_span(training, problems)
    for route in ROUTES[form]:
        in_span = is_wide and route.forms_grams
        posed_on = training.in_row_span if in_span else training
        suited = np.asarray(route.suits(posed_on, problems))
        if not (count := np.count_nonzero(suited)):
            continue
        takes_all = count == suited.size
        if solution := route.solve(posed_on, problems if takes_all else problems[suited]):
            name = f"{route.name} in the row span" if in_span else route.name
            yield positions if takes_all else positions[suited], name, solution
            if takes_all:
                return
            positions, problems = positions[~suited], problems[~suited]


def _suits_row_span(training: TrainingSet, problems: Problems) -> bool:
    n_rows, n_columns = training.rows.shape
    is_wide = training.features.kernel is None and n_columns > max(n_rows, _WIDE_FROM)
    return is_wide and training.has_rows and all(extra.rotates for extra in problems.extras)
