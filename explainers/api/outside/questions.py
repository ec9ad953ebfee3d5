"""The other questions that shap's values may answer. Each is named only once it is computed."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.game.problem import Problem
from explainers.game.view import ProblemView
from explainers.maskers.table import TableMasker
from explainers.theory.tables.path_dependent import path_dependent_values
from explainers.verdicts.weights import quantile

PATH_DEPENDENT = "These are path-dependent values, which TreeExplainer gives without data"
LOGIT_LINK = "These values explain the log-odds, through shap's logit link"
OWEN = "These are Owen values, which share the credit among groups first"

# shap's permutation explainer spends this many coalitions, unless it is told otherwise.
USUAL_COALITIONS = 500
_ORDERS = 32
_MOST_ROWS = 1000
# As shares of the largest value: a gap that never counts, and one that always does.
_NEAR, _FAR = 0.02, 0.25

Value: TypeAlias = Callable[[Masks], Floats]


def gains(value: Value, orders: Iterable[Ints]) -> Floats:
    """What each part adds in each order, averaged with its reverse. An order is a list of ranks."""
    found = []
    for ranks in orders:
        masks = ranks < np.arange(len(ranks) + 1)[:, None]
        forwards, backwards = np.diff(value(np.vstack([masks, ~masks])).reshape(2, -1))
        found.append((forwards - backwards)[ranks] / 2)
    return np.array(found)


def orders_within(n_coalitions: int, size: int) -> int:
    """How many orders shap's permutation explainer walks, forwards and back."""
    return max(1, n_coalitions // (2 * size + 1))


def is_path_dependent(problem: Problem[TableMasker], weights: Floats) -> bool:
    right = path_dependent_values(problem)
    return right is not None and np.allclose(
        weights, right, rtol=0, atol=1e-3 * np.abs(right).max()
    )


def log_odds(probabilities: Floats | float) -> Floats:
    kept = np.clip(probabilities, 1e-15, 1 - 1e-15)
    return np.asarray(np.log(kept / (1 - kept)))


def has_logit_link(problem: Problem[TableMasker], weights: Floats) -> bool:
    """Whether these are the Shapley values of either game that shap plays under `link="logit"`.

    KernelExplainer takes the log-odds of the mean probability. The other explainers take a mean
    of log-odds, with the rows weighted so that both games start from the same value.
    """
    row, game = problem.masker.row, Game(problem)
    others = row.table.values
    if "probability" not in problem.output.scales or len(others) > _MOST_ROWS:
        return False
    start = Values(*problem.on_reference()).probability
    total = float(log_odds(problem.prediction()) - log_odds(start.mean()))
    if abs(weights.sum() - total) > 0.01 * max(1.0, abs(total)):
        return False
    rise = log_odds(start) - log_odds(start.mean())
    at_mean = np.full(len(start), start.mean() * (1 - start.mean()))
    slopes = np.divide(start - start.mean(), rise, out=at_mean, where=rise != 0)

    def probabilities(masks: Masks) -> Floats:
        return game.evaluate_rows(row.mixed_with(others, masks)).probability.reshape(len(masks), -1)

    games: tuple[Value, ...] = (
        lambda masks: log_odds(probabilities(masks).mean(axis=1)),
        lambda masks: log_odds(probabilities(masks)) @ (slopes / slopes.sum()),
    )
    random = np.random.default_rng(0)
    orders = [random.permutation(row.size) for _ in range(_ORDERS)]
    their_orders = orders_within(USUAL_COALITIONS, row.size)
    return any(_matches(weights, gains(value, orders), their_orders) for value in games)


def is_owen(
    explanation: Any, problem: Problem[Any], scale: str, values: Floats, parts: list[int]
) -> bool:
    """Whether `values` are those of shap's tree of clusters. `parts` are the tokens that we kept.

    Owen values are mean gains over the orders that keep each cluster together. A cluster that shap
    had no calls left to split shares its credit evenly, so it counts as one player.
    """
    credit: Any = getattr(explanation, "hierarchical_values", None)
    tree: Any = getattr(explanation, "clustering", None)
    size = len(values)
    if credit is None or np.ndim(tree) != 2 or len(credit) != 2 * size - 1:
        return False
    children = np.asarray(tree)[:, :2].astype(int)
    is_player = np.asarray(np.reshape(credit, (len(credit), -1)).any(axis=1))
    is_player[:size] = True
    root, random = 2 * size - 2, np.random.default_rng(0)
    in_random_order = partial(_descendants, children, random)
    players = sorted(in_random_order(root, is_player))
    if len(players) < 2:
        return False
    player_of = np.zeros(size, dtype=int)
    for player, node in enumerate(players):
        player_of[in_random_order(node, np.arange(root + 1) < size)] = player
    view = ProblemView(Game(problem), scale, 0)
    orders = (np.argsort(in_random_order(root, is_player)) for _ in range(_ORDERS))
    ours = gains(lambda masks: view.score(masks[:, player_of[parts]]), orders)
    return _matches(np.bincount(player_of, values).astype(float), ours, np.inf)


def _descendants(children: Ints, random: np.random.Generator, top: int, is_end: Masks) -> list[int]:
    """The first nodes under `top` that are ends, with each two branches in a random order."""
    pending, found = [top], []
    while pending:
        if is_end[node := pending.pop()]:
            found.append(node)
        else:
            pending += random.permutation(children[node - len(children) - 1]).tolist()
    return found


def _matches(weights: Floats, ours: Floats, their_orders: float) -> bool:
    """Whether the weights are the means of our gains, within the noise of both."""
    means, spread = ours.mean(axis=0), ours.std(axis=0, ddof=1)
    largest, errors = np.abs(means).max(), spread * np.sqrt(1 / len(ours) + 1 / their_orders)
    allowed = quantile(len(ours) - 1, len(means)) * errors + _NEAR * largest
    return bool((np.abs(weights - means) <= np.minimum(allowed, _FAR * largest)).all())
