"""Segments and falling scores in an engine, against the same rows in memory."""

import polars as pl
import pytest

import minrisk
from tests.simulated import in_segments

ROWS = pl.DataFrame(in_segments(40_000, 3, shifts=0.6)).with_columns(
    t=pl.int_range(40_000) // 5000, low=100 - 50 * pl.col("a")
)
ON = {"label": "y", "score": "a", "costs": "fp=1,fn=3", "segment": "s", "method": "empirical"}
LIMITED = ON | {"per_segment": True, "require": "gap(recall)<=0.02"}


def assert_alike(ours, theirs):
    assert list(ours.segments) == list(theirs.segments)
    for a, b in zip(ours.segments.values(), theirs.segments.values(), strict=True):
        assert (a.rows, a.cost and a.cost.mean) == (b.rows, pytest.approx(b.cost and b.cost.mean))
    for name, gap in theirs.gaps.items():
        assert vars(ours.gaps[name]) == pytest.approx(vars(gap))


def test_an_audit_from_sums_is_that_in_memory(lazy):
    policy = minrisk.solve(ROWS.filter(pl.col("s") != "s2"), **LIMITED)
    ours, theirs = (minrisk.evaluate(policy, table, weight="loss") for table in (lazy(ROWS), ROWS))
    assert_alike(ours, theirs)
    assert f'{theirs.segments["s2"].rows:,} rows had a "s" that the policy was not fitted on' in " ".join(
        ours.warnings
    )
    for rows in (ROWS, ROWS.drop("y")):
        ours, theirs = (minrisk.monitor(policy, table, time="t") for table in (lazy(rows), rows))
        assert_alike(ours, theirs)
        assert [(x.kind, x.period) for x in ours.alarms] == [(x.kind, x.period) for x in theirs.alarms]


@pytest.mark.slow
def test_a_fit_from_sums_is_exact_if_the_scores_fit_and_else_keeps_its_limit(lazy, monkeypatch):
    rows = ROWS.with_columns(pl.col("a").round(3))
    ours, theirs = (minrisk.fit(table, **LIMITED) for table in (lazy(rows), rows))
    assert (ours.policy, ours.details["engine"]["rows_collected"] < 7000) == (theirs.policy, True)
    assert ours.gaps["fpr"].mean == pytest.approx(theirs.gaps["fpr"].mean, abs=0.005)

    for module in ("grid", "source"):
        monkeypatch.setattr(f"minrisk._inputs.engines.{module}.MOST_ROWS", 25_000)
    binned = minrisk.fit(lazy(ROWS), **LIMITED)
    seen = minrisk.evaluate(binned.policy, ROWS)
    assert (seen.gaps["recall"].mean <= 0.02, "between bins" in " ".join(binned.warnings)) == (True, True)
    assert seen.cost.test.mean == pytest.approx(minrisk.fit(ROWS, **LIMITED).cost.fitted.mean, rel=0.005)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("verb", ["evaluate", "monitor"])
def test_a_gap_or_too_many_segments_are_refused(lazy, verb):
    policy = minrisk.Policy.from_cuts(0.3, costs="fp=1,fn=3", label="y", score="a")
    rows, options = (
        ROWS.with_columns(pl.when(pl.int_range(40_000) > 4).then("s")),
        {"time": "t"} if verb == "monitor" else {},
    )
    with pytest.raises(minrisk.InputError, match='"s" has 5 missing'):
        getattr(minrisk, verb)(policy, lazy(rows), segment="s", **options)
    found = getattr(minrisk, verb)(policy, lazy(rows), segment="s", missing="drop", **options)
    assert sum(each.rows for each in found.segments.values()) == found.rows == 39_995
    with pytest.raises(minrisk.InputError, match="takes at most 250"):
        getattr(minrisk, verb)(policy, lazy(rows), segment="p", **options)


def test_a_falling_score_is_cut_and_judged_as_in_memory(lazy):
    options = {"label": "y", "score": "low", "lower_is_positive": True}
    ours, theirs = (
        minrisk.solve(table, **options, costs="fp=1,fn=3,reject=0.4", method="empirical")
        for table in (lazy(ROWS), ROWS)
    )
    assert ours == theirs
    actual = [[x.actual for x in minrisk.evaluate(theirs, table).checks] for table in (lazy(ROWS), ROWS)]
    assert actual[0] == pytest.approx(actual[1])
    assert minrisk.curves(lazy(ROWS), **options).models["low"].auc == pytest.approx(
        minrisk.curves(ROWS, **options).models["low"].auc
    )


def test_a_file_too_big_for_memory_is_audited_by_the_policys_own_segments(tmp_path, monkeypatch):
    ROWS.write_csv(tmp_path / "rows.csv")
    policy = minrisk.solve(ROWS, **ON)
    monkeypatch.setenv("MINRISK_MEMORY", "1")
    assert_alike(minrisk.evaluate(policy, tmp_path / "rows.csv"), minrisk.evaluate(policy, ROWS))
