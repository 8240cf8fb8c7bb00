"""The URL of a store: `s3://[KEY:SECRET@]BUCKET/PATH[?endpoint=URL&region=NAME&anonymous=true]`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import parse_qsl, unquote

from samewise.errors import InputError, no_such

_OPTIONS = ("endpoint", "region", "anonymous")
_QUERY = re.compile(r"\?(\w+=.*)$")
"""Any other `?` is a wildcard."""
_ALIASES = {"s3a": "s3", "gcs": "gs"}


@dataclass(frozen=True)
class StoreUrl:
    scheme: str
    authority: str
    """A bucket, or Azure's CONTAINER@ACCOUNT.dfs.core.windows.net."""
    path: str
    """As typed, with no escapes."""
    options: Mapping[str, str]
    login: tuple[str, str] | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        """
        >>> StoreUrl.parse("s3a://key:secret@lake/day=1/part-?.parquet?region=eu-west-1").plain
        's3://lake/day=1/part-?.parquet'
        """
        scheme, _, rest = url.partition("://")
        scheme = _ALIASES.get(scheme.lower(), scheme.lower())
        options = {}
        if query := _QUERY.search(rest):
            rest, options = rest[: query.start()], dict(parse_qsl(query[1], keep_blank_values=True))
        if options and scheme not in ("s3", "gs"):
            raise InputError(f"A {scheme}:// URL takes no settings. Leave out what follows its '?'.")
        for name in options:
            if name not in _OPTIONS:
                raise no_such("option", name, f"a {scheme}:// URL", _OPTIONS)
        login = None
        if scheme == "s3" and (given := re.match(r"([^/:@]*):([^@]*)@", rest)):  # A secret may hold a slash.
            rest, login = rest[given.end() :], (unquote(given[1]), unquote(given[2]))
        authority, _, path = rest.partition("/")
        if not authority and scheme in ("s3", "gs"):
            raise InputError(f"This {scheme}:// URL names no bucket. Write it as {scheme}://BUCKET/PATH.")
        return cls(scheme, authority, path, options, login)

    @property
    def plain(self) -> str:
        return f"{self.scheme}://{self.authority}/{self.path}"

    @property
    def has_settings(self) -> bool:
        return bool(self.options or self.login)

    @property
    def anonymous(self) -> bool:
        return self.options.get("anonymous", "").lower() in ("true", "1", "yes")
