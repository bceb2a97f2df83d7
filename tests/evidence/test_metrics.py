"""Each metric against the textbook, its interval against a closed form, and aims against brute force."""

import math
from itertools import combinations_with_replacement, product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import minrisk
from minrisk._evidence import rates
from minrisk.sklearn import MinRiskClassifier
from tests.simulated import answers, classes, scored, true_rates
from tests.textbook import OTHERS, RATES, actions_under, coded, metrics_of, table_of

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

ON_A = {"label": "y", "score": "a"}
ROWS = scored(500)
THRESHOLD = minrisk.Policy.from_cuts(0.25, costs="fp=1,fn=3", **ON_A)
BAND = minrisk.Policy.from_cuts([0.15, 0.4], costs="fp=1,fn=3,reject=0.4", **ON_A)


def means(metrics):
    return {name: each.mean for name, each in metrics.items()}


@pytest.mark.parametrize("policy", [THRESHOLD, BAND])
@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"prior": 0.03}])
def test_each_metric_is_the_textbooks(policy, options):
    table = table_of(ROWS["y"], coded(policy.decide(ROWS)), ROWS.get(options.get("weight")))
    if prior := options.get("prior"):
        table = table / table.sum(axis=1, keepdims=True) * [[1 - prior], [prior]]
    assert means(minrisk.evaluate(policy, ROWS, **options).metrics) == pytest.approx(metrics_of(table))


def test_curves_at_a_threshold_say_what_evaluate_does():
    rows = ROWS | {"g": np.arange(500) // 3}
    for options in ({}, {"weight": "w"}, {"prior": 0.03}, {"group": "g"}):
        (at,) = minrisk.curves(rows, **ON_A, at=0.25, **options).models["a"].at
        for name, estimate in minrisk.evaluate(THRESHOLD, rows, **options).metrics.items():
            assert (at[name], vars(at["metrics"][name])) == (
                pytest.approx(estimate.mean),
                pytest.approx(vars(estimate)),
            )


def test_classes_have_the_balanced_accuracy_and_mcc_of_scikit_learn():
    rows = classes(600)
    policy = minrisk.solve(rows, label="y", proba="p_*", costs="error=1,reject=0.4")
    found, said = minrisk.evaluate(policy, rows).metrics, policy.decide(rows).astype(str)
    assert found["mcc"].mean == pytest.approx(sk.matthews_corrcoef(rows["y"], said))
    assert found["balanced_accuracy"].mean == pytest.approx(
        sk.recall_score(rows["y"], said, labels=np.unique(rows["y"]), average="macro")
    )
    assert "recall" not in found


def test_the_clinical_marker(data):
    options = {"label": "suicide", "score": "dsi"}
    youden = minrisk.solve(data / "suicide.csv", **options, maximize="youden", method="empirical")
    found = minrisk.evaluate(youden, data / "suicide.csv").metrics
    assert youden.decide([1, 2]).tolist() == ["negative", "positive"]
    for name, (hits, rows) in {
        "recall": (32, 36),
        "specificity": (428, 496),
        "precision": (32, 100),
        "npv": (428, 432),
    }.items():
        assert tuple(vars(found[name]).values()) == pytest.approx(
            (hits / rows, *binomtest(hits, rows).proportion_ci(method="wilson"))
        )
    reach = math.exp(1.959964 * math.sqrt(1 / 32 - 1 / 36 + 1 / 68 - 1 / 496))
    assert tuple(vars(found["lr_positive"]).values()) == pytest.approx(
        6.48366 * np.array([1, 1 / reach, reach]), rel=1e-6
    )
    assert minrisk.curves(data / "suicide.csv", **options).models["dsi"].auc == pytest.approx(
        0.9238, abs=5e-5
    )

    zones = minrisk.fit(
        data / "suicide.csv",
        **options,
        minimize="reject_rate",
        require=["npv>=0.99", "ppv>=0.55"],
        method="empirical",
    )
    assert zones.policy.decide([1, 2, 4, 5]).tolist() == ["negative", "reject", "reject", "positive"]
    assert zones.details["minimized"] == {"metric": "reject_rate", "fitted": pytest.approx(64 / 532)}
    assert list(zones.details["requirements"]) == ["npv>=0.99", "precision>=0.55"]
    assert "Expected cost" not in str(zones)


def test_a_likelihood_ratio_with_no_false_alarm_is_infinite_and_still_saves(tmp_path):
    rows = {"y": [0] * 40 + [1] * 40, "a": [0.1] * 50 + [0.9] * 30}
    found = minrisk.fit(rows, **ON_A, maximize="lr_positive")
    ratio = found.metrics["lr_positive"]
    assert (ratio.mean, ratio.high, 3 < ratio.low < 10) == (math.inf, math.inf, True)
    assert found.to_dict()["metrics"]["lr_positive"]["mean"] is None
    found.policy.save(tmp_path / "p.json")
    assert not minrisk.evaluate(tmp_path / "p.json", rows).alarms


def coverage(runs, **options):
    """Return, for the worst metric, how often its interval holds the truth."""
    table = true_rates([0.25], share=0.2)
    if prior := options.get("prior"):
        table = table / table.sum(axis=1, keepdims=True) * [[1 - prior], [prior]]
    truth, held = metrics_of(np.column_stack([table, [0, 0]])), []
    for seed in range(runs):
        rows = scored(300, seed)
        if "group" in options:
            rows = {name: values[:150].repeat(3) for name, values in rows.items()} | {
                "g": np.arange(450) // 3
            }
        (at,) = minrisk.curves(rows, **ON_A, at=0.25, **options).models["a"].at
        held.append([x.low - 1e-12 <= truth[name] <= x.high + 1e-12 for name, x in at["metrics"].items()])
    return np.mean(held, axis=0).min()


@pytest.mark.simulation
@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"group": "g"}, {"prior": 0.02}], ids=str)
def test_the_intervals_hold_the_truth_and_would_not_if_they_were_narrower(options, monkeypatch):
    assert coverage(400, **options) >= 0.92
    variance = rates.Rates._variance
    monkeypatch.setattr(rates.Rates, "_variance", lambda *given: variance(*given) / 3)
    assert coverage(100, **options) < 0.85


TABLES = st.lists(
    st.tuples(st.integers(0, 1), st.integers(0, 6), st.integers(0, 3), st.integers(1, 3)),
    min_size=4,
    max_size=25,
)
TABLES = TABLES.filter(lambda rows: len({x[0] for x in rows}) == 2).map(
    lambda rows: dict(zip("yabw", np.array(rows).T, strict=True))
)
FLOOR = st.sampled_from([None, "specificity", "npv", "sensitivity", "ppv", "decided_accuracy", *OTHERS[:-1]])


def every_action(rows, shape):
    if shape != "cascade":
        return [
            actions_under(rows["a"], cuts)
            for cuts in combinations_with_replacement(range(8), 1 + (shape == "band"))
        ]
    ways = product(combinations_with_replacement(range(8), 2), range(5))
    return [
        np.where(actions_under(rows["a"], band) == 2, rows["b"] >= cut, rows["a"] >= band[1])
        for band, cut in ways
    ]


@pytest.mark.slow
@settings(max_examples=400)
@given(
    TABLES,
    st.sampled_from(["threshold", "band", "cascade"]),
    st.sampled_from([None, *RATES, *OTHERS, "mcc"]),
    st.booleans(),
    FLOOR,
)
def test_cuts_reach_the_best_of_any_metric_under_any_floor(rows, shape, aim, is_highest, floor):
    if shape != "band" and aim in ("reject_rate", "decided_accuracy"):
        return
    name, sign = {"sensitivity": "recall", "ppv": "precision"}.get(floor, floor), 1 if is_highest else -1

    def merit(action):
        table = table_of(rows["y"], action, rows["w"])
        found = metrics_of(table)
        if floor and not found[name] >= 0.6 - 1e-9:
            return None
        if not aim:
            return -(table * [[0, 1, 0.4], [2, 0, 0.4]]).sum()
        return (
            (0 if is_highest or aim == "mcc" else -1e9)
            if math.isnan(found[aim])
            else max(sign * found[aim], -1e8)
        )

    options = {"costs": "fp=1,fn=2" + ",reject=0.4" * (shape == "band"), "require": floor and f"{floor}>=0.6"}
    options |= {
        "then": {"b": 0} if shape == "cascade" else None,
        "maximize" if is_highest else "minimize": aim,
    }
    best = max((x for x in map(merit, every_action(rows, shape)) if x is not None), default=None)
    if best is None:
        with pytest.raises(minrisk.InputError, match="no policy meets"):
            minrisk.solve(rows, **ON_A, weight="w", method="empirical", **options)
    elif aim != "mcc" or best >= 0:  # below 0 the search states a bound
        policy = minrisk.solve(rows, **ON_A, weight="w", method="empirical", **options)
        assert merit(coded(policy.decide(rows))) == pytest.approx(best)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("aim", ["mcc", "balanced_accuracy", "lr_positive", "npv"])
def test_many_rows_reach_the_same_best(aim):
    rows = scored(40_000)
    order = rows["y"][np.argsort(-rows["a"])]
    tp, fp = order.cumsum(), (1 - order).cumsum()
    tables = ([[fp[-1] - f, f, 0], [tp[-1] - t, t, 0]] for t, f in zip(tp, fp, strict=True))
    best = max(x[aim] for x in map(metrics_of, tables) if min(x["recall"], x["specificity"]) >= 0.3)
    policy = minrisk.solve(rows, **ON_A, maximize=aim, require=["recall>=0.3", "specificity>=0.3"])
    assert minrisk.evaluate(policy, rows).metrics[aim].mean == pytest.approx(best)


def test_classes_reject_as_few_as_a_cut_on_the_top_probability_does():
    rows = classes(2000)
    policy = minrisk.solve(
        rows,
        label="y",
        proba="p_*",
        calibration="none",
        minimize="reject_rate",
        require="decided_accuracy>=0.85",
    )
    names = np.array(["red", "green", "blue"])
    stated = np.array([rows[f"p_{name}"] for name in names])
    right = (names[stated.argmax(axis=0)] == rows["y"])[np.argsort(-stated.max(axis=0))]
    most = np.flatnonzero(right.cumsum() >= 0.85 * np.arange(1, 2001)).max() + 1
    found = minrisk.evaluate(policy, rows).metrics
    assert found["decided_accuracy"].mean >= 0.85
    assert found["reject_rate"].mean == pytest.approx(1 - most / 2000, abs=0.005)


@pytest.mark.parametrize("aim", ["f1", "mcc", "balanced_accuracy"])
def test_a_bayes_rule_comes_near_the_luckiest_threshold(aim):
    rows = scored(3000)
    exact, bayes = (
        minrisk.evaluate(minrisk.solve(rows, **ON_A, maximize=aim, rule=rule), rows).metrics[aim].mean
        for rule in ("cuts", "bayes")
    )
    assert exact - 0.03 < bayes <= exact


def test_a_chain_spends_least_for_an_accuracy_and_answers_most_for_one():
    log, prices = answers(400, skills=(0.5, 2.5), names=("small", "large")), {"small": 1, "large": 10}
    order = np.argsort(log["small_conf"])
    right = log["small_correct"].sum() + np.append(
        0, (log["large_correct"] - log["small_correct"])[order].cumsum()
    )
    found = minrisk.route(log, prices=prices, minimize="spend", require="accuracy>=0.8", method="empirical")
    assert found.spend == pytest.approx(1 + 10 * np.flatnonzero(right >= 320)[0] / 400)

    found = minrisk.route(
        log, prices={"small": 1}, minimize="reject_rate", require="decided_accuracy>=0.95", method="empirical"
    )
    kept = np.flatnonzero(log["small_correct"][order[::-1]].cumsum() >= 0.95 * np.arange(1, 401)).max() + 1
    assert found.shares["reject"] == pytest.approx(1 - kept / 400)
    assert "over random routing" not in str(found)
    assert not any("random routing" in each for each in found.warnings)

    found = minrisk.route(
        log, prices={"small": 1}, maximize="decided_accuracy", require="reject_rate<=0.5", method="empirical"
    )
    accuracy = (log["small_correct"][order[::-1]].cumsum() / np.arange(1, 401))[199:].max()
    assert found.details["maximized"]["fitted"] == pytest.approx(accuracy)


@pytest.mark.parametrize("group", [None, "g"])
def test_a_guarantee_from_both_sides_in_the_clinicians_words_is_the_same(group):
    rows = scored(3000) | {"g": np.arange(3000) // 2}
    ways = [
        ["recall>=0.6", "fpr<=0.4"],
        ["sensitivity>=0.6", "specificity>=0.6"],
        ["fnr<=0.4", "specificity>=0.6"],
    ]
    first, *others = (
        minrisk.solve(rows, **ON_A, costs="error=1", group=group, require=each, guarantee=0.9)
        for each in ways
    )
    assert others == [first, first]


@pytest.mark.simulation
def test_a_guaranteed_npv_holds_on_new_rows_and_an_unguaranteed_one_does_not():
    def holds(seed, guarantee):
        policy = minrisk.solve(
            scored(4000, seed), **ON_A, costs="error=1", require="npv>=0.92", guarantee=guarantee
        )
        cleared = true_rates(policy.cuts["a"])[:, 0]
        return cleared[0] >= 0.92 * cleared.sum()

    assert np.mean([holds(seed, 0.9) for seed in range(40)]) >= 0.85
    assert np.mean([holds(seed, None) for seed in range(40)]) <= 0.7


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_figures_of_a_probability_are_those_of_scikit_learn(weight):
    rows, weights = ROWS | {"a": ROWS["a"].round(2).clip(0.01)}, ROWS.get(weight, np.ones(500))
    found = minrisk.curves(rows, **ON_A, weight=weight, max_fpr=0.2).models["a"]
    given = {"y_true": rows["y"], "sample_weight": weights}
    bins = np.digitize(rows["a"], np.arange(1, 10) / 10)
    assert found.brier == pytest.approx(sk.brier_score_loss(rows["y"], rows["a"], sample_weight=weights))
    assert found.log_loss == pytest.approx(sk.log_loss(rows["y"], rows["a"], sample_weight=weights))
    assert found.ece == pytest.approx(
        np.abs(np.bincount(bins, weights * (rows["a"] - rows["y"]))).sum() / weights.sum()
    )
    assert found.partial_auc["standardized"] == pytest.approx(
        sk.roc_auc_score(y_score=rows["a"], max_fpr=0.2, **given)
    )
    assert minrisk.curves(rows, **ON_A, weight=weight, max_fpr=1).models["a"].partial_auc[
        "area"
    ] == pytest.approx(found.auc)


def test_a_calibration_is_judged_by_all_three_figures():
    rows = scored(3000)
    rows["a"] = rows["a"] ** 3
    found = minrisk.fit(rows, **ON_A, costs="error=1", rule="bayes").details["calibration"]
    raw = minrisk.curves(rows, **ON_A).models["a"]
    assert (found["brier"]["none"], found["ece"]["none"]) == pytest.approx((raw.brier, raw.ece), rel=0.02)
    assert found["ece"][found["name"]] < raw.ece / 4


def test_the_auc_of_rows_that_are_repeated_within_groups_is_no_surer():
    plain = minrisk.curves(ROWS, label="y", score=["a", "b"])
    thrice = {name: values.repeat(3) for name, values in ROWS.items()} | {"g": np.arange(1500) // 3}
    grouped = minrisk.curves(thrice, label="y", score=["a", "b"], group="g")
    assert vars(grouped.models["a"].auc_interval) == pytest.approx(
        vars(plain.models["a"].auc_interval), abs=3e-4
    )
    assert vars(grouped.pairs[0].difference) == pytest.approx(vars(plain.pairs[0].difference), abs=3e-4)


def test_the_relative_cost_is_against_the_best_constant_action():
    found, positives = minrisk.evaluate(THRESHOLD, ROWS).cost, ROWS["y"].mean()
    assert found.relative.mean == pytest.approx(found.test.mean / min(3 * positives, 1 - positives))
    assert minrisk.evaluate(THRESHOLD, ROWS, costs="fp=1,fn=0,tp=-9").cost.relative is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maximize": "f1", "minimize": "fpr"}, "cannot be combined"),
        ({"minimize": "specifity"}, 'Did you mean "specificity"'),
        ({"minimize": "reject_rate", "costs": "fp=1,fn=2"}, "needs an action that rejects"),
        ({"minimize": "spend"}, "It is for a cascade"),
        ({"maximize": "f1", "require": "mcc>=0.3"}, "cannot be required"),
        ({"maximize": "f1", "require": "lr_positive>=2", "guarantee": 0.9}, "covers plain rates"),
    ],
    ids=str,
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.solve(ROWS, **ON_A, **options)


def test_a_policy_that_cannot_reject_is_sure_of_that(tmp_path):
    table = {"y": [0, 1] * 20, "a": np.linspace(0, 1, 40), "s": list("pqrs") * 10}
    found = minrisk.fit(table, label="y", score="a", costs="fp=1,fn=2", segment="s")
    for each in (found.metrics, found.gaps, found.segments["p"].metrics):
        assert each["reject_rate"].to_dict() == {"mean": 0, "low": 0, "high": 0}
    found.report(tmp_path / "page.html")
    assert "reject_rate" not in (tmp_path / "page.html").read_text()


def test_heavy_rows_that_went_the_usual_way_count_under_a_prior_too():
    rows = {"y": [1] * 40 + [0] * 60, "a": [0] * 2 + [1] * 38 + [0] * 50 + [1] * 10}
    rows["w"] = [1] * 30 + [10] * 10 + [1] * 60
    low = rates.wilson(128 / 130, 130**2 / 1030, 1.959964)[0]  # on Kish's effective rows
    for prior in (None, 0.3):
        found = minrisk.evaluate(THRESHOLD, rows, weight="w", prior=prior).metrics
        assert found["recall"].low == pytest.approx(low, abs=1e-6)
        assert found["lr_negative"].high > (1 - low) / 2


def test_a_likelihood_ratio_is_not_rounded_across_one():
    assert str(minrisk.Estimate(27.6, 2.56, 297)) == "28 (95%: 2.6 to 300)"
    assert str(minrisk.Estimate(3.2, 0.94, 11)) == "3.2 (95%: 0.94 to 11)"


@pytest.mark.parametrize("rule", ["cuts", "bayes"])
def test_flagging_everyone_meets_no_cap_on_the_negative_likelihood_ratio(rule):
    rows = {"y": [1, 0, 0, 0, 1, 1, 1, 0] * 5, "a": [1, 1, 1, 1, 2, 2, 2, 2] * 5}
    with pytest.raises(minrisk.InputError, match=r"nearest that can be met is lr_negative<=0.3334"):
        minrisk.solve(rows, **ON_A, costs="error=1", require="lr_negative<=0.01", rule=rule)


def test_an_interval_takes_in_a_policy_that_its_folds_do_not_resemble(data):
    options = {"label": "suicide", "score": "dsi", "minimize": "reject_rate"}
    found = minrisk.fit(data / "suicide.csv", **options, require=["npv>=0.99", "ppv>=0.55"])
    held, seen = found.metrics["reject_rate"], minrisk.evaluate(found.policy, data / "suicide.csv")
    assert held.low <= seen.metrics["reject_rate"].low < 64 / 532 < 0.18 < held.mean


def test_the_auc_of_a_few_groups_has_students_interval_and_a_warning():
    twice = {name: values[:8].repeat(20) for name, values in scored(8, 3, share=0.5).items()}
    found = minrisk.curves(twice | {"g": np.arange(160) // 20}, **ON_A, group="g")
    auc, variance = found.models["a"].auc_interval, found._rocs["a"].variance
    assert auc.mean - auc.low == pytest.approx(2.364624 * variance**0.5)
    assert any("only 8 groups" in each for each in found.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("aim", ["spend", "ask_rate"])
def test_a_cascade_asks_as_little_as_a_floor_allows(aim):
    rows = scored(1500)
    options = {"label": "y", "prices": {"b": 0.2}, "minimize": aim, "require": "accuracy>=0.83"}
    found = minrisk.fit(rows, score="a", then="b", **options)
    assert found.policy == minrisk.solve(rows, score="a", then="b", **options)
    trained = minrisk.train(rows, model={"a": "a", "b": ["a", "b"]}, **options)
    assert trained.details["requirements"]["accuracy>=0.83"]["fitted"] >= 0.83


def test_an_estimator_finds_zones_with_no_costs():
    model = MinRiskClassifier(LogisticRegression(), minimize="reject_rate", require=["npv>=0.95", "ppv>=0.7"])
    assert "reject" in model.fit(X := ROWS["a"][:, None], ROWS["y"]).decide(X)


def test_a_conflict_that_a_band_would_end_says_so():
    options = ON_A | {"require": ["npv>=0.95", "ppv>=0.7"]}
    with pytest.raises(minrisk.InputError, match="add a cost such as reject"):
        minrisk.solve(ROWS, **options, costs="fp=1,fn=3")
    assert "reject" in minrisk.solve(ROWS, **options, costs="fp=1,fn=3,reject=0.3").actions


def test_select_names_a_model_that_does_better_by_the_aim():
    options = {
        "costs": "error=1,reject=0.01",
        "minimize": "reject_rate",
        "require": ["npv>=0.95", "ppv>=0.7"],
    }
    found = minrisk.select(scored(2000), label="y", score=["a", "b"], prices={"b": 1}, **options)
    assert found.best == "a"
    assert any('By the lowest reject_rate, "b" beats "a"' in each for each in found.warnings)


def test_evaluate_gives_a_chains_accuracy_and_spend():
    log = answers(400, skills=(0.5, 2.5), names=("small", "large"))
    said = str(minrisk.evaluate(minrisk.route(log, prices={"small": 0.01, "large": 0.1}).policy, log))
    assert ("accuracy " in said, "spend " in said) == (True, True)
