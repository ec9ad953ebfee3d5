"""Several methods' answers for one prediction, each beside its theory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from explainers.core.results import Explanation, Instance, Label, Outcome, Part, Reason, Verdict
from explainers.core.stored import Stored
from explainers.game.problem import Problem


@dataclass(frozen=True)
class Comparison(Stored):
    """`parts` are the instance's token positions or columns. Every mapping is keyed by method.

    `published` holds the paper's sampled search, for the methods that were able to enumerate.
    """

    instance: Instance
    target: Label
    prediction: float
    parts: tuple[Part, ...]
    explanations: Mapping[str, Explanation]
    expected: Mapping[str, Explanation]
    no_theory: Mapping[str, str]
    failures: Mapping[str, str]
    verdicts: Mapping[str, Verdict]
    published: Mapping[str, Explanation]

    def _repr_html_(self) -> str:
        from explainers.figures.report import comparison_html

        return comparison_html(self.instance, self.parts, outcomes_of(self))


def comparison_of(problem: Problem[Any], outcomes: Mapping[str, Outcome]) -> Comparison:
    items = outcomes.items()
    return Comparison(
        problem.masker.instance,
        problem.output.target,
        problem.prediction(),
        problem.masker.positional.parts,
        explanations={name: o.explanation for name, o in items if o.explanation},
        expected={name: o.expected for name, o in items if o.expected},
        no_theory={name: o.no_theory.sentence for name, o in items if o.no_theory},
        failures={name: o.failure for name, o in items if o.failure},
        verdicts={name: o.verdict for name, o in items if o.verdict},
        published={name: o.published for name, o in items if o.published},
    )


def outcomes_of(comparison: Comparison) -> dict[str, Outcome]:
    reasons = {name: Reason(sentence) for name, sentence in comparison.no_theory.items()}
    return {
        name: Outcome(
            comparison.explanations.get(name),
            comparison.expected.get(name),
            reasons.get(name),
            comparison.failures.get(name),
            comparison.verdicts.get(name),
            comparison.published.get(name),
        )
        for name in (*comparison.explanations, *comparison.failures)
    }
