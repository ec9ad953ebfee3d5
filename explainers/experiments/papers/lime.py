"""The figures of "An Analysis of LIME for Text Data" (Mardaoui and Garreau 2021).

The paper shows box plots on documents of its own choosing, so what is compared is its claims.
"""

import math
from collections.abc import Sequence

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.diagnostics import LimeDiagnostics
from explainers.core.prose import amount, count, percent, quoted
from explainers.experiments import sweeps
from explainers.experiments.papers import protocol
from explainers.experiments.papers.protocol import RunOptions
from explainers.figures.describe.weights import strongest
from explainers.figures.report import Section
from explainers.figures.theory_charts import bandwidth_chart, runs_chart
from explainers.theory.lime import PUBLISHED_FACTOR

TREE_EXAMPLE = (
    "food or (about and everything)",
    "everything about the food was lovely and the staff smiled",
)
SIGN_CHANGE_EXAMPLE = (
    "(sweet and not sour) or (sour and not sweet)",
    "sweet and sour sauce over plain steamed rice",
)
_BANDWIDTHS = (0.05, 0.25, math.inf)


def tree(plan: RunOptions) -> Section:
    problem, n_runs = make_problem(*TREE_EXAMPLE, target=1), plan.runs or 100
    theory = runner.expected(problem, "lime", {})
    runs = sweeps.lime_runs(problem, {}, n_runs, plan.progress)
    shown = strongest(theory)
    words, limit = [theory.parts[i].label for i in shown], sweeps.weights_of(theory)[shown]
    rows = [
        [word, amount(value), f"{amount(column.mean())} ± {amount(column.std())}"]
        for word, value, column in zip(words, limit, runs[:, shown].T, strict=True)
    ]
    gap = np.abs(runs[:, shown].mean(axis=0) - limit).max()
    return Section(
        "LIME on a decision tree",
        f"The paper's tree, “{TREE_EXAMPLE[0]}”, on “{TREE_EXAMPLE[1]}”; {n_runs} runs of LIME.",
        ["Word", "The paper's formula", "Our runs"],
        rows,
        [f"The mean of the runs is at most {amount(gap)} from the formula."],
        [runs_chart(words, runs[:, shown], limit, {})],
    )


def linear(plan: RunOptions) -> Section:
    datasets, findings = protocol.available(("yelp", "rotten-tomatoes"))
    dataset, n_runs = datasets[0], plan.runs or 100
    pipeline = protocol.logistic(dataset, norm="l2")
    texts = [text for text in dataset.test.instances if len(text.split()) >= 20][: plan.documents]
    rows = []
    for bandwidth in _BANDWIDTHS:
        given = {"scale": "score", "bandwidth": bandwidth}
        theories = [runner.expected(make_problem(pipeline, text), "lime", given) for text in texts]
        misses = [
            [
                _miss(getattr(LimeDiagnostics.of(t), rule), LimeDiagnostics.of(t).limit)
                for t in theories
            ]
            for rule in ("published_rule", "derived_rule")
        ]
        constants = f"{PUBLISHED_FACTOR}", f"{LimeDiagnostics.of(theories[0]).kappa:.3f}"
        rows.append([f"{bandwidth:g}", *constants, *(percent(float(np.median(m))) for m in misses)])
    problem = make_problem(pipeline, texts[0])
    theory = runner.expected(problem, "lime", {"scale": "score"})
    shown = strongest(theory)
    runs = sweeps.lime_runs(problem, {"scale": "score"}, n_runs, plan.progress)
    rule = {"The 1.36 rule": np.array(LimeDiagnostics.of(theory).published_rule)[shown]}
    words = [theory.parts[i].label for i in shown]
    return Section(
        "LIME on a linear model",
        "The paper's rule: a word's weight is about 1.36 times its coefficient times its "
        "normalised TF-IDF. The median relative error against the exact limit over "
        f"{count(len(texts), 'document')} of {dataset.name}, and {n_runs} runs on the first.",
        [
            "Bandwidth",
            "The paper's constant",
            "Exact constant",
            "Error of the paper's rule",
            "Error of ours",
        ],
        rows,
        [
            *findings,
            "The paper derives 1.36 for an infinite bandwidth by replacing a random length with "
            "its mean. The true constant there is 1.6. At the default bandwidth, 1.36 is close "
            "by chance.",
        ],
        [runs_chart(words, runs[:, shown], sweeps.weights_of(theory)[shown], rule)],
    )


def bandwidth(plan: RunOptions) -> Section:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.pipeline import make_pipeline

    problem, n_runs = make_problem(*SIGN_CHANGE_EXAMPLE, target=1), plan.runs or 100
    rows = []
    for nu in _BANDWIDTHS:
        limit = sweeps.weights_of(runner.expected(problem, "lime", {"bandwidth": nu}))[0]
        runs = sweeps.lime_runs(problem, {"bandwidth": nu}, n_runs)[:, 0]
        mean = sweeps.weights_of(
            runner.expected(problem, "lime", {"bandwidth": nu, "n_samples": 5000})
        )[0]
        rows.append(
            [
                f"{nu:g}",
                amount(limit),
                amount(mean),
                f"{amount(float(runs.mean()))} ± {amount(float(runs.std()))}",
            ]
        )
    sweep = sweeps.lime_bandwidths(problem, "probability")
    figures = [
        bandwidth_chart(
            ["sweet, sour", "any other word"], sweep.bandwidths, sweep.limits[:, :2], None
        )
    ]

    datasets, findings = protocol.available(("restaurants", "rotten-tomatoes"))
    train, texts = datasets[0].train, datasets[0].test.instances[: plan.documents]
    forest = make_pipeline(CountVectorizer(binary=True), RandomForestClassifier(random_state=0))
    forest.fit(list(train.instances), list(train.labels))
    cases = [c for c in (make_problem(forest, text) for text in texts) if c.masker.size > 1]
    swept = [
        sweeps.lime_bandwidths(c, "probability") for c in sweeps.reporting(cases, plan.progress)
    ]
    flipping = [(c, s) for c, s in zip(cases, swept, strict=True) if s.sign_changes()]
    findings.append(
        "The paper saw a sign change on a trained model. With a random forest on "
        f"{datasets[0].name}, some weight changes sign in {len(flipping)} of {len(cases)} texts."
    )
    for problem, sweep in flipping[:1]:
        shown = list(sweep.sign_changes())[:5]
        words = [problem.masker.text.words[i].label for i in shown]
        findings.append(f"The second chart is {quoted([problem.masker.text.string])}.")
        figures.append(bandwidth_chart(words, sweep.bandwidths, sweep.limits[:, shown], None))
    return Section(
        "The bandwidth can change a sign",
        f"The weight of “sweet” for the rule “sweet or sour, but not both”; {n_runs} runs.",
        ["Bandwidth", "Limit", "Predicted mean, with ridge", "Our runs"],
        rows,
        findings,
        figures,
    )


def _miss(rule: Sequence[float], exact: Sequence[float]) -> float:
    return float(np.linalg.norm(np.subtract(rule, exact)) / np.linalg.norm(exact))
