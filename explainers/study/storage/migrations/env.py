"""Alembic's entry point. The caller brings a connection, inside a transaction of its own."""

from alembic import context

given = context.config.attributes
context.configure(
    given["connection"],
    version_table=given["version_table"],
    transactional_ddl=True,
    render_as_batch=True,
)
context.run_migrations()
