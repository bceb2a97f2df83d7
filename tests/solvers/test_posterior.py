import numpy as np
import pytest
from scipy.special import expit, logit

import minrisk
from tests.simulated import scored, true_rates

COSTS, MATRIX = "fp=1,fn=5", np.array([[0, 1], [5, 0]])
BAND, BAND_MATRIX = "fp=1,fn=5,reject=0.5", np.array([[0, 0.5, 1], [5, 0.5, 0]])


@pytest.mark.simulation
@pytest.mark.parametrize(
    ("costs", "matrix", "best"), [(COSTS, MATRIX, [1 / 6]), (BAND, BAND_MATRIX, [0.1, 0.5])]
)
def test_it_regrets_less_than_the_exact_optimum_on_a_miscalibrated_score(costs, matrix, best):
    regret = {"posterior": 0, "empirical": 0}
    for seed in range(60):
        table = scored(200, seed)
        for method in regret:
            policy = minrisk.solve(label=table["y"], score=table["a"] ** 2, costs=costs, method=method)
            cuts = np.sqrt(np.clip(policy.cuts["score"], 0, 1))
            regret[method] += ((true_rates(cuts) - true_rates(best)) * matrix).sum()
    assert regret["posterior"] < 0.7 * regret["empirical"]


@pytest.mark.parametrize(
    "rate",
    [
        lambda s: s**3,
        lambda s: (0.02 + 0.5 * s + 0.12 * np.sin(25 * s)).clip(0, 1),
        lambda s: np.where(s < 0.37, 0.12, 0.22),
        lambda s: expit(logit(s) / 8 - 1.5),
    ],
    ids=["miscalibrated", "bumpy", "a step", "saturated"],
)
@pytest.mark.parametrize("digits", [1, 12], ids=["discrete", "continuous"])
def test_it_converges_whatever_the_shape_of_the_score(rate, digits):
    random = np.random.default_rng(0)
    score = np.sort(random.random(200_000).round(digits).clip(1e-9, 1 - 1e-9))
    policy = minrisk.solve(label=random.random(len(score)) < rate(score), score=score, costs=COSTS)
    cost = (1 - rate(score)).sum() + np.append(0, np.cumsum(6 * rate(score) - 1))
    assert cost[np.searchsorted(score, policy.cuts["score"][0])] < 1.004 * cost.min()


def test_it_stays_sensible_with_one_class_one_positive_or_a_clean_split():
    score = np.linspace(0.01, 0.99, 50)
    assert set(minrisk.solve(label=[0] * 50, score=score, costs=COSTS).decide(score)) == {"negative"}
    assert set(minrisk.solve(label=[1] * 50, score=score, costs=COSTS).decide(score)) == {"positive"}
    assert minrisk.solve(label=score > 0.5, score=score, costs=COSTS).cuts == {"score": (0.5,)}
    with pytest.warns(minrisk.MinriskWarning, match="only 1 positive row: too few"):
        assert minrisk.solve(label=np.arange(50) == 45, score=score, costs=COSTS).cuts["score"][0] > 0.5


def test_a_free_mistake_is_made_freely():
    table = scored(300)
    policy = minrisk.solve(table, label="y", score="a", costs="fp=0,fn=1")
    assert set(policy.decide(table)[table["y"] == 1]) == {"positive"}


def test_row_order_the_scale_of_weights_and_weightless_rows_change_nothing():
    table = scored(400)
    more = {name: np.append(values, values[:50])[::-1] for name, values in table.items()}
    more["w"] = 1000 * more["w"] * (np.arange(450) >= 50)
    options = {"label": "y", "score": "a", "then": {"b": 0.1}, "weight": "w", "costs": COSTS}
    assert minrisk.solve(more, **options) == minrisk.solve(table, **options)
