"""A literal classifier around `planes`: features, weights, rules and many classes."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tests.oracles import planes
from tests.oracles.ward import cluster_labels

DISTANCE_BY_DEFAULT = ("GEPSVM", "LSLMTSVM")
SIGNED_OR_RAW_BY_DEFAULT = ("TWSVM", "TBSVM", "TLDM")


@dataclass
class Fitted:
    """One plane: its coefficients, the rows C of its basis, ‖w‖, and whether it is flat."""

    u: np.ndarray
    C: np.ndarray
    norm: float
    flat: bool


class Oracle:
    """Fit the model called `name`. Every one of its own parameters must be given.

    `planes[own, other]` is the plane that hugs the labels `own` and pushes the labels `other`.
    """

    def __init__(
        self, name, X, y, sample_weight=None, *, kernel="linear", gamma="scale", degree=3,
        coef0=0.0, center=True, rule=None, multi_class="ovo", class_weight=None, landmarks=None,
        **parameters,
    ):  # fmt: skip
        weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        X, y, weight = X[weight > 0], y[weight > 0], weight[weight > 0]
        self.classes = np.unique(y).tolist()
        if class_weight == "balanced":
            each = weight.sum() / len(self.classes)
            class_weight = {label: each / weight[y == label].sum() for label in self.classes}
        weight = weight * [(class_weight or {}).get(label, 1) for label in y]

        self.name, self.X, self.y, self.weight, self.parameters = name, X, y, weight, parameters
        self.kernel, self.degree, self.coef0, self.landmarks = kernel, degree, coef0, landmarks
        self.gamma = 1 / (X.shape[1] * X.var()) if gamma == "scale" else gamma
        self.centre = np.average(X, axis=0, weights=weight) if center else 0
        self.strategy = "birth" if name == "MBLSSVM" else multi_class
        if len(self.classes) == 2:
            self.strategy = "ovo"
        distance = name in DISTANCE_BY_DEFAULT and self.strategy != "birth"
        self.rule = rule or ("distance" if distance else "signed" if name == "MBLSSVM" else "raw")
        if name == "ESLSTWSVM":
            count = parameters.pop("n_clusters")
            self.clusters = {k: cluster_labels(X[y == k], self.K, count) for k in self.classes}
            energies = np.broadcast_to(parameters.pop("energy"), len(self.classes))
            self.energy = energies[np.searchsorted(self.classes, y)]

        self.planes = {}
        if self.strategy == "ovo":
            for minus, plus in combinations(self.classes, 2):
                first, second = self.fit_pair((plus,), (minus,))
                self.planes[(plus,), (minus,)], self.planes[(minus,), (plus,)] = first, second
        else:
            for k in self.classes:
                first, second = self.fit_pair((k,), self.rest(k))
                if self.strategy == "ovr":
                    self.planes[(k,), self.rest(k)] = first
                else:
                    self.planes[self.rest(k), (k,)] = second
        if rule is None and name in SIGNED_OR_RAW_BY_DEFAULT and self.strategy != "birth":
            raw = np.average(self.predict(X) == y, weights=weight)
            self.rule = "signed"
            if raw > np.average(self.predict(X) == y, weights=weight) + 0.05 + 1e-12:
                self.rule = "raw"

    def rest(self, k):
        return tuple(label for label in self.classes if label != k)

    def K(self, A, B):
        if callable(self.kernel):
            return self.kernel(A, B)
        if self.kernel == "rbf":
            return np.exp(-self.gamma * ((A[:, None] - B[None]) ** 2).sum(axis=2))
        if self.kernel == "poly":
            return (self.gamma * A @ B.T + self.coef0) ** self.degree
        return A @ B.T

    def features(self, X, C):
        columns = X - self.centre if self.kernel == "linear" else self.K(X, C)
        return np.column_stack([columns, np.ones(len(X))])

    def structure(self, labels, C):
        """Return J: the sum of the covariances of these classes' clusters."""
        J = 0
        for k in labels:
            F, weight = self.features(self.X[self.y == k], C), self.weight[self.y == k]
            for cluster in np.unique(self.clusters[k]):
                S = self.clusters[k] == cluster
                centred = F[S] - np.average(F[S], axis=0, weights=weight[S])
                J = J + centred.T @ np.diag(weight[S]) @ centred / weight[S].sum()
        return J

    def fit_pair(self, plus, minus):
        a, b = np.isin(self.y, plus), np.isin(self.y, minus)
        used = np.ones(len(self.y), bool) if self.name == "ILSTKSVC" else a | b
        C = self.X[used] if self.landmarks is None else self.landmarks
        F = self.features(self.X, C)
        extra = {}
        if self.name == "ILSTKSVC":
            extra = {"R": F[~(a | b)], "r": self.weight[~(a | b)]}
        if self.name == "ESLSTWSVM":
            extra = {"J_plus": self.structure(plus, C), "J_minus": self.structure(minus, C)}
            extra |= {"E_plus": self.energy[a], "E_minus": self.energy[b]}
        sides = planes.Sides(F[a], F[b], self.weight[a], self.weight[b])
        metric = np.eye(F.shape[1] - 1) if self.kernel == "linear" else self.K(C, C)
        return [
            Fitted(u, C, np.sqrt(abs(u[:-1] @ metric @ u[:-1])), (F[used] @ u).std() < 1e-6)
            for u in getattr(planes, self.name.lower())(sides, **self.parameters, **extra)
        ]

    def f(self, X, own, other):
        plane = self.planes[own, other]
        return self.features(X, plane.C) @ plane.u

    def scores(self, X, keys):
        """Return each row's score for each of the planes that are being compared."""
        raw = self.rule == "raw" or any(self.planes[key].flat for key in keys)
        return [abs(self.f(X, *key)) / (1 if raw else self.planes[key].norm) for key in keys]

    def pair_decision(self, X, minus, plus):
        if self.rule == "signed":
            return self.f(X, (plus,), (minus,)) + self.f(X, (minus,), (plus,))
        first, second = self.scores(X, [((plus,), (minus,)), ((minus,), (plus,))])
        return second - first

    def decision_function(self, X):
        """For two classes only."""
        return self.pair_decision(X, *self.classes)

    def predict(self, X):
        if self.strategy != "ovo" and self.rule == "signed":
            return np.array(self.classes)[np.argmax([self.f(X, *key) for key in self.planes], 0)]
        if self.strategy != "ovo":
            pick = np.argmin if self.strategy == "ovr" else np.argmax
            return np.array(self.classes)[pick(self.scores(X, list(self.planes)), axis=0)]
        votes, tie_break = np.zeros((2, len(self.classes), len(X)))
        for (i, minus), (j, plus) in combinations(enumerate(self.classes), 2):
            if self.name == "ILSTKSVC":
                f1, f2 = self.f(X, (plus,), (minus,)), self.f(X, (minus,), (plus,))
                epsilon = self.parameters["epsilon"]
                for_plus, for_minus = f1 > -1 + epsilon, f2 < 1 - epsilon
                neither = ~for_plus & ~for_minus
                votes[j] += 1.0 * for_plus - neither
                votes[i] += 1.0 * for_minus - neither
                tie_break[j] -= abs(f1)
                tie_break[i] -= abs(f2)
            else:
                decision = self.pair_decision(X, minus, plus)
                votes[j] += decision > 0
                votes[i] += decision <= 0
                tie_break[j] += decision
                tie_break[i] -= decision
        return np.array(self.classes)[np.lexsort((tie_break, votes), axis=0)[-1]]
