import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import minrisk
from tests.simulated import raw

RAW = raw(2000)
OPTIONS = {
    "label": "y",
    "model": {"cheap": "age", "full": "*"},
    "prices": {"full": 0.15},
    "costs": "fp=1,fn=5",
}


@pytest.fixture(scope="module")
def trained():
    return minrisk.train(RAW, **OPTIONS)


def rows_of(found, part):
    return found.predictions(part)["row"].to_numpy()


@pytest.mark.slow
def test_on_the_weather_the_cascade_beats_each_model(data):
    found = minrisk.train(
        data / "weatherAUS.zip",
        label="RainTomorrow",
        model={"simple": "RainToday,Humidity3pm", "full": "*"},
        exclude="Date,Location",
        prices={"full": 0.2},
        costs="fp=1,fn=10",
        missing="drop",
    )
    assert found.split == {"train": 33_852, "validation": 11_284, "test": 11_284}
    assert found.cost.test.mean < min(0.599, *(cost.mean for cost in found.alone.values()))


@pytest.mark.slow
def test_the_linear_learner_scores_as_a_pipeline_built_apart_on_all_but_the_test_rows(tmp_path):
    trained = minrisk.train(RAW, **OPTIONS, learner="linear")
    trained.save(tmp_path / "new" / "out")
    frame = pd.DataFrame(RAW).fillna(np.nan)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "income"]),
        (
            make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")),
            ["region"],
        ),
    )
    seen = frame.drop(rows_of(trained, "test"))
    pipeline = make_pipeline(columns, LogisticRegression(max_iter=1000)).fit(seen, seen["y"])
    frame.loc[:9, "region"] = "unseen"
    ours = minrisk.load(tmp_path / "new/out/policy.json").scores(frame)["full"]
    assert np.nanmax(np.abs(ours - pipeline.predict_proba(frame)[:, 1])) < 1e-12
    assert sorted(path.name for path in (tmp_path / "new/out").iterdir()) == [
        "out_of_fold.csv",
        "policy.json",
        "report.html",
        "test.csv",
        "train.csv",
        "validation.csv",
    ]


def test_the_test_cost_is_that_of_the_policy_on_the_raw_test_rows(trained):
    rows = {name: values[rows_of(trained, "test")] for name, values in RAW.items()}
    assert minrisk.evaluate(trained.policy, rows, missing="drop").cost.test.mean == pytest.approx(
        trained.cost.test.mean, abs=0.01
    )


def test_a_paid_models_columns_are_read_only_where_it_is_reached(trained):
    middle = min(range(80), key=lambda age: trained.policy.decide_one({"age": age}) != "ask:full")
    rows = {
        "age": [0, middle, middle, middle],
        "income": ["junk", None, "200", "-100"],
        "region": [None] * 4,
    }
    assert trained.policy.decide(rows).tolist() == ["negative", "ask:full", "negative", "positive"]


def test_apply_imports_no_scikit_learn(trained, tmp_path):
    trained.policy.save(tmp_path / "p.json")
    (tmp_path / "rows.csv").write_text("age,income,region\n40,NA,west\n")
    code = "from minrisk._cli.main import run, sys; run(['apply', 'p.json', 'rows.csv'])"
    code += "; print('sklearn' in sys.modules)"
    ran = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert ran.stdout.splitlines()[1:] in (["40,NA,west,positive", "False"], ["40,NA,west,negative", "False"])
    assert '"west"' in ran.stderr


@pytest.mark.slow
def test_splits_are_stratified_or_keep_groups_whole_or_follow_time(trained):
    shares = [(trained.predictions(part)["y"] == "yes").mean() for part in trained.split]
    assert np.ptp(shares) < 0.005
    table = RAW | {
        "id": np.arange(2000) // 7,
        "day": (np.datetime64("2020-01-01") + (np.arange(2000)[::-1] // 3).astype("timedelta64[D]")).astype(
            str
        ),
    }
    grouped, timed = (
        minrisk.train(table, **OPTIONS, **how)
        for how in ({"group": "id", "exclude": "day"}, {"time": "day", "exclude": "id"})
    )
    assert sum(len(set(table["id"][rows_of(grouped, part)])) for part in grouped.split) == len(
        set(table["id"])
    )
    first, second, third = (sorted(table["day"][rows_of(timed, part)]) for part in timed.split)
    assert (first[-1] < second[0], second[-1] < third[0]) == (True, True)
    assert not {"id", "day"} & {*grouped.policy.columns, *timed.policy.columns}


def test_gaps_are_imputed_or_dropped_and_unlabelled_rows_are_counted():
    table = RAW | {"y": np.where(np.arange(2000) < 3, "NA", RAW["y"])}
    imputed, dropped = (minrisk.train(table, **OPTIONS, missing=how) for how in ("impute", "drop"))
    assert (sum(imputed.split.values()), imputed.warnings[0][:14]) == (1997, "Dropped 3 rows")
    assert sum(dropped.split.values()) == len(pd.DataFrame(RAW)[3:].dropna())


def test_a_model_alone_is_chosen_when_the_other_does_not_pay():
    assert minrisk.train(RAW, **OPTIONS | {"prices": {"full": 9}}).policy.columns == ("age",)


def test_identifiers_and_giveaways_are_noticed():
    table = RAW | {"id": np.arange(2000), "refund": 50.0 * (RAW["y"] == "yes") + np.arange(2000) % 5}
    warnings = " ".join(minrisk.train(table, **OPTIONS).warnings)
    assert '"refund" alone gives the label away' in warnings
    assert 'identifier, with too many values to learn from: "id"' in warnings


def test_bad_input_gets_one_message_and_leaves_no_folder(cli, tmp_path):
    frame = pl.from_pandas(pd.DataFrame(RAW))
    frame.write_csv("raw.csv")
    frame.sort("y").head(100).vstack(frame.sort("y").tail(3)).write_csv("few.csv")
    frame.with_columns(pl.Series("age", [*map(str, RAW["age"][:-1]), "old"])).write_csv("typo.csv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for source, model, message in (
            ("raw.csv", "m=agee", 'Did you mean "age"'),
            ("few.csv", "m=age", '"yes" is on 3 usable rows'),
            ("typo.csv", "m=age", 'line 2001: "old"'),
            (f"http://127.0.0.1:{closed.getsockname()[1]}/raw.csv", "m=age", "cannot download"),
        ):
            ran = cli(f"train {source} --label y --model {model} --cost fp=1,fn=5 --out out")
            assert (ran.code, message in ran.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.slow
def test_a_second_model_does_not_put_a_guarantee_out_of_reach():
    for seed in range(4):
        found = minrisk.train(raw(1500, seed), **OPTIONS, require="recall>=0.9", guarantee=0.9)
        assert found.details["requirements"]["recall>=0.9"]["fitted"] > 0.9


def test_rows_that_a_guarantee_needs_are_said_to_be_validation_rows():
    with pytest.raises(minrisk.InputError, match=r"(?s)on 400 rows.*validation part, a fifth"):
        minrisk.train(RAW, **OPTIONS, require="recall>=0.995", guarantee=0.95)


def test_a_cap_on_asking_is_not_met_by_buying_the_dear_model_for_every_row():
    options = OPTIONS | {"prices": {"full": 0.001}}
    found = minrisk.train(RAW, **options, require="ask_rate<=0.1")
    assert found.asked["full"] == pytest.approx(found.details["requirements"]["ask_rate<=0.1"]["fitted"])
    assert 0 < found.asked["full"] <= 0.1
    assert "full" not in found.alone


@pytest.mark.slow
@pytest.mark.parametrize("more", [{"rule": "bayes"}, {"guarantee": 0.9}, {"costs": "fp=1,fn=5,reject=0.4"}])
def test_a_budget_can_choose_between_models_alone(more):
    options = OPTIONS | {"prices": {"cheap": 0.01, "full": 0.02}} | more
    assert minrisk.train(RAW, **options, require="spend<=0.01").policy.columns == ("age",)


def test_it_says_when_no_cascade_was_tried():
    assert (
        'with rule="bayes" each model was tried alone'
        in minrisk.train(RAW, **OPTIONS, rule="bayes").warnings[0]
    )


def test_figures_that_would_ignore_the_choice_of_model_are_left_out(trained):
    assert not trained.details.keys() & {"sensitivity", "break_even", "capacity"}
    assert "sensitivity" in minrisk.train(RAW, **OPTIONS | {"model": {"full": "*"}}).details


def test_the_saving_from_calibration_leaves_out_the_choice_of_model():
    table = raw(1500) | {"loss": np.random.default_rng(1).exponential(8, 1500)}
    options = OPTIONS | {"costs": "fp=1,fn=loss", "prices": {"full": 0.06}, "exclude": "loss"}
    found = minrisk.train(table, **options)
    # At this fee the rows as a whole choose "full" alone, but some folds choose otherwise and pay for it.
    assert found.policy.columns == ("age", "income", "region", "loss")
    assert found.baselines["alone:full"].saving.mean < -0.01
    assert (found.details["calibration"]["name"], found.details["calibration"]["saving"].mean) == ("none", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "goal",
    [{"require": "spend<=0.5"}, {"require": "recall>=0.9", "guarantee": 0.9}, {"require": "spend<=0.05"}],
)
def test_the_pages_refit_at_the_given_amounts_is_the_trained_rule(goal):
    found = minrisk.train(RAW, **OPTIONS | {"prices": {"full": 0.06}}, **goal)
    assert found._found.refitter.present().new.tally.cost == pytest.approx(found.cost.fitted.mean)
