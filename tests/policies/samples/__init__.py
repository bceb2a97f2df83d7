"""A policy file of each kind as first saved, and rows with the actions that each must always give."""

from pathlib import Path

import numpy as np
import polars as pl

import minrisk

FOLDER = Path(__file__).parent
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))
DECISIONS = pl.DataFrame(
    [column for path in sorted(FOLDER.glob("decisions*.csv")) for column in pl.read_csv(path)]
)


def sample(name):
    return minrisk.load(FOLDER / f"{name}.json")


def awkward_rows(policy):
    """Return the sample rows, and copies with each column in turn missing, not finite, or on a cut."""
    rows = DECISIONS.select(policy.columns)
    cuts = [cut for own in policy.cuts.values() for cut in own if np.isfinite(cut)]
    near = [x for cut in cuts for x in (np.nextafter(cut, -np.inf), cut, np.nextafter(cut, np.inf))]
    odd = {
        pl.Float64: [None, np.nan, np.inf, -np.inf, 0.0, 1.0, -3.0, *near],
        pl.String: [None, "NA", " north ", "west"],
        "joined": [None, "NA", "1900-03-01", "2023-02-28 23:59:59", "2024-02-29T00:00:00", "2100-03-01"],
    }
    copies = [
        rows.head(20).with_columns(pl.lit(value, kind).alias(name))
        for name, kind in rows.schema.items()
        for value in odd.get(name, odd[kind])
    ]
    later = [pl.lit(None, rows.schema[name]).alias(name) for name in rows.columns[1:]]
    return pl.concat([rows, *copies, rows.with_columns(later)])
