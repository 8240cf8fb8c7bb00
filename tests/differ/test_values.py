"""The table of docs/comparing.md, one pair of values at a time."""

import random
import struct
import subprocess
import sys

import duckdb
import numpy
import pyarrow as pa
import pytest

import samewise

NEW_YORK = {"timezone": "America/New_York"}
SAME = [
    ("1::TINYINT", "1.000::DECIMAL(38,3)"),
    ("18446744073709551615::UBIGINT", "18446744073709551615::HUGEINT"),
    ("12345678901234567890123456789012345678::DECIMAL(38,0)", "'12345678901234567890123456789012345678.00'"),
    ("0.5::DECIMAL(38,38)", "0.50::DECIMAL(38,2)"),
    ("-0.5::DECIMAL(3,3)", "'-0.5'"),
    ("0.1::FLOAT", "0.1::DOUBLE"),
    ("0.1::FLOAT", "0.1::FLOAT::DOUBLE"),
    ("9223372036854775808::DOUBLE", "9223372036854775808::UBIGINT"),
    ("1e22::DOUBLE", "10000000000000000000000::DECIMAL(30,0)"),
    ("'-0'::DOUBLE", "0"),
    ("'inf'::FLOAT", "'Infinity'"),
    ("'42.0'", "42"),
    ("'4.2e1'", "42"),
    ("'TRUE'", "true"),
    ("true", "1.0::DOUBLE"),
    ("'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'", "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID"),
    ("'a'::ENUM('a', 'b')", "'a'::ENUM('b', 'a')"),
    ("'10:00'", "TIME '10:00:00'"),
    ("'2026-06-01T14:00:00+02:00'", "TIMESTAMP '2026-06-01 12:00:00'"),
    ("'2026-06-01 06:30:00-0530'", "TIMESTAMPTZ '2026-06-01 12:00:00+00'"),
    ("'1969-12-31 23:59:59.999999999'", "TIMESTAMP_NS '1969-12-31 23:59:59.999999999'"),
    ("TIMESTAMP_NS '1969-12-31 23:59:59.999999'", "TIMESTAMP '1969-12-31 23:59:59.999999'"),
    ("'infinity'::DATE", "'infinity'::TIMESTAMP"),
    ("{'a': 1, 'b': [1.0]}", "{'b': [1], 'a': 1}"),
    ("MAP {'a': 1, 'b': 2}", """'{"b": 2, "a": 1e0}'::JSON"""),
    (r"'\x00ff'", r"'\x00\xFF'::BLOB"),
    ("INTERVAL 1 DAY", "'1 day'"),
    ("TIMESTAMP '2026-11-01 01:30:00'", "TIMESTAMPTZ '2026-11-01 01:30:00-04'", NEW_YORK),
    ("TIMESTAMP '2026-03-08 02:30:00'", "TIMESTAMPTZ '2026-03-08 02:30:00-05'", NEW_YORK),
    ("TIMESTAMP '2026-03-08 03:30:00'", "TIMESTAMPTZ '2026-03-08 03:30:00-04'", NEW_YORK),
    ("DATE '2026-01-01'", "'2026-01-01T05:00:00Z'", NEW_YORK),
    ("1.00::DOUBLE", "1.01::DOUBLE", {"tolerance": "0.01"}),
    ("9223372036854775807", "-9223372036854775807", {"tolerance": "18446744073709551614"}),
    ("'1.505'", "1.50", {"tolerance": "v=0.01"}),
    ("TIME '10:00:00'", "TIME '10:00:01'", {"time_tolerance": "1s"}),
    ("'a' || chr(160) || chr(12288) || 'b' || chr(10)", "'a b'", {"ignore_whitespace": True}),
    ("''", "NULL::INTEGER", {"empty_as_null": True}),
]
DIFFERENT = [
    ("'042'", "42"),
    ("'+42'", "42"),
    ("' 42'", "42"),
    ("'1_000'", "1000"),
    ("'0x10'", "16"),
    ("'1.005'", "1.01"),
    ("'42.0'", "'42'"),
    ("'9007199254740993'", "9007199254740992::DOUBLE"),
    ("9007199254740993", "9007199254740992::DOUBLE"),
    ("16777217", "16777216::FLOAT"),
    ("'1e999'", "'inf'::DOUBLE"),
    ("'n/a'", "NULL::DOUBLE"),
    ("1::HUGEINT", "18446744073709551616::HUGEINT"),
    ("'00000000-0000-0001-0000-000000000000'::UUID", "'00000000-0000-0000-0000-000000000001'::UUID"),
    ("'a'::ENUM('a', 'b')", "'b'::ENUM('b', 'a')"),
    ("'abc' COLLATE NOCASE", "'ABC' COLLATE NOCASE"),
    ("'2026-01-01 00:00:00.0000001'", "TIMESTAMP '2026-01-01'"),
    ("'2026-01-01 10:00:00'", "DATE '2026-01-01'"),
    ("'2026-02-30'", "NULL::DATE"),
    ("TIMESTAMP_NS '2026-01-01 00:00:00.000000001'", "TIMESTAMP '2026-01-01'"),
    ("'infinity'::DATE", "'-infinity'::TIMESTAMP"),
    ("'infinity'::DATE", "NULL::TIMESTAMP"),
    ("'10:00:00+01'::TIMETZ", "'10:00:00+02'::TIMETZ"),
    ("[]::INTEGER[]", "NULL::INTEGER[]"),
    ("[[1], [2]]", "[[1, 2]]"),
    ("['a, b']", "['a', 'b']"),
    ("[NULL]::VARCHAR[]", "['NULL']"),
    ("'null'::JSON", "NULL::JSON"),
    ("'[9007199254740993]'::JSON", "'[9007199254740992]'::JSON"),
    ("""'{"a": 1, "a": 2}'::JSON""", """'{"a": 2}'::JSON"""),
    ("'[true]'::JSON", "'[1]'::JSON"),
    ("INTERVAL 1 MONTH", "INTERVAL 30 DAY"),
    ("TIMESTAMP '2026-11-01 01:30:00'", "TIMESTAMPTZ '2026-11-01 01:30:00-05'", NEW_YORK),
    ("'nan'::DOUBLE", "1::DOUBLE", {"tolerance": "1e40"}),
    ("'inf'::DOUBLE", "1::DOUBLE", {"tolerance": "200%"}),
    ("'042'", "42", {"tolerance": 5}),
    ("true", "0", {"tolerance": 5}),
    ("9007199254740992", "9007199254740994", {"tolerance": 1}),
    ("NULL::TIMESTAMP", "TIMESTAMP '1970-01-01'", {"time_tolerance": "1d"}),
    ("' '", "NULL::VARCHAR", {"empty_as_null": True}),
]


@pytest.mark.parametrize(
    ("same", "case"),
    [pytest.param(case in SAME, case, id=f"{case[0]} and {case[1]}") for case in SAME + DIFFERENT],
)
def test_two_values(tmp_path, same, case):
    left, right, arguments = (*case, {})[:3]
    with duckdb.connect(tmp_path / "values.duckdb") as database:
        database.execute(
            f"CREATE TABLE l AS SELECT 1 AS id, {left} AS v; CREATE TABLE r AS SELECT 1 AS id, {right} AS v"
        )
    sides = [f"{tmp_path}/values.duckdb#{table}" for table in "lr"]
    with samewise.diff(*sides, key="id", **arguments) as result:
        assert result.equal is same
        assert len(result.sample) == len(result.rows()) == (not same)


def test_a_float_of_any_size_equals_its_shortest_decimal():
    rng = random.Random(7)
    doubles = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(900)]
    doubles += [1e23, 5e-324, *(2.0**power for power in range(-1074, 1024))]
    singles = numpy.frombuffer(rng.randbytes(12_000), numpy.float32)
    floats = pa.table({"double": doubles, "single": singles})
    texts = pa.table({"double": list(map(repr, doubles)), "single": list(map(str, singles))})
    assert samewise.diff(floats, texts).equal


def test_the_machines_time_zone_is_never_used(parquet, monkeypatch):
    sides = (
        parquet("SELECT TIMESTAMP '2026-01-01' AS v"),
        parquet("SELECT TIMESTAMPTZ '2026-01-01 00:00:00+00' AS v"),
    )
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert subprocess.run([sys.executable, "-m", "samewise", "diff", *sides], check=False).returncode == 0
