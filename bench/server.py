"""The server under load: list pages on a large store, and the API's answers while a large scan runs.

python -m bench.server [--scale 1] [--postgresql]
"""

import argparse
import contextlib
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from bench.replicas import KEY, replica
from samewise.server.store.anomalies import Anomaly, AnomalyStatus
from samewise.server.store.checks import Check, CheckVersion
from samewise.server.work.worker import working
from tests.server.site import Api, Datastore, Installation, Site, in_process
from tests.servers import PostgreSQL

DATASTORES = 4
ROUNDS = 60


def fill(site: Site, checks: int, anomalies: int) -> Api:
    """Copies of really scanned checks and anomalies, a fifth of them open. Returns a Member who sees them all."""
    stores = [site.files() for _ in range(DATASTORES)]
    for store in stores:
        store.diff(tags=["replicas"])
        store.scan()
    with site.server.session.begin() as session:

        def copies(table: type, count: int) -> Iterator[tuple[int, dict]]:
            rows = session.execute(sa.select(table.__table__).order_by(table.id)).mappings().all()
            return ((at + 1, {**rows[at % DATASTORES], "id": at + 1}) for at in range(DATASTORES, count))

        statuses = [AnomalyStatus.ACTIVE, *[AnomalyStatus.RESOLVED] * 4]
        session.execute(sa.insert(Check), [row | {"uid": str(n)} for n, row in copies(Check, checks)])
        session.execute(
            sa.insert(CheckVersion), [row | {"check_id": n} for n, row in copies(CheckVersion, checks)]
        )
        found = [
            row
            | {"check_id": (check := (n - 1) % checks + 1), "version_id": check, "identity": str(n)}
            | {"status": statuses[n % 5] if anomalies > 100 else AnomalyStatus.ACTIVE}
            for n, row in copies(Anomaly, anomalies)
        ]
        session.execute(sa.insert(Anomaly), found)
    if site.server.database.dialect.name == "postgresql":  # As autovacuum would have by then.
        with site.server.database.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    return site.user(Viewer=stores)


def timed(reader: Api, path: str) -> float:
    started = time.perf_counter()
    response = reader.request("GET", path)
    response.raise_for_status()
    return (time.perf_counter() - started) * 1000


def queries(site: Site, reader: Api, path: str) -> int:
    seen = []

    def note(*event: object) -> None:
        seen.append(event)

    sa.event.listen(site.server.database, "before_cursor_execute", note)
    assert len(reader.items(path)) >= 25, "Both stores must fill the page alike."
    sa.event.remove(site.server.database, "before_cursor_execute", note)
    return len(seen)


def lists(folder: Path, stores: list[dict]) -> None:
    with contextlib.ExitStack() as stack:
        sides = []
        for name, counts, settings in zip(
            ("small", "large"), ((100, 100), (10_000, 100_000)), stores, strict=True
        ):
            site = stack.enter_context(in_process(folder / name, worker=False, **settings))
            with working(site.server):
                sides.append((site, fill(site, *counts)))
        print(
            "\n| List page | Queries, small | Queries, large | ms, small | ms, large | Ratio |"
            "\n|---|--:|--:|--:|--:|--:|"
        )
        for path in (
            "/quality-checks?size=50",
            "/quality-checks?datastore=1&size=25",
            "/anomalies?size=50",
            "/anomalies?archived=include&size=50",
            "/anomalies?datastore=1&size=25",
        ):
            counted = [queries(site, reader, path) for site, reader in sides]
            turns = [[timed(reader, path) for _, reader in sides] for _ in range(ROUNDS)]
            small, large = (statistics.median(times) for times in zip(*turns, strict=True))
            print(
                f"| `{path}` | {counted[0]} | {counted[1]} | {small:.1f} | {large:.1f} | {large / small:.2f} |"
            )


def during_a_scan(folder: Path, scale: float, settings: dict) -> None:
    copy, due = replica("percent", scale)
    with Installation(folder, **settings) as installation:
        site = installation.serve()
        data = folder / "tables"
        data.mkdir()
        for name, path in {"lineitem": copy.with_name("lineitem.parquet"), "copy": copy}.items():
            shutil.copy(path, data / f"{name}.parquet")
        store = Datastore(site, {"type": "file", "uri": data.as_uri()})
        store.diff(container="lineitem", ref_container="copy", properties={"id_field_names": KEY})
        path = "/quality-checks"
        idle = [timed(site.admin, path) for _ in range(200)]
        started, operation, busy = time.perf_counter(), store.start("scan"), []
        while not (seen := site.admin.get(f"/operations/{operation}"))["end_time"]:
            busy.append(timed(site.admin, path))
            time.sleep(0.05)
        seconds = time.perf_counter() - started
        if [each["anomalous_records_count"] for each in store.anomalies()] != [sum(due.values())]:
            raise SystemExit(f"Wrong answer: {seen}")
    print(f"\nThe scan of {seen['status']['records_processed']:,} rows took {seconds:.1f} s.")
    print("\n| A list page | Requests | Median ms | Slowest ms |\n|---|--:|--:|--:|")
    for name, times in {"Idle": idle, "During the scan": busy}.items():
        print(f"| {name} | {len(times)} | {statistics.median(times):.1f} | {max(times):.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of TPC-H lineitem: 1 is 6 million rows")
    parser.add_argument("--postgresql", action="store_true", help="keep the stores in PostgreSQL, not SQLite")
    arguments = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgresql = arguments.postgresql and stack.enter_context(PostgreSQL())
        stores = [{"database_url": postgresql.create_database().url} if postgresql else {} for _ in range(3)]
        lists(folder, stores[:2])
        during_a_scan(folder, arguments.scale, stores[2])


if __name__ == "__main__":
    main()
