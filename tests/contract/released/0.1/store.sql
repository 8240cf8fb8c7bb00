BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE anomalies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	datastore_id INTEGER NOT NULL,
	container_id INTEGER NOT NULL,
	check_id INTEGER NOT NULL,
	version_id INTEGER NOT NULL,
	run_id INTEGER,
	identity TEXT NOT NULL,
	type TEXT NOT NULL,
	status VARCHAR(20) NOT NULL,
	message TEXT NOT NULL,
	finding JSON NOT NULL,
	reveals_values BOOLEAN NOT NULL,
	anomalous_records_count INTEGER NOT NULL,
	source_records_count INTEGER NOT NULL,
	description TEXT,
	last_seen DATETIME NOT NULL,
	times_seen INTEGER NOT NULL,
	CONSTRAINT fk_anomalies_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomalies_container_id FOREIGN KEY(container_id) REFERENCES containers (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomalies_check_id FOREIGN KEY(check_id) REFERENCES checks (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomalies_version_id FOREIGN KEY(version_id) REFERENCES check_versions (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomalies_run_id FOREIGN KEY(run_id) REFERENCES check_runs (id) ON DELETE SET NULL
);
INSERT INTO "anomalies" VALUES(1,'2026-12-25 07:10:10.378956',1,2,1,2,1,'','shape','Acknowledged','For id, name, note, the referred fields do not replicate the targeted fields','{"summary": "There is 1 record that differs between BACKUP (3 records) and NATION (3 records) in backup", "partition": null, "partition_size": null, "findings": null, "unexplained": 0, "layout": {"comparison": true, "key": ["id"], "fields": ["name", "note"], "passthrough": [], "added": 0, "removed": 0, "changed": 1, "changed_by_field": {"name": 1}}}',0,1,1,NULL,'2026-12-25 07:10:10.375254',1);
INSERT INTO "anomalies" VALUES(2,'2026-12-25 07:10:10.414120',1,2,2,3,2,'873a228ebbfb14d5624fb92cee65bcc2','shape','Active','In NATION, fewer than 5 records were loaded.','{"summary": "Partition NATION.csv has 3 records", "partition": "NATION.csv", "partition_size": 3, "findings": null, "unexplained": 0, "layout": {"comparison": false, "key": [], "fields": [], "passthrough": [], "added": 0, "removed": 0, "changed": 0, "changed_by_field": {}}}',1,3,0,NULL,'2026-12-25 07:10:10.413065',1);
CREATE TABLE anomaly_assignees (
	anomaly_id INTEGER NOT NULL,
	user_id INTEGER NOT NULL,
	CONSTRAINT pk_anomaly_assignees PRIMARY KEY (anomaly_id, user_id),
	CONSTRAINT fk_anomaly_assignees_anomaly_id FOREIGN KEY(anomaly_id) REFERENCES anomalies (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomaly_assignees_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE
);
INSERT INTO "anomaly_assignees" VALUES(1,2);
CREATE TABLE anomaly_events (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	anomaly_id INTEGER NOT NULL,
	user_name TEXT,
	operation_id INTEGER,
	status VARCHAR(20),
	comment TEXT,
	CONSTRAINT fk_anomaly_events_anomaly_id FOREIGN KEY(anomaly_id) REFERENCES anomalies (id) ON DELETE CASCADE
);
INSERT INTO "anomaly_events" VALUES(1,'2026-12-25 07:10:10.390901',1,NULL,2,'Active',NULL);
INSERT INTO "anomaly_events" VALUES(2,'2026-12-25 07:10:10.416270',2,NULL,2,'Active',NULL);
INSERT INTO "anomaly_events" VALUES(3,'2026-12-25 07:10:10.561162',1,'admin',NULL,'Acknowledged',NULL);
INSERT INTO "anomaly_events" VALUES(4,'2026-12-25 07:10:10.590337',1,'admin',NULL,NULL,'Renamed upstream');
CREATE TABLE anomaly_tags (
	anomaly_id INTEGER NOT NULL,
	tag_id INTEGER NOT NULL,
	CONSTRAINT pk_anomaly_tags PRIMARY KEY (anomaly_id, tag_id),
	CONSTRAINT fk_anomaly_tags_anomaly_id FOREIGN KEY(anomaly_id) REFERENCES anomalies (id) ON DELETE CASCADE,
	CONSTRAINT fk_anomaly_tags_tag_id FOREIGN KEY(tag_id) REFERENCES tags (id) ON DELETE CASCADE
);
INSERT INTO "anomaly_tags" VALUES(1,2);
CREATE TABLE audit_entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	user_name TEXT NOT NULL,
	action TEXT NOT NULL,
	subject_id INTEGER,
	details JSON NOT NULL
);
INSERT INTO "audit_entries" VALUES(1,'2026-12-25 07:10:04.335238','admin','token.create',1,'{"name": "token", "user": "admin"}');
INSERT INTO "audit_entries" VALUES(2,'2026-12-25 07:10:04.566764','admin','connection.create',1,'{"name": "store0002", "type": "file"}');
INSERT INTO "audit_entries" VALUES(3,'2026-12-25 07:10:04.598282','admin','datastore.create',1,'{"name": "store0002", "teams": []}');
INSERT INTO "audit_entries" VALUES(4,'2026-12-25 07:10:04.733714','admin','operation.run',1,'{"type": "sync", "datastore": "store0002"}');
INSERT INTO "audit_entries" VALUES(5,'2026-12-25 07:10:08.395429','admin','team.create',2,'{"name": "Platform", "permission": "Author"}');
INSERT INTO "audit_entries" VALUES(6,'2026-12-25 07:10:08.820728','admin','user.create',2,'{"name": "author", "role": "Member", "teams": ["Platform"]}');
INSERT INTO "audit_entries" VALUES(7,'2026-12-25 07:10:08.852631','admin','tag.create',1,'{"name": "cold"}');
INSERT INTO "audit_entries" VALUES(8,'2026-12-25 07:10:08.867848','admin','datastore.update',1,'{"name": "backup", "changed": ["teams", "name", "tags"], "teams": ["Platform"]}');
INSERT INTO "audit_entries" VALUES(9,'2026-12-25 07:10:08.896905','admin','connection.update',1,'{"name": "files", "changed": ["name"]}');
INSERT INTO "audit_entries" VALUES(10,'2026-12-25 07:10:08.921503','admin','connection.create',2,'{"name": "warehouse", "type": "postgresql"}');
INSERT INTO "audit_entries" VALUES(11,'2026-12-25 07:10:08.936313','admin','datastore.create',2,'{"name": "shop", "teams": []}');
INSERT INTO "audit_entries" VALUES(12,'2026-12-25 07:10:09.412778','admin','tag.create',2,'{"name": "recovery"}');
INSERT INTO "audit_entries" VALUES(13,'2026-12-25 07:10:09.432244','admin','check.create',1,'{"version": 1, "status": "Draft", "changed": []}');
INSERT INTO "audit_entries" VALUES(14,'2026-12-25 07:10:09.617461','admin','check.update',1,'{"version": 2, "status": "Active", "changed": ["status"]}');
INSERT INTO "audit_entries" VALUES(15,'2026-12-25 07:10:09.655250','admin','template.create',1,'{"rule": "minPartitionSize", "locked": true}');
INSERT INTO "audit_entries" VALUES(16,'2026-12-25 07:10:09.825432','admin','check.create',2,'{"version": 1, "status": "Active", "changed": []}');
INSERT INTO "audit_entries" VALUES(17,'2026-12-25 07:10:09.841859','admin','operation.run',2,'{"type": "scan", "datastore": "backup"}');
INSERT INTO "audit_entries" VALUES(18,'2026-12-25 07:10:10.561473','admin','anomaly.update',1,'{"changed": ["assignees", "status"], "status": "Acknowledged"}');
INSERT INTO "audit_entries" VALUES(19,'2026-12-25 07:10:10.591287','admin','anomaly.comment',1,'{}');
INSERT INTO "audit_entries" VALUES(20,'2026-12-25 07:10:10.607373','admin','schedule.create',1,'{"datastore": "backup", "type": "scan", "cron": "0 6 * * *"}');
INSERT INTO "audit_entries" VALUES(21,'2026-12-25 07:10:11.207943','admin','source_records.read',1,'{"records": 1}');
CREATE TABLE check_runs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	operation_id INTEGER NOT NULL,
	datastore_id INTEGER NOT NULL,
	check_id INTEGER NOT NULL,
	version_id INTEGER NOT NULL,
	status TEXT NOT NULL,
	error TEXT,
	notices JSON NOT NULL,
	records INTEGER,
	anomalies INTEGER NOT NULL,
	anomalous_records INTEGER NOT NULL,
	details JSON NOT NULL,
	CONSTRAINT uq_check_runs_operation_id_check_id UNIQUE (operation_id, check_id),
	CONSTRAINT fk_check_runs_operation_id FOREIGN KEY(operation_id) REFERENCES operations (id) ON DELETE CASCADE,
	CONSTRAINT fk_check_runs_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_check_runs_check_id FOREIGN KEY(check_id) REFERENCES checks (id) ON DELETE CASCADE,
	CONSTRAINT fk_check_runs_version_id FOREIGN KEY(version_id) REFERENCES check_versions (id) ON DELETE CASCADE
);
INSERT INTO "check_runs" VALUES(1,'2026-12-25 07:10:10.353468',2,1,1,2,'failed',NULL,'[]',3,1,1,'{"key": ["id"], "fields": ["name", "note"], "added": 0, "removed": 0, "changed": 1, "changed_by_field": {"name": 1}, "passthrough": [], "relaxations": []}');
INSERT INTO "check_runs" VALUES(2,'2026-12-25 07:10:10.405117',2,1,2,3,'failed',NULL,'[]',3,1,3,'{"bound": 5, "partitions": [{"name": "NATION.csv", "size": 3, "absent": false, "passed": false}]}');
CREATE TABLE check_tags (
	check_id INTEGER NOT NULL,
	tag_id INTEGER NOT NULL,
	CONSTRAINT pk_check_tags PRIMARY KEY (check_id, tag_id),
	CONSTRAINT fk_check_tags_check_id FOREIGN KEY(check_id) REFERENCES checks (id) ON DELETE CASCADE,
	CONSTRAINT fk_check_tags_tag_id FOREIGN KEY(tag_id) REFERENCES tags (id) ON DELETE CASCADE
);
INSERT INTO "check_tags" VALUES(1,2);
CREATE TABLE check_versions (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	check_id INTEGER NOT NULL,
	number INTEGER NOT NULL,
	author TEXT NOT NULL,
	ref_datastore_id INTEGER,
	definition JSON NOT NULL,
	CONSTRAINT uq_check_versions_check_id_number UNIQUE (check_id, number),
	CONSTRAINT fk_check_versions_check_id FOREIGN KEY(check_id) REFERENCES checks (id) ON DELETE CASCADE
);
INSERT INTO "check_versions" VALUES(1,'2026-12-25 07:10:09.431622',1,1,'admin',1,'{"id": 1, "rule_type": "dataDiff", "description": "The backup holds every nation", "coverage": null, "filter": null, "properties": {"id_field_names": ["id"], "ref_datastore_id": 1, "ref_container_id": 1}, "anomaly_message_field": null, "additional_metadata": {"_qualytics_check_uid": "nation__datadiff"}, "global_tags": [{"name": "recovery", "color": null}], "reference": {"datastore": {"id": 1, "name": "backup"}, "container": {"id": 1, "name": "BACKUP"}}, "reference_withheld": false, "version": 1, "status": "Draft", "datastore": {"id": 1, "name": "backup"}, "container": {"id": 2, "name": "NATION"}, "container_id": 2, "fields": [], "template_id": null, "owner_id": 1, "default_anomaly_assignee_id": null}');
INSERT INTO "check_versions" VALUES(2,'2026-12-25 07:10:09.617080',1,2,'admin',1,'{"id": 1, "rule_type": "dataDiff", "description": "The backup holds every nation", "coverage": null, "filter": null, "properties": {"id_field_names": ["id"], "ref_datastore_id": 1, "ref_container_id": 1}, "anomaly_message_field": null, "additional_metadata": {"_qualytics_check_uid": "nation__datadiff"}, "global_tags": [{"name": "recovery", "color": null}], "reference": {"datastore": {"id": 1, "name": "backup"}, "container": {"id": 1, "name": "BACKUP"}}, "reference_withheld": false, "version": 2, "status": "Active", "datastore": {"id": 1, "name": "backup"}, "container": {"id": 2, "name": "NATION"}, "container_id": 2, "fields": [], "template_id": null, "owner_id": 1, "default_anomaly_assignee_id": null}');
INSERT INTO "check_versions" VALUES(3,'2026-12-25 07:10:09.825089',2,1,'admin',NULL,'{"id": 2, "rule_type": "minPartitionSize", "description": null, "coverage": null, "filter": null, "properties": {"value": 5}, "anomaly_message_field": null, "additional_metadata": {"_qualytics_check_uid": "nation__minpartitionsize"}, "global_tags": [], "reference": null, "reference_withheld": false, "version": 1, "status": "Active", "datastore": {"id": 1, "name": "backup"}, "container": {"id": 2, "name": "NATION"}, "container_id": 2, "fields": [], "template_id": 1, "owner_id": 1, "default_anomaly_assignee_id": null}');
CREATE TABLE checks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	datastore_id INTEGER NOT NULL,
	container_id INTEGER NOT NULL,
	template_id INTEGER,
	uid TEXT NOT NULL,
	status VARCHAR(20) NOT NULL,
	fields JSON NOT NULL,
	owner_id INTEGER,
	default_anomaly_assignee_id INTEGER,
	version INTEGER NOT NULL,
	last_result TEXT,
	last_scanned DATETIME,
	rule TEXT NOT NULL,
	description TEXT,
	filter TEXT,
	coverage DOUBLE,
	properties JSON NOT NULL,
	ref_container_id INTEGER,
	anomaly_message_field TEXT,
	additional_metadata JSON NOT NULL,
	CONSTRAINT fk_checks_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_checks_container_id FOREIGN KEY(container_id) REFERENCES containers (id) ON DELETE CASCADE,
	CONSTRAINT fk_checks_template_id FOREIGN KEY(template_id) REFERENCES templates (id) ON DELETE SET NULL,
	CONSTRAINT fk_checks_owner_id FOREIGN KEY(owner_id) REFERENCES users (id) ON DELETE SET NULL,
	CONSTRAINT fk_checks_default_anomaly_assignee_id FOREIGN KEY(default_anomaly_assignee_id) REFERENCES users (id) ON DELETE SET NULL,
	CONSTRAINT fk_checks_ref_container_id FOREIGN KEY(ref_container_id) REFERENCES containers (id)
);
INSERT INTO "checks" VALUES(1,'2026-12-25 07:10:09.424201',1,2,NULL,'nation__datadiff','Active','[]',1,NULL,2,'failed','2026-12-25 07:10:10.353468','dataDiff','The backup holds every nation',NULL,NULL,'{"id_field_names": ["id"]}',1,NULL,'{}');
INSERT INTO "checks" VALUES(2,'2026-12-25 07:10:09.823744',1,2,1,'nation__minpartitionsize','Active','[]',1,NULL,1,'failed','2026-12-25 07:10:10.405117','minPartitionSize',NULL,NULL,NULL,'{"value": 5}',NULL,NULL,'{}');
CREATE TABLE connections (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	type TEXT NOT NULL,
	host TEXT,
	port INTEGER,
	username TEXT,
	uri TEXT,
	rooted BOOLEAN NOT NULL,
	parameters JSON NOT NULL,
	sealed TEXT NOT NULL,
	CONSTRAINT uq_connections_name UNIQUE (name)
);
INSERT INTO "connections" VALUES(1,'2026-12-25 07:10:04.565473','files','file',NULL,NULL,NULL,'file:///data/backup',0,'{}','gAAAAABrLhbM62LcaePiMM7VhaYylGXdhVRcw_M8DXigQj-S0Vi8WpHznA0fyGeZ7xHVPhjIDW1iQyPjVxeBgAtRsA8vG1ithA==');
INSERT INTO "connections" VALUES(2,'2026-12-25 07:10:08.920722','warehouse','postgresql','127.0.0.1',NULL,'reader',NULL,0,'{}','gAAAAABrLhbQVhqVJP74zXxTmkZMlFDJpLoRIALGKVuMk-02f40GxQDza2RzN4V6-0yFBdW3jiuJzRDBiBcTfdoH5Uz20S646-RCaNcUtlqAtyRsiI9gVRDOMfku8Go_YeEhp1jk93vp');
CREATE TABLE container_tags (
	container_id INTEGER NOT NULL,
	tag_id INTEGER NOT NULL,
	CONSTRAINT pk_container_tags PRIMARY KEY (container_id, tag_id),
	CONSTRAINT fk_container_tags_container_id FOREIGN KEY(container_id) REFERENCES containers (id) ON DELETE CASCADE,
	CONSTRAINT fk_container_tags_tag_id FOREIGN KEY(tag_id) REFERENCES tags (id) ON DELETE CASCADE
);
CREATE TABLE containers (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	datastore_id INTEGER NOT NULL,
	name TEXT NOT NULL,
	kind TEXT NOT NULL,
	missing BOOLEAN NOT NULL,
	error TEXT,
	fields JSON NOT NULL,
	reading JSON NOT NULL,
	CONSTRAINT uq_containers_datastore_id_name UNIQUE (datastore_id, name),
	CONSTRAINT fk_containers_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE
);
INSERT INTO "containers" VALUES(1,'2026-12-25 07:10:08.149599',1,'BACKUP','file',0,NULL,'[{"name": "id", "type": "untyped", "declared": "untyped"}, {"name": "name", "type": "untyped", "declared": "untyped"}, {"name": "note", "type": "untyped", "declared": "untyped"}]','{}');
INSERT INTO "containers" VALUES(2,'2026-12-25 07:10:08.149610',1,'NATION','file',0,NULL,'[{"name": "id", "type": "untyped", "declared": "untyped"}, {"name": "name", "type": "untyped", "declared": "untyped"}, {"name": "note", "type": "untyped", "declared": "untyped"}]','{}');
CREATE TABLE credentials (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	user_id INTEGER NOT NULL,
	kind VARCHAR(20) NOT NULL,
	name TEXT NOT NULL,
	digest TEXT NOT NULL,
	expires DATETIME NOT NULL,
	CONSTRAINT fk_credentials_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT uq_credentials_digest UNIQUE (digest)
);
CREATE TABLE datastore_tags (
	datastore_id INTEGER NOT NULL,
	tag_id INTEGER NOT NULL,
	CONSTRAINT pk_datastore_tags PRIMARY KEY (datastore_id, tag_id),
	CONSTRAINT fk_datastore_tags_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_datastore_tags_tag_id FOREIGN KEY(tag_id) REFERENCES tags (id) ON DELETE CASCADE
);
INSERT INTO "datastore_tags" VALUES(1,1);
CREATE TABLE datastore_teams (
	datastore_id INTEGER NOT NULL,
	team_id INTEGER NOT NULL,
	CONSTRAINT pk_datastore_teams PRIMARY KEY (datastore_id, team_id),
	CONSTRAINT fk_datastore_teams_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_datastore_teams_team_id FOREIGN KEY(team_id) REFERENCES teams (id) ON DELETE CASCADE
);
INSERT INTO "datastore_teams" VALUES(1,2);
CREATE TABLE datastores (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	description TEXT,
	connection_id INTEGER NOT NULL,
	"database" TEXT,
	schema TEXT,
	creator_id INTEGER,
	synced DATETIME,
	CONSTRAINT uq_datastores_name UNIQUE (name),
	CONSTRAINT fk_datastores_connection_id FOREIGN KEY(connection_id) REFERENCES connections (id),
	CONSTRAINT fk_datastores_creator_id FOREIGN KEY(creator_id) REFERENCES users (id) ON DELETE SET NULL
);
INSERT INTO "datastores" VALUES(1,'2026-12-25 07:10:04.596937','backup',NULL,1,NULL,NULL,1,'2026-12-25 07:10:08.144983');
INSERT INTO "datastores" VALUES(2,'2026-12-25 07:10:08.935583','shop',NULL,2,'shop','public',1,NULL);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	target_id INTEGER NOT NULL,
	uid TEXT NOT NULL,
	payload JSON NOT NULL,
	attempts INTEGER NOT NULL,
	due DATETIME,
	delivered DATETIME,
	error TEXT,
	CONSTRAINT fk_deliveries_target_id FOREIGN KEY(target_id) REFERENCES notification_targets (id) ON DELETE CASCADE
);
CREATE TABLE facts (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	CONSTRAINT pk_facts PRIMARY KEY (name)
);
INSERT INTO "facts" VALUES('key_proof','gAAAAABrLhbMxLxAUjJJWNXWomNrnnnDtzluGKsJHmaj6Wehl0Du1LikLEJ29mHdl-v7y5Cp5-BtXkEt-Gs-zC_ny_Uw_eqRHg==');
CREATE TABLE memberships (
	user_id INTEGER NOT NULL,
	team_id INTEGER NOT NULL,
	CONSTRAINT pk_memberships PRIMARY KEY (user_id, team_id),
	CONSTRAINT fk_memberships_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE,
	CONSTRAINT fk_memberships_team_id FOREIGN KEY(team_id) REFERENCES teams (id) ON DELETE CASCADE
);
INSERT INTO "memberships" VALUES(2,2);
CREATE TABLE notification_targets (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	type TEXT NOT NULL,
	events JSON NOT NULL,
	datastore_id INTEGER,
	enabled BOOLEAN NOT NULL,
	destination TEXT NOT NULL,
	sealed TEXT NOT NULL,
	CONSTRAINT uq_notification_targets_name UNIQUE (name),
	CONSTRAINT fk_notification_targets_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE
);
CREATE TABLE operations (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	datastore_id INTEGER NOT NULL,
	schedule_id INTEGER,
	type TEXT NOT NULL,
	options JSON NOT NULL,
	triggered_by TEXT NOT NULL,
	state VARCHAR(20) NOT NULL,
	attempt INTEGER NOT NULL,
	heartbeat DATETIME NOT NULL,
	start_time DATETIME,
	end_time DATETIME,
	message TEXT,
	detail TEXT,
	progress JSON NOT NULL,
	CONSTRAINT fk_operations_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE,
	CONSTRAINT fk_operations_schedule_id FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE SET NULL
);
INSERT INTO "operations" VALUES(1,'2026-12-25 07:10:04.732176',1,NULL,'sync','{"prune": false, "include": null}','admin','success',1,'2026-12-25 07:10:08.159723','2026-12-25 07:10:04.827169','2026-12-25 07:10:08.161125',NULL,NULL,'{"total_containers": 2, "containers_analyzed": 2, "records_processed": 0, "total_checks": 0, "checks_passed": 0, "checks_failed": 0, "checks_in_error": 0, "anomalies_opened": 0, "anomalies_resolved": 0, "activity": "Starting"}');
INSERT INTO "operations" VALUES(2,'2026-12-25 07:10:09.840927',1,NULL,'scan','{"container_names": [], "container_tags": [], "auto_resolve_passed_anomalies": true}','admin','success',1,'2026-12-25 07:10:10.421892','2026-12-25 07:10:09.942856','2026-12-25 07:10:10.423521',NULL,NULL,'{"total_containers": 1, "containers_analyzed": 1, "records_processed": 3, "total_checks": 2, "checks_passed": 0, "checks_failed": 2, "checks_in_error": 0, "anomalies_opened": 2, "anomalies_resolved": 0, "activity": "Scanning NATION"}');
CREATE TABLE schedules (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	datastore_id INTEGER NOT NULL,
	type TEXT NOT NULL,
	options JSON NOT NULL,
	cron TEXT NOT NULL,
	timezone TEXT NOT NULL,
	next_run DATETIME,
	CONSTRAINT fk_schedules_datastore_id FOREIGN KEY(datastore_id) REFERENCES datastores (id) ON DELETE CASCADE
);
INSERT INTO "schedules" VALUES(1,'2026-12-25 07:10:10.606055',1,'scan','{"container_names": [], "container_tags": [], "auto_resolve_passed_anomalies": true}','0 6 * * *','Europe/Paris',NULL);
CREATE TABLE sign_in_attempts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	address TEXT NOT NULL
);
CREATE TABLE source_records (
	anomaly_id INTEGER NOT NULL,
	position INTEGER NOT NULL,
	status TEXT,
	changed TEXT NOT NULL,
	searched TEXT NOT NULL,
	record JSON NOT NULL,
	CONSTRAINT pk_source_records PRIMARY KEY (anomaly_id, position),
	CONSTRAINT fk_source_records_anomaly_id FOREIGN KEY(anomaly_id) REFERENCES anomalies (id) ON DELETE CASCADE
);
INSERT INTO "source_records" VALUES(1,0,'changed','[b1f1e8f318e2]','2','{"status": "changed", "key": {"id": 2}, "changed_fields": ["name"], "left": {"name": "United States", "note": "b"}, "right": {"name": "USA", "note": "b"}}');
CREATE TABLE tags (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	color TEXT,
	description TEXT,
	category TEXT,
	weight_modifier INTEGER NOT NULL,
	CONSTRAINT uq_tags_name UNIQUE (name)
);
INSERT INTO "tags" VALUES(1,'2026-12-25 07:10:08.851196','cold',NULL,NULL,NULL,0);
INSERT INTO "tags" VALUES(2,'2026-12-25 07:10:09.411503','recovery',NULL,NULL,NULL,0);
CREATE TABLE teams (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	permission VARCHAR(20) NOT NULL,
	CONSTRAINT uq_teams_name UNIQUE (name)
);
INSERT INTO "teams" VALUES(1,'2026-12-25 07:10:04.076453','Public','Viewer');
INSERT INTO "teams" VALUES(2,'2026-12-25 07:10:08.394565','Platform','Author');
CREATE TABLE template_tags (
	template_id INTEGER NOT NULL,
	tag_id INTEGER NOT NULL,
	CONSTRAINT pk_template_tags PRIMARY KEY (template_id, tag_id),
	CONSTRAINT fk_template_tags_template_id FOREIGN KEY(template_id) REFERENCES templates (id) ON DELETE CASCADE,
	CONSTRAINT fk_template_tags_tag_id FOREIGN KEY(tag_id) REFERENCES tags (id) ON DELETE CASCADE
);
CREATE TABLE templates (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	locked BOOLEAN NOT NULL,
	rule TEXT NOT NULL,
	description TEXT,
	filter TEXT,
	coverage DOUBLE,
	properties JSON NOT NULL,
	ref_container_id INTEGER,
	anomaly_message_field TEXT,
	additional_metadata JSON NOT NULL,
	CONSTRAINT fk_templates_ref_container_id FOREIGN KEY(ref_container_id) REFERENCES containers (id)
);
INSERT INTO "templates" VALUES(1,'2026-12-25 07:10:09.648069',1,'minPartitionSize',NULL,NULL,NULL,'{"value": 5}',NULL,NULL,'{}');
CREATE TABLE users (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	name TEXT NOT NULL,
	email TEXT,
	role VARCHAR(20) NOT NULL,
	disabled BOOLEAN NOT NULL,
	password_hash TEXT,
	CONSTRAINT uq_users_name UNIQUE (name)
);
INSERT INTO "users" VALUES(1,'2026-12-25 07:10:04.078261','admin',NULL,'Admin',0,NULL);
INSERT INTO "users" VALUES(2,'2026-12-25 07:10:08.819147','author',NULL,'Member',0,'$argon2id$v=19$m=65536,t=3,p=4$YZKJlmNMnKfiMEdNSbVBpA$vKHJ+PhJDfpRDhW7WyOm37nMtEBPeQ5NC8yJv0HCdhM');
CREATE TABLE workers (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	created DATETIME NOT NULL,
	alive_until DATETIME NOT NULL
);
CREATE INDEX ix_audit_entries_action ON audit_entries (action);
CREATE INDEX ix_audit_entries_user_name ON audit_entries (user_name);
CREATE INDEX ix_credentials_user_id ON credentials (user_id);
CREATE INDEX ix_datastores_creator_id ON datastores (creator_id);
CREATE INDEX ix_datastores_connection_id ON datastores (connection_id);
CREATE INDEX ix_memberships_team_id ON memberships (team_id);
CREATE INDEX ix_containers_datastore_id ON containers (datastore_id);
CREATE INDEX ix_datastore_tags_tag_id ON datastore_tags (tag_id);
CREATE INDEX ix_datastore_teams_team_id ON datastore_teams (team_id);
CREATE INDEX ix_notification_targets_datastore_id ON notification_targets (datastore_id);
CREATE INDEX ix_schedules_next_run ON schedules (next_run);
CREATE INDEX ix_schedules_datastore_id ON schedules (datastore_id);
CREATE INDEX ix_container_tags_tag_id ON container_tags (tag_id);
CREATE INDEX ix_deliveries_due ON deliveries (due);
CREATE INDEX ix_deliveries_target_id ON deliveries (target_id);
CREATE UNIQUE INDEX uq_operations_running ON operations (datastore_id) WHERE state = 'running';
CREATE INDEX ix_operations_state ON operations (state);
CREATE INDEX ix_operations_datastore_id ON operations (datastore_id);
CREATE INDEX ix_operations_schedule_id ON operations (schedule_id);
CREATE INDEX ix_templates_ref_container_id ON templates (ref_container_id);
CREATE INDEX ix_checks_owner_id ON checks (owner_id);
CREATE INDEX ix_checks_ref_container_id ON checks (ref_container_id);
CREATE INDEX ix_checks_template_id ON checks (template_id);
CREATE UNIQUE INDEX uq_checks_live ON checks (datastore_id, uid) WHERE status IN ('Draft', 'Active');
CREATE INDEX ix_checks_datastore_id ON checks (datastore_id);
CREATE INDEX ix_checks_status_datastore_id ON checks (status, datastore_id);
CREATE INDEX ix_checks_container_id ON checks (container_id);
CREATE INDEX ix_checks_default_anomaly_assignee_id ON checks (default_anomaly_assignee_id);
CREATE INDEX ix_template_tags_tag_id ON template_tags (tag_id);
CREATE INDEX ix_check_tags_tag_id ON check_tags (tag_id);
CREATE INDEX ix_check_versions_check_id ON check_versions (check_id);
CREATE INDEX ix_check_runs_operation_id ON check_runs (operation_id);
CREATE INDEX ix_check_runs_datastore_id ON check_runs (datastore_id);
CREATE INDEX ix_check_runs_version_id ON check_runs (version_id);
CREATE INDEX ix_check_runs_check_id ON check_runs (check_id);
CREATE INDEX ix_check_runs_created ON check_runs (created);
CREATE INDEX ix_anomalies_datastore_id ON anomalies (datastore_id);
CREATE UNIQUE INDEX uq_anomalies_tracked ON anomalies (check_id, identity) WHERE status IN ('Active', 'Acknowledged', 'Resolved');
CREATE INDEX ix_anomalies_check_id ON anomalies (check_id);
CREATE INDEX ix_anomalies_version_id ON anomalies (version_id);
CREATE INDEX ix_anomalies_status_datastore_id_type ON anomalies (status, datastore_id, type);
CREATE INDEX ix_anomalies_run_id ON anomalies (run_id);
CREATE INDEX ix_anomalies_container_id ON anomalies (container_id);
CREATE INDEX ix_anomaly_assignees_user_id ON anomaly_assignees (user_id);
CREATE INDEX ix_anomaly_events_anomaly_id ON anomaly_events (anomaly_id);
CREATE INDEX ix_anomaly_tags_tag_id ON anomaly_tags (tag_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('teams',2);
INSERT INTO "sqlite_sequence" VALUES('users',2);
INSERT INTO "sqlite_sequence" VALUES('credentials',1);
INSERT INTO "sqlite_sequence" VALUES('audit_entries',21);
INSERT INTO "sqlite_sequence" VALUES('workers',1);
INSERT INTO "sqlite_sequence" VALUES('connections',2);
INSERT INTO "sqlite_sequence" VALUES('datastores',2);
INSERT INTO "sqlite_sequence" VALUES('operations',2);
INSERT INTO "sqlite_sequence" VALUES('containers',2);
INSERT INTO "sqlite_sequence" VALUES('tags',2);
INSERT INTO "sqlite_sequence" VALUES('checks',2);
INSERT INTO "sqlite_sequence" VALUES('check_versions',3);
INSERT INTO "sqlite_sequence" VALUES('templates',1);
INSERT INTO "sqlite_sequence" VALUES('check_runs',2);
INSERT INTO "sqlite_sequence" VALUES('anomalies',2);
INSERT INTO "sqlite_sequence" VALUES('anomaly_events',4);
INSERT INTO "sqlite_sequence" VALUES('schedules',1);
COMMIT;
