"""A saved policy on a table, a piece at a time, with a count of what it did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minrisk._core.costs import ASK
from minrisk._core.errors import InputError, counted, listed, option, quoted
from minrisk._evidence.diagnostics import Diagnostic
from minrisk._evidence.drift import drift
from minrisk._policies.by_segment import BySegment, unseen_note
from minrisk._policies.capping import Caps, Grounds, decide_at_most
from minrisk._policies.policy import Policy
from minrisk._policies.rule import UNDECIDED, Ask, Decisions, added_name
from minrisk._tables import Table
from minrisk._tables.columns.table import TextAmongNumbers
from minrisk._tables.columns.views import Forgiving
from minrisk._tables.extending import check_free
lazy from minrisk._policies.reasons.explaining import Explaining

_MOST_EXPLAINED = 1 << 16  # rows at once: each takes about a kilobyte while its sentence is made


@dataclass
class Applying:
    policy: Policy
    action_column: str
    on_missing: str | None
    ask: Ask | None
    caps: Caps | None
    explain: bool
    _counts: Counter[str] = field(default_factory=Counter)
    _gaps: int = 0
    _first_gap: str = ""
    _displaced: int = 0
    _filled: int = 0
    _unseen: Counter[str] = field(default_factory=Counter)
    _renamed: dict[str, str] = field(default_factory=dict)

    @property
    def most_rows(self) -> int | None:
        return _MOST_EXPLAINED if self.explain else None

    def columns(self, piece: Table) -> dict[str, Any]:
        """Return the new columns: the action, then any explanation and rank."""
        try:
            decisions, more = self._decide(piece if self.on_missing is None else Forgiving(piece))
        except TextAmongNumbers as error:
            mend = f"Mend them, or pass {option('on_missing')} with an action for those rows."
            raise InputError(error.problem, mend, error.column, error.row) from None

        def is_taken(name: str) -> bool:
            return piece.has(name) or name == self.action_column

        names = {name: added_name(name, self.action_column, is_taken) for name in more}
        self._renamed = {name: ours for name, ours in names.items() if ours != name}
        check_free(piece, [*self._renamed.values()])
        return {self.action_column: self._actions(piece, decisions)} | {names[x]: more[x] for x in more}

    def _decide(self, rows: Table) -> tuple[Decisions, dict[str, Any]]:
        rule, terms, promise = self.policy._rule, self.policy._terms, self.policy._promise
        explaining, capped = None, None
        more: dict[str, Any] = {}
        if self.explain:
            explaining = Explaining(rule, terms, promise, self.on_missing, rows)
            rule, rows = explaining.rule, explaining.table
        if self.caps:
            has_aim = bool(self.policy._aim or (promise and promise.goal.aim))
            capped = decide_at_most(Grounds(rule, terms.costs, promise, has_aim), rows, self.caps)
            self._displaced, self._filled = int(capped.displaced.sum()), int(capped.filled.sum())
            decisions, more = capped.decisions, {"rank": np.ma.masked_equal(capped.rank, 0)}
        else:
            decisions = explaining.decide(self.ask) if explaining else rule.decide(rows, self.ask)
        if explaining:
            more = explaining.columns(decisions, capped).to_dict() | more
        return decisions, more

    def _actions(self, piece: Table, decisions: Decisions) -> NDArray[Any]:
        rule = self.policy._rule
        gaps, *taken = np.bincount(decisions.codes + 1, minlength=len(decisions.names) + 1).tolist()
        self._counts.update(dict(zip(decisions.names, taken, strict=True)))
        if gaps and not self._gaps:
            self._first_gap = piece.where(int(np.argmax(decisions.codes == UNDECIDED)))
        self._gaps += gaps
        self._unseen.update(rule.unseen(piece) if isinstance(rule, BySegment) else {})
        return np.array([*decisions.names, self.on_missing], dtype=object).take(decisions.codes)

    def diagnostics(self) -> list[str | Diagnostic]:
        found, moved = list[str | Diagnostic](), self._displaced + self._filled
        if self._renamed:
            are = "column is" if len(self._renamed) == 1 else "columns are"
            found.append(
                f"The table has its own {listed(self._renamed)}, so the new {are} named "
                f"{listed(self._renamed.values())}."
            )
        if moved:
            found.append(Diagnostic("capped", values=(self._displaced, self._filled)))
        if self._unseen:
            found.append(unseen_note(str(self.policy._segment), self._unseen.total(), self._unseen))
        if self._gaps:
            found.append(
                Diagnostic("undecided", (self._first_gap, *filter(None, [self.on_missing])), (self._gaps,))
            )
        if self._gaps and self.caps and self.on_missing in self.caps.at_most:
            found.append(
                f"The cap on {quoted(self.on_missing)} does not count the {counted(self._gaps, 'row')} that "
                f"{option('on_missing')} sent there, with no rank. Lower the cap to leave room."
            )
        waiting = [
            Diagnostic("waiting", (a,), (n,)) for a, n in self._counts.items() if n and a.startswith(ASK)
        ]
        if waiting or moved:  # then the actions' shares are not the policy's own, and say nothing of drift
            return [*found, *waiting]
        return [*found, *drift(self.policy._fitted, self._counts)]
