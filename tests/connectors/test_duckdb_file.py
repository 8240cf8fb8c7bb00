import duckdb
import pytest

import samewise
from samewise.connectors.registry import open_datastore


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop #1.duckdb"
    with duckdb.connect(path) as database:
        database.execute("""
            CREATE TABLE orders (id INTEGER PRIMARY KEY, state TEXT COLLATE NOCASE);
            INSERT INTO orders VALUES (1, 'open'), (2, 'OPEN');
            CREATE VIEW shouted AS SELECT id, upper(state) AS state FROM orders;
            CREATE SCHEMA backup;
            CREATE TABLE backup.orders AS FROM orders;
        """)
    return path


def test_the_declared_primary_key_is_used_unless_none_is_asked_for(shop):
    keyed = samewise.diff(f"{shop}#orders", f"{shop}#shouted")
    keyless = samewise.diff(f"{shop}#orders", f"{shop}#shouted", key=[])
    assert (keyed.key, keyed.changed, keyless.key, keyless.added) == (["id"], 1, [], 1)


def test_a_table_is_found_in_its_schema_and_in_any_case(shop):
    assert samewise.diff(f"{shop}#ORDERS", f"{shop}#backup.orders").equal


def test_a_filter_compares_text_by_code_point_whatever_the_collation(shop):
    assert samewise.diff(f"{shop}#orders", f"{shop}#orders", where="state = 'open'").left.rows == 1


@pytest.mark.parametrize(("suffix", "message"), [("#order", "Did you mean 'orders'"), ("", "Add #TABLE")])
def test_a_missing_table_is_named(shop, suffix, message):
    with pytest.raises(samewise.SamewiseError, match=message):
        samewise.diff(f"{shop}{suffix}", f"{shop}#orders")


def test_a_misspelt_schema_is_not_taken_for_an_empty_one(shop, run):
    with pytest.raises(samewise.SamewiseError, match="Did you mean 'backup'"):
        open_datastore(f"{shop}#bakup", run).containers()


def test_a_confined_datastore_refuses_views_since_they_can_read_any_file(shop, run):
    with pytest.raises(samewise.SamewiseError, match="could read any file"):
        open_datastore(str(shop), run, confined=True).open("shouted")
