"""The policy: a frozen rule from columns to an action."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from minrisk._core.costs import ASK
from minrisk._core.errors import InputError, listed, option, quoted
from minrisk._core.guard import files_read, guarded
from minrisk._core.labels import spelling
from minrisk._core.metrics import SPEND, Metric, meaningful
from minrisk._core.types import CostsLike, LabelValue, Names, PathLike, Prices, SqlDialect, TableLike
from minrisk._policies import chain, file, reasons
from minrisk._policies.bayes import BayesRule
from minrisk._policies.by_segment import BySegment, pooled
from minrisk._policies.effects import is_text, warn_of_spellings
from minrisk._policies.forms import as_columns
from minrisk._policies.promise import Promise
from minrisk._policies.rule import Rule, added_name
from minrisk._policies.stages import Stages
from minrisk._policies.terms import Terms
from minrisk._policies.trained import Trained, TrainedBayes, effects_of
from minrisk._tables import Table, is_table, open_table, write_text
from minrisk._tables.columns.arrays import is_array
from minrisk._tables.columns.derived import sources_of
from minrisk._tables.columns.indexes import is_unnamed
from minrisk._tables.columns.table import TextAmongNumbers
from minrisk._tables.columns.views import Forgiving
from minrisk._tables.engine import Engine, is_lazy
lazy from minrisk._policies import by_hand
lazy from minrisk._policies.lazy import Lazy
lazy from minrisk._policies.sql.query import Query

_PLAIN_BANDS = (0.005, 0.01, 0.02, *(at / 20 for at in range(1, 20)))  # the edges, on a probability


@dataclass(frozen=True, repr=False)
class Policy:
    """A rule from columns to an action, with the costs that it was chosen under.

    Get one from `fit`, `solve`, `load` or `Policy.from_cuts`; the constructor is private.
    """

    _rule: Rule
    _terms: Terms
    _fitted: Mapping[str, int] | None = None  # how many of the fitted rows took each action
    _log: chain.LogForm | None = None
    _aim: Metric | None = None  # what it aims at, if nobody gave costs: its own then only break ties
    _promise: Promise | None = field(default=None, compare=False)
    _places: tuple[str, ...] = ()  # the classes of a bare array's columns, if it was fitted on one with them
    _inputs: Set[str] = field(default_factory=files_read, compare=False)  # files not to save over

    @classmethod
    @guarded()
    def from_cuts(
        cls,
        cuts: float | Sequence[float],
        *,
        costs: CostsLike,
        score: str = "score",
        then: str | Prices | None = None,
        then_cut: float | None = None,
        prices: Prices | None = None,
        label: str | None = None,
        positive: LabelValue | None = None,
        lower_is_positive: Names | bool = False,
        names: str | Mapping[str, str] | None = None,
    ) -> Policy:
        """Build a policy from cuts that you already have.

        Parameters
        ----------
        cuts : float or sequence of float
            One between each action and the next, from the negative end of the score. For a cascade, the two
            between which `then` is asked.
        then_cut : float, optional
            The paid score's own cut.
        costs, score, then, prices, label, positive, lower_is_positive, names
            As in `minrisk.fit`, with columns by name.

        Returns
        -------
        Policy

        Examples
        --------
        >>> Policy.from_cuts([0.2, 0.8], costs="fp=1,fn=1,reject=0.2").decide([0.1, 0.5, 0.8]).tolist()
        ['negative', 'reject', 'positive']
        """
        given = (cuts, costs, score, then, then_cut, prices, label, positive, lower_is_positive, names)
        return cls(*by_hand.build(*given))

    @property
    def actions(self) -> tuple[str, ...]:
        """The final actions, whether or not any score takes them."""
        return self._rule.actions

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that deciding may read."""
        return sources_of(self._rule.columns)

    @property
    def cuts(self) -> dict[str, tuple[float, ...]]:
        """Each stage's cuts, with -inf for "always" and inf for "never". Empty for a Bayes rule.

        Where lower is positive they fall, a score at or below a cut passes it, and the infinities swap.
        """
        rule = pooled(self._rule)
        stages = rule.stages if isinstance(rule, Stages) else ()
        return {stage.name: stage.own_cuts for stage in stages}

    @property
    def segments(self) -> dict[str, Policy]:
        """Each segment's own policy, if it was fitted with `per_segment`. `cuts` are then for any other."""
        own = self._rule.own if isinstance(self._rule, BySegment) else {}
        return {
            name: Policy(rule, self._terms, _aim=self._aim, _places=self._places)
            for name, rule in own.items()
        }

    def decide(
        self,
        table: TableLike | ArrayLike,
        *,
        ask: Mapping[str, Callable[[Any], Any]] | None = None,
        on_missing: str | None = None,
    ) -> Any:
        """Return each row's action by name.

        Parameters
        ----------
        table : path, data frame or dict of columns
            A policy also takes an array like the one that it was fitted on: of scores, or of probabilities.
        ask : dict of callable, optional
            For a paid stage, a function from the rows that reach it (in the table's own type) to their
            scores. Without it, a row that lacks that score gets the action ``ask:NAME``.
        on_missing : str, optional
            The action for rows that cannot be decided. The default is None.

        Returns
        -------
        ndarray of shape (rows,), or lazy frame
            A lazy frame of polars, DuckDB or Spark comes back still lazy, with the new column ``action``.
        """
        self._check_fallback(on_missing)
        if is_lazy(table):
            return self._decide_lazily(table, ask, on_missing)
        rows = self._table(table)
        decisions = self._rule.decide(rows if on_missing is None else Forgiving(rows), ask)
        warn_of_spellings(rows)
        return np.array([*decisions.names, on_missing], dtype=object).take(decisions.codes)

    def decide_one(
        self,
        row: Mapping[str, Any] | float | None,
        *,
        ask: Mapping[str, Callable[[Any], Any]] | None = None,
        on_missing: str | None = None,
    ) -> str | None:
        """Return one row's action, in microseconds.

        Parameters
        ----------
        row : dict or float
            Column -> value; or the value alone, if the policy reads one column.
        ask : dict of callable, optional
            For a paid stage, a function from the row to its score.
        on_missing : str, optional
            As in `decide`.

        Returns
        -------
        str or None
        """
        if not isinstance(row, dict):
            row = self._row(row)
        self._check_fallback(on_missing)
        try:
            return self._rule.decide_one(row, ask) or on_missing
        except TextAmongNumbers as error:
            if on_missing is None or error.column not in row:
                raise
            return self.decide_one({**row, str(error.column): None}, ask=ask, on_missing=on_missing)

    def explain(
        self,
        row: Mapping[str, Any] | float | None,
        *,
        ask: Mapping[str, Callable[[Any], Any]] | None = None,
        on_missing: str | None = None,
    ) -> reasons.Explanation:
        """Return one row's action, as `decide_one` does, with the figures behind it and a sentence.

        Returns
        -------
        Explanation
            A figure that the rule does not have is None.
        """
        self._check_fallback(on_missing)
        return reasons.explain_one(self._rule, self._terms, self._promise, self._row(row), ask, on_missing)

    def scores(self, table: TableLike) -> dict[str, NDArray[np.float64]]:
        """Return, for a policy from `train`, each model's probability of the positive outcome on raw rows.

        With more classes there is one for each, named ``MODEL_CLASS``.
        """
        if not isinstance(rule := pooled(self._rule), Trained | TrainedBayes):
            raise InputError("only a policy from train works out scores. This one reads them from columns.")
        rows = self._table(table)
        if isinstance(rule, TrainedBayes):
            return rule.scores(rows)
        return {stage.name: rule.score(stage, rows) for stage in rule.stages}

    def run(
        self, question: object, *, models: chain.Models, on_error: Literal["raise", "next"] = "raise"
    ) -> chain.Answer:
        """Answer one question with a policy from `route`, calling only the models that it needs.

        Parameters
        ----------
        question : object
        models : dict of callable
            For each model, a function from the question to ``(answer, confidence)``. If its price needs
            columns, it adds them as a third item, such as ``{"tokens": 120}``.
        on_error : {"raise", "next"}, default "raise"
            "next" passes the question on when a model raises, unless it is the last resort.

        Returns
        -------
        Answer
            Its `answer`, `model` and `confidence` are None if the question was declined. `called` names the
            models that were called, and `errors` has what those raised that were passed over. `spent` is the
            price of all the calls, failed ones too, or None if a price lacked a column that it needs.
        """
        return chain.run(chain.steps(self._rule, self._terms.prices, models, on_error), question)

    async def run_async(
        self, question: object, *, models: chain.Models, on_error: Literal["raise", "next"] = "raise"
    ) -> chain.Answer:
        """Do as `run` does, awaiting the models that are async."""
        return await chain.run_async(chain.steps(self._rule, self._terms.prices, models, on_error), question)

    def to_sql(
        self,
        dialect: SqlDialect,
        *,
        absent: Sequence[str] = (),
        table: str | None = None,
        identifiers: Literal["quoted", "folded"] = "quoted",
        explain: bool = False,
        action_column: str = "action",
    ) -> str:
        """Return SQL that gives each row's action, or NULL where `decide` gives None.

        Parameters
        ----------
        dialect : {"duckdb", "postgres", "sqlite", "spark", "bigquery", "snowflake", "mysql"}
        absent : sequence of str, optional
            Columns of paid stages that the table lacks. Rows that reach them get ``ask:NAME``.
        table : str, optional
            Return a whole SELECT from this table, in named steps. The default is one expression.
        identifiers : {"quoted", "folded"}, default "quoted"
            "folded" is for a table that was made with no quotes round its names, which PostgreSQL then
            keeps in lower case and Snowflake in upper.
        explain : bool, default False
            With `table`, also select the figures of `explain`.
        action_column : str, default "action"
            With `table`, the name of the action.

        Returns
        -------
        str
        """
        query = Query.of(self._rule, dialect, [absent] if isinstance(absent, str) else absent, identifiers)
        if table is not None:
            costs = [] if self._aim else self._terms.cost_sentences()  # which would only break ties
            heading = [str(self), *self._terms.outcome_sentences(self._has_positive), *costs]
            return query.select(table, action_column, explain, heading)
        if explain or action_column != "action":
            raise InputError(
                f"{option('explain' if explain else 'action_column')} is for a whole query, and one "
                f"expression gives only the action. Add {option('table', 'NAME')}."
            )
        return query.expression()

    def to_dict(self) -> dict[str, Any]:
        """Return the object that the policy's file holds."""
        return file.to_dict(
            self._rule, self._terms, self._fitted, self._log, self._aim, self._promise, self._places
        )

    def save(self, path: PathLike) -> None:
        """Write the policy as strict JSON, atomically."""
        with guarded(self._inputs):
            write_text(path, file.as_json(self.to_dict()))

    def __str__(self) -> str:
        return self._rule.describe()

    def __repr__(self) -> str:
        return f"<Policy: {self}>"

    def __hash__(self) -> int:
        return hash(self.columns + self.actions)

    @property
    def _has_positive(self) -> bool:
        """Whether the outcomes are known to be (negative, positive)."""
        rule = pooled(self._rule)
        inputs = rule.inputs if isinstance(rule, BayesRule) else ()
        return len(inputs) <= 1 or spelling(self._terms.costs.outcomes[-1]) == "1"

    @property
    def _metrics(self) -> list[Metric]:
        """Those that have a meaning for it, and those of its goal first."""
        terms, own = self._terms, self._promise.goal.metrics if self._promise else filter(None, [self._aim])
        has_fees = len(self._rule.stage_names) > 1 or len(terms.costs.outcomes) == 1
        return list(dict.fromkeys([*own, *meaningful(terms.costs, self._has_positive, has_fees)]))

    @property
    def _bands(self) -> tuple[float, ...]:
        """Where the first score is cut to be watched. With no promise, it is taken for a probability."""
        return self._promise.score.quantiles if self._promise else _PLAIN_BANDS

    @property
    def _watches_spend(self) -> bool:
        return self._promise is not None and SPEND in self._promise.goal.metrics

    @property
    def _complete(self) -> tuple[str, ...]:
        """The columns of a chain's log in which a gap dropped a question from its fit."""
        return self._log.complete if self._log else ()

    @property
    def _text_columns(self) -> list[str]:
        found = [each.column for each in effects_of(self._rule) if is_text(each)]
        return [*found, self._rule.column] if isinstance(self._rule, BySegment) else found

    @property
    def _segment(self) -> str | None:
        """The column that it reads as segments, or that its fit was reported by."""
        if isinstance(self._rule, BySegment):
            return self._rule.column
        return self._promise.segment if self._promise else None

    def _decide_lazily(
        self, table: Any, ask: object, on_missing: str | None, column: str = "action", explain: bool = False
    ) -> Any:
        if ask:
            raise InputError(
                "an engine cannot call ask=. Pay for the rows that get ask:NAME, and decide again."
            )
        if (engine := Engine(table)).header.has(column):
            raise InputError(
                f"the table already has a column {quoted(column)}. Rename it, or pass action_column= to "
                "apply."
            )
        ops = Lazy(engine)
        action = self._rule.express(ops)
        added = {column: action if on_missing is None else action.fill_null(on_missing)}
        for name, value in self._rule.express_figures(ops).items() if explain else ():
            added[added_name(name, column, lambda x: x == column or engine.header.has(x))] = value
        return engine.with_columns(added, ops.prepared(engine.frame))

    def _row(self, given: Any) -> dict[str, Any]:
        if hasattr(given, "keys"):
            return dict(given)
        if is_array(given) and len(self.columns) > 1:
            return {name: each[0] for name, each in as_columns([given], self._rule, self._places).items()}
        return {self.columns[0] if self.columns else "row": given}

    def _table(self, given: Any) -> Table:
        is_bare = not is_table(given) or (is_unnamed(given) and (self._places or "0" not in self.columns))
        return open_table(as_columns(given, self._rule, self._places) if is_bare else given)

    def _check_fallback(self, action: str | None) -> None:
        if action is not None and (not isinstance(action, str) or not action or action.startswith(ASK)):
            raise InputError(
                f"{option('on_missing')} must name an action, such as {listed(self.actions[:1])}, not "
                f"{quoted(action)}."
            )


def load(path: PathLike | Mapping[str, Any]) -> Policy:
    """Read a saved policy. It decides the same in every release.

    Parameters
    ----------
    path : path or dict
        A file that `Policy.save` or a command wrote, or what `Policy.to_dict` returned.

    Returns
    -------
    Policy

    Raises
    ------
    InputError
        If the file is damaged, or has a newer format than this release reads.

    Examples
    --------
    >>> policy = Policy.from_cuts(0.3, costs="fp=1,fn=2")
    >>> load(policy.to_dict()) == policy
    True
    """
    return Policy(*file.read(path))


type PolicyLike = Policy | PathLike | Mapping[str, Any]


def as_policy(given: PolicyLike) -> Policy:
    return given if isinstance(given, Policy) else load(given)
