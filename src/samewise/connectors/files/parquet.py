"""Parquet files. Every footer is read, because DuckDB would force the first file's types on the others."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from samewise.connectors.duckdb_types import typed
from samewise.connectors.files.container import FILE_COLUMN, FileContainer
from samewise.connectors.files.listing import File, FileSet
from samewise.errors import InputError, SourceError
from samewise.fields import MAX_DIGITS, MOMENTS, NUMBERS, Field, FieldType, Kind, widest_number
from samewise.run import Run

if TYPE_CHECKING:
    from samewise.expressions import Expression

_NO_TYPE = '"NULL"'


@dataclass
class _Alike:
    """Files with one schema."""

    files: list[File]
    source: str
    columns: dict[str, tuple[Field, str]]
    """Each field, and the SQL of its value in `source`."""


class ParquetContainer(FileContainer):
    format = "parquet"

    def __init__(self, run: Run, name: str, file_set: FileSet) -> None:
        super().__init__(run, name, file_set)
        self._engine = run.engine.embedded
        self._counts: dict[str, int] = {}
        files = [file for file in file_set.files if file.size]
        if not files:
            raise SourceError(f"{name} is empty, so it is not Parquet. Write it again.")
        groups = list(self._by_schema(files))
        names = list(dict.fromkeys(name for group in groups for name in group.columns))
        merged = [self._merged(name, groups) for name in names]
        selects = (
            f"SELECT {', '.join(self._value(field, group) for field in merged)}, {FILE_COLUMN} FROM {group.source}"
            for group in groups
        )
        self.scan_files(" UNION ALL ".join(selects), names)
        self.fields = (*merged, *self.fields[len(merged) :])

    def estimate_rows(self) -> int:
        return sum(self._counts.values())

    def rows_by_file(self, where: Expression | None) -> dict[str, int]:
        return self._counts if where is None else super().rows_by_file(where)

    def _list(self, files: Sequence[File]) -> str:
        return "[" + ", ".join(self._engine.sql.literal(file.pattern) for file in files) + "]"

    def _footers(self, query: str) -> list[tuple[Any, ...]]:
        try:
            return self._engine.fetch(query)
        except (SourceError, InputError) as error:
            raise self._unreadable(error) from error

    def _unreadable(self, error: Exception) -> SourceError:
        cause = str(error).rstrip(".")
        return SourceError(f"Cannot read {self.name} as Parquet: {cause}. Write or copy the file again.")

    def _by_schema(self, files: Sequence[File]) -> Iterator[_Alike]:
        paths = self._list(files)
        self._counts = dict(self._footers(f"SELECT file_name, num_rows FROM parquet_file_metadata({paths})"))
        by_path = {file.path: file for file in files}
        schemas = self._footers(
            "SELECT nodes, list(file_name ORDER BY file_name) AS paths FROM ("
            "SELECT file_name, list((name, coalesce(num_children, 0), type, coalesce(precision, 0), scale, "
            "duckdb_type, repetition_type = 'REPEATED') ORDER BY column_id) FILTER (column_id > 0) AS nodes "
            f"FROM parquet_schema({paths}) GROUP BY file_name) GROUP BY nodes ORDER BY paths[1]"
        )
        for nodes, names in schemas:
            yield self._describe([by_path[name] for name in names], nodes or [])

    def _describe(self, files: list[File], nodes: Sequence[tuple[Any, ...]]) -> _Alike:
        engine = self._engine
        spark_clock = True
        if any(node[2] == "INT96" for node in nodes):
            # Spark's INT96 holds instants in microseconds. Others' may hold nanoseconds, in any year.
            by_spark = f"FROM parquet_kv_metadata({self._list(files)}) WHERE key = 'org.apache.spark.version'"
            spark_clock = engine.value(f"SELECT count(*) {by_spark}") == len(files)
        if any(node[3] > MAX_DIGITS for node in nodes):
            source = self._through_arrow(files)  # DuckDB would read these decimals as doubles.
        else:
            source = (
                f"read_parquet({self._list(files)}, filename = '{FILE_COLUMN}', hive_partitioning = false, "
                f"int96_as = '{'timestamp' if spark_clock else 'struct'}')"
            )
        columns: dict[str, tuple[Field, str]] = {}
        found = engine.columns(f"SELECT * EXCLUDE ({FILE_COLUMN}) FROM {source}")
        for (name, _, physical, precision, scale, *_), (column, duckdb_type) in zip(
            _top(nodes), found, strict=True
        ):
            if name in columns:
                raise SourceError(f"{files[0].name} has two fields named {name!r}. Rename one of them.")
            (field_type, held), declared = typed(duckdb_type), str(duckdb_type)
            if precision > MAX_DIGITS:
                field_type, declared = FieldType.decimal(precision, scale), f"DECIMAL({precision},{scale})"
            elif physical == "INT96" and duckdb_type.id == "struct":
                field_type, declared = FieldType(Kind.TIMESTAMP, spelled=True), "TIMESTAMP_NS"
                held = "CAST({}.date AS VARCHAR) || ' ' || CAST({}.time AS VARCHAR)"
            elif physical == "INT96" and spark_clock:
                field_type, held = replace(field_type, zoned=True), "timezone('UTC', CAST({} AS TIMESTAMP))"
            columns[name] = Field(name, field_type, declared), held.replace("{}", engine.sql.name(column))
        return _Alike(files, source, columns)

    def _through_arrow(self, files: Sequence[File]) -> str:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from samewise.connectors.arrow import readable

        def batches() -> Iterator[pa.RecordBatch]:
            for file in files:
                with self.file_set.storage.open(file) as stream:
                    parquet = pq.ParquetFile(stream)
                    yield named(pa.RecordBatch.from_pylist([], parquet.schema_arrow), file)
                    yield from (named(batch, file) for batch in parquet.iter_batches())

        def named(batch: pa.RecordBatch, file: File) -> pa.RecordBatch:
            return readable(batch, file.name).append_column(FILE_COLUMN, pa.repeat(file.path, len(batch)))

        try:
            rest = batches()
            return self._engine.load(pa.RecordBatchReader.from_batches(next(rest).schema, rest))
        except (pa.ArrowException, OSError) as error:
            raise self._unreadable(error) from error

    def _merged(self, name: str, groups: Sequence[_Alike]) -> Field:
        """The field in a type that holds its values from every file."""
        holders = [group for group in groups if name in group.columns]
        if lacking := [file for group in groups if name not in group.columns for file in group.files]:
            self.notices.append(
                f"In {self.name}, {len(lacking)} of the files, such as {lacking[0].name}, "
                f"lack the field {name!r}. It is read as NULL there."
            )
        holders = [group for group in holders if group.columns[name][0].declared != _NO_TYPE] or holders
        field = holders[0].columns[name][0]
        for group in holders[1:]:
            other = group.columns[name][0]
            if other.type == field.type:
                continue
            if (wider := _wider(field.type, other.type)) is None:
                raise SourceError(
                    f"In {self.name}, the field {name!r} is {field.declared} in {holders[0].files[0].name} but "
                    f"{other.declared} in {group.files[0].name}. Compare those files separately, or rewrite one."
                )
            spellings = dict.fromkeys([*field.declared.split(" or "), other.declared])
            field = Field(name, wider, " or ".join(spellings))
        return field

    def _value(self, field: Field, group: _Alike) -> str:
        own, value = group.columns.get(field.name, (None, "NULL"))
        return (
            value
            if own and own.type == field.type
            else f"CAST({value} AS {self._engine.sql.type_name(field.type)})"
        )


def _wider(first: FieldType, second: FieldType) -> FieldType | None:
    kinds = {first.kind, second.kind}
    if kinds <= NUMBERS:
        return widest_number(first, second)
    if kinds <= MOMENTS and first.zoned == second.zoned:
        nanos = first.nanos or second.nanos
        return FieldType(Kind.TIMESTAMP, zoned=first.zoned, spelled=nanos or first.spelled or second.spelled)
    return None


def _top(nodes: Sequence[tuple[Any, ...]]) -> Iterator[tuple[Any, ...]]:
    """The outermost nodes of a schema tree that is listed depth first, each with its number of children."""
    pending = 0
    for node in nodes:
        if pending == 0:
            yield node
        pending = max(pending - 1, 0) + node[1]
