"""The whole SELECT, and policies that are too large to write with repeats."""

from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot

import minrisk
from minrisk._policies.rule import FIGURES
from minrisk._policies.sql.dialects import DIALECTS
from tests.policies.running import actions_in, selected
from tests.policies.samples import NAMES, awkward_rows, sample


def assert_explained_alike(found, expected):
    for name in ("action", "runner_up"):
        assert list(found[name]) == expected[name].to_list(), name
    for name in ("probability", "expected_cost", "margin"):
        figures = np.array(list(found[name]), float)
        np.testing.assert_allclose(figures, expected[name].to_numpy(), 1e-9, 1e-9, err_msg=name)


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("name", NAMES)
def test_a_query_gives_the_figures_that_apply_does(database, name):
    rows = awkward_rows(policy := sample(name))[::7]
    found = selected(database, policy, rows, explain=True)
    assert_explained_alike(found, minrisk.apply(policy, rows, explain=True))
    steps = [x for x in found if x.startswith("minrisk_")] if database.dialect in ("sqlite", "mysql") else []
    assert list(found) == ["n", *rows.columns, *steps, "action", *FIGURES]


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("name", NAMES)
def test_a_lazy_frame_gives_them_too(name):
    rows = awkward_rows(policy := sample(name))[::7]
    expected = minrisk.apply(policy, rows, explain=True)
    assert_explained_alike(minrisk.apply(policy, rows.lazy(), explain=True).collect(), expected)
    assert_explained_alike(
        minrisk.apply(policy, duckdb.from_arrow(rows.to_arrow()), explain=True).pl(), expected
    )


def test_a_query_says_its_rule_and_names_its_steps():
    text = (policy := sample("bayes_by_row")).to_sql("postgres", table="risk.loans")
    heading = " ".join(line[3:] for line in text.splitlines() if line.startswith("-- "))
    assert heading.startswith(str(policy))
    parsed = sqlglot.parse_one(text, "postgres")
    steps = [step.alias for step in parsed.ctes]
    assert [x for x in steps if x in ("inputs", "probabilities", "expected_costs")] == steps[:3]
    assert 'FROM "risk"."loans"' in text


def test_the_query_for_snowflake_parses():
    for name in NAMES:
        parsed = sqlglot.parse_one(sample(name).to_sql("snowflake", table="t", explain=True), "snowflake")
        assert parsed.named_selects[-5:] == ["action", *FIGURES]


def test_users_text_is_inert_in_the_comments(database):
    low, high = "a\nDROP TABLE scores; */ ${x} \\", "b\r, 1 AS hacked --\u2028'"
    costs = {"0": {low: 0, high: 1}, "1": {low: 1, high: 0}}
    policy = minrisk.Policy.from_cuts(0.5, costs=costs, label="y\n, 2 AS hacked \\", positive="1")
    found = selected(database, policy, pl.DataFrame({"score": [0.1, 0.9]}))
    assert found["action"] == [low, high]
    assert "hacked" not in found


def test_names_that_the_query_uses_may_be_the_tables_too(database):
    policy = minrisk.Policy.from_cuts(0.5, costs="error=1", score="margin")
    database.load(pl.DataFrame({"margin": [0.75], "action": ["old"]}), "inputs")
    text = policy.to_sql(database.dialect, table="inputs", explain=True, action_column="new one")
    names, (row,) = database.query(
        text.replace("new one", "new_one") if database.dialect == "bigquery" else text
    )
    assert (names[-1].replace(" ", "_"), row[-1], row[-5], row[:2]) == (
        "new_one_margin", 0.25, "positive", (0.75, "old")
    )  # fmt: skip


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_a_table_made_without_quotes_can_be_read_and_the_output_says_how(database, cli):
    minrisk.Policy.from_cuts(0.5, costs="error=1", score="Risk").save("p.json")
    database.query("DROP TABLE IF EXISTS Loans; CREATE TABLE Loans AS SELECT 0.7 AS Risk")
    assert "--identifiers folded" in cli("sql p.json --dialect postgres").err
    assert "--identifiers folded" in cli("sql p.json --dialect postgres --table Loans").out.replace(
        "\n--", ""
    )
    ran = cli("sql p.json --dialect postgres --table Loans --identifiers folded")
    assert database.query(ran.out)[1][0][-1] == "positive"
    assert '"RISK"' in cli("sql p.json --dialect snowflake --identifiers folded").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"explain": True}, "whole query.*table="),
        ({"table": "a..b"}, "must be a name"),
        ({"table": "t", "action_column": "A"}, "action_column"),
        ({"identifiers": "lower"}, '"folded"'),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        sample("band").to_sql("duckdb", **options)


@cache
def of_classes(count, is_dense):
    """Return a calibrated policy on logits, and rows for it."""
    random = np.random.default_rng(count)
    names = [f"class{at}" for at in range(count)]
    saved = sample("bayes_classes").to_dict()
    table = np.where(np.eye(count), 0, random.random((count, count)).round(2) + 0.5 if is_dense else 1)
    costs = {
        x: dict(zip(names, row.tolist(), strict=True)) | {"reject": 0.5}
        for x, row in zip(names, table, strict=True)
    }
    shared = {"outcomes": names, "actions": [*names, "reject"], "costs": costs}
    saved["rule"] |= shared | {
        "inputs": names,
        "scale": "logit",
        "calibration": {
            "name": "temperature",
            "coefficients": [0.8, *random.normal(0, 0.2, count)],
            "cuts": [],
        },
        "factors": [1.0] * count,
        "surcharges": [[0.0] * (count + 1)] * count,
    }
    labels = {"column": "y", "values": dict(zip(names, names, strict=True))}
    policy = minrisk.load(saved | shared | {"columns": names, "labels": labels, "fitted": None})
    return policy, pl.DataFrame(random.normal(0, 4, (30, count)), names)


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize(("count", "is_dense"), [(14, False), (14, True), (100, False)])
def test_many_classes_run(database, count, is_dense):
    policy, rows = of_classes(count, is_dense)
    if count == 100 and database.dialect == "bigquery":  # whose reference evaluator takes seconds for a row
        policy, rows = of_classes(30, is_dense)
    expected = policy.decide(rows).tolist()
    assert len(set(expected)) > 5
    if (
        count == 100
        and database.dialect == "mysql"
        and "MariaDB" in database.query("SELECT VERSION()")[1][0][0]
    ):
        assert selected(database, policy, rows)["action"] == expected  # its subqueries cannot see the row
    else:
        assert actions_in(database, policy, rows) == expected


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_query_grows_no_faster_than_its_cost_table(dialect):
    small, large = (len(of_classes(count, True)[0].to_sql(dialect, table="t")) for count in (50, 100))
    assert large < min(1_000_000, 4.1 * small)


@pytest.mark.slow
@pytest.mark.parametrize("database", ["sqlite", "duckdb"], indirect=True)
@pytest.mark.parametrize("count", [990, 2000])
def test_thousands_of_features_run(database, count):
    random = np.random.default_rng(0)
    names = [f"x{at}" for at in range(count)]
    lines = [{"column": x, "fill": 0, "mean": 2, "scale": 1, "weight": random.normal(0, 0.03)} for x in names]
    saved = minrisk.Policy.from_cuts([0.4, 0.6], costs="fp=1,fn=1,reject=0.4", score="m").to_dict()
    saved["rule"] |= {"kind": "trained", "models": {"m": {"intercept": 0, "features": lines}}}
    policy, rows = (
        minrisk.load(saved | {"columns": names}),
        pl.DataFrame(random.normal(2, 1, (40, count)), names),
    )
    expected = policy.decide(rows).tolist()
    database.load(rows)
    assert len(set(expected)) == 3
    for query in (
        f"SELECT {policy.to_sql(database.dialect)} FROM scores",
        policy.to_sql(database.dialect, table="scores"),
    ):
        assert [row[-1] for row in database.query(query)[1]] == expected


@pytest.mark.parametrize("database", ["sqlite", "mysql"], indirect=True)
def test_one_querys_result_can_be_the_table_of_another(database):
    old, new = (minrisk.Policy.from_cuts(0.5, costs="error=1", score=x) for x in ("a b", "a_b"))
    database.load(pl.DataFrame({"a b": [0.1], "a_b": [0.9]}))
    database.query("DROP TABLE IF EXISTS decided")
    database.query(f"CREATE TABLE decided AS {old.to_sql(database.dialect, table='scores')}")
    assert (
        database.query(new.to_sql(database.dialect, table="decided", action_column="new"))[1][0][-1]
        == "positive"
    )
