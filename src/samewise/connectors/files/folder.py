"""A folder as a datastore, and a path as a side."""

import glob

from samewise.connectors.base import Container, Datastore, Listed, find_container
from samewise.connectors.files.formats import read_files
from samewise.connectors.files.listing import FileSet, LocalStorage, Storage, is_marker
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
    """A file, a glob or a folder of like files, as one container."""
    name = name or (location if part is None else f"{location}#{part}")
    file_set = FileSet.at(storage or LocalStorage(), location)
    if not file_set.files:
        raise InputError(f"No data files in {name}. Check the path.")
    return read_files(run, name, file_set, part, reading)


class FolderDatastore(Datastore):
    """Each file is a container named by its stem, and so is each folder."""

    def storage(self) -> Storage:
        return LocalStorage(self.address.location if self.address.confined else None)

    def containers(self) -> list[Listed]:
        return [Listed(name, "file") for name in sorted(self._entries())]

    def open(self, name: str, reading: Reading | None = None) -> Container:
        entries = self._entries()
        entry = name if glob.has_magic(name) or "/" in name or name in entries.values() else None
        entry = entry or entries[find_container(name, entries, self.address.location)]
        location = f"{self.address.location.rstrip('/')}/{entry}"
        return open_files(location, None, self.run, reading or Reading(), self.storage(), name)

    def _entries(self) -> dict[str, str]:
        """The file or folder of each container, by the container's name."""
        files = self.storage().find(self.address.location)
        tops = {file.name.split("/")[0]: "/" in file.name for file in files if not is_marker(file.name)}
        return {top if is_folder else top.rsplit(".", 1)[0]: top for top, is_folder in tops.items()}
