"""Sidelight: explanation methods side by side, each beside what it should have found."""

from explainers.api.comparison import Comparison
from explainers.api.functions import compare, expected, explain, reference
from explainers.api.loading import load_dataset, load_model
from explainers.api.scoring import Scores, score
from explainers.core.errors import ExplainError, NoTheory
from explainers.core.results import Explanation
from explainers.core.rule_sets import RuleSet
from explainers.core.version import __version__
from explainers.models.adapters.remote import remote

__all__ = [
    "Comparison",
    "ExplainError",
    "Explanation",
    "NoTheory",
    "RuleSet",
    "Scores",
    "__version__",
    "compare",
    "expected",
    "explain",
    "load_dataset",
    "load_model",
    "reference",
    "remote",
    "score",
]
