"""Rules on dates and timestamps. A date is its midnight, and a time without a zone is in UTC."""

from typing import Self

import pydantic

from samewise.expressions import Expression, compose
from samewise.fields import MOMENTS, Field
from samewise.rules.payload import Moment, problem
from samewise.rules.rows import FieldRule
from samewise.rules.subject import Subject
from samewise.rules.wording import plain


class AroundMoment(FieldRule):
    kinds = MOMENTS

    moment: Moment = pydantic.Field(alias="datetime")
    """The moment, which itself fails."""


class AfterDateTime(AroundMoment):
    """The value is strictly after `datetime`."""

    name = "afterDateTime"

    def holds(self, field: Field, subject: Subject) -> Expression:
        return compose("$field > $moment", field=field, moment=self.moment)

    def complaint(self) -> str:
        return f"not after {plain(self.moment)}"


class BeforeDateTime(AroundMoment):
    """The value is strictly before `datetime`."""

    name = "beforeDateTime"

    def holds(self, field: Field, subject: Subject) -> Expression:
        return compose("$field < $moment", field=field, moment=self.moment)

    def complaint(self) -> str:
        return f"not before {plain(self.moment)}"


class BetweenTimes(FieldRule):
    """The value is in the range, its ends included."""

    name = "betweenTimes"
    kinds = MOMENTS

    min_time: Moment
    """The earliest that passes."""
    max_time: Moment
    """The latest that passes."""

    @pydantic.model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_time > self.max_time:
            raise problem("min_time is after max_time. Swap them.")
        return self

    def holds(self, field: Field, subject: Subject) -> Expression:
        return compose(
            "$field BETWEEN $first AND $last", field=field, first=self.min_time, last=self.max_time
        )

    def complaint(self) -> str:
        return f"not between {plain(self.min_time)} and {plain(self.max_time)}"


class NotFuture(FieldRule):
    """The value is not after the start of the scan."""

    name = "notFuture"
    kinds = MOMENTS

    def holds(self, field: Field, subject: Subject) -> Expression:
        return compose("$field <= $now", field=field, now=subject.now)

    def complaint(self) -> str:
        return "in the future"
