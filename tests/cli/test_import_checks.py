import json

import pytest

from samewise.scanner.check_file import read_check_file

DIFF = """rule_type: dataDiff
description: backup matches
container: NATION
fields: [name]
coverage: null
filter: null
anomaly_message_field: null
properties: {id_field_names: [id], ref_container_name: COPY, ref_datastore_name: backup, numeric_comparator: null}
tags: [critical]
status: Active
additional_metadata: {_qualytics_check_uid: nation__datadiff__name, jira: D-1}
"""


@pytest.fixture
def write(tmp_path):
    def write_all(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write_all


def test_exported_checks_become_a_file_that_scans(cli, write):
    write(
        {
            "out/nation/datadiff__name.yaml": DIFF,
            "a/NATION.csv": "id,name\n1,x\n",
            "b/COPY.csv": "id,name\n1,y\n",
        }
    )
    done = cli("import", "out", "--datastore", "prod", "--location", "prod=a", "--location", "backup=b")
    assert (done.exit_code, done.stdout) == (0, "Wrote 1 check to samewise.yaml.\n")
    [result] = json.loads(cli("scan", "--format", "json").stdout)["checks"]
    assert (result["status"], result["tags"], result["description"]) == (
        "failed",
        ["critical"],
        "backup matches",
    )


def test_what_cannot_be_carried_over_is_listed_and_no_check_changes_its_meaning(cli, write, tmp_path):
    write(
        {
            "out/ok.yaml": DIFF + "owner_id: 4\n",
            "out/rule.yaml": "rule_type: entityResolution\ncontainer: T",
            "out/property.yaml": DIFF.replace("numeric_comparator: null", "fuzzy: 1"),
            "out/by_id.yaml": DIFF.replace("ref_container_name: COPY", "ref_container_id: 7"),
            "out/broken.yaml": "a: [",
            "out/containers/t/_container.yaml": "name: t",
            "out/list.yml": "- 3",
        }
    )
    done = cli("import", "out")
    written = read_check_file(tmp_path / "samewise.yaml")
    assert len(written.valid_checks()) == 1
    for words in (
        "owner_id",
        "entityResolution",
        "fuzzy",
        "by id",
        "broken.yaml:1",
        "Computed",
        "list.yml[1]",
    ):
        assert words in done.stdout and words in written.document.text
    assert done.stdout.endswith("set: SOURCE_LOCATION, BACKUP_LOCATION\n")


def test_a_config_export_gives_the_locations_and_no_password(cli, write, tmp_path):
    write(
        {
            "out/connections/pg.yaml": "{name: pg, type: postgresql, host: db, port: 5433, "
            "username: a b, password: hush}",
            "out/connections/files.yaml": "{name: files, type: file, uri: 'file:///my%20data'}",
            "out/datastores/shop/_datastore.yaml": "{name: Shop, connection_name: pg, database: shop, schema: live}",
            "out/datastores/backup/_datastore.yaml": "{name: backup, connection_name: files}",
            "out/datastores/shop/checks/nation/datadiff.yaml": DIFF,
        }
    )
    cli("import", "out")
    assert {
        name: each.location for name, each in read_check_file(tmp_path / "samewise.yaml").datastores.items()
    } == {
        "Shop": "postgresql://a%20b:${PG_PASSWORD}@db:5433/shop#live",
        "backup": "/my data",
    }


def test_it_overwrites_nothing_unasked_and_writes_no_empty_file(cli, write, tmp_path):
    write({"out/a.yaml": DIFF, "samewise.yaml": "mine", "empty/notes.txt": ""})
    for words, reason in [
        (["out"], "already exists"),
        (["empty", "--force"], "No check in empty"),
        (["out", "--force", "--location", "bakup=b"], "Did you mean 'backup'?"),
    ]:
        done = cli("import", *words)
        assert (done.exit_code, reason in done.stderr, (tmp_path / "samewise.yaml").read_text()) == (
            2,
            True,
            "mine",
        )
    assert cli("import", "out", "--force").exit_code == 0
