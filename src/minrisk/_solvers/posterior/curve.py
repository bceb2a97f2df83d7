"""A smooth curve for the rate of positives along one score, or a surface over several."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minrisk._core.arrays import Floats, Ints, summed
from minrisk._core.order import distinct
from minrisk._solvers.posterior.fit import expit, fitted
from minrisk._solvers.posterior.prior import components, cosine_basis, posterior_mean
from minrisk._solvers.posterior.scale import Scale

_COSINES = 24  # shared among the scores
_WIDTH = 0.125  # of a bin, in standard deviations of one score; a little under the shortest half period


@dataclass(frozen=True, eq=False)
class RateCurve:
    """The log-odds at their posterior mean. They are fitted on bins, so many rows add little work."""

    scales: Sequence[Scale]
    places: Sequence[Ints]  # each entry's place among a score's distinct values
    cosines: Sequence[Floats]  # (bins, cosines) for each score
    coefficients: Floats  # the posterior mean: a constant, then for each score two slopes and its cosines'

    @classmethod
    def of(cls, scores: Sequence[Floats], seen: Floats, shift: float | None) -> RateCurve:
        """Fit to (2, entries) counts of each outcome, with no entry empty. `components` explains `shift`."""
        rows, count = seen.sum(axis=0), _COSINES // len(scores)
        values, places = zip(*map(distinct, scores), strict=True)
        scales = [
            Scale.of(own, summed(place, rows), _WIDTH * len(scores))
            for own, place in zip(values, places, strict=True)
        ]
        cosines = [cosine_basis(scale.binned[0], count) for scale in scales]

        # A cell is one bin of every score. Each that holds rows is one line of the design matrix.
        grid = [len(each) for each in cosines]
        cell = np.ravel_multi_index([s.bin[place] for s, place in zip(scales, places, strict=True)], grid)
        counts = np.array([summed(cell, side) for side in seen])
        cells = np.flatnonzero(counts.any(axis=0))
        columns = [
            np.hstack([scale.binned.T, basis])[bins]
            for scale, basis, bins in zip(scales, cosines, np.unravel_index(cells, grid), strict=True)
        ]
        terms, counts = np.hstack([np.ones((len(cells), 1)), *columns]), counts[:, cells]

        priors, claims = components(scales, count, np.log(counts[1].sum() / counts[0].sum()), shift)
        posterior = fitted(terms, counts, priors)
        return cls(scales, places, cosines, posterior_mean(posterior, claims, terms, counts.sum(axis=0)))

    def rate(self) -> Floats:
        """Return each entry's rate of positives."""
        log_odds, parts = self.coefficients[0], self.coefficients[1:].reshape(len(self.scales), -1)
        for scale, place, basis, part in zip(self.scales, self.places, self.cosines, parts, strict=True):
            bend = np.interp(scale.rank, scale.binned[0], basis @ part[2:])
            log_odds = log_odds + (part[0] * scale.rank + part[1] * scale.face + bend)[place]
        return expit(log_odds)
