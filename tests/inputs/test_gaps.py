"""Gaps that depend on the score are noticed by every verb, and gaps at random by none."""

import duckdb
import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._inputs.uneven import uneven_gaps

UNEVEN = "not at random"
COSTS = {"costs": "fp=1,fn=5"}
PRICES = {"small": 0.002, "large": 0.2}
CUT = minrisk.Policy.from_cuts(0.3, score="p", label="y", **COSTS)


def rows(size=1500):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, size))
    p, q = (1 / (1 + np.exp(1 - odds)) for odds in (x, x + z))
    return pl.DataFrame({"y": (random.random(size) < q) * 1, "p": p, "q": q, "u": random.random(size)})


def blank(table, where, column="y"):
    return table.with_columns(pl.when(~where).then(column))


def warned(result):
    return [text for text in result.warnings if UNEVEN in text]


def alarms(chance, size, runs):
    """Return how often gaps are called uneven, when `chance` of a gap follows from the score's rank."""
    random, found = np.random.default_rng(size), 0
    for _ in range(runs):
        rank = random.random(size)
        found += bool(uneven_gaps(random.random(size) < chance(rank), {"p": rank.copy}, None, None))
    return found / runs


@pytest.mark.simulation
@pytest.mark.parametrize(("size", "share"), [(60, 0.3), (300, 0.02), (300, 0.5), (2000, 0.2), (2000, 0.95)])
def test_gaps_at_random_raise_a_false_alarm_about_once_in_a_hundred_at_most(size, share):
    assert alarms(lambda rank: share, size, 500) <= 0.015


@pytest.mark.parametrize(
    "chance",
    [
        lambda rank: rank > 0.97,
        lambda rank: (rank > 0.45) & (rank < 0.5),
        lambda rank: 0.5 * (np.abs(rank - 0.5) > 0.4),
        lambda rank: 0.9 * (rank > 0.3),
        lambda rank: 0.1 + 0.4 * rank,
    ],
    ids=["a tail", "a band", "both tails", "an audit", "a slope"],
)
def test_gaps_that_depend_on_the_score_are_found_in_a_thousand_rows(chance):
    assert alarms(chance, 1000, 100) >= 0.95


def test_a_difference_that_is_sure_but_slight_is_not_worth_a_warning():
    assert alarms(lambda rank: 0.01 + 0.03 * rank, 200_000, 2) == 0


@pytest.mark.simulation
def test_whole_groups_that_are_missing_at_random_raise_no_alarm():
    random, group = np.random.default_rng(0), np.arange(200).repeat(8)
    draws = [(random.random(200)[group] < 0.3, {"p": random.random(200)[group].copy}) for _ in range(100)]
    assert sum(bool(uneven_gaps(*draw, None, group)) for draw in draws) <= 2
    assert sum(bool(uneven_gaps(*draw, None, None)) for draw in draws) > 50


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (pl.col("p") >= 0.4, "highest"),
        (pl.col("p") < 0.2, "lowest"),
        (pl.col("p").is_between(0.22, 0.27), "middling"),
        (~pl.col("p").is_between(0.1, 0.6), "lowest or highest"),
    ],
)
def test_the_warning_counts_and_places_the_rows_with_gaps(where, words):
    (text,) = warned(minrisk.evaluate(CUT, blank(rows(), where), missing="drop"))
    count = len(rows().filter(where))
    assert f"all {count:,} rows with" in text
    assert f'{words} "p", and on none of the other {1500 - count:,}.' in text


ON_P = {"label": "y", "score": "p", **COSTS}
VERBS = {
    "fit": lambda t, **how: minrisk.fit(t, **ON_P, **how),
    "a Bayes rule": lambda t, **how: minrisk.fit(t, label="y", proba="p", **COSTS, **how),
    "test rows": lambda t, **how: minrisk.fit(rows(300), **ON_P, test=t, **how),
    "select": lambda t, **how: minrisk.select(t, **ON_P | {"score": ["p", "q"]}, **how),
    "curves": lambda t, **how: minrisk.curves(t, label="y", score="p", **how),
    "train": lambda t, **how: minrisk.train(t, label="y", model={"m": "p"}, **COSTS, **how),
    "evaluate": lambda t, **how: minrisk.evaluate(CUT, t, **how),
    "two policies": lambda t, **how: minrisk.compare(t, a=CUT, b=CUT, resamples=99, **how),
    "two columns": lambda t, **how: minrisk.compare(t, a="p", b="y", resamples=99, **how),
}


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_every_verb_tells_gaps_that_follow_the_score_from_gaps_at_random(verb):
    uneven, even = (blank(rows(), pl.col(name) > 0.45) for name in ("p", "u"))
    assert len(warned(verb(uneven, missing="drop"))) == 1
    assert not warned(verb(even, missing="drop"))
    with pytest.raises(minrisk.InputError, match=f"{UNEVEN}.*weight="):
        verb(uneven, missing="error")
    with pytest.raises(minrisk.InputError, match="describe only the rows that are left"):
        verb(even, missing="error")


def test_solve_warns_of_a_paid_score_that_was_bought_only_for_some_rows():
    table = blank(rows(), ~pl.col("p").is_between(0.1, 0.5), "q")
    with pytest.warns(minrisk.MinriskWarning) as caught:
        minrisk.solve(table, **ON_P, then="q", prices={"q": 0.1}, missing="drop")
    assert any('lowest or highest "p"' in str(each.message) for each in caught)


def test_train_names_the_category_whose_rows_it_drops_by_default():
    table = rows().with_columns(shop=pl.when(pl.col("u") < 0.2).then(pl.lit("web")).otherwise(pl.lit("high")))
    found = minrisk.train(blank(table, pl.col("shop") == "web"), label="y", model={"m": "p,shop"}, **COSTS)
    assert 'whose "shop" is' in warned(found)[0]


def test_bayes_refuses_uneven_gaps_without_naming_an_option_that_it_lacks():
    with pytest.raises(minrisk.InputError, match=UNEVEN) as caught:
        minrisk.bayes(blank(rows(), pl.col("p") > 0.4), **ON_P)
    assert "weight" not in str(caught.value)


def test_gaps_may_follow_the_highest_of_many_probabilities():
    random = np.random.default_rng(0)
    proba = random.dirichlet(np.full(30, 0.05), 600)
    label = np.where(proba.max(axis=1) > 0.5, np.nan, proba.argmax(axis=1))
    with pytest.raises(minrisk.InputError, match="highest probability for their likeliest class"):
        minrisk.fit(label=label, proba=proba, costs="error=1")


def audited_log():
    """Return a whole log, and what is left if the large model runs only when unsure, and on a 10% audit."""
    random = np.random.default_rng(0)
    conf, small, large, audit = random.random((4, 6000))
    whole = pl.DataFrame(
        {
            "small_conf": conf,
            "small_correct": (small < conf) * 1,
            "large_correct": (large < 0.6 + conf / 3) * 1,
        }
    ).with_columns(item=pl.int_range(6000), w=np.where(conf < 0.4, 1, 10))
    return whole, blank(whole, pl.lit(pl.Series((conf >= 0.4) & (audit > 0.1))), "large_correct")


def long_form(wide):
    return pl.concat(
        wide.select("item", "w", model=pl.lit(name), correct=f"{name}_correct", conf="small_conf")
        for name in PRICES
    ).drop_nulls()


@pytest.mark.parametrize(
    "form",
    [pl.DataFrame.clone, long_form, lambda wide: {c.name: c.to_numpy() for c in long_form(wide)}],
    ids=["wide", "long", "long arrays"],
)
def test_inverse_sampling_weights_mend_an_audited_log(form):
    whole, log = audited_log()
    with pytest.raises(minrisk.InputError, match=f'{UNEVEN}.*"small_conf".*weight='):
        minrisk.route(form(log), prices=PRICES)
    plain, mended = (minrisk.route(form(log), prices=PRICES, missing="drop", weight=w) for w in (None, "w"))
    for found, is_sound in ((plain, False), (mended, True)):
        claimed, truth = found.cost.held_out, minrisk.evaluate(found.policy, whole).cost.test.mean
        assert (claimed.low < truth < claimed.high, not warned(found)) == (is_sound, is_sound)
    assert minrisk.evaluate(mended.policy, form(log), missing="drop", weight="w").bounds is None


def test_weights_that_do_not_undo_the_gaps_leave_the_warning():
    log = audited_log()[1].with_columns(pl.col("w").clip(1, 4))
    assert "do not make up" in warned(minrisk.route(log, prices=PRICES, missing="drop", weight="w"))[0]
    log = long_form(audited_log()[1]).with_columns(w=pl.when(model="large").then("w").otherwise(1))
    found = minrisk.route(log, prices=PRICES, missing="drop", weight="w")
    assert any("on each of its lines" in text for text in found.warnings)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("lazy", [pl.DataFrame.lazy, lambda frame: duckdb.from_arrow(frame.to_arrow())])
@pytest.mark.parametrize("verb", ["fit", "curves", "evaluate"])
def test_an_engine_checks_a_sample_of_its_rows(verb, lazy):
    uneven, even = (lazy(blank(rows(40_000), pl.col(name) > 0.45)) for name in ("p", "u"))
    assert "in a sample" in warned(VERBS[verb](uneven, missing="drop"))[0]
    assert not warned(VERBS[verb](even, missing="drop"))
    with pytest.raises(minrisk.InputError, match=UNEVEN):
        VERBS[verb](uneven)


def test_an_engine_says_when_its_sample_has_too_few_labels_to_tell():
    found = minrisk.evaluate(CUT, blank(rows(40_000), pl.col("u") > 0.001).lazy(), missing="drop")
    assert "Too few rows are left" in found.warnings[1]


def test_train_points_to_imputing_when_gaps_in_a_feature_drop_rows_unevenly():
    table = blank(rows(), pl.col("p") > 0.4, "q")
    dropped, imputed = (
        minrisk.train(table, label="y", model={"m": "p,q"}, **COSTS, missing=how)
        for how in ("drop", "impute")
    )
    assert (len(warned(dropped)), warned(imputed)) == (1, [])
    assert 'Leave out missing="drop"' in dropped.warnings[2]


def test_bayes_warns_of_labels_that_are_missing_by_score():
    uneven, even = (blank(rows(), pl.col(name) > 0.45) for name in ("p", "u"))
    assert [len(warned(minrisk.bayes(t, **ON_P, missing="drop"))) for t in (uneven, even)] == [1, 0]


def audited(table):
    """Keep every label below 0.3, and one in five of the others."""
    is_high = pl.col("p") >= 0.3
    return blank(table, is_high & (pl.col("u") > 0.2)).with_columns(w=pl.when(is_high).then(5).otherwise(1))


def test_weights_do_not_hide_a_stretch_that_has_no_labels():
    table = blank(audited(rows(6000)), pl.col("p") > 0.65)
    found = minrisk.evaluate(CUT, table, weight="w", missing="drop")
    assert 'with the highest "p"' in warned(found)[0]
    assert found.bounds.unknown == table["y"].null_count()


@pytest.mark.simulation
def test_right_weights_seldom_leave_a_warning():
    random, alarmed = np.random.default_rng(0), 0
    for _ in range(300):
        rank = random.random(2000)
        chance = np.select([rank < 0.5, rank < 0.9], [1, 0.2], 0.05)
        alarmed += not uneven_gaps(random.random(2000) > chance, {"p": rank.copy}, 1 / chance, None).is_undone
    assert alarmed <= 6


def test_gaps_are_not_taken_for_drift():
    whole, how = rows(6000), {"weight": "w", "missing": "drop"}
    policies = minrisk.solve(whole, **ON_P), minrisk.fit(audited(whole), **ON_P, **how).policy
    for policy in policies:
        for table, options in ((whole, {}), (audited(whole), how), (audited(whole), {"missing": "drop"})):
            assert "drifted" not in str(minrisk.evaluate(policy, table, **options).warnings)
        moved = audited(whole.with_columns(pl.col("p").sqrt()))
        assert "drifted" in str(minrisk.evaluate(policy, moved, **how).warnings)


def test_a_few_uneven_gaps_do_not_hide_a_drift():
    moved = blank(rows(6000).with_columns(pl.col("p").sqrt()), pl.col("p").rank() > 5980)
    found = minrisk.evaluate(minrisk.solve(rows(6000), **ON_P), moved, missing="drop")
    assert warned(found)
    assert "drifted" in found.warnings[-1]


def test_a_very_short_tail_is_placed_exactly():
    table = rows(10_000)
    (text,) = warned(minrisk.evaluate(CUT, blank(table, pl.col("p").rank() > 9992), missing="drop"))
    assert 'all 8 rows with the highest "p"' in text


@pytest.mark.parametrize("form", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_an_amount_that_is_blank_for_one_outcome_is_not_to_be_audited(form):
    table = blank(rows(), pl.col("y") == 0, "u")
    with pytest.raises(minrisk.InputError, match="at stake beforehand"):
        minrisk.fit(form(table), label="y", score="p", costs="fp=1,fn=u", rule="cuts")
