"""The anchor that an exhaustive search would find (after Lopardo, Precioso and Garreau 2023)."""

import dataclasses
from bisect import bisect_left
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from explainers.core.bounds import without_rounding_error
from explainers.core.diagnostics import AnchorDiagnostics, Diagnostics
from explainers.core.errors import NoTheory
from explainers.core.results import Finding
from explainers.core.settings import setting
from explainers.game.output import ClassOutput
from explainers.maskers.base import Masker
from explainers.maskers.text import TextMasker
from explainers.maskers.word_rules import corpus_diagnostics, word_rule
from explainers.models.glass_box import RuleHead
from explainers.theory import enumeration, shortcuts
from explainers.theory.anchors import answer, exhaustive, gaussian, gradient, linear
from explainers.theory.anchors.answer import BestRule, RuleGoal
from explainers.theory.base import Options, Request
from explainers.theory.structure import decline, linear_score, only_masking, structure_of


class RuleSettings(Protocol):
    threshold: float
    n_samples: int
    max_conditions: int
    perturb_probability: float


class SampledRuleSettings(RuleSettings, Protocol):
    sampler: str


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


def expected_anchor(
    request: Request[Masker], settings: SampledRuleSettings, options: AnchorOptions
) -> Finding:
    only_masking(settings.sampler)
    return _finding(request, request.problem.masker.positional, settings, options)


def expected_rule(
    request: Request[Masker], settings: RuleSettings, options: AnchorOptions
) -> Finding:
    """MAIRE's rule answers the same question as an anchor, on the problem's own masker."""
    return _finding(request, request.problem.masker, settings, options)


def _finding(
    request: Request[Masker], masker: Masker, settings: RuleSettings, options: AnchorOptions
) -> Finding:
    corpus = request.problem.masker.corpus
    longest = min(settings.max_conditions or masker.size, masker.size)
    goal = RuleGoal(settings.threshold, longest, 1 - settings.perturb_probability)
    found = _answer(request, masker, goal, settings.n_samples, options)
    interval = found.interval or (0.0, 1.0)
    rule = word_rule(
        masker.parts, corpus, found.anchor, found.precision, interval, goal.threshold, goal.keep
    )
    diagnostics = (
        Diagnostics(route=answer.adapted(found.route, masker.unit, goal.keep))
        | found.diagnostics
        | corpus_diagnostics(corpus)
    )
    return Finding(masker.parts, found.kind, rule=rule, notes=found.notes, diagnostics=diagnostics)


def _answer(
    request: Request[Masker], masker: Masker, goal: RuleGoal, n_samples: int, options: AnchorOptions
) -> BestRule:
    problem = request.problem
    structure = structure_of(problem, masker)
    output, score, ranked = problem.output, None, None
    # These formulas are for a class, which changes on one side. A number may leave on either.
    if isinstance(output, ClassOutput) and (score := linear_score(problem, structure)):
        score = dataclasses.replace(score, intercept=score.intercept - output.boundary)
        ranked = linear.ranked_of(score, wins_ties=output.wins_ties)
    if ranked and isinstance(masker, TextMasker) and options.evaluation != "empirical":
        return _of_linear(ranked, masker, goal, options.evaluation)

    groups = enumeration.relevant_groups(masker, structure)
    if options.evaluation != "gaussian" and enumeration.fits(groups, request.budget(options)):
        same_class = enumeration.share_holding(request.game, masker, groups)
        choices = exhaustive.precisions_of(groups, same_class, goal.keep)
        if options.evaluation == "empirical":
            return exhaustive.empirical(choices, goal, n_samples, problem.own_seed(options.seed))
        is_rule = structure is not None and isinstance(structure.head, RuleHead)
        found = exhaustive.exact(choices, goal, answer.RULE if is_rule else answer.EXHAUSTIVE)
        notes = exhaustive.needed_but_free(masker.parts, groups, same_class, found.anchor)
        return dataclasses.replace(
            found,
            diagnostics=found.diagnostics
            | AnchorDiagnostics(breakpoint=exhaustive.breakpoint_of(goal.threshold, goal.keep)),
            notes=notes if found.precision >= goal.threshold else (),
        )
    if options.evaluation == "empirical":
        raise NoTheory(f"An empirical search would have to try 2^{len(groups)} anchors.")

    required = shortcuts.rarest_first(structure, groups, problem.output.index)
    if required and options.evaluation == "exact":
        return _of_shortcut(required, goal)
    if score and (approximate := linear.by_mean_length(score, goal)):
        return approximate
    if options.evaluation == "gaussian":
        raise NoTheory("The Gaussian approximation needs a binary linear model on word counts.")
    if structure and isinstance(output, ClassOutput):
        weights = gradient.position_weights(structure, output.index)
        if weights is not None:
            return gradient.by_gradient(request, masker, weights, goal)
    raise decline(problem, structure, "no formula gives its shortest rule", len(groups))


def _of_shortcut(required: enumeration.Groups, goal: RuleGoal) -> BestRule:
    """Hold one copy each of the words with the fewest copies, until the rest survive enough."""
    survivals = [shortcuts.survival(required[n:], 1 - goal.keep) for n in range(len(required) + 1)]
    precisions = without_rounding_error(survivals).tolist()
    length = min(bisect_left(precisions, goal.threshold), goal.longest)
    anchor, precision = [copies[0] for copies in required[:length]], precisions[length]
    return BestRule(anchor, precision, (precision, precision), "exact", answer.RULE)


def _of_linear(
    ranked: linear.RankedWeights, masker: TextMasker, goal: RuleGoal, evaluation: str
) -> BestRule:
    words = np.arange(masker.size) if masker.by_word else masker.text.word_of
    if evaluation == "exact":
        found = linear.by_prefix(ranked, goal)
    else:
        found = exhaustive.by_gaussian(
            ranked.weights, words, ranked.intercept, goal
        ) or linear.by_gaussian_prefix(ranked, goal)
    figures = gaussian.figures(ranked.weights, words, ranked.intercept, found.anchor, goal.keep)
    return dataclasses.replace(found, diagnostics=found.diagnostics | figures)
