import dataclasses
import io
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from samewise import Reading


def test_a_setting_for_one_side_outranks_the_one_for_both(cli, write):
    sides = write("a.csv", "d\n01/02/2026\n"), write("b.csv", "d\n02/01/2026\n")
    assert cli("diff", *sides).exit_code == 2
    assert cli("diff", *sides, "--date-format", "%d/%m/%Y").exit_code == 1
    assert cli("diff", *sides, "--date-format", "%d/%m/%Y", "--right-date-format", "%m/%d/%Y").exit_code == 0


def test_every_setting_is_an_option_and_is_in_the_manual(cli):
    manual = (Path(__file__).parents[2] / "docs" / "files.md").read_text()
    usage = cli("diff", "--help").stdout
    for setting in dataclasses.fields(Reading):
        option = "--file-format" if setting.name == "format" else f"--{setting.name.replace('_', '-')}"
        assert option in usage
        assert f"| `{option}" in manual


def test_one_side_may_be_standard_input_in_any_format(cli, write):
    write("a.csv", "id\n1\n")
    parquet = io.BytesIO()
    pq.write_table(pa.table({"id": [1]}), parquet)
    for content in (b"id\n1\n", b'{"id": 1}', parquet.getvalue()):
        assert cli("diff", "a.csv", "-", input=content).exit_code == 0
    assert cli("diff", "-", "a.csv", input="id\n2\n").exit_code == 1
    assert "Only one side can be standard input" in cli("diff", "-", "-", input="id\n1\n").stderr
