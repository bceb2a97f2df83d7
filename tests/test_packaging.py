"""The declared dependency versions are the tested ones."""

import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parents[1]


def test_dependency_floors_equal_pins():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines()[1:])
    requirements = map(
        Requirement, chain(project["dependencies"], *project["optional-dependencies"].values())
    )
    floors = {item.name: str(item.specifier) for item in requirements if item.name != "minrisk"}
    assert floors == {name: f">={Version(pins[name]).base_version}" for name in floors}
