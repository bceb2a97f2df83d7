import bz2
import gc
import gzip
import io
import lzma
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from minrisk._core.errors import InputError
from minrisk._tables import batches, open_table
from minrisk._tables.formats import limits

CSV = b"label,score\n1,0.25\n0,0.5\n"
FRAME = pl.DataFrame({"label": [1, 0], "score": [0.25, 0.5]})


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def parquet(frame):
    data = io.BytesIO()
    frame.write_parquet(data)
    return data.getvalue()


def workbook(**sheets):
    data = io.BytesIO()
    with xlsxwriter.Workbook(data) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return data.getvalue()


FORMATS = {
    "csv": CSV,
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"a.csv": CSV, "README.txt": "hello", "__MACOSX/._a.csv": "x"}),
    "parquet": parquet(FRAME),
    "xlsx": workbook(notes=[["About"]], scores=[[], ["Title"], FRAME.columns, [1, 0.25], [], [0, 0.5]]),
    "jsonl": FRAME.write_ndjson().encode(),
    "json": FRAME.write_json().encode(),
}


@pytest.mark.slow
@pytest.mark.parametrize("content", FORMATS.values(), ids=FORMATS)
def test_a_format_is_told_by_content_in_a_file_or_on_stdin(saved, monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    path = saved(content, "scores [1].dat")
    for table in (open_table(path), open_table("-"), *batches(path)):
        gc.collect()
        assert table.numbers("score").tolist() == [0.25, 0.5]
        assert table.categories("label").names == ("0", "1")
        assert table.take([1]).shape == (1, 2)


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zip", "parquet", "xlsx", "jsonl", "json"])
def test_a_file_cut_short_is_refused(saved, name):
    with pytest.raises(InputError):
        open_table(saved(FORMATS[name][:-10]))


def test_an_archive_must_hold_one_table_of_bounded_size(saved, monkeypatch):
    with pytest.raises(InputError, match=r'holds "a\.csv" and "b\.csv"'):
        open_table(saved(zipped({"a.csv": CSV, "b.csv": CSV})))
    monkeypatch.setattr(limits, "unpacked_bytes", lambda packed: 10)
    for name in ("gzip", "zip", "xlsx"):
        with pytest.raises(InputError, match="unpacks to more than"):
            open_table(saved(FORMATS[name]))


def test_a_missing_file_suggests_its_neighbour(saved, tmp_path):
    with pytest.raises(InputError, match=r'Did you mean "scores\.csv"'):
        open_table(saved(CSV).with_name("score.csv"))
    with pytest.raises(InputError, match="no Parquet files"):
        open_table(tmp_path)


def test_a_folder_or_pattern_of_parquet_is_one_table(tmp_path):
    for folder in ("year=2023", "year=2024", "_temporary"):
        (tmp_path / folder).mkdir()
        FRAME.write_parquet(tmp_path / folder / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, tmp_path / "year*" / "*.parquet"):
        assert open_table(source).numbers("year").tolist() == [2023, 2023, 2024, 2024]


def test_parquet_files_that_differ_are_refused(saved, tmp_path):
    saved(parquet(FRAME), "a.parquet")
    saved(parquet(FRAME.drop("score")), "b.parquet")
    with pytest.raises(InputError, match="same columns"):
        open_table(tmp_path).numbers("score")


def test_parquet_batches_count_rows_from_the_start(saved, small_blocks):
    tables = list(batches(saved(parquet(pl.DataFrame({"^n.*$": range(250)})))))
    assert [table.where(0) for table in tables] == ["row 0", "row 100", "row 200"]
    assert tables[2].numbers("^n.*$")[0] == 200
    assert [len(table) for table in batches(saved(parquet(FRAME.clear())))] == [0]


def test_numbers_among_text_on_a_sheet_keep_every_digit(saved):
    rows = [["id", "x"], ["007", 0.12345678901234], [8, 1e-12], *[[9, 1]] * 1500, [10, "oops"]]
    table = open_table(saved(workbook(a=rows)))
    assert table.numbers("x", lenient=True)[:2].tolist() == [0.12345678901234, 1e-12]
    assert table.to_polars()["id"][:2].to_list() == ["007", "8"]
    with pytest.raises(InputError, match='row 1504: "oops"'):
        table.numbers("x")


def test_a_number_cell_is_never_read_as_thousands(saved):
    table = open_table(saved(workbook(a=[["id", "x"], [1, 1.234], [2, "0,5"]])))
    with pytest.raises(InputError, match="decimal="):
        table.numbers("x")


def test_two_sheets_of_tables_need_a_choice(saved):
    path = saved(workbook(old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]]))
    with pytest.raises(InputError, match="sheet="):
        open_table(path)
    with pytest.raises(InputError, match='no sheet "newer"'):
        open_table(path, sheet="newer")
    assert open_table(path, sheet="New").numbers("a") == open_table(path, sheet="2").numbers("a") == 3


def test_a_sheet_with_a_cell_in_a_far_corner_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "a")
        sheet.write("DA1000000", "b")
    with pytest.raises(InputError, match="DA1000000"):
        open_table(tmp_path / "far.xlsx")


def test_json_lines_batches_all_have_a_key_that_comes_late(saved, small_blocks):
    path = saved('{"a": 1}\n' * 300 + '\n{"a": 0.7, "b": "x"}\n{"a": NaN}\n')
    tables = list(batches(path))
    assert len(tables) > 2
    assert {table.columns for table in tables} == {("a", "b")}
    np.testing.assert_array_equal(tables[-1].numbers("a")[-3:], [1, 0.7, np.nan])
    assert open_table(path).where(300) == "line 302"


@pytest.mark.parametrize("line", ['{"a": 1', "[1]", "null"])
def test_a_bad_json_line_is_named(saved, line):
    with pytest.raises(InputError, match="line 2 "):
        open_table(saved(f'{{"a": 1}}\n{line}\n'))


@pytest.fixture
def address(monkeypatch):
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/silent":
                finished.wait()
                return
            self.send_response(404 if self.path.startswith("/absent") else 200)
            if self.path == "/short":
                self.send_header("Content-Length", str(len(CSV) + 9))
            if charset := self.path.partition("charset=")[2]:
                self.send_header("Content-Type", f"text/csv; charset={charset}")
            self.end_headers()
            is_russian = self.path == "/donn%C3%A9es%201.csv?charset=koi8-r"
            self.wfile.write("счёт\n1\n".encode("koi8-r") if is_russian else CSV)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        finished.set()
        server.shutdown()


def test_an_address_with_any_letters_is_read_in_the_charset_that_it_declares(address):
    for name in ("données 1.csv", "donn%C3%A9es%201.csv"):
        assert open_table(f"{address}/{name}?charset=koi8-r").columns == ("счёт",)
    assert open_table(f"{address}/a.csv?charset=binary").numbers("score").tolist() == [0.25, 0.5]


@pytest.mark.slow
@pytest.mark.parametrize("before", [0, 7 * limits.MIB])
def test_a_line_may_be_as_long_as_the_limit_and_no_longer(saved, before):
    start = f"a,b\n1,{'x' * before}\n"
    assert len(open_table(saved(f"{start}2,{'x' * (limits.LINE_BYTES - 2)}\n3,x\n"))) == 3
    with pytest.raises(InputError, match="limit of 16 MiB"):
        open_table(saved(f"{start}2,{'x' * (limits.LINE_BYTES - 1)}\n3,x\n"))


def test_an_address_is_read_whole_or_refused(address, monkeypatch):
    assert open_table(f"{address}/a.csv").numbers("score").tolist() == [0.25, 0.5]
    with pytest.raises(InputError, match="/absent: HTTP Error 404"):
        open_table(f"{address}/absent?token=secret")
    with pytest.raises(InputError, match="closed before the end"):
        open_table(f"{address}/short")
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        open_table(f"{address}/a.csv")
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.05)
    with pytest.raises(InputError, match="timed out"):
        open_table(f"{address}/silent")
