"""Arms, and the steps that one participant goes through."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from explainers.study.design import Design, title_of
from explainers.study.seeded import shuffled
from explainers.study.stimuli import Item, Stimuli

Kind = Literal[
    "questions", "instructions", "notice", "learn", "trial", "advice", "feedback", "check"
]


@dataclass(frozen=True)
class Step:
    """One screen. The database keeps each participant's steps, under these attributes' names.

    `phase` is "practice" or "main", or "before" or "after": the explanations for a forward
    simulation, and the task for questions. A notice's is that of what it announces, or "learn-"
    and that. `conditions` has two, left and right, for a preference. A check asks for `expected`.
    """

    kind: Kind
    phase: str = ""
    item: int | None = None
    conditions: tuple[str, ...] = ()
    expected: str | None = None


def arm_names(design: Design) -> list[str]:
    if design.conditions.assignment == "within":
        return [f"Rotation {row + 1}" for row in range(len(design.treatments))]
    return [" vs ".join(map(title_of, treatment)) for treatment in design.treatments]


def plan(design: Design, stimuli: Stimuli, arm: int, number: int) -> list[Step]:
    """The steps of the participant who enrolled as this `number`."""
    key = design.seed, number
    own = _groups(design, arm)
    practice = [
        step
        for at, item in enumerate(stimuli.with_role("practice"))
        for step in (
            *_trial(design, "practice", item, own[at % len(own)], key),
            Step("feedback", "practice", item.index),
        )
    ]
    trials = _dealt(stimuli.with_role("trial"), len(own))
    if design.protocol == "forward-simulation":
        examples = _dealt(stimuli.with_role("example"), len(own))
        task = [
            step
            for block in zip(own, examples, trials, strict=True)
            for step in _block(*block, key)
        ]
    else:
        pairs = [(item, shown) for shown, items in zip(own, trials, strict=True) for item in items]
        task = [Step("notice", "main")] * bool(practice)
        for item, treatment in shuffled(pairs, *key, "order"):
            task += _trial(design, "main", item, treatment, key)
    asked = {question.when for question in design.questions}
    return [
        *[Step("questions", "before")] * ("before" in asked),
        Step("instructions"),
        *practice,
        *_with_checks(task, design.attention_checks, stimuli.classes, key),
        *[Step("questions", "after")] * ("after" in asked),
    ]


def _groups(design: Design, arm: int) -> list[tuple[str, ...]]:
    """The treatment of each group of items: within subjects, the arm's row of a Latin square."""
    treatments = design.treatments
    if design.conditions.assignment == "between":
        return [treatments[arm]]
    return treatments[arm:] + treatments[:arm]


def _dealt(items: Sequence[Item], n_groups: int) -> list[list[Item]]:
    """Dealt like cards from a sorted pack, so that each group gets its share of every cell."""
    pack = sorted(items, key=lambda item: (item.predicted != item.label, item.predicted))
    return [pack[group::n_groups] for group in range(n_groups)]


def _trial(
    design: Design, phase: str, item: Item, treatment: tuple[str, ...], key: tuple[int, int]
) -> list[Step]:
    step = Step("trial", phase, item.index, tuple(shuffled(treatment, *key, "sides", item.index)))
    return (
        [step, replace(step, kind="advice")] if design.protocol == "assisted-decision" else [step]
    )


def _block(
    treatment: tuple[str, ...], examples: list[Item], tests: list[Item], key: tuple[int, int]
) -> Iterator[Step]:
    """Learn and be tested, then learn the same examples with explanations and be tested again."""
    for phase in ("before", "after"):
        yield Step("notice", f"learn-{phase}")
        for item in shuffled(examples, *key, "learn", phase):
            yield Step("learn", phase, item.index, treatment)
        yield Step("notice", phase)
        for item in shuffled(tests, *key, "test", phase):
            yield Step("trial", phase, item.index, treatment)


def _with_checks(
    task: list[Step], n_checks: int, classes: Sequence[str], key: tuple[int, int]
) -> Iterator[Step]:
    """The checks stand evenly among the trials."""
    starts = [at for at, step in enumerate(task) if step.kind == "trial"]
    due = {starts[(2 * n + 1) * len(starts) // (2 * n_checks)] for n in range(n_checks)}
    for at, step in enumerate(task):
        if at in due:
            yield Step("check", step.phase, expected=shuffled(classes, *key, "check", at)[0])
        yield step
