"""The manual's examples, run as a reader would, and the script that keeps their output true."""

import subprocess
import sys

import polars as pl
import pytest

import minrisk
from docs import refresh

PAGE = """\
<!-- run: mkdir inner -->
```sh
cd inner
printf 'cost 0.26 \\n\\nActions\\n  first\\n  second\\n  third\\n'
echo 'warning: few rows' >&2
echo '<svg/>' > drawn.svg
```

<!-- output: top | first [2] | warning -->
```text
{}```

<!-- picture: drawn.svg -->
![A picture](shown.svg)

```bash
false
```

```python
import os
```

<!-- needs: os -->
```python
print(os.listdir())
```

<!-- output -->
```text
{}```
"""
SHOWN = ("cost 0.26\n\n  first\n  second\n\nwarning: few rows\n", "['drawn.svg']\n")


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.md"


@pytest.mark.slow
@pytest.mark.parametrize("path", refresh.pages(), ids=lambda path: path.name)
def test_a_pages_examples_run_and_print_what_it_shows(path, monkeypatch):
    monkeypatch.delenv("MINRISK_DATA", raising=False)
    ran = subprocess.run([sys.executable, refresh.__file__, "--check", path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "passed over" not in ran.stdout


def test_a_stale_page_fails_its_check_until_it_is_refreshed(page):
    page.write_text(stale := PAGE.format("cost 0.3\n", ""))
    first, picture, second = refresh.refresh(page, checking=True)
    assert "page.md:9: the output is stale" in first
    assert "shown.svg is missing" in picture
    assert "+['drawn.svg']" in second
    assert page.read_text() == stale

    assert refresh.refresh(page, checking=False) == []
    assert page.read_text() == PAGE.format(*SHOWN)
    assert page.with_name("shown.svg").read_text() == "<svg/>\n"
    assert refresh.refresh(page, checking=True) == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("```sh\nfalse\ntrue\n```", "exited with 1"),
        ("```python\nassert 1 == 2\n```", "AssertionError"),
        ("```sh\necho a\n```\n<!-- output: b -->\n```text\n```", 'no line starts with "b"'),
        ("<!-- picture: a.svg -->\n![a](a.svg)", "no example above wrote a.svg"),
        ("<!-- output -->\nno block", "not of a form"),
    ],
)
def test_a_broken_page_is_reported_and_left_as_it_was(page, text, fault):
    page.write_text(text)
    assert fault in refresh.refresh(page, checking=False)[0]
    assert page.read_text() == text


def test_a_check_passes_over_an_example_whose_library_is_missing(page, capsys):
    page.write_text("<!-- needs: absent -->\n```python\nimport absent\n```\n<!-- output -->\n```text\n1\n```")
    assert refresh.refresh(page, checking=True) == []
    assert "absent is not installed" in capsys.readouterr().out
    assert "ModuleNotFoundError" in refresh.refresh(page, checking=False)[0]


@pytest.mark.parametrize(
    ("shown", "printed", "agrees"),
    [
        ("cost  0.26.", "cost\n0.27.", True),
        ("0.1", "0.099", True),
        ("8,300", "8,400", True),
        ("0.123456789012", "0.123456791234", True),
        ("0.26", "0.28", False),
        ("0.1", "0.19", False),
        ("0.26", "-0.26", False),
        ("5,000", "4,000", False),
        ("fraud = 0", "fraud = 1", False),
        ("below 0.2", "from 0.2", False),
        ("0.2", "0.2 0.3", False),
    ],
)
def test_only_spacing_and_last_digits_may_differ(shown, printed, agrees):
    assert refresh.agree(shown, printed) is agrees


def test_the_saving_from_spare_seats_that_the_review_page_quotes(data):
    options = {"costs": "fn=0.75*credit_line,fp=lost_profit,reject=30", "require": "reject_rate<=0.1"}
    policy = minrisk.solve(data / "loans_validation.csv", label="default", score="risk", **options)
    loans = pl.read_csv(data / "loans_test.csv")
    action, default = pl.col("action"), pl.col("default")
    cost = (
        (action == "reject") * 30
        + (action == "negative") * default * 0.75 * pl.col("credit_line")
        + (action == "positive") * (1 - default) * pl.col("lost_profit")
    )
    batches = (
        minrisk.apply(policy, loans[::2], at_most={"reject": len(loans) // 10}, fill=fill)
        for fill in (False, True)
    )
    before, after = (batch.select(cost.mean()).item() for batch in batches)
    assert f"from {before:.1f} to {after:.1f}" in (refresh.ROOT / "docs" / "review.md").read_text()
