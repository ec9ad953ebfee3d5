"""MAIRE (Sharma, Reddy, Kamakshi, Krishnan and Jain 2021): the widest box that is precise."""

from explainers.core.capabilities import Capability
from explainers.methods.base import Method, Variant
from explainers.methods.maire.masks import MaskMaireSettings, run_on_masks
from explainers.methods.maire.table import MaireSettings, run_on_rows
from explainers.verdicts.rules import judge

MAIRE = Method(
    name="maire",
    title="MAIRE",
    question="Which {unit}s must stay?",
    summary=(
        "MAIRE starts from the rule that every {unit} stays, and drops the {unit} that costs "
        "least precision until no more can go. The order of dropping ranks the {unit}s. Anchors "
        "asks the same question, but grows its rule from nothing. In a text, MAIRE treats all "
        "copies of a word as one, and deletes them."
    ),
    formula=r"\max_{l < \xi \le u} \mathrm{Cov}(l, u) :\; \mathrm{Pre}(l, u) \ge P",
    citation="Sharma, Reddy, Kamakshi, Krishnan and Jain (2021), “MAIRE”",
    settings=MaskMaireSettings,
    run=run_on_masks,
    judge=judge,
    published_search={"search": "published"},
    predicted_class_only=True,
    low_budget_samples=200,
    calls_per_sample=6,
    variants=(
        Variant(
            Capability.ROWS,
            MaireSettings,
            run_on_rows,
            "MAIRE looks for the box around this row that contains the most real rows, such that "
            "the model gives nearly all of them this prediction. Precision and coverage are "
            "measured on rows that the search never saw.",
            question="Which ranges keep the prediction?",
            low_budget_samples=1000,
            samples_reference_rows=True,
        ),
    ),
)
