"""Alembic migrations. A released one never changes: a change to a table is a new file in `versions`."""
