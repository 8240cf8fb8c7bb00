"""Hashing passwords with Argon2."""

import functools
import threading
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import Field, SecretStr

Password = Annotated[SecretStr, Field(min_length=10, max_length=1000)]

_hasher = PasswordHasher()
_few_at_once = threading.Semaphore(4)  # Each hash takes 64 MB.


def hash_password(password: str) -> str:
    with _few_at_once:
        return _hasher.hash(password.encode(errors="replace"))


def is_password(password: str, password_hash: str | None) -> bool:
    """Takes as long without a hash as with one, so that the time does not tell which users exist."""
    against = password_hash or _decoy()
    try:
        with _few_at_once:
            return _hasher.verify(against, password.encode(errors="replace")) and password_hash is not None
    except VerificationError:
        return False


@functools.cache
def _decoy() -> str:
    return hash_password("")
