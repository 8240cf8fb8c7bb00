"""What users may say about how a file is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """Settings for one side. None leaves the choice to Samewise."""

    format: str | None = None
