"""Cases in which one verb could take what another refuses, or give another answer."""

import inspect
import pickle
import re
import typing

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import minrisk
from minrisk._core.metrics import SPELLINGS
from minrisk._core.types import MetricName
from minrisk.sklearn import MinRiskClassifier
from tests.simulated import answers, classes, raw, scored

ROWS, ON_A = scored(400), {"label": "y", "score": "a"}
LOANS = {"label": "default", "costs": "fn=0.75*credit_line,fp=lost_profit"}
PRICES = {"small": 0.01, "medium": 0.5, "large": 0.1}


@pytest.mark.slow
def test_under_costs_by_row_select_and_train_find_the_rule_by_row(data):
    loans = pl.read_csv(data / "loans_validation.csv").with_columns(
        ratio=pl.col("credit_line") / (pl.col("lost_profit") + 1)
    )
    selected = minrisk.select(loans, score=["ratio", "risk"], **LOANS)
    assert {name: round(model.cost.held_out.mean, 1) for name, model in selected.models.items()} == {
        "risk": 52.6,
        "ratio": 57.2,
    }
    assert (selected.best, selected.within_noise) == ("risk", ())
    assert next(lead for lead in selected.cheapest if lead.high > selected.cost_ratio).models == ("risk",)
    trained = minrisk.train(loans, model={"m": "risk"}, **LOANS)
    assert trained.cost.held_out.mean == pytest.approx(53, abs=1)
    assert trained.baselines["best_threshold"].cost.mean == pytest.approx(65, abs=1)
    assert "alone:m" not in trained.baselines


@pytest.mark.slow
@pytest.mark.parametrize("cause", [{"then": {"b": 0.1}}, {"method": "empirical"}, {"maximize": "f1"}])
def test_plain_cuts_under_costs_by_row_are_announced_unless_asked_for(cause):
    def notes(**options):
        return [
            text
            for text in minrisk.fit(ROWS, **ON_A, costs="fp=2,fn=loss", **cause, **options).warnings
            if "plain cuts" in text
        ]

    (note,) = notes()
    assert f"with {next(iter(cause))}=" in note
    assert notes(rule="cuts") == []


@pytest.mark.slow
def test_train_says_that_its_cascades_were_plain_cuts():
    found = minrisk.train(raw(600), label="y", model={"cheap": "age", "full": "*"}, costs="fp=1,fn=age/8")
    assert any("a cascade has only plain cuts" in text for text in found.warnings)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["cuts", "bayes"])
def test_a_baseline_that_meets_a_requirement_but_not_its_guarantee_is_dropped(rule):
    flagged = np.mean(ROWS["a"] >= 0.5)
    options = {"costs": "fp=1,fn=5", "rule": rule, "require": f"positive_rate<={flagged + 0.005}"}
    assert "threshold_0.5" in minrisk.fit(ROWS, **ON_A, **options).baselines
    assert "threshold_0.5" not in minrisk.fit(ROWS, **ON_A, **options, guarantee=0.9).baselines


def test_select_leaves_out_a_model_that_cannot_meet_the_requirements():
    options = {"label": "y", "score": ["a", "b"], "costs": "fp=1,fn=5"}
    found = minrisk.select(ROWS, **options, require=["recall>=0.75", "precision>=0.5"])
    assert (list(found.models), found.saving.mean) == (["b"], None)
    assert 'Left out "a"' in found.warnings[0]
    with pytest.raises(minrisk.InputError, match="no policy meets"):
        minrisk.select(ROWS, **options, require=["recall>=0.99", "precision>=0.99"])


def test_the_estimator_fits_what_solve_does():
    X, options = np.c_[ROWS["a"]], {"costs": "fp=1,fn=5,reject=0.3", "reviewer_accuracy": 0.9}
    model = LogisticRegression().fit(X, ROWS["y"])
    found = MinRiskClassifier(model, cv="prefit", **options).fit(X, ROWS["y"])
    assert found.policy_ == minrisk.solve(label=ROWS["y"], score=model.predict_proba(X)[:, 1], **options)


@pytest.mark.slow
@pytest.mark.parametrize("costs", ["error=2,reject=0.5", "Reject=0.5, Error=2", {"error": 2, "reject": 0.5}])
def test_every_verb_reads_the_cost_of_an_error_alike(costs):
    spelled = "fp=2,fn=2,reject=0.5"
    policy = minrisk.solve(ROWS, **ON_A, costs=spelled)
    actions = policy.decide(ROWS)
    for call in (
        lambda c: minrisk.solve(ROWS, **ON_A, costs=c),
        lambda c: minrisk.select(ROWS, **ON_A, costs=c).to_dict(),
        lambda c: minrisk.evaluate(policy, ROWS, costs=c).to_dict(),
        lambda c: minrisk.bayes(ROWS, **ON_A, costs=c).to_dict(),
        lambda c: minrisk.expected_cost(label=ROWS["y"], action=actions, costs=c),
        lambda c: minrisk.expected_cost({"tn": 5, "fp": 2, "fn": 1, "tp": 2}, costs=c),
        lambda c: minrisk.Policy.from_cuts([0.3, 0.6], costs=c),
        lambda c: minrisk.train(raw(300), label="y", model={"m": "age"}, costs=c).policy,
    ):
        assert call(costs) == call(spelled)
    assert (
        minrisk.expected_cost(label=["a", "b", "c", "c"], action=["a", "c", "reject", "c"], costs=costs)
        == 0.625
    )
    for table, fitted in (
        (three := classes(200), minrisk.fit(three, label="y", proba="p_*", costs=costs)),
        (log := answers(200), minrisk.route(log, prices=PRICES, costs=costs)),
    ):
        assert minrisk.evaluate(fitted.policy, table, costs=costs).cost.test.mean == pytest.approx(
            fitted.cost.fitted.mean
        )


def logs():
    """Yield one log with gaps in each form. The model "medium" is too dear to be used."""
    wide = pl.DataFrame(answers(300)).with_columns(
        pl.when(pl.int_range(300) % 40 != at).then(name).alias(name)
        for at, name in enumerate(("small_conf", "large_conf", "large_correct", "medium_correct"))
    )
    yield wide, {}
    long = pl.concat(
        wide.select(
            item=pl.int_range(300), model=pl.lit(name), correct=f"{name}_correct", confidence=f"{name}_conf"
        )
        for name in PRICES
    )
    yield long, {}
    yield (
        long.drop_nulls("correct").rename({"item": "q", "model": "m", "correct": "ok"}),
        {"item": "q", "by": "m", "correct": "ok"},
    )
    said = [pl.col(f"{name}_correct").alias(f"{name}_pred") for name in PRICES]
    yield wide.select("small_conf", "large_conf", *said, truth=1), {"label": "truth"}


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize(("log", "form"), list(logs()))
def test_evaluate_reads_the_same_rows_and_forms_of_log_as_route(log, form, tmp_path):
    found = minrisk.route(log, prices=PRICES, missing="drop", test=log, **form)
    assert (found.chain, found.rows) == (("small", "large"), 268)
    found.policy.save(tmp_path / "p.json")
    for table in (log, next(logs())[0], next(logs())[0].lazy()):
        again = minrisk.evaluate(tmp_path / "p.json", table, missing="drop")
        assert (again.rows, again.cost.test) == (268, found.cost.test)
    assert found.cost.test.mean == pytest.approx(found.cost.fitted.mean)
    assert minrisk.compare(log, a=found.policy, b=found.policy, missing="drop").rows == 268


def test_a_policy_may_be_the_current_rule_as_an_object_a_dict_or_a_file(tmp_path):
    options = {**ON_A, "costs": "fp=1,fn=5"}
    (old := minrisk.Policy.from_cuts(0.4, **options)).save(tmp_path / "old.json")
    by_cut = minrisk.fit(ROWS, **options, current=0.4).baselines["current"]
    for current in (old, old.to_dict(), tmp_path / "old.json", str(tmp_path / "old.json")):
        assert minrisk.fit(ROWS, **options, current=current).baselines["current"] == by_cut


@pytest.mark.slow
@pytest.mark.parametrize("table", [ROWS, pl.LazyFrame(scored(35_000))], ids=["memory", "engine"])
def test_a_current_policy_of_another_kind_costs_what_evaluate_says(table):
    for old in ({"then": {"b": "loss/50"}}, {"rule": "bayes"}, {"score": "b", "prices": {"b": 0.2}}, {}):
        policy = minrisk.solve(ROWS, **ON_A | old, costs="fp=1,fn=5")
        current = minrisk.fit(table, **ON_A, costs="fp=1,fn=5", current=policy).baselines["current"]
        assert current.cost.mean == pytest.approx(minrisk.evaluate(policy, table).cost.test.mean)


def test_a_current_policy_that_cannot_be_priced_is_refused():
    band = minrisk.Policy.from_cuts([0.2, 0.5], **ON_A, costs="fp=1,fn=5,reject=1")
    with pytest.raises(minrisk.InputError, match='takes "reject", which the costs lack'):
        minrisk.fit(ROWS, **ON_A, costs="fp=1,fn=5", current=band)
    flipped = minrisk.solve(ROWS, **ON_A, costs="error=1", positive=0)
    with pytest.raises(minrisk.InputError, match='takes "0" for the positive outcome'):
        minrisk.fit(ROWS, **ON_A, costs="fp=1,fn=5", current=flipped)


RESULTS = {
    "fit": lambda path: minrisk.fit(path, **ON_A, costs="fp=2,fn=loss,reject=1", require="reject_rate<=0.1"),
    "engine": lambda _: minrisk.fit(pl.LazyFrame(scored(35_000)), **ON_A, costs="fp=1,fn=5"),
    "evaluate": lambda path: minrisk.evaluate(minrisk.Policy.from_cuts(0.3, **ON_A, costs="error=1"), path),
    "select": lambda path: minrisk.select(path, label="y", score=["a", "b"], costs="fp=2,fn=loss"),
    "curves": lambda path: minrisk.curves(path, label="y", score=["a", "b"]),
    "compare": lambda path: minrisk.compare(path, a="a", b="b", rope=0.01),
    "bayes": lambda path: minrisk.bayes(path, **ON_A, costs="fp=2,fn=loss"),
    "bayes on a frame": lambda _: minrisk.bayes(pl.DataFrame(ROWS).to_pandas(), **ON_A, costs="error=1"),
    "bayes on numbers": lambda _: minrisk.bayes(
        samples=[[1, 2, 6]], loss=lambda y, a: abs(y - a), actions=[1, 2]
    ),
    "estimate": lambda _: minrisk.estimate(
        [1, 0], model="bernoulli", risk=lambda p, r: (p - r) ** 2, bounds=(0, 1)
    ),
}


@pytest.mark.sampled(stride=11)
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_an_exported_class_that_pickles_whole(name, suffix, tmp_path):
    getattr(pl.DataFrame(ROWS), f"write_{suffix}")(path := tmp_path / f"rows.{suffix}")
    found = RESULTS[name](path)
    saved, table = pickle.dumps(found), found.table() if name in ("bayes", "curves") else None
    path.unlink()
    copy = pickle.loads(saved)
    assert type(copy) is getattr(minrisk, type(found).__name__)
    assert (copy.to_dict(), str(copy)) == (found.to_dict(), str(found))
    assert all(
        copy._chart(chart)().description == found._chart(chart)().description for chart in found.charts
    )
    assert table is None or copy.table().equals(table)
    if name.startswith("bayes"):
        assert copy.margin.tolist() + copy.value_of_information.tolist() == [
            *found.margin,
            *found.value_of_information,
        ]


@pytest.mark.parametrize("name", [name for name in minrisk.__all__ if name.islower()])
def test_a_public_function_has_real_types_and_documents_every_parameter(name):
    function = getattr(minrisk, name)
    hints, text = typing.get_type_hints(function), inspect.getdoc(function)
    assert [key for key, kind in hints.items() if kind is typing.Any and key != "return"] == []
    headings = re.findall(
        r"(?m)^\**(\w[\w, ]*?)(?: : .*)?$", text.partition("Parameters")[2].partition("Returns")[0]
    )
    assert sorted(", ".join(headings).split(", ")) == sorted(inspect.signature(function).parameters)
    assert all(f"{part}\n---" in text for part in ("Returns", "Raises", "Examples"))


def test_the_choices_of_maximize_are_the_metrics_that_can_be():
    assert set(typing.get_args(MetricName.__value__)) == set(SPELLINGS)


def test_an_error_speaks_of_keywords_in_python_and_of_flags_in_a_command(cli):
    pl.DataFrame({"y": [0, 1, 0, 1], "a": ["0.1", "high", None, "0.8"]}).write_csv("rows.csv")
    with pytest.raises(minrisk.InputError, match='missing="drop"') as caught:
        minrisk.fit("rows.csv", **ON_A, costs="error=1")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.column, error.row, str(error)) == ("a", 1, str(caught.value))
    assert "--missing drop" in cli("fit rows.csv --label y --score a --cost error=1").err
    cli("policy --score a --cuts 0.5 --cost error=1 --out p.json")
    assert "--on-missing" in cli("apply p.json rows.csv").err
    with pytest.raises(minrisk.InputError, match="on_missing="):
        minrisk.apply("p.json", "rows.csv")


def test_a_hint_is_spelled_for_each_caller_whichever_came_first(cli, tmp_path):
    (tmp_path / "t.csv").write_text("y,p_a,p_b\na,2,-1\nb,-3,4\n")
    assert "pass --logits." in cli("fit t.csv --label y --proba p_* --cost error=1").err
    with pytest.raises(minrisk.InputError, match="pass logits=True"):
        minrisk.fit("t.csv", label="y", proba="p_*", costs="error=1")


def test_a_current_policys_fee_is_not_dropped_when_the_new_rule_uses_that_score():
    paying = minrisk.solve(ROWS, **ON_A, then={"b": 0.05}, costs="fp=1,fn=5")
    options = {"label": "y", "score": "b", "costs": "fp=1,fn=5", "current": paying}
    with pytest.raises(minrisk.InputError, match='pays for "b"'):
        minrisk.fit(ROWS, **options)
    current = minrisk.fit(ROWS, **options, prices={"b": 0.05}).baselines["current"]
    assert current.cost.mean == pytest.approx(minrisk.evaluate(paying, ROWS).cost.test.mean)
