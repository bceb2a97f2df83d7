"""The peers that have no Python 3.15 wheel. `measure.run_peer` runs this file in their environment.

    python peers.py FUNCTION REPEAT_COUNT ARRAYS.npz

It calls the function with the arrays as keywords, and prints its result and its shortest time as JSON.
Start-up, imports and loading the arrays are not timed. This file must be valid Python 3.14.
"""

import json
import sys
import warnings
from functools import partial

import numpy as np
from empulse.metrics import CostMatrix, Metric, MinCost
from empulse.models import CSBoostClassifier, CSLogitClassifier
from measure import seconds
from rapidstats.metrics import average_precision, roc_auc

MIN_COST = Metric(CostMatrix().add_fp_cost(1).add_fn_cost(10), MinCost())


def compute_ranking_metrics(y, scores, weight=None):
    """Return rapidstats' AUC and average precision for each row of `scores`."""
    return [
        (roc_auc(y, score, sample_weight=weight), average_precision(y, score, sample_weight=weight))
        for score in scores
    ]


def find_threshold(y, score):
    """Return empulse's optimal threshold for fp=1, fn=10."""
    return MIN_COST.optimal_threshold(y, score)


def fit_and_predict(model_class, X_test=None, **fit_arguments):
    """Fit an empulse classifier. Return its predictions for `X_test`, if that is given."""
    model = model_class().fit(**fit_arguments)
    return None if X_test is None else model.predict(X_test)


FUNCTIONS = {
    "ranking_metrics": compute_ranking_metrics,
    "MinCost": find_threshold,
    "CSLogit": partial(fit_and_predict, CSLogitClassifier),
    "CSBoost": partial(fit_and_predict, CSBoostClassifier),
}


def main(function_name, repeat_count, arrays_path):
    function, arrays, results = FUNCTIONS[function_name], dict(np.load(arrays_path)), []
    shortest = seconds(lambda: results.append(function(**arrays)), int(repeat_count))
    print(json.dumps({"result": np.asarray(results[-1]).tolist(), "seconds": shortest}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
