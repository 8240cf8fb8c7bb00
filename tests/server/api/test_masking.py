"""A masked value never reaches the store."""


def test_stored_source_records_hold_no_masked_value(sqlite_site):
    left, right = (f"id,ssn,city\n1,secret-{side},{city}\n" for side, city in (("a", "Lima"), ("b", "Cali")))
    store = sqlite_site.files({"NATION.csv": left, "BACKUP.csv": right})
    store.diff(properties={"masked_field_names": ["ssn"]})
    store.scan()
    [anomaly] = store.anomalies()
    [record] = sqlite_site.admin.items(f"/anomalies/{anomaly['id']}/source-record")
    assert (record["changed_fields"], record["right"]) == (["ssn", "city"], {"ssn": "***", "city": "Cali"})
    assert "secret-" not in f"{anomaly}{record}"
