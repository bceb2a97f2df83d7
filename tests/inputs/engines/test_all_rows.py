"""Beyond the rows that can come back: a cap's multiplier, a Bayes rule's cost, and groups."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk
from tests.simulated import scored

pytestmark = pytest.mark.usefixtures("little_room")

ROWS = pl.DataFrame(scored(120_000)).with_columns(low=-pl.col("a"))
BY_ROW = {"label": "y", "score": "a", "costs": "fp=1,fn=loss,reject=0.4"}


def clustered(groups, rows=120_000, seed=0):
    """Each group shifts the truth, and the score does not see it."""
    random = np.random.default_rng(seed)
    group, odds = random.integers(groups, size=rows), random.normal(-1.5, 1.5, rows)
    truth = odds + random.normal(0, 2, groups)[group]
    columns = {"y": random.random(rows) < expit(truth), "a": expit(odds), "g": group}
    return pl.DataFrame(columns | {"b": expit(truth), "loss": random.exponential(5, rows)})


def width(estimate):
    return estimate.high - estimate.low


@pytest.mark.slow
def test_a_cap_is_filled_to_the_row_and_the_cost_is_that_of_all_the_rows(lazy):
    found = minrisk.fit(lazy(ROWS), **BY_ROW, require="reject_rate<=0.1")
    checked = minrisk.evaluate(found.policy, ROWS)
    assert (found.policy.decide(ROWS) == "reject").sum() == 12_000
    assert (found.rows, found.shares) == (120_000, pytest.approx(checked.shares))
    assert found.cost.held_out.mean == pytest.approx(checked.cost.test.mean)
    assert width(found.cost.held_out) == pytest.approx(width(checked.cost.test), rel=0.15)
    for each in found.baselines.values():
        assert each.cost.mean - each.saving.mean == pytest.approx(found.cost.held_out.mean)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "judged", "action", "share"),
    [
        ({"require": "reject_rate<=0.1", "weight": "w"}, {"weight": "w"}, "reject", 0.1),
        ({"require": "reject_rate<=0.1", "prior": 0.1}, {"prior": 0.1}, "reject", 0.1),
        (
            {
                "require": "reject_rate<=0.1",
                "score": "low",
                "lower_is_positive": True,
                "calibration": "logistic",
            },
            {},
            "reject",
            0.1,
        ),
        ({"require": "reject_rate<=0.1", "reviewer_accuracy": 0.99}, {}, "reject", 0.1),
        ({"require": "negative_rate>=0.8"}, {}, "negative", 0.8),
        ({"require": "reject_rate<=0"}, {}, "reject", 0),
    ],
    ids=str,
)
def test_a_single_bound_on_an_action_is_just_met_on_all_the_rows(options, judged, action, share):
    found = minrisk.fit(ROWS.lazy(), **BY_ROW | options)
    checked = minrisk.evaluate(found.policy, ROWS, **judged)
    assert checked.shares[action] == pytest.approx(share, abs=1e-4)
    assert (checked.shares[action] - share) * (1 if action == "reject" else -1) <= 1e-12
    assert found.cost.held_out.mean == pytest.approx(checked.cost.test.mean)


@pytest.mark.slow
def test_a_cap_that_does_not_bind_adds_nothing_and_other_requirements_say_where_they_hold():
    free, loose, floor = (
        minrisk.fit(ROWS.lazy(), **BY_ROW, require=each) for each in (None, "reject_rate<=0.9", "recall>=0.9")
    )
    assert (free.policy.decide(ROWS) == loose.policy.decide(ROWS)).all()
    assert "on that sample" not in " ".join(loose.warnings)
    assert "meets recall>=0.9 on that sample" in " ".join(floor.warnings)


@pytest.mark.slow
def test_groups_leave_the_cuts_alone_and_widen_the_interval_as_in_memory(lazy):
    table, options = clustered(400), {"label": "y", "score": "a", "costs": "fp=1,fn=5", "method": "empirical"}
    ours, theirs = (minrisk.fit(each, **options, group="g") for each in (lazy(table), table))
    assert ours.policy.cuts == theirs.policy.cuts
    assert ours.cost.held_out.mean == pytest.approx(theirs.cost.held_out.mean, rel=0.005)
    assert width(ours.cost.held_out) == pytest.approx(width(theirs.cost.held_out), rel=0.2)
    assert width(ours.cost.held_out) > 2.5 * width(minrisk.fit(table, **options).cost.held_out)
    judged = [minrisk.evaluate(theirs.policy, each, group="g") for each in (lazy(table), table)]
    assert judged[0].cost.test.mean == pytest.approx(judged[1].cost.test.mean)
    for figures in ([each.cost.test for each in judged], [each.metrics["precision"] for each in judged]):
        assert width(figures[0]) == pytest.approx(width(figures[1]), rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"costs": "fp=1,fn=loss"},
        {"costs": "fp=1,fn=loss", "rule": "cuts"},
        {"costs": "fp=1,fn=5", "then": {"b": 0.05}},
        {"costs": "fp=1,fn=5,reject=0.5", "require": "reject_rate<=0.1", "prior": 0.3},
    ],
    ids=str,
)
def test_every_kind_of_rule_takes_groups_at_any_size(options):
    table = clustered(400).with_columns(g=pl.format("shop {}", "g"))
    ours, theirs = (
        minrisk.fit(each, label="y", score="a", group="g", **options).cost.held_out
        for each in (table.lazy(), table)
    )
    assert ours.mean == pytest.approx(theirs.mean, rel=0.015)
    assert width(ours) == pytest.approx(width(theirs), rel=0.25)


def test_a_few_groups_stay_apart_and_are_warned_of():
    found = minrisk.fit(clustered(25).lazy(), label="y", score="a", group="g", costs="fp=1,fn=5")
    assert "25 groups" in " ".join(found.warnings)


def test_a_row_with_no_group_is_a_gap():
    table = clustered(400).with_columns(g=pl.when(pl.col("g") > 0).then("g"))
    with pytest.raises(minrisk.InputError, match=r'"g" has .* missing'):
        minrisk.solve(table.lazy(), label="y", score="a", group="g", costs="fp=1,fn=5")


@pytest.mark.simulation
def test_the_interval_of_hashed_groups_holds_the_true_cost_where_that_of_rows_does_not():
    policy = minrisk.Policy.from_cuts(0.17, score="a", costs="fp=1,fn=5")
    truth = minrisk.evaluate(policy, clustered(10**6, 2 * 10**6), label="y").cost.test.mean
    held = np.zeros(2)
    for seed in range(60):
        table = clustered(300, 61_000, seed + 1).lazy()
        costs = (minrisk.evaluate(policy, table, label="y", group=group).cost.test for group in ("g", None))
        held += [each.low <= truth <= each.high for each in costs]
    assert held[0] >= 54 > 40 > held[1]


def test_a_policy_promises_no_more_than_its_groups_are_worth():
    table, options = clustered(100), {"label": "y", "score": "a", "costs": "fp=1,fn=5", "group": "g"}
    ours, theirs = (minrisk.solve(each, **options)._promise for each in (table.lazy(), table))
    assert ours.effective_rows == pytest.approx(theirs.effective_rows, rel=0.1)


@pytest.mark.slow
def test_groups_widen_the_metrics_of_many_rows_in_memory_too():
    table, options = clustered(135), {"label": "y", "score": "a", "costs": "fp=1,fn=5", "group": "g"}
    found = minrisk.fit(table, **options)
    judged = minrisk.evaluate(found.policy, table, group="g")
    assert width(found.metrics["precision"]) == pytest.approx(width(judged.metrics["precision"]), rel=0.15)
    (ours,), (plain,) = (
        x.details["firmness"] for x in (found, minrisk.fit(table, **options | {"group": None}))
    )
    assert np.ptp(ours.interval) > 2 * np.ptp(plain.interval)


@pytest.mark.slow
def test_segments_keep_their_own_cuts_in_the_folds_of_groups_or_are_refused():
    table = clustered(10**5).with_columns(s=pl.col("g") % 4, many=pl.col("g") % 9)
    table = table.with_columns(a=pl.col("a") ** (1 + pl.col("s")))
    options = {"label": "y", "score": "a", "costs": "fp=1,fn=5", "group": "g", "per_segment": True}
    ours, theirs = (minrisk.fit(x, **options, segment="s").cost.held_out for x in (table.lazy(), table))
    assert ours.mean == pytest.approx(theirs.mean, rel=0.005)
    with pytest.raises(minrisk.InputError, match="group= with more than 8 segments"):
        minrisk.fit(table.lazy(), **options, segment="many")


def test_bundles_are_not_counted_as_groups():
    table = clustered(5000).with_columns(g=pl.when(pl.col("g") < 3000).then(pl.col("g") % 4).otherwise("g"))
    found = minrisk.fit(table.lazy(), label="y", score="a", group="g", costs="fp=1,fn=5")
    assert re.search("A few groups hold so many of the rows that 1[01] equal ones", " ".join(found.warnings))


def test_a_score_outside_the_sample_says_whether_it_is_a_probability():
    table = ROWS.with_columns(ROWS["a"].clone().scatter(7, 1.02))
    found = minrisk.fit(table.lazy(), **BY_ROW)
    assert (found.rows, found.policy.to_dict()["rule"]["scale"]) == (120_000, "score")
