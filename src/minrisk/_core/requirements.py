"""Requirements such as `recall>=0.95` and `gap(recall)<=0.02`, and the goal of a fit."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from minrisk._core.arrays import Bools, Floats
from minrisk._core.errors import InputError, joined, option, quoted, suggestion
from minrisk._core.metrics import METRICS, REJECT_RATE, SPELLINGS, Metric

_FORM = re.compile(
    r"""\s* (?: (?P<across>\w+) \s* \( \s* (?P<inner>\w+) \s* \) | (?P<metric>\w+) )
        \s* (?P<sign>>=|<=|≥|≤) \s* (?P<bound>[^\s%]+) \s* (?P<percent>%?) \s*""",
    re.VERBOSE,
)
_ACROSS = {"gap": "<=0.02", "ratio": ">=0.8", "each": ">=0.9"}  # with an example of each
_WHOLE_MARGIN = 7.0  # with this margin a gap must be 0, and a ratio 1


@dataclass(frozen=True)
class Requirement:
    """A floor (`>=`) or a cap (`<=`) on a metric: over all the rows, or `across` their segments.

    A guarantee asks for a `margin` to spare: in the numerator, or across segments in standard errors.
    """

    metric: Metric
    is_floor: bool
    bound: float
    margin: float = 0.0
    across: str | None = None  # "gap", "ratio" or "each"

    @classmethod
    def parse(cls, text: object) -> Requirement:
        found = _FORM.fullmatch(text) if isinstance(text, str) else None
        across = found["across"].lower() if found and found["across"] else None
        if found is None or across not in (None, *_ACROSS):
            raise InputError(
                f"cannot read the requirement {quoted(text)}. Write METRIC>=NUMBER or METRIC<=NUMBER, "
                f"in quotes so that the shell leaves it alone, as in {option('require', 'recall>=0.95')}. "
                "Over segments, write gap(METRIC), ratio(METRIC) or each(METRIC) in the metric's place."
            )
        metric, is_floor = metric_named(found["inner"] or found["metric"]), found["sign"] in (">=", "≥")
        if not metric.is_ratio:
            raise InputError(f"{metric} cannot be required, but it can be maximised. Or require youden.")
        if across and not metric.is_mean:
            rates = [name for name, each in METRICS.items() if each.is_mean]
            raise InputError(
                f"{across}() takes a plain rate, and {metric} is none. Use {joined(rates, 'or')}."
            )
        if across == ("gap" if is_floor else "ratio"):
            raise InputError(
                f"{quoted(text)} would force the segments apart. Write it as {across}({metric})"
                f"{_ACROSS[across]} is written."
            )
        try:
            bound = float(found["bound"] + ("e-2" if found["percent"] else ""))
        except ValueError:
            bound = math.nan
        highest = 1.0 if across == "ratio" else metric.highest
        if not (metric.lowest <= bound <= highest and bound < math.inf):
            allowed = (
                "0 or more" if highest > 1 else f"from {metric.lowest:g} to 1, or a percentage such as 95%"
            )
            raise InputError(f"the bound in {quoted(text)} must be a number, {allowed}.")
        return cls(metric, is_floor, bound, across=across)

    @property
    def subject(self) -> str:
        return f"{self.across}({self.metric})" if self.across else self.metric.name

    @property
    def described(self) -> str:
        """What it bounds, as in "a gap(recall)" or "a lowest recall"."""
        is_worst = self.across == "each"
        return (
            f"a {'lowest' if self.is_floor else 'highest'} {self.metric}" if is_worst else f"a {self.subject}"
        )

    def is_met_by(self, value: float, denominator: float = 0.0) -> bool:
        """Return whether a value is on the right side of the bound, or on it but for rounding."""
        beyond = self.bound - value if self.is_floor else value - self.bound
        spare = self.margin / denominator if denominator else max(0, self.margin)
        return beyond + spare <= 1e-10 * abs(self.bound) + 1e-12 * bool(self.across)

    # Across segments

    def rates(self, numerator: Floats, denominator: Floats) -> Floats:
        """Return the segments' rates. One with no row that could count has NaN, and is not held to it."""
        empty = np.nan if self.metric.counts else 0.0
        return np.divide(numerator, denominator, out=np.full(numerator.shape, empty), where=denominator > 0)

    def figure(self, rates: Floats) -> float:
        """Return what the bound is on: the rates' gap, their ratio, or the worst of them."""
        if not len(rates := rates[~np.isnan(rates)]):
            return self.bound
        low, high = float(rates.min()), float(rates.max())
        if self.across == "each":
            return low if self.is_floor else high
        if self.across == "gap":
            return high - low
        return low / high if high else 1.0

    def highest_beside(self, lowest: Floats | float) -> Floats | float:
        """Return the highest rate that a gap or a ratio allows beside the lowest one, but for rounding."""
        left = max(0.0, 1 - self.margin / _WHOLE_MARGIN)
        if self.across == "gap":
            return lowest + self.bound * left + 5e-13
        least = self.bound if left == 1 else 1 - (1 - self.bound) * left
        return lowest / least * (1 + 5e-13) if least > 0 else lowest + np.inf

    def holds_in_each(self, numerator: Floats, denominator: Floats) -> Bools:
        """Mark the sums whose rate is on the right side of the bound."""
        variance = self.bound * (1 - self.bound if self.metric.highest == 1 else self.bound)
        spare = self.margin * np.sqrt(variance / np.maximum(denominator, 1)) if self.margin else 0.0
        beyond = (self.rates(numerator, denominator) - self.bound) * (-1 if self.is_floor else 1)
        return ~(beyond + spare > 1e-10 * self.bound)

    def holds_across(self, numerator: Floats, denominator: Floats) -> bool:
        """Return whether the segments' sums meet it."""
        if self.across == "each":
            return bool(self.holds_in_each(numerator, denominator).all())
        rates = self.rates(numerator, denominator)
        return bool(np.isnan(rates).all() or np.nanmax(rates) <= self.highest_beside(np.nanmin(rates)))

    def __str__(self) -> str:
        return f"{self.subject}{'>=' if self.is_floor else '<='}{self.bound:.12g}"


@dataclass(frozen=True)
class Aim:
    """A metric to make as high as it can be, or with a `sign` of -1, as low."""

    metric: Metric
    sign: int = 1

    @property
    def keyword(self) -> str:
        return "maximize" if self.sign > 0 else "minimize"

    @property
    def best(self) -> str:
        """As in "the lowest reject_rate"."""
        return f"{'highest' if self.sign > 0 else 'lowest'} {self.metric}"

    @property
    def needs_band(self) -> bool:
        return self.metric in (REJECT_RATE, METRICS["decided_accuracy"])

    def __str__(self) -> str:
        return self.metric.name


@dataclass(frozen=True)
class Goal:
    """What a policy must meet, and what it aims at if not the least cost."""

    requirements: tuple[Requirement, ...] = ()
    aim: Aim | None = None
    guarantee: float | None = None  # the probability that the requirements hold on new rows

    @classmethod
    def parse(
        cls,
        require: str | Iterable[str] | None,
        maximize: str | None = None,
        minimize: str | None = None,
        guarantee: object = None,
    ) -> Goal:
        texts = require if isinstance(require, Iterable) and not isinstance(require, str) else [require]
        requirements = tuple(dict.fromkeys(Requirement.parse(text) for text in texts if text is not None))
        if maximize is not None and minimize is not None:
            raise InputError(
                f"{option('maximize')} and {option('minimize')} cannot be combined. Keep one, and bound the "
                f"other metric with {option('require')}."
            )
        aims = [
            Aim(metric_named(name), sign)
            for name, sign in ((maximize, 1), (minimize, -1))
            if name is not None
        ]
        aim = aims[0] if aims else None
        if guarantee is None:
            return cls(requirements, aim)
        if not isinstance(guarantee, float | np.floating) or not 0 < guarantee < 1:
            raise InputError(
                f"{option('guarantee')} must lie between 0 and 1, as 0.95 does, not {quoted(guarantee)}."
            )
        if not requirements:
            raise InputError(
                f"{option('guarantee')} needs something to guarantee. Pass {option('require')} too."
            )
        if others := [one.metric for one in requirements if not one.metric.is_mean]:
            raise InputError(
                f"{option('guarantee')} covers plain rates, and {others[0]} is none. Require the rates that "
                "it is made of, such as recall and specificity, or drop the guarantee."
            )
        return cls(requirements, aim, float(guarantee))

    @property
    def metrics(self) -> list[Metric]:
        return [*(one.metric for one in self.requirements), *([self.aim.metric] if self.aim else [])]

    @property
    def overall(self) -> list[Requirement]:
        return [one for one in self.requirements if not one.across]

    @property
    def across(self) -> list[Requirement]:
        return [one for one in self.requirements if one.across]

    @property
    def limited(self) -> list[Metric]:
        """The metrics that are held across segments."""
        return list(dict.fromkeys(one.metric for one in self.across))

    @property
    def alone(self) -> list[Requirement]:
        """The requirements on all the rows as one segment, which no gap or ratio can break."""
        return [
            replace(one, across=None, margin=0.0) if one.across else one
            for one in self.requirements
            if one.across in (None, "each")
        ]

    def __bool__(self) -> bool:
        return bool(self.requirements or self.aim)


def metric_named(name: object) -> Metric:
    if not isinstance(name, str) or name.lower() not in SPELLINGS:
        raise InputError(
            f"there is no metric named {quoted(name)}.{suggestion(str(name), SPELLINGS)} "
            f"There are {joined(SPELLINGS)}."
        )
    return SPELLINGS[name.lower()]
