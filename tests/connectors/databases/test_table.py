"""What is pushed down to a database, and what is left to the engine."""

from datetime import date
from decimal import Decimal

import pytest

from samewise.connectors.registry import open_side
from samewise.errors import SourceError
from samewise.expressions import parse_expression, parse_filter


def measures(*texts):
    return [parse_expression(text, aggregate=True) for text in texts]


@pytest.fixture
def statements(run):
    run.log = (logged := []).append
    return logged


@pytest.fixture
def sales(served, run):
    served.execute(
        "CREATE TABLE t (id bigint, day date, name varchar(9), price decimal(6, 2)); INSERT INTO t VALUES "
        "(1, '2026-01-01', 'ab', 1.50), (2, '2026-01-01', 'AB', 2.25), "
        "(3, '2026-01-02', 'ab ', NULL), (4, NULL, 'b', 1)"
    )
    with open_side(f"{served.url}#t", run) as table:
        yield table


def test_counts_by_day_move_no_rows(sales):
    counts = sales.aggregate(
        measures("count(*)", "max(price)"), [parse_expression("day")], parse_filter("id > 1")
    )
    assert set(counts) == {(date(2026, 1, 1), 1, Decimal("2.25")), (date(2026, 1, 2), 1, None), (None, 1, 1)}
    assert sales.bytes_moved == 0


def test_text_is_compared_by_code_point_whatever_its_collation(sales):
    assert sales.aggregate(measures("count(DISTINCT name)", "min(name)", "count_if(name = 'ab')")) == [
        (4, "AB", 1)
    ]
    assert len(sales.aggregate(measures("count(*)"), [parse_expression("name")])) == 4


def test_only_what_the_database_cannot_evaluate_is_read(sales, statements):
    assert sales.aggregate(measures("max(reverse(name))", "max(price)")) == [("ba", Decimal("2.25"))]
    pushed, streamed = statements
    assert "max(" in pushed and "name" not in pushed and "price" not in streamed


def test_the_part_of_a_filter_that_translates_is_pushed_down(sales, statements, run):
    rows = sales.select([sales.field("id")], parse_filter("id > 1 AND reverse(lower(name)) = 'ba'"), limit=1)
    assert run.engine.fetch(rows) == [(2,)]
    assert "> 1" in statements[-1]


def test_a_statement_that_fails_leaves_the_snapshot_usable(native, run):
    native.execute(f"CREATE TABLE t (id bigint); INSERT INTO t VALUES ({2**62})")
    with open_side(f"{native.url}#t", run) as table:
        native.execute("DELETE FROM t")
        with pytest.raises(SourceError, match="out of range"):
            table.aggregate(measures("max(id * 4)"))
        with pytest.raises(SourceError, match="out of range"):
            table.select(table.fields, parse_filter("id * 4 > 0"))
        assert run.engine.fetch(table.select(table.fields)) == [(2**62,)]


def test_an_infinite_date_can_be_a_measure(postgresql, run):
    with open_side(postgresql.url, run, query="SELECT DATE 'infinity' AS day") as table:
        assert table.aggregate(measures("max(day)")) == [("infinity",)]
