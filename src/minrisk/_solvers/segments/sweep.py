"""A run of rules in which, from each to the next, a few rows change their choice.

Anything that adds up over the rows is then a running sum of those changes. Cuts on a score are such a run,
with a track for each cut; so are the Bayes rules under a rising multiplier.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np

from minrisk._core.arrays import Floats, Ints
from minrisk._core.ledger import running

_NEAR = 1e-9  # of a multiplier: rows that change within this of each other change together
_ROUNDING = 1e-12  # of the largest credit: credits this close are equal


class Track(NamedTuple):
    """Changes in order of their keys. A position is how many of the distinct keys have been passed."""

    keys: Floats
    edges: Ints  # (positions,) how many changes have been made
    row: Ints | slice  # for each change: the row, and its choice before and after
    before: Ints | int
    after: Ints | int

    def changes(self, values: Floats) -> Floats:
        return values[self.after, self.row] - values[self.before, self.row]

    def gap(self, position: int) -> tuple[float, float]:
        """Return the keys on either side of a position."""
        made = self.edges[position]
        below = float(self.keys[made - 1]) if made else -np.inf
        above = float(self.keys[made]) if made < len(self.keys) else np.inf
        return below, above


@dataclass(frozen=True, eq=False)
class Sweep:
    """An option is a rising position on each track. Values are (choices, rows)."""

    start: Ints | int  # each row's choice before any change
    tracks: list[Track]

    @classmethod
    def of_cuts(cls, scores: Floats, cuts: int) -> Sweep:
        """Take rising scores. As a cut passes a row, the row steps down to the choice below it."""
        edges = np.concatenate([[0], np.flatnonzero(scores[1:] > scores[:-1]) + 1, [len(scores)]])
        return cls(cuts, [Track(scores, edges, slice(None), at + 1, at) for at in range(cuts)])

    @classmethod
    def of_multiplier(cls, costs: Floats, credits: Floats) -> Sweep:
        """Let each row take the least of cost - multiplier * credit, as the multiplier rises from -inf.

        Those are lines, so a row moves along their lower envelope, to ever more credit.
        """
        tolerance = _ROUNDING * np.abs(credits).max()
        start = np.where(credits <= credits.min(axis=0) + tolerance, costs, np.inf).argmin(axis=0)
        rows, now, found = np.arange(len(start)), start, []
        while len(rows):
            more = credits[:, rows] - credits[now, rows]
            extra_cost = costs[:, rows] - costs[now, rows]
            crossing = np.full(more.shape, np.inf)
            np.divide(extra_cost, more, out=crossing, where=more > tolerance)
            then = crossing.argmin(axis=0)
            key = crossing[then, np.arange(len(rows))]
            moves = np.isfinite(key)
            found.append((key[moves], rows[moves], now[moves], then[moves]))
            rows, now = rows[moves], then[moves]
        keys, row, before, after = map(np.concatenate, zip(*found, strict=True))
        order = keys.argsort(kind="stable")
        keys = keys[order]
        apart = np.flatnonzero(np.diff(keys) > _NEAR * (np.abs(keys[1:]) + np.ptp(costs, axis=0).mean())) + 1
        edges = np.unique(np.concatenate([[0], apart, [len(keys)]]))
        return cls(start, [Track(keys, edges, row[order], before[order], after[order])])

    @property
    def positions(self) -> int:
        return len(self.tracks[0].edges)

    def summing(self, values: Floats, rows: Ints | None = None) -> Callable[[Ints], Floats]:
        """Return a function from (tracks, options) positions to each option's sum of the values.

        The sum is over all the rows, or over the `rows` at some rising places.
        """
        own = slice(None) if rows is None else rows
        if isinstance(self.start, int):
            start = values[self.start, own].sum()
        else:
            start = values[self.start[own], np.arange(len(self.start))[own]].sum()
        parts = [
            (track, None) if rows is None else _among(track, rows, values.shape[1]) for track in self.tracks
        ]
        sums = [running(track.changes(values)) for track, _ in parts]

        def totals(options: Ints) -> Floats:
            found = start
            for (track, kept), own, at in zip(parts, sums, options, strict=True):
                has_ties = len(track.edges) <= len(track.keys)
                made = track.edges.take(at) if has_ties else at
                found = found + own.take(made if kept is None else np.searchsorted(kept, made))
            return np.asarray(found)

        return totals

    def count(self) -> int:
        return comb(self.positions + len(self.tracks) - 1, len(self.tracks))

    def grid(self, most: int, among: list[int]) -> Ints:
        """Return every option, up to `most`; or else an even grid, with some positions `among` it.

        The highest positions come first, and so win a tie.
        """
        size, tracks = self.positions, len(self.tracks)
        places = np.arange(size)
        if self.count() > most:
            # A grid of n places has comb(n + tracks - 1, tracks) options: at least n ** tracks / tracks!.
            at_most = int((most * np.prod(np.arange(1.0, tracks + 1))) ** (1 / tracks))
            steps = next(n for n in range(at_most, 0, -1) if comb(n + tracks - 1, tracks) <= most)
            places = np.unique([*np.linspace(0, size - 1, max(2, steps)).round().astype(np.intp), *among])
        if tracks == 1:
            return places[None, ::-1]
        if tracks == 2:
            return places[np.array(np.triu_indices(len(places)))][:, ::-1]
        return np.array(list(combinations_with_replacement(places.tolist(), tracks))[::-1]).T

    def around(self, option: Ints, reach: int, most: int) -> Ints:
        """Return a grid of about `most` options within `reach` of one on every track, and that one."""
        half = max(1, int(most ** (1 / len(option)) / 2))
        steps = np.linspace(-reach, reach, 2 * half + 1).round().astype(np.intp)
        axes = [np.unique((at + steps).clip(0, self.positions - 1))[::-1] for at in option]
        found = np.array([each.ravel() for each in np.meshgrid(*axes, indexing="ij")])
        return found[:, (np.diff(found, axis=0) >= 0).all(axis=0)]

    def cheapest_beside(self, cost: Floats, held: int) -> Ints:
        """Return every position of one of two tracks, each with the cheapest that the other can then take."""
        track, places = self.tracks[1 - held], np.arange(self.positions)
        order = places if held else places[::-1]
        spent = running(track.changes(cost))[track.edges][order]
        best = order[np.maximum.accumulate(np.where(spent <= np.minimum.accumulate(spent), places, 0))]
        return np.array([best, order])[:, ::-1] if held else np.array([order, best])


def _among(track: Track, rows: Ints, size: int) -> tuple[Track, Ints]:
    """Return the changes of some rows, and their places among all the changes."""
    if isinstance(track.row, slice):
        return track._replace(row=rows), rows
    is_own = np.zeros(size, bool)
    is_own[rows] = True
    kept = np.flatnonzero(is_own[track.row])
    before, after = (np.asarray(each)[kept] for each in (track.before, track.after))
    return track._replace(row=track.row[kept], before=before, after=after), kept
