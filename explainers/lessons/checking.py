"""The lesson on checking: three explanations of a boosted model, against its exact values."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from explainers.api.comparison import outcomes_of
from explainers.api.functions import compare, expected
from explainers.api.outside import check
from explainers.core.prose import amount, percent
from explainers.core.results import Explanation, Outcome
from explainers.experiments.sweeps import weights_of
from explainers.lessons.once import once
from explainers.verdicts.outside import distance

NAMES = ("First", "Second", "Third")
STALE, SAMPLED, EXACT = NAMES
COLUMNS = ("income", "debt", "late payments", "years in job", "savings", "age", "rent", "cards")

_APPLICANT = dict(zip(COLUMNS, (0.3, 0.85, 0.8, 0.7, 0.25, 0.5, 0.6, 0.4), strict=True))
_ASKED: dict[str, Any] = {"target": "refused", "scale": "score"}


@dataclass(frozen=True)
class Lender:
    rows: Any
    now: Any
    last_year: Any


@once
def lender() -> Lender:
    """Made-up applicants. Last year's model weighed late payments, and this year's weighs debt."""
    import pandas as pd
    from sklearn.ensemble import GradientBoostingClassifier

    rows = pd.DataFrame(
        np.random.default_rng(0).random((600, len(COLUMNS))).round(2), columns=COLUMNS
    )
    shared = -rows.income - 0.5 * rows["years in job"] + rows.rent * (1 - rows.savings)

    def trained(risk: Any) -> Any:
        labels = np.where(risk > risk.median(), "refused", "approved")
        return GradientBoostingClassifier(n_estimators=40, random_state=0).fit(rows, labels)

    late = rows["late payments"]
    now, before = shared + 2 * rows.debt + 0.5 * late, shared + 0.5 * rows.debt + 2 * late
    return Lender(rows, trained(now), trained(before))


@once
def checked(name: str) -> Outcome:
    """Each adds up to the same total, as Shapley values must."""
    models = lender()
    question = _APPLICANT, "shap", models.rows
    if name == SAMPLED:
        # With two samples for each reference row, the run's base value is exact.
        given = {"n_samples": 2 * len(models.rows), "estimator": "published", "scale": "score"}
        run = compare(models.now, *question, _ASKED["target"], settings={"shap": given})
        return outcomes_of(run)["shap"]
    values = weights_of(expected(models.now, *question, **_ASKED))
    if name == STALE:
        old = weights_of(expected(models.last_year, *question, **_ASKED))
        values = old * values.sum() / old.sum()
    weights = dict(zip(COLUMNS, values.tolist(), strict=True))
    return outcomes_of(check(models.now, _APPLICANT, weights, "shap", models.rows, **_ASKED))[
        "yours"
    ]


def claimed(name: str) -> Explanation:
    found = checked(name).explanation
    assert found
    return found


@once
def facts() -> dict[str, str]:
    stale, sampled = (percent(distance(claimed(name), claimed(EXACT))) for name in (STALE, SAMPLED))
    total = amount(float(weights_of(claimed(EXACT)).sum()))
    return {"total": total, "stale": stale, "sampled": sampled}
