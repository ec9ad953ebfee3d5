"""Alembic's entry point. The caller supplies a connection that is already in a transaction."""

from alembic import context

given = context.config.attributes
context.configure(
    given["connection"],
    version_table=given["version_table"],
    transactional_ddl=True,
    render_as_batch=True,
)
context.run_migrations()
