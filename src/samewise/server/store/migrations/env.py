"""Alembic's entry point. `store.database` hands it an open connection."""

from alembic import context

from samewise.server.store.columns import Base

context.configure(
    connection=context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True
)
context.run_migrations()
