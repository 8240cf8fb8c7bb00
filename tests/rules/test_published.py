"""The reference page, the JSON Schema and the manual's examples say what the code does."""

import importlib.metadata
import json
import re
import sys
import types
from pathlib import Path

import jsonschema
import pytest

from samewise.rules import all_rules, registry
from samewise.scanner.check_file import parse_check_file
from samewise.scanner.yaml_tree import Document
from tests.conformance.rule_cases import CASES
from tests.rules.published import DOCS, published


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def validator():
    schema = json.loads((DOCS / "samewise.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def test_the_published_files_are_current():
    stale = [path.name for path, text in published().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "Run: python -m tests.rules.published"


def test_the_command_prints_the_published_schema(cli, validator):
    assert json.loads(cli("schema").stdout) == validator.schema


def test_the_schema_accepts_what_the_models_accept(cli, validator):
    cli("init")
    validator.validate(Document(Path("samewise.yaml").read_text(), "").value)
    one_of_each = {case.rule: case.properties for case in CASES}
    validator.validate(
        {
            "checks": [
                {"rule_type": rule, "container": "t", "fields": None, "properties": given}
                for rule, given in one_of_each.items()
            ]
        }
    )


@pytest.mark.parametrize(
    "check",
    [
        {"rule": "notNul"},
        {"rule": "notNull", "feilds": []},
        {"rule": "minValue", "properties": {"valeu": 1}},
        {"rule": "isReplicaOf", "properties": {"ref_container_name": "b", "ref_filter": "true"}},
        {},
    ],
)
def test_the_schema_refuses_mistakes(validator, check):
    assert not validator.is_valid({"checks": [{"container": "t", **check}]})


def test_the_examples_in_the_manual_are_valid(validator):
    examples = blocks("checks.md", "yaml")
    assert len(examples) >= 3
    for text in examples:
        text = text if "datastores:" in text else "datastores: {shop: .}\n" + text
        parse_check_file(text).valid_checks()
        validator.validate(Document(text, "").value)


@pytest.fixture
def installed(monkeypatch):
    """The rules of the how-to, as if their package were installed beside one that is broken."""
    module = types.ModuleType("shop_rules")
    monkeypatch.setitem(sys.modules, "shop_rules", module)
    exec("\n".join(blocks("adding-a-rule.md", "python")), vars(module))
    [settings] = blocks("adding-a-rule.md", "toml")
    assert f'"{registry.ENTRY_POINTS}"' in settings
    named = [*re.findall(r'(\w+) = "(.*)"', settings), ("torn", "no_such_package:Torn")]
    points = importlib.metadata.EntryPoints(
        importlib.metadata.EntryPoint(*each, registry.ENTRY_POINTS) for each in named
    )
    monkeypatch.setattr(registry, "entry_points", points.select)


def test_a_package_can_add_rules(installed, data):
    data.write("orders", "SELECT unnest([12, 7, NULL]) AS quantity")
    [anomaly] = data.check("multipleOf", "orders", ["quantity"], value=6).anomalies
    assert (anomaly.message, anomaly.summary) == (
        "For the field 'quantity', a record is not a multiple of 6",
        "quantity is 7",
    )
    assert [data.check("maxSpread", "orders", ["quantity"], value=most).status for most in (5, 4)] == [
        "passed",
        "failed",
    ]
    assert "greater than 0" in data.check("multipleOf", "orders", ["quantity"], value=0).error


def test_a_rule_that_does_not_load_troubles_only_its_own_checks(installed, data):
    assert {"multipleOf", "torn"} & set(all_rules()) == {"multipleOf"}
    assert "could not be loaded from no_such_package:Torn" in data.check("torn", "orders").error
