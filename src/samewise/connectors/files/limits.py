"""How large a row may be. Beyond these, a file is far more likely to be broken than meant."""

from samewise.errors import SourceError

MAX_ROW_BYTES = 16 * 2**20
MAX_FIELDS = 10_000
MAX_NESTING = 200
MAX_SHEET_CELLS = 100_000_000
MAX_WORKBOOK_BYTES = 2 * 2**30


def row_too_long(name: str, line: int) -> SourceError:
    return SourceError(
        f"{name}, line {line}: the row is longer than the limit of {MAX_ROW_BYTES >> 20} MB. "
        "Look for a quote that is never closed, or save the data as Parquet."
    )


def check_field_count(name: str, count: int) -> None:
    if count > MAX_FIELDS:
        raise SourceError(
            f"{name} has {count:,} fields, more than the limit of {MAX_FIELDS:,}. "
            "Check that its rows end in line breaks."
        )
