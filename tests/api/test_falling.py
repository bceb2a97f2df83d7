"""A score on which lower is positive decides as its negation does, and is shown on its own scale."""

import json
import re

import numpy as np
import polars as pl
import pytest

import minrisk
from tests.api.test_one_way import in_sql
from tests.simulated import scored

ROWS = scored(600, share=0.3)
OWN = pl.DataFrame(ROWS).with_columns(
    a=(200 - 100 * pl.col("a")).round(1),
    b=(30 - 10 * pl.col("b")).round(2),
    t=pl.int_range(600) // 100,
    s=pl.col("loss") > 6,
)
ON_A = {"label": "y", "score": "a"}
FITS = {
    "threshold": {"costs": "fp=1,fn=3"},
    "band": {"costs": "fp=1,fn=3,reject=0.4", "require": "reject_rate<=0.3"},
    "cascade": {"costs": "fp=1,fn=3", "then": {"b": 0.05}},
    "bayes": {"costs": "fp=2,fn=loss"},
    "isotonic": {"costs": "fp=1,fn=3", "calibration": "isotonic"},
    "time": {"costs": "fp=1,fn=3", "time": "t"},
    "guarantee": {"costs": "error=1", "require": "recall>=0.8", "guarantee": 0.9},
    "segments": {"costs": "fp=1,fn=3", "segment": "s", "per_segment": True, "require": "gap(recall)<=0.01"},
}


def negated(*names):
    return OWN.with_columns(-pl.col(name) for name in names)


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize(
    ("name", "falling"), [*((name, ["a"]) for name in FITS), ("cascade", ["b"]), ("cascade", ["a", "b"])]
)
def test_a_fit_is_that_of_the_negated_score(name, falling, tmp_path):
    table = negated(*{"a", "b"} - {*falling})
    ours = minrisk.fit(table, **ON_A, **FITS[name], lower_is_positive=falling, test=table)
    theirs = minrisk.fit(negated("a", "b"), **ON_A, **FITS[name], test=negated("a", "b"))
    assert (ours.cost, ours.metrics, ours.warnings) == (theirs.cost, theirs.metrics, theirs.warnings)
    assert ours.policy == minrisk.solve(table, **ON_A, **FITS[name], lower_is_positive=falling)

    ours.policy.save(tmp_path / "p.json")
    policy, actions = minrisk.load(tmp_path / "p.json"), theirs.policy.decide(negated("a", "b")).tolist()
    assert (policy, policy.to_dict(), policy.to_dict()["format"]) == (ours.policy, ours.policy.to_dict(), 2)
    assert (
        policy.decide(table).tolist() == policy.decide(table.lazy()).collect()["action"].to_list() == actions
    )
    assert [policy.decide_one(row) for row in table.to_dicts()] == actions
    assert name == "segments" or in_sql(policy, table) == actions
    assert "fitted on, so they flatter" in " ".join(str(minrisk.evaluate(policy, table)).split())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["threshold", "band", "cascade", "isotonic", "time"])
def test_no_negated_score_is_ever_shown(name):
    found = minrisk.fit(OWN, **ON_A, **FITS[name], lower_is_positive=True, test=OWN)
    shown = [str(found), found._repr_html_(), json.dumps(found.to_dict()), found.policy.to_sql("duckdb")]
    shown += [json.dumps(found.chart(each).to_dict()) for each in found.charts]
    shown += [repr(found._document.what_if())]
    shown += [str(minrisk.monitor(found.policy, OWN, time="t"))]
    assert re.findall(r"[-\N{MINUS SIGN}](?:1\d\d|2\d)\.\d", " ".join(shown)) == []


def test_a_score_on_the_cut_is_positive():
    policy = minrisk.Policy.from_cuts(
        [3, 7], costs="fp=1,fn=1,reject=0.2", score="hb", lower_is_positive=True
    )
    assert (
        str(policy)
        == 'On "hb", decide positive up to 3.0 and negative above 7.0; between them decide reject.'
    )
    assert policy.decide([3, 3.1, 7, 7.1]).tolist() == ["positive", "reject", "reject", "negative"]
    assert policy.cuts == {"hb": (7, 3)}
    assert minrisk.apply(policy, {"hb": [3.5, 5, 6.5]}, at_most={"reject": 1})["action"].tolist() == [
        "positive",
        "reject",
        "negative",
    ]


def test_a_paid_score_that_is_asked_for_falls_too():
    policy = minrisk.solve(OWN, **ON_A, **FITS["cascade"], lower_is_positive=True)
    asked = policy.decide(OWN.rename({"b": "hidden"}), ask={"b": lambda rows: rows["hidden"]})
    assert asked.tolist() == policy.decide(OWN).tolist()


def test_the_current_rule_is_given_on_the_scores_own_scale():
    by_hand = minrisk.Policy.from_cuts(170, costs="fp=1,fn=3", **ON_A, lower_is_positive="a")
    expected = minrisk.evaluate(by_hand, OWN).cost.test.mean
    for current in (170, by_hand):
        found = minrisk.fit(OWN, **ON_A, costs="fp=1,fn=3", lower_is_positive="a", current=current)
        assert found.baselines["current"].cost.mean == pytest.approx(expected)


def test_curves_and_select_rank_it_as_its_negation():
    ours = minrisk.curves(OWN, **ON_A, lower_is_positive=True, at=170)
    theirs = minrisk.curves(negated("a"), **ON_A, at=-170)
    mine, other = ours.models["a"], theirs.models["a"]
    assert (mine.auc, mine.at[0]) == (other.auc, other.at[0] | {"threshold": 170})
    assert mine.thresholds == {name: -cut for name, cut in other.thresholds.items()}
    assert ours.table().equals(theirs.table().with_columns(-pl.col("threshold")))
    assert "a up to 170.0" in str(ours)
    chosen = minrisk.select(
        negated("b"), label="y", score=["a", "b"], costs="fp=1,fn=3", lower_is_positive="a"
    )
    assert chosen.models["a"].policy == minrisk.solve(OWN, **ON_A, costs="fp=1,fn=3", lower_is_positive="a")


def test_the_command_line_suggests_it_and_takes_it(cli):
    OWN.write_csv("rows.csv")
    command = "solve rows.csv --label y --score a --cost fp=1,fn=3"
    assert "--lower-is-positive" in cli(command).err
    ran = cli(command, "--lower-is-positive a")
    assert ("decide positive up to 1" in ran.out, ran.err) == (True, "")
    assert 'names "c", but the scores are "a"' in cli(command, "--lower-is-positive c").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score": "a", "costs": "fp=1,fn=a"}, "no cost or price can read it"),
        ({"proba": "a", "costs": "error=1"}, "is for score="),
    ],
)
def test_what_cannot_fall_is_refused(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.solve(ROWS, label="y", **options, lower_is_positive=True)


def test_arrays_fall_too():
    policy = minrisk.solve(
        label=ROWS["y"], score=-ROWS["a"], costs="fp=1,fn=3", lower_is_positive=True, method="empirical"
    )
    plain = minrisk.solve(label=ROWS["y"], score=ROWS["a"], costs="fp=1,fn=3", method="empirical")
    assert np.array_equal(policy.decide(-ROWS["a"]), plain.decide(ROWS["a"]))
