"""`train` on raw tables: cost beside empulse's learners, blending, the promised cost's coverage, and speed.

Name the parts to run, or none for all. All but `coverage` need MINRISK_DATA. Every setting is the default.
"""

import os
import sys
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from measure import extra_bytes, header, row, run_peer, seconds, within

import minrisk

sys.path.insert(0, str(Path(__file__).parent.parent))
import duckdb
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.simulated import bent

TARGETS = {"pakdd": 54.5, "gmsc": 366, "bank": 0.507}


def read(*path):
    return pl.read_csv(Path(os.environ["MINRISK_DATA"], *path), infer_schema_length=None)


def rotation(table, k):
    is_test = pl.int_range(pl.len()) % 5 == k
    return table.filter(~is_test), table.filter(is_test)


def cost_columns(table):
    return [name for name in table.columns if name.endswith("_cost")]


def trained(seen, new, **options):
    costs = {name.removesuffix("_cost"): name for name in cost_columns(seen)}
    return minrisk.train(seen, label="label", model={"m": "*"}, costs=costs, test=new, **options)


def paid(table, flagged):
    """Return the mean cost, worked out apart from minrisk."""
    y, tp = table["label"].to_numpy() == 1, table["tp_cost"] if "tp_cost" in table.columns else 0
    return np.where(flagged, np.where(y, tp, table["fp_cost"]), y * table["fn_cost"].to_numpy()).mean()


def for_empulse(seen, new):
    """Return a fit's arguments, and the test rows: numbers standardised, and categories one-hot."""
    text = seen.select(pl.col(pl.String)).columns
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text), remainder=StandardScaler()
    )
    X = columns.fit_transform(seen.drop("label"))
    costs = {name: seen[name].to_numpy().astype(float) for name in cost_columns(seen)}
    return {"X": X, "y": seen["label"].to_numpy(), **costs}, columns.transform(new.drop("label"))


def cost():
    for name, target in TARGETS.items():
        table, costs, differing = read("train", f"{name}.csv.gz"), defaultdict(list), 0
        for seen, new in map(partial(rotation, table), range(5)):
            for learner in ("additive", "linear"):
                found = trained(seen, new, learner=learner)
                actions = found.policy.decide(new)
                costs[learner].append(paid(new, actions == "positive"))
                assert np.isclose(costs[learner][-1], found.cost.test.mean)
                in_sql = duckdb.from_arrow(new.to_arrow()).project(found.policy.to_sql("duckdb")).fetchall()
                differing += (np.ravel(in_sql) != actions).sum()
            arguments, X = for_empulse(seen, new)
            for peer in ("CSLogit", "CSBoost"):
                predictions = run_peer(peer, repeats=1, X_test=X, **arguments).result
                costs[peer].append(paid(new, np.equal(predictions, 1)))
        ours, *others = costs
        detail = "; ".join(f"{each} {np.mean(costs[each]):.4g}" for each in others)
        detail = f"{np.mean(costs[ours]):.4g}; {detail}"
        row(f"`{name}`: mean test cost", np.mean(costs[ours]), at_most=target, unit="", detail=detail)
        row(f"`{name}`: test rows on which SQL and `decide` differ", differing, at_most=0, unit="")


def weather():
    found = minrisk.train(
        Path(os.environ["MINRISK_DATA"], "weatherAUS.zip"),
        label="RainTomorrow",
        model={"simple": "RainToday,Humidity3pm", "full": "*"},
        exclude="Date,Location",
        prices={"full": 0.2},
        costs="fp=1,fn=10",
        missing="drop",
    )
    detail = f"{found.cost.test}; held out {found.cost.held_out}"
    row("the weather cascade's test cost", found.cost.test.mean, at_most=0.599, unit="", detail=detail)


def blend():
    """Five models' scores, blended or picked by `select`, where a miss costs the negatives per positive."""
    saved = {}
    for path in sorted(Path(os.environ["MINRISK_DATA"], "scores").glob("*.csv.gz")):
        table, gains = read(path), []
        costs = {"fp": 1, "fn": 1 / table["label"].mean() - 1}
        table = table.sample(fraction=1, shuffle=True, seed=0)
        for seen, new in map(partial(rotation, table), range(5)):
            options = {"label": "label", "costs": costs, "test": new}
            blended = minrisk.train(seen, model={"blend": "*"}, **options).cost.test.mean
            picked = minrisk.select(seen, score=table.drop("label").columns, **options)
            gains.append(picked.models[picked.best].cost.test.mean - blended)
        saved[path.name.partition(".")[0]] = 100 * np.mean(gains) / (1 - table["label"].mean())
    detail = ", ".join(f"{name} {gain:.1f}" for name, gain in saved.items())
    row(
        "blending saves, of the best constant action's cost",
        np.mean([*saved.values()]),
        unit="%",
        detail=detail,
    )


def coverage():
    truth = bent(200_000, seed=10**6)
    for rows in (500, 3000):
        holds = defaultdict(list)
        for seed in range(200):
            found = minrisk.train(
                bent(rows, seed), label="y", model={"m": "*"}, exclude="p", costs="fp=1,fn=4"
            )
            true = np.where(found.policy.decide(truth) == "positive", 1 - truth["p"], 4 * truth["p"]).mean()
            for kind in ("held_out", "test"):
                holds[kind].append(getattr(found.cost, kind).low <= true <= getattr(found.cost, kind).high)
        for kind, each in holds.items():
            work = f"{rows:,} rows: `cost.{kind}` holds the saved policy's cost"
            row(work, 100 * np.mean(each), at_least=93, unit="%")


def speed():
    seen, new = rotation(read("train", "gmsc.csv.gz"), 0)
    boosted = run_peer("CSBoost", **for_empulse(seen, new)[0])
    ours = seconds(partial(trained, seen, new), 3)
    within("`train` on `gmsc`, against one `CSBoost` fit", ours, boosted.seconds, 15)

    more = seen.sample(10 * len(seen), with_replacement=True, seed=0)
    within("the same on ten times the rows", seconds(partial(trained, more, new), 1), ours, 12)
    small, large = (extra_bytes(partial(trained, table, new)) / 1e6 for table in (seen, more))
    row(
        "its memory on ten times the rows",
        large / small,
        at_most=12,
        detail=f"{large:.0f} MB against {small:.0f}",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header()
    for part in sys.argv[1:] or ("cost", "weather", "blend", "coverage", "speed"):
        globals()[part]()
