"""MySQL 8 and later, and MariaDB."""

from samewise.errors import require_extra

require_extra("mysql", "pymysql")

from samewise.connectors.databases.mysql.datastore import MySQLDatastore  # noqa: E402

__all__ = ["MySQLDatastore"]
