"""A calibration finds the true curve, whatever the outputs' scale and however extreme a few of them are."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit, softmax

import minrisk

CLASSES = {"proba": "z*", "logits": True, "costs": "error=1,reject=0.25"}
TWO = {"costs": "fp=1,fn=3,reject=0.4", "rule": "bayes"}
KINDS = {
    "four classes": (4, np.asarray, CLASSES),
    "two logits": (2, np.asarray, TWO | {"proba": "z*", "logits": True, "positive": "1"}),
    "one logit": (2, np.diff, TWO | {"score": "z0", "logits": True}),
    "a bare score": (2, np.diff, TWO | {"score": "z0"}),
}


def drawn(rows, classes, masked=0.0, biases=0.0):
    random = np.random.default_rng(0)
    logits = random.normal(0, 0.75 * classes, (rows, classes))
    logits[:, 1:][random.random((rows, classes - 1)) < masked] = -1e9
    return logits, (logits + biases + random.gumbel(size=logits.shape)).argmax(axis=1)


def columns(values):
    return {f"z{at}": column for at, column in enumerate(values.T)}


def solved(values, y, **options):
    return minrisk.solve(columns(values) | {"y": y}, label="y", **options)


def calibration(policy):
    return policy.to_dict()["rule"]["calibration"]


def agreement_with_the_truth(kind, fitted, y, logits):
    """Return the share of rows decided as the Bayes rule on the true logits decides them."""
    _, output, options = KINDS[kind]
    best = solved(output(logits), y, **options | {"logits": True, "calibration": "none"})
    new = columns(output(logits))
    return np.mean(solved(output(fitted), y, **options).decide(new) == best.decide(new))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [4, 300])
def test_the_decisions_do_not_depend_on_the_scale(kind, rows):
    classes, output, options = KINDS[kind]
    logits, y = drawn(300, classes)
    found = [
        solved(output(logits * scale)[:rows], y[:rows], **options).decide(columns(output(logits * scale)))
        for scale in (1, 1e-200, 0.001, 0.37, 1000, 1e200)
    ]
    assert all((each == found[0]).all() for each in found)


def test_tiny_logits_cost_what_the_true_ones_do():
    logits, y = drawn(5000, 4)
    chances = softmax(logits, axis=1)
    taken = solved(logits / 1000, y, **CLASSES).decide(columns(logits / 1000))
    cost = [
        0.25 if action == "reject" else 1 - own[int(action)]
        for action, own in zip(taken, chances, strict=True)
    ]
    assert np.mean(cost) == pytest.approx(np.minimum(0.25, 1 - chances.max(axis=1)).mean(), abs=2e-4)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [1e6, -1e9, 1e30, 1e300, -1.7e308])
@pytest.mark.parametrize("is_own", [True, False])
def test_one_extreme_logit_hardly_moves_the_decisions(kind, value, is_own):
    classes, output, options = KINDS[kind]
    logits, y = drawn(500, classes)
    moved = logits.copy()
    moved[0, y[0] if is_own else y[0] - 1] = value
    before, after = (solved(output(z), y, **options).decide(columns(output(logits))) for z in (logits, moved))
    assert np.mean(before != after) < 0.02


@pytest.mark.parametrize("name", ["auto", "logistic", "beta"])
@pytest.mark.parametrize("outcome", [0, 1])
def test_one_probability_that_is_certain_and_wrong_hardly_moves_the_decisions(name, outcome):
    logits, y = drawn(500, 2)
    moved = (given := expit(np.diff(logits) / 3)).copy()
    moved[np.argmax(y == outcome)] = 1 - outcome
    before, after = (
        solved(p, y, score="z0", calibration=name, **TWO).decide(given[:, 0]) for p in (given, moved)
    )
    assert np.mean(before != after) < 0.02


@pytest.mark.parametrize("kind", KINDS)
def test_masked_classes_leave_the_others_calibrated(kind):
    logits, y = drawn(4000, KINDS[kind][0], masked=0.3)
    wrong = logits.copy()
    wrong[0, y[0]] = -1e9
    assert agreement_with_the_truth(kind, wrong, y, logits) > 0.96


def test_many_probabilities_that_were_rounded_to_zero_are_evidence():
    random = np.random.default_rng(0)
    given = np.append(np.zeros(1000), random.uniform(0.2, 0.8, 1000))
    y = random.random(2000) < np.maximum(given, 0.05)
    policy = minrisk.solve(label=y, score=given, costs="fp=1,fn=100", calibration="logistic")
    assert policy.decide([0.0]).tolist() == ["positive"]


@pytest.mark.parametrize("power", [1, 0.2, -1])
def test_beta_calibration_is_the_optimum_that_scipy_finds(power):
    random = np.random.default_rng(0)
    given = random.uniform(0.01, 0.99, 400)
    y = random.random(400) < (given**power if power > 0 else 4 * given * (1 - given) ** 2)
    target = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
    design = np.column_stack([np.log(given), -np.log1p(-given), np.ones(400)])
    best = minimize(
        lambda c: np.sum(np.logaddexp(0, design @ c) - target * (design @ c)),
        np.zeros(3),
        bounds=[(0, None), (0, None), (None, None)],
        tol=1e-13,
    )
    policy = minrisk.solve(label=y, score=given, costs="fp=1,fn=1", calibration="beta")
    assert calibration(policy)["coefficients"] == pytest.approx(best.x, abs=1e-3)


def test_temperature_finds_the_classes_biases():
    logits, y = drawn(10_000, 4, biases=(biases := np.array([1.0, -1.0, 0.5, -0.5])))
    slope, *found = calibration(solved(logits / 100, y, **CLASSES))["coefficients"]
    assert slope == pytest.approx(100, rel=0.05)
    assert found == pytest.approx(biases, abs=0.12)


def test_raw_logits_are_kept_when_that_is_asked_for():
    assert calibration(solved(*drawn(200, 4), **CLASSES, calibration="none"))["name"] == "none"
