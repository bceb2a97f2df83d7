import numpy as np
import pytest

from minrisk._core.errors import InputError
from minrisk._tables import batches, open_table


def numbers(*cells, lenient=False, **reading):
    return open_table({"x": list(cells)}, **reading).numbers("x", lenient=lenient).tolist()


@pytest.mark.parametrize(
    ("text", "value"),
    {
        " 0.5 ": 0.5,
        "0,5": 0.5,
        "0,125": 0.125,
        "1.234": 1.234,
        "1,5e-3": 0.0015,
        "7%": 0.07,
        "12,3 %": 0.123,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "1,234,567": 1234567,
        "1.234.567": 1234567,
        "12,34,567": 1234567,
        "1\u202f234,5": 1234.5,
        "1'234.5": 1234.5,
        "-$1,200.50": -1200.5,
        "12,50 €": 12.5,
        "($3.5)": -3.5,
        "\u22122": -2,
        "\uff11\uff12": 12,
        "TRUE": 1,
        "false": 0,
        "-Inf": -np.inf,
    }.items(),
)
def test_a_written_number_is_exactly_its_value(text, value):
    assert numbers(text) == [value]


@pytest.mark.parametrize("text", ["", " ", "NA", "n/a", "NaN", "null", "None", "#N/A", "-", "?", None])
def test_the_spellings_of_missing_are_nan(text):
    assert np.isnan(numbers("1", text)[1])


@pytest.mark.parametrize(
    "text", ["high", "1,2,3", "1.2.3", "1 2", "0x10", "1_0", "2024-01-02", "<0.1", "5%%"]
)
def test_other_text_is_an_error_unless_lenient(text):
    with pytest.raises(InputError, match="2 values that are not numbers, first on row 1"):
        numbers("1", text, text)
    assert np.isnan(numbers("1", text, lenient=True)[1])


@pytest.mark.parametrize("cells", [["1,234", "7"], ["1,234", "0.5", "0,5"], ["1.234", "0.5", "0,5"]])
def test_a_value_with_two_meanings_is_an_error_even_when_lenient(cells):
    with pytest.raises(InputError, match=r"row 0, which may mean(.|\n)*decimal="):
        numbers(*cells, lenient=True)


def test_the_option_or_the_column_settles_a_value_with_two_meanings():
    assert numbers("1,234", decimal=".") == numbers("1.234", decimal=",") == [1234]
    assert numbers("1,234", decimal=",") == [1.234]
    assert numbers("1,234", "0,5", "2.000") == [1.234, 0.5, 2000]
    assert numbers("1,234", "0.5") == [1234, 0.5]


def test_a_given_mark_is_not_overruled():
    with pytest.raises(InputError, match="not a number"):
        numbers("0.5", decimal=",")


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("p;x\n0,5;1.234\n", 1234),
        ("p;x\n0.5;1.234\n", 1.234),
        ('p,x\n0.5,"1,234"\n', 1234),
        ("p,x\n1,1.234\n", 1.234),
    ],
)
def test_the_other_columns_settle_a_value_with_two_meanings(saved, content, value):
    assert open_table(saved(content)).numbers("x").tolist() == [value]


@pytest.mark.parametrize("content", ["p;x\n1;1.234\n", 'p,x\n1,"1,234"\n', 'tags,x\n"1,2",1.234\n'])
def test_a_file_that_does_not_settle_it_is_refused(saved, content):
    with pytest.raises(InputError, match="line 2, which may mean"):
        open_table(saved(content)).numbers("x")


def test_a_mark_shown_in_one_batch_holds_in_the_next(saved, small_blocks):
    tables = list(batches(saved("id\tx\n1\t0,5\n" + "1\t1.000\n" * 500)))
    assert len(tables) > 2
    assert np.concatenate([table.numbers("x") for table in tables]).tolist() == [0.5] + [1000] * 500


@pytest.mark.parametrize("first", ["1.000", "1.000\n1\t0.5"])
def test_a_batch_that_contradicts_earlier_ones_is_refused(saved, small_blocks, first):
    path = saved(f"id\tx\n1\t{first}\n" + "1\t7\n" * 500 + "1\t0,5\n")
    with pytest.raises(InputError, match="decimal="):
        [table.numbers("x") for table in batches(path)]
