"""The cases of `cases.toml` as datasets and arguments."""

import functools
import shlex
import tomllib
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import duckdb

from tests.conformance.dataset import Dataset

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text(encoding="utf-8"))
_MANY = 1500
_FILLERS = {
    "BOOLEAN": True,
    "DATE": date(2020, 2, 29),
    "TIMESTAMP": datetime(2020, 2, 29),
    "TIMESTAMP WITH TIME ZONE": datetime(2020, 2, 29, tzinfo=UTC),
    "JSON": "[1]",
}


@functools.cache
def datasets(name, size):
    """The left and right side of a case, `alone` or `among-many` rows that are the same on both."""
    case = CASES[name]
    sides = []
    with duckdb.connect() as database:
        for side, columns in (
            ("left", case["columns"]),
            ("right", case.get("right_columns", case["columns"])),
        ):
            database.execute(f"CREATE OR REPLACE TABLE t ({columns})")
            if case[side]:
                database.execute(f"INSERT INTO t VALUES {case[side]}")
            described = [row[:2] for row in database.execute("DESCRIBE t").fetchall()]
            rows = database.execute("FROM t").fetchall()
            if size == "among-many":
                rows += [tuple(_filler(*column, 1000 + n) for column in described) for n in range(_MANY)]
            sides.append(Dataset(described, rows))
    return sides


def _filler(name, type_name, row_id):
    number = row_id if name.lower() == "id" else 1
    holder = {"VARCHAR": str, "DECIMAL": Decimal, "FLOAT": float, "DOUBLE": float}.get(
        type_name.split("(")[0], int
    )
    return _FILLERS.get(type_name, holder(number))


def arguments(name):
    """The case's command-line options as the library takes them."""
    found = {}
    for option in f" {CASES[name]['args']}".split(" --")[1:]:
        flag, *values = shlex.split(option)
        found[flag.replace("-", "_")] = values[0].split(",") if values else True
    if found.pop("no_key", False):
        found["key"] = []
    return found


def expected(name):
    expect = CASES[name]["expect"]
    return {"passed": expect["equal"]} | expect
