"""What a diff found, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date, time
from decimal import Decimal
from typing import Any

from samewise.differ.options import Status

_EXACT_IN_JSON = 2**53


def json_value(value: object) -> Any:
    """A value as JSON holds it without loss: what a reader might round is a string."""
    match value:
        case bool() | str() | None:
            return value
        case int():
            return value if abs(value) <= _EXACT_IN_JSON else str(value)
        case float() if math.isfinite(value):
            return value
        case float():
            return str(Decimal(value))
        case Decimal():
            return f"{value:f}"
        case bytes():
            return "\\x" + value.hex()
        case date() | time():
            return value.isoformat()
        case Mapping():
            return {str(name): json_value(item) for name, item in value.items()}
        case list() | tuple():
            return [json_value(item) for item in value]
        case _:
            return str(value)


@dataclass(frozen=True)
class Side:
    name: str
    rows: int


@dataclass(frozen=True)
class TypeChange:
    field: str
    left: str
    right: str


@dataclass(frozen=True)
class SchemaChanges:
    only_left: list[str]
    only_right: list[str]
    type_changes: list[TypeChange]


@dataclass(frozen=True)
class DifferingRow:
    """One row of the sample. A value that Python cannot hold exactly is given as text."""

    status: Status
    key: dict[str, Any]
    changed_fields: list[str]
    left: dict[str, Any] | None
    """The compared and passthrough fields, or None where this side lacks the row."""
    right: dict[str, Any] | None

    def to_dict(self) -> dict[str, Any]:
        return {name: json_value(value) for name, value in vars(self).items()}


@dataclass(frozen=True)
class Stats:
    strategy: str
    seconds: float
    rows_fetched: int
    """Rows of both sides that were brought to the judge."""
    engine: str
    bytes_moved: int
    """Received from database servers."""


@dataclass(frozen=True)
class DiffSummary:
    """The verdict and its evidence."""

    equal: bool
    """No difference was found."""
    passed: bool
    """None of the kind that `only` asks about was."""
    left: Side
    right: Side
    key: list[str]
    fields: list[str]
    """The compared fields, without the key."""
    added: int
    removed: int
    changed: int
    changed_by_field: dict[str, int]
    schema: SchemaChanges
    sample: list[DifferingRow]
    relaxations: list[str]
    """Every tolerance, filter and exclusion that was in force."""
    notices: list[str]
    stats: Stats

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        plain = {name: getattr(self, name) for name in DiffSummary.__dataclass_fields__}
        nested = {name: asdict(plain[name]) for name in ("left", "right", "schema", "stats")}
        return plain | nested | {"sample": [row.to_dict() for row in self.sample]}
