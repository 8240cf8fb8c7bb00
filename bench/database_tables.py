"""TPC-H tables in PostgreSQL and MariaDB, and known damage to them."""

import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.harness import tpch
from tests.servers import Database

_MONEY = "DECIMAL(15,2)"


@dataclass(frozen=True)
class Table:
    name: str
    key: tuple[str, ...]
    types: str
    """As the TPC-H specification declares them, in the order of the generated columns."""
    price: str
    comment: str

    def columns(self, scale: float) -> list[str]:
        return duckdb.read_parquet(str(tpch(self.name, scale))).columns


TABLES = {
    "orders": Table(
        "orders",
        ("o_orderkey",),
        f"BIGINT BIGINT CHAR(1) {_MONEY} DATE CHAR(15) CHAR(15) INTEGER VARCHAR(80)",
        "o_totalprice",
        "o_comment",
    ),
    "lineitem": Table(
        "lineitem",
        ("l_orderkey", "l_linenumber"),
        f"BIGINT BIGINT BIGINT INTEGER {f'{_MONEY} ' * 4} CHAR(1) CHAR(1) DATE DATE DATE CHAR(25) CHAR(10) VARCHAR(45)",
        "l_extendedprice",
        "l_comment",
    ),
}


def load(table: Table, scale: float, databases: list[Database]) -> None:
    """Make the table, with its primary key and statistics, in each database."""
    columns = ", ".join(map(" ".join, zip(table.columns(scale), table.types.split(), strict=True)))
    key = f"PRIMARY KEY ({', '.join(table.key)})"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        duckdb.read_parquet(str(tpch(table.name, scale))).write_csv(str(path), header=False)
        Path(folder).chmod(0o755)  # The servers read it themselves.
        for database in databases:
            if database.server.scheme == "postgresql":
                database.execute(
                    f"CREATE TABLE {table.name} ({columns}); COPY {table.name} FROM '{path}' (FORMAT csv, FREEZE); "
                    f"ALTER TABLE {table.name} ADD {key}; ANALYZE {table.name}"
                )
            else:
                database.execute(
                    f"CREATE TABLE {table.name} ({columns}, {key}); LOAD DATA INFILE '{path}' INTO TABLE {table.name} "
                    f"FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"'; ANALYZE TABLE {table.name}"
                )


def damage(table: Table, scale: float, database: Database, rows: int = 600) -> dict[str, int]:
    """Change, remove and add about that many rows, spread through the table. Returns what a diff must find."""
    first, *others = columns = table.columns(scale)
    ((count,),) = database.execute(f"SELECT count(*) FROM {table.name}")
    scrambled = " + ".join(
        f"{name} * {factor}" for name, factor in zip(table.key, ("2654435761", "40503000017"), strict=False)
    )
    lot = f"({scrambled}) % 1000003 * 1.0 / 1000003 * {count} / {rows}"
    # TPC-H uses only 8 of each 32 order keys, so adding 16 makes a new one.
    statements = {
        "changed": f"UPDATE {table.name} SET {table.price} = {table.price} + 0.01 * ({first} % 2), "
        f"{table.comment} = CONCAT({table.comment}, REPEAT('!', CAST(1 - {first} % 2 AS INTEGER))) WHERE {lot} < 0.7",
        "removed": f"DELETE FROM {table.name} WHERE {lot} BETWEEN 0.7 AND 0.85",
        "added": f"INSERT INTO {table.name} ({', '.join(columns)}) SELECT {first} + 16, {', '.join(others)} "
        f"FROM {table.name} WHERE {lot} BETWEEN 0.85 AND 1",
    }
    counts = {}
    with closing(database.connect()) as connection, connection.cursor() as cursor:
        for status, statement in statements.items():
            cursor.execute(statement)
            counts[status] = cursor.rowcount
    return counts
