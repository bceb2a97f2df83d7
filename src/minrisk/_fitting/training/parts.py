"""Dealing rows into the training, validation and test parts, and into the folds that score them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints, by_first_appearance
from minrisk._core.errors import InputError, counted, option, quoted
from minrisk._core.labels import Labels
from minrisk._core.periods import Timeline
from minrisk._core.rows import Rows

PARTS = ("train", "validation", "test")
_FEWEST = 5  # rows of an outcome: three to train on, one to validate and one to test
# The rows are dealt into tenths, and the parts end at these. With a separate test table there is no third
# part, and a "tenth" is an eighth of the rows.
_TRAINING_END, _VALIDATION_END, _TEST_END = 6, 8, 10
_WARM_UP = 2  # in time, the first tenths are only fitted on, and never scored


class Fold(NamedTuple):
    """A model is fitted on some rows, and scores others."""

    fitted: Ints
    judged: Ints


class Deal(NamedTuple):
    """Positions of rows. The folds count them among the `learning` ones."""

    parts: Mapping[str, Ints]
    learning: Ints  # what the models are fitted on
    folds: list[Fold]


def dealt(
    rows: Rows,
    labels: Labels,
    time: Floats | None,
    timeline: Timeline | None,
    *,
    seed: int,
    has_test_table: bool,
    sets_validation_aside: bool,
) -> Deal:
    """Return the parts, the rows that the models learn from, and the folds of those.

    Rows of one time, or else of one group, stay together. With neither, the split is stratified by outcome.
    The rows whose labels would arrive only after the test has begun are in no part.
    """
    names = [value or "the other" for value in labels.values]
    counts = np.bincount(rows.outcome, minlength=len(names))
    if counts.min() < _FEWEST:
        raise InputError(
            f"the label {quoted(names[counts.argmin()])} is on {counted(int(counts.min()), 'usable row')}, "
            f"and training needs at least {_FEWEST} of each.",
            "Add rows."
            if len(names) == 2
            else "Add rows, or merge it with another class, or mend its spelling.",
        )
    tenth = _tenths(_places(rows, time, seed), _VALIDATION_END if has_test_table else _TEST_END)
    if (
        time is not None
        and timeline
        and timeline.timing.delay
        and (is_test := tenth >= _VALIDATION_END).any()
    ):
        has_arrived = timeline.position < timeline.known(int(timeline.position[is_test].min()))
        if not has_arrived.any():
            raise _too_late()
        tenth[~is_test] = _TEST_END  # in no part
        tenth[has_arrived] = _tenths(_middles(time[has_arrived]), _VALIDATION_END)
    part = np.searchsorted([_TRAINING_END, _VALIDATION_END, _TEST_END], tenth, "right")
    parts = {name: np.flatnonzero(part == at) for at, name in enumerate(PARTS[: 2 if has_test_table else 3])}
    for name, own in parts.items():
        if (seen := np.bincount(rows.outcome[own], minlength=len(names))).min() == 0:
            raise InputError(
                f"split by {'time' if time is not None else 'group'}, the {name} part has no row labelled "
                f"{quoted(names[seen.argmin()])}. Add rows, or "
                + ("split another way." if time is not None else f"try another {option('seed')}.")
            )
    learning = np.flatnonzero(tenth < (_TRAINING_END if sets_validation_aside else _VALIDATION_END))
    if timeline is None:
        fold = tenth[learning] // 2
        folds = [Fold(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in np.unique(fold)]
    else:
        folds = _forward(tenth[learning], timeline, timeline.position[learning])
    # Drop the folds whose model would lack an outcome. The training and validation parts each have them all,
    # so this happens only in time, to the earliest folds.
    folds = [each for each in folds if len(np.unique(rows.outcome[learning[each.fitted]])) == len(names)]
    scored = sum(np.isin(learning[each.judged], parts["validation"]).sum() for each in folds)
    if scored < len(parts["validation"]) and not sets_validation_aside:
        raise _too_late()
    return Deal(parts, learning, folds)


def _tenths(places: Floats, count: int) -> Ints:
    """Return which of `count` equal slices of 0 to 1 each place is in."""
    return np.searchsorted(np.arange(1, count) / count, places)


def _too_late() -> InputError:
    mend = f"Add earlier rows, or pass a shorter {option('delay')}."
    return InputError("too few labels arrive in time to train on.", mend)


def _forward(tenth: Ints, timeline: Timeline, period: Ints) -> list[Fold]:
    """Score each tenth from the earlier rows whose labels had arrived. The latest come first."""
    folds = []
    for at in np.unique(tenth[tenth >= _WARM_UP])[::-1]:
        judged, known = np.flatnonzero(tenth == at), tenth < at
        if timeline.timing.delay:
            known &= period < timeline.known(int(period[judged].min()))
        folds.append(Fold(np.flatnonzero(known), judged))
    return folds


def _places(rows: Rows, time: Floats | None, seed: int) -> Floats:
    """Return each row's place in the deal, between 0 and 1."""
    random, place = np.random.default_rng(seed), np.empty(len(rows))
    if time is not None:
        return _middles(time)
    if rows.group is not None:
        unit = by_first_appearance(rows.group)
        return _middles(random.permutation(unit.max() + 1)[unit].astype(np.float64))
    for outcome, count in enumerate(np.bincount(rows.outcome)):
        place[rows.outcome == outcome] = (random.permutation(count) + 0.5) / count
    return place


def _middles(key: Floats) -> Floats:
    """Return the share of the rows that come before the middle of each row's run of equal keys."""
    _, run, sizes = np.unique(key, return_inverse=True, return_counts=True)
    return ((sizes.cumsum() - sizes / 2) / len(key))[run]
