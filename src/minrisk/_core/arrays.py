"""Array types, and the block size that keeps a pass over many rows inside the cache."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

BLOCK = 1 << 16


def summed(entry: Ints, values: Floats | None, size: int = 0) -> Floats:
    """Return the sum of the values at each entry, or the count if there are none."""
    return np.bincount(entry, values, size).astype(np.float64, copy=False)


def summed_each(entry: Ints, values: Floats, size: int) -> Floats:
    """Do as `summed` along the last axis of an array."""
    rows = values.reshape(math.prod(values.shape[:-1]), len(entry))
    return np.reshape([summed(entry, each, size) for each in rows], (*values.shape[:-1], size))


def by_first_appearance(group: Ints) -> Ints:
    """Number the groups from 0 as they first appear, so that the spelling of their ids plays no part."""
    _, first, place = np.unique(group, return_index=True, return_inverse=True)
    return first.argsort().argsort()[place]


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    """Cover `range(length)` with slices of at most `size`."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def ranges(starts: Ints, sizes: Ints, step: int = 1) -> Ints:
    """Return, end to end, a range of so many numbers from each start."""
    before = sizes.cumsum() - sizes
    return np.arange(0, step * sizes.sum(), step) + (starts - step * before).repeat(sizes)


def parted(values: Floats, mask: Bools) -> tuple[Floats, Floats]:
    """Return copies of the values where a mask is false, and where it is true. Blocks are twice as fast."""
    found, ends = np.empty(len(values)), [0, len(values) - int(np.count_nonzero(mask))]
    sides = found[: ends[1]], found[ends[1] :]
    for block in blocks(len(values), BLOCK // 2):
        for side, own in enumerate((~mask[block], mask[block])):
            start, at = ends[side], np.flatnonzero(own)
            ends[side] += len(at)
            values[block].take(at, out=found[start : ends[side]], mode="clip")
    return sides
