"""Real data that comes with scikit-learn, and out-of-fold predictions of small models of it."""

from typing import Any

import numpy as np
lazy import polars as pl
lazy from sklearn import datasets
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.model_selection import StratifiedKFold, cross_val_predict
lazy from sklearn.naive_bayes import GaussianNB
lazy from sklearn.pipeline import make_pipeline
lazy from sklearn.preprocessing import StandardScaler

from minrisk._core.arrays import Floats

_CHEAP_MEASUREMENTS = ("mean radius", "mean texture")


def tumour_predictions() -> pl.DataFrame:
    """Return each tumour's diagnosis, and two models' probabilities that it is malignant."""
    measured = _breast_cancer()
    malignant = measured["malignant"].to_numpy()
    models = {"simple": measured.select(_CHEAP_MEASUREMENTS), "full": measured.drop("malignant")}
    return measured.select("malignant").with_columns(
        **{name: _out_of_fold(_logistic(), own.to_numpy(), malignant)[:, 1] for name, own in models.items()}
    )


def tumours() -> pl.DataFrame:
    return _breast_cancer().select("malignant", radius="mean radius", texture="mean texture")


def diabetes() -> pl.DataFrame:
    patients = datasets.load_diabetes(scaled=False)
    course = np.where(patients.target > np.median(patients.target), "worse", "better")
    return pl.DataFrame({"course": course, "hdl": patients.data[:, patients.feature_names.index("s3")]})


def digits() -> pl.DataFrame:
    """Return the logits of naive Bayes, which is often right and far too sure."""
    pixels, digit = datasets.load_digits(return_X_y=True)
    logits = _out_of_fold(GaussianNB(var_smoothing=0.1), pixels, digit, "predict_log_proba")
    return pl.DataFrame({"digit": digit} | {f"logit_{at}": logits[:, at].round(3) for at in range(10)})


def wines() -> pl.DataFrame:
    """Return predictions from two measurements, laid out as tidymodels would write them."""
    measured, cultivar = datasets.load_wine(return_X_y=True)
    names = np.array(["A", "B", "C"])
    proba = _out_of_fold(_logistic(), measured[:, :2], cultivar)
    return pl.DataFrame(
        {"cultivar": names[cultivar], ".pred_class": names[proba.argmax(axis=1)]}
        | {f".pred_{name}": proba[:, at].round(4) for at, name in enumerate(names)}
    )


def _breast_cancer() -> pl.DataFrame:
    found = datasets.load_breast_cancer()
    malignant = (found.target_names[found.target] == "malignant").astype(int)
    return pl.DataFrame(found.data, found.feature_names.tolist()).with_columns(malignant=malignant)


def _logistic() -> Any:
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def _out_of_fold(model: Any, features: Any, labels: Any, method: str = "predict_proba") -> Floats:
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return cross_val_predict(model, features, labels, cv=folds, method=method)
