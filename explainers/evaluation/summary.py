"""The scores in a few sentences: where the methods agree, where they differ, and why.

Every sentence is about the same parts of an explanation, those that it cites: a whole rule, or the
strongest weights. So no sentence can contradict another.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

from explainers.core.prose import amount, count, quoted
from explainers.evaluation.faithfulness import Faithfulness
from explainers.evaluation.rankings import PartIndex, Ranking
from explainers.methods import titles

_TIE = 1e-9
_MOST_QUOTED = 4


@dataclass(frozen=True)
class Panel:
    """The methods' rankings for one instance, and their `reruns` with other seeds."""

    parts: PartIndex
    rankings: Mapping[str, Ranking]
    reruns: Mapping[str, Sequence[Ranking]]
    top: int

    def sentences(
        self, faithfulness: Mapping[str, Faithfulness], floor: Faithfulness, size: int
    ) -> tuple[str, ...]:
        """`floor` is the faithfulness of a random choice of `size` parts."""
        if not self._cited:
            return (f"No method names any {self.parts.unit}.",) if self.rankings else ()
        said = self._common_ground(), self._widest_gap(), self._best(faithfulness, floor, size)
        return tuple(filter(None, said))

    @property
    def _cited(self) -> dict[str, list[int]]:
        """The cited parts of each method that has any."""
        return {name: r.cited(self.top) for name, r in self.rankings.items() if len(r.named)}

    def _common_ground(self) -> str:
        cited, unit = self._cited, self.parts.unit
        silent = [name for name in self.rankings if name not in cited]
        verb = "names" if len(silent) == 1 else "name"
        aside = f"; {listed(silent)} {verb} no {unit}" if silent else ""
        votes = Counter(part for parts in cited.values() for part in parts)
        most = max(votes.values())
        commonest = [part for part, n in votes.items() if n == most]
        named = self._quoted(commonest)
        if len(cited) == 1:
            return f"{listed(list(cited))} names {named}{aside}."
        if most == len(cited):
            who = listed(list(cited)) if silent or most == 2 else f"All {most} methods"
            is_disputed = any(self._has_both_signs(part) for part in commonest)
            return f"{who} {'name' if is_disputed else 'agree on'} {named}{aside}."
        if most == 1:
            return f"No two methods name the same {unit}{aside}."
        verb = "is" if len(commonest) == 1 else "are each"
        return f"No {unit} is named by all, but {named} {verb} named by {most}{aside}."

    def _has_both_signs(self, part: int) -> bool:
        """Whether one method says that it supports the class, as a rule does, and one denies it."""
        rankings = (self.rankings[name] for name in self._cited)
        return len({r.weights is None or bool(r.weights[part] > 0) for r in rankings}) > 1

    def _widest_gap(self) -> str:
        cited, unit = self._cited, self.parts.unit
        if len(cited) < 2:
            return ""
        a, b = min(combinations(cited, 2), key=lambda pair: _overlap(*map(cited.__getitem__, pair)))
        overlap = _overlap(cited[a], cited[b])
        if overlap < 1:
            only_a = [part for part in cited[a] if part not in cited[b]]
            only_b = [part for part in cited[b] if part not in cited[a]]
            return (
                f"{listed([a, b])} disagree most, with {self._quoted(only_a)} against "
                f"{self._quoted(only_b)}{self._cause(a, b, overlap)}."
            )
        if opposed := self._opposed_signs():
            return opposed
        if len({len(parts) for parts in cited.values()}) == 1:
            return f"None of them names a leading {unit} that another leaves out."
        return f"Each shorter list of {unit}s is contained in the longer ones."

    def _opposed_signs(self) -> str:
        for a, b in permutations(self._cited, 2):
            ours, theirs = self.rankings[a].weights, self.rankings[b].weights
            if theirs is None:
                continue
            shared = [part for part in self._cited[a] if part in self._cited[b]]
            if opposed := [p for p in shared if (ours is None or ours[p] > 0) and theirs[p] < 0]:
                return (
                    f"{listed([a])} counts {self._quoted(opposed)} for the prediction, and "
                    f"{listed([b])} against it."
                )
        return ""

    def _cause(self, a: str, b: str, overlap: float) -> str:
        """The gap may be noise if a new seed alone changed either method's parts as much."""
        if a not in self.reruns or b not in self.reruns:
            return "; only other seeds can tell whether that is noise"
        for name in (a, b):
            again = (run.cited(self.top) for run in self.reruns[name])
            if any(_overlap(self._cited[name], parts) <= overlap for parts in again):
                return f": that may be noise, since another seed changes {listed([name])} as much"
        return ": more than either varied with the other seeds that were tried"

    def _best(
        self, faithfulness: Mapping[str, Faithfulness], floor: Faithfulness, size: int
    ) -> str:
        drops = {name: faithfulness[name].comprehensiveness for name in self._cited}
        best = max(drops.values())
        removing = f"Removing {count(size, self.parts.unit)}"
        if best <= _TIE:
            return f"{removing} does not lower the output, whichever method chooses."
        if best <= floor.comprehensiveness + _TIE:
            return f"{removing} lowers the output no more by any method's choice than at random."
        winners = [name for name, drop in drops.items() if drop >= best - _TIE]
        if len(winners) < len(drops):
            choice = f"as chosen by {listed(winners)} lowers the output most,"
        else:
            choice = f"as chosen by {'any of them' if winners[1:] else listed(winners)}"
            choice += " lowers the output"
        rules = (self.rankings[name] for name in winners if self.rankings[name].weights is None)
        is_filled = any(len(rule.named) < size for rule in rules)
        aside = " A shorter rule is filled up at random." if is_filled else ""
        return (
            f"{removing} {choice} by {amount(best)}, against "
            f"{amount(floor.comprehensiveness)} at random.{aside}"
        )

    def _quoted(self, parts: Sequence[int]) -> str:
        return quoted(self.parts.labels(parts), _MOST_QUOTED)


def _overlap(ours: Sequence[int], theirs: Sequence[int]) -> float:
    """The share of the shorter list that is in the longer. It is 0 if either is empty."""
    return len(set(ours) & set(theirs)) / max(1, min(len(ours), len(theirs)))


def listed(methods: Sequence[str]) -> str:
    *others, last = [titles().get(name, name) for name in methods] or [""]
    return f"{', '.join(others)} and {last}" if others else last
