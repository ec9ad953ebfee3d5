"""Reading and writing participants' records. Each call is one transaction, and is safe to retry."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import sqlalchemy as sa

from explainers.study.plans import PlanStep, plan
from explainers.study.seeded import shuffled
from explainers.study.storage.database import Database
from explainers.study.storage.records import (
    Participant,
    ParticipantAnswer,
    Status,
    StoredStudy,
    abandoned_before,
)
from explainers.study.storage.schema import answers, participants, studies

SESSION = "SESSION_ID"
EARLIER_SESSIONS = "earlier_session_ids"


class EnrolmentRefused(Exception):
    """The visitor cannot enrol. The argument is the key of the wording that they are shown."""


class Outdated(Exception):
    """The study has changed since it was read. Nothing was stored."""


@dataclass(frozen=True)
class Visitor:
    """Who sent a request.

    `credential` is a hash of their link or browser token, `recruit` a hash of their recruitment id,
    and `recruitment` the ids from their link in plain text, of which `participant_id` is their own.
    """

    credential: str
    recruit: str | None
    recruitment: Mapping[str, str]
    participant_id: str = ""


@dataclass(frozen=True)
class ParticipantRepository:
    database: Database
    study: StoredStudy

    def find(self, visitor: Visitor) -> Participant | None:
        """The visitor's record with only their latest answer, or None if they have not enrolled."""
        with self.database.reading() as connection:
            return self._find(connection, visitor)

    def check_can_enrol(self, visitor: Visitor) -> None:
        """Raise `EnrolmentRefused` if the visitor would not be allowed to enrol."""
        with self.database.reading() as connection:
            self._places_held(connection, visitor)

    def enrol(self, visitor: Visitor) -> Participant:
        study, now = self.study, time.time()
        is_mine = (studies.c.id == study.id) & (studies.c.edition == study.edition)
        with self.database.writing() as connection:
            # Locking the study's row makes enrolments run one at a time.
            latest = sa.select(studies.c.enrolments).where(is_mine).with_for_update(key_share=True)
            if (earlier := connection.scalar(latest)) is None:
                raise Outdated
            if known := self._find(connection, visitor):
                return known
            held, number = self._places_held(connection, visitor), earlier + 1
            arms = shuffled(range(len(held)), study.design.seed, "arms", number)
            arm = min(arms, key=held.__getitem__)
            connection.execute(studies.update().where(is_mine).values(enrolments=number))
            row = {
                "study": study.id,
                "number": number,
                "pseudonym": f"{'simulated' if study.simulated else 'p'}-{secrets.token_hex(6)}",
                "arm": arm,
                "steps": list(map(vars, plan(study.design, study.frozen.stimuli, arm, number))),
                "step": 0,
                "reloaded": False,
                "status": "active",
                "enrolled_at": now,
                "seen_at": now,
                "consent": study.design.texts.consent,
                "credential": visitor.credential,
                "recruit": visitor.recruit,
                "recruitment": visitor.recruitment,
            }
            connection.execute(participants.insert(), row)
            enrolled = self._find(connection, visitor)
        assert enrolled
        return enrolled

    def resume_in_new_session(self, visitor: Visitor) -> Participant | None:
        """Let someone who has not finished go on with a new Prolific submission.

        Prolific pays for the newest submission, so that is recorded. Earlier links keep working.
        """
        if not (session := visitor.recruitment.get(SESSION)):
            return None
        columns = participants.c
        theirs = participants.select().where(
            columns.study == self.study.id, columns.recruit == visitor.recruit
        )
        with self.database.writing() as connection:
            if (row := connection.execute(theirs.with_for_update()).first()) is None:
                return None
            known = [
                *row.recruitment.get(EARLIER_SESSIONS, "").split(),
                row.recruitment.get(SESSION, ""),
            ]
            if session not in known:
                if row.status != "active":
                    return None
                ids = {**visitor.recruitment, EARLIER_SESSIONS: " ".join(known).strip()}
                connection.execute(
                    participants.update().where(columns.id == row.id).values(recruitment=ids)
                )
            return self._with_latest_answer(connection, row)

    def note_reload(self, person: Participant) -> None:
        """Flag the current step as shown again, which makes its response time unreliable."""
        with self.database.writing() as connection:
            connection.execute(_at_step(person).values(reloaded=True, seen_at=time.time()))

    def save(self, person: Participant, answer: ParticipantAnswer, status: Status) -> bool:
        """Store the answer to the current step. False if another request stored one first."""
        with self.database.writing() as connection:
            claim = _at_step(person).values(status=status, seen_at=answer.saved_at)
            was_reloaded = connection.scalar(claim.returning(participants.c.reloaded))
            if was_reloaded is None:
                return False
            own = {"participant": person.id, "step": person.step, "reloaded": was_reloaded}
            connection.execute(answers.insert(), asdict(answer) | own)
            connection.execute(_row_of(person).values(step=person.step + 1, reloaded=False))
        return True

    def withdraw(self, person: Participant) -> None:
        erased = {
            "recruitment": {},
            "steps": [],
            "step": 0,
            "enrolled_at": 0,
            "seen_at": 0,
            "consent": "",
        }
        with self.database.writing() as connection:
            connection.execute(_row_of(person).values(status="withdrawn", **erased))
            connection.execute(answers.delete().where(answers.c.participant == person.id))

    def _find(self, connection: sa.Connection, visitor: Visitor) -> Participant | None:
        own = {"study": self.study.id, "credential": visitor.credential}
        if (row := connection.execute(_PARTICIPANT, own).first()) is None:
            return None
        return self._with_latest_answer(connection, row)

    def _with_latest_answer(self, connection: sa.Connection, row: Any) -> Participant:
        latest = connection.execute(_ANSWER, {"participant": row.id, "step": row.step - 1})
        return participant_from(row, {each.step: answer_from(each) for each in latest})

    def _places_held(self, connection: sa.Connection, visitor: Visitor) -> list[int]:
        """Count finished and active participants per arm, or refuse a visitor who cannot enrol."""
        columns, hosting = participants.c, self.study.design.hosting
        in_study = columns.study == self.study.id
        same_id = sa.select(columns.id).where(in_study, columns.recruit == visitor.recruit)
        if visitor.recruit and connection.scalar(same_id) is not None:
            raise EnrolmentRefused("id_used")
        if not hosting.open:
            raise EnrolmentRefused("closed")
        is_here = (columns.status == "active") & (columns.seen_at >= abandoned_before(hosting))
        holding = sa.select(columns.arm, sa.func.count()).group_by(columns.arm)
        rows = connection.execute(
            holding.where(in_study, is_here | (columns.status == "completed"))
        )
        held = {arm: number for arm, number in rows}  # noqa: C416
        if 0 < hosting.places <= sum(held.values()):
            raise EnrolmentRefused("full")
        return [held.get(arm, 0) for arm in range(len(self.study.design.treatments))]


_PARTICIPANT = participants.select().where(
    participants.c.study == sa.bindparam("study"),
    participants.c.credential == sa.bindparam("credential"),
)
_ANSWER = answers.select().where(
    answers.c.participant == sa.bindparam("participant"), answers.c.step == sa.bindparam("step")
)


def participant_from(row: Any, given: Mapping[int, ParticipantAnswer]) -> Participant:
    steps = tuple(
        PlanStep(**step | {"conditions": tuple(step["conditions"])}) for step in row.steps
    )
    values = row._asdict() | {"steps": steps, "answers": given}
    return Participant(**{field.name: values[field.name] for field in fields(Participant)})


def answer_from(row: Any) -> ParticipantAnswer:
    return ParticipantAnswer(row.content, row.milliseconds, row.reloaded, row.hidden, row.saved_at)


def _row_of(person: Participant) -> sa.Update:
    return participants.update().where(participants.c.id == person.id)


def _at_step(person: Participant) -> sa.Update:
    return _row_of(person).where(
        participants.c.step == person.step, participants.c.status == "active"
    )
