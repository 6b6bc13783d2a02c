"""The wider family's objectives, transcribed literally for `primal.minimiser`."""

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

SQUARED, HINGE, MIRRORED = ("squared",), ("hinge",), ("mirrored hinge",)


def gram(A, B, gamma):
    """Return the Gaussian kernel, or the linear one if gamma is None."""
    return A @ B.T if gamma is None else np.exp(-gamma * cdist(A, B, "sqeuclidean"))


def design(X, weights, gamma, basis=None):
    """Return M = [features e], and the matrix of the kernel's own norm."""
    if gamma is None:
        features, norm = X - np.average(X, axis=0, weights=weights), np.eye(X.shape[1])
    else:
        basis = X if basis is None else basis
        features, norm = gram(X, basis, gamma), gram(basis, basis, gamma)
    return np.c_[features, np.ones(len(X))], block_diag(norm, 1)


def memberships(X, y, gamma, radius):
    K = gram(X, X, gamma)
    d, mu, s = np.zeros((3, len(y)))
    for label in set(y):
        own = y == label
        squares = K.diagonal()[own] - 2 * K[own][:, own].mean(axis=1) + K[own][:, own].mean()
        d[own] = np.sqrt(squares)
        mu[own] = 1 - d[own] / (d[own].max() + 1e-4)
    for i in range(len(y)):
        near = np.sqrt(np.abs(K[i, i] + K.diagonal() - 2 * K[i])) <= radius * d.max()
        nu = (1 - mu[i]) * np.mean(y[near] != y[i])
        s[i] = mu[i] if nu == 0 else 0 if mu[i] <= nu else (1 - nu) / (2 - mu[i] - nu)
    return s


def laplacian(X, n_neighbors):
    points, place = np.unique(X, axis=0, return_inverse=True)
    distances = cdist(points, points) + np.diag(np.full(len(points), np.inf))
    near = distances <= np.sort(distances, axis=1)[:, [n_neighbors - 1]] * (1 + 1e-12)
    W = 1.0 * (near | near.T)[np.ix_(place.ravel(), place.ravel())]
    return np.diag(W.sum(axis=1)) - W


def classifier_primal(name, p, side, M, K, X, y, plus, minus, gamma):
    """Return P and the terms of plane 1 or 2 (side 0 or 1) for a pair. Label -1 is no class.

    Plane 2 is written with its own signs, not as a mirror image.
    """
    sign = 1 - 2 * side
    hugged, pushed = (plus, minus) if side == 0 else (minus, plus)
    H, G, U = M[y == hugged], sign * M[y == pushed], sign * M[y == -1]
    I, hug = np.eye(M.shape[1]), (H, 0.0, 1.0, SQUARED)

    def pick(first, second):
        return p[second if side else first]

    if name == "PinGTSVM":
        return p["ridge"] * I, [hug, (G, -1, pick("c1", "c2"), ("pinball", pick("tau1", "tau2")))]
    if name == "NPSVM":
        band = (H, 0.0, pick("c1", "c3"), ("insensitive", p["epsilon"]))
        return K, [band, (G, -1, pick("c2", "c4"), HINGE)]
    if name == "IFTSVM":
        s = memberships(X[y != -1], y[y != -1], gamma, p["radius"])[y[y != -1] == pushed]
        return pick("c3", "c4") * I, [hug, (G, -1, pick("c1", "c2") * s, HINGE)]
    if name == "UTSVM":
        universum = (U, p["epsilon"] - 1, p["cu"], MIRRORED)
        return p["ridge"] * I, [hug, (G, -1, pick("c1", "c2"), HINGE), universum]
    if name == "LapTSVM":
        smoothness = M.T @ laplacian(X, p["n_neighbors"]) @ M
        return p["c2"] * K + p["c3"] * smoothness, [hug, (G, -1, p["c1"], HINGE)]
    assert name == "TwinKSVC"
    rest = (sign * M[~np.isin(y, [plus, minus, -1])], p["epsilon"] - 1, pick("c2", "c4"), HINGE)
    return p["ridge"] * I, [hug, (G, -1, pick("c1", "c3"), HINGE), rest]


def regressor_primal(name, p, side, G, y, weights):
    """Return P and the terms of the lower or the upper plane (side 0 or 1)."""
    I, costs = np.eye(G.shape[1]), p["c2" if side else "c1"] * weights
    epsilon, loss = (p["epsilon2"], MIRRORED) if side else (-p["epsilon1"], HINGE)
    if name == "TSVR":
        return p["ridge"] * I, [(G, y + epsilon, weights, SQUARED), (G, y + epsilon, costs, loss)]
    return p["c4" if side else "c3"] * I, [(G, y, weights, SQUARED), (G, y - epsilon, costs, loss)]
