"""The few pieces of SQL that differ between engines. All other SQL is written once, on top of these."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from samewise.fields import FieldType


class Primitives(ABC):
    """Each method takes SQL expressions and returns one. NULL in gives NULL out, except in hashes."""

    dialect: str
    """sqlglot's name for it."""
    text_type: str

    @abstractmethod
    def name(self, identifier: str) -> str:
        """A quoted identifier."""

    @abstractmethod
    def literal(self, text: str) -> str:
        """A quoted string."""

    @abstractmethod
    def type_name(self, field_type: FieldType) -> str:
        """The type in which this engine holds such a field."""

    @abstractmethod
    def matches(self, text: str, pattern: str) -> str:
        """Whether the whole text fits a pattern (not an expression) that RE2 and Java read alike."""

    @abstractmethod
    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        """The text with every match of a pattern replaced by a constant."""

    def repeated(self, columns: Sequence[str], rows: str) -> str:
        """A query for the values that several rows of a query have in these columns, each at least once."""
        listed = ", ".join(columns)
        return f"SELECT {listed} FROM ({rows}) AS counted GROUP BY {listed} HAVING count(*) > 1"

    def lower(self, text: str) -> str:
        """The text in lower case, one code point at a time, whatever the language."""
        return f"lower({text})"

    @abstractmethod
    def to_text(self, value: str, field_type: FieldType) -> str:
        """The value in its plain spelling: a float as its shortest decimal, a moment in ISO 8601 with
        its offset if it has one, bytes as `\\x00ff`."""

    @abstractmethod
    def micros(self, moment: str, field_type: FieldType) -> str:
        """Whole microseconds since 1970, rounded down, reading a date or a wall clock as UTC. A BIGINT,
        which is NULL if the moment is infinite or out of range."""

    @abstractmethod
    def spare_nanos(self, moment: str, field_type: FieldType) -> str:
        """The nanoseconds, 0 to 999, that `micros` left out."""

    @abstractmethod
    def parse_micros(self, text: str) -> str:
        """`micros` of a `YYYY-MM-DD[ HH:MM[:SS[.ffffff]]]`, or NULL if there is no such day or time."""

    @abstractmethod
    def localize(self, micros: str, timezone: str) -> str:
        """The instant at which clocks in a zone showed a time, both in microseconds. An ambiguous or
        skipped time takes the offset from before the change."""

    @abstractmethod
    def json_number(self, number: str, safe: str, text: str) -> str:
        """A column that JSON Lines gets as the number where that is `safe`, and elsewhere as the text."""

    @abstractmethod
    def hash(self, values: Sequence[tuple[str, FieldType]]) -> str:
        """A BIGINT that is never negative or NULL, and that depends on every bit and the place of each value."""

    @abstractmethod
    def wide_sum(self, hashes: str) -> str:
        """A sum of hashes that cannot overflow."""


def any_of(conditions: Sequence[str]) -> str:
    """The conditions joined by OR, as a balanced tree so that a thousand stay within parsers' depth."""
    return _balanced("OR", conditions) if conditions else "false"


def all_of(conditions: Sequence[str]) -> str:
    """The conditions joined by AND."""
    return _balanced("AND", conditions) if conditions else "true"


def _balanced(operator: str, conditions: Sequence[str]) -> str:
    if len(conditions) <= 16:
        return "(" + f" {operator} ".join(f"({condition})" for condition in conditions) + ")"
    middle = len(conditions) // 2
    return (
        f"({_balanced(operator, conditions[:middle])} {operator} {_balanced(operator, conditions[middle:])})"
    )
