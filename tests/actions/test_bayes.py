import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import minrisk

DRAWS = np.random.default_rng(0).lognormal(size=(4, 101))


@pytest.mark.parametrize(
    ("name", "size", "expected"),
    [
        ("cifar10_resnet20", 10, (0.074, 0.2457, 0.04058, 0.082, 0.273)),
        ("iemocap_wav2vec_pt", 4, (0.348621, 0.674219, 0.105628, 0.504, 0.839)),
    ],
)
def test_the_published_costs_of_softmax_decisions(data, name, size, expected):
    dear = {y: {a: 0 if a == y else 100 if y == size - 1 else 1 for a in range(size)} for y in range(size)}
    plain, skewed, rejecting = (
        minrisk.bayes(data / f"{name}.csv", proba="logit_*", logits=True, label="label", **loss)
        for loss in ({"loss": "zero_one"}, {"costs": dear}, {"loss": "zero_one:reject=0.1"})
    )
    assert [found.mean_cost.mean for found in (plain, skewed, rejecting)] == pytest.approx(
        expected[:3], abs=1e-6
    )
    assert [found.mean_cost.mean / found.best_constant.cost for found in (plain, skewed)] == pytest.approx(
        expected[3:], abs=6e-4
    )


def test_the_german_credit_figures(data):
    given = {
        "table": data / "german_credit_test_scores.csv",
        "label": "class",
        "score": "p_bad",
        "positive": "bad",
        "costs": "fp=1,fn=5",
    }
    totals = [minrisk.bayes(**given, threshold=0.5).cost.sum(), minrisk.bayes(**given).cost.sum()]
    assert [*totals, 250 * minrisk.fit(**given, method="empirical").cost.fitted.mean] == pytest.approx(
        [209, 136, 129]
    )


def test_the_rain_false_discovery_rates_and_the_loans_per_row_rule(data):
    for model, expected in (("simple", (1383, 0.330067, 0.257411)), ("full", (1855, 0.264407, 0.261456))):
        fdr = minrisk.bayes(data / "rain_validation.csv", score=model, label="rain", threshold=0.5).fdr
        assert (fdr.flagged, fdr.posterior, fdr.realised) == pytest.approx(expected, abs=1e-6)
    loans = minrisk.bayes(
        data / "loans_test.csv", score="risk", label="default", costs="fn=0.75*credit_line,fp=lost_profit"
    )
    assert loans.mean_cost.mean == pytest.approx(54.3, abs=0.05)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=12), st.sampled_from([0, 0.05, 0.3]))
def test_the_discoveries_are_the_largest_set_within_the_rate(twentieths, rate):
    chance = np.array(twentieths) / 20
    sizes = [(chance >= cut).sum() for cut in chance if (1 - chance[chance >= cut]).mean() <= rate + 1e-12]
    assert (minrisk.bayes(score=chance, fdr=rate).action == "positive").sum() == max(sizes, default=0)


@given(st.integers(2, 5), st.integers(2, 5), st.integers(0, 999))
def test_actions_margins_and_the_value_of_information_agree_with_the_definitions(outcomes, actions, seed):
    random = np.random.default_rng(seed)
    chances, matrix = random.dirichlet(np.ones(outcomes), 7), random.normal(size=(outcomes, actions))
    found = minrisk.bayes(
        proba=chances, costs={y: {f"a{a}": x for a, x in enumerate(row)} for y, row in enumerate(matrix)}
    )
    least, second = np.sort(chances @ matrix)[:, :2].T
    assert found.action.tolist() == [f"a{a}" for a in (chances @ matrix).argmin(axis=1)]
    assert np.allclose([found.expected_cost, found.margin], [least, second - least])
    assert np.allclose(found.value_of_information, least - chances @ matrix.min(axis=1))


def test_chows_rule_rejects_below_one_less_the_cost():
    chances = np.random.default_rng(0).dirichlet(np.ones(4), 500)
    assert (
        (minrisk.bayes(proba=chances, loss="zero_one:reject=0.4").action == "reject")
        == (chances.max(axis=1) < 0.6)
    ).all()


@pytest.mark.parametrize(
    ("loss", "level", "function"),
    [
        ("l2", None, lambda y, a: (y - a) ** 2),
        ("l1", 0.5, lambda y, a: abs(y - a)),
        ("linear:over=1,under=3", 0.75, lambda y, a: max(a - y, 3 * (y - a))),
    ],
)
def test_mean_median_and_quantile_are_recovered(loss, level, function):
    expected = (
        DRAWS.mean(axis=1) if level is None else np.quantile(DRAWS, level, axis=1, method="inverted_cdf")
    )
    for given_loss in (loss, function):
        assert np.allclose(minrisk.bayes(samples=DRAWS, loss=given_loss).action, expected, atol=1e-5)
    belief = stats.gamma([2, 5], scale=3)
    found = minrisk.bayes(distribution=belief, loss=loss)
    assert np.allclose(found.action, belief.mean() if level is None else belief.ppf(level))
    assert found.expected_cost[0] == pytest.approx(
        stats.gamma(2, scale=3).expect(lambda y: function(y, found.action[0])), rel=1e-5
    )


def test_a_weight_on_a_draw_equals_repeating_it():
    weighted = minrisk.bayes(samples=[[1, 5, 9]], sample_weights=[[1, 1, 3]], loss="l1")
    assert weighted.action == minrisk.bayes(samples=[[1, 5, 9, 9, 9]], loss="l1").action == 9


@pytest.mark.parametrize("loss", ["zero_one:tolerance=0.5", lambda y, a: 1 - np.exp(-((y - a) ** 2))])
def test_the_search_does_not_stop_at_the_lesser_of_two_peaks(loss):
    draws = np.concatenate([np.linspace(-3, 3, 600), np.linspace(19.9, 20.1, 400)])
    assert minrisk.bayes(samples=[draws], loss=loss).action[0] == pytest.approx(20, abs=0.1)


def test_a_set_or_a_range_limits_the_action_and_predictions_are_scored():
    assert minrisk.bayes(samples=[[8, 9, 13]], loss="l2", actions=[0, 12, 24]).action == 12
    assert minrisk.bayes(samples=[[8, 9, 13]], loss="l2", bounds=(0, 5)).action == 5
    assert minrisk.bayes(predicted=[1, 5], label=[2, 2], loss="linear:over=1,under=3").cost.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([[0.5, 0.5], [-0.1, 0.9]], {}, '"p_a" has 1 negative value, on row 1'),
        ([[0.5, 0.5], [0.5, 0.2]], {}, "(?s)wrong sum, on row 1.*sum to 1"),
        ([[2.0, 3.5]], {}, "logits=True"),
        ([[0.5, 0.5]], {"costs": {"a": {"x": 0}, "c": {"x": 1}}}, 'no row for "b"'),
    ],
)
def test_bad_probabilities_are_named_by_column_or_row(rows, options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.bayes(
            pl.DataFrame(rows, ["p_a", "p_b"], orient="row"), proba="p_*", **options or {"loss": "zero_one"}
        )


def test_rounded_probabilities_are_fine():
    assert minrisk.bayes(proba=[[0.33, 0.33, 0.33], [0.17, 0.17, 0.67]], loss="zero_one").action[1] == "2"


def test_the_log_loss_estimate_of_a_rate_is_its_posterior_mean():
    found = minrisk.estimate([1, 1, 1, 0], model="bernoulli", prior=(2, 5), loss="log")
    assert (found.rule, found.plug_in) == pytest.approx((5 / 11, 4 / 9))
    searched = minrisk.estimate(
        [1, 1, 1, 0],
        model="bernoulli",
        prior=(2, 5),
        bounds=(0, 1),
        risk=lambda p, q: -p * np.log(q) - (1 - p) * np.log(1 - q),
    )
    assert (searched.rule, searched.expected_loss) == pytest.approx(
        (found.rule, found.expected_loss), abs=1e-4
    )
    shares = minrisk.estimate(list("aab"), model="categorical", prior=dict.fromkeys("abc", 1), loss="log")
    assert (shares.rule, shares.plug_in_loss) == (pytest.approx({"a": 3 / 6, "b": 2 / 6, "c": 1 / 6}), np.inf)


@pytest.mark.simulation
def test_the_estimate_beats_plugging_in_on_new_data():
    random, lost = np.random.default_rng(0), np.zeros(2)
    for _ in range(40):
        found = minrisk.estimate(random.normal(size=5), model="normal", loss="linear:over=1,under=19")
        stock = np.array([found.rule, found.plug_in])
        lost += stock + 20 * (stats.norm.pdf(stock) - stock * stats.norm.sf(stock))
    assert lost[0] < 0.95 * lost[1]


@pytest.mark.slow
def test_draws_give_what_the_closed_form_does_and_a_rule_may_have_several_parameters():
    random = np.random.default_rng(0)
    draws = {"mean": random.normal(3, 1, 4000), "sd": np.ones(4000)}
    assert minrisk.estimate(draws=draws, model="normal", loss="linear:over=1,under=3").rule == pytest.approx(
        stats.norm(3, 2**0.5).ppf(0.75), abs=0.05
    )
    slopes = random.normal([1, -2], 0.5, (500, 2))
    found = minrisk.estimate(
        draws=slopes, risk=lambda true, rule: np.abs(true - rule).sum(axis=1), bounds=[(-5, 5)] * 2
    )
    assert np.allclose(found.rule, np.median(slopes, axis=0), atol=0.01)
    assert found.to_dict().keys() == {"rule", "expected_loss", "plug_in", "plug_in_loss"}


def test_a_constant_action_that_earns_is_named_when_the_actions_taken_cost_exactly_nothing():
    """No row is flagged, at a cost of 0. Flagging all would earn 10 on half and lose 1 on the rest."""
    found = minrisk.bayes(score=np.full(400, 0.01), label=np.arange(400) % 2, costs="fp=1,fn=0,tp=-10")
    assert (found.mean_cost.mean, found.best_constant.cost) == (0, -4.5)
    assert any('Always taking "positive" would have cost less' in each for each in found.warnings)
