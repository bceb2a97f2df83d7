"""A document in the terminal, and warnings on stderr. Users' text is never read as markup."""

import io
import re
import sys

lazy from rich.console import Console
lazy from rich.padding import Padding
lazy from rich.table import Table
lazy from rich.text import Text

from minrisk._report.document import Document, Figure, Section

_WIDTH = 100
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def show(document: Document) -> None:
    """Print the summary on stdout. Its warnings are the caller's to print."""
    console = Console(highlight=False)
    console.width = min(console.width, _WIDTH) if console.is_terminal else _WIDTH
    _render(document, console)


def as_text(document: Document) -> str:
    """Return the summary and its warnings as plain text."""
    text = io.StringIO()
    _render(document, Console(file=text, width=_WIDTH, color_system=None, force_jupyter=False))
    warnings = [f"warning: {_inert(warning)}" for warning in document.warnings]
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    return "\n".join([*lines, *([""] if warnings else []), *warnings])


def warn(text: str) -> None:
    print(f"warning: {_inert(text)}", file=sys.stderr)


def _render(document: Document, console: Console) -> None:
    for line in filter(None, (document.question, document.headline)):
        console.print(Text(_inert(line), "bold"), soft_wrap=not console.is_terminal)
    if document.legend:
        console.print(Text(_inert(document.legend)), soft_wrap=not console.is_terminal)
    for figure in document.figures:
        _render_figure(figure, console)
    for section in document.sections:
        if not section.page_only:
            _render_section(section, console)


def _render_figure(figure: Figure, console: Console, indent: str = "") -> None:
    detail = f" ({figure.detail})" if figure.detail else ""
    parts = indent, _inert(figure.name), ": ", (_inert(figure.value), "bold"), _inert(detail), "."
    console.print(Text.assemble(*parts), soft_wrap=not console.is_terminal)


def _render_section(section: Section, console: Console) -> None:
    console.print()
    console.print(Text(_inert(section.title), "bold"))
    for figure in section.figures:
        _render_figure(figure, console, "  ")
    if section.rows:
        table = Table(box=None, header_style="dim", show_header=bool(section.header), padding=(0, 0, 0, 2))
        for at, name in enumerate(section.header or [""] * len(section.rows[0])):
            table.add_column(Text(_inert(name)), justify="right" if at else "left", overflow="fold")
        for row in section.rows:
            table.add_row(*(Text(_inert(cell)) for cell in row))
        console.print(table)
    for paragraph in section.text:
        console.print(Padding(Text(_inert(paragraph)), (0, 0, 0, 2), expand=False))


def _inert(text: str) -> str:
    """Spell out control characters, which could move the cursor or recolour the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)
