import shlex
from pathlib import Path

import click

from minrisk._cli import options
from minrisk._cli.demos.pages import PAGES
from minrisk._cli.output import print_json
lazy from minrisk._cli.demos.files import FILES, write_files
lazy from minrisk._cli.demos.tour import run_tour

_NAMES = "\b\nNames:\n" + "\n".join(f"  {name:17}{page.topic}" for name, page in PAGES.items())


@click.command(epilog=_NAMES)
@click.argument("name", required=False, metavar="[NAME]", type=click.Choice(list(PAGES)))
@click.option(
    "--out",
    default="minrisk-demo",
    metavar="DIR",
    type=options.PATH,
    show_default=True,
    help="Where the files go. No file of your own is replaced.",
)
@options.as_json
def command(name: str | None, out: str, as_json: bool) -> None:
    """Try minrisk offline, on bundled or simulated data.

    With no NAME, fit a cascade and write its report. With one, write the data for the manual's page of
    that name.

    \b
    Examples:
      minrisk demo
      minrisk demo review --out minrisk-demo
    """
    if name:
        _write_data(name, out, as_json)
    else:
        run_tour(out, as_json)


def _write_data(name: str, out: str, as_json: bool) -> None:
    page = PAGES[name]
    rows = write_files(page.files, out)
    folder = Path(out).expanduser()
    steps = [f"cd {shlex.quote(str(folder))}"] if folder != Path() else []
    steps.append(f"minrisk {page.command}")
    if as_json:
        files = [
            {"path": str(folder / file), "rows": count, "source": FILES[file].source}
            | {"columns": FILES[file].columns}
            for file, count in rows.items()
        ]
        print_json({"name": name, "files": files, "next": steps})
        return
    previous = None
    for file, count in rows.items():
        about = FILES[file]
        click.echo(f"{folder / file}: {count:,} {about.rows_are} ({about.source})")
        width = max(map(len, about.columns))
        lines = [f"  {column:{width}}  {meaning}" for column, meaning in about.columns.items()]
        click.echo("\n".join(["  with the same columns"] if lines == previous else lines))
        previous = lines
    click.echo("\n  ".join([f"\nThe examples are in the manual's page {name}.md. Try this first:", *steps]))
