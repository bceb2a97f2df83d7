import numpy as np
import pytest
from scipy.special import expit, logit

import minrisk
from tests.simulated import classes, scored

ON_A = {"label": "y", "score": "a"}
LOANS = {"label": "default", "score": "risk", "costs": "fn=0.75*credit_line,fp=lost_profit,reject=30"}
LAST_AT_100 = {y: {a: 0 if a == y else 100 if y == 3 else 1 for a in range(4)} for y in range(4)}


def test_a_review_team_of_ten_percent_on_the_loans(data):
    fit = minrisk.fit(data / "loans_validation.csv", **LOANS, require="reject_rate<=0.1")
    tested = minrisk.evaluate(fit.policy, data / "loans_test.csv")
    assert (fit.shares["reject"] <= 0.1, tested.shares["reject"] <= 0.11, tested.cost.test.mean <= 34.5) == (
        True,
    ) * 3
    surcharge = max(map(max, fit.policy.to_dict()["rule"]["surcharges"]))
    assert fit.details["capacity"]["worth"] == pytest.approx(surcharge, rel=0.1)


@pytest.mark.parametrize(
    ("costs", "before", "after"), [("error=1,reject=0.1", 0.105628, 0.1), (LAST_AT_100, 0.674219, 0.67)]
)
def test_calibration_lowers_the_held_out_cost_on_iemocap(data, costs, before, after):
    fit = minrisk.fit(
        data / "iemocap_wav2vec_pt.csv", label="label", proba="logit_*", logits=True, costs=costs
    )
    assert fit.baselines["uncalibrated"].cost.mean == pytest.approx(before, abs=1e-6)
    assert fit.cost.held_out.mean < after


@pytest.mark.parametrize(
    ("warp", "chosen"), [(lambda p: p, "none"), (lambda p: expit(3 * logit(p) + 1), "logistic")]
)
def test_the_simplest_calibration_that_will_do_is_chosen_and_undoes_the_warp(warp, chosen):
    table = scored(10_000)
    policy = minrisk.solve(table | {"a": warp(table["a"])}, **ON_A, costs="fp=1,fn=3", rule="bayes")
    assert policy.to_dict()["rule"]["calibration"]["name"] == chosen
    assert policy.decide(warp(np.array([0.23, 0.27]))).tolist() == ["negative", "positive"]


@pytest.mark.parametrize("name", ["logistic", "beta", "isotonic"])
def test_each_calibration_nears_the_true_bayes_rule_under_costs_by_row(name):
    table = scored(20_000)
    policy = minrisk.solve(
        warped := table | {"a": table["a"] ** 2}, **ON_A, costs="fp=1,fn=loss", calibration=name
    )
    best = table["a"] * table["loss"] >= 1 - table["a"]
    assert np.mean((policy.decide(warped) == "positive") == best) > 0.96


def test_temperature_finds_how_much_too_sure_a_model_is():
    policy = minrisk.solve(classes(10_000, sharpness=2), label="y", proba="p_*", costs="error=1")
    assert policy.to_dict()["rule"]["calibration"]["coefficients"][0] == pytest.approx(0.5, abs=0.02)


def test_a_prior_moves_the_bayes_threshold_by_the_odds():
    policy = minrisk.solve(
        table := scored(1000, share=0.5), **ON_A, costs="fp=1,fn=1", calibration="none", prior=0.1
    )
    cut = expit(logit(table["y"].mean()) - logit(0.1))
    assert policy.decide([cut - 1e-6, cut + 1e-6]).tolist() == ["negative", "positive"]


def test_under_a_cap_review_goes_to_the_largest_expected_savings():
    options = {"costs": "fp=3,fn=loss,reject=0.1", "calibration": "none", "require": "reject_rate<=0.1"}
    reviewed = minrisk.solve(table := scored(1000), **ON_A, **options).decide(table) == "reject"
    saving = np.minimum(3 * (1 - table["a"]), table["loss"] * table["a"])
    assert set(np.flatnonzero(reviewed)) == set(np.argsort(-saving)[:100])


@pytest.mark.slow
def test_several_requirements_are_met_or_their_conflict_is_named():
    options = {**ON_A, "costs": "fp=3,fn=loss,reject=0.3"}
    met = minrisk.fit(table := scored(1500), **options, require=["reject_rate<=0.05", "recall>=0.8"])
    assert met.shares["reject"] <= 0.05
    assert met.confusion["positive"]["positive"] >= 0.8 * table["y"].sum()
    with pytest.raises(minrisk.InputError, match=r"(?s)recall>=0.95 and precision>=0.9 together.*nearest"):
        minrisk.solve(table, **options, require=["reject_rate<=0.5", "recall>=0.95", "precision>=0.9"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": "fp=1,fn=2*los"}, r'(?s)the cost fn.*no column "los".*Did you mean "loss"'),
        ({}, 'say what each mistake costs, as in costs="fp=1,fn=10"'),
        ({"costs": "fp=1,fn=1/y"}, r"(?s)the cost fn.*non-finite.*row 0"),
        ({"costs": "fp=1,fn=2", "rule": "bayes", "method": "empirical"}, 'rule="bayes" and method= cannot'),
        ({"costs": "fp=1,fn=2", "calibration": "beta", "then": {"b": 1}}, "cannot be combined"),
    ],
)
def test_bad_costs_and_clashing_options_are_named(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.solve(scored(50), **ON_A, **options)
