"""Scoring every combination of the parts that can matter."""

from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Ints
from explainers.core.subsets import contract, every_mask
from explainers.inputs.text import TextView
from explainers.inputs.view import View
from explainers.models.forest import ForestHead
from explainers.models.heads import LinearHead
from explainers.models.mask_scorer import MaskScorer
from explainers.models.subject import Scored
from explainers.theory.reading import Reading

Groups = list[list[int]]

_BLOCK_CELLS = 1 << 22
MOST_TIES = 20


def relevant_groups(view: View, reading: Reading | None) -> Groups:
    """The parts that can change the output, grouped where only "is any of them there?" counts.

    With no reading, every part stands alone. Word views are never grouped.
    """
    if reading is None:
        return [[part] for part in range(view.size)]
    head, layout = reading.head, reading.layout
    used = np.ones(len(layout.columns), dtype=bool)
    if layout.vectoriser.norm is None and isinstance(head, ForestHead):
        used = np.isin(np.arange(len(used)), head.pruned(layout).test_feature)
    elif layout.vectoriser.norm is None and isinstance(head, LinearHead):
        used = np.asarray(head.weights[:, layout.columns].any(axis=0))
    fed: dict[int, list[int]] = {}
    cells = layout.counts.tocoo()
    for feature, part in zip(cells.row.tolist(), cells.col.tolist(), strict=True):
        if used[feature]:
            fed.setdefault(part, []).append(feature)
    merges = layout.vectoriser.binary and isinstance(view, TextView) and not view.by_word
    groups: dict[object, list[int]] = {}
    for part in sorted(fed):
        groups.setdefault(tuple(fed[part]) if merges else part, []).append(part)
    return list(groups.values())


def fits(groups: Groups, budget: int) -> bool:
    return len(groups) < budget.bit_length()


def score_every_pattern(scorer: MaskScorer, view: View, groups: Groups) -> Scored:
    """The output for each subset of the groups being present. All other parts stay intact."""
    patterns = every_mask(len(groups))
    parts = [part for group in groups for part in group]
    owners = [owner for owner, group in enumerate(groups) for _ in group]
    block = max(1, _BLOCK_CELLS // view.size)
    tables = []
    for start in range(0, len(patterns), block):
        some = patterns[start : start + block]
        masks = np.ones((len(some), view.size), dtype=bool)
        masks[:, parts] = some[:, owners]
        tables.append(np.array(scorer.score(view, masks)))
    return Scored(*np.concatenate(tables, axis=1))


@dataclass(frozen=True)
class Choices:
    """A mean for every way to take some copies from each group. Option c takes c copies."""

    groups: Groups
    shape: tuple[int, ...]
    means: Floats
    lengths: Ints

    @staticmethod
    def of(groups: Groups, values: Floats, chances: list[list[float]]) -> "Choices":
        shape = tuple(map(len, chances))
        return Choices(groups, shape, contract(values, chances), total_of(shape, [1] * len(shape)))

    def parts(self, choice: int) -> list[int]:
        taken = []
        for group, options in zip(self.groups, self.shape, strict=True):
            choice, copies = divmod(choice, options)
            taken += group[:copies]
        return taken

    def index(self, parts: list[int]) -> int:
        choice = 0
        for group, options in zip(self.groups[::-1], self.shape[::-1], strict=True):
            choice = choice * options + len(set(group) & set(parts))
        return choice


def total_of(shape: tuple[int, ...], each: list[float] | list[int]) -> np.ndarray:
    """For every choice, the sum over groups of its number of copies times `each` of that group."""
    total = np.zeros(1, dtype=np.intp)
    for options, amount in zip(shape, each, strict=True):
        total = np.add.outer(np.arange(options) * amount, total).reshape(-1)
    return total
