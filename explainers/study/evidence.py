"""Weights, rules and removals alike, cut down to the few parts that a participant is shown."""

from collections.abc import Sequence
from typing import Any

from explainers.api.case import Case
from explainers.core import settings
from explainers.core.conditions import written
from explainers.core.results import Explanation, InputKind
from explainers.evaluation.rankings import PartIndex
from explainers.figures.study.spotlight import spotlight
from explainers.methods import method_named
from explainers.study.design import Recipe
from explainers.study.seeded import shuffled
from explainers.study.stimuli import Evidence

SIZE_SETTINGS = {"max_conditions", "n_features"}


def settings_for(method: str, kind: InputKind, recipe: Recipe) -> dict[str, Any]:
    """The study's own settings, checked. A method that chooses a size gets the study's."""
    described = method_named(method, kind)
    sized = settings.describe(described.settings).keys() & SIZE_SETTINGS
    given = dict.fromkeys(sized, recipe.conditions.size) | recipe.conditions.settings.get(
        method, {}
    )
    settings.parse(described.settings, given, described.title)
    return given


def content_of(case: Case[Any]) -> str | tuple[tuple[str, str], ...]:
    instance = case.subject.instance
    if case.subject.kind == "table":
        return tuple((name, written(value)) for name, value in instance.items())
    return spotlight(instance) if case.subject.kind == "image" else str(instance)


def evidence_of(case: Case[Any], condition: str, recipe: Recipe, index: int) -> Evidence | None:
    """None if the method points to nothing."""
    subject = case.subject
    units = PartIndex(subject.deleting.parts if subject.kind == "text" else subject.parts, "part")
    found = None
    if condition == "random":
        ranked = shuffled(range(units.size), recipe.seed, "random", index)
    else:
        found = case.explain(condition, settings_for(condition, subject.kind, recipe), recipe.seed)
        ranked = _ranked(found, units)
    # In the instance's own order, since only some methods have a ranking to show.
    chosen = sorted(ranked[: recipe.conditions.size])
    if not chosen:
        return None
    if subject.kind == "image":
        is_alone = recipe.protocol == "keywords"
        return Evidence(picture=spotlight(subject.instance, subject.segments, chosen, is_alone))
    if subject.kind == "table":
        return Evidence(_conditions(content_of(case), found, chosen), columns=tuple(chosen))
    spans = sorted(span for unit in chosen for span in units.parts[unit].spans)
    return Evidence(tuple(label.lower() for label in units.labels(chosen)), tuple(spans))


def _ranked(found: Explanation, units: PartIndex) -> list[int]:
    """The parts that speak for the model's class, strongest first."""
    if subset := found.rule or found.removal:
        return units.among(found, subset.parts)
    weights = units.weights(found)
    order = units.ranking(found).named.tolist()
    if "selected" in found.details:
        return units.among(found, found.details["selected"])
    return [unit for unit in order if weights[unit] > 0]


def _conditions(cells: Any, found: Explanation | None, chosen: Sequence[int]) -> tuple[str, ...]:
    """A rule's conditions or LIME's bins where there are any, and else the row's own values."""
    said = {column: f"{name} = {value}" for column, (name, value) in enumerate(cells)}
    if found and found.rule:
        said |= dict(zip(found.rule.parts, found.rule.conditions, strict=True))
    elif found:
        said |= dict(enumerate(found.details.get("labels", ())))
    return tuple(said[column] for column in chosen)
