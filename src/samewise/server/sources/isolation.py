"""Running a job in a child process, so that it can always be stopped and can never take the server with it."""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from samewise.engine import start_engine
from samewise.errors import CancelledError, SamewiseError, SourceError
from samewise.run import Run
from samewise.server.settings import Settings
from samewise.server.sources.locations import Sources

Found = TypeVar("Found")
Job = Callable[[Sources, Run], Iterator[Found]]
"""A module's function, or a `functools.partial` of one, since it is pickled."""

log = logging.getLogger(__name__)

_BEAT_SECONDS = 0.25
_GRACE_SECONDS = 5
_SERVERS_OWN = ("SAMEWISE_", "PG", "MYSQL_")

# A fork of a process that holds only imports starts in milliseconds, and inherits no thread or secret.
if sys.platform == "win32":
    _processes = multiprocessing.get_context("spawn")
else:
    _processes = multiprocessing.get_context("forkserver")
    _processes.set_forkserver_preload(["samewise.server.sources.preloaded"])


class KilledError(SourceError):
    """The child died without a word."""


@dataclass(frozen=True)
class _Engine:
    name: str | None
    memory_limit: str | None
    spark_master: str | None
    statement_timeout: float


def follow(
    job: Job[Found],
    sources: Sources,
    settings: Settings,
    keep_going: Callable[[str], bool],
    judging: bool = False,
) -> Generator[Found, None, None]:
    """What the job yields, as it comes.

    `keep_going` is told what the job is doing, a few times a second. If it answers no, or the generator is
    closed, the running query is cancelled. It ends in SourceError if the job does.
    Only `judging` rows is worth the start of Spark, if that is the engine.
    """
    name, master = (settings.engine, settings.spark_master) if judging else (None, None)
    engine = _Engine(name, settings.memory_limit, master, settings.statement_timeout)
    ours, theirs = _processes.Pipe()
    child = _processes.Process(target=_work, args=(theirs, job, sources, engine), daemon=True)
    child.start()
    theirs.close()
    activity, next_beat = "Starting", 0.0
    try:
        while True:
            if time.monotonic() >= next_beat:
                if not keep_going(activity):
                    raise CancelledError("Stopped before it finished.")
                next_beat = time.monotonic() + _BEAT_SECONDS
            if not ours.poll(_BEAT_SECONDS):
                continue
            try:
                kind, content = ours.recv()
            except (EOFError, OSError):
                raise KilledError(
                    "The process that read the data was killed, most likely for lack of memory. "
                    "Set SAMEWISE_MEMORY_LIMIT below what the machine can spare."
                ) from None
            if kind == "found":
                yield content
            elif kind == "activity":
                activity = content
            elif kind == "done":
                return
            else:
                message, trace = content
                if trace:
                    log.error("A job failed unexpectedly:\n%s", trace)
                raise SourceError(message)
    finally:
        ours.close()  # The child takes this as the order to stop, just as it takes this process's death.
        child.join(_GRACE_SECONDS)
        child.kill()
        child.join()


def collect(job: Job[Found], sources: Sources, settings: Settings, judging: bool = False) -> list[Found]:
    """All that the job yields, for a request that waits for it."""
    deadline = time.monotonic() + settings.dry_run_timeout
    try:
        return list(follow(job, sources, settings, lambda _: time.monotonic() < deadline, judging))
    except CancelledError:
        raise SourceError(
            f"No answer came within {settings.dry_run_timeout:g} seconds (SAMEWISE_DRY_RUN_TIMEOUT)."
        ) from None


def take_over_progress(run: Run) -> Callable[[str], None]:
    """From now on only the job reports progress. Reporters see it, and connectors name files and references."""
    say, run.progress = run.progress, lambda words: None
    return say


def describe(error: Exception, sources: Sources) -> str:
    """An error in words for users."""
    if isinstance(error, MemoryError):
        return "There was not enough memory. Set SAMEWISE_MEMORY_LIMIT below what the machine can spare."
    words = str(error) if isinstance(error, SamewiseError) else f"Unexpected {type(error).__name__}: {error}"
    return sources.without_secrets(words)


def _work(pipe: Connection, job: Job[Any], sources: Sources, engine: _Engine) -> None:
    _step_back()
    lock = threading.Lock()

    def tell(kind: str, content: object = None) -> None:
        with lock, contextlib.suppress(OSError):  # Nobody listens any more, and `_stop_when_closed` knows.
            pipe.send((kind, content))

    try:
        started = start_engine(
            engine.name, memory_limit=engine.memory_limit, spark_master=engine.spark_master
        )
        with Run(started, engine.statement_timeout, progress=lambda words: tell("activity", words)) as run:
            threading.Thread(target=_stop_when_closed, args=(pipe, run), daemon=True).start()
            for found in job(sources, run):
                run.raise_if_cancelled()
                tell("found", found)
    except Exception as error:
        trace = "" if isinstance(error, SamewiseError | MemoryError) else traceback.format_exc()
        tell("failed", (describe(error, sources), sources.without_secrets(trace)))
    else:
        tell("done")


def _step_back() -> None:
    """Be the first to go when memory runs out, and drop the server's own credentials."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group. The parent decides.
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    for name in [name for name in os.environ if name.startswith(_SERVERS_OWN)]:
        del os.environ[name]
    os.environ["PGPASSFILE"] = os.devnull + "/none"


def _stop_when_closed(pipe: Connection, run: Run) -> None:
    with contextlib.suppress(OSError):
        pipe.poll(None)
    threading.Thread(target=run.cancel, daemon=True).start()  # It may block on a database that is gone.
    time.sleep(_GRACE_SECONDS)
    os._exit(1)
