"""What `train` makes of test files, classes, times, dates and columns that look wrong."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import minrisk
from tests.simulated import bent, classes

OPTIONS = {"label": "y", "model": {"m": "*"}, "costs": "fp=1,fn=4"}
CLASSES = OPTIONS | {"costs": "error=1"}


def table_of(columns):
    return pl.DataFrame({name: values.tolist() for name, values in columns.items()})


BENT, NEW = (table_of(bent(rows, seed)).drop("p") for seed, rows in enumerate((1000, 300)))
THREE = table_of(classes(1500))


def warnings_of(table, **options):
    return " ".join(minrisk.train(table, **OPTIONS | options).warnings)


@pytest.mark.slow
@pytest.mark.parametrize("test", [None, NEW])
@pytest.mark.parametrize("goal", [{}, {"rule": "bayes"}, {"require": "recall>=0.7", "guarantee": 0.9}])
def test_the_test_cost_is_what_the_saved_file_pays_on_the_raw_rows(test, goal, tmp_path):
    found = minrisk.train(BENT, **OPTIONS, **goal, test=test, out=tmp_path)
    rows = BENT[found.predictions("test")["row"]] if test is None else test
    flagged = minrisk.load(tmp_path / "policy.json").decide(rows) == "positive"
    assert found.cost.test.mean == pytest.approx(np.where(flagged, 1 - rows["y"], 4 * rows["y"]).mean())
    sizes = (600, 200, 200) if test is None else (750, 250, 300)
    assert [*found.split.values()] == pytest.approx(sizes, abs=1)
    assert found.rows == found.split["validation"] + found.split["train"] * ("guarantee" not in goal)


def test_the_test_rows_play_no_part():
    first = minrisk.train(BENT, **OPTIONS)
    is_test = pl.int_range(1000).is_in(first.predictions("test")["row"].to_list())
    other = BENT.with_columns(pl.when(is_test).then(-9 * pl.col("x")).otherwise("x").alias("x"))
    second = minrisk.train(other, **OPTIONS)
    assert (second.policy, second.cost.held_out) == (first.policy, first.cost.held_out)
    assert second.cost.test != first.cost.test


@pytest.mark.parametrize("guarantee", [None, 0.9])
def test_only_a_guarantee_is_fitted_on_the_saved_models_own_scores(guarantee):
    found = minrisk.train(BENT, **OPTIONS, require="recall>=0.7", guarantee=guarantee)
    seen = found.predictions("out_of_fold")
    assert np.allclose(found.policy.scores(BENT[seen["row"]])["m"], seen["m"]) == bool(guarantee)


def test_a_test_file_must_have_the_columns_and_labels_and_is_never_replaced(cli):
    BENT.write_csv("raw.csv")
    for name, rows, message in (
        ("lacks.csv", NEW.drop("size"), '"size"'),
        ("odd.csv", NEW.with_columns(y=pl.col("y") * 2), '"2"'),
        ("test.csv", NEW, "test.csv"),
    ):
        rows.write_csv(name)
        ran = cli(f"train raw.csv --label y --model m=* --cost fp=1,fn=4 --test {name} --out .")
        assert (ran.code, message in ran.err, pl.read_csv(name).shape) == (2, True, rows.shape)


def test_more_classes_come_near_the_true_bayes_rule():
    found, new = minrisk.train(THREE, **CLASSES), table_of(classes(20_000, seed=1))
    best = 1 - new.drop("y").max_horizontal().mean()
    assert (found.policy.decide(new) != new["y"].to_numpy()).mean() == pytest.approx(best, abs=0.01)
    scores = found.predictions("test").drop("row", "y")
    assert (scores.columns, np.allclose(scores.sum_horizontal(), 1)) == (["m_blue", "m_green", "m_red"], True)


def test_fit_finds_the_same_rule_for_classes_in_the_scores_out_of_fold(cli):
    found = minrisk.train(THREE, **CLASSES, out="run")
    again = cli("fit run/out_of_fold.csv --label y --proba m_* --cost error=1 --json")
    assert again.json["cost"]["fitted"]["mean"] == pytest.approx(found.cost.fitted.mean)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (pl.concat([THREE, THREE[:1].with_columns(y=pl.lit("teal"))]), {}, '"teal" is on 1 usable row'),
        (THREE, {"costs": "fp=1,fn=4"}, "but the costs are for two"),
        (THREE, {"method": "empirical"}, "is for cuts between two classes"),
        (THREE.with_columns(y=pl.int_range(1500) % 101), {}, "101 classes, and training takes at most 100"),
        (THREE, {"learner": "forest"}, '"additive"'),
    ],
    ids=range(5),
)
def test_classes_that_cannot_be_trained_are_refused_by_name(table, options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.train(table, **CLASSES | options)


@pytest.mark.parametrize("delay", [0, 2])
def test_in_time_a_score_comes_only_from_labels_that_had_arrived(delay):
    """The linear learner has no penalty to choose, so later labels have no way in at all."""
    table = BENT.with_columns(t=pl.int_range(1000) // 62)
    flipped = table.with_columns(y=pl.when(pl.col("t") >= 9 - delay).then(1 - pl.col("y")).otherwise("y"))
    first, second = (
        minrisk.train(each, **OPTIONS, time="t", delay=delay, learner="linear", test=NEW)
        for each in (table, flipped)
    )
    scores, others = (each.predictions("out_of_fold") for each in (first, second))
    is_same = np.isclose(scores["m"], others["m"])
    assert (is_same == (scores["t"] < 10).to_numpy()).mean() > 0.99
    assert scores["t"].min() == 4
    assert first.cost.next_period.low < first.cost.next_period.high


def test_the_saved_model_knows_no_label_that_arrives_after_the_test_begins():
    table = BENT.with_columns(t=pl.int_range(1000) // 25)
    flipped = table.with_columns(y=pl.when(pl.col("t") >= 27).then(1 - pl.col("y")).otherwise("y"))
    first, second = (minrisk.train(each, **OPTIONS, time="t", period=1, delay=5) for each in (table, flipped))
    assert first.policy == second.policy
    assert (first.predictions("validation")["t"].max(), first.predictions("test")["t"].min()) == (26, 32)
    assert "Left out: 125 rows just before the test" in " ".join(str(first).split())


def test_models_of_many_classes_are_chosen_among_in_time():
    options = CLASSES | {"model": {"weak": "p_red", "full": "*"}, "time": "t"}
    found = minrisk.train(THREE.with_columns(t=pl.int_range(1500) // 150), **options)
    assert [*found.influence] == ["full"]


def test_test_rows_that_wait_for_a_paid_model_are_counted_aloud():
    options = OPTIONS | {"model": {"cheap": "x", "full": "x,size"}, "prices": {"full": 0.2}}
    found = minrisk.train(BENT, **options, test=NEW, require="ask_rate<=0.7")
    waiting = (found.policy.decide(NEW) == "ask:full").sum()
    assert f"The policy leaves {waiting} of them undecided" in " ".join(str(found).split())
    assert found.cost.test.mean == pytest.approx(
        minrisk.evaluate(found.policy, NEW, missing="drop").cost.test.mean
    )


def test_a_column_with_no_value_in_the_test_file_is_named():
    assert '"x" had no value in the test rows' in warnings_of(BENT, test=NEW.with_columns(x=np.nan))


def test_a_model_that_learns_nothing_is_not_said_to_point_the_wrong_way():
    table = BENT.with_columns(g=pl.int_range(1000) // 25).with_columns(y=pl.col("g") % 2)
    said = warnings_of(table, group="g")
    assert ("no better than chance" in said, "lower_is_positive" in said) == (True, False)


def test_a_copy_of_the_label_is_noticed_in_a_small_table():
    assert '"copy" alone gives the label away' in warnings_of(BENT[:40].with_columns(copy="y"))


@pytest.mark.parametrize("names", [("2019-20", "2020-21"), ("1.2.10", "2.1.12")])
def test_text_that_only_looks_like_dates_is_categories(names):
    found = minrisk.train({"y": [0, 1] * 50, "kind": [*names] * 50}, **OPTIONS)
    assert found.policy.decide({"kind": [*names]}).tolist() == ["negative", "positive"]
    assert '"kind" is read as categories' in found.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "action"), [("%d/%m/%Y", "negative"), ("%m/%d/%Y", "positive")])
def test_a_policy_remembers_whether_the_day_comes_first(layout, action, tmp_path):
    days = pl.Series(np.datetime64("2021-01-01") + np.arange(360).astype("timedelta64[D]"))
    minrisk.train({"y": days.dt.month() > 6, "day": days.dt.strftime(layout)}, **OPTIONS).save(tmp_path)
    assert minrisk.load(tmp_path / "policy.json").decide_one({"day": "11/02/2021"}) == action


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%d 08:30:00", None])
def test_a_date_is_a_time_and_not_a_category(layout):
    random = np.random.default_rng(0)
    days = random.integers(700, size=1500)
    dates = pl.Series(np.datetime64("2022-01-01") + days.astype("timedelta64[D]"))
    table = {"y": 1 * (random.random(1500) < expit(days / 100 - 4)), "day": dates}
    found = minrisk.train(table | {"day": dates.dt.strftime(layout)} if layout else table, **OPTIONS)
    later = [datetime.date(2021, 1, 1), datetime.date(2022, 2, 1), datetime.date(2031, 1, 1)]
    assert found.policy.decide({"day": later}).tolist() == ["negative", "negative", "positive"]
    assert found.policy.decide_one({"day": "2023-11-30"}) == "positive"
    assert 'pass time="day" and name it in no model' in found.warnings[0]
    assert ("In SQL" in found.warnings[0]) == (layout == "%d/%m/%Y")
    with pytest.raises(minrisk.InputError, match='"day" must hold dates'):
        found.policy.decide({"day": [19_000]})


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize(
    ("column", "message", "is_used"),
    [
        (pl.lit(7), '"odd" had the same value (or day)', False),
        (pl.lit("same"), '"odd" had the same value (or day)', False),
        (pl.lit(None, pl.Float64), '"odd" had no value', False),
        (pl.format("C-{}", pl.int_range(1000)), 'its own text in "odd", as with an identifier', False),
        (pl.int_range(1000), 'an identifier, with too many values to learn from: "odd"', True),
        (pl.col("y").replace_strict({0: "open", 1: "closed"}), '"odd" alone gives the label away', True),
        (pl.when(pl.col("y") == 1).then("noise"), '"odd" alone gives the label away', True),
        (
            pl.when(pl.col("x") > 0).then(pl.lit("Leeds")).otherwise(pl.lit("LEEDS")),
            "how they are typed",
            True,
        ),
    ],
    ids=range(8),
)
def test_a_column_that_looks_wrong_is_named(column, message, is_used):
    found = minrisk.train(BENT.with_columns(odd=column), **OPTIONS)
    assert (message in " ".join(found.warnings), "odd" in found.policy.columns) == (True, is_used)


def test_clean_columns_earn_no_warning():
    assert not warnings_of(BENT, test=NEW)


def test_more_columns_than_rows_are_warned_of():
    wide = pl.DataFrame(np.random.default_rng(0).normal(size=(60, 70))).with_columns(y=pl.int_range(60) % 2)
    assert '"m" has 70 columns and only 48 training rows' in warnings_of(wide)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["cuts", "bayes"])
def test_a_category_that_differs_only_by_case_or_spacing_is_reported_when_deciding(rule, cli):
    policy = minrisk.train(BENT, **OPTIONS, rule=rule, out="run").policy
    rows, message = NEW[:1].with_columns(shop=pl.lit("high  street")), 'differs from the known "High Street"'
    with pytest.warns(minrisk.MinriskWarning, match=message):
        policy.decide(rows)
    with pytest.warns(minrisk.MinriskWarning, match=message):
        policy.decide_one(rows.to_dicts()[0])
    rows.write_csv("rows.csv")
    assert cli("apply run/policy.json rows.csv").err.count(message) == 1


@pytest.mark.slow
@pytest.mark.parametrize("stray", ["South", "south.", "\uff53\uff4f\uff55\uff54\uff48"])
def test_a_category_that_is_typed_another_way_is_warned_of(stray):
    table = BENT.with_columns(region=pl.Series([stray, "south", "north", "south"] * 250))
    assert "differ only in how they are typed" in warnings_of(table)


def test_an_infinite_feature_is_not_imputed_in_silence():
    table = BENT.with_columns(ratio=pl.Series([np.inf, *np.linspace(0, 1, 999)]))
    assert '"ratio" is infinite on 1 row, which is learnt as a gap' in warnings_of(table)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("part", ["train", "validation", "out_of_fold", "test"])
def test_the_predictions_name_each_group_as_its_table_does(part):
    old, new = (
        table.with_columns(shop=pl.Series([f"{prefix}{at % 70}" for at in range(len(table))]))
        for prefix, table in (("old", BENT), ("new", NEW))
    )
    found = minrisk.train(old, **OPTIONS, group="shop", test=new, missing="drop").predictions(part)
    assert found["shop"].to_list() == (new if part == "test" else old)["shop"][found["row"]].to_list()


def test_columns_may_be_named_by_the_index_of_a_frame():
    frame = BENT.select("y", "x", "size", "noise").to_pandas()
    assert minrisk.train(frame, **OPTIONS, exclude=frame.columns[2:]).policy.columns == ("x",)


@pytest.mark.parametrize(("columns", "message"), [(None, "needs a name and a column"), (3, 'no column "3"')])
def test_a_model_that_names_no_column_is_refused(columns, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.train(BENT, **OPTIONS | {"model": {"m": columns}})


def test_a_column_named_row_does_not_displace_the_positions():
    table = BENT.with_columns(row=pl.Series([f"r{at % 70}" for at in range(len(BENT))]))
    found = minrisk.train(table, **OPTIONS, group="row").predictions("test")
    assert found["row"].to_list() == table["row"][found["_row"]].to_list()
