"""Small inputs on which other tools have gone wrong."""

import json
from itertools import permutations

import numpy as np
import pytest

import minrisk

# name: labels, scores, (fp, fn), options; then the least mean cost, the decisions, AUC and average precision
CASES = {
    "tied scores": ([0, 0, 0, 1, 1, 1], [0.1, 0.4, 0.4, 0.4, 0.4, 0.8], (2, 3), {},
                    2 / 3, "-+++++", 7 / 9, 11 / 15),
    "constant scores": ([0, 0, 1, 0, 0], [0.3] * 5, (1, 6), {}, 0.8, "+++++", 0.5, 0.2),
    "adjacent doubles": ([0, 0, 1, 1], [0.1, 0.3, 0.30000000000000004, 0.7], (1, 1), {}, 0, "--++", 1, 1),
    "flag nobody": ([0, 1, 0, 0], [1.0, 0.7, 0.5, 0.2], (5, 1), {}, 0.25, "----", 2 / 3, 0.5),
    "string labels": (["ok", "broken", "ok", "broken", "ok"], [0.1, 0.9, 0.6, 0.5, 0.2], (1, 4),
                      {"positive": "broken"}, 0.2, "-+++-", 5 / 6, 5 / 6),
    "one class": ([0, 0, 0], [0.2, 0.6, 0.9], (1, 5), {}, 0, "---", None, None),
    "a gap, dropped": ([0, 1, 1, 0, 1], [0.2, 0.8, None, 0.5, 0.4], (1, 3), {"missing": "drop"},
                       0.25, "-+?++", 0.75, 5 / 6),
    "a weight of 0": ([0, 1, 0, 1, 0], [0.95, 0.8, 0.6, 0.4, 0.1], (1, 2), {"weight": [0, 2, 1, 1, 3]},
                      1 / 7, "++++-", 11 / 12, 11 / 12),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_the_policy_survives_saving_and_the_curves_are_right(name, tmp_path):
    label, score, (fp, fn), options, cost, decisions, auc, precision = CASES[name]
    fit = minrisk.fit(label=label, score=score, costs={"fp": fp, "fn": fn}, method="empirical", **options)
    fit.policy.save(path := tmp_path / "policy.json")
    json.loads(path.read_text(), parse_constant=pytest.fail)
    signs = {"negative": "-", "positive": "+", None: "?"}
    assert "".join(signs[action] for action in minrisk.load(path).decide(score)) == decisions
    assert fit.cost.fitted.mean == pytest.approx(cost)
    found = minrisk.curves(label=label, score=score, **options).models["score"]
    assert (found.auc, found.average_precision) == pytest.approx((auc, precision))


def test_tied_scores_share_an_action_in_any_row_order():
    label, score = map(np.array, CASES["tied scores"][:2])
    orders = map(list, list(permutations(range(6)))[::7])
    assert (
        len(
            {
                str(minrisk.solve(label=label[at], score=score[at], costs="fp=2,fn=3", method="empirical"))
                for at in orders
            }
        )
        == 1
    )


def test_a_missing_score_is_never_ranked():
    label, score = CASES["a gap, dropped"][:2]
    for verb, options in ((minrisk.fit, {"costs": "fp=1,fn=3"}), (minrisk.curves, {})):
        with pytest.raises(minrisk.InputError, match="row 2"):
            verb(label=label, score=score, **options)


def test_a_row_of_weight_0_adds_no_point_to_a_curve():
    label, score, _, options = CASES["a weight of 0"][:4]
    assert len(minrisk.curves(label=label, score=score, **options).table()) == 4


def test_costs_are_never_transposed():
    found = minrisk.bayes(score=[0.05, 0.2, 0.5, 0.8, 0.9], costs={"fp": 1, "fn": 6})
    assert found.action.tolist() == ["negative", *["positive"] * 4]
    assert found.mean_expected_cost == pytest.approx(0.38)


def test_probabilities_are_read_in_the_order_given():
    classes = ["red", "green", "blue"]
    given = {
        "proba": [[0.7, 0.2, 0.1], [0.1, 0.1, 0.8], [0.5, 0.4, 0.1]],
        "classes": classes,
        "label": ["red", "blue", "green"],
    }
    for order in permutations(classes):
        found = minrisk.bayes(**given, costs={a: {b: float(a != b) for b in order[::-1]} for a in order})
        assert (found.action.tolist(), found.mean_cost.mean) == (["red", "blue", "red"], pytest.approx(1 / 3))
    assert minrisk.bayes(**given, loss="log").mean_cost.mean == pytest.approx(0.49870307570903244)
