"""A repair spares newer writes, is all or nothing, and is refused where it could do harm."""

import json
import sqlite3
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import samewise
from tests.differ.repair.databases import repairable

DATABASES = ["postgresql", "mariadb", "sqlite", "duckdb"]
SOURCE = pa.table({"id": [1, 2, 3], "name": ["a", "b", "c"], "n": [1, 2, 3]})
COPY = (
    "CREATE TABLE copy (id int PRIMARY KEY, name varchar(9), n int);"
    "INSERT INTO copy VALUES (1, 'a', 1), (2, 'x', 2), (4, 'd', 4);"
)


@pytest.fixture
def script(tmp_path):
    return tmp_path / "repair.sql"


@pytest.fixture
def sqlite(request):
    database = repairable("sqlite", request)
    database.execute(COPY)
    return database


@pytest.mark.parametrize("name", DATABASES)
def test_newer_writes_survive_even_if_only_their_case_is_new(request, script, name):
    database = repairable(name, request)
    database.execute(COPY)
    samewise.diff(SOURCE, database.side("copy"), key="id", repair=script).close()
    database.execute(
        "UPDATE copy SET name = 'X' WHERE id = 2; UPDATE copy SET name = 'd ' WHERE id = 4;"
        "INSERT INTO copy VALUES (3, 'new', 0)"
    )
    database.execute(script.read_text())
    newer = pa.table({"id": [1, 2, 3, 4], "name": ["a", "X", "new", "d "], "n": [1, 2, 0, 4]})
    assert samewise.diff(newer, database.side("copy"), key="id").equal


def test_the_command_writes_the_script_and_does_not_run_it(cli, sqlite, tmp_path):
    (tmp_path / "source.csv").write_text("id,name,n\n1,a,1\n2,b,2\n3,c,3\n")
    command = ["diff", "source.csv", sqlite.side("copy"), "--key", "id", "--repair", "fix.sql"]
    printed = cli(*command)
    assert printed.exit_code == 1
    assert "Wrote fix.sql: 1 insert, 1 update, 1 delete. It has not been run." in printed.stdout
    again = json.loads(cli(*command, "--format", "json").stdout)
    assert again["repair"] == {"path": "fix.sql", "inserts": 1, "updates": 1, "deletes": 1}

    for _ in range(2):
        sqlite.execute((tmp_path / "fix.sql").read_text())
    assert cli(*command).exit_code == 0
    assert (tmp_path / "fix.sql").read_text().endswith("BEGIN IMMEDIATE;\nCOMMIT;\n")


def test_a_statement_that_fails_undoes_the_others(sqlite, script):
    sqlite.execute("CREATE UNIQUE INDEX one_each ON copy (n)")
    clashing = SOURCE.set_column(2, "n", [[1, 2, 2]])
    before = samewise.diff(clashing, sqlite.side("copy"), key="id", repair=script)
    with pytest.raises(sqlite3.IntegrityError):
        sqlite.execute(script.read_text())
    assert samewise.diff(clashing, sqlite.side("copy"), key="id").sample == before.sample


def test_only_chooses_the_statements(sqlite, script):
    samewise.diff(SOURCE, sqlite.side("copy"), key="id", only=["changed", "removed"], repair=script)
    sqlite.execute(script.read_text())
    assert [row.key for row in samewise.diff(SOURCE, sqlite.side("copy"), key="id").sample] == [{"id": 4}]


def test_a_filter_on_the_key_and_a_passthrough_field_are_safe(sqlite, script):
    samewise.diff(SOURCE, sqlite.side("copy"), key="id", where="id > 1", passthrough="n", repair=script)
    sqlite.execute(script.read_text())
    assert samewise.diff(SOURCE, sqlite.side("copy"), key="id").equal


@pytest.mark.parametrize(
    ("preparation", "arguments", "reason"),
    [
        ("", {"key": []}, "needs a key"),
        ("UPDATE copy SET n = 2", {"key": "n"}, "the key is repeated"),
        ("ALTER TABLE copy ADD extra int", {}, "only one side has extra"),
        ("", {"where": "n > 1"}, "a row to delete may be on the left"),
        ("", {"where": "n > 1", "only": "removed"}, "a row to insert may be on the right"),
        ("", {"exclude": "n"}, "inserted rows would lack n"),
        (
            "",
            {"key": "name", "exclude": ["id", "n"], "right_where": "n > 0", "only": "added"},
            "rows outside it",
        ),
        ("", {"mask": "name"}, "cannot go with --mask"),
    ],
)
def test_what_is_unsafe_is_refused_and_nothing_is_written(sqlite, script, preparation, arguments, reason):
    sqlite.execute(preparation)
    with pytest.raises(samewise.SamewiseError, match=reason):
        samewise.diff(SOURCE, sqlite.side("copy"), repair=script, **{"key": "id"} | arguments)
    assert not script.exists()


@pytest.mark.parametrize("name", DATABASES)
def test_only_a_table_can_be_repaired(request, script, name):
    database = repairable(name, request)
    database.execute(f"{COPY} CREATE VIEW shown AS SELECT * FROM copy")
    sides = [(database.side("shown"), None), (SOURCE, None)]
    sides += [(database.location, "SELECT * FROM copy")] * (name != "duckdb")
    for right, query in sides:
        with pytest.raises(samewise.SamewiseError, match="it is not a table in"):
            samewise.diff(SOURCE, right, key="id", right_query=query, repair=script)


def test_a_table_without_transactions_is_refused(request, script):
    database = repairable("mariadb", request)
    database.execute(f"{COPY} ALTER TABLE copy ENGINE = MyISAM")
    with pytest.raises(samewise.SamewiseError, match="MyISAM has no transactions"):
        samewise.diff(SOURCE, database.side("copy"), key="id", repair=script)


_TRIGGERS = {
    "postgresql": "EXECUTE FUNCTION suppress_redundant_updates_trigger()",
    "mariadb": "SET NEW.n = 0",
    "sqlite": "BEGIN SELECT 1; END",
}


@pytest.mark.parametrize("name", _TRIGGERS)
def test_a_cascade_is_refused_and_a_trigger_is_pointed_out(request, script, name):
    database = repairable(name, request)
    database.execute(
        f"{COPY} CREATE TABLE parts (id int, FOREIGN KEY (id) REFERENCES copy (id) ON DELETE CASCADE);"
        f"CREATE TRIGGER stamp BEFORE UPDATE ON copy FOR EACH ROW {_TRIGGERS[name]}"
    )
    with pytest.raises(samewise.SamewiseError, match="would cascade to parts"):
        samewise.diff(SOURCE, database.side("copy"), key="id", repair=script)
    result = samewise.diff(SOURCE, database.side("copy"), key="id", only="changed", repair=script)
    assert any("triggers stamp" in notice for notice in result.notices)


_MISFITS = {
    "postgresql": [
        ("varchar(3)", "abc "),
        ("char(3)", "a "),
        ("text", "a\0"),
        ("numeric(5,2)", Decimal("1.005")),
        ("smallint", 40_000),
        ("real", 0.123456789),
        ("timestamp(0)", datetime(2025, 1, 1, microsecond=5)),
        ("date", datetime(2025, 1, 1, 12)),
        ("boolean", 2),
        ("int NOT NULL", None),
    ],
    "mariadb": [
        ("datetime", datetime(2025, 1, 1, microsecond=5)),
        ("double", float("nan")),
        ("int", 1.5),
        ("enum('a')", "A"),
        ("binary(2)", b"a"),
    ],
    "sqlite": [
        ("DECIMAL(30,2)", Decimal("12345678901234567890.12")),
        ("STRING", "007"),
        ("REAL", float("nan")),
    ],
    "duckdb": [("TIMESTAMP_MS", datetime(2025, 1, 1, microsecond=5)), ("INTEGER", "042"), ("UUID", "x")],
}


@pytest.mark.parametrize("name", _MISFITS)
def test_a_value_that_the_column_would_alter_is_refused(request, script, name):
    database = repairable(name, request)
    database.execute(
        "".join(f"CREATE TABLE t{at} (id int, v {case[0]});" for at, case in enumerate(_MISFITS[name]))
    )
    for at, (_, value) in enumerate(_MISFITS[name]):
        with pytest.raises(
            samewise.SamewiseError, match=r"where id = '7', the value .* of v .*Alter that column"
        ):
            samewise.diff(
                pa.table({"id": [7], "v": [value]}), database.side(f"t{at}"), key="id", repair=script
            )
    assert not script.exists()
