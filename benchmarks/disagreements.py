"""`why` on ordinary models: how many visible disagreements get a cause, and what that costs."""

import dataclasses
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

import explainers as ex
from benchmarks import ordinary_models
from benchmarks.common import print_row
from benchmarks.ordinary_models import Trained
from explainers.answers import answer, disagreements
from explainers.answers.evidence import Evidence
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.game.problem import Problem
from explainers.methods import methods_for

_STAGES = ("Reasons, with SHAP", "Whole answer", "Differences")


@dataclasses.dataclass
class Tally:
    """`causes` counts every part on which two methods visibly differ. None is for no clear one."""

    causes: Counter[str | None] = dataclasses.field(default_factory=Counter)
    differ: list[bool] = dataclasses.field(default_factory=list)
    seconds: list[list[float]] = dataclasses.field(default_factory=list)

    def row(self, name: str) -> list[object]:
        n, times = self.causes.total(), np.array(self.seconds).T
        return [
            name,
            f"{sum(self.differ)} of {len(self.differ)}",
            n,
            f"{1 - self.causes[None] / n:.1%}" if n else "",
            *(f"{np.median(each):.2f} s, {each.max():.2f}" for each in times),
        ]


def measure(problem: Problem[Any], *tallies: Tally) -> None:
    """The reasons come first, from nothing. The rest follows the methods and their references."""
    seconds = [_seconds(answer.opening, Evidence(problem, {}))]
    outcomes = dict(runner.run(problem, {name: {} for name in methods_for(problem.masker)}))
    evidence = Evidence(problem, outcomes)
    seconds += [_seconds(stage, evidence) for stage in (answer.answer, _differences)]
    # Each part counts once, for the two methods that differ most on it.
    by_part = {each.part: each for each in reversed(disagreements.noticed(evidence))}
    causes = [disagreements.explained(evidence, *each[1:]).cause for each in by_part.values()]
    for tally in tallies:
        tally.causes.update(causes)
        tally.differ.append(bool(causes))
        tally.seconds.append(seconds)


def _seconds(stage: Callable[[Evidence], object], evidence: Evidence) -> float:
    start = time.process_time()
    stage(evidence)
    return time.process_time() - start


def _differences(evidence: Evidence) -> object:
    return disagreements.in_sentences(evidence, disagreements.disagreements(evidence))


def main(n_instances: int = 5) -> None:
    """Times are of the processor, summed over its cores: the median, and the worst."""
    boosting = ex.load_model("adult", "boosting")
    rows = [boosting.dataset.instance(index) for index in range(n_instances)]
    models = [
        Trained("The catalogue's boosting", boosting, rows),
        *ordinary_models.on_tables(n_instances),
        *ordinary_models.on_texts(n_instances),
    ]
    print_row(["Model", "Instances that differ", "Parts", "With a cause", *_STAGES], header=True)
    total = Tally()
    for trained in models:
        tally = Tally()
        for instance in trained.instances:
            measure(make_problem(trained.model, instance, trained.data), tally, total)
        print_row(tally.row(trained.name))
    print_row(total.row("All"))
    print("\n" + ", ".join(f"{cause or 'none'} {n}" for cause, n in total.causes.most_common()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
