"""From a deprecated rule to the one that replaces it."""

from samewise.errors import InputError
from samewise.rules import rule_named
from samewise.scanner.check import Check
from samewise.scanner.results import CheckResult


def twin(check: Check) -> Check:
    """The same check under the rule that replaces its own: `dataDiff` for `isReplicaOf`."""
    successor = rule_named(check.rule).replaced_by
    if successor is None:
        raise InputError(f"{check.rule} is not deprecated, so there is nothing to migrate.")
    return Check.model_validate(check.model_dump() | {"rule": successor})


def disagreement(old: CheckResult, new: CheckResult) -> str | None:
    """Why the results of a check and its twin do not prove them equal. None if they agree."""
    for result in (old, new):
        if result.status not in ("passed", "failed"):
            return f"{result.rule} could not run: {result.error or 'it was skipped.'}"
    if old.status != new.status:
        return f"{old.rule} {old.status}, but {new.rule} {new.status}."
    if (old.anomalies, old.details, old.records) != (new.anomalies, new.details, new.records):
        return f"{old.rule} and {new.rule} found different things. Did the data change between the two?"
    return None
