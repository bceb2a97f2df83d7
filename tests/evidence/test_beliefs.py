import numpy as np
import pytest
from scipy import stats

from minrisk._evidence import beliefs
from minrisk._evidence.paired import Paired

SHARES = (0.025, 0.2, 0.5, 0.8, 0.975)
CELLS = [(3, 3, 1, 1), (0, 0, 0, 1), (40, 900, 0, 60), (0, 30, 31, 0), (900, 2, 50, 9000), (0, 0, 700, 0)]


def from_cells(cells):
    """Rows of (0, 0), (0, 1), (1, 0) and (1, 1), so many of each."""
    return Paired(np.repeat([0.0, 0, 1, 1], cells), np.repeat([0.0, 1, 0, 1], cells))


def assert_fits(belief, sample, error):
    points = np.quantile(sample, SHARES)
    assert [belief.below(x) for x in points] == pytest.approx(SHARES, abs=error)
    assert [np.mean(sample < belief.quantile(share)) for share in SHARES] == pytest.approx(SHARES, abs=error)
    assert belief.below(0) == pytest.approx(np.mean(sample < 0), abs=error)


@pytest.mark.parametrize("cells", CELLS)
def test_the_paired_posterior_is_that_of_dirichlet_draws(cells):
    draws = np.random.default_rng(0).dirichlet(np.add(cells, 1), 200_000)
    belief, sample = beliefs.paired_dirichlet(from_cells(cells)), draws[:, 1] - draws[:, 2]
    assert_fits(belief, sample, 0.004)
    assert belief.mean == pytest.approx(sample.mean(), abs=0.01 * sample.std())


@pytest.mark.parametrize("cells", CELLS)
def test_the_independent_posterior_is_that_of_two_beta_draws(cells):
    paired, random = from_cells(cells), np.random.default_rng(0)
    a, b = (random.beta(1 + x.sum(), 1 + (1 - x).sum(), 200_000) for x in (paired.a, paired.b))
    assert_fits(beliefs.independent_betas(paired), b - a, 0.004)


@pytest.mark.parametrize("size", [6, 900])
@pytest.mark.parametrize("kind", ["normal", "skewed", "outlier", "rounded", "weighted", "one huge group"])
def test_the_pooled_bootstrap_is_the_plain_bayesian_bootstrap(kind, size):
    random = np.random.default_rng(0)
    b = random.lognormal(0, 2, size) - 6 if kind == "skewed" else random.normal(size=size)
    b = b.round() if kind == "rounded" else b
    b[0] += 300 * (kind == "outlier")
    weight = random.lognormal(0, 1.5, size) if kind == "weighted" else np.ones(size)
    group = np.arange(size).clip(0, size // 2 if kind == "one huge group" else size)
    plain = random.standard_exponential((15_000, group.max() + 1))
    sample = (plain @ np.bincount(group, weight * b)) / (plain @ np.bincount(group, weight))
    units = Paired.of(np.zeros(size), b, weight, group).differences
    assert_fits(beliefs.bayesian_bootstrap(units, 15_000, 1), sample, 0.017)


def test_the_correlated_t_widens_the_plain_one_by_the_overlap_of_the_folds():
    a, b = np.random.default_rng(0).normal(size=(2, 15))
    peer = stats.t(14, np.mean(b - a), stats.sem(b - a) * np.sqrt(1 + 15 / 4))
    belief = beliefs.correlated_t(Paired(a, b).differences, 5)
    assert (belief.below(0.1), belief.quantile(0.9)) == pytest.approx((peer.cdf(0.1), peer.ppf(0.9)))


@pytest.mark.simulation
def test_the_credible_interval_of_grouped_rows_covers_the_truth():
    random, group, covered = np.random.default_rng(0), np.repeat(np.arange(80), 4), []
    for run in range(400):
        b = 0.3 + random.normal(size=80)[group] + random.normal(size=len(group))
        belief = beliefs.bayesian_bootstrap(Paired.of(0 * b, b, None, group).differences, 400, run)
        covered.append(belief.quantile(0.025) < 0.3 < belief.quantile(0.975))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)
