"""The command line: it parses, calls the library and presents."""

import contextlib
import gc
import io
import os
import signal
import sys


def main() -> None:
    """The `samewise` command."""
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # So that it, too, cancels queries and cleans up.
    gc.set_threshold(100_000)  # Imports make many objects and no garbage.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from samewise.cli.app import app

        app(prog_name="samewise")
    except KeyboardInterrupt:
        sys.exit(2)
    finally:
        gc.freeze()  # The last collection would only delay the exit.
        with contextlib.suppress(ValueError):
            try:
                sys.stdout.flush()
            except OSError:  # The reader has gone. Spare Python's own complaint at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
