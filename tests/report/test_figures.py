"""Figures are written to the digits that the data supports, and only under costs that somebody gave."""

import json
import re

import pytest

import minrisk
from minrisk._core.estimate import Estimate, number, percent
from tests.simulated import answers, raw, scored


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((830_066, 668_400, 991_733), "830,000 (95%: 670,000 to 990,000)"),
        ((0.5771, 0.5552, 0.5993), "0.577 (95%: 0.555 to 0.599)"),
        ((0.3, 0.3 - 2e-9, 0.3 + 2e-9), "0.3 (95%: 0.3 to 0.3)"),
        ((-0.0001, -0.2, 0.2), "0.00 (95%: -0.20 to 0.20)"),
        ((5.771e-21, 5.552e-21, 5.993e-21), "5.77e-21 (95%: 5.55e-21 to 5.99e-21)"),
        ((5.771e40, 5.552e40, 5.993e40), "5.77e+40 (95%: 5.55e+40 to 5.99e+40)"),
        ((12345.6,), "12,346"),
    ],
)
def test_an_estimate_is_written_to_the_second_digit_of_its_width(figures, text):
    assert str(Estimate(*figures)) == text


def test_other_figures_are_rounded_but_never_to_none_or_all():
    assert [number(9999.7), number(1234.5, 3), number(0.012345, 2)] == ["10,000", "1,230", "0.012"]
    shares = [0, 0.0004, 0.0996, 0.354, 0.996, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "under 0.1%", "10%", "35%", "99.6%", "over 99.9%", "100%"]


def test_a_constant_cost_is_written_as_it_was_given(data):
    fit = minrisk.fit(data / "rain_validation.csv", label="rain", score="full", costs="fp=1,fn=10,reject=0.3")
    assert re.search(r"best constant action +0\.3 ", str(fit))


def test_youden_on_the_marker_leads_with_itself_held_out(cli, data):
    command = ["fit", data / "suicide.csv", "--label suicide --score dsi --maximize youden"]
    found = cli(*command, "--json --out p.json").json
    youden = found["metrics"]["youden"]
    assert found["details"]["maximized"]["fitted"] == pytest.approx(32 / 36 + 428 / 496 - 1)
    assert youden["low"] < youden["mean"] < found["details"]["maximized"]["fitted"] < youden["high"] <= 1
    assert found["cost"]["held_out"]["mean"] > 0 < len(found["baselines"])
    assert cli(*command).out.splitlines()[3].startswith("Expected youden on new rows: 0.")
    judged = cli("evaluate p.json", data / "suicide.csv", "--json").json
    assert judged["metrics"]["youden"]["mean"] == pytest.approx(32 / 36 + 428 / 496 - 1)
    assert "Cost on these rows" in cli("evaluate p.json", data / "suicide.csv", "--cost fp=1,fn=9").out


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["fit", "cascade", "train", "route"])
def test_with_no_costs_given_no_summary_or_page_speaks_of_them(verb, tmp_path):
    table = {"train": raw(1500), "route": answers(600)}.get(verb, scored(600))
    if verb == "train":
        result = minrisk.train(table, label="y", model={"a": "age", "b": "*"}, maximize="f1")
    elif verb == "route":
        prices = {"small": 1, "large": 5}
        result = minrisk.route(table, prices=prices, maximize="accuracy", require="spend<=3", test=table)
    else:
        more = {"then": {"b": 0.1}, "require": "ask_rate<=0.3"} if verb == "cascade" else {}
        result = minrisk.fit(table, label="y", score="a", maximize="f1", test=table, **more)
    judged = minrisk.evaluate(minrisk.load(json.loads(json.dumps(result.policy.to_dict()))), table)
    for each in (result, judged):
        each.report(tmp_path / "page.html")
        page = re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", (tmp_path / "page.html").read_text())
        assert not re.findall(r"(?i).{20}(?:cost|cheap|saving).{20}", f"{each} {page}")
    assert "on the test rows" in str(result)


def test_with_costs_a_maximised_metric_still_leads():
    lines = str(minrisk.fit(scored(600), label="y", score="a", maximize="f1", costs="fp=1,fn=5")).splitlines()
    assert lines[3].startswith("Expected f1 on new rows")
    assert any(line.startswith("  Expected cost on new rows") for line in lines)
