"""The example that runs without a model hub, and the site's build."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.conftest import lacking

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
DAYS = 11_284


@pytest.fixture(scope="module")
def rain(data, tmp_path_factory):
    """What the rain example printed, and the folder that it wrote."""
    out = tmp_path_factory.mktemp("rain")
    command = [sys.executable, ROOT / "examples" / "rain.py", data / "weatherAUS.zip", out]
    return subprocess.check_output(command, text=True), out


def test_the_rain_example_gives_the_textbooks_figures_beside_the_exact_ones(rain):
    table = re.findall(r"(?m)^((?:cost|accuracy) of [a-z ]+?) +(0\.\d+) +(0\.\d+)$", rain[0])
    # The grid's are as published. The exact costs are totals that brute force found on the same days.
    assert table == [
        ("cost of simple", "0.653", f"{7357 / DAYS:.3f}"),
        ("cost of full", "0.457", f"{5121 / DAYS:.3f}"),
        ("cost of the cascade", "0.570", f"{6425.4 / DAYS:.3f}"),
        ("accuracy of simple", "0.835", "0.835"),
        ("accuracy of full", "0.853", "0.853"),
    ]


def test_the_rain_example_draws_the_textbooks_four_figures(rain):
    drawn = {path.stem for path in (rain[1] / "textbook").iterdir() if path.read_bytes()[1:4] == b"PNG"}
    assert drawn == {"thresholds", "scores", "heat_map", "band"}


def test_the_rain_example_trains_a_policy_for_raw_rows(rain):
    printed, out = rain
    assert printed.splitlines()[-2:] == ["10 negative", "50 ask:full"]
    assert {path.stem for path in out.glob("*.png")} >= {"cost", "scores", "heat_map", "band", "columns"}


@pytest.fixture(scope="module")
def damaged_site(tmp_path_factory):
    """Build a site of a few pages with one fault of each kind. Return the run, and the site's folder."""
    if not find_spec("sphinx"):
        lacking("the docs extra is not installed")
    root = tmp_path_factory.mktemp("site")
    files = {
        "README.md": "# Front\n\n[a](docs/page.md#a-heading) [b](docs/gone.md) [c](docs/page.md#no-heading)",
        "docs/page.md": "# Page\n\n## A heading\n\n[d](#nor-this) ![e](gone.png) [f](../examples/gone.py)",
        "docs/files.md": "# Files\n\n[g](refresh.py) [h](../examples/shown.py) [i](../examples)",
        "docs/refresh.py": "",
        "examples/shown.py": "",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    settings = shutil.ignore_patterns("generated", "*.rst", "*.md")
    shutil.copytree(ROOT / "docs" / "site", root / "docs" / "site", ignore=settings)
    build = [sys.executable, "-m", "sphinx", "--quiet", "--fail-on-warning", "--conf-dir", "docs/site"]
    return subprocess.run([*build, ".", "site"], cwd=root, capture_output=True, text=True), root / "site"


@pytest.mark.parametrize(
    "fault", ["docs/gone", "no-heading", "nor-this", "gone.png", "gone.py", "minrisk.fit has no page"]
)
def test_the_site_fails_on_a_broken_link_or_a_name_left_out(damaged_site, fault):
    ran, _ = damaged_site
    assert ran.returncode == 1
    assert any("WARNING" in line and fault in line for line in ran.stderr.splitlines())


def test_the_site_passes_sound_links_and_publishes_no_script_but_the_examples(damaged_site):
    ran, site = damaged_site
    assert "a-heading" not in ran.stderr
    assert "files.md" not in ran.stderr
    assert [path.name for path in site.rglob("*.py")] == ["shown.py"]
    assert 'href="docs/page.html#a-heading"' in (site / "index.html").read_text()
