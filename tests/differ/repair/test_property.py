"""Apply a repair, and the diff is clean. SAMEWISE_SEEDS=500 tries more tables."""

import os
import random

import pytest

import samewise
from tests.conformance.backends.databases import MariaDB, PostgreSQL, SQLite
from tests.conformance.backends.embedded import DuckDB, Parquet
from tests.conformance.random_diffs import dataset, random_column
from tests.differ.repair.databases import duckdb_file, sqlite_file


def random_tables(rng, backends):
    """Two tables of unlike types and awkward values, with a unique key of one or two fields."""
    columns = {name: random_column(rng, backends) for name in "abcdefg"}
    key = list(columns)[: rng.choice([1, 2])]

    def rows():
        drawn = ({name: rng.choice(column.meanings) for name, column in columns.items()} for _ in range(25))
        return list({tuple(row[name] for name in key): row for row in drawn}.values())[1:]

    return dataset(columns, rows(), 0, rng), dataset(columns, rows(), 1, rng), key


@pytest.mark.parametrize(
    ("left", "right"),
    [(Parquet, PostgreSQL), (PostgreSQL, MariaDB), (MariaDB, SQLite), (SQLite, DuckDB), (Parquet, DuckDB)],
)
def test_after_a_repair_the_sides_are_equal(request, tmp_path, left, right):
    backends = left(request, tmp_path), right(request, tmp_path)
    script = tmp_path / "repair.sql"
    for seed in range(int(os.getenv("SAMEWISE_SEEDS", "3"))):
        ours, theirs, key = random_tables(random.Random(f"{left.__name__} {right.__name__} {seed}"), backends)
        sides = backends[0].store(ours), backends[1].store(theirs)
        about = f"seed {seed}: {ours.columns} into {theirs.columns} by {key}"
        with samewise.diff(*sides, key=key, repair=script) as before:
            assert not before.equal, about

        opener = {SQLite: sqlite_file, DuckDB: duckdb_file}.get(right)
        database = opener(sides[1].rpartition("#")[0]) if opener else backends[1].database
        database.execute(script.read_text())

        with samewise.diff(*sides, key=key) as after:
            assert after.equal, f"{about}\n{after}"
