import pytest

from samewise.connectors.registry import split_side
from samewise.errors import InputError


@pytest.mark.parametrize(
    ("side", "parts"),
    [
        ("orders.parquet", ("orders.parquet", None)),
        ("duckdb:///shop.duckdb#orders", ("shop.duckdb", "orders")),
        ("postgresql://app:a#b@db/shop#public.orders", ("postgresql://app:a#b@db/shop", "public.orders")),
        ("s3://lake/orders?region=eu-west-1#41", ("s3://lake/orders?region=eu-west-1", "41")),
        ("iceberg://prod#sales.orders#audit", ("iceberg://prod", "sales.orders#audit")),
        ("catalog://#sales.orders", ("catalog://", "sales.orders")),
    ],
)
def test_a_side_is_split_at_the_mark_that_ends_its_location(side, parts):
    assert split_side(side) == parts


@pytest.mark.parametrize("side", ["", "~\0", "~\ud800"], ids=["empty", "nul", "surrogate"])
def test_what_cannot_be_a_path_is_refused(side):
    with pytest.raises(InputError):
        split_side(side)
