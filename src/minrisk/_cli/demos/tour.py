"""The demo with no name: a cascade on real tumours, from its predictions to its report."""

import json
import shlex
from pathlib import Path

import click
lazy import polars as pl

import minrisk
from minrisk._cli.demos.bundled import tumour_predictions
from minrisk._cli.demos.files import WISCONSIN, check_existing
from minrisk._cli.output import Output
from minrisk._tables import write_table
from minrisk._tables.atomic import check_folder

_FALSE_ALARM, _MISS, _PRICE = 1, 10, 0.2
_TITLE = "Is this tumour malignant?"
_COSTS = f"fp={_FALSE_ALARM},fn={_MISS}"


def run_tour(out: str, as_json: bool) -> None:
    check_folder(out)
    folder, predictions = Path(out).expanduser(), tumour_predictions()
    table, policy, report = (folder / name for name in ("predictions.csv", "policy.json", "report.html"))
    # Replace only the demo's own files. Their bytes change with the versions of minrisk and scikit-learn, so
    # each is recognised by a part that stays the same.
    check_existing(table, lambda path: _has_the_rows(path, predictions))
    has_policy = check_existing(policy, _has_the_terms)
    check_existing(report, lambda path: has_policy and b"malignant" in path.read_bytes())

    folder.mkdir(parents=True, exist_ok=True)
    write_table([predictions], table)
    click.echo(
        '"simple" predicts from two measurements of a tumour, and "full" from all thirty\n'
        f"for a fee of {_PRICE}. A false alarm costs {_FALSE_ALARM} and a miss {_MISS}. "
        "(This is no medical advice.)\n"
        f"The source is {WISCONSIN}.\n\n"
        f"$ minrisk fit {shlex.quote(str(table))} --label malignant --score simple \\\n"
        f"    --then full --price full={_PRICE} --cost {_COSTS} --title {shlex.quote(_TITLE)}\n",
        err=as_json,
    )
    result = minrisk.fit(
        str(table), label="malignant", score="simple", then={"full": _PRICE}, costs=_COSTS, title=_TITLE
    )
    Output(as_json, str(report), out=str(policy)).emit(result, result.policy.save)
    click.echo(
        f"\nThe policy is in {policy}. Open {report} for the charts.\n"
        "For other kinds of decision, see minrisk demo --help.",
        err=as_json,
    )


def _has_the_rows(path: Path, predictions: pl.DataFrame) -> bool:
    header, *rows = path.read_bytes().splitlines() or [b""]
    labels = [b"%d" % label for label in predictions["malignant"]]
    return header == ",".join(predictions.columns).encode() and [row[:1] for row in rows] == labels


def _has_the_terms(path: Path) -> bool:
    try:
        saved = json.loads(path.read_bytes())
        mistakes = saved["costs"]["negative"]["positive"], saved["costs"]["positive"]["negative"]
        terms = saved["labels"]["column"], saved["prices"], mistakes
    except ValueError, LookupError, TypeError:
        return False
    return terms == ("malignant", {"full": _PRICE}, (_FALSE_ALARM, _MISS))
