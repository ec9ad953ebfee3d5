"""A study's hosting settings, and the consent text that each participant agreed to."""

import json

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column(
        "sidelight_studies", sa.Column("hosting", sa.Text, nullable=False, server_default="{}")
    )
    op.add_column(
        "sidelight_participants", sa.Column("consent", sa.Text, nullable=False, server_default="")
    )
    # Under version 1 the stored design could not change after enrolment, so all agreed to its text.
    connection = op.get_bind()
    record = sa.text(
        "UPDATE sidelight_participants SET consent = :consent "
        "WHERE study = :study AND status <> 'withdrawn'"
    )
    for study, design in connection.execute(
        sa.text("SELECT id, design FROM sidelight_studies")
    ).all():
        connection.execute(
            record, {"study": study, "consent": json.loads(design)["texts"]["consent"]}
        )
