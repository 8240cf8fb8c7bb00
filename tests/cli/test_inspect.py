import json
import sqlite3
from contextlib import closing

EXPORT = "Orders\n\nid;price;day\n1;1.234,5;31.01.2026\n2;;01.02.2026\n"


def test_it_shows_the_fields_the_first_rows_and_every_guess(cli, write):
    result = cli("inspect", write("a.csv", EXPORT))
    lines = [line.split() for line in result.stdout.splitlines()]
    assert result.exit_code == 0
    assert ["price", "decimal", "1234.5", "NULL"] in lines
    assert ["day", "date", "2026-01-31", "2026-02-01"] in lines
    for option in ("--delimiter", "--header-row", "--decimal-mark", "--date-format"):
        assert option in result.stdout


def test_it_lists_partitions_as_json(cli, write):
    write("t/day=1/a.csv", "id\n1\n2\n")
    write("t/day=2/a.csv", "")
    seen = json.loads(cli("inspect", "t", "--format", "json", "--limit", 1).stdout)
    assert (seen["format"], seen["rows"], seen["partition_fields"]) == ("csv", 2, ["day"])
    assert seen["partitions"] == [{"name": "day=1/a.csv", "rows": 2}, {"name": "day=2/a.csv", "rows": 0}]
    assert seen["first_rows"] == [{"id": 1, "day": 1}]
    assert "day=2/a.csv  0 rows" in cli("inspect", "t").stdout


def test_it_shows_the_declared_key_of_a_table(cli):
    with closing(sqlite3.connect("shop.sqlite")) as database:
        database.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a')"
        )
    seen = json.loads(cli("inspect", "shop.sqlite#t", "--format", "json").stdout)
    assert (seen["key"], seen["first_rows"]) == (["id"], [{"id": 1, "v": "a"}])


def test_it_takes_the_settings_and_standard_input(cli):
    result = cli("inspect", "-", "--header-row", 0, "--delimiter", "space", "--format", "json", input="1 a\n")
    assert json.loads(result.stdout)["first_rows"] == [{"column1": 1, "column2": "a"}]


def test_a_file_that_cannot_be_read_exits_2(cli):
    result = cli("inspect", "-", input="a,b\n1\n")
    assert result.exit_code == 2
    assert "standard input, line 2" in result.stderr
