"""A row gets one action, whatever reads it and whatever type its column arrives in."""

import datetime as dt
import unicodedata
from decimal import Decimal
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import minrisk
from tests.policies.running import actions_in
from tests.policies.samples import FOLDER

DAYS = [dt.date(2024, 1, 10), dt.date(2024, 6, 1)]
MOMENTS = [dt.datetime(2024, 1, 10), dt.datetime(2024, 6, 1)]
DECOMPOSED = unicodedata.normalize("NFD", "Zürich")
BOTH = ["negative", "positive"]


def trained(values, **options):
    table = pd.DataFrame({"y": [0, 1] * 100, "z": pd.concat([pd.Series(values)] * 100, ignore_index=True)})
    return minrisk.train(table, label="y", model={"m": ["z"]}, costs="fp=1,fn=1", **options).policy


def in_python(policy, rows, folder=None):
    """Return the actions that every way of deciding without SQL agrees on."""
    found = policy.decide(rows).tolist()
    assert [policy.decide_one(row) for row in rows.to_dicts()] == found
    assert policy.decide(rows.to_pandas()).tolist() == found
    assert policy.decide(rows.lazy()).collect()["action"].to_list() == found
    assert [row[-1] for row in policy.decide(duckdb.from_arrow(rows.to_arrow())).fetchall()] == found
    for name in ("rows.csv", "rows.parquet") if folder else ():
        getattr(rows.with_row_index(), f"write_{name[5:]}")(folder / name)
        assert minrisk.apply(policy, folder / name)["action"].to_list() == found
    return found


# What was trained on, and the same two values as they may arrive later.
ARRIVALS = {
    "dates": (MOMENTS, [MOMENTS, DAYS, ["2024-01-10", "2024-06-01T00:00:00"]]),
    "whole": (["2.0", "beta"], [["2.0", "beta"], ["2", " beta"], ["2.00", "beta"]]),
    "padded": (["a\u00a0", "north\r"], [["a\u00a0", "north\r"], ["\ta", "\ufeffnorth\u3000"]]),
    "accents": ([DECOMPOSED, "Bern"], [[DECOMPOSED, "Bern"], ["Zürich", "Bern"]]),
    "answers": (["No", "Yes"], [["No", "Yes"], [False, True], [0, 1], ["no", "TRUE"]]),
    "na": (["EU", "NA"], [["EU", "NA"]]),
    "nearly na": (["ná", "b"], [["ná", "b"]]),
    "coded": (
        pd.Categorical([3, 70]),
        [[3, 70], [3.0, 70.0], ["03", "70"], [Decimal("3.00"), Decimal("70.00")]],
    ),
    "fractions": (pd.Categorical([0.1, 1e16]), [[0.1, 1e16], ["0.10", "1E+16"]]),
    "thirds": (pd.Categorical([1 / 3, 0.7]), [[1 / 3, 0.7], [1 / 3, float(np.float32(0.7))]]),
    "booleans": ([False, True], [[False, True], [0, 1], [0.0, 1.0]]),
}


@cache
def learned(case):
    """Return the policy with a band for the row that is taken for a gap, or for an unseen value."""
    saved = trained(ARRIVALS[case][0]).to_dict()
    band = minrisk.Policy.from_cuts([0.3, 0.7], costs="fp=1,fn=1,reject=0.3", score="m").to_dict()
    rule = saved["rule"] | {"stages": band["rule"]["stages"]}
    return minrisk.load(band | {"rule": rule, "columns": ["z"]})


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("case", ARRIVALS)
def test_python_reads_a_value_alike_in_every_type(case, tmp_path):
    for values in ARRIVALS[case][1]:
        assert in_python(learned(case), pl.DataFrame({"z": values}), tmp_path) == BOTH


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("case", ARRIVALS)
def test_sql_reads_a_value_alike_in_every_type(database, case):
    for values in ARRIVALS[case][1]:
        assert actions_in(database, learned(case), pl.DataFrame({"z": values})) == BOTH, values


@pytest.mark.parametrize(
    ("name", "values", "actions"),
    [
        ("format1_dates", [dt.datetime(2024, 1, 1), dt.datetime(2024, 6, 1)], BOTH),
        ("format1_dates_ns", [dt.datetime(2024, 1, 1), dt.datetime(2024, 6, 1)], BOTH),
        ("format1_whole", ["2.0", "beta"], BOTH),
        ("format1_nfd", [DECOMPOSED, "Bern"], BOTH),
        ("format1_na", ["EU", "NA"], ["negative"] * 2),
        ("format1_yes", ["No", "Yes", "false"], [*BOTH, "positive"]),
        ("format1_cat", [3, 7, 4], [*BOTH, "negative"]),
        ("by_value", [False, True], BOTH),
    ],
)
def test_a_saved_policy_decides_everywhere_as_decide_did(database, name, values, actions):
    policy, rows = minrisk.load(FOLDER / "categories" / f"{name}.json"), pl.DataFrame({"z": values})
    assert actions_in(database, policy, rows) == in_python(policy, rows) == actions


def test_an_old_policy_that_cannot_match_a_boolean_warns():
    with pytest.warns(minrisk.MinriskWarning, match='"true" may be the known "Yes"'):
        minrisk.load(FOLDER / "categories" / "format1_yes.json").decide({"z": [True]})


def test_a_file_of_yes_and_no_decides_alike_when_duckdb_types_it(tmp_path):
    random = np.random.default_rng(0)
    answer, x = random.random(600) < 0.5, random.normal(size=600)
    label = (2 * answer - 1 + x + random.logistic(size=600) > 0).astype(int)
    pl.DataFrame({"y": label, "x": x, "z": np.where(answer, "Yes", "No")}).write_csv(
        path := tmp_path / "a.csv"
    )
    policy = minrisk.train(path, label="y", model={"m": ["x", "z"]}, costs="fp=1,fn=1").policy
    rows, expected = duckdb.read_csv(str(path)), policy.decide(path).tolist()
    assert rows.types[-1] == "BOOLEAN"
    assert [row[-1] for row in policy.decide(rows).fetchall()] == expected
    assert [row[0] for row in rows.project(policy.to_sql("duckdb")).fetchall()] == expected


def test_na_is_a_segment_in_a_frame_and_in_an_engine():
    random = np.random.default_rng(0)
    score = random.random(40_000)
    rows = pl.DataFrame({"y": random.random(40_000) < score, "s": score, "z": ["EU", "NA"] * 20_000})
    policy = minrisk.Policy.from_cuts(0.5, costs="fp=1,fn=1", score="s", label="y")
    for table in (rows, rows.lazy()):
        assert set(minrisk.evaluate(policy, table, segment="z").to_dict()["segments"]) == {"EU", "NA"}


WORDS = [
    "north",
    "North",
    "Yes",
    "No",
    "F",
    "true",
    "NA",
    "ná",
    "null",
    "2",
    "1",
    "0",
    "007",
    "2.5",
    "-3",
    "it's",
]
WORDS += ["Zürich", "Đà Nẵng", "2024-01-10", "2024-06-01 00:00:00", "a b", "x\\n"]
PADDING = st.sampled_from(["", "", " ", "\u00a0", "\r\n", "\t", "\u200b"])
TEXTS = st.sampled_from(
    [*WORDS, "", "n/a", "2.0", "1.00", "1,0", "7", "2.50", "FALSE", "y", "1e0", "2024-06-01"]
)
COLUMNS = {
    pl.String: st.builds(
        lambda before, text, form, after: before + unicodedata.normalize(form, text) + after,
        *(PADDING, TEXTS, st.sampled_from(["NFC", "NFD"]), PADDING),
    ),
    pl.Int64: st.sampled_from([0, 1, 2, 7, -3, 10**15]),
    pl.Float64: st.sampled_from([0.0, -0.0, 1.0, 2.0, 2.5, 7.0, -3.0, 1e300, 5e-324, np.nan]),
    pl.Decimal(10, 2): st.sampled_from(["0.00", "1.00", "2.00", "2.50", "7.00"]).map(Decimal),
    pl.Date: st.sampled_from(DAYS),
    pl.Datetime("us"): st.sampled_from([*MOMENTS, dt.datetime(2024, 1, 10, 13)]),
}


def by_category(names):
    """Return a policy with an action for each category, one for an unseen value and one for a gap."""
    count = len(names) + 2
    actions, logits = ["unseen", *(f"is {at}" for at in range(len(names))), "gap"], np.arange(count) / 2
    cuts = (1 / (1 + np.exp(0.25 - logits[1:]))).tolist()
    costs = {
        "0": {x: at for at, x in enumerate(actions)},
        "1": {x: count - at for at, x in enumerate(actions)},
    }
    weights = dict(zip([*names, ""], logits[1:].tolist(), strict=True))
    saved = minrisk.Policy.from_cuts(cuts, costs=costs, score="m").to_dict()
    model = {"intercept": 0, "features": [{"column": "z", "fill": "", "weights": weights, "by_value": True}]}
    saved["rule"] |= {"kind": "trained", "models": {"m": model}}
    return minrisk.load(saved | {"columns": ["z"]})


def a_column(drawn):
    kind = drawn.draw(st.sampled_from([pl.String, *COLUMNS]))
    values = drawn.draw(st.lists(COLUMNS[kind] | st.none(), min_size=12, max_size=25))
    return pl.DataFrame({"z": pl.Series(values, dtype=kind)})


@pytest.mark.slow
@settings(max_examples=150)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=10, unique=True), st.data())
def test_any_value_of_any_type_is_one_category_in_python(names, drawn):
    in_python(by_category(names), a_column(drawn))


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=10, unique=True), st.data())
def test_any_value_of_any_type_is_the_same_category_in_sql(database, names, drawn):
    policy, rows = by_category(names), a_column(drawn)
    assert actions_in(database, policy, rows) == policy.decide(rows).tolist()


NUMBERS = {
    pl.Float64: [0.0, 5e-324, 1e-200, 0.1, 0.25, 0.3, 1.0, -5e-324, 2.0, np.inf, np.nan, None],
    pl.Float32: [0.0, 1e-30, 0.1, 0.25, 0.3, 0.7, 1.0, None],
    pl.Int64: [0, 1, 2, -1, 2**53 + 1, None],
    pl.Decimal(10, 2): [Decimal(x) for x in ("0.00", "0.10", "0.25", "0.30", "0.70", "1.00")],
}


@cache
def on_a_number(kind):
    random = np.random.default_rng(0)
    rows = {"z": (score := random.random(400)), "y": random.random(400) < score}
    if kind == "cuts":
        return minrisk.Policy.from_cuts([0.1, 0.7], costs="fp=1,fn=1,reject=0.2", score="z")
    if kind == "trained":
        return minrisk.train(rows, label="y", model={"m": ["z"]}, costs="fp=1,fn=2", learner="linear").policy
    costs = "fp=0.1,fn=0.3" if kind == "bayes" else "fp=0.1,fn=0.3*z"
    return minrisk.solve(rows, label="y", score="z", costs=costs, rule="bayes", calibration="none")


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("kind", ["cuts", "bayes", "by row", "trained"])
def test_any_type_of_number_gets_one_action(database, kind):
    for dtype, values in NUMBERS.items():
        rows = pl.DataFrame({"z": pl.Series(values, dtype=dtype)})
        assert actions_in(database, on_a_number(kind), rows) == in_python(on_a_number(kind), rows), dtype


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("kind", ["cuts", "bayes", "trained"])
@pytest.mark.parametrize("text", ["", "NA", "0.9", " 0.9 ", "9e-1", "0,9", "90%", "high", "0.9 or so", "1_0"])
def test_a_number_as_text_gets_its_action_or_none_or_an_error(database, kind, text):
    policy, rows = on_a_number(kind), pl.DataFrame({"z": [text]})
    try:
        expected = policy.decide(rows).tolist()
        assert [policy.decide_one({"z": text})] == expected
    except minrisk.InputError:
        with pytest.raises(minrisk.InputError, match='"z"'):
            policy.decide_one({"z": text})
        expected = [None]
    if database.dialect == "duckdb" and text == "1_0":
        return  # its own way to write 10
    try:
        found = actions_in(database, policy, rows)
    except AssertionError:
        raise
    except Exception:  # each engine has errors of its own
        assert database.dialect not in ("sqlite", "mysql")
        assert text not in ("0.9", "9e-1")
        return
    assert found == expected or (found == [None] and text in ("0,9", "90%"))


def test_one_row_with_text_for_a_number_takes_the_action_for_gaps():
    assert on_a_number("cuts").decide_one({"Z": 0.9}) == "positive"
    assert on_a_number("cuts").decide_one({"z": "high"}, on_missing="reject") == "reject"


def test_a_time_in_another_zone_is_taken_in_utc_or_gets_no_action(database):
    policy, late = learned("dates"), ["2024-01-09T23:00:00-05:00", "2024-06-01T00:00:00+00:00"]
    assert actions_in(database, policy, pl.DataFrame({"z": late})) == [None, "positive"]
    zoned = pl.DataFrame({"z": MOMENTS}).select(pl.col("z").dt.replace_time_zone("Asia/Tokyo"))
    assert policy.decide(zoned.lazy()).collect()["action"].to_list() == policy.decide(zoned).tolist()


@pytest.mark.parametrize("text", ["25-01-24", "1-10-24", "13/06/24", "0000-00-00", "20240601"])
def test_a_date_in_another_layout_gets_no_action_in_sql(database, text):
    assert actions_in(database, learned("dates"), pl.DataFrame({"z": [text]})) == [None]


def test_a_date_may_be_missing_as_a_number_is(database):
    rows = pl.DataFrame({"z": ["2024-06-01", "-", "none", None]})
    found = in_python(learned("dates"), rows)
    assert actions_in(database, learned("dates"), rows) == found == ["positive", *["reject"] * 3]


def test_an_engine_in_another_zone_is_refused_by_name():
    db = duckdb.connect()
    db.execute("SET TimeZone = 'Europe/Berlin'")
    with pytest.raises(minrisk.InputError, match=r'"z".*Europe/Berlin.*UTC'):
        learned("dates").decide(db.sql("SELECT TIMESTAMPTZ '2024-01-10 23:30:00+00' AS z"))


@pytest.mark.parametrize("database", ["mysql"], indirect=True)
def test_mysql_needs_no_backslash_to_trim(database):
    database.load(pl.DataFrame({"z": ["a\u00a0", " north"]}))
    ((mode,),) = database.query("SELECT @@sql_mode")[1]
    database.query("SET sql_mode = 'NO_BACKSLASH_ESCAPES'")
    try:
        assert [
            row[-1] for row in database.query(learned("padded").to_sql("mysql", table="scores"))[1]
        ] == BOTH
    finally:
        database.query(f"SET sql_mode = '{mode}'")


@pytest.mark.parametrize("lazy", [False, True])
def test_a_label_that_spells_a_gap_is_dropped_unless_it_is_a_known_class(lazy):
    random = np.random.default_rng(0)
    score = random.random(40_000)
    label = np.where(random.random(40_000) < score, "NA", "EU")
    label[:100] = "?"
    rows = pl.DataFrame({"y": label, "s": score})
    options = {"label": "y", "score": "s", "positive": "NA", "costs": "fp=1,fn=1", "missing": "drop"}
    assert minrisk.fit(rows.lazy() if lazy else rows, **options).to_dict()["rows"] == 39_900
