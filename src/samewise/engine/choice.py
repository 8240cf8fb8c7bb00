"""Starting the engine that the user asked for."""

from samewise.engine.base import Engine
from samewise.engine.embedded import DuckDBEngine
from samewise.errors import no_such
from samewise.quantities import parse_size


def start_engine(
    name: str = "duckdb", *, memory_limit: str | None = None, spark_master: str | None = None
) -> Engine:
    """A new engine. The caller closes it."""
    if name != "duckdb":
        raise no_such("engine", name, "Samewise", ["duckdb"])
    return DuckDBEngine(None if memory_limit is None else parse_size(memory_limit))
