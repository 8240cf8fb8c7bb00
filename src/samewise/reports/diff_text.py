"""A diff for the terminal: the verdict first, then its evidence."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from samewise.differ.options import STATUSES
from samewise.differ.summary import DifferingRow, DiffSummary
from samewise.reports.cells import MISSING, count_of, printable, show

_STATUS_STYLES = {"added": "green", "removed": "red", "changed": "yellow"}
_BAR = 20
_MOST_FIELDS = 15
_VALUES_OF_A_LONE_ROW = 8


def diff_text(summary: DiffSummary) -> RenderableType:
    parts: list[RenderableType] = [verdict(summary), "", _sides(summary)]
    total = summary.added + summary.removed + summary.changed
    shown = "" if len(summary.sample) == total else f" (the first {len(summary.sample):,} of {total:,})"
    sections = {
        "Fields": _lines(_schema_lines(summary)),
        "Changes by field": _by_field(summary) if summary.changed_by_field else None,
        f"Rows{shown}": sample_table(summary.sample, summary.fields) if summary.sample else None,
        "Relaxed": _lines(summary.relaxations),
        "Notices": _lines(summary.notices),
    }
    for title, body in sections.items():
        if body is not None:
            parts += ["", Text(title, "bold"), Padding(body, (0, 0, 0, 2), expand=False)]
    return Group(*parts)


def verdict(summary: DiffSummary) -> Text:
    counts = [
        f"{getattr(summary, status):,} {status}" for status in reversed(STATUSES) if getattr(summary, status)
    ]
    if lone := len(summary.schema.only_left) + len(summary.schema.only_right):
        counts.append(f"{count_of(lone, 'field')} on one side only")
    if summary.equal:
        compared = count_of(len(summary.key) + len(summary.fields), "field")
        relaxed = ", with relaxations" if summary.relaxations else ""
        return Text.assemble(
            ("SAME", "bold green"), f"  {count_of(summary.left.rows, 'row')}, {compared}{relaxed}"
        )
    if summary.passed:
        return Text.assemble(("PASSED", "bold yellow"), f"  but not the same: {', '.join(counts)}")
    return Text.assemble(("DIFFERENT", "bold red"), f"  {', '.join(counts)}")


def _grid(*headers: str) -> Table:
    table = Table(box=None, show_header=any(headers), header_style="dim", pad_edge=False)
    for header in headers:
        table.add_column(Text(printable(header)), overflow="fold")
    return table


def _sides(summary: DiffSummary) -> RenderableType:
    table = _grid("", "", "")
    table.columns[2].justify = "right"
    for label, side in (("left", summary.left), ("right", summary.right)):
        table.add_row(Text(label, "dim"), Text(printable(side.name)), count_of(side.rows, "row"))
    table.add_row(
        Text("key", "dim"), Text(printable(", ".join(summary.key))) if summary.key else Text("none", "dim")
    )
    return Padding(table, (0, 0, 0, 2), expand=False)


def _lines(lines: Sequence[str]) -> RenderableType | None:
    table = Table.grid(padding=(0, 1))
    for line in lines:
        table.add_row("-", Text(printable(line), overflow="fold"))
    return table if lines else None


def _schema_lines(summary: DiffSummary) -> list[str]:
    schema = summary.schema
    lone = {"left": schema.only_left, "right": schema.only_right}
    changes = [
        f"{change.field} is {change.left} on the left and {change.right} on the right"
        for change in schema.type_changes
    ]
    if len(changes) > _MOST_FIELDS:
        changes[_MOST_FIELDS:] = [f"and {count_of(len(changes) - _MOST_FIELDS, 'more type change')}"]
    return [*(f"only on the {side}: {', '.join(names)}" for side, names in lone.items() if names), *changes]


def _by_field(summary: DiffSummary) -> Table:
    table = _grid("", "", "")
    table.columns[1].justify = "right"
    ranked = sorted(summary.changed_by_field.items(), key=lambda item: -item[1])
    for name, rows in ranked[:_MOST_FIELDS]:
        bar = "█" * max(1, round(_BAR * rows / ranked[0][1])) if len(ranked) > 1 else ""
        table.add_row(Text(printable(name)), f"{rows:,}", Text(bar, "yellow"))
    if len(ranked) > _MOST_FIELDS:
        table.add_row(Text(f"and {len(ranked) - _MOST_FIELDS:,} more", "dim"))
    return table


def sample_table(
    rows: Sequence[DifferingRow], compared: Sequence[str], left: str = "left", right: str = "right"
) -> Table:
    """A line for each changed cell, and one for each row that only one side has."""
    key = list(rows[0].key)
    any_changed = any(row.status == "changed" for row in rows)
    table = _grid("status", *key, *["field"] * any_changed, left, right)
    for row in rows:
        lead = [Text(row.status, _STATUS_STYLES[row.status]), *(_cell(row.key[name]) for name in key)]
        for name, *cells in _cell_lines(row, compared):
            table.add_row(*lead, *[name] * any_changed, *cells)
            lead = [Text()] * len(lead)
    return table


def _cell_lines(row: DifferingRow, compared: Sequence[str]) -> Iterator[tuple[Text, Text, Text]]:
    if row.left is None or row.right is None:
        left, right = (
            Text(MISSING, "dim") if side is None else _whole(side) for side in (row.left, row.right)
        )
        yield Text(), left, right
        return
    for name in row.changed_fields:
        ours, theirs = row.left[name], row.right[name]
        yield Text(printable(name)), _cell(ours, theirs, "red"), _cell(theirs, ours, "green")
    for name in (name for name in row.left | row.right if name not in compared):
        left, right = (
            _cell(side[name], style="dim") if name in side else Text() for side in (row.left, row.right)
        )
        yield Text(f"({printable(name)})", "dim"), left, right


def _cell(value: object, beside: object = None, style: str = "") -> Text:
    return Text(show(value, beside), f"{style} italic" if value is None else style)


def _whole(values: dict[str, object]) -> Text:
    parts = [
        Text.assemble((f"{printable(name)}=", "dim"), _cell(value))
        for name, value in list(values.items())[:_VALUES_OF_A_LONE_ROW]
    ]
    more = [Text("…", "dim")] if len(values) > len(parts) else []
    return Text(", ").join([*parts, *more]) if parts else Text("present", "dim")
