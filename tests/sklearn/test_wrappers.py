"""The estimators and the scorer, in and around scikit-learn's own wrappers."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifierCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    RandomizedSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, NuSVC
from sklearn.tree import DecisionTreeClassifier

import minrisk
from minrisk.sklearn import CascadeClassifier, MinRiskClassifier, cost_scorer

pytestmark = pytest.mark.filterwarnings("error:.*(sample_weight|fees):minrisk.MinriskWarning")

X, Y = make_classification(400, 6, n_informative=4, weights=[0.7], flip_y=0.05, random_state=0)
WEIGHT = np.random.default_rng(0).uniform(0.5, 1.5, len(Y)) * np.where(Y, 9, 1)
COSTS = {"fp": 1, "fn": 5}
STUMP = DecisionTreeClassifier(max_depth=1, random_state=0)


def piped(model):
    return Pipeline([("skip", "passthrough"), ("same", FunctionTransformer()), ("last", model)])


def searched(model, search=GridSearchCV):
    """A search with one candidate, which is the model as it is."""
    key, value = next((k, v) for k, v in model.get_params().items() if isinstance(v, int | float))
    return search(model, {key: [value]}, cv=2, **({"n_iter": 1} if search is RandomizedSearchCV else {}))


WRAPPERS = {
    "pipeline": piped,
    "nested pipelines": lambda model: piped(piped(model)),
    "grid": searched,
    "random search": lambda model: searched(model, RandomizedSearchCV),
    "halving": lambda model: searched(model, HalvingGridSearchCV),
    "search in a pipeline": lambda model: piped(searched(model)),
}
OVER_PIPELINES = {
    "search over a pipeline": lambda model: searched(piped(model)),
    "nested searches": lambda model: searched(piped(searched(piped(model)))),
    "search for a step": lambda model: GridSearchCV(piped(DummyClassifier()), {"last": [model]}, cv=2),
}


def each(wrappers):
    return pytest.mark.parametrize("wrap", wrappers.values(), ids=wrappers)


def assert_weighted(fitted):
    expected = LogisticRegression().fit(X, Y, WEIGHT).predict_proba(X)
    assert fitted.predict_proba(X) == pytest.approx(expected)


@each(
    WRAPPERS
    | {
        "elimination": lambda model: RFE(model, n_features_to_select=X.shape[1]),
        "vote": lambda model: VotingClassifier([("a", model), ("b", "drop")], voting="soft"),
    }
)
def test_weights_reach_a_wrapped_model_in_every_fold(wrap):
    bare = MinRiskClassifier(LogisticRegression(), costs=COSTS, cv=2)
    wrapped = clone(bare).set_params(estimator=wrap(LogisticRegression())).fit(X, Y, WEIGHT)
    assert_weighted(wrapped.estimator_)
    assert wrapped.policy_.cuts["score"] == pytest.approx(bare.fit(X, Y, WEIGHT).policy_.cuts["score"])


def test_weights_reach_both_models_of_a_cascade():
    model = CascadeClassifier(piped(LogisticRegression()), searched(LogisticRegression()), cv=2)
    assert_weighted(model.fit(X, Y, WEIGHT).cheap_)
    assert_weighted(model.expensive_)


@each(OVER_PIPELINES)
def test_a_search_over_a_pipeline_is_fitted_with_weights_and_said_to_be_scored_without(wrap):
    with pytest.warns(minrisk.MinriskWarning, match="scores the candidates without") as caught:
        assert_weighted(MinRiskClassifier(wrap(LogisticRegression()), cv=2).fit(X, Y, WEIGHT).estimator_)
    assert caught[0].filename == __file__


@pytest.mark.sampled(stride=5)
@each(WRAPPERS | OVER_PIPELINES)
def test_routed_weights_reach_a_wrapped_model(wrap):
    with sklearn.config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        model = wrap(inner)
        if isinstance(getattr(model, "param_grid", {}).get("last"), list):  # routing sees only the stand-in
            model.estimator.set_params(last=inner)
        assert_weighted(MinRiskClassifier(model, cv=2).fit(X, Y, WEIGHT).estimator_)


def test_routing_with_auto_requests_passes_weights_to_wrapped_model():
    with sklearn.config_context(enable_metadata_routing=True):
        assert_weighted(MinRiskClassifier(piped(LogisticRegression())).fit(X, Y, WEIGHT).estimator_)


def test_routing_without_auto_requests_raises_for_unset_weight_request():
    with (
        sklearn.config_context(enable_metadata_routing=True, enable_metadata_auto_requests=False),
        pytest.raises(UnsetMetadataPassedError),
    ):
        MinRiskClassifier(piped(LogisticRegression())).fit(X, Y, WEIGHT)


def test_routing_with_weights_declined_fits_wrapped_model_unweighted():
    with sklearn.config_context(enable_metadata_routing=True):
        inner = piped(LogisticRegression().set_fit_request(sample_weight=False))
        fitted = MinRiskClassifier(inner).fit(X, Y, WEIGHT).estimator_
    assert fitted.predict_proba(X) == pytest.approx(LogisticRegression().fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrap", [clone, piped])
def test_a_model_that_takes_no_weights_earns_a_warning(wrap, routing):
    with (
        sklearn.config_context(enable_metadata_routing=routing),
        pytest.warns(minrisk.MinriskWarning, match="KNeighborsClassifier does not appear") as caught,
    ):
        MinRiskClassifier(wrap(KNeighborsClassifier())).fit(X, Y, WEIGHT)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(piped(STUMP), {"last": [STUMP, KNeighborsClassifier()]}, cv=2, error_score="raise"),
        OneVsRestClassifier(LogisticRegression()),
        VotingClassifier([("a", piped(STUMP))], voting="soft"),
    ],
)
def test_a_wrapper_that_cannot_pass_weights_on_earns_a_warning(model):
    with pytest.warns(minrisk.MinriskWarning, match="does not appear to accept sample_weight"):
        MinRiskClassifier(model, cv=2).fit(X, Y, WEIGHT)


def test_weights_addressed_to_a_step_win():
    model = MinRiskClassifier(piped(LogisticRegression()))
    assert_weighted(model.fit(X, Y, np.ones(len(Y)), last__sample_weight=WEIGHT).estimator_)


def test_a_model_that_is_not_refitted_needs_no_weights():
    fitted = piped(KNeighborsClassifier()).fit(X, Y)
    MinRiskClassifier(fitted, cv="prefit").fit(X, Y, WEIGHT)
    MinRiskClassifier(FrozenEstimator(fitted)).fit(X, Y, WEIGHT)


@pytest.mark.sampled(stride=5)
@each(WRAPPERS | OVER_PIPELINES)
@pytest.mark.parametrize("kind", ["rejects", "defers"])
def test_the_scorer_counts_rejections_and_fees_through_any_wrapper(wrap, kind):
    if kind == "rejects":
        costs = COSTS | {"reject": 0.4}
        model = MinRiskClassifier(LogisticRegression(), costs=costs, cv=2)
    else:
        costs = COSTS
        model = CascadeClassifier(STUMP, KNeighborsClassifier(), price=0.05, costs=costs, cv=2)
    scaled = StandardScaler().fit_transform(X)
    paid = np.where(model.fit(scaled, Y).predict(scaled), 1 - Y, 5 * Y)
    if kind == "rejects":
        whole = np.where(model.decide(scaled) == "reject", 0.4, paid)
    else:
        whole = paid + 0.05 * model.deferred(scaled)
    assert whole.mean() != pytest.approx(paid.mean())

    inner = wrap(clone(model)).fit(scaled, Y)
    outer = make_pipeline(StandardScaler(), FrozenEstimator(inner)).fit(X, Y)
    for fitted, rows in [(inner, scaled), (outer, X), (FrozenEstimator(outer), X)]:
        assert cost_scorer(costs)(fitted, rows, Y) == pytest.approx(-whole.mean())


def test_the_scorer_says_when_an_ensemble_hides_a_cascades_fees():
    cascade = CascadeClassifier(STUMP, LogisticRegression(), price=0.05, cv=2)
    with pytest.warns(minrisk.MinriskWarning, match="leaves out the fees"):
        cost_scorer(COSTS)(VotingClassifier([("a", cascade)]).fit(X, Y), X, Y)


def classes_of(count):
    return make_classification(
        300, 6, n_informative=4, n_classes=count, n_clusters_per_class=1, class_sep=2, random_state=0
    )


@each(
    {
        "bare": clone,
        "pipeline": piped,
        "search for a step": OVER_PIPELINES["search for a step"],
        "frozen": lambda model: FrozenEstimator(searched(model).fit(*classes_of(3))),
        "stack": lambda model: StackingClassifier([("a", LogisticRegression())], model, cv=2),
    }
)
def test_pairwise_margins_decide_as_the_same_models_margins_by_class(wrap):
    x, y = classes_of(3)
    pairwise, by_class = (
        MinRiskClassifier(wrap(SVC(decision_function_shape=shape)), cv=2).fit(x, y)
        for shape in ("ovo", "ovr")
    )
    assert (pairwise.predict(x) == by_class.predict(x)).all()
    assert pairwise.score(x, y) > 0.9


@pytest.mark.parametrize("machine", [SVC, NuSVC])
@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_pairwise_margins_are_turned_as_scikit_learn_turns_them(machine, count):
    x, y = classes_of(count)
    model = MinRiskClassifier(machine(decision_function_shape="ovo"), cv=2).fit(x, y)
    expected = machine().fit(x, y).decision_function(x)
    found = model._outputs(model.estimator_, x)
    assert (found[:, 1] if count == 2 else found) == pytest.approx(expected)


def test_a_pairwise_machine_inside_one_against_the_rest_gives_margins_by_class():
    x, y = classes_of(3)
    assert (
        MinRiskClassifier(OneVsRestClassifier(SVC(decision_function_shape="ovo"))).fit(x, y).score(x, y) > 0.9
    )


def test_margins_of_an_unknown_layout_are_refused():
    class Wide(SVC):
        def decision_function(self, X):
            return np.tile(super().decision_function(X), 2)

    with pytest.raises(minrisk.InputError, match="6 columns for 3 classes"):
        MinRiskClassifier(Wide()).fit(*classes_of(3))


@pytest.mark.parametrize(
    ("labels", "costs", "positive", "miss"),
    [
        ([0, 1], COSTS, None, 5),
        ([1, 0], COSTS, 0, 5),
        (["ok", "broken"], COSTS, "broken", 5),
        (["EU", "NA"], COSTS, "NA", 5),
        (["a", "b"], "error=1", None, 1),
        (["a", "b"], {"a": {"a": 0, "b": 1}, "b": {"a": 5, "b": 0}}, None, 5),
    ],
)
def test_scikit_learn_tunes_a_threshold_by_the_scorer_as_by_a_cost_of_its_own(labels, costs, positive, miss):
    y = np.array(labels)[Y]

    def cost(truth, guess, pos_label):
        return np.mean((truth != guess) * np.where(truth == pos_label, miss, 1))

    ours, theirs = (
        TunedThresholdClassifierCV(LogisticRegression(), scoring=scorer, thresholds=20, cv=2).fit(X, y)
        for scorer in (
            cost_scorer(costs, positive=positive),
            make_scorer(cost, greater_is_better=False, pos_label=labels[1]),
        )
    )
    assert (ours.best_threshold_, ours.best_score_) == pytest.approx(
        (theirs.best_threshold_, theirs.best_score_)
    )
    assert (pickle.loads(pickle.dumps(ours)).predict(X) == theirs.predict(X)).all()
    assert ours.scoring(ours, X, y) == pytest.approx(-cost(y, theirs.predict(X), labels[1]))


def test_estimators_that_score_themselves_take_the_scorer():
    def figures(scoring):
        boosted = HistGradientBoostingClassifier(
            scoring=scoring, early_stopping=True, max_iter=3, random_state=0
        )
        return [*boosted.fit(X, Y).validation_score_, RidgeClassifierCV(scoring=scoring).fit(X, Y).alpha_]

    def cost(truth, guess, sample_weight=None):
        return np.where(guess, 1 - truth, 5 * truth).mean()

    assert figures(cost_scorer(COSTS)) == pytest.approx(figures(make_scorer(cost, greater_is_better=False)))


def test_a_threshold_is_tuned_on_routed_weights_and_costs_by_row():
    fitted, loss = LogisticRegression().fit(X, Y), np.abs(X[:, 0]) * 3
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = cost_scorer("fp=1,fn=loss").set_score_request(sample_weight=True)
        fitted.set_fit_request(sample_weight=False)
        tuned = TunedThresholdClassifierCV(fitted, scoring=scorer, thresholds=20, cv="prefit", refit=False)
        tuned.fit(X, Y, sample_weight=WEIGHT, cost_columns=pd.DataFrame({"loss": loss}))
    p = fitted.predict_proba(X)[:, 1]
    paid = [np.where(p >= cut, 1 - Y, loss * Y) for cut in np.linspace(p.min(), p.max(), 20)]
    assert tuned.best_score_ == pytest.approx(-np.average(paid, axis=1, weights=WEIGHT).min())


@pytest.mark.sampled(stride=7)
@pytest.mark.parametrize("column", [np.array, list, pd.Series, pl.Series])
@pytest.mark.parametrize(
    "names", [["EU", "NA"], ["NA", "yes"], ["0", "NA"], ["0", "1", "NA"], ["NA", "None", "nan", "null"]]
)
def test_a_class_that_spells_a_gap_is_a_class(names, column):
    x, codes = classes_of(len(names))
    plain, y = np.array(list("abcd"))[codes], column(np.array(names)[codes].tolist())
    models = [MinRiskClassifier(LogisticRegression(), cv=2)]
    models += [CascadeClassifier(STUMP, LogisticRegression(), cv=2)] * (len(names) == 2)
    for model in models:
        expected = np.searchsorted(list("abcd"), clone(model).fit(x, plain).predict(x))
        assert (model.fit(x, y).predict(x) == np.array(names)[expected]).all()
        assert cost_scorer("error=1")(model, x, y) == pytest.approx(-np.mean(expected != codes))


@pytest.mark.parametrize(
    "options",
    [{"costs": COSTS, "positive": "NA"}, {"costs": {"EU": {"EU": 0, "NA": 1}, "NA": {"EU": 5, "NA": 0}}}],
)
def test_costs_may_name_a_class_that_spells_a_gap(options):
    y = np.array(["EU", "NA"])[Y]
    expected = MinRiskClassifier(LogisticRegression(), costs=COSTS).fit(X, Y).predict(X)
    model = MinRiskClassifier(LogisticRegression(), **options).fit(X, y)
    assert ((model.predict(X) == "NA") == expected).all()
    assert cost_scorer(**options)(model, X, y) == pytest.approx(-np.where(expected, 1 - Y, 5 * Y).mean())
