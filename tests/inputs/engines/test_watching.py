"""`monitor` on an engine takes one scan, and gives what it gives in memory."""

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._tables.engine import Engine
from tests.simulated import answers, in_time

STAMP = pl.datetime(2025, 12, 29) + pl.duration(
    days=7 * pl.col("t"), minutes=pl.int_range(pl.len()) % 1000 * 10
)
ROWS = pl.DataFrame(in_time(16, 1000, shift=1.2 * (np.arange(16) >= 8))).with_columns(
    pl.when((pl.col("t") < 14) | (pl.int_range(pl.len()) % 4 == 0)).then(pl.col("y", "loss")),
    stamp=STAMP,
    date=STAMP.dt.date(),
    text=STAMP.dt.strftime("%d/%m/%Y %H:%M"),
    zoned=STAMP.dt.replace_time_zone("UTC").dt.convert_time_zone("Europe/Paris"),
    b=pl.col("a") ** 2,
    fee=0.02 * pl.col("a"),
)
FITTED = pl.DataFrame(in_time(1, 2000, 1)).with_columns(
    b=pl.col("y") * 0.3 + pl.col("a"), fee=0.02 * pl.col("a")
)
ON = {"label": "y", "score": "a", "costs": "fp=1,fn=5"}


@pytest.fixture
def scans(monkeypatch):
    """Gather how many scans each engine has made."""
    seen, collect = {}, Engine.collect

    def counting(engine, frame):
        found = collect(engine, frame)
        seen[id(engine)] = engine.scans
        return found

    monkeypatch.setattr(Engine, "collect", counting)
    return seen


def assert_alike(ours, theirs):
    assert [(x.kind, x.period) for x in ours.alarms] == [(x.kind, x.period) for x in theirs.alarms]
    assert [x.actual for x in ours.checks] == pytest.approx([x.actual for x in theirs.checks])
    for a, b in zip(ours.periods, theirs.periods, strict=True):
        assert (a.start, a.rows, a.labelled, a.status, a.shares) == (
            b.start,
            b.rows,
            b.labelled,
            b.status,
            b.shares,
        )
        assert (a.cost and a.cost.mean) == pytest.approx(b.cost and b.cost.mean)
        assert {k: x.mean for k, x in a.metrics.items()} == pytest.approx(
            {k: x.mean for k, x in b.metrics.items()}
        )


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize(
    ("time", "period"),
    [("t", None), ("t", 2), ("date", None), ("stamp", "week"), ("text", "month"), ("zoned", "week")],
)
def test_every_form_of_time(lazy, scans, time, period):
    policy, rows = minrisk.fit(FITTED, **ON, require="recall>=0.8").policy, ROWS.select("a", "y", time)
    ours, theirs = (minrisk.monitor(policy, table, time=time, period=period) for table in (lazy(rows), rows))
    assert_alike(ours, theirs)
    assert (list(scans.values()), bool(ours.alarms)) == ([1], True)


@pytest.mark.sampled(stride=13)
@pytest.mark.parametrize(
    "options",
    [
        {"costs": "fp=1,fn=loss,reject=0.5", "rule": "cuts", "require": "reject_rate<=0.1"},
        {"costs": "fp=1+b,fn=5"},
        {"then": {"b": "fee"}, "require": "spend<=0.003"},
    ],
    ids=["band", "bayes", "cascade"],
)
@pytest.mark.parametrize("absent", [(), ("y", "loss")], ids=["labels", "none"])
def test_every_family(lazy, options, absent):
    policy, rows = minrisk.fit(FITTED, **ON | options).policy, ROWS.drop("zoned", *absent)
    assert_alike(*(minrisk.monitor(policy, table, time="t") for table in (lazy(rows), rows)))


def test_a_chain_whose_last_grades_are_missing(lazy):
    log = pl.DataFrame(answers(6000)).with_columns(t=pl.int_range(6000) // 1000)
    policy = minrisk.route(log[:999], prices={"small": 0.01, "large": 0.1}, require="accuracy>=0.8").policy
    log = log.with_columns(pl.when(pl.col("t") < 5).then(pl.col("^.*correct$")))
    ours, theirs = (minrisk.monitor(policy, table, time="t") for table in (lazy(log), log))
    assert_alike(ours, theirs)
    assert ours.periods[-1].status == "arriving"


def test_times_that_never_repeat_take_one_more_scan_for_their_range(scans):
    policy, rows = (
        minrisk.fit(FITTED, **ON).policy,
        ROWS.with_columns(t=1.7e9 + 61.0 * pl.int_range(pl.len())),
    )
    assert_alike(*(minrisk.monitor(policy, table, time="t") for table in (rows.lazy(), rows)))
    assert list(scans.values()) == [2]


@pytest.mark.parametrize("absent", [(), ("y",)])
def test_a_text_file_too_big_for_memory(tmp_path, monkeypatch, absent):
    policy, path = minrisk.fit(FITTED, **ON).policy, tmp_path / "live.csv"
    ROWS.drop(*absent).write_csv(path)
    theirs = [minrisk.monitor(policy, path, time=time) for time in ("text", "t")]
    monkeypatch.setenv("MINRISK_MEMORY", "0.1")
    for time, expected in zip(("text", "t"), theirs, strict=True):
        assert_alike(minrisk.monitor(policy, path, time=time), expected)


@pytest.mark.parametrize("column", ["t", "a"])
def test_a_gap_is_refused_or_dropped(column):
    policy = minrisk.fit(FITTED, **ON).policy
    rows = ROWS.with_columns(pl.when(pl.int_range(pl.len()) != 5).then(column))
    with pytest.raises(minrisk.InputError, match="missing"):
        minrisk.monitor(policy, rows.lazy(), time="t")
    assert_alike(*(minrisk.monitor(policy, table, time="t", missing="drop") for table in (rows.lazy(), rows)))
