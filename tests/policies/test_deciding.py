import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

import minrisk
from minrisk import Policy
from tests.policies.samples import DECISIONS, sample

CASCADE = Policy.from_cuts([0.2, 0.8], costs="fp=1,fn=1", score="a", then={"b": 0.1}, then_cut=0.5)


def test_a_score_on_a_cut_takes_the_action_above_it():
    band = Policy.from_cuts([0.2, 0.8], costs="fp=1,fn=1,reject=0.2")
    scores = [np.nextafter(0.2, 0), 0.2, np.nextafter(0.8, 0), 0.8, np.nan, np.inf]
    assert band.decide(scores).tolist() == ["negative", "reject", "reject", "positive", None, None]
    assert band.decide(scores, on_missing="reject")[-1] == "reject"
    assert [band.decide_one(score) for score in scores] == band.decide(scores).tolist()


def test_a_row_needs_no_score_from_a_stage_that_it_never_reaches():
    rows = {"a": [0.1, 0.5, 0.5, 0.9, None], "b": [None, None, 0.5, None, 0.9]}
    assert CASCADE.decide(rows).tolist() == ["negative", "ask:b", "positive", "positive", None]
    assert CASCADE.decide({"a": [0.1, 0.5]}).tolist() == ["negative", "ask:b"]


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_a_paid_model_sees_only_the_deferred_rows_in_the_tables_own_type(frame):
    seen = []

    def paid(rows):
        seen.append(rows)
        return [0.1, 0.9]

    actions = CASCADE.decide(frame({"id": [1, 2, 3, 4], "a": [0.1, 0.5, 0.9, 0.3]}), ask={"b": paid})
    assert actions.tolist() == ["negative", "negative", "positive", "positive"]
    assert [(type(rows), list(rows["id"])) for rows in seen] == [(frame, [2, 4])]
    assert CASCADE.decide_one({"a": 0.9}, ask={"b": pytest.fail}) == "positive"


def test_a_paid_model_must_score_every_row_that_it_is_given():
    with pytest.raises(minrisk.InputError, match="returned 1 score for 2 rows"):
        CASCADE.decide({"a": [0.5, 0.5]}, ask={"b": lambda rows: [0.1]})


def test_a_rule_refuses_to_run_without_the_columns_of_its_costs():
    with pytest.raises(minrisk.InputError, match='no column "loss"'):
        sample("bayes_by_row").decide(DECISIONS.drop("loss"))


def test_a_hard_cap_keeps_the_reviews_that_save_most():
    random = np.random.default_rng(0)
    rows = {"p": random.random(300), "loss": random.exponential(20, 300), "y": random.integers(2, size=300)}
    policy = minrisk.solve(rows, label="y", score="p", costs="fp=5,fn=loss,reject=1", calibration="none")
    actions = minrisk.apply(policy, rows, at_most={"reject": 20})["action"]
    false_alarm, miss = 5 * (1 - rows["p"]), rows["loss"] * rows["p"]
    expected = np.where(false_alarm <= miss, "positive", "negative").astype(object)
    expected[np.argsort(-np.minimum(false_alarm, miss))[:20]] = "reject"
    assert actions.tolist() == expected.tolist()


def test_a_hard_cap_on_cuts_never_splits_equal_scores():
    band = Policy.from_cuts([0.2, 0.8], costs="fp=1,fn=1,reject=0.2")
    actions = minrisk.apply(band, {"score": [0.25, 0.4, 0.4, 0.5, 0.75]}, at_most={"reject": 2})["action"]
    assert actions.tolist() == ["negative", "negative", "negative", "reject", "positive"]


def models(calls, **replies):
    def model(name):
        def call(question):
            calls.append(name)
            if isinstance(replies[name], Exception):
                raise replies[name]
            return f"{name}: {question}", replies[name]

        return call

    return {name: model(name) for name in replies}


def test_a_chain_calls_only_the_models_that_it_needs():
    calls = []
    found = sample("chain").run("why?", models=models(calls, small=0.0, medium=1.0, large=1.0))
    assert (found.answer, found.model, found.called) == ("medium: why?", "medium", ("small", "medium"))
    assert (calls, found.spent) == (["small", "medium"], pytest.approx(0.025))
    declined = sample("chain").run("why?", models=models([], small=0.0, medium=0.0, large=0.0))
    assert (declined.answer, declined.model, declined.spent) == (None, None, pytest.approx(0.085))


def test_a_model_that_raises_propagates_or_passes_the_question_on():
    broken = models([], small=TimeoutError("slow"), medium=float("nan"), large=1.0)
    with pytest.raises(TimeoutError):
        sample("chain").run("why?", models=broken)
    found = sample("chain").run("why?", models=broken, on_error="next")
    assert (found.model, list(found.errors)) == ("large", ["small", "medium"])


def test_the_async_twin_awaits_the_models_that_need_it():
    async def small(question):
        return "guess", 0.0

    both = models([], medium=1.0, large=1.0) | {"small": small}
    with ThreadPoolExecutor() as pool:  # a thread of its own has no event loop running
        assert (
            pool.submit(asyncio.run, sample("chain").run_async("why?", models=both)).result().model
            == "medium"
        )
    with pytest.raises(minrisk.InputError, match="run_async"):
        sample("chain").run("why?", models=both)
