"""A warning fires on its fault, says what to do, and stays silent on ordinary rows."""

import numpy as np
import pytest

import minrisk
from tests.simulated import answers, classes, scored

ON_A = {"label": "y", "score": "a"}
PRICES = {"small": 0.001, "medium": 0.01, "large": 0.05}


def said(result):
    return " ".join(result.warnings)


LEAKS = {
    "only on positives": lambda t: t["loss"] * t["y"],
    "on some positives": lambda t: t["loss"] * t["y"] * (t["w"] > 1),
    "far larger on positives": lambda t: t["w"] / 10 + (1 + t["loss"]) * t["y"],
    "and a few fees": lambda t: np.where(t["y"], t["loss"] * (t["w"] > 1), np.arange(len(t["y"])) % 50 == 0),
    "only on negatives": lambda t: t["loss"] * (1 - t["y"]),
}


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("leak", LEAKS)
def test_a_cost_that_gives_the_outcome_away_is_named_where_the_rule_reads_it(leak):
    table, costs = scored(2000), "fp=1,fn=2*amount"
    table["amount"] = LEAKS[leak](table)
    fit = minrisk.fit(table, **ON_A, costs=costs)
    others = (
        minrisk.evaluate(fit.policy, table),
        minrisk.select(table, **ON_A, costs=costs),
        minrisk.bayes(table, **ON_A, costs=costs),
    )
    assert all('"amount", which gives the outcome away' in said(result) for result in (fit, *others))
    assert "outcome away" not in said(minrisk.fit(table, **ON_A, costs=costs, rule="cuts"))


def test_the_losses_on_the_loans_give_their_defaults_away(data):
    loans = np.genfromtxt(data / "loans_validation.csv", delimiter=",", names=True)
    table = {name: loans[name] for name in loans.dtype.names}
    table["loss"] = 0.75 * table["credit_line"] * table["default"]
    with pytest.warns(minrisk.MinriskWarning) as caught:
        minrisk.solve(table, label="default", score="risk", costs="fn=loss,fp=lost_profit")
    assert [str(each.message)[:21] for each in caught if "away" in str(each.message)] == [
        'The rule reads "loss"'
    ]


def test_columns_that_give_the_outcome_away_only_together_are_named():
    table = scored(2000)
    table["repaid"] = table["loss"] * (1 - 0.5 * table["y"])
    assert '"loss-repaid", which gives' in said(minrisk.fit(table, **ON_A, costs="fp=1,fn=loss-repaid"))


def test_a_tier_that_is_rare_under_one_outcome_gives_nothing_away():
    table = scored(4000)
    table["value"] = 1 + (np.random.default_rng(5).random(4000) < np.where(table["y"], 0.025, 0.33))
    assert "outcome away" not in said(minrisk.fit(table, **ON_A, costs="fp=1,fn=value"))


def test_a_rival_that_reads_the_outcome_is_not_recommended():
    table, costs = scored(2000), "fp=1,fn=loss"
    table["lost"] = table["loss"] * table["y"]
    leaky = minrisk.fit(table, **ON_A, costs="fp=1,fn=lost").policy
    fit = minrisk.fit(table, **ON_A, costs=costs, current=leaky)
    assert fit.baselines["current"].saving.high < 0
    assert [text[:29] for text in fit.warnings] == ['The current rule reads "lost"']
    compared = minrisk.compare(table, a=fit.policy, b=leaky, costs=costs, resamples=99)
    assert 'B reads "lost"' in said(compared)
    assert "the outcome is given away to B" in repr(compared).splitlines()[0]


def test_an_action_that_no_row_takes_is_named_and_gives_no_saving():
    fit = minrisk.fit(scored(2000), **ON_A, costs="fp=1,fn=loss,reject=2")
    assert '"reject" is not worth using' in said(fit)
    assert "Saving against the same rule without" not in str(fit)


def test_a_chain_that_declines_everything_says_so_and_is_not_set_against_a_dearer_mix():
    found = minrisk.route(answers(1000), prices=PRICES, costs="error=1,reject=0.0005")
    assert "declines every question" in said(found)
    assert found.details["held_out"]["gain_over_random"].mean == 0
    assert found.baselines["random"].cost.mean == pytest.approx(0.0005)


def test_a_price_that_gives_the_outcome_away_is_named():
    table, log = scored(1000), answers(1000)
    table["fee"], log["fee"] = 0.1 * table["y"], 0.05 * log["large_correct"]
    cascade = minrisk.fit(table, **ON_A, then={"b": "fee"}, costs="fp=1,fn=5")
    chain = minrisk.route(log, prices=PRICES | {"large": "fee"}, costs="error=1")
    assert all('price column "fee" gives the outcome away' in said(each) for each in (cascade, chain))


def test_a_guessing_model_is_at_chance_and_a_shuffled_one_misaligned():
    log, random = answers(2000), np.random.default_rng(1)
    guessed = log | {"small_correct": (random.random(2000) < 0.25) * 1}
    text = said(minrisk.route(guessed, prices=PRICES))
    assert '"small" seems to be at chance' in text
    assert "misaligned" not in text
    order = random.permutation(2000)
    text = said(
        minrisk.route(log | {name: log[name][order] for name in log if "small" in name}, prices=PRICES)
    )
    assert "misaligned" in text
    assert "chance" not in text


@pytest.mark.slow
def test_a_policy_that_loses_to_a_constant_action_or_to_no_calibration_names_the_better_rule():
    seen = set()
    for seed in range(12):
        table = scored(150, seed, gaps=(0.2, 1))
        for fit in (
            minrisk.fit(table, **ON_A, costs="fp=1,fn=3", method="empirical"),
            minrisk.fit(table, label="y", score="b", costs="fp=1,fn=3", calibration="isotonic"),
        ):
            for name in fit.baselines.keys() & {"best_constant", "uncalibrated"}:
                if fit.baselines[name].saving.mean < 0:
                    assert "did better than this policy" in said(fit) or "to every row" in said(fit)
                    seen |= {name} if f"{fit.baselines[name].description} did better" in said(fit) else set()
    assert seen == {"best_constant", "uncalibrated"}


def test_one_row_that_outweighs_the_rest_is_named():
    table = scored(1000)
    table["loss"][7] = 1e5
    assert 'largest values of "loss"' in said(minrisk.fit(table, **ON_A, costs="fp=1,fn=loss", rule="cuts"))
    assert "largest weights" in said(minrisk.fit(table, **ON_A, costs="fp=1,fn=5", weight="loss"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_ordinary_rows_earn_no_warning(seed):
    table = scored(3000, seed) | {"id": np.arange(3000) // 30}
    table["loss"] *= 1 + table["y"]
    results = [
        minrisk.fit(table, **ON_A, **options)
        for options in (
            {"costs": "error=1"},
            {"costs": "fp=1,fn=loss"},
            {"costs": "fp=1,fn=5,reject=0.3", "weight": "w", "group": "id"},
            {"costs": "fp=1,fn=5", "then": {"b": "0.01*loss"}},
            {"maximize": "f1"},
        )
    ]
    results += [minrisk.fit(classes(2000, seed), label="y", proba="p_*", costs="error=1,reject=0.3")]
    results += [minrisk.route(answers(3000, seed), prices={"small": 0.002, "large": 0.15}, costs="error=1")]
    assert [result.warnings for result in results] == [()] * len(results)
