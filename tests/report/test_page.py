"""Every kind of page, in a real browser."""

import pickle
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import minrisk
from minrisk._core.estimate import percent
from tests.simulated import answers, classes, in_segments, in_time, raw, scored

TABLE = scored(2000)
ON_A = {"label": "y", "score": "a"}
HOSTILE = '</script><img src=x onerror="document.title=1"> a.b[0] {{7*7}}'
UNDRAWN = {"title": "", "description": "", "id": "", "is_wide": False, "svg": ""}
RESULTS = {
    "threshold": lambda: minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=5"),
    "capped": lambda: minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=5,reject=0.3", require="reject_rate<=0.1"),
    "hostile cascade": lambda: minrisk.fit(
        {"y": np.where(TABLE["y"], HOSTILE, "no"), HOSTILE: TABLE["a"], "b": TABLE["b"]},
        label="y", score=HOSTILE, positive=HOSTILE, then={"b": 0.1}, costs="fp=1,fn=5", unit=HOSTILE,
        title=HOSTILE,
    ),
    "one row": lambda: minrisk.fit(label=[1], score=[0.5], costs="fp=1,fn=5"),
    "classes": lambda: minrisk.fit(classes(500), label="y", proba="p_*", costs="error=1,reject=0.3"),
    "evaluate": lambda: minrisk.evaluate(minrisk.solve(TABLE, **ON_A, costs="fp=1,fn=5"), TABLE),
    "time": lambda: minrisk.fit(in_time(5, 200), **ON_A, costs="fp=1,fn=5", time="t", period=1),
    "segments": lambda: minrisk.fit(in_segments(600), **ON_A, costs="error=1", segment="s", per_segment=True),
    "monitor": lambda: minrisk.monitor(RESULTS["threshold"]().policy, in_time(10, 100), time="t"),
    "bayes": lambda: minrisk.bayes(TABLE, **ON_A, costs="fp=1,fn=loss"),
    "curves": lambda: minrisk.curves(TABLE | {HOSTILE: TABLE["b"]}, label="y", score=["a", HOSTILE]),
    "select": lambda: minrisk.select(TABLE, label="y", score=["a", "b"], costs="fp=1,fn=5"),
    "compare": lambda: minrisk.compare(TABLE, a="a", b="b"),
    "route": lambda: minrisk.route(answers(300), prices={"small": 0.01, "large": 0.1}),
    "train": lambda: minrisk.train(raw(600), label="y", model={"m": "*"}, costs="fp=1,fn=5"),
}  # fmt: skip


@pytest.fixture
def opened(browser, tmp_path):
    """Open a result's page, or the report.html that a command wrote, on a phone.

    It must raise no error and ask the network for nothing.
    """
    page, faults, path = (
        browser.new_page(viewport={"width": 375, "height": 700}),
        [],
        tmp_path / "report.html",
    )
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def show(result):
        if result:
            result.report(path)
        assert path.stat().st_size < 2_000_000
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


@pytest.mark.parametrize("kind", RESULTS)
def test_a_page_fits_a_phone_describes_its_charts_and_keeps_names_as_text(opened, kind, monkeypatch):
    monkeypatch.setattr("minrisk._fitting.what_if.work.MOST_REFITS", 12)
    page = opened(result := RESULTS[kind]())
    assert page.inner_text("h1").split() == repr(result).splitlines()[0].split()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    charts = page.locator("svg[role=img]").all()
    assert len(charts) == len({*result.charts} - {*result._document.off_page})
    assert all(len(page.inner_text("#" + chart.get_attribute("aria-describedby"))) > 20 for chart in charts)
    assert page.locator("img").count() == 0
    assert result._repr_html_().count("<img") == 0


BAND, BY_ROW = "--cost fp=1,fn=5,reject=0.3", "--cost fp=1,fn=0.75*loss,reject=0.5"
FIT, CAP = "fit rows.csv --label y --score a", "--require reject_rate<=0.1"
ROUTE = "route log.csv --price small=0.01 --price medium=0.03 --price large=0.1"
DEARER = '--price small=0.01 --price large=0.2 --require "spend<=0.03"'
FAMILIES = {
    "threshold": f"{FIT} --cost fp=1,fn=5 --weight w --prior 0.1 --volume 250 --unit EUR",
    "capped band": f"{FIT} {BAND} {CAP} --names negative=pass,reject=check --group g",
    "reviewer": f"{FIT} {BAND} --reviewer-accuracy 0.95 --method empirical",
    "guarantee": f"{FIT} --cost fp=1,fn=2 --require recall>=0.8 --guarantee 0.9",
    "aim": f"{FIT} --maximize precision --require recall>=0.8",
    "ladder": "fit rows.csv --label y --score low --lower-is-positive low --cost ladder.csv --names call=try",
    "cascade": f"{FIT} --then b --price b=0.2 --cost fp=1,fn=10",
    "by row": f"{FIT} {BY_ROW} {CAP} --reviewer-accuracy 0.9",
    "classes": "fit classes.csv --label y --proba p_* --cost error=1,reject=0.3",
    "matrix": "fit classes.csv --label y --proba p_* --cost [[0,1,4],[2,0,1],[3,1,0]]",
    "segments": "fit segments.csv --label y --score a --cost fp=1,fn=5 --segment s --per-segment "
    "--require gap(recall)<=0.05",
    "time": "fit time.csv --label y --score a --cost fp=1,fn=5 --time t --period 1",
    "chain": f"{ROUTE} --cost error=1,reject=0.4",
    "long chain": "route long.csv --price small=0.01*tokens --price large=0.1 --require spend<=0.04",
    "train": "train raw.csv --label y --model cheap=age --model full=* --price full=0.05 --cost fp=1,fn=5 "
    "--learner linear",
}


@pytest.fixture
def files(cli):
    """Write the tables that the families are fitted on, in the folder where commands run."""
    log, tokens = answers(300), np.random.default_rng(0).uniform(0.5, 1.5, 300)
    lines = [
        {"item": range(300), "model": name, "tokens": tokens * size}
        | {"correct": log[f"{name}_correct"], "confidence": log[f"{name}_conf"]}
        for name, size in (("small", 1), ("large", 2))
    ]
    tables = {
        "rows": scored(800) | {"g": np.arange(800) // 4, "low": 100 - 50 * scored(800)["a"]},
        "classes": classes(400),
        "segments": in_segments(600, shifts=0.5),
        "time": in_time(6, 150, shift=np.linspace(-2, 2, 6)),
        "log": log,
        "long": pl.concat(map(pl.DataFrame, lines)),
        "raw": {name: column.tolist() for name, column in raw(600).items()},
        "ladder": {"outcome": [0, 1], "visit": [2, 1], "wait": [0, 10], "call": [0.5, 4]},
    }
    for name, table in tables.items():
        pl.DataFrame(table).fill_nan(None).write_csv(f"{name}.csv")


def part(page, name):
    return page.text_content(f"[data-part={name}]")


def move(page, label, value):
    """Step a slider to a value with the keyboard."""
    slider = page.get_by_role("slider", name=label)
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max"))):
        if slider.get_attribute("aria-valuetext") != value:
            slider.press("ArrowRight")
    assert slider.get_attribute("aria-valuetext") == value


def figures(page):
    rows = page.locator("[data-part=figures] tbody tr").all_inner_texts()
    return {name: both for name, *both in (row.split("\t") for row in rows)}


def run_shown(page, cli, *more):
    """Do as the panel says: save any cost table, and run the command."""
    if table := part(page, "table"):
        Path(page.text_content("[data-part=file] h3").split()[-1]).write_text(table)
    return cli(shlex.split(part(page, "command"))[1:], *more)


def assert_offer_is_the_commands(page, cli):
    ran = run_shown(page, cli, "--json")
    if not part(page, "rule"):
        assert ran.code == 2
        assert ("No policy meets" in part(page, "verdict")) == ("no policy meets" in ran.err)
        return
    found, shown = ran.json, figures(page)
    assert re.sub(r" \([^)]* of rows\)", "", part(page, "rule")) == str(minrisk.load(found["policy"]))
    for action, share in found["shares"].items():
        assert shown[f'share of "{action}"'][1] == percent(share)
    for name, (_, cost) in shown.items():
        if volume := re.fullmatch(r"cost, .*per ([\d,]+) rows", name):
            expected = found["cost"]["fitted"]["mean"] * float(volume[1].replace(",", ""))
            assert float(cost.replace(",", "")) == pytest.approx(expected, rel=6e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_what_the_page_offers_is_what_its_command_gives(opened, cli, files, monkeypatch, family):
    monkeypatch.setattr("minrisk._report.summaries.what_if.affordable", lambda *_: 15)
    monkeypatch.setattr("minrisk._report.page._drawn", lambda *_: UNDRAWN)
    assert cli(FAMILIES[family], "--report report.html").code == 0
    page, seen = opened(None), set()
    for at, slider in enumerate(page.get_by_role("slider").all()):
        slider.press("Home" if at % 2 else "End")
        assert_offer_is_the_commands(page, cli)
        seen.add(part(page, "verdict"))
    assert any("A refit changes" in verdict for verdict in seen)

    before = part(page, "command")
    page.goto("about:blank")
    page.go_back()
    for slider in page.locator(".slider").all():  # whether the browser kept the sliders or reset them
        at, ends = slider.locator("input").input_value(), slider.locator(".ends span").all_inner_texts()
        value = slider.locator("b").inner_text()
        assert (value == ends[1].removeprefix("given: ")) == (
            at == slider.locator("input").get_attribute("value")
        )
    if part(page, "command") != before:
        assert_offer_is_the_commands(page, cli)


def test_the_saving_is_against_the_present_policy_at_the_moved_costs(opened, cli, files):
    """Both are priced here by hand. A reviewer's misses cost what a miss does."""
    fit = minrisk.fit("rows.csv", **ON_A, costs="fp=1,fn=5,reject=0.3", reviewer_accuracy=0.95, volume=500)
    move(page := opened(fit), "A miss (fn)", "10")
    refitted, rows = minrisk.load(run_shown(page, cli, "--json").json["policy"]), scored(800)

    def cost(policy):
        costs = {"negative": (0, 10), "reject": (0.3 + 0.05, 0.3 + 0.05 * 10), "positive": (1, 0)}
        return 500 * np.mean([costs[x][y] for x, y in zip(policy.decide(rows), rows["y"], strict=True)])

    assert list(map(float, figures(page)["cost, per 500 rows"])) == pytest.approx(
        [cost(fit.policy), cost(refitted)], abs=0.05
    )
    assert f"saves {cost(fit.policy) - cost(refitted):.3g} per 500 rows" in part(page, "verdict")
    page.get_by_role("button", name="Reset").click()
    assert (part(page, "rule"), "fn=5," in part(page, "command")) == (str(fit.policy), True)


def test_a_tighter_cap_is_dearer_and_says_why_and_one_that_cannot_be_met_says_so(opened, cli, files):
    page = opened(
        minrisk.fit("rows.csv", **ON_A, costs="fp=1,fn=5", require=["positive_rate<=0.3", "recall>=0.45"])
    )
    move(page, "recall at least", "0.9")
    assert part(page, "verdict").startswith("No policy meets positive_rate<=0.3 and recall>=0.9")
    assert (part(page, "rule"), run_shown(page, cli).code) == ("", 2)

    page = opened(minrisk.fit("rows.csv", **ON_A, costs="fp=1,fn=5,reject=0.3", require="reject_rate<=0.2"))
    move(page, "reject_rate at most", "0.1")
    assert re.search("costs .* more than the present policy.* breaks reject_rate<=0.1", part(page, "verdict"))


def test_in_time_the_panel_says_why_the_present_policys_figures_move(monkeypatch):
    monkeypatch.setattr("minrisk._report.summaries.what_if.affordable", lambda *_: 9)
    rows = in_time(6, 150, shift=np.linspace(-2, 2, 6))
    panel = minrisk.fit(rows, **ON_A, costs="fp=1,fn=5", time="t", period=1)._document.what_if()
    assert len({offer.figures[0][1] for offer in panel.offers.values()}) > 1
    assert "both policies are then judged on the rows as it weighs them" in panel.note


def test_a_dearer_model_breaks_the_present_policys_budget():
    prices = {"small": 0.01, "large": 0.1}
    found = minrisk.route(answers(400), prices=prices, require="spend<=0.03", maximize="accuracy")
    (offer,) = (x for x in found._document.what_if().offers.values() if x.amounts == DEARER)
    assert 0.01 + 0.2 * found.asked["large"] > 0.03
    assert offer.verdict.endswith("The present policy breaks spend<=0.03, so it cannot be kept.")


@pytest.mark.parametrize(
    ("options", "label", "value"),
    [
        ("--score full --cost fp=1,fn=10,reject=0.3 --require reject_rate<=0.1", "A miss (fn)", "20"),
        ("--score simple --then full --price full=0.2 --cost fp=1,fn=10", 'The price of "full"', "0.4"),
    ],
)
def test_on_the_rain_the_offer_is_the_commands(opened, cli, data, options, label, value):
    assert cli("fit", data / "rain_validation.csv", "--label rain", options, "--report report.html").code == 0
    move(page := opened(None), label, value)
    assert_offer_is_the_commands(page, cli)
    assert ('"full" (11% of rows)' if value == "0.4" else "between them decide reject") in part(page, "rule")


@pytest.mark.parametrize("why", ["in an engine", "only sums", "too long", "arrays are changed"])
def test_where_no_exact_refit_can_be_had_the_page_offers_none_and_says_why(why, monkeypatch):
    table = scored(40_000 if why == "only sums" else 500)
    monkeypatch.setattr("minrisk._fitting.what_if.refitter.MOST_KEPT", 35_000)
    monkeypatch.setattr("minrisk._fitting.what_if.work.BUDGET", 0.1 if why == "too long" else 100)
    fit = minrisk.fit(pl.LazyFrame(table) if why == "in an engine" else table, **ON_A, costs="fp=1,fn=5")
    if why == "arrays are changed":
        fit._found.refitter.problem.read.rows.columns["a"][:] = table["b"]
        fit = pickle.loads(pickle.dumps(fit))
    panel = fit._document.what_if()
    assert (panel.offers, why in panel.note, panel.start.amounts) == ({}, True, "--cost fp=1,fn=5")


def test_a_fit_refits_nothing_keeps_no_table_and_gives_the_same_page_after_pickling(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.delattr("minrisk._fitting.what_if.refitter.Refitter.refit")
        fit = minrisk.fit(TABLE | {"unused": np.arange(2000.0) + 0.5}, **ON_A, costs="fp=1,fn=5")
        assert str(fit) != fit._repr_html_()
    saved = pickle.dumps(fit)
    assert (np.arange(2000.0) + 0.5).tobytes() not in saved
    assert saved.count(TABLE["a"].tobytes()) == 1
    assert pickle.loads(saved)._document.what_if() == fit._document.what_if()


@pytest.mark.parametrize("kind", ["threshold", "capped", "classes", "route", "train"])
def test_the_first_screen_has_the_question_the_rule_one_cost_and_one_saving(kind):
    question, rule, *_, cost, saving = str(fit := RESULTS[kind]()).split("\n\n")[0].splitlines()
    assert (question[:6], question[-1], rule[:12]) == ("Which ", "?", str(fit.policy)[:12])
    assert float(re.match(r"Expected cost on new rows: (\S+) per 1,000 rows", cost)[1]) == pytest.approx(
        1000 * fit.cost.held_out.mean, abs=5
    )
    assert re.match(r"Saving against .*: \S+ per 1,000 rows", saving)
    assert len(fit._document.figures) == 2


def test_an_idle_band_is_not_set_against_the_threshold_that_it_equals():
    saving = minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=5,reject=9")._document.figures[1]
    assert saving == RESULTS["threshold"]()._document.figures[1]


@pytest.mark.parametrize(("costs", "saving"), [("fp=1,fn=5", 0.75), ("fp=1,fn=0,tp=-8", 0.75)])
def test_evaluate_gives_the_saving_of_a_policy_that_costs_nothing_or_earns(costs, saving):
    """Flagging every row is the best constant action, and pays for a false alarm on three in four."""
    rows = {"y": [0, 0, 0, 1] * 50, "a": [0.1, 0.1, 0.2, 0.9] * 50}
    _, shown = minrisk.evaluate(minrisk.solve(rows, **ON_A, costs=costs), rows)._document.figures
    assert float(shown.value.split()[0]) == saving


@pytest.mark.slow
def test_what_an_alarm_has_cost_is_said_beside_that_alarm(data):
    """The first alarm's periods were cheaper than promised, and the second's dearer."""
    rows, when = data / "time/elec.csv.gz", {"time": "period", "period": 1}
    policy = minrisk.fit(rows, label="label", score="score", costs="fp=1,fn=1", **when).policy
    found = minrisk.monitor(policy, rows, **when)
    (section,) = (each for each in found._document.sections if each.title == "Alarms")
    assert " ".join(section.text[:2]) == found.alarms[0].message
    assert "less than promised" not in " ".join(section.text[2:])


def test_on_a_phone_a_long_name_leaves_room_for_figures_and_given_lies_under_its_place(opened):
    name = "gradient_boosting_tuned_on_every_weather_station_in_2024"
    page = opened(minrisk.curves(TABLE | {name: TABLE["b"]}, label="y", score=["a", name]))
    box = page.locator("tbody td").first.bounding_box()
    assert box["x"] + box["width"] < 375

    page = opened(minrisk.fit(scored(300), **ON_A, costs="fp=1,fn=5", require="precision>=0.5"))
    slider = page.locator(".slider").last
    track, given = slider.locator("input"), slider.locator(".ends span").nth(1).bounding_box()
    along, box = int(track.input_value()) / int(track.get_attribute("max")), track.bounding_box()
    assert along > 0.7
    assert given["x"] < box["x"] + along * box["width"] < given["x"] + given["width"]


def test_a_title_heads_every_summary_that_states_or_judges_a_decision():
    policy, costs, title = minrisk.solve(TABLE, **ON_A, costs="error=1"), "error=1", "Is it <b>fraud</b>?"
    rows = scored(200) | {"t": np.arange(200) // 50}
    for result in (
        minrisk.fit(rows, **ON_A, costs=costs, title=title),
        minrisk.select(rows, label="y", score=["a", "b"], costs=costs, title=title),
        minrisk.train(rows, label="y", model={"m": "a"}, costs=costs, learner="linear", title=title),
        minrisk.route(answers(100), prices={"small": 0.01, "large": 0.1}, title=title),
        minrisk.evaluate(policy, rows, title=title),
        minrisk.monitor(policy, rows, time="t", title=title),
        minrisk.compare(rows, a="a", b="b", title=title),
        minrisk.bayes(rows, **ON_A, costs=costs, title=title),
    ):
        assert str(result).splitlines()[0] == title
        assert "<h1>Is it &lt;b&gt;fraud&lt;/b&gt;?</h1>" in result._repr_html_()
    with pytest.raises(minrisk.InputError, match="title= must be text"):
        minrisk.fit(rows, **ON_A, costs=costs, title=3)


@pytest.mark.slow
def test_a_page_stays_small_and_holds_no_rows_however_many_there_are(tmp_path):
    table = scored(300_000)
    minrisk.fit(table, **ON_A, then={"b": 0.1}, costs="fp=1,fn=5", method="empirical").report(
        tmp_path / "r.html"
    )
    text = (tmp_path / "r.html").read_text()
    assert len(text) < 1_000_000
    assert not any(repr(score) in text for score in table["a"][:2000].tolist())


@pytest.mark.slow
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<svg")])
def test_a_fits_charts_are_saved_as_pictures(tmp_path, suffix, start):
    fit = RESULTS["hostile cascade"]()
    assert fit.charts == ("cost", "scores", "heat_map", "band", "roc")
    for name in fit.charts:
        fit.chart(name, path := tmp_path / f"{name}.{suffix}")
        assert path.read_bytes().startswith(start)
