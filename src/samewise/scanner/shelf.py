"""The containers that a group of checks has open."""

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, Self, TypeAlias

from samewise.connectors.base import Container, Datastore
from samewise.connectors.reading import Reading
from samewise.errors import CancelledError, SamewiseError
from samewise.expressions import Expression
from samewise.fields import Field, FieldType, Kind, loose_name, match_field
from samewise.rules.subject import View
from samewise.run import Run

Datastores: TypeAlias = Callable[[str], Datastore]
"""Opens a datastore by its name."""
Readings: TypeAlias = Mapping[tuple[str, str], Reading]
"""How to read the files of a (datastore, container)."""


class Shelf:
    """Each container is opened once, so that all the questions about it see one snapshot."""

    def __init__(self, datastores: Datastores, readings: Readings, run: Run) -> None:
        self.run = run
        self._datastores = datastores
        self._readings = {(store, loose_name(name)): reading for (store, name), reading in readings.items()}
        self._open: dict[tuple[str, str, str], Container | SamewiseError] = {}
        self._settled: dict[Container, set[str]] = {}
        self._closing = contextlib.ExitStack()

    def view(self, role: Literal["target", "reference"], datastore: str, name: str) -> View:
        """The container as it is described now. Its types change when they are settled."""
        key = role, datastore, name
        if key not in self._open:
            try:
                opened = self._datastores(datastore).open(
                    name, self._readings.get((datastore, loose_name(name)))
                )
                self._open[key] = self._closing.enter_context(opened)
            except CancelledError:
                raise
            except SamewiseError as error:  # Fifty checks should not each wait for a server that is down.
                self._open[key] = error
        container = self._open[key]
        if isinstance(container, SamewiseError):
            raise container
        return View(
            role, datastore, name, container.fields, container.primary_key, container.partition_fields
        )

    def container(self, view: View) -> Container:
        container = self._open[view.role, view.datastore, view.name]
        assert isinstance(container, Container)
        return container

    def settle(self, reads: Iterable[tuple[View, Expression]]) -> None:
        """Find the types of the untyped fields that the expressions read, in one pass of each container."""
        untyped: dict[Container, set[str]] = {}
        for view, expression in reads:
            container = self.container(view)
            for name in expression.names:
                if (field := match_field(container.fields, name)) and field.type.kind is Kind.UNTYPED:
                    untyped.setdefault(container, set()).add(field.name)
        for container, names in untyped.items():
            if names := names - self._settled.setdefault(container, set()):
                container.settle(dict.fromkeys(sorted(names)))
                self._settled[container] |= names

    def assume(self, view: View, fields: Iterable[Field], kinds: frozenset[Kind] | None) -> None:
        """A field with no cells stays untyped when it is settled. Let it be what a rule needs."""
        container = self.container(view)
        empty = [field.name for field in fields if container.field(field.name).type.kind is Kind.UNTYPED]
        if kinds and empty:
            container.settle(dict.fromkeys(empty, FieldType(max(kinds))))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.close()
