"""Assignment 4: a fair comparison on drawn data, by the book's standard."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from tools.assignments.objectives import pick
from tools.assignments.parts import (
    Assignment,
    Part,
    function_part,
    hidden_test,
    numbers_part,
    text,
    written_part,
)
from twinlib import LSTWSVM
from twinlib.experiments import compare, judge, mean_scores

# All data sets have one size, which would otherwise give their verdicts away.
ROWS, FEATURES, FOLDS = 400, 6, 10
NAMES = ["north", "south", "east", "west"]
VERDICTS = ["better", "worse", "no useful gain", "too little data"]

Shape = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _crossing(rng: np.random.Generator, signs: np.ndarray) -> np.ndarray:
    """Classes along two crossing lines, which one plane cannot part."""
    along = rng.uniform(-rng.uniform(0.8, 1.5), 3, ROWS)
    return np.column_stack([along, signs * along]) + rng.normal(0, rng.uniform(0.1, 0.2), (ROWS, 2))


def _too_right(rng: np.random.Generator, signs: np.ndarray) -> np.ndarray:
    """Some rows lie far out on their own side, and least squares turns towards them."""
    rows = rng.normal(size=(ROWS, 2)) * [0.4, 2] + np.outer(signs, [1, 0])
    far = rng.random(ROWS) < rng.uniform(0.15, 0.3)
    return rows + np.outer(far * signs, [rng.uniform(8, 14), rng.uniform(5, 9)])


def _apart(rng: np.random.Generator, signs: np.ndarray) -> np.ndarray:
    """Classes so far apart that any plane does well."""
    return rng.normal(size=(ROWS, 2)) + np.outer(signs, [rng.uniform(2.2, 2.9), 0])


def _overlapping(rng: np.random.Generator, signs: np.ndarray) -> np.ndarray:
    """Classes so close that the folds' scores are noisy."""
    return rng.normal(size=(ROWS, 2)) + np.outer(signs, [rng.uniform(0.15, 0.4), 0])


#: Each leans towards one of the verdicts, in their order. The answer is whatever `judge` says.
SHAPES: list[Shape] = [_crossing, _too_right, _apart, _overlapping]


def draw_shapes(rng: np.random.Generator) -> list[Shape]:
    """Draw a shape for each data set. At least three differ, and one may come twice."""
    while len(set(shapes := [pick(rng, SHAPES) for _ in NAMES])) < 3:
        pass
    return shapes


def draw_dataset(rng: np.random.Generator, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Hide a shape among columns of noise, by turning them together and rescaling each."""
    labels = rng.permutation(ROWS) % 2
    rows = np.column_stack([shape(rng, 2 * labels - 1), rng.normal(size=(ROWS, FEATURES - 2))])
    rows = rows @ stats.ortho_group.rvs(FEATURES, random_state=rng)
    rows = rows / rows.std(axis=0) + rng.normal(size=FEATURES)
    return (rows * 10 ** rng.uniform(0, 2, FEATURES)).round(3), labels


def draw_models(rng: np.random.Generator) -> dict[str, tuple[Any, dict[str, list[float]]]]:
    """Draw the rival, and a grid of three candidates for each model."""
    rival = pick(rng, [LogisticRegression(), LinearSVC(random_state=0)])
    pushes = [pick(rng, [0.01, 0.02, 0.03]), pick(rng, [0.1, 0.2, 0.3]), 1]
    costs = [pick(rng, [0.01, 0.03, 0.1]), 1, pick(rng, [10, 30, 100])]
    return {"twin": (LSTWSVM(), {"c1": pushes}), "rival": (rival, {"C": costs})}


def verdicts(results: pd.DataFrame, useful: float) -> pd.DataFrame:
    """Judge the twin model against its rival on each data set, all as one family."""
    by_name = results.groupby("dataset", sort=False)
    return judge({name: (rows, "twin", "rival") for name, rows in by_name}, useful=useful)


def draw(rng: np.random.Generator) -> Assignment:
    """The verdicts come from running the comparison, on shapes that students are not told."""
    datasets = {
        name: draw_dataset(rng, shape) for name, shape in zip(NAMES, draw_shapes(rng), strict=True)
    }
    models, useful, seed = draw_models(rng), pick(rng, [2, 2.5]), int(rng.integers(1000))
    (twin, twin_grid), (rival, rival_grid) = models.values()
    weak = rival_grid["C"][0]
    settings: dict[str, Any] = {"cv": FOLDS, "random_state": seed, "progress": False}
    unfair = {"twin": models["twin"], "rival": (rival, {"C": [weak]})}
    claimed = 100 * mean_scores(compare(unfair, datasets, protocol="best-on-grid", **settings))
    claimed_gaps = (claimed["twin"] - claimed["rival"])[NAMES]
    results = compare(models, datasets, **settings)
    table = verdicts(results, useful)
    call = f"cv={FOLDS}, random_state={seed}, progress=False"
    body: list[str | Part] = [
        text(
            """
            ## The claim

            A colleague has compared LSTWSVM with `<rival>` on your group's four data sets, and
            means to report a win wherever LSTWSVM is ahead. They tried each `c1` in `<pushes>`, and
            kept the best mean accuracy over <folds> folds. They ran the rival on the same folds,
            but only with `C=<weak>`.

            Find out what the data supports. Before anyone saw a result, the group agreed that a
            gain matters if it is **<useful> percentage points** or more.

            `datasets` maps the names <names> to `(X, y)`. Give every answer in that order. So that
            your folds are the marker's, always call `compare` with `cv=<folds>` and
            `random_state=<seed>`. Leave its scaler and its inner folds as they are, and likewise
            every parameter of a model that is not named here. A *gap* is LSTWSVM's accuracy minus
            the rival's.
            """,
            rival=rival,
            pushes=twin_grid["c1"],
            folds=FOLDS,
            weak=weak,
            useful=useful,
            names=", ".join(f"`{name}`" for name in NAMES),
            seed=seed,
        ),
        numbers_part(
            "Repeat their experiment",
            3,
            "Follow your colleague's procedure. Give the four gaps, in percentage points.",
            "claimed_gaps",
            claimed_gaps.to_numpy(),
            0.06,
            text(
                """
                twin = <twin>, <grid>
                theirs = {"twin": twin, "rival": (<rival>, {"C": [<weak>]})}
                best = compare(theirs, datasets, protocol="best-on-grid", <call>)
                claimed = 100 * mean_scores(best)
                claimed_gaps = claimed["twin"] - claimed["rival"]
                """,
                twin=twin,
                grid=twin_grid,
                rival=rival,
                weak=weak,
                call=call,
            ),
        ),
        numbers_part(
            "A fair experiment",
            3,
            f"Now let the rival choose `C` from `{rival_grid['C']}`, and tune both models so that "
            "the test rows play no part in the choice. Give the mean accuracies in per cent, with "
            "a row for each data set, and LSTWSVM's column first.",
            "accuracies",
            100 * mean_scores(results).loc[NAMES, list(models)].to_numpy(),
            0.06,
            f'models = {{"twin": twin, "rival": ({rival}, {rival_grid})}}\n'
            f"results = compare(models, datasets, {call})\n"
            "accuracies = 100 * mean_scores(results)",
        ),
        _interval(rng),
        numbers_part(
            "Four intervals",
            3,
            "Give an interval for each data set's gap in the fair experiment, such that all four "
            "hold together with 95% confidence. You may use `judge`. Give a row for each data set, "
            "with its low end and its high end, in percentage points.",
            "intervals",
            table[["low", "high"]].to_numpy(),
            0.06,
            text(
                """
                pairs = {
                    name: (results[results["dataset"] == name], "twin", "rival")
                    for name in datasets
                }
                table = judge(pairs, useful=<useful>)
                intervals = table[["low", "high"]]
                """,
                useful=useful,
            ),
        ),
        _verdicts(list(table["verdict"])),
        _reply(table, claimed_gaps, useful),
    ]
    data = {
        f"{x}_{name}": array
        for name in NAMES
        for x, array in zip("Xy", datasets[name], strict=True)
    }
    setup = text(
        """
        from scipy import stats
        from <module> import <rival>

        from twinlib import LSTWSVM
        from twinlib.experiments import compare, judge, mean_scores

        datasets = {
            name: (data[f"X_{name}"], data[f"y_{name}"])
            for name in <names>
        }
        """,
        module=rival.__module__.split("._")[0],
        rival=type(rival).__name__,
        names=NAMES,
    )
    chapters = ["lstwsvm", "comparing"]
    return Assignment("A fair comparison", chapters, body, data, setup)


def _interval(rng: np.random.Generator) -> Part:
    cases = []
    for folds, comparisons in [(4, 1), (5, 3), (10, int(rng.integers(4, 9)))]:
        gaps = rng.normal(1, 2, folds).round(1)
        scores = pd.DataFrame({"twin": gaps, "rival": 0.0}).rename_axis("fold").reset_index()
        results = scores.melt("fold", var_name="model", value_name="score")
        results = results.assign(dataset="one", n_train=folds - 1, n_test=1)
        table = judge(dict.fromkeys(range(comparisons), (results, "twin", "rival")), unit=1)
        cases.append(({"gaps": gaps, "comparisons": comparisons}, table.loc[0, ["low", "high"]]))
    return function_part(
        "An interval from scratch",
        4,
        text(
            r"""
            The $k$ folds of one cross-validation share their training rows, so their gaps are not
            independent. Nadeau and Bengio's correction takes the variance of the mean gap to be
            $s^2 (1 / k + n_\text{test} / n_\text{train})$, where $s^2$ is the sample variance of
            the gaps, and $n_\text{test}$ and $n_\text{train}$ count one fold's rows.

            Write a function that takes an array with the gap on each of $k$ equal folds, and
            returns the low and high ends of Student's interval with this correction. It is one of
            several `comparisons`, whose intervals must hold together with 95% confidence, so apply
            Bonferroni's correction too. Use only NumPy and `scipy.stats`.
            """
        ),
        "interval",
        text(
            """
            k = len(gaps)
            error = np.std(gaps, ddof=1) * np.sqrt(1 / k + 1 / (k - 1))
            half = stats.t.ppf(1 - 0.05 / comparisons / 2, k - 1) * error
            return np.mean(gaps) - half, np.mean(gaps) + half
            """
        ),
        cases,
    )


def _verdicts(answer: list[str]) -> Part:
    listed = ", ".join(f'`"{verdict}"`' for verdict in VERDICTS)
    return Part(
        "The verdicts",
        2,
        f"List the book's verdict on LSTWSVM for each data set. Each is one of {listed}. The marks "
        "are for getting all four right.",
        model_answer=", ".join(f"{name}: **{x}**" for name, x in zip(NAMES, answer, strict=True)),
        starter="verdicts = ...",
        solution='verdicts = list(table["verdict"])',
        form_check=text(
            """
            check_answer(
                "verdicts",
                lambda x: len(x) == <count> and all(isinstance(word, str) for word in x),
                "a list of <count> verdicts",
            )
            """,
            count=len(NAMES),
        ),
        test=hidden_test("mark_words", "verdicts", answer),
    )


def _reply(table: pd.DataFrame, claimed: pd.Series, useful: float) -> Part:
    found = "; ".join(
        f"{name}, {row.gap:.1f} points ({row.low:.1f} to {row.high:.1f}), {row.verdict}"
        for name, row in table.iterrows()
    )
    moved = "; ".join(f"{name}, {claimed[name]:.1f} to {table['gap'][name]:.1f}" for name in NAMES)
    return written_part(
        "Your reply",
        "Reply to your colleague in about 250 words. Name two faults in how their models were "
        "tuned, and say what mending them did to the gaps. Say what may be claimed of each data "
        'set. Explain how "no useful gain" differs from "too little data", and why four '
        "comparisons need wider intervals than one.",
        [
            "Choosing `c1` by the test folds flatters LSTWSVM. The choice belongs inside each "
            "training fold.",
            "The rival was not tuned, and should get the same effort. With both faults mended, the "
            f"gaps move as follows: {moved}.",
            f"Claims no more than the intervals allow: {found}.",
            f'Both intervals include zero. With "no useful gain", it ends below {useful} points, '
            'which rules out a gain that matters. With "too little data", it does not, so the '
            "question is still open.",
            "Each comparison is another chance of a false alarm. Bonferroni's correction shares "
            "the 5% among the four.",
        ],
    )
