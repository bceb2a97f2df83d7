import datetime
import os
import stat
import threading
import zipfile

import polars as pl
import pytest

from minrisk._core.errors import InputError
from minrisk._tables import check_writable, open_table, write_table, write_text

NAMES = ["a.csv", "a.tsv", "a.CSV.gz", "a.jsonl", "a.jsonl.gz", "a.parquet", "a.xlsx"]
FRAME = pl.DataFrame({"id": ["007", 'é,"\n'], "cost": [0.1, None]})


@pytest.mark.parametrize("name", NAMES)
def test_frames_read_back_as_one_table(tmp_path, name):
    write_table(iter([FRAME.clear(), FRAME, FRAME]), tmp_path / name)
    table = open_table(tmp_path / name)
    assert table.to_polars()["id"].to_list() == FRAME["id"].to_list() * 2
    assert table.numbers("cost")[2] == 0.1
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", NAMES)
def test_decimal_commas_read_back_beside_new_numbers(saved, tmp_path, name):
    like = open_table(saved("score;amount\n0,5;1.234\n"))
    write_table([like.to_polars().with_columns(cost=2.125)], tmp_path / name, like)
    table = open_table(tmp_path / name)
    assert [table.numbers(column)[0] for column in table.columns] == [0.5, 1234, 2.125]


@pytest.mark.parametrize("name", NAMES)
def test_an_interrupt_leaves_the_old_file(saved, tmp_path, name):
    def frames():
        yield FRAME
        raise KeyboardInterrupt

    path = saved("old", name)
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), path)
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", [name])


def test_stdout_gets_csv_with_one_header(capsys):
    write_table([pl.DataFrame({"": ["1"], "tags": [[1, 2]]})] * 2, "-")
    assert capsys.readouterr().out == '"",tags\n1,"[1, 2]"\n1,"[1, 2]"\n'


def test_text_in_a_workbook_stays_text(tmp_path):
    text = ["=1+1", "{=A1}", "http://example.com", "007", "<r>x</r>"]
    frame = pl.DataFrame({"=a": text}).with_columns(long=2**60, day=datetime.date(2024, 1, 2))
    write_table([frame], tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")
    assert open_table(tmp_path / "a.xlsx").to_polars().rows() == [
        (cell, str(2**60), datetime.datetime(2024, 1, 2)) for cell in text
    ]


@pytest.mark.parametrize("column", [["x" * 40_000], range(1_048_576)], ids=["long text", "many rows"])
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, column):
    with pytest.raises(InputError, match="at most"):
        write_table([pl.DataFrame({"a": column})], tmp_path / "a.xlsx")


def test_a_path_that_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        check_writable(tmp_path / "no" / "a.csv")
    with pytest.raises(InputError, match="names a folder"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="format"):
        write_table([FRAME], tmp_path / "a.xls")


def test_permissions_and_links_are_as_after_a_plain_write(saved, tmp_path):
    old = saved("old")
    write_text(tmp_path / "new", "é")
    assert (tmp_path / "new").stat().st_mode == old.stat().st_mode
    old.chmod(0o600)
    (tmp_path / "link").symlink_to(old)
    write_text(tmp_path / "link", "new")
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)


def test_a_pipe_is_written_into_and_read_from(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write_table, args=([FRAME], tmp_path / "pipe"), daemon=True).start()
    assert len(open_table(tmp_path / "pipe")) == 2
    assert (tmp_path / "pipe").is_fifo()
