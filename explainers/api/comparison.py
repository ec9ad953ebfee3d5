"""Several methods' answers for one prediction, each beside its reference."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from explainers.api.problems import PROBLEM_SETTINGS
from explainers.core.results import Explanation, Instance, Label, Outcome, Part, Reason, Verdict
from explainers.core.stored import Stored
from explainers.game.problem import Problem


@dataclass(frozen=True)
class Comparison(Stored):
    """`parts` are the instance's token positions or columns. Every mapping is keyed by method.

    `expected` holds theory's answers. Where there is none, `no_theory` says why, and `estimates`
    holds an independent estimate. `published` holds the paper's sampled search, for the methods
    that were able to enumerate.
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
    estimates: Mapping[str, Explanation] = field(default_factory=dict)
    format: int = field(default=2, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if self.format == 1:
            bases = {name: theory.basis for name, theory in self.expected.items()}
            verdicts = {
                name: replace(v, basis=bases.get(name)) for name, v in self.verdicts.items()
            }
            object.__setattr__(self, "verdicts", verdicts)

    @property
    def references(self) -> dict[str, Explanation]:
        """What each method was judged against: theory, or else an estimate."""
        either = {**self.expected, **self.estimates}
        return {name: either[name] for name in self.explanations if name in either}

    def _newer_fields(self) -> dict[str, Any]:
        return {"estimates": True, "verdicts": {"__all__": {"basis"}}} if self.format == 1 else {}

    def _repr_html_(self) -> str:
        from explainers.figures.report import comparison_html

        return comparison_html(self.instance, self.parts, outcomes_of(self))


def shared_settings(comparison: Comparison) -> dict[str, Any]:
    """The settings that made its problem."""
    found = next(iter(comparison.explanations.values()), None)
    recorded = found.provenance.settings if found else {}
    return {name: value for name, value in recorded.items() if name in PROBLEM_SETTINGS}


def comparison_of(problem: Problem[Any], outcomes: Mapping[str, Outcome]) -> Comparison:
    items = outcomes.items()
    references = {name: o.reference for name, o in items if o.reference}
    return Comparison(
        problem.masker.instance,
        problem.output.target,
        problem.prediction(),
        problem.masker.positional.parts,
        explanations={name: o.explanation for name, o in items if o.explanation},
        expected={name: r for name, r in references.items() if r.basis != "estimate"},
        no_theory={name: o.no_theory.sentence for name, o in items if o.no_theory},
        failures={name: o.failure for name, o in items if o.failure},
        verdicts={name: o.verdict for name, o in items if o.verdict},
        published={name: o.published for name, o in items if o.published},
        estimates={name: r for name, r in references.items() if r.basis == "estimate"},
    )


def outcomes_of(comparison: Comparison) -> dict[str, Outcome]:
    reasons = {name: Reason(sentence) for name, sentence in comparison.no_theory.items()}
    return {
        name: Outcome(
            comparison.explanations.get(name),
            comparison.references.get(name),
            reasons.get(name),
            comparison.failures.get(name),
            comparison.verdicts.get(name),
            comparison.published.get(name),
        )
        for name in (*comparison.explanations, *comparison.failures)
    }
