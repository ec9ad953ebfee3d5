"""The current database tables. Every change to them needs a migration."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

METADATA = MetaData()

# Times are seconds since 1970, UTC. `edition` rises whenever anything that is served changes.
studies = Table(
    "sidelight_studies",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("edition", Integer, nullable=False),
    Column("salt", Text, nullable=False),
    Column("design", Text, nullable=False),
    Column("stimuli", Text, nullable=False),
    Column("enrolments", Integer, nullable=False),
    Column("hosting", Text, nullable=False, server_default="{}"),
    UniqueConstraint("name", "simulated", name="sidelight_one_study_a_name"),
)

# `credential` and `recruit` are salted hashes, kept after a withdrawal. `recruitment` is erased,
# as is `consent`, the text that the participant agreed to.
participants = Table(
    "sidelight_participants",
    METADATA,
    Column("id", Integer, primary_key=True),
    Column("study", ForeignKey(studies.c.id), nullable=False),
    Column("number", Integer, nullable=False),
    Column("pseudonym", Text, nullable=False),
    Column("credential", Text, nullable=False),
    Column("recruit", Text),
    Column("recruitment", JSON, nullable=False),
    Column("arm", Integer, nullable=False),
    Column("steps", JSON, nullable=False),
    Column("step", Integer, nullable=False),
    Column("reloaded", Boolean, nullable=False),
    Column("status", Text, nullable=False),
    Column("enrolled_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("consent", Text, nullable=False, server_default=""),
    UniqueConstraint("study", "number", name="sidelight_one_participant_a_number"),
    UniqueConstraint("study", "credential", name="sidelight_one_participant_a_credential"),
    UniqueConstraint("study", "recruit", name="sidelight_one_enrolment_an_id"),
)

answers = Table(
    "sidelight_answers",
    METADATA,
    Column("participant", ForeignKey(participants.c.id), primary_key=True),
    Column("step", Integer, primary_key=True),
    Column("content", JSON, nullable=False),
    Column("milliseconds", Double, nullable=False),
    Column("reloaded", Boolean, nullable=False),
    Column("hidden", Boolean, nullable=False),
    Column("saved_at", Double, nullable=False),
)
