"""Judging many rows when only the counts and a sample are wanted: holding them all would take most of the time."""

from dataclasses import replace

from samewise.differ.differences import Differences
from samewise.differ.judge import judge
from samewise.differ.layout import Layout, column
from samewise.differ.options import DiffOptions
from samewise.differ.pairs import SIDES, SideName
from samewise.differ.suspects import Suspects
from samewise.differ.twins import Sides, aliased, alike
from samewise.run import Run

_WORTH_ABRIDGING = 2_000_000


def worth_abridging(layout: Layout, suspects: Suspects, options: DiffOptions) -> bool:
    rows_wanted = options.keep_rows or options.explain or options.recheck or options.repair is not None
    return bool(layout.key) and not rows_wanted and suspects.fetched > _WORTH_ABRIDGING


def abridged(run: Run, layout: Layout, sides: Sides, judged: str, options: DiffOptions) -> Differences:
    """Count from an outline of the `judged` rows, then judge again, in full, just the keys of the sample."""
    engine = run.engine

    def key(side: SideName) -> list[str]:
        return [part for at, pair in enumerate(layout.key) for part in pair.canonical(side, column(side, at))]

    keys = [column(side, at) for side in SIDES for at in range(len(layout.key))]
    flags = [f"d{at}" for at, _ in layout.numbered(layout.values)]
    table = engine.keep(f"SELECT status, turn, {', '.join(keys + flags)} FROM ({judged}) AS judged")
    outline = Differences(engine, layout, table, options.mask)
    either = zip(key("left"), key("right"), strict=True)
    listed, names = aliased(
        [f"CASE WHEN status = 'added' THEN {right} ELSE {left} END" for left, right in either], "s"
    )
    first = engine.keep(
        f"SELECT {listed} FROM {table} ORDER BY {outline.order(options.only)} LIMIT {options.limit}"
    )

    def sampled(side: SideName) -> str:
        keyed = f"SELECT *, {aliased(key(side), 's')[0]} FROM ({sides[side]}) AS side"
        columns = ", ".join(column(side, at) for at in layout.fields(side))
        rows = f"SELECT {columns} FROM ({keyed}) AS k SEMI JOIN {first} AS f ON {alike('k', 'f', names)}"
        return f"SELECT * FROM {engine.keep(rows)}"

    sample = judge(run, layout, {side: sampled(side) for side in SIDES}, options.as_sets)
    return replace(outline, table=engine.keep(sample.query), outline=table)
