"""A policy by segment: figures, intervals, guarantees and alarms, and what is said of bad input."""

import re
import warnings

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit, ndtr
from scipy.stats import binomtest

import minrisk
from minrisk._core.metrics import METRICS
from minrisk._core.rows import Rows
from minrisk._core.segments import Segments
from minrisk._evidence import segment_guarantee, segments
from minrisk._evidence.marked import Marked
from minrisk._inputs.decided import DecidedRows
from tests.api.test_one_way import in_sql
from tests.simulated import answers, classes, in_segments

ON = {"label": "y", "score": "a", "costs": "fp=1,fn=3"}
TABLE = pl.DataFrame(in_segments(1500, 3, shifts=0.8)).with_columns(t=pl.int_range(1500) // 250)
BY_HAND = minrisk.Policy.from_cuts(0.3, **ON)


def quietly(verb, *given, **options):
    with warnings.catch_warnings(action="ignore", category=minrisk.MinriskWarning):
        return verb(*given, **options)


def said(result):
    return " ".join(result.warnings)


@pytest.mark.parametrize("options", [{}, {"weight": "loss"}, {"group": "t"}])
def test_each_segment_has_the_figures_of_its_own_rows(options):
    found = minrisk.evaluate(BY_HAND, TABLE, segment="s", **options)
    for name, segment in found.segments.items():
        alone = minrisk.evaluate(BY_HAND, TABLE.filter(s=name), **options)
        assert (segment.rows, segment.shares) == (alone.rows, pytest.approx(alone.shares))
        assert vars(segment.cost) == pytest.approx(vars(alone.cost.test))
        for metric, estimate in alone.metrics.items():
            assert vars(segment.metrics[metric]) == pytest.approx(vars(estimate))
    recalls = [each.metrics["recall"].mean for each in found.segments.values()]
    assert (found.gaps["recall"].mean, found.ratios["recall"].mean) == pytest.approx(
        (np.ptp(recalls), min(recalls) / max(recalls))
    )


def test_the_gap_between_two_has_newcombes_interval():
    rows = {"y": [0, 1] * 75, "a": [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32, "s": ["x"] * 70 + ["y"] * 80}
    (l1, u1), (l2, u2) = (binomtest(*each).proportion_ci(method="wilson") for each in ((56, 70), (48, 80)))
    gap = minrisk.evaluate(BY_HAND, rows, segment="s").gaps["positive_rate"]
    assert (gap.mean, gap.low, gap.high) == pytest.approx(
        (0.2, 0.2 - np.hypot(0.8 - l1, u2 - 0.6), 0.2 + np.hypot(u1 - 0.8, 0.6 - l2))
    )


def test_reporting_by_segment_leaves_the_policy_and_its_figures_alone():
    plain, audited = minrisk.fit(TABLE, **ON), minrisk.fit(TABLE, **ON, segment="s")
    assert (audited.policy, audited.cost, audited.metrics) == (plain.policy, plain.cost, plain.metrics)
    parts = audited.segments.values()
    assert sum(x.rows * x.cost.mean for x in parts) == pytest.approx(1500 * plain.cost.held_out.mean)
    assert ("segments" in audited.charts, plain.segments, plain.gaps) == (True, {}, {})
    assert minrisk.evaluate(audited.policy, TABLE).segments.keys() == {"s0", "s1", "s2"}
    assert minrisk.evaluate(audited.policy, TABLE.drop("s")).segments == {}


def apart(rows, offsets, seed):
    """Return rows whose true recall at a cut is known: ndtr(1.5 + offset - logit(cut))."""
    random = np.random.default_rng(seed)
    s, y = random.integers(len(offsets), size=rows), (random.random(rows) < 0.4).astype(np.int64)
    return {
        "s": s,
        "y": y,
        "a": expit(np.take(offsets, s) + 1.5 * y + random.normal(size=rows)),
        "t": np.arange(rows) // 400,
    }


def recalls(policy, offsets):
    cuts = [policy.segments.get(str(at), policy).cuts["a"][0] for at in range(len(offsets))]
    return ndtr(1.5 + np.array(offsets) - logit(np.clip(cuts, 0, 1)))


def coverage(offsets, runs):
    policy, held = minrisk.Policy.from_cuts(0.8, **ON), []
    true = recalls(policy, offsets)
    for seed in range(runs):
        rows = apart(150 * len(offsets), offsets, seed)
        decided = DecidedRows.of(
            policy._rule,
            Rows({"a": rows["a"]}, rows["y"], segments=Segments.of("s", "01234567", rows["s"])),
            policy._terms,
        )
        found = segments.Breakdown.of(
            segments.Scorecard([Marked.under(policy._rule, decided)]), [METRICS["recall"]]
        )
        pairs = (found.gaps["recall"], np.ptp(true)), (found.ratios["recall"], true.min() / true.max())
        held.append([x.low - 1e-12 <= value <= x.high + 1e-12 for x, value in pairs])
    return np.mean(held, axis=0).min()


@pytest.mark.simulation
@pytest.mark.parametrize("offsets", [(0, 0), (0, 0.6), (0,) * 8, (0, 0, 0, 0, 0.5, 1)])
def test_the_intervals_of_gaps_and_ratios_hold_the_truth(offsets):
    assert coverage(offsets, 600) >= 0.93


@pytest.mark.simulation
def test_they_would_not_without_allowing_for_every_pair(monkeypatch):
    monkeypatch.setattr(segments, "TAIL", 0.025 * 28)
    assert coverage((0,) * 8, 200) < 0.7


def test_the_price_is_the_difference_from_the_free_policy_on_the_same_folds():
    options = ON | {"segment": "s", "per_segment": True}
    free, limited = (
        minrisk.fit(TABLE, **options),
        minrisk.fit(TABLE, **options, require="gap(positive_rate)<=0.02"),
    )
    limits = limited.details["limits"]
    assert vars(limits["free"]) == pytest.approx(vars(free.cost.held_out))
    assert (
        0
        < limits["price"].low
        < limits["price"].mean
        == pytest.approx(limited.cost.held_out.mean - free.cost.held_out.mean)
    )
    assert limits["free_figures"]["gap(positive_rate)<=0.02"] == free.gaps["positive_rate"]
    assert "Price of the limit" in str(limited)
    assert "These rows cannot certify gap(positive_rate)<=0.02" in said(limited)
    loose = minrisk.fit(TABLE, **options, require="gap(positive_rate)<=0.9")
    assert (loose.policy, loose.warnings) == (free.policy, ())
    assert loose.details["requirements"]["gap(positive_rate)<=0.9"]["certified"]


def kept(require, holds, rows, runs, offsets=(0, 0.8), guarantee=0.8):
    """Return the shares of the fits that gave a policy, and whose policy truly fails."""
    given, failed = 0, 0
    for seed in range(runs):
        try:
            policy = quietly(
                minrisk.solve,
                apart(rows, offsets, seed),
                label="y",
                score="a",
                costs="error=1",
                segment="s",
                per_segment=True,
                require=require,
                guarantee=guarantee,
            )
        except minrisk.InputError:
            continue
        given, failed = given + 1, failed + (not holds(recalls(policy, offsets)))
    return given / runs, failed / runs


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("require", "holds"),
    [
        ("each(recall)>=0.85", lambda rates: rates.min() >= 0.85),
        ("ratio(recall)>=0.85", lambda rates: rates.min() >= 0.85 * rates.max()),
    ],
    ids=["each", "ratio"],
)
def test_a_guarantee_across_segments_holds(require, holds):
    given, failed = kept(require, holds, 8000, 30)
    assert (given >= 0.7, failed <= 0.2) == (True, True)


def biased(seed, rows=12_000):
    """Return rows whose cheapest cuts leave a wide gap in recall."""
    random = np.random.default_rng(seed)
    s = random.integers(2, size=rows)
    y = (random.random(rows) < np.where(s, 0.6, 0.25)).astype(np.int64)
    return {"s": s, "y": y, "a": expit(1.5 * y + random.normal(size=rows))}


def gaps_broken(guarantee, runs=30):
    options = {"label": "y", "score": "a", "costs": "error=1", "segment": "s", "per_segment": True}
    policies = (
        quietly(minrisk.solve, biased(seed), **options, require="gap(recall)<=0.15", guarantee=guarantee)
        for seed in range(runs)
    )
    return np.mean([np.ptp(recalls(policy, (0, 0))) > 0.15 for policy in policies])


@pytest.mark.simulation
def test_a_guaranteed_gap_holds_where_a_plain_one_or_a_careless_test_does_not(monkeypatch):
    assert gaps_broken(0.9) <= 0.1 < 0.3 <= gaps_broken(None)
    monkeypatch.setattr(
        segment_guarantee.AcrossSegments, "_end", lambda self, part, is_floor, risk: part.rate
    )
    assert gaps_broken(0.9) >= 0.2


def test_a_guarantee_says_how_many_rows_it_needs_and_those_are_enough():
    options = ON | {"segment": "s", "per_segment": True, "require": "gap(recall)<=0.06", "guarantee": 0.9}
    with pytest.raises(minrisk.InputError, match=r"About ([\d,]+) rows are needed") as caught:
        minrisk.solve(biased(0, 1500), **options)
    needed = int(re.search(r"About ([\d,]+)", str(caught.value))[1].replace(",", ""))
    assert 5000 < needed < 100_000
    for seed in range(5):
        assert np.ptp(recalls(minrisk.solve(biased(seed, needed), **options), (0, 0))) <= 0.06


def test_a_broken_limit_raises_an_alarm_and_a_kept_one_does_not():
    policy = minrisk.fit(
        apart(4000, (0, 0.5), 0), **ON, segment="s", per_segment=True, require="gap(positive_rate)<=0.05"
    ).policy

    def alarms(result):
        return [x for x in result.alarms if "gap(positive_rate)<=0.05" in x.message]

    for seed in range(1, 9):
        assert not alarms(minrisk.monitor(policy, apart(8000, (0, 0.5), seed), time="t"))
    rows = pl.concat(
        [
            pl.DataFrame(apart(4000, (0, 0.5), 1)),
            pl.DataFrame(apart(4000, (0, 1.5), 2)).with_columns(pl.col("t") + 10),
        ]
    )
    for table in (rows, rows.drop("y")):
        found = minrisk.monitor(policy, table, time="t")
        (alarm,) = alarms(found)
        assert (10 <= alarm.period <= 13, found.refit.advised) == (True, True)
        assert found.gaps["positive_rate"] == minrisk.evaluate(policy, rows).gaps["positive_rate"]
        assert (found.segments["0"].cost is None, "recall" in found.gaps) == ("y" not in table, "y" in table)
        assert found.periods[-1].metrics["gap(positive_rate)"].mean > 0.1
    assert alarms(minrisk.evaluate(policy, rows[4000:]))


def test_a_limit_that_cannot_be_checked_is_named():
    policy = quietly(minrisk.solve, TABLE, **ON, segment="s", require="each(recall)>=0.8")
    assert "each(recall)>=0.8 went unchecked" in said(minrisk.evaluate(policy, TABLE.drop("s")))


def test_an_unseen_segment_takes_the_pooled_rule_and_is_counted_and_a_gap_is_not_decided():
    policy = minrisk.solve(TABLE, **ON, segment="s", per_segment=True)
    rows = TABLE[:60].with_columns(s=pl.Series(["new", " s1 ", None] * 20))
    actions = policy.decide(rows).tolist()
    assert actions[::3] == minrisk.solve(TABLE, **ON).decide(rows[::3]).tolist()
    assert actions[1::3] == policy.segments["s1"].decide(rows[1::3]).tolist()
    assert (set(actions[2::3]), in_sql(policy, rows)) == ({None}, actions)
    with pytest.warns(minrisk.MinriskWarning) as caught:
        minrisk.apply(policy, rows)
    assert '20 rows had a "s" that the policy was not fitted on ("new")' in str(caught[0].message)
    assert '20 rows had a "s" that' in said(minrisk.evaluate(policy, rows, missing="drop"))


@pytest.mark.parametrize("kind", [pl.Int64, pl.Float64, pl.Boolean])
def test_segments_that_are_numbers_or_booleans_are_found_in_sql_and_engines(kind):
    rows = pl.DataFrame(biased(0, 2000)).cast({"s": kind})
    policy = minrisk.solve(rows, **ON, segment="s", per_segment=True)
    actions = policy.decide(rows).tolist()
    assert actions != minrisk.solve(rows, **ON).decide(rows).tolist()
    assert in_sql(policy, rows) == policy.decide(rows.lazy()).collect()["action"].to_list() == actions


def test_arrays_serve_as_well_as_a_table():
    arrays = {"label": TABLE["y"], "score": TABLE["a"], "segment": TABLE["s"]}
    policy = minrisk.solve(TABLE, **ON, segment="s", per_segment=True)
    assert minrisk.evaluate(policy, **arrays).gaps == minrisk.evaluate(policy, TABLE).gaps
    same = minrisk.solve(**arrays, costs=ON["costs"], per_segment=True)
    assert minrisk.evaluate(same, **arrays).gaps == minrisk.evaluate(policy, TABLE).gaps


@pytest.mark.slow
@pytest.mark.parametrize("per_segment", [False, True])
def test_a_bayes_rule_meets_limits_with_a_capacity_beside_them(per_segment):
    require = ["ratio(negative_rate)>=0.7", "reject_rate<=0.1"]
    found = minrisk.fit(
        TABLE,
        label="y",
        score="a",
        costs="fp=1,fn=loss,reject=0.4",
        segment="s",
        per_segment=per_segment,
        require=require,
    )
    seen = minrisk.evaluate(found.policy, TABLE)
    assert (seen.ratios["negative_rate"].mean >= 0.7, seen.metrics["reject_rate"].mean <= 0.1) == (True, True)
    assert found.baselines["best_constant"].saving.low > 0 <= found.details["gap"]


def test_classes_and_chains_are_reported_by_segment_and_held_in_each():
    rows = classes(900) | answers(900, skills=(0.5, 2.5), names=("small", "large"))
    rows["s"] = np.where(rows["small_conf"] + rows["p_red"] > 0.9, "easy", "hard")
    options = {"segment": "s", "require": "each(decided_accuracy)>=0.85"}
    fits = [
        minrisk.fit(rows, label="y", proba="p_*", costs="error=1,reject=0.5", per_segment=True, **options),
        minrisk.route(rows, prices={"small": 0.01, "large": 0.5}, **options),
    ]
    for found in fits:
        rates = [
            x.metrics["decided_accuracy"].mean for x in minrisk.evaluate(found.policy, rows).segments.values()
        ]
        assert 0.85 <= min(rates) < 0.87
        assert found.segments.keys() == {"easy", "hard"}


def test_a_walk_forward_holds_a_limit_and_prices_it():
    found = minrisk.fit(TABLE, **ON, time="t", segment="s", per_segment=True, require="gap(recall)<=0.05")
    assert sum(x.rows for x in found.segments.values()) == sum(
        x.rows for x in found.details["backtest"].periods
    )
    assert found.gaps["recall"].mean < found.details["limits"]["free_figures"]["gap(recall)<=0.05"].mean


def test_a_star_leaves_the_segments_out_of_a_model():
    found = minrisk.train(
        TABLE.select("y", "a", "s"), label="y", model={"m": "*"}, costs="error=1", segment="s"
    )
    assert (found.policy.columns, len(found.segments)) == (("a",), 3)


def test_a_segment_with_no_positives_is_named_and_left_out_of_the_limit():
    rows = TABLE.with_columns(y=pl.when(pl.col("s") == "s0").then(0).otherwise("y"))
    found = minrisk.fit(rows, **ON, segment="s", per_segment=True, require="gap(recall)<=0.02")
    assert 'no positive row for "s0", so gap(recall)<=0.02 does not cover' in said(found)
    assert found.segments["s0"].metrics["recall"].mean is None
    assert 'no positive row for "s0"' in said(seen := minrisk.evaluate(found.policy, rows))
    assert seen.gaps["recall"].mean <= 0.02
    with pytest.raises(minrisk.InputError, match="no row that the rate counts"):
        minrisk.solve(rows, **ON, segment="s", per_segment=True, require="gap(recall)<=0.3", guarantee=0.9)


def test_a_limit_that_only_flagging_everyone_meets_says_so():
    with pytest.warns(
        minrisk.MinriskWarning, match='To meet gap.* gives "positive" to .* hardly uses the score'
    ):
        minrisk.solve(TABLE, **ON, segment="s", require="gap(positive_rate)<=0")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--segment gappy", r'"gappy" has 1 missing .* on line 9.\nGive those rows a segment of their own'),
        ("--segment p", r'"p" has 1,500 values, and --segment takes at most 250.*\n.*--group'),
        ("--per-segment", "--per-segment needs --segment"),
        ("--group s --require gap(recall)<=0.1", "needs --segment.*--group is for rows that are related"),
        ("--segment s --require gap(recall)>=0.1", "would force the segments apart"),
        ("--segment s --require gap(f1)<=0.1", "takes a plain rate"),
        ("--segment s --require spread(recall)<=0.1", r"write gap\(METRIC\)"),
        (
            "--segment s --require each(recall)>=0.99 --require each(fpr)<=0.01",
            r"with each\(fpr\)<=0.01, the nearest that can be met is each\(recall\)>=0.\d",
        ),
        ("--segment s --time t --require each(recall)>=0.5 --guarantee 0.9", "could not withdraw"),
    ],
)
def test_bad_input_gets_a_plain_message(cli, words, message):
    TABLE.with_columns(gappy=pl.when(pl.int_range(1500) != 7).then("s")).write_csv("rows.csv")
    ran = cli("fit rows.csv --label y --score a --cost fp=1,fn=3", words)
    assert (ran.code, bool(re.search(message, ran.err))) == (2, True), ran.err


def test_a_handful_of_groups_suggests_segments():
    assert "pass segment= instead" in said(minrisk.evaluate(BY_HAND, TABLE, group="s"))
    assert "pass segment= instead" in said(minrisk.fit(TABLE, **ON, group="s"))


def test_tiny_segments_are_named_and_do_not_put_a_limit_beyond_alarms():
    rows = TABLE.with_columns(s=pl.when(pl.int_range(1500) < 20).then(pl.lit("tiny")).otherwise("s"))
    found = minrisk.fit(rows, **ON, segment="s", per_segment=True, require="gap(recall)<=0.05")
    assert '"tiny" has fewer than 30 positive rows' in said(found)
    assert found.gaps["recall"].high > 0.5
    live = pl.concat([rows] * 30)
    for scale, status in ((0.0, "broken"), (0.83, "crossed")):
        moved = live.with_columns(a=pl.when(pl.col("s") == "s0").then(pl.col("a") * scale).otherwise("a"))
        for seen in (minrisk.evaluate(found.policy, moved), minrisk.monitor(found.policy, moved, time="t")):
            assert {x.name: x.status for x in seen.checks}["gap(recall)<=0.05"] == status
            assert ("does not hold on these rows" in said(seen)) == (status == "crossed")


def test_monitor_claims_no_saving_that_only_dropping_the_limit_would_give():
    policy = quietly(minrisk.solve, TABLE, **ON, segment="s", require="gap(recall)<=0.1")
    assert minrisk.monitor(policy, TABLE, time="t").refit.saving is None


def test_a_gap_that_is_undefined_is_not_called_kept():
    policy = quietly(minrisk.solve, TABLE, **ON, segment="s", per_segment=True, require="gap(precision)<=0.1")
    checks = minrisk.evaluate(policy, TABLE.with_columns(a=-1.0)).checks
    assert "gap(precision)<=0.1" not in [each.name for each in checks]


@pytest.mark.parametrize("words", [("True", "False"), ("TRUE", "FALSE"), (1, 0)])
def test_booleans_are_the_same_segments_however_they_are_written(words):
    flags = TABLE.with_columns(s=pl.col("s") == "s0")
    written = flags.with_columns(s=pl.col("s").replace_strict([True, False], words))
    policy = minrisk.solve(written, **ON, segment="s", per_segment=True, method="empirical")
    actions = policy.decide(written).tolist()
    assert policy.decide(flags).tolist() == in_sql(policy, flags) == actions
    assert [policy.decide_one(row) for row in flags.to_dicts()] == actions


@pytest.mark.parametrize(
    ("names", "kind"),
    [(("0.5", "1.5", "2.5"), pl.Float32), (("2024-01-01", "2024-02-01", "2024-03-01"), pl.Datetime)],
)
def test_segments_that_are_fractions_or_dates_match_in_another_type(names, kind):
    rows = TABLE.with_columns(pl.col("s").replace_strict(["s0", "s1", "s2"], names))
    policy = minrisk.solve(rows, **ON, segment="s", per_segment=True, method="empirical")
    typed = rows.with_columns(
        pl.col("s").str.to_datetime() if kind == pl.Datetime else pl.col("s").cast(kind)
    )
    actions = policy.decide(rows).tolist()
    assert policy.decide(typed).tolist() == in_sql(policy, typed) == actions
    assert actions != policy.decide(rows.with_columns(s=pl.lit("unseen"))).tolist()


def test_segments_that_engines_spell_differently_earn_a_warning():
    names = [f"2024-01-01 0{hour}:00:00+01:00" for hour in range(3)]
    rows = TABLE.with_columns(pl.col("s").replace_strict(["s0", "s1", "s2"], names))
    with pytest.warns(minrisk.MinriskWarning, match="times with a zone"):
        minrisk.solve(rows, **ON, segment="s", per_segment=True)


def test_a_cascade_under_a_limit_is_no_dearer_than_its_paid_score_and_bounds_what_it_missed():
    rows = TABLE.with_columns(b=pl.col("p"), a=pl.col("a").round(1))
    options = {"label": "y", "costs": "fp=1,fn=3", "segment": "s", "method": "empirical"}
    cascade, limit = {"score": "a", "then": "b", "prices": {"b": 0.01}}, "gap(recall)<=0.3"
    blind = minrisk.fit(rows, **options, **cascade, require=limit)
    alone = minrisk.fit(rows, **options, score="b", require=limit)
    assert blind.cost.fitted.mean <= alone.cost.fitted.mean + 0.01 + 1e-12
    own = minrisk.fit(rows, **options, **cascade, per_segment=True)
    parts = [
        quietly(minrisk.fit, x, **options, **cascade).cost.fitted.mean * len(x)
        for x in rows.partition_by("s")
    ]
    assert own.cost.fitted.mean - own.details["gap"] == pytest.approx(sum(parts) / len(rows))


def test_a_gap_in_spend_is_no_budget():
    log = answers(600, skills=(0.5, 2.5), names=("small", "large")) | {"s": np.arange(600) % 2}
    found = minrisk.route(log, prices={"small": 0.01, "large": 0.1}, segment="s", require="gap(spend)<=0.005")
    assert found.details["requirements"]["gap(spend)<=0.005"]["fitted"] <= 0.005


def test_select_prices_a_limit_as_fit_does_and_advice_fits_the_options():
    options = ON | {"segment": "s", "per_segment": True, "require": "gap(recall)<=0.02"}
    fitted, chosen = minrisk.fit(TABLE, **options), minrisk.select(TABLE, **options)
    assert chosen.details["limits"] == fitted.details["limits"]
    assert "cannot certify" in said(chosen)
    assert "guarantee=" in said(fitted)
    assert "guarantee=" not in said(minrisk.fit(TABLE, **options, prior=0.1))
