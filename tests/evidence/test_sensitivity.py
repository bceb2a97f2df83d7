"""Ranges and break-evens, against refits by `solve` that are judged by the true probabilities."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit, ndtri, softmax

import minrisk
from tests.simulated import scored

ROWS = 12_000
pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")


@cache
def table(seed=1):
    """Calibrated scores `a` and `b`, of which `b` is the true probability; and three classes."""
    random = np.random.default_rng(seed)
    a = random.normal(-1, 1.3, ROWS)
    b, classes = a + random.normal(0, 1.2, ROWS), softmax(random.normal(0, 2, (ROWS, 3)), axis=1)
    smooth = expit(a[:, None] + 1.2 * random.normal(size=200)).mean(axis=1)
    return {
        "y": (random.random(ROWS) < expit(b)) * 1,
        "a": smooth,
        "b": expit(b),
        "amount": random.lognormal(1, 0.7, ROWS),
        "k": (classes.cumsum(axis=1) < random.random((ROWS, 1))).sum(axis=1),
    } | {f"p_{at}": column for at, column in enumerate(classes.T)}


BAND = {"fp": 1, "fn": 5, "reject": 0.3}
ON_B = {"label": "y", "score": "b"}
FAMILIES = {
    "threshold": (ON_B, {"fp": 1, "fn": 5}),
    "band": (ON_B, BAND),
    "capped band": (ON_B | {"require": "reject_rate<=0.1"}, BAND),
    "cuts by row": (ON_B | {"rule": "cuts"}, {"fp": 1, "fn": "amount"}),
    "cascade": ({"label": "y", "score": "a", "then": "b"}, {"fp": 1, "fn": 5, "price of b": 0.08}),
    "rule by row": (ON_B | {"calibration": "none"}, BAND | {"fn": "amount"}),
    "capped rule by row": (
        ON_B | {"require": "reject_rate<=0.1", "calibration": "none"},
        BAND | {"fn": "amount"},
    ),
    "classes": ({"label": "k", "proba": "p_*", "calibration": "none"}, {"error": 1, "reject": 0.2}),
}


def keywords(amounts):
    prices = {"b": amounts["price of b"]} if "price of b" in amounts else None
    return {"costs": {name: x for name, x in amounts.items() if name != "price of b"}, "prices": prices}


@cache
def fitted(family):
    options, amounts = FAMILIES[family]
    return minrisk.fit(table(), **options, **keywords(amounts))


def refitted(family, amounts, **more):
    return minrisk.solve(table(), **FAMILIES[family][0], **keywords(amounts), **more)


def true_cost(policy, amounts, slips=0.0):
    rows = table()
    action = policy.decide(rows)
    if "error" in amounts:
        right = sum((action == str(at)) * rows[f"p_{at}"] for at in range(3))
        review = amounts["reject"] + slips * amounts["error"]
        return np.where(action == "reject", review, amounts["error"] * (1 - right)).mean()
    fn = amounts["fn"]
    if isinstance(fn, str):
        fn = np.prod([float(factor) for factor in fn.split("*")[:-1]]) * rows["amount"]
    missed, alarm = rows["b"] * fn, (1 - rows["b"]) * amounts["fp"]
    review = amounts.get("reject", 0) + slips * (missed + alarm)
    cost = np.select([action == "negative", action == "positive"], [missed, alarm], review)
    if "price of b" in amounts:
        low, high = policy.cuts["a"]
        cost += amounts["price of b"] * ((low <= rows["a"]) & (rows["a"] < high))
    return cost.mean()


@pytest.mark.sampled(stride=11)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_refit_saves_under_one_percent_inside_a_range_and_more_outside(family):
    fit, amounts = fitted(family), FAMILIES[family][1]
    assert len(fit.details["sensitivity"]) == len(amounts)
    for name, ends in fit.details["sensitivity"].items():
        name = "error" if name == "each mistake at 1" else name

        def loss(factor, name=name):
            given = amounts[name]
            other = amounts | {name: f"{factor}*{given}" if isinstance(given, str) else factor * given}
            return true_cost(fit.policy, other) / true_cost(refitted(family, other), other) - 1

        # A rule that is given the true probabilities has no noise. One that learns them is off by a little.
        margin = 1.03 if "calibration" in FAMILIES[family][0] else 1.2 if family == "cascade" else 1.13
        for factor, step in ((ends["low"], 1 / margin), (ends["high"], margin)):
            if factor is None:
                assert loss(10 if step > 1 else 0.1) < 0.01
            else:
                assert loss(factor / step) < 0.01 < loss(factor * step), (name, factor)


@pytest.mark.parametrize("family", [name for name, (_, amounts) in FAMILIES.items() if "reject" in amounts])
def test_a_refit_reviews_just_inside_each_break_even_and_not_just_outside(family):
    fit, amounts = fitted(family), FAMILIES[family][1]
    dearest, worst = (fit.details["break_even"][key] for key in ("extra_per_review", "reviewer_accuracy"))
    dearest += amounts["reject"]

    def reviews(amounts, **more):
        return "reject" in refitted(family, amounts, **more).decide(table())

    assert reviews(amounts | {"reject": 0.98 * dearest})
    assert not reviews(amounts | {"reject": 1.03 * dearest})
    assert reviews(amounts, reviewer_accuracy=worst)
    assert not reviews(amounts, reviewer_accuracy=worst - 0.02)


@pytest.mark.parametrize("method", ["posterior", "empirical"])
@pytest.mark.parametrize("accuracy", [None, 0.8, 0.6])
def test_the_break_evens_of_a_band_are_chows_whatever_was_given(method, accuracy):
    """At the threshold either action costs fp fn / (fp + fn), and a reviewer's slip twice that."""
    fit = minrisk.fit(table(), **ON_B, costs=BAND, reviewer_accuracy=accuracy, method=method)
    even, edge = fit.details["break_even"], 5 / 6
    assert even["reviewer_accuracy"] == pytest.approx(1 - (edge - 0.3) / (2 * edge), abs=0.03)
    assert 0.3 + even["extra_per_review"] == pytest.approx(edge * (2 * (accuracy or 1) - 1), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("fee", [0.08, 0.6])
def test_a_refit_asks_just_inside_the_break_even_fee_and_saves_nothing_just_outside(fee):
    options, amounts = FAMILIES["cascade"]
    even = minrisk.fit(table(), **options, **keywords(amounts | {"price of b": fee})).details["break_even"]
    plain = {"fp": 1, "fn": 5}
    alone = true_cost(minrisk.solve(table(), label="y", score="a", costs=plain), plain)
    inside, outside = (amounts | {"price of b": factor * even["fee"]} for factor in (0.98, 1.03))
    assert "ask:b" in refitted("cascade", inside).decide({"a": table()["a"]})
    assert true_cost(refitted("cascade", outside), outside) > alone - 1e-4


@pytest.mark.simulation
def test_the_break_even_fee_centres_on_the_most_that_the_paid_score_is_truly_worth():
    """On one table it is rough, since the last rows that pay are few."""
    paid = expit(np.linspace(-4, 1, 200)[:, None] + 1.2 * ndtri((np.arange(500) + 0.5) / 500))
    free = paid.mean(axis=1)
    worth = np.max(np.minimum(5 * free, 1 - free) - np.minimum(5 * paid, 1 - paid).mean(axis=1))
    options, amounts = FAMILIES["cascade"]
    tables = ({name: column[:3000] for name, column in table(seed).items()} for seed in range(7))
    fees = [minrisk.fit(each, **options, **keywords(amounts)).details["break_even"]["fee"] for each in tables]
    assert np.median(fees) == pytest.approx(worth, rel=0.15)


def test_half_of_the_saving_is_gone_where_the_summary_says():
    fit, amounts = fitted("rule by row"), FAMILIES["rule by row"][1]
    plain = {"fp": 1, "fn": "amount"}
    without = true_cost(refitted("rule by row", plain), plain)
    half = (without - true_cost(fit.policy, amounts)) / 2
    extra, accuracy = (each.half for each in fit._found.break_evens.values())
    dearer, sloppy = (
        amounts | {"reject": 0.3 + extra},
        refitted("rule by row", amounts, reviewer_accuracy=accuracy),
    )
    assert without - true_cost(refitted("rule by row", dearer), dearer) == pytest.approx(half, rel=0.03)
    assert without - true_cost(sloppy, amounts, 1 - accuracy) == pytest.approx(half, rel=0.1)
    assert f"half of its saving is gone at {accuracy:.0%}" in " ".join(str(fit).split())


def test_a_review_that_a_requirement_forces_has_no_break_even():
    fit = minrisk.fit(table(), **ON_B, costs=BAND, require="reject_rate>=0.05")
    assert fit.details["break_even"] == {}


def test_an_amount_that_goes_with_the_outcome_does_not_skew_the_ranges():
    rows = table() | {"amount": table()["amount"] * (1 + 4 * table()["y"])}
    ends = minrisk.fit(rows, **ON_B, costs="fp=3,fn=amount", rule="cuts").details["sensitivity"]["fn"]
    assert 0.6 < ends["low"] < 0.9 < 1.1 < ends["high"] < 1.6


@pytest.mark.slow
def test_the_loans_are_advised_by_expected_cost(data):
    options = {"label": "default", "score": "risk", "require": "reject_rate<=0.1"}
    options |= {
        "table": data / "loans_validation.csv",
        "costs": "fn=0.75*credit_line,fp=lost_profit,reject=30",
    }
    fit = minrisk.fit(**options)
    assert fit.details["sensitivity"]["fp"]["high"] == pytest.approx(1.25, abs=0.03)
    assert fit.details["sensitivity"]["reject"]["high"] > 140 / 30
    even = minrisk.fit(**options, reviewer_accuracy=0.8).details["break_even"]["reviewer_accuracy"]
    assert even == fit.details["break_even"]["reviewer_accuracy"] < 0.6
    assert 'The policy gives "positive" to all of them' in fit.warnings[0]
    assert (
        "expected to cost (per row) 20.2 more at 0% and 18.7 less at 52%"
        in fit._chart("capacity")().description
    )


@pytest.mark.parametrize("cap", [0.02, 0.05, 0.09, 0.1, 0.13, 0.21])
def test_on_a_coarse_score_a_review_is_worth_what_the_next_rows_save(cap):
    score = np.repeat((np.arange(10) + 0.5) / 10, 1000)
    table = {"y": np.tile(np.arange(1000), 10) < 1000 * score, "a": score}
    fit = minrisk.fit(table, label="y", score="a", costs="error=1,reject=0.1", require=f"reject_rate<={cap}")
    assert 0.24 < fit.details["capacity"]["worth"] < 0.37  # a review saves 0.35, and then 0.25
    assert ("little changes until the cap is about" in str(fit)) == (cap != 0.09)


def test_advice_does_not_believe_probabilities_that_the_user_left_raw():
    table = scored(6000)
    options = {"label": "y", "score": "a", "costs": "fp=1,fn=loss,reject=0.1", "calibration": "none"}
    table["a"] = table["a"] ** 3
    low, fit, high = (minrisk.fit(table, **options, require=f"reject_rate<={x}") for x in (0.05, 0.1, 0.15))
    seen = (low.cost.held_out.mean - high.cost.held_out.mean) / 0.1
    assert fit.details["capacity"]["worth"] == pytest.approx(seen, rel=0.3)


def test_the_range_of_a_gain_reads_upwards():
    fit = minrisk.fit(scored(2000), label="y", score="a", costs="tp=-5,fp=1,fn=2")
    _, given, low, high = next(line.split() for line in str(fit).splitlines() if line.startswith("  tp "))
    assert float(low) < float(given) < float(high) < 0


@pytest.mark.slow
def test_a_fit_for_a_metric_keeps_its_break_evens_among_the_details():
    options = {"label": "y", "score": "a", "maximize": "f1", "require": "reject_rate<=0.1"}
    table = scored(4000)
    extra = minrisk.fit(table, **options, costs="fp=1,fn=3,reject=0.3").details["break_even"][
        "extra_per_review"
    ]
    inside, outside = (
        minrisk.fit(table, **options, costs={"fp": 1, "fn": 3, "reject": 0.3 + extra + x})
        for x in (-0.02, 0.02)
    )
    assert inside.shares["reject"] > 0 == outside.shares["reject"]
    cascade = minrisk.fit(table, label="y", score="a", then={"b": 0.01}, costs="fp=1,fn=3", maximize="f1")
    assert cascade.details["break_even"]["fee"] > 0.01
