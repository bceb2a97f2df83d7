"""A guaranteed policy is the same whatever the order of the rows, and the names of their groups."""

import numpy as np
import pytest

import minrisk
from tests.simulated import answers, classes, scored

ON_A = {"label": "y", "score": "a"}
CAPPED = {"require": "reject_rate<=0.3", "guarantee": 0.8}
PRICES = {"small": 0.01, "large": 0.1}


def chain(table, **options):
    return minrisk.route(table, prices=PRICES, method="empirical", **options).policy


FAMILIES = {
    "threshold": (scored, minrisk.solve, ON_A | {"costs": "fp=1,fn=1", "require": "recall>=0.7"}),
    "precision": (scored, minrisk.solve, ON_A | {"costs": "fp=1,fn=9", "require": "precision>=0.3"}),
    "band": (scored, minrisk.solve, ON_A | CAPPED | {"costs": "fp=1,fn=3,reject=0.1"}),
    "cascade": (
        scored,
        minrisk.solve,
        ON_A | {"costs": "fp=1,fn=3", "then": {"b": 0.02}, "require": "spend<=0.006"},
    ),
    "by row": (scored, minrisk.solve, ON_A | CAPPED | {"costs": "fp=2,fn=loss,reject=0.1"}),
    "classes": (
        classes,
        minrisk.solve,
        CAPPED | {"label": "y", "proba": "p_*", "costs": "error=1,reject=0.1"},
    ),
    "chain": (answers, chain, {"maximize": "accuracy", "require": "spend<=0.05"}),
}


def decisions_in_three_orders(table, fit, **options):
    rows = len(next(iter(table.values())))
    orders = np.arange(rows), np.arange(rows)[::-1], np.random.default_rng(0).permutation(rows)
    policies = [fit({name: values[order] for name, values in table.items()}, **options) for order in orders]
    return [policy.decide(table).tolist() for policy in policies]


@pytest.mark.sampled(stride=7)
@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("digits", "group"), [(9, None), (1, None), (1, "id")])
def test_a_guarantee_does_not_depend_on_the_order_of_the_rows(family, digits, group):
    simulate, fit, options = FAMILIES[family]
    table = {
        name: values.round(digits + (family == "classes")) if values.dtype == float else values
        for name, values in simulate(1200).items()
    }
    if "loss" in table:
        table["loss"] = np.ceil(table["loss"] / 8 + 0.01) * 8
    table["id"] = np.random.default_rng(1).permutation(1200) // 2
    first, *others = decisions_in_three_orders(table, fit, **options | {"guarantee": 0.8, "group": group})
    assert len(set(first)) > 1
    assert others == [first, first]


@pytest.mark.parametrize("group", [None, "id"])
def test_the_choice_of_calibration_does_not_depend_on_the_order_of_tied_rows(group):
    random = np.random.default_rng(0)
    logits = random.normal(0, 1, (4, 400)).round()
    table = {f"z_{at}": column for at, column in enumerate(logits)} | {"id": np.arange(400) // 2}
    table["y"] = (logits + random.gumbel(size=logits.shape)).argmax(axis=0)
    losses = []
    for order in (np.arange(400), np.arange(400)[::-1]):
        rows = {name: values[order] for name, values in table.items()}
        fit = minrisk.fit(rows, label="y", proba="z_*", logits=True, costs="error=1", group=group)
        losses.append(fit.details["calibration"]["log_loss"])
    assert losses[0] == pytest.approx(losses[1], rel=1e-9)
