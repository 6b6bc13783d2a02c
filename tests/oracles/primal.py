"""Any plane's primal, written out with slack variables and handed to Clarabel."""

import clarabel
import numpy as np
from scipy import sparse

# Each loss but Huber's is the largest of some lines, slope · r + offset.
LINES = {
    "hinge": lambda: [(1, 0), (0, 0)],
    "mirrored hinge": lambda: [(-1, 0), (0, 0)],
    "pinball": lambda tau: [(1, 0), (-tau, 0)],
    "insensitive": lambda epsilon: [(1, -epsilon), (-1, -epsilon), (0, 0)],
}


def program(P, terms, linear=0.0):
    """Return Clarabel's program for ½uᵀPu + linearᵀu + Σ costs · loss(rows · u − targets).

    A term is (rows, targets, costs, (the loss's name, *its parameters)).
    """
    size, linear = len(P), linear + np.zeros(len(P))
    squares, prices, constraints, bounds = [], [], [], []  # of the slacks, a block at a time
    for rows, targets, costs, (loss, *parameters) in terms:
        n, block = len(rows), len(squares)
        targets, costs, one = (
            np.broadcast_to(targets, n),
            np.broadcast_to(costs, n),
            sparse.eye_array(n),
        )
        if loss == "squared":
            P, linear = P + (costs * rows.T) @ rows, linear - (costs * targets) @ rows
        elif loss == "huber":  # the least ½a² + δξ with ξ >= |r − a|
            squares += [0 * costs, costs]
            prices += [parameters[0] * costs, 0 * costs]
            for sign in (1, -1):
                constraints.append((sign * rows, {block: -one, block + 1: -sign * one}))
                bounds.append(sign * targets)
        elif n:
            squares.append(0 * costs)
            prices.append(costs)
            for slope, offset in LINES[loss](*parameters):
                constraints.append((slope * rows, {block: -one}))
                bounds.append(slope * targets - offset)
    A = [[sparse.csr_array(rows), *map(on.get, range(len(squares)))] for rows, on in constraints]
    return (
        sparse.block_diag(
            [sparse.csc_array(np.triu(P)), *map(sparse.diags_array, squares)], format="csc"
        ),
        np.concatenate([linear, *prices]),
        sparse.block_array(A, format="csc") if A else sparse.csc_array((0, size)),
        np.concatenate([[], *bounds]),
        [clarabel.NonnegativeConeT(sum(map(len, bounds)))],
    )


def minimiser(P, terms, tol=1e-12, linear=0.0):
    """Return the u that solves `program`."""
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tol
    solution = clarabel.DefaultSolver(*program(P, terms, linear), settings).solve()
    assert str(solution.status) in ("Solved", "AlmostSolved")
    return np.array(solution.x[: len(P)])
