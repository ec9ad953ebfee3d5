"""Rules on tables, with the MAIRE paper's network: single rules, sets and Anchors."""

import argparse
import dataclasses
import time
import warnings
from functools import cache
from statistics import mean, median
from typing import Any

import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, print_row
from benchmarks.peers.tables import true_precision
from explainers.core.progress import silent
from explainers.core.results import Rule
from explainers.experiments.global_rules.pools import RuleSetTask
from explainers.experiments.global_rules.strategies import POOLS, STRATEGIES
from explainers.models.adapters import EstimatorModel
from explainers.models.catalogue import TrainedModel


@cache
def models() -> list[tuple[str, TrainedModel]]:
    """The catalogue stops Adult's network early. Trained for longer, it is harder to explain."""
    found = [(name, ex.load_model(name, "mlp")) for name in ("adult", "abalone", "german-credit")]
    adult = found[0][1]
    train, test = adult.dataset.train, adult.dataset.test
    pipeline = clone(adult.pipeline).set_params(mlpclassifier__max_iter=200)
    outputs = EstimatorModel(pipeline.fit(train.instances, train.labels)).predict(test.instances)
    overfitted = dataclasses.replace(adult, pipeline=pipeline, test_predictions=outputs)
    return [*found, ("adult, overfitted", overfitted)]


def timed_rule(model: Any, row: pd.DataFrame, method: str) -> tuple[Rule, float]:
    start = time.perf_counter()
    rule = ex.explain(model, row, method).rule
    assert rule
    return rule, time.perf_counter() - start


def single_rules() -> None:
    print_row(
        [
            "MAIRE on 200 test rows",
            "Unseen coverage",
            "Met",
            "Certified",
            "Conditions",
            "Median time",
        ],
        header=True,
    )
    for name, model in models():
        rules, times = zip(
            *(
                timed_rule(model, model.dataset.test.instances[i : i + 1], "maire")
                for i in range(200)
            ),
            strict=True,
        )
        figures = [
            f"{mean(getattr(rule, a) for rule in rules):.3f}"
            for a in ("coverage", "met", "certified")
        ]
        print_row(
            [name, *figures, f"{mean(len(r.parts) for r in rules):.1f}", f"{median(times):.2f} s"]
        )


def rule_sets() -> None:
    print_row(["Ten rules: coverage / precision", "Seed 0", "Seed 1", "Seed 2"], header=True)
    for name, model in models():
        cells = []
        for seed in range(3):
            task = RuleSetTask(model, seed=seed)
            result = STRATEGIES["precise"].result(task, POOLS["mixed"](task, silent), 10)
            cells.append(f"{result.coverage[-1]:.3f} / {result.precision[-1]:.3f}")
        print_row([name, *cells])


def anchors() -> None:
    model = ex.load_model("adult", "mlp")
    certified, coverages = [], []
    for index in range(100):
        row = model.dataset.test.instances[index : index + 1]
        found = ex.explain(model, row, "anchors")
        assert found.rule
        coverages.append(found.rule.coverage)
        if found.rule.certified:
            certified.append(true_precision(model, row, found))
    columns = ["Anchors on Adult", "Certified", "Of those, truly under 0.95", "Coverage"]
    print_row(columns, header=True)
    under = sum(truth < 0.95 for truth in certified)
    print_row([f"{len(coverages)} rows", len(certified), under, f"{mean(coverages):.3f}"])


PARTS = {"rules": single_rules, "sets": rule_sets, "anchors": anchors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    warnings.simplefilter("ignore")
    print(hardware())
    with threadpool_limits(1):
        for part in parser.parse_args().parts:
            print()
            PARTS[part]()


if __name__ == "__main__":
    main()
