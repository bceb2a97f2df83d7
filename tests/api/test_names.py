"""The user's words for the actions: they appear everywhere, and change no number and no decision."""

import json
import pickle
import re
import shlex

import numpy as np
import polars as pl
import pytest

import minrisk
from tests.api.test_one_way import CASES, FAMILIES, GAPPY, LADDER, ON_A, OPTIONS, TABLE, Family, in_sql
from tests.simulated import scored

WORDS = {"negative": "approve", "reject": "refer", "positive": "decline"}
LENDER = {"positive": "reject", "reject": "review"}
SWAPPED = {"negative": "positive", "positive": "negative"}
MARKUP = {"negative": "<script>alert()</script>", "reject": 'it\'s [b]"à", voir', "positive": "拒否 {{x}}"}
BAND = "fp=1,fn=4,reject=0.35"
BY_ROLE = (
    "plain",
    "reviewer",
    "cap",
    "guarantee",
    "per_segment",
)  # the options that ask what an action is for


def turned(family):
    """Give each action the name of the next, so that whatever goes by the word goes wrong."""
    if family.verb == "route":
        return {"reject": "positive"}
    roles = [*LADDER["0"]] if family.costs is LADDER else ["negative", "positive"]
    if family.options["label"] == "kind":
        roles = sorted(set(TABLE["kind"]))
    roles += ["reject"] * ("reject" in family.costs)
    return dict(zip(roles, [*roles[1:], roles[0]], strict=True))


def figures(value):
    """Return every number that a result holds, in order."""
    if isinstance(value, dict):
        return [x for key, item in value.items() if key not in ("format", "names") for x in figures(item)]
    if isinstance(value, list | tuple):
        return [x for item in value for x in figures(item)]
    if isinstance(value, str):
        return list(map(float, re.findall(r"\d+(?:\.\d+)?", value)))
    return [-1.0 if value is None else float(value)]


def assert_same(named, plain):
    """An engine adds its sums in the order of the words, which can move the last bit."""
    assert figures(named.to_dict()) == pytest.approx(figures(plain.to_dict()), rel=1e-11)


def in_words(actions, names):
    return [names.get(action, action) for action in actions]


def reloaded(policy):
    return minrisk.load(json.loads(json.dumps(policy.to_dict())))


@pytest.mark.sampled(stride=23)
@pytest.mark.parametrize(("name", "option"), [case for case in CASES if case[1] in BY_ROLE])
def test_names_change_no_figure_and_no_decision_of_any_fit(name, option):
    family, options, table = FAMILIES[name], OPTIONS[option], GAPPY if option == "gaps" else TABLE
    names = turned(family)
    plain, named = family.fit(table, **options), family.fit(table, **options, names=names)
    assert_same(named, plain)
    assert sorted(figures(str(named))) == sorted(figures(str(plain)))
    assert named.shares == dict(zip(in_words(plain.shares, names), plain.shares.values(), strict=True))
    assert (policy := reloaded(named.policy)) == named.policy
    actions = in_words(plain.policy.decide(table), names)
    assert policy.decide(table).tolist() == in_sql(policy, table) == actions


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
def test_a_saved_policy_is_judged_alike_under_any_names_and_new_costs(name):
    family = FAMILIES[name]
    options = {"require": "reject_rate<=0.1", "segment": "s"}
    plain, named = (reloaded(family.fit(TABLE, **options, names=x).policy) for x in (None, turned(family)))
    dearer = family.costs.format(k=3) if isinstance(family.costs, str) else family.costs
    for table in (TABLE, TABLE.lazy()):
        for more in ({}, {"costs": dearer}):
            assert_same(*(minrisk.evaluate(policy, table, **more) for policy in (named, plain)))
            assert_same(*(minrisk.monitor(policy, table, time="t", **more) for policy in (named, plain)))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, family in FAMILIES.items() if family.verb == "fit"])
def test_policies_with_different_names_meet_by_role(name):
    family = FAMILIES[name]
    names, other = turned(family), TABLE[:100]
    old, renamed = (family.fit(other, names=x).policy for x in (None, names))
    plain = family.fit(TABLE, current=old)
    for named in (family.fit(TABLE, current=renamed), family.fit(TABLE, current=old, names=names)):
        assert_same(named, plain)
    assert_same(*(minrisk.compare(TABLE, a=a, b=plain.policy, weight="w") for a in (renamed, old)))


def test_a_current_policy_cannot_borrow_a_word_that_means_another_action():
    band = minrisk.Policy.from_cuts([0.2, 0.6], costs=BAND, score="a")
    with pytest.raises(minrisk.InputError, match='takes "reject", which the costs lack'):
        minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=4", names="positive=reject", current=band)


def test_a_cost_table_may_be_in_the_policys_words():
    policy = minrisk.fit(TABLE, **ON_A, costs=BAND, names=LENDER).policy
    again = minrisk.evaluate(policy, TABLE, costs=policy.to_dict()["costs"])
    assert again.to_dict() == minrisk.evaluate(policy, TABLE).to_dict()
    with pytest.raises(minrisk.InputError, match=r'"review" and "reject" \(or as before .*"positive"\)'):
        minrisk.evaluate(policy, TABLE, costs="fp=1,fn=4")


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize("names", [WORDS, LENDER, SWAPPED, MARKUP], ids=str)
def test_every_other_verb_takes_names(names):
    options = {"costs": BAND, "reviewer_accuracy": 0.95, "require": "decided_accuracy>=0.85"}
    found = [minrisk.select(TABLE, label="y", score=["a", "b"], **options, names=x) for x in (names, None)]
    assert_same(*found)
    pairs = [
        [each.policy for each in found],
        [minrisk.solve(TABLE, **ON_A, **options, names=x) for x in (names, None)],
        [minrisk.Policy.from_cuts([0.2, 0.6], costs=BAND, score="a", names=x) for x in (names, None)],
    ]
    for named, plain in pairs:
        assert pickle.loads(pickle.dumps(named)) == reloaded(named) == named
        assert in_sql(named, TABLE) == in_words(plain.decide(TABLE), names)


def test_an_engines_sums_are_fitted_and_judged_alike():
    table = pl.DataFrame(scored(35_000)).lazy()
    named, plain = (minrisk.fit(table, **ON_A, costs=BAND, names=x) for x in (LENDER, None))
    assert_same(named, plain)
    assert_same(*(minrisk.evaluate(x.policy, table, costs="fp=2,fn=3,reject=0.5") for x in (named, plain)))


@pytest.mark.parametrize("names", [WORDS, LENDER, SWAPPED], ids=str)
def test_bayes_breaks_ties_by_role_and_prices_its_own_words(names):
    rows = {"p": [0.1, 0.25, 0.4, 0.5, 0.75, 0.9], "y": [0, 0, 1, 0, 1, 1]}
    for costs in ("fp=1,fn=1,reject=0.25", "fp=1,fn=1,reject=0.5"):
        named, plain = (
            minrisk.bayes(rows, score="p", label="y", costs=costs, names=x) for x in (names, None)
        )
        assert named.action.tolist() == in_words(plain.action, names)
        assert named.best_constant.action == names.get(best := plain.best_constant.action, best)
        assert (named.mean_cost, named.fdr) == (plain.mean_cost, plain.fdr)
        priced = minrisk.bayes(rows, predicted=named.action, label="y", costs=costs, names=names)
        assert priced.cost.tolist() == plain.cost.tolist()


def test_bayes_flags_and_names_classes_in_the_users_words():
    found = minrisk.bayes(score=[0.5, 0.99], fdr=0.05, names=SWAPPED)
    assert (found.action.tolist(), found.fdr.flagged) == (["positive", "negative"], 1)
    options = {"loss": "zero_one:reject=0.3", "names": {0: "cat", "reject": "unsure"}}
    assert minrisk.bayes(proba=np.array([[0.9, 0.1], [0.5, 0.5]]), **options).action.tolist() == [
        "cat",
        "unsure",
    ]
    with pytest.raises(minrisk.InputError, match="an action is a number, so names= has nothing to rename"):
        minrisk.bayes(samples=[[1, 2]], loss="l2", names="1=one")


def test_a_chain_declines_in_the_users_word():
    options = {"prices": {"small": 0.01, "large": 0.1}, "names": "reject=escalate"}
    found = minrisk.route(TABLE, costs="error=1,reject=0.2", **options)
    assert "below that, decide escalate." in str(found.policy)
    never = minrisk.route(TABLE, costs="error=1,reject=0.001", **options)
    assert 'gives "escalate" to every question' in never.warnings[0]
    assert reloaded(never.policy).run("?", models={}).model is None
    for names, message in (("small=tiny", 'renames only "reject"'), ("reject=large", "both be called")):
        with pytest.raises(minrisk.InputError, match=message):
            minrisk.route(TABLE, costs="error=1,reject=0.2", **options | {"names": names})


def test_a_summary_has_the_users_words_and_none_of_ours():
    found = minrisk.fit(TABLE, **ON_A, costs=BAND, names=WORDS, require="reject_rate<=0.1", segment="s")
    text = str(found)
    assert "decide approve below" in text
    assert 'A positive is a row whose "y" is "1". Its right action is "decline".' in text
    assert found.baselines["best_constant"].description.startswith('always "decline"')
    assert 'reject_rate is the share of rows that get "refer".' in text
    assert 'One more row that gets "refer" saves' in text
    assert not re.findall(r"\b(?:reject|review)\b|(?<!A )\b(?:negative|positive)\b", text)


def test_a_conflict_and_an_alarm_say_what_the_rate_counts():
    said = 'reject_rate is the share of rows that get "review".'
    with pytest.raises(minrisk.InputError, match=said):
        minrisk.fit(
            TABLE, **ON_A, costs=BAND, names=LENDER, require=["reject_rate<=0.01", "decided_accuracy>=0.99"]
        )
    table = pl.DataFrame(scored(3000))
    policy = minrisk.fit(table, **ON_A, costs=BAND, names=LENDER, require="reject_rate<=0.1").policy
    low, high = policy.cuts["a"]
    unsure = table.with_columns(pl.when(pl.col("w") > 1).then((low + high) / 2).otherwise("a").alias("a"))
    assert any(said in alarm.message for alarm in minrisk.evaluate(policy, unsure).alarms)


def test_a_cap_on_reject_rate_is_not_taken_for_one_on_an_action_called_reject():
    found = minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=4", names="positive=reject", require="reject_rate<=0.1")
    assert found.metrics["reject_rate"].mean == 0
    assert 'not of those that get "reject"' in str(found)
    assert "has no effect, because no action puts a row off for review" in found.warnings[0]


@pytest.mark.slow
def test_markup_in_a_name_stays_text(tmp_path):
    found = minrisk.fit(TABLE, **ON_A, costs=BAND, names=MARKUP)
    assert all(word in str(found) for word in MARKUP.values())
    found.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert MARKUP["negative"] not in page
    assert "&lt;script&gt;alert()" in page


@pytest.mark.parametrize("names", [WORDS, {"negative": "don't", "positive": "won't, ever", "reject": "a=b"}])
def test_the_pages_command_repeats_the_names(names):
    found = minrisk.fit(TABLE, **ON_A, costs=BAND, names=names)
    words = shlex.split(found._summary().what_if().command)
    assert minrisk.solve(TABLE, **ON_A, costs=BAND, names=words[words.index("--names") + 1]) == found.policy


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("postive=no", 'renames "postive", but the actions are .* Did you mean "positive"'),
        ("reject=review", "add reject=COST to the costs"),
        ("negative=no,positive=no", '"negative" and "positive" would both be called "no"'),
        ("negative=positive", 'would both be called "positive"'),
        ("negative=a,negative=b", "given twice"),
        ("negative=", "must be NAME=VALUE"),
        ("approve,decline", "must be NAME=VALUE"),
        ({"negative": " "}, "not empty"),
        ({"negative": None}, "is text"),
        ("negative=ask:me", 'does not start with "ask:"'),
        (["approve", "decline"], "must say which action gets which name"),
    ],
    ids=str,
)
def test_bad_names_are_refused(names, message):
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.fit(TABLE, **ON_A, costs="fp=1,fn=4", names=names)


@pytest.mark.sampled(stride=3)
@pytest.mark.parametrize(
    ("family", "names"),
    [
        ("band", WORDS),
        ("bayes by row", WORDS),
        ("ladder", {"act": "stop"}),
        ("classes", {"reject": "unsure"}),
        ("classes", {"red": "rot"}),
        ("band", LENDER),
        ("band", SWAPPED),
        ("chain", {"reject": "escalate"}),
    ],
)
def test_saved_policy_with_names_evaluates_identically_after_loading(family, names):
    policy = FAMILIES[family].fit(TABLE, names=names).policy
    saved = policy.to_dict()
    assert (saved["format"], saved["names"]) == (2, names)
    assert_same(minrisk.evaluate(saved, TABLE), minrisk.evaluate(policy, TABLE))


@pytest.mark.parametrize(
    "names", [{"negative": "other"}, {"negative": "refer", "reject": "refer"}, {"decline": "refer"}]
)
def test_a_file_whose_names_do_not_fit_its_actions_is_refused(names):
    saved = minrisk.Policy.from_cuts([0.2, 0.6], costs=BAND, names=WORDS).to_dict()
    with pytest.raises(minrisk.InputError, match='"names" must give'):
        minrisk.load(saved | {"names": names})


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [
        *(FAMILIES[name] for name in ("threshold", "ladder", "bayes by row", "trained cascade")),
        Family("select", BAND, {"label": "y", "score": ["a", "b"]}),
    ],
    ids=["cuts", "table", "bayes", "train", "select"],
)
def test_with_no_names_a_summary_says_what_a_positive_is(family, tmp_path):
    found = family.fit(TABLE, positive=0)
    assert str(found).splitlines()[2] == 'A positive is a row whose "y" is "0".'
    found.report(tmp_path / "page.html")
    assert "A positive is a row whose &#34;y&#34; is &#34;0&#34;." in (tmp_path / "page.html").read_text()
