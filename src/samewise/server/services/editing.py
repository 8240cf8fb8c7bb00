"""Steps that every create and edit takes."""

from typing import Any

import sqlalchemy as sa

from samewise.server.refusals import ConflictError
from samewise.server.services.caller import Caller
from samewise.server.store.columns import Numbered


def require_free_name(
    caller: Caller, table: type[Numbered], thing: str, name: str, own_id: int | None = None
) -> None:
    holder = caller.session.scalar(sa.select(table.id).filter_by(name=name))
    if holder not in (None, own_id):
        raise ConflictError(f"There is already a {thing} named {name!r}. Choose another name.")


def assign(row: object, values: dict[str, Any]) -> list[str]:
    """Set the attributes, and return the names of those that changed."""
    changed = [name for name, value in values.items() if _unordered(getattr(row, name)) != _unordered(value)]
    for name in changed:
        setattr(row, name, values[name])
    return changed


def _unordered(value: object) -> object:
    """Related rows come in the order of the database's collation, which need not be Python's."""
    return set(value) if isinstance(value, list) and value and isinstance(value[0], Numbered) else value
