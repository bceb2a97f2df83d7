"""No command or method writes over a file that it read."""

import os
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import minrisk
from tests.simulated import scored

ROWS = pl.DataFrame(scored(300))
ON_A = "--label y --score a --cost fp=1,fn=5"
OPTIONS = {"label": "y", "score": "a", "costs": "fp=1,fn=5"}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def files(cli):
    for name in ("x.csv", "train.csv"):
        ROWS.write_csv(name)
    Path("titled.csv").write_text("Scores for May\n" + ROWS.write_csv())
    Path("costs.csv").write_text("truth,no,yes\n0,0,1\n1,5,0\n")
    Path("parts").mkdir()
    ROWS.write_parquet("parts/1.parquet")
    Path("link.csv").symlink_to("x.csv")
    os.link("x.csv", "twin.csv")
    with xlsxwriter.Workbook("b.xlsx") as book:
        ROWS.write_excel(book, "A")
        ROWS.write_excel(book, "B")
    minrisk.solve(ROWS, **OPTIONS).save("p.json")


@pytest.mark.parametrize(
    "command",
    [
        "train train.csv --label y --model m=a --cost fp=1,fn=5 --out .",
        f"fit x*.csv {ON_A} --out x.csv",
        f"fit x.csv {ON_A} --out link.csv",
        f"fit x.csv {ON_A} --report twin.csv",
        f"fit parts {ON_A} --out parts/1.parquet",
        f"fit x.csv {ON_A} --test tr*.csv --out new.json --report train.csv",
        "solve x.csv --label y --score a --cost costs.csv --out costs.csv",
        "policy --score a --cuts 0.5 --cost costs.csv --out costs.csv",
        "curves x*.csv --label y --score a --out x.csv",
        "evaluate p.json x.csv --report p.json",
        "apply p.json b.xlsx --sheet A --out b.xlsx",
        "apply p.json parts --out parts/1.parquet",
        "apply p.json titled.csv --out titled.csv",
        "apply p.json x.csv --skip-footer 1 --out x.csv",
        "bayes b.xlsx --sheet A --score a --cost fp=1,fn=5 --out b.xlsx",
        "bayes x.csv --score a --cost costs.csv --out costs.csv",
    ],
)
def test_a_command_that_would_lose_an_input_writes_nothing(cli, command):
    before, ran = contents(), cli(command)
    assert (ran.code, "already an input" in ran.err, contents()) == (2, True, before)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize(
    "call",
    [
        lambda: minrisk.solve("x*.csv", **OPTIONS).save("x.csv"),
        lambda: minrisk.fit("x.csv", **OPTIONS).report("link.csv"),
        lambda: minrisk.fit(ROWS, **OPTIONS, test="x.csv").policy.save("x.csv"),
        lambda: minrisk.select("x.csv", **OPTIONS).policy.save("x.csv"),
        lambda: minrisk.curves("x.csv", label="y", score="a").save("x.csv"),
        lambda: minrisk.train("train.csv", label="y", model={"m": "a"}, costs="fp=1,fn=5", out="."),
        lambda: minrisk.train("train.csv", label="y", model={"m": "a"}, costs="fp=1,fn=5").save("."),
        lambda: minrisk.apply("p.json", "b.xlsx", sheet="A", out="b.xlsx"),
        lambda: minrisk.bayes("b.xlsx", sheet="A", score="a", costs="fp=1,fn=5").table("b.xlsx"),
        lambda: minrisk.Policy.from_cuts(0.5, costs="costs.csv").save("costs.csv"),
    ],
)
def test_a_call_that_would_lose_an_input_writes_nothing(call):
    before = contents()
    with pytest.raises(minrisk.InputError, match="already an input"):
        call()
    assert contents() == before


@pytest.mark.parametrize(("name", "read"), [("x.csv", pl.read_csv), ("parts/1.parquet", pl.read_parquet)])
def test_a_file_that_is_copied_whole_may_gain_its_actions_in_place(cli, name, read):
    assert cli("apply p.json", name, "--out", name).code == 0
    assert read(name).drop("action").equals(ROWS)


def test_one_calls_inputs_do_not_bind_the_next():
    minrisk.evaluate("p.json", "x.csv")
    minrisk.load("p.json").save("p.json")
    minrisk.apply("p.json", ROWS, out="x.csv")
    assert "action" in pl.read_csv("x.csv")


def test_two_outputs_cannot_share_a_name(cli):
    assert "two outputs" in cli("fit x.csv", ON_A, "--out new --report ./new").err


def run(words, code="", **options):
    program = f"{code}\nfrom minrisk._cli.main import main; main()"
    return subprocess.run([sys.executable, "-c", program, *words.split()], capture_output=True, **options)


def test_a_file_on_standard_input_is_an_input():
    before = contents()
    with open("x.csv") as file:
        assert (run(f"solve - {ON_A} --out x.csv", stdin=file).returncode, contents()) == (2, before)


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_a_full_disk_is_our_error_and_leaves_nothing(name):
    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    before, ran = contents(), run(f"apply p.json x.csv --out {name}", preexec_fn=fill_the_disk)
    assert (ran.returncode, b"Traceback" in ran.stderr, contents()) == (2, False, before)
    assert ran.stderr.startswith(f"error: cannot write {name}".encode())


@pytest.mark.slow
@pytest.mark.parametrize("drawn", ["--report r.html", "--chart cost=c.png"])
def test_the_policy_outlives_a_renderer_that_aborts(drawn):
    before = set(contents())
    aborting = "import os, vl_convert; vl_convert.vegalite_to_svg = lambda *_, **__: os._exit(134)"
    assert run(f"fit x.csv {ON_A} --out new.json {drawn}", aborting).returncode == 134
    assert set(contents()) - before == {Path("new.json")}
    assert minrisk.load("new.json") == minrisk.load("p.json")


def test_an_archive_with_other_members_is_not_replaced_by_its_table(cli):
    with zipfile.ZipFile("z.csv", "w") as archive:
        archive.write("x.csv")
        archive.writestr("README.md", "Keep me.")
    before = contents()
    assert cli("apply p.json z.csv --out z.csv").code == 2
    assert contents() == before
