"""Each two-class model's pair of planes, written out as the papers print them.

Every function takes a `Sides` and the model's parameters, and returns (u1, u2).
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from numpy.linalg import solve

from tests.oracles.primal import minimiser


@dataclass
class Sides:
    """H = [A e] and G = [B e], with the rows' weights p and q."""

    H: np.ndarray
    G: np.ndarray
    p: np.ndarray
    q: np.ndarray

    def __post_init__(self):
        H, G, p, q = self.H, self.G, self.p, self.q
        self.HH, self.GG = H.T @ np.diag(p) @ H, G.T @ np.diag(q) @ G
        self.He, self.Ge = H.T @ p, G.T @ q
        self.I = np.eye(H.shape[1])
        M, weight = np.vstack([H, G]), np.r_[p, q]
        Y, l = np.r_[np.ones(len(H)), -np.ones(len(G))], weight.sum()
        self.m = M.T @ (weight * Y) / l
        self.V = M.T @ np.diag(weight) @ M / l - np.outer(self.m, self.m)


def gepsvm(s, delta):
    def smallest(numerator, denominator):
        # The denominator may be singular, so take the largest value of the inverse quotient.
        u = scipy.linalg.eigh(denominator, numerator + delta * s.I)[1][:, -1]
        return u / np.linalg.norm(u)

    return smallest(s.HH, s.GG), smallest(s.GG, s.HH)


def hinge_primal(P, linear, rows, costs):
    """Minimise ½uᵀPu − linearᵀu + Σ costs · max(0, 1 + rows · u)."""
    return minimiser(P, [(rows, -1.0, costs, ("hinge",))], linear=-linear)


def tbsvm(s, c1, c2, c3, c4):
    zero = np.zeros(len(s.I))
    return (
        hinge_primal(s.HH + c3 * s.I, zero, s.G, c1 * s.q),
        hinge_primal(s.GG + c4 * s.I, zero, -s.H, c2 * s.p),
    )


def twsvm(s, c1, c2, ridge):
    return tbsvm(s, c1, c2, ridge, ridge)


def tldm(s, c1, c2, lambda1, lambda2, ridge):
    shared = lambda1 * s.V + ridge * s.I
    return (
        hinge_primal(s.HH + shared, lambda2 * s.m, s.G, c1 * s.q),
        hinge_primal(s.GG + shared, lambda2 * s.m, -s.H, c2 * s.p),
    )


def lstwsvm(s, c1, c2, c3, c4):
    return (
        solve(s.HH + c1 * s.GG + c3 * s.I, -c1 * s.Ge),
        solve(s.GG + c2 * s.HH + c4 * s.I, c2 * s.He),
    )


def lslmtsvm(s, c1, c2, c3, c4, lambda1, lambda2, lambda3, lambda4):
    return (
        solve(lambda1 * s.V + c3 * s.I + s.HH + c1 * s.GG, lambda2 * s.m - c1 * s.Ge),
        solve(lambda3 * s.V + c4 * s.I + s.GG + c2 * s.HH, lambda4 * s.m + c2 * s.He),
    )


def eslstwsvm(s, c1, c2, c3, c4, c5, c6, J_plus, J_minus, E_plus, E_minus):
    """E_plus and E_minus hold one energy for each row of H and of G."""
    return (
        solve(s.HH + c1 * s.GG + c2 * s.I + c3 * J_plus, -c1 * s.G.T @ (s.q * E_minus)),
        solve(s.GG + c4 * s.HH + c5 * s.I + c6 * J_minus, c4 * s.H.T @ (s.p * E_plus)),
    )


def mblssvm(s, c, ridge):
    return lstwsvm(s, c, c, ridge, ridge)


def ilstksvc(s, c1, c2, c3, c4, ridge, epsilon, R, r):
    """R holds the rows of all other classes, and r their weights."""
    RR, Re = R.T @ np.diag(r) @ R, R.T @ r
    return (
        solve(s.HH + c1 * s.GG + c2 * RR + ridge * s.I, -c1 * s.Ge - c2 * (1 - epsilon) * Re),
        solve(s.GG + c3 * s.HH + c4 * RR + ridge * s.I, c3 * s.He + c4 * (1 - epsilon) * Re),
    )
