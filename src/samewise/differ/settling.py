"""Giving the fields of delimited files their types."""

from collections.abc import Sequence

from samewise.connectors.base import Container
from samewise.differ.layout import Layout
from samewise.differ.options import DiffOptions
from samewise.differ.suspects import Suspects
from samewise.fields import Field, FieldType, Kind


class Settling:
    def __init__(
        self, left: Container, right: Container, names: Sequence[tuple[str, str]], options: DiffOptions
    ) -> None:
        self._sides = left, right
        self._compared = [(left.field(ours), right.field(theirs)) for ours, theirs in names]
        self._options = options

    def begin(self) -> None:
        """Settle each UNTYPED field as its counterpart's type or, between two such fields, as its cells allow."""
        mirrored = [(theirs, ours) for ours, theirs in self._compared]
        for container, pairs in zip(self._sides, (self._compared, mirrored), strict=True):
            if wanted := {
                own.name: self._wanted(other) for own, other in pairs if own.type.kind is Kind.UNTYPED
            }:
                container.settle(wanted)

    def revised(self, layout: Layout, suspects: Suspects) -> bool:
        """Whether the suspects showed a guess to be wrong, so that they must be found again."""
        return False

    def _wanted(self, other: Field) -> FieldType | None:
        if other.type.kind is not Kind.UNTYPED:
            return other.type
        return FieldType(Kind.TEXT) if self._options.as_text else None
