import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from minrisk._core.errors import InputError
from minrisk._tables import batches, open_table
from minrisk._tables.formats import limits
from minrisk._tables.formats.delimited import DelimitedRows

CLEAN = "label,score\nyes,0.25\nno,0.5\nyes,0.75\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

SAME_AS_CLEAN = {
    "no last line end": CLEAN.rstrip(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "semicolons": SEMICOLONS,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": ("Résumé\n" + CLEAN).encode("cp1252"),
    "title": "Scores\n\n" + CLEAN,
    "padded title": "Scores,\n,\n" + CLEAN,
    "titles with commas": "Scores, by model\nMay 3, 2024\n" + SEMICOLONS,
    "settings above": "Author,Kim\nYear,2024\n\n" + CLEAN,
    "comments": "# made by a, b\n# today\n" + CLEAN,
    "numpy's header": "# " + CLEAN,
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "empty rows": CLEAN.replace("\nno", "\n\n,\n  \nno") + "\n,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows only": CLEAN.replace("5\n", "5,\n"),
    "empty first column": "".join("," + line for line in CLEAN.splitlines(keepends=True)),
    "spaces and case": " Label , SCORE\n yes , 0.25\nno ,0.5 \nyes, 0.75\n",
    "spaces before quotes": 'id, "label", score\n1, "yes", 0.25\n2, "no", 0.5\n3, "yes", 0.75\n',
    "write.csv": '"","label","score"\n"1","yes",0.25\n"2","no",0.5\n"3","yes",0.75\n',
    "write.table": '"label" "score"\n"1" "yes" 0.25\n"2" "no" 0.5\n"3" "yes" 0.75\n',
    "inch marks": 'size,label,score\n5" x,yes,0.25\n6,no,0.5\n7" y,yes,0.75\n',
    "joined files": CLEAN.replace("\nno", "\nlabel,score\nno"),
    "quoted decimal commas": 'label,score\nyes,"0,25"\nno,"0,5"\nyes,"0,75"\n',
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, content):
    table = open_table(saved(content))
    labels = table.categories("label")
    assert table.numbers("score").tolist() == [0.25, 0.5, 0.75]
    assert [labels.names[code] for code in labels.codes] == ["yes", "no", "yes"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN + "no,0,5\n", "line 5 .* 3 cells, but the header has 2(.|\n)*ragged=.skip."),
        (CLEAN + "no\nno,0.1\n", "line 5 .* 1 cell,(.|\n)*ragged=.pad."),
        ("label,score\n1,0,25\n0,0,5\n", "line 2 .* 3 cells"),
        ("id,score\n1,0,25\n2,0,5\n", "line 2 .* 3 cells"),
        ("score,label\n0.1,1,7\n0.2,0,8\n", "line 2 .* 3 cells"),
        ("label,score,note\n1,0.5,\n0,0,5,\n1,0.5,\n1,0.5,\n", "line 3 .* 4 cells"),
        (CLEAN + '"no,0.1\nyes,0.2\n', "line 5 .* opens a quote"),
        (CLEAN + '"no,0.1\n"yes",0.2\n', "line 5 .* opens a quote"),
        (CLEAN + "Total,1.5\n", "line 5 .* totals(.|\n)*skip_footer=1"),
        (CLEAN + "Total,1.5", "line 5 .* totals"),
        ("id,a\n" + "".join(f"q{at},1\n" for at in range(6)) + ",6\n", "line 8 .* totals"),
        ("label,score,score\n1,2,3\n", '"score"(.|\n)*duplicate_headers='),
        ("1,0.25\n0,0.5\n", "no header(.|\n)*header_line=0"),
        ('"label,score"\n"1,0.5"\n', "inside quotes"),
        ("<!DOCTYPE html>\n<html>", "web page"),
        (bytes(range(256)), "not a table"),
        (b"label,score\n\x81\x8d,1\n", "encoding="),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        open_table(saved(content))


@pytest.mark.parametrize(
    ("content", "reading", "column", "expected"),
    [
        ("a,b\n1,2\n3\n4,5,6\n", {"ragged": "skip"}, "b", [2]),
        ("a,b\n1,2\n3\n", {"ragged": "pad"}, "b", [2, np.nan]),
        ("a,b\n1,2\nTotal,2\n\nSource: us\n", {"skip_footer": 2}, "b", [2]),
        ("a,b\nx,2\nTotal,3\n", {"skip_footer": 0}, "b", [2, 3]),
        ("a,a\n1,2\n", {"duplicate_headers": "first"}, "a", [1]),
        ("a,a,a_2\n1,2,3\n", {"duplicate_headers": "last"}, "a", [2]),
        ("1,0.5\n0,0.7\n", {"header_line": 0}, "column_2", [0.5, 0.7]),
        ("x,y\na,b\n1,2\n", {"header_line": 2}, "b", [2]),
        ("a:b\n1:2\n", {"sep": ":"}, "b", [2]),
        ("a\tb\n1\t2\n", {"sep": "tab", "decimal": None}, "b", [2]),
        ("цена,b\n1,2\n".encode("cp1251"), {"encoding": "cp1251"}, "цена", [1]),
        ("score\n0,5\nNA\n1,25\n", {}, "score", [0.5, np.nan, 1.25]),
        ('score\n0.5\n""\n1\n', {}, "score", [0.5, np.nan, 1]),
        ("outcome,0,1\n0,0,1\n1,10,0\n", {}, "0", [0, 10]),
        (",1,0\n0,1,0\n1,0,10\n", {}, "0", [0, 10]),
        ("outcome,buy\ngood,0\nbad,2\naverage,1\n", {}, "buy", [0, 2, 1]),
        ("kind,b\ntotal,1\npartial,2\ntotal,3\n", {}, "b", [1, 2, 3]),
        ("a,b,c\n,,1\n1,,2\n1,2,3\n1,2,4\n", {}, "c", [1, 2, 3, 4]),
        ("a,,c\n,,1\nx,2,2\ny,2,3\nz,2,4\n", {}, "c", [1, 2, 3, 4]),
        ("a,b\n", {}, "b", []),
    ],
)
def test_each_option_and_odd_shape_gives_the_written_numbers(saved, content, reading, column, expected):
    np.testing.assert_array_equal(open_table(saved(content), **reading).numbers(column), expected)


def test_only_guesses_and_losses_are_noted(saved):
    assert open_table(saved(SEMICOLONS + "\n")).notes == []
    assert "header_line=" in open_table(saved("Scores\n" + CLEAN)).notes[0]
    assert "Windows-1252" in open_table(saved(CLEAN.encode() + b"n\xe9,1\n")).notes[0]
    assert "left out 1 line" in open_table(saved(CLEAN + "x\n"), ragged="skip").notes[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("plain_rows", [0, 125, 126, 127, 3000])
def test_the_first_accent_is_read_wherever_it_comes(saved, monkeypatch, encoding, plain_rows):
    monkeypatch.setattr("minrisk._tables.formats.decoding.BLOCK_BYTES", 512)
    text = "BMI,x\n" + "1,a\n" * plain_rows + "2,€ Zürich\n"
    table = open_table(saved(text.encode(encoding)))
    assert table.to_polars()["x"][-1] == "€ Zürich"
    assert len(table.notes) == (not encoding.startswith("utf-8"))


def test_a_column_named_below_the_header_points_to_its_line(saved):
    with pytest.raises(InputError, match="header_line=2"):
        open_table(saved("Scores,by Kim\n" + CLEAN)).find("score")


def test_text_passes_through_unchanged(saved):
    frame = open_table(saved("id,long,note\n007,12345678901234567890123, NA \n")).to_polars()
    assert frame.rows() == [("007", "12345678901234567890123", " NA ")]


def test_lines_count_titles_blanks_and_quoted_line_ends(saved):
    table = open_table(saved('Title\n\nnote,score\n"a\n\nb",1\n\nc,oops\n'))
    assert [table.where(0), table.where(1)] == ["line 4", "line 8"]
    with pytest.raises(InputError, match='1 value that is not a number, on line 8: "oops"'):
        table.numbers("score")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_batches_hold_the_same_rows_on_the_same_lines(saved, small_blocks, end):
    rows = [(f"two{end}lines", str(at)) for at in range(500)]
    path = saved(end.join(["note,n", *(f'"{note}",{n}' for note, n in rows), "The end"]))
    tables = list(batches(path, skip_footer=1))
    assert len(tables) > 5
    assert [row for table in tables for row in table.to_polars().rows()] == rows
    places = [table.where(row) for table in tables for row in range(len(table))]
    assert places == [f"line {2 + 2 * at}" for at in range(500)]


def test_a_late_fraction_and_a_late_ragged_line_are_seen(saved):
    zeros = "a,b\n" + "0,0\n" * 30_000
    assert open_table(saved(zeros + "0,0.7\n")).numbers("b")[-1] == 0.7
    with pytest.raises(InputError, match="line 30002"):
        open_table(saved(zeros + "0\n0,0\n"))


@settings(max_examples=60)
@given(
    st.lists(st.tuples(*[st.text('ab1,;" \n', max_size=4)] * 2), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_the_csv_module_writes_reads_back(tmp_path, rows, sep, end):
    rows = [(str(at), *cells) for at, cells in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator=end).writerows([("id", "x", "y"), *rows])
    (tmp_path / "t.csv").write_bytes(text.getvalue().encode())
    assert open_table(tmp_path / "t.csv").to_polars().fill_null("").rows() == rows


@settings(max_examples=150)
@given(st.lists(st.sampled_from(["a", "1", ",", ",", '"', " ", "\n", "\r\n", "a,b\n", '"a",']), max_size=10))
def test_polars_and_the_csv_module_agree_on_any_text(tmp_path, parts):
    (tmp_path / "t.csv").write_bytes(("x,y\n" + "1,2\n" * 12 + "".join(parts)).encode())

    def outcome():
        try:
            table = open_table(tmp_path / "t.csv")
        except InputError as error:
            return str(error)
        return table.to_polars().fill_null("").rows(), [table.where(row) for row in range(len(table))]

    quick = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DelimitedRows, "_parse_quickly", lambda self, block: None)
        assert quick == outcome()


def test_too_many_columns_and_too_long_a_line_are_refused(saved, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 3)
    with pytest.raises(InputError, match="4 columns; the limit is 3"):
        open_table(saved("a,b,c,d\n1,2,3,4\n"))
    with pytest.raises(InputError, match="line longer than the limit of 16 MiB"):
        open_table(saved(b"a" * (17 << 20)))


def test_a_mistyped_option_is_a_type_error_and_a_bad_value_names_its_keyword():
    with pytest.raises(TypeError, match="'decimals'"):
        open_table({}, decimals=",")
    for reading in ({"sep": "ab"}, {"decimal": ";"}, {"encoding": "rot13"}, {"skip_footer": -1}):
        with pytest.raises(InputError, match=f"{next(iter(reading))}= must"):
            open_table({}, **reading)


def test_a_stray_null_near_the_end_does_not_make_a_text_file_binary(saved):
    assert len(open_table(saved("x,note\n" + "1,a\n" * 200 + "2,a\0b\n"))) == 201


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_numbers_in_utf_16_need_no_byte_order_mark(saved, encoding):
    table = open_table(saved(('"y",s\n' + "1,0.123456\n" * 200).encode(encoding)))
    assert table.numbers("s").tolist() == [0.123456] * 200
