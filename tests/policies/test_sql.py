import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot

import minrisk
from minrisk._policies.sql.dialects import DIALECTS
from tests.policies.running import actions_in
from tests.policies.samples import DECISIONS, NAMES, awkward_rows, sample


@pytest.fixture
def actions_in_sql(database):
    return lambda policy, rows, **options: actions_in(database, policy, rows, **options)


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("name", NAMES)
def test_sql_agrees_with_decide_row_for_row(actions_in_sql, name):
    rows = awkward_rows(policy := sample(name))
    assert actions_in_sql(policy, rows) == policy.decide(rows).tolist()


def test_a_date_decides_alike_as_text_and_as_a_date(actions_in_sql):
    rows = DECISIONS.select((policy := sample("trained_curves")).columns)
    rows = rows.with_columns(pl.col("joined").str.to_date())
    assert (
        actions_in_sql(policy, rows) == policy.decide(rows).tolist() == DECISIONS["trained_curves"].to_list()
    )


def test_a_month_is_its_first_day(actions_in_sql):
    rows = DECISIONS.select((policy := sample("trained_curves")).columns)
    rows = rows.with_columns(pl.col("joined").str.head(7))
    assert actions_in_sql(policy, rows) == policy.decide(rows).tolist()


def test_a_date_in_another_layout_is_an_error_or_gets_no_action(actions_in_sql):
    rows = DECISIONS[:1].select((policy := sample("trained_curves")).columns)
    try:
        found = actions_in_sql(policy, rows.with_columns(joined=pl.lit("01/02/2023")))
    except Exception as error:  # each engine has errors of its own
        found = [None] * ("01/02/2023" in str(error))
    assert found == [None]


def test_duckdb_does_not_lose_a_nan_to_a_files_statistics(tmp_path):
    pl.DataFrame({"a": [0.5, 0.9, np.nan]}).write_parquet(tmp_path / "a.parquet")
    rows, policy = duckdb.read_parquet(str(tmp_path / "a.parquet")), sample("threshold")
    assert rows.project(policy.to_sql("duckdb")).fetchall()[-1] == (None,)
    assert policy.decide(rows).fetchall()[-1][-1] is None


def test_names_stay_text(actions_in_sql):
    low, middle, high = "it's", 'a "b" \\ ${x} %s', "'); DROP TABLE scores; --"
    costs = {"0": {low: 0, middle: 1, high: 9}, "1": {low: 9, middle: 1, high: 0}}
    column = "a.b \"c\" 'd' `e`"
    policy = minrisk.Policy.from_cuts([0.25, 0.75], costs=costs, score=column)
    assert actions_in_sql(policy, pl.DataFrame({column: [0.1, 0.25, 0.75, None]})) == [
        low,
        middle,
        high,
        None,
    ]


def test_every_cut_is_read_as_the_same_double(actions_in_sql):
    random = np.random.default_rng(0)
    cuts = np.sort(random.normal(size=150) * 10.0 ** random.integers(-30, 30, 150))
    costs = {"0": {f"a{n}": n for n in range(151)}, "1": {f"a{n}": 151 - n for n in range(151)}}
    rows = pl.DataFrame({"score": np.concatenate([cuts, np.nextafter(cuts, -np.inf)])})
    expected = [f"a{n}" for n in (*range(1, 151), *range(150))]
    assert actions_in_sql(minrisk.Policy.from_cuts(cuts, costs=costs), rows) == expected


@pytest.mark.parametrize(("name", "absent"), [("cascade", ["b"]), ("trained", ["income", "region"])])
def test_rows_that_reach_an_absent_column_ask_for_it(actions_in_sql, name, absent):
    rows = awkward_rows(policy := sample(name)).drop(absent)
    found = actions_in_sql(policy, rows, absent=absent)
    assert found == policy.decide(rows).tolist()
    assert any(str(action).startswith("ask:") for action in found)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses(dialect):
    for name in NAMES:
        parsed = sqlglot.parse_one(sample(name).to_sql(dialect), dialect)
        read = {column.name for column in parsed.find_all(sqlglot.exp.Column)}
        assert {name for name in read if not name.startswith("minrisk_")} == set(sample(name).columns)


def test_an_unknown_dialect_is_refused_with_the_known_ones():
    with pytest.raises(minrisk.InputError, match='"postgres"'):
        sample("band").to_sql("oracle")
