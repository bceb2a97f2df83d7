"""Run the manual's examples, and rewrite the output and the pictures that its pages show.

    python docs/refresh.py [PAGE ...]            rewrite them; by default README.md and docs/*.md
    python docs/refresh.py --check [PAGE ...]    change nothing, and exit 1 if a page is stale

The examples use the minrisk that is installed beside this interpreter. A check needs nothing else but
bash and the standard library.

A page's `sh` and `python` blocks run from top to bottom, starting in an empty folder. A `cd` holds for the
blocks after it, and the Python blocks share their variables. Other blocks, such as `bash`, are not run.
The rest is said in comments, each on a line of its own, which a reader does not see:

    <!-- output -->
        The `text` block below it shows all that the last example printed, and then its warnings.
    <!-- output: top | Against simpler rules | warning: The cascade -->
        It shows only these parts. Each runs from the first line that starts with those words, less any
        indent, to the next blank line. `top` starts at the first line, and `top [3]` keeps three lines.
    <!-- picture: cost.svg -->
        The image below it is a copy of this file, which the examples above wrote. Of an HTML file it is a
        screenshot, which needs Playwright and Chromium.
    <!-- needs: duckdb -->
        The example below it imports this optional library. A check passes over it if that is missing.
    <!-- run: minrisk demo -->
        A command that runs here without being shown.

A check lets a figure differ by one in its last digit, as it may between versions of a library. Of a picture
it asks only that the examples still draw it, since its bytes depend on the fonts.
"""

import argparse
import contextlib
import difflib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
import traceback
import warnings
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path

lazy from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 100
SCREEN = {"width": 1100, "height": 760}

STEP = re.compile(
    r"^(?:<!-- needs: (?P<needs>\w+) -->\n+)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$"
    r"|^<!-- output(?:: (?P<parts>.+))? -->\n+```text\n(?P<shown>(?s:.*?))^```$"
    r"|^<!-- picture: (?P<drawn>\S+) -->\n+!\[[^\]]*\]\((?P<image>\S+)\)"
    r"|^<!-- run: (?P<command>.+) -->$"
    r"|^(?P<stray><!-- (?:needs|output|picture|run)\b.*)",
    re.MULTILINE,
)
NUMBER = re.compile(r"(-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[-+]?\d{1,3})?)")


class PageError(Exception):
    """An example failed, or a page asks for something that its examples did not make."""


class Reader:
    """Follows one page from an empty folder, and remembers what the last example printed."""

    def __init__(self, page: Path, scratch: Path, checking: bool) -> None:
        self.page, self.checking = page, checking
        self.folder, self.folder_note = scratch / "examples", scratch / "folder"
        self.folder.mkdir()
        self.variables: dict[str, object] = {"__name__": "__main__"}
        self.printed: str | None = ""  # None after an example that was passed over
        self.stale: list[str] = []

    def follow(self, step: re.Match[str]) -> str:
        """Take one step of the page, and return the text that should stand in its place."""
        line = step.string.count("\n", 0, step.start()) + 1
        where = f"{self.page}:{line}"
        try:
            if step["stray"]:
                raise PageError("this comment is not of a form in the docstring of docs/refresh.py.")
            if step["shown"] is not None:
                return self.show(step, where)
            if step["drawn"]:
                self.copy_picture(self.folder / step["drawn"], self.page.parent / step["image"])
            elif step["needs"] and self.checking and not find_spec(step["needs"]):
                print(f"{where}: passed over, since {step['needs']} is not installed")
                self.printed = None
            elif step["command"] or step["language"] == "sh":
                self.printed = self.run_shell(step["command"] or step["code"])
            elif step["language"] == "python":
                self.printed = self.run_python(step["code"])
        except PageError as error:
            raise PageError(f"{where}: {error}") from None
        return step[0]

    def run_shell(self, code: str) -> str:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        ran = subprocess.run(
            ["bash", "-euc", f'{code}\npwd > "$1"', "example", self.folder_note],
            cwd=self.folder,
            env=os.environ | {"PATH": path, "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        if ran.returncode:
            raise PageError(f"the example exited with {ran.returncode}.\n{ran.stderr}")
        self.folder = Path(self.folder_note.read_text().rstrip("\n"))
        return "\n\n".join([ran.stdout, ran.stderr.replace("\nwarning: ", "\n\nwarning: ")])

    def run_python(self, code: str) -> str:
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(io.StringIO()) as printed,
            warnings.catch_warnings(record=True) as caught,
        ):
            try:
                exec(compile(code, "the example", "exec"), self.variables)
            except Exception:
                raise PageError(f"the example failed.\n{traceback.format_exc()}") from None
        warned = (f"{warning.category.__name__}: {warning.message}" for warning in caught)
        return "\n\n".join([printed.getvalue(), *warned])

    def show(self, step: re.Match[str], where: str) -> str:
        if self.printed is None:
            return step[0]
        fresh = excerpt(self.printed, step["parts"])
        if not agree(step["shown"], fresh):
            changes = difflib.unified_diff(
                step["shown"].splitlines(), fresh.splitlines(), "shown", "printed", lineterm=""
            )
            self.stale.append("\n".join([f"{where}: the output is stale.", *changes]))
        return f"{step.string[step.start() : step.start('shown')]}{fresh}```"

    def copy_picture(self, drawn: Path, image: Path) -> None:
        if not drawn.is_file():
            raise PageError(f"no example above wrote {drawn.name}.")
        if self.checking:
            if not image.is_file():
                self.stale.append(f"{self.page}: the picture {image.name} is missing.")
        elif drawn.suffix == ".html":
            screenshot(drawn, image)
        else:
            shutil.copyfile(drawn, image)


def excerpt(printed: str, parts: str | None) -> str:
    """Return the named parts of an example's output, with long lines wrapped."""
    lines = [line.rstrip() for line in printed.strip("\n").splitlines()]
    chosen = [part_of(lines, name) for name in parts.split(" | ")] if parts else [lines]
    wrapped = (
        "\n".join(textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in part)
        for part in chosen
    )
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(wrapped)) + "\n"


def part_of(lines: list[str], name: str) -> list[str]:
    words, _, most = name.removesuffix("]").partition(" [")
    starts = [at for at, line in enumerate(lines) if words == "top" or line.lstrip().startswith(words)]
    if not starts:
        raise PageError("\n".join([f'no line starts with "{words}". The example printed:', *lines]))
    rest = [*lines[starts[0] :], ""]
    return rest[: rest.index("")][: int(most) if most else None]


def agree(shown: str, printed: str) -> bool:
    """Tell whether two outputs differ only in their spacing and their figures' last digits."""
    old, new = (NUMBER.split(" ".join(text.split())) for text in (shown, printed))
    return old[::2] == new[::2] and all(map(is_near, old[1::2], new[1::2], strict=True))


def is_near(*figures: str) -> bool:
    first, second = (Decimal(figure.replace(",", "")) for figure in figures)
    return abs(first - second) <= max(min(last_place(first), last_place(second)), abs(first) / 10**6)


def last_place(figure: Decimal) -> Decimal:
    """Return the worth of the last digit that counts: 0.01 in 0.26, 100 in 8,300, and none in a lone 3."""
    place = int(figure.as_tuple().exponent)
    if place == 0:
        place = min(int(figure.normalize().as_tuple().exponent), figure.adjusted() - 1)
        if place < 0:
            return Decimal(0)
    return Decimal(10) ** place


def screenshot(html: Path, image: Path) -> None:
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=SCREEN)
        tab.goto(html.as_uri())
        tab.screenshot(path=image)


def refresh(page: Path, checking: bool) -> list[str]:
    """Run a page's examples and, unless only checking, rewrite it. Return what is wrong with it."""
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        reader = Reader(page, Path(scratch), checking)
        try:
            fresh = STEP.sub(reader.follow, text)
        except PageError as error:
            return [str(error)]
    if checking:
        return reader.stale
    if page.read_text(encoding="utf-8") != text:
        return [f"{page}: it was edited while its examples ran, so it is left as it is."]
    page.write_text(fresh, encoding="utf-8")
    return []


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("pages", nargs="*", type=Path, default=pages(), metavar="PAGE")
    arguments = parser.parse_args()
    code = 0
    for page in arguments.pages:
        for fault in refresh(page, arguments.check):
            print(fault, file=sys.stderr)
            code = 1
    return code


if __name__ == "__main__":
    sys.exit(main())
