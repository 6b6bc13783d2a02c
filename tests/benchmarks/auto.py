"""AutoTwinSVM against a forest, boosting and a grid-searched SVC, on one split of each table."""

import warnings
from time import process_time

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from tests.benchmarks.timing import heading, row
from twinlib import AutoTwinSVM, datasets

MOST_ROWS, FEWEST_PER_CLASS = 1500, 10
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
MEASURES = ["accuracy", "log loss", "seconds"]


def encoder():
    """Return the rivals' ColumnTransformer."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    words = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (words, make_column_selector(dtype_exclude="number")),
    )


class _TunedSVC(SVC):
    """Its grid of widths depends on the number of columns, which only the encoder knows."""

    def fit(self, X, y):
        grid = {"C": 10.0 ** np.arange(-1, 4), "gamma": 4.0 ** np.arange(-3, 2) / X.shape[1]}
        search = GridSearchCV(SVC(max_iter=100_000), grid, cv=FOLDS, refit=False).fit(X, y)
        self.set_params(**search.best_params_)
        return super().fit(X, y)


MODELS = {
    "AutoTwinSVM": AutoTwinSVM,
    "Boosting": lambda: make_pipeline(encoder(), HistGradientBoostingClassifier(random_state=0)),
    "Forest": lambda: make_pipeline(encoder(), RandomForestClassifier(random_state=0)),
    "Tuned SVC": lambda: make_pipeline(encoder(), _TunedSVC()),
}


def cut(X, labels, most_rows):
    """Return some random rows and their classes' numbers, without the smallest classes."""
    labels = labels.dropna().sample(frac=1, random_state=0)[:most_rows]
    labels = labels[labels.map(labels.value_counts()) >= FEWEST_PER_CLASS]
    return X.loc[labels.index], pd.factorize(labels, sort=True)[0]


def measure(model, X, y):
    """Fit to two thirds of the rows, and return the MEASURES. An SVC's Platt scaling is untimed."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=0)
    start = process_time()
    model.fit(X, y)
    seconds, accuracy = process_time() - start, 100 * model.score(X_test, y_test)
    if not hasattr(model, "predict_proba"):
        platt = CalibratedClassifierCV(SVC(**model[-1].get_params()), cv=FOLDS, ensemble=False)
        model = make_pipeline(encoder(), platt).fit(X, y)
    of_the_truth = model.predict_proba(X_test)[np.arange(len(y_test)), y_test]
    return pd.Series([accuracy, -np.log(of_the_truth.clip(1e-6)).mean(), seconds], MEASURES)


def compare(title, tasks, models=MODELS):
    """Print each model's means over the (name, X, y), and the first model's lead over it."""
    warnings.simplefilter("ignore")  # of identifiers, empty columns and the SVC's cap
    results = pd.DataFrame(
        {(key, name): measure(make(), X, y) for name, X, y in tasks for key, make in models.items()}
    ).T
    ours = results.loc[next(iter(models))]
    columns = "Accuracy, %", "Log loss", "Total time, s", "Our lead", "Median", "Worst"
    heading(f"{title}: {len(ours)} tasks", "Model", *columns)
    for key in models:
        accuracy, loss, seconds = (results.loc[key][name] for name in MEASURES)
        lead = ours["accuracy"] - accuracy
        means = f"{accuracy.mean():.1f}", f"{loss.mean():.3f}", f"{seconds.sum():.1f}"
        leads = (
            f"{lead.mean():+.2f} ± {lead.sem():.2f}",
            f"{lead.median():+.2f}",
            f"{lead.min():+.1f}",
        )
        row(key, *means, *leads)
    return results


def shipped():
    for name in datasets.names():
        yield name, *cut(*datasets.load(name, as_frame=True), MOST_ROWS)


def main():
    compare("AutoTwinSVM on the shipped sets", shipped())
