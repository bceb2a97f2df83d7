"""Simulated tables whose true rates are known."""

import numpy as np
from scipy.special import expit, logit, ndtr


def scored(rows, seed=0, share=0.2, gaps=(1.2, 2.0)):
    """Return labels `y`, two calibrated scores `a` and `b`, a weight `w` and an amount `loss`."""
    random = np.random.default_rng(seed)
    y = (random.random(rows) < share).astype(np.int64)
    a, b = (expit(logit(share) + gap * (random.normal(gap * y) - gap / 2)) for gap in gaps)
    return {"y": y, "a": a, "b": b, "w": random.exponential(size=rows), "loss": random.exponential(8, rows)}


def true_rates(cuts, share=0.2, gap=1.2):
    """Return the (outcomes, actions) chances under cuts on `a`."""
    ends = (logit(np.clip([0, *cuts, 1], 0, 1)) - logit(share)) / gap + gap / 2
    return np.array([(1 - share) * np.diff(ndtr(ends)), share * np.diff(ndtr(ends - gap))])


def classes(rows, seed=0, sharpness=1.0):
    """Return labels `y` and `p_NAME` for three classes, too sure by the factor `sharpness`."""
    random, names = np.random.default_rng(seed), np.array(["red", "green", "blue"])
    logits = random.normal(0, 1.5, (rows, 3))
    y = names[(logits + random.gumbel(size=(rows, 3))).argmax(axis=1)]
    odds = np.exp(sharpness * logits)
    return {"y": y} | {
        f"p_{name}": column for name, column in zip(names, (odds.T / odds.sum(axis=1)), strict=True)
    }


def answers(rows, seed=0, skills=(0.5, 1.5, 2.5), names=("small", "medium", "large")):
    """Return a log of models that find the same questions hard."""
    random = np.random.default_rng(seed)
    hardness, log = random.normal(size=rows), {}
    for name, skill in zip(names, skills, strict=True):
        chance = expit(1.5 * (skill - hardness + random.normal(size=rows)))
        log |= {f"{name}_conf": chance, f"{name}_correct": (random.random(rows) < chance).astype(np.int64)}
    return log


def raw(rows, seed=0):
    """Return a label `y`, a weak column `age`, and the strong ones `income` and `region`, with gaps."""
    random = np.random.default_rng(seed)
    age, income = random.normal(40, 10, rows), random.normal(50, 20, rows)
    region = random.choice(np.array(["north", "it's south", "east"], object), rows)
    odds = -1.5 + (age - 40) / 8 - (income - 50) / 10 + 1.5 * (region == "north")
    y = np.where(random.random(rows) < expit(odds), "yes", "no")
    income[random.random(rows) < 0.05], region[random.random(rows) < 0.05] = np.nan, None
    return {"y": y, "age": age, "income": income, "region": region}


def bent(rows, seed=0):
    """Return a label `y` and its probability `p`, which bends with `x` and `size`, and ignores `noise`."""
    random = np.random.default_rng(seed)
    x, z, noise = random.normal(size=(3, rows))
    shop = random.choice(np.array(["web", "High Street", "phone"], object), rows, p=[0.6, 0.3, 0.1])
    is_gap = random.random(rows) < 0.1
    p = expit(-2.5 + 0.8 * np.minimum(x**2, 5) + np.where(is_gap, 1.5, z) + (shop == "phone"))
    size = np.where(is_gap, np.nan, np.exp(2 * z))
    return {"y": 1 * (random.random(rows) < p), "p": p, "x": x, "size": size, "noise": noise, "shop": shop}


def in_time(periods, each, seed=0, shift=0.0, spread=1.0, centre=-1.5):
    """Return `t`, a score `a` with log-odds N(centre, 1.5), and labels `y` whose log-odds are `shift` higher.

    `shift`, `spread` (of the true log-odds about those of the cheapest cut at fn=5) and `centre` may be given
    for each period.
    """
    random, t = np.random.default_rng(seed), np.arange(periods).repeat(each)
    shift, spread, centre = (np.broadcast_to(x, periods)[t] for x in (shift, spread, centre))
    odds, cut = random.normal(centre, 1.5), logit(1 / 6)
    y = random.random(len(t)) < expit(cut + spread * (odds - cut) + shift)
    return {"t": t, "a": expit(odds), "y": y.astype(np.int64), "loss": random.exponential(5, len(t))}


def in_segments(rows, segments=3, seed=0, shifts=0.0, centres=0.5):
    """Return a segment `s`, a score `a`, labels `y` with the chance `p`, and an amount `loss`.

    Each segment's scores have a centre of their own, and its true log-odds are the score's plus a shift.
    Both are evenly spread, with the standard deviations `centres` and `shifts`.
    """
    random, even = np.random.default_rng(seed), np.linspace(-1, 1, segments)
    even = even / (even.std() or 1)
    s = random.integers(segments, size=rows)
    odds = random.normal(centres * even[s] - 1, 1.5)
    p = expit(odds + shifts * random.permutation(even)[s])
    y, names = (random.random(rows) < p).astype(np.int64), np.array([f"s{at}" for at in range(segments)])
    return {"s": names[s], "a": expit(odds), "p": p, "y": y, "loss": random.exponential(3, rows)}
