"""`minrisk demo`: the data of each page, what is said of it, and the files that it must leave alone."""

import fnmatch
import json
import os
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from minrisk._cli.demos.files import FILES
from minrisk._cli.demos.pages import PAGES

DOCS = Path(__file__).parents[2] / "docs"


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.sampled(stride=17)
@pytest.mark.parametrize("name", PAGES)
def test_a_demo_writes_its_pages_files_and_its_next_command_runs(cli, name, monkeypatch):
    said = cli("demo", name, "--json").json
    assert sorted(file["path"] for file in said["files"]) == sorted(map(str, contents()))
    assert f"```sh\nminrisk demo {name}\n" in (page := (DOCS / f"{name}.md").read_text())
    assert "simulated" in page or all(file["source"] != "simulated" for file in said["files"])
    assert said["next"][0] == "cd minrisk-demo"
    monkeypatch.chdir("minrisk-demo")
    ran = cli(shlex.split(said["next"][1])[1:])
    assert ran.code == 0, ran.err


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_used_and_seeded_and_its_columns_are_those_described(name):
    assert any(name in page.files for page in PAGES.values())
    table = FILES[name].make()
    assert table.equals(FILES[name].make())
    described = [column for each in FILES[name].columns for column in fnmatch.filter(table.columns, each)]
    assert set(described) == set(table.columns)
    assert all(fnmatch.filter(table.columns, each) for each in FILES[name].columns)


@pytest.mark.parametrize(
    ("name", "label", "score"),
    [("orders.parquet", "fraud", score) for score in ("simple", "full", "rules")]
    + [("loans.csv", "default", "risk"), ("applicants.csv", "default", "risk")],
)
def test_a_simulated_probability_is_calibrated(name, label, score):
    outcome, probability = FILES[name].make().sort(score).select(label, score).to_numpy().T
    for seen, stated in zip(np.array_split(outcome, 5), np.array_split(probability, 5), strict=True):
        assert abs(seen.sum() - stated.sum()) < 3.5 * np.sqrt(stated @ (1 - stated))


def test_a_demo_says_what_it_wrote_and_where_that_came_from(cli):
    simulated, real = cli("demo review --out", ["my loans"]).out, cli("demo metrics --out .").out
    assert f"loans.csv: {len(pl.read_csv('my loans/loans.csv')):,} loans (simulated)" in simulated
    assert "  credit_line  the amount asked for\n" in simulated
    assert "  cd 'my loans'\n  minrisk fit loans.csv" in simulated
    assert "tumours.csv: 569 breast tumours (Wolberg" in real
    assert ("simulated" in real, "cd " in real) == (False, False)


def test_the_help_lists_the_names_and_so_does_an_unknown_one(cli):
    listed, ran = cli("demo --help").out, cli("demo treshold")
    assert (ran.code, os.listdir()) == (2, [])
    assert "'treshold' is not one of" in ran.err
    assert all(f"  {name} " in listed and f"'{name}'" in ran.err for name in PAGES)


def test_demos_share_a_folder_and_may_be_run_again(cli):
    cli("demo threshold")
    before = contents()
    assert [cli("demo", name).code for name in ("threshold", "comparing")] == [0, 0]
    assert before.items() < contents().items()


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("threshold", "new_orders.csv", "order,fraud,simple,full,rules\n1,0,0.1,0.1,0.1\n"),
        ("", "predictions.csv", "malignant,simple,full\n1,0.9,0.9\n"),
        ("", "predictions.csv", ""),
        ("", "policy.json", '{"costs": []}'),
        ("", "policy.json", "not JSON"),
        ("", "report.html", "<p>My report on malignant tumours"),
    ],
)
def test_a_users_file_of_the_same_name_stops_the_demo_before_it_writes(cli, name, file, content):
    Path(file).write_text(content)
    ran = cli("demo", name, "--out .")
    assert (ran.code, ran.out, os.listdir(), Path(file).read_text()) == (2, "", [file], content)
    assert f'"{file}" is there already' in ran.err


@pytest.mark.slow
def test_the_plain_demo_replaces_its_own_files_but_not_a_policy_refitted_on_them(cli):
    assert cli("demo --json").json["rows"] == 569
    table, policy = Path("minrisk-demo/predictions.csv"), Path("minrisk-demo/policy.json")
    own = table.read_bytes()
    pl.read_csv(table).write_csv(table, float_precision=12)  # as another scikit-learn might have left it
    assert (cli("demo").code, table.read_bytes()) == (0, own)

    cli(
        "solve",
        table,
        "--label malignant --score simple --then full --price full=0.2 --cost fp=1,fn=5",
        "--out",
        policy,
    )
    assert cli("demo").code == 2
    assert json.loads(policy.read_text())["costs"]["positive"]["negative"] == 5
