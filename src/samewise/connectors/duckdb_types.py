"""DuckDB's types as field types."""

from typing import NamedTuple

from duckdb.sqltypes import DuckDBPyType

from samewise.fields import FieldType, Kind


class Typed(NamedTuple):
    type: FieldType
    held: str
    """SQL, with `{}` for the column, that gives the value as `Kind` says that it is held."""


_AS_IS = "{}"
# The collation keeps a column declared NOCASE from lending its equality to joins.
_AS_TEXT = 'CAST({} AS VARCHAR) COLLATE "binary"'
_INTEGER = Typed(FieldType(Kind.INTEGER), "CAST({} AS BIGINT)")
_ANY_NUMBER = Typed(FieldType(Kind.DECIMAL, spelled=True), _AS_TEXT)
_NESTED = Typed(FieldType(Kind.JSON), "CAST(to_json({}) AS VARCHAR)")
_COARSE = Typed(FieldType(Kind.TIMESTAMP), "CAST({} AS TIMESTAMP)")

_TYPES = {
    "BOOLEAN": Typed(FieldType(Kind.BOOLEAN), _AS_IS),
    **dict.fromkeys(
        ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER"), _INTEGER
    ),
    "UBIGINT": Typed(FieldType(Kind.DECIMAL, 20), "CAST({} AS DECIMAL(20,0))"),
    **dict.fromkeys(("HUGEINT", "UHUGEINT", "BIGNUM"), _ANY_NUMBER),
    "FLOAT": Typed(FieldType(Kind.FLOAT, single=True), _AS_IS),
    "DOUBLE": Typed(FieldType(Kind.FLOAT), _AS_IS),
    "DATE": Typed(FieldType(Kind.DATE), _AS_IS),
    "TIMESTAMP": Typed(FieldType(Kind.TIMESTAMP), _AS_IS),
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS"), _COARSE),
    "TIMESTAMP_NS": Typed(FieldType(Kind.TIMESTAMP, nanos=True), _AS_IS),
    "TIMESTAMP WITH TIME ZONE": Typed(FieldType(Kind.TIMESTAMP, zoned=True), _AS_IS),
    "TIMESTAMPTZ_NS": Typed(FieldType(Kind.TIMESTAMP, zoned=True, nanos=True), _AS_IS),
    **dict.fromkeys(("TIME", "TIME_NS", "TIME WITH TIME ZONE"), Typed(FieldType(Kind.TIME), _AS_TEXT)),
    "BLOB": Typed(FieldType(Kind.BINARY), _AS_IS),
    "UUID": Typed(FieldType(Kind.UUID), _AS_TEXT),
    "JSON": Typed(FieldType(Kind.JSON), _AS_TEXT),
    '"NULL"': Typed(FieldType(Kind.TEXT), _AS_TEXT),
}


def typed(duckdb_type: DuckDBPyType) -> Typed:
    if duckdb_type.id in ("list", "array", "struct", "map", "union", "variant", "tuple"):
        return _NESTED
    if duckdb_type.id == "decimal":
        digits = dict(duckdb_type.children)
        return Typed(
            FieldType(Kind.DECIMAL, int(str(digits["precision"])), int(str(digits["scale"]))), _AS_IS
        )
    if known := _TYPES.get(str(duckdb_type)):
        return known
    return Typed(FieldType(Kind.TEXT if duckdb_type.id in ("varchar", "enum") else Kind.OTHER), _AS_TEXT)
