"""A masked value is compared, and appears in no output."""

import traceback

import duckdb
import pytest

import samewise
from samewise.differ.mask import Mask

LEFT = "id,ssn,pay,city\n1,secret-a,71001,Lima\n2,secret-b,71002,Quito\n3,secret-c,71003,Cusco\n"
RIGHT = "id,ssn,pay,city\n1,secret-x,71009,Lima\n2,,71002,Sucre\n4,secret-d,71004,Cali\n"
SECRETS = ("secret-", "7100")


@pytest.fixture
def people(csv_folder):
    return csv_folder("a", people=LEFT) / "people.csv", csv_folder("b", people=RIGHT) / "people.csv"


def leaks(text, secrets=SECRETS):
    return [secret for secret in secrets if secret in text]


def test_masked_fields_are_still_compared(people):
    plain, masked = (samewise.diff(*people, key="id", mask=mask) for mask in (None, ["SSN", "pay"]))
    assert masked.changed_by_field == plain.changed_by_field == {"ssn": 2, "pay": 1, "city": 1}
    assert masked.sample[1].right == {"ssn": "***", "pay": "***", "city": "Sucre"}
    assert masked.rows().column("right_ssn").to_pylist() == ["***", "***", None, "***"]


@pytest.mark.parametrize(
    ("output_format", "rows", "sides", "key"),
    [
        ("text", "rows.csv", ["a/people.csv", "b/people.csv"], ["--key", "id"]),
        ("json", "rows.parquet", ["a/people.csv", "b/people.csv"], ["--key", "ssn"]),
        ("markdown", "rows.jsonl", ["a/people.csv", "b/people.csv"], ["--passthrough", "pay"]),
        ("json", "rows.{table}.csv", ["a#*", "b"], ["--key", "id"]),
    ],
)
def test_no_output_holds_a_masked_value(cli, people, tmp_path, output_format, rows, sides, key):
    def outputs(*masking):
        options = [
            "--format",
            output_format,
            "--rows",
            rows,
            "--report",
            "page.html",
            "--explain",
            "--verbose",
        ]
        done = cli("diff", *sides, *key, *options, "--where=pay <> 71005", *masking)
        assert done.exit_code == 1
        written = duckdb.sql(f"FROM '{tmp_path / rows.format(table='people')}'").fetchall()
        return [done.output, (tmp_path / "page.html").read_text(), str(written)]

    assert all(map(leaks, outputs()))
    assert not any(map(leaks, outputs("--mask", "ssn,pay")))
    assert not any(leaks(text, (*SECRETS, "Quito", "Cali")) for text in outputs("--redact"))


@pytest.mark.parametrize("name", ["ssn", "tax_id"])
def test_a_renamed_field_is_masked_by_either_name(people, name):
    people[1].write_text(RIGHT.replace("ssn", "tax_id"))
    result = samewise.diff(*people, key="id", field_map={"ssn": "tax_id"}, mask=[name, "pay"])
    assert not leaks(f"{result.to_dict()}{result.rows().to_pylist()}")


def test_a_misspelt_name_is_refused_since_it_would_hide_nothing(people):
    with pytest.raises(samewise.SamewiseError, match="Did you mean 'ssn'"):
        samewise.diff(*people, mask="ssnn")


def traceback_of(*sides, **options):
    with pytest.raises(samewise.SamewiseError) as raised:
        samewise.diff(*sides, **options)
    return "".join(traceback.format_exception(raised.value))


def test_an_engine_s_error_does_not_quote_a_masked_value(people):
    failing = {"where": "CAST(ssn AS INT) > 0"}
    assert leaks(traceback_of(*people, **failing))
    assert not leaks(traceback_of(*people, **failing, mask="ssn"))


def test_a_database_s_error_does_not_quote_a_masked_value(postgresql, people):
    postgresql.execute(
        "CREATE TABLE staff AS SELECT 1 AS id, 'secret-a' AS ssn; "
        "CREATE VIEW people AS SELECT id, CAST(ssn AS int) AS ssn FROM staff"
    )
    sides = f"{postgresql.url}#people", people[1]
    assert leaks(traceback_of(*sides))
    assert not leaks(traceback_of(*sides, mask="ssn"))


@pytest.mark.parametrize("last_line", ["9,secret-z,71000,Lima,one,too,many\n", '9,"secret-z,71000,Lima\n'])
def test_a_malformed_line_is_not_quoted(people, last_line):
    people[0].write_text(LEFT + "5,secret-e,71005,Lima\n" * 3000 + last_line)
    assert not leaks(traceback_of(*people, mask="ssn"))


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("ssn IN ('a''b', 'c') AND n2 > 1.5e3", "ssn IN (***, ***) AND n2 > ***"),
        ('"SSN" = $$a$$ -- b', '"SSN" = *** ***'),
        ("ssn_checked = 'yes'", "ssn_checked = 'yes'"),
    ],
)
def test_a_filter_on_a_masked_field_loses_its_constants(sql, shown):
    assert Mask(("ssn",)).sql(sql) == shown


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("'born' holds \"O'Brien\" on line 7.", "'born' holds *** on line 7."),
        (
            "In 2026.csv, born has 03/04/1990, which isn't clear.",
            "In 2026.csv, born has ***, which isn't clear.",
        ),
        ("It stops at 'unclosed", "It stops at ***"),
    ],
)
def test_a_message_keeps_names_and_places_but_no_value(message, shown):
    assert Mask(("born",), harmless=("born", "2026.csv")).message(message, figures=True) == shown


@pytest.mark.parametrize("masking", [["--mask", "ssn"], ["--redact"]])
@pytest.mark.parametrize(("content", "exit_code"), [("id\n1\n", 1), ("id,n\n1,2\n1,2,3\n", 2)])
def test_a_folder_named_after_a_masked_value_is_not_shown(cli, tmp_path, masking, content, exit_code):
    for path, text in {
        "a/ssn=one": "id,n\n1,2\n",
        "b/ssn=one": "id,n\n1,2\n",
        "b/ssn=top secret": content,
    }.items():
        (tmp_path / path).mkdir(parents=True)
        (tmp_path / path / "part.csv").write_text(text)
    done = cli("diff", "a", "b", *masking)
    assert done.exit_code == exit_code
    assert "ssn=***/part.csv" in done.output
    assert "secret" not in done.output
