"""Putting styled text on a terminal, or in a string."""

import io
import sys

from rich.console import Console, RenderableType

_PIPE_WIDTH = 120


def print_report(report: RenderableType) -> None:
    """Write to standard output: in colour on a terminal, unless NO_COLOR is set."""
    if sys.stdout.isatty():
        Console(markup=False, emoji=False, highlight=False).print(report)
    else:
        print(plain_text(report))


def plain_text(report: RenderableType) -> str:
    text = io.StringIO()
    Console(
        file=text,
        width=_PIPE_WIDTH,
        color_system=None,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    ).print(report)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
