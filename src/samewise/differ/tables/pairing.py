"""Which table of one side goes with which of the other."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from samewise.connectors.base import Datastore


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
