from dataclasses import dataclass

import pytest

from tests.servers import Database


@dataclass(frozen=True)
class Served:
    """An empty database, and the connector through which Samewise reads it."""

    database: Database
    driver: str

    @property
    def is_postgresql(self):
        return self.database.server.scheme == "postgresql"

    @property
    def url(self):
        return self.through(self.database.url)

    def through(self, url):
        return url.replace("://", f"{self.driver}://")

    def execute(self, script):
        return self.database.execute(script)

    def numbers(self, table, rows):
        """Make a table with the key `id`, from 1, and the text `v`."""
        digits = "(SELECT 0 AS d" + "".join(f" UNION ALL SELECT {digit}" for digit in range(1, 10)) + ")"
        places = range(len(str(rows - 1)))
        number = " + ".join(f"t{place}.d * {10**place}" for place in places)
        self.execute(
            f"CREATE TABLE {table} (id int PRIMARY KEY, v varchar(40)); INSERT INTO {table} "
            f"SELECT {number} + 1, concat('row ', {number}) FROM {', '.join(f'{digits} t{place}' for place in places)} "
            f"WHERE {number} < {rows}"
        )
        return f"{self.url}#{table}"


def _served(request):
    fixture, plus, driver = request.param.partition("+")
    return Served(request.getfixturevalue(fixture), plus + driver)


@pytest.fixture(params=["postgresql", "mariadb"])
def native(request):
    """Each server, through its own connector."""
    return _served(request)


@pytest.fixture(params=["postgresql+psycopg", "mariadb+pymysql"])
def generic(request):
    """Each server, through SQLAlchemy."""
    return _served(request)


@pytest.fixture(params=["postgresql", "mariadb", "postgresql+psycopg", "mariadb+pymysql"])
def served(request):
    """Each server, through each connector."""
    return _served(request)
