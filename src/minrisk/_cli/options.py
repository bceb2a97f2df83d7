"""Options that several commands share, so that each is spelled and explained once."""

from collections.abc import Callable
from typing import Any

import click

from minrisk._core.errors import quoted

type Decorator = Callable[[Any], Any]

PATH = click.Path(readable=False)  # for completion only: the readers give the better messages


def together(*decorators: Decorator) -> Decorator:
    """Return one decorator that applies these as if they were stacked in this order."""

    def decorate(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def pairs(_: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str] | None:
    """Gather a repeated NAME=VALUE option into a dict."""
    found: dict[str, str] = {}
    for text in given:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value) or name in found:
            raise click.BadParameter(f"write {option.metavar}, once for each name, not {quoted(text)}.")
        found[name] = value
    return found or None


def _single(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(given) > 1:
        raise click.BadParameter(f"give it once, not {len(given)} times.")
    return given[0] if given else None


def once(*names: str, **settings: Any) -> Decorator:
    """An option that refuses to be repeated, where click would keep the last value in silence."""
    return click.option(*names, multiple=True, callback=_single, **settings)


table = click.argument("table", metavar="FILE", type=PATH)
policy = click.argument("policy", metavar="POLICY", type=PATH)


def label(required: bool = True) -> Decorator:
    return once("--label", metavar="COL", required=required, help="What turned out to be true.")


score = once(
    "--score", metavar="COL", help="A number that rises with the probability of the positive outcome."
)
then = once("--then", metavar="COL", help="A paid score that decides the rows between two cuts.")
costs = once(
    "--cost",
    "costs",
    metavar="SPEC|TABLE",
    help=(
        "What a false positive and a false negative cost, as fp=1,fn=10 (also tp, tn) or error=1, with any "
        "reject. An amount may use columns, as fn=0.8*amount. Or a table, or a matrix such as "
        "[[0,1],[10,0]], with a row per outcome and a column per action."
    ),
)
names = once(
    "--names",
    metavar="ACTION=NAME,...",
    help="Your own words for the actions, as negative=approve,reject=review,positive=decline.",
)
prices = click.option(
    "--price",
    "prices",
    metavar="NAME=AMOUNT",
    multiple=True,
    callback=pairs,
    help="What one score from a model costs. Repeatable.",
)
positive = once(
    "--positive", metavar="VALUE", help="The positive label, unless labels are 0/1, true/false or yes/no."
)
lower_is_positive = click.option(
    "--lower-is-positive",
    metavar="COL",
    multiple=True,
    help="A score on which low values point to the positive outcome. Repeatable.",
)
weight = once("--weight", metavar="COL", help="Importance weights, 0 or more.")
group = once("--group", metavar="COL", help="Rows that share a value are related, and count as one unit.")
segment = once("--segment", metavar="COL", help="Give the figures by this column too, such as a region.")
segments = together(
    segment,
    click.option("--per-segment", is_flag=True, help="Let each segment have its own cuts or surcharges."),
)


def timing(required: bool = False) -> Decorator:
    return together(
        once("--time", metavar="COL", required=required, help="When each row came: dates or numbers."),
        once(
            "--period",
            metavar="day|week|month|quarter|WIDTH",
            help="How to cut the time. The default suits the rows, and is stated.",
        ),
        click.option("--delay", type=int, metavar="N", help="The labels arrive N periods late."),
    )


method = click.option(
    "--method",
    type=click.Choice(["posterior", "empirical"]),
    help="posterior (the default) aims at the least cost on new rows; empirical at the least on these.",
)
prior = once(
    "--prior",
    metavar="SHARE|NAME=SHARE,...",
    help="The outcomes' shares in deployment, if the rows were sampled in others.",
)
proba = together(
    once(
        "--proba",
        metavar="'p_*'|A,B,C|COL",
        help=(
            "Each class's probability: a pattern whose * matches the class, columns named by class, or one "
            "column that holds a list."
        ),
    ),
    once("--classes", metavar="A,B,C", help="The classes, in the order of a cell's list or of the columns."),
)
logits = click.option("--logits", is_flag=True, help="The probabilities are given as logits.")
require = click.option(
    "--require",
    metavar="'METRIC>=X'",
    multiple=True,
    help="A floor or cap, such as 'recall>=0.95'; or with --segment, 'gap(recall)<=0.02'. Repeatable.",
)
goal = together(
    require,
    once("--maximize", metavar="METRIC", help="Aim at a high metric, such as f1 or youden, and not at cost."),
    once(
        "--minimize", metavar="METRIC", help="Aim at a low one. reject_rate needs no costs, and gives a band."
    ),
    click.option(
        "--guarantee",
        type=float,
        metavar="CHANCE",
        help="Make the requirements hold on new rows this surely.",
    ),
)
missing = click.option(
    "--missing",
    type=click.Choice(["error", "drop"]),
    default="error",
    help="Stop at a gap (the default), or drop its row.",
)
seed = click.option("--seed", type=int, default=0, help="Seeds whatever is random. The default is 0.")
test = once("--test", metavar="FILE", type=PATH, help="Other labelled rows on which to report the cost.")
title = click.option(
    "--title", default="", metavar="TEXT", help="The question being decided, for the summary and the page."
)
unit = click.option("--unit", default="", help="What the costs are counted in, such as EUR.")
volume = click.option(
    "--volume",
    type=float,
    default=1000,
    metavar="ROWS",
    help="Give costs and savings per this many rows. The default is 1000.",
)
check = click.option("--check", is_flag=True, help="Exit with 1 if there is an alarm, for a scheduler.")
policy_out = once("--out", metavar="FILE", type=PATH, help="Save the policy as JSON.")
table_out = together(
    once(
        "--out",
        metavar="FILE",
        type=PATH,
        help="Write here, in the format of the extension, instead of CSV on stdout.",
    ),
    click.option(
        "--action-column", default="action", metavar="NAME", help="Another name for the new column."
    ),
)

bayes_rule = together(
    click.option(
        "--rule",
        type=click.Choice(["cuts", "bayes"]),
        help="Cuts on the score, or each row's cheapest action (the default for --proba and costs by row).",
    ),
    click.option(
        "--calibration",
        type=click.Choice(["auto", "none", "logistic", "beta", "isotonic", "temperature"]),
        help="For a Bayes rule. auto (the default) chooses by cross-validation.",
    ),
)
reviewer = click.option(
    "--reviewer-accuracy",
    type=float,
    metavar="SHARE",
    help="How often a rejected row is then decided rightly.",
)
fitting = together(method, bayes_rule, prior, reviewer, goal)
# All that defines a problem, so that `fit` and `solve` find the same policy.
problem = together(
    label(),
    score,
    proba,
    logits,
    costs,
    names,
    positive,
    lower_is_positive,
    weight,
    group,
    segments,
    timing(),
    then,
    prices,
    fitting,
    missing,
    seed,
)

as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object instead of the summary."
)
reporting = together(
    as_json,
    once("--report", metavar="FILE", type=PATH, help="Write an HTML page that works offline."),
    click.option(
        "--chart",
        "charts",
        metavar="NAME=FILE",
        multiple=True,
        callback=pairs,
        help="Save a chart as .png, .svg or .pdf. Repeatable.",
    ),
    once("--chart-size", metavar="WxH", help="Of each saved chart, as 3.5x2.5in, 85x60mm or 800x500px."),
)

reading = together(
    once(
        "--join", metavar="FILE", type=PATH, help="Take more columns from a second file, such as the labels."
    ),
    once("--on", metavar="COL", help="The key that pairs their rows: COL, COL,COL or COL=ITS_NAME_THERE."),
    click.option("--sep", metavar="CHAR", help="The file's separator, if it is not found."),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="The file's decimal mark, if it is ambiguous."
    ),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not found."),
    click.option("--header-line", type=int, metavar="N", help="The line that holds the column names."),
    click.option("--skip-footer", type=int, metavar="N", help="Leave out the last N rows, such as totals."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--ragged",
        type=click.Choice(["error", "pad", "skip"]),
        help="What to do with a line of the wrong length.",
    ),
    click.option(
        "--duplicate-headers",
        type=click.Choice(["error", "first", "last"]),
        help="Which of two like-named columns to use.",
    ),
)
