"""Which table of one side goes with which of the other."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from samewise.connectors.base import Datastore
from samewise.connectors.files.listing import LocalStorage
from samewise.connectors.files.suffixes import is_data, is_marker, may_hold_rows, split_name


class TablePair(NamedTuple):
    """None stands for a side that lacks the table."""

    left: str | None
    right: str | None

    @property
    def name(self) -> str:
        return self.left or self.right or ""

    def matches(self, pattern: str) -> bool:
        return _matches(self.name, pattern)


def table_names(datastore: Datastore, pattern: str = "*") -> list[str]:
    return [listed.name for listed in datastore.containers() if _matches(listed.name, pattern)]


def passed_over(location: str, pattern: str) -> list[str]:
    """What a local folder holds that is not taken for a table, although it might have rows."""
    storage = LocalStorage()
    if "://" in location or not storage.is_folder(location):
        return []

    def is_left_out(entry: str, is_folder: bool) -> bool:
        if is_folder:
            return entry.startswith("_")
        return may_hold_rows(entry) if is_marker(entry) else not is_data(entry)

    return sorted(
        entry
        for entry, is_folder in storage.children(location).items()
        if is_left_out(entry, is_folder) and _matches(split_name(entry)[0], pattern)
    )


def pair_tables(left: Sequence[str], right: Sequence[str]) -> list[TablePair]:
    """By equal names, and then by names that differ only in case and leave no doubt.

    >>> [tuple(pair) for pair in pair_tables(["orders", "nation"], ["ORDERS", "audit"])]
    [(None, 'audit'), ('nation', None), ('orders', 'ORDERS')]
    """
    partner = {name: name for name in set(left) & set(right)}
    ours, theirs = ([name for name in side if name not in partner] for side in (left, right))
    our_uses, their_uses = (Counter(map(str.casefold, side)) for side in (ours, theirs))
    alone = {name.casefold(): name for name in theirs if their_uses[name.casefold()] == 1}
    for name in ours:
        if our_uses[name.casefold()] == 1 and name.casefold() in alone:
            partner[name] = alone[name.casefold()]
    pairs = [TablePair(name, partner.get(name)) for name in left]
    pairs += [TablePair(None, name) for name in set(right) - set(partner.values())]
    return sorted(pairs, key=lambda pair: (pair.name.casefold(), pair.name))


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name.casefold(), pattern.casefold())
