"""`samewise.diff`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from samewise.api.arguments import DiffArguments, diff_options, refuse_unknown, start_run
from samewise.api.result import DiffResult
from samewise.connectors.registry import open_side
from samewise.differ.compare import Comparison, compare


def diff(left: object, right: object, **arguments: Unpack[DiffArguments]) -> DiffResult:
    """Compare two datasets. Raises SamewiseError when it cannot tell whether they are the same.

    A side is a path, a glob, `LOCATION#TABLE`, or a pandas, Polars or Arrow table.

    >>> import pyarrow as pa
    >>> nation = pa.table({"id": [1, 2], "name": ["Australia", "United States"]})
    >>> backup = pa.table({"id": [1, 2], "name": ["Australia", "USA"]})
    >>> result = diff(nation, backup, key=["id"])
    >>> result.equal, result.changed_by_field
    (False, {'name': 1})
    >>> result.rows().to_pylist()[0]["right_name"]
    'USA'
    """
    refuse_unknown(arguments, DiffArguments.__optional_keys__, "diff")
    options = diff_options(arguments)
    reading = arguments.get("reading")

    def attempt() -> Comparison:
        run.progress("Opening both sides")
        with (
            open_side(
                left, run, arguments.get("left_reading") or reading, arguments.get("left_query"), role="left"
            ) as ours,
            open_side(
                right,
                run,
                arguments.get("right_reading") or reading,
                arguments.get("right_query"),
                role="right",
            ) as theirs,
        ):
            return compare(ours, theirs, options, run)

    with ExitStack() as unless_kept:
        run = unless_kept.enter_context(start_run(arguments))
        comparison = run.retrying(attempt) if _can_reread(left) and _can_reread(right) else attempt()
        unless_kept.pop_all()
    return DiffResult(**vars(comparison.summary), _differences=comparison.differences)


def _can_reread(side: object) -> bool:
    """A stream that is read a second time would look empty."""
    if not isinstance(side, str | os.PathLike):
        return hasattr(side, "columns")
    try:
        return side != "-" and not (Path(side).is_fifo() or Path(side).is_char_device())
    except (OSError, ValueError):
        return True
