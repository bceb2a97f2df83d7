"""The command that a page shows repeats its fit."""

import inspect
import shlex
import threading
from dataclasses import fields, replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._inputs.options import Options
from minrisk._report.page import as_page
from minrisk._tables import Reading
from tests.simulated import answers, classes, raw, scored

ROWS = scored(360) | {"id": np.arange(360), "t": np.arange(360) // 60, "s": ["n", "s"] * 180}
ON_A = {"table": "-d.csv", "label": "y", "score": "a", "costs": "fp=1,fn=5"}
THREE = {"table": "classes.csv", "label": "y", "costs": {"error": 1, "reject": 0.3}}
COLOURS = ("red", "green", "blue")
PRICES = {"small": 0.01, "large": 0.1}
CALLS = {
    "words": (
        "fit",
        ON_A | {"volume": 2.5e4, "unit": "US $", "title": "Isn't it \"odd\"? `ls` $HOME!", "current": [0.3]}
        | {"names": {"negative": "don't", "positive": "a,b=c"}, "test": Path("-d.csv"), "seed": 3},
    ),
    "false": (
        "fit",
        ON_A | {"label": "fine", "positive": False, "weight": "w", "group": "id", "prior": {False: 0.1}}
        | {"method": "empirical", "current": "today.json", "missing": "drop"},
    ),
    "zero": ("fit", ON_A | {"positive": 0, "lower_is_positive": True, "then": {"b": "0.01 * loss"}}),
    "goal": (
        "fit",
        ON_A | {"costs": {"fp": 1, "fn": "min(loss, 9)", "tp": -0.1, "reject": 0.4}, "reviewer_accuracy": 0.9}
        | {"require": ["reject_rate <= 30%"], "guarantee": 0.8, "rule": "bayes", "calibration": "logistic"},
    ),
    "most": ("fit", ON_A | {"costs": None, "maximize": "f1", "segment": "s", "per_segment": True}),
    "least": ("fit", ON_A | {"costs": None, "minimize": "reject_rate", "require": "decided_accuracy>=0.9"}),
    "time": ("fit", ON_A | {"time": "t", "period": 1.0, "delay": 1, "prices": {"a": 0.1}}),
    "matrix": ("fit", ON_A | {"costs": np.array([[0, 0.2, 1], [7, 0.6, 0]]), "volume": np.int64(5)}),
    "table": ("fit", ON_A | {"costs": {1: {"go, now": 9, "stop": "0.1*loss"}, 0: {"go, now": 0, "stop": 1}}}),
    "table's file": ("fit", ON_A | {"costs": Path("my costs.csv")}),
    "classes": ("fit", THREE | {"proba": ["p_red", "p_green", "p_blue"], "classes": COLOURS}),
    "logits": ("fit", THREE | {"proba": {x: f"p_{x}" for x in COLOURS}, "logits": True}),
    "reading": (
        "fit",
        ON_A | {"table": "odd one.txt", "sep": "\t", "decimal": ",", "encoding": "utf-8", "header_line": 2}
        | {"skip_footer": 1, "ragged": "pad", "duplicate_headers": "first", "join": "ids.csv", "on": ["id"]},
    ),
    "sheet": ("fit", ON_A | {"table": "book.xlsx", "sheet": "Q 1"}),
    "route": (
        "route",
        {"table": "log.csv", "prices": PRICES, "model": ["large", "small"], "correct": "*_correct"}
        | {"confidence": "*_conf", "require": "spend<=0.05", "maximize": "accuracy"},
    ),
    "train": (
        "train",
        {"table": "raw.csv", "label": "y", "model": {"m": ["age", "income"], "all": "*"}, "missing": "error"}
        | {"prices": {"all": 0.01}, "costs": "error=1", "learner": "linear", "exclude": ["region"]},
    ),
}  # fmt: skip


@pytest.fixture
def files(cli):
    rows = pl.DataFrame(ROWS).with_columns(fine=pl.col("y") == 0)
    rows.write_csv("-d.csv")
    rows.write_excel("book.xlsx", worksheet="Q 1")
    rows.select("id", "y").write_csv("ids.csv")
    text = rows.select("id", "a").write_csv(separator="\t", decimal_comma=True)
    Path("odd one.txt").write_text(f"Scores\n{text}Total\t9\n")
    Path("my costs.csv").write_text("outcome,go,stop\n0,0,1\n1,6,0\n")
    pl.DataFrame(classes(300)).write_csv("classes.csv")
    pl.DataFrame(answers(200)).write_csv("log.csv")
    pl.DataFrame({k: v.tolist() for k, v in raw(400).items()}).fill_nan(50).write_csv("raw.csv")
    minrisk.Policy.from_cuts(0.4, costs="fp=1,fn=5", score="a", positive=False).save("today.json")


def run_shown(result, cli, monkeypatch, *more):
    monkeypatch.setattr("minrisk._fitting.what_if.work.MOST_REFITS", 0)
    panel = result._document.what_if()
    Path(panel.file).write_text(panel.start.table)
    return cli(shlex.split(f"{panel.command} {panel.start.amounts}")[1:], *more)


def test_the_calls_use_every_option():
    used = {name for verb, given in CALLS.values() if verb == "fit" for name in given}
    derived = {"is_priced", "goal", "by_row"}  # from the costs, the prices, and the keywords of the goal
    assert {each.name for each in fields(Options)} - derived <= used
    assert {*inspect.signature(minrisk.fit).parameters, *Reading.__annotations__} - {"reading"} == used


@pytest.mark.sampled(stride=11)
@pytest.mark.parametrize("name", CALLS)
def test_the_command_repeats_the_call(cli, files, monkeypatch, name):
    verb, given = CALLS[name]
    result = getattr(minrisk, verb)(**given)
    again = run_shown(result, cli, monkeypatch, "--json").json
    for key in ("policy", "cost", "baselines", "metrics", "segments"):
        assert again[key] == result.to_dict()[key]
    if name == "words":
        assert run_shown(result, cli, monkeypatch).out.splitlines()[:5] == str(result).splitlines()[:5]


@pytest.mark.parametrize("kind", ["score", "proba"])
def test_arrays_are_the_columns_of_a_file(cli, monkeypatch, kind):
    arrays = {"label": ROWS["y"], "weight": ROWS["w"]}
    columns = {"score": ROWS["a"]} if kind == "score" else {"0": 1 - ROWS["a"], "1": ROWS["a"]}
    beliefs = columns if kind == "score" else {"proba": np.c_[1 - ROWS["a"], ROWS["a"]]}
    result = minrisk.fit(**arrays, **beliefs, costs={"fp": 1, "fn": ROWS["loss"]})
    pl.DataFrame(arrays | columns | {"fn": ROWS["loss"]}).write_csv("FILE")
    assert run_shown(result, cli, monkeypatch, "--json").json["cost"] == result.to_dict()["cost"]
    assert "in place of FILE" in result._document.what_if().footnote


@pytest.mark.parametrize("ending", ["?key=sesame", "#key=sesame"])
def test_a_secret_in_an_address_stays_off_the_page(tmp_path, monkeypatch, ending):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("minrisk._fitting.what_if.work.MOST_REFITS", 0)
    pl.DataFrame(ROWS).write_csv(tmp_path / "rows.csv")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/rows.csv{ending}"
        result = minrisk.fit(**ON_A | {"table": address}, test=address)
        server.shutdown()
    page = as_page(replace(result._document, charts={}))
    assert "sesame" not in page
    assert "in place of FILE and TEST_FILE" in page
