"""Diagnostics of costs and prices that are probably not what the user meant."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
lazy from scipy.special import bdtr

from minrisk._core.arrays import Floats, summed
from minrisk._core.costs import NEGATIVE, POSITIVE
from minrisk._core.expression import Amount, Expression, columns_of, values_of
from minrisk._core.rows import Rows
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.roc import auc_of
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import pooled
from minrisk._policies.rule import Rule
from minrisk._policies.terms import Terms, decide_rows

_MANY = 0.05  # of the rows
_MOST = 4  # warnings of cheap mistakes
_SHORTHAND = {NEGATIVE: ("fp", "tn"), POSITIVE: ("fn", "tp")}
_FEWEST, _ENOUGH = 10, 5_000  # rows of an outcome, and of the others, to tell whether a column gives it away
_TELLING = 0.95  # an AUC that no amount known beforehand has
_LUCK = 1e-6  # the p-value below which an outcome's rows do not share one value by chance


def cheap_mistakes(rule: Rule, rows: Rows, terms: Terms) -> Iterator[Diagnostic]:
    """Find a wrong action that is cheaper than the right one, or no dearer, and what the rule does there."""
    return islice(_cheap_mistakes(rule, rows, terms), _MOST)


def _cheap_mistakes(rule: Rule, rows: Rows, terms: Terms) -> Iterator[Diagnostic]:
    costs = terms.costs
    if costs.own_actions:
        right = costs.own_actions
    elif len(costs.outcomes) == 2 and len(costs.actions) > 1:
        right = [costs.actions[0], costs.actions[-1]]
    else:
        return
    for at, outcome in enumerate(costs.outcomes):
        cost = costs.under(at, rows.columns, len(rows) if costs.columns else 1)
        wrong = [costs.actions.index(action) for action in right if action != right[at]]
        excess = cost[wrong].min(axis=0, initial=np.inf) - cost[costs.actions.index(right[at])]
        short = _SHORTHAND.get(outcome, ()) if costs.is_shorthand else ()
        for kind, where in (("cheaper_mistake", excess < 0), ("free_mistake", excess == 0)):
            if where.any() and (counts := rows.counts * where).sum() > _MANY * rows.size:
                taken = summed(terms.actions_taken(decide_rows(rule, rows)), counts)
                names = costs.actions[taken.argmax()], outcome, right[at], *short
                yield Diagnostic(kind, names, (counts.sum() / rows.size, taken.max() / taken.sum()))


def leaks(rule: Rule, rows: Rows, terms: Terms) -> Iterator[Diagnostic]:
    """Find the amounts that give the outcome away: a cost that the rule reads, or a price.

    A cost that it does not read may well be known only afterwards, as a loss is.
    """
    for name in read_too_soon(rule, rows):
        yield Diagnostic("cost_gives_away", (name,), (len(rule.stage_names),))
    for name in leaking(rows, terms.prices.values(), rule.columns):
        yield Diagnostic("price_gives_away", (name,))


def read_too_soon(rule: Rule, rows: Rows) -> list[str]:
    """Return the costs that a rule reads, and that give the outcome away."""
    rule = pooled(rule)
    return leaking(rows, rule.costs.amounts, rule.inputs) if isinstance(rule, BayesRule) else []


def leaking(rows: Rows, amounts: Iterable[Amount], scores: Sequence[str] = ()) -> list[str]:
    """Return the amounts' columns that tell some outcome from the others, as only the `scores` should.

    Columns may also do so only together, as what was lent less what was repaid. Sums of rows show nothing.
    """
    if rows.count is not None:
        return []

    def tells(values: Floats) -> bool:
        known = np.isfinite(values)
        masks = (rows.outcome == outcome for outcome in np.flatnonzero(np.bincount(rows.outcome)))
        return any(_gives_away(values[mask & known], values[~mask & known]) for mask in masks)

    each = [amount for amount in dict.fromkeys(amounts) if isinstance(amount, Expression)]
    columns = [name for name in columns_of(each) if name in rows.columns and name not in scores]
    found = [name for name in columns if tells(rows.columns[name])]
    mixed = [x for x in each if len(x.columns) > 1 and {*x.columns} <= {*columns} - {*found}]
    return found + [x.text for x in mixed if tells(np.asarray(values_of(x, rows.columns)))]


def _gives_away(own: Floats, others: Floats) -> bool:
    """Whether the values hardly overlap; or one outcome has about a single value, which other rows lack."""
    own, others = (values[:: 1 + len(values) // _ENOUGH] for values in (own, others))
    if min(len(own), len(others)) < _FEWEST:
        return False
    is_own = np.repeat(np.arange(2), [len(others), len(own)])
    auc = auc_of(np.concatenate([others, own]), is_own) or 0.0
    usual = np.median(own)
    strays, others_stray = np.count_nonzero(own != usual), float(np.mean(others != usual))
    most = others_stray / 10 if usual == 0 else 0.01  # a usual value other than 0 may well be a tier
    is_single = (
        others_stray > 0.1 and strays <= most * len(own) and bdtr(strays, len(own), others_stray) < _LUCK
    )
    return bool(is_single or max(auc, 1 - auc) > _TELLING)
