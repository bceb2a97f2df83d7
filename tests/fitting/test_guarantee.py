"""Each promise is held against the truth over many simulated samples."""

import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr

import minrisk
from minrisk._core.requirements import Goal
from minrisk._core.rows import Rows
from minrisk._fitting.families.chain import ModelChains
from minrisk._fitting.families.cuts import Cuts
from minrisk._fitting.families.union import Union
from minrisk._fitting.procedure import Procedure
from minrisk._inputs.log import Model
from minrisk._tables.costs import read_costs
from tests.simulated import answers, scored, true_rates

ON_A = {"label": "y", "score": "a"}
NEW = scored(100_000, 999)


LOG, PRICES = answers(200_000, 999), {"small": 0.01, "large": 0.1}


def cut_rates(rows, seed, share=0.2, **options):
    """Return the true (outcomes, actions) probabilities under cuts that were fitted on a sample."""
    policy = minrisk.solve(scored(rows, seed, share), **ON_A, method="empirical", **options)
    return true_rates(policy.cuts["a"], share)


def recall(seed, **sure):
    rate = cut_rates(1500, seed, 4 / 15, costs="fp=1,fn=1", require="recall>=0.9", **sure)
    return rate[1, 1] / rate[1].sum()


def precision(seed, **sure):
    rate = cut_rates(2500, seed, costs="fp=1,fn=10", require="precision>=0.4", **sure)
    return rate[1, 1] / rate[:, 1].sum()


def decided_by_a_band(seed, **sure):
    return (
        1
        - cut_rates(3000, seed, costs="fp=1,fn=3,reject=0.1", require="reject_rate<=0.2", **sure)[:, 1].sum()
    )


def recall_in_groups(seed, **sure):
    table = {name: values.repeat(4) for name, values in (scored(500, seed) | {"id": np.arange(500)}).items()}
    options = {"costs": "fp=1,fn=1", "require": "recall>=0.7", "method": "empirical", "group": "id"}
    return true_rates(minrisk.solve(table, **ON_A, **options | sure).cuts["a"])[1, 1] / 0.2


def unasked_by_a_cascade(seed, **sure):
    options = {"then": {"b": 0.02}, "costs": "fp=1,fn=3", "require": "spend<=0.004", "method": "empirical"}
    return 1 - true_rates(minrisk.solve(scored(3000, seed), **ON_A, **options, **sure).cuts["a"])[:, 1].sum()


def decided_by_a_bayes_rule(seed, **sure):
    options = {"costs": "fp=2,fn=loss,reject=0.1", "require": "reject_rate<=0.2", "calibration": "none"}
    return np.mean(minrisk.solve(scored(3000, seed), **ON_A, **options, **sure).decide(NEW) != "reject")


def unasked_by_a_chain(seed, guarantee):
    """This is the procedure of `route`, which would also run it on every fold."""
    models = tuple(Model(name, f"{name}_correct", f"{name}_conf", price) for name, price in PRICES.items())
    goal = Goal.parse("spend<=0.03", "accuracy", guarantee=guarantee)
    rows = Rows({name: x.astype(float) for name, x in answers(3000, seed).items()}, np.zeros(3000, int))
    rule = Procedure(ModelChains.of(models, read_costs("error=1"), False), goal).solve(rows).rule
    return np.mean(LOG["small_conf"] >= rule.stages[0].cuts[0])


# A true rate under a policy fitted on a sample; its floor; how far above that it may be on average; the
# promised confidence; and the number of samples.
PROMISES = [
    (recall, 0.9, 0.04, 0.95, 400),
    (precision, 0.4, 0.07, 0.8, 100),
    (decided_by_a_band, 0.8, 0.05, 0.8, 100),
    (unasked_by_a_cascade, 0.8, 0.05, 0.8, 100),
    (decided_by_a_bayes_rule, 0.8, 0.05, 0.8, 100),
    (unasked_by_a_chain, 0.8, 0.05, 0.8, 100),
]


def as_often_as_promised(held, chance):
    """Allow for the simulation's own error: two of its standard errors."""
    return np.mean(held) >= chance - 2 * np.sqrt(chance * (1 - chance) / len(held))


@pytest.mark.simulation
@pytest.mark.parametrize(("rate", "floor", "waste", "chance", "runs"), PROMISES)
def test_a_promise_holds_and_wastes_little(rate, floor, waste, chance, runs):
    found = np.array([rate(seed, guarantee=chance) for seed in range(runs)])
    assert as_often_as_promised(found >= floor, chance)
    assert found.mean() < floor + waste


@pytest.mark.simulation
@pytest.mark.parametrize(("rate", "floor", "waste", "chance", "runs"), PROMISES)
def test_the_same_samples_expose_an_error_rate_three_times_too_high(rate, floor, waste, chance, runs):
    held = [rate(seed, guarantee=1 - 3 * (1 - chance)) >= floor for seed in range(runs)]
    assert not as_often_as_promised(held, chance)


@pytest.mark.simulation
def test_a_promise_holds_for_groups_of_copies_where_treating_them_as_rows_would_not():
    assert as_often_as_promised([recall_in_groups(seed, guarantee=0.9) >= 0.7 for seed in range(100)], 0.9)
    assert not as_often_as_promised(
        [recall_in_groups(s, guarantee=0.9, group=None) >= 0.7 for s in range(100)], 0.9
    )


@pytest.mark.simulation
def test_without_a_guarantee_a_cap_is_a_toss_up():
    assert np.mean([decided_by_a_band(seed) >= 0.8 for seed in range(50)]) < 0.7


def test_the_order_of_the_rows_plays_no_part(data):
    rows = pl.read_csv(data / "rain_validation.csv")
    options = {"costs": "fp=1,fn=10,reject=0.3", "require": "reject_rate<=0.2", "guarantee": 0.9}
    forward, backward = (
        minrisk.solve(t, label="rain", score="full", **options) for t in (rows, rows.reverse())
    )
    assert forward == backward


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "recall>=0.99"}, "needs at least 299 positive rows"),
        ({"require": "recall>=1"}, "very end of its range"),
        ({"require": "recall>=0.5", "weight": "w"}, "unequal weights"),
        ({"require": "spend<=1", "then": {"b": "loss"}}, "price comes from a column"),
        ({}, "needs something to guarantee"),
    ],
)
def test_what_cannot_be_promised_is_refused_by_name(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.solve(scored(200), **ON_A, costs="fp=1,fn=1", guarantee=0.95, **options)


@pytest.mark.simulation
def test_a_promise_holds_for_the_cheapest_of_several_models_only_if_they_share_the_risk(monkeypatch):
    terms = minrisk.Policy.from_cuts(0.5, costs="fp=1,fn=1")._terms
    names = tuple("abcdef")
    union = Union(terms, names, {(name,): Cuts(terms, (name,), believes=False) for name in names})

    def held(seed):
        random, y = np.random.default_rng(seed), np.arange(400) % 2
        rows = Rows({name: random.normal(y) for name in names}, y)
        rule = Procedure(union, Goal.parse("recall>=0.8", guarantee=0.8)).solve(rows).rule
        return ndtr(1 - rule.stages[0].cuts[0]) >= 0.8

    assert as_often_as_promised([held(seed) for seed in range(150)], 0.8)
    monkeypatch.setattr(Union, "choices", 1)
    assert not as_often_as_promised([held(seed) for seed in range(150)], 0.8)
