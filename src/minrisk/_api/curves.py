"""`curves`: how well scores rank, at every threshold and every cost ratio."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, Unpack

import numpy as np
lazy import polars as pl

from minrisk._api.result import Result
from minrisk._api.verb import verb
from minrisk._core.arrays import Floats
from minrisk._core.costs import Costs
from minrisk._core.errors import InputError, check_choice, option, quoted
from minrisk._core.guard import guarded
from minrisk._core.types import (
    ColumnLike,
    ColumnsLike,
    CostsLike,
    LabelValue,
    Missing,
    Names,
    PathLike,
    Prior,
    TableLike,
)
from minrisk._evidence.bands import CURVES, has_curve
from minrisk._evidence.delong import PairedTest, by_group, covariance, freedom_of, paired_tests
from minrisk._evidence.diagnostics import of_units
from minrisk._evidence.hull import Lead, leads
from minrisk._evidence.quality import BETA, Quality
from minrisk._evidence.ranking import Ranking
from minrisk._evidence.roc import Cut, Roc
from minrisk._evidence.thresholds import every_threshold
from minrisk._inputs.arguments import check_seed, named_models
from minrisk._inputs.labelled import Wanted
from minrisk._inputs.prior import prior_factors, with_factors
from minrisk._inputs.source import source_of
from minrisk._policies.by_hand import read_cuts, read_falling
from minrisk._report.document import Document
from minrisk._report.summaries.curves import Chosen, cautions, curves_document
from minrisk._report.summaries.warnings import worded
from minrisk._tables import Reading, write_table
from minrisk._tables.costs import read_costs

_POINTS = 400


@dataclass(frozen=True, repr=False, eq=False)
class Curves(Result):
    """Each model's figures, and its tables and curves on demand.

    Attributes
    ----------
    rows : int
    beta : float
        That of `best_f_beta`.
    models : dict
        By name, each model's figures on these rows. Whatever is undefined is None.

        - `auc`; `auc_interval`, the same with DeLong's interval; and `average_precision`.
        - `best_f1`, `best_f_beta` and `best_accuracy`, and the `thresholds` that reach them.
        - `at`: the figures at each threshold that was asked for, with intervals in its ``"metrics"``.
        - `log_loss`, `brier` and `ece` (calibration error, on ten equally wide bins), for probabilities.
        - `partial_auc`: the ``"area"`` up to ``"max_fpr"``, also ``"standardized"`` so that chance has 0.5.
    pairs : tuple
        DeLong's test for each two models: `a`, `b`, the `difference` in AUC (b - a), `p_two_sided`, and
        `p_adjusted`, which allows for all the pairs (Holm).
    cheapest : tuple
        The `models` whose best threshold costs least on these rows, as fn / fp runs from `low` to `high`.
    warnings : tuple of str
    auc_gaps : dict
        From an engine, how far binning may have moved each model's AUC.
    cuts : dict
        By name: the `threshold`, `fpr` and `recall` of the cheapest cut under `costs`, or else of Youden's.
    cost_ratio : float or None
        Under `costs`, the cost of a miss in false alarms.
    """

    rows: int
    beta: float
    models: Mapping[str, Quality]
    pairs: tuple[PairedTest, ...]
    cheapest: tuple[Lead, ...]
    warnings: tuple[str, ...]
    _rocs: Mapping[str, Roc]
    _seed: int
    auc_gaps: Mapping[str, float]
    cuts: Mapping[str, Cut]
    cost_ratio: float | None
    _at: tuple[float, ...]

    def table(self) -> pl.DataFrame:
        """Return the metrics at every distinct score of each model, the highest score first."""
        return pl.concat(self._pieces())

    def save(self, path: PathLike) -> None:
        """Write `table()` in the format of the path's extension, a piece at a time."""
        with guarded(self._inputs):
            write_table(self._pieces(), path)

    def curve(self, name: Literal["roc", "precision_recall", "cost", "decision"]) -> pl.DataFrame:
        """Return a few hundred points of a curve for each model, with its band as `low` and `high`.

        Only probabilities have a decision curve.
        """
        check_choice("a curve's name", name, CURVES)
        drawn = {model: roc for model, roc in self._rocs.items() if has_curve(name, roc.ranking)}
        if not drawn:
            more = " and scores between 0 and 1" * (name == "decision")
            raise InputError(f"there is no {name} curve here: it needs rows of both outcomes{more}.")
        return pl.concat(
            _frame(model, CURVES[name](roc, _POINTS, self._seed)) for model, roc in drawn.items()
        )

    def _summary(self) -> Document:
        chosen = Chosen(self.cuts, self.cost_ratio, self._at)
        return curves_document(
            self._rocs, self.models, self.pairs, self.cheapest, chosen, self.beta, self._seed
        )

    def _pieces(self) -> Iterator[pl.DataFrame]:
        for model, roc in self._rocs.items():
            for piece in every_threshold(roc.ranking, self.beta):
                frame = _frame(model, piece).cast({"flagged": pl.Int64})
                yield frame.with_columns(
                    on_hull=np.isin(piece["threshold"], roc.ranking.turned(roc.threshold))
                )


@verb
def curves(
    table: TableLike | None = None,
    *,
    label: ColumnLike,
    score: Names | ColumnsLike,
    positive: LabelValue | None = None,
    lower_is_positive: Names | bool = False,
    weight: ColumnLike | None = None,
    group: ColumnLike | None = None,
    prior: Prior | None = None,
    costs: CostsLike | None = None,
    at: float | Sequence[float] | None = None,
    beta: float = BETA,
    max_fpr: float | None = None,
    missing: Missing = "error",
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Curves:
    """Measure how well one or more scores rank: ROC, precision-recall, cost and decision curves.

    Parameters
    ----------
    %(table label)s
    score : str, sequence of str, array_like, or dict of array_like
        The models' columns. With no table, an array, or several by name.
    %(positive lower_is_positive weight group prior)s
    costs : dict, str, path, data frame or array_like of shape (2, 2), optional
        Of the two mistakes, such as ``"fp=1,fn=10"``. The ROC curve then marks each model's cheapest cut;
        without them it marks `at`, or else Youden's cut.
    at : float or sequence of float, optional
        Thresholds at which to give every metric, with its interval. The default is 0.5 for a probability.
    beta : float, default 2
        How many times more recall matters than precision, in F-beta.
    max_fpr : float, optional
        Also give the partial AUC, up to this false positive rate.
    %(missing seed reading)s

    Returns
    -------
    Curves

    Raises
    ------
    InputError
        If the input is bad.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson (1988), "Comparing the areas under two or more correlated receiver
    operating characteristic curves". Vickers and Elkin (2006), "Decision curve analysis".

    Examples
    --------
    >>> curves(label=[0, 0, 1, 1], score=[0.1, 0.4, 0.35, 0.8]).models["score"].auc
    0.75
    """
    check_seed(seed)
    if isinstance(beta, bool) or not isinstance(beta, Real) or not 1e-6 <= float(beta) <= 1e6:
        raise InputError(
            f"{option('beta')} must be a number between 0.000001 and 1,000,000, not {quoted(beta)}."
        )
    thresholds = None if at is None else np.array(read_cuts(at, option("at")))
    if thresholds is not None and np.isinf(thresholds).any():
        raise InputError(f"{option('at')} must be finite, not {quoted(at)}.")
    if max_fpr is not None and not (isinstance(max_fpr, Real) and 0 < float(max_fpr) <= 1):
        raise InputError(
            f"{option('max_fpr')} must be above 0 and at most 1, as 0.1 is, not {quoted(max_fpr)}."
        )
    table, scores, names = named_models(table, score, label=label, weight=weight, group=group)
    falling, stated = read_falling(lower_is_positive, scores), _plain_costs(costs)
    wanted = Wanted(**names, scores=scores, falling=falling, costs=stated, positive=positive, missing=missing)
    rows, terms, gaps, notes = source_of(table, reading, wanted).by_model(seed)
    ratio = None if costs is None else _cost_ratio(terms.costs)
    factors = prior_factors(rows[scores[0]], terms, prior)
    rows = {name: with_factors(each, factors) for name, each in rows.items()}
    rankings = {name: Ranking.of(rows[name], name, name in falling) for name in scores}
    rocs = {name: by_group(Roc.of(ranking), rows[name], name) for name, ranking in rankings.items()}
    models = {
        name: Quality.of(roc, rows[name], name, prior is not None, float(beta), thresholds, max_fpr)
        for name, roc in rocs.items()
    }
    first, spread = rankings[scores[0]], covariance(rows[scores[0]], rankings) if scores[1:] else None
    pairs = () if spread is None else paired_tests(rocs, spread, freedom_of(rows[scores[0]]))
    is_contest = len(rocs) > 1 and first.has_both_outcomes
    cheapest = leads({name: roc.lines for name, roc in rocs.items()}) if is_contest else ()
    warnings = (
        *notes,
        *cautions(rocs, rows),
        *worded(() if group is None else of_units(rows[scores[0]], terms)),
    )
    cuts = {name: roc.cheapest(ratio) for name, roc in rocs.items() if roc.ranking.has_both_outcomes}
    given = () if thresholds is None else tuple(thresholds.tolist())
    return Curves(
        first.rows, float(beta), models, pairs, cheapest, warnings, rocs, seed, gaps, cuts, ratio, given
    )


def _plain_costs(given: CostsLike | None) -> Costs:
    costs = read_costs("error=1" if given is None else given)
    if costs.columns or len(costs.actions) != 2:
        raise InputError(
            f"{option('costs')} choose one cut on a curve, so they must be for two actions, and the "
            "same on every row.",
            "For any others, use fit or select.",
        )
    return costs


def _cost_ratio(costs: Costs) -> float:
    (right, alarm), (miss, found) = costs.along_score().matrix.tolist()
    if alarm <= right or miss <= found:
        raise InputError(
            f"under these {option('costs')} one action is never dearer, so no cut is needed.",
            "Make each mistake cost more than the right action.",
        )
    return (miss - found) / (alarm - right)


def _frame(model: str, columns: Mapping[str, Floats]) -> pl.DataFrame:
    return pl.DataFrame(dict(columns), nan_to_null=True).select(pl.lit(model).alias("model"), pl.all())
