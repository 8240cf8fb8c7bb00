"""The geometry of the charts over time. Horizontal measures are percentages, so that text keeps its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_TOP, _BASE = 36, 146
_FEWEST_SLOTS = 20
_THINNEST = 3


@dataclass(frozen=True)
class Point:
    """A day, or a scan."""

    label: str
    title: str
    amounts: Mapping[str, int] = field(default_factory=dict)
    """By tone, from the bottom up."""
    sign: str = ""
    """Stands above it, and says what its colour says."""
    link: str | None = None


class Block(NamedTuple):
    tone: str
    y: float
    height: float


class Column(NamedTuple):
    point: Point
    x: float
    width: float
    top: float
    blocks: list[Block]


class Timeline(NamedTuple):
    columns: list[Column]
    most: int
    top: int = _TOP
    base: int = _BASE


def timeline(points: Sequence[Point]) -> Timeline:
    """Stacked columns on one scale. Every tone that a point names can be seen, however small its amount.

    >>> timeline([Point("", "", {"good": 3, "bad": 1})]).columns[0].blocks
    [Block(tone='good', y=63.5, height=82.5), Block(tone='bad', y=36.0, height=27.5)]
    """
    most = max((sum(point.amounts.values()) for point in points), default=0)
    slot = 100 / max(len(points), _FEWEST_SLOTS)
    columns = []
    for at, point in enumerate(points):
        blocks, y = [], float(_BASE)
        for tone, amount in point.amounts.items():
            height = round(max((_BASE - _TOP) * amount / (most or 1), _THINNEST), 1)
            y = round(y - height, 1)
            blocks.append(Block(tone, y, height))
        columns.append(Column(point, round(slot * (at + 0.14), 3), round(slot * 0.72, 3), y, blocks))
    return Timeline(columns, most)
