"""What every result can do: print, show in a notebook, become JSON, a page or a chart."""

import math
import os
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

import numpy as np

from minrisk._core.errors import InputError, listed, quoted
from minrisk._core.guard import files_read, guarded
from minrisk._report.document import Chart, Document
from minrisk._tables import write_text
lazy from minrisk._report.page import as_fragment, as_page
lazy from minrisk._report.pictures import picture_size, save_chart
lazy from minrisk._report.terminal import as_text


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """Frozen data that pickles, prints its summary, and shows in a notebook.

    Its public fields are the keys of `to_dict`.
    """

    _inputs: Set[str] = field(default_factory=files_read, kw_only=True)  # files not to write over

    def _summary(self) -> Document:
        raise NotImplementedError

    @property
    def _document(self) -> Document:
        return replace(self._summary(), warnings=getattr(self, "warnings", ()))

    def to_dict(self) -> dict[str, Any]:
        """Return the object that the command's `--json` prints. An undefined figure is None."""
        return _public_fields(self)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the result as one HTML page that works offline."""
        with guarded(self._inputs):
            write_text(path, as_page(self._document))

    @property
    def charts(self) -> tuple[str, ...]:
        """The names that `chart` takes."""
        return tuple(self._document.charts)

    def chart(
        self,
        name: str,
        path: str | os.PathLike[str] | None = None,
        size: str | tuple[float, float] | None = None,
    ) -> Any:
        """Return an Altair chart, and save it if given a path.

        Parameters
        ----------
        name : str
            One of `charts`.
        path : path, optional
            A file that ends in .png, .svg or .pdf.
        size : str or (width, height), optional
            Of the whole saved figure, as in ``"3.5x2.5in"``, ``"85x60mm"`` or ``"800x500px"``. A pair is
            in inches up to 30, and else in pixels.

        Raises
        ------
        InputError
            If there is no such chart, format or size, or the size is too small for the chart's text.
        """
        draw, sheet = self._chart(name), None if size is None else picture_size(size)
        if sheet and path is None:
            raise InputError("a size is that of a saved chart. Pass a path too.")
        chart = draw()
        if path is not None:
            with guarded(self._inputs):
                save_chart(chart, path, sheet)
        return chart.drawing

    def _chart(self, name: str) -> Callable[[], Chart]:
        if name not in self.charts:
            raise InputError(
                f"there is no chart named {quoted(name)}. This result has: {listed(self.charts)}."
            )
        return self._document.charts[name]

    def __repr__(self) -> str:
        return as_text(self._document)

    def _repr_html_(self) -> str:
        return as_fragment(self._document)


def plain(value: Any) -> Any:
    """Return a value as strict JSON holds it."""
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if is_dataclass(value):
        return _public_fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _public_fields(value: Any) -> dict[str, Any]:
    return {f.name: plain(getattr(value, f.name)) for f in fields(value) if not f.name.startswith("_")}
