"""The best and worst case over unknown labels, against every way to fill them in."""

import pickle
from itertools import product

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk import Policy

BY_ROW = "fp=profit,fn=2*loss,tp=0.1"
PRICES = {"small": 0.01, "large": 0.1}


def table(size=10, classes=2):
    random = np.random.default_rng(size)
    columns = dict(zip(["p", "q", "profit", "loss", "w"], random.random((5, size)), strict=True))
    columns |= {f"p_{at}": each for at, each in enumerate(random.dirichlet([1] * classes, size).T)}
    return pl.DataFrame(columns).with_columns(y=pl.int_range(size) % classes)


def cut(at, costs=BY_ROW):
    return Policy.from_cuts(at, score="p", label="y", costs=costs)


def cascade(costs=BY_ROW, price="0.1*profit"):
    return Policy.from_cuts(
        [0.2, 0.7], score="p", then="q", then_cut=0.5, prices={"q": price}, label="y", costs=costs
    )


def filled(rows, cells, values):
    """Yield the table with each of the values in each of the (row, column) cells."""
    for chosen in product(values, repeat=len(cells)):
        rows = rows.clone()
        for cell, value in zip(cells, chosen, strict=True):
            rows[cell] = value
        yield rows


def check(rows, cells, values, a, b=None, **how):
    def cost(policy, whole):
        return minrisk.evaluate(policy, whole, **how).cost.test.mean

    (gappy,) = filled(rows, cells, [None])
    if b is None:
        found = minrisk.evaluate(a, gappy, missing="drop", **how)
    else:
        found = minrisk.compare(gappy, a=a, b=b, missing="drop", resamples=99, **how)
    every = [cost(b, t) - cost(a, t) if b else cost(a, t) for t in filled(rows, cells, values)]
    expected = {"low": min(every), "high": max(every), "unknown": len({row for row, _ in cells})}
    assert pickle.loads(pickle.dumps(found)).to_dict()["bounds"] == pytest.approx(expected)


LABELS = [(row, "y") for row in range(5)]


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("policies", [[cut(0.5)], [cascade()], [cut(0.2), cut(0.9)], [cut(0.9), cascade()]])
def test_bounds_are_the_extremes_over_all_labelings(policies, weight):
    check(table(), LABELS, [0, 1], *policies, weight=weight)


def test_bounds_hold_for_three_classes_in_any_order():
    costs = {"0": {"a": 0, "b": 2}, "1": {"a": 3, "b": "loss"}, "2": {"a": 1, "b": 0}}
    rows = table(60, 3)
    a, b = (
        minrisk.solve(t, label="y", proba="p_*", costs=costs, calibration=how)
        for t, how in [(rows, "none"), (rows.select(rows.columns[::-1]), None)]
    )
    assert a._terms.costs.outcomes != b._terms.costs.outcomes
    check(rows, LABELS[:3], [0, 1, 2], a)
    check(rows, LABELS[:3], [0, 1, 2], a, b)


def test_a_prior_keeps_its_shares_whatever_the_labels():
    check(table(), LABELS, [0, 1], cut(0.5, "fp=1,fn=5"), prior=0.1, weight="w")
    (gappy,) = filled(table(), LABELS, [None])
    found = minrisk.evaluate(cascade(), gappy, prior=0.1, missing="drop").bounds
    for whole in filled(table(), LABELS, [0, 1]):
        cost = minrisk.evaluate(cascade(), whole, prior=0.1).cost.test.mean
        assert found.low - 1e-12 <= cost <= found.high + 1e-12


@pytest.fixture(scope="module")
def log():
    conf, small, large = np.random.default_rng(0).random((3, 200))
    grades = {"small_correct": (small < conf) * 1, "large_correct": (large < 0.9) * 1}
    return pl.DataFrame({"small_conf": conf, **grades}).sort("small_conf")


def test_a_chains_unknown_grades_range_from_wrong_to_right(log):
    a, b = (minrisk.route(log, prices=PRICES | {"large": price}).policy for price in (0.1, 0.5))
    cells = [*product([0, 110], ["small_correct", "large_correct"]), (199, "large_correct")]
    check(log, cells, [0, 1], a)
    check(log, cells, [0, 1], a, b, prices=PRICES)


def test_models_that_gave_the_same_answer_share_its_unknown_label(log):
    said = log.select("small_conf", small_pred="small_correct", large_pred="large_correct", truth=1)
    a, b = (minrisk.route(said, label="truth", prices=PRICES | {"large": x}).policy for x in (0.1, 0.5))
    apart = said.with_row_index().filter(pl.Series(a.decide(said) != b.decide(said)))
    agree = pl.col("small_pred") == pl.col("large_pred")
    cells = [(row, "truth") for where in (agree, ~agree) for row in apart.filter(where)["index"][:2]]
    check(said, cells, [0, 1], a, b, prices=PRICES)


def test_there_are_no_bounds_without_unknown_labels_and_rows_with_no_score_are_left_out():
    (gappy,) = filled(table(), [(0, "p")], [None])
    assert minrisk.evaluate(cut(0.5), gappy, missing="drop").to_dict()["bounds"] is None
    found = minrisk.evaluate(cut(0.5), next(filled(gappy, LABELS, [None])), missing="drop")
    assert (found.bounds.unknown, "leave out 1 dropped row" in found.warnings[1]) == (4, True)


@pytest.mark.parametrize(
    ("policy", "how"),
    [(cascade(), {"weight": "w"}), (cut(0.5), {}), (cascade("fp=1,fn=5", 0.1), {"prior": 0.1})],
)
def test_an_engine_finds_the_same_bounds(policy, how):
    rows = table(40_000).with_columns(
        pl.when(pl.col("p") < 0.6).then("y"), pl.when(pl.col("w") > 0.01).then("p")
    )
    here, there = (minrisk.evaluate(policy, t, missing="drop", **how) for t in (rows, rows.lazy()))
    assert vars(there.bounds) == pytest.approx(vars(here.bounds))
    assert [text for text in here.warnings if "leave out" in text] == [there.warnings[-1]]


def test_compare_claims_only_what_holds_whatever_the_declined_rows_would_have_done():
    rows = table(400).with_columns(pl.when(pl.col("p") < 0.6).then("y"))

    def said(a, b):
        return repr(minrisk.compare(rows, a=cut(a), b=cut(b), costs="fp=1,fn=5", missing="drop"))

    assert said(0.6, 0.9).startswith("These rows cannot tell")
    assert "same result" not in said(0.6, 0.9)
    assert said(0.5, 0.95).startswith("These rows cannot tell")  # A wins clearly on the labelled rows
    assert said(0.1, 0.5).startswith("A is cheaper than B on these rows, whatever")
    assert said(0.7, 0.7).startswith("Neither A nor B")


def test_policies_that_differ_only_on_a_few_unlabelled_rows_are_not_said_to_tie():
    rows = {"p": [0.1, 0.2, 0.5, 0.9], "y": [0, 1, None, 1]}
    found = minrisk.compare(rows, a=cut(0.3), b=cut(0.7), costs="fp=1,fn=5", missing="drop")
    assert (found.bounds.low, found.bounds.high, len(found.warnings)) == (-1 / 4, 5 / 4, 1)
    assert repr(found).startswith("These rows cannot tell")


@pytest.mark.parametrize("size", [400, 40_000])
def test_there_are_no_bounds_when_the_amounts_are_unknown_with_the_labels(size):
    rows = table(size).with_columns(pl.when(pl.col("p") < 0.5).then(pl.col("y", "loss")))
    found = minrisk.evaluate(cut(0.95), rows.lazy(), missing="drop")
    assert found.bounds is None
    assert "There is no best and worst case" in found.warnings[-1]
    assert "of these rows without gaps" in str(found)
    compared = minrisk.compare(rows, a=cut(0.5), b=cut(0.95), missing="drop", resamples=99)
    assert repr(compared).startswith("The gaps are not at random")


def test_a_policy_without_costs_has_no_bounds_on_them():
    policy = minrisk.solve(table(400), label="y", score="p", maximize="youden")
    rows = table(400).with_columns(pl.when(pl.col("p") < 0.6).then("y"))
    found = minrisk.evaluate(policy, rows, missing="drop")
    assert found.bounds is None
    assert "unknown outcomes, pass costs=" in found.warnings[-1]
    assert repr(minrisk.compare(table(400), a=policy, b=policy)).startswith("No costs were given")


def test_one_missing_score_among_many_rows_leaves_the_bounds():
    rows = {"p": [0.1, 0.9] * 100 + [0.5, None], "y": [0, 1] * 100 + [None, 1]}
    found = minrisk.compare(rows, a=cut(0.3), b=cut(0.7), costs="fp=1,fn=5", missing="drop")
    assert repr(found).startswith("These rows cannot tell")


def test_an_engine_says_nothing_of_bounds_when_no_unlabelled_row_counts():
    policy, is_low = cut(0.5, "fp=1,fn=5"), pl.col("w") < 0.9
    weightless = table(40_000).with_columns(pl.when(is_low).then("y"), w=is_low * 1.0)
    scoreless = table(40_000).with_columns(pl.when(is_low).then(pl.col("y", "p")))
    for rows, how in ((weightless, {"weight": "w"}), (scoreless, {"missing": "drop"})):
        found = minrisk.evaluate(policy, rows.lazy(), **how)
        assert found.bounds is None
        assert "worst case" not in str(found)
