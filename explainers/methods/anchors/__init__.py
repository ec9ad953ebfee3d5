"""Anchors (Ribeiro, Singh and Guestrin 2018): conditions that are enough for the prediction."""

from explainers.core.capabilities import Capability
from explainers.methods.anchors.masks import run_on_masks
from explainers.methods.anchors.settings import AnchorsSettings, SearchSettings
from explainers.methods.anchors.table import run_on_rows
from explainers.methods.base import Method, Variant
from explainers.verdicts.rules import judge

ANCHORS = Method(
    name="anchors",
    title="Anchors",
    question="Which {unit}s are enough?",
    summary=(
        "An anchor is a set of {unit}s that, held fixed, keeps the prediction when each other "
        "{unit} is replaced at random, by default half the time. Its precision is how often the "
        "prediction stays the same, and its coverage is how often the anchor applies. Anchors "
        "looks for the shortest."
    ),
    formula=r"\min_A |A| \quad\text{with}\quad P(f(x) = f(\xi) \mid A \text{ intact}) \ge T",
    citation="Ribeiro, Singh and Guestrin (2018), “Anchors: High-Precision Model-Agnostic "
    "Explanations”",
    settings=AnchorsSettings,
    run=run_on_masks,
    judge=judge,
    published_search={"search": "published"},
    predicted_class_only=True,
    low_budget_samples=200,
    calls_per_sample=6,
    variants=(
        Variant(
            Capability.ROWS,
            SearchSettings,
            run_on_rows,
            "An anchor is a rule that keeps the prediction when random rows of the data are "
            "changed to meet it. The changed rows may never occur in reality, so an anchor must "
            "hold in places where MAIRE's rule need not.",
            question="Which conditions are enough?",
            formula=r"\max_A \mathrm{Cov}(A) :\; P(f(x) = f(\xi) \mid A \text{ forced}) \ge T",
            low_budget_samples=200,
        ),
    ),
)
