import pickle
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import minrisk
from minrisk import Explanation, Policy
from tests.policies.samples import DECISIONS, NAMES, awkward_rows, sample

pytestmark = pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")

FIELDS = ["action", "probability", "expected_cost", "runner_up", "margin", "reason"]
BAND = Policy.from_cuts([0.25, 0.75], costs="fp=1,fn=1,reject=0.2")
CASCADE = Policy.from_cuts([0.2, 0.8], costs="fp=1,fn=1", score="a", then={"b": 0.1}, then_cut=0.5)
NUMBER = r"(-?\d[\d.]*(?:e[-+]?\d+)?(?<!\.))"


def loans(size, seed=0):
    random = np.random.default_rng(seed)
    p = random.random(size)
    default = (random.random(size) < p).astype(int)
    return pl.DataFrame({"p": p, "loss": random.exponential(8, size), "default": default})


def by_row(**options):
    costs = "fp=5,fn=loss,reject=1"
    return minrisk.solve(loans(2000), label="default", score="p", costs=costs, calibration="none", **options)


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("name", NAMES)
def test_a_table_one_row_and_a_lazy_frame_are_explained_alike(name):
    policy = sample(name)
    found = minrisk.apply(policy, rows := awkward_rows(policy), explain=True)
    assert found["action"].to_list() == policy.decide(rows).tolist()
    assert found["reason"].str.contains(r"^[A-Z][a-z]+ .*[^ ]\.$").all()
    for at in range(0, len(rows), 37):
        one = policy.explain(rows.row(at, named=True))
        assert one.to_dict() == pytest.approx(found[FIELDS].row(at, named=True))
    lazy = minrisk.apply(policy, rows.lazy(), explain=True).collect()
    assert_frame_equal(lazy[FIELDS[:-1]], found[FIELDS[:-1]], abs_tol=1e-9)


def test_cuts_give_the_action_across_the_nearest_cut():
    found = minrisk.apply(BAND, pl.DataFrame({"score": [0.0, 0.25, 0.5, 0.625, 1, None]}), explain=True)
    assert found["runner_up"].to_list() == ["reject", "negative", "negative", "positive", "reject", None]
    assert found["margin"].to_list() == [0.25, 0, 0.25, 0.125, 0.25, None]
    assert found["probability"].null_count() == found["expected_cost"].null_count() == 6
    assert found["reason"][4] == "Decided positive because score is 1, at or above the cut of 0.75."
    closed = Policy.from_cuts([0.5, 0.5], costs="fp=1,fn=1,reject=0.2")
    assert closed.explain(0.25).runner_up == "positive"


@pytest.mark.parametrize("cut", [0.31, -0.31, 0.0, 0.1 + 0.2, 0.9999995, 712.0, 1e9 + 0.5, 3e-20, 1e22])
@pytest.mark.parametrize("falls", [False, True])
def test_a_sentence_is_true_of_the_digits_that_it_shows(cut, falls):
    steps = np.array([0, *10.0 ** np.arange(-16, 3)]) * (abs(cut) or 1)
    scores = np.array([*(cut + 0.7 * steps), *(cut - 0.7 * steps), *np.nextafter(cut, [-np.inf, np.inf])])
    policy = Policy.from_cuts(cut, costs="fp=1,fn=1", lower_is_positive=falls)
    holds = {"below": np.less, "above": np.greater}
    holds |= {"at or below": np.less_equal, "at or above": np.greater_equal}
    for score, reason in zip(
        scores, minrisk.apply(policy, {"score": scores}, explain=True)["reason"], strict=True
    ):
        shown, relation, edge = re.search(rf"is {NUMBER}, (.+) the cut of {NUMBER}", reason).groups()
        assert float(edge) == cut
        assert holds[relation](float(shown), cut), reason
        assert float(shown) == pytest.approx(score, rel=5e-4, abs=1e-300)
        assert (float(shown) == cut) == (score == cut)


def test_a_bayes_rule_gives_the_costs_of_the_closed_form():
    policy, rows = by_row(require="reject_rate<=0.1"), loans(20_000, 1)
    surcharge = float(re.search(rf"saves more than {NUMBER}", str(policy))[1])
    p, names = rows["p"].to_numpy(), np.array(["positive", "negative", "reject"])
    true = np.array([5 * (1 - p), p * rows["loss"].to_numpy(), 1 + 0 * p])
    charged, at = true + np.array([[0], [0], [surcharge]]), np.arange(len(p))
    best, second, _ = charged.argsort(axis=0)
    found = minrisk.apply(policy, rows, explain=True)
    assert found["runner_up"].to_list() == names[second].tolist()
    np.testing.assert_allclose(found["probability"], p)
    np.testing.assert_allclose(found["expected_cost"], true[best, at])
    np.testing.assert_allclose(found["margin"], charged[second, at] - charged[best, at], atol=1e-5)

    def shown(pattern):
        return (
            found["reason"]
            .str.extract(pattern.replace("#", r"(\d+(?:\.\d+)?(?:e-\d+)?)"))
            .cast(float)
            .to_numpy()
        )

    np.testing.assert_allclose(shown("#% chance that default is 1") / 100, p, atol=0.005)
    np.testing.assert_allclose(shown("to cost #"), true[best, at], rtol=5e-3)
    np.testing.assert_allclose(shown("against # for"), true[second, at], rtol=5e-3)
    assert (
        np.sign(shown("against #") - shown("to cost #")) == np.sign(true[second, at] - true[best, at])
    ).all()
    np.testing.assert_allclose(
        shown("to save #"), np.where(best == 2, true[:2].min(axis=0) - 1, np.nan), rtol=0.01
    )
    np.testing.assert_allclose(
        shown("surcharge.* by #"), np.where(best != true.argmin(axis=0), surcharge, np.nan), rtol=5e-3
    )


def test_a_tie_is_called_one():
    found = by_row().explain({"p": 0.125, "loss": 8})
    assert found.margin == 0
    assert str(found) == (
        "Decided negative: with a 13% chance that default is 1, it is expected to cost 1, against 1 for "
        "reject, a tie."
    )


def test_a_band_says_what_its_reviews_saved_when_it_was_fitted():
    rows = loans(30_000)
    policy = minrisk.solve(rows, label="default", score="p", costs="fp=1,fn=1,reject=0.2")
    # From 0.2 to 0.8 the better decision costs 0.35 on average.
    assert float(re.search(rf"saved about {NUMBER}", policy.explain(0.5).reason)[1]) == pytest.approx(
        0.15, abs=0.015
    )
    assert "saved" not in policy.explain(0.9).reason + BAND.explain(0.5).reason


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("learner", ["additive", "linear"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_trained_policy_names_the_columns_that_truly_moved_the_score(learner, classes):
    random, size = np.random.default_rng(0), 3000
    debt, age = random.normal(100, 10, size), random.normal(40, 5, size)
    town = random.choice(["usual", "risky"], size, p=[0.95, 0.05])
    logit = (debt - 100) / 5 - (age - 40) / 5 + 3 * (town == "risky")
    y = (logit + random.logistic(size=size) > 0) * (classes - 1)
    y = np.where((classes > 2) & (random.random(size) < 0.1), 1, y)
    rows = {"debt": debt, "age": age, "town": town, "y": y}
    policy = minrisk.train(rows, label="y", model={"m": "*"}, costs="error=1", learner=learner).policy
    high = policy.explain({"debt": 121.5, "age": 44, "town": "risky"}).reason
    assert f"that y is {classes - 1}" in high
    assert re.search(r"raised by debt \(121.5\) and town \(risky\), and lowered by age \(44\)\.$", high), high
    low = policy.explain({"debt": 85, "age": 40, "town": "usual"}).reason
    assert f"is {'lowered' if classes == 2 else 'raised'} by debt (85)" in low


@pytest.mark.parametrize(
    ("name", "change", "fault"),
    [
        ("band", {"a": None}, "a is missing"),
        ("bayes_by_row", {"loss": np.inf}, "loss is missing or not a finite number"),
        ("bayes_by_row", {"a": 1.5}, "a is not a probability"),
        ("bayes_classes", {"p_red": 0.9}, "p_red, p_green and p_blue do not add up to 1"),
        ("segments_bayes", {"region": None}, "region is missing"),
        ("trained_bayes", {"loss": None}, "loss is missing"),
    ],
)
def test_an_undecided_row_names_the_column_at_fault(name, change, fault):
    row = DECISIONS.row(0, named=True) | change
    found = sample(name).explain(row)
    assert [found[field] for field in FIELDS[:-1]] == [None] * 5
    assert found.reason.startswith(f"Not decided because {fault}")
    found = sample(name).explain(row, on_missing="hold")
    assert (found.action, found.margin) == ("hold", None)
    assert found.reason.startswith(f"Given hold, the on-missing action, because {fault}")


def test_a_paid_score_is_asked_for_once_and_explains_the_row():
    seen = []

    def paid(rows):
        seen.append(rows["a"])
        return rows["a"] + 0.125

    rows = pl.DataFrame({"a": [0.1, 0.25, 0.5, 0.5], "b": [None, None, 0.0, None]})
    found = minrisk.apply(CASCADE, rows, ask={"b": paid}, explain=True)
    assert [list(each) for each in seen] == [[0.25, 0.5]]
    assert found["margin"].to_list() == [0.1, 0.125, 0.5, 0.125]
    one = CASCADE.explain({"a": 0.5, "text": ["why", "not"]}, ask={"b": paid})
    assert (one.reason, len(seen)) == (found["reason"][3], 2)
    assert CASCADE.explain({"a": 0.5}).reason.startswith("Waiting for the score of b because a is 0.5")


def test_paid_scores_reach_the_rows_of_their_own_segment():
    rows = loans(900).with_columns(a=pl.col("p").round(1), town=pl.int_range(900) % 3)
    options = {"label": "default", "score": "a", "then": {"p": 0.001}, "costs": "fp=1,fn=1"}
    policy = minrisk.solve(rows, **options, segment="town", per_segment=True)
    asked = minrisk.apply(policy, rows.rename({"p": "q"}), ask={"p": lambda some: some["q"]}, explain=True)
    assert asked["reason"].str.contains("left it open").any()
    assert asked[FIELDS].equals(minrisk.apply(policy, rows, explain=True)[FIELDS])


def test_a_row_that_a_cap_moved_is_explained_by_the_action_that_it_got():
    policy, rows = by_row(require="reject_rate<=0.1"), {"p": [0.25, 0.5, 0.5], "loss": [100, 4.9, 2.5]}
    lost = minrisk.apply(policy, rows, at_most={"reject": 0}, explain=True)
    assert (lost["expected_cost"][0], lost["runner_up"][0]) == (3.75, "reject")
    assert lost["margin"][0] == pytest.approx(-policy.explain({"p": 0.25, "loss": 100}).margin)
    assert lost["reason"][0].startswith("Decided positive because the cap on reject left no room: with a 25%")
    won = minrisk.apply(policy, rows, at_most={"reject": 3}, fill=True, explain=True)
    assert (won["expected_cost"][2], won["runner_up"][2]) == (1, "negative")
    assert won["reason"][2].startswith("Decided reject to fill a spare seat")
    assert won["reason"][2].endswith("against 1.25 for negative, and to save 0.25.")

    cut = minrisk.apply(BAND, {"score": [0.375, 0.5]}, at_most={"reject": 1}, explain=True)
    assert (cut["action"][0], cut["runner_up"][0], cut["margin"][0]) == ("negative", "reject", -0.125)
    ask = minrisk.apply(CASCADE, {"a": [0.25, 0.5], "b": [1, 1]}, at_most={"ask:b": 1}, explain=True)
    assert ask["reason"][0].startswith("Decided negative because the cap on ask:b left no room: a is 0.25")
    assert "b is 1" in ask["reason"][1]


def test_an_explanation_is_a_small_value():
    found = BAND.explain(0.125)
    assert isinstance(found, Explanation)
    assert pickle.loads(pickle.dumps(found)) == found
    assert dict(found) == found.to_dict() == {field: getattr(found, field) for field in FIELDS}
    assert (found["margin"], str(found)) == (0.125, found.reason)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_tables_own_columns_keep_their_names(frame):
    with pytest.warns(minrisk.MinriskWarning, match='own "margin", so the new column is named "do_margin"'):
        found = minrisk.apply(
            BAND, frame({"score": [0.125], "margin": [7]}), explain=True, action_column="do"
        )
    assert pa.table(found).column_names == [
        *["score", "margin", "do", "probability", "expected_cost", "runner_up", "do_margin", "reason"]
    ]
    assert pa.table(found)["do_margin"].to_pylist() == [0.125]


def test_a_users_text_never_starts_a_sentence_or_breaks_its_line():
    costs = {"0": {"=1+1": 0, "@no\nway": 1}, "1": {"=1+1": 1, "@no\nway": 0}}
    policy = Policy.from_cuts(0.5, costs=costs, score="-{risk}")
    assert policy.explain(0.1).reason == "Decided =1+1 because -{risk} is 0.1, below the cut of 0.5."
    assert policy.explain(0.9).reason.startswith("Decided @no way because")


def test_a_file_is_explained_the_same_piece_by_piece(tmp_path, monkeypatch):
    monkeypatch.setattr("minrisk._tables.formats.parquet.BATCH_CELLS", 300)
    monkeypatch.setattr("minrisk._actions.applying._MOST_EXPLAINED", 70)
    rows = loans(500).with_columns(pl.when(pl.int_range(500) >= 100).then("p"))
    rows.write_parquet(tmp_path / "in.parquet")
    minrisk.apply(policy := by_row(), tmp_path / "in.parquet", out=tmp_path / "out.parquet", explain=True)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), minrisk.apply(policy, rows, explain=True))


def test_a_plain_apply_of_arrays_loads_no_data_frame_library():
    code = (
        "import sys, minrisk; policy = minrisk.Policy.from_cuts(0.5, costs='error=1');"
        "minrisk.apply(policy, {'score': [0.1]}, at_most={'positive': 1}); assert 'polars' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
