import json

from tests.server.site import unique


def exported(api, store):
    return api.get("/quality-checks/export", datastore=store.id)


def load(api, text, **how):
    return api.post("/quality-checks/import", {"yaml": text}, **how)


def file_for(store, value=2, locked=3):
    return f"""
datastores:
  {store.name}:
    location: ignored
    containers: {{NATION: {{null_string: none}}}}
templates:
  sizes: {{rule: maxPartitionSize, properties: {{value: {locked}}}, template_locked: true}}
checks:
  - {{rule: minPartitionSize, container: NATION, properties: {{value: {value}}}}}
  - {{rule: minPartitionSize, container: NATION, properties: {{value: 1}}, status: Draft}}
  - {{rule: dataDiff, container: NATION, properties: {{ref_container_name: BACKUP}}}}
  - {{template_id: sizes, container: BACKUP}}
"""


def test_importing_again_updates_in_place_and_leaves_other_checks_alone(site):
    store = site.files()
    store.check("minPartitionSize", "NATION", {"value": 77})
    assert load(site.admin, file_for(store)) == {"created": 4, "updated": 0, "unchanged": 0}
    assert load(site.admin, file_for(store)) == {"created": 0, "updated": 0, "unchanged": 4}
    assert load(site.admin, file_for(store, value=5, locked=6)) == {
        "created": 0,
        "updated": 2,
        "unchanged": 2,
    }
    assert [each["properties"].get("value") for each in store.checks()] == [77, 5, 1, None, 6]
    assert site.admin.get(f"/containers/{store['NATION']}")["reading"] == {"null_string": "none"}
    assert load(site.admin, exported(site.admin, store)) == {"created": 0, "updated": 0, "unchanged": 5}


def test_the_export_is_a_file_that_the_command_line_scans_to_the_same_result(sqlite_site, cli, tmp_path):
    store = sqlite_site.files()
    store.diff(sqlite_site.files(), fields=["name"])
    store.scan()
    (tmp_path / "samewise.yaml").write_text(exported(sqlite_site.admin, store))
    [found] = json.loads(cli("scan", "--format", "json").stdout)["checks"][0]["anomalies"]
    [stored] = store.anomalies()
    del found["source_records"]
    assert found == {key: stored[key] for key in found}


def test_a_file_with_one_bad_check_imports_nothing(site):
    store = site.files()
    bad = file_for(store) + "  - {rule: notNull, container: NATION, fields: [nme]}\n"
    assert "notNull on" in load(site.admin, bad, expect=422)["detail"][0]["reason"]
    assert (
        "samewise.yaml:13"
        in load(site.admin, bad.replace("fields", "feilds"), expect=422)["detail"][0]["reason"]
    )
    load(site.admin, file_for(store).replace(store.name, unique("absent")), expect=422)
    assert store.checks(archived="include") == []
    assert site.admin.get(f"/containers/{store['NATION']}")["reading"] == {}


def test_an_export_holds_no_password_and_shows_connections_only_to_managers(site, postgresql):
    postgresql.execute("CREATE TABLE orders (id int)")
    store = site.database(postgresql, "public")
    store.check("notNull", "orders", fields=["id"])
    text = exported(site.admin, store)
    assert (
        f":${{{store.name.upper()}_PASSWORD}}@127.0.0.1:{postgresql.server.port}/{postgresql.name}#public"
        in text
    )
    assert f"${{{store.name.upper()}_LOCATION}}" in exported(site.user(Editor=store), store)
