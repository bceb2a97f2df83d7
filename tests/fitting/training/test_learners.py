"""The additive model against simulated tables whose true curves are known."""

import subprocess
import sys
import warnings

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import minrisk
from minrisk._fitting.training.features import Feature
from minrisk._fitting.training.learners import LEARNERS, learn
from minrisk._fitting.training.parts import Fold
from minrisk._tables import open_table
from tests.simulated import bent, raw

OPTIONS = {"label": "y", "model": {"m": "*"}, "costs": "fp=1,fn=4"}
BENT, NEW = bent(6000), bent(20_000, seed=1)


@pytest.fixture(scope="module")
def trained():
    return minrisk.train(BENT, **OPTIONS, exclude="p")


def log_odds(found, **columns):
    usual = {"x": 0.0, "size": 1.0, "noise": 0.0, "shop": "web"} | columns
    rows = max(map(np.size, usual.values()))
    table = {name: value if np.ndim(value) else [value] * rows for name, value in usual.items()}
    return logit(found.policy.scores(table)["m"])


def test_the_curves_come_near_the_truth_where_lines_cannot(trained):
    linear = minrisk.train(BENT, **OPTIONS, exclude="p", learner="linear")
    best = log_loss(NEW["y"], NEW["p"])
    ours, straight = (log_loss(NEW["y"], each.policy.scores(NEW)["m"]) - best for each in (trained, linear))
    assert ours < 0.006 < 0.1 < straight
    x = np.linspace(-2, 2, 9)
    assert np.ptp(log_odds(trained, x=x) - 0.8 * x**2) < 0.5
    assert "Cross-validation chose curves." in " ".join(str(trained).split())


def test_the_columns_are_ranked_by_the_decisions_that_they_move(trained):
    moved = trained.influence["m"]
    assert ({*list(moved)[:2]}, list(moved)[2:]) == ({"x", "size"}, ["shop", "noise"])
    rows = pl.DataFrame(BENT | {"shop": list(BENT["shop"])})[trained.predictions("out_of_fold")["row"]]
    unseen = trained.policy.decide(rows.with_columns(shop=pl.lit("average")))
    assert moved["shop"] == pytest.approx((unseen != trained.policy.decide(rows)).mean(), abs=0.002)
    assert trained.chart("columns").to_dict()["concat"][0]["title"]["text"] == next(iter(moved))


@pytest.mark.simulation
def test_straight_lines_are_mostly_chosen_when_they_are_the_truth():
    chosen = [minrisk.train(raw(1000, seed), **OPTIONS)._experiment.bends["m"] for seed in range(10)]
    assert sum(chosen) <= 4


def test_a_gap_has_a_value_of_its_own_only_where_it_tells_something(trained):
    usual, gap = log_odds(trained, size=[1.0, np.nan])
    assert gap - usual == pytest.approx(1.5, abs=0.3)
    blanked = BENT | {"noise": np.where(np.arange(6000) % 5, BENT["noise"], np.nan)}
    assert np.ptp(log_odds(minrisk.train(blanked, **OPTIONS, exclude="p"), noise=[0.0, np.nan])) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("wild", [1e3, -1e9, 1e90])
def test_wild_values_do_not_bend_a_curve(trained, wild):
    spoilt = BENT | {"x": np.where(np.arange(6000) % 100, BENT["x"], wild)}
    found, x = minrisk.train(spoilt, **OPTIONS, exclude="p"), np.linspace(-2, 2, 41)
    assert np.abs(log_odds(found, x=x) - log_odds(trained, x=x)).max() < 0.15


def test_a_curve_is_level_beyond_the_rows_that_it_has_seen(trained):
    assert np.ptp(log_odds(trained, x=[10, 1e6, 1e300])) == 0


def test_a_rare_category_shrinks_and_an_unseen_one_is_the_average_row():
    shop = BENT["shop"].copy()
    shop[:200] = [f"rare {at // 2}" for at in range(200)]
    shop[np.flatnonzero(BENT["y"])[-2:]] = "rare"
    found = minrisk.train(BENT | {"shop": shop}, **OPTIONS, exclude="p", test=NEW)
    web, phone, rare, unseen = log_odds(found, shop=["web", "phone", "rare", "unseen"])
    assert phone - web == pytest.approx(1, abs=0.25)
    assert 0 < rare - unseen < phone - unseen  # though both of its rows are positive
    assert unseen == pytest.approx(log_odds(found, shop=shop).mean(), abs=1e-3)


def test_weights_count_as_a_change_of_the_base_rate(trained):
    weighted = minrisk.train(BENT | {"w": 1 + 3 * BENT["y"]}, **OPTIONS, exclude="p", weight="w")
    shift = logit(weighted.policy.scores(NEW)["m"]) - logit(trained.policy.scores(NEW)["m"])
    assert shift.mean() == pytest.approx(np.log(4), abs=0.1)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("classes", [2, 3])
def test_the_saved_numbers_score_as_the_fitted_regression_does(learner, classes):
    """A fold that is fitted on every row gives scikit-learn's own scores."""
    names, codes = np.unique(BENT["shop"], return_inverse=True)
    features = [
        Feature("x", BENT["x"]),
        Feature("size", BENT["size"]),
        Feature("shop", 1.0 * codes, (*names,)),
    ]
    outcome, every = BENT["y"] + (classes - 2) * (BENT["x"] + BENT["noise"] > 1), np.arange(6000)
    found = learn(LEARNERS[learner], features, outcome, None, [Fold(every, every)])
    assert np.abs(found.model.read(open_table(BENT))[0] - found.held_out).max() < 0.005


def test_no_rows_label_reaches_its_own_score():
    """A model with a weight for every third row learns these coin tosses by heart."""
    random = np.random.default_rng(0)
    table = {"y": random.integers(2, size=1500), "c": [f"c{x}" for x in random.integers(400, size=1500)]}
    found = minrisk.train(table, **OPTIONS | {"costs": "fp=1,fn=1"}, learner="linear")
    seen, unseen = (
        minrisk.curves(found.predictions(part), label="y", score="m").models["m"].auc
        for part in ("train", "out_of_fold")
    )
    assert (seen > 0.75, unseen) == (True, pytest.approx(0.5, abs=0.05))
    assert found.cost.held_out.low < 0.5 < found.cost.held_out.high


@pytest.mark.simulation
def test_the_interval_holds_the_saved_policys_true_cost():
    holds = []
    for seed in range(40):
        found = minrisk.train(bent(400, seed), **OPTIONS, exclude="p")
        true = np.where(found.policy.decide(NEW) == "positive", 1 - NEW["p"], 4 * NEW["p"]).mean()
        holds.append(
            (found.cost.held_out.low <= true <= found.cost.held_out.high, found.cost.held_out.mean - true)
        )
    covered, bias = np.mean(holds, axis=0)
    assert (covered >= 0.875, abs(bias) < 0.03) == (True, True)


def test_a_blend_of_scores_costs_less_than_the_best_of_them():
    random = np.random.default_rng(0)
    y = 1 * (random.random(12_000) < 0.3)
    table = pl.DataFrame(
        {"y": y} | {name: expit(random.normal(y)) ** power for power, name in enumerate("abc", 1)}
    )
    options = {"label": "y", "costs": "fp=1,fn=2", "test": table[2000:]}
    blended = minrisk.train(table[:2000], model={"m": "*"}, **options).cost.test
    picked = minrisk.select(table[:2000], score=[*"abc"], **options)
    assert blended.high < picked.models[picked.best].cost.test.low


def patch_fit_to_warn(monkeypatch, category):
    fit = LogisticRegression.fit

    def warn_and_fit(*arguments):
        warnings.warn("from the solver", category, stacklevel=1)
        return fit(*arguments)

    monkeypatch.setattr(LogisticRegression, "fit", warn_and_fit)


@pytest.mark.parametrize("category", [DeprecationWarning, FutureWarning])
def test_train_deprecation_in_solver_reaches_caller(monkeypatch, category):
    patch_fit_to_warn(monkeypatch, category)
    with pytest.warns(category, match="from the solver"):
        minrisk.train(raw(300), **OPTIONS, learner="linear")


def test_train_convergence_warning_is_reported_in_result_only(monkeypatch):
    expected = minrisk.train(raw(300), **OPTIONS, learner="linear").warnings
    patch_fit_to_warn(monkeypatch, ConvergenceWarning)
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        result = minrisk.train(raw(300), **OPTIONS, learner="linear")
    (added,) = {*result.warnings} - {*expected}
    assert "converge" in added


@pytest.mark.slow
def test_train_in_new_process_limits_lazily_loaded_thread_pools():
    code = """
import minrisk, threadpoolctl
from minrisk._fitting.training.learners import Linear

def get_solver_options(*_):
    pools = threadpoolctl.threadpool_info()
    thread_counts.update(pool["num_threads"] for pool in pools if pool["user_api"] == "blas")
    return {}

thread_counts, Linear.solver = set(), get_solver_options
table = {"x": range(200), "y": [0, 1] * 100}
minrisk.train(table, label="y", model={"m": "x"}, costs="error=1", learner="linear")
print(*thread_counts)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1"]
