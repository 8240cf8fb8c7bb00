"""Spark's primitives answer as DuckDB's do. Each test is one query of many expressions."""

import random
import struct

import pyarrow as pa
import pytest

from samewise.engine.exact import shortest_single
from samewise.engine.spark.floats import single_text
from samewise.fields import FieldType, Kind

pytestmark = pytest.mark.xdist_group("spark")
TEXT, INTEGER = FieldType(Kind.TEXT), FieldType(Kind.INTEGER)
_CLOCKS = "infinity", "-infinity", "1969-12-31 23:59:59.999999", "2025-10-26 02:30", "2025-03-30 02:30"
_FAR = "0044-03-15 (BC) 01:02:03.5", "12345-01-01", "1582-10-10"
VALUES = {
    FieldType(Kind.DATE): [*_CLOCKS, *_FAR],
    FieldType(Kind.TIMESTAMP): [*_CLOCKS, *_FAR],
    FieldType(Kind.TIMESTAMP, zoned=True): [*_CLOCKS, *_FAR],
    FieldType(Kind.TIMESTAMP, nanos=True): [*_CLOCKS, "1969-12-31 23:59:59.9999999", "2026-01-01"],
    FieldType(Kind.FLOAT): ["2e23", "-0.0", "nan", "-inf", "1e-5", "1e15", "5e-324"],
    FieldType(Kind.FLOAT, single=True): ["0.1", "16777216", "3.4028235e38", "1e-45"],
    FieldType(Kind.DECIMAL, 38, 10): ["0.0000000100", "-5"],
    FieldType(Kind.BINARY): ["", "a\\x00\\xFF"],
    TEXT: ["İΣΑΣ ẞ", "it's \\ ${env:HOME} {x} \0", "a \n", "2020-02-30", "2020-02-29T01:02"],
}


def test_every_primitive_gives_the_embedded_engines_answer(spark_run):
    spark, embedded = spark_run.engine, spark_run.engine.embedded
    columns = (
        f"CAST(unnest([{', '.join(map(embedded.sql.literal, values))}]) AS {embedded.sql.type_name(held)}) AS v{at}"
        for at, (held, values) in enumerate(VALUES.items())
    )
    rows = f"SELECT unnest(range(9)) AS place, {', '.join(columns)}"

    def answers(engine):
        sql, asked = engine.sql, []
        for at, held in enumerate(VALUES):
            asked.append(sql.to_text(f"v{at}", held))
            if held.kind in (Kind.DATE, Kind.TIMESTAMP):
                asked.append(sql.micros(f"v{at}", held))
        in_berlin = sql.localize(sql.micros("v1", list(VALUES)[1]), "Europe/Berlin")
        asked += [
            f"CASE WHEN place > 1 THEN {sql.spare_nanos('v3', list(VALUES)[3])} END",
            f"CASE WHEN place < 5 THEN {in_berlin} END",
            sql.lower("v8"),
            sql.matches("v8", "a "),
            sql.replace_all("v8", " $|s", "$"),
            sql.parse_micros("v8"),
            f"v8 = {sql.literal(VALUES[TEXT][1])}",
        ]
        return engine.fetch(f"SELECT {', '.join(asked)} FROM ({engine.adopt(rows)}) AS given ORDER BY place")

    assert answers(spark) == answers(embedded)


def test_a_hash_sees_where_the_nulls_are_and_its_sum_is_exact(spark_run):
    engine, width = spark_run.engine, 70
    rows = pa.table({f"c{at}": [1 if row == at else None for row in range(width + 1)] for at in range(width)})
    row_hash = engine.sql.hash([(name, INTEGER) for name in rows.column_names])
    hashes = engine.keep(f"SELECT {row_hash} AS h FROM {engine.load(rows.to_reader())}")
    found = [value for (value,) in engine.fetch(f"SELECT h FROM {hashes}")]
    assert len(set(found)) == width + 1
    assert min(found) >= 0
    assert engine.value(f"SELECT {engine.sql.wide_sum('h')} FROM {hashes}") == sum(found) > 2**64


def test_a_single_is_spelled_as_the_embedded_engine_spells_it():
    values = [
        *struct.unpack("5000f", random.Random(1).randbytes(20_000)),
        *(2.0**power for power in range(-149, 128)),
    ]
    assert [value for value in values if single_text(value) != shortest_single(value)] == []
