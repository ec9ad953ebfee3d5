"""Bare weights do not say what they are for. If they differ, the usual mix-ups are computed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from explainers.api.outside import judging, questions
from explainers.api.outside.claims import Claim
from explainers.core.progress import Progress
from explainers.core.results import Label, Outcome
from explainers.game.output import ClassOutput
from explainers.maskers.table import TableMasker


def question_answered(
    claim: Claim, own: Outcome, for_class: Callable[[object], Claim], seed: int, progress: Progress
) -> str | None:
    """Says which class, scale or game the weights are right for. `own` is our run, as asked."""
    assert own.explanation
    asked, asked_scale = own.explanation.target, own.explanation.provenance.settings["scale"]
    for target, other in _for_each_class(claim, own, for_class):
        whose = "" if target == asked else f", for “{target}” and not “{asked}”"
        if game := _other_game(other):
            return game + whose
        for scale in claim.problem.output.scales:
            is_same_run = other.problem is claim.problem and scale == asked_scale
            if (is_same_run and not whose) or (not is_same_run and claim.problem.model.slow):
                continue
            scaled = replace(other, settings={**other.settings, "scale": scale})
            ours = own if is_same_run else judging.own_run(scaled, seed, progress)
            verdict = judging.judged(scaled, ours, seed, progress).verdict
            if verdict and verdict.status == "agrees":
                if scale == asked_scale:
                    return f"These weights are right for “{target}”, and not for “{asked}”"
                return f"These weights explain the {scale}, and not the {asked_scale}{whose}"
    return None


def _for_each_class(
    claim: Claim, own: Outcome, for_class: Callable[[object], Claim]
) -> Iterator[tuple[Label, Claim]]:
    """The weights, read as those of each class that they could be for."""
    assert own.explanation
    assert own.explanation.attribution
    output, classes = claim.problem.output, claim.problem.model.classes
    if type(output) is ClassOutput and len(classes) == 2:
        # One class's weights are the other's negated, so their direction tells which it can be.
        ours = own.explanation.attribution.values
        if sum(weight * ours[part] for part, weight in claim.weights.items()) < 0:
            negated = {part: -weight for part, weight in claim.weights.items()}
            yield classes[1 - output.index], replace(claim, weights=negated)
            return
    yield output.target, claim
    if isinstance(output, ClassOutput) and (type(output) is not ClassOutput or len(classes) > 2):
        # lime explains the second class unless it is told otherwise.
        for index in dict.fromkeys([min(1, len(classes) - 1), *output.likeliest()]):
            if classes[index] != output.target and not claim.problem.model.slow:
                yield classes[index], for_class(classes[index])


def _other_game(claim: Claim) -> str:
    problem = claim.problem
    is_whole = len(claim.weights) == problem.masker.size
    if not (claim.method == "shap" and is_whole and isinstance(problem.masker, TableMasker)):
        return ""
    weights = np.array([claim.weights[part] for part in range(problem.masker.size)])
    if questions.is_path_dependent(problem, weights):
        return questions.PATH_DEPENDENT
    is_linked = not problem.model.slow and questions.has_logit_link(problem, weights)
    return questions.LOGIT_LINK if is_linked else ""
