"""What each dialect can do exactly as DuckDB does. A blank entry means that it cannot."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from samewise.errors import SamewiseError
from samewise.fields import Kind


class Untranslatable(SamewiseError):
    """A dialect might answer differently from DuckDB. Read the fields and let DuckDB evaluate it."""

    def __init__(self, part: str) -> None:
        super().__init__(f"Only the embedded engine can evaluate {part} faithfully.")


@dataclass(frozen=True)
class Regexes:
    """How to write a regular expression for an engine."""

    search: str
    end: str
    """The very end of the text, never before a last newline."""
    code_point: Callable[[int], str]
    backtracks: bool
    """It may give up on a pattern that can match in many ways."""


@dataclass(frozen=True)
class Dialect:
    """The defaults are what any SQL database can be trusted with."""

    kinds: frozenset[Kind] = frozenset({Kind.INTEGER, Kind.DECIMAL, Kind.DATE})
    """The kinds that it compares and orders as DuckDB does."""
    native_when_spelled: frozenset[Kind] = frozenset()
    """The kinds that it still compares, though the engines would hold them as text."""
    booleans: bool = False
    """A condition is also a value."""
    returns_booleans: bool = False
    text: Callable[[str], str] = str
    date: str = "CAST('{}' AS DATE)"
    timestamp: str = "TIMESTAMP '{}'"
    instant: str = "TIMESTAMP '{}'"
    double: str = ""
    infinities: bool = False
    is_null: str = "{} IS NULL"
    not_distinct: str = ""
    bigint: str = ""
    """Widens an integer, so that arithmetic overflows only where DuckDB's does."""
    like: bool = False
    filter_clause: bool = False
    regexes: Regexes | None = None
    functions: Mapping[str, str] = field(default_factory=dict)


_PLAIN = re.compile(r"[ !#%&(-\[\]-~]*")
"""ASCII without quotes, backslashes and the `$` that Spark would substitute."""


def _text(otherwise: str, prefix: str = "") -> Callable[[str], str]:
    return lambda text: (
        f"{prefix}'{text}'" if _PLAIN.fullmatch(text) else otherwise.format(text.encode().hex())
    )


def _postgres_text(text: str) -> str:
    if "\0" in text:
        raise Untranslatable("a NUL character")
    quoted = "'" + text.replace("'", "''") + "'"
    return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted


_ALL = frozenset({Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DATE, Kind.TIMESTAMP, Kind.TEXT})
_CALENDAR = {
    **{part: f"CAST(EXTRACT({part} FROM {{}}) AS INT)" for part in ("year", "quarter", "month", "day")},
    **{
        f"date_trunc {part}": f"date_trunc('{part}', {{}})"
        for part in ("year", "quarter", "month", "week", "day", "hour", "minute")
    },
    "date": "CAST({} AS DATE)",
}

_DIALECTS = {
    "postgres": Dialect(
        kinds=_ALL,
        native_when_spelled=frozenset({Kind.DECIMAL, Kind.DATE, Kind.TIMESTAMP}),
        booleans=True,
        returns_booleans=True,
        text=_postgres_text,
        instant="TIMESTAMPTZ '{}+00'",
        double="CAST('{}' AS DOUBLE PRECISION)",
        infinities=True,
        not_distinct="{} IS NOT DISTINCT FROM {}",
        bigint="CAST({} AS BIGINT)",
        like=True,
        filter_clause=True,
        regexes=Regexes("{} ~ {}", r"\Z", lambda point: f"\\U{point:08x}", backtracks=False),
        functions={**_CALENDAR, "length": "length({})", "isnan": "{} = 'NaN'"},
    ),
    "mysql": Dialect(
        kinds=_ALL,
        native_when_spelled=frozenset({Kind.DECIMAL, Kind.DATE, Kind.TIMESTAMP}),
        booleans=True,
        text=_text("_utf8mb4 X'{}'", prefix="_utf8mb4"),
        double="CAST('{}' AS DOUBLE)",
        is_null="{} <=> NULL",  # In a WHERE clause, IS NULL also matches a zero date.
        not_distinct="{} <=> {}",
        bigint="CAST({} AS SIGNED)",
        like=True,
        regexes=Regexes("{} REGEXP {}", r"\z", lambda point: f"\\x{{{point:x}}}", backtracks=True),
        functions={"length": "CHAR_LENGTH({})", "isnan": "{0} <> {0}"},
    ),
    # SQLite's text functions stop at a NUL, its LIKE ignores case, and its integers overflow into floats.
    "sqlite": Dialect(
        kinds=frozenset({Kind.INTEGER, Kind.TEXT}),
        booleans=True,
        text=lambda text: (
            f"'{text}'" if _PLAIN.fullmatch(text) else f"char({', '.join(str(ord(c)) for c in text)})"
        ),
        not_distinct="{} IS {}",
    ),
    "spark": Dialect(
        kinds=_ALL,
        booleans=True,
        returns_booleans=True,
        text=_text("CAST(X'{}' AS STRING)"),
        timestamp="TIMESTAMP_NTZ '{}'",
        instant="TIMESTAMP '{}Z'",
        double="CAST('{}' AS DOUBLE)",
        infinities=True,
        not_distinct="{} <=> {}",
        bigint="CAST({} AS BIGINT)",
        like=True,
        regexes=Regexes("{} RLIKE {}", r"\z", lambda point: f"\\x{{{point:x}}}", backtracks=True),
        functions={**_CALENDAR, "length": "length({})", "isnan": "{} = CAST('NaN' AS DOUBLE)"},
    ),
}


def dialect_named(name: str) -> Dialect:
    """By sqlglot's name for it."""
    return _DIALECTS.get(name, Dialect())
