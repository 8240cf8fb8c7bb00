"""`samewise diff` on whole databases."""

import json
import signal
import subprocess
import sys

SHOP = """
CREATE TABLE nation (id int PRIMARY KEY, name varchar(20));
CREATE TABLE orders (id int PRIMARY KEY, total decimal(8, 2));
INSERT INTO nation VALUES (1, 'Peru');
INSERT INTO orders VALUES (1, 9.5), (2, 20);
"""


def test_a_postgresql_schema_is_compared_with_a_mariadb_database(cli, postgresql, mariadb):
    postgresql.execute(
        SHOP + "CREATE TABLE audit (id int); CREATE SCHEMA other; CREATE TABLE other.t (id int)"
    )
    mariadb.execute(SHOP + "UPDATE orders SET total = 21 WHERE id = 2")
    done = cli("diff", f"{postgresql.url}#public.*", f"{mariadb.url}#*", "--jobs", 2, "--format", "json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["equal"], found["passed"]) == (1, False, False)
    assert [(table["name"], table["status"], table["changed"]) for table in found["tables"]] == [
        ("audit", "missing", 0),
        ("nation", "same", 0),
        ("orders", "different", 1),
    ]


def test_an_interrupted_run_stops_its_queries_and_can_be_resumed(cli, postgresql, csv_folder):
    postgresql.execute(SHOP)
    export = csv_folder("export", nation="id,name\n1,Peru\n", orders="id,total\n1,9.50\n2,20.00\n")
    words = ["diff", f"{postgresql.url}#public.*", str(export), "--jobs", "1"]
    with postgresql.connect() as blocker:
        blocker.execute("BEGIN; LOCK orders")
        with subprocess.Popen(
            [sys.executable, "-m", "samewise", *words, "--verbose"], stderr=subprocess.PIPE, text=True
        ) as process:
            assert any(line.startswith("Compared 1 of 2") for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert "Add --resume" in process.communicate(timeout=60)[1]
    assert process.returncode == 2
    done = cli(*words, "--resume", "--format", "json")
    assert done.exit_code == 0
    assert [table["resumed"] for table in json.loads(done.stdout)["tables"]] == [True, False]


def test_the_verdict_comes_first_and_then_the_worst_tables(cli, csv_folder):
    csv_folder("a", fine="id,n\n1,1\n", off="id,n\n1,1\n", torn="id,n\n1,1\n")
    (csv_folder("b", fine="id,n\n1,1\n", off="id,n\n1,2\n") / "torn.parquet").write_text("not yet complete")
    done = cli("diff", "a#*", "b", "--key", "id")
    lines = [line.split()[:2] for line in done.stdout.splitlines()]
    assert done.exit_code == 2
    assert done.stdout.startswith("COULD NOT VERIFY  3 tables: 1 different, 1 could not verify, 1 same\n")
    assert lines.index(["error", "torn"]) < lines.index(["different", "off"]) < lines.index(["same", "fine"])
    assert done.stderr.startswith("Error: torn: ")


def test_an_option_for_many_tables_is_refused_for_one(cli):
    done = cli("diff", "a.csv", "b.csv", "--resume")
    assert done.exit_code == 2
    assert "--resume is for many tables" in done.stderr


def test_a_plain_diff_loads_nothing_for_reports_or_whole_databases(csv_folder):
    table = csv_folder("a", t="id,n\n1,1\n") / "t.csv"
    command = [sys.executable, "-X", "importtime", "-m", "samewise", "diff", table, table]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "samewise.differ.compare" in imported
    assert [
        name for name in ("jinja2", "pydantic", "api.tables", "reports.markdown") if name in imported
    ] == []
