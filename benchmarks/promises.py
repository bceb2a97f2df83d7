"""How often a guarantee holds, and how much it wastes, beside MAPIE's risk control."""

import warnings

import numpy as np
from mapie.risk_control import BinaryClassificationController
from measure import header, row
from scipy.special import expit, logit, ndtr

import minrisk

ROWS, POSITIVES, GAP, RUNS = 1500, 400, 1.5, 1000
SHARE = POSITIVES / ROWS


def sample(seed):
    y = np.random.default_rng([seed, 1]).permutation(ROWS) < POSITIVES
    return y.astype(int), expit(
        logit(SHARE) + GAP * (np.random.default_rng([seed, 2]).normal(GAP * y) - GAP / 2)
    )


def true_rates(cut):
    at = (logit(np.clip(cut, 1e-12, 1 - 1e-12)) - logit(SHARE)) / GAP + GAP / 2
    hits, alarms = SHARE * ndtr(GAP - at), (1 - SHARE) * ndtr(-at)
    return {"recall": hits / SHARE, "precision": hits / (hits + alarms)}


def ours(y, score, metric, floor):
    other = "precision" if metric == "recall" else "recall"
    try:
        policy = minrisk.solve(
            label=y, score=score, maximize=other, require=f"{metric}>={floor}", guarantee=0.95
        )
    except minrisk.InputError:
        return None
    return policy.cuts["score"][0]


def mapie(y, score, metric, floor):
    controller = BinaryClassificationController(
        lambda x: np.hstack([1 - x, x]), metric, floor, confidence_level=0.95
    )
    return controller.calibrate(score[:, None], y).best_predict_param


def main():
    warnings.simplefilter("ignore")
    header()
    for metric, floor in (("recall", 0.9), ("precision", 0.6)):
        for name, method in (("minrisk", ours), ("MAPIE", mapie)):
            cuts = [cut for seed in range(RUNS) if (cut := method(*sample(seed), metric, floor)) is not None]
            rates, work, is_ours = (
                true_rates(np.array(cuts, float)),
                f"{metric}>={floor} at 95%, {name}: ",
                method is ours,
            )
            kept = 100 * (1 - np.sum(rates[metric] < floor) / RUNS)
            row(
                work + "not broken",
                kept,
                at_least=95 if is_ours else None,
                unit="%",
                detail=f"{RUNS - len(cuts)} of {RUNS} refused",
            )
            most = 0.94 if is_ours and metric == "recall" else None
            row(
                work + "mean true recall",
                rates["recall"].mean(),
                at_most=most,
                unit="",
                detail=f"precision {rates['precision'].mean():.3f}",
            )


if __name__ == "__main__":
    main()
