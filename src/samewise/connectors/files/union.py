"""Making one table of files whose columns may be reordered, added or named in another case."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from samewise.connectors.files.grid import Grid
from samewise.connectors.files.listing import File
from samewise.fields import loose_name


def field_names(grids: Mapping[File, Grid]) -> list[str]:
    """Every field, as it is first spelled."""
    names: list[str] = []
    for grid in {grid.names: grid for grid in grids.values()}.values():
        placed = set(positions(grid, names))
        names += [name for at, name in enumerate(grid.names) if name is not None and at not in placed]
    return names


def positions(grid: Grid, names: Sequence[str]) -> list[int | None]:
    """The column of each field in one file: by its exact name, or else ignoring case if only one fits."""
    exact = {name: at for at, name in enumerate(grid.names) if name is not None}
    columns, fields = defaultdict(list), defaultdict(list)
    for name in exact.keys() - names:
        columns[loose_name(name)].append(exact[name])
    for name in set(names) - exact.keys():
        fields[loose_name(name)].append(name)
    for loose, alike in fields.items():
        if len(alike) == len(columns[loose]) == 1:
            exact[alike[0]] = columns[loose][0]
    return [exact.get(name) for name in names]


def grid_notices(container: str, grids: Mapping[File, Grid], names: Sequence[str]) -> Iterator[str]:
    """Each guess once, however many files it was made for."""
    guesses: dict[str, list[File]] = defaultdict(list)
    lacking: dict[tuple[str | None, ...], list[str]] = {}
    for file, grid in grids.items():
        if grid.paths and grid.names not in lacking:
            lacking[grid.names] = [
                name for name, at in zip(names, positions(grid, names), strict=True) if at is None
            ]
        absent = (f"found no field {name!r} and read it as NULL" for name in lacking.get(grid.names, ()))
        for guess in (*grid.notices, *absent):
            guesses[guess].append(file)

    def place(files: Sequence[File]) -> str:
        if len(files) == len(grids):
            return container
        others = f" and {len(files) - 1:,} more" if len(files) > 1 else ""
        return f"{container} ({files[0].name}{others})"

    for guess, files in guesses.items():
        yield f"In {place(files)}, {guess}."
    if empty := sum(grid.empty_rows for grid in grids.values()):
        files = [file for file, grid in grids.items() if grid.empty_rows]
        yield f"In {place(files)}, skipped {empty:,} empty row{'s' * (empty > 1)} (--keep-empty-rows)."
