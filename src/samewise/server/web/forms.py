"""What a form holds: the text in its controls, and what is wrong with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import quote

from samewise.server.refusals import InvalidError, Problem
from samewise.server.services.shapes import Label

_PLAINER = (
    (r"^Field required$", "Fill this in"),
    (r"^(Input|String|Value|Decimal input) should", "This should"),
    (r"^List should have at least 1 item.*", "Choose at least one"),
    (r"(, unable to parse .*| after validation.*)$", ""),
    (r"should match pattern .*", "is not in the form that is expected"),
    (r"(?<![.?])$", "."),
)
_LABELS = (
    (r"^id_field_names$", "row identifiers"),
    (r"^ref_", "reference_"),
    (r"_(name|id)(s?)$", r"\2"),
    (r"^properties$", "settings"),
)


@dataclass
class Form:
    action: str
    entries: dict[str, list[str]]
    problems: list[Problem] = field(default_factory=list)

    @classmethod
    def filled(cls, action: str, values: Mapping[str, object]) -> Self:
        """None and False leave a control empty."""
        lists = {
            name: value if isinstance(value, list | tuple) else [value] for name, value in values.items()
        }
        entries = {
            name: [str(item) for item in items if item is not None and item is not False]
            for name, items in lists.items()
        }
        return cls(action, entries)

    def values(self, name: str) -> list[str]:
        return [value for value in self.entries.get(name, ()) if value]

    def value(self, name: str) -> str:
        """Browsers send a line break as CR LF."""
        return (self.entries.get(name) or [""])[-1].replace("\r\n", "\n")

    def ticked(self, name: str) -> bool:
        return bool(self.value(name))

    def words(self, name: str, before: Sequence[Label] = ()) -> list[str]:
        """The items of a control that takes them between commas. Untouched, a tag may even hold one."""
        if self.value(name) == ", ".join(tag.name for tag in before):
            return [tag.name for tag in before]
        return [word.strip() for word in self.value(name).split(",") if word.strip()]

    def number(self, name: str) -> int | None:
        """The id that a picker holds."""
        return next(reversed(self.numbers(name)), None)

    def numbers(self, name: str) -> list[int]:
        values = self.values(name)
        if not all(re.fullmatch(r"[0-9]{1,18}", value) for value in values):
            raise InvalidError(name, "Choose from the list.")
        return [int(value) for value in values]

    def given(self, *names: str) -> dict[str, str]:
        """Those that are not blank."""
        return {name: self.value(name) for name in names if self.value(name).strip()}

    def every(self, *names: str) -> dict[str, str | None]:
        """With None for the blank ones, which an edit then clears."""
        return dict.fromkeys(names) | self.given(*names)

    def clear(self) -> None:
        """It was accepted: a page that is shown in answer starts it afresh."""
        self.action, self.entries = "", {}

    def id(self, name: str) -> str:
        """Of a control, unique among the forms of a page."""
        return quote(f"{self.action}/{name}".strip("/")).replace("/", "-")

    def faults(self, name: str, *, parts: bool = True) -> list[str]:
        """What is wrong with a control, or with its parts, in plain words."""
        paths = ((re.sub(r"\.\[\w+\]", "", at), why) for at, why in self.problems)  # Less a union's tag.
        found = (why for at, why in paths if at == name or (parts and at.startswith(f"{name}.")))
        return list(dict.fromkeys(map(plainly, found)))


def plainly(reason: str) -> str:
    """Pydantic's wording, for someone who is filling in a form.

    >>> plainly("Input should be a valid integer, unable to parse string as an integer")
    'This should be a valid integer.'
    """
    for pattern, words in _PLAINER:
        reason = re.sub(pattern, words, reason)
    return reason


def label_of(path: str) -> str:
    """What a form calls a key of a payload.

    >>> label_of("properties.ref_container_name"), label_of("properties.list.3"), label_of("datastore_id")
    ('Reference container', 'List', 'Datastore')
    """
    key = next((part for part in reversed(path.split(".")) if re.fullmatch(r"[a-z]+(_[a-z]+)*", part)), "")
    for pattern, words in _LABELS:
        key = re.sub(pattern, words, key)
    return key.replace("_", " ").capitalize()
