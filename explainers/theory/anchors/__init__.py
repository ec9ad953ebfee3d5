"""The anchor that an exhaustive search would find (after Lopardo, Precioso and Garreau 2023)."""

import dataclasses
from dataclasses import dataclass
from typing import Protocol

from explainers.core.errors import NoTheory
from explainers.core.results import Finding
from explainers.core.settings import setting
from explainers.inputs.word_rules import coverage_details, word_rule
from explainers.models.glass_box import RuleHead
from explainers.theory import enumeration
from explainers.theory.anchors import answer, exhaustive, gaussian, gradient, linear
from explainers.theory.anchors.answer import Answer
from explainers.theory.base import Options, Request
from explainers.theory.reading import decline, linear_score, only_masking, read


class Settings(Protocol):
    threshold: float
    sampler: str
    n_samples: int
    max_conditions: int


@dataclass(frozen=True)
class AnchorOptions(Options):
    evaluation: str = setting(
        "exact",
        "Evaluation",
        "How the exhaustive search measures precision: exactly, from n_samples samples of each "
        "anchor, or by the Gaussian approximation.",
        ("exact", "empirical", "gaussian"),
    )
    seed: int = setting(0, "Seed", "For the empirical evaluation.", (0, 1, 2), (0, 2**32 - 1))


def expected(request: Request, settings: Settings, options: AnchorOptions) -> Finding:
    only_masking(settings.sampler)
    text, corpus = request.subject.text, request.subject.corpus
    found = _answer(request, settings, options)
    interval = found.interval or (0.0, 1.0)
    rule = word_rule(text, corpus, found.anchor, found.precision, interval, settings.threshold)
    notes = found.notes
    if rule.met and not found.anchor:
        notes += ("The empty anchor is enough.",)
    details = {**found.route.details(), **found.details, **coverage_details(corpus)}
    return Finding(text.positions, found.kind, rule=rule, notes=notes, details=details)


def _answer(request: Request, settings: Settings, options: AnchorOptions) -> Answer:
    subject = request.subject
    view, threshold = subject.masking, settings.threshold
    longest = min(settings.max_conditions or view.size, view.size)
    reading = read(subject, view)
    score = linear_score(subject, reading)
    ranked = linear.ranked_of(score, subject.target_index)
    if ranked and options.evaluation != "empirical":
        return _of_linear(ranked, request, threshold, longest, options.evaluation)

    groups = enumeration.relevant_groups(view, reading)
    if options.evaluation != "gaussian" and enumeration.fits(groups, request.budget(options)):
        scored = enumeration.score_every_pattern(request.scorer, view, groups)
        hits = (scored.predicted == subject.target_index) * 1.0
        choices = exhaustive.precisions_of(groups, hits)
        if options.evaluation == "empirical":
            return exhaustive.empirical(
                choices, threshold, longest, settings.n_samples, options.seed
            )
        is_rule = reading is not None and isinstance(reading.head, RuleHead)
        found = exhaustive.exact(
            choices, threshold, longest, answer.RULE if is_rule else answer.EXHAUSTIVE
        )
        return dataclasses.replace(
            found,
            details={**found.details, "breakpoint": exhaustive.breakpoint_of(threshold)},
            notes=exhaustive.vanished_words(subject.text, groups, hits, found.anchor),
        )
    if options.evaluation == "empirical":
        raise NoTheory(f"An empirical search would have to try 2^{len(groups)} anchors.")

    if score and (approximate := linear.by_mean_length(score, threshold, longest)):
        return approximate
    if options.evaluation == "gaussian":
        raise NoTheory("The Gaussian approximation needs a binary linear model on word counts.")
    weights = gradient.position_weights(reading, subject.target_index) if reading else None
    if weights is not None:
        return gradient.by_gradient(request, weights, threshold, longest)
    raise decline(subject, reading, "the anchors of trees and rules have no formula", len(groups))


def _of_linear(
    ranked: linear.Ranked, request: Request, threshold: float, longest: int, evaluation: str
) -> Answer:
    words = request.subject.text.word_of
    if evaluation == "exact":
        found = linear.by_prefix(ranked, threshold, longest)
    else:
        found = exhaustive.by_gaussian(
            ranked.weights, words, ranked.intercept, threshold, longest
        ) or linear.by_gaussian_prefix(ranked, threshold, longest)
    figures = gaussian.figures(ranked.weights, words, ranked.intercept, found.anchor)
    return dataclasses.replace(found, details={**found.details, **figures})
