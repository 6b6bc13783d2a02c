"""Learn how much each feature should count in a distance (automatic relevance determination).

With c = 1 and the kernel's own norm, a least-squares plane is the mean of a Gaussian process. So
the marginal likelihood of the labels can judge a whole set of weights, and has a gradient in them
(Rasmussen and Williams, Gaussian Processes for Machine Learning, 2006).
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.spatial.distance import pdist, squareform
from scipy.stats import chi2

from twinlib.arrays import Array, dense
from twinlib.selection.auto.observations import Observations

# A step's batch has 6 √n of the n rows, within these limits. They are from different groups,
# unless there are very few of those.
BATCH_SCALE, BATCH_ROWS, FEWEST_GROUPS = 6, (192, 640), 64
# Every second batch is one row's neighbourhood, in a draw this many times as large, since fine
# patterns show only between near rows.
LOCALITY = 8
# The screen's chance of passing any column of pure noise (a Bonferroni correction).
SIGNIFICANCE = 0.05
# The precision of a normal prior on the log weights, about their mean. More rows weaken it.
PRIOR = 0.3
# The noise variance to start from, beside a kernel of height 1, and its least log.
FIRST_NOISE, LEAST_LOG_NOISE = 0.3, -9.0
# Adam's settings (Kingma and Ba 2015). Its large ε keeps a small gradient from taking a full step.
STEPS, LEARNING_RATE, BETA1, BETA2, EPS = 12, 0.5, 0.5, 0.9, 0.5


class Relevance(NamedTuple):
    """The Laplacian kernel exp(−Σ weight · distance), by feature."""

    weights: Array  # (n_features,)
    distances: Array  # (n_features,), the mean between two rows, before the weights


def screen(rows: Observations, most: int) -> Array:
    """Return the columns whose mean, or mean size, differs between the classes (one-way ANOVA)."""
    members = sparse.csr_array((np.ones(len(rows)), (rows.codes, np.arange(len(rows)))))
    sizes, p_values = np.bincount(rows.codes), []
    for X in rows.X, abs(rows.X):
        sums = dense(members @ X)
        correction = sums.sum(axis=0) ** 2 / len(rows)
        between = (1 / sizes) @ sums**2 - correction
        total = np.ravel((X * X).sum(axis=0)) - correction
        # Under the null hypothesis, n R² is chi-squared. Unlike F, it copes with a constant column.
        p_values.append(chi2.sf(len(rows) * between / total.clip(min=1e-12), len(sizes) - 1))
    least = np.minimum(*p_values)
    best = least.argsort(kind="stable")[:most]
    return np.sort(best[least[best] < SIGNIFICANCE / (2 * len(least))])


def learn_relevance(rows: Observations, features: Array, rng: np.random.Generator) -> Relevance:
    """Maximise the marginal likelihood of mini-batches by Adam. ``features`` is (n_columns,)."""
    members = [np.flatnonzero(features == feature) for feature in range(features.max() + 1)]
    n_groups = max(len(np.unique(rows.groups)), min(len(rows), FEWEST_GROUPS))
    size = min(n_groups, int(np.clip(BATCH_SCALE * np.sqrt(len(rows)), *BATCH_ROWS)))
    logs = np.append(np.zeros(len(members)), np.log(FIRST_NOISE))  # the weights', and the noise's
    (first_moment, second_moment), batch_means = np.zeros((2, len(logs))), []
    distances = np.empty((len(members), size * (size - 1) // 2))
    for step in range(1, STEPS + 1):
        if step == 1 or size < len(rows):
            is_local = step % 2 == 0
            batch = rows[rows.draw(min(n_groups, LOCALITY * size) if is_local else size, rng)]
            X, codes = dense(batch.X), batch.codes
            nearest = (abs(X - X[0]) @ np.exp(logs[features])).argsort()[:size]
            X, codes = X[nearest], codes[nearest]
            for columns, pairs in zip(members, distances, strict=True):
                pdist(X[:, columns], "cityblock", out=pairs)
            if not is_local:
                batch_means.append(distances.mean(axis=1))
        if step == 1:
            unit = 1 / (batch_means[0].sum() or 1.0)
        gradient = _gradient(distances, codes, unit * np.exp(logs[:-1]), np.exp(logs[-1]))
        gradient[:-1] -= PRIOR * np.sqrt(size / len(rows)) * (logs[:-1] - logs[:-1].mean())
        first_moment = BETA1 * first_moment + (1 - BETA1) * gradient
        second_moment = BETA2 * second_moment + (1 - BETA2) * gradient**2
        root_mean_square = np.sqrt(second_moment / (1 - BETA2**step))
        logs += LEARNING_RATE * first_moment / (1 - BETA1**step) / (root_mean_square + EPS)
        logs[-1] = max(logs[-1], LEAST_LOG_NOISE)
    return Relevance(unit * np.exp(logs[:-1]), np.mean(batch_means, axis=0))


def _gradient(distances: Array, codes: Array, weights: Array, noise: float) -> Array:
    """Return the log likelihood's gradient in the logs of the weights, and then of the noise.

    ``distances`` is (n_features, n_pairs). The labels' overall scale is at its likeliest value.
    """
    targets = (codes[:, None] == np.unique(codes)) * 1.0  # (n_rows, n_classes)
    targets -= targets.mean(axis=0)
    kernel = np.exp(-(weights @ distances).clip(max=100))  # (n_pairs,)
    covariance = squareform(kernel) + 1 + (1 + noise) * np.eye(len(codes))  # the 1 is the bias
    lower = lapack.dpotri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
    inverse = lower + np.tril(lower, -1).T
    dual = inverse @ targets
    slopes = dual @ dual.T * len(codes) / (np.vdot(dual, targets) or 1.0) - inverse
    by_weight = -2 * weights * (distances @ (squareform(slopes, checks=False) * kernel))
    return np.append(by_weight, noise * np.trace(slopes)) * (targets.shape[1] - 1) / 2
