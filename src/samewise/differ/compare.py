"""One diff from end to end: match the fields, find the suspects, judge them, sum up."""

import time
from dataclasses import dataclass

from samewise.connectors.base import Container
from samewise.differ.differences import Counts, Differences
from samewise.differ.judge import judge
from samewise.differ.layout import Layout
from samewise.differ.matching import Matching, match_fields
from samewise.differ.options import DiffOptions
from samewise.differ.remarks import field_notices, relaxations
from samewise.differ.scope import Scope
from samewise.differ.settling import Settling
from samewise.differ.summary import DiffSummary, SchemaChanges, Side, Stats, TypeChange
from samewise.differ.suspects import Suspects, find_suspects
from samewise.errors import InputError, SourceError
from samewise.run import Run


@dataclass(frozen=True)
class Comparison:
    summary: DiffSummary
    differences: Differences
    scopes: tuple[Scope, Scope]


def compare(left: Container, right: Container, options: DiffOptions, run: Run) -> Comparison:
    """Raises a SamewiseError whenever it cannot be sure."""
    try:
        return _compare(left, right, options, run)
    except SourceError:
        left.confirm_unchanged()  # A file that was replaced in mid-read looks corrupt. Say what happened.
        right.confirm_unchanged()
        raise


def _compare(left: Container, right: Container, options: DiffOptions, run: Run) -> Comparison:
    started = time.monotonic()
    scopes = Scope.of("left", left, options.left_where), Scope.of("right", right, options.right_where)
    matching = match_fields(left, right, options)
    if not matching.key and set(options.only) == {"changed"}:
        raise InputError(
            "--only changed needs a key: without one, an edited row is removed and added. Give --key."
        )
    settling = Settling(
        left, right, [(ours.name, theirs.name) for ours, theirs in matching.compared], options
    )
    settling.begin()
    while True:
        matching = match_fields(left, right, options)
        layout = Layout.of(matching, options, run.engine.sql)
        suspects = find_suspects(run, scopes, layout, options) if layout.compared else _counted(scopes)
        if not settling.revised(layout, suspects):
            break

    table, copies_differ = None, 0
    if suspects.sides is not None:
        run.progress(f"Judging {suspects.fetched:,} rows")
        judgement = judge(run, layout, suspects.sides, options.as_sets)
        table, copies_differ = run.engine.keep(judgement.query), judgement.copies_differ
    differences = Differences(run.engine, layout, table)
    counts = differences.count()
    notices = [
        *field_notices(scopes, layout, suspects),
        *_row_notices(layout, suspects, counts, copies_differ),
    ]
    left.confirm_unchanged()
    right.confirm_unchanged()
    _check_balance(suspects, counts, options, layout)

    same_fields = not (matching.only_left or matching.only_right)
    summary = DiffSummary(
        equal=same_fields and not any(counts.by_status.values()),
        passed=same_fields and not any(counts.by_status[status] for status in options.only),
        left=Side(left.name, suspects.rows[0]),
        right=Side(right.name, suspects.rows[1]),
        key=[pair.name for pair in layout.key],
        fields=[pair.name for pair in layout.values],
        added=counts.by_status["added"],
        removed=counts.by_status["removed"],
        changed=counts.by_status["changed"],
        changed_by_field=counts.by_field,
        schema=_schema_changes(matching),
        sample=differences.sample(options.limit, options.only),
        relaxations=relaxations(options),
        notices=list(dict.fromkeys([*left.notices, *right.notices, *notices])),
        stats=Stats(
            strategy=suspects.strategy,
            seconds=round(time.monotonic() - started, 3),
            rows_fetched=suspects.fetched,
            engine=run.engine.name,
            bytes_moved=left.bytes_moved + right.bytes_moved,
        ),
    )
    return Comparison(summary, differences, scopes)


def _counted(scopes: tuple[Scope, Scope]) -> Suspects:
    """Sides that share no field already differ, and their rows can only be counted."""
    from samewise.expressions import parse_expression

    count = [parse_expression("count(*)", aggregate=True)]
    left, right = (int(scope.container.aggregate(count, (), scope.where)[0][0]) for scope in scopes)
    return Suspects(None, (left, right), 0, "count")


def _check_balance(suspects: Suspects, counts: Counts, options: DiffOptions, layout: Layout) -> None:
    """A last guard: the rows that were counted and the rows that were judged must add up."""
    left, right = suspects.rows
    if (
        layout.compared
        and not options.as_sets
        and left - counts.by_status["removed"] != right - counts.by_status["added"]
    ):
        raise SourceError(
            "The row counts do not add up, so a side gave different rows each time that it was read."
        )


def _schema_changes(matching: Matching) -> SchemaChanges:
    changes = [
        TypeChange(ours.name, ours.declared, theirs.declared)
        for ours, theirs in matching.compared
        if ours.declared.casefold() != theirs.declared.casefold() and not (ours.type.cell or theirs.type.cell)
    ]
    return SchemaChanges(matching.only_left, matching.only_right, changes)


def _row_notices(layout: Layout, suspects: Suspects, counts: Counts, copies_differ: int) -> list[str]:
    notices = []
    if not layout.compared:
        notices.append("The sides share no field, so no row was compared. Use --map to pair renamed fields.")
    elif suspects.rows == (0, 0):
        notices.append("Both sides are empty, so nothing was compared.")
    if counts.of_repeated_keys:
        notices.append(
            f"The key is repeated in {counts.of_repeated_keys:,} of the differing rows. Equal rows were cancelled "
            "and the rest paired in sorted order; a unique key would pair them for certain."
        )
    if not layout.key and any(pair.tolerance is not None for pair in layout.values):
        notices.append(
            "Without a key, a tolerance pairs rows in sorted order and may over-report. Give a key."
        )
    elif not layout.key and counts.by_status["added"] and counts.by_status["removed"]:
        notices.append(
            "Without a key, an edited row counts as one removed and one added. A key shows which cells changed."
        )
    if copies_differ:
        notices.append(
            f"The number of copies differs for {copies_differ:,} of the rows that both sides have. "
            "Compared as sets, such duplicates are no difference."
        )
    return notices
