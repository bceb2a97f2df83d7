"""Every family under every option: the verbs, the saved policy and its SQL all tell the same story."""

import pickle
import sqlite3
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import minrisk
from tests.simulated import answers, classes, scored

SIZE = 300
COLUMNS = scored(SIZE, 1, share=0.3) | answers(SIZE, 1, names=("small", "medium", "large"))
COLUMNS |= {
    "kind": (three := classes(SIZE, 1, 1.5)).pop("y"),
    **three,
    "id": np.arange(SIZE) // 2,
    "t": np.arange(SIZE) // 60,
    "s": np.where(COLUMNS["b"] + COLUMNS["w"] > 1, "it's", "other"),
}
TABLE = pl.DataFrame(COLUMNS | {"x1": logit(COLUMNS["a"]), "x2": logit(COLUMNS["b"])})
GAPPY = TABLE.with_columns(
    pl.when(pl.int_range(SIZE) % 31 != at).then(name).alias(name)
    for at, name in enumerate(("a", "p_red", "small_conf", "medium_conf", "large_correct", "y"))
)
ON_A = {"label": "y", "score": "a"}


@dataclass
class Family:
    """A verb and its options. Costs are written with {k}, the unit that they are counted in."""

    verb: str
    costs: str | dict
    options: dict
    prices: dict = field(default_factory=dict)
    lacks: str = ""  # the options that have no meaning for it

    def fit(self, table, k=1, **options):
        costs = self.costs
        if isinstance(costs, dict):
            costs = {outcome: {a: k * cost for a, cost in row.items()} for outcome, row in costs.items()}
        prices = {name: k * price for name, price in self.prices.items()} or None
        if "require" in options:
            options["require"] = options["require"].format(budget=0.03 * k)
        costs = costs.format(k=k) if isinstance(costs, str) else costs
        return getattr(minrisk, self.verb)(table, costs=costs, prices=prices, **self.options, **options)


PLAIN, BAND, BY_ROW = "fp={k},fn=4*{k}", "fp={k},fn=4*{k},reject=0.35*{k}", "fp=2*{k},fn=loss*{k},reject={k}"
LADDER = {
    "0": {"pass": 0, "review": 0.3, "test": 0.6, "act": 1},
    "1": {"pass": 5, "review": 2, "test": 0.7, "act": 0},
}
MODELS = {"label": "y", "model": {"cheap": "x1", "full": "x1,x2"}}
FAMILIES = {
    "threshold": Family("fit", PLAIN, ON_A, lacks="reviewer spend"),
    "band": Family("fit", BAND, ON_A, {"a": 0.01}, lacks="spend"),
    "ladder": Family("fit", LADDER, ON_A, lacks="spend"),
    "cuts by row": Family("fit", BY_ROW, ON_A | {"rule": "cuts"}, lacks="spend"),
    "cascade": Family("fit", PLAIN, ON_A | {"then": "b"}, {"b": 0.1}, lacks="reviewer"),
    "bayes by row": Family("fit", BY_ROW, ON_A, {"a": 0.01}, lacks="empirical maximize spend"),
    "classes": Family(
        "fit",
        "error={k},reject=0.3*{k}",
        {"label": "kind", "proba": "p_*"},
        lacks="empirical maximize minimize spend prior",
    ),
    "chain": Family(
        "route",
        "error={k},reject=0.6*{k}",
        {},
        {"small": 0.01, "large": 0.1},
        lacks="reviewer prior minimize per_segment",
    ),
    "trained cascade": Family("train", PLAIN, MODELS, {"full": 0.1}, lacks="reviewer gaps"),
    "trained bayes": Family("train", BY_ROW, MODELS, {"full": 0.1}, lacks="empirical maximize spend gaps"),
    "trained classes": Family(
        "train",
        "error={k},reject=0.3*{k}",
        {"label": "kind", "model": {"m": "p_red,p_green,x1"}},
        lacks="empirical maximize minimize spend prior gaps",
    ),
}
OPTIONS = {
    "plain": {},
    "empirical": {"method": "empirical"},
    "weight": {"weight": "w"},
    "group": {"group": "id"},
    "time": {"time": "t"},
    "prior": {"prior": 0.1},
    "reviewer": {"reviewer_accuracy": 0.95},
    "gaps": {"missing": "drop"},
    "floor": {"require": "accuracy>=0.6"},
    "cap": {"require": "reject_rate<=0.1"},
    "spend": {"require": "spend<={budget}"},
    "maximize": {"maximize": "accuracy"},
    "guarantee": {"require": "accuracy>=0.4", "guarantee": 0.7},
    "minimize": {"minimize": "fpr", "require": "accuracy>=0.3"},
    "segment": {"segment": "s"},
    "gap": {"segment": "s", "require": "gap(accuracy)<=0.05"},
    "per_segment": {"segment": "s", "per_segment": True, "require": "ratio(accuracy)>=0.95"},
}
CASES = [(f, o) for f, o in product(FAMILIES, OPTIONS) if o not in FAMILIES[f].lacks.split()]


def in_sql(policy, table):
    table = table.with_columns(pl.col(pl.Date, pl.Datetime).cast(pl.String))
    with sqlite3.connect(":memory:") as db:
        db.execute(f"CREATE TABLE t ({', '.join(table.columns)})")
        db.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.width)})", table.rows())
        return [action for (action,) in db.execute(f"SELECT {policy.to_sql('sqlite')} FROM t")]


def out_of_fold(found, table):
    """Return the scores that a trained policy was fitted on, and its rule without its models."""
    scores = found.predictions("out_of_fold")
    rule = found._experiment.findings.solution.rule
    return scores.with_columns(table[scores["row"]].select("w", "id", "loss")), replace(
        found.policy, _rule=rule
    )


@pytest.mark.sampled(stride=13)
@pytest.mark.parametrize(("name", "option"), CASES)
def test_a_fit_agrees_with_its_policy_everywhere_and_at_any_scale(name, option, tmp_path):
    family, options, table = FAMILIES[name], OPTIONS[option], GAPPY if option == "gaps" else TABLE
    found = family.fit(table, **options)
    found.policy.save(tmp_path / "p.json")
    policy = minrisk.load(tmp_path / "p.json")
    actions = policy.decide(table).tolist()
    assert policy == found.policy
    assert [policy.decide_one(row) for row in table[::10].to_dicts()] == actions[::10]
    assert in_sql(policy, table) == actions

    is_trained = family.verb == "train"
    fitted, policy = out_of_fold(found, table) if is_trained else (table, policy)
    shared = {key: options[key] for key in options.keys() & {"weight", "group", "prior", "missing"}}
    again = minrisk.evaluate(policy, fitted, **shared)
    assert (again.rows, again.cost.test.mean) == (found.rows, pytest.approx(found.cost.fitted.mean))
    assert again.shares == pytest.approx({action: found.shares[action] for action in again.shares})
    assert again.asked == pytest.approx(found.asked)
    for text, rate in found.details.get("requirements", {}).items():
        assert (rate["fitted"] - rate["bound"]) * (1 if ">=" in text else -1) > -1e-9
        figures = {"gap": again.gaps, "ratio": again.ratios}.get(text.partition("(")[0], again.metrics)
        if rate["metric"] in figures:
            assert figures[rate["metric"]].mean == pytest.approx(rate["fitted"])

    # A power of two scales with no rounding. `train` deals its parts by position, so its order stays.
    moved = table if is_trained else table.sample(fraction=1, shuffle=True, seed=0)
    scaled = family.fit(moved.with_columns(pl.col("w") * 1024), k=64, **options)
    assert scaled.policy.decide(table).tolist() == actions
    assert scaled.cost.fitted.mean == pytest.approx(64 * found.cost.fitted.mean)

    copy = pickle.loads(pickle.dumps(found))
    assert (copy.to_dict(), str(copy), copy.charts) == (found.to_dict(), str(found), found.charts)


@pytest.mark.sampled(stride=31)
@pytest.mark.parametrize(
    ("name", "option"),
    [(f, o) for f, o in CASES if FAMILIES[f].options.keys() <= {*ON_A, "rule"} and f != "chain"],
)
def test_selects_figures_for_a_model_are_those_of_fit(name, option):
    family, table = FAMILIES[name], GAPPY if option == "gaps" else TABLE
    alone = family.fit(table, **OPTIONS[option], test=table)
    both = Family("select", family.costs, family.options | {"score": ["b", "a"]}, family.prices)
    model = both.fit(table, **OPTIONS[option], test=table).models["a"]
    assert model.policy == alone.policy
    for kind in ("fitted", "held_out", "test"):
        assert vars(getattr(model.cost, kind)) == pytest.approx(vars(getattr(alone.cost, kind)))


@pytest.mark.slow
def test_select_and_fit_agree_on_rows_that_are_condensed():
    table, options = (
        scored(40_000),
        {"label": "y", "costs": "fp=1,fn=4,reject=0.35", "require": "reject_rate<=0.1"},
    )
    model, alone = (
        minrisk.select(table, score=["a", "b"], **options).models["a"],
        minrisk.fit(table, score="a", **options),
    )
    assert (model.policy, vars(model.cost.held_out)) == (
        alone.policy,
        pytest.approx(vars(alone.cost.held_out)),
    )
