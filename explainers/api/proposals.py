"""Measuring a rule that a person proposes, as its method would measure its own."""

from explainers.api.runner import Given, prepare, to_explanation
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.core.settings import checked_seed
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.boxes import Box
from explainers.maskers.table import TableMasker
from explainers.maskers.text import TextMasker
from explainers.maskers.word_rules import positions_named
from explainers.methods.anchors.masks import measure_anchor
from explainers.methods.rules.table import maire_finding


def try_anchor(
    problem: Problem[TextMasker],
    typed: str,
    given: Given,
    seed: int = 0,
    progress: Progress = silent,
) -> Explanation:
    """The precision and coverage of the typed words, as an anchor."""
    method, values = prepare(problem, "anchors", given)
    game, positions = Game(problem, progress), positions_named(problem.masker.text, typed)
    own_seed = problem.own_seed(checked_seed(seed))
    finding = measure_anchor(game, method.settings(**values), own_seed, positions)
    return to_explanation(problem, method, finding, values, seed, game)


def try_box(problem: Problem[TableMasker], box: Box, given: Given, seed: int = 0) -> Explanation:
    """The precision and coverage of a box, as MAIRE's rule."""
    method, values = prepare(problem, "maire", given)
    game = Game(problem)
    finding = maire_finding(game, box, values["threshold"], problem.own_seed(seed))
    return to_explanation(problem, method, finding, values, seed, game)
