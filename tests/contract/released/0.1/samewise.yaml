# A check file of release 0.1, over the demo's data. It must never be edited.
memory_limit: 1GB
x-backup: &backup {ref_datastore_name: backup, ref_container_name: NATION_BACKUP}
datastores:
  prod: ${SAMEWISE_TEST_PROD:-./prod}
  backup:
    location: ./backup
    containers:
      NATION_BACKUP: {delimiter: ",", encoding: utf-8}
templates:
  quantity: {rule: between, properties: {min: 1, max: 50}, template_locked: true}
checks:
  - rule_type: isReplicaOf
    datastore: prod
    container: NATION
    fields: [N_NATIONKEY, N_NATIONNAME]
    coverage: null
    properties: *backup
    additional_metadata: {owner: platform}
  - rule: dataDiff
    description: No nation was lost
    datastore: prod
    container: NATION
    tags: [recovery]
    properties:
      <<: *backup
      id_field_names: [N_NATIONKEY]
      diff_change_types: [removed]
      numeric_comparator: {epsilon: 0.1, as_absolute: false}
      duration_comparator: {millis: 25}
      string_comparator: {ignore_whitespace: true}
  - rule: minPartitionSize
    datastore: prod
    container: LINEITEM
    fields: null
    filter: 1=1
    coverage: 1
    properties: {value: 1000, partition_by: [L_LOAD], expected_partitions: [P1, P2, P3, P4, P5]}
  - {template_id: quantity, datastore: prod, container: LINEITEM, fields: [L_QUANTITY]}
  - {rule: notNull, status: Draft, datastore: prod, container: NATION, fields: [N_NATIONNAME]}
