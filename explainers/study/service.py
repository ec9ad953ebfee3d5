"""The API behind the participant's page. Each call returns the screen to show next."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from explainers.study import forms
from explainers.study.errors import StudyError
from explainers.study.screens import Screen, Screens
from explainers.study.storage.participants import EnrolmentRefused, ParticipantRepository, Visitor
from explainers.study.storage.records import Participant, ParticipantAnswer, Status

RECRUITMENT_IDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")

_ACTIONS = ("open", "consent", "decline", "answer", "withdraw")
_ID = re.compile(r"[\w.@+-]{1,100}")
_TOKEN = re.compile(r"[0-9a-f]{32}")


class ParticipantService:
    """Keeps no state between calls, so any number of servers can share one database."""

    def __init__(self, repository: ParticipantRepository) -> None:
        self.repository = repository
        self.design = repository.study.design
        self.screens = Screens(self.design, repository.study.frozen.stimuli)

    def call(self, request: object) -> Screen:
        if not isinstance(request, dict) or request.get("action") not in _ACTIONS:
            raise StudyError("The request must be a JSON object with a known action.")
        try:
            return self._serve(request["action"], self.visitor(request), request)
        except EnrolmentRefused as refusal:
            return self.screens.refusal(str(refusal))

    def visitor(self, request: Mapping[str, Any]) -> Visitor:
        """Identify a visitor by the recruitment id in their link, or else by a browser token."""
        sent = request.get("ids")
        ids = {n: sent[n] for n in RECRUITMENT_IDS if isinstance(sent, dict) and sent.get(n)}
        if not all(isinstance(value, str) and _ID.fullmatch(value) for value in ids.values()):
            raise EnrolmentRefused(
                "The id in your link is not valid. Please open the link you were given."
            )
        if recruit := ids.get("PROLIFIC_PID"):
            proof = self._hashed("link", recruit.lower(), ids.get("SESSION_ID", ""))
            return Visitor(proof, self._hashed("id", recruit.lower()), ids)
        token = request.get("token")
        is_token = isinstance(token, str) and _TOKEN.fullmatch(token)
        return Visitor(self._hashed("token", token) if is_token else "", None, {})

    def _serve(self, action: str, visitor: Visitor, request: Mapping[str, Any]) -> Screen:
        person = self.repository.find(visitor)
        if person is None:
            return self._serve_new_visitor(action, visitor)
        if action == "withdraw":
            self.repository.withdraw(person)
            return self.screens.end("withdrawn")
        if action == "answer" and person.status == "active":
            return self._answer(visitor, person, request)
        if action == "open" and person.status == "active":
            self.repository.note_reload(person)
        return self._screen(person)

    def _serve_new_visitor(self, action: str, visitor: Visitor) -> Screen:
        if action == "decline":
            return self.screens.end("declined")
        if self.repository.hosting.require_id and not visitor.recruit:
            raise EnrolmentRefused(
                "Your link has no participant id. Please open the link you were given."
            )
        if action != "consent":
            self.repository.check_can_enrol(visitor)
            return self.screens.consent()
        if not visitor.credential:
            raise StudyError("Consent must come with a token.")
        return self._screen(self.repository.enrol(visitor))

    def _answer(self, visitor: Visitor, person: Participant, request: Mapping[str, Any]) -> Screen:
        sent, milliseconds = request.get("values"), request.get("milliseconds", -1)
        if not (isinstance(sent, dict) and forms.is_number(milliseconds) and milliseconds >= 0):
            raise StudyError("An answer must include its values and its response time.")
        if request.get("step") != person.step:
            latest = person.answers.get(person.step - 1)
            if not latest or latest.milliseconds != milliseconds:
                # This is an outdated tab, not a retry, so another tab has shown the current step.
                self.repository.note_reload(person)
            return self._screen(person)
        content = forms.read_all(self.screens.fields(person.steps[person.step]), sent)
        answer = ParticipantAnswer(content, milliseconds, hidden=request.get("hidden") is True)
        status = self._status_after(person, content)
        if not self.repository.save(person, answer, status):
            # Another request answered this step first, so show whatever is current now.
            return self._serve("refresh", visitor, request)
        answers = {person.step: answer}
        return self._screen(replace(person, step=person.step + 1, status=status, answers=answers))

    def _status_after(self, person: Participant, content: Mapping[str, Any]) -> Status:
        step = person.steps[person.step]
        if (step.kind, step.phase) == ("questions", "before"):
            for question in self.design.questions:
                if question.accept and question.option_for(content) not in question.accept:
                    return "screened_out"
        return "completed" if person.step + 1 == len(person.steps) else "active"

    def _screen(self, person: Participant) -> Screen:
        if person.status != "active":
            return self.screens.end(person.status)
        previous = person.answers.get(person.step - 1)
        return self.screens.at(person.steps, person.step, previous.content if previous else {})

    def _hashed(self, *parts: object) -> str:
        return hashlib.sha256(
            "/".join([self.repository.study.salt, *map(str, parts)]).encode()
        ).hexdigest()
