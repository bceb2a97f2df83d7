from typing import Any

import click

import minrisk
from minrisk._cli import options
from minrisk._cli.output import print_json
lazy from minrisk._policies.sql.query import Query

_DIALECTS = ["duckdb", "postgres", "sqlite", "spark", "bigquery", "snowflake", "mysql"]


@click.command()
@options.policy
@click.option("--dialect", type=click.Choice(_DIALECTS), required=True, help="The database that will run it.")
@click.option(
    "--absent",
    metavar="COL",
    multiple=True,
    help="A paid score that the table lacks; rows that need it get ask:NAME. Repeatable.",
)
@options.once("--table", metavar="NAME", help="Print a whole SELECT from this table, in named steps.")
@click.option(
    "--identifiers",
    type=click.Choice(["quoted", "folded"]),
    default="quoted",
    help="folded is for a table made with no quotes round its names, in PostgreSQL or Snowflake.",
)
@click.option(
    "--explain", is_flag=True, help="With --table, add probability, expected_cost, runner_up and margin."
)
@click.option("--action-column", metavar="NAME", default="action", help="With --table, the action's name.")
@options.as_json
def command(policy: str, dialect: Any, as_json: bool, **given: Any) -> None:
    """Print a policy as SQL.

    It gives each row's action, or NULL for a row that cannot be decided.

    With no --table it is one expression, to use as in: SELECT *, <expression> AS action FROM scores

    \b
    Example:
      minrisk sql policy.json --dialect postgres --table loans
    """
    loaded = minrisk.load(policy)
    text = loaded.to_sql(dialect, **given)
    if as_json:
        print_json({"dialect": dialect, "sql": text})
    else:
        click.echo(text.encode())  # as UTF-8: escaping a letter that the console lacks would change a name
    if given["table"] is None:  # a whole query has these in its heading
        for note in Query.of(loaded._rule, dialect, given["absent"], given["identifiers"]).notes():
            click.echo(note, err=True)
