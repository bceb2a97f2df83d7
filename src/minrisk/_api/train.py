"""`train`: from a raw table to a policy."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Unpack

lazy import polars as pl

from minrisk._api.fit import Fit
from minrisk._api.verb import verb
from minrisk._core.errors import check_choice, option
from minrisk._core.estimate import Estimate
from minrisk._core.guard import check_not_read, guarded, will_write
from minrisk._core.types import (
    ActionNames,
    CalibrationName,
    CostsLike,
    LabelValue,
    LearnerName,
    Method,
    MetricName,
    Names,
    PathLike,
    PeriodLike,
    Prices,
    Prior,
    RuleKind,
    TableLike,
)
from minrisk._fitting.training.experiment import OUT_OF_FOLD, Experiment, experiment
from minrisk._fitting.training.learners import LEARNERS
from minrisk._fitting.training.parts import PARTS
from minrisk._inputs.arguments import table_of
from minrisk._inputs.checker import MISSING
from minrisk._inputs.options import Options
from minrisk._report.command import Command
from minrisk._report.document import Document
from minrisk._report.summaries.train import training_document
from minrisk._report.summaries.wording import Wording
from minrisk._tables import Reading, open_table, write_table
from minrisk._tables.atomic import atomic_folder, check_folder
from minrisk._tables.opening import for_test

_FILES = (*PARTS, OUT_OF_FOLD)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Training(Fit):
    """A `Fit` on scores that models gave to rows they had not seen, whose policy reads raw columns.

    Attributes
    ----------
    split : dict
        How many rows each part has. The models learn from all but the test rows; or under a guarantee, from
        the training part alone.
    alone : dict of Estimate
        Each model's cost on the test rows, on its own and with its fee.
    influence : dict
        Model -> column -> the share of the decisions that it moves, the largest first.
    """

    split: Mapping[str, int]
    alone: Mapping[str, Estimate]
    influence: Mapping[str, Mapping[str, float]]
    _experiment: Experiment

    def predictions(self, part: Literal["train", "validation", "test", "out_of_fold"]) -> pl.DataFrame:
        """Return a part's rows: position, label and each model's score.

        The scores of "train" and "test" are the saved models'. "out_of_fold" has the rows that the policy was
        fitted on, with scores from models that had not seen them, and "validation" is a part of it.
        """
        check_choice("a part", part, _FILES)
        return open_table(self._experiment.predictions[part]).to_polars()

    def save(self, folder: PathLike) -> None:
        """Write `policy.json` and a CSV of predictions for each part, all or none; and then `report.html`."""
        with guarded(self._inputs):
            check_not_read(Path(folder, "report.html"))
            with atomic_folder(folder) as staging:
                for part, columns in self._experiment.predictions.items():
                    write_table([open_table(columns).to_polars()], staging / f"{part}.csv")
                self.policy.save(staging / "policy.json")
            self.report(Path(folder, "report.html"))

    def _summary(self) -> Document:
        return training_document(super()._summary(), self._experiment, self._wording.per())


@verb
def train(
    table: TableLike,
    *,
    label: str,
    model: Mapping[str, Names],
    costs: CostsLike | None = None,
    names: ActionNames | None = None,
    exclude: Names | None = None,
    learner: LearnerName = "additive",
    prices: Prices | None = None,
    positive: LabelValue | None = None,
    weight: str | None = None,
    group: str | None = None,
    segment: str | None = None,
    per_segment: bool = False,
    time: str | None = None,
    period: PeriodLike | None = None,
    delay: int = 0,
    method: Method | None = None,
    rule: RuleKind | None = None,
    calibration: CalibrationName | None = None,
    prior: Prior | None = None,
    reviewer_accuracy: float | None = None,
    require: Names | None = None,
    maximize: MetricName | None = None,
    minimize: MetricName | None = None,
    guarantee: float | None = None,
    missing: Literal["impute", "drop", "error"] = "impute",
    seed: int = 0,
    test: TableLike | None = None,
    volume: float = 1000,
    unit: str = "",
    title: str = "",
    out: PathLike | None = None,
    **reading: Unpack[Reading],
) -> Training:
    """Train logistic models, fit a policy on their out-of-fold scores as `fit` does, and test it.

    The choice is among each model alone, and each cascade of a cheaper model and a dearer one.

    Parameters
    ----------
    %(table label)s
    model : dict
        Each model's columns, as in ``{"simple": ["age", "income"], "full": "*"}``.
    %(costs names)s
    exclude : str or sequence of str, optional
        Columns that ``*`` leaves out.
    learner : {"additive", "linear"}, default "additive"
        A curve for each number, smoothed by cross-validation; or a plain logistic regression.
    %(prices positive weight group segment per_segment)s
    time : str, optional
        When each row came. The latest rows are the test, each score comes from earlier rows, and the policy
        is fitted by a walk forward.
    %(period delay method rule calibration prior)s
    %(reviewer_accuracy require maximize minimize guarantee)s
    missing : {"impute", "drop", "error"}, default "impute"
        Drop only the rows with no label; keep complete rows only; or stop at any gap.
    %(seed)s
    test : path, data frame or dict of columns, optional
        Other labelled rows to test on. Without it, a fifth of the table is kept for that.
    %(volume unit title)s
    out : path, optional
        A folder for the policy, the report and the predictions.
    %(reading)s

    Returns
    -------
    Training

    Raises
    ------
    InputError
        If the input is bad, no policy meets the requirements, or `out` would replace an input.

    References
    ----------
    Zadrozny and Elkan (2001), "Learning and making decisions when costs and probabilities are both unknown".
    Hastie and Tibshirani (1986), "Generalized additive models".

    Examples
    --------
    >>> rows = {"sick": [0, 1] * 50, "fever": [36.6, 39.1] * 50}
    >>> found = train(rows, label="sick", model={"m": "fever"}, costs="fp=1,fn=10")
    >>> found.policy.decide_one({"fever": 39.4})
    'positive'
    """
    options = Options.among(given := locals())
    check_choice(option("missing"), missing, ("impute", *MISSING))
    check_choice(option("learner"), learner, LEARNERS)
    if out is not None:
        check_folder(out)
        for name in ("policy.json", "report.html", *(f"{part}.csv" for part in _FILES)):
            will_write(Path(out, name))
    wording = Wording(volume, unit, title)
    opened, _ = table_of(table, reading, label=label, weight=weight, group=group, segment=segment, time=time)
    testing = None if test is None else open_table(test, **for_test(test, reading, label))
    done = experiment(options, options.by_row.beside(opened, {}), testing, model, exclude, learner)
    result = Training._of(
        done.findings,
        replace(wording, command=Command.of(train, given, options)),
        split={part: len(done.predictions[part]["row"]) for part in PARTS},
        alone=done.alone,
        influence={
            name: {each.column: each.moves for each in done.influences if each.model == name}
            for name in done.findings.solution.rule.stage_names
        },
        _experiment=done,
    )
    if out is not None:
        result.save(out)
    return result
