"""Lag is no difference, damage is, and a row that will not hold still is neither."""

import itertools
import json
import random
import sqlite3
import threading
import time
from contextlib import closing

import pyarrow as pa
import pytest

import samewise
from tests.servers import PostgreSQL


class Pair:
    """Two tables in a SQLite file, which the test changes while Samewise waits to look again."""

    def __init__(self, path, key_type="int"):
        self.path = path
        rows = ", ".join(f"({key}, 0)" for key in range(1, 101))
        for table in "ab":
            self.execute(f"CREATE TABLE {table} (id {key_type}, n int); INSERT INTO {table} VALUES {rows}")

    def execute(self, script):
        with closing(sqlite3.connect(self.path, timeout=0)) as connection:  # An open snapshot would block it.
            connection.executescript(f"PRAGMA synchronous = OFF; {script}")

    def diff(self, *meanwhile, **arguments):
        scripts = itertools.chain(meanwhile, itertools.repeat(""))

        def progress(message):
            if message.startswith("Waiting to recheck"):
                self.execute(next(scripts))

        settings = {"key": "id", "recheck": 2, "recheck_delay": "0s"} | arguments
        return samewise.diff(f"{self.path}#a", f"{self.path}#b", progress=progress, **settings)


CATCH_UP = "DELETE FROM b; INSERT INTO b SELECT * FROM a;"
LAG = "UPDATE a SET n = 1 WHERE id = 1; DELETE FROM a WHERE id = 2; INSERT INTO a VALUES (101, 0), (NULL, 0);"


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path / "pair.sqlite")


def outcome(result):
    return result.recheck.converged, result.recheck.wrong, result.recheck.unverified


def test_rows_that_catch_up_are_no_difference(pair):
    pair.execute(LAG)
    result = pair.diff("", CATCH_UP, recheck=5)
    assert result.equal
    assert result.to_dict()["recheck"] == {"rounds": 2, "converged": 4, "wrong": 0, "unverified": 0}
    assert result.rows().num_rows == 0


@pytest.mark.parametrize("key_type", ["int", "text", "real", "decimal(9,2)"])
@pytest.mark.parametrize("key", [["id"], ["n", "id"]])
def test_no_kind_of_key_lets_a_wrong_row_converge(tmp_path, key_type, key):
    pair = Pair(tmp_path / "pair.sqlite", key_type)
    pair.execute(LAG)
    plain, result = pair.diff(key=key, recheck=0), pair.diff(key=key, recheck=1)
    assert result.sample == plain.sample
    assert outcome(result) == (0, len(plain.sample), 0)


def test_only_the_rows_that_stay_wrong_are_reported_explained_and_repaired(pair, tmp_path):
    damage = "UPDATE b SET n = NULL WHERE id = 50;"
    pair.execute(LAG + damage)
    result = pair.diff(CATCH_UP + damage, explain=True, repair=tmp_path / "fix.sql")
    assert (result.added, result.removed, result.changed, outcome(result)) == (0, 0, 1, (4, 1, 0))
    assert result.rows()["id"].to_pylist() == [50]
    assert [(finding.kind, finding.rows) for finding in result.findings] == [("nulled", 1)]
    assert (result.repair.inserts, result.repair.updates, result.repair.deletes) == (0, 1, 0)


def test_only_the_differing_keys_are_read_again(pair):
    pair.execute("UPDATE a SET n = 1 WHERE id = 7")
    result = pair.diff("UPDATE a SET n = 1 WHERE id = 8")
    assert (result.changed, result.stats.rows_fetched) == (1, 200 + 2 + 2)


def test_a_row_that_keeps_changing_cannot_be_verified(pair):
    write = CATCH_UP + "UPDATE a SET n = n + 1 WHERE id = 7;"
    pair.execute(write)
    with pytest.raises(
        samewise.SamewiseError, match=r"Could not verify 1 row that kept changing .*\(id = 7\)"
    ):
        pair.diff(write, write)


def test_a_row_that_changed_since_the_first_look_has_not_had_its_whole_time(pair):
    write = "UPDATE a SET n = n + 1 WHERE id = 7;"
    pair.execute(write)
    with pytest.raises(samewise.SamewiseError, match=r"Could not verify 1 row .*\(id = '\*\*\*'\)"):
        pair.diff(write, "", mask="id")


def test_damage_is_reported_although_other_rows_keep_changing(pair):
    write = "UPDATE a SET n = n + 1 WHERE id = 7;"
    pair.execute(write + "DELETE FROM b WHERE id = 9")
    result = pair.diff(write, write)
    assert (result.passed, result.removed, result.changed, outcome(result)) == (False, 1, 0, (0, 1, 1))
    assert "Another 1 kept changing" in result.notices[-1]


def test_an_extra_copy_of_a_row_stays_wrong(pair):
    pair.execute("INSERT INTO b VALUES (5, 0)")
    assert outcome(pair.diff()) == (0, 1, 0)


def test_equal_sides_are_not_waited_for(pair):
    assert pair.diff("not even SQL").recheck is None


def test_a_file_that_is_still_being_completed_converges(tmp_path):
    left, right = tmp_path / "left.csv", tmp_path / "right.csv"
    left.write_text("id,n\n1,1\n2,2\n")
    right.write_text("id,n\n1,1\n")

    def progress(message):
        if message.startswith("Waiting to recheck"):
            right.write_text(left.read_text())

    assert samewise.diff(left, right, key="id", recheck=1, recheck_delay="0s", progress=progress).equal


def test_what_cannot_be_read_again_by_key_is_refused(pair):
    with pytest.raises(samewise.SamewiseError, match="--recheck needs a key"):
        pair.diff(key=[])
    rows = pa.table({"id": [1]})
    with pytest.raises(samewise.SamewiseError, match="which a stream does not allow"):
        samewise.diff(rows.to_reader(), rows.slice(1), key="id", recheck=1)


@pytest.fixture
def replicated(start_server):
    """A table, and its copy in another database, which logical replication keeps."""
    server = start_server(PostgreSQL, wal_level="logical", wal_retrieve_retry_interval="50ms")
    primary, replica = server.create_database(), server.create_database()
    for database in (primary, replica):
        database.execute("CREATE TABLE orders (id int PRIMARY KEY, total int, note text)")
    primary.execute("CREATE PUBLICATION orders FOR TABLE orders")
    primary.execute("SELECT pg_create_logical_replication_slot('orders', 'pgoutput')")
    replica.execute(
        f"CREATE SUBSCRIPTION orders CONNECTION '{primary.url}' PUBLICATION orders "
        "WITH (create_slot = false, copy_data = false)"
    )
    primary.execute("INSERT INTO orders SELECT id, id, 'new' FROM generate_series(1, 20000) id")
    _await(replica, "SELECT count(*) = 20000 FROM orders")
    return primary, replica


def _await(database, condition):
    deadline = time.monotonic() + 60
    while not database.execute(condition)[0][0]:
        assert time.monotonic() < deadline, condition
        time.sleep(0.05)


@pytest.fixture
def busy(replicated):
    """The same, while a writer updates, deletes and inserts, touching each row once."""
    stop = threading.Event()

    def write():
        keys = random.Random(0).sample(range(100, 20001), 19000)
        with closing(replicated[0].connect()) as connection:
            for one, other in zip(keys[::2], keys[1::2], strict=True):
                connection.execute(
                    f"UPDATE orders SET total = -total WHERE id = {one}; DELETE FROM orders WHERE id = {other};"
                    f"INSERT INTO orders VALUES ({20000 + one}, 0, 'late')"
                )
                if stop.wait(0.02):
                    return

    writer = threading.Thread(target=write)
    writer.start()
    yield replicated
    stop.set()
    writer.join()


def test_under_logical_replication_and_a_write_load_only_damage_is_found(busy, cli):
    primary, replica = busy
    sides = f"{primary.url}#orders", f"{replica.url}#orders"

    def lagging_diff():
        """The subscription is held up through the first look, so that there is always lag to see."""
        replica.execute("ALTER SUBSCRIPTION orders DISABLE")
        _await(replica, "SELECT pid IS NULL FROM pg_stat_subscription")
        ((rows,),) = replica.execute("SELECT count(*) FROM orders WHERE note = 'late'")
        _await(primary, f"SELECT count(*) > {rows + 5} FROM orders WHERE note = 'late'")

        def progress(message):
            if message.startswith("Waiting to recheck"):
                replica.execute("ALTER SUBSCRIPTION orders ENABLE")

        recheck = {"recheck": 6, "recheck_delay": "500ms"}
        return samewise.diff(*sides, strategy="digest", progress=progress, **recheck)

    clean = lagging_diff()
    assert clean.equal
    assert clean.recheck.converged > 15

    replica.execute("UPDATE orders SET note = 'neW' WHERE id = 7; DELETE FROM orders WHERE id = 8")
    damaged = lagging_diff()
    assert [(row.status, row.key["id"]) for row in damaged.sample] == [("changed", 7), ("removed", 8)]
    assert damaged.recheck.converged > 15

    printed = cli(
        "diff", *sides, "--where", "id < 100", "--recheck", 1, "--recheck-delay", "1ms", "--format", "json"
    )
    assert (printed.exit_code, json.loads(printed.stdout)["recheck"]["wrong"]) == (1, 2)


def test_findings_are_weighed_against_all_rows_and_not_only_those_read_again(pair):
    pair.execute("UPDATE a SET n = 7 WHERE id % 10 = 0; UPDATE b SET n = id * id WHERE id % 10 = 0;")
    plain, rechecked = (pair.diff(explain=True, recheck=times) for times in (0, 1))
    assert [finding.message for finding in rechecked.findings] == [
        "All 10 differing rows have n = 7, against 10% of all rows."
    ]
    assert rechecked.findings == plain.findings
