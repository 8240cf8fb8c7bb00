"""The files under docs/ that are made from the rules. To rewrite them: python -m tests.rules.published"""

import json
import sys
from itertools import groupby
from pathlib import Path

from samewise.fields import Kind
from samewise.rules import RowRule
from samewise.rules.catalogue.relations import Membership
from samewise.rules.registry import built_in_rules
from samewise.scanner.json_schema import check_file_schema

DOCS = Path(__file__).parents[2] / "docs"
_INTRODUCTION = """\
# Rules

<!-- Made from the rules' classes by `python -m tests.rules.published`. -->

A [check](checks.md) names one of these in `rule`, and gives its settings in `properties`. Each gives the same
answer wherever the data lives. To add a rule, see [Adding a rule](adding-a-rule.md).

A **row rule** judges each row. NULL passes, unless the rule is about NULL, and where several fields are listed
each must pass. The other rules judge the rows in scope together. Text compares by code point, whatever the
collation. [Checks](checks.md#anomalies) says which anomalies each kind raises.
"""


def reference_page():
    rules = built_in_rules().values()
    families = [
        (sys.modules[module].__doc__, list(own))
        for module, own in groupby(rules, lambda rule: rule.__module__)
    ]
    lines = [_INTRODUCTION, "| About | Rules |", "|---|---|"]
    for about, own in families:
        lines.append(
            f"| {_title(about)} | {', '.join(f'[`{rule.name}`](#{rule.name.lower()})' for rule in own)} |"
        )
    nested = {}
    for about, own in families:
        lines += ["", f"## {_title(about)}", *filter(str.strip, ["\n" + about.partition(". ")[2]])]
        for rule in own:
            schema = rule.model_json_schema()
            nested |= schema.get("$defs", {})
            lines += [
                "",
                f"### `{rule.name}`",
                "",
                " ".join(rule.__doc__.split()),
                "",
                _traits(rule),
                *_table(schema),
            ]
    lines += ["", "## Nested settings"]
    for name, schema in sorted(nested.items()):
        lines += ["", f"### {name}", *_table(schema)]
    return "\n".join(lines) + "\n"


def _title(about):
    return about.partition(". ")[0].rstrip(".")


def _traits(rule):
    kinds = f" ({', '.join(kind for kind in Kind if kind in rule.kinds)})" if rule.kinds else ""
    takes = [f"{rule.takes}{kinds}", *["`filter`"] * rule.takes_filter, *["`coverage`"] * rule.takes_coverage]
    deprecated = f" **Deprecated:** use `{rule.replaced_by}`." if rule.replaced_by else ""
    return (
        f"{'A row rule. ' * issubclass(rule, RowRule | Membership)}It takes {', '.join(takes)}.{deprecated}"
    )


def _table(schema):
    required = schema.get("required", ())
    rows = [
        f"| `{name}` | {_type(each)} | {'required' if name in required else _default(each)} | {each['description']} |"
        for name, each in sorted(schema["properties"].items(), key=lambda item: item[0] not in required)
    ]
    return ["", "| Property | Type | Default | Meaning |", "|---|---|---|---|", *rows] if rows else []


def _default(schema):
    default = schema.get("default")
    return "" if default is None else f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _type(schema):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return f"[{name}](#{name.lower()})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(_type(each) for each in choices if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if inner := schema.get("items") or schema.get("additionalProperties"):
        return f"{'list of' if 'items' in schema else 'map to'} {_type(inner)}"
    return "date or time" if schema.get("format") == "date-time" else schema["type"]


def published():
    schema = json.dumps(check_file_schema(built_in_rules()), indent=1) + "\n"
    return {DOCS / "rules.md": reference_page(), DOCS / "samewise.schema.json": schema}


if __name__ == "__main__":
    for path, text in published().items():
        path.write_text(text, encoding="utf-8")
