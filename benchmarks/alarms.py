"""How often `monitor` raises an alarm, with and without cause; and its memory on a large file."""

import sys
import tempfile
import warnings

import duckdb
import numpy as np
from measure import header, peak_of, row
from scipy.special import expit, logit

import minrisk

RUNS, FITTED, PERIODS, EACH, CHANGE = 500, 3000, 60, 300, 30
OPTIONS = {"label": "y", "score": "s", "costs": "fp=1,fn=5"}
CUT = logit(1 / 6)


def rows(random, period, shift=0.0, centre=0.0, spread=1.0, start=CHANGE):
    """From `start` on, shift the true log-odds, or those of the score too, or spread them about the cut."""
    later = period >= start
    odds = random.normal(-1.5 + centre * later, 1.5)
    true = np.where(later, CUT + spread * (odds - CUT) + shift, odds)
    return {"t": period, "s": expit(odds), "y": random.random(len(period)) < expit(true)}


def first_alarms(**change):
    """Return the period of each run's first alarm, or infinity."""
    found = []
    for seed in range(RUNS):
        random = np.random.default_rng([seed, 15])
        policy = minrisk.fit(rows(random, np.full(FITTED, -1)), **OPTIONS).policy
        alarms = minrisk.monitor(
            policy, rows(random, np.arange(PERIODS).repeat(EACH), **change), time="t"
        ).alarms
        found.append(alarms[0].period if alarms else np.inf)
    return np.array(found)


def rates():
    for name, most, change in (
        ("no change", 5, {}),
        ("a harmless fall of 0.7 in the scores' log-odds", None, {"centre": -0.7}),
        ("a harmless sharpening, by 1.7 about the cut", None, {"spread": 1.7}),
    ):
        row(
            f"any alarm, with {name}",
            100 * np.isfinite(first_alarms(**change)).mean(),
            at_most=most,
            unit="%",
        )
    for shift, start, least in (
        (1.2, 0, 95),
        (1.2, CHANGE, 95),
        (1.2, 57, 95),
        (-1.2, CHANGE, None),
        (0.6, CHANGE, None),
    ):
        waited = first_alarms(shift=shift, start=start) - start + 1
        row(
            f"an alarm within 3 periods, when the log-odds move by {shift:+} after {start}",
            100 * np.mean((waited > 0) & (waited <= 3)),
            at_least=least,
            unit="%",
            detail=f"at all: {np.isfinite(waited).mean():.1%}; median wait {np.median(waited):g}",
        )


def memory(folder):
    path, saved = f"{folder}/live.parquet", f"{folder}/policy.json"
    stamp = "TIMESTAMP '2024-01-01' + to_milliseconds(range * 600)"
    scores = f"SELECT {stamp} AS t, pow(random(), 4) AS s FROM range(100_000_000)"
    duckdb.sql(f"COPY (SELECT t, s, (random() < s)::TINYINT AS y FROM ({scores})) TO '{path}'")
    minrisk.fit(duckdb.read_parquet(path).limit(30_000), **OPTIONS).policy.save(saved)
    code = f"import duckdb, minrisk; minrisk.monitor({saved!r}, duckdb.read_parquet({path!r}), time='t')"
    for name, command in (
        ("the command", ("-m", "minrisk", "monitor", saved, path, "--time=t")),
        ("DuckDB", ("-c", code)),
    ):
        taken, peak = peak_of(sys.executable, *command)
        row(
            f"monitor, 100M rows of Parquet, by {name}",
            peak,
            at_most=1000,
            unit=" MB",
            detail=f"{taken:.0f} s",
        )


def main():
    warnings.simplefilter("ignore")
    header()
    with tempfile.TemporaryDirectory() as folder:
        memory(folder)
    rates()


if __name__ == "__main__":
    main()
