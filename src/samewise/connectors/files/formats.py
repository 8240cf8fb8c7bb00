"""Which reader takes which files."""

from samewise.connectors.base import Container
from samewise.connectors.files.listing import FileSet
from samewise.connectors.files.parquet import ParquetContainer
from samewise.connectors.reading import Reading
from samewise.run import Run


def read_files(run: Run, name: str, file_set: FileSet, part: str | None, reading: Reading) -> Container:
    """The container that the files make up. `part` is what followed `#`."""
    return ParquetContainer(run, name, file_set)
