"""Encrypting the credentials that the store holds."""

import base64
import contextlib
import hmac
import json
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from samewise.errors import InputError
from samewise.server.settings import Settings


class Vault:
    """Seals small mappings of secrets with a key derived from the server's secret key."""

    def __init__(self, secret_key: str) -> None:
        self._secret_key = secret_key.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive("credentials")))

    @classmethod
    def of(cls, settings: Settings) -> "Vault":
        """With the key that is set, or else the one in the home folder, which is made on first use."""
        if settings.secret_key:
            return cls(settings.secret_key.get_secret_value())
        path = settings.home / "secret.key"
        if not path.exists():
            _create_key(path)
        return cls(path.read_text().strip())

    def derive(self, purpose: str) -> bytes:
        """A key of 32 bytes that serves one purpose only."""
        return hmac.digest(self._secret_key, purpose.encode(), "sha256")

    def seal(self, plain: dict[str, str]) -> str:
        return self._fernet.encrypt(json.dumps(plain).encode()).decode()

    def unseal(self, sealed: str) -> dict[str, str]:
        try:
            plain: dict[str, str] = json.loads(self._fernet.decrypt(sealed))
        except InvalidToken:
            raise InputError(
                "This store was encrypted with another key. Set SAMEWISE_SECRET_KEY to that key, "
                "or put its secret.key back in the home folder."
            ) from None
        return plain


def _create_key(path: Path) -> None:
    """Link a finished private file into place, so that processes starting together agree on one key."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(secrets.token_urlsafe(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            path.hardlink_to(draft.name)
