"""Compare every verb's JSON, summary and decisions with those of an earlier commit.

    python -m tests.released 7ba3e29 [PATTERN]

Run it before and after reshaping the code. A difference is a break, unless it mends a wrong result.
The commit runs in this environment, so one that requires lazy-loader needs `pip install lazy-loader` first.
"""

import difflib
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

import minrisk
from tests.simulated import answers, classes, raw, scored

ROOT = Path(__file__).parent.parent
ROWS = scored(700) | {"g": np.arange(700) // 3}
MANY, NEW, LOG = scored(45_000, 1), scored(500, 2), answers(300)
LADDER = {
    "0": {"pass": 0, "look": 0.2, "test": 0.5, "act": 1},
    "1": {"pass": 9, "look": 4, "test": 1, "act": 0},
}
RULES = {
    "threshold": {"costs": "fp=1,fn=5"},
    "band": {"costs": "fp=1,fn=5,reject=0.4"},
    "ladder": {"costs": LADDER},
    "cascade": {"costs": "fp=1,fn=5", "then": {"b": 0.1}},
    "cuts by row": {"costs": "fp=2,fn=loss,reject=0.9", "rule": "cuts"},
    "cascade by row": {"costs": "fp=2,fn=loss", "then": {"b": "loss/50"}},
    "bayes by row": {"costs": "fp=2,fn=loss,reject=0.9"},
    "bayes": {"costs": "fp=1,fn=5", "rule": "bayes", "calibration": "isotonic"},
}
OPTIONS = {
    "plain": {},
    "empirical": {"method": "empirical", "current": 0.3},
    "weight": {"weight": "w", "test": NEW},
    "group": {"group": "g", "seed": 3},
    "prior": {"prior": 0.1, "volume": 50, "unit": "EUR"},
    "reviewer": {"reviewer_accuracy": 0.9},
    "floor": {"require": "recall>=0.9", "current": 0.3},
    "cap": {"require": "reject_rate<=0.1"},
    "budget": {"require": ["spend<=0.02", "fpr<=0.3"]},
    "conflict": {"require": ["recall>=0.95", "precision>=0.9"]},
    "f1": {"maximize": "f1"},
    "youden": {"maximize": "youden", "require": "fpr<=0.2"},
    "sure floor": {"require": "recall>=0.7", "guarantee": 0.9},
    "sure precision": {"require": "precision>=0.3", "guarantee": 0.8},
    "too sure": {"require": "recall>=0.99", "guarantee": 0.99},
}
ROUTES = {
    "plain": {},
    "empirical": {"method": "empirical", "test": answers(200, 1)},
    "declining": {"costs": "error=2,reject=0.3"},
    "budget": {"maximize": "accuracy", "require": "spend<=0.03"},
    "floor": {"require": ["accuracy>=0.8", "ask_rate<=0.6"], "method": "empirical"},
    "conflict": {"require": ["accuracy>=0.9", "spend<=0.012"], "method": "empirical"},
    "sure": {"require": "accuracy>=0.7", "guarantee": 0.9, "method": "empirical"},
}


def cases():
    on_a, both = {"label": "y", "score": "a"}, {"label": "y", "score": ["a", "b"]}
    for (rule, own), (name, options) in product(RULES.items(), OPTIONS.items()):
        yield f"fit {rule}, {name}", partial(minrisk.fit, ROWS, **on_a, **own, **options)
    for (rule, own), (where, table) in product(
        RULES.items(), {"many": MANY, "lazy": pl.LazyFrame(MANY)}.items()
    ):
        for name in ("plain", "prior", "floor", "sure floor")[
            : 2 if "cascade" in rule or "bayes" in rule else 4
        ]:
            yield f"fit {where} {rule}, {name}", partial(minrisk.fit, table, **on_a, **own, **OPTIONS[name])
        policy = partial(minrisk.solve, ROWS, **on_a, **own)
        yield (
            f"evaluate {where} {rule}",
            lambda p=policy, t=table: minrisk.evaluate(p(), t, weight="w", prior=0.3),
        )
    for name in ("plain", "cap", "reviewer"):
        options = {"label": "y", "proba": "p_*", "costs": "error=1,reject=0.3", **OPTIONS[name]}
        yield f"fit classes, {name}", partial(minrisk.fit, classes(500, sharpness=2), **options)
    for name, options in ROUTES.items():
        prices = {"small": 0.01, "medium": 0.03, "large": 0.1}
        yield f"route {name}", partial(minrisk.route, LOG, prices=prices, **options)
    for rule, name in product(("threshold", "band", "bayes by row"), ("plain", "group", "prior")):
        options = {"prices": {"b": 0.1}, **RULES[rule], **OPTIONS[name]}
        yield f"select {rule}, {name}", partial(minrisk.select, ROWS, **both, **options)
    for costs, require in product(
        ("fp=1,fn=5", "fp=1,fn=5,reject=0.3", "fp=1,fn=age/8"), (None, "recall>=0.9")
    ):
        options = {"model": {"cheap": "age", "full": "*"}, "prices": {"full": 0.1}, "require": require}
        yield (
            f"train {costs}, {require}",
            partial(minrisk.train, raw(1500), label="y", costs=costs, **options),
        )
    for where, table in {"few": ROWS, "lazy": pl.LazyFrame(MANY)}.items():
        yield f"curves {where}", partial(minrisk.curves, table, **both, weight="w")
    for options in (
        {"costs": "fp=2,fn=loss"},
        {"costs": "error=2,reject=0.3"},
        {"fdr": 0.4},
        {"loss": "log"},
    ):
        yield f"bayes {options}", partial(minrisk.bayes, ROWS, **on_a, **options)
    yield "bayes classes", partial(minrisk.bayes, classes(200), label="y", proba="p_*", costs="error=1")
    yield "bayes numbers", partial(minrisk.bayes, ROWS, distribution="norm:loc=a", label="b", loss="l1")
    yield "compare columns", partial(minrisk.compare, LOG, a="small_correct", b="large_correct", rope=0.1)
    by_hand = [minrisk.Policy.from_cuts(cut, costs="fp=1,fn=5", **on_a) for cut in (0.2, 0.5)]
    yield "compare policies", partial(minrisk.compare, ROWS, a=by_hand[0], b=by_hand[1], group="g")
    yield "estimate", partial(minrisk.estimate, [1, 0, 1, 1], model="bernoulli", costs="fp=3,fn=1")


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return float(f"{value:.9g}") + 0.0 if isinstance(value, float) else value


def lines_of(call):
    try:
        result = call()
    except minrisk.InputError as error:
        return [f"refused: {error}"]
    lines = json.dumps(rounded(result.to_dict()), indent=1, sort_keys=True).splitlines()
    if policy := getattr(result, "policy", None):
        table = raw(500, 1) | NEW | classes(500, 1) | answers(500, 1)
        lines.append(f"decisions: {hashlib.sha256(str(list(policy.decide(table))).encode()).hexdigest()}")
    return [*lines, f"charts: {result.charts}", *str(result).splitlines()]


def recorded(commit, pattern):
    """Return what the commit gives. That is kept, since a commit never changes."""
    digest = hashlib.sha256(f"{commit} {pattern}".encode() + Path(__file__).read_bytes()).hexdigest()
    if not (kept := ROOT / "build" / f"released-{digest[:16]}.json").exists():
        with tempfile.TemporaryDirectory() as folder:
            archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
            command = [sys.executable, "-m", "tests.released", "-", pattern]
            text = subprocess.check_output(
                command, cwd=ROOT, env=os.environ | {"PYTHONPATH": f"{folder}/src"}
            )
        kept.parent.mkdir(exist_ok=True)
        kept.write_bytes(text)
    return json.loads(kept.read_bytes())


def main(commit, pattern=""):
    warnings.simplefilter("ignore", minrisk.MinriskWarning)
    now = {name: lines_of(call) for name, call in cases() if re.search(pattern, name)}
    if commit == "-":
        return print(json.dumps(now))
    before = recorded(commit, pattern)
    changed = [name for name in now if now[name] != before[name]]
    for name in changed:
        print("\n".join(difflib.unified_diff(before[name], now[name], name, "now", n=1, lineterm="")))
    print(f"{len(now) - len(changed)} of {len(now)} cases are the same.")
    return bool(changed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
