"""Orders of the rows: by one column, and by all that they hold, which also numbers their groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk._core.arrays import Floats, Ints, blocks, by_first_appearance, ranges

_FEW = 2000  # rows, below which a plain argsort is quicker


def stable_order(values: Floats) -> tuple[Ints, Floats]:
    """Return the stable `argsort` of numbers, and the numbers in that order.

    A plain sort is several times faster than any argsort. So each value's leading bits are packed with its
    position into one integer, and the few values that differ only in their later bits are sorted again.
    """
    if len(values) < _FEW:
        order = values.argsort(kind="stable")
        return order, values[order]
    position_bits = (len(values) - 1).bit_length()
    least, most = _as_integers(np.array([values.min(), values.max()])).tolist()
    shift = max(0, (most - least).bit_length() + 1 + position_bits - 63)
    keys = np.empty(len(values), np.int64)
    for block in blocks(len(values)):
        key = _as_integers(values[block])
        key >>= shift
        key -= least >> shift
        key <<= position_bits
        np.bitwise_or(key, np.arange(block.start, block.stop), out=keys[block])
    keys.sort()
    found, position = np.empty(len(values)), (1 << position_bits) - 1
    for block in blocks(len(values)):
        values.take(keys[block] & position, out=found[block], mode="clip")
    if len(falls := np.flatnonzero(found[1:] < found[:-1])):
        tied = np.unique(keys[falls] >> position_bits)
        start, stop = (
            np.searchsorted(keys, tied << position_bits),
            np.searchsorted(keys, (tied + 1) << position_bits),
        )
        at = ranges(start, stop - start)
        again = at[found[at].argsort(kind="stable")]
        keys[at], found[at] = keys[again], found[again]
    keys &= position
    return keys, found


def _as_integers(values: Floats) -> Ints:
    """Return integers in the same order as the numbers."""
    bits = (values + 0.0).view(np.int64)
    bits ^= (bits >> 63) & np.iinfo(np.int64).max
    return bits


def distinct(values: Floats) -> tuple[Floats, Ints]:
    """Return each value once, rising, and each row's place among them."""
    if (values[1:] > values[:-1]).all():
        return values, np.arange(len(values))
    order, rising = stable_order(values)
    is_new, place = np.append(True, rising[1:] > rising[:-1]), np.empty(len(values), np.intp)
    place[order] = is_new.cumsum() - 1
    return rising.compress(is_new), place


def by_content(content: Sequence[NDArray[Any]], group: Ints | None) -> tuple[Ints, Ints]:
    """Return the order that sorts rows by these columns, the first foremost, and each sorted row's unit.

    Equal rows of different groups are sorted by a fingerprint of all that their groups hold: the sum of a
    random number for each distinct row. Groups that still tie are copies, so their order changes nothing.
    """
    order: Ints = np.arange(len(content[0]))
    for column in reversed(content):
        if (column != column[:1]).any():
            own = column.take(order)
            is_plain = own.dtype == np.float64 and not np.isnan(own).any()
            order = order.take(stable_order(own)[0] if is_plain else own.argsort(kind="stable"))
    if group is None:
        return order, np.arange(len(order))
    column_differs = [each[order[1:]] != each[order[:-1]] for each in content]
    differs = np.any(column_differs, axis=0)
    kind = np.cumulative_sum(differs, include_initial=True)  # equal rows share a number
    unit = np.unique(group[order], return_inverse=True)[1]
    random = np.random.default_rng(0).bit_generator.random_raw(kind[-1] + 1)
    fingerprint = np.zeros(len(order), np.uint64)
    np.add.at(fingerprint, unit, random[kind])
    untied = np.lexsort((unit, fingerprint[unit], kind))
    return order[untied], by_first_appearance(unit[untied])
