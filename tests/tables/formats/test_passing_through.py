"""Columns that a policy does not read come out as they went in."""

import datetime as dt
import decimal
import json
import uuid
import zipfile

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import minrisk
from minrisk._tables import open_table

POLICY = minrisk.Policy.from_cuts(0.5, costs="error=1", label="y")
_LONG = "1" * 70 + ".50"
TYPED = {
    "zone": (pa.array([dt.datetime(2024, 1, 1)], pa.timestamp("us", "+05:30")), "2024-01-01T05:30:00+05:30"),
    "decimal": (pa.array([decimal.Decimal(_LONG)], pa.decimal256(76, 2)), _LONG),
    "binary": (pa.array([b"\xff\x00"]), "ff00"),
    "uuid": (pa.array([uuid.UUID(int=5).bytes], pa.uuid()), uuid.UUID(int=5).hex),
    "nested binary": (pa.array([{"a": [b"\xff"]}]), {"a": ["ff"]}),
    "time": (pa.array([dt.time(13, 30)]), "13:30:00"),
}
if hasattr(pa, "json_"):  # from pyarrow 19
    TYPED["json"] = pa.array(['{"a":\n 1}'], pa.json_()), {"a": 1}
    TYPED["broken json"] = pa.array(['1,"action":"x"'], pa.json_()), '1,"action":"x"'


@pytest.mark.parametrize("kind", TYPED)
def test_any_type_of_parquet_is_written_to_any_format(tmp_path, kind):
    values, expected = TYPED[kind]
    pq.write_table(pa.table({"x": values, "score": [0.8], "y": [1]}), path := tmp_path / "a.parquet")
    assert minrisk.evaluate(POLICY, path).cost.test.mean == 0
    for suffix in ("jsonl", "csv", "xlsx", "parquet"):
        minrisk.apply(POLICY, path, out=tmp_path / f"b.{suffix}")
    assert json.loads((tmp_path / "b.jsonl").read_text()) == {
        "x": expected,
        "score": 0.8,
        "y": 1,
        "action": "positive",
    }
    cell = pl.read_csv(tmp_path / "b.csv", infer_schema=False)["x"].item()
    assert (cell if isinstance(expected, str) else json.loads(cell)) == expected


@pytest.mark.sampled(stride=5)
@pytest.mark.parametrize("repeats", [1, 3000])
@pytest.mark.parametrize("gap", [0.5, float("nan")])
@pytest.mark.parametrize(
    "nested",
    [[{"k": 1}, {"k": 2}], [{"k": 1}, {"j": "é"}], [{"k": 1}, "text"], [[1, "a"], []], [{}, None], [[1], 2]],
)
def test_nested_json_passes_through(tmp_path, monkeypatch, nested, gap, repeats):
    monkeypatch.setattr("minrisk._tables.formats.decoding.BLOCK_BYTES", 1 << 16)
    rows = [{"x": x, "score": 0.8, "other": 1.5} for x in nested for _ in range(repeats)]
    rows[-1]["other"] = gap
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    minrisk.apply(POLICY, tmp_path / "a.jsonl", out=tmp_path / "b.jsonl")
    written = map(json.loads, (tmp_path / "b.jsonl").read_text("utf-8").splitlines())
    assert [row["x"] for row in written] == [row["x"] for row in rows]


def test_a_partitions_code_keeps_its_zeros(tmp_path):
    for code in ("00501", "10001"):
        (folder := tmp_path / "year=2024" / f"zip={code}").mkdir(parents=True)
        pl.DataFrame({"score": [0.8]}).write_parquet(folder / "part.parquet")
    found = minrisk.apply(POLICY, tmp_path)
    assert found.select("year", "zip").rows() == [(2024, "00501"), (2024, "10001")]


def test_a_csvs_numbers_are_numbers_in_a_sheet_and_its_codes_are_text(tmp_path):
    (tmp_path / "a.csv").write_text("score,n,zip,id\n0.8,NA,10001,1\n1e-05,-3,00501,12345678901234567\n")
    minrisk.apply(POLICY, tmp_path / "a.csv", out=tmp_path / "b.xlsx")
    found = minrisk.apply(POLICY, tmp_path / "b.xlsx", action_column="again").drop("action", "again")
    assert found.rows() == [(0.8, None, "10001", "1"), (1e-05, -3, "00501", "12345678901234567")]
    assert b'<c r="B3"><v>-3</v>' in zipfile.ZipFile(tmp_path / "b.xlsx").read("xl/worksheets/sheet1.xml")


def test_a_time_of_day_stays_one(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "hh:mm"}) as book:
        sheet = book.add_worksheet()
        rows = ["score", "at", "mixed"], [0.8, dt.time(13, 30), dt.time(9)], [0.2, dt.time(0, 5), "late"]
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    minrisk.apply(POLICY, tmp_path / "a.xlsx", out=tmp_path / "b.xlsx")
    for name in ("a.xlsx", "b.xlsx"):
        assert open_table(tmp_path / name).to_polars().row(0)[:3] == (0.8, dt.time(13, 30), "09:00:00")
