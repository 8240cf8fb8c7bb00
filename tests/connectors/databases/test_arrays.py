import io
from datetime import date, datetime
from decimal import Decimal

import pytest

from samewise.connectors.databases.arrays import from_csv, from_values
from samewise.errors import SourceError
from samewise.fields import Field, FieldType, Kind

TEXT = Field("v", FieldType(Kind.TEXT), "text")


@pytest.mark.parametrize(
    ("held", "values"),
    [
        (FieldType(Kind.INTEGER), [1, 1.5]),
        (FieldType(Kind.INTEGER), [Decimal("1.5")]),
        (FieldType(Kind.INTEGER), [2**63]),
        (FieldType(Kind.DECIMAL, 5, 2), [Decimal("1.005")]),
        (FieldType(Kind.FLOAT), [2**53 + 1]),
        (FieldType(Kind.BOOLEAN), [2]),
        (FieldType(Kind.DATE), [datetime(2026, 1, 1, 8)]),
        (FieldType(Kind.DATE), [date(2026, 1, 1), datetime(2026, 1, 1, 8)]),
        (FieldType(Kind.OTHER), [object()]),
    ],
)
def test_a_value_that_its_type_would_alter_is_an_error(held, values):
    with pytest.raises(SourceError, match="v is odd, but holds"):
        from_values(values, Field("v", held, "odd"))


def test_a_large_object_is_read_through_its_handle():
    assert from_values([io.StringIO("long"), None], TEXT).to_pylist() == ["long", None]


def test_lines_of_one_field_keep_null_empty_text_and_a_leading_mark_apart():
    (column,) = from_csv('\ufeffa\n\n""\n"\r\n"\nNULL\n'.encode(), 5, [TEXT])
    assert column.to_pylist() == ["\ufeffa", None, "", "\r\n", "NULL"]
