import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from minrisk import InputError
from minrisk._core.between import cut_between
from minrisk._core.expression import Expression, parse_amount, renamed, values_of

COLUMNS = {"x": 3.0, "two words": -0.5, 'a"b': 8.0}
LEAVES = [("x", 3.0), ("`two words`", -0.5), ('"a""b"', 8.0), ("2", 2.0), (".5e1", 5.0), ("-x", -3.0)]


def joined(parts):
    (left, a), sign, (right, b) = parts
    return f"({left} {sign}{right})", {"+": a + b, "-": a - b, "*": a * b, "/": a / b if b else math.nan}[
        sign
    ]


def value(amount, prefix=""):
    return float(values_of(amount, {prefix + name: np.float64(x) for name, x in COLUMNS.items()}))


@given(
    st.recursive(
        st.sampled_from(LEAVES), lambda p: st.tuples(p, st.sampled_from("+-*/"), p).map(joined), max_leaves=12
    )
)
def test_an_expression_has_the_value_that_it_was_built_with(built):
    amount = parse_amount(f"0*x + {built[0]}", "the cost")
    assert value(amount) == pytest.approx(built[1], nan_ok=True)
    assert value(renamed(amount, "m_"), "m_") == pytest.approx(built[1], nan_ok=True)


@pytest.mark.parametrize(("text", "expected"), [("1+2*x", 7), ("12/2/x", 2), ("9-2-x", 4), ("-x*-2", 6)])
def test_operators_bind_as_in_school(text, expected):
    assert value(parse_amount(text, "the cost")) == expected


@pytest.mark.slow
@settings(max_examples=1500)
@given(st.text("x1.e+-*/() \"'`_,;\\\0é", max_size=14) | st.text(max_size=8))
def test_any_text_is_parsed_or_refused_plainly(text):
    try:
        amount = parse_amount(text, "the cost fn")
    except InputError as error:
        amount = str(error)
    assert isinstance(amount, Expression) or (
        "the cost fn" in amount if isinstance(amount, str) else math.isfinite(amount)
    )


@pytest.mark.parametrize(
    "text",
    ["__import__('os')", "x**2", "x.y", "1/0", "nan", "1e999", "(" * 99 + "x" + ")" * 99, "x+" * 999 + "x"],
    ids=lambda t: t[:9],
)
def test_code_and_excess_are_refused(text):
    with pytest.raises(InputError):
        parse_amount(text, "the cost")


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True).map(
        sorted
    )
)
def test_a_cut_separates_any_two_scores(scores):
    assert scores[0] < cut_between(*scores) <= scores[1]


def test_a_cut_is_a_short_decimal_near_the_middle():
    assert cut_between(0.0794, 0.0811) == 0.08
