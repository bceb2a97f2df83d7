from typing import Any

import click

from minrisk._cli import options
from minrisk._cli.grouping import Grouped
from minrisk._cli.options import once
from minrisk._cli.output import Output, show_warning
lazy from minrisk._actions.columns import NewColumns
lazy from minrisk._api.bayes import stream
lazy from minrisk._inputs.beliefs.question import ask
lazy from minrisk._tables import Reading


@click.command(cls=Grouped, first=["--proba"])
@options.table
@once("--score", metavar="COL", help="The probability of the positive outcome.")
@options.proba
@options.logits
@once("--samples", metavar="'draw_*'", help="Columns of draws of a numeric outcome.")
@once("--sample-weights", metavar="'w_*'", help="A column of weights for each column of draws.")
@once("--distribution", metavar="SPEC", help="One of scipy.stats over columns: norm:loc=mean,scale=sd.")
@options.costs
@options.names
@once(
    "--loss",
    metavar="NAME",
    help="For classes: zero_one, zero_one:reject=0.1, fp_fn:fp=1,fn=10 or log. "
    "For numbers: l1, l2, linear:over=1,under=3 or zero_one:tolerance=0.5.",
)
@once("--actions", metavar="A,B,...", help="The only numbers that an action may be.")
@once("--bounds", metavar="LOW,HIGH", help="The range of a numeric action, such as 0,inf.")
@once("--fdr", type=float, metavar="RATE", help="Flag as many rows as this false discovery rate allows.")
@once("--threshold", type=float, metavar="CUT", help="Flag from this probability up, instead of choosing.")
@once("--predicted", metavar="COL", help="Price these actions, instead of choosing.")
@options.label(required=False)
@options.positive
@options.missing
@click.option("--margin", is_flag=True, help="Add how much more the runner-up is expected to cost.")
@click.option("--value-of-information", is_flag=True, help="Add what knowing the outcome would save.")
@options.table_out
@click.option("--prefix", default="", metavar="TEXT", help="Put this before the name of each new column.")
@options.title
@click.option("--json", "as_json", is_flag=True, help="Print a summary as one JSON object, instead of CSV.")
@options.reading
def command(table: str, out: str | None, title: str, as_json: bool, **given: Any) -> None:
    """Add each row's action of least expected cost.

    Give a belief (--score, --proba, --samples or --distribution) and --cost, --loss or --fdr. The new
    columns are action and expected_cost, and with --label, cost. With --out, a summary is printed.

    \b
    Examples:
      minrisk bayes loans.csv --score risk --cost 'fp=lost_profit,fn=0.75*credit_line'
      minrisk bayes images.csv --proba 'logit_*' --logits --loss zero_one:reject=0.1
      minrisk bayes demand.csv --samples 'draw_*' --loss linear:over=1,under=3 --out orders.csv
      minrisk bayes genes.csv --score p --fdr 0.05 --json
    """
    out = out or (None if as_json else "-")
    if out == "-" and as_json:
        raise click.UsageError("--json and --out - would both write to stdout. Name a file for --out.")
    reading: Any = {name: given.pop(name) for name in Reading.__annotations__}
    columns = NewColumns(**{name: given.pop(name) for name in NewColumns.__annotations__})
    summary = stream(table, ask(**given), columns, out, reading, title)
    if out == "-":
        for text in summary.warnings:
            show_warning(text)
    else:
        Output(as_json).emit(summary)
