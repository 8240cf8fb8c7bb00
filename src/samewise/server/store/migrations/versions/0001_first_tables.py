"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

WHOLE = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _numbered(table: str, *items: sa.schema.SchemaItem) -> None:
    first = sa.Column("id", WHOLE, primary_key=True), sa.Column("created", sa.DateTime, nullable=False)
    op.create_table(table, *first, *items, sqlite_autoincrement=True)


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
        sa.Column(
            "user_id", WHOLE, sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False, index=True
        ),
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
    op.create_table(
        "memberships",
        sa.Column("user_id", WHOLE, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "team_id", WHOLE, sa.ForeignKey("teams.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    _numbered(
        "containers",
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("missing", sa.Boolean, nullable=False),
        sa.Column("error", sa.Text),
        sa.Column("fields", sa.JSON, nullable=False),
        sa.Column("reading", sa.JSON, nullable=False),
        sa.UniqueConstraint("datastore_id", "name"),
    )
    op.create_table(
        "datastore_tags",
        sa.Column(
            "datastore_id", WHOLE, sa.ForeignKey("datastores.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column(
            "tag_id", WHOLE, sa.ForeignKey("tags.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    op.create_table(
        "datastore_teams",
        sa.Column(
            "datastore_id", WHOLE, sa.ForeignKey("datastores.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column(
            "team_id", WHOLE, sa.ForeignKey("teams.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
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
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("cron", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text, nullable=False),
        sa.Column("next_run", sa.DateTime, index=True),
    )
    op.create_table(
        "container_tags",
        sa.Column(
            "container_id", WHOLE, sa.ForeignKey("containers.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column(
            "tag_id", WHOLE, sa.ForeignKey("tags.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    _numbered(
        "deliveries",
        sa.Column(
            "target_id",
            WHOLE,
            sa.ForeignKey("notification_targets.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("attempts", WHOLE, nullable=False),
        sa.Column("due", sa.DateTime, index=True),
        sa.Column("delivered", sa.DateTime),
        sa.Column("error", sa.Text),
    )
    _numbered(
        "operations",
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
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
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "container_id",
            WHOLE,
            sa.ForeignKey("containers.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column("template_id", WHOLE, sa.ForeignKey("templates.id", ondelete="SET NULL"), index=True),
        sa.Column("uid", sa.Text, nullable=False),
        sa.Column("status", sa.String(20), nullable=False, index=True),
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
        _unique_while("uq_checks_live", "status IN ('Draft', 'Active')", "datastore_id", "uid"),
    )
    op.create_table(
        "template_tags",
        sa.Column("template_id", WHOLE, sa.ForeignKey("templates.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "tag_id", WHOLE, sa.ForeignKey("tags.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    op.create_table(
        "check_tags",
        sa.Column("check_id", WHOLE, sa.ForeignKey("checks.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "tag_id", WHOLE, sa.ForeignKey("tags.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    _numbered(
        "check_versions",
        sa.Column(
            "check_id", WHOLE, sa.ForeignKey("checks.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("number", WHOLE, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("ref_datastore_id", WHOLE),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.UniqueConstraint("check_id", "number"),
    )
    _numbered(
        "check_runs",
        sa.Column(
            "operation_id",
            WHOLE,
            sa.ForeignKey("operations.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "check_id", WHOLE, sa.ForeignKey("checks.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column(
            "version_id",
            WHOLE,
            sa.ForeignKey("check_versions.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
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
        sa.Column(
            "datastore_id",
            WHOLE,
            sa.ForeignKey("datastores.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "container_id",
            WHOLE,
            sa.ForeignKey("containers.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
        sa.Column(
            "check_id", WHOLE, sa.ForeignKey("checks.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column(
            "version_id",
            WHOLE,
            sa.ForeignKey("check_versions.id", ondelete="CASCADE"),
            nullable=False,
            index=True,
        ),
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
    op.create_table(
        "anomaly_assignees",
        sa.Column("anomaly_id", WHOLE, sa.ForeignKey("anomalies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "user_id", WHOLE, sa.ForeignKey("users.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    _numbered(
        "anomaly_events",
        sa.Column(
            "anomaly_id", WHOLE, sa.ForeignKey("anomalies.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("user_name", sa.Text),
        sa.Column("operation_id", WHOLE),
        sa.Column("status", sa.String(20)),
        sa.Column("comment", sa.Text),
    )
    op.create_table(
        "anomaly_tags",
        sa.Column("anomaly_id", WHOLE, sa.ForeignKey("anomalies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column(
            "tag_id", WHOLE, sa.ForeignKey("tags.id", ondelete="CASCADE"), primary_key=True, index=True
        ),
    )
    op.create_table(
        "source_records",
        sa.Column("anomaly_id", WHOLE, sa.ForeignKey("anomalies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", WHOLE, primary_key=True),
        sa.Column("status", sa.Text),
        sa.Column("changed", sa.Text, nullable=False),
        sa.Column("searched", sa.Text, nullable=False),
        sa.Column("record", sa.JSON, nullable=False),
    )
