"""TwinSearchCV against GridSearchCV, on one pipeline and the same five folds.

GridSearchCV's time is an estimate: that of a seeded sample of the candidates, scaled to them all.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.base import is_classifier
from sklearn.datasets import make_regression
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import cohen_kappa_score, make_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler, scale

import twinlib
from tests.benchmarks.timing import race, race_heading, seconds, synthetic
from twinlib import ESLSTWSVM, LSLMTSVM, LSTWSVM, TBSVM, TwinSearchCV, datasets, g_mean_scorer

SAMPLE = 10


def powers(count, *names):
    """Return ``count`` powers of 4, centred on 1, for each name."""
    return dict.fromkeys(names, 4.0 ** (np.arange(count) - (count - 1) / 2))


def fractions(*names):
    return {name: [0.05, 0.1, 0.2, 0.4] for name in names}


SEPARATE = ("c1", "c2", "c3", "c4")
WIDTHS = {"gamma": [1 / 136, 1 / 34, 4 / 34]}
GRIDS = [
    ("7⁴", LSLMTSVM(), "german", powers(7, *SEPARATE), 100),
    ("5⁴ × 3 widths", LSLMTSVM(kernel="rbf"), "ionosphere", powers(5, *SEPARATE) | WIDTHS, 25),
    ("4⁴", LSTWSVM(), "vehicle", powers(4, *SEPARATE), 20),
    ("4⁴", LSTWSVM(), "vowel", powers(4, *SEPARATE), 20),
    ("4⁴", ESLSTWSVM(), "vehicle", powers(4, "c1", "c2", "c4", "c5"), 20),
    ("4⁴", TBSVM(), "vehicle", powers(4, *SEPARATE), 20),
    ("tied 9 × 9", LSTWSVM(), "german", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", LSLMTSVM(), "german", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", ESLSTWSVM(), "german", powers(9, "c1", "c2"), 10),
    ("tied 9 × 9", LSTWSVM(), "vehicle", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", LSTWSVM(kernel="rbf"), "ionosphere", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", LSLMTSVM(kernel="rbf"), "ionosphere", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", LSLMTSVM(kernel="rbf"), "german", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", LSLMTSVM(kernel="rbf"), "vehicle", powers(9, "c1", "c3"), 10),
    ("tied 9 × 9", ESLSTWSVM(kernel="rbf"), "ionosphere", powers(9, "c1", "c2"), 10),
]
SCORES = ["accuracy", "f1", "f1_macro", "matthews_corrcoef", "roc_auc", "average_precision"]
SCORERS = {name: name for name in SCORES} | {"G-mean": g_mean_scorer}
# Each model's 4⁴ grid, on 5,000 × 20.
FAMILY = {
    "PinGTSVM": powers(4, "c1", "c2") | fractions("tau1", "tau2"),
    "NPSVM": powers(4, *SEPARATE),
    "IFTSVM": powers(4, *SEPARATE),
    "UTSVM": powers(4, "c1", "c2", "cu") | fractions("epsilon"),
    "LapTSVM": powers(4, "c1", "c2") | {"c3": [0.001, 0.01, 0.1, 1], "n_neighbors": [3, 6, 9, 12]},
    "TwinKSVC": powers(4, *SEPARATE),
    "TSVR": powers(4, "c1", "c2") | fractions("epsilon1", "epsilon2"),
    "EpsilonTSVR": powers(4, *SEPARATE),
}


def contest(work, model, grid, X, y, target, scoring=None):
    """Print one comparison, and return how far the sampled candidates' mean scores differ."""
    folds = (StratifiedKFold if is_classifier(model) else KFold)(5, shuffle=True, random_state=0)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    prefixed = {f"model__{key}": values for key, values in grid.items()}
    shared = TwinSearchCV(pipeline, prefixed, cv=folds, scoring=scoring)
    ours = seconds(partial(shared.fit, X, y), budget=0.4)

    candidates = shared.cv_results_["params"]
    chosen = np.random.default_rng(0).choice(len(candidates), SAMPLE, replace=False)
    sample = [{key: [value] for key, value in candidates[i].items()} for i in chosen]
    plain = GridSearchCV(pipeline, sample, cv=folds, scoring=scoring, refit=False)
    theirs = seconds(partial(plain.fit, X, y), budget=0.4) * len(candidates) / SAMPLE
    race(work, ours, "`GridSearchCV`", theirs, target)
    return abs(shared.cv_results_["mean_test_score"][chosen] - plain.cv_results_["mean_test_score"])


def grids():
    race_heading("The search")
    for size, model, name, grid, target in GRIDS:
        kernel = "linear" if model.kernel == "linear" else "Gaussian"
        work = f"{type(model).__name__}, {kernel}, {size}, {name.title()}"
        yield contest(work, model, grid, *datasets.load(name), target)


def scores():
    race_heading("The search, by score: linear LSTWSVM, 5³, German")
    X, y = datasets.load("german")
    case = LSTWSVM(), powers(5, "c1", "c2", "c3"), X, np.unique(y, return_inverse=True)[1]
    for name, scorer in SCORERS.items():
        yield contest(name, *case, 30, scorer)
    yield contest("one's own: Cohen's κ", *case, None, make_scorer(cohen_kappa_score))


def family():
    race_heading("The search, by model: linear, 4⁴, 5,000 × 20")
    for name, grid in FAMILY.items():
        model = getattr(twinlib, name)()
        if is_classifier(model):
            X, y = synthetic(5000, n_classes=3 if name == "TwinKSVC" else 2)
        else:
            X, y = make_regression(5000, 20, noise=100, random_state=0)
            y = scale(y)
        yield contest(name, model, grid, X, y, 10)


def main(tables=(grids, scores, family)):
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        gaps = np.concatenate([gap for table in tables for gap in table()])
    print(
        f"\n`GridSearchCV`'s times are scaled up from {SAMPLE} seeded candidates of each grid. Of "
        f"their {len(gaps)} mean scores, {np.sum(~(gaps <= 1e-9))} differ from the search's by "
        f"more than 1e-9, and the largest difference is {gaps.max():.1e}."
    )
