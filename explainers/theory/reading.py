"""Reading a model's weights as they bear on one text."""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import NoTheory
from explainers.inputs.text import TextView
from explainers.inputs.view import View
from explainers.models.heads import Head, LinearHead
from explainers.models.layout import Layout
from explainers.models.subject import Subject
from explainers.theory.base import budgets


@dataclass(frozen=True)
class Reading:
    head: Head
    layout: Layout


@dataclass(frozen=True)
class Linear:
    """The explained class's score: `intercept + coefficients @ features` of the layout."""

    layout: Layout
    coefficients: Floats
    intercept: float
    is_binary: bool

    @property
    def is_normalised(self) -> bool:
        return self.layout.vectoriser.norm is not None

    def part_weights(self) -> tuple[Floats, float] | None:
        return part_weights(self.layout, self.coefficients)

    def affine(self) -> tuple[Floats, float] | None:
        """The score as a slope for each part and an offset, if it is affine in the masks."""
        weights = None if self.is_normalised else self.part_weights()
        return None if weights is None else (weights[0], weights[1] + self.intercept)


def read(subject: Subject, view: View) -> Reading | None:
    if not isinstance(view, TextView):
        return None
    workings = subject.model.workings
    layout = workings.layout(view) if workings and workings.head else None
    return Reading(workings.head, layout) if workings and workings.head and layout else None


def linear_score(subject: Subject, reading: Reading | None) -> Linear | None:
    if reading is None or not isinstance(reading.head, LinearHead):
        return None
    head, layout = reading.head, reading.layout
    is_binary = len(head.weights) == 1
    row = 0 if is_binary else subject.target_index
    sign = -1 if is_binary and subject.target_index == 0 else 1
    coefficients = sign * head.weights[row, layout.columns]
    return Linear(layout, coefficients, sign * float(head.intercepts[row]), is_binary)


def part_weights(layout: Layout, coefficients: Floats) -> tuple[Floats, float] | None:
    """What each part adds to `coefficients @ features` before normalisation, and the rest.

    None if that depends on the other parts, as a second copy's does under binary counts.
    """
    if layout.vectoriser.is_additive:
        slopes, offset = layout.linear_map(coefficients[None])
        return slopes[0], float(offset[0])
    if layout.fixed.any() or (np.diff(layout.counts.indptr) != 1).any():
        return None
    each = coefficients * layout.vectoriser.weigh(layout.counts.data, layout.columns)
    return np.bincount(layout.counts.indices, each, layout.n_parts) * 1.0, 0.0


def is_score(subject: Subject, scale: str) -> bool:
    """Whether the output under this setting is the model's raw score."""
    return subject.scales == ("score",) or (scale == "score" and "score" in subject.scales)


def decline(subject: Subject, reading: Reading | None, what: str, needed_parts: int) -> NoTheory:
    """Why no route applies. `what` is the reason for a model that we could read."""
    workings = subject.model.workings
    within_reach = 2**needed_parts <= budgets(subject)[1]
    calls_needed = 2**needed_parts if within_reach else 0
    too_many = f"have too many combinations to score{' unasked (see max_calls)' * within_reach}"
    if subject.kind == "image":
        return NoTheory(
            f"No theory covers {needed_parts} superpixels: they {too_many}. Try "
            f"{budgets(subject)[0].bit_length() - 1} or fewer.",
            calls_needed,
        )
    if workings is None:
        what = subject.model.opaque_because
    elif workings.vectoriser.ngram_range != (1, 1):
        what = "its features are n-grams, which tie neighbouring words together"
    elif workings.head is None:
        what = f"there is no formula for {workings.name}"
    elif reading is None:
        what = "its vectoriser cuts this text in other places than its words"
    return NoTheory(
        f"No theory covers this model, because {what}. The {needed_parts:,} words that could "
        f"matter {too_many}.",
        calls_needed,
    )


def only_masking(sampler: str) -> None:
    if sampler != "mask":
        way = "a language model's" if sampler.startswith("mlm") else "part-of-speech"
        raise NoTheory(
            f"No theory covers {way} replacement, because the new words have effects "
            "of their own. Theory assumes a mask that the model ignores."
        )
