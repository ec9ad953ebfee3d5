"""The scores in a few sentences: where the methods agree, where they part, and why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

from explainers.core.prose import amount, count, quoted
from explainers.evaluation.agreement import agreement
from explainers.evaluation.faithfulness import Faithfulness
from explainers.evaluation.rankings import PartIndex, Ranking
from explainers.methods import titles

_TIE = 1e-9
_MOST_QUOTED = 4


@dataclass(frozen=True)
class Panel:
    parts: PartIndex
    rankings: Mapping[str, Ranking]
    reruns: Mapping[str, Sequence[Ranking]]
    top: int

    def sentences(
        self, faithfulness: Mapping[str, Faithfulness], floor: Faithfulness, size: int
    ) -> tuple[str, ...]:
        if not self._speaking:
            return (f"No method names any {self.parts.unit}.",) * bool(self.rankings)
        said = self._common_ground(), self._widest_gap(), self._best(faithfulness, floor, size)
        return tuple(filter(None, said))

    @property
    def _speaking(self) -> list[str]:
        return [name for name, ranking in self.rankings.items() if len(ranking.named)]

    def _common_ground(self) -> str:
        speaking, unit = self._speaking, self.parts.unit
        silent = [name for name in self.rankings if name not in speaking]
        aside = f"; {listed(silent)} name{'s' * (len(silent) == 1)} no {unit}" * bool(silent)
        votes = Counter(unit for name in speaking for unit in self.rankings[name].cited(self.top))
        most = max(votes.values())
        named = self._quoted([unit for unit, n in votes.items() if n == most])
        if len(speaking) == 1:
            return f"{listed(speaking)} names {named}{aside}."
        if most == len(speaking):
            who = listed(speaking) if silent or most == 2 else f"All {most} methods"
            return f"{who} agree on {named}{aside}."
        if most == 1:
            return f"No two methods name the same {unit}{aside}."
        return f"No {unit} is named by all, but {most} of {len(speaking)} name {named}{aside}."

    def _widest_gap(self) -> str:
        pairs = list(combinations(self._speaking, 2))
        if not pairs:
            return ""
        a, b = min(pairs, key=lambda pair: self._overlap(*pair))
        if self._overlap(a, b) == 1:
            return self._opposed_signs(pairs) or self._no_gap()
        ours, theirs = self._leading(a), self._leading(b)
        only_a, only_b = [u for u in ours if u not in theirs], [u for u in theirs if u not in ours]
        return (
            f"{listed([a, b])} part most, with {self._quoted(only_a)} against "
            f"{self._quoted(only_b)}{self._cause(a, b)}."
        )

    def _no_gap(self) -> str:
        if len({len(self._leading(name)) for name in self._speaking}) == 1:
            return f"No two differ in their leading {self.parts.unit}s."
        return f"They part only in how many {self.parts.unit}s they name."

    def _leading(self, name: str) -> list[int]:
        return list(self.rankings[name].named[: self.top].tolist())

    def _opposed_signs(self, pairs: Sequence[tuple[str, str]]) -> str:
        for a, b in pairs:
            ours, theirs = self.rankings[a].weights, self.rankings[b].weights
            if ours is not None and theirs is not None:
                cited = self.rankings[a].cited(self.top)
                if opposed := [unit for unit in cited if ours[unit] * theirs[unit] < 0]:
                    return f"{listed([a, b])} give {self._quoted(opposed)} opposite signs."
        return ""

    def _cause(self, a: str, b: str) -> str:
        """It is noise if a new seed alone was seen to move either method as far."""
        if a not in self.reruns or b not in self.reruns:
            return "; only other seeds can tell whether that is noise"
        for name in (a, b):
            own = (
                agreement(self.rankings[name], run, self.top).feature for run in self.reruns[name]
            )
            if min(share or 0.0 for share in own) <= self._overlap(a, b):
                return f": that may be noise, since another seed moves {listed([name])} as far"
        return ": other seeds move neither as far, so this is a different question, not noise"

    def _best(
        self, faithfulness: Mapping[str, Faithfulness], floor: Faithfulness, size: int
    ) -> str:
        drops = {name: faithfulness[name].comprehensiveness for name in self._speaking}
        best = max(drops.values())
        removing = f"Removing {count(size, self.parts.unit)}"
        if best <= floor.comprehensiveness + _TIE:
            return f"{removing} lowers the output no more by any method's choice than at random."
        winners = [name for name, drop in drops.items() if drop >= best - _TIE]
        choice = f"as chosen by {listed(winners)} lowers the output{' most,' * (len(drops) > 1)}"
        if len(winners) == len(drops) > 1:
            choice = "as chosen by any of them lowers the output"
        return (
            f"{removing} {choice} by {amount(best)}, against "
            f"{amount(floor.comprehensiveness)} at random."
        )

    def _overlap(self, a: str, b: str) -> float:
        return agreement(Ranking(self.rankings[a].named), self.rankings[b], self.top).feature or 0.0

    def _quoted(self, parts: Sequence[int]) -> str:
        return quoted(self.parts.labels(parts), _MOST_QUOTED)


def listed(methods: Sequence[str]) -> str:
    *others, last = [titles().get(name, name) for name in methods] or [""]
    return f"{', '.join(others)} and {last}" if others else last
