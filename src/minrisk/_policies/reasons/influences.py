"""The columns that moved a trained model's score most on each row, against a typical row."""

from collections.abc import Iterator
from functools import partial

import numpy as np
lazy import polars as pl

from minrisk._core.arrays import Floats, Ints, blocks
from minrisk._core.segments import by_code
from minrisk._policies.effects import Categorical, Effect
from minrisk._policies.logistic import Logistic
from minrisk._policies.reasons.phrases import Phrase, Words, each, figures, places_for, plain
from minrisk._tables import Table
from minrisk._tables.columns.times import read_days

_MOST = 3  # columns in a sentence
_LEAST = 0.05  # of log-odds, which is about a point of probability at most
_DIGITS = 4


def influences(model: Logistic, table: Table, subject: str, outcome: Ints | None = None) -> Phrase:
    """Say what raised or lowered the `subject`: the probability of a positive, or of each row's `outcome`."""
    # A move's size, its column and its sign share one whole number, so that a maximum carries them all.
    top = np.zeros((min(_MOST, len(model.effects)), len(table)), np.int64)
    for column, move in enumerate(_moves(model, table, outcome), 1):
        size = np.abs(move).astype(np.float32)
        for block in blocks(len(table), 1 << 14):
            key = size[block].view(np.int32).astype(np.int64) << 32 | (2 * column + (move[block] > 0))
            key *= size[block] >= _LEAST
            for held in top[:, block]:
                key, held[:] = np.minimum(held, key), np.maximum(held, key)
    columns, rises = (top & 0xFFFFFFFF) >> 1, top & 1
    values, count = _values(model, table, columns), np.count_nonzero(columns, axis=0)
    pattern = (1 << count) + sum(rise << place for place, rise in enumerate(rises))
    phrase: list[Words] = []
    for place, codes in enumerate(values.codes):
        phrase += [each(partial(_link, subject, place), pattern), Words(codes, values.texts)]
    return phrase


def _link(subject: str, place: int, pattern: int) -> str:
    """Return what goes before a column. After its leading 1, the `pattern` has a bit for each that rises."""
    ways = ["raised" if pattern >> at & 1 else "lowered" for at in range(pattern.bit_length() - 1)]
    if place >= len(ways):
        return ""
    if not place:
        return f"; against a typical row, {subject} is {ways[0]} by "
    if ways[place] == ways[place - 1]:
        return ", " if ways[place + 1 : place + 2] == [ways[place]] else " and "
    is_last = len({*ways[place:]}) == 1
    return f"{', and' if is_last else ','} {ways[place]} by "


def _moves(model: Logistic, table: Table, outcome: Ints | None) -> Iterator[Floats]:
    """Yield, by column, how far the outcome's log-odds would fall if that column alone were typical."""
    if len(model.logits) == 1:
        yield from (_centred(effect, table) for effect in model.effects)
        return
    assert outcome is not None
    rows, others = np.arange(len(table)), np.array(model.read(table)[0])
    others[outcome, rows] = 0
    others /= others.sum(axis=0)
    for effects in zip(*(logit.effects for logit in model.logits), strict=True):
        added = np.clip([_centred(effect, table) for effect in effects], -300, 300)
        yield added[outcome, rows] + np.log((others * np.exp(-added)).sum(axis=0))


def _centred(effect: Effect, table: Table) -> Floats:
    """Numbers, and categories with a weight for a gap, add 0 on average over the fitted rows. Other
    categories are not centred, and their typical value is the commonest, which also fills their gaps.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        added = np.clip(effect.read(table)[0], -1e30, 1e30)
    if isinstance(effect, Categorical) and effect.fill:
        return added - effect.weights.get(effect.fill, 0.0)
    return added


def _values(model: Logistic, table: Table, columns: Ints) -> Words:
    """Name each column, numbered from 1, with its value on the row. The codes are (places, rows)."""
    codes, texts, known = np.zeros(columns.size, np.uint32), [pl.Series([""])], 1
    small: Ints = columns.ravel().astype(np.uint16 if len(model.effects) < 1 << 16 else np.uint32)
    for column, at in by_code(small).items():
        if column:
            effect = model.effects[column - 1]
            found, name = _cells(effect, table, at % len(table)), plain(effect.column)
            texts.append((f"{name} (" + found.texts.replace("", "missing") + ")").rename(""))
            codes[at] = known + found.codes
            known += len(found.texts)
    return Words(codes.reshape(columns.shape), pl.concat(texts, rechunk=True))


def _cells(effect: Effect, table: Table, rows: Ints) -> Words:
    """Write some rows' values as the model read them, with no text for a gap."""
    if isinstance(effect, Categorical):
        found, is_present = table.texts(effect.column), effect.read(table)[1][rows]
        key = (found.codes[rows].astype(np.intp) + 1) * is_present
        return each(lambda at: plain(found.names[at - 1]) if at else "", key)
    if effect.dates:
        days = read_days(table, effect.column, effect.dates)[rows]
        first = int(np.nanmin(days)) if np.isfinite(days).any() else 0
        key = np.nan_to_num(days - first + 1).astype(np.intp)
        return each(lambda at: str(np.datetime64(first + at - 1, "D")) if at else "", key)
    values = table.numbers(effect.column)[rows]
    values = np.where(np.isfinite(values), values, np.nan)
    return figures(values, places_for(values, _DIGITS))
