"""Promised against actual, in `monitor`, `evaluate` and `fit --test`."""

import json
import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._evidence import gauges, reassigning
from tests.policies.samples import DECISIONS, NAMES, sample
from tests.simulated import answers, in_time

ON = {"label": "y", "score": "a", "costs": "fp=1,fn=5"}
LATER = np.arange(24) >= 12


@cache
def fitted(seed=0, rows=3000, **options):
    return minrisk.fit(in_time(1, rows, 1000 + seed), **ON | options).policy


def live(seed=0, each=300, **changes):
    return pl.DataFrame(in_time(24, each, seed, **changes))


def watch(table, policy=None, **options):
    return minrisk.monitor(policy or fitted(), table, time="t", period=1, **options)


def kinds(found):
    return {alarm.kind for alarm in found.alarms}


def test_a_period_has_the_figures_that_evaluate_gives_it():
    policy, rows = fitted(require="recall>=0.9"), live(shift=1.2 * LATER)
    found = watch(rows, policy, weight="loss")
    for at in (0, 23):
        alone, period = minrisk.evaluate(policy, part := rows.filter(t=at), weight="loss"), found.periods[at]
        caught = alone.confusion["positive"]
        assert (period.start, period.rows, period.cost.mean) == (at, 300, pytest.approx(alone.cost.test.mean))
        assert period.metrics["recall"].mean == pytest.approx(caught["positive"] / sum(caught.values()))
        assert period.shares["positive"] == pytest.approx(np.mean(policy.decide(part) == "positive"))
    assert found.cost.mean == pytest.approx(minrisk.evaluate(policy, rows, weight="loss").cost.test.mean)


@pytest.mark.simulation
def test_no_change_raises_no_alarm_though_the_promise_is_rough(monkeypatch):
    def alarmed():
        return sum(
            bool(watch(live(seed, 2000), fitted(seed, 300, require="recall>=0.9")).alarms)
            for seed in range(30)
        )

    assert alarmed() <= 2
    monkeypatch.setattr(gauges, "_error", lambda *_: 0.0)
    assert alarmed() >= 6


@pytest.mark.simulation
def test_a_harmful_change_is_found_within_three_periods_and_priced():
    found = [watch(live(seed, shift=1.2 * LATER), fitted(seed)) for seed in range(20)]
    assert all(12 <= each.alarms[0].period < 15 and each.refit.advised for each in found)
    said = {alarm.kind: alarm.message for alarm in found[0].alarms}
    assert said["calibration"].startswith("Since t 12, calibration is off: positives are 4")
    fresh = in_time(1, 400_000, 99, shift=1.2)
    now, best = (minrisk.evaluate(x, fresh).cost.test.mean for x in (fitted(), minrisk.solve(fresh, **ON)))
    assert np.mean([each.refit.saving.mean for each in found]) == pytest.approx(now - best, rel=0.2)


def test_scores_that_leave_their_old_range_get_no_claim_that_a_refit_is_useless():
    found = watch(live().with_columns(a=pl.col("a") + 1))
    assert ("would save nothing" in str(found), "Run fit on these rows" in str(found)) == (False, True)
    assert found.refit.advised


def test_an_alarm_is_the_same_on_every_later_run():
    rows = live(shift=1.2 * LATER)
    whole = [(alarm.kind, alarm.period) for alarm in watch(rows).alarms]
    for end in (12, 13, 16, 20):
        sooner = watch(rows.filter(pl.col("t") < end)).alarms
        assert [(alarm.kind, alarm.period) for alarm in sooner] == [x for x in whole if x[1] < end]


@pytest.mark.simulation
@pytest.mark.parametrize(
    "change", [{"spread": 1 + 0.7 * LATER}, {"centre": -1.5 - 0.7 * LATER}], ids=["sharper", "fewer"]
)
def test_a_harmless_change_is_seen_but_is_no_alarm(change, monkeypatch):
    found = [watch(live(seed, **change), fitted(seed)) for seed in range(20)]
    assert all("moved" in {check.status for check in each.checks} for each in found)
    assert sum(bool(each.alarms) for each in found) <= 2
    monkeypatch.setattr(reassigning.Reassigning, "would_help", lambda *_: True)
    assert watch(live(**change)).alarms


def test_a_slight_change_is_no_alarm_however_many_rows_show_it():
    assert not watch(live(each=20_000, shift=0.08), fitted(rows=90_000)).alarms


def test_without_labels_shares_and_caps_are_watched_and_no_cost_is_claimed():
    policy = fitted(costs="fp=1,fn=5,reject=0.5", require="positive_rate<=0.2")
    found = watch(live(centre=-1.5 + LATER).drop("y"), policy)
    assert (kinds(found), found.cost, found.refit.saving) == ({"shares", "requirement"}, None, None)
    assert {(each.labelled, each.status, each.cost) for each in found.periods} == {(0, "unlabelled", None)}
    assert "cost is unknown" in str(steady := watch(live().drop("y"), policy))
    assert not steady.alarms


def test_labels_that_are_still_arriving_are_not_judged():
    """The positives come first, so to judge those periods would be to raise a false alarm."""
    rows = live().with_columns(
        y=pl.when((pl.col("t") < 21) | (pl.col("y") == 1) & (pl.col("t") < 23)).then("y")
    )
    for found in (watch(rows), watch(rows, delay=3)):
        assert [each.status for each in found.periods[-4:]] == ["judged", *["arriving"] * 3]
        assert ([each.cost for each in found.periods[-3:]], found.alarms) == ([None] * 3, ())
    assert watch(rows, delay=0).periods[21].status == "judged"


def test_a_shift_that_labels_have_cleared_is_no_alarm_while_later_ones_arrive():
    hidden = pl.when(pl.col("t") < 21).then("y")
    assert not watch(live(centre=-1.5 - 0.7 * LATER).with_columns(y=hidden)).alarms
    (alarm,) = watch(live(centre=-1.5 - 0.7 * LATER - (np.arange(24) > 21)).with_columns(y=hidden)).alarms
    assert (alarm.kind, alarm.period >= 22) == ("shares", True)


def test_a_sample_of_labels_gives_the_cost_only_if_it_stands_for_the_rest():
    rows = live(each=2000).with_columns(u=np.random.default_rng(1).random(48_000))
    chance = pl.when(pl.col("a") > 0.2).then(1.0).otherwise(0.2)
    audit = rows.with_columns(
        y=pl.when(pl.col("u") < chance).then("y"), w=pl.when(pl.col("u") < chance).then(1 / chance)
    )
    true, blind = watch(rows).cost.mean, watch(audit)
    assert (blind.cost, blind.alarms, "do not stand for the rest" in blind.warnings[0]) == (None, (), True)
    for found in (watch(audit, weight="w"), watch(rows.with_columns(y=pl.when(pl.col("u") < 0.2).then("y")))):
        assert (found.cost.low < true < found.cost.high, found.alarms) == (True, ())
        assert {each.status for each in found.periods} == {"judged"}
    flagged = live(shift=1.2 * LATER).with_columns(y=pl.when(pl.col("a") > 0.2).then("y"))
    assert kinds(watch(flagged)) == {"calibration"}


@pytest.mark.simulation
def test_labels_for_flagged_rows_alone_raise_no_false_alarm_when_positives_are_rare():
    for seed in range(5):
        policy = minrisk.fit(in_time(1, 50_000, 100 + seed, centre=-5), **ON).policy
        flagged = pl.when(pl.col("a") >= policy.cuts["a"][0]).then("y")
        found = watch(live(seed, 4000, centre=-5).with_columns(y=flagged), policy)
        assert (found.alarms, "calibration" in {check.kind for check in found.checks}) == ((), True)
        highest = pl.when(pl.col("a") >= 0.3).then("y")  # only the top of a band
        assert not watch(live(seed, 4000, centre=-5).with_columns(y=highest), policy).alarms


def test_later_selective_labels_do_not_undo_an_alarm():
    rows = live(shift=1.5 * (np.arange(24) >= 4))
    partly = rows.with_columns(y=pl.when((pl.col("t") < 12) | (pl.col("a") > 0.2)).then("y"))
    early, found = watch(rows.filter(pl.col("t") < 12)), watch(partly, delay=0)
    assert (found.alarms, found.cost) == (early.alarms, early.cost)
    assert "cost" in kinds(found)
    assert "Cost in 12 of the 24 judged periods" in str(found)


def test_labels_that_stop_are_reported():
    found = watch(live().with_columns(y=pl.when(pl.col("t") < 10).then("y")))
    assert "Labels have yet to judge 14 periods at the end" in str(found)
    assert "14 periods at the end went unjudged" in found.warnings[0]
    assert 'With no labels in "y"' in str(watch(live().rename({"y": "truth"})))


@pytest.mark.parametrize(
    "weight", [1 + 9 * (1 - pl.col("y")), 21 - 20 * pl.col("a") ** 0.3], ids=["sampling", "worth"]
)
def test_a_fit_with_weights_raises_no_alarm_on_unchanged_rows_without_labels(weight):
    rows = pl.DataFrame(in_time(1, 20_000, 7)).with_columns(w=weight)
    if rows["w"].dtype.is_integer():
        rows = rows.filter((pl.col("y") == 1) | (pl.int_range(pl.len()) % 10 == 0))
    policy = minrisk.fit(rows, **ON, weight="w", require="positive_rate<=0.25").policy
    assert {check.status for check in watch(live().drop("y"), policy).checks} == {"kept"}
    assert kinds(watch(live(centre=-1.5 + 2.5 * LATER).drop("y"), policy)) == {"shares"}


def test_a_change_that_has_passed_is_told_in_its_own_figures():
    found = watch(live(each=1000, shift=1.5 * (np.arange(24) == 8)))
    assert all(x.message.startswith("In t 8, ") and "has since passed" in x.message for x in found.alarms)
    (check,) = (each for each in found.checks if each.kind == "calibration")
    assert (check.actual, found.refit.advised) == (pytest.approx(found.periods[8].base_rate), False)
    assert not any("passed" in str(watch(live(seed, shift=1.2 * LATER))) for seed in range(10))


def test_what_an_alarm_has_cost_counts_the_rows_without_a_label_too():
    rows = live(each=2000, shift=1.5).with_columns(y=pl.when(pl.int_range(48_000) % 4 == 0).then("y"))
    found = watch(rows)
    extra = (found.cost.mean - found.promised["cost"]["mean"]) * 48_000
    (alarm,) = (each for each in found.alarms if each.kind == "cost")
    assert f"Over 48,000 rows, the policy has cost about {float(f'{extra:.2g}'):,.0f} more" in alarm.message


def test_groups_that_are_labelled_whole_are_a_fair_sample_and_a_forgotten_group_is_named():
    def copies(seed):
        return pl.concat([live(seed, 15).with_row_index("id")] * 20)

    for seed in range(5):
        assert watch(
            copies(seed).with_columns(y=pl.when(pl.col("id") % 2 == 0).then("y")), group="id", delay=0
        ).cost
    policy = minrisk.fit(copies(9), **ON, group="id").policy
    assert "fitted with group=" in watch(live(shift=2.0), policy).warnings[0]


@pytest.mark.simulation
def test_related_rows_count_as_one():
    def alarmed(**options):
        copies = (pl.concat([live(seed, 15).with_row_index("id")] * 40) for seed in range(10))
        return sum(bool(watch(rows, **options).alarms) for rows in copies)

    assert (alarmed(group="id"), alarmed() > 5) == (0, True)


@pytest.mark.simulation
def test_the_swings_that_a_fit_in_time_saw_are_no_alarm():
    def rows(seed):
        return live(seed, 1000, shift=np.random.default_rng(seed).normal(0, 0.5, 24))

    aware, unaware = (minrisk.fit(rows(100), **ON, **how).policy for how in ({"time": "t"}, {}))
    assert sum(bool(watch(rows(seed), aware).alarms) for seed in range(10)) <= 1
    assert sum(bool(watch(rows(seed), unaware).alarms) for seed in range(10)) >= 5
    assert watch(live(0, 1000, shift=1.5 * LATER), aware).alarms


def test_a_chain_is_watched_by_its_grades_and_without_them_by_its_spend():
    def log(seed, skill):
        return pl.DataFrame(answers(3000, seed, (skill, 2.5), ("small", "large")))

    policy = minrisk.route(log(0, 1.5), prices={"small": 0.01, "large": 0.1}, require="spend<=0.04").policy
    rows = pl.concat([log(1, 1.5), log(2, -0.5)]).with_columns(t=pl.int_range(6000) // 500)
    assert not watch(rows[:3000], policy).alarms
    assert {"cost", "requirement"} <= kinds(watch(rows, policy))
    assert kinds(watch(rows.select("t", "small_conf"), policy)) == {"requirement", "shares"}


@pytest.mark.parametrize("name", NAMES)
def test_every_saved_kind_of_policy_can_be_watched(name):
    rows = DECISIONS.drop_nulls(list((policy := sample(name)).columns))
    found = watch(rows.select(*policy.columns, t=pl.int_range(pl.len()) % 3), policy, missing="drop")
    assert (len(found.periods), found.cost) == (3, None)
    aimed = found.promised is not None and policy._aim  # it promised a metric instead
    assert ("promised no cost" in str(found)) == ((found.promised or {}).get("cost") is None and not aimed)


def test_a_policy_with_no_promise_is_still_held_to_the_best_constant_action():
    saved = {key: value for key, value in fitted().to_dict().items() if key != "promise"}
    found = watch(live(shift=2.5 * LATER), saved)
    assert (kinds(found), found.promised, found.refit.saving.low > 0) == ({"constant"}, None, True)


def test_evaluate_and_a_test_table_raise_the_same_alarms():
    good, bad = in_time(1, 2000, 1), in_time(1, 2000, 2, shift=2, centre=-3.5)
    options = ON | {"require": "recall>=0.85", "guarantee": 0.95}
    found = minrisk.fit(fitted_on := in_time(1, 3000), **options, test=bad)
    again = minrisk.evaluate(found.policy, bad)
    assert found.details["test"]["alarms"] == again.alarms
    assert {"cost", "requirement", "calibration"} <= kinds(again)
    assert {alarm.period for alarm in again.alarms} == {None}
    assert again.promised["cost"] == found.cost.held_out.to_dict()
    assert any(text.startswith("Test rows: The policy has broken its promise") for text in found.warnings)
    assert not minrisk.evaluate(found.policy, good).alarms
    assert [
        "flatter" in str(minrisk.evaluate(found.policy, x)) for x in (pl.DataFrame(fitted_on)[::-1], good)
    ] == [True, False]


@pytest.mark.simulation
def test_evaluate_seldom_alarms_on_rows_like_the_fitted_ones():
    found = [
        minrisk.evaluate(fitted(seed, 300, require="recall>=0.9"), in_time(1, 3000, seed))
        for seed in range(60)
    ]
    assert sum("cost" in kinds(each) or "requirement" in kinds(each) for each in found) <= 3


def test_a_promised_cost_does_not_hold_under_other_costs():
    found = minrisk.evaluate(fitted(), in_time(1, 3000), costs="fp=10,fn=50")
    assert (found.alarms, found.promised["cost"]) == ((), None)
    assert minrisk.evaluate(fitted(), in_time(1, 3000), costs="fp=1,fn=5").promised["cost"]


def test_a_promise_holds_no_row_and_no_clock_time():
    rows = in_time(8, 100)
    first, second = (json.dumps(minrisk.fit(rows, **ON, time="t").policy.to_dict()) for _ in range(2))
    assert first == second
    assert not set(json.loads(first)["promise"]["score"]["quantiles"]) & set(rows["a"])
    assert minrisk.load(json.loads(first)).to_dict() == json.loads(first)


def test_the_command_checks_and_reports(cli, tmp_path):
    fitted().save("p.json")
    days = (pl.date(2026, 1, 5) + pl.duration(days=7 * pl.col("t"))).alias("<b>day")
    live().with_columns(days).write_csv("good.csv")
    live(shift=1.2 * LATER).with_columns(days).write_csv("bad.csv")
    for verb in ("monitor p.json {} --time <b>day", "evaluate p.json {}"):
        runs = [
            verb.format("good.csv") + " --check",
            verb.format("bad.csv"),
            verb.format("bad.csv") + " --check",
        ]
        assert [cli(each).code for each in runs] == [0, 0, 1]
    found = cli("monitor p.json bad.csv --time <b>day --json --report m.html").json
    assert found["periods"][found["alarms"][0]["period"]]["start"] == "2026-03-30"
    page = (tmp_path / "m.html").read_text()
    assert (page.count("<svg"), "<b>day" in page) == (3, False)
    assert 'no column "truth"' in cli("monitor p.json bad.csv --time t --label truth").err


def test_the_result_pickles():
    found = watch(live(shift=1.2 * LATER))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
