"""The options for a result that others will read: its format, its report, and what must not be in either."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import click

from samewise.cli.names import name_list
from samewise.connectors.registry import split_side
from samewise.differ.mask import Mask
from samewise.errors import InputError
from samewise.output import check_writable
from samewise.reports.provenance import Provenance

Command = TypeVar("Command", bound=Callable[..., Any])
_SQL_OPTIONS = ("where", "left_where", "right_where", "left_query", "right_query")

_OPTIONS = [
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json", "markdown"]),
        default="text",
        help="What to print.",
    ),
    click.option("--report", metavar="FILE.html", help="Also write one self-contained page."),
    click.option(
        "--mask", multiple=True, callback=name_list, metavar="A,B", help="Never show these fields' values."
    ),
    click.option("--redact", is_flag=True, help="Show no value at all."),
]


def handover_options(command: Command) -> Command:
    """Adds `output_format`, `report`, `mask` and `redact`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


class Repeatable(click.Command):
    """A command that remembers how and when it was called, for `provenance`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[__name__] = datetime.now(UTC), [self.name, *(word for word in args if word != "--resume")]
        return super().parse_args(ctx, args)


def provenance() -> Provenance:
    context = click.get_current_context()
    started, typed = context.meta[__name__]
    given = context.params
    mask = Mask(tuple(given["mask"] or ()), given["redact"])
    renamed = (name for pair in given.get("field_map", {}).items() if mask.hides(*pair) for name in pair)
    mask = Mask((*mask.names, *renamed), mask.everything)
    words = typed
    for sql in filter(None, map(given.get, _SQL_OPTIONS)):
        hidden = mask.sql(sql)
        words = [
            word.removesuffix(sql) + hidden if word == sql or word.partition("=")[2] == sql else word
            for word in words
        ]
    return Provenance(started, words, withheld=words != typed)


def check_outputs(outputs: Mapping[str, str | None], inputs: Iterable[str]) -> None:
    """Before any long work: each option's file can be written, and is neither an input nor another's."""
    taken = {Path(split_side(side)[0]).resolve(): "is being read" for side in inputs if any(outputs.values())}
    for option, path in outputs.items():
        if path is None:
            continue
        check_writable(path)
        if use := taken.get(Path(path).resolve()):
            raise InputError(f"{option} would overwrite {path}, which {use}. Name another file.")
        taken[Path(path).resolve()] = f"{option} writes"
    if (report := outputs.get("--report")) and Path(report).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report writes HTML. End the name {report} in .html.")


def write_report(path: str | None, result: Any) -> None:
    if path is not None:
        from samewise.reports.html import report

        report.write_report(path, result, provenance())
