"""Results written by the executors."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from samewise.engine.spark.failures import FAILURES
from samewise.engine.spark.sql import SparkPrimitives
from samewise.engine.spark.transfer import nanos_zoned
from samewise.fields import FieldType, Kind

_CSV = {"header": True, "escape": '"', "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
_WRITERS: dict[str, tuple[str, dict[str, Any]]] = {
    "csv": ("csv", _CSV),
    "jsonl": ("json", {}),
    "parquet": ("parquet", {}),
}


def write_parts(frame: Any, url: str, file_format: str, sql: SparkPrimitives) -> None:
    """A new folder, with a file from each task. Spark has no type for nanoseconds, so they are written as text."""
    columns = []
    for field in frame.schema.fields:
        value = name = sql.name(field.name)
        if (zoned := nanos_zoned(field.dataType)) is not None:
            value = sql.to_text(name, FieldType(Kind.TIMESTAMP, zoned=zoned, nanos=True))
        columns.append(f"{value} AS {name}")
    writer, options = _WRITERS[file_format]
    frame.selectExpr(*columns).write.mode("errorifexists").format(writer).options(**options).save(url)


def write_file(frame: Any, path: Path, file_format: str, sql: SparkPrimitives) -> bool:
    """One file, by one executor. False if the executors cannot reach this machine's folder."""
    with tempfile.TemporaryDirectory(prefix="samewise-", dir=None if path.exists() else path.parent) as made:
        folder = Path(made).absolute()
        if not _is_shared(frame.sparkSession, folder):
            return False
        write_parts(frame.coalesce(1), f"file://{folder}/rows", file_format, sql)
        parts = list((folder / "rows").glob("part-*"))
        if len(parts) == 1:
            with parts[0].open("rb") as part, path.open("wb") as target:
                shutil.copyfileobj(part, target)
        return len(parts) == 1


def _is_shared(session: Any, folder: Path) -> bool:
    (folder / "probe").write_text("probe")
    try:
        return bool(session.read.text(f"file://{folder}/probe").take(1))
    except FAILURES:
        return False
