"""200 small tables in one command, against a command for each: python -m bench.tables"""

import argparse
import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb

from bench.harness import HOME, SAMEWISE, Contender, print_table, race

ROWS = 500
DAMAGED_EVERY = 10


def make(form: str, side: str, tables: int) -> Path:
    """On the right, one row of every tenth table has changed."""
    place = HOME / "tables" / f"{side}-{form}"
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir(parents=True)
    for number in range(tables):
        damage = "(id = 7)::INT" if side == "right" and number % DAMAGED_EVERY == 0 else "0"
        rows = duckdb.sql(
            f"SELECT id, md5((id + {number})::TEXT) AS name, id * 3 + {damage} AS amount, "
            f"(DATE '2026-01-01' + id::INT)::TEXT AS day FROM range({ROWS}) AS ids(id)"
        )
        if form == "sqlite":
            with closing(sqlite3.connect(place / "shop.sqlite")) as database, database:
                database.execute(
                    f"CREATE TABLE t{number} (id INTEGER PRIMARY KEY, name TEXT, amount INT, day TEXT)"
                )
                database.executemany(f"INSERT INTO t{number} VALUES (?, ?, ?, ?)", rows.fetchall())
        else:
            getattr(rows, f"to_{form}")(str(place / f"t{number}.{form}"))
    return place / "shop.sqlite" if form == "sqlite" else place


def contenders(form: str, tables: int) -> list[Contender]:
    left, right = (make(form, side, tables) for side in ("left", "right"))
    table = "{}#t{}" if form == "sqlite" else "{}/t{}." + form
    options = ["--key", "id", "--format", "json"]
    each = (
        shlex.join([str(SAMEWISE), "diff", table.format(left, number), table.format(right, number), *options])
        for number in range(tables)
    )
    script = HOME / "tables" / "each.sh"
    script.write_text("\n".join(each))

    def verify(changed: int, same: int) -> None:
        due = len(range(0, tables, DAMAGED_EVERY))
        if (changed, same) != (due, tables - due):
            raise SystemExit(f"Wrong answer: {changed} tables with a changed row, and {same} the same")

    def verify_one(output: str) -> None:
        found = json.loads(output)["tables"]
        verify(sum(each["changed"] == 1 for each in found), sum(each["equal"] for each in found))

    def verify_each(output: str) -> None:
        verify(output.count('"changed": 1,'), output.count('"equal": true'))

    return [
        Contender("One command", [SAMEWISE, "diff", f"{left}#*", f"{right}#*", *options], verify_one),
        Contender(f"{tables} commands", ["sh", script], verify_each, runs=1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200)
    parser.add_argument("--form", action="append", choices=["parquet", "csv", "sqlite"])
    given = parser.parse_args()
    for form in given.form or ["parquet", "csv", "sqlite"]:
        measures = race(contenders(form, given.tables))
        print_table(f"{given.tables} {form} tables of {ROWS} rows", measures, baseline="One command")


if __name__ == "__main__":
    main()
