"""Storing one check's result, and what it means for the check's anomalies, in one transaction."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from samewise import rules
from samewise.scanner import CheckResult
from samewise.server.services.announcing import announce_anomaly
from samewise.server.services.editing import assign
from samewise.server.services.source_records import Layout, stored_form
from samewise.server.store.anomalies import OPEN, TRACKED, Anomaly, AnomalyEvent, AnomalyStatus, SourceRecord
from samewise.server.store.checks import Check, CheckStatus, CheckVersion
from samewise.server.store.columns import now
from samewise.server.store.operations import CheckRun
from samewise.server.store.people import User
from samewise.server.work.attempts import Attempt

MOST_PARTITIONS = 2000
"""Kept with one result, for its chart."""
_FINDING = ("summary", "partition", "partition_size", "findings", "unexplained")


def record(attempt: Attempt, version_id: int, result: CheckResult) -> None:
    progress, operation = attempt.progress, attempt.operation
    with attempt.writing() as (session, sends):
        version = session.get(CheckVersion, version_id)
        check = session.get(Check, version.check_id, with_for_update=True) if version else None
        if version is None or check is None or check.status is not CheckStatus.ACTIVE:  # Changed meanwhile.
            progress.total_checks -= 1
            return
        run = _run(operation.id, check, version, result)
        session.add(run)
        session.flush()
        if check.version == version.number:
            check.last_result, check.last_scanned = result.status, run.created
        progress.checks_passed += result.status == "passed"
        progress.checks_failed += result.status == "failed"
        progress.checks_in_error += result.status == "error"
        resolving = operation.options["auto_resolve_passed_anomalies"]
        for anomaly in _opened_or_resolved(session, check, run, result, resolving=resolving):
            session.add(AnomalyEvent(anomaly_id=anomaly.id, operation_id=operation.id, status=anomaly.status))
            sends += announce_anomaly(attempt.server, session, anomaly)
            progress.anomalies_opened += anomaly.status in OPEN
            progress.anomalies_resolved += anomaly.status not in OPEN


def _run(operation_id: int, check: Check, version: CheckVersion, result: CheckResult) -> CheckRun:
    return CheckRun(
        operation_id=operation_id,
        datastore_id=check.datastore_id,
        check_id=check.id,
        version=version,
        status=result.status,
        error=result.error,
        notices=result.notices,
        records=result.records,
        anomalies=len(result.anomalies),
        anomalous_records=sum(found.anomalous_records_count for found in result.anomalies),
        details=_capped(result.details),
    )


def _capped(details: dict[str, Any]) -> dict[str, Any]:
    partitions = details.get("partitions", [])
    if len(partitions) <= MOST_PARTITIONS:
        return details
    kept = sorted(range(len(partitions)), key=lambda at: (partitions[at]["passed"], -at))[:MOST_PARTITIONS]
    return details | {
        "partitions": [partitions[at] for at in sorted(kept)],
        "partitions_in_all": len(partitions),
    }


def _opened_or_resolved(
    session: Session, check: Check, run: CheckRun, result: CheckResult, *, resolving: bool
) -> Iterator[Anomaly]:
    if result.status == "error":
        return
    again = Anomaly.identity.in_([found.identity for found in result.anomalies]) & Anomaly.status.in_(TRACKED)
    query = sa.select(Anomaly).where(Anomaly.check_id == check.id, again | Anomaly.status.in_(OPEN))
    known = {
        anomaly.identity: anomaly for anomaly in session.scalars(query.order_by(Anomaly.id).with_for_update())
    }
    for found in result.anomalies:
        anomaly = known.pop(found.identity, None) or _new(session, check, found)
        opened = anomaly.status not in OPEN
        if opened:
            anomaly.status = AnomalyStatus.ACTIVE
        _describe(session, anomaly, run, found, Layout.of(result, found))
        if opened:
            yield anomaly
    # A partition or row that has no anomaly of its own this time may still be failing, inside the roll-up
    # or the one anomaly of the whole container.
    if resolving and not any(found.rollup or not found.identity for found in result.anomalies):
        for anomaly in known.values():
            anomaly.status = AnomalyStatus.RESOLVED
            yield anomaly


def _new(session: Session, check: Check, found: rules.Anomaly) -> Anomaly:
    assignee = (
        session.get(User, check.default_anomaly_assignee_id) if check.default_anomaly_assignee_id else None
    )
    return Anomaly(
        datastore_id=check.datastore_id,
        container=check.container,
        check_id=check.id,
        identity=found.identity,
        times_seen=0,
        tags=list(check.tags),
        assignees=[assignee] if assignee else [],
    )


def _describe(
    session: Session, anomaly: Anomaly, run: CheckRun, found: rules.Anomaly, layout: Layout
) -> None:
    finding = {key: getattr(found, key) for key in _FINDING}
    values = {key: getattr(found, key) for key in ("type", "message", "anomalous_records_count")} | {
        "version": run.version,
        "run_id": run.id,
        "finding": finding | {"layout": layout.model_dump()},
        "reveals_values": found.summary_has_values,
        "source_records_count": len(found.source_records),
        "last_seen": now(),
        "times_seen": anomaly.times_seen + 1,
    }
    assign(anomaly, values)
    session.add(anomaly)
    session.flush()
    session.execute(sa.delete(SourceRecord).filter_by(anomaly_id=anomaly.id))
    rows = [
        stored_form(source_record, layout) | {"anomaly_id": anomaly.id, "position": position}
        for position, source_record in enumerate(found.source_records)
    ]
    if rows:
        session.execute(sa.insert(SourceRecord), rows)
