"""The experiments of the MAIRE paper (Sharma et al. 2021), with its network."""

import dataclasses
from functools import partial
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats
from explainers.core.diagnostics import BoxDiagnostics
from explainers.core.progress import silent
from explainers.core.rule_sets import ABSTAINS
from explainers.data.catalogue import DATASETS
from explainers.data.dataset import Dataset, Split
from explainers.experiments.global_rules.pools import Candidate, RuleSetTask
from explainers.experiments.global_rules.strategies import POOLS, STRATEGIES, tree_votes
from explainers.experiments.papers import protocol
from explainers.experiments.papers.protocol import RunOptions
from explainers.figures.report import Section
from explainers.figures.table_charts import curves_chart
from explainers.methods.maire import gradient, search
from explainers.methods.maire.search import BoxGoal
from explainers.methods.maire.table import PUBLISHED_RUN, MaireSettings
from explainers.models.catalogue import TrainedModel, load_model

_PUBLISHED_GAPS = {
    "adult": ("0.0015", "0.32", "0.35 / 0.95"),
    "abalone": ("0.0004", "0.13", "0.25 / 0.94"),
    "german-credit": ("0.000086", "0.099", "0.28 / 0.94"),
}
_PUBLISHED_COVERAGE = {
    "msd": "0.51 / 0.68 / 0.82",
    "anchors": "0.20 / 0.39 / 0.68",
    "lime": "0.33 / 0.45 / 0.61",
}
_N_RULES = 10
_LENGTHS = range(1, 6)


def approximation(plan: RunOptions) -> Section:
    datasets, findings = protocol.available(_PUBLISHED_GAPS)
    rows = []
    for dataset in datasets:
        indices = range(min(plan.documents, len(dataset.test)))
        found = plan.map(_gaps, load_model(dataset, "mlp"), indices)
        coverage_gap, precision_gap, coverage, precision = np.nanmean(found, axis=0)
        rows += [
            [DATASETS[dataset.name].title, "The paper", *_PUBLISHED_GAPS[dataset.name]],
            [
                "",
                "Ours",
                f"{coverage_gap:.2g}",
                f"{precision_gap:.2g}",
                f"{coverage:.2f} / {precision:.2f}",
            ],
        ]
    return Section(
        "MAIRE's smooth coverage and precision against the exact ones",
        f"The published search on {plan.documents} test rows: mean squared gaps at the box that "
        "the ascent returns. The last column is a rule of three conditions on unseen rows: one "
        "that the paper chose to show, and the mean of ours.",
        ["Data", "Source", "Coverage gap", "Precision gap", "Coverage / precision"],
        rows,
        [
            *findings,
            "The paper's constants do not meet the conditions of its own bounds: "
            "a row that violates a few of a box's bounds still counts, which is why our gaps "
            "are large. Its coverage gaps are of the size that its lemma allows, (1 / 4D)², so "
            "they may come from other constants than those it prints.",
        ],
    )


def tree_comparison(plan: RunOptions) -> Section:
    datasets, findings = protocol.available(_PUBLISHED_GAPS)
    rows = []
    for dataset in datasets:
        task = RuleSetTask(load_model(dataset, "mlp"), plan.rows)
        by_row = plan.map(_at_each_length, task, task.rows)
        cells = []
        for longest, pool in zip(_LENGTHS, zip(*by_row, strict=True), strict=True):
            at_length = dataclasses.replace(task, longest=longest)
            votes = STRATEGIES["msd"].result(at_length, list(pool), _N_RULES).votes
            both, truth = votes != ABSTAINS, task.test_classes
            rules, tree = (np.mean(v[both] == truth[both]) for v in (votes, tree_votes(at_length)))
            cells.append(f"{rules:.2f} / {tree:.2f} ({both.mean():.0%})")
        rows.append([DATASETS[dataset.name].title, *cells])
    return Section(
        "MAIRE's rule sets against a decision tree",
        "Ten rules of at most K conditions, by the published search and MSD select from "
        f"{plan.rows} training rows, against a tree of depth K fitted to the same rows. Precision "
        "of the rules / of the tree, on the unseen rows that both answer (their share in "
        "brackets).",
        ["Data", *(f"K = {k}" for k in _LENGTHS)],
        rows,
        [*findings, "We could not confirm the published values, so only ours are shown."],
    )


def curves(plan: RunOptions) -> Section:
    (dataset, *_), findings = protocol.available(("adult", "abalone"))
    trials = range(plan.runs or 5)
    lines: dict[tuple[str, str], Floats] = {}
    for form, data, names in (
        ("discretised", discretised(dataset), list(STRATEGIES)),
        ("raw", dataset, ["precise", "msd"]),
    ):
        found = plan.map(
            partial(_trial, names=names, n_rows=plan.rows), load_model(data, "mlp"), trials
        )
        lines |= {
            (name, form): mean for name, mean in zip(names, np.mean(found, axis=0), strict=True)
        }
    published = _PUBLISHED_COVERAGE if dataset.name == "adult" else {}
    rows = [
        [
            STRATEGIES[name].title,
            form,
            published.get(name, "") if form == "discretised" else "",
            *(" / ".join(f"{value:.2f}" for value in line[[0, 2, 9]]) for line in both),
        ]
        for (name, form), both in lines.items()
    ]
    figures = [
        curves_chart(
            "Rules",
            f"Unseen {title}, {form}",
            {STRATEGIES[name].title: both[i] for (name, f), both in lines.items() if f == form},
        )
        for form in ("discretised", "raw")
        for i, title in enumerate(("coverage", "precision"))
    ]
    return Section(
        "Coverage and precision against the number of rules",
        f"{DATASETS[dataset.name].title}, with numbers cut at their quartiles for every method, "
        f"and then raw. Published searches on {plan.rows} training rows; means of {len(trials)} "
        "trials on unseen rows, with 1 / 3 / 10 rules.",
        ["Method", "Data", "The paper's coverage", "Our coverage", "Our precision"],
        rows,
        [
            *findings,
            f"LIME's rule is its {RuleSetTask.longest} strongest bins, which is narrow. "
            "We could not confirm how the paper makes a rule from LIME.",
        ],
        figures,
    )


def discretised(dataset: Dataset) -> Dataset:
    """Replace each number by its quartile in the training rows."""
    import pandas as pd

    train, test = dataset.train.instances.copy(), dataset.test.instances.copy()
    for name in train.select_dtypes("number"):
        cuts = [-np.inf, *np.unique(train[name].quantile([0.25, 0.5, 0.75])), np.inf]
        for frame in (train, test):
            frame[name] = pd.cut(frame[name], cuts).cat.rename_categories(str)
    splits = Split(train, dataset.train.labels), Split(test, dataset.test.labels)
    return Dataset(f"{dataset.name}-discretised", dataset.classes, *splits)


def _gaps(model: TrainedModel, index: int) -> list[float]:
    problem = make_problem(model, model.dataset.test.instances.iloc[[index]])
    found = runner.explain(problem, "maire", {"search": "published", "max_conditions": 3})
    assert found.rule
    ascent = BoxDiagnostics.of(found).ascent
    gaps = [(ascent[f"smooth_{name}"] - ascent[name]) ** 2 for name in ("coverage", "precision")]
    return [*gaps, found.rule.coverage, found.rule.precision if found.rule.coverage else np.nan]


def _at_each_length(task: RuleSetTask, index: int) -> list[Candidate]:
    """One ascent serves every K, since only elimination depends on it."""
    row, label, defaults = task.row(index), int(task.train_classes[index]), MaireSettings()
    goals = [BoxGoal(row, task.train_classes == label, task.threshold, 0.0, k) for k in _LENGTHS]
    box = gradient.box_of(
        row, gradient.run_adam(goals[0], PUBLISHED_RUN, defaults.lambda1, defaults.lambda2)
    )
    return [Candidate(search.eliminate(goal, box).conditions(row), label) for goal in goals]


def _trial(model: TrainedModel, seed: int, names: list[str], n_rows: int) -> list[Any]:
    task = RuleSetTask(model, n_rows, seed=seed, search="published")
    needed = {STRATEGIES[name].pool for name in names}
    made = {pool: POOLS[pool](task, silent) for pool in needed}
    results = (
        STRATEGIES[name].result(task, made[STRATEGIES[name].pool], _N_RULES) for name in names
    )
    return [(result.coverage, np.nan_to_num(result.precision)) for result in results]
