from decimal import Decimal

import pytest

import samewise
from samewise.errors import InputError
from samewise.scanner.check_file import dump_check_file, parse_check_file
from samewise.scanner.locations import expanded

HEAD = "datastores: {data: ./data}\n"
TEMPLATES = """\
templates:
  open: {rule: between, properties: {min: 0, max: 9}, coverage: 0.5, tags: [a]}
  shut: {rule: between, properties: {min: 0, max: 9}, template_locked: true}
"""


def checks(text):
    return parse_check_file(HEAD + text).valid_checks()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("chekcs: []", "samewise.yaml:2: No key 'chekcs' in a check file. Did you mean 'checks'?"),
        (
            "checks:\n- rule: notNull\n  container: t\n  feilds: [a]",
            "samewise.yaml:5: No key 'feilds' in a check. Did you mean 'fields'?",
        ),
        (
            "checks:\n- rule: minPartitionSize\n  container: t\n  properties:\n    valeu: 1",
            "samewise.yaml:6: No key 'valeu' in the properties of minPartitionSize. Did you mean 'value'?",
        ),
        (
            "checks:\n- {rule: notnull, container: t}",
            "samewise.yaml:3: rule: No rule 'notnull' in Samewise. Did you mean 'notNull'?",
        ),
        ("checks:\n- {rule: notNull, fields: [a]}", "samewise.yaml:3: container is missing"),
        ("checks:\n- {rule: unique, rule_type: notNull}", "rule and rule_type disagree"),
        ("checks:\n- {rule: unique, container: t, fields: [a], coverage: 99}", "less than or equal to 1"),
        ("checks:\n- {rule: unique, container: t, fields: [a], status: On}", "'Active' or 'Draft'"),
        (
            "checks:\n- {rule: fieldCount, container: t, filter: a > 1, properties: {value: 1}}",
            "takes no filter",
        ),
        ("checks:\n- just words", "samewise.yaml:3: A check must be a mapping"),
        ("checks:\n- rule: notNull\n  rule: unique", "samewise.yaml:4: The key 'rule' is given twice"),
        ("checks:\n- rule: [notNull\n", "This is not valid YAML"),
        ("checks: &all [*all]", "too large or too deep"),
        ("memory_limit: lots", "samewise.yaml:2: memory_limit: 'lots' is not a size"),
        (TEMPLATES + "checks:\n- {template_id: opne}", "samewise.yaml:6: No template 'opne'"),
        (TEMPLATES + "checks:\n- {template_id: open, rule: unique}", "template decides its rule"),
        (
            TEMPLATES + "checks:\n- {template_id: shut, properties: {max: 10}}",
            "template decides its properties",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_line(text, error):
    with pytest.raises(InputError) as refusal:
        checks(text)
    assert error in str(refusal.value)


def test_an_exported_payload_is_taken_as_it_is():
    [check] = checks("""\
checks:
  - rule_type: dataDiff
    description: backup matches
    container: NATION
    fields: null
    coverage: null
    filter: null
    anomaly_message_field: null
    template_id: null
    properties: {id_field_names: null, ref_container_name: NATION_BACKUP, numeric_comparator: null}
    tags: [critical]
    status: Active
    additional_metadata: {jira: D-1, since: 2026-01-01}
""")
    assert (check.rule, check.datastore, check.fields) == ("dataDiff", "data", [])
    assert check.additional_metadata == {"jira": "D-1", "since": "2026-01-01"}


def test_yaml_neither_rounds_numbers_nor_reinterprets_text():
    [check] = checks(
        "checks: [{rule: expectedValues, container: 2024, fields: [no], properties: {list: [0870, NO, 0.1]}}]"
    )
    assert (check.container, check.fields, check.built_rule().values) == (
        "2024",
        ["no"],
        ["0870", "NO", Decimal("0.1")],
    )
    [check] = checks(
        "checks: [{rule: sum, container: t, fields: [a], properties: {value: 12345678901234567.89}}]"
    )
    assert check.built_rule().value == Decimal("12345678901234567.89")


def test_a_template_is_a_starting_point_unless_it_is_locked():
    opened, shut = checks(
        TEMPLATES + "checks:\n"
        "- {template_id: open, container: t, fields: [a], properties: {max: 5}}\n"
        "- {template_id: shut, container: t, fields: [a], filter: null}"
    )
    assert (opened.rule, opened.properties, opened.coverage, opened.tags) == (
        "between",
        {"min": 0, "max": 5},
        0.5,
        ["a"],
    )
    assert shut.properties == {"min": 0, "max": 9}


def test_anchors_can_share_settings():
    [check] = checks(
        "x-base: &base {rule: notNull, container: t, fields: [a]}\nchecks: [{<<: *base, fields: [b]}]"
    )
    assert (check.container, check.fields) == ("t", ["b"])


def test_what_is_dumped_reads_back_the_same():
    file = parse_check_file(
        HEAD + TEMPLATES + "checks:\n"
        "- {template_id: shut, container: t, fields: ['1', 'null']}\n"
        "- {rule: notNull, container: 'a: b', fields: [x], filter: \"x = '#'\", status: Draft, description: \"é\\nb\"}"
    )
    again = parse_check_file(dump_check_file({"data": "./data"}, file.valid_checks(), file.templates))
    assert (again.valid_checks(), again.templates) == (file.valid_checks(), file.templates)


def test_a_container_can_say_how_it_is_read(data, tmp_path):
    (data.path / "t.csv").write_text("day\n01/02/2026\n")
    (tmp_path / "checks.yaml").write_text("""\
datastores:
  vague: ./data
  told: {location: ./data, containers: {T: {date_format: '%d/%m/%Y'}}}
checks:
  - &check {rule: afterDateTime, datastore: vague, container: t, fields: [day], properties: {datetime: 2026-01-15}}
  - {<<: *check, datastore: told}
""")
    assert [result.status for result in samewise.scan(tmp_path / "checks.yaml").checks] == ["error", "passed"]


def test_a_wrong_reading_setting_is_refused():
    with pytest.raises(InputError, match=r"samewise.yaml:2: .*cannot be the decimal mark"):
        parse_check_file("datastores:\n  d: {location: ., containers: {t: {decimal_mark: ';'}}}")


def test_a_variable_is_escaped_only_where_it_is_a_credential(monkeypatch):
    monkeypatch.setenv("SECRET", "p@ss/#")
    monkeypatch.setenv("PLACE", "db:5432/shop")
    monkeypatch.delenv("SCHEMA", raising=False)
    location = expanded("postgresql://reader:${SECRET}@${PLACE}#${SCHEMA:-public}", "prod")
    assert location == "postgresql://reader:p%40ss%2F%23@db:5432/shop#public"
    with pytest.raises(InputError, match="'prod' needs the environment variable SCHEMA"):
        expanded("./${SCHEMA}", "prod")
