"""Probabilities in each usual layout give one policy, which then decides on that layout everywhere."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
lazy from pyspark.ml.linalg import Vectors

import minrisk
from minrisk import InputError

_random = np.random.default_rng(3)
P = _random.random(600).round(4)
Y = (_random.random(600) < P).astype(int)
WORDS = np.array(["good", "bad"])[Y]
BOTH = np.c_[1 - P, P]
FOUR = _random.dirichlet(np.ones(4), 600)
CLASSES = ["VF", "F", "M", "L"]
TRUTH = np.array(CLASSES)[(FOUR.cumsum(axis=1) < _random.random((600, 1))).sum(axis=1)]
HOW = {"costs": "fp=1,fn=3", "calibration": "none"}
FLAGGED = (P > 0.25).tolist()
_GUESS = (P >= 0.5).astype(int)
_VECTOR = [{"type": 1, "size": None, "indices": None, "values": row} for row in BOTH.tolist()]

TWO = {
    "one column": ({"y": Y, "p": P}, {"proba": "p"}),
    "named columns": ({"y": WORDS, "bad": P, "good": 1 - P}, {"proba": "bad,good", "positive": "bad"}),
    "other names": ({"y": Y, "u": P, "v": 1 - P}, {"proba": ["v", "u"], "classes": [0, 1]}),
    "a dict of names": ({"y": Y, "u": P, "v": 1 - P}, {"proba": {1: "u", 0: "v"}}),
    "a list": ({"y": Y, "p": BOTH.tolist()}, {"proba": "p"}),
    "a list of one": ({"y": Y, "p": P[:, None].tolist()}, {"proba": "p"}),
    "a list in another order": (
        {"y": WORDS, "p": BOTH[:, ::-1].tolist()},
        {"proba": "p", "classes": "bad,good", "positive": "bad"},
    ),
    "tidymodels": (
        {".pred_class": WORDS[::-1], ".pred_bad": P, ".pred_good": 1 - P, "y": WORDS},
        {"proba": ".pred_*", "positive": "bad"},
    ),
    "H2O": ({"predict": _GUESS, "p0": 1 - P, "p1": P, "y": Y}, {"proba": "p*"}),
    "H2O by name": ({"predict": _GUESS, "p0": 1 - P, "p1": P, "y": Y}, {"proba": "p0,p1"}),
    "Spark ML": ({"y": Y.astype(float), "probability": _VECTOR}, {"proba": "probability"}),
    "PyCaret": (
        {"y": Y, "prediction_label": _GUESS, "prediction_score": BOTH.max(axis=1)},
        {"proba": "prediction_score"},
    ),
}
RISK = pd.Categorical.from_codes((P * 3).astype(int), ["low", "medium", "high"], ordered=True)


def flagged(actions):
    return [each == "positive" for each in actions]


@pytest.mark.sampled(stride=13)
@pytest.mark.parametrize("layout", TWO)
def test_each_layout_decides_as_the_plain_probability_does(layout, tmp_path):
    frame, how = pl.DataFrame(TWO[layout][0]), TWO[layout][1]
    assert flagged(minrisk.bayes(frame, label="y", costs=HOW["costs"], **how).action) == FLAGGED
    fitted = minrisk.fit(frame, label="y", **how, **HOW)
    fitted.report(tmp_path / "page.html")
    policy = minrisk.load(fitted.policy.to_dict())
    assert {*policy.columns} <= {*frame.columns}
    for table in (frame, frame.to_pandas(), frame.to_arrow()):
        assert flagged(policy.decide(table)) == FLAGGED
    assert flagged(policy.decide(frame.lazy()).collect()["action"]) == FLAGGED
    assert flagged(policy.decide(duckdb.from_arrow(frame.to_arrow())).pl()["action"]) == FLAGGED
    rows = frame.head(20).to_dicts()
    assert flagged(map(policy.decide_one, rows)) == FLAGGED[:20]
    assert [policy.explain(row).probability for row in rows[:3]] == pytest.approx(P[:3])
    cost = np.mean(np.where(FLAGGED, 1 - Y, 3 * Y))
    for table in (frame, frame.lazy()):
        assert minrisk.evaluate(policy, table).cost.test.mean == pytest.approx(cost)
    assert minrisk.solve(frame.lazy(), label="y", **how, **HOW) == policy


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("layout", ["a list", "Spark ML", "PyCaret", "tidymodels"])
@pytest.mark.parametrize("memory", ["1000", "0.001"])
def test_each_layout_in_a_file_of_any_size(layout, suffix, memory, tmp_path, monkeypatch):
    monkeypatch.setenv("MINRISK_MEMORY", memory)
    frame, how = pl.DataFrame(TWO[layout][0]), TWO[layout][1]
    minrisk.bayes(frame, costs=HOW["costs"], **how).table(path := tmp_path / f"a.{suffix}", prefix="old_")
    policy = minrisk.solve(path, label="y", **how, **HOW)
    assert policy == minrisk.solve(frame, label="y", **how, **HOW)
    assert flagged(minrisk.apply(policy, path)["action"]) == FLAGGED
    assert minrisk.evaluate(policy, path).cost.test.mean == pytest.approx(
        np.where(FLAGGED, 1 - Y, 3 * Y).mean()
    )


@pytest.mark.parametrize("proba", [P[:, None], BOTH, pd.DataFrame(P), pd.DataFrame(BOTH)])
def test_the_positive_outcome_does_not_follow_from_the_shape(proba):
    policy = minrisk.solve(label=Y, proba=proba, **HOW)
    assert (
        flagged(policy.decide(proba))
        == flagged(minrisk.bayes(proba=proba, costs="fp=1,fn=3").action)
        == FLAGGED
    )
    assert flagged(map(policy.decide_one, np.asarray(proba)[:20])) == FLAGGED[:20]
    with pytest.raises(InputError, match="positive"):
        minrisk.solve(label=WORDS, proba=P[:, None], **HOW)


def test_two_columns_as_a_score_get_the_hint():
    with pytest.raises(InputError, match=r"pass them as proba=.*\[:, -1\]"):
        minrisk.solve(label=Y, score=BOTH, costs="error=1")


def test_a_policy_remembers_the_order_of_its_array():
    policy = minrisk.solve(label=TRUTH, proba=FOUR, classes=CLASSES, costs="error=1", calibration="none")
    expected = np.array(CLASSES)[FOUR.argmax(axis=1)].tolist()
    assert minrisk.load(policy.to_dict()).decide(FOUR).tolist() == expected
    with pytest.raises(InputError, match="has 2 columns"):
        policy.decide(BOTH)


def test_columns_named_by_class_on_the_command_line(cli):
    pl.DataFrame({"obs": TRUTH, **dict(zip(CLASSES, FOUR.T, strict=True))}).write_csv("a.csv")
    assert (
        cli("solve a.csv --label obs --proba VF,F,M,L --cost error=1 --calibration none --out p.json").code
        == 0
    )
    assert minrisk.load("p.json").decide("a.csv").tolist() == np.array(CLASSES)[FOUR.argmax(axis=1)].tolist()


@pytest.mark.parametrize("rule", ["cuts", "bayes"])
def test_an_ordered_category_is_a_score_in_its_declared_order(rule):
    how = {"label": "y", "score": "risk", "costs": "fp=1,fn=3", "rule": rule}
    ranks = {"y": Y, "risk": RISK.codes}
    expected = minrisk.solve(ranks, **how).decide(ranks).tolist()
    assert len({*expected}) == 2
    words = pl.DataFrame({"y": Y, "risk": list(RISK)})
    enum = words.cast({"risk": pl.Enum(list(RISK.categories))})
    for table in (pd.DataFrame({"y": Y, "risk": RISK}), enum, enum.lazy()):
        policy = minrisk.load((fitted := minrisk.fit(table, **how)).policy.to_dict())
        assert '"low" is 0, "medium" is 1' in str(fitted.policy)
        assert (
            policy.decide(words).tolist()
            == policy.decide(words.lazy()).collect()["action"].to_list()
            == expected
        )
    assert policy.decide_one({"risk": "high"}) == "positive"
    with pytest.raises(InputError, match="not among its ranked categories"):
        policy.decide(["severe"])


def test_the_hint_for_words_without_an_order_works():
    table = {"y": Y, "risk": list(RISK)}
    with pytest.raises(InputError, match=r"risk.order\(low=0, medium=1, high=2\)"):
        minrisk.solve(table, label="y", score="risk", costs="error=1")
    policy = minrisk.solve(table, label="y", score="risk.order(low=0, medium=1, high=2)", costs="error=1")
    assert policy.decide(["low", "high"]).tolist() == ["negative", "positive"]


def test_the_predicted_class_probability_is_named_as_the_cause():
    said = [minrisk.fit(label=Y, score=score, costs="error=1").warnings for score in (BOTH.max(axis=1), P)]
    assert ["predicted class" in " ".join(each) for each in said] == [True, False]


@pytest.mark.simulation
def test_an_honest_score_above_a_half_is_seldom_taken_for_the_predicted_class():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        score = random.uniform(0.5, 1, 200)
        found = minrisk.bayes(score=score, label=random.random(200) < score, costs="error=1")
        alarms += "predicted class" in " ".join(found.warnings)
    assert alarms <= 4


def test_sql_reads_each_form(database):
    ranked = minrisk.solve({"y": Y, "risk": RISK}, label="y", score="risk", costs="fp=1,fn=3")
    caret = minrisk.solve(TWO["PyCaret"][0], label="y", **TWO["PyCaret"][1], **HOW)
    capped = minrisk.solve({"y": Y, "p": P}, label="y", score="p", costs="fp=1,fn=min(9 * p, max(p, 2))")
    rows = pl.DataFrame({"id": range(600), "risk": list(RISK), "p": P, **TWO["PyCaret"][0]}).head(60)
    rows = pl.concat([rows, rows.clear(1).with_columns(id=pl.lit(60, pl.Int64))])
    database.load(rows)
    for policy in (ranked, caret, capped):
        _, found = database.query(f"SELECT id, {policy.to_sql(database.dialect)} FROM scores")
        assert [action for _, action in sorted(found)] == policy.decide(rows).tolist()


def test_sql_reads_a_list(database):
    policy = minrisk.solve(TWO["a list"][0], label="y", proba="p", **HOW)
    cells = [[0.9, 0.1], [0.5, 0.5], [0.2, 0.3, 0.5], [1.0]]
    written = {"postgres": "ARRAY[{}]", "spark": "ARRAY({})", "sqlite": "'[{}]'", "mysql": "'[{}]'"}
    literal = written.get(database.dialect, "[{}]").format
    rows = " UNION ALL ".join(
        f"SELECT {at} AS id, {literal(json.dumps(x)[1:-1])} AS p" for at, x in enumerate(cells)
    )
    _, found = database.query(f"SELECT id, {policy.to_sql(database.dialect)} FROM ({rows}) AS given")
    assert [action for _, action in sorted(found)] == ["negative", "positive", None, None]


@pytest.mark.slow
def test_the_vectors_of_spark_ml(spark, tmp_path):
    frame = spark.createDataFrame(
        [(int(y), Vectors.dense(p)) for y, p in zip(Y, BOTH, strict=True)], ["y", "probability"]
    )
    frame.coalesce(1).write.parquet(str(tmp_path / "scored"))
    policy = minrisk.solve(frame, label="y", proba="probability", **HOW)
    assert policy == minrisk.solve(tmp_path / "scored", label="y", proba="probability", **HOW)
    assert flagged(row["action"] for row in policy.decide(frame).collect()) == FLAGGED
    assert flagged(policy.decide(frame.toPandas())) == FLAGGED


def test_a_form_that_the_policy_does_not_read_gets_advice_that_works():
    by_class = minrisk.solve(label=Y, proba=BOTH[:, ::-1], classes=[1, 0], **HOW)
    with pytest.raises(InputError, match="as proba="):
        minrisk.evaluate(by_class, label=Y, score=P)
    with pytest.raises(InputError, match="as score="):
        minrisk.evaluate(minrisk.Policy.from_cuts(0.5, costs="error=1"), label=Y, proba=BOTH)
    for judge in (by_class.decide, lambda frame: minrisk.evaluate(by_class, label=Y, proba=frame)):
        with pytest.raises(InputError, match="numbered from 0"):
            judge(pd.DataFrame(BOTH))
    assert flagged(by_class.decide(pd.DataFrame(BOTH).rename(columns=str))) == FLAGGED


def test_numbers_in_a_declared_order_of_their_own_are_ranked():
    grade = pd.Categorical(3 - RISK.codes, [3, 2, 1], ordered=True)
    assert minrisk.solve(label=Y, score=grade, costs="error=1").decide([3, 1]).tolist() == [
        "negative",
        "positive",
    ]
