"""LIME (Ribeiro, Singh and Guestrin 2016): a linear model, fitted around one instance."""

from explainers.core.capabilities import Capability
from explainers.methods.base import Method, Variant
from explainers.methods.lime.masks import LimeSettings, run_on_masks
from explainers.methods.lime.table import TableLimeSettings, run_on_rows
from explainers.verdicts.weights import judge

LIME = Method(
    name="lime",
    title="LIME",
    question="Which {unit}s push the output?",
    summary=(
        "LIME removes random sets of {unit}s, asks the model about each changed {noun}, and fits "
        "a linear model to the answers. Samples close to the original count most. A {unit}'s "
        "weight is its slope in that fit."
    ),
    formula=(
        r"\min_\beta \sum_i \pi_i \big(f(x_i) - \beta_0 - \beta \cdot z_i\big)^2"
        r" + r \lVert\beta\rVert^2"
    ),
    citation="Ribeiro, Singh and Guestrin (2016), “Why Should I Trust You?”",
    settings=LimeSettings,
    run=run_on_masks,
    judge=judge,
    low_budget_samples=600,
    variants=(
        Variant(
            Capability.ROWS,
            TableLimeSettings,
            run_on_rows,
            "LIME draws each column independently from the data, and notes whether the value "
            "falls in the same bin as this row's. A linear fit then says what being in each bin "
            "adds to the output.",
            low_budget_samples=600,
        ),
    ),
)
