"""One file of text cells, made ready for DuckDB to scan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from samewise.connectors.files.dialect import Dialect
from samewise.connectors.files.limits import MAX_ROW_BYTES
from samewise.engine.duckdb_sql import DuckDBPrimitives
from samewise.errors import SamewiseError
from samewise.fields import FieldType

NewPath = Callable[[], Path]
"""Gives an unused path in a temporary folder."""

_literal = DuckDBPrimitives().literal


@dataclass(frozen=True)
class Grid:
    """A file as it is, if it is clean, or else a clean copy. Its columns are f0, f1, ..., all text."""

    paths: tuple[Path, ...] = ()
    names: tuple[str | None, ...] = ()
    """The field in each column. None marks one to leave out."""
    reader: str = ""
    """The DuckDB table function that reads it."""
    options: str = ""
    notices: tuple[str, ...] = ()
    """Each guess, as what follows the file's name in a sentence."""
    empty_rows: int = 0
    """How many were left out."""
    delimiter: str = ","
    types: Mapping[str, FieldType] = field(default_factory=dict)
    """The types that the file itself gives."""
    with_points: frozenset[str] = frozenset()
    """The fields in which a point is known to be the decimal mark."""
    explain: Callable[[], SamewiseError | None] = lambda: None
    """Looks, however slowly, for the row on which DuckDB failed."""


def csv_options(dialect: Dialect, width: int, line_end: str, null_string: str | None, *, header: bool) -> str:
    """Options that leave DuckDB nothing to guess.

    It reads no rows at all, and says nothing, in two cases: when it must find the line end and the header
    holds a line break; and when the line end is CRLF and `strict_mode`, which is on anyway, is named.
    """
    columns = ", ".join(f"f{at}: 'VARCHAR'" for at in range(width))
    nulls = "" if null_string is None else f", nullstr={_literal(null_string)}, allow_quoted_nulls=false"
    return (
        f"auto_detect=false, compression='none', header={header}, columns={{{columns}}}, "
        f"delim={_literal(dialect.delimiter)}, quote={_literal(dialect.quote)}, "
        f"escape={_literal(dialect.escape)}, new_line={line_end!r}, "
        f"max_line_size={MAX_ROW_BYTES}, buffer_size={MAX_ROW_BYTES}{nulls}"
    )
