"""What each row could have cost. That is seen whatever its outcome, so it shows the tail that luck hid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, Ints, blocks, summed
from minrisk._core.bayes import block_rows
from minrisk._core.errors import InputError
from minrisk._core.estimate import number
from minrisk._core.expression import Amount, values_of
from minrisk._core.rows import Rows
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import pooled
from minrisk._policies.rule import Decisions, Rule
from minrisk._policies.terms import Terms

_LARGEST = 1e90  # cubes of costs, and their sums, must stay finite


def cost_span(terms: Terms, rows: Rows) -> tuple[float, float]:
    """Return the least and the most that any of the rows could cost, fees included."""

    def ends(amount: Amount) -> tuple[float, float]:
        values = np.asarray(values_of(amount, rows.columns))
        finite = values[np.isfinite(values)]  # a price may be unknown on rows that never pay it
        return float(finite.min(initial=np.inf)), float(finite.max(initial=-np.inf))

    least, most = zip(*map(ends, terms.costs.amounts), strict=True)
    fees = [ends(price) for price in terms.prices.values()]
    span = min(least) + sum(min(0, low) for low, _ in fees), max(most) + sum(max(0, high) for _, high in fees)
    size = max(map(abs, span))
    weighted = size if rows.weight is None else size * float(rows.weight.max())
    if size and not all(1 / _LARGEST < each < _LARGEST for each in (size, weighted)):
        raise InputError(
            f"the largest cost is {number(size)}, and an interval needs it, weighted or not, to lie between "
            f"{number(1 / _LARGEST)} and {number(_LARGEST)}.",
            "Give all the costs and prices in another unit. That changes no decision.",
        )
    return span


def charges(decisions: Decisions, rows: Rows, terms: Terms) -> Floats:
    """Return (outcomes, rows): what each row's action would cost under each outcome, fees included."""
    action, costs = terms.actions_taken(decisions), terms.costs
    if costs.columns:
        paid = np.array([costs.paid(outcome, action, rows.columns) for outcome in range(len(costs.outcomes))])
    else:
        paid = costs.matrix.take(action, axis=1)
    return paid + terms.fees(decisions, rows) if terms.prices else paid


def expected_cost(decisions: Decisions, rows: Rows, believed: Floats, terms: Terms) -> float:
    """Return the decisions' mean cost, given the (outcomes, rows) weight that is expected."""
    return float(np.vdot(charges(decisions, rows, terms), believed) / believed.sum())


@dataclass(frozen=True, eq=False)
class Stakes:
    """Rows whose costs or weights differ, beyond what their outcomes settle."""

    terms: Terms
    # By outcome, the mean weight: a row that had another outcome would be weighted as those are.
    mean_weight: Floats

    @classmethod
    def of(cls, rows: Rows, terms: Terms) -> Stakes | None:
        """Return None where every row has the same at stake."""
        if (outcomes := len(terms.costs.outcomes)) < 2 or (rows.weight is None and not terms.costs.columns):
            return None
        count, weight, square = (
            summed(rows.outcome, each, outcomes) for each in (rows.count, rows.weights, rows.squares)
        )
        if not terms.costs.columns and np.allclose(weight**2, count * square, 1e-9, 0):
            return None
        return cls(
            terms,
            np.divide(weight, count, out=np.full(outcomes, weight.sum() / count.sum()), where=count > 0),
        )

    def rates(self, decided: Sequence[Decisions], rows: Rows) -> list[Floats]:
        """Return (outcomes, kinds) for each of the `_views`: each outcome's share of each kind of row.

        One more row, spread over the outcomes, keeps a mistake that never happened from seeming impossible.
        """
        outcomes, found = len(self.mean_weight), []
        for figures, kind in self._views(decided):
            kinds = len(self.terms.costs.actions) * len(figures)
            counts = summed(rows.outcome * np.intp(kinds) + kind, rows.count, outcomes * kinds) + 1 / outcomes
            found.append(counts.reshape(outcomes, kinds) / counts.reshape(outcomes, kinds).sum(axis=0))
        return found

    def _views(self, decided: Sequence[Decisions]) -> Iterator[tuple[tuple[int, ...], Ints]]:
        """Yield the rules that a figure is about, and each row's kind, by which its outcome is predicted.

        For one rule's cost, the kind is its action. For a saving, it is also whether the first rule differs.
        """
        taken = [self.terms.actions_taken(decisions) for decisions in decided]
        yield from (((at,), action) for at, action in enumerate(taken))
        for at, action in list(enumerate(taken))[1:]:
            yield (0, at), action + (action != taken[0]) * np.intp(len(self.terms.costs.actions))

    def expected(
        self, rules: Sequence[Rule], decided: Sequence[Decisions], rows: Rows, rates: Sequence[Floats] = ()
    ) -> Floats:
        """Return `Moments.expected` for what some rules cost. Give their `rates` if these rows are a part."""
        rates = rates or self.rates(decided, rows)
        size = 1 + len(rules)  # the weight, then each rule's cost
        sums = np.zeros((3, len(rates), size))  # of each of those, its square, and its product with the last
        lasts = [*range(1, size), *range(2, size)]  # each view's last figure, after the weight
        for block in blocks(len(rows), block_rows(4 * len(self.mean_weight))):
            part, taken = rows.take(block), [decisions.take(block) for decisions in decided]
            paid = [charges(decisions, part, self.terms).ravel() for decisions in taken]
            values = np.array([np.ones_like(paid[0]), *paid])
            squares = part.squares * (self.mean_weight[:, None] / self.mean_weight.take(part.outcome)) ** 2
            read = {
                at: self._probabilities(rule, part)
                for at, rule in enumerate(map(pooled, rules))
                if isinstance(rule, BayesRule) and rule.costs.columns
            }
            weights = np.empty((len(rates), values.shape[1]))
            for weight, (figures, kind), own in zip(weights, self._views(taken), rates, strict=True):
                # A rule that reads the amounts risks a large one only where it is sure, so rates mislead.
                known = [read[at] for at in figures if at in read]
                probabilities = known[0] if known else own.take(kind, axis=1)
                np.multiply(squares, probabilities, out=weight.reshape(squares.shape))
            sums += [weights @ values.T, weights @ (values**2).T, (weights * values[lasts]) @ values.T]
        # A view is only asked about its last figure and one other, so the other products are left at 0.
        found, views, every = np.zeros((len(rates), size, size)), np.arange(len(rates)), np.arange(size)
        found[:, 0] = found[:, :, 0] = sums[0]
        found[:, every, every] = sums[1]
        found[views, lasts] = found[views, :, lasts] = sums[2]
        return found

    def _probabilities(self, rule: BayesRule, rows: Rows) -> Floats:
        if not rows.columns.keys() >= {*rule.inputs}:  # an engine's sums
            return np.zeros((len(self.mean_weight), len(rows)))
        order = [rule.costs.outcomes.index(outcome) for outcome in self.terms.costs.outcomes]
        sampled = rule.probabilities(rows.columns)[order] / self.mean_weight[:, None]
        return sampled / sampled.sum(axis=0)
