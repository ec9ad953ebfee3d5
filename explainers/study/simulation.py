"""Simulated participants, who make the same calls as a browser does."""

import math
import random
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any

from explainers.core.errors import unknown
from explainers.core.progress import Progress, silent
from explainers.study.errors import StudyError
from explainers.study.forms import Field
from explainers.study.plans import Step
from explainers.study.screens import SIDES, Screen, right_answer
from explainers.study.service import ParticipantService

USUAL_ACCURACY = 0.7

# Of a person's skill and an item's ease, beside a trial's own noise of 1.
_SPREAD = 0.4
_ABSTAINING = 0.3
_INATTENTIVE = 0.05

Values = dict[str, Any]


def take_part(
    call: Callable[[Values], Screen], token: str, respond: Callable[[Screen], Values]
) -> Screen:
    """From the first screen to the last. `respond` gives the values and the time of an answer."""
    screen = call({"action": "open", "token": token})
    if screen["stage"] == "consent":
        screen = call({"action": "consent", "token": token})
    while screen["stage"] == "step":
        screen = call(
            {"action": "answer", "token": token, "step": screen["step"]} | respond(screen)
        )
    return screen


def simulate(
    service: ParticipantService,
    n: int,
    accuracies: Mapping[str, float],
    seed: int = 0,
    progress: Progress = silent,
) -> None:
    """All conditions do equally well, except where `accuracies` plants a difference."""
    assert service.register.study.simulated
    for number in range(n):
        person = _Simulated(service, accuracies, seed, number)
        take_part(service.call, person.token, person.respond)
        progress((number + 1) / n)


def check_accuracies(accuracies: Mapping[str, float], conditions: tuple[str, ...]) -> None:
    for name, share in accuracies.items():
        if name not in conditions:
            raise StudyError(unknown("condition", name, conditions))
        if not 0 < share < 1:
            raise StudyError(f"An accuracy lies between 0 and 1, and {share:g} does not.")


class _Simulated:
    """It reads no stimulus. It is told the right answer, and gives it with a set chance."""

    def __init__(
        self, service: ParticipantService, accuracies: Mapping[str, float], seed: int, number: int
    ) -> None:
        self.service, self.accuracies, self.seed = service, accuracies, seed
        self.dice = random.Random(f"{seed}/{number}")
        self.token = f"{self.dice.getrandbits(128):032x}"
        self.skill, self.pace = self.dice.gauss(0, _SPREAD), self.dice.gauss(0, 0.3)
        self.steps: tuple[Step, ...] = ()

    def respond(self, screen: Screen) -> Values:
        if not self.steps:
            person = self.service.register.find(self.service.visitor({"token": self.token}))
            assert person
            self.steps = person.steps
        step = self.steps[screen["step"]]
        values = {
            field.name: self._value(step, field) for field in self.service.screens.fields(step)
        }
        return {"values": values, "milliseconds": 4000 * self.dice.lognormvariate(self.pace, 0.4)}

    def _value(self, step: Step, field: Field) -> object:
        options = list(field.options.values())
        if not options:
            return "simulated" if field.kind == "text" else self.dice.randint(1, 100)
        if step.kind == "questions":
            question = next(q for q in self.service.design.questions if q.name == field.name)
            allowed = question.accept or tuple(filter(None, [question.expect])) or question.options
            return question.options.index(self.dice.choice(allowed))
        if field.name == "choice":
            return options.index(self._choice(step, options))
        return self.dice.randrange(len(options))

    def _choice(self, step: Step, options: list[Any]) -> Any:
        if step.item is None:
            right, is_right = step.expected, self.dice.random() > _INATTENTIVE
        elif self.service.design.protocol == "preference":
            one, other = (self.accuracies.get(name, USUAL_ACCURACY) for name in step.conditions)
            right, is_right = SIDES[0], self.dice.random() < 0.5 + one - other
        else:
            item = self.service.screens.stimuli.by_index[step.item]
            right, is_right = right_answer(self.service.design.protocol, item), self._succeeds(step)
        if is_right:
            return right
        if None in options and self.dice.random() < _ABSTAINING:
            return None
        return self.dice.choice([o for o in options if o not in (right, None)] or options)

    def _succeeds(self, step: Step) -> bool:
        is_unaided = step.phase == "before" or (
            step.kind == "trial" and self.service.design.protocol == "assisted-decision"
        )
        share = self.accuracies.get("" if is_unaided else step.conditions[0], USUAL_ACCURACY)
        ease = random.Random(f"{self.seed}/item/{step.item}").gauss(0, _SPREAD)
        luck = (self.skill + ease + self.dice.gauss(0, 1)) / math.sqrt(1 + 2 * _SPREAD**2)
        return luck > NormalDist().inv_cdf(1 - share)
