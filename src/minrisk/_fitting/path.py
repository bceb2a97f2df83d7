"""A path of rules from the safest to the cheapest, for a guarantee to test in that order."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from minrisk._core.arrays import Floats
from minrisk._core.requirements import Aim
from minrisk._evidence.guarantee import Hypothesis, Sample
from minrisk._fitting.conflicts import nearest
from minrisk._fitting.family import Search, Solution
from minrisk._policies.rule import Rule

# Margins, in standard errors. A rule that falls short by the first on these rows may still pass on the rows
# that test it; one with the second to spare is all but sure to pass.
_LOOSEST, _SAFEST = -3.0, 6.5
_STEP, _FINEST = 0.2, 0.04  # between margins: the step is halved when no rule is found, down to the finest
_LIKELY, _STRIDE = (-1.5, 3.5), 3  # the tests mostly stop between these, so beyond them steps are longer
_SEARCH_EVERY = 8  # rules: between whole searches, each is looked for near the one before


def safest_first(
    search: Search, hypotheses: Callable[[Rule | None], Sequence[Hypothesis]], aim: Aim | None
) -> list[Rule]:
    """Return the best rules that meet the requirements with ever less to spare.

    This is the order for fixed-sequence testing in Learn then Test (Angelopoulos et al. 2021). It is
    built backwards, by raising the margins. A margin is counted in rows and not as a rate, since a precision
    of 1 on three rows passes no test. `hypotheses` gives those to test of one rule, or with None, of any.
    """
    general = hypotheses(None)
    requirements = [hypothesis.requirement for hypothesis in general]

    def measured(rule: Rule) -> tuple[list[Sample], Floats]:
        """Return each requirement's sample under a rule, and the standard error of its numerator."""
        own = {each.requirement: each for each in (*general, *hypotheses(rule)) if each.level < 1}
        seen = search.samples(rule, [one.metric for one in requirements])
        spreads = [own[one].spread(sample) for one, sample in zip(requirements, seen, strict=True)]
        return seen, np.array(spreads)

    start = nearest(search, requirements, aim).rule
    seen, spread = measured(start)
    search = search.narrowed(start)
    room = np.array([search.room(one) for one in requirements])
    path: list[Solution] = []
    margins, step = np.minimum((_LOOSEST - _STRIDE * _STEP) * spread, room - spread), _STEP
    while step >= _FINEST and (margins < (most := np.minimum(room, _SAFEST * spread))).any():
        stride = np.where((margins < _LIKELY[0] * spread) | (margins > _LIKELY[1] * spread), _STRIDE, 1)
        increased = margins + stride * step * spread
        capped = np.minimum(increased, most)
        wanted = np.maximum(margins, capped)
        tighter = [replace(one, margin=margin) for one, margin in zip(requirements, wanted, strict=True)]
        # Search only once the last rule found has too little to spare.
        if not path or not all(sample.meets(one) for one, sample in zip(tighter, seen, strict=True)):
            near = search.near(path[-1]) if len(path) % _SEARCH_EVERY else None
            found = (near and near.best(tighter, aim)) or search.best(tighter, aim)
            if not found:
                step /= 2
                continue
            path.append(found)
            seen, spread = measured(found.rule)
        margins = wanted
    return [solution.rule for solution in reversed(path)] or [start]
