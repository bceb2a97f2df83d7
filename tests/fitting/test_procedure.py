"""Requirements and `maximize`, against brute force in exact fractions and against the published figures."""

import json
import re
import warnings
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import minrisk
from minrisk._cli.main import run

RATES = ["precision", "recall", "accuracy", "fpr", "fdr", "reject_rate", "positive_rate"]
LADDER = {
    "0": {"pass": 0, "call": 1, "visit": 3, "block": 8},
    "1": {"pass": 12, "call": 6, "visit": 2, "block": 0},
}


def solve(*table, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", minrisk.MinriskWarning)
        return minrisk.solve(*table, **{"method": "empirical"} | options)


def measured(label, weight, action, matrix, asked=None, fee=0):
    """Return the cost and every rate from their definitions. The first action clears and the last flags."""
    last = len(matrix[0]) - 1
    rows = list(zip(label, weight, action, asked or [False] * len(label), strict=True))

    def share(counts, among=lambda y, a: True):
        whole = sum(w for y, w, a, _ in rows if among(y, a))
        return Fraction(sum(w for y, w, a, _ in rows if among(y, a) and counts(y, a)), whole or 1)

    found = {
        "precision": share(lambda y, a: y, lambda y, a: a == last),
        "fdr": share(lambda y, a: not y, lambda y, a: a == last),
        "recall": share(lambda y, a: a == last, lambda y, a: y),
        "fpr": share(lambda y, a: a == last, lambda y, a: not y),
        "accuracy": share(lambda y, a: a == y * last),
        "reject_rate": share(lambda y, a: 0 < a < last),
        "positive_rate": share(lambda y, a: a == last),
        "ask_rate": Fraction(sum(w for _, w, _, paid in rows if paid), sum(weight)),
        "cost": Fraction(sum(w * (matrix[y][a] + fee * paid) for y, w, a, paid in rows), sum(weight)),
    }
    return found | {
        "f1": 2 * found["precision"] * found["recall"] / (found["precision"] + found["recall"] or 1),
        "youden": found["recall"] - found["fpr"],
        "spend": fee * found["ask_rate"],
    }


def meets(rates, require):
    parts = (re.split("([<>])=", text) for text in require)
    return all(rates[m] >= Fraction(b) if sign == ">" else rates[m] <= Fraction(b) for m, sign, b in parts)


def agree(policies, fit, require, maximize):
    """Hold a fit against every policy: it is the best allowed one, or it is right about the conflict."""
    allowed = [rates for rates in policies if meets(rates, require)]
    if allowed:
        found = fit()
        assert meets(found, require)
        assert (-found.get(maximize, 0), found["cost"]) == min(
            (-r.get(maximize, 0), r["cost"]) for r in allowed
        )
        return
    with pytest.raises(minrisk.InputError, match="no policy meets") as error:
        fit()
    pattern = r"\w+[<>]=[\d.]*\d"
    conflict = re.findall(pattern, str(error.value).split(" on these rows")[0])
    assert not any(meets(rates, conflict) for rates in policies)
    for one, nearest in zip(conflict, re.findall(f"met is ({pattern})", str(error.value)), strict=True):
        metric, sign, bound = re.split("([<>])=", nearest)
        others = [other for other in conflict if other != one]
        reach = (max if sign == ">" else min)(rates[metric] for rates in policies if meets(rates, others))
        assert float(bound) == pytest.approx(reach, rel=1e-3)
        assert meets({metric: reach}, [nearest])


def requirements(metrics):
    one = st.tuples(st.sampled_from(metrics), st.sampled_from([">=", "<="]), st.integers(0, 20))
    return st.lists(one.map(lambda part: f"{part[0]}{part[1]}{part[2] / 20:g}"), max_size=3, unique=True)


AIMS = st.sampled_from([None, None, None, "precision", "recall", "f1", "accuracy", "youden"])
SCALES = st.sampled_from([1, 0.1, 1 / 3, 1e9])


@settings(max_examples=500)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 1), st.integers(1, 3), st.integers(0, 7)), min_size=1, max_size=14
    ),
    costs=st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 2)),
    actions=st.integers(2, 4),
    require=requirements(RATES),
    maximize=AIMS,
    scale=SCALES,
)
def test_cuts_on_one_score_agree_with_brute_force(rows, costs, actions, require, maximize, scale):
    label, weight, score = map(list, zip(*rows, strict=True))
    fp, fn, reject = costs
    costs, names, matrix = {
        2: ({"fp": fp, "fn": fn}, ["negative", "positive"], [[0, fp], [fn, 0]]),
        3: (
            {"fp": fp, "fn": fn, "reject": reject},
            ["negative", "reject", "positive"],
            [[0, reject, fp], [fn, reject, 0]],
        ),
        4: (LADDER, list(LADDER["0"]), [list(row.values()) for row in LADDER.values()]),
    }[actions]
    policies = [
        measured(label, weight, [sum(s >= cut for cut in cuts) for s in score], matrix)
        for cuts in combinations_with_replacement([*sorted(set(score)), 99], actions - 1)
    ]

    def fit():
        scaled = np.array(weight) * scale
        policy = solve(
            label=label, score=score, weight=scaled, costs=costs, require=require, maximize=maximize
        )
        return measured(label, weight, [names.index(a) for a in policy.decide(np.array(score))], matrix)

    agree(policies, fit, require, maximize)


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.integers(0, 1), st.integers(1, 3), st.integers(0, 4), st.integers(0, 5)),
        min_size=1,
        max_size=12,
    ),
    fee=st.integers(0, 2),
    require=requirements([*RATES, "ask_rate", "ask_rate", "spend"]),
    maximize=AIMS,
    scale=SCALES,
)
def test_cascades_agree_with_brute_force(rows, fee, require, maximize, scale):
    label, weight, first, second = map(list, zip(*rows, strict=True))

    def under(low, high, cut):
        asked = [low <= a < high for a in first]
        action = [int(b >= cut if ask else a >= high) for a, b, ask in zip(first, second, asked, strict=True)]
        return measured(label, weight, action, [[0, 5], [9, 0]], asked, fee)

    def fit():
        table = {"y": label, "w": np.array(weight) * scale, "a": first, "b": second}
        options = {"label": "y", "weight": "w", "score": "a", "then": {"b": fee}, "costs": "fp=5,fn=9"}
        stages = solve(table, **options, require=require, maximize=maximize).to_dict()["rule"]["stages"]
        return under(*({"always": -99, "never": 99}.get(cut, cut) for s in stages for cut in s["cuts"]))

    bands = combinations_with_replacement([*sorted(set(first)), 99], 2)
    agree([under(*band, cut) for band in bands for cut in {*second, 99}], fit, require, maximize)


def test_a_recall_floor_takes_the_most_precise_allowed_rule():
    label, score = [1, 1, 0, 1, 0, 0, 1, 0], np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2])
    for method in ("empirical", "posterior"):
        policy = solve(label=label, score=score, require="recall>=0.75", maximize="precision", method=method)
        assert (policy.decide(score) == "positive").tolist() == [1, 1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("costs", "require", "total"),
    [
        ("fp=1,fn=10,reject=0.3", "reject_rate<=0.1", 4476.4),
        ("fp=1,fn=10", "precision>=0.5", 6288),
        ("fp=1,fn=10", "recall>=0.99", 6530),
    ],
)
def test_the_constrained_rain_figures(data, costs, require, total):
    path = data / "rain_validation.csv"
    policy = solve(path, label="rain", score="full", costs=costs, require=require)
    assert minrisk.evaluate(policy, path).cost.test.mean * 11_284 == pytest.approx(total)


def drawn(rows, seed=0):
    random = np.random.default_rng(seed)
    label = random.random(rows) < 0.25
    first, second = (1 / (1 + 3 * np.exp(-gap * (random.normal(gap * label) - gap / 2))) for gap in (1.2, 2))
    return {"y": label, "a": first, "b": second, "w": random.integers(1, 4, rows) / 10}


BIG = [
    {"costs": "fp=1,fn=10,reject=0.3", "require": "reject_rate<=0.1"},
    {"costs": "fp=1,fn=10,reject=0.3", "require": ["precision>=0.7", "accuracy>=0.7"], "weight": "w"},
    {"costs": "fp=1,fn=1", "require": "recall>=0.95", "guarantee": 0.95},
    {"require": "recall>=0.8", "maximize": "precision"},
    {"maximize": "f1", "weight": "w"},
    {"costs": "fp=1,fn=10,reject=0.3", "require": "fpr<=0.05", "maximize": "recall"},
]


@pytest.mark.parametrize("options", BIG)
def test_zooming_in_on_a_big_table_finds_the_same_policy_as_sorting_it(options, monkeypatch):
    table = drawn(60_000)
    zoomed = solve(table, label="y", score="b", **options)
    monkeypatch.setattr("minrisk._core.zoom.FEW_ROWS", 10**9)
    assert zoomed.to_dict()["rule"] == solve(table, label="y", score="b", **options).to_dict()["rule"]


@pytest.mark.parametrize("rows", [500, 60_000])
def test_requirements_hold_on_the_real_rows_under_believed_costs(rows):
    table = drawn(rows, seed=1)
    options = {"costs": "fp=1,fn=10,reject=0.3", "require": ["reject_rate<=0.1", "precision>=0.6"]}
    action = solve(table, label="y", score="b", method="posterior", **options).decide(table)
    assert 0.09 <= np.mean(action == "reject") <= 0.1
    assert 0.6 <= table["y"][action == "positive"].mean() < 0.62


def test_a_requirement_that_is_met_anyway_changes_nothing():
    table, options = drawn(400), {"label": "y", "score": "b", "costs": "fp=1,fn=10", "method": "posterior"}
    assert str(solve(table, **options, require="recall>=0.1")) == str(solve(table, **options))


def test_a_prohibitive_cost_does_not_drown_the_others():
    table, options = drawn(400), {"label": "y", "score": "b", "require": "reject_rate<=0.1"}
    dear, prohibitive = (solve(table, costs=f"fp=1,fn={fn},reject=0.3", **options) for fn in (1e3, 1e15))
    assert str(dear) == str(prohibitive)


def test_costs_from_a_column_are_minimised_under_a_requirement():
    table = drawn(200)
    label, score, loss = table["y"], table["b"], 20 * table["w"]

    def cost(flagged):
        return (flagged & ~label).sum() + loss @ (~flagged & label)

    least = min(cost(score >= cut) for cut in [*score, 2] if (score >= cut).mean() <= 0.1)
    policy = solve(
        table, label="y", score="b", costs="fp=1,fn=20*w", require="positive_rate<=0.1", rule="cuts"
    )
    assert cost(policy.decide(table) == "positive") == pytest.approx(least)


def fitted(rows=600, **options):
    return minrisk.fit(drawn(rows), **{"label": "y", "score": "b", "method": "empirical"} | options)


def test_a_fit_shows_each_rate_and_no_baseline_that_breaks_it():
    found, table = fitted(costs="fp=1,fn=1,reject=0.3", require="recall>=0.97", current=0.5), drawn(600)
    recall = np.mean(found.policy.decide(table)[table["y"]] == "positive")
    assert found.to_dict()["details"]["requirements"]["recall>=0.97"]["fitted"] == pytest.approx(recall)
    assert set(found.baselines) == {"best_constant", "best_threshold", "current"}
    assert found.baselines["best_constant"].cost.mean == pytest.approx(1 - table["y"].mean())
    assert "breaks recall>=0.97" in found.baselines["current"].description


def test_a_paid_score_alone_is_no_baseline_under_a_cap_on_asking():
    found = fitted(300, score="a", then={"b": 0.05}, costs="fp=1,fn=10", require="ask_rate<=0.2")
    assert found.asked["b"] <= 0.2
    assert "alone:a" in found.baselines
    assert "alone:b" not in found.baselines
    assert found.details["gap"] == 0


@pytest.mark.slow
def test_one_more_review_is_worth_what_theory_says():
    """On uniform calibrated scores a band of width c has edges that err (1 - c) / 2 of the time."""
    random = np.random.default_rng(0)
    score = random.random(100_000)
    label = random.random(len(score)) < score
    found = minrisk.fit(label=label, score=score, costs="fp=1,fn=1,reject=0.1", require="reject_rate<=0.3")
    assert found.details["capacity"]["worth"] == pytest.approx(0.35 - 0.1, abs=0.015)
    assert found.details["capacity"]["enough"] == pytest.approx(0.8, abs=0.02)
    curve = found.chart("capacity").to_dict()
    points = next(values for values in curve["datasets"].values() if len(values) > 1)
    for point in points:
        width = min(point["level"], 0.8)
        assert point["cost"] == pytest.approx(
            ((1 - width) ** 2 - 0.7**2) / 4 + 0.1 * (width - 0.3), abs=0.004
        )


def test_folds_that_cannot_meet_a_requirement_make_do():
    label, score = [1, 0, 0, 1, 0, 0, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2]
    found = minrisk.fit(label=label, score=score, costs="fp=1,fn=5", require="precision>=1")
    assert found.shares["positive"] == 1 / 8
    assert found.cost.held_out.mean > found.cost.fitted.mean


def test_paid_metrics_need_a_cascade_and_a_cap_on_rejecting_needs_a_reject_action():
    with pytest.raises(minrisk.InputError, match="for a cascade"):
        fitted(costs="fp=1,fn=1", require="spend<=0.1")
    assert any(
        "no action rejects" in w for w in fitted(costs="fp=1,fn=1", require="reject_rate<=0.1").warnings
    )


def test_the_command_reports_rates_and_exits_2_on_a_conflict(tmp_path, capsys):
    path = tmp_path / "rows.csv"
    path.write_text("y,s\n1,0.9\n1,0.8\n0,0.7\n1,0.6\n0,0.5\n0,0.4\n1,0.3\n0,0.2\n")
    words = ["fit", str(path), "--label", "y", "--score", "s", "--require", "recall>=75%"]
    assert run([*words, "--maximize", "precision", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["details"]["maximized"]["fitted"] == 0.75
    assert run([*words, "--require", "precision>=0.9", "--cost", "fp=1,fn=1"]) == 2
    error = capsys.readouterr().err
    assert "recall>=0.5" in error
    assert "precision>=0.75" in error
