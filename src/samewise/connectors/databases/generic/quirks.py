"""What SQLAlchemy does not even out, by dialect."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from samewise.fields import Kind


@dataclass(frozen=True)
class Quirks:
    settings: tuple[str, ...] = ()
    """Run first, to get a read-only snapshot in UTC that hides no rows."""
    single: str = ""
    """The name of its 32-bit float."""
    float_in_full: str = "{}"
    instant: str = ""
    """The name of a type that is an instant, though SQLAlchemy does not say so."""
    parsed: Mapping[object, Kind] = field(default_factory=dict)
    """By DB-API type code, the types that a driver parses with loss."""
    finer_than_python: tuple[str, ...] = ()
    """The types that may hold less than a microsecond, though SQLAlchemy does not reflect their precision."""
    kill: tuple[str, str] | None = None
    """For a driver that cannot cancel: how to ask for the connection's id, and how another then stops it."""


_MYSQL = Quirks(
    settings=(
        "SET SESSION time_zone = '+00:00', sql_select_limit = 18446744073709551615",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    ),
    single="FLOAT",
    float_in_full="({} + 0e0)",  # It would print six digits.
    instant="TIMESTAMP",
    kill=("SELECT CONNECTION_ID()", "KILL QUERY {:d}"),
)
_QUIRKS = {
    "postgresql": Quirks(
        settings=(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            "SET LOCAL TimeZone = 'UTC'",
            "SET LOCAL extra_float_digits = 3",
            "SET LOCAL row_security = off",
        ),
        single="REAL",
        parsed={114: Kind.JSON, 3802: Kind.JSON, 1186: Kind.OTHER},  # json, jsonb, interval
    ),
    "mssql": Quirks(finer_than_python=("DATETIME2", "DATETIMEOFFSET", "TIME")),
    "oracle": Quirks(finer_than_python=("TIMESTAMP",)),
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
}


def quirks_of(dialect: str) -> Quirks:
    return _QUIRKS.get(dialect, Quirks())
