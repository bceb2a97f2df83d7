import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import norm
from sklearn import metrics

import minrisk
from tests.simulated import scored

ROWS = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 6), st.sampled_from([0.5, 1, 3])), min_size=2, max_size=25
)


@pytest.mark.slow
@given(ROWS.filter(lambda rows: len({row[0] for row in rows}) == 2), st.booleans())
def test_curves_agree_with_scikit_learn_under_ties_and_weights(rows, is_weighted):
    y, s, w = np.array(rows).T
    w = w if is_weighted else None
    found = minrisk.curves(label=y, score=s, weight=w)
    model, table = found.models["score"], found.table()
    assert model.auc == pytest.approx(metrics.roc_auc_score(y, s, sample_weight=w))
    assert model.average_precision == pytest.approx(metrics.average_precision_score(y, s, sample_weight=w))
    precision, recall, cuts = metrics.precision_recall_curve(y, s, sample_weight=w)
    assert np.allclose(
        table["threshold", "precision", "recall"].to_numpy()[::-1].T, [cuts, precision[:-1], recall[:-1]]
    )
    assert model.best_f1 == pytest.approx(max(metrics.f1_score(y, s >= cut, sample_weight=w) for cut in cuts))
    assert model.best_accuracy == pytest.approx(
        max(np.average(y == (s >= cut), weights=w) for cut in [*cuts, 99])
    )


def test_the_rain_figures(data):
    models = minrisk.curves(data / "rain_validation.csv", label="rain", score=["simple", "full"]).models
    found = [
        (m.auc, m.average_precision, m.best_f1, m.best_accuracy, m.at[0]["posterior_fdr"], m.at[0]["fdr"])
        for m in models.values()
    ]
    expected = [
        (0.818610, 0.633070, 0.587502, 0.834544, 0.330067, 0.257411),
        (0.884779, 0.720414, 0.653824, 0.853066, 0.264407, 0.261456),
    ]
    assert np.allclose(found, expected, rtol=0, atol=1e-6)


def test_delongs_figures_and_net_benefit_are_the_published_ones(data):
    found = minrisk.curves(
        data / "asah.csv", label="outcome", positive="Poor", score=["wfns", "s100b", "ndka"]
    )
    assert found.models["s100b"].auc == pytest.approx(0.731368563685637)
    assert found.pairs[0].p_two_sided == pytest.approx(0.0271757822291882)
    ndka = found.models["ndka"].auc_interval
    assert (ndka.low, ndka.high) == pytest.approx((0.501245, 0.722671), abs=1e-6)
    at = (
        minrisk.curves(data / "dcurves_df_binary.csv", label="cancer", score="famhistory", at=[0.15, 0.2])
        .models["famhistory"]
        .at
    )
    assert [row["net_benefit"] for row in at] == pytest.approx([0.0105882, 0.0016667], abs=1e-7)


@pytest.mark.simulation
def test_the_auc_interval_and_the_roc_band_hold_the_truth():
    areas, points = [], []
    for seed in range(120):
        found = minrisk.curves(scored(400, seed), label="y", score="a")
        area, band = found.models["a"].auc_interval, found.curve("roc")
        areas.append(area.low <= norm.cdf(1.2 / 2**0.5) <= area.high)
        middle = band.row(int(np.abs(band["fpr"].to_numpy() - 0.2).argmin()), named=True)
        points.append(middle["low"] <= norm.sf(norm.isf(middle["fpr"]) - 1.2) <= middle["high"])
    assert min(np.mean(areas), np.mean(points)) >= 0.9


def test_each_model_wins_over_the_cost_ratios_that_it_is_said_to():
    random = np.random.default_rng(0)
    y = random.integers(2, size=400)
    table = {"y": y, "top": random.normal(2 * y, 1 + 2 * y), "bottom": random.normal(2 * y, 3 - 2 * y)}
    leads = minrisk.curves(table, label="y", score=["top", "bottom"]).cheapest
    assert {lead.models for lead in leads} >= {("top",), ("bottom",)}
    for lead in leads:
        costs = {"fp": 1, "fn": (lead.low + min(lead.high, 2 * lead.low + 1)) / 2}
        least = {
            name: minrisk.fit(table, label="y", score=name, costs=costs, method="empirical").cost.fitted.mean
            for name in ("top", "bottom")
        }
        assert least[lead.models[0]] == pytest.approx(min(least.values()))


def test_one_class_gives_no_auc_and_unequal_columns_are_refused():
    found = minrisk.curves(label=[1, 1], score=[0.2, 0.4])
    assert (found.to_dict()["models"]["score"]["auc"], len(found.warnings)) == (None, 1)
    with pytest.raises(minrisk.InputError, match=r'equally long.*"score"'):
        minrisk.curves(label=[0, 1], score=[0.2])


def test_select_shows_that_close_accuracies_hide_a_wide_gap_in_cost(data):
    given = {
        "table": data / "rain_validation.csv",
        "label": "rain",
        "score": ["simple", "full"],
        "costs": "fp=1,fn=10",
    }
    found = minrisk.select(**given, method="empirical")
    simple, full = found.models["simple"], found.models["full"]
    assert (found.best, found.within_noise) == ("full", ())
    assert [simple.best_accuracy, full.best_accuracy] == pytest.approx([0.835, 0.853], abs=5e-4)
    assert [simple.cost.fitted.mean, full.cost.fitted.mean] == pytest.approx([0.651985, 0.453828], abs=1e-6)
    for change, best in ((-0.001, "full"), (0.001, "simple")):
        priced = minrisk.select(**given, method="empirical", prices={"full": full.break_even_price + change})
        assert (priced.best, len(priced.within_noise)) == (best, 1)


@pytest.mark.simulation
def test_among_equal_models_select_seldom_calls_one_worse():
    false_calls = 0
    for seed in range(runs := 60):
        table = scored(300, seed, gaps=(1.2, 1.2))
        table["c"] = np.random.default_rng([seed, 1]).normal(1.2 * table["y"])
        found = minrisk.select(table, label="y", score=["a", "b", "c"], costs="fp=1,fn=4", method="empirical")
        false_calls += len(found.within_noise) < 2
    assert false_calls / runs <= 0.1
