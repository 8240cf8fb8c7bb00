"""One value on a page, with whatever could hide a difference made visible."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from samewise.differ.mask import HIDDEN
from samewise.reports.cells import printable

_LONGEST = 160
_UNSEEN_SPACES = re.compile(r"\A +| +\Z| {2,}")

Kind = Literal["text", "unseen", "word"]


class Piece(NamedTuple):
    text: str
    kind: Kind
    """`unseen` spells out characters that have no shape. `word` is ours, and not part of the value."""
    differs: bool = False


def pieces(value: object, beside: object = None) -> list[Piece]:
    """A JSON value. With the one that it differs from, the part that differs is marked, and never cut off.

    >>> [tuple(piece) for piece in pieces("Lyon ", "Lyon")]
    [('Lyon', 'text', False), ('·', 'unseen', True)]
    """
    if value is None or value in ("", HIDDEN):
        return [Piece("NULL" if value is None else "masked" if value else "empty", "word")]
    text = _spelled(value)
    differing = _differing(text, _spelled(beside)) if beside is not None else range(0)
    start = max(differing.start - _LONGEST // 4, 0) if len(text) > _LONGEST else 0
    shown = range(start, min(start + _LONGEST, len(text)))
    marked = differing if len(differing) < len(text) else range(0)
    characters = _characters(text, shown, marked)
    runs = itertools.groupby(characters, key=lambda piece: (piece.kind, piece.differs))
    return [
        *[Piece("…", "word")] * (start > 0),
        *(Piece("".join(piece.text for piece in run), *style) for style, run in runs),
        *[Piece(f"… {len(text):,} characters", "word")] * (shown.stop < len(text)),
    ]


def _spelled(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _differing(text: str, other: str) -> range:
    """What lies between the beginning and the end that both share."""
    if text == other:
        return range(0)
    most = min(len(text), len(other))
    head = next((at for at in range(most) if text[at] != other[at]), most)
    tail = next((at for at in range(most - head) if text[-1 - at] != other[-1 - at]), most - head)
    return range(head, len(text) - tail)


def _characters(text: str, shown: range, marked: range) -> Iterator[Piece]:
    spaces = {at for found in _UNSEEN_SPACES.finditer(text, 0, shown.stop + 1) for at in range(*found.span())}
    for at in shown:
        character = text[at]
        seen = (
            "·"
            if at in spaces or (character == " " and at in marked and len(marked) == 1)
            else printable(character)
        )
        yield Piece(seen, "text" if seen == character else "unseen", at in marked)
