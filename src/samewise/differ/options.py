"""What a diff is asked to do, however it was asked."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, get_args
from zoneinfo import ZoneInfo

from samewise.differ.mask import Mask
from samewise.errors import InputError, no_such
from samewise.quantities import Tolerance

Status = Literal["added", "removed", "changed"]
Strategy = Literal["auto", "digest", "stream"]
STATUSES: tuple[Status, ...] = get_args(Status)
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


@dataclass(frozen=True)
class Comparator:
    """Relaxations of exact equality. Each touches only fields of its kind. None leaves it unsaid."""

    tolerance: Tolerance | None = None
    time_tolerance: int | None = None
    """Nanoseconds."""
    ignore_whitespace: bool | None = None
    ignore_case: bool | None = None
    empty_as_null: bool | None = None

    def over(self, default: "Comparator") -> "Comparator":
        """This comparator, with what it leaves unsaid taken from the default."""
        return Comparator(
            **vars(default) | {name: said for name, said in vars(self).items() if said is not None}
        )


@dataclass(frozen=True)
class DiffOptions:
    """Fields are named as on the left, except passthrough and excluded fields that only the right has."""

    key: tuple[str, ...] | None = None
    """None takes the left side's declared primary key. Empty means no key."""
    fields: tuple[str, ...] | None = None
    exclude: tuple[str, ...] = ()
    passthrough: tuple[str, ...] = ()
    field_map: Mapping[str, str] = field(default_factory=dict)
    left_where: tuple[str, ...] = ()
    """Filters, all of which a row must pass."""
    right_where: tuple[str, ...] = ()
    comparator: Comparator = Comparator()
    field_comparators: Mapping[str, Comparator] = field(default_factory=dict)
    timezone: str = "UTC"
    as_sets: bool = False
    as_text: bool = False
    """Compare the cells of delimited files as typed."""
    only: tuple[Status, ...] = STATUSES
    limit: int = 10
    """Rows in the sample."""
    strategy: Strategy = "auto"
    lacking_field_differs: bool = False
    """A listed field that the right side lacks is a difference, as in a check, and not an error."""
    mask: Mask = field(default_factory=Mask)
    """Fields that are compared, but whose values are never shown."""
    keep_rows: bool = True
    """False lets a diff of very many differing rows keep only their counts and the sample."""
    explain: bool = False
    recheck: int = 0
    """How many times the differing keys are read again."""
    recheck_delay: int = 5 * 10**9
    """Nanoseconds before each recheck."""
    repair: str | None = None
    """The file that gets the SQL which makes the right side equal the left."""

    def __post_init__(self) -> None:
        for status in self.only:
            if status not in STATUSES:
                raise no_such("status", status, "--only", STATUSES)
        if not self.only:
            raise InputError("--only needs at least one of added, removed and changed.")
        if self.strategy not in STRATEGIES:
            raise no_such("strategy", self.strategy, "Samewise", STRATEGIES)
        if self.limit < 0:
            raise InputError(f"--limit is {self.limit}. Give 0 or more rows.")
        if self.recheck < 0:
            raise InputError(
                f"--recheck is {self.recheck}. Give the number of times to look again, such as 3."
            )
        if self.repair is not None and self.mask:
            raise InputError("A repair script holds values, so --repair cannot go with --mask or --redact.")
        if self.fields is not None and not self.fields:
            raise InputError("--fields names no field. Leave it out to compare all of them.")
        if self.timezone != "UTC":
            try:
                ZoneInfo(self.timezone)
            except (KeyError, ValueError, OSError):
                raise InputError(
                    f"Unknown time zone {self.timezone!r}. Give an IANA name, such as Europe/Berlin."
                ) from None
