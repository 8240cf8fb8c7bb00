"""A table that its database may have divided into declared partitions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from samewise.connectors.base import Partition
from samewise.connectors.databases.table import Table
from samewise.fields import Kind

if TYPE_CHECKING:
    from samewise.expressions import Expression


class PartitionedTable(Table):
    partition_names: Sequence[str] = ()
    """The partitions that hold rows, not those that are divided further."""
    is_partitioned = False

    @abstractmethod
    def count_by_partition(self, where: Expression | None) -> Mapping[str, int]:
        """The rows that match. A partition without any may be left out."""

    @abstractmethod
    def left_by_pruning(self, condition: str) -> Collection[str]:
        """The partitions that, as far as the planner knows, could hold a row that meets the condition."""

    def partitions(self, where: Expression | None = None) -> list[Partition] | None:
        if not self.is_partitioned:
            return None
        counts = self.count_by_partition(where)
        return [Partition(name, counts.get(name, 0)) for name in self.partition_names]

    def partitions_in_scope(self, where: Expression) -> list[Partition] | None:
        """Those with a matching row, and the empty ones that such a row would have gone to."""
        parts = self.partitions(where)
        if parts is None or all(part.rows for part in parts):
            return parts
        # Planners prune only by a column in its own collation.
        bare = {
            name: self.session.quote(name)
            for name, column in self.columns.items()
            if column.field.type.kind is Kind.TEXT and column.native in ("text", "varchar", "bpchar", "char")
        }
        conditions = [sql for part in where.conjuncts if (sql := self.translate(part, bare)) is not None]
        possible = set(self.left_by_pruning(" AND ".join(["1 = 1", *conditions])))
        unmatched = {part.name for part in parts if not part.rows} & possible
        if unmatched:
            unmatched -= {name for name, rows in self.count_by_partition(None).items() if rows}
        return [part for part in parts if part.rows or part.name in unmatched]
