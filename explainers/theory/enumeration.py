"""Scoring every combination of the parts that can matter."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from explainers.core.arrays import Floats, Ints, Masks
from explainers.core.subsets import contract, every_mask
from explainers.game.game import Game
from explainers.game.output import Values
from explainers.maskers.base import Masker
from explainers.maskers.text import TextMasker
from explainers.models.structure.forest import ForestHead
from explainers.models.structure.heads import LinearHead
from explainers.theory.structure import TextStructure

Groups = list[list[int]]

_BLOCK_CELLS = 1 << 22
MOST_TIES = 20


def relevant_groups(masker: Masker, structure: TextStructure | None) -> Groups:
    """The parts that can change the output, grouped where only "is any of them there?" counts.

    With no reading, every part stands alone. Word views are never grouped.
    """
    if structure is None:
        return [[part] for part in range(masker.size)]
    head, feature_map = structure.head, structure.feature_map
    used = np.ones(len(feature_map.columns), dtype=bool)
    if feature_map.vectoriser.norm is None and isinstance(head, ForestHead):
        used = np.isin(np.arange(len(used)), head.pruned(feature_map).test_feature)
    elif feature_map.vectoriser.norm is None and isinstance(head, LinearHead):
        used = np.asarray(head.weights[:, feature_map.columns].any(axis=0))
    fed: dict[int, list[int]] = {}
    cells = feature_map.counts.tocoo()
    for feature, part in zip(cells.row.tolist(), cells.col.tolist(), strict=True):
        if used[feature]:
            fed.setdefault(part, []).append(feature)
    merges = feature_map.vectoriser.binary and isinstance(masker, TextMasker) and not masker.by_word
    groups: dict[object, list[int]] = {}
    for part in sorted(fed):
        groups.setdefault(tuple(fed[part]) if merges else part, []).append(part)
    return list(groups.values())


def fits(groups: Groups, budget: int) -> bool:
    return len(groups) < budget.bit_length()


def score_every_pattern(game: Game[Masker], masker: Masker, groups: Groups) -> Values:
    """The output for each subset of the groups being present. All other parts stay intact."""
    tables = [np.array(game.evaluate(masks, masker)) for masks in _every_pattern(masker, groups)]
    return Values(*np.concatenate(tables, axis=1))


def share_holding(game: Game[Masker], masker: Masker, groups: Groups) -> Floats:
    """For the same subsets, the share of their inputs whose prediction is unchanged."""
    return np.concatenate([game.share_holding(m, masker) for m in _every_pattern(masker, groups)])


def _every_pattern(masker: Masker, groups: Groups) -> Iterator[Masks]:
    patterns = every_mask(len(groups))
    parts = [part for group in groups for part in group]
    owners = [owner for owner, group in enumerate(groups) for _ in group]
    block = max(1, _BLOCK_CELLS // masker.size)
    for start in range(0, len(patterns), block):
        some = patterns[start : start + block]
        masks = np.ones((len(some), masker.size), dtype=bool)
        masks[:, parts] = some[:, owners]
        yield masks


@dataclass(frozen=True)
class SubsetMeans:
    """A mean for every way to take some copies from each group. Option c takes c copies."""

    groups: Groups
    shape: tuple[int, ...]
    means: Floats
    lengths: Ints

    @staticmethod
    def of(groups: Groups, values: Floats, chances: list[list[float]]) -> "SubsetMeans":
        shape = tuple(map(len, chances))
        return SubsetMeans(
            groups, shape, contract(values, chances), total_of(shape, [1] * len(shape))
        )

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
