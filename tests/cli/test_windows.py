"""What Windows does differently, as far as another system can show it."""

import os
import subprocess
import sys

import pytest

import minrisk


def run(folder, *words, before="", **environment):
    code = f"import sys; from minrisk._cli.main import run; {before}sys.exit(run())"
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, check=False)


def test_a_pattern_of_columns_is_not_expanded_to_files(tmp_path):
    (tmp_path / "p_test.csv").write_text("p_a,p_b\n0.2,0.8\n")
    as_windows = (
        "import click.core, os, types; click.core.os = types.SimpleNamespace(**vars(os) | {'name': 'nt'}); "
    )
    ran = run(tmp_path, "bayes", "p_test.csv", "--proba", "p_*", "--cost", "error=1", before=as_windows)
    assert ran.stdout.splitlines()[1].startswith(b"0.2,0.8,b,")


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        "fit a.csv --label y --score 得点 --cost error=1",
        "sql p.json --dialect duckdb",
        "apply p.json a.csv",
        "evaluate p.json a.csv --label y --json",
    ],
)
def test_a_console_that_lacks_a_letter(tmp_path, words):
    (tmp_path / "a.csv").write_text("y,得点\n" + "0,0.2\n1,0.8\n" * 20, "utf-8")
    minrisk.Policy.from_cuts(0.5, costs="error=1", score="得点").save(tmp_path / "p.json")
    ran = run(tmp_path, *words.split(), PYTHONIOENCODING="cp1252")
    assert ran.returncode == 0
    if words.startswith(("sql", "apply")):
        assert "得点" in ran.stdout.decode("utf-8")
