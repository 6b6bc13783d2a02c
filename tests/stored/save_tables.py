"""Save AutoTwinSVMs that read raw tables: ``python -m tests.stored.save_tables FORMAT``.

Each comes with the columns that it was fitted to, and its probabilities for each of ``asked``.
"""

import gzip
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import twinlib


def table(cells):
    """Frames are rebuilt on loading, since pandas' own pickles do not outlive its versions."""
    frame = pd.DataFrame(cells)
    instants = pd.to_datetime(frame.pop("seconds"), unit="s")
    return frame.assign(
        town=frame["town"].astype("category"),
        day=instants.dt.floor("D"),
        local=instants.dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
        wait=pd.to_timedelta(frame["wait"], unit="min"),
    )


def asked(cells):
    """The table as it was, and as it might come back from elsewhere."""
    frame = table(cells)
    return [
        frame,
        pl.from_pandas(frame),
        frame.assign(local=frame["local"].dt.tz_convert("Asia/Tokyo")),
        frame.assign(colour=frame["colour"].str.upper(), code=frame["code"].str.lstrip("0")),
    ]


if __name__ == "__main__":
    rng, n_rows = np.random.default_rng(0), 150
    seconds = 1_600_000_000 + 3600 * rng.integers(9000, size=n_rows)
    cells = {
        "seconds": seconds.tolist(),
        "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows)).tolist(),
        "digits": [f"{value:.2f}" for value in rng.normal(size=n_rows - 1)] + ["?"],
        "colour": rng.choice(np.array(["red", "Red", " red", "blue", None]), n_rows).tolist(),
        "code": rng.choice(["007", "7", "1.10", "x"], n_rows).tolist(),
        "town": rng.integers(14, size=n_rows).tolist(),
        "member": (rng.random(n_rows) < 0.5).tolist(),
        "iso": [f"{day}+02:00" for day in rng.permutation(seconds).astype("datetime64[s]")],
        "wait": rng.integers(999, size=n_rows).tolist(),
        "id": [f"row {i}" for i in range(n_rows)],
        "empty": [None] * n_rows,
    }
    X = table(cells)
    clues = (X["colour"] == "red") * 1 + (X["local"].dt.hour > 11) + (X["code"] == "007")
    cases = [
        (list(X), clues.clip(upper=2)),
        (["colour", "local", "iso", "town", "code"], (clues > 0) ^ (X["town"].astype(int) < 4)),
        (["town"], X["town"].astype(int) % 3 == 0),  # whose points recur
    ]
    stored = []
    for names, y in cases:
        model = twinlib.AutoTwinSVM().fit(X[names], y.to_numpy())
        stored.append((model, names, [model.predict_proba(rows[names]) for rows in asked(cells)]))
    path = Path(__file__).with_name(f"tables-format-{sys.argv[1]}.pickle.gz")
    with gzip.open(path, "xb") as file:
        pickle.dump((cells, stored), file, protocol=4)
