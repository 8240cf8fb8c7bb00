"""Values and counts in messages."""

import hashlib
import json
import re
from datetime import UTC, datetime, time
from decimal import Decimal

from samewise.differ.summary import json_value

_SENSITIVE = re.compile(r"(?<!\d)(?:\d{3}[ -]\d{2}[ -]\d{4}|\d(?:[ -]?\d){12,})(?!\d)", re.ASCII)
_DATED = re.compile(r"(19|20)\d\d-?(0[1-9]|1[0-2])-?[0-3]\d")
_LONGEST = 80


def mask(text: str) -> str:
    """Hide all but the last four digits of whatever looks like a card or social security number.

    >>> mask("card 4111 1111 1111 1111, ssn 078-05-1120, order 1234")
    'card **** **** **** 1111, ssn ***-**-1120, order 1234'
    """

    def hide(found: re.Match[str]) -> str:
        # No card starts as a date does, and files are often named after the second in which they were made.
        return found[0] if _DATED.match(found[0]) else re.sub(r"\d(?=(?:\D*\d){4})", "*", found[0])

    return _SENSITIVE.sub(hide, text)


def plain(value: object) -> str:
    """A value as people write it, the same whichever engine it came from."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case Decimal():
            text = f"{value:f}"
            return text.rstrip("0").rstrip(".") if "." in text else text
        case datetime():
            utc = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return utc.date().isoformat() if utc.time() == time() else utc.isoformat(" ")
    return str(json_value(value))


def shown(value: object) -> str:
    """A row's value in a message: masked, short, and quoted if it is text."""
    text = plain(value) if isinstance(value, float) else mask(plain(value))
    text = text if len(text) <= _LONGEST else text[: _LONGEST - 3] + "..."
    return repr(text) if isinstance(value, str) else text


def listed(values: list[str], most: int = 10) -> str:
    return ", ".join(values[:most]) + (f" and {len(values) - most} more" if len(values) > most else "")


def counted(count: int, thing: str) -> str:
    """
    >>> counted(1, "record"), counted(2, "record")
    ('1 record', '2 records')
    """
    return f"{count} {thing}{'s' * (count != 1)}"


def share(failing: int, rows: int) -> str:
    """
    >>> share(10, 4000)
    '0.250% of 4000 records (10)'
    """
    return f"{failing / rows:.3%} of {counted(rows, 'record')} ({failing})"


def fingerprint(*values: object) -> str:
    """Tells values apart without showing them."""
    return hashlib.sha256(json.dumps(json_value(values)).encode()).hexdigest()[:32]
