"""Whether a tick is earned: bad explanations must not get one, and default runs must keep theirs.

Each bad explanation is a default run of LIME or SHAP, spoiled in one way. It is judged as `check`
judges pasted weights. Noise is also judged as a plug-in's result, with errors as wide as itself.
"""

import dataclasses
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import explainers as ex
from benchmarks import ordinary_models
from benchmarks.common import print_row
from benchmarks.ordinary_models import Trained
from explainers.api import runner
from explainers.api.outside import judging
from explainers.api.outside.claims import Claim
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats
from explainers.core.progress import silent
from explainers.core.results import Outcome
from explainers.experiments.sweeps import weights_of
from explainers.game.problem import Problem
from explainers.methods import methods_for

BAD = (
    "Noise",
    "Noise, with its own errors",
    "Shuffled parts",
    "The strongest part omitted",
    "Another class",
    "Another model",
)
DEFAULT, FEW = "Default runs", "LIME with 100 samples"
_STATUSES = ("agrees", "inconclusive", "close", "differs")
_LISTED = 10


def statuses(models: Sequence[Trained]) -> dict[str, Counter[str]]:
    """For models with the same instances. The other model of each is the one before it."""
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    random = np.random.default_rng(0)
    for instance in models[0].instances:
        problems = [make_problem(each.model, instance, each.data) for each in models]
        runs = [dict(runner.run(p, {name: {} for name in methods_for(p.masker)})) for p in problems]
        for at, problem in enumerate(problems):
            few = dict(runner.run(problem, {"lime": {"n_samples": 100}}))["lime"]
            tally[FEW][_status(few)] += 1
            tally[DEFAULT].update(map(_status, runs[at].values()))
            for name in ("lime", "shap"):
                other = runs[at - 1][name].explanation
                assert other
                # The other model's weights are for this model's class.
                sign = 1 if problems[at - 1].output.index == problem.output.index else -1
                others = sign * weights_of(other)
                for kind, status in _spoiled(problem, runs[at][name], others, random):
                    tally[kind][status] += 1
    return tally


def _status(outcome: Outcome) -> str:
    """An exact result has a tick too."""
    status = outcome.verdict.status if outcome.verdict else "failed"
    return "agrees" if status == "exact" else status


def _spoiled(
    problem: Problem[Any], own: Outcome, others: Floats, random: np.random.Generator
) -> Iterator[tuple[str, str]]:
    found = own.explanation
    assert found
    right, size = weights_of(found), len(found.parts)
    typical = float(np.sqrt(np.mean(right**2)))
    noise, order = random.normal(0, typical, size), random.permutation(size)
    # Each weight moves to another part.
    shuffled = right[np.roll(order, 1)][order.argsort()]
    without_strongest = np.argsort(-np.abs(right))[1 : _LISTED + 1].tolist()
    pasted: dict[str, dict[int, float]] = {
        "Noise": dict(enumerate(noise)),
        "Shuffled parts": dict(enumerate(shuffled)),
        "The strongest part omitted": {part: right[part] for part in without_strongest},
        "Another class": dict(enumerate(-right)),
        "Another model": dict(enumerate(others)),
    }
    for kind, weights in pasted.items():
        claim = Claim("given as data", found.method, problem, {}, weights)
        yield kind, _status(judging.judged(claim, own, 0, silent))
    assert own.reference
    plugin = _as_plugin(found, noise, 2 * typical)
    yield "Noise, with its own errors", runner.judge(plugin, own.reference).status


def _as_plugin(found: ex.Explanation, weights: Floats, error: float) -> ex.Explanation:
    assert found.attribution
    errors = (error,) * len(weights)
    return dataclasses.replace(
        found,
        method="noise",
        attribution=dataclasses.replace(found.attribution, values=tuple(weights), errors=errors),
        provenance=dataclasses.replace(found.provenance, kind="estimated"),
        details={},
    )


def main(n_instances: int = 6) -> None:
    tallies = [
        statuses(list(models(n_instances)))
        for models in (ordinary_models.on_texts, ordinary_models.on_tables)
    ]
    tallies = [tally | {"All bad": sum((tally[k] for k in BAD), Counter())} for tally in tallies]
    print_row(["Explanation", "Judged", *(status.title() for status in _STATUSES)], header=True)
    for kind in (*BAD, "All bad", FEW, DEFAULT):
        counts = tallies[0][kind] + tallies[1][kind]
        shares = (f"{counts[status] / counts.total():.1%}" for status in _STATUSES)
        print_row([kind, f"{counts.total():,}", *shares])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
