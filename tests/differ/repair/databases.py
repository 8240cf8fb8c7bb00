"""The four databases that can be repaired, behind one small interface."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import duckdb


@dataclass(frozen=True)
class Repairable:
    location: str
    execute: Callable[[str], object]
    """Runs a script."""

    def side(self, table):
        return f"{self.location}#{table}"


def sqlite_file(path):
    def execute(script):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {script}")

    return Repairable(str(path), execute)


def duckdb_file(path):
    def execute(script):
        with duckdb.connect(path) as connection:
            connection.execute(script)

    return Repairable(str(path), execute)


def repairable(name, request):
    """An empty database: `postgresql`, `mariadb`, `sqlite` or `duckdb`."""
    if name in ("postgresql", "mariadb"):
        database = request.getfixturevalue(name)
        return Repairable(database.url, database.execute)
    path = request.getfixturevalue("tmp_path") / f"shop.{name}"
    return sqlite_file(path) if name == "sqlite" else duckdb_file(path)
