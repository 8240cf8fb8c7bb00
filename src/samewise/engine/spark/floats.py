"""The shortest decimal of a float, which Java before 19 does not always find: it prints 2e23 as 1.99...98E23."""

import math
import struct
from decimal import ROUND_UP, Context

from samewise.engine.exact import Function


def double_text(value: float | None) -> str | None:
    """
    >>> double_text(2e23), double_text(100.0)
    ('2e+23', '100.0')
    """
    return None if value is None else repr(value)


def single_text(value: float | None) -> str | None:
    """Of a 32-bit float that was widened. Unlike `exact.shortest_single`, it needs no NumPy on the executors.

    >>> single_text(0.10000000149011612)
    '0.1'
    """
    if value is None or not math.isfinite(value):
        return double_text(value)
    # At a power of two the gap above is twice the gap below, so a farther decimal may fit where the nearest fails.
    spellings = (
        float(rounding.create_decimal_from_float(value))
        for digits in range(1, 10)
        for rounding in (Context(digits), Context(digits, ROUND_UP))
    )
    return repr(next(spelling for spelling in spellings if _narrowed(spelling) == value))


def _narrowed(value: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", value))[0])
    except OverflowError:
        return math.inf


FUNCTIONS = {
    "samewise_double_text": Function(double_text, (float,), str),
    "samewise_single_text": Function(single_text, (float,), str),
}
