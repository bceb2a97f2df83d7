"""A fit in time: its figures are those of really refitting each period, and its choices follow the drift."""

import pickle
import re

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._evidence import backtest
from minrisk._fitting import forgetting, history
from tests.simulated import answers, in_time

ON = {"label": "y", "score": "a", "costs": "fp=1,fn=5"}
TIMED = ON | {"time": "t", "period": 1}
WANDERING = pl.DataFrame(in_time(24, 250, shift=1.5 * np.sin(np.arange(24) / 3)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"delay": 2}, {"require": "recall>=0.9"}, {"costs": "fp=1,fn=loss"}, {"weight": "loss"}],
    ids=str,
)
def test_each_step_is_what_solve_gives_on_the_rows_known_then(options):
    """So no step has seen its own period, whether for its rule or for its choice of half-life."""
    found = minrisk.fit(WANDERING, **TIMED | options)
    steps, late = found.details["backtest"].periods, options.get("delay", 0)
    assert any(step.half_life for step in steps)
    for step in steps[4 + late :: 3]:
        policy = minrisk.solve(WANDERING.filter(pl.col("t") < step.start - late), **TIMED | options)
        paid = minrisk.evaluate(policy, WANDERING.filter(t=step.start), weight=options.get("weight"))
        assert paid.cost.test.mean == pytest.approx(step.cost)
    if "weight" not in options:
        assert found.cost.held_out.mean == pytest.approx(np.mean([step.cost for step in steps]))


def test_never_refitting_is_a_plain_fit_on_the_first_periods():
    walk = minrisk.fit(WANDERING, **TIMED).details["backtest"]
    is_later = pl.col("t") >= walk.periods[0].start
    frozen = minrisk.evaluate(minrisk.solve(WANDERING.filter(~is_later), **ON), WANDERING.filter(is_later))
    assert walk.schedules[-1].cost.mean == pytest.approx(frozen.cost.test.mean)
    assert walk.saving.mean == pytest.approx(frozen.cost.test.mean - walk.schedules[0].cost.mean)
    assert (walk.saving.mean > 0, walk.half_life, walk.refit_every) == (True, 1, 1)


def test_the_fitted_figures_weigh_the_rows_as_the_policy_does():
    found = minrisk.fit(WANDERING, **TIMED)
    age = 23 - pl.col("t")
    faded = minrisk.evaluate(found.policy, WANDERING.with_columns(w=(age < 8) * 0.5**age), weight="w")
    assert (found.cost.fitted.mean, found.shares) == (
        pytest.approx(faded.cost.test.mean),
        pytest.approx(faded.shares),
    )
    assert "Actions on the 2,000 recent fitted rows, weighted by age" in str(found)


def steady_fits(runs):
    return [minrisk.solve(in_time(16, 150, seed), **TIMED) for seed in range(runs)]


@pytest.mark.simulation
def test_with_no_drift_all_the_past_is_kept_and_only_because_noise_is_allowed_for(monkeypatch):
    plain = [minrisk.solve(in_time(16, 150, seed), **ON) for seed in range(40)]
    assert sum(a == b for a, b in zip(steady_fits(40), plain, strict=True)) >= 37
    gain = forgetting.TrackRecord._gain
    monkeypatch.setattr(forgetting.TrackRecord, "_gain", lambda *x: minrisk.Estimate(*[gain(*x).mean] * 3))
    assert sum(a == b for a, b in zip(steady_fits(20), plain, strict=False)) < 17


@pytest.mark.simulation
def test_the_next_period_falls_in_its_range_and_far_less_often_in_that_of_the_mean():
    held = []
    for seed in range(60):
        rows = pl.DataFrame(in_time(15, 200, seed, shift=np.random.default_rng(seed).normal(0, 0.5, 15)))
        found = minrisk.fit(rows.filter(pl.col("t") < 14), **TIMED)
        paid = minrisk.evaluate(found.policy, rows.filter(t=14)).cost.test.mean
        held.append([x.low <= paid <= x.high for x in (found.cost.next_period, found.cost.held_out)])
    ahead, of_mean = np.mean(held, axis=0)
    assert (ahead >= 0.88, of_mean < 0.75) == (True, True)


@pytest.mark.simulation
def test_a_rate_that_slips_between_periods_is_aimed_at_with_a_margin(monkeypatch):
    rows = in_time(40, 400, centre=np.linspace(2, -5, 40), shift=np.linspace(-3, 3, 40))
    found = minrisk.fit(rows, **TIMED | {"costs": "fp=1,fn=1"}, require="recall>=0.9")
    assert found.metrics["recall"].mean > 0.885
    assert float(found.details["backtest"].aims[0].removeprefix("recall>=")) > 0.91
    monkeypatch.setattr(forgetting, "_tightened", lambda one, by: one)
    found = minrisk.fit(rows, **TIMED | {"costs": "fp=1,fn=1"}, require="recall>=0.9")
    assert found.metrics["recall"].mean < 0.87
    assert any("recall>=0.9 did not hold in the walk" in text for text in found.warnings)


@pytest.mark.simulation
def test_a_guarantee_is_withdrawn_under_drift_and_stands_without():
    options = TIMED | {"costs": "fp=1,fn=1", "require": "recall>=0.9", "guarantee": 0.95}
    found = minrisk.fit(
        in_time(20, 400, centre=np.linspace(1, -4, 20), shift=np.linspace(-2, 2, 20)), **options
    )
    assert (found.details["guarantee"]["withdrawn"], found.policy.to_dict()["promise"]["guarantee"]) == (
        True,
        None,
    )
    assert "guarantee of recall>=0.9 is withdrawn" in str(found)
    assert "confidence the requirements all hold" not in str(found)
    steady = [minrisk.fit(in_time(12, 300, seed), **options) for seed in range(15)]
    assert not any(each.details["guarantee"]["withdrawn"] for each in steady)


def test_solve_withdraws_a_guarantee_too():
    rows = in_time(20, 400, centre=np.linspace(1, -4, 20), shift=np.linspace(-2, 2, 20))
    with pytest.warns(minrisk.MinriskWarning, match="guarantee of recall>=0.9 is withdrawn"):
        policy = minrisk.solve(rows, **TIMED, require="recall>=0.9", guarantee=0.95)
    assert policy.to_dict()["promise"]["guarantee"] is None


@pytest.mark.simulation
def test_with_no_drift_no_schedule_is_advised_though_more_rows_help():
    options = TIMED | {"require": "recall>=0.9", "guarantee": 0.9}
    walks = [minrisk.fit(in_time(16, 100, seed), **options).details["backtest"] for seed in range(12)]
    assert sum(walk.saving.low > 0 for walk in walks) >= 2
    assert sum(walk.refit_every is not None for walk in walks) <= 1


def test_the_walk_waits_for_both_outcomes_and_warns_if_it_cannot():
    late = WANDERING.with_columns(pl.col("y") * (pl.col("t") >= 6))
    assert minrisk.fit(late, **TIMED).details["backtest"].periods[0].start == 7
    assert "had to start from only 1 row" in minrisk.fit(WANDERING[249:1000], **TIMED).warnings[0]


def test_a_policy_does_not_forget_the_last_positive():
    found = minrisk.fit(WANDERING.with_columns(pl.col("y") * (pl.col("t") < 12)), **TIMED)
    assert found.policy.to_dict()["promise"]["outcomes"]["positive"] > 0


@pytest.mark.slow
def test_select_warns_when_the_winner_has_been_overtaken():
    rows = pl.DataFrame(in_time(30, 400))
    noise = np.random.default_rng(1).normal(size=len(rows))
    rows = rows.with_columns(
        b=pl.col("a") + 0.2 * noise, c=pl.when(pl.col("t") < 27).then("a").otherwise(-pl.col("a"))
    )
    found, steady = (minrisk.select(rows, **TIMED | {"score": ["b", name]}) for name in "ca")
    assert (found.best, '"c" cost least over the whole walk, but' in str(found)) == ("c", True)
    assert not steady.warnings


@pytest.mark.slow
@pytest.mark.parametrize("costs", ["fp=1,fn=5", "fp=1,fn=loss"])
def test_many_rows_are_summed_or_sampled_for_the_walk_at_little_loss(costs, monkeypatch):
    exact = minrisk.fit(WANDERING, **TIMED | {"costs": costs})
    for name, most in (("FEW_ROWS", 100), ("_MOST_ROWS", 1000), ("_FEWEST_RARE", 10)):
        monkeypatch.setattr(history, name, most)
    quick = minrisk.fit(WANDERING, **TIMED | {"costs": costs})
    assert quick.cost.held_out.mean != exact.cost.held_out.mean
    assert quick.cost.held_out.mean == pytest.approx(exact.cost.held_out.mean, rel=0.03)


@pytest.mark.slow
def test_the_order_of_the_rows_the_form_of_the_time_and_empty_periods_change_nothing():
    found, days = minrisk.fit(WANDERING, **TIMED), pl.date(2024, 1, 1) + pl.duration(days=7 * pl.col("t"))
    gap = 9 * (pl.col("t") > 11)
    others = [
        minrisk.fit(WANDERING.sample(fraction=1, shuffle=True, seed=0), **TIMED),
        minrisk.fit(WANDERING.with_columns(t=days.dt.strftime("%d/%m/%Y")), **ON, time="t"),
        minrisk.fit(WANDERING.lazy(), **TIMED),
        minrisk.fit(label=WANDERING["y"], score=WANDERING["a"], time=WANDERING["t"], costs=ON["costs"]),
        minrisk.fit(WANDERING.with_columns(pl.col("t") + gap), **TIMED),
    ]
    for other in others:
        assert [*other.policy.cuts.values()] == [*found.policy.cuts.values()]
        assert vars(other.cost.held_out) == pytest.approx(vars(found.cost.held_out))
    assert "24 weeks" in str(others[1])
    assert "no rows for 9 periods, between t 11 and t 21" in others[-1].warnings[0]


def test_periods_whose_labels_are_still_arriving_are_left_out_whole():
    late = WANDERING.with_columns(y=pl.when((pl.col("t") < 22) | (pl.col("y") == 1)).then("y"))
    found = minrisk.fit(late, **TIMED, delay=2)
    assert found.policy == minrisk.solve(WANDERING.filter(pl.col("t") < 22), **TIMED, delay=2)
    assert found.warnings[0] == "Left out the 500 rows from t 22 on, whose labels are still arriving."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"period": 10}, "only 3 periods, and a walk forward needs at least 4"),
        ({"delay": 21}, "with delay=21, needs at least 25"),
        ({"time": None}, "period= needs time="),
        ({"time": "gappy"}, 'column "gappy" has 250 missing'),
    ],
)
def test_a_walk_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.fit(WANDERING.with_columns(gappy=pl.when(pl.col("t") != 3).then("t")), **TIMED | options)


def test_a_chain_follows_a_model_that_gets_worse():
    log = pl.DataFrame(answers(6000, 0, (2.4, 2.5), ("small", "large")) | {"t": np.arange(6000) // 300})
    log = log.with_columns(pl.col("small_correct") * ((pl.col("t") < 10) | (pl.int_range(6000) % 2 == 0)))
    found = minrisk.route(log, prices={"small": 0.01, "large": 0.1}, time="t")
    assert found.details["backtest"].saving.mean > 0.05
    assert found.chain == ("large",) or found.asked["large"] > 0.8
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_select_ranks_by_the_walk():
    noisy = WANDERING.with_columns(b=pl.col("a") + np.random.default_rng(1).normal(0, 0.3, len(WANDERING)))
    found = minrisk.select(noisy, **TIMED | {"score": ["b", "a"]})
    assert (found.best, found.details["backtest"]) == ("a", minrisk.fit(noisy, **TIMED).details["backtest"])


def hints(table, **options):
    return [text for text in minrisk.fit(table, **ON, **options).warnings if "The rows drift" in text]


@pytest.mark.simulation
def test_a_plain_fit_hints_at_drift_along_the_file_or_a_date():
    dated = WANDERING.with_columns(day=pl.date(2024, 1, 1) + pl.duration(days="t"))
    assert "along the file" in hints(WANDERING)[0]
    assert 'Pass time="day"' in hints(dated.sample(fraction=1, shuffle=True, seed=0))[0]
    assert not hints(WANDERING.sample(fraction=1, shuffle=True, seed=0))
    assert not any(hints(in_time(10, 200, seed)) for seed in range(30))
    assert not any(hints(pl.DataFrame(in_time(10, 300)).sort(column)) for column in ("y", "a"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "fn", "most"), [("elec", 1, -0.12), ("rain", 10, 0.0)])
def test_refitting_beats_a_frozen_policy_on_real_series(data, name, fn, most):
    found = minrisk.fit(
        data / "time" / f"{name}.csv.gz", label="label", score="score", costs=f"fp=1,fn={fn}", time="period"
    )
    fresh, *_, frozen = found.details["backtest"].schedules
    assert fresh.cost.mean / frozen.cost.mean - 1 <= most


def test_a_class_that_grows_along_the_file_earns_the_hint():
    def warned(growth):
        random = np.random.default_rng(0)
        logits = random.normal(0, 1.5, (6000, 3))
        label = (
            logits + np.outer(np.linspace(0, growth, 6000), [1, 0, 0]) + random.gumbel(size=(6000, 3))
        ).argmax(1)
        return "The rows drift" in str(minrisk.fit(label=label, proba=logits, logits=True, costs="error=1"))

    assert (warned(2.5), warned(0)) == (True, False)


def test_a_forgetting_chains_spend_and_errors_add_up_to_its_fitted_cost():
    log = pl.DataFrame(answers(6000, 0, (2.4, 2.5), ("small", "large")) | {"t": np.arange(6000) // 300})
    log = log.with_columns(pl.col("small_correct") * ((pl.col("t") < 10) | (pl.int_range(6000) % 2 == 0)))
    found = minrisk.route(log, prices={"small": 0.01, "large": 0.1}, costs="error=1", time="t")
    assert found.details["backtest"].half_life
    assert found.spend + found.error_rate == pytest.approx(found.cost.fitted.mean)


@pytest.mark.parametrize(("slope", "said"), [(0.12, "risen"), (-0.12, "fallen")])
def test_a_cost_that_trends_earns_a_warning_with_its_recent_level(slope, said):
    found = minrisk.fit(in_time(24, 600, shift=slope * (np.arange(24) - 12) - 1.5), **TIMED, volume=1)
    steps = found.details["backtest"].periods
    (warning,) = (text for text in found.warnings if text.startswith("The cost has"))
    moved, periods, cost = re.match(
        r"The cost has (\w+): over the last (\d+) periods it was (\S+)", warning
    ).groups()
    assert (moved, int(periods)) == (said, len(steps) // 3)
    assert float(cost) == pytest.approx(np.mean([step.cost for step in steps[-int(periods) :]]), abs=0.005)


@pytest.mark.simulation
@pytest.mark.parametrize("periods", [6, 20, 100])
def test_a_steady_cost_is_seldom_said_to_move_and_only_because_noise_is_allowed_for(periods, monkeypatch):
    """The periods are of unequal sizes, and the last has only just begun."""
    random = np.random.default_rng(0)
    sizes = np.column_stack([random.integers(200, 400, (2000, periods - 1)), np.full(2000, 20)])
    costs = 5 * random.binomial(sizes, 0.08) / sizes

    def share_moved():
        return np.mean([backtest.recent_if_moved(*run) is not None for run in zip(costs, sizes, strict=True)])

    assert share_moved() < 0.02
    monkeypatch.setattr(backtest, "_SIGNIFICANCE", 0.1)
    assert share_moved() > 0.05
