"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _numbered(table: str, *items: sa.schema.SchemaItem) -> None:
    first = sa.Column("id", WHOLE, primary_key=True), sa.Column("created", sa.DateTime, nullable=False)
    op.create_table(table, *first, *items, sqlite_autoincrement=True)


def _pairs(table: str, **others: str) -> None:
    columns = [
        sa.Column(name, WHOLE, sa.ForeignKey(f"{other}.id", ondelete="CASCADE"), primary_key=True)
        for name, other in others.items()
    ]
    op.create_table(table, *columns, sa.Index(None, columns[-1]))


def _part_of(name: str, table: str) -> sa.Column[int]:
    return sa.Column(
        name, WHOLE, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=True
    )


def _unique_while(name: str, condition: str, *columns: str) -> sa.Index:
    where = sa.text(condition)
    return sa.Index(name, *columns, unique=True, sqlite_where=where, postgresql_where=where)


def upgrade() -> None:
    _numbered(
        "audit_entries",
        sa.Column("user_name", sa.Text, nullable=False, index=True),
        sa.Column("action", sa.Text, nullable=False, index=True),
        sa.Column("subject_id", WHOLE),
        sa.Column("details", sa.JSON, nullable=False),
    )
    _numbered(
        "connections",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("host", sa.Text),
        sa.Column("port", WHOLE),
        sa.Column("username", sa.Text),
        sa.Column("uri", sa.Text),
        sa.Column("rooted", sa.Boolean, nullable=False),
        sa.Column("parameters", sa.JSON, nullable=False),
        sa.Column("sealed", sa.Text, nullable=False),
    )
    op.create_table(
        "facts", sa.Column("name", sa.Text, primary_key=True), sa.Column("value", sa.Text, nullable=False)
    )
    _numbered(
        "sign_in_attempts",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("address", sa.Text, nullable=False),
    )
    _numbered(
        "tags",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("color", sa.Text),
        sa.Column("description", sa.Text),
        sa.Column("category", sa.Text),
        sa.Column("weight_modifier", WHOLE, nullable=False),
    )
    _numbered(
        "teams",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("permission", sa.String(20), nullable=False),
    )
    _numbered(
        "users",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("email", sa.Text),
        sa.Column("role", sa.String(20), nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("password_hash", sa.Text),
    )
    _numbered("workers", sa.Column("alive_until", sa.DateTime, nullable=False))
    _numbered(
        "credentials",
        _part_of("user_id", "users"),
        sa.Column("kind", sa.String(20), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("expires", sa.DateTime, nullable=False),
    )
    _numbered(
        "datastores",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("description", sa.Text),
        sa.Column("connection_id", WHOLE, sa.ForeignKey("connections.id"), nullable=False, index=True),
        sa.Column("database", sa.Text),
        sa.Column("schema", sa.Text),
        sa.Column("creator_id", WHOLE, sa.ForeignKey("users.id", ondelete="SET NULL"), index=True),
        sa.Column("synced", sa.DateTime),
    )
    _pairs("memberships", user_id="users", team_id="teams")
    _numbered(
        "containers",
        _part_of("datastore_id", "datastores"),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("missing", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("reading", sa.JSON, nullable=False),
        sa.UniqueConstraint("datastore_id", "name"),
    )
    _pairs("datastore_tags", datastore_id="datastores", tag_id="tags")
    _pairs("datastore_teams", datastore_id="datastores", team_id="teams")
    _numbered(
        "notification_targets",
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("datastore_id", WHOLE, sa.ForeignKey("datastores.id", ondelete="CASCADE"), index=True),
        sa.Column("enabled", sa.Boolean, nullable=False),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("sealed", sa.Text, nullable=False),
    )
    _numbered(
        "schedules",
        _part_of("datastore_id", "datastores"),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("cron", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("next_run", sa.DateTime, index=True),
    )
    _pairs("container_tags", container_id="containers", tag_id="tags")
    _numbered(
        "deliveries",
        _part_of("target_id", "notification_targets"),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("attempts", WHOLE, nullable=False),
        sa.Column("due", sa.DateTime, index=True),
        sa.Column("delivered", sa.DateTime),
        sa.Column("error", sa.Text),
    )
    _numbered(
        "operations",
        _part_of("datastore_id", "datastores"),
        sa.Column("schedule_id", WHOLE, sa.ForeignKey("schedules.id", ondelete="SET NULL"), index=True),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("triggered_by", sa.Text, nullable=False),
        sa.Column("state", sa.String(20), nullable=False, index=True),
        sa.Column("attempt", WHOLE, nullable=False),
        sa.Column("heartbeat", sa.DateTime, nullable=False),
        sa.Column("start_time", sa.DateTime),
        sa.Column("end_time", sa.DateTime),
        sa.Column("message", sa.Text),
        sa.Column("detail", sa.Text),
        sa.Column("progress", sa.JSON, nullable=False),
        _unique_while("uq_operations_running", "state = 'running'", "datastore_id"),
    )
    _numbered(
        "templates",
        sa.Column("locked", sa.Boolean, nullable=False),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("filter", sa.Text),
        sa.Column("coverage", sa.Double),
        sa.Column("properties", sa.JSON, nullable=False),
        sa.Column("ref_container_id", WHOLE, sa.ForeignKey("containers.id"), index=True),
        sa.Column("anomaly_message_field", sa.Text),
        sa.Column("additional_metadata", sa.JSON, nullable=False),
    )
    _numbered(
        "checks",
        _part_of("datastore_id", "datastores"),
        _part_of("container_id", "containers"),
        sa.Column("template_id", WHOLE, sa.ForeignKey("templates.id", ondelete="SET NULL"), index=True),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("status", sa.String(20), nullable=False),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("owner_id", WHOLE, sa.ForeignKey("users.id", ondelete="SET NULL"), index=True),
        sa.Column(
            "default_anomaly_assignee_id", WHOLE, sa.ForeignKey("users.id", ondelete="SET NULL"), index=True
        ),
        sa.Column("version", WHOLE, nullable=False),
        sa.Column("last_result", sa.Text),
        sa.Column("last_scanned", sa.DateTime),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("filter", sa.Text),
        sa.Column("coverage", sa.Double),
        sa.Column("properties", sa.JSON, nullable=False),
        sa.Column("ref_container_id", WHOLE, sa.ForeignKey("containers.id"), index=True),
        sa.Column("anomaly_message_field", sa.Text),
        sa.Column("additional_metadata", sa.JSON, nullable=False),
        sa.Index(None, "status", "datastore_id"),
        _unique_while("uq_checks_live", "status IN ('Draft', 'Active')", "datastore_id", "uid"),
    )
    _pairs("template_tags", template_id="templates", tag_id="tags")
    _pairs("check_tags", check_id="checks", tag_id="tags")
    _numbered(
        "check_versions",
        _part_of("check_id", "checks"),
        sa.Column("number", WHOLE, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("ref_datastore_id", WHOLE),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.UniqueConstraint("check_id", "number"),
    )
    _numbered(
        "check_runs",
        _part_of("operation_id", "operations"),
        _part_of("datastore_id", "datastores"),
        _part_of("check_id", "checks"),
        _part_of("version_id", "check_versions"),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("notices", sa.JSON, nullable=False),
        sa.Column("records", WHOLE),
        sa.Column("anomalies", WHOLE, nullable=False),
        sa.Column("anomalous_records", WHOLE, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.UniqueConstraint("operation_id", "check_id"),
        sa.Index(None, "created"),
    )
    _numbered(
        "anomalies",
        _part_of("datastore_id", "datastores"),
        _part_of("container_id", "containers"),
        _part_of("check_id", "checks"),
        _part_of("version_id", "check_versions"),
        sa.Column("run_id", WHOLE, sa.ForeignKey("check_runs.id", ondelete="SET NULL"), index=True),
        sa.Column("identity", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("status", sa.String(20), nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("finding", sa.JSON, nullable=False),
        sa.Column("reveals_values", sa.Boolean, nullable=False),
        sa.Column("anomalous_records_count", WHOLE, nullable=False),
        sa.Column("source_records_count", WHOLE, nullable=False),
        sa.Column("description", sa.Text),
        sa.Column("last_seen", sa.DateTime, nullable=False),
        sa.Column("times_seen", WHOLE, nullable=False),
        sa.Index(None, "status", "datastore_id", "type"),
        _unique_while(
            "uq_anomalies_tracked", "status IN ('Active', 'Acknowledged', 'Resolved')", "check_id", "identity"
        ),
    )
    _pairs("anomaly_assignees", anomaly_id="anomalies", user_id="users")
    _numbered(
        "anomaly_events",
        _part_of("anomaly_id", "anomalies"),
        sa.Column("user_name", sa.Text),
        sa.Column("operation_id", WHOLE),
        sa.Column("status", sa.String(20)),
        sa.Column("comment", sa.Text),
    )
    _pairs("anomaly_tags", anomaly_id="anomalies", tag_id="tags")
    op.create_table(
        "source_records",
        sa.Column("anomaly_id", WHOLE, sa.ForeignKey("anomalies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", WHOLE, primary_key=True),
        sa.Column("status", sa.Text),
        sa.Column("changed", sa.Text, nullable=False),
        sa.Column("searched", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
