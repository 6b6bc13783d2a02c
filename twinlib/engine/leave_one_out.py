"""Exact left-out values of least-squares planes, for many ridges at once (Allen's PRESS)."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, lapack

from twinlib.arrays import Array, dense, slices
from twinlib.engine.fit import scheme_for
from twinlib.engine.grams import sum_grams
from twinlib.engine.problems import Recipe, number_problems, pose
from twinlib.engine.solvers.assembly import matrices, right_sides
from twinlib.engine.threads import one_blas_pool
from twinlib.engine.training import TrainingSet, in_row_span

# Rows that are worked on at once, unless one group has more.
_CHUNK_ROWS = 1024


def leave_groups_out(
    training: TrainingSet, recipe: Recipe, ridges: Array, groups: Array, asked: Array
) -> Array:
    """Return f at the ``asked`` rows, each from planes fitted without its whole group.

    The result is (n_planes, n_ridges, n_asked). The recipe has squared terms and nothing else,
    and its own ridge is ignored. ``groups`` is (n_rows,), and a row of group −1 stays in. The
    features stay as they are: the centre, and landmarks or an exact kernel over all classes. Under
    the kernel's own norm, a landmark at a left-out row says nothing of its label.
    """
    scheme = scheme_for(training, recipe)
    descriptions, positions, _ = number_problems(scheme, [recipe])
    is_wide = training.features.kernel is None and training.rows.shape[1] > training.rows.shape[0]
    posed_on = in_row_span(training) if is_wide else training
    stacks = list(_stacked_groups(groups, asked))
    rows = np.concatenate([members.ravel() for members in stacks])
    codes, weights = training.held.codes[rows], training.weights(rows) * (groups[rows] >= 0)
    values, Z = np.empty((len(scheme.sides), len(ridges), len(rows))), None
    with one_blas_pool():
        for part, _, problems in pose(posed_on, scheme, descriptions, positions):
            grams = sum_grams(part)
            if Z is None:  # every batch has the same features
                design = part.design(part.held[rows].X, grams.origin)
                Z = np.column_stack([dense(design.features) - design.offset, np.ones(len(rows))])
            # Planes that weigh the classes alike share a matrix, as all of a pair's do at c = 1.
            quadratics, which = np.unique(problems.quadratic, axis=0, return_inverse=True)
            for i, quadratic in enumerate(quadratics):
                same = np.flatnonzero(which.ravel() == i)
                V, inverse = _diagonalise(matrices(grams, problems[same[:1]])[0], ridges)
                b = right_sides(grams, problems[same]) @ V  # (n_same, size)
                u = (b[:, None] * inverse).reshape(-1, len(V)) @ V.T
                f = (u @ Z.T).reshape(len(same), len(ridges), len(rows))
                terms = np.zeros((1 + len(same), part.held.n_groups))
                terms[:, problems.groups] = [quadratic, *problems.linear[same]]
                terms, start = terms[:, codes] * weights, 0
                for members in stacks:
                    at = start + np.arange(members.size).reshape(members.shape)
                    at, start = at[terms[0, at].any(axis=1)], start + members.size
                    if len(at):  # the other groups have no part in these planes
                        Q = (Z[at.ravel()] @ V).reshape(*at.shape, -1)
                        f[..., at] = _downdate(f[..., at], Q, inverse, terms[0, at], terms[1:, at])
                values[problems.positions[same]] = f * problems.mirror[same, None, None]
    order = rows.argsort()
    return values[..., order[rows[order].searchsorted(asked)]]


def _diagonalise(A: Array, ridges: Array) -> tuple[Array, Array]:
    """Return V and each diagonal D, (n_ridges, size), where (A + ridge · I)⁻¹ = V D Vᵀ."""
    if len(ridges) > 1:
        spectrum, vectors = np.linalg.eigh(A)
        return vectors, 1 / (spectrum.clip(min=0) + ridges[:, None])
    # One ridge needs only a Cholesky factor, which is several times cheaper.
    factor = cholesky(A + ridges[0] * np.eye(len(A)), lower=True)
    return lapack.dtrtri(factor, lower=True)[0].T, np.ones((1, len(A)))


def _stacked_groups(groups: Array, asked: Array) -> Iterator[Array]:
    """Yield the rows of the asked groups, in stacks of one size: (n_groups, n_members)."""
    groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)
    order = groups.argsort(kind="stable")
    names, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    is_asked = np.isin(names, groups[asked])
    for size in np.unique(sizes[is_asked]).tolist():
        members = order[starts[is_asked & (sizes == size), None] + np.arange(size)]
        for chunk in slices(len(members), max(1, _CHUNK_ROWS // size)):
            yield members[chunk]


def _downdate(f: Array, Q: Array, inverse: Array, weights: Array, pulls: Array) -> Array:
    """Take each group out of its own values f: (n_planes, n_ridges, n_groups, n_members).

    Q = ZV is (n_groups, n_members, size), and ``weights`` is (n_groups, n_members). ``pulls``, the
    weights times the targets, has a first axis of planes. With a group's hat matrix H = Q D Qᵀ,
    the Woodbury identity gives f̃ = f − (I − HW)⁻¹ H (pulls − W f).
    """
    _, n_members, size = Q.shape
    errors = pulls[:, None] - weights * f
    if n_members == 1:
        H = (inverse @ np.square(Q[:, 0]).T)[..., None]
        return f - errors * (H / (1 - H * weights).clip(min=np.finfo(float).eps))
    Qt = Q.swapaxes(1, 2)
    gram = Qt * weights[:, None] @ Q if n_members > size else None
    for r, diagonal in enumerate(inverse):
        error = errors[:, r].transpose(1, 2, 0)  # (n_groups, n_members, n_planes)
        if gram is None:
            H = Q * diagonal @ Qt
            change = np.linalg.solve(np.eye(n_members) - H * weights[:, None], H @ error)
        else:  # the same, from the planes' own system, which is the smaller
            change = Q @ np.linalg.solve(np.diag(1 / diagonal) - gram, Qt @ error)
        f[:, r] -= change.transpose(2, 0, 1)
    return f
