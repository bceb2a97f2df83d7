import datetime as dt
import json

import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import minrisk
from tests.policies.samples import DECISIONS, FOLDER, NAMES, awkward_rows, sample


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_policy_opens_whole_and_decides_as_it_did(name, tmp_path):
    assert sample(name).decide(DECISIONS).tolist() == DECISIONS[name].to_list()
    sample(name).save(tmp_path / "again.json")
    expected = json.loads((FOLDER / f"{name}.json").read_text()) | {"format": 2}
    assert json.loads((tmp_path / "again.json").read_text()) == expected


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_sample_saved_again_changes_only_its_format(path):
    policy = minrisk.load(path)
    assert policy.to_dict() == json.loads(path.read_text()) | {"format": 2}
    assert minrisk.load(policy.to_dict()) == policy


@pytest.mark.sampled(stride=11)
@pytest.mark.parametrize("name", NAMES)
def test_one_row_is_decided_as_in_a_table(name):
    rows = awkward_rows(policy := sample(name))[::3]
    assert [policy.decide_one(row) for row in rows.to_dicts()] == policy.decide(rows).tolist()


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_a_files_keys_does_not_matter(name, tmp_path):
    (tmp_path / "p.json").write_text(json.dumps(sample(name).to_dict(), sort_keys=True))
    assert minrisk.load(tmp_path / "p.json") == sample(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not strict JSON"),
        ('{"format": NaN}', "not strict JSON"),
        ('{"format": 1, "format": 1}', "repeated"),
        ('{"format": 3}', "has format 3.*Upgrade"),
        ('{"format": 1}', '"rule" is missing'),
        ('{"format": 1, "rule": {"kind": "pickle"}}', 'kind is "pickle"'),
        ("[" * 100_000, "nested"),
        ("[" * 40 + "]" * 40, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_file_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "p.json").write_text(text)
    with pytest.raises(minrisk.InputError, match=message):
        minrisk.load(tmp_path / "p.json")


@pytest.mark.slow
@settings(max_examples=400)
@given(
    st.sampled_from(NAMES),
    st.sampled_from([None, "x", "", -1, 0, 1e300, 10**400, [], {}, [[]], True]),
    st.data(),
)
def test_any_one_damaged_field_is_refused_or_harmless(tmp_path, name, value, drawn):
    holder = saved = sample(name).to_dict()
    while True:
        key = drawn.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and drawn.draw(st.integers(0, 4))):
            break
        holder = holder[key]
    holder[key] = value
    (tmp_path / "p.json").write_text(json.dumps(saved))
    try:
        policy = minrisk.load(tmp_path / "p.json")
        actions = policy.decide(DECISIONS)
    except minrisk.InputError:
        return
    assert all(action is None or action in policy.actions or action.startswith("ask:") for action in actions)


@pytest.mark.parametrize("knots", [[], [2, 1], [1, 1], [1, 2, 3], [0, 5e-324]], ids=str)
def test_a_curve_whose_knots_do_not_rise_is_refused(tmp_path, knots):
    saved = sample("trained_curves").to_dict()
    saved["rule"]["models"]["cheap"]["features"][0] |= {"knots": knots, "values": [0, 1]}
    (tmp_path / "p.json").write_text(json.dumps(saved))
    with pytest.raises(minrisk.InputError, match='"knots" of "age" must rise'):
        minrisk.load(tmp_path / "p.json")


@pytest.mark.parametrize(
    ("name", "rows", "actions"),
    [
        ("ranked", {"risk": ["low", "medium", "high"]}, "negative positive positive"),
        ("list", {"p": [[0.8, 0.2], [0.7, 0.3]]}, "negative positive"),
        (
            "predicted_class",
            {"prediction_label": [0, 0, 1], "prediction_score": [0.8, 0.7, 0.8]},
            "negative positive positive",
        ),
        ("array", [[0.7, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.7]], "VF L"),
        ("min", {"p": [0.15, 0.25, 0.25], "amount": [100, 100, 2]}, "negative positive negative"),
        (
            "long_log",
            {"small_conf": [0.8, 0.7, 0.7], "large_conf": [0.1, 0.5, 0.4]},
            "small large escalate",
        ),
    ],
)
def test_a_saved_policy_decides_on_the_form_that_it_was_fitted_on(name, rows, actions):
    policy = minrisk.load(FOLDER / "forms" / f"{name}.json")
    assert policy.decide(rows).tolist() == actions.split()


@pytest.mark.parametrize(("order", "layout"), [("dmy", "%d/%m/%Y"), ("mdy", "%m/%d/%Y")])
def test_a_saved_policy_reads_dates_in_the_order_that_it_was_trained_on(order, layout, tmp_path):
    policy = minrisk.load(FOLDER / "dates" / f"{order}.json")
    # Both policies turn in June. With day and month swapped, each of these dates would get the other action.
    days, actions = [dt.date(2024, 2, 11), dt.date(2024, 11, 2)], ["negative", "positive"]
    written = [day.strftime(layout) for day in days]
    for values in (written, [day.isoformat() for day in days], days):
        assert policy.decide(pl.DataFrame({"z": values})).tolist() == actions
        assert [policy.decide_one({"z": value}) for value in values] == actions
    pl.DataFrame({"z": written}).write_csv(tmp_path / "rows.csv")
    assert minrisk.apply(policy, tmp_path / "rows.csv")["action"].to_list() == actions
    with pytest.raises(minrisk.InputError, match="cannot be read as a date"):
        policy.decide({"z": ["12/25/2024" if order == "dmy" else "25/12/2024"]})
