import numpy as np
import pytest

import minrisk
from tests.simulated import scored, true_rates

ON_A = {"label": "y", "score": "a"}


@pytest.mark.parametrize(
    ("options", "total"),
    [
        ({"score": "simple"}, 7357),
        ({"score": "full"}, 5121),
        ({"score": "simple", "then": {"full": 0.2}}, 6425.4),
        ({"score": "simple", "costs": "fp=1,fn=10,reject=0.3"}, 3251.2),
        ({"score": "full", "costs": "fp=1,fn=10,reject=0.3"}, 2702.3),
    ],
)
def test_the_exact_rain_figures(data, options, total):
    fit = minrisk.fit(
        data / "rain_validation.csv", label="rain", method="empirical", **{"costs": "fp=1,fn=10"} | options
    )
    assert fit.cost.fitted.mean * fit.rows == pytest.approx(total, abs=1e-6)
    assert fit.cost.held_out.mean > fit.cost.fitted.mean


def test_the_textbooks_cuts_cost_what_it_says(data):
    policy = minrisk.Policy.from_cuts(
        [0.03, 0.18], costs="fp=1,fn=10", score="simple", then={"full": 0.2}, then_cut=0.09
    )
    costs = [
        minrisk.evaluate(policy, data / f"rain_{part}.csv", label="rain").cost.test.mean
        for part in ("validation", "test")
    ]
    assert costs == pytest.approx([0.570064, 0.612513], abs=1e-6)


def test_expected_cost_is_the_same_from_counts_and_from_rows():
    counts = {"tn": 70, "fp": 10, "fn": 5, "tp": 15}
    rows = {"label": [0, 0, 1, 1], "action": ["negative", "positive"] * 2, "weight": list(counts.values())}
    for costs, expected in (("fp=1,fn=10", 0.6), ("fp=1,fn=10,tp=1", 0.75)):
        assert minrisk.expected_cost(counts, costs=costs) == pytest.approx(expected)
        assert minrisk.expected_cost(**rows, costs=costs) == pytest.approx(expected)
        assert minrisk.expected_cost(minrisk.confusion_matrix(**rows), costs=costs) == pytest.approx(expected)


@pytest.mark.simulation
@pytest.mark.parametrize("method", ["posterior", "empirical"])
def test_the_intervals_hold_the_true_cost_and_the_true_cut(method):
    costs = cuts = 0
    for seed in range(runs := 150):
        fit = minrisk.fit(scored(200, seed), **ON_A, costs="fp=1,fn=5", method=method)
        truth = (true_rates(fit.policy.cuts["a"]) * [[0, 1], [5, 0]]).sum()
        costs += fit.cost.held_out.low <= truth <= fit.cost.held_out.high
        cuts += all(cut.interval[0] <= 1 / 6 <= cut.interval[1] for cut in fit.details["firmness"])
    assert 0.92 <= costs / runs < 1
    assert cuts / runs >= 0.92


def test_a_mistake_that_no_row_showed_still_widens_the_interval():
    held = minrisk.fit(
        label=[0] * 50 + [1] * 50, score=[0.1] * 50 + [0.9] * 50, costs="fp=1,fn=10"
    ).cost.held_out
    assert (held.mean, held.low, held.high > 0.1) == (0, 0, True)


def test_the_range_near_the_best_cost_ends_where_a_cut_loses_one_percent():
    fit = minrisk.fit(table := scored(3000), **ON_A, costs="fp=1,fn=5", method="empirical")
    cuts = np.sort(table["a"])
    cost = np.array([np.where(table["a"] >= cut, 1 - table["y"], 5 * table["y"]).mean() for cut in cuts])
    near = np.flatnonzero(cost <= 1.01 * cost.min())
    assert np.searchsorted(cuts, fit.details["firmness"][0].near_best).tolist() == [near[0], near[-1]]


def test_groups_are_held_out_whole_and_count_once():
    table = scored(2000)
    copied = {name: values.repeat(9) for name, values in (table | {"id": np.arange(2000)}).items()}
    once, grouped, naive = (
        minrisk.fit(rows, **ON_A, costs="fp=1,fn=5", method="empirical", group=group).cost.held_out
        for rows, group in ((table, None), (copied, "id"), (copied, None))
    )
    assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.25)
    assert naive.high - naive.low < 0.5 * (once.high - once.low)


def test_a_fixed_baseline_costs_what_it_does_and_savings_are_paired():
    fit = minrisk.fit(table := scored(2000), **ON_A, then={"b": 0.1}, costs="fp=1,fn=5", current=0.3)
    assert fit.baselines.keys() == {
        "best_constant",
        "threshold_0.5",
        "most_accurate",
        "alone:a",
        "alone:b",
        "current",
    }
    current = fit.baselines["current"]
    assert current.cost.mean == pytest.approx(
        np.where(table["a"] >= 0.3, 1 - table["y"], 5 * table["y"]).mean()
    )
    assert current.saving.mean == pytest.approx(current.cost.mean - fit.cost.held_out.mean)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"then": {"b": 5}}, '"b" is not worth its price'),
        ({"costs": "fp=1,fn=5,reject=0.99"}, '"reject" is not worth using'),
        ({"positive": 0}, "worse than chance"),
        ({"costs": "fp=1,fn=0,tp=5"}, "may be swapped"),
        ({"costs": "fp=1-y,fn=5"}, "That mistake is free"),
    ],
)
def test_it_says_plainly_what_looks_wrong(options, warning):
    assert warning in " ".join(minrisk.fit(scored(500), **ON_A, **{"costs": "fp=1,fn=5"} | options).warnings)


@pytest.mark.parametrize("options", [{}, {"costs": "fp=1,fn=5,reject=0.2"}, {"then": {"b": 0.05}}], ids=str)
def test_a_prior_is_the_same_as_weighting_the_outcomes(options):
    table, options = scored(1000, share=0.5), {"costs": "fp=1,fn=5", "method": "empirical"} | options
    table["w"] = np.where(table["y"], 0.1 / table["y"].mean(), 0.9 / (1 - table["y"].mean()))
    prior, weighted = (
        minrisk.fit(table, **ON_A, **options, **how) for how in ({"prior": 0.1}, {"weight": "w"})
    )
    assert prior.policy.cuts == weighted.policy.cuts
    assert prior.cost.fitted.mean == pytest.approx(weighted.cost.fitted.mean)


def test_an_imperfect_reviewer_adds_the_cost_of_their_mistakes():
    spelled = {"0": {"no": 0, "review": 0.2 + 0.1, "yes": 1}, "1": {"no": 5, "review": 0.2 + 0.5, "yes": 0}}
    found = minrisk.solve(table := scored(1000), **ON_A, costs="fp=1,fn=5,reject=0.2", reviewer_accuracy=0.9)
    assert found.cuts == minrisk.solve(table, **ON_A, costs=spelled).cuts


def test_drift_is_reported_only_when_the_shares_have_moved():
    policy = minrisk.solve(scored(3000), **ON_A, costs="fp=1,fn=5")
    assert not minrisk.evaluate(policy, scored(3000, 1)).warnings
    shifted = scored(3000, 1, share=0.4)
    assert "drifted" in minrisk.evaluate(policy, shifted).warnings[0]
    with pytest.warns(minrisk.MinriskWarning, match="drifted"):
        minrisk.apply(policy, shifted)
