"""Tables, views and queries of a database that has a SQLAlchemy dialect. They are streamed, never digested."""

import contextlib
import warnings
from collections.abc import Iterator

import sqlalchemy as sa

from samewise.connectors.base import Address, Container, Datastore, Listed, find_container
from samewise.connectors.databases.generic.columns import reflected_column, sampled_column
from samewise.connectors.databases.generic.session import SQLAlchemySession
from samewise.connectors.databases.session import as_subquery
from samewise.connectors.databases.table import Table
from samewise.connectors.databases.url import DatabaseURL
from samewise.connectors.reading import Reading
from samewise.run import Run

_SAMPLED_ROWS = 1000


class SQLAlchemyTable(Table):
    format = "sql"


class SQLAlchemyDatastore(Datastore):
    def __init__(self, address: Address, run: Run) -> None:
        super().__init__(address, run)
        self._url = DatabaseURL.of(address)

    def containers(self) -> list[Listed]:
        with (
            contextlib.closing(SQLAlchemySession(self.run, self._url)) as session,
            _inspecting(session) as inspector,
        ):
            return _listed(inspector, self.address.schema)

    def open(self, name: str, reading: Reading | None = None) -> Container:
        with SQLAlchemySession(self.run, self._url).closing_on_error() as session:
            with _inspecting(session) as inspector:
                schema, bare = self.address.schema, name
                if (
                    schema is None
                    and "." in name
                    and name not in {each.name for each in _listed(inspector, None)}
                ):
                    schema, bare = name.rsplit(".", 1)
                bare = find_container(bare, [each.name for each in _listed(inspector, schema)], session.place)
                reflected = inspector.get_columns(bare, schema)
                key = inspector.get_pk_constraint(bare, schema)["constrained_columns"]
            columns = [reflected_column(session, each["name"], each["type"]) for each in reflected]
            path = [*(schema.split(".") if schema else ()), bare]
            table = SQLAlchemyTable(
                session, f"{self._url}#{'.'.join(path)}", ".".join(map(session.quote, path)), columns
            )
            table.primary_key = tuple(key)
            return table

    def query(self, sql: str) -> Container:
        with SQLAlchemySession(self.run, self._url).closing_on_error() as session:
            source = as_subquery(sql)
            columns = [sampled_column(session, *each) for each in session.sample(source, _SAMPLED_ROWS)]
            return SQLAlchemyTable(session, f"a query of {self._url}", source, columns)


@contextlib.contextmanager
def _inspecting(session: SQLAlchemySession) -> Iterator[sa.Inspector]:
    with session.running("(reading the catalogue)"), warnings.catch_warnings():
        warnings.simplefilter(
            "ignore", sa.exc.SAWarning
        )  # Of types that it does not know, which become OTHER.
        yield sa.inspect(session.connection)


def _listed(inspector: sa.Inspector, schema: str | None) -> list[Listed]:
    views = inspector.get_view_names(schema)
    with contextlib.suppress(NotImplementedError):
        views = views + inspector.get_materialized_view_names(schema)
    found = [Listed(name, "table") for name in inspector.get_table_names(schema)]
    return sorted(found + [Listed(name, "view") for name in views], key=lambda listed: listed.name)
