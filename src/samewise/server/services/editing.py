"""Steps that every create and edit takes."""

from typing import Any, Protocol

import sqlalchemy as sa
from sqlalchemy.orm import Mapped

from samewise.server.refusals import ConflictError
from samewise.server.services.caller import Caller


class _HasName(Protocol):
    id: Mapped[int]
    name: Mapped[str]


def require_free_name(
    caller: Caller, table: type[_HasName], thing: str, name: str, own_id: int | None = None
) -> None:
    holder = caller.session.scalar(sa.select(table.id).where(table.name == name))
    if holder not in (None, own_id):
        raise ConflictError(f"There is already a {thing} named {name!r}. Choose another name.")


def assign(row: object, values: dict[str, Any]) -> list[str]:
    """Set the attributes, and return the names of those that changed."""
    changed = [name for name, value in values.items() if getattr(row, name) != value]
    for name in changed:
        setattr(row, name, values[name])
    return changed
