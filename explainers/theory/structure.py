"""Reading a model's weights as they bear on one text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.capabilities import Capability
from explainers.core.errors import NoTheory
from explainers.game.problem import Problem
from explainers.maskers.base import Masker
from explainers.maskers.text import TextMasker
from explainers.models.structure.feature_map import FeatureMap
from explainers.models.structure.heads import Head, LinearHead
from explainers.theory.base import budgets


@dataclass(frozen=True)
class TextStructure:
    head: Head
    feature_map: FeatureMap


@dataclass(frozen=True)
class Linear:
    """The explained class's score: `intercept + coefficients @ features` of the layout."""

    feature_map: FeatureMap
    coefficients: Floats
    intercept: float
    is_binary: bool

    @property
    def is_normalised(self) -> bool:
        return self.feature_map.vectoriser.norm is not None

    def part_weights(self) -> tuple[Floats, float] | None:
        return part_weights(self.feature_map, self.coefficients)

    def affine(self) -> tuple[Floats, float] | None:
        """The score as a slope for each part and an offset, if it is affine in the masks."""
        weights = None if self.is_normalised else self.part_weights()
        return None if weights is None else (weights[0], weights[1] + self.intercept)


def structure_of(problem: Problem[Any], masker: Masker) -> TextStructure | None:
    if not isinstance(masker, TextMasker):
        return None
    structure = problem.model.structure
    feature_map = structure.feature_map(masker) if structure and structure.head else None
    return (
        TextStructure(structure.head, feature_map)
        if structure and structure.head and feature_map
        else None
    )


def linear_score(problem: Problem[Any], structure: TextStructure | None) -> Linear | None:
    if structure is None or not isinstance(structure.head, LinearHead):
        return None
    head, feature_map = structure.head, structure.feature_map
    is_binary = len(head.weights) == 1
    row = 0 if is_binary else problem.output.index
    sign = -1 if is_binary and problem.output.index == 0 else 1
    coefficients = sign * head.weights[row, feature_map.columns]
    return Linear(feature_map, coefficients, sign * float(head.intercepts[row]), is_binary)


def part_weights(feature_map: FeatureMap, coefficients: Floats) -> tuple[Floats, float] | None:
    """What each part adds to `coefficients @ features` before normalisation, and the rest.

    None if that depends on the other parts, as a second copy's does under binary counts.
    """
    if feature_map.vectoriser.is_additive:
        slopes, offset = feature_map.linear_map(coefficients[None])
        return slopes[0], float(offset[0])
    if feature_map.fixed.any() or (np.diff(feature_map.counts.indptr) != 1).any():
        return None
    each = coefficients * feature_map.vectoriser.weigh(feature_map.counts.data, feature_map.columns)
    return np.bincount(feature_map.counts.indices, each, feature_map.n_parts) * 1.0, 0.0


def decline(
    problem: Problem[Masker],
    structure: TextStructure | None,
    what: str,
    needed_parts: int,
    *,
    score_has_theory: bool = False,
) -> NoTheory:
    """Why no route applies. `what` is the reason for a model whose structure we could read."""
    inside = problem.model.structure
    n_rows = len(problem.masker.background().draws)
    within_reach = n_rows << needed_parts <= budgets(problem)[1]
    calls_needed = n_rows << needed_parts if within_reach else 0
    too_many = "have too many combinations to evaluate"
    if within_reach:
        too_many += " by default (see max_calls)"
    if not problem.supports(Capability.WORDS):
        return NoTheory(
            f"No theory covers {needed_parts} {problem.masker.unit}s: they {too_many}. Try "
            f"{(budgets(problem)[0] // n_rows).bit_length() - 1} or fewer.",
            calls_needed,
        )
    if inside is None:
        what = problem.model.opaque_reason
    elif inside.vectoriser.ngram_range != (1, 1):
        what = "its features are n-grams, which tie neighbouring words together"
    elif inside.head is None:
        what = f"there is no formula for {inside.name}"
    elif structure is None:
        what = "its vectoriser cuts this text in other places than its words"
    elif score_has_theory:
        what += "; its score has one"
    return NoTheory(
        f"No theory covers this model, because {what}. The {needed_parts:,} words that could "
        f"matter {too_many}.",
        calls_needed,
        score_has_theory=score_has_theory,
    )


def only_masking(sampler: str) -> None:
    if sampler != "mask":
        way = "a language model's" if sampler.startswith("mlm") else "part-of-speech"
        raise NoTheory(
            f"No theory covers {way} replacement, because the new words have effects "
            "of their own. Theory assumes a mask that the model ignores."
        )
