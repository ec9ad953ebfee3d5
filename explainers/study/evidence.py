"""Weights, rules and removals alike, cut down to the few parts that a participant is shown."""

from collections.abc import Sequence
from typing import Any

from explainers.api import runner
from explainers.core.conditions import written
from explainers.core.results import Explanation, InputKind
from explainers.evaluation.knockouts import part_index
from explainers.evaluation.rankings import PartIndex
from explainers.figures.study.spotlight import spotlight
from explainers.game.problem import Problem
from explainers.methods import method_named
from explainers.study.design import Recipe
from explainers.study.seeded import shuffled
from explainers.study.stimuli import Evidence

SIZE_SETTINGS = {"max_conditions", "n_features"}


def settings_for(method: str, kind: InputKind, recipe: Recipe) -> dict[str, Any]:
    """The study's own settings, checked. A method that chooses a size gets the study's."""
    described = method_named(method, kind)
    sized = described.described_settings.keys() & SIZE_SETTINGS
    given = dict.fromkeys(sized, recipe.conditions.size) | recipe.conditions.settings.get(
        method, {}
    )
    described.resolve(given)
    return given


def content_of(problem: Problem[Any]) -> str | tuple[tuple[str, str], ...]:
    instance = problem.masker.instance
    if problem.masker.kind == "table":
        return tuple((name, written(value)) for name, value in instance.items())
    return spotlight(instance) if problem.masker.kind == "image" else str(instance)


def evidence_of(
    problem: Problem[Any], condition: str, recipe: Recipe, index: int
) -> Evidence | None:
    """None if the method points to nothing."""
    units = part_index(problem.masker)
    found = None
    if condition == "random":
        ranked = shuffled(range(units.size), recipe.seed, "random", index)
    else:
        found = runner.explain(
            problem, condition, settings_for(condition, problem.masker.kind, recipe), recipe.seed
        )
        ranked = _ranked(found, units)
    # In the instance's own order, since only some methods have a ranking to show.
    chosen = sorted(ranked[: recipe.conditions.size])
    if not chosen:
        return None
    if problem.masker.kind == "image":
        is_alone = recipe.protocol == "keywords"
        return Evidence(
            picture=spotlight(problem.masker.instance, problem.masker.segments, chosen, is_alone)
        )
    if problem.masker.kind == "table":
        return Evidence(_conditions(content_of(problem), found, chosen), columns=tuple(chosen))
    spans = sorted(span for unit in chosen for span in units.parts[unit].spans)
    return Evidence(tuple(label.lower() for label in units.labels(chosen)), tuple(spans))


def _ranked(found: Explanation, units: PartIndex) -> list[int]:
    """The parts that speak for the model's class, strongest first."""
    if subset := found.rule or found.removal:
        return units.among(found, subset.parts)
    weights = units.weights(found)
    order = units.ranking(found).named.tolist()
    if found.diagnostics.selected is not None:
        return units.among(found, found.diagnostics.selected)
    return [unit for unit in order if weights[unit] > 0]


def _conditions(cells: Any, found: Explanation | None, chosen: Sequence[int]) -> tuple[str, ...]:
    """A rule's conditions or LIME's bins where there are any, and else the row's own values."""
    said = {column: f"{name} = {value}" for column, (name, value) in enumerate(cells)}
    if found and found.rule:
        said |= dict(zip(found.rule.parts, found.rule.conditions, strict=True))
    elif found:
        said |= dict(enumerate(found.diagnostics.labels))
    return tuple(said[column] for column in chosen)
