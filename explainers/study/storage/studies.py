"""Storing a study in its database, and reading it back with all its answers."""

import json
import secrets
from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from explainers.core.prose import count
from explainers.study.design import Design, changes
from explainers.study.errors import StudyError
from explainers.study.stimuli import FrozenStimuli, read_frozen
from explainers.study.storage.database import Database
from explainers.study.storage.participants import answer_from, participant_from
from explainers.study.storage.records import Participant, ParticipantAnswer, StoredStudy
from explainers.study.storage.schema import answers, participants, studies


@dataclass(frozen=True)
class StudyRepository:
    """One study's rows in a database. Its simulated participants count as a separate study."""

    database: Database
    name: str
    simulated: bool

    def stored(self) -> StoredStudy | None:
        with self.database.reading() as connection:
            return self._stored(connection)

    def n_enrolled(self) -> int:
        with self.database.reading() as connection:
            return self._n_enrolled(connection)

    def store(self, design: Design, frozen: FrozenStimuli, *, afresh: bool = False) -> StoredStudy:
        """Store the design and stimuli.

        A change is refused once real participants have enrolled. For a simulated study, a change or
        `afresh` deletes the earlier participants.
        """
        content = {
            "design": json.dumps(design.model_dump(exclude={"hosting"})),
            "stimuli": frozen.text,
        }
        with self.database.writing() as connection:
            if not self.database.is_file:
                # A table lock also waits for other starting servers when the study has no row yet.
                connection.execute(sa.text(f"LOCK TABLE {studies.name} IN EXCLUSIVE MODE"))
            old = self._stored(connection)
            if old is None:
                own = {"name": self.name, "simulated": self.simulated, "salt": secrets.token_hex()}
                connection.execute(
                    studies.insert().values(edition=1, enrolments=0, **own, **content)
                )
            elif afresh or changes(old.design, design) or old.frozen.sha256 != frozen.sha256:
                if not self.simulated and (n_enrolled := self._n_enrolled(connection)):
                    raise locked_error(n_enrolled, changes(old.design, design) or ["the stimuli"])
                theirs = sa.select(participants.c.id).where(participants.c.study == old.id)
                connection.execute(answers.delete().where(answers.c.participant.in_(theirs)))
                connection.execute(participants.delete().where(participants.c.study == old.id))
                update = studies.update().where(self._is_mine)
                connection.execute(update.values(edition=old.edition + 1, enrolments=0, **content))
            stored = self._stored(connection)
        assert stored
        return stored

    def participants(self) -> list[Participant]:
        """Everyone with all their answers, in the order of enrolment."""
        people = sa.select(participants).join(studies).where(self._is_mine)
        theirs = sa.select(answers).select_from(answers.join(participants).join(studies))
        with self.database.reading() as connection:
            rows = connection.execute(people.order_by(participants.c.number)).all()
            answer_rows = connection.execute(
                theirs.where(self._is_mine).order_by(answers.c.step)
            ).all()
        given: dict[int, dict[int, ParticipantAnswer]] = defaultdict(dict)
        for row in answer_rows:
            given[row.participant][row.step] = answer_from(row)
        return [participant_from(row, given[row.id]) for row in rows]

    @property
    def _is_mine(self) -> sa.ColumnElement[bool]:
        return (studies.c.name == self.name) & (studies.c.simulated == self.simulated)

    def _stored(self, connection: sa.Connection) -> StoredStudy | None:
        row = connection.execute(studies.select().where(self._is_mine)).first()
        if row is None:
            return None
        design = Design.model_validate(json.loads(row.design))
        frozen = read_frozen(row.stimuli, "The database's copy of the stimuli")
        return StoredStudy(row.id, row.edition, row.salt, row.simulated, design, frozen)

    def _n_enrolled(self, connection: sa.Connection) -> int:
        everyone = sa.select(sa.func.count()).select_from(participants.join(studies))
        staying = everyone.where(self._is_mine, participants.c.status != "withdrawn")
        return connection.execute(staying).scalar_one()


def locked_error(n_enrolled: int, changed: list[str]) -> StudyError:
    return StudyError(
        f"This study has {count(n_enrolled, 'participant')}, so it cannot change except under "
        f"[hosting]. You changed: {', '.join(changed)}. Copy the file to a new name to start "
        "another study, or undo the changes with: sidelight study build FILE --restore"
    )
