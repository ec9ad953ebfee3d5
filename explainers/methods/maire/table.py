"""MAIRE for tables."""

from dataclasses import dataclass

from explainers.core import limits
from explainers.core.arrays import Masks
from explainers.core.diagnostics import BoxDiagnostics
from explainers.core.results import Finding
from explainers.core.settings import conditions_setting, setting, threshold_setting
from explainers.game.game import Game
from explainers.game.unread import FEWEST_CALLS, is_read, searched_rows
from explainers.maskers.boxes import Box, search_counts
from explainers.maskers.table import Row, TableMasker
from explainers.methods.maire import gradient
from explainers.methods.maire.search import BoxGoal, beam_search, eliminate, move_ends, round_ends
from explainers.methods.rules.table import maire_finding

PUBLISHED_RUN = gradient.AscentPlan(n_rows=2000, steps=2500, rate=0.01)
# Beside the exact search Adam only has to propose a start, so it gets less time.
_SHORT_RUN = gradient.AscentPlan(n_rows=500, steps=250, rate=0.02)


@dataclass(frozen=True)
class MaireSettings:
    threshold: float = threshold_setting()
    max_conditions: int = conditions_setting(5, "conditions")
    search: str = setting(
        "exact",
        "Search",
        "The published search is the paper's gradient ascent. The exact one adds a beam search "
        "that counts rows, and moves each end to its best place.",
        ("exact", "published"),
    )
    margin: float = setting(
        1.8,
        "Margin",
        "By how many standard errors the exact search clears the threshold, so that the rule "
        "holds up on unseen rows.",
        (0.0, 1.0, 1.8, 3.0),
        (0, 10),
    )
    lambda1: float = setting(
        10.0, "λ₁", "The weight of precision in the ascent.", (1.0, 5.0, 10.0, 20.0), (0, 1000)
    )
    lambda2: float = setting(
        5.0,
        "λ₂",
        "The penalty for leaving the row outside the box.",
        (1.0, 5.0, 10.0, 20.0),
        (0.01, 1000),
    )
    n_samples: int = setting(
        limits.MAX_ROWS,
        "Most rows",
        "The most reference rows that the model is asked about.",
        (200, 1000, 5000, 20_000),
        (10, limits.MAX_ROWS),
    )


def run_on_rows(game: Game[TableMasker], settings: MaireSettings, seed: int) -> Finding:
    row, same_class = searched_rows(game, settings.n_samples)
    goal, ascent, box = _search(row, same_class, settings)
    # A low budget has no calls to check every column first, so those of the rule are checked.
    reads: dict[int, bool] = {}
    while settings.n_samples < FEWEST_CALLS and (new := sorted(set(box.columns) - set(reads))):
        reads |= {j: is_read(game, box, j, settings.n_samples) for j in new}
        if ignored := [j for j in new if not reads[j]]:
            row = row.ignoring(ignored)
            goal, ascent, box = _search(row, same_class, settings)
    finding = maire_finding(game, box, settings.threshold, seed, settings.n_samples)
    last = ascent.measures[-1 if ascent.best is None else ascent.best]
    smooth = {name: value for name, value in vars(last).items() if "gradient" not in name}
    counts = search_counts(box, goal.same_class, goal.threshold, goal.margin, row.table)
    notes = []
    if (n := len(row.table.values)) < (total := len(game.masker.table.values)):
        notes.append(f"To save model calls, MAIRE used {n:,} of the {total:,} reference rows.")
    diagnostics = BoxDiagnostics(ascent=smooth, on_search_rows=counts)
    if unread := [j for j in reads if not reads[j]]:
        diagnostics |= BoxDiagnostics(unread=unread)
    return finding.with_more(diagnostics, *notes)


def _search(
    row: Row, same_class: Masks, settings: MaireSettings
) -> tuple[BoxGoal, gradient.Run, Box]:
    is_published = settings.search == "published"
    goal = BoxGoal(
        row,
        same_class[: row.table.n_search],
        settings.threshold,
        0.0 if is_published else settings.margin,
        settings.max_conditions or row.size,
    )
    effort = PUBLISHED_RUN if is_published else _SHORT_RUN
    ascent = gradient.run_adam(goal, effort, settings.lambda1, settings.lambda2)
    box = eliminate(goal, gradient.box_of(row, ascent))
    return goal, ascent, round_ends(goal, box) if is_published else best_box(goal, box)


def best_box(goal: BoxGoal, *starts: Box) -> Box:
    """The widest precise box among these and the exact search's, once each is polished."""
    boxes = (move_ends(goal, box) for box in (*beam_search(goal), *starts))
    best = max(boxes, key=lambda box: (goal.merit_of(box), -len(box.intervals)))
    return round_ends(goal, eliminate(goal, best))
