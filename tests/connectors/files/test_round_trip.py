"""A table written in any dialect equals its Parquet twin, and one edited cell is always found.

SAMEWISE_SEEDS=1000 runs more of them.
"""

import csv
import gzip
import io
import os
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import samewise

CHARACTERS = "ab Z1é€,;|\t\n\r\"'\\#=."
DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
CLOCK_FORMATS = [" %H:%M:%S.%f", "T%H:%M:%S.%f", " %I:%M:%S.%f %p"]
BOOLEANS = [("false", "true"), ("FALSE", "TRUE"), ("no", "yes"), ("N", "Y"), ("0", "1"), ("FAUX", "VRAI")]

VALUES = {
    "text": lambda rng: "".join(rng.choices(CHARACTERS, k=rng.randint(1, 6))),
    "code": lambda rng: f"{rng.randrange(10_000):04}",
    "count": lambda rng: rng.randrange(-(10**6), 10 ** rng.randint(1, 18)),
    "price": lambda rng: Decimal(rng.randrange(-(10**5), 10 ** rng.randint(1, 22))).scaleb(-2),
    "day": lambda rng: date(1950, 1, 1) + timedelta(rng.randrange(40_000)),
    "moment": lambda rng: datetime(1999, 1, 1) + timedelta(microseconds=rng.randrange(10**15)),
    "flag": lambda rng: rng.random() < 0.5,
}
# Rows that leave one way to read each field.
ANCHORS = [
    {"text": "a", "code": "0042", "count": 1_234_567, "price": Decimal("1234.50"), "flag": flag}
    | {"day": date(2026, 1, 31), "moment": datetime(2026, 1, 31, 20)}
    for flag in (False, True)
]


def random_table(rng):
    names = rng.sample(list(VALUES), rng.randint(1, len(VALUES)))
    rows = [{name: anchor[name] for name in names} for anchor in ANCHORS]
    rows += [{name: VALUES[name](rng) if rng.random() < 0.85 else None for name in names} for _ in range(12)]
    return [{"id": at, **row} for at, row in enumerate(rows)]


def spelling(rng):
    point, between = rng.choice([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")])
    day, clock, words = rng.choice(DATE_FORMATS), rng.choice(CLOCK_FORMATS), rng.choice(BOOLEANS)

    def spell(value):
        match value:
            case bool():
                return words[value]
            case int() | Decimal():
                return f"{value:,}".translate({ord(","): between, ord("."): point})
            case date():
                return value.strftime(day + clock if isinstance(value, datetime) else day)
            case _:
                return value or ""

    return spell


def random_file(rows, rng):
    spell, names = spelling(rng), rng.sample(list(rows[0]), len(rows[0]))
    delimiter, line_end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    quoting, padding = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), [""] * rng.choice([0, 0, 1, 2])

    def line(cells):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerow([*cells, *padding])
        return text.getvalue().removesuffix("\r\n") + line_end

    lines = [line(spell(row[name]) for name in names) for row in rng.sample(rows, len(rows))]
    for empty in rng.sample([line_end, line([""] * len(names))], rng.randint(0, 2)):
        lines.insert(rng.randint(0, len(lines)), empty)
    above = rng.choice([[], [], [f"sep={delimiter}{line_end}"], [line(["Monthly report"]), line_end]])
    text = "".join([*above, line(map(rng.choice([str, str.upper]), names)), *lines])
    content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content


def edit_one_cell(rows, rng):
    edited = [dict(row) for row in rows]
    row, name = rng.choice(edited[len(ANCHORS) :]), rng.choice(list(rows[0])[1:])
    before = row[name]
    while row[name] == before:
        nudged = before + " " if isinstance(before, str) else VALUES[name](rng)
        row[name] = rng.choice([None, nudged, VALUES[name](rng)])
    return edited, row["id"], name


@pytest.mark.parametrize("seed", range(int(os.getenv("SAMEWISE_SEEDS", "25"))))
def test_any_dialect_equals_its_twin_and_one_edited_cell_is_found(write, seed):
    rng = random.Random(seed)
    rows = random_table(rng)
    edited, key, name = edit_one_cell(rows, rng)
    pq.write_table(pa.Table.from_pylist(rows), "twin.parquet")
    write("faithful.csv", random_file(rows, rng))
    write("edited.csv", random_file(edited, rng))

    with samewise.diff("twin.parquet", "faithful.csv", key="id") as result:
        assert result.equal, result.sample
    with samewise.diff(rng.choice(["twin.parquet", "faithful.csv"]), "edited.csv", key="id") as result:
        found = [(*row.key.values(), *map(str.lower, row.changed_fields)) for row in result.sample]
        assert found == [(key, name)], result.sample
