"""What each step shows. A screen never contains a method's name or reveals an answer early."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from explainers.figures.study import stimulus as draw
from explainers.study.design import Design, Ending, SurveyQuestion
from explainers.study.forms import FormField
from explainers.study.plans import PlanStep
from explainers.study.stimuli import Evidence, Item, Stimuli

Screen = dict[str, Any]

SIDES = ("A", "B")

# Participants read these texts. Rewording them would change studies that are already running.
_ABSTAINING = {"keywords": "Cannot infer", "forward-simulation": "I don’t know"}
_HELPFULNESS = ("Not at all", "Slightly", "Moderately", "Very", "Extremely")
_NOTICES = {
    "main": ("Practice is over", "From here on your answers count, and there is no feedback."),
    "learn-before": (
        "Learn how the model decides",
        "You will see some examples with the model’s answer. Try to work out how it decides.",
    ),
    "before": ("Your turn", "Now predict what **the model** says about new cases, right or wrong."),
    "learn-after": (
        "Learn again",
        "You will see the same examples once more. Look at all that is shown with them.",
    ),
    "after": ("Your turn again", "Predict what **the model** says. You may change your mind."),
}
_ENDINGS: dict[Ending, tuple[str, str]] = {
    "completed": ("Thank you", "Your answers are saved."),
    "declined": ("You chose not to take part", "Nothing about you was stored."),
    "screened_out": (
        "Thank you for your interest",
        "This study is looking for other participants.",
    ),
    "withdrawn": ("You have withdrawn", "Your answers have been deleted."),
}


@dataclass(frozen=True)
class Screens:
    design: Design
    stimuli: Stimuli

    def consent(self) -> Screen:
        html = draw.prose(self.design.texts.consent)
        return {"stage": "consent", "title": self.design.title, "html": html}

    def refusal(self, reason: str) -> Screen:
        return {"stage": "closed", "title": self.design.title, "html": draw.sentence(reason)}

    def end(self, ending: Ending) -> Screen:
        title, said = _ENDINGS[ending]
        is_debriefed = ending in ("completed", "withdrawn")
        debrief = draw.prose(self.design.texts.debrief) if is_debriefed else ""
        return {
            "stage": ending,
            "title": title,
            "html": draw.sentence(said) + debrief,
            "code": getattr(self.design.codes, ending),
            "link": getattr(self.design.links, ending),
        }

    def at(self, steps: Sequence[PlanStep], at: int, previous: Mapping[str, Any]) -> Screen:
        """The screen of step `at`. Advice and feedback quote `previous`, the preceding answer."""
        return {
            "stage": "step",
            "step": at,
            "progress": at / len(steps),
            "title": _title(steps, at),
            "html": self._content(steps[at], previous),
            "fields": [field.public() for field in self.fields(steps[at])],
        }

    def fields(self, step: PlanStep) -> list[FormField]:
        design, question = self.design, self.design.texts.question
        classes: dict[str, str | None] = {self._named(name): name for name in self.stimuli.classes}
        if step.kind == "questions":
            return [_field(each) for each in design.questions if each.when == step.phase]
        if step.kind == "check":
            return [FormField("choice", "Which answer were you asked for?", "buttons", classes)]
        if step.kind == "advice":
            return [FormField("choice", "What is your final answer?", "buttons", classes)]
        if step.kind != "trial":
            return []
        if design.protocol == "preference":
            points = {word: point for point, word in enumerate(_HELPFULNESS, start=1)}
            sides = {f"Explanation {side}": side for side in SIDES}
            ratings = (
                FormField(side, f"How helpful is {side}?", "scale", points) for side in SIDES
            )
            return [FormField("choice", question, "scale", sides), *ratings]
        if design.protocol in _ABSTAINING:
            classes[_ABSTAINING[design.protocol]] = None
        return [FormField("choice", question, "buttons", classes)]

    def _content(self, step: PlanStep, previous: Mapping[str, Any]) -> str:
        protocol = self.design.protocol
        if step.kind == "instructions":
            return draw.prose(self.design.texts.instructions)
        if step.kind == "notice":
            return draw.prose(_NOTICES[step.phase][1])
        if step.kind == "check":
            asked = f"To show that you are reading, please choose “{self._named(step.expected)}”."
            return draw.panel(draw.sentence(asked))
        if step.item is None:
            return ""
        item = self.stimuli.by_index[step.item]
        if step.kind == "feedback":
            return self._feedback(item, previous.get("choice"))
        shown = [item.evidence.get(name) for name in step.conditions]
        said = draw.verdict("The model says", self._named(item.predicted))
        if step.kind == "learn":
            return self._explained(item, shown[0] if step.phase == "after" else None, said)
        if step.kind == "advice":
            first = draw.verdict("You said", self._named(previous.get("choice")))
            return self._explained(item, shown[0], first + said)
        if protocol == "keywords":
            return draw.panel(self._evidence(shown[0]))
        if protocol == "preference":
            pair = (
                draw.panel(self._evidence(each), f"Explanation {side}")
                for side, each in zip(SIDES, shown, strict=True)
            )
            return self._explained(item, None, said) + draw.pair(*pair)
        return draw.panel(self._instance(item))

    def _explained(self, item: Item, evidence: Evidence | None, verdicts: str) -> str:
        reasons = ""
        if evidence and evidence.picture:
            reasons = draw.caption("It went by the bright regions.")
        elif evidence:
            reasons = draw.caption("It went by:") + draw.chips(evidence.phrases)
        return draw.panel(self._instance(item, evidence) + draw.verdicts(verdicts) + reasons)

    def _instance(self, item: Item, evidence: Evidence | None = None) -> str:
        evidence = evidence or Evidence()
        if not isinstance(item.content, str):
            return draw.row(item.content, evidence.columns)
        if self.stimuli.kind == "image":
            return draw.image(evidence.picture or item.content, "The image")
        return draw.text(item.content, evidence.spans)

    def _evidence(self, evidence: Evidence | None) -> str:
        if evidence is None:
            return draw.caption("Nothing is shown this time.")
        if evidence.picture:
            return draw.image(evidence.picture, "Some regions of an image")
        return draw.chips(evidence.phrases)

    def _feedback(self, item: Item, choice: str | None) -> str:
        protocol = self.design.protocol
        if protocol == "preference":
            return draw.sentence(f"You chose explanation {choice}. There is no wrong answer here.")
        right = right_answer(protocol, item)
        whose = "The true answer is" if protocol == "assisted-decision" else "The model said"
        yours = _ABSTAINING.get(protocol, "") if choice is None else self._named(choice)
        verdicts = draw.verdict("You said", yours) + draw.verdict(whose, self._named(right))
        result = "That is right." if choice == right else "Not this time."
        return draw.panel(draw.sentence(result) + draw.verdicts(verdicts))

    def _named(self, name: str | None) -> str:
        return self.design.texts.classes.get(name or "", name or "")


def right_answer(protocol: str, item: Item) -> str | None:
    """The true class in an assisted decision, and the model's prediction in other protocols."""
    return item.label if protocol == "assisted-decision" else item.predicted


def _field(question: SurveyQuestion) -> FormField:
    is_scale = question.kind == "scale"
    options = {text: at if is_scale else text for at, text in enumerate(question.options, start=1)}
    return FormField(question.name, question.text, question.kind, options, question.required)


def _title(steps: Sequence[PlanStep], at: int) -> str:
    step = steps[at]
    if step.kind == "questions":
        return "Before you start" if step.phase == "before" else "A few last questions"
    if step.kind == "instructions":
        return "What to do"
    if step.kind == "notice":
        return _NOTICES[step.phase][0]
    # Numbering restarts after each notice. An attention check is numbered like any other question.
    breaks = [n for n, each in enumerate(steps) if each.kind in ("notice", "instructions")]
    start = max(n for n in breaks if n < at)
    stop = min((n for n in breaks if n > at), default=len(steps))
    counted = [n for n in range(start, stop) if steps[n].kind in ("learn", "trial", "check")]
    noun = "Example" if step.kind == "learn" else "Question"
    noun = "Practice" if step.phase == "practice" else noun
    return f"{noun} {sum(n <= at for n in counted)} of {len(counted)}"
