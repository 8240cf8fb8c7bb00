"""What an operator can set. Each setting is read from the environment as `SAMEWISE_<NAME>`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from samewise.errors import InputError
from samewise.quantities import parse_size


class Settings(BaseSettings):
    """docs/server.md describes every setting, and a test keeps it so."""

    model_config = SettingsConfigDict(env_prefix="SAMEWISE_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default=Path("~/.samewise"), validate_default=True)
    database_url: SecretStr | None = None
    secret_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    previous_secret_key: SecretStr | None = None
    public_url: Annotated[str, Field(pattern=r"^https?://[^/\s]+/?$")] | None = None
    trusted_proxies: str = "127.0.0.1"

    file_roots: Annotated[tuple[Path, ...], NoDecode] = ()
    allow_private_webhooks: bool = False
    max_request_bytes: PositiveInt = 2_000_000
    token_days: PositiveInt = 90
    session_hours: PositiveInt = 12

    engine: Literal["duckdb", "spark"] | None = None
    spark_master: str | None = None
    memory_limit: str | None = None
    statement_timeout: PositiveFloat = 3600
    dry_run_timeout: PositiveFloat = 300
    concurrent_operations: PositiveInt = 2
    lease_seconds: PositiveFloat = 20

    source_record_limit: Annotated[int, Field(ge=0)] = 10_000
    source_record_days: PositiveFloat = 30

    notification_retry_seconds: PositiveFloat = 30
    smtp_host: str | None = None
    smtp_port: Annotated[int, Field(ge=1, le=65_535)] = 587
    smtp_security: Literal["starttls", "tls", "none"] = "starttls"
    smtp_username: str | None = None
    smtp_password: SecretStr | None = None
    smtp_from: str = "samewise@localhost"

    @field_validator("home")
    @classmethod
    def _absolute_home(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("file_roots", mode="before")
    @classmethod
    def _split_like_path(cls, roots: Any) -> Any:
        return [root for root in roots.split(os.pathsep) if root] if isinstance(roots, str) else roots

    @field_validator("memory_limit")
    @classmethod
    def _a_size(cls, limit: str | None) -> str | None:
        if limit is not None:
            parse_size(limit)
        return limit

    def link(self, path: str) -> str | None:
        """The address at which people reach a page, if the server knows its own."""
        return self.public_url and self.public_url.rstrip("/") + path


def read_settings(**given: Any) -> Settings:
    """The environment's settings, overridden by those given that are not None."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]  # Pydantic's own text repeats the value, which may be a secret.
        raise InputError(f"SAMEWISE_{str(problem['loc'][0]).upper()} is wrong: {problem['msg']}.") from None
