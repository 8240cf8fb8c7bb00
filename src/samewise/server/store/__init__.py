"""The server's own tables. Importing this package declares them all."""

from samewise.server.store import anomalies, catalog, checks, notifications, operations, people

__all__ = ["anomalies", "catalog", "checks", "notifications", "operations", "people"]
