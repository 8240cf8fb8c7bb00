"""Spark rechecks and explains as DuckDB does."""

from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import samewise

pytestmark = pytest.mark.xdist_group("spark")


def test_spark_has_the_same_findings(spark, tmp_path):
    left = [
        {
            "id": at,
            "name": f"Müller {at} " + "x" * 20,
            "total": at + 0.126,
            "at": datetime(2025, 1, 1 + at % 28),
        }
        for at in range(200)
    ]
    damages = [str.upper, lambda name: name[:12], lambda name: name.encode().decode("latin-1")]
    right = [
        row | {"name": damages[at % 3](row["name"]), "total": at + 0.13, "at": row["at"] + timedelta(hours=2)}
        if at < 30
        else row
        for at, row in enumerate(left[:190])
    ]
    sides = tmp_path / "left.parquet", tmp_path / "right.parquet"
    for path, rows in zip(sides, (left, right), strict=True):
        pq.write_table(pa.Table.from_pylist(rows), path)
    arguments = {"key": "id", "explain": True, "recheck": 1, "recheck_delay": "0s", "strategy": "stream"}

    with (
        samewise.diff(*sides, **arguments) as here,
        samewise.diff(*sides, engine="spark", **arguments) as there,
    ):
        assert (there.findings, there.unexplained, there.recheck) == (here.findings, 0, here.recheck)
        kinds = {finding.kind for finding in there.findings}
        assert kinds == {"case", "truncation", "encoding", "rounding", "offset", "tail", "segment"}
