"""A diff of many tables for the terminal: one verdict, then a line for each table."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from samewise.differ.tables.result import TableResult, TablesSummary
from samewise.reports.cells import printable
from samewise.reports.diff_text import STYLES, bullets, headline, titled
from samewise.reports.findings import finding_lines
from samewise.reports.provenance import moment
from samewise.reports.verdicts import (
    notices_by_table,
    relaxations_by_table,
    table_verdict,
    tables_verdict,
    worst_first,
)

_MOST_FIELDS = 5


def tables_text(summary: TablesSummary) -> RenderableType:
    sides, tables = (
        Table.grid(*(Column(overflow="fold") for _ in range(width)), padding=(0, 2)) for width in (2, 3)
    )
    for label, name in (("left", summary.left), ("right", summary.right)):
        sides.add_row(Text(label, "dim"), Text(printable(name)))
    for table in worst_first(summary):
        word, detail, tone = table_verdict(table)
        lines = [Text(printable(line)) for line in detail.splitlines()]
        lines += [Text(printable(line), "dim") for line in _evidence(table)]
        tables.add_row(Text(word.lower(), STYLES[tone]), Text(printable(table.name)), Text("\n").join(lines))
    sections = {
        "Tables": tables,
        "Relaxed": bullets(relaxations_by_table(summary)),
        "Notices": bullets(notices_by_table(summary)),
    }
    parts = [
        headline(tables_verdict(summary)),
        "",
        Padding(sides, (0, 0, 0, 2), expand=False),
        *titled(sections),
    ]
    if summary.having("different"):
        parts += ["", Text("To see the rows, add --report FILE.html or compare one table.", "dim")]
    return Group(*parts)


def _evidence(table: TableResult) -> list[str]:
    lines = [f"kept from the run of {moment(table.measured_at)}"] * table.resumed
    if table.diff is None:
        return lines
    ranked = sorted(table.diff.changed_by_field.items(), key=lambda item: -item[1])
    fields = [f"{name} ({rows:,})" for name, rows in ranked[:_MOST_FIELDS]] + ["…"] * (
        len(ranked) > _MOST_FIELDS
    )
    findings = finding_lines(table.diff) if table.diff.findings else []
    return [f"changed in {', '.join(fields)}"] * bool(fields) + findings + lines
