"""Arrow batches on their way to and from Spark."""

from typing import Any

import pyarrow as pa
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType, StructField, StructType

from samewise.engine.spark.session import staying_inactive
from samewise.engine.spark.sql import NANOS_MEMBERS, SparkPrimitives

_ZONED_BY_MEMBER = {member: zoned for zoned, member in NANOS_MEMBERS.items()}


def to_spark(session: Any, rows: pa.Table, sql: SparkPrimitives) -> Any:
    """A DataFrame of the rows, with nothing rounded and no clock moved."""
    columns, restored = [], []
    for at, (field, column) in enumerate(zip(rows.schema, rows.columns, strict=True)):
        value = f"f{at}"
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":
            column, value = column.cast(pa.int64()), sql.from_nanos(value, field.type.tz is not None)
        columns.append(column.cast(_plain(column.type)))
        restored.append(f"{value} AS {sql.name(field.name)}")
    plain = pa.table(columns, names=[f"f{at}" for at in range(len(columns))])
    schema = StructType(
        [
            StructField(field.name, from_arrow_type(field.type, prefer_timestamp_ntz=True))
            for field in plain.schema
        ]
    )
    with staying_inactive(session):
        frame = session.createDataFrame(plain, schema)
    return frame.selectExpr(*restored)


def from_spark(frame: Any) -> pa.Table:
    """All rows of a DataFrame. Its own `collect` would move timestamps into this machine's zone."""
    fields = frame.schema.fields
    rows = frame.toDF(*(f"f{at}" for at in range(len(fields)))).toArrow()
    columns = [
        column
        if (zoned := nanos_zoned(field.dataType)) is None
        else column.flatten()[0].cast(pa.timestamp("ns", "UTC" if zoned else None))
        for field, column in zip(fields, rows.columns, strict=True)
    ]
    return pa.table(columns, names=[field.name for field in fields])


def nanos_zoned(spark_type: DataType) -> bool | None:
    """For a timestamp in nanoseconds, whether it is zoned. None for any other type."""
    return _ZONED_BY_MEMBER.get(spark_type.names[0]) if isinstance(spark_type, StructType) else None


def _plain(arrow_type: pa.DataType) -> pa.DataType:
    types = pa.types
    if types.is_null(arrow_type) or types.is_large_string(arrow_type) or types.is_string_view(arrow_type):
        return pa.string()
    if types.is_large_binary(arrow_type) or types.is_binary_view(arrow_type):
        return pa.binary()
    if types.is_decimal(arrow_type):
        return pa.decimal128(arrow_type.precision, arrow_type.scale)
    if types.is_timestamp(arrow_type):
        return pa.timestamp("us", arrow_type.tz and "UTC")
    return arrow_type
