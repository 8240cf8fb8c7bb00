"""Who may do what: the roles of users and the permissions of teams."""

from enum import StrEnum


class Permission(StrEnum):
    """What a team may do on its datastores. Each includes those before it."""

    REPORTER = "Reporter"
    VIEWER = "Viewer"
    DRAFTER = "Drafter"
    AUTHOR = "Author"
    EDITOR = "Editor"

    def includes(self, other: "Permission") -> bool:
        return _RANKS[self] >= _RANKS[other]


class Role(StrEnum):
    """What a user may do beyond any one datastore. Each includes those before it."""

    MEMBER = "Member"
    MANAGER = "Manager"
    ADMIN = "Admin"

    def includes(self, other: "Role") -> bool:
        return _RANKS[self] >= _RANKS[other]


_RANKS = {level: rank for ladder in (Permission, Role) for rank, level in enumerate(ladder)}
