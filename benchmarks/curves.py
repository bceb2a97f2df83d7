"""`curves`, up to its JSON, against rapidstats' AUC plus average precision."""

import numpy as np
from measure import extra_bytes, faster, header, row, run_peer, seconds

import minrisk

ROWS = 10_000_000


def sample(prevalence):
    """Return labels, and the calibrated probabilities of two models."""
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < prevalence
    odds = (prevalence / (1 - prevalence) * np.exp(d * (rng.normal(d * y) - d / 2)) for d in (1.2, 2.0))
    return y, *(value / (1 + value) for value in odds)


def race(work, y, scores, weight=None, at_least=None):
    def ours():
        found = minrisk.curves(label=y, score=scores, weight=weight).to_dict()["models"]
        return [(model["auc"], model["average_precision"]) for model in found.values()]

    peer = run_peer("ranking_metrics", y=y, scores=[*scores.values()], weight=weight)
    np.testing.assert_allclose(ours(), peer.result, atol=1e-6)
    faster(work, seconds(ours), peer.seconds, at_least)


def main():
    header()
    for prevalence in (0.01, 0.5, 0.2):
        y, a, b = sample(prevalence)
        race(f"curves, 10M rows, {prevalence:.0%} positive", y, {"a": a}, at_least=3)
    rng = np.random.default_rng(1)
    labels, uniform, weights = rng.random(ROWS) < 0.25, {"a": rng.random(ROWS)}, rng.random(ROWS)
    race("curves, 10M uniform scores, a quarter positive", labels, uniform, at_least=4)
    race("the same, weighted", labels, uniform, weights, at_least=3)
    race("curves, 10M rows, 1,001 distinct scores", y, {"a": a.round(3)}, at_least=3)
    race("curves, 10M weighted rows", y, {"a": a}, weights, at_least=3)
    race("curves, 10M rows, two models and their paired test", y, {"a": a, "b": b})
    held = extra_bytes(lambda: minrisk.curves(label=y, score=a).to_dict())
    row("curves, 10M rows: extra memory, in columns of scores", held / a.nbytes)


if __name__ == "__main__":
    main()
