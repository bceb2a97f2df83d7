"""Limits across segments against brute force, and every figure that is published for them."""

import math
import warnings
from itertools import combinations_with_replacement, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import minrisk
from minrisk._fitting.segments import search
from minrisk._solvers.segments import windows
from tests.simulated import in_segments
from tests.textbook import actions_under, coded, metrics_of, table_of

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

ON = {"label": "y", "score": "a", "segment": "s", "method": "empirical"}
FIXED = ("recall", "fpr", "specificity", "positive_rate", "negative_rate", "accuracy", "reject_rate")
LIMIT = st.tuples(
    st.sampled_from(["gap", "gap", "ratio", "each", "each<", "", "<"]),
    st.sampled_from([*FIXED, "precision", "npv"]),
    st.sampled_from([0, 0.1, 0.25, 0.5, 0.7]),
)


def tables(segments, values):
    row = st.tuples(
        st.integers(0, 1), st.integers(0, values - 1), st.integers(0, segments - 1), st.integers(1, 3)
    )
    rows = st.lists(row, min_size=4, max_size=24).filter(lambda rows: len({row[0] for row in rows}) == 2)
    return rows.map(lambda rows: dict(zip("yasw", np.array(rows).T, strict=True)))


def spelled(kind, metric, bound):
    sign, kind = "<=" if kind == "gap" or kind.endswith("<") else ">=", kind.rstrip("<")
    return f"{kind}({metric}){sign}{bound}" if kind else f"{metric}{sign}{bound}"


def meets(tables, limits):
    """A segment with no row that a rate could count is not held to it, and any other empty rate is 0."""
    for kind, metric, bound in limits:
        rates = [metrics_of(each)[metric] for each in (tables if kind.rstrip("<") else [sum(tables)])]
        rates = [0 if math.isnan(x) else x for x in rates if not (math.isnan(x) and metric in FIXED)]
        low, high = min(rates), max(rates)
        slack = {"gap": bound - high + low, "ratio": low - bound * high}
        if slack.get(kind, bound - high if kind.endswith("<") else low - bound) < -1e-9:
            return False
    return True


def by_segment(rows, action):
    return [
        table_of(rows["y"][own], action[own], rows["w"][own])
        for own in (rows["s"] == x for x in np.unique(rows["s"]))
    ]


def every_policy(rows, cuts, per_segment):
    ways = combinations_with_replacement(np.arange(rows["a"].max() + 2), cuts)
    options = [by_segment(rows, actions_under(rows["a"], way)) for way in ways]
    if not per_segment:
        return options
    return product(*(np.unique(own, axis=0) for own in zip(*options, strict=True)))


def check(rows, limits, per_segment, cuts=1):
    matrix = np.array([[0, 1, 0.3], [2.5, 0, 0.3]])
    allowed = [(sum(x) * matrix).sum() for x in every_policy(rows, cuts, per_segment) if meets(x, limits)]
    options = {"costs": "fp=1,fn=2.5" + ",reject=0.3" * (cuts - 1), "require": [spelled(*x) for x in limits]}
    try:
        policy = minrisk.solve(rows, **ON, weight="w", per_segment=per_segment, **options)
    except minrisk.InputError as error:
        assert "no policy meets" in str(error)  # noqa: PT017
        assert not allowed
    else:
        found = by_segment(rows, coded(policy.decide(rows)))
        assert meets(found, limits)
        assert (sum(found) * matrix).sum() == pytest.approx(min(allowed))


@pytest.mark.slow
@settings(max_examples=150)
@given(tables(segments=4, values=4), LIMIT)
def test_a_threshold_for_each_segment_is_the_cheapest_within_one_limit(rows, limit):
    check(rows, [limit], per_segment=True)


@settings(max_examples=60)
@given(tables(segments=4, values=4), LIMIT.filter(lambda limit: limit[0] in ("gap", "ratio")))
def test_a_first_look_at_bins_of_the_rate_loses_nothing(monkeypatch, rows, limit):
    monkeypatch.setattr(windows, "_FEW", 0)
    monkeypatch.setattr(windows, "_BINS", 16)
    check(rows, [limit], per_segment=True)


@pytest.mark.slow
@settings(max_examples=150)
@given(tables(segments=3, values=5), st.lists(LIMIT, min_size=2, max_size=3))
def test_and_within_several(rows, limits):
    check(rows, limits, per_segment=True)


@settings(max_examples=80)
@given(tables(segments=2, values=4), st.lists(LIMIT, max_size=2))
def test_so_is_a_band_for_each(rows, limits):
    check(rows, limits, per_segment=True, cuts=2)


@pytest.mark.slow
@settings(max_examples=150)
@given(tables(segments=4, values=7), st.lists(LIMIT, min_size=1, max_size=3), st.integers(1, 2))
def test_so_is_one_rule_that_does_not_read_the_segment(rows, limits, cuts):
    check(rows, limits, per_segment=False, cuts=cuts)


@settings(max_examples=60)
@given(
    tables(segments=3, values=4), st.lists(LIMIT, max_size=1), st.sampled_from(["accuracy", "recall", "fpr"])
)
def test_a_metric_with_a_fixed_denominator_is_the_best_over_all_the_rows(rows, limits, metric):
    best, keyword = (min, "minimize") if metric == "fpr" else (max, "maximize")
    allowed = [metrics_of(sum(x))[metric] for x in every_policy(rows, 1, True) if meets(x, limits)]
    if allowed:
        goal = {keyword: metric, "require": [spelled(*x) for x in limits]}
        policy = minrisk.solve(rows, **ON, weight="w", per_segment=True, **goal)
        assert metrics_of(sum(by_segment(rows, coded(policy.decide(rows)))))[metric] == pytest.approx(
            best(allowed)
        )


def sliding_window(rows, gap):
    """Return the least cost at fp=1,fn=3 with every segment's recall in one window, by trying each."""
    menus = []
    for name in np.unique(rows["s"]):
        own = rows["s"] == name
        y = rows["y"][own][np.argsort(-rows["a"][own])]
        tp, fp = np.append(0, y.cumsum()), np.append(0, (1 - y).cumsum())
        menus.append((tp / y.sum(), fp + 3 * (y.sum() - tp)))
    starts = np.unique(np.concatenate([rate for rate, _ in menus]))
    return min(
        sum(cost[(rate >= at) & (rate <= at + gap + 1e-12)].min(initial=10**9) for rate, cost in menus)
        for at in starts
    )


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize(("segments", "gap"), [(12, 0.05), (30, 0.1), (5, 0.004)])
@pytest.mark.parametrize("few", [0, math.inf], ids=["in bins first", "plainly"])
def test_many_segments_cost_what_a_sliding_window_finds(segments, gap, few, monkeypatch):
    monkeypatch.setattr(windows, "_FEW", few)
    rows = in_segments(6000, segments, seed=segments, shifts=0.6)
    policy = minrisk.solve(rows, **ON, per_segment=True, costs="fp=1,fn=3", require=f"gap(recall)<={gap}")
    assert minrisk.evaluate(policy, rows).cost.test.mean * 6000 == pytest.approx(sliding_window(rows, gap))


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("per_segment", [False, True])
@pytest.mark.parametrize(
    ("require", "is_exact"),
    [
        (["ratio(negative_rate)>=0.8"], True),
        (["gap(recall)<=0.1"], True),
        (["gap(recall)<=0.1", "reject_rate<=0.1"], False),
    ],
)
def test_a_band_on_a_grid_is_within_its_stated_bound(require, is_exact, per_segment, monkeypatch):
    rows, options = in_segments(300, 2, shifts=0.5), {"costs": "fp=1,fn=2,reject=0.35", "require": require}
    best = minrisk.fit(rows, **ON, per_segment=per_segment, **options)
    monkeypatch.setattr(search, "_OPTIONS", 100)
    monkeypatch.setattr(search, "_FEWEST_OPTIONS", 100)
    rough = minrisk.fit(rows, **ON, per_segment=per_segment, **options)
    lost = rough.cost.fitted.mean - best.cost.fitted.mean
    assert best.details["gap"] == 0
    assert -1e-12 <= lost <= rough.details["gap"] + 1e-9
    assert (rough.details["gap"] == 0) == is_exact or lost == 0
    assert ("no allowed policy is cheaper by more than" in " ".join(str(rough).split())) == bool(
        rough.details["gap"]
    )


def test_a_search_that_is_stopped_states_a_true_bound(monkeypatch):
    rows = in_segments(3000, 8, shifts=0.6)
    options = ON | {"per_segment": True, "costs": "fp=1,fn=1", "require": ["recall>=0.8", "gap(fpr)<=0.1"]}
    best = minrisk.fit(rows, **options)
    monkeypatch.setattr(search, "_WORK", 50_000)
    stopped = minrisk.fit(rows, **options)
    assert best.details["gap"] == 0 < stopped.details["gap"]
    assert 0 <= stopped.cost.fitted.mean - best.cost.fitted.mean + 1e-12 <= stopped.details["gap"] + 1e-9


@pytest.fixture(scope="module")
def compas(data):
    return pl.read_csv(data / "segments" / "compas.csv.gz")


def two_races(table):
    return table.filter(pl.col("race").is_in(["African-American", "Caucasian"]))


BY_RACE = {"label": "label", "score": "score", "segment": "race", "method": "empirical"}


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize(
    ("per_segment", "require", "totals"),
    [
        (False, [], (786, 1128)),
        (True, [], (778, 1120)),
        (True, ["gap(recall)<=0.02"], (804, 1146)),
        (True, ["gap(positive_rate)<=0.02"], (809, 1151)),
        (True, ["gap(recall)<=0.02", "gap(fpr)<=0.02"], (848, 1146)),
    ],
)
def test_the_compas_totals(compas, per_segment, require, totals):
    for fn, total in enumerate(totals, 1):
        found = minrisk.fit(
            two_races(compas[::2]),
            **BY_RACE,
            per_segment=per_segment,
            require=require,
            costs={"fp": 1, "fn": fn},
        )
        assert (found.rows, found.cost.fitted.mean * 2619) == (2619, pytest.approx(total))
        assert not found.details.get("gap")


def test_compas_on_all_six_races_and_on_the_other_rows(compas):
    options = BY_RACE | {"per_segment": True, "costs": "fp=1,fn=2"}
    six = minrisk.fit(compas[::2], **options, require="gap(positive_rate)<=0.05")
    assert six.cost.fitted.mean * six.rows == pytest.approx(1369)
    two = minrisk.fit(
        two_races(compas[::2]), **options, require="gap(recall)<=0.02", test=two_races(compas[1::2])
    )
    limit = two.details["requirements"]["gap(recall)<=0.02"]
    assert two.cost.test.mean == pytest.approx(0.440, abs=0.001)
    assert (limit["certified"], limit["noise"]) == (False, pytest.approx(0.06, abs=0.015))


def test_the_marker_has_a_cut_for_each_gender(data):
    options = {"label": "suicide", "score": "dsi", "segment": "gender", "method": "empirical"}
    found = minrisk.fit(data / "suicide.csv", **options, per_segment=True, maximize="youden")
    assert {name: math.ceil(x.cuts["dsi"][0]) for name, x in found.policy.segments.items()} == {
        "female": 2,
        "male": 3,
    }
    fitted = minrisk.evaluate(found.policy, data / "suicide.csv").segments["male"].metrics["youden"]
    assert fitted.mean == pytest.approx(0.625, abs=0.001)
    assert found.segments["male"].metrics["youden"].mean == pytest.approx(0.5, abs=0.06)


def regret(segments, shifts, runs, **options):
    """Return the mean cost on many new rows, for fits on 1,500."""
    costs = []
    for seed in range(runs):
        table = pl.DataFrame(in_segments(41_500, segments, seed, shifts))
        with warnings.catch_warnings(action="ignore", category=minrisk.MinriskWarning):
            policy = minrisk.solve(
                table[:1500], label="y", score="a", costs="fp=1,fn=3", segment="s", **options
            )
        new = table[1500:]
        costs.append(np.where(policy.decide(new) == "positive", 1 - new["p"], 3 * new["p"]).mean())
    return np.mean(costs)


@pytest.mark.simulation
@pytest.mark.parametrize("rule", ["cuts", "bayes"])
def test_segments_that_are_alike_cost_no_more_and_those_that_differ_cost_less(rule):
    pooled, own = (regret(15, 0.0, 12, rule=rule, per_segment=x) for x in (False, True))
    assert own <= 1.002 * pooled
    pooled, own = (regret(15, 0.8, 12, rule=rule, per_segment=x) for x in (False, True))
    assert own <= 0.95 * pooled


def test_without_borrowing_strength_segments_that_are_alike_do_cost_more():
    assert regret(15, 0.0, 12, per_segment=True, method="empirical") > 1.03 * regret(15, 0.0, 12)
