"""The example in docs/add-a-connector.md works, installed as the page says."""

import re
import sqlite3
import tomllib
from contextlib import closing

import pyarrow as pa

import samewise
from samewise.connectors.registry import open_datastore


def test_the_example_is_a_working_connector(pytestconfig, tmp_path, monkeypatch, run):
    page = (pytestconfig.rootpath / "docs" / "add-a-connector.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    ((group, entries),) = tomllib.loads(blocks["toml"])["project"]["entry-points"].items()
    (tmp_path / "samewise_acme.py").write_text(blocks["python"])
    (installed := tmp_path / "samewise_acme-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: samewise-acme\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\nacme = {entries['acme']}\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop")) as connection:
        connection.executescript(
            "CREATE TABLE t (id INTEGER, v TEXT); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')"
        )

    result = samewise.diff(
        "acme://localhost/shop#t", pa.table({"id": [1, 2], "v": ["a", "B"]}), key="id", where="id < 3"
    )
    assert (result.changed, result.removed) == (1, 0)
    assert [listed.name for listed in open_datastore("acme://localhost/shop", run).containers()] == ["t"]
