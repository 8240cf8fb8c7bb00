from tests.server.site import NATION, unique


def template(site, **payload):
    new = {"rule": "minPartitionSize", "properties": {"value": 2}, "tags": ["sizes"], **payload}
    return site.admin.post("/quality-check-templates", new)["id"]


def follower(store, template_id, **payload):
    new = {"template_id": template_id, "container_id": store["NATION"], **payload}
    return f"/quality-checks/{store.site.admin.post('/quality-checks', new)['id']}"


def test_an_unlocked_template_is_only_a_starting_point(site):
    store, start = site.files(), template(site, filter="id > 0")
    path = follower(store, start, properties={"partition_by": ["name"]})
    site.admin.put(f"/quality-check-templates/{start}", {"properties": {"value": 9}})
    check = site.admin.get(path)
    assert (check["properties"], check["filter"]) == ({"value": 2, "partition_by": ["name"]}, "id > 0")
    assert site.admin.put(path, {"filter": None})["filter"] is None


def test_a_locked_templates_edits_reach_its_checks_which_cannot_depart_from_it(site):
    store, locked = site.files(), template(site, template_locked=True)
    path, archived = follower(store, locked), follower(store, locked)
    site.admin.delete(archived)
    site.admin.put(f"/quality-check-templates/{locked}", {"properties": {"value": 9}, "tags": ["other"]})
    check = site.admin.get(path)
    assert (check["properties"], check["global_tags"][0]["name"], check["version"]) == (
        {"value": 9},
        "other",
        2,
    )
    for key, value in {
        "properties": {"value": 1},
        "filter": "id > 1",
        "coverage": 0.5,
        "tags": ["mine"],
    }.items():
        assert site.admin.refusal("PUT", path, {key: value})[0] == key
        new = {"template_id": locked, "container_id": store["NATION"], key: value}
        assert site.admin.refusal("POST", "/quality-checks", new)[0] == key
    assert site.admin.put(archived, {"status": "Active"})["properties"] == {"value": 9}
    site.admin.delete(f"/quality-check-templates/{locked}", expect=409)


def test_editing_a_locked_template_needs_author_wherever_it_changes_an_active_check(site):
    mine, theirs, locked = site.files(), site.files(), template(site, template_locked=True)
    follower(mine, locked)
    other = follower(theirs, locked)
    manager, path = site.user("Manager", Author=mine, Drafter=theirs), f"/quality-check-templates/{locked}"
    manager.put(path, {"properties": {"value": 0}}, expect=403)
    assert [each["properties"] for each in (manager.get(path), *mine.checks())] == [{"value": 2}] * 2
    manager.put(path, {"description": "This reaches no check."})
    site.admin.put(other, {"status": "Draft"})
    manager.put(path, {"properties": {"value": 0}})
    assert site.admin.get(other)["properties"] == {"value": 0}


def test_locking_a_template_is_such_an_edit_too(site):
    store, start = site.files(), template(site)
    follower(store, start, properties={"value": 3})
    site.user("Manager", Drafter=store).put(
        f"/quality-check-templates/{start}", {"template_locked": True}, expect=403
    )


def test_an_edit_that_would_break_an_active_check_changes_nothing(site):
    store, locked = site.files(), template(site, template_locked=True)
    follower(store, locked)
    path = f"/quality-check-templates/{locked}"
    assert site.admin.refusal("PUT", path, {"filter": "absent = 1"})[0] == "filter"
    assert site.admin.get(path)["filter"] is None


def test_a_template_does_not_lend_its_reference_to_someone_who_may_not_read_it(site):
    store, secret = site.files(), site.files()
    lending = template(site, rule="dataDiff", properties={"ref_container_id": secret["BACKUP"]})
    outsider = site.user("Manager", Editor=store)
    shown = outsider.get(f"/quality-check-templates/{lending}")
    assert (shown["properties"], shown["reference"], shown["reference_withheld"]) == ({}, None, True)
    for route in ("/quality-checks", "/quality-checks/dry-run"):
        outsider.post(route, {"template_id": lending, "container_id": store["NATION"]}, expect=403)
    new = {"rule": "dataDiff", "properties": {"ref_container_id": secret["BACKUP"]}}
    outsider.post("/quality-check-templates", new, expect=404)


def test_a_template_may_name_a_reference_that_each_check_finds_in_its_own_datastore(site):
    stores, tag = [site.files(), site.files({"NATION.csv": NATION, "BACKUP.csv": NATION})], unique("tag")
    shared = template(
        site, rule="dataDiff", properties={"ref_container_name": "BACKUP"}, template_locked=True, tags=[tag]
    )
    for store in stores:
        assert site.admin.get(follower(store, shared))["properties"]["ref_container_id"] == store["BACKUP"]
    assert [each["id"] for each in site.admin.items("/quality-checks", template_only=True, tag=tag)] == [
        shared
    ]
