"""Marks and phrases that the charts of a fit share."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

lazy import altair as alt

from minrisk._core.costs import ASK
from minrisk._core.errors import quoted
from minrisk._policies.sentences import where
from minrisk._report.charts.axis import ScoreAxis
from minrisk._report.charts.cuts.profile import Profile
from minrisk._report.charts.labels import edged, padded
from minrisk._report.charts.names import short_names
from minrisk._report.drawing import GREY, INK, chart_data


def named(action: str) -> str:
    if not action.startswith(ASK):
        return action
    (model,) = short_names([action.removeprefix(ASK)]).values()
    return f"ask {quoted(model)}"


def passed_over(policy: float, least: float) -> str:
    """Explain a rule in the picture that costs clearly less than the policy."""
    reason = "Any that costs less here breaks a requirement, or is not expected to cost less on new rows."
    return reason * bool(policy - least > 0.01 * abs(least))


def bands(profile: Profile) -> list[tuple[str, float, float]]:
    """Return (action, from, below) for the inner actions that some score takes."""
    return [span for span in profile.stage.spans() if span[0] in profile.stage.actions[1:-1]]


def band_text(profile: Profile) -> str:
    """Say what `shaded_bands` shows."""
    said = "; ".join(
        f"{named(action)} {where(low, high, profile.falling)}" for action, low, high in bands(profile)
    )
    return f"Shaded: {said}." if said else ""


def shaded_bands(profile: Profile, x: Any) -> list[Any]:
    """Return layers that shade each inner action's scores, and name it above the plot."""
    layers, short = [], short_names((named(action) for action, _, _ in bands(profile)), 30)
    for at, (action, low, high) in enumerate(bands(profile)):
        start, stop = profile.axis.place([low, high])
        shade = alt.Chart(chart_data(x=start, stop=stop)).mark_rect(color=GREY, opacity=(0.15, 0.28)[at % 2])
        layers.append(shade.encode(x, x2="stop:Q"))
        middle, row = (start + stop) / 2, at % 3
        name = alt.Chart(chart_data(x=middle, text=short[named(action)]))
        style: dict[str, Any] = {"y": -5 - 14 * row, "baseline": "bottom"}
        layers.append(name.mark_text(align=_inward(profile.axis, middle), **style).encode(x, text="text:N"))
    return layers


def cut_lines(profile: Profile, x: Any) -> Any:
    """Return a dashed line at each of the policy's cuts."""
    places = profile.axis.place(sorted({cut for cut in profile.stage.cuts if math.isfinite(cut)}))
    return alt.Chart(chart_data(x=places)).mark_rule(strokeDash=[4, 3], color=INK).encode(x)


def label(
    axis: ScoreAxis, at: tuple[float, float], text: str, channels: Sequence[Any], **style: Any
) -> list[Any]:
    """Return text that stays inside the plot."""
    base = alt.Chart(chart_data(x=at[0], y=at[1], text=text)).encode(*channels, text="text:N")
    return edged(base, align=_inward(axis, at[0]), **style)


def roomy_scale(values: Iterable[float], margin: float) -> Any:
    return alt.Scale(domain=padded(values, margin), nice=False, zero=False)


def _inward(axis: ScoreAxis, place: float) -> Any:
    along = (place - axis.ends[0]) / (axis.stop - axis.start)
    return "left" if along < 0.2 else "right" if along > 0.8 else "center"
