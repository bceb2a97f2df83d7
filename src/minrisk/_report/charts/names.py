"""Users' names in a chart: short enough to fit and still told apart, and each model's colour."""

from collections.abc import Collection, Iterable

lazy from rich.cells import cell_len

from minrisk._report.drawing import PALETTE

_GAP = "\N{HORIZONTAL ELLIPSIS}"


def short_names(names: Iterable[str], most: int = 22) -> dict[str, str]:
    """Shorten names to about `most` letters, keeping the part in which they differ.

    >>> list(short_names(["gradient_boosting_2024_v1", "gradient_boosting_2024_v2", "svm"], 12).values())
    ['gradie…24_v1', 'gradie…24_v2', 'svm']
    """
    names = list(dict.fromkeys(names))
    plain = {name: _shortened(name, most) for name in names}
    found: dict[str, str] = {}
    for at, name in enumerate(names, 1):
        alike = [other for other in names if plain[other] == plain[name] and other != name]
        shared = max((_agreeing(name, other) for other in alike), default=None)
        short = plain[name] if shared is None else _shortened(name, most, shared)
        found[name] = f"{short} #{at}" if short in found.values() else short
    return found


def _agreeing(name: str, other: str) -> int:
    """Count the letters that two names start with in common."""
    pairs = enumerate(zip(name, other, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(name), len(other)))


def _shortened(name: str, most: int, kept: int | None = None) -> str:
    """Keep the start, and then the end or the letters around the position `kept`."""
    if cell_len(name) <= most:
        return name
    letters = most * len(name) // cell_len(name)
    head, rest = letters // 2, (letters - 1) // 2
    if kept is None or kept >= len(name) - rest:
        return name[:head] + _GAP + name[-rest:]
    start = max(head, kept - rest // 2)
    return name[:head] + _GAP * (start > head) + name[start : start + rest - 1] + _GAP


def model_colours(models: Collection[str], shown: Iterable[str]) -> dict[str, str]:
    """Colour the shown models by the order of all the names, which no verb's ranking can change.

    Of more models than there are colours, only the shown ones are counted.
    """
    shown = list(shown)
    order = sorted(models if len(models) <= len(PALETTE) else shown)
    return {name: PALETTE[order.index(name) % len(PALETTE)] for name in shown}


def left_out(models: Collection[str], shown: Collection[str], best: str) -> str:
    """Say that there were more models than colours, if so."""
    return f"Only the {len(shown)} {best} of {len(models)} models are drawn." * (len(shown) < len(models))
