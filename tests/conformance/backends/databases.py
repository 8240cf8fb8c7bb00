"""SQLite, PostgreSQL and MariaDB, the last two also through SQLAlchemy."""

import math
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal

from tests.conformance.backend import Backend, Pairing
from tests.conformance.backends.embedded import Parquet
from tests.servers import MySQL


def _create(dataset, type_names, quote='"'):
    columns = (
        f"{quote}{name}{quote} {type_names.get(declared, declared)}" for name, declared in dataset.columns
    )
    return f"CREATE TABLE {dataset.name} ({', '.join(columns)})"


class SQLite(Backend):
    def holds(self, type_name, value):
        if isinstance(value, Decimal):  # It stores a float.
            return value == Decimal(repr(float(value)))
        return type_name != "FLOAT" and not (isinstance(value, float) and math.isnan(value))

    def store(self, dataset):
        path = self.folder / f"{dataset.name}.sqlite"
        rows = [[self._bound(value) for value in row] for row in dataset.rows]
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            connection.execute(_create(dataset, {"JSON": "JSON TEXT"}))
            connection.executemany(
                f"INSERT INTO {dataset.name} VALUES ({', '.join('?' * len(dataset.columns))})", rows
            )
        return f"{path}#{dataset.name}"

    def _bound(self, value):
        if isinstance(value, Decimal):
            return int(value) if value == int(value) and abs(value) < 2**63 else float(value)
        return value if isinstance(value, int | float | str | bytes | None) else str(value)


class Served(Backend):
    server = ""
    driver = ""

    def __init__(self, request, folder):
        super().__init__(request, folder)
        self.database = request.getfixturevalue(self.server).create_database()
        self.connection = self.database.connect()
        request.addfinalizer(self.connection.close)

    def side_named(self, dataset):
        return f"{self.database.url.replace('://', f'{self.driver}://')}#{dataset.name}"


class PostgreSQL(Served):
    server = "postgresql_server"

    def store(self, dataset):
        self.connection.execute(_create(dataset, {"FLOAT": "REAL", "DOUBLE": "FLOAT8", "BLOB": "BYTEA"}))
        with self.connection.cursor().copy(f"COPY {dataset.name} FROM STDIN") as copy:
            for row in dataset.rows:
                copy.write_row(row)
        return self.side_named(dataset)


class MariaDB(Served):
    server = "mariadb_server"

    def holds(self, type_name, value):
        if type_name == "TIMESTAMP WITH TIME ZONE" and value is not None:
            return 1970 < value.year < 2038
        if type_name == "UUID":
            return not MySQL.program()
        # Its BOOLEAN is an integer, which equals a boolean but not the text 'true'.
        return type_name != "BOOLEAN" and not (isinstance(value, float) and not math.isfinite(value))

    def store(self, dataset):
        type_names = {
            "VARCHAR": "VARCHAR(100)",
            "TIME": "TIME(6)",
            "TIMESTAMP": "DATETIME(6)",
            "TIMESTAMP WITH TIME ZONE": "TIMESTAMP(6) NULL",
        }
        rows = [[self._bound(value) for value in row] for row in dataset.rows]
        with self.connection.cursor() as cursor:
            cursor.execute("SET time_zone = '+00:00'")
            cursor.execute(_create(dataset, type_names, quote="`"))
            cursor.executemany(
                f"INSERT INTO {dataset.name} VALUES ({', '.join(['%s'] * len(dataset.columns))})", rows
            )
        return self.side_named(dataset)

    def _bound(self, value):
        return value.astimezone(UTC) if isinstance(value, datetime) and value.tzinfo else value


class PostgreSQLByAlchemy(PostgreSQL):
    driver = "+psycopg"


class MariaDBByAlchemy(MariaDB):
    driver = "+pymysql"

    def holds(self, type_name, value):
        return type_name != "JSON" and super().holds(type_name, value)  # SQLAlchemy reflects it as text.


_BRIEFLY = {"sizes": ("alone",), "seeds": 5}
PAIRINGS = [
    Pairing(PostgreSQL, PostgreSQL, sizes=("among-many",)),
    Pairing(PostgreSQL, MariaDB, sizes=("among-many",)),
    Pairing(MariaDB, MariaDB, **_BRIEFLY),
    Pairing(Parquet, PostgreSQL, **_BRIEFLY),
    Pairing(MariaDB, Parquet, **_BRIEFLY),
    Pairing(SQLite, SQLite, ("stream",), sizes=("among-many",)),
    Pairing(Parquet, SQLite, ("stream",), **_BRIEFLY),
    Pairing(SQLite, PostgreSQL, ("stream",), **_BRIEFLY),
    Pairing(MariaDB, SQLite, ("stream",), **_BRIEFLY),
    Pairing(PostgreSQLByAlchemy, MariaDBByAlchemy, ("stream",), **_BRIEFLY),
]
