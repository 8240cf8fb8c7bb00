"""Taking single values out of the engine without losing anything on the way."""

import contextlib
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from samewise.engine import Primitives
from samewise.fields import MOMENTS, FieldType, Kind

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d(:\d\d)?)?)?", re.ASCII)
_NUMBER = re.compile(r"(0|-?[1-9]\d{0,1000})|-?(0|[1-9]\d*)\.\d+", re.ASCII)


def fetchable(sql: Primitives, value: str, field_type: FieldType) -> str:
    """SQL for what `python_value` takes. Drivers clamp infinite dates, cut nanoseconds and widen REALs."""
    return sql.to_text(value, field_type) if field_type.kind in MOMENTS or field_type.single else value


def python_value(fetched: Any, field_type: FieldType) -> Any:
    """The value as the Python type of its kind where that holds it exactly, and otherwise as text."""
    if not isinstance(fetched, str):
        return fetched
    kind = field_type.kind
    if kind in MOMENTS and (moment := _MOMENT.fullmatch(fetched)):
        with contextlib.suppress(ValueError):  # A zero date.
            return datetime.fromisoformat(fetched) if moment[1] else date.fromisoformat(fetched)
    if kind is Kind.FLOAT and not field_type.spelled:
        return float(fetched)
    if kind in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT) and (number := _NUMBER.fullmatch(fetched)):
        if kind is Kind.FLOAT and str(float(fetched)) == fetched:
            return float(fetched)
        return int(fetched) if number[1] and kind is not Kind.DECIMAL else Decimal(fetched)
    if kind is Kind.BOOLEAN:
        return {"true": True, "false": False}.get(fetched, fetched)
    return fetched
