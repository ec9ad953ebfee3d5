"""Rules on tables, with the MAIRE paper's network: single rules, sets, Anchors and scaling."""

import argparse
import dataclasses
import time
import tracemalloc
import warnings
from functools import cache, partial
from statistics import mean, median
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from explainers.core.progress import silent
from explainers.core.results import Rule
from explainers.experiments.global_rules.pools import Study
from explainers.experiments.global_rules.strategies import POOLS, STRATEGIES
from explainers.models.adapters import EstimatorModel
from explainers.models.catalogue import TrainedModel

_TRUTH_SAMPLES = 40_000
_PEER_ROWS = 50


@cache
def models() -> list[tuple[str, TrainedModel]]:
    """The catalogue stops Adult's network early. Trained on, it is harder to explain."""
    found = [(name, ex.load_model(name, "mlp")) for name in ("adult", "abalone", "german-credit")]
    adult = found[0][1]
    train, test = adult.dataset.train, adult.dataset.test
    pipeline = clone(adult.pipeline).set_params(mlpclassifier__max_iter=200)
    outputs = EstimatorModel(pipeline.fit(train.instances, train.labels)).predict(test.instances)
    overfitted = dataclasses.replace(adult, pipeline=pipeline, _test_outputs=outputs)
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
            study = Study(model, seed=seed)
            result = STRATEGIES["precise"].result(study, POOLS["mixed"](study, silent), 10)
            cells.append(f"{result.coverage[-1]:.3f} / {result.precision[-1]:.3f}")
        print_row([name, *cells])


def true_precision(model: Any, row: pd.DataFrame, rule: Rule) -> float:
    """Under Anchors' law, with pandas and the printed conditions alone."""
    train, random = model.dataset.train.instances, np.random.default_rng(0)
    rows = train.sample(_TRUTH_SAMPLES, replace=True, random_state=random).reset_index(drop=True)
    for condition in rule.box or ():
        allowed = train.loc[condition.holds(train), condition.column]
        allowed = allowed if len(allowed) else row[condition.column]
        breaking = ~condition.holds(rows)
        rows.loc[breaking, condition.column] = random.choice(allowed.to_numpy(), breaking.sum())
    return float(np.mean(model.pipeline.predict(rows) == model.pipeline.predict(row)[0]))


def peer_anchors(model: Any) -> Any:
    """anchor-exp on the same pipeline. It needs categories as numbers, which are mapped back."""
    from anchor.anchor_tabular import AnchorTabularExplainer

    everything = pd.concat([model.dataset.test.instances, model.dataset.train.instances])
    codes, levels = everything.copy(), {}
    for j, name in enumerate(everything):
        if not pd.api.types.is_numeric_dtype(everything[name]):
            codes[name], levels[j] = pd.factorize(everything[name], use_na_sentinel=False)
    matrix = codes.to_numpy(dtype=float)

    def predict(rows: Any) -> Any:
        columns = {
            name: levels[j].take(rows[:, j].astype(int)) if j in levels else rows[:, j]
            for j, name in enumerate(everything)
        }
        return model.pipeline.predict_proba(pd.DataFrame(columns)).argmax(axis=1)

    names = {j: list(map(str, values)) for j, values in levels.items()}
    explainer = AnchorTabularExplainer(
        model.classes, list(everything), matrix[len(model.dataset.test) :], names
    )
    return lambda index: explainer.explain_instance(matrix[index], predict)


def anchors() -> None:
    model = ex.load_model("adult", "mlp")
    peer, found, ratios = peer_anchors(model), [], []
    np.random.seed(0)
    for index in range(100):
        row = model.dataset.test.instances[index : index + 1]
        rule, ours = timed_rule(model, row, "anchors")
        found.append((rule, true_precision(model, row, rule)))
        if index < _PEER_ROWS:
            ratios.append(seconds(partial(peer, index)) / ours)
    print_row(
        [
            "Anchors on Adult",
            "Certified",
            "Of those, truly under 0.95",
            "Coverage",
            "Times faster than anchor-exp",
        ],
        header=True,
    )
    certified = [truth for rule, truth in found if rule.certified]
    coverage = f"{mean(rule.coverage for rule, _ in found):.3f}"
    print_row(
        [
            f"{len(found)} rows",
            len(certified),
            sum(t < 0.95 for t in certified),
            coverage,
            f"{median(ratios):.1f}",
        ]
    )


def scaling() -> None:
    model = ex.load_model("adult", "mlp")
    train, row = model.dataset.train.instances, model.dataset.test.instances[:1]
    print_row(["All four methods: rows", "Time", "Peak memory"], header=True)
    for n in (3000, 30_000, 100_000, 300_000):
        work = partial(
            ex.compare, model.pipeline, row, data=train.sample(n, replace=True, random_state=0)
        )
        elapsed = seconds(work)
        tracemalloc.start()
        work()
        print_row(
            [f"{n:,}", f"{elapsed:.1f} s", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"]
        )
        tracemalloc.stop()


PARTS = {"rules": single_rules, "sets": rule_sets, "anchors": anchors, "scaling": scaling}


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
