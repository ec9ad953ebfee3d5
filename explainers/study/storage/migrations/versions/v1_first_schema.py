"""Studies, participants and answers."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sidelight_studies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("edition", sa.Integer, nullable=False),
        sa.Column("salt", sa.Text, nullable=False),
        sa.Column("design", sa.Text, nullable=False),
        sa.Column("stimuli", sa.Text, nullable=False),
        sa.Column("enrolments", sa.Integer, nullable=False),
        sa.UniqueConstraint("name", "simulated", name="sidelight_one_study_a_name"),
    )
    op.create_table(
        "sidelight_participants",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("study", sa.Integer, sa.ForeignKey("sidelight_studies.id"), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("pseudonym", sa.Text, nullable=False),
        sa.Column("credential", sa.Text, nullable=False),
        sa.Column("recruit", sa.Text),
        sa.Column("recruitment", sa.JSON, nullable=False),
        sa.Column("arm", sa.Integer, nullable=False),
        sa.Column("steps", sa.JSON, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("reloaded", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("enrolled_at", sa.Double, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.UniqueConstraint("study", "number", name="sidelight_one_participant_a_number"),
        sa.UniqueConstraint("study", "credential", name="sidelight_one_participant_a_credential"),
        sa.UniqueConstraint("study", "recruit", name="sidelight_one_enrolment_an_id"),
    )
    op.create_table(
        "sidelight_answers",
        sa.Column(
            "participant", sa.Integer, sa.ForeignKey("sidelight_participants.id"), primary_key=True
        ),
        sa.Column("step", sa.Integer, primary_key=True),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("milliseconds", sa.Double, nullable=False),
        sa.Column("reloaded", sa.Boolean, nullable=False),
        sa.Column("hidden", sa.Boolean, nullable=False),
        sa.Column("saved_at", sa.Double, nullable=False),
    )
