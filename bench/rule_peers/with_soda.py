"""The checks as one Soda contract. Prints the failing rows of each."""

import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from soda_core.contracts import verify_contract_locally

location, checks = sys.argv[1], json.loads(sys.argv[2])
folder = tempfile.TemporaryDirectory()
if "://" in location:
    url = urlsplit(location)
    login = {"user": unquote(url.username), "password": unquote(url.password)}
    connection = {"host": url.hostname, "port": url.port, "database": url.path[1:], **login}
    source, dataset = {"type": "postgres", "connection": connection}, f"tpch/{url.path[1:]}/public/lineitem"
else:  # Given the file itself, Soda first copies it into memory. A view is faster.
    import duckdb

    database = f"{folder.name}/tpch.duckdb"
    with duckdb.connect(database) as views:
        views.execute(f"CREATE VIEW lineitem AS FROM '{location}'")
    source, dataset = {"type": "duckdb", "connection": {"database": database}}, "tpch/main/lineitem"

columns, others = {}, []
for at, (rule, field, given) in enumerate(checks):
    named = {"name": str(at), "qualifier": str(at)}
    valid = {
        "minValue": {"valid_min": given.get("value")},
        "maxValue": {"valid_max": given.get("value")},
        "between": {"valid_min": given.get("min"), "valid_max": given.get("max")},
        "expectedValues": {"valid_values": given.get("list")},
        "matchesPattern": {"valid_format": {"name": "pattern", "regex": given.get("pattern")}},
    }
    failing = {
        "afterDateTime": f"{field} <= DATE '{given.get('datetime')}'",
        "beforeDateTime": f"{field} >= DATE '{given.get('datetime')}'",
        "greaterThanField": f"{field} <= {given.get('field_name')}",
    }
    if rule in failing:
        others.append({"failed_rows": {**named, "expression": failing[rule]}})
    else:
        columns.setdefault(field, []).append(
            {"invalid": named | valid[rule]} if rule in valid else {"missing": named}
        )

contract = {
    "dataset": dataset,
    "columns": [{"name": n, "checks": own} for n, own in columns.items()],
    "checks": others,
}
paths = {"data_source_file_path": {"name": "tpch", **source}, "contract_file_path": contract}
for name, content in paths.items():
    Path(folder.name, name).write_text(json.dumps(content))
[result] = verify_contract_locally(
    **{name: f"{folder.name}/{name}" for name in paths}
).contract_verification_results
counts = {int(each.check.name): int(each.threshold_value) for each in result.check_results}
print(json.dumps([counts[at] for at in range(len(checks))]))
