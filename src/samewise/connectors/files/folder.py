"""A folder or a workbook as a datastore, and a path as a side."""

import glob
from collections import Counter
from dataclasses import replace

from samewise.connectors.base import Container, Datastore, Listed, find_container
from samewise.connectors.files.formats import WORKBOOKS, read_files
from samewise.connectors.files.listing import FileSet, LocalStorage, Storage
from samewise.connectors.files.suffixes import format_by_name, is_data, is_marker, split_name
from samewise.connectors.files.unpacking import STANDARD_INPUT, drained, is_stream, local_content
from samewise.connectors.reading import Reading
from samewise.errors import InputError
from samewise.run import Run


def open_files(
    location: str,
    part: str | None,
    run: Run,
    reading: Reading,
    storage: Storage | None = None,
    name: str | None = None,
) -> Container:
    """A file, a glob, a folder of like files or a pipe, as one container."""
    shown = "standard input" if location == STANDARD_INPUT else location
    name = name or (shown if part is None else f"{shown}#{part}")
    if storage is None and is_stream(location):
        file_set = replace(FileSet.at(LocalStorage(), str(drained(location, run))), alias=shown)
    else:
        file_set = FileSet.at(storage or LocalStorage(), location)
    if not file_set.files:
        raise InputError(f"No data files in {name}. Check the path.")
    return read_files(run, name, file_set, part, reading)


class FolderDatastore(Datastore):
    """Each file is a container named by its stem, and so is each folder. In a workbook, each sheet is one."""

    def storage(self) -> Storage:
        return LocalStorage(self.address.location if self.address.confined else None)

    def containers(self) -> list[Listed]:
        names = self._sheets() if self._is_workbook() else sorted(self._entries())
        return [Listed(name, "file") for name in names]

    def open(self, name: str, reading: Reading | None = None) -> Container:
        location, sheet = (self.address.location, name) if self._is_workbook() else self._locate(name)
        return open_files(location, sheet, self.run, reading or Reading(), self.storage(), name)

    def _locate(self, name: str) -> tuple[str, str | None]:
        """Where a container is, and its sheet if the name is BOOK#SHEET."""
        entries, sheet = self._entries(name), None
        if name not in entries:
            entries = self._entries()
        if "#" in name and name not in entries and name not in entries.values():
            name, _, sheet = name.partition("#")
        as_path = name not in entries and (glob.has_magic(name) or "/" in name or name in entries.values())
        entry = name if as_path else entries[find_container(name, entries, self.address.location)]
        return f"{self.address.location.rstrip('/')}/{entry}", sheet

    def _entries(self, prefix: str = "") -> dict[str, str]:
        """The file or folder of each container whose name starts so, by that name."""
        storage, location = self.storage(), self.address.location
        if not storage.is_folder(location):
            storage.find(location)  # Names the nearest, if there is no such thing.
            raise InputError(
                f"{location} is not a folder, a workbook or a database. Name the folder that holds it."
            )
        stems = {
            entry: entry if is_folder else split_name(entry)[0]
            for entry, is_folder in storage.children(location).items()
            if entry.startswith(prefix) and not is_marker(entry) and (is_folder or is_data(entry))
        }
        # With both NATION.csv and NATION.parquet, neither may be taken for NATION.
        uses = Counter(stems.values())
        return {stem if uses[stem] == 1 else entry: entry for entry, stem in stems.items()}

    def _is_workbook(self) -> bool:
        location = self.address.location
        return format_by_name(location) in WORKBOOKS and not self.storage().is_folder(location)

    def _sheets(self) -> list[str]:
        from samewise.connectors.files.workbooks import sheet_names

        storage, location = self.storage(), self.address.location
        paths = (local_content(storage, file, location, self.run) for file in storage.find(location))
        return list(dict.fromkeys(sheet for path in paths for sheet in sheet_names(path, location)))
