"""Imported once by the process that forks the jobs, so that no job pays for these imports."""

import contextlib
import importlib

for _module in (
    "pyarrow",
    "numpy",
    "samewise.server.sources.judging",
    "samewise.server.sources.listing",
    "samewise.connectors.files.folder",
    "samewise.connectors.databases.postgresql",
):
    with contextlib.suppress(Exception):  # A job that needs it will meet the error again, and report it.
        importlib.import_module(_module)
