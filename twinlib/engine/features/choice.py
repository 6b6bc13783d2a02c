"""From a model's kernel parameters to its feature map: the kernel's width and its basis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.random import sample_without_replacement

from twinlib.arrays import Array, Matrix, stack, take
from twinlib.engine.data.rows import Rows, RowSource
from twinlib.engine.features.kernels import Kernel
from twinlib.engine.features.maps import FeatureMap, Identity, KernelColumns
from twinlib.objective.distances import squared_distances

# Rows of a batch that are compared with the landmarks.
_PROBES = 256


class FeatureSettings(NamedTuple):
    """The parameters of a model that settle its features, under the same names."""

    kernel: str | Callable[[Matrix, Matrix], Matrix] = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    n_landmarks: int | None = None
    landmarks: Matrix = None  # checked rows
    random_state: int | np.random.RandomState | None = 0


def choose_features(settings: FeatureSettings, rows: RowSource) -> FeatureMap:
    """Return the map for these training rows."""
    if settings.kernel == "linear":
        return Identity(rows.shape[1])
    basis = settings.landmarks
    if basis is not None:  # they set γ too, so that it cannot depend on a first batch
        rows = Rows(basis, np.zeros(basis.shape[0], np.uint8), None, np.empty(0), classless=True)
    gamma = _resolve_gamma(settings.gamma, rows)
    kernel = Kernel(settings.kernel, gamma, settings.degree, settings.coef0)
    if basis is not None:
        return KernelColumns(kernel, basis)
    if settings.n_landmarks is not None:
        return KernelColumns(
            kernel, _draw_landmarks(rows, settings.n_landmarks, settings.random_state)
        )
    assert isinstance(rows, Rows)
    return KernelColumns(kernel, rows[np.arange(rows.shape[0])].X, is_exact=True)  # its own copy


def _resolve_gamma(gamma: float | str, rows: RowSource) -> float:
    """Turn ``"scale"`` and ``"auto"`` into numbers, as ``SVC`` does."""
    if gamma == "auto":
        return 1 / rows.shape[1]
    if gamma != "scale":
        return float(gamma)
    counts, means, scatters = np.array(rows.map(_entry_moments)).T
    mean = np.average(means, weights=counts)
    variance = (scatters.sum() + counts @ (means - mean) ** 2) / counts.sum()
    # The last digits depend on the order of the rows, and would decide ties in Ward's linkage.
    return float(f"{1 / (rows.shape[1] * variance):.13g}") if variance > 1e-300 else 1.0


def _draw_landmarks(
    rows: RowSource, count: int, random_state: int | np.random.RandomState | None
) -> Matrix:
    """Draw rows at random, in proportion to the groups' sizes and at least one from each."""
    block_sizes = np.array(rows.map(lambda b: np.bincount(b.codes, minlength=b.n_groups)))
    sizes = block_sizes.sum(axis=0)
    rng = check_random_state(random_state)
    ranks = [
        sample_without_replacement(size, quota, random_state=rng) if quota else np.empty(0, int)
        for size, quota in zip(sizes, _quotas(sizes, count), strict=True)
    ]

    def pick(block: Rows, seen: Array) -> Matrix:
        chosen = []
        for k, rank in enumerate(ranks):
            members, local = np.flatnonzero(block.codes == k), rank - seen[k]
            chosen.append(members[local[(local >= 0) & (local < len(members))]])
        return take(block.X, np.sort(np.concatenate(chosen)))

    return stack(rows.map(pick, list(block_sizes.cumsum(axis=0) - block_sizes)))


def lies_outside(rows: RowSource, landmarks: Matrix) -> bool:
    """Tell whether the rows are clearly farther from the landmarks than those are from each other.

    One row in ten from the landmarks' own distribution is farther from its nearest landmark than
    their ninth decile. The test asks for three in ten, and two standard errors more.
    """
    if not rows.totals.any() or landmarks.shape[0] < 2:
        return False
    step = 1 + rows.shape[0] // _PROBES
    probes = stack(rows.map(lambda block: block.X[::step]))
    among = [np.partition(d, 1)[:, 1] for _, d in squared_distances(landmarks, landmarks, None)]
    nearest = [d.min(axis=1) for _, d in squared_distances(probes, landmarks, None)]
    fraction = np.mean(
        np.concatenate(nearest) > np.quantile(np.concatenate(among), 0.9) * (1 + 1e-6)
    )
    return bool(fraction > 0.3 + 2 * np.sqrt(0.21 / probes.shape[0] + 0.21 / landmarks.shape[0]))


def _quotas(sizes: Array, count: int) -> Array:
    if count >= sizes.sum():
        return sizes
    first = np.minimum(sizes, 1)
    if count < first.sum():
        raise ValueError(
            f"n_landmarks={count} is too few: each class needs one, and so do any rows with no "
            f"class. That makes {first.sum()}."
        )
    cumulative = np.cumsum(sizes - first) * (count - first.sum()) // (sizes - first).sum()
    return first + np.diff(cumulative, prepend=0)


def _entry_moments(block: Rows) -> tuple[int, float, float]:
    count = block.shape[0] * block.shape[1]
    stored = block.X.data if sparse.issparse(block.X) else block.X.ravel()
    mean = stored.sum() / max(count, 1)
    deviations = stored - mean
    return count, mean, deviations @ deviations + (count - stored.size) * mean**2
