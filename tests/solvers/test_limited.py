"""The solvers under limits, on plain arrays, against trying everything."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from minrisk._solvers.limited import cascade, relaxation
from minrisk._solvers.limited.ladder import Ladder
from minrisk._solvers.limited.lagrangian import Credit, Lagrangian, multipliers
from minrisk._solvers.limited.program import Limit, Program, total

SEEDS = st.integers(0, 10**6)


def totals_of(program, taken):
    return np.array([total(values, taken) for values in program.values])


def best_totals(program, totals):
    allowed = totals[:, program.allows(totals)]
    return allowed[: len(program.tolerance), program.best_of(allowed)] if allowed.size else None


@settings(max_examples=150)
@given(SEEDS, st.integers(2, 4), st.integers(2, 5), st.booleans())
def test_a_multiplier_is_the_least_that_meets_its_requirement(seed, outcomes, actions, is_cap):
    random = np.random.default_rng(seed)
    rows = random.integers(8, size=25)  # so that some are alike
    expected, chances = random.random((actions, 8))[:, rows], random.dirichlet([1] * outcomes, 8).T[:, rows]
    lagrangian = Lagrangian(expected, chances, random.integers(outcomes, size=25), random.random(25))
    cells = (
        0.2 - np.eye(1, actions).repeat(outcomes, 0) if is_cap else random.normal(size=(outcomes, actions))
    )
    slopes, credit = cells.T @ chances, Credit(cells, random.normal())

    def table(value):
        return lagrangian.table((expected - value * slopes).argmin(axis=0))

    with np.errstate(all="ignore"):
        crossings = (expected[:, None] - expected) / (slopes[:, None] - slopes)
    ends = np.unique(np.append(crossings[(crossings > 0) & (crossings < 1e5)], [0, 1e5]))
    meeting = [x for x in (ends[:-1] + ends[1:]) / 2 if credit.is_met_by(table(x))]
    (value,), said = multipliers(lagrangian, np.zeros_like(cells), [credit])
    np.testing.assert_allclose(said, table(value), atol=1e-9)
    np.testing.assert_allclose(said, table(meeting[0] if meeting else 0), atol=1e-9)


@pytest.mark.slow
@settings(max_examples=120)
@given(SEEDS, st.integers(1, 2), st.booleans())
def test_pruning_a_limited_cascade_loses_no_optimum(seed, limits, is_tied):
    random, size = np.random.default_rng(seed), 60
    first = np.unique(np.sort(random.integers(40, size=size)), return_inverse=True)[1]
    rank = np.unique(first + random.normal(0, 8, size).round(), return_inverse=True)[1]
    positive = random.random(size) < (rank + 1) / (rank.max() + 2)
    cost = np.array([3.0 * positive, 1.0 * ~positive] * 2) * (1 if is_tied else random.exponential(size=size))
    asked = np.array([[0.0], [0], [1], [1]]).repeat(size, 1)
    held = [Limit(asked, random.integers(30)), Limit(np.array([positive, 0 * positive] * 2) * 1.0, 4)]
    program = Program.of([cost + 0.05 * asked, asked], held[:limits])
    space = cascade.Cascades(
        np.searchsorted(first, np.arange(first.max() + 2)), rank, (0, rank.max() + 1), 999
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cascade, "FEW_POSITIONS", 5)
        patch.setattr(cascade, "_TURNS", seed % 2)
        patch.setattr(relaxation, "_FEWEST_BINS", 4 + seed % 30)
        found = space.least(program)
    low, high = np.triu_indices(len(space.edges))
    entries, every = np.arange(size), []
    for second in range(rank.max() + 2):
        taken = np.where(entries < space.edges[low, None], 0, np.where(rank < second, 2, 3))
        taken[entries >= space.edges[high, None]] = 1
        every.append(program.values[:, taken, entries].sum(axis=2))
    assert found.gap == 0
    np.testing.assert_allclose(totals_of(program, space.taken(found.positions)), found.totals, atol=1e-9)
    np.testing.assert_allclose(found.totals[:2], best_totals(program, np.hstack(every)), atol=1e-9)


@pytest.mark.slow
@settings(max_examples=200)
@given(SEEDS, st.integers(4, 5), st.booleans())
def test_a_ladder_whose_aim_ignores_some_cuts_places_those_by_cost(seed, actions, is_limited):
    random, size = np.random.default_rng(seed), 9

    def at_one_cut():
        return (
            (np.arange(actions) > random.integers(actions - 1))[:, None] * random.integers(-2, 3, size) * 1.0
        )

    objectives = [at_one_cut(), *random.integers(4, size=(2, actions, size)) * 1.0]
    program = Program.of(objectives, [Limit(at_one_cut(), random.integers(-3, 3))] * is_limited)
    ladder, cuts = Ladder(size), combinations_with_replacement(range(size + 1), actions - 1)
    best = best_totals(program, np.array([totals_of(program, ladder.taken(each)) for each in cuts]).T)
    found = ladder.least(program)
    assert (found is None) == (best is None)
    assert found is None or totals_of(program, ladder.taken(found.positions))[:3].tolist() == best.tolist()
