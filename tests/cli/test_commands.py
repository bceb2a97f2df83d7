import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from minrisk._cli.main import cli as group
from tests.simulated import answers, classes, raw, scored

FIT = "fit rows.csv --label y --score a --cost fp=1,fn=5"
MINRISK = [sys.executable, "-m", "minrisk"]
FIT_KEYS = {"rows", "policy", "cost", "shares", "asked", "baselines", "warnings"}


@pytest.fixture(autouse=True)
def rows(cli):
    pl.DataFrame(scored(300)).write_csv("rows.csv")


def test_a_cascade_is_fitted_saved_applied_and_evaluated(cli):
    fit = cli(FIT, "--then b --price b=0.1 --test rows.csv --out p.json --json").json
    assert fit.keys() >= FIT_KEYS
    assert fit["policy"] == json.loads(Path("p.json").read_text())
    assert (fit["cost"]["fitted"]["low"], fit["cost"]["test"]["mean"]) == (
        None,
        pytest.approx(fit["cost"]["fitted"]["mean"]),
    )
    tested = cli("evaluate p.json rows.csv --json").json
    assert tested.keys() >= {"rows", "cost", "shares", "asked", "confusion", "warnings"}
    assert tested["cost"]["test"] == fit["cost"]["test"]

    pl.read_csv("rows.csv").drop("b").write_csv("cheap.csv")
    first = cli("apply p.json cheap.csv")
    assert (pl.read_csv(first.out.encode())["action"] == "ask:b").mean() == pytest.approx(fit["asked"]["b"])
    assert '"ask:b"' in first.err
    assert cli("apply p.json rows.csv --out decided.parquet").code == 0
    assert (pl.read_parquet("decided.parquet")["action"] == "positive").mean() == pytest.approx(
        fit["shares"]["positive"]
    )


def test_the_summary_leads_with_the_rule_and_never_with_the_fitted_cost(cli):
    question, first, _, second = cli(FIT).out.splitlines()[:4]
    assert question == 'Which rows should be treated as "y" = "1"?'
    assert (first[:26], second[:25]) == ('On "a", decide negative be', "Expected cost on new rows")


def test_apply_keeps_every_row_and_cell_as_it_was(cli):
    cli("policy --score a --cuts 0.5 --cost fp=1,fn=1 --out p.json")
    Path("new.csv").write_text("id,a\n007,0.50\n12345678901234567890,\n=1+1,0.1\n")
    ran = cli("apply p.json new.csv")
    assert ran.out == "id,a,action\n007,0.50,positive\n12345678901234567890,,\n=1+1,0.1,negative\n"
    assert "line 3" in ran.err
    assert cli("apply p.json new.csv --on-missing review").out.splitlines()[2].endswith(",review")
    assert cli("apply p.json new.csv --action-column id").code == 2


def test_a_cost_table_gives_a_ladder_and_sql(cli):
    Path("costs.csv").write_text("truth,decline,approve,review\n1,0,9,1\n0,1,0,0.3\n")
    assert cli("solve rows.csv --label y --score a --cost costs.csv --out p.json").code == 0
    sql = cli("sql p.json --dialect sqlite").out
    assert sql.index("'decline'") < sql.index("'review'") < sql.index("'approve'")


def test_a_cost_table_may_come_through_a_pipe(cli):
    reader, writer = os.pipe()
    os.write(writer, b"truth,no,yes\n0,0,1\n1,5,0\n")
    os.close(writer)
    assert "decide no below" in cli(f"solve rows.csv --label y --score a --cost /dev/fd/{reader}").out
    os.close(reader)


def test_the_other_commands_give_the_keys_that_are_promised(cli):
    pl.DataFrame(answers(200)).write_csv("log.csv")
    pl.DataFrame(classes(200)).write_csv("classes.csv")
    pl.DataFrame({name: values.tolist() for name, values in raw(400).items()}).write_csv("raw.csv")
    quality = {"auc", "average_precision", "best_f1", "best_accuracy"}
    assert cli(
        "route log.csv --model small --model large --price small=0.01 --price large=0.1 --json"
    ).json.keys() >= FIT_KEYS | {"chain", "spend", "error_rate"}
    assert "test" in cli("train raw.csv --label y --model m=* --cost fp=1,fn=5 --out out --json").json["cost"]
    assert cli("curves rows.csv --label y --score a --score b --json").json["models"]["b"].keys() >= quality
    selected = cli("select rows.csv --label y --score a --score b --cost fp=1,fn=5 --json").json
    assert selected["models"][selected["best"]].keys() >= quality | {"cost"}
    assert cli("fit classes.csv --label y --proba p_* --cost error=1 --json").json.keys() >= FIT_KEYS
    decided = pl.read_csv(cli("bayes classes.csv --proba p_* --loss zero_one --label y").out.encode())
    assert decided.columns[-3:] == ["action", "expected_cost", "cost"]
    assert (decided["cost"] == (decided["action"] != decided["y"])).all()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("y,aa\n0,0.1\n", "", 'no column "a"'),
        ("y,a\n0,0.1\n1,high\n", "", 'line 3: "high"'),
        ("y,a\n0,0.1\n1,\n", "", "on line 3"),
        ("y,a\ncat,0.1\ndog,0.2\n", "", "--positive"),
        ("y,a\n0,0.1\n1,0.2\n2,0.3\n", "", "unknown label, on line 4"),
        ("y,a\n", "", "no rows"),
        ("y,a,w\n0,0.1,-1\n1,0.2,1\n", "--weight w", "negative weight, on line 2"),
        ("y,a\n0,0.1\n1,0.2\n", "--require recall=1", "cannot read the requirement"),
        ("y,a\n0,0.1\n1,0.2\n", "--then a --price a=1", "already --score"),
        ("y,a\n0,0.1\n1,0.2\n", "--report nowhere/r.html", "does not exist"),
        ("y,a\n0,0.1\n1,0.2\n", "--chart pie=pie.png", 'no chart named "pie"'),
    ],
)
def test_bad_input_exits_2_with_one_message_and_leaves_the_output_as_it_was(cli, content, options, message):
    Path("rows.csv").write_text(content)
    Path("p.json").write_text("before")
    ran = cli(FIT, "--out p.json", options)
    assert (ran.code, ran.out, ran.err.count("error:"), Path("p.json").read_text()) == (2, "", 1, "before")
    assert message in ran.err
    assert sorted(os.listdir()) == ["p.json", "rows.csv"]


@pytest.mark.parametrize(
    "costs", ["fp=1", "fp=1,fn", "fp=1,fn=2,fn=3", "fp=1,nf=2", "fp=1,fn=inf", "absent.csv"]
)
def test_a_malformed_cost_exits_2(cli, costs):
    ran = cli("fit rows.csv --label y --score a --cost", costs)
    assert (ran.code, ran.err[:6]) == (2, "error:")


def test_the_demo_runs_offline_and_writes_its_report(cli):
    assert "Expected cost on new rows" in cli("demo").out
    assert sorted(os.listdir("minrisk-demo")) == ["policy.json", "predictions.csv", "report.html"]


@pytest.mark.parametrize("name", ["", *group.commands])
def test_every_help_has_an_example(cli, name):
    assert f"  minrisk {name}" in cli(name, "--help").out.partition("Example")[2]


def test_the_help_of_fit_starts_with_the_five_options_that_matter_and_loses_none(cli):
    sections = cli("fit", "--help").out.partition("Main options:")[2].split("\n\n")
    flags = [re.findall(r"(?m)^  (--[a-z-]+)", section) for section in sections]
    assert flags[0] == ["--label", "--score", "--cost", "--out", "--report"]
    options = [option.opts[0] for option in group.commands["fit"].params[1:]]
    assert sorted(flag for own in flags for flag in own) == sorted(options)


def test_a_chart_is_saved_at_the_size_asked_for_and_a_bad_size_writes_nothing(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("y,s\n" + "0,0.2\n1,0.7\n0,0.4\n1,0.3\n" * 10)
    fit = "fit rows.csv --label y --score s --cost fp=1,fn=2 --out p.json"
    assert "85x60mm" in cli(fit, "--chart cost=c.svg --chart-size large").err
    assert "Add --chart" in cli(fit, "--chart-size 85x60mm").err
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]
    assert cli(fit, "--chart cost=c.svg --chart-size 85x60mm --title Fraud?").out.startswith("Fraud?")
    assert 'width="85mm" height="60mm"' in (tmp_path / "c.svg").read_text()


def test_the_shell_completes_commands_and_options():
    def completed(words):
        env = {"_MINRISK_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return subprocess.run(MINRISK, env=os.environ | env, capture_output=True, text=True).stdout.split()

    assert completed("minrisk ro") == ["plain,route"]
    assert completed("minrisk sql --dialect po") == ["plain,postgres"]


def test_a_table_comes_from_stdin_and_a_closed_pipe_ends_quietly(cli):
    cli("policy --score a --cuts 0.5 --cost fp=1,fn=1 --out p.json")
    pl.DataFrame(scored(50_000)).write_csv("rows.csv")
    with (
        open("rows.csv") as table,
        subprocess.Popen(
            [*MINRISK, "apply", "p.json", "-"], stdin=table, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as child,
    ):
        assert child.stdout.readline().endswith(b",action\n")
        child.stdout.close()
        assert child.stderr.read() == b""


def test_ctrl_c_ends_quietly_and_leaves_no_half_written_file(cli):
    cli("policy --score a --cuts 0.5 --cost fp=1,fn=1 --out p.json")
    pl.DataFrame(scored(300_000)).write_parquet("rows.parquet")
    before = set(os.listdir())
    with subprocess.Popen(
        [*MINRISK, "apply", "p.json", "rows.parquet", "--out", "out.xlsx"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as child:
        while set(os.listdir()) == before and child.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        child.send_signal(signal.SIGINT)
        assert (child.wait(), child.stderr.read().strip(), set(os.listdir())) == (130, b"", before)


@pytest.mark.slow
def test_a_name_that_the_console_cannot_show_is_spelled_out():
    pl.DataFrame(scored(200)).with_columns(city=pl.lit("Zürich")).write_csv("cities.csv")
    command = [*MINRISK, *FIT.replace("rows", "cities").split(), "--segment", "city"]
    ran = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (ran.returncode, rb"Z\xfcrich" in ran.stdout) == (0, True)
