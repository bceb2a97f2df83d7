"""A second table, joined by a key: against a dict of its rows, whole and in pieces."""

import datetime as dt
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

import minrisk
from minrisk import InputError
from minrisk._tables import batches, open_table

_random = np.random.default_rng(4)
P = _random.random(500)
WHOLE = pl.DataFrame(
    {"id": range(500), "score": P, "y": (_random.random(500) < P).astype(int), "day": np.arange(500) // 100}
)
SCORES, LABELS = WHOLE.drop("y"), WHOLE.select("id", "y").sample(fraction=1, shuffle=True, seed=0)
POLICY = minrisk.Policy.from_cuts(0.25, costs="fp=1,fn=3", label="y")
_KEYS = st.lists(st.none() | st.integers(-3, 12), max_size=8, min_size=1)
_FORMS = st.sampled_from([int, float, str, " {:03} ".format])


def figures(printed):
    return json.loads(printed, parse_float=lambda text: round(float(text), 12)) | {"warnings": None}


def labels_for(first, second):
    table = open_table({"id": first}, join={"id": second, "y": list(range(len(second)))}, on="id")
    return table.to_polars()["y"].to_list()


@given(_KEYS, _KEYS, _FORMS, st.sampled_from([int, float]), st.booleans())
def test_a_join_is_a_lookup(first, second, form, other_form, is_swapped):
    forms = (other_form, form) if is_swapped else (form, other_form)
    written = [
        [None if x is None else to(x) for x in keys] for keys, to in zip((first, second), forms, strict=True)
    ]
    shared = {*first} & {*second} - {None}
    if not shared or any(keys.count(key) > 1 for key in shared for keys in (first, second)):
        with pytest.raises(InputError, match="more than once" if shared else "no row of"):
            labels_for(*written)
    else:
        assert labels_for(*written) == [second.index(key) if key in shared else None for key in first]


def test_keys_of_other_kinds():
    day, noon = dt.date(2024, 1, 2), dt.datetime(2024, 1, 2, 12)
    assert (
        labels_for(["2024-01-02", "x"], [day])
        == labels_for([dt.datetime(2024, 1, 2), noon], [day])
        == [0, None]
    )
    assert labels_for(["2024-01-02T12:00:00"], [noon]) == [0]
    assert labels_for([str(2**62 + 1), str(2**62)], [2**62, 2**62 + 1]) == [1, 0]
    assert labels_for(["007", "7"], ["7", "007"]) == [1, 0]
    with pytest.raises(InputError, match="too large to be exact"):
        labels_for([2**62], [2.0**62])
    with pytest.raises(InputError, match='as "00501" and "501" do'):
        labels_for(["00501"], ["501"])


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["1000", "0.001"])
@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "csv"), ("parquet", "parquet")])
def test_every_command_takes_labels_from_a_second_file(cli, monkeypatch, formats, memory):
    monkeypatch.setenv("MINRISK_MEMORY", memory)
    monkeypatch.setattr("minrisk._tables.formats.parquet.BATCH_CELLS", 300)
    for frame, name, kind in zip((SCORES, LABELS, WHOLE), "slw", (*formats, formats[0]), strict=True):
        getattr(frame, f"write_{kind}")(f"{name}.{kind}")
    POLICY.save("p.json")
    fit = "--label y --score score --cost fp=1,fn=3"
    for before, after in [
        *((verb, fit) for verb in ("solve", "select", "bayes")),
        ("curves", "--label y --score score"),
        ("evaluate p.json", ""),
        ("monitor p.json", "--time day"),
        ("train", "--label y --model m=score --learner linear --cost fp=1,fn=3"),
    ]:
        joined = cli(before, f"s.{formats[0]} --join l.{formats[1]} --on id --json", after)
        alone = cli(before, f"w.{formats[0]} --json", after)
        assert "Matched all the 500 rows" in joined.err
        assert figures(joined.out) == figures(alone.out)
    ran = cli(f"apply p.json s.{formats[0]} --join l.{formats[1]} --on id --out o.csv")
    assert ran.err.count("Matched") == 1
    assert pl.read_csv("o.csv").select(WHOLE.columns).equals(WHOLE)


def test_it_says_what_matched_and_which_row_lacks_a_label():
    how = {
        "join": pl.concat([LABELS.filter(pl.col("id") >= 50), pl.DataFrame({"id": [900], "y": [1]})]),
        "on": "id",
    }
    with pytest.raises(InputError, match=r"row 0 \(id 0, which the joined table lacks\)"):
        minrisk.evaluate(POLICY, SCORES, **how)
    found = minrisk.evaluate(POLICY, SCORES, missing="drop", **how)
    assert found.cost.test.mean == minrisk.evaluate(POLICY, WHOLE[50:]).cost.test.mean
    assert found.bounds.unknown == 50
    (said,) = (each for each in found.warnings if each.startswith("Matched"))
    assert all(part in said for part in ("450 of the 500 rows", "the other 50", "Left out 1 row"))


@pytest.mark.parametrize("side", [0, 1])
def test_a_key_that_repeats_in_another_piece_is_refused(tmp_path, monkeypatch, side):
    monkeypatch.setenv("MINRISK_MEMORY", "0.001")
    monkeypatch.setattr("minrisk._tables.formats.parquet.BATCH_CELLS", 300)
    for at, frame in enumerate((SCORES, LABELS)):
        pl.concat([frame, frame.filter(id=3)][: 1 + (at == side)]).write_parquet(tmp_path / f"{at}.parquet")
    with pytest.raises(InputError, match=f"{side}.parquet has the key id 3 more than once"):
        list(batches(tmp_path / "0.parquet", join=tmp_path / "1.parquet", on="id"))


def test_several_columns_other_names_and_an_index():
    second = (
        WHOLE.select("y", "day", item=pl.col("id") % 100, score=0.0).reverse().to_pandas().set_index("item")
    )
    first = SCORES.with_columns(pl.col("id") % 100).to_pandas()
    found = minrisk.apply(POLICY, first, join=second, on="id=item,day")
    assert isinstance(found, pd.DataFrame)
    assert list(found.columns) == ["id", "score", "day", "y", "joined_score", "action"]
    assert (found["y"].tolist(), found["score"].tolist()) == (WHOLE["y"].to_list(), P.tolist())


def test_each_file_keeps_its_own_decimal_mark(cli):
    Path("a.csv").write_text("id,a\n1,1.250\n2,0.5\n")
    Path("b.csv").write_text("id;b\n2;0,5\n1;1.250\n")
    table = open_table("a.csv", join="b.csv", on="id")
    assert (table.numbers("a").tolist(), table.numbers("b").tolist()) == ([1.25, 0.5], [1250, 0.5])
    assert (
        "already an input" in cli("bayes a.csv --join b.csv --on id --samples a* --loss l2 --out b.csv").err
    )


def test_test_rows_are_joined_unless_they_have_labels():
    how = {"label": "y", "score": "score", "costs": "error=1", "join": LABELS, "on": "id"}
    costs = {
        minrisk.fit(SCORES[:300], test=x, **how).cost.test.mean
        for x in (SCORES[300:], WHOLE[300:].drop("id"))
    }
    assert len(costs) == 1


def test_two_logs_are_compared_item_by_item(cli):
    old, new = (WHOLE.select("id", correct=(pl.col("score") > cut).cast(int)) for cut in (0.5, 0.45))
    old.write_csv("old.csv")
    new.reverse().write_parquet("new.parquet")
    expected = minrisk.compare(a=old["correct"], b=new["correct"])
    for columns in ("--a correct --b correct", "--a correct", ""):
        found = json.loads(cli("compare old.csv new.parquet --on id --json", columns).out)
        assert (found["p_two_sided"], found["b"]["mean"]) == (expected.p_two_sided, expected.b.mean)
        assert found["b"]["name"] == "correct in new.parquet"
    assert "need --on" in cli("compare old.csv new.parquet").err


@pytest.mark.parametrize(
    ("table", "how", "message"),
    [
        (SCORES, {"join": LABELS}, "go together"),
        (SCORES, {"join": LABELS.rename({"id": "key"}), "on": "id"}, "id=NAME"),
        (SCORES, {"join": LABELS, "on": 3}, "must name a column"),
        (SCORES.lazy(), {"join": LABELS, "on": "id"}, "in its own engine"),
        (SCORES, {"join": WHOLE, "on": "day"}, "more than once"),
    ],
)
def test_what_cannot_be_joined_is_refused(table, how, message):
    with pytest.raises(InputError, match=message):
        minrisk.evaluate(POLICY, table, **how)


def test_a_joined_files_objects_stay_objects(tmp_path):
    (second := tmp_path / "b.jsonl").write_text('{"id": 1, "o": {"a": 1}}\n{"id": 0, "o": [1]}\n')
    minrisk.apply(POLICY, SCORES[:3], join=second, on="id", out=(out := tmp_path / "c.jsonl"))
    assert [json.loads(line)["o"] for line in out.read_text().splitlines()] == [[1], {"a": 1}, None]


def test_an_empty_column_points_to_its_joined_twin():
    with pytest.raises(InputError, match='"joined_y"'):
        minrisk.evaluate(POLICY, SCORES.with_columns(y=None), join=LABELS, on="id")
