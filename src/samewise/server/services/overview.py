"""What is failing now, and how that has gone lately."""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta

import sqlalchemy as sa

from samewise.server.services.caller import Caller
from samewise.server.services.shapes import Named, View
from samewise.server.store.anomalies import OPEN, Anomaly
from samewise.server.store.catalog import Datastore
from samewise.server.store.checks import Check, CheckStatus
from samewise.server.store.columns import now
from samewise.server.store.operations import CheckRun, Operation, State

TREND_DAYS = 30


class Tally(View):
    passed: int
    failed: int
    error: int


class Standing(Tally):
    """A datastore's Active checks, by their last result."""

    datastore: Named
    not_scanned: int
    open_anomalies: int
    last_scan: datetime | None
    last_sync: datetime | None


class Day(Tally):
    """The results of all the checks run on a day, in UTC."""

    day: date


class Overview(View):
    datastores: list[Standing]
    """The worst first."""
    trend: list[Day]


def overview(caller: Caller) -> Overview:
    return Overview(datastores=standings(caller), trend=trend(caller))


def standings(caller: Caller) -> list[Standing]:
    session = caller.session
    active = sa.select(Check.datastore_id, Check.last_result, sa.func.count()).filter_by(
        status=CheckStatus.ACTIVE
    )
    rows = session.execute(active.group_by(Check.datastore_id, Check.last_result))
    results = Counter({(datastore_id, result): count for datastore_id, result, count in rows})
    open_ones = sa.select(Anomaly.datastore_id, sa.func.count()).where(Anomaly.status.in_(OPEN))
    anomalies = Counter(dict(session.execute(open_ones.group_by(Anomaly.datastore_id)).all()))
    ended = sa.select(Operation.datastore_id, sa.func.max(Operation.end_time)).where(
        Operation.type == "scan", Operation.state != State.ABORTED
    )
    scans = dict(session.execute(ended.group_by(Operation.datastore_id)).all())
    found = [
        Standing(
            datastore=Named.model_validate(datastore),
            not_scanned=results[datastore.id, None],
            open_anomalies=anomalies[datastore.id],
            last_scan=scans.get(datastore.id),
            last_sync=datastore.synced,
            **{result: results[datastore.id, result] for result in Tally.model_fields},
        )
        for datastore in session.scalars(sa.select(Datastore).where(caller.knows(Datastore.id)))
    ]
    return sorted(
        found, key=lambda each: (-each.failed - each.error, -each.open_anomalies, each.datastore.name)
    )


def trend(caller: Caller) -> list[Day]:
    days = [now().date() - timedelta(days=back) for back in reversed(range(TREND_DAYS))]
    run_day = sa.func.date(CheckRun.created, type_=sa.Date)
    recent = sa.select(run_day, CheckRun.status, sa.func.count()).where(
        caller.knows(CheckRun.datastore_id), CheckRun.created >= datetime.combine(days[0], time.min, UTC)
    )
    rows = caller.session.execute(recent.group_by(run_day, CheckRun.status))
    counts = Counter({(day, status): count for day, status, count in rows})
    return [Day(day=day, **{result: counts[day, result] for result in Tally.model_fields}) for day in days]
