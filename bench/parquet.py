"""Parquet against Parquet: TPC-H `lineitem`, all 16 fields, beside the fastest tools of the same kind."""

import argparse
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import duckdb

from bench.harness import HOME, SAMEWISE, Contender, expect, peer_python, print_table, race, tpch
from bench.replicas import DAMAGES, KEY, replica

_PRELUDE = f"import json, sys\nleft, right = sys.argv[1:]\nkey = {KEY}\n"
_REPORT = "\nprint(json.dumps(dict(changed=changed, removed=removed, added=added)))"
_DIFFLY = """
import diffly, polars
sides = polars.scan_parquet(left), polars.scan_parquet(right)
found = diffly.compare_frames(*sides, primary_key=key, abs_tol=0, rel_tol=0)
changed, removed, added = found.num_rows_joined_unequal(), found.num_rows_left_only(), found.num_rows_right_only()
"""
_DATACOMPY = """
import datacompy, polars
found = datacompy.PolarsCompare(polars.read_parquet(left), polars.read_parquet(right), join_columns=key)
changed = len(found.intersect_rows) - found.count_matching_rows()
removed, added = len(found.df1_unq_rows), len(found.df2_unq_rows)
"""
_FULL_JOIN = """
import duckdb
duckdb.execute("SET enable_progress_bar = false")
differs = " OR ".join(f"l.{name} IS DISTINCT FROM r.{name}" for name in duckdb.read_parquet(left).columns)
((changed, removed, added),) = duckdb.execute(
    f"SELECT countif(l.l_orderkey = r.l_orderkey AND ({differs})), countif(r.l_orderkey IS NULL), "
    f"countif(l.l_orderkey IS NULL) FROM read_parquet(?) l FULL JOIN read_parquet(?) r USING ({', '.join(key)})",
    [left, right],
).fetchall()
"""
_FLOOR = """
import duckdb
for path in (left, right):
    duckdb.execute("SELECT bit_xor(hash(*COLUMNS(*))) FROM read_parquet(?)", [path]).fetchall()
"""


def _datadiffer_found(counts: Mapping[str, int]) -> Callable[[str], None]:
    def verify(output: str) -> None:
        rows = json.loads(output)["rows"]
        expect(counts)(json.dumps(rows | {"changed": rows["modified"]}))

    return verify


def contenders(left: Path, right: Path, counts: Mapping[str, int], peers: list[str]) -> list[Contender]:
    def script(name: str, python: str | Path, code: str, runs: int | None = None) -> Contender:
        return Contender(name, [python, "-c", _PRELUDE + code + _REPORT, left, right], expect(counts), runs)

    options = [left, right, "--key", ",".join(KEY), "--format", "json"]
    found = [
        Contender("Samewise", [SAMEWISE, "diff", *options], expect(counts)),
        Contender("Floor: read and hash both once", [sys.executable, "-c", _PRELUDE + _FLOOR, left, right]),
        script("A DuckDB full join, counts only", sys.executable, _FULL_JOIN),
    ]
    if "datadiffer" in peers:
        command = peer_python("datadiffer", "datadiffer==0.1.0").with_name("datadiffer")
        found.append(
            Contender(
                "datadiffer 0.1.0", [command, "diff", *options, "--no-attribution"], _datadiffer_found(counts)
            )
        )
    if "diffly" in peers:
        found.append(script("diffly 1.6.0", peer_python("diffly", "diffly==1.6.0"), _DIFFLY))
    if "datacompy" in peers:
        found.append(
            script("datacompy 1.1.0", peer_python("datacompy", "datacompy==1.1.0"), _DATACOMPY, runs=1)
        )
    return found


def start_up() -> None:
    paths = [HOME / f"tiny-{side}.parquet" for side in ("left", "right")]
    for path, name in zip(paths, ("United States", "USA"), strict=True):
        duckdb.sql(f"FROM (VALUES (1, 'Australia'), (2, '{name}')) t(id, name)").write_parquet(str(path))

    def verify(output: str) -> None:
        if not output.startswith("DIFFERENT  1 changed"):
            raise SystemExit(f"Wrong answer: {output}")

    both = [
        Contender("Samewise", [SAMEWISE, "diff", *paths, "--key", "id"], verify),
        Contender("import duckdb", [sys.executable, "-c", "import duckdb"]),
    ]
    print_table("Two tiny files", race(both, runs=11))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--damages", nargs="*", choices=DAMAGES, default=list(DAMAGES))
    parser.add_argument("--peers", nargs="*", default=["datadiffer", "diffly", "datacompy"])
    arguments = parser.parse_args()
    left = tpch("lineitem", arguments.scale)
    for damage in arguments.damages:
        right, counts = replica(damage, arguments.scale)
        measures = race(contenders(left, right, counts, arguments.peers), arguments.runs)
        print_table(f"{damage}: {sum(counts.values()):,} rows differ", measures)
    start_up()


if __name__ == "__main__":
    main()
