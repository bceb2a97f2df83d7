"""A document as one HTML page that needs no network, or as a piece of a notebook."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any
from xml.etree import ElementTree

lazy import jinja2

from minrisk._report.document import Chart, Document, Section
lazy from minrisk._report.drawing import as_svg

_LONGEST_FIGURE = 48  # a column with a longer cell holds words, and is set flush left


def as_page(document: Document) -> str:
    """Return the whole report. Its one script is the what-if panel's, and the rest reads without it."""
    shown = [draw for name, draw in document.charts.items() if name not in document.off_page]
    panel = document.what_if() if document.what_if else None
    script = _asset("panel.js") if panel and panel.sliders else ""
    return _render(
        "page.html",
        document=document,
        charts=[_drawn(draw(), f"chart{at}-") for at, draw in enumerate(shown)],
        panel=panel,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def as_fragment(document: Document) -> str:
    """Return the summary for a notebook: no script, no styles beyond its own, and no wait for charts."""
    return _render("fragment.html", document=document)


def _render(template: str, **values: Any) -> str:
    text = _environment().get_template(template).render(values)
    return text.encode(errors="replace").decode()  # a file's name may hold bytes that are not text


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": vars}
    environment.globals |= {"asset": _asset, "wordy_columns": _wordy_columns}
    return environment


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _wordy_columns(section: Section) -> set[int]:
    """Return the columns that hold words; the others hold figures."""
    return {0} | {
        at
        for at, cells in enumerate(zip(*section.rows, strict=False))
        if any(len(cell) > _LONGEST_FIGURE for cell in cells) or not re.search(r"\d", "".join(cells))
    }


def _drawn(chart: Chart, prefix: str) -> Mapping[str, Any]:
    """Draw a chart as SVG that can stand beside others: each numbers its clips and gradients from 1."""
    picture = ElementTree.fromstring(as_svg(chart))
    for element in picture.iter():
        element.tag = element.tag.rpartition("}")[2]
        for key, value in list(element.attrib.items()):
            if key in ("class", "role", "pointer-events") or key.startswith("aria-"):
                del element.attrib[key]
            else:
                element.set(key, prefix + value if key == "id" else value.replace("url(#", f"url(#{prefix}"))
    picture.attrib |= {"role": "img", "aria-label": chart.title, "aria-describedby": f"{prefix}text"}
    return {
        "title": chart.title,
        "description": chart.description,
        "id": f"{prefix}text",
        "svg": ElementTree.tostring(picture, encoding="unicode"),
    }
