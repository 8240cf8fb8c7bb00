"""What the diff and the rules ask of an engine."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from samewise.engine.primitives import Primitives
from samewise.errors import InputError

if TYPE_CHECKING:
    import pyarrow as pa

    from samewise.engine.embedded import DuckDBEngine


class Engine(ABC):
    """Runs plain SQL, from any thread. What is not the same in every dialect comes from `sql`.

    Every failure is a SamewiseError.
    """

    name: str
    sql: Primitives

    @property
    @abstractmethod
    def embedded(self) -> DuckDBEngine:
        """The engine in this process, for sources that only it can read. It may be this engine itself."""

    @abstractmethod
    def fetch(self, query: str) -> list[tuple[Any, ...]]:
        """The rows of a small result."""

    @abstractmethod
    def keep(self, query: str) -> str:
        """Run the query once and hold its rows, on disk if need be. Returns the new table's name."""

    @abstractmethod
    def load(self, rows: pa.RecordBatchReader) -> str:
        """Like `keep`, for a stream of Arrow batches. An error raised by the stream is raised as it is."""

    @abstractmethod
    def drop(self, table: str) -> None:
        """Free a table made by `keep` or `load`."""

    @abstractmethod
    def stream(self, query: str) -> pa.RecordBatchReader:
        """The rows of a result of any size."""

    @abstractmethod
    def write(self, query: str, path: Path, file_format: str) -> None:
        """Write a result as `csv`, `jsonl` or `parquet`."""

    @abstractmethod
    def interrupt(self) -> None:
        """Make the running queries, and all later ones, raise CancelledError."""

    @abstractmethod
    def close(self) -> None:
        """Free all memory and temporary files."""

    def write_parts(self, query: str, url: str, file_format: str) -> None:
        """Like `write`, to a new folder on a cluster's storage."""
        raise InputError("Only --engine spark writes rows to a URL. Give a path on this machine.")

    @contextlib.contextmanager
    def branch(self) -> Iterator[Engine]:
        """This engine for one of several pieces of work. What that keeps is freed when the block ends."""
        yield self

    def is_listed(self, number: str, table: str, bound: int) -> str:
        """SQL for whether a number from 0 to below `bound` is in a table's column `bucket`."""
        return f"({number}) IN (SELECT bucket FROM {table})"

    def value(self, query: str) -> Any:
        """The first value of the first row."""
        return self.fetch(query)[0][0]

    def adopt(self, query: str) -> str:
        """A query of this engine that yields the rows of a query of `embedded`."""
        return f"SELECT * FROM {self.load(self.embedded.stream(query))}"
