"""Verdicts on ordinary models: what they rest on, how often they err, and what they cost."""

import dataclasses
import sys
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, get_args

import numpy as np

import explainers as ex
from benchmarks import ordinary_models
from benchmarks.calibration import with_planted_error
from benchmarks.common import print_row
from benchmarks.ordinary_models import Trained
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.runner import judge
from explainers.core.diagnostics import Basis
from explainers.methods import methods_for

_BASES = (*get_args(Basis), None)


@dataclasses.dataclass
class Tally:
    bases: Counter[Basis | None] = dataclasses.field(default_factory=Counter)
    false_alarms: list[str] = dataclasses.field(default_factory=list)
    signs_caught: list[bool] = dataclasses.field(default_factory=list)
    seconds: list[float] = dataclasses.field(default_factory=list)

    def row(self, name: str) -> list[object]:
        cards = self.bases.total()
        return [
            name,
            cards,
            *(f"{self.bases[basis] / cards:.0%}" for basis in _BASES),
            len(self.false_alarms),
            f"{sum(self.signs_caught)} of {len(self.signs_caught)}",
            f"{np.median(self.seconds):.2f} s",
        ]


def judge_all(trained: Trained, *tallies: Tally) -> None:
    """Every card of every instance, at the defaults of `compare`."""
    for instance in trained.instances:
        problem, seconds = make_problem(trained.model, instance, trained.data), 0.0
        for name in methods_for(problem.masker):
            found, start = runner.explain(problem, name, {}), time.process_time()
            outcome = runner.judged(problem, found)
            seconds += time.process_time() - start
            assert outcome.verdict
            for tally in tallies:
                tally.bases[outcome.verdict.basis] += 1
                if outcome.verdict.status == "differs":
                    tally.false_alarms.append(f"{trained.name}, {name}: {outcome.verdict.sentence}")
                if found.attribution and outcome.reference:
                    planted = judge(with_planted_error(found, -1), outcome.reference)
                    tally.signs_caught.append(planted.status == "differs")
        for tally in tallies:
            tally.seconds.append(seconds)


def coverage(
    model: Any, instances: Iterable[Any], method: str, data: Any = None, scale: str = "probability"
) -> tuple[int, float]:
    """How many intervals were checked, and the share that hold the exact value.

    The estimate is that of the same model as a plain function, which theory cannot read.
    """
    function = model.predict_proba if scale == "probability" else model.decision_function
    covered: list[bool] = []
    for instance in instances:
        estimate = ex.reference(function, instance, method, data, scale=scale)
        if estimate.basis != "estimate":
            continue
        exact = ex.expected(model, instance, method, data, scale=scale).attribution
        assert exact
        assert estimate.attribution
        gaps = np.abs(np.subtract(estimate.attribution.values, exact.values))
        covered += list(gaps <= 1.96 * np.array(estimate.attribution.errors) + exact.errors + 1e-12)
    return len(covered), float(np.mean(covered))


# Where theory gives exact values to check an estimate by: the model, its output and the methods.
_CHECKED = (
    ("Forest", "probability", ("lime", "shap")),
    ("Histogram boosting", "score", ("lime", "shap")),
    ("Logistic", "probability", ("lime",)),
    ("Counts, naive Bayes", "probability", ("lime", "shap", "fred")),
    ("TF-IDF, logistic", "score", ("lime", "shap")),
)


def main(n_instances: int = 30) -> None:
    """Times are of the processor, summed over its cores."""
    models = [*ordinary_models.on_tables(n_instances), *ordinary_models.on_texts(n_instances)]
    bases = [(basis or "none").title() for basis in _BASES]
    errors = ["Called different", "Wrong signs caught"]
    print_row(["Model", "Cards", *bases, *errors, "References, median"], header=True)
    total = Tally()
    for trained in models:
        judge_all(trained, tally := Tally(), total)
        print_row(tally.row(trained.name))
    print_row(total.row("All"))
    print("", *total.false_alarms, "", sep="\n")
    print_row(["Model", "Output", "Method", "Intervals", "Hold the exact value"], header=True)
    for name, scale, methods in _CHECKED:
        trained = next(each for each in models if each.name == name)
        for method in methods:
            n, share = coverage(trained.model, trained.instances, method, trained.data, scale)
            print_row([name, scale, method, f"{n:,}", f"{share:.1%}"])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
