"""Rules that a value is there."""

from samewise.expressions import Expression, any_of, compose
from samewise.fields import Field
from samewise.rules.catalogue.text import TextRule
from samewise.rules.comparators import WHITESPACE
from samewise.rules.rows import FieldRule, RowRule
from samewise.rules.subject import Subject


class NotNull(FieldRule):
    """All of the fields are set."""

    name = "notNull"
    needs_types = False

    def holds(self, field: Field, subject: Subject) -> Expression:
        return compose("$field IS NOT NULL", field=field)

    def complaint(self) -> str:
        return "null"


class AnyNotNull(RowRule):
    """At least one of the fields is set."""

    name = "anyNotNull"
    needs_types = False

    def passes(self, subject: Subject) -> Expression:
        condition = any_of(compose("$field IS NOT NULL", field=field) for field in subject.fields)
        assert condition is not None
        return condition

    def complaint(self) -> str:
        return "null in every one"


class NotEmpty(TextRule):
    """The text is neither empty nor all whitespace.

    An empty cell of a file that has no mark for NULL fails too.
    """

    name = "notEmpty"

    def fits(self, text: Expression) -> Expression:
        return compose("regexp_matches($text, $visible)", text=text, visible=f"[^{WHITESPACE}]")

    def holds(self, field: Field, subject: Subject) -> Expression:
        visible = super().holds(field, subject)
        return compose("$visible IS TRUE", visible=visible) if field.type.cell else visible

    def complaint(self) -> str:
        return "empty or blank"
