"""Lists of names, and pairs of them, as options."""

import csv
from collections.abc import Sequence

import click


def name_list(context: click.Context, option: click.Parameter, values: Sequence[str]) -> list[str] | None:
    """`a,b`, which may be repeated. A name that holds a comma goes in double quotes."""
    try:
        names = [
            name.strip() for value in values for name in next(csv.reader([value], skipinitialspace=True), [])
        ]
    except csv.Error:
        names = []
    if values and not (names and all(names)):
        raise click.BadParameter("a name is empty. Separate names with commas, as in a,b.")
    return names or None


def name_map(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    """`LEFT=RIGHT`, as a list or repeated."""
    pairs: dict[str, str] = {}
    for item in name_list(context, option, values) or []:
        left, _, right = item.partition("=")
        if not (left and right) or pairs.setdefault(left, right) != right:
            raise click.BadParameter(f"cannot use {item!r}. Map each field once, as LEFT=RIGHT.")
    return pairs
