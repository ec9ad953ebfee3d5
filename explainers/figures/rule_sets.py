"""A set of rules: as a list, and as a classifier beside the model."""

from collections.abc import Sequence
from html import escape

import numpy as np

from explainers.core.arrays import Ints
from explainers.core.prose import percent
from explainers.core.rule_sets import ABSTAINS, RuleSet
from explainers.figures.markup import div, figure, html_table, scrolling, table, tag, titled


def listed(rules: RuleSet) -> str:
    rows = (
        [
            str(number),
            " and ".join(tag("bdi", "held", escape(str(each))) for each in rule.box)
            or rule.sentence,
            escape(str(rule.label)),
            escape(percent(rule.coverage)),
            "no row" if rule.precision is None else escape(percent(rule.precision)),
        ]
        for number, rule in enumerate(rules.rules, start=1)
    )
    return scrolling(html_table(["No.", "If", "Then", "Coverage", "Precision"], rows, "rule-list"))


def overall(coverage: float, precision: float, threshold: float, n_rows: int) -> str:
    """With no row covered, the precision is NaN."""
    missed = f"under the {percent(threshold)} asked for"
    return div(
        "figures",
        figure("Coverage", percent(coverage), f"of {n_rows:,} unseen rows"),
        figure(
            "Precision",
            "none" if np.isnan(precision) else percent(precision),
            missed if precision < threshold else "agree with the model",
        ),
    )


def against_model(classes: Sequence[str], predicted: Ints, votes: Ints) -> str:
    """`predicted` are the model's classes for the unseen rows, and `votes` the rules'."""
    answers = [*range(len(classes)), ABSTAINS]
    rows = (
        [label, *(f"{np.sum((predicted == index) & (votes == answer)):,}" for answer in answers)]
        for index, label in enumerate(classes)
    )
    counts = scrolling(table(["Model ↓ rules →", *classes, "abstain"], rows))
    return titled("Confusion matrix", counts)
