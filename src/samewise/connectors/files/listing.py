"""Which files a side names, and whether they stayed as they were."""

import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from samewise.errors import InputError, SourceError, no_such


@dataclass(frozen=True)
class File:
    path: str
    """What its storage, and the engine, open."""
    name: str
    """Its path in its container, with forward slashes."""
    size: int
    modified: float
    version: object
    """Changes whenever the content does."""

    @property
    def pattern(self) -> str:
        """The path for a reader that would take `*`, `?` and `[` as wildcards."""
        return glob.escape(self.path)


def is_marker(name: str) -> bool:
    """Whether a path inside a container is a writer's bookkeeping, such as `_SUCCESS`, and not data."""
    return any(part.startswith(("_", ".", "~$")) and "=" not in part for part in name.split("/"))


class Storage(ABC):
    """Where files are."""

    @abstractmethod
    def find(self, location: str) -> list[File]:
        """The file, the files in and below the folder, or those that fit the glob, by name and with markers."""

    @abstractmethod
    def is_folder(self, location: str) -> bool: ...

    @abstractmethod
    def open(self, file: File) -> BinaryIO: ...


class LocalStorage(Storage):
    def __init__(self, fence: str | None = None) -> None:
        """No file outside the folder `fence` is ever listed."""
        self._fence = None if fence is None else Path(fence).resolve()

    def find(self, location: str) -> list[File]:
        path = Path(location)
        try:
            self._keep_inside(path)
            if path.is_dir():
                root, paths = path, list(self._walk(path))
            elif path.exists():
                root, paths = path.parent, [path]
            elif glob.has_magic(location):
                root = next(folder for folder in path.parents if not glob.has_magic(str(folder)))
                self._keep_inside(root)
                matches = [Path(match) for match in glob.glob(location, recursive=True)]  # noqa: PTH207
                paths = [
                    inner for match in matches for inner in (self._walk(match) if match.is_dir() else [match])
                ]
            else:
                near = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
                raise no_such("file or folder", path.name, f"the folder {path.parent}", sorted(near))
            return sorted((self._file(found, root) for found in set(paths)), key=lambda file: file.name)
        except OSError as error:
            raise SourceError(f"Cannot read {error.filename or location}: {error.strerror}.") from error

    def is_folder(self, location: str) -> bool:
        return Path(location).is_dir()

    def open(self, file: File) -> BinaryIO:
        try:
            return Path(file.path).open("rb")
        except OSError as error:
            raise SourceError(f"Cannot read {file.path}: {error.strerror}.") from error

    def _walk(self, folder: Path) -> Iterator[Path]:
        self._keep_inside(folder)
        with os.scandir(folder) as entries:
            for entry in list(entries):
                yield from self._walk(Path(entry)) if entry.is_dir() else [Path(entry)]

    def _file(self, path: Path, root: Path) -> File:
        self._keep_inside(path)
        status = path.stat()
        version = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        return File(
            str(path.absolute()), path.relative_to(root).as_posix(), status.st_size, status.st_mtime, version
        )

    def _keep_inside(self, path: Path) -> None:
        if self._fence is not None and not path.resolve().is_relative_to(self._fence):
            raise InputError(
                f"{path.name} is outside the datastore's folder. Move it inside, without a link."
            )


@dataclass(frozen=True)
class FileSet:
    """The files of one container, fixed when it was opened."""

    storage: Storage
    location: str
    files: tuple[File, ...]

    @classmethod
    def at(cls, storage: Storage, location: str) -> "FileSet":
        files = storage.find(location)
        if not any(file.path == str(Path(location).absolute()) for file in files):
            files = [file for file in files if not is_marker(file.name)]
        return cls(storage, location, tuple(files))

    def unchanged(self) -> bool:
        return FileSet.at(self.storage, self.location) == self
