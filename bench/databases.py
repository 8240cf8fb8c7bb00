"""Database against database: TPC-H tables, all fields, beside reladiff and rowproof.

Each side is a server of its own on this machine. Every tool connects through a relay that counts the bytes.
"""

import argparse
import json
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence

from bench.database_tables import TABLES, Table, damage, load
from bench.harness import SAMEWISE, Contender, Measure, expect, peer_python, run_once
from tests.relay import Relay
from tests.servers import Database, MariaDB, PostgreSQL

PEERS = ("reladiff", "rowproof")
SAME = {"changed": 0, "removed": 0, "added": 0}
POSTGRESQL_SETTINGS = {
    "shared_buffers": "2GB",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "autovacuum": "off",
}
MARIADB_SETTINGS = {"innodb_buffer_pool_size": "2G", "innodb_log_file_size": "512M", "secure_file_priv": ""}


def _samewise(table: Table, urls: Sequence[str], counts: Mapping[str, int], strategy: str) -> Contender:
    command = [SAMEWISE, "diff", *(f"{url}#{table.name}" for url in urls), "--format", "json"]
    if strategy == "auto":
        return Contender("Samewise", command, expect(counts))
    return Contender(
        f"Samewise, --strategy {strategy}", [*command, "--strategy", strategy], expect(counts), runs=1
    )


def _reladiff(table: Table, urls: Sequence[str], counts: Mapping[str, int]) -> Contender:
    def verify(output: str) -> None:
        signs = Counter(line[0] for line in output.splitlines())
        due = {"-": counts["changed"] + counts["removed"], "+": counts["changed"] + counts["added"]}
        expect(due)(json.dumps({sign: signs[sign] for sign in due}))

    python = peer_python("reladiff", "reladiff==0.6.0", "psycopg2-binary", "mysql-connector-python")
    key = [word for name in table.key for word in ("-k", name)]
    sides = [word for url in urls for word in (url, table.name)]
    return Contender(
        "reladiff 0.6.0", [python.with_name("reladiff"), *sides, *key, "-c", "%", "-j", "2"], verify, runs=1
    )


def _rowproof(table: Table, urls: Sequence[str], counts: Mapping[str, int]) -> Contender:
    due = {
        "changed": counts["changed"],
        "missing_in_target": counts["removed"],
        "extra_in_target": counts["added"],
    }
    command = [peer_python("rowproof", "rowproof==0.1.7").with_name("rowproof"), "diff", "--output", "json"]
    return Contender(
        "rowproof 0.1.7", [*command, *(f"{url}/{table.name}" for url in urls)], expect(due), runs=1
    )


def compare(
    table: Table,
    left: Database,
    right: Database,
    counts: Mapping[str, int],
    peers: Sequence[str],
    runs: int,
    strategies: Sequence[str] = ("auto",),
) -> None:
    """Print one table of results. The peers, which take minutes, run once."""
    with Relay(left.server) as left_relay, Relay(right.server) as right_relay:
        urls = left_relay.url(left), right_relay.url(right)
        contenders = [_samewise(table, urls, counts, strategy) for strategy in strategies]
        if "reladiff" in peers:
            contenders.append(_reladiff(table, urls, counts))
        if "rowproof" in peers and right.server.scheme == "postgresql":  # It does not read MySQL.
            contenders.append(_rowproof(table, urls, counts))
        taken: dict[str, list[Measure]] = {contender.name: [] for contender in contenders}
        moved = {}
        for turn in range(runs):
            for contender in contenders:
                if turn < (contender.runs or runs):
                    left_relay.received = right_relay.received = 0
                    taken[contender.name].append(measure := run_once(contender.command))
                    contender.verify(measure.output)
                    moved[contender.name] = left_relay.received + right_relay.received

    title = f"`{table.name}`, {type(left.server).__name__} against {type(right.server).__name__}"
    print(
        f"\n| {title}, {sum(counts.values()):,} rows differ | Seconds | Times Samewise | MB moved | Peak MB | Runs |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    seconds = {name: statistics.median(measure.seconds for measure in taken[name]) for name in taken}
    for name, measures in taken.items():
        print(
            f"| {name} | {seconds[name]:.1f} | {seconds[name] / seconds['Samewise']:.1f} | {moved[name] / 1e6:,.1f} "
            f"| {max(measure.megabytes for measure in measures):,.0f} | {len(measures)} |"
        )
    answer = json.loads(taken["Samewise"][-1].output)
    share = answer["stats"]["rows_fetched"] / (answer["left"]["rows"] + answer["right"]["rows"])
    print(
        f"\nSamewise chose to {answer['stats']['strategy']}, and fetched {share:.2%} of the rows.", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=list(TABLES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    arguments = parser.parse_args()
    scale, peers, runs = arguments.scale, arguments.peers, arguments.runs
    with (
        PostgreSQL(**POSTGRESQL_SETTINGS) as first,
        PostgreSQL(**POSTGRESQL_SETTINGS) as second,
        MariaDB(**MARIADB_SETTINGS) as third,
    ):
        source, replica, migrated = (server.create_database("shop") for server in (first, second, third))
        for table in map(TABLES.__getitem__, arguments.tables):
            load(table, scale, [source, replica])
            compare(table, source, replica, SAME, peers, runs)
            compare(table, source, replica, damage(table, scale, replica), peers, runs)
            if table.name == "orders":
                load(table, scale, [migrated])
                compare(
                    table, source, migrated, damage(table, scale, migrated), peers, runs, ("auto", "stream")
                )


if __name__ == "__main__":
    main()
