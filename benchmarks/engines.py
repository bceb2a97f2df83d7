"""Policies from Parquet files that are never held whole: on DuckDB, polars and Spark."""

import os
import sys
import tempfile
import time

import duckdb
from measure import header, in_turns, peak_of, row, seconds, within
lazy from pyspark.sql import SparkSession

import minrisk

OPTIONS = {"label": "y", "score": "s", "costs": "fp=1,fn=10"}


def write(path, rows):
    """Write calibrated scores, of which about a fifth are positive."""
    others = "round(-5 * ln(random())) + 1 AS amount, (random() * 1e6)::INT AS shop"
    scores = f"SELECT pow(random(), 4) AS s, {others} FROM range({rows})"
    duckdb.sql(f"COPY (SELECT (random() < s)::TINYINT AS y, * FROM ({scores})) TO '{path}'")


def counted(fit):
    if (engine := fit.details.get("engine")) is None:
        return "calibrated on a sample"
    return f"{engine['scans']} scans, {engine['rows_collected']:,} rows collected"


def on_duckdb(path):
    def total():
        return duckdb.sql(f"SELECT sum(y), sum(s) FROM '{path}'").fetchall()

    for name, options, most in [
        ("empirical", {"method": "empirical"}, 7),
        ("posterior", {}, 7),
        ("a million groups", {"group": "shop"}, None),
        (
            "costs by row under a cap",
            {"costs": "fp=1,fn=amount,reject=0.4", "require": "reject_rate<=0.1"},
            None,
        ),
    ]:
        fits = []

        def work(options=options, fits=fits):
            fits.append(minrisk.fit(duckdb.read_parquet(path), **OPTIONS | options))

        taken, peer = in_turns(work, total, repeats=3 if most else 1)
        within(f"fit, 200M rows on DuckDB, {name}, against one sum ({counted(fits[0])})", taken, peer, most)
    code = f"import duckdb, minrisk; minrisk.fit(duckdb.read_parquet({path!r}), **{OPTIONS})"
    row("the same: peak memory", peak_of(sys.executable, "-c", code)[1], at_most=1000, unit=" MB")
    taken, peak = peak_of(
        sys.executable, "-m", "minrisk", "fit", path, "--label=y", "--score=s", "--cost=fp=1,fn=10"
    )
    within("the fit command, streaming that file with polars", taken, peer, None)
    row("the same: peak memory", peak, at_most=1000, unit=" MB")


def on_spark(path):
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    options = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
    }
    spark = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    frame = spark.read.parquet(path)
    peer = seconds(lambda: frame.selectExpr("sum(y)", "sum(s)").collect())
    start, fit = time.perf_counter(), minrisk.fit(frame, **OPTIONS, method="empirical")
    within(
        f"fit, 100M rows on Spark, against its own sum ({counted(fit)})",
        time.perf_counter() - start,
        peer,
        None,
    )
    assert fit.policy == minrisk.solve(duckdb.read_parquet(path), **OPTIONS, method="empirical")


def main():
    duckdb.sql("SET enable_progress_bar = false")
    header()
    with tempfile.TemporaryDirectory() as folder:
        for rows, measure in ((200_000_000, on_duckdb), (100_000_000, on_spark)):
            write(path := f"{folder}/scores.parquet", rows)
            measure(path)


if __name__ == "__main__":
    main()
