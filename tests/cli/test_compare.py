import json

import pytest

from minrisk import Policy
from minrisk._cli.main import run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results.csv").write_text("scoreA,scoreB\n0,0\n0,0\n0,0\n0,1\n0,1\n0,1\n1,0\n1,1\n")
    (tmp_path / "days.csv").write_text("rain,risk\n" + "1,0.3\n" * 8 + "0,0.3\n0,0.1\n")
    for name, cut, costs in (("a", 0.5, "fp=1,fn=10"), ("b", 0.2, "fp=1,fn=10"), ("c", 0.2, "fp=1,fn=2")):
        Policy.from_cuts(cut, costs=costs, score="risk", label="rain").save(f"{name}.json")
    return tmp_path


def test_a_file_of_two_scores_needs_no_flags(folder, capsys):
    assert run(["compare", "results.csv", "--json"]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["difference"]["mean"], result["p_one_sided"], result["p_two_sided"]) == (
        0.25,
        0.3125,
        0.625,
    )
    assert (result["exact"], result["prob_b_better"], err) == (True, pytest.approx(0.8125), "")


def test_one_command_says_whether_b_is_cheaper(folder, capsys):
    assert run(["compare", "days.csv", "--a", "a.json", "--b", "b.json", "--unit", "EUR"]) == 0
    out = capsys.readouterr().out
    assert out.startswith('B ("b.json") is cheaper than A ("a.json"), beyond noise.')
    assert "-7.9 EUR per row" in out
    assert "Frequentist" in out
    assert "Bayesian" in out


def test_the_report_and_charts_are_written(folder):
    assert (
        run(["compare", "results.csv", "--rope", "0.1", "--report", "r.html", "--chart", "null=n.svg"]) == 0
    )
    assert "What the true difference may be" in (folder / "r.html").read_text()
    assert "observed" in (folder / "n.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("days.csv --a a.json --b c.json --report r.html", "different costs"),
        ("days.csv --a a.json --b b.json --report b.json", "already an input"),
        ("days.csv --a a.json --b absent.json", "absent.json"),
        ("results.csv --a scoreA --b scoreC", 'no column "scoreC"'),
        ("results.csv --a scoreA", "needs both --a and --b"),
        ("results.csv --folds 5", "--folds 5 needs a row for each fold"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(folder, capsys, arguments, message):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(["compare", *arguments.split()]) == 2
    out, err = capsys.readouterr()
    assert not out
    assert message in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
