"""Figures far from 1 in size give the scaled answer, or a refusal that names them."""

import numpy as np
import pytest
from scipy.stats import binomtest, t

import minrisk
from tests.simulated import raw, scored

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::minrisk.MinriskWarning")
sizes = pytest.mark.parametrize("size", [1e200, 1e-200])
TABLE, VALUES = scored(300), np.random.default_rng(0).normal(3, 1, 20)


@sizes
@pytest.mark.parametrize("miss", [5, "loss"])
@pytest.mark.parametrize("kind", ["cuts", "cascade", "bayes"])
def test_the_unit_of_the_costs_changes_no_decision(size, miss, kind):
    def decisions(unit):
        table = TABLE | {"loss": TABLE["loss"] * unit}
        costs = {"fp": 3 * unit, "fn": miss if miss == "loss" else miss * unit}
        options = {"then": {"b": 0.1 * unit}} if kind == "cascade" else {"rule": kind}
        policy = minrisk.solve(table, label="y", score="a", costs=costs, require="recall>=0.5", **options)
        return policy.decide(table).tolist()

    assert decisions(size) == decisions(1.0)


@sizes
def test_the_cost_of_bayes_actions_scales_with_its_interval(size):
    plain, scaled = (
        minrisk.bayes(TABLE, score="a", label="y", costs={"fp": unit, "fn": 5 * unit}).mean_cost
        for unit in (1, size)
    )
    assert plain.low < plain.mean < plain.high
    assert scaled.scaled(1 / size).to_dict() == pytest.approx(plain.to_dict())


@pytest.mark.parametrize("mistakes", [0, 1, 29, 30])
def test_the_interval_of_bayes_actions_has_width_and_stays_within_what_the_costs_allow(mistakes):
    cost = minrisk.bayes(score=np.full(30, 0.1), label=np.arange(30) < mistakes, costs="fp=1,fn=1").mean_cost
    assert 0 <= cost.low <= cost.mean <= cost.high <= 1
    if mistakes < 30:
        exact = binomtest(mistakes, 30).proportion_ci()
        assert cost.high - cost.low > 0.5 * (exact.high - exact.low)


@sizes
def test_an_estimate_scales_with_the_data(size):
    found = minrisk.estimate(VALUES * size, model="normal", loss="linear:over=1,under=3")
    quartile = t.ppf(0.75, 19, VALUES.mean(), VALUES.std(ddof=1) * np.sqrt(1 + 1 / 20))
    assert found.rule / size == pytest.approx(quartile)


@sizes
def test_a_risk_of_any_size_is_minimised(size):
    def risk(draws, rule):
        return size * (1 + (draws[:1] - rule[0]) ** 2 + (2 - rule[1]) ** 2)

    assert minrisk.estimate(draws=[1.0], risk=risk, bounds=[(0, 5)] * 2).rule == pytest.approx(
        [1, 2], abs=1e-3
    )


@sizes
def test_a_squared_loss_beyond_float64_is_refused(size):
    with pytest.raises(minrisk.InputError, match="loss"):
        minrisk.bayes(samples=VALUES[None] * size, loss="l2")


@pytest.mark.parametrize(("folds", "widening"), [(None, 0), (10, 1 / 9)])
def test_tiny_results_are_compared_with_students_interval(folds, widening):
    found = minrisk.compare(a=np.zeros(20), b=VALUES * 1e-200, folds=folds, resamples=99).difference
    ends = t.interval(0.95, 19, VALUES.mean(), VALUES.std(ddof=1) * np.sqrt(1 / 20 + widening))
    assert (found.low * 1e200, found.high * 1e200) == pytest.approx(ends)


@pytest.mark.parametrize(
    ("rows", "factor", "fault"),
    [(200, 1e300, "200 huge"), (200, 1e-300, "200 tiny"), (1, 1e300, "1 huge")],
)
def test_a_feature_that_cannot_be_standardised_is_refused_by_name(rows, factor, fault):
    (table := raw(200))["age"][:rows] *= factor
    with pytest.raises(minrisk.InputError, match=f'column "age" has {fault} value'):
        minrisk.train(table, label="y", model={"m": "age,income"}, costs="fp=1,fn=3")


def test_a_stray_value_that_flattens_its_column_is_named():
    (table := raw(1000))["age"][:10] = -1e30
    found = minrisk.train(table, label="y", model={"m": "age,income"}, costs="fp=1,fn=3")
    assert any('"age" has values up to 1e+30' in warning for warning in found.warnings)
