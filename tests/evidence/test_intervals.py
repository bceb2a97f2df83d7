"""Intervals hold the truth as often as they say, and stay within what is possible."""

import numpy as np
import pytest
from scipy.special import expit, ndtri

import minrisk
from minrisk._core.rows import Rows
from minrisk._evidence.moments import Moments
from minrisk._evidence.stakes import Stakes
from tests.simulated import answers, scored, true_rates

ON_A = {"label": "y", "score": "a"}
SCORES = expit(-2 + 2 * ndtri((np.arange(2000) + 0.5) / 2000))


def skewed(seed, sigma, rows=1000):
    random = np.random.default_rng(seed)
    score = expit(random.normal(-2, 2, rows))
    return {"y": random.random(rows) < score, "a": score, "amount": random.lognormal(0, sigma, rows)}


def held(estimates, truths):
    return np.mean([each.low <= truth <= each.high for each, truth in zip(estimates, truths, strict=False)])


def cost_of_cut(cut, miss):
    return np.where(cut <= SCORES, 1 - SCORES, miss * SCORES).mean()


@pytest.mark.simulation
@pytest.mark.parametrize("is_blind", [False, True])
def test_heavy_amounts_are_allowed_for_even_where_no_mistake_showed_them(is_blind, monkeypatch):
    if is_blind:  # to the stakes of the rows that went well, which must fail
        monkeypatch.setattr(Stakes, "of", lambda *_: None)
    policy = minrisk.Policy.from_cuts(0.12, costs="fp=1,fn=amount", score="a", label="y")
    found = [minrisk.evaluate(policy, skewed(seed, 2)).cost.test for seed in range(400)]
    assert (held(found, [cost_of_cut(0.12, np.exp(2))] * 400) > 0.92) != is_blind


@pytest.mark.simulation
def test_a_fit_of_cuts_on_heavy_amounts_holds_its_true_cost():
    fits = [
        minrisk.fit(skewed(seed, 2, 400), **ON_A, costs="fp=1,fn=amount", rule="cuts", method="empirical")
        for seed in range(80)
    ]
    truths = [cost_of_cut(fit.policy.cuts["a"][0], np.exp(2)) for fit in fits]
    assert held([fit.cost.held_out for fit in fits], truths) >= 0.87


@pytest.mark.simulation
def test_a_rule_by_row_holds_its_true_cost_and_is_not_widened_by_amounts_that_it_declines():
    policy = minrisk.solve(skewed(0, 2), **ON_A, costs="fp=1,fn=amount", calibration="none")
    world = skewed(1, 2, 2_000_000)
    truth = np.minimum(1 - world["a"], world["a"] * world["amount"]).mean()
    found = [minrisk.evaluate(policy, skewed(seed, 2)).cost.test for seed in range(2, 402)]
    assert held(found, [truth] * 400) > 0.92
    needed = np.ptp(np.quantile([each.mean for each in found], [0.025, 0.975]))
    assert np.median([each.high - each.low for each in found]) < 1.2 * needed


@pytest.mark.simulation
def test_heavy_weights_are_allowed_for():
    policy = minrisk.Policy.from_cuts(1 / 6, costs="fp=1,fn=5", score="a", label="y")
    found = [minrisk.evaluate(policy, skewed(seed, 2), weight="amount").cost.test for seed in range(400)]
    assert held(found, [cost_of_cut(1 / 6, 5)] * 400) > 0.9


def test_weights_that_follow_the_outcome_alone_are_no_tail():
    table = scored(1000)
    policy, weight = minrisk.solve(table, **ON_A, costs="fp=1,fn=5"), np.where(table["y"], 1, 20.0)
    noisy = weight * np.random.default_rng(0).uniform(0.99, 1.01, 1000)
    plain, uneven = (
        minrisk.evaluate(policy, table | {"w": w}, weight="w").cost.test for w in (weight, noisy)
    )
    assert uneven.high - uneven.low == pytest.approx(plain.high - plain.low, rel=0.05)


def test_two_groups_give_a_possible_interval_and_a_warning(data):
    options = {"label": "suicide", "score": "dsi", "costs": "fp=1,fn=10", "group": "gender"}
    fit = minrisk.fit(data / "suicide.csv", **options)
    judged = minrisk.evaluate(fit.policy, data / "suicide.csv", group="gender")
    chosen = minrisk.select(data / "suicide.csv", **options)
    for cost, result in (
        (fit.cost.held_out, fit),
        (judged.cost.test, judged),
        (chosen.models["dsi"].cost.held_out, chosen),
    ):
        assert 0 <= cost.low < cost.mean < cost.high <= 10
        assert "only 2 groups" in " ".join(result.warnings)
    assert all(-10 <= each.saving.low < each.saving.high <= 10 for each in fit.baselines.values())


@pytest.mark.parametrize("factor", [1e200, 1e-200])
@pytest.mark.parametrize("miss", ["5", "loss"])
def test_costs_too_extreme_to_square_are_refused(factor, miss):
    costs, table = {"fp": factor, "fn": f"{factor}*{miss}"}, scored(300)
    policy = minrisk.Policy.from_cuts(0.2, costs=costs, score="a", label="y")
    for verb in (minrisk.fit, minrisk.select):
        with pytest.raises(minrisk.InputError, match="in another unit"):
            verb(table, **ON_A, costs=costs)
    with pytest.raises(minrisk.InputError, match="in another unit"):
        minrisk.evaluate(policy, table)


@pytest.mark.parametrize("factor", [1e80, 1e-80])
def test_costs_within_the_limit_scale_the_interval(factor):
    plain, scaled = (
        minrisk.fit(scored(300), **ON_A, costs={"fp": x, "fn": f"{x}*loss"}).cost.held_out
        for x in (1, factor)
    )
    assert scaled.scaled(1 / factor).to_dict() == pytest.approx(plain.to_dict())


def true_metric(name, cuts):
    (tn, fp), (fn, tp) = true_rates(cuts)
    recall = tp / (tp + fn)
    return {"youden": recall - fp / (fp + tn), "f1": 2 * tp / (2 * tp + fp + fn), "recall": recall}[name]


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("youden", {"maximize": "youden"}),
        ("f1", {"maximize": "f1"}),
        ("recall", {"costs": "error=1", "require": "recall>=0.95"}),
    ],
)
def test_a_metrics_interval_holds_its_true_value(name, options):
    fits = [minrisk.fit(scored(200, seed), **ON_A, method="empirical", **options) for seed in range(70)]
    found, truths = [f.metrics[name] for f in fits], [true_metric(name, f.policy.cuts["a"]) for f in fits]
    assert held(found, truths) >= 0.9
    errors = [each.mean - truth for each, truth in zip(found, truths, strict=True)]
    assert np.mean([each.high - each.low for each in found]) < 1.5 * 4 * np.std(errors)


def test_a_rate_with_no_miss_has_the_exact_binomial_interval():
    fit = minrisk.fit(
        label=[0] * 960 + [1] * 40, score=[0.1] * 960 + [0.9] * 40, costs="error=1", require="recall>=0.9"
    )
    assert list(fit.metrics["recall"].to_dict().values()) == pytest.approx(
        [1, 0.025 ** (1 / 40), 1], abs=1e-3
    )


def test_the_spend_saved_at_equal_accuracy_is_that_against_the_cheapest_blind_mix():
    log, prices = answers(3000, skills=(0.5, 2.5), names=("small", "large")), {"small": 1, "large": 10}
    found = minrisk.route(log, prices=prices, costs="error=0", require="accuracy>=0.85")
    accuracy, spend = (found.details["held_out"][key].mean for key in ("accuracy", "spend"))
    blind = np.interp(accuracy, [log[f"{name}_correct"].mean() for name in prices], [1, 10])
    saving = found.baselines["random"].saving
    assert 0 < saving.low < saving.mean == pytest.approx(blind - spend)
    assert "Saving against random routing at equal accuracy" in str(found)


def test_a_chain_that_declines_gives_the_accuracy_of_its_answers():
    found = minrisk.route(answers(3000), prices={"small": 0.001, "large": 0.01}, costs="error=1,reject=0.15")
    held = found.details["held_out"]
    answered = held["accuracy"].mean / (1 - found.shares["reject"])
    assert held["accuracy"].high < held["decided_accuracy"].mean == pytest.approx(answered, abs=0.005)
    assert "Accuracy of the answers given" in str(found)


@pytest.mark.simulation
@pytest.mark.parametrize("cuts", [(0.05, 0.12), (0.2, 0.5)])
def test_the_difference_of_two_policies_allows_for_heavy_amounts(cuts):
    a, b = (minrisk.Policy.from_cuts(cut, costs="fp=1,fn=amount", score="a", label="y") for cut in cuts)
    found = [minrisk.compare(skewed(seed, 2), a=a, b=b, resamples=99) for seed in range(300)]
    truth = cost_of_cut(cuts[1], np.exp(2)) - cost_of_cut(cuts[0], np.exp(2))
    assert held([each.difference for each in found], [truth] * 300) > 0.89
    assert np.mean([bool(each.warnings) or held([each.posterior], [truth]) for each in found]) > 0.87


def test_the_skew_of_a_difference_follows_from_the_sums():
    a, b, weight = np.random.default_rng(0).lognormal(size=(3, 50))
    moments, mix = Moments.of([a, b], Rows({}, np.zeros(50, np.int8), weight)), {1: 1.0, 0: -1.0}
    mean, variance = moments.spread(mix)
    third = np.sum((weight * (b - a - mean)) ** 3) / weight.sum() ** 3
    assert moments._variance_slope(mix, variance) == pytest.approx(third / variance)


def test_a_lead_over_a_constant_is_the_metric_less_the_best_constants():
    table = scored(1000)
    f1, youden = (minrisk.fit(table, **ON_A, maximize=name)._found for name in ("f1", "youden"))
    assert f1.leads["best_constant"].value.mean == pytest.approx(2 / (1 + 1 / table["y"].mean()))
    assert youden.leads["best_constant"].lead.to_dict() == pytest.approx(youden.metrics["youden"].to_dict())


@pytest.mark.simulation
def test_the_cost_of_bayes_actions_allows_for_heavy_amounts():
    world = skewed(1, 2, 2_000_000)
    truth = np.minimum(1 - world["a"], world["a"] * world["amount"]).mean()
    policy = minrisk.solve(skewed(0, 2), **ON_A, costs="fp=1,fn=amount", calibration="none")
    found = [
        minrisk.bayes(skewed(seed, 2), **ON_A, costs="fp=1,fn=amount").mean_cost for seed in range(2, 402)
    ]
    assert held(found, [truth] * 400) > 0.92
    assert found[0].to_dict() == pytest.approx(minrisk.evaluate(policy, skewed(2, 2)).cost.test.to_dict())
