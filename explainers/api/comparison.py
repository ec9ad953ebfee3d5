"""Several methods' answers for one prediction, each beside its theory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from explainers.core.results import Explanation, Instance, Label, Outcome, Part, Verdict
from explainers.core.stored import Stored
from explainers.models.subject import Subject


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


# Each mapping of a Comparison, and the attribute of an Outcome that fills it.
_FIELDS = {
    "explanations": "explanation",
    "expected": "expected",
    "no_theory": "no_theory",
    "failures": "failure",
    "verdicts": "verdict",
    "published": "published",
}


def comparison_of(subject: Subject, outcomes: Mapping[str, Outcome]) -> Comparison:
    prediction = subject.prediction("probability")
    return Comparison(
        subject.instance, subject.target, prediction, subject.parts, **_by_field(outcomes)
    )


def _by_field(outcomes: Mapping[str, Outcome]) -> dict[str, Any]:
    return {
        field: {name: value for name, o in outcomes.items() if (value := getattr(o, attribute))}
        for field, attribute in _FIELDS.items()
    }


def outcomes_of(comparison: Comparison) -> dict[str, Outcome]:
    return {
        name: Outcome(**{a: getattr(comparison, field).get(name) for field, a in _FIELDS.items()})
        for name in (*comparison.explanations, *comparison.failures)
    }
