"""Spark's errors, which come wrapped in pages of Java, as one sentence."""

import re

from py4j.protocol import Py4JError
from pyspark.errors import AnalysisException, PySparkException

from samewise.errors import InputError, SamewiseError, SourceError, TransientError

FAILURES = (PySparkException, Py4JError, ConnectionError)

_ADVICE = {
    "JAVA_GATEWAY_EXITED": "Install Java 17 or later, or set JAVA_HOME.",
    "Could not parse Master URL": "Give one such as local[4], spark://HOST:7077 or sc://HOST:15002.",
    "UNAVAILABLE": "Check that a Spark Connect server listens there.",
    "RETRIES_EXCEEDED": "Check that a Spark Connect server listens there.",
    "FILE_NOT_EXIST": "Every executor must see the files, at the same path, and they must be at rest.",
    "PYTHON_VERSION_MISMATCH": "Set PYSPARK_PYTHON to the executors' copy of this version of Python.",
    "OutOfMemoryError": "Raise spark.executor.memory or spark.sql.shuffle.partitions.",
}
_LOST = "CHECKPOINT_RDD_BLOCK_ID_NOT_FOUND"
_WRAPPING = re.compile(
    r"An error occurred while calling \S+\s*|Exception thrown in awaitResult:\s*|Job aborted due to stage failure: "
    r"|Task \d+ in stage .*? executor \w+\): |:? ?(\w+\.)+\w+(Exception|Error): |\s*SQLSTATE: \w+.*"
)


def translated(error: Exception, spark: str) -> SamewiseError:
    """`spark` names the cluster."""
    whole = re.sub(r"(?i)(token=)[^;'\s]*", r"\1***", str(error))  # Spark quotes a URL that it cannot parse.
    if _LOST in whole:
        return TransientError(f"{spark} lost an executor that held rows of this run. Run again.")
    lines = (line for line in _WRAPPING.sub("", whole).splitlines() if line.strip() and line[0] != "\t")
    cause = next(lines, type(error).__name__).strip(" .")[:500]
    advice = next((advice for sign, advice in _ADVICE.items() if sign in whole), "")
    kind = InputError if isinstance(error, AnalysisException) else SourceError
    return kind(f"{spark} failed: {cause}. {advice}".strip())
