"""The columns of a table of differing rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

_FITS_ON_PAPER = 7


@dataclass(frozen=True)
class Column:
    name: str
    changed: bool
    passthrough: bool
    spare: bool
    """Nothing changed in it, and there is no room for it on paper."""


@dataclass(frozen=True)
class Grid:
    key: list[str]
    columns: list[Column]
    hidden: int


def comparison_grid(
    rows: Sequence[Mapping[str, Any]], compared: Sequence[str] | None = None, hide_unchanged: bool = False
) -> Grid:
    """The fields that changed come first and the passthrough fields next, so that neither needs scrolling to."""
    names = dict.fromkeys(name for row in rows for side in ("left", "right") for name in row[side] or ())
    changed = {name for row in rows for name in row["changed_fields"]}
    passthrough = set() if compared is None else names.keys() - set(compared)
    key = list(rows[0]["key"]) if rows else []
    # Without a key, a row is known only by its values.
    wanted = [name for name in names if name in changed | passthrough or not (hide_unchanged and key)]
    if len(wanted) > _FITS_ON_PAPER:
        wanted.sort(key=lambda name: (name not in changed, name not in passthrough))
    columns = [
        Column(name, name in changed, name in passthrough, at >= _FITS_ON_PAPER and name not in changed)
        for at, name in enumerate(wanted)
    ]
    return Grid(key, columns, len(names) - len(wanted))
