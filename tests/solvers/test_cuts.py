from itertools import combinations_with_replacement, permutations

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import minrisk
from tests.simulated import scored

ROW = st.tuples(st.integers(0, 1), st.integers(-3, 3), st.sampled_from([0, 0.5, 1, 3]), st.integers(-2, 9))
ROWS = st.lists(ROW, min_size=1, max_size=9).filter(lambda rows: any(row[2] for row in rows))
COST = st.integers(-4, 9)


def table_of(rows):
    return dict(zip(("y", "s", "w", "x"), np.array(rows, float).T, strict=True))


def solve(table, costs, **options):
    return minrisk.solve(table, label="y", score="s", weight="w", costs=costs, method="empirical", **options)


def least(table, paid):
    """Try every placing of cuts. `paid` is (actions in the order of the score, rows)."""
    places = combinations_with_replacement([*np.unique(table["s"]), np.inf], len(paid) - 1)
    taken = (np.searchsorted(cuts, table["s"], side="right") for cuts in places)
    return min(np.average(np.choose(action, paid), weights=table["w"]) for action in taken)


@pytest.mark.slow
@settings(max_examples=200)
@given(ROWS, st.fixed_dictionaries(dict.fromkeys(("tn", "fp", "fn", "tp"), COST), optional={"reject": COST}))
def test_thresholds_and_bands_agree_with_brute_force_in_any_row_order(rows, costs):
    policy = solve(table := table_of(rows), costs)
    y, middle = table["y"], [np.full(len(rows), costs["reject"])] if "reject" in costs else []
    paid = [np.where(y, costs["fn"], costs["tn"]), *middle, np.where(y, costs["tp"], costs["fp"])]
    assert minrisk.evaluate(policy, table, weight="w").cost.test.mean == pytest.approx(least(table, paid))
    assert solve(table_of(rows[::-1]), costs).cuts == policy.cuts
    assert solve(table | {"w": 1000 * table["w"]}, costs).cuts == policy.cuts
    assert solve(table_of([row for row in rows if row[2]]), costs).cuts == policy.cuts


@given(
    ROWS, st.lists(st.tuples(COST, COST), min_size=1, max_size=5, unique_by=lambda pair: pair[0] - pair[1])
)
def test_any_ordered_actions_agree_with_brute_force(rows, pairs):
    costs = {y: {f"a{at}": pair[y] for at, pair in enumerate(pairs)} for y in (0, 1)}
    policy = solve(table := table_of(rows), costs)
    paid = [np.where(table["y"], b, a) for a, b in sorted(pairs, key=lambda pair: pair[0] - pair[1])]
    assert minrisk.evaluate(policy, table, weight="w").cost.test.mean == pytest.approx(least(table, paid))


@given(ROWS)
def test_cuts_under_costs_by_row_agree_with_brute_force(rows):
    policy = solve(table := table_of(rows), "fp=2,fn=x,reject=x/4", rule="cuts")
    paid = [table["y"] * table["x"], table["x"] / 4, 2 * (1 - table["y"])]
    assert minrisk.evaluate(policy, table, weight="w").cost.test.mean == pytest.approx(least(table, paid))


def test_the_order_of_a_cost_tables_rows_and_columns_never_matters():
    table, cells = scored(500), {"approve": (0, 8), "review": (0.5, 1), "decline": (1, 0)}
    found = {
        str(
            minrisk.solve(
                table, label="y", score="a", costs={y: {a: cells[a][y] for a in order} for y in rows}
            )
        )
        for order in permutations(cells)
        for rows in ((0, 1), (1, 0))
    }
    assert len(found) == 1


def test_among_equally_cheap_policies_none_rejects_needlessly():
    policy = minrisk.solve(
        label=[0, 0, 1, 1], score=[0.1, 0.5, 0.5, 0.9], costs="fp=1,fn=1,reject=0.5", method="empirical"
    )
    assert "reject" not in policy.decide([0.1, 0.5, 0.9])


SHAPES = {
    "plain": lambda s: s,
    "near one": lambda s: np.where(s > 0.01, 1 - 1e-9 * (1 - s), s),
    "tied": lambda s: s.round(2),
    "constant": lambda s: 0 * s,
    "useless": lambda s: s[::-1],
    "huge": lambda s: (s - 0.5) * 1.7e308,
    "outlying": lambda s: np.where(np.arange(len(s)) == 1, 1e12, s),
}


@pytest.mark.sampled(stride=13)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options", [{"costs": "fp=1,fn=4"}, {"costs": "fp=1,fn=4,reject=0.5", "weight": "w"}], ids=str
)
def test_zooming_in_finds_what_sorting_does(shape, options, monkeypatch):
    table = scored(70_000)
    table["a"] = SHAPES[shape](table["a"])
    zoomed = minrisk.fit(table, label="y", score="a", method="empirical", **options)
    monkeypatch.setattr("minrisk._core.zoom.FEW_ROWS", 10**9)
    exact = minrisk.fit(table, label="y", score="a", method="empirical", **options)
    assert zoomed.policy == exact.policy
    assert zoomed.cost.held_out.mean == pytest.approx(exact.cost.held_out.mean)
