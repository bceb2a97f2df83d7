import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import minrisk
from minrisk import InputError, Policy, compare

COSTS = "fp=1,fn=10"
DAYS = {
    "rain": [0, 0, 1, 1, 0, 1],
    "simple": [0.1, 0.6, 0.4, 0.9, 0.45, 0.1],
    "full": [None, 0.2, 0.8, None, 0.7, None],
}


def threshold(cut=0.5, **options):
    return Policy.from_cuts(cut, **{"costs": COSTS, "score": "simple", "label": "rain"} | options)


def cascade(price=0.2):
    return threshold([0.3, 0.7], then={"full": price}, then_cut=0.5)


def figures(result):
    return [
        *result.difference.to_dict().values(),
        result.p_one_sided,
        result.p_two_sided,
        result.prob_b_better,
    ]


@pytest.mark.parametrize(
    ("name", "p", "paired", "independent"),
    [("small", 0.3125, 0.8125, 0.832579), ("large", 0.14453125, 0.910156, 0.921472)],
)
def test_the_lecture_examples_give_their_figures(data, name, p, paired, independent):
    path = data / f"paired_{name}.csv"
    result = compare(path)
    assert (result.p_one_sided, result.p_two_sided, result.exact, result.warnings) == (p, 2 * p, True, ())
    assert result.prob_b_better == pytest.approx(paired, abs=5e-7)
    assert compare(path, independent=True).prob_b_better == pytest.approx(independent, abs=5e-7)
    assert compare(path, statistic="wins").p_one_sided == p


def test_the_correlated_t_test_gives_benavolis_figures(data):
    folds = pl.read_csv(data / "benavoli_cv_accuracy.csv").filter(dataset="sonar", run=1)
    result = compare(folds, a="nbc", b="j48", folds=10, rope=0.5)
    rope = result.rope
    assert (rope.a_better, rope.equivalent, rope.b_better) == pytest.approx(
        (0.28584, 0.26915, 0.445), abs=5e-6
    )
    t = stats.ttest_rel(folds["j48"], folds["nbc"]).statistic / np.sqrt(1 + 10 / 9)
    assert (result.p_one_sided, result.p_two_sided) == pytest.approx(np.array([1, 2]) * stats.t.sf(t, 9))
    assert not result.exact
    assert "pass folds=" in compare(folds, a="nbc", b="j48").warnings[0]


@pytest.mark.parametrize(
    ("a", "b", "p"),
    [
        ([0, 1, 0, 3, 1], [0, 1, 0, 3, 1], 1.0),
        ([1] * 12, [0] * 12, 0.00048828125),
        ([1, 1, 0, 0, 0, 1], [0, 0, 1, 1, 0, 1], 1.0),
        ([0, 0, 0.3], [0.1, 0.2, 0], 1.0),
    ],
)
def test_ties_count_and_p_stays_between_zero_and_one(a, b, p):
    assert compare(a=a, b=b, lower_is_better=True).p_two_sided == p


@pytest.mark.parametrize("options", [{}, {"folds": 2}, {"statistic": "wins"}])
def test_results_that_differ_only_by_rounding_are_the_same(options):
    result = compare(a=[0.3] * 30, b=[0.1 + 0.2] * 30, rope=0.01, **options)
    assert figures(result) == [0, 0, 0, 1, 1, 0.5]
    assert (result.ties, result.rope.equivalent) == (30, 1)
    assert "nothing here can tell them apart" in result.warnings[0]


def test_a_constant_difference_on_the_edge_of_the_rope_is_within_it():
    result = compare(a=[0.1, 0.2, 0.7], b=[0.2, 0.3, 0.8], rope=0.1)
    assert (result.prob_b_better, result.rope.equivalent, result.p_one_sided) == (1, 1, 1 / 8)


def test_the_interval_is_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 50)) + np.array([[0], [1e8]])
    found, peer = compare(a=a, b=b).difference, stats.ttest_rel(b, a).confidence_interval()
    assert (found.low, found.high) == pytest.approx(peer, abs=1e-6)


def test_lower_is_better_turns_the_chances_but_not_the_difference():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    higher, lower = (compare(a=a, b=b, rope=0.1, lower_is_better=flag) for flag in (False, True))
    assert lower.difference == higher.difference
    assert lower.p_one_sided == compare(a=b, b=a).p_one_sided
    assert lower.prob_b_better == pytest.approx(1 - higher.prob_b_better)
    assert (lower.rope.a_better, lower.b.wins) == (higher.rope.b_better, higher.a.wins)


def test_wins_and_the_mean_can_point_opposite_ways():
    results = {"a": [0] * 12, "b": [1] * 11 + [-50]}
    wins = compare(results, statistic="wins")
    assert wins.p_one_sided == stats.binomtest(11, 12, alternative="greater").pvalue
    assert repr(wins).startswith("B is better more often than A, beyond noise.")
    assert repr(compare(results)).startswith("A is better than B on these rows, but the gap is within noise.")


def test_weights_can_be_scaled_and_a_weight_of_zero_drops_its_row():
    random = np.random.default_rng(0)
    (a, b), weight = random.normal(size=(2, 60)), random.integers(0, 4, 60)
    result, kept = compare(a=a, b=b, weight=weight), weight > 0
    assert result.difference.mean == pytest.approx(np.average(b - a, weights=weight))
    assert figures(compare(a=a[kept], b=b[kept], weight=weight[kept] * 1e-9)) == pytest.approx(
        figures(result)
    )
    assert compare(a=a > 0, b=b > 0, weight=[7] * 60).to_dict() == compare(a=a > 0, b=b > 0).to_dict()


def test_repeating_every_item_in_its_group_adds_no_evidence():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    repeated = compare(a=np.tile(a, 4), b=np.tile(b, 4), group=np.tile(np.arange(30), 4))
    assert figures(repeated) == pytest.approx(figures(compare(a=a, b=b)))
    assert (repeated.rows, repeated.groups) == (120, 30)


def test_the_seed_alone_settles_what_is_random():
    a, b = np.random.default_rng(0).normal(size=(2, 300))
    assert figures(compare(a=a, b=b)) == pytest.approx(figures(compare(a=a[::-1], b=b[::-1])), rel=1e-12)
    assert compare(a=a, b=b, seed=1).p_one_sided != compare(a=a, b=b).p_one_sided


def test_columns_are_found_by_their_usual_names_and_a_guess_is_announced():
    assert compare({"id": [1, 2], "ScoreB": [1, 1], "ScoreA": [0, 1]}).difference.mean == 0.5
    assert 'Took "old" as A and "new" as B' in compare({"old": [0, 1], "new": [1, 1]}).warnings[0]


def test_results_may_be_words_and_gaps_may_be_dropped():
    result = compare(a=["no", "Yes", "?", "no"], b=["TRUE", "true", "false", None], missing="drop")
    assert (result.rows, result.difference.mean, result.model) == (2, 0.5, "dirichlet")
    assert "Dropped 2 rows" in result.warnings[0]


def test_policies_are_compared_by_cost_with_fees():
    result = compare(DAYS, a=threshold(), b=cascade())
    by_hand = compare(a=[0, 1, 10, 0, 0, 10], b=[0, 0.2, 0.2, 0, 1.2, 10], lower_is_better=True)
    assert figures(result) == pytest.approx(figures(by_hand))
    assert result.lower_is_better


def test_each_policy_costs_what_evaluate_says(data):
    loans = pl.read_csv(data / "loans_test.csv")
    options = {"costs": "fn=0.75*credit_line,fp=lost_profit", "score": "risk", "label": "default"}
    a, b = Policy.from_cuts(0.5, **options), Policy.from_cuts(0.25, **options)
    for given in ({}, {"weight": "credit_line"}, {"costs": COSTS}):
        result = compare(loans, a=a, b=b, **given)
        costs = [minrisk.evaluate(policy, loans, **given).cost.test.mean for policy in (a, b)]
        assert [result.a.mean, result.b.mean] == pytest.approx(costs)
    assert compare(loans, a=a, b=b).a.mean == pytest.approx(78.7, abs=0.05)


def test_a_row_that_one_policy_cannot_decide_is_dropped_for_both():
    days = DAYS | {"full": [None, None, 0.8, None, 0.7, None]}
    with pytest.raises(InputError, match=r'column "full" has 1 missing.* row 1'):
        compare(days, a=threshold(), b=cascade())
    result = compare(days, a=threshold(), b=cascade(), missing="drop")
    assert (result.rows, result.a.mean) == (5, 4)


def test_one_policy_may_have_an_action_that_the_other_lacks():
    band = threshold([0.3, 0.7], costs=COSTS + ",reject=0.5")
    assert compare(DAYS, a=threshold(), b=band).b.mean == pytest.approx(11.5 / 6)


@pytest.mark.parametrize(
    ("a", "b", "message", "mend"),
    [
        (threshold(), threshold(costs="fp=1,fn=5"), "the cost fn is 10 in A and 5 in B", {"costs": COSTS}),
        (cascade(), cascade(0.3), '"full" costs 0.2 in A and 0.3 in B', {"prices": {"full": 0.1}}),
        (threshold(prices={"simple": 1}), threshold(), "costs 1 in A and 0 in B", {"prices": {"simple": 1}}),
        (threshold(), threshold(label="wet"), "different label columns", {"label": "rain"}),
        (threshold(), threshold(positive=0), "disagree on which value", {"positive": 1}),
    ],
)
def test_policies_on_different_terms_are_refused_until_given_the_same(a, b, message, mend):
    with pytest.raises(InputError, match=message):
        compare(DAYS, a=a, b=b)
    assert compare(DAYS, a=a, b=b, **mend).ties == 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b": [1, 0, 1]}, '"a" has 4 rows and "b" has 3'),
        ({"b": [1, None, 0, np.inf]}, 'column "b" has 2 missing or non-finite values, first on row 1'),
        ({"b": [1, "x", 0, 1]}, 'column "b" has 1 value that is not a number'),
        ({"b": [1, 1e300, 0, 1]}, "huge value"),
        ({"a": [], "b": []}, "no rows"),
        ({"b": None}, "needs both a= and b="),
        ({"b": threshold()}, "Pass a table first"),
        ({"table": DAYS, "a": "simple", "b": threshold()}, "b= is a policy, but a= is not"),
        ({"table": DAYS}, "a= must name a column"),
        ({"table": DAYS, "a": None, "b": None}, "cannot tell what to compare"),
        ({"table": DAYS, "a": threshold(), "b": threshold(), "folds": 2}, "not for policies"),
        ({"table": DAYS, "a": threshold(), "b": threshold(), "prices": {"x": 1}}, 'a price for "x"'),
        ({"costs": COSTS}, "costs= is for comparing two policies"),
        ({"b": [2, 0, 1, 1], "independent": True}, "all 0 or 1"),
        ({"independent": True, "group": [1, 1, 2, 2]}, "independent=True cannot be used with group="),
        ({"folds": 2, "weight": [1, 2, 3, 4]}, "folds= cannot be used with weight="),
        ({"folds": 2, "statistic": "wins"}, "folds= cannot be used with statistic=.wins."),
        ({"folds": 3}, "a row for each fold"),
        ({"folds": True}, "folds= must be the number of folds"),
        ({"rope": -1}, "rope= must be"),
        ({"rope": np.nan}, "rope= must be"),
        ({"resamples": 0}, "resamples= must be"),
        ({"statistic": "median"}, "statistic= must be"),
        ({"weight": [1, -1, 1, 1]}, "negative weight"),
    ],
)
def test_bad_input_is_refused_by_name(options, message):
    with pytest.raises(InputError, match=message):
        compare(**{"a": [0, 1, 0, 1], "b": [1, 1, 0, 0]} | options)


@pytest.mark.parametrize(
    "options",
    [
        {"a": [0], "b": [2.5]},
        {"a": [1, 2], "b": [1, 2], "rope": 1},
        {"a": np.zeros(5000), "b": np.ones(5000)},
        {"a": np.zeros(30), "b": np.sin(np.arange(30)), "rope": 0.1},
        {"a": np.zeros(300), "b": np.sin(np.arange(300)) * 1e-200},
        {"a": np.zeros(10), "b": np.sin(np.arange(10)), "folds": 5},
    ],
)
def test_any_result_is_strict_json_and_its_charts_hold_the_whole_distribution(options):
    result = compare(**options)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["p_two_sided"] > 0
    for name in ("null", "posterior"):
        bars = result.chart(name).layer[0].data["values"]
        assert len(bars) < 200
        assert sum(bar["top"] - bar["base"] for bar in bars) == pytest.approx(1, abs=0.003)


def test_the_coloured_bars_of_the_null_add_up_to_p():
    result = compare(a=np.zeros(400), b=np.random.default_rng(0).integers(-5, 6, 400))
    far = [bar for bar in result.chart("null").layer[0].data["values"] if "observed" in bar["part"]]
    assert sum(bar["top"] - bar["base"] for bar in far) == pytest.approx(result.p_two_sided, abs=0.001)
