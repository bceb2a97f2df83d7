import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import minrisk
from minrisk.sklearn import CascadeClassifier, MinRiskClassifier, cost_scorer

X, Y = make_classification(1200, 8, n_informative=5, weights=[0.8], flip_y=0.05, random_state=0)
WORDS = np.array(["ok", "broken"])[Y]
COSTS = {"fp": 1, "fn": 5}
STUMP = DecisionTreeClassifier(max_depth=2, random_state=0)


@pytest.mark.sampled(stride=11)
@parametrize_with_checks(
    [
        MinRiskClassifier(LogisticRegression()),
        CascadeClassifier(LogisticRegression(alpha=10), LogisticRegression()),
    ]
)
def test_scikit_learns_own_checks_pass(estimator, check):
    check(estimator)


def test_the_policy_is_the_one_that_solve_finds_on_out_of_fold_scores():
    model = MinRiskClassifier(LogisticRegression(), costs=COSTS).fit(X, Y)
    scores = cross_val_predict(LogisticRegression(), X, Y, method="predict_proba")[:, 1]
    assert model.policy_.cuts == minrisk.solve(label=Y, score=scores, costs=COSTS).cuts
    flagged = model.estimator_.predict_proba(X)[:, 1] >= model.policy_.cuts["score"][0]
    assert (model.predict(X) == flagged).all()
    assert not hasattr(model, "predict_proba")


def test_a_prefit_estimator_is_left_as_it_is():
    fitted = LinearSVC().fit(X[:600], Y[:600])
    model = MinRiskClassifier(fitted, costs=COSTS, cv="prefit", require="recall>=0.9").fit(X[600:], Y[600:])
    assert model.estimator_ is fitted
    assert model.predict(X[600:])[Y[600:] == 1].mean() >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("frame", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_string_labels_and_frames_work_in_a_cloned_pipeline(frame):
    for last in (
        MinRiskClassifier(LogisticRegression(), costs=COSTS, positive="broken"),
        CascadeClassifier(STUMP, LogisticRegression(), price=0.02, costs=COSTS, positive="broken"),
    ):
        numbered = clone(last).set_params(positive=None).fit(X, Y).predict(X)
        assert (
            clone(last).fit(frame(X), WORDS).predict(frame(X)) == np.array(["ok", "broken"])[numbered]
        ).all()
        pipeline = clone(make_pipeline(StandardScaler(), last)).fit(frame(X), WORDS)
        assert set(pipeline.predict(frame(X))) == {"ok", "broken"}


def test_no_positive_class_is_guessed_but_zero_one_needs_none():
    with pytest.raises(minrisk.InputError, match="which outcome is positive"):
        MinRiskClassifier(LogisticRegression(), costs=COSTS).fit(X, WORDS)
    with pytest.raises(minrisk.InputError, match="which outcome is positive"):
        MinRiskClassifier(LogisticRegression(), require="recall>=0.9").fit(X, WORDS)
    assert MinRiskClassifier(LogisticRegression()).fit(X, WORDS).score(X, WORDS) > 0.8


@pytest.mark.parametrize("share", [0.25, "0.25", np.float32(0.25)])
def test_a_prior_of_one_share_is_not_given_to_a_guessed_class(share):
    model = MinRiskClassifier(LogisticRegression(), prior=share)
    with pytest.raises(minrisk.InputError, match="which outcome is positive"):
        clone(model).fit(X, WORDS)
    found = clone(model).set_params(positive="broken").fit(X, WORDS).predict(X)
    for by_name in ("ok=0.75,broken=0.25", {"ok": 0.75, "broken": 0.25}):
        assert (clone(model).set_params(prior=by_name).fit(X, WORDS).predict(X) == found).mean() > 0.98


@pytest.mark.parametrize("classes", [2, 4])
def test_decide_rejects_and_predict_still_gives_labels(classes):
    x, y = make_classification(900, 8, n_informative=5, n_classes=classes, random_state=0)
    y = np.array(list("dcba"))[y]
    model = MinRiskClassifier(LogisticRegression(), costs={"error": 1, "reject": 0.25}).fit(x, y)
    actions, labels = model.decide(x), model.predict(x)
    kept = actions != "reject"
    assert 0 < kept.mean() < 1
    assert set(labels) == set(y)
    assert (labels[kept] == actions[kept]).all()
    expected = np.where(kept, labels != y, 0.25).mean()
    assert cost_scorer({"error": 1, "reject": 0.25})(model, x, y) == pytest.approx(-expected)


def test_a_cost_tables_actions_stand_for_the_classes_that_they_suit():
    costs = {"ok": {"scrap": 1, "check": 0.3, "ship": 0}, "broken": {"scrap": 0, "check": 0.3, "ship": 5}}
    model = MinRiskClassifier(LogisticRegression(), costs=costs).fit(X, WORDS)
    actions, labels = model.decide(X), model.predict(X)
    assert set(actions) == {"scrap", "check", "ship"}
    assert set(labels[actions == "scrap"]) == {"broken"}
    assert set(labels[actions == "ship"]) == {"ok"}


def test_the_expensive_estimator_sees_only_the_deferred_rows():
    seen = []

    class Counting(LogisticRegression):
        def predict_proba(self, X):
            seen.append(len(X))
            return super().predict_proba(X)

    model = CascadeClassifier(STUMP, Counting(), price=0.05, costs=COSTS).fit(X, Y)
    seen.clear()
    predicted, deferred = model.predict(X), model.deferred(X)
    assert seen == [deferred.sum()]
    assert 0 < deferred.sum() < len(X)
    cost = np.where(predicted, 1 - Y, 5 * Y) + 0.05 * deferred
    assert cost_scorer(COSTS)(model, X, Y) == pytest.approx(-cost.mean())


def test_the_scorer_picks_the_cheapest_setting_in_a_grid_search():
    grid = {"class_weight": [None, {0: 1, 1: 5}, {0: 1, 1: 500}]}
    search = GridSearchCV(LogisticRegression(), grid, scoring=cost_scorer(COSTS)).fit(X, Y)
    assert search.best_params_ == {"class_weight": {0: 1, 1: 5}}


def test_weights_groups_and_costs_by_row_are_routed():
    random = np.random.default_rng(0)
    amounts, weight, groups = (
        pd.DataFrame({"loss": random.exponential(5, len(Y))}),
        random.random(len(Y)),
        np.arange(len(Y)) // 3,
    )
    costs, half = {"fp": 1, "fn": "loss"}, [(np.arange(600), np.arange(600, 1200))]
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=True)
        model = MinRiskClassifier(inner, costs=costs, cv=GroupKFold(3)).set_fit_request(sample_weight=True)
        scorer = cost_scorer(costs).set_score_request(sample_weight=True)
        params = {"cost_columns": amounts, "sample_weight": weight, "groups": groups}
        found = cross_validate(model, X, Y, cv=half, scoring=scorer, params=params, return_estimator=True)
        predicted = found["estimator"][0].predict(X, cost_columns=amounts)
    paid = np.where(predicted, 1 - Y, amounts["loss"] * Y)
    assert found["test_score"][0] == pytest.approx(-np.average(paid[600:], weights=weight[600:]))
    assert found["estimator"][0].policy_.columns == ("score", "loss")
    with pytest.raises(minrisk.InputError, match="cost_columns"):
        found["estimator"][0].predict(X)


def test_the_splitters_groups_bear_on_a_guarantee_and_on_nothing_else():
    groups, amounts = (
        np.array(["NA", "EU", "US", "AS"])[np.arange(len(Y)) % 4],
        {"group": np.abs(X[:, 0]) * 9},
    )
    folds = list(GroupKFold(3).split(X, Y, groups))

    def fit(cv, groups=None, **options):
        model = MinRiskClassifier(LogisticRegression(), costs="fp=1,fn=group", cv=cv, **options)
        return model.fit(X, Y, cost_columns=amounts, **({} if groups is None else {"groups": groups})).policy_

    assert fit(GroupKFold(3), groups) == fit(folds)
    fit(folds, require="recall>=0.8", guarantee=0.9)
    with pytest.raises(minrisk.InputError, match="groups"):
        fit(GroupKFold(3), groups, require="recall>=0.8", guarantee=0.9)


def test_a_subclass_may_add_parameters_and_fix_options():
    class Careful(MinRiskClassifier):
        def __init__(self, estimator, note=""):
            super().__init__(estimator, costs=COSTS, require="recall>=0.99")
            self.note = note

    plain = MinRiskClassifier(LogisticRegression(), costs=COSTS, require="recall>=0.99")
    assert Careful(LogisticRegression()).fit(X, Y).policy_ == plain.fit(X, Y).policy_


def test_youdens_index_needs_no_positive_class():
    model = MinRiskClassifier(LogisticRegression(), maximize="youden")
    assert ((clone(model).fit(X, WORDS).predict(X) == "broken") == model.fit(X, Y).predict(X)).mean() > 0.99
