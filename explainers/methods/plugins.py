"""Turning a user's function into a method."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from explainers.core.capabilities import Capability
from explainers.core.errors import ExplainError, SettingsError, unknown
from explainers.core.results import Finding
from explainers.core.settings import scale_setting, setting
from explainers.game.game import Game
from explainers.game.view import ProblemView
from explainers.maskers.boxes import Box, intervals_around, quantile_cuts
from explainers.maskers.table import TableMasker
from explainers.methods.anchors.masks import measure_anchor
from explainers.methods.anchors.settings import AnchorsSettings
from explainers.methods.base import Method, Variant
from explainers.methods.rules.table import anchors_finding, on_perturbed_rows

_NAME = re.compile(r"[a-z][a-z0-9_-]*")
_ANSWERS = ("lime", "shap")
_LARGEST = 1e12


def as_method(
    function: Callable[..., Any],
    name: str | None = None,
    title: str | None = None,
    question: str = "",
    answers: str | None = None,
    **more: Any,
) -> Method:
    name = (name or getattr(function, "__name__", "")).lower()
    if not _NAME.fullmatch(name):
        raise SettingsError(f"A method's name has letters, digits, - and _. Give one for {name!r}.")
    if answers not in (None, *_ANSWERS):
        raise SettingsError(unknown("question with a reference", answers, _ANSWERS))
    title = title or name.replace("_", " ").capitalize()
    summary = " ".join((inspect.getdoc(function) or "A plug-in method.").split())
    settings, run = _settings_of(function), partial(_run, function, title)
    described: dict[str, Any] = {
        "formula": "",
        "citation": "A plug-in",
        "has_card": True,
        "is_plugin": True,
    } | more
    return Method(
        name=name,
        title=title,
        question=question or "Which {unit}s matter?",
        summary=summary,
        settings=settings,
        run=run,
        variants=(Variant(Capability.ROWS, settings, run, summary),),
        on_request=True,
        answers=answers,
        **described,
    )


def _settings_of(function: Callable[..., Any]) -> type:
    """The function's keyword arguments after the problem, whose defaults are numbers."""
    fields: dict[str, Any] = {"scale": scale_setting()}
    for name, parameter in list(inspect.signature(function).parameters.items())[1:]:
        default, label = parameter.default, name.replace("_", " ").capitalize()
        if name == "scale" and default in ("probability", "score"):
            fields[name] = scale_setting(default)
        elif isinstance(default, int | float) and not isinstance(default, bool):
            stops = sorted({type(default)(default * times) for times in (0.25, 0.5, 1, 2, 4)})
            fields[name] = setting(default, label, "", tuple(stops), (-_LARGEST, _LARGEST))
        else:
            raise SettingsError(
                f"After the problem, a method's arguments need a number as their default. {name} "
                "has none."
            )
    listed = [(name, Any, field) for name, field in fields.items()]
    return dataclasses.make_dataclass("PluginSettings", listed, frozen=True)


def _run(
    function: Callable[..., Any], title: str, game: Game[Any], settings: Any, seed: int
) -> Finding:
    view, takes = ProblemView(game, settings.scale, seed), inspect.signature(function).parameters
    try:
        found = function(view, **{k: v for k, v in vars(settings).items() if k in takes})
    except ExplainError:
        raise
    except Exception as error:
        raise ExplainError(f"{title} failed with {type(error).__name__}: {error}") from error
    if isinstance(found, frozenset):
        return _measured(game, sorted(found), seed)
    return found if isinstance(found, Finding) else view.weights(found)


def _measured(game: Game[Any], parts: list[int], seed: int) -> Finding:
    """As an anchor. A column is held within the quartile of the row's own value."""
    settings = AnchorsSettings()
    if not isinstance(game.masker, TableMasker):
        positions = [at for part in parts for at in game.masker.parts[part].positions]
        return measure_anchor(game, settings, seed, positions)
    box = quartile_box(game.masker, parts)
    found = on_perturbed_rows(game, box, seed, "measurement", settings.n_samples)
    return anchors_finding(game, box, found, settings.threshold, settings.n_samples)


def quartile_box(masker: TableMasker, columns: list[int]) -> Box:
    cuts = {j: quantile_cuts(masker.table, j, (0.25, 0.5, 0.75)) for j in columns}
    return Box.of(each for j in columns for each in intervals_around(masker.row, j, cuts[j]))
