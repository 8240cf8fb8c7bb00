"""`lineitem` against a copy with few differences, in one Spark session: python -m bench.spark [--scale 1]"""

import argparse
import functools
import json
import operator
import os
import statistics
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

import samewise
from bench.harness import peer_python, tpch
from bench.replicas import KEY, replica

DATACOMPY = "datacompy==1.1.0"
_WARM_UP_SCALE = 0.01
Counts = dict[str, int]


def by_samewise(spark: SparkSession, left: Path, right: Path) -> Counts:
    with samewise.diff(*_frames(spark, left, right), key=KEY) as result:
        return {"changed": result.changed, "removed": result.removed, "added": result.added}


def by_datacompy(spark: SparkSession, left: Path, right: Path) -> Counts:
    """Its counts alone. Its report, with the samples that Samewise's time includes, takes longer."""
    from datacompy.spark import SparkSQLCompare

    # It fails on a DATE field, which it casts to DOUBLE, so it is given the number of each day.
    frames = (
        frame.withColumns({name: f.unix_date(name) for name, kind in frame.dtypes if kind == "date"})
        for frame in _frames(spark, left, right)
    )
    compared = SparkSQLCompare(spark, *frames, join_columns=KEY)
    return {
        "changed": compared.intersect_rows.count() - compared.count_matching_rows(),
        "removed": compared.df1_unq_rows.count(),
        "added": compared.df2_unq_rows.count(),
    }


def by_full_join(spark: SparkSession, left: Path, right: Path) -> Counts:
    """Counts only, with no thought for NULL or repeated keys."""
    ours, theirs = _frames(spark, left, right)
    same = functools.reduce(
        operator.and_, (ours[name].eqNullSafe(theirs[name]) for name in ours.columns if name not in KEY)
    )
    added, removed = ours[KEY[0]].isNull(), theirs[KEY[0]].isNull()
    tests = {"changed": ~added & ~removed & ~same, "removed": removed, "added": added}
    joined = ours.join(theirs, [ours[name] == theirs[name] for name in KEY], "full")
    return (
        joined.select(*(f.count_if(test).alias(name) for name, test in tests.items())).collect()[0].asDict()
    )


def _frames(spark: SparkSession, *paths: Path) -> list[DataFrame]:
    return [spark.read.parquet(str(path)) for path in paths]


def _traffic(spark: SparkSession) -> tuple[int, int]:
    """The bytes that all tasks so far have written to shuffles, and sent to the driver, by Spark's own count."""
    context: Any = spark.sparkContext
    context._jsc.sc().listenerBus().waitUntilEmpty()
    url = f"http://127.0.0.1:{context.uiWebUrl.rpartition(':')[2]}/api/v1/applications/{context.applicationId}/stages"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        stages = json.load(answer)
    return sum(stage["shuffleWriteBytes"] for stage in stages), sum(stage["resultSize"] for stage in stages)


def measure(
    spark: SparkSession, contender: Callable[[SparkSession, Path, Path], Counts], scale: float
) -> tuple[float, ...]:
    """Seconds, bytes shuffled and bytes sent to the driver."""
    left, (right, due) = tpch("lineitem", scale), replica("few", scale)
    before, started = _traffic(spark), time.perf_counter()
    found = contender(spark, left, right)
    seconds = time.perf_counter() - started
    if found != due:
        raise SystemExit(f"Wrong answer from {contender.__name__}: {found}, not {due}")
    spark.catalog.clearCache()
    return seconds, *map(operator.sub, _traffic(spark), before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--slow-runs", type=int, default=1, help="for datacompy")
    parser.add_argument("--master", default="local-cluster[2,1,4096]")
    given = parser.parse_args()

    # One session must serve all, so the peer is imported here from its own environment.
    sys.path += map(str, peer_python("datacompy", DATACOMPY).parents[1].glob("lib/*/site-packages"))
    os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_SCALA_VERSION="2.13", SPARK_LOCAL_IP="127.0.0.1")
    settings = {
        "spark.executor.memory": "4g",
        "spark.driver.memory": "2g",
        "spark.sql.shuffle.partitions": "16",
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.master(given.master).config(map=dict(settings)).getOrCreate()
    contenders = {
        "Samewise": (by_samewise, given.runs),
        "A plain full join": (by_full_join, given.runs),
        DATACOMPY.replace("==", " "): (by_datacompy, given.slow_runs),
    }
    for contender, _ in contenders.values():
        measure(spark, contender, _WARM_UP_SCALE)
    taken: dict[str, list[tuple[float, ...]]] = {name: [] for name in contenders}
    for turn in range(given.runs):
        for name, (contender, runs) in contenders.items():
            if turn < runs:
                taken[name].append(measure(spark, contender, given.scale))
                print(name, taken[name][-1], file=sys.stderr)
    spark.stop()

    medians = {
        name: list(map(statistics.median, zip(*runs, strict=True))) for name, runs in taken.items() if runs
    }
    print(f"\n| Spark {pyspark.__version__}, {given.master}, scale {given.scale:g} ", end="")
    print(
        "| Seconds | Times Samewise | Shuffled MB | Of the join's | To the driver MB | Runs |\n|---"
        + "|--:" * 6
        + "|"
    )
    for name, (seconds, shuffled, sent) in medians.items():
        print(
            f"| {name} | {seconds:.1f} | {seconds / medians['Samewise'][0]:.2f} | {shuffled / 1e6:,.1f} "
            f"| {shuffled / medians['A plain full join'][1]:.1%} | {sent / 1e6:.1f} | {len(taken[name])} |"
        )


if __name__ == "__main__":
    main()
