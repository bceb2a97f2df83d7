from itertools import combinations_with_replacement, pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from minrisk._core.between import cut_between
from minrisk._core.pairs import ABOVE, ASKED_ABOVE, ASKED_BELOW, BELOW, PairLedger, band_costs
from minrisk._solvers.cascade.bounds import pruned, pruned_once
from minrisk._solvers.cascade.moves import moves_of
from minrisk._solvers.cascade.solve import cheapest_cascade

INF = np.inf


def labelled(label, first, second, fp=1.0, fn=10.0, fee=0.2):
    below, above = fn * label, fp * (1 - label)
    return PairLedger(first, second, np.ones(len(label)), np.array([below, above, below + fee, above + fee]))


def total(ledger, low, high, second):
    asked = np.where(ledger.second < second, ASKED_BELOW, ASKED_ABOVE)
    end = np.where(ledger.first < low, BELOW, np.where(ledger.first >= high, ABOVE, asked))
    return ledger.cost[end, np.arange(len(end))].sum()


def cuts_of(scores):
    values = [-INF, *np.unique(scores), INF]
    return [cut_between(*gap) for gap in pairwise(values)]


def brute_force(ledger, one_sided):
    """Try every policy. Costs and weights are whole numbers, so ties are exact."""
    policies = []
    for low, high in combinations_with_replacement(cuts_of(ledger.first), 2):
        if one_sided and low > -INF:
            break
        asked = (low <= ledger.first) & (ledger.first < high)
        for second in cuts_of(ledger.second[asked]) if asked.any() else [INF]:
            passed = ledger.second[asked & (ledger.second < second)].max(initial=-INF)
            rank = (total(ledger, low, high, second), ledger.weight[asked].sum(), passed)
            policies.append((rank, (low, high, second)))
    return min(policies)[1]


def pruned_on(grids, ledger, one_sided):
    """Solve with one round of pruning for each number of bins given, however few the entries."""

    def prune(moves):
        for bins in grids:
            moves = pruned_once(moves, bins) if len(moves.first) else moves
        return moves

    with patch("minrisk._solvers.cascade.solve.pruned", prune):
        return cheapest_cascade(ledger, one_sided=one_sided)


def sample(n):
    rng = np.random.default_rng(0)
    label = (rng.random(n) < 0.2).astype(float)
    return label, rng.normal(1.2 * label), rng.normal(2 * label)


SHAPES = {
    "plain": labelled,
    "skewed": lambda y, a, b: labelled(y, 1 - 1e-9 * np.exp(-3 * a), 1 - 1e-9 * np.exp(-3 * b)),
    "tied": lambda y, a, b: labelled(y, a.round(1), b.round(0)),
    "saturated": lambda y, a, b: labelled(y, a.clip(None, 0.3), b.clip(0.5, None)),
    "useless first": lambda y, a, b: labelled(y, a[::-1], b),
    "useless second": lambda y, a, b: labelled(y, a, b[::-1]),
    "useless and free": lambda y, a, b: labelled(y, a, b[::-1], fee=0),
    "both useless": lambda y, a, b: labelled(y, a[::-1], b[::-1], fn=4, fee=0),
    "same score": lambda y, a, b: labelled(y, a, a, fee=0),
    "dear": lambda y, a, b: labelled(y, a, b, fee=20),
    "free": lambda y, a, b: labelled(y, a, b, fee=0),
}
FLAT = {"useless and free", "both useless", "same score"}  # nearly all policies cost the same


@st.composite
def ledgers(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(1, 24))
    first, second = (rng.integers(0, draw(st.sampled_from([2, 5, 12])), n) / 4 - 1 for _ in range(2))
    weight = rng.integers(1, draw(st.sampled_from([2, 4])), n).astype(float)
    if draw(st.booleans()):
        largest = draw(st.sampled_from([1, 9]))
        cost = rng.integers(-largest, largest + 1, (4, n))
    else:
        label = second + rng.normal(0, 0.5, n) > second.mean()
        cost = labelled(label, first, second, fp=5, fn=10, fee=draw(st.integers(0, 2))).cost
    return PairLedger(first, second, weight, cost * weight)


@settings(max_examples=250)
@given(ledgers(), st.booleans())
def test_cuts_and_tie_break_agree_with_brute_force(ledger, one_sided):
    assert cheapest_cascade(ledger, one_sided=one_sided) == brute_force(ledger, one_sided)


@settings(max_examples=250)
@given(ledgers(), st.booleans(), st.lists(st.integers(1, 12), min_size=1, max_size=3))
def test_pruning_keeps_the_brute_force_answer(ledger, one_sided, grids):
    assert pruned_on(grids, ledger, one_sided) == brute_force(ledger, one_sided)


@given(ledgers(), st.booleans(), st.sampled_from([0.1, 1 / 3, 1e-30, 7e30]))
def test_order_and_scale_of_weights_change_nothing(ledger, one_sided, scale):
    order = np.random.default_rng(0).permutation(len(ledger.first))
    other = PairLedger(
        ledger.first[order], ledger.second[order], ledger.weight[order] * scale, ledger.cost[:, order] * scale
    )
    expected = cheapest_cascade(ledger, one_sided=one_sided)
    assert cheapest_cascade(other, one_sided=one_sided) == expected
    assert pruned_on([6, 4], other, one_sided) == expected


@pytest.mark.parametrize("one_sided", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_pruning_changes_nothing_on_many_entries(shape, one_sided):
    ledger = SHAPES[shape](*sample(8000))
    assert cheapest_cascade(ledger, one_sided=one_sided) == pruned_on([], ledger, one_sided)


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape not in FLAT])
def test_pruning_leaves_under_a_fifth_to_sweep(shape):
    assert len(pruned(moves_of(SHAPES[shape](*sample(100_000)), one_sided=False)).first) < 20_000


@given(ledgers(), st.booleans(), st.integers(0, 20))
def test_sweeping_in_halves_keeps_the_brute_force_answer(ledger, one_sided, cached):
    with patch("minrisk._solvers.cascade.sweep.CACHED_VERSIONS", cached):
        assert cheapest_cascade(ledger, one_sided=one_sided) == brute_force(ledger, one_sided)


def test_one_sided_ignores_the_cost_below():
    ledger = labelled(*sample(2000))
    expected = cheapest_cascade(ledger, one_sided=True)
    ledger.cost[BELOW] = np.nan
    assert cheapest_cascade(ledger, one_sided=True) == expected


def test_neighbouring_and_extreme_floats_are_told_apart():
    largest = np.finfo(float).max
    first = np.repeat([-largest, 1.0, 1.0, np.nextafter(1.0, 2), largest], 400)
    second = np.repeat([largest, 0.0, 5e-324, -largest, -largest], 400)
    ledger = labelled(np.repeat([0.0, 0, 1, 1, 1], 400), first, second)
    assert cheapest_cascade(ledger)[1:] == (np.nextafter(1.0, 2), 5e-324)


@given(ledgers())
def test_band_costs_are_the_totals_of_their_policies(ledger):
    edges = np.array([-INF, -0.75, -0.1, 0.0, 0.0, 1.0, INF])
    expected = [
        [total(ledger, low, high, -0.5) if low <= high else np.nan for high in edges] for low in edges
    ]
    np.testing.assert_array_equal(band_costs(ledger, edges, -0.5), expected)


def test_rain_cascade_costs_the_known_optimum(data):
    days = np.genfromtxt(data / "rain_validation.csv", delimiter=",", names=True)
    ledger = labelled(days["rain"], days["simple"], days["full"])
    assert total(ledger, *cheapest_cascade(ledger)) == pytest.approx(6425.4, abs=1e-6)
