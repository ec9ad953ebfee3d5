"""Comparing Sidelight with a peer package in time, model calls and quality."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

import explainers as ex
from benchmarks.common import peak_bytes

COLUMNS = [
    "Peer", "Its time", "× faster", "× as a function", "Model calls", "Peak MB", "Quality",
]  # fmt: skip
LONG_RUN_SEED = 99

_ROUNDS = 3
# A side whose round takes longer than this is timed only once.
_PATIENCE = 6.0


class Answer(NamedTuple):
    """`content` is the explanation, in the form that the match's judge takes."""

    calls: int
    content: Any


Side = Callable[[Any], Answer]


@dataclass(frozen=True)
class Match:
    """`opaque` is our side when it is given only a function of the inputs.

    `judge` puts the quality of one side's answers into a few words.
    """

    peer: str
    theirs: Side
    ours: Side
    judge: Callable[[Sequence[Any], Sequence[Any]], str]
    opaque: Side | None = None


class Counted:
    """A model's function, which counts the inputs that it is given."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.calls = function, 0

    def __call__(self, batch: Any) -> Any:
        self.calls += len(batch)
        return self.function(batch)


def play(match: Match, instances: Sequence[Any]) -> list[str]:
    """A row of COLUMNS. The sides take turns at all the instances, round after round."""
    sides = [match.theirs, match.ours, *filter(None, [match.opaque])]
    answers: list[list[Answer]] = []
    rounds: list[list[list[float]]] = [[] for _ in sides]
    for _ in range(_ROUNDS):
        for side, earlier in zip(sides, rounds, strict=True):
            if not earlier or sum(earlier[0]) < _PATIENCE:
                found, times = zip(*(_timed(side, each) for each in instances), strict=True)
                answers += [] if earlier else [list(found)]
                earlier.append(list(times))
    theirs, *ours = (np.median(times, axis=0) for times in rounds)
    ratios = [_rounded(median(theirs / each)) for each in ours]
    both = [(match.ours, answers[1]), (match.theirs, answers[0])]
    typical = instances[int(theirs.argsort()[(len(theirs) - 1) // 2])]
    return [
        match.peer,
        f"{1000 * median(theirs):,.0f} ms",
        *[*ratios, ""][:2],
        " / ".join(f"{median(a.calls for a in found):,.0f}" for _, found in both),
        " / ".join(f"{peak_bytes(partial(side, typical)) / 1e6:.1f}" for side, _ in both),
        " / ".join(match.judge(instances, [a.content for a in found]) for _, found in both),
    ]


def weights_from(model: Any, method: str, **given: Any) -> Side:
    def side(instance: Any) -> Answer:
        found = ex.explain(model, instance, method, **given)
        assert found.attribution
        return Answer(found.provenance.model_calls, np.array(found.attribution.values))

    return side


def error_against(truth: Callable[[Any], ArrayLike]) -> Callable[..., str]:
    """A judge: the mean distance from the truth, as a share of the truth's length."""
    known: dict[int, Any] = {}

    def judge(instances: Sequence[Any], answers: Sequence[Any]) -> str:
        errors = []
        for instance, answer in zip(instances, answers, strict=True):
            if id(instance) not in known:
                known[id(instance)] = np.asarray(truth(instance))
            true = known[id(instance)]
            errors.append(float(np.linalg.norm(answer - true) / (np.linalg.norm(true) or 1.0)))
        return f"{mean(errors):.1%}"

    return judge


def failures_among(precisions: Sequence[float], threshold: float = 0.95) -> str:
    return f"{sum(precision < threshold for precision in precisions)} of {len(precisions)}"


def _timed(side: Side, instance: Any) -> tuple[Answer, float]:
    start = time.perf_counter()
    answer = side(instance)
    return answer, time.perf_counter() - start


def _rounded(ratio: float) -> str:
    return f"{ratio:.1f}" if ratio < 30 else f"{ratio:,.0f}"
