"""PostgreSQL 14 and later."""

from samewise.errors import require_extra

require_extra("postgres", "psycopg")

from samewise.connectors.databases.postgresql.datastore import PostgreSQLDatastore  # noqa: E402

__all__ = ["PostgreSQLDatastore"]
