import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk
from tests.policies.samples import NAMES, awkward_rows, sample
from tests.simulated import answers, scored

ROWS = pl.DataFrame(scored(120_000))
ON_A = {"label": "y", "score": "a"}


@pytest.mark.parametrize(
    "frame", [pl.DataFrame.to_pandas, pl.DataFrame.to_arrow, pl.DataFrame.clone, pl.DataFrame.lazy]
)
def test_every_kind_of_frame_gives_the_same_policy(frame):
    expected = minrisk.solve(scored(120_000), **ON_A, costs="fp=1,fn=5", method="empirical")
    assert minrisk.solve(frame(ROWS), **ON_A, costs="fp=1,fn=5", method="empirical") == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"costs": "fp=1,fn=5"},
        {"costs": "fp=1,fn=5,reject=0.4", "weight": "w", "prior": 0.1},
        {"costs": "fp=1,fn=5,reject=0.4", "require": "reject_rate<=0.1"},
        {"costs": "fp=1,fn=1", "require": "recall>=0.9", "guarantee": 0.95},
        {"costs": "fp=1/(1+b),fn=loss", "rule": "cuts", "weight": "w"},
    ],
    ids=str,
)
def test_cuts_from_an_engine_equal_those_in_memory(lazy, little_room, options):
    ours, theirs = (minrisk.fit(table, **ON_A, **options, method="empirical") for table in (lazy(ROWS), ROWS))
    assert ours.policy == theirs.policy
    assert (ours.rows, ours.cost.fitted.mean) == (len(ROWS), pytest.approx(theirs.cost.fitted.mean))
    held, expected = ours.cost.held_out, theirs.cost.held_out
    assert held.mean == pytest.approx(expected.mean, rel=0.01)
    assert held.high - held.low == pytest.approx(expected.high - expected.low, rel=0.2)
    assert ours.details["engine"]["scans"] <= 6
    assert ours.details["engine"]["rows_collected"] <= 60_000


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize(
    "shape",
    [
        pl.col("a"),
        1 - 1e-6 * (1 - pl.col("a")) ** 4,
        pl.col("a").round(2),
        pl.col("a") ** 40,
        pl.col("w") * 1e300,
    ],
    ids=["plain", "near one", "tied", "near zero", "useless and huge"],
)
def test_any_shape_of_score_is_solved_exactly_and_the_posterior_nearly_so(little_room, shape):
    rows = ROWS.with_columns(a=shape)
    for method, tolerance in (("empirical", 1e-12), ("posterior", 1e-3)):
        policies = (
            minrisk.solve(t, **ON_A, costs="fp=1,fn=4,reject=0.5", method=method) for t in (rows.lazy(), rows)
        )
        ours, theirs = (minrisk.evaluate(policy, rows).cost.test.mean for policy in policies)
        assert ours == pytest.approx(theirs, rel=tolerance)


def test_a_threshold_with_no_room_to_be_exact_is_within_its_bound(little_room, monkeypatch):
    monkeypatch.setattr("minrisk._inputs.engines.bins.MOST_ROWS", 2500)
    ours, theirs = (
        minrisk.fit(t, **ON_A, costs="fp=1,fn=5", method="empirical") for t in (ROWS.lazy(), ROWS)
    )
    assert minrisk.evaluate(ours.policy, ROWS).cost.test.mean == pytest.approx(ours.cost.fitted.mean)
    assert 0 <= ours.cost.fitted.mean - theirs.cost.fitted.mean + 1e-12 < ours.details["engine"]["gap"]
    assert "between bins" in ours.warnings[0]


@pytest.mark.slow
def test_a_cascade_is_exact_if_its_pairs_fit_and_else_within_its_bound(lazy, little_room):
    options = {**ON_A, "then": {"b": 0.1}, "costs": "fp=1,fn=5", "method": "empirical"}
    tied = ROWS.with_columns(pl.col("a", "b").round(2))
    assert minrisk.solve(lazy(tied), **options) == minrisk.solve(tied, **options)
    binned, least = minrisk.fit(lazy(ROWS), **options), minrisk.evaluate(minrisk.solve(ROWS, **options), ROWS)
    assert minrisk.evaluate(binned.policy, ROWS).cost.test.mean == pytest.approx(binned.cost.fitted.mean)
    assert 0 <= binned.cost.fitted.mean - least.cost.test.mean <= binned.details["engine"]["gap"] < 0.05


def test_a_bayes_rule_is_that_in_memory_or_comes_from_a_sample_and_says_so(lazy, request):
    options = {**ON_A, "costs": "fp=1,fn=loss", "calibration": "logistic"}
    whole = minrisk.solve(ROWS, **options)
    assert minrisk.solve(lazy(ROWS), **options) == whole
    request.getfixturevalue("little_room")
    with pytest.warns(minrisk.MinriskWarning, match="a random .* of the 120,000 rows"):
        assert np.mean(minrisk.solve(lazy(ROWS), **options).decide(ROWS) == whole.decide(ROWS)) > 0.98


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("name", ["band", "cascade", "bayes_by_row"])
def test_an_engine_evaluates_as_memory_does(lazy, name):
    ours, theirs = (minrisk.evaluate(sample(name), table, weight="w") for table in (lazy(ROWS), ROWS))
    assert (ours.rows, ours.cost.test.mean) == (theirs.rows, pytest.approx(theirs.cost.test.mean))
    assert ours.cost.test.high == pytest.approx(theirs.cost.test.high, rel=0.003)
    assert (ours.shares, ours.asked) == (pytest.approx(theirs.shares), pytest.approx(theirs.asked))


def test_curves_are_exact_if_the_scores_fit_and_else_within_their_bound(lazy, little_room):
    for rows, is_exact in ((ROWS.with_columns(pl.col("a").round(3)), True), (ROWS, False)):
        ours, theirs = (minrisk.curves(table, **ON_A, weight="w") for table in (lazy(rows), rows))
        assert (ours.auc_gaps["a"] == 0) == is_exact
        assert abs(ours.models["a"].auc - theirs.models["a"].auc) <= ours.auc_gaps["a"] + 1e-12 < 1e-3
        assert ours.models["a"].average_precision == pytest.approx(
            theirs.models["a"].average_precision, abs=1e-3
        )


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("name", NAMES)
def test_decide_stays_lazy_and_agrees_row_for_row(lazy, name):
    rows = awkward_rows(policy := sample(name)).with_row_index("n").cast({"n": pl.Int64})
    decided = policy.decide(held := lazy(rows))
    assert type(decided) is type(held)
    found = nw.from_native(decided).collect("polars").to_native().sort("n")
    assert found.columns == [*rows.columns, "action"]
    assert found["action"].to_list() == policy.decide(rows).tolist()


def test_odd_names_types_and_labels_are_read_as_in_memory(lazy):
    name, label = 'a.b "c"', "is*"
    words = pl.when(pl.col("y") == 1).then(pl.lit("Yes")).otherwise(pl.lit(" no"))
    rows = ROWS.select(
        pl.col("a").cast(pl.Float32).alias(name), words.alias(label), w=(3 * pl.col("w")).cast(pl.Int32)
    )
    options = {"label": label, "score": name, "weight": "w", "costs": "fp=1,fn=5", "method": "empirical"}
    assert (policy := minrisk.solve(lazy(rows), **options)) == minrisk.solve(rows, **options)
    assert (
        nw.from_native(minrisk.apply(policy, lazy(rows), action_column="x.y")).collect_schema().names()[-1]
        == "x.y"
    )


def test_gaps_stop_an_engine_or_are_dropped_and_counted(lazy):
    rows = pl.concat(
        [ROWS, ROWS.head(2).with_columns(a=pl.Series([None, np.nan])), ROWS.head(1).with_columns(y=None)],
        how="vertical_relaxed",
    )
    with pytest.raises(minrisk.InputError, match="missing or non-finite"):
        minrisk.solve(lazy(rows), **ON_A, costs="fp=1,fn=5")
    found = minrisk.fit(lazy(rows), **ON_A, costs="fp=1,fn=5", missing="drop")
    assert (found.rows, found.warnings[0][:15]) == (len(ROWS), "Dropped 3 rows ")


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"group": "w", "require": "recall>=0.5", "guarantee": 0.9}, "guarantee with group= needs"),
        ({}, {"require": "precision>=0.5", "guarantee": 0.9}, "guarantee for a rate"),
        ({"w": -pl.col("w")}, {"weight": "w"}, "negative weight"),
        ({"a": pl.col("a").cast(pl.String)}, {}, "must hold numbers"),
        ({"y": pl.int_range(pl.len()) % 3}, {}, 'unknown labels: "2"'),
        ({}, {"costs": "fp=1,fn=1/y"}, "divides by zero"),
    ],
)
def test_what_an_engine_cannot_do_is_refused_by_name(little_room, change, options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.solve(ROWS.lazy().with_columns(**change), **ON_A, **{"costs": "fp=1,fn=5"} | options)


def test_a_table_that_changes_between_scans_is_refused():
    changing = duckdb.sql("SELECT random() AS a, random() < 0.2 AS y FROM range(100000)")
    with pytest.raises(minrisk.InputError, match="changed between scans"):
        minrisk.fit(changing, **ON_A, costs="fp=1,fn=4")


def test_other_verbs_ask_for_a_table_in_memory():
    with pytest.raises(minrisk.InputError, match=r"monitor, .* run in an engine\. .* into memory"):
        minrisk.select(
            duckdb.from_df(pd.DataFrame(scored(50))), label="y", score=["a", "b"], costs="fp=1,fn=5"
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["big.parquet", "big.csv"])
def test_the_command_line_streams_a_file_that_is_too_big(cli, monkeypatch, name):
    ROWS.write_parquet("big.parquet")
    ROWS.write_csv("big.csv", separator=";", decimal_comma=True)
    fit = f"fit {name} --label y --score a --cost fp=1,fn=5 --method empirical --json --out p.json"
    commands = (fit, f"evaluate p.json {name} --json", f"curves {name} --label y --score a --json")
    held = [cli(command).json for command in commands]
    monkeypatch.setenv("MINRISK_MEMORY", "1")
    streamed = [cli(command).json for command in commands]
    assert ("engine" in streamed[0]["details"], "engine" in held[0]["details"]) == (True, False)
    assert streamed[0]["policy"] | {"promise": None} == held[0]["policy"] | {"promise": None}
    assert streamed[1]["confusion"] == held[1]["confusion"]
    assert streamed[2]["models"]["a"]["auc"] == pytest.approx(held[2]["models"]["a"]["auc"])


def test_a_chains_accuracy_from_an_engine_equals_that_in_memory(lazy):
    log = pl.DataFrame(answers(40_000))
    options = {"prices": {"small": 0.01, "large": 0.1}, "maximize": "accuracy", "require": "spend<=0.05"}
    policy = minrisk.route(log[:500], **options).policy
    ours, theirs = (minrisk.evaluate(policy, table).metrics["accuracy"] for table in (lazy(log), log))
    assert vars(ours) == pytest.approx(vars(theirs))


def test_a_small_table_is_fetched_before_any_rule_is_expressed(lazy):
    policy = minrisk.Policy.from_cuts(0.5, costs="fp=1,fn=5", **ON_A)
    assert (
        minrisk.evaluate(policy, lazy(pl.DataFrame({"a": ["0.2", "0.7"], "y": [0, 0]}))).cost.test.mean == 0.5
    )
