"""Reading a CSV up to checked columns, against `polars.read_csv`; and categorising labels."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import header, row, seconds, within

from minrisk._tables import open_table

ROWS = 2_000_000
LABELS = 10_000_000


def read(path):
    table = open_table(path)
    return table.categories("label"), table.numbers("simple"), table.numbers("full")


def csv(work, frame, path, at_most=None, **options):
    frame.write_csv(path, **options)
    dialect = {key: options[key] for key in options.keys() & {"separator", "decimal_comma"}}
    assert np.array_equal(read(path)[1], frame["simple"].to_numpy())
    within(work, seconds(lambda: read(path), 5), seconds(lambda: pl.read_csv(path, **dialect), 5), at_most)


def main():
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"label": random.integers(0, 2, ROWS), "simple": random.random(ROWS), "full": random.random(ROWS)}
    )
    header()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        csv("clean CSV, 2M rows, against polars.read_csv", frame, path, at_most=2.5)
        csv("the same, scores to 3 decimals", frame.select(pl.all().round(3)), path, at_most=2.5)
        csv("the same, Windows line ends", frame, path, at_most=2.5, line_terminator="\r\n")
        csv("the same, semicolons and decimal commas", frame, path, separator=";", decimal_comma=True)
    labels = open_table({"label": random.integers(0, 2, LABELS)})
    row("categories of 10M int64 labels", 1000 * seconds(lambda: labels.categories("label"), 5), unit=" ms")


if __name__ == "__main__":
    main()
