"""`samewise diff`."""

import sys
from pathlib import Path
from typing import Any

import click

from samewise.api.diffing import diff
from samewise.cli.names import name_list, name_map
from samewise.cli.reading import reading_options
from samewise.cli.running import print_json, run_options, running
from samewise.differ.export import rows_format
from samewise.differ.options import STRATEGIES, DiffOptions
from samewise.errors import InputError
from samewise.output import check_writable

_NAMES: dict[str, Any] = {"multiple": True, "callback": name_list, "metavar": "A,B"}


@click.command("diff", short_help="Compare two datasets.")
@click.argument("left")
@click.argument("right")
@click.option(
    "--key", "-k", **_NAMES, help="Fields that identify a row.  [default: the left side's primary key]"
)
@click.option("--no-key", is_flag=True, help="Use no key, even if one is declared.")
@click.option("--fields", **_NAMES, help="Compare only these fields.")
@click.option("--exclude", **_NAMES, help="Do not compare these fields.")
@click.option(
    "--passthrough", **_NAMES, help="Show these fields beside differing rows, without comparing them."
)
@click.option(
    "--map", "field_map", multiple=True, callback=name_map, metavar="LEFT=RIGHT", help="Pair a renamed field."
)
@click.option("--where", metavar="SQL", help="Compare only the rows that pass this filter, on both sides.")
@click.option("--left-where", metavar="SQL", help="A filter for the left side.")
@click.option("--right-where", metavar="SQL", help="A filter for the right side.")
@click.option("--left-query", metavar="SQL", help="Take the left side from this query in the database LEFT.")
@click.option(
    "--right-query", metavar="SQL", help="Take the right side from this query in the database RIGHT."
)
@click.option("--tolerance", multiple=True, metavar="[FIELD=]N[%]", help="Numbers this close are the same.")
@click.option(
    "--time-tolerance",
    multiple=True,
    metavar="[FIELD=]TIME",
    help="Times this close are the same, such as 25ms.",
)
@click.option("--ignore-whitespace", is_flag=True, help="Trim text, and collapse each run of whitespace.")
@click.option("--ignore-case", is_flag=True, help="Compare text in lower case.")
@click.option("--empty-as-null", is_flag=True, help="Let empty text match NULL.")
@click.option(
    "--timezone",
    default="UTC",
    metavar="ZONE",
    show_default=True,
    help="The zone of timestamps that have none.",
)
@click.option("--as-sets", is_flag=True, help="Ignore how often a row occurs.")
@click.option("--as-text", is_flag=True, help="Compare the cells of two delimited files as they are typed.")
@click.option("--only", **_NAMES, help="Fail only on these of added, removed and changed.")
@click.option("--limit", type=int, default=DiffOptions.limit, show_default=True, help="Sample rows to show.")
@click.option("--rows", metavar="FILE", help="Write every differing row to a .csv, .jsonl or .parquet file.")
@click.option(
    "--format", "output_format", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
@click.option(
    "--strategy", type=click.Choice(STRATEGIES), default="auto", help="Digest first, or stream every row."
)
@run_options
@reading_options
def command(left: str, right: str, no_key: bool, rows: str | None, output_format: str, **given: Any) -> None:
    """Compare LEFT with RIGHT. Exit status: 0 same, 1 different, 2 could not verify.

    \b
    A side is a file, a glob, a folder of files, or LOCATION#TABLE:
      samewise diff orders.parquet 'export/*.csv' --key id
      samewise diff shop.duckdb#orders 'postgresql://reader@db/shop#public.orders'
    """
    if no_key:
        if given["key"]:
            raise InputError("--key and --no-key contradict each other. Keep one.")
        given["key"] = []
    if rows is not None:
        _check_output(rows, left, right)
    with running(given) as run_arguments, diff(left, right, **given, **run_arguments) as result:
        if rows is not None:
            result.write_rows(rows)
    if output_format == "json":
        print_json(result.to_dict())
    else:
        from samewise.reports.diff_text import diff_text
        from samewise.reports.terminal import print_report

        print_report(diff_text(result))
    sys.exit(0 if result.passed else 1)


def _check_output(path: str, *sides: str) -> None:
    rows_format(path)
    check_writable(path)
    if any(Path(path).resolve() == Path(side).resolve() for side in sides):
        raise InputError(f"--rows would overwrite {path}, which is being compared. Name another file.")
