"""What the charts draw, against published figures and brute force; and the files that they are saved as."""

import json
import re
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

import minrisk
from minrisk._report import drawing
from minrisk._report.charts.names import short_names
from tests.simulated import answers, classes, in_segments, in_time, raw, scored

ROWS, COSTS = scored(600), "fp=1,fn=5"
ON_Y = {"label": "y", "costs": COSTS}
LONG = [f"gradient_boosting_tuned_on_every_weather_station_in_the_year_2024_v{n}" for n in (1, 2)]
NAMED = ROWS | dict(zip(LONG, (ROWS["a"], ROWS["b"]), strict=True))
LOANS = {"label": "default", "score": "risk", "costs": "fn=0.75*credit_line,fp=lost_profit,reject=30"}


def nodes(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(item)


def tables(chart, *fields):
    """Return the chart's tables that have all these fields, in the order in which they are drawn."""
    spec = chart.to_dict()
    found = (spec["datasets"][node["data"]["name"]] for node in nodes(spec) if "data" in node)
    return [rows for rows in found if rows and {*fields} <= rows[0].keys()]


def colours(chart):
    scales = (
        node["color"].get("scale", {})
        for node in nodes(chart.to_dict())
        if isinstance(node.get("color"), dict)
    )
    return {
        re.split("[: ]", name)[0]: x for s in scales for name, x in zip(s["domain"], s["range"], strict=True)
    }


def words(result, name):
    picture = ElementTree.fromstring(drawing.as_svg(result._chart(name)()))
    return [" ".join(each.itertext()) for each in picture.findall(".//{*}text")]


def optima(chart):
    """Return (model, mark) -> (x, cost, accuracy)."""
    marks = [row for rows in tables(chart, "mark") for row in rows]
    pairs = zip(marks[: len(marks) // 2], marks[len(marks) // 2 :], strict=True)
    return {(a["model"], a["mark"]): (a["x"], a["y"], b["y"]) for a, b in pairs}


def least_cost(y, score, miss=5):
    return min(np.where(score >= cut, 1 - y, miss * y).mean() for cut in [*score, np.inf])


@pytest.fixture(scope="module")
def selection():
    return minrisk.select(ROWS, **ON_Y, score=["a", "b"])


def test_the_rain_models_optima_are_the_known_ones(data):
    found = minrisk.select(
        data / "rain_validation.csv", label="rain", score=["simple", "full"], costs="fp=1,fn=10"
    )
    marks = optima(found.chart("thresholds"))
    assert [marks[name, "cheapest"][1] for name in ("simple", "full")] == pytest.approx(
        [7357 / 11284, 5121 / 11284]
    )
    assert [marks[name, "most accurate"][2] for name in ("simple", "full")] == pytest.approx(
        [0.834544, 0.853066], abs=1e-6
    )


def test_each_point_of_the_overlay_is_what_its_threshold_gives(selection):
    cost, accuracy = (
        rows for rows in tables(selection.chart("thresholds"), "model") if "mark" not in rows[0]
    )
    assert len(cost) > 100
    for dear, right in zip(cost, accuracy, strict=True):
        flagged = ROWS[dear["model"]] >= dear["x"]
        assert dear["y"] == pytest.approx(np.where(flagged, 1 - ROWS["y"], 5 * ROWS["y"]).mean())
        assert right["y"] == pytest.approx((flagged == ROWS["y"]).mean())


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
def test_scores_on_different_scales_go_by_the_share_flagged_and_fees_are_said(sign):
    table, falling = ROWS | {"b": sign * 400 * ROWS["b"]}, ["b"] * (sign < 0)
    found = minrisk.select(table, **ON_Y, score=["a", "b"], prices={"b": 0.1}, lower_is_positive=falling)
    flagged, cost, _ = optima(found.chart("thresholds"))["b (fee 0.1)", "cheapest"]
    assert cost == pytest.approx(least_cost(ROWS["y"], ROWS["b"]) + 0.1)
    top = np.argsort(-ROWS["b"])[: round(600 * flagged)]
    assert (5 * ROWS["y"].sum() + (1 - 6 * ROWS["y"][top]).sum()) / 600 + 0.1 == pytest.approx(cost)
    assert {"share of rows flagged", "cost per row, with fees"} <= {*words(found, "thresholds")}


def test_training_overlays_its_scores_out_of_fold():
    found = minrisk.train(raw(600), **ON_Y, model={"weak": "age", "all": "*"})
    seen, marks = found.predictions("out_of_fold"), optima(found.chart("thresholds"))
    y = (seen["y"] == "yes").to_numpy() * 1
    for name in ("weak", "all"):
        assert marks[name, "cheapest"][1] == pytest.approx(least_cost(y, seen[name].to_numpy()))


@pytest.mark.slow
def test_a_model_keeps_its_colour_whatever_its_rank_and_order(selection):
    curves = minrisk.curves(ROWS, label="y", score=["b", "a"])
    trained = minrisk.train(raw(400), **ON_Y, model={"a": "*", "b": "age"})
    charts = [selection.chart(name) for name in ("ranking", "thresholds", "cost")]
    charts += [curves.chart(name) for name in ("roc", "precision_recall", "cost", "decision")]
    for chart in [*charts, trained.chart("thresholds")]:
        assert colours(chart) == {"a": drawing.BLUE, "b": drawing.VERMILION}


def test_the_roc_curve_gives_the_published_area_and_youdens_cut(data):
    found = minrisk.curves(data / "suicide.csv", label="suicide", score="dsi")
    ((dot,),) = (rows for rows in tables(found.chart("roc"), "model") if len(rows) == 1)
    assert dot == {
        "model": "dsi: AUC 0.924, cut 1.5",
        "x": pytest.approx(68 / 496),
        "y": pytest.approx(32 / 36),
    }
    assert "A dot is Youden's cut." in words(found, "roc")


@pytest.mark.parametrize(
    "costs", [COSTS, "fp=2,fn=8,tn=1,tp=3", {"1": {"go": 5, "stop": 0}, "0": {"go": 0, "stop": 1}}]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_with_costs_the_roc_curve_marks_the_cheapest_cut(costs, sign):
    found = minrisk.curves(label=ROWS["y"], score=sign * ROWS["a"], costs=costs, lower_is_positive=sign < 0)
    fpr, recall, _ = roc_curve(y := ROWS["y"], ROWS["a"])
    best, cut = np.argmin(fpr * (1 - y).sum() + 5 * (1 - recall) * y.sum()), found.cuts["score"]
    assert (cut.fpr, cut.recall, found.cost_ratio) == pytest.approx((fpr[best], recall[best], 5))
    assert (ROWS["a"][y == 1] >= sign * cut.threshold).mean() == pytest.approx(cut.recall)


@pytest.mark.parametrize("costs", ["fp=1,fn=loss", "fp=1,fn=5,reject=0.2", "fp=0,fn=5"])
def test_curves_refuses_costs_that_choose_no_single_cut(costs):
    with pytest.raises(minrisk.InputError, match="costs="):
        minrisk.curves(ROWS, label="y", score="a", costs=costs)


def test_a_fits_roc_curve_marks_its_own_cuts():
    fit = minrisk.fit(ROWS, label="y", score="a", costs="fp=1,fn=5,reject=0.4")
    dots = tables(fit.chart("roc"), "model")[-1]
    y, a = ROWS["y"], ROWS["a"]
    expected = [[(a[y == side] >= cut).mean() for side in (0, 1)] for cut in fit.policy.cuts["a"]]
    np.testing.assert_allclose([[dot["x"], dot["y"]] for dot in dots], expected)
    assert f"AUC {roc_auc_score(y, a):.3f}" in dots[0]["model"]


def test_rows_of_one_outcome_have_no_roc_curve():
    fit = minrisk.fit(label=[1] * 9, score=np.arange(9) / 9, costs=COSTS)
    assert fit.charts == ("cost", "scores")


@pytest.mark.parametrize("sign", [1, -1])
def test_a_cut_that_flags_every_row_does_not_give_away_a_rows_score(sign):
    score = sign * (1 - ROWS["a"])  # worse than chance, so the best F2 flags every row too
    found = minrisk.curves(label=ROWS["y"], score=score, costs="fp=1,fn=1000", lower_is_positive=sign < 0)
    said = " ".join([str(found), *words(found, "roc"), found._chart("roc")().description])
    assert (found.cuts["score"].fpr, found.cuts["score"].recall) == (1, 1)
    assert not any(repr(x) in said for x in score.tolist())
    assert re.search("score +every row +1.000 +0.000", said)


def test_the_overlay_says_that_its_marks_may_break_a_requirement(selection):
    found = minrisk.select(ROWS, **ON_Y, score=["a", "b"], require="recall>=0.999")
    cut, *_ = optima(found.chart("thresholds"))["a", "cheapest"]
    assert (ROWS["a"][ROWS["y"] == 1] >= cut).mean() < 0.999
    assert "need not meet recall>=0.999" in " ".join(words(found, "thresholds"))
    assert "need not" not in selection._chart("thresholds")().description


def test_a_fits_cost_chart_says_what_its_optima_and_its_shading_are_not():
    bound = minrisk.fit(ROWS, **ON_Y, score="a", require="recall>=0.999")
    assert "need not meet recall>=0.999" in " ".join(words(bound, "cost"))
    plain, band = (
        minrisk.fit(ROWS, label="y", score="a", costs=costs)._chart("cost")().description
        for costs in (COSTS, f"{COSTS},reject=0.3")
    )
    assert not re.search("need not|not this curve", plain)
    assert "not this curve's" in band


@pytest.mark.parametrize("sign", [1, -1])
def test_evenly_spread_rounded_scores_draw_no_comb(sign):
    score = np.tile(np.arange(99) / 100, 20)
    fit = minrisk.fit(label=np.arange(1980) // 990, score=score, costs=COSTS, lower_is_positive=sign < 0)
    bars = [bar for bar in tables(fit.chart("scores"), "outcome")[0] if bar["share"] > 0]
    assert [bar["share"] for bar in bars] == pytest.approx([3 / 99] * 33)
    assert sorted((bar["x"] + bar["stop"]) / 2 for bar in bars)[1:] == pytest.approx(
        np.arange(4, 99, 3) / 100
    )


def test_a_rare_flag_has_a_line_from_0_to_1():
    table = ROWS | {"flag": (np.arange(600) % 150 == 0) * 1}
    found = minrisk.train(table, **ON_Y, model={"m": ["a", "flag"]}, learner="linear")
    lines = [[point["value"] for point in line] for line in tables(found.chart("columns"), "adds")]
    assert pytest.approx([0, 1]) in lines


def test_a_line_with_a_band_has_a_solid_swatch():
    found = minrisk.monitor(minrisk.solve(ROWS, **ON_Y, score="a"), in_time(5, 100), time="t", period=1)
    picture = ElementTree.fromstring(drawing.as_svg(found._chart("cost")()))
    (swatch,) = (g[0] for g in picture.findall(".//{*}g") if "role-legend-symbol" in g.get("class", ""))
    assert float(swatch.get("opacity", 1)) == 1


def test_random_routing_is_not_said_to_answer_for_nothing():
    found = minrisk.route(answers(100), prices={"small": 0.5, "large": 0.9}, costs="error=1,reject=0.01")
    assert (found.spend, found.chain) == (0, ())
    assert "Random" not in found._chart("frontier")().description
    assert re.search(r"no model \(the policy\) +0 +0% +-", str(found))


def test_each_marker_has_an_axis_of_its_own(data):
    found = minrisk.curves(
        data / "asah.csv", label="outcome", positive="Poor", score=["s100b", "ndka", "wfns"]
    )
    chart = found.chart("thresholds")
    for plot, rows in zip(chart.to_dict()["concat"], tables(chart, "metric"), strict=True):
        assert np.ptp([row["x"] for row in rows]) > 0.6 * np.ptp(plot["encoding"]["x"]["scale"]["domain"])
    assert "are not probabilities" in " ".join(str(found).split())


def test_the_decision_curve_has_a_useful_range_and_names_the_scores_left_out():
    rare = scored(5000, share=0.02, gaps=(1, 1))
    found = minrisk.curves(rare | {"b": 9 * rare["b"] - 1}, label="y", score=["a", "b"])
    across = next(
        node["x"] for node in nodes(found.chart("decision").to_dict()) if "x" in node and "y" in node
    )
    assert 0.05 < across["scale"]["domain"][1] <= 0.2
    assert '"b" is not a probability' in " ".join(words(found, "decision"))


def test_a_cascades_charts_say_that_they_add_the_fee_and_where_the_colours_stop():
    fit = minrisk.fit(ROWS, **ON_Y, score="a", then={"b": 0.1})
    assert 'fee on every row: 0.1 for "b"' in " ".join(words(fit, "cost"))
    costs = [cell["cost"] for cell in tables(fit.chart("heat_map"), "cost")[0]]
    top, said = np.quantile(costs, 0.4), words(fit, "heat_map")
    assert f"stop at {top:.3g}, though costs reach {max(costs):.3g}" in " ".join(said)
    assert f"{top:.3g}+" in said


@pytest.mark.parametrize(
    "names",
    [
        LONG,
        [f"{name}_{LONG[0]}" for name in LONG],
        ["x" * 40, "x" * 41, "x" * 42],
        ["得点" * 30 + n for n in "12"],
    ],
)
def test_long_names_stay_apart_wherever_they_differ(names):
    short = list(short_names(names).values())
    assert len({*short}) == len(names)
    assert max(map(len, short)) <= 27


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verb", "options", "charts"),
    [
        ("select", {"score": LONG, "costs": COSTS}, ["ranking", "thresholds", "cost"]),
        ("curves", {"score": LONG}, ["roc", "decision", "thresholds"]),
        ("fit", {"score": LONG[0], "then": {LONG[1]: 0.1}, "costs": COSTS}, ["cost", "band"]),
    ],
)
def test_names_that_differ_only_at_the_end_are_drawn_so(verb, options, charts):
    found = getattr(minrisk, verb)(NAMED, label="y", **options)
    for name in charts:
        assert {*re.findall(r"24_v(\d)", " ".join(words(found, name)))} == {"1", "2"}


@pytest.mark.slow
def test_the_route_table_marks_the_policy_and_no_two_labels_meet():
    names = [f"model_number_{n}" for n in range(5)]
    log = answers(500, skills=(0.5, 0.55, 0.6, 2.4, 2.5), names=names)
    found = minrisk.route(log, prices=dict(zip(names, (0.010, 0.011, 0.012, 0.1, 0.102), strict=True)))
    (table,) = (each for each in found._document.sections if each.title.startswith("Spend against"))
    ((chain, spend, accuracy, _),) = (row for row in table.rows if row[0].endswith("(the policy)"))
    assert chain.startswith(" > ".join(found.policy._rule.stage_names))
    assert float(spend) + 1 - float(accuracy[:-1]) / 100 == pytest.approx(found.cost.fitted.mean, abs=0.002)
    boxes = []
    for text in ElementTree.fromstring(drawing.as_svg(found._chart("frontier")())).findall(".//{*}text"):
        if text.text in [*names, "the policy"] and "stroke" not in text.attrib:
            x, y = map(float, re.findall(r"-?[\d.]+", text.get("transform")))
            width = 6.2 * len(text.text)
            boxes.append(
                (x - width * {"start": 0, "middle": 0.5, "end": 1}[text.get("text-anchor")], width, y)
            )
    assert len(boxes) == 6
    for at, (x, width, y) in enumerate(boxes):
        assert all(abs(y - v) >= 12 or x + width <= u or u + size <= x for u, size, v in boxes[:at])


def cells_of(fit, plot=0):
    """Return (column, row) -> action -> its share of the cell."""
    found = {}
    for piece in tables(fit.chart("actions"), "action")[plot]:
        cell = found.setdefault((int(piece["x"]), int(piece["y"])), {})
        cell[piece["action"].split()[0]] = (piece["x2"] - piece["x"]) * (piece["y2"] - piece["y"])
    return found


@pytest.mark.parametrize("sign", [1, -1])
def test_the_actions_chart_draws_the_boundary_that_the_costs_give(sign):
    rows = scored(4000)
    rows["a"] = sign * np.log(rows["a"] / (1 - rows["a"]))
    fit = minrisk.fit(rows, label="y", score="a", costs="fp=1,fn=loss", lower_is_positive=sign < 0)
    cells, encoding = cells_of(fit), fit.chart("actions").to_dict()["encoding"]
    x, y = (
        {
            at: float(v)
            for at, v in zip(a["values"], json.loads(a["labelExpr"].partition("[indexof")[0]), strict=True)
        }
        for a in (encoding[c]["axis"] for c in "xy")
    )
    checked = []
    for (column, score), (row, loss) in ((a, b) for a in x.items() for b in y.items()):
        gain = sign * score + np.log(loss)  # the log of a miss's expected cost over a false alarm's
        if abs(gain) > 0.2:
            toward = column - ((gain > 0) != (sign > 0)), row - (gain < 0)
            checked.append(cells[toward] == {"positive" if gain > 0 else "negative": 1})
    assert len(checked) > 15
    assert all(checked)


def test_the_actions_chart_holds_no_row():
    rows = scored(150)
    rows["a"][0], rows["loss"][0] = 0.987654, 123456.0
    fit = minrisk.fit(rows, label="y", score="a", costs="fp=w,fn=loss")
    numbers = {float(x) for x in re.findall(r"\d+\.?\d*", json.dumps(fit.chart("actions").to_dict()))}
    assert not numbers & {*rows["a"], *rows["loss"], *rows["w"]}
    assert 0 < len(cells_of(fit)) <= 150 / 5
    few = minrisk.fit(
        {name: x[:4] for name, x in rows.items()} | {"y": [0, 1, 0, 1]},
        label="y",
        score="a",
        costs="fp=1,fn=loss",
    )
    assert tables(few.chart("actions"), "action") == []
    assert words(few, "actions")


def test_of_several_amounts_those_that_tell_most_are_drawn():
    rows = scored(2000) | {"fee": np.random.default_rng(1).uniform(1, 1.01, 2000)}
    fit = minrisk.fit(rows, label="y", score="a", costs="fp=fee*w,fn=loss")
    assert {'"w" (by rank)', '"loss" (by rank)'} <= {*words(fit, "actions")}
    assert 'Not drawn: "fee".' in fit._chart("actions")().description


def test_an_amount_that_never_varies_is_not_drawn():
    fit = minrisk.fit(ROWS | {"fee": np.ones(600)}, label="y", score="a", costs="fp=fee,fn=loss")
    assert len(tables(fit.chart("actions"), "action")) == 1
    assert '"loss" (by rank)' in words(fit, "actions")
    assert not re.search("fee|other amounts", fit._chart("actions")().description)


@pytest.mark.parametrize("kind", ["segments", "classes"])
def test_other_rules_by_row_have_the_picture_too(kind):
    if kind == "segments":
        fit = minrisk.fit(
            in_segments(900), label="y", score="a", costs="fp=1,fn=loss", segment="s", per_segment=True
        )
    else:
        fit = minrisk.fit(
            classes(900) | {"loss": scored(900)["loss"]}, label="y", proba="p_*", costs="error=loss,reject=2"
        )
    drawn = {action for cell in cells_of(fit).values() for action in cell}
    assert drawn == {action for action, share in fit.shares.items() if share}


def test_the_actions_chart_says_when_it_is_of_an_engines_sample(monkeypatch):
    monkeypatch.setattr("minrisk._inputs.engines.source.MOST_ROWS", 30_000)
    monkeypatch.setattr("minrisk._inputs.engines.source._SAMPLE", 5000)
    fit = minrisk.fit(pl.LazyFrame(scored(40_000)), label="y", score="a", costs="fp=1,fn=loss")
    assert re.search(r"On [45],\d{3} of the 40,000 rows", " ".join(words(fit, "actions")))


def test_a_larger_team_saves_what_the_next_loans_by_saving_do(data):
    fit = minrisk.fit(
        data / "loans_validation.csv", **LOANS, require="reject_rate<=0.1", volume=5000, unit="BRL"
    )
    loans = pl.read_csv(data / "loans_validation.csv")
    risk, line, profit = (loans[name].to_numpy() for name in ("risk", "credit_line", "lost_profit"))
    savings = np.sort(np.minimum(risk * 0.75 * line, (1 - risk) * profit) - 30)[::-1]
    (section,) = (each for each in fit._document.sections if "larger team" in each.title)
    assert (section.title[-14:], section.header[2]) == ("per 5,000 rows", "saving (BRL)")
    for row, cap in zip(section.rows, (0.15, 0.2, (savings > 0).mean()), strict=True):
        added = savings[int(0.1 * len(risk)) : int(cap * len(risk))]
        expected = 100 * cap, 5000 * (cap - 0.1), 5000 * added.sum() / len(risk), added.mean()
        assert [float(re.sub("[%,]", "", cell)) for cell in row] == pytest.approx(expected, rel=0.03)


def test_a_cap_with_room_to_spare_offers_no_larger_team():
    fit = minrisk.fit(ROWS, label="y", score="a", costs="fp=1,fn=loss,reject=0.7", require="reject_rate<=0.9")
    assert "larger team" not in str(fit)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "inches", "pixels"),
    [
        ("3.5x2.5in", (3.5, 2.5), (1050, 750)),
        ("85 x 60 mm", (85 / 25.4, 60 / 25.4), (1004, 709)),
        ("800x500px", (800 / 96, 500 / 96), (800, 500)),
        ((7, 3), (7, 3), (2100, 900)),
    ],
)
def test_a_stacked_chart_is_saved_at_the_size_asked_for_with_readable_text(
    selection, tmp_path, size, inches, pixels
):
    png, pdf, svg = (tmp_path / f"chart.{suffix}" for suffix in ("png", "pdf", "svg"))
    for path in (png, pdf, svg):
        selection.chart("thresholds", path, size=size)
    assert struct.unpack(">II", png.read_bytes()[16:24]) == pixels
    points = re.search(rb"/MediaBox \[0 0 (\S+) (\S+)\]", pdf.read_bytes()).groups()
    assert [float(x) / 72 for x in points] == pytest.approx(inches, abs=1e-3)
    picture = ElementTree.parse(svg).getroot()
    per_inch = {"in": 1, "mm": 25.4, "px": 96}[picture.get("width")[-2:]]
    assert [float(picture.get(x)[:-2]) / per_inch for x in ("width", "height")] == pytest.approx(inches)
    left, top, width, height = map(float, picture.get("viewBox").split())
    assert all(-0.02 < margin <= 0 for margin in (left / width, top / height))  # the chart fills the sheet
    assert (
        6.9
        < min(map(float, re.findall(r'font-size="([\d.]+)px', svg.read_text()))) * 72 * inches[0] / width
        < 12
    )


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize(
    "size",
    ["big", "3.5in", "3x2ft", "3inx2mm", "0x2in", "-3x2in", "85x60in", "3.5x2.5px", "800.5x500px",
     (3,), (3, "2"), (3, np.nan), (True, 2), 5, "1x1in"],
)  # fmt: skip
def test_a_bad_size_is_refused_and_nothing_is_written(selection, tmp_path, size):
    with pytest.raises(minrisk.InputError, match=r"3\.5x2\.5in|is enough"):
        selection.chart("thresholds", tmp_path / "chart.pdf", size=size)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_size_that_an_error_offers_is_enough(selection, tmp_path):
    with pytest.raises(minrisk.InputError, match="too small") as caught:
        selection.chart("thresholds", tmp_path / "chart.svg", size="3x1in")
    selection.chart("thresholds", tmp_path / "chart.svg", size=str(caught.value).split()[-3])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["select", "cascade", "classes", "train", "segments"])
def test_on_a_phone_no_text_is_under_11_pixels(kind):
    """A phone of 375 pixels leaves a picture 330."""
    if kind == "select":
        found = minrisk.select(NAMED, **ON_Y, score=LONG, unit="thousands of Australian dollars")
    elif kind == "cascade":
        found = minrisk.fit(NAMED, **ON_Y, score=LONG[0], then={LONG[1]: 0.1})
    elif kind == "classes":
        found = minrisk.fit(classes(300), label="y", proba="p_*", costs="error=1,reject=0.2")
    elif kind == "train":
        found = minrisk.train(raw(400), **ON_Y, model={"m": "*"})
    else:
        found = minrisk.fit(in_segments(400), label="y", score="a", costs="fp=1,fn=loss", segment="s")
    for name in found.charts:
        svg = drawing.as_svg(found._chart(name)())
        zoom = min(1, 330 / float(ElementTree.fromstring(svg).get("width")))
        assert zoom * min(map(float, re.findall(r'font-size="([\d.]+)px', svg))) >= 11, name


def test_no_chart_names_a_colour_of_its_own():
    """The page's dark mode can recolour only those that it knows."""
    for path in Path(drawing.__file__).with_name("charts").rglob("*.py"):
        assert not re.findall(
            r'"#[0-9a-f]{3,8}"|(?:color|stroke|fill|scheme)="|"(?:white|black)"', path.read_text()
        )
