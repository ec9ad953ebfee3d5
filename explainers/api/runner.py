"""The one runner behind the library, the pages, batches and studies.

`run` takes each method through three steps: `explain`, `expected` and the verdict.
"""

import dataclasses
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, TypeAlias

from explainers.api import budget
from explainers.core import limits, settings
from explainers.core.capabilities import Capability
from explainers.core.errors import ExplainError, InputError, NoTheory
from explainers.core.progress import Progress, share_of, silent
from explainers.core.results import ONE, Explanation, Finding, Outcome, Provenance, Reason
from explainers.core.settings import MAX_SEED, checked_seed
from explainers.core.version import __version__
from explainers.evaluation.verdicts import judge, without_theory
from explainers.game.game import Game
from explainers.game.output import Scale
from explainers.game.problem import Problem
from explainers.game.replacements import SLOW_SAMPLERS
from explainers.methods import method_named
from explainers.methods.base import Method
from explainers.models.adapters import OutputTypeChanged
from explainers.theory import references_for
from explainers.theory.base import Options, Request

# The settings that a caller gives for one method. Beside the method's own, they may hold a time
# budget, `seconds`, and the calls that its reference may spend, `max_calls`.
Given: TypeAlias = Mapping[str, object]

_FEWEST_SAMPLES = 20
_LONG_RUN_FACTOR, _LONG_RUN_ROWS = 20, 200_000


def run(
    problem: Problem[Any],
    methods: Mapping[str, Given],
    seed: int = 0,
    progress: Progress = silent,
    *,
    seconds: float | None = None,
    with_references: bool = True,
    table_scale: Scale = "probability",
) -> Iterator[tuple[str, Outcome]]:
    """Each method's outcome, as it finishes. A method that fails leaves the others running.

    `seconds` is a time budget for all the methods together. `table_scale` is what methods explain
    on a table unless their settings say otherwise.
    """
    given = {
        name: with_table_scale(problem, name, own, table_scale) for name, own in methods.items()
    }
    max_calls = {name: own.pop("max_calls", None) for name, own in given.items()}
    clock = None if seconds is None else budget.Clock(seconds, progress)
    in_time = _explain_within(problem, clock, given, seed) if clock else {}
    for index, name in enumerate(given):
        step = clock.watch() if clock else share_of(progress, index, len(given))
        start = time.perf_counter()
        found = in_time.get(name) or _attempt(
            partial(explain, problem, name, given[name], seed, step)
        )
        taken = time.perf_counter() - start
        if isinstance(found, ExplainError):
            outcome = Outcome(failure=str(found))
        elif with_references:
            outcome = _judged(problem, found, max_calls[name], step)
        else:
            outcome = _unjudged(found, Reason("Theory was not asked for."))
        yield name, dataclasses.replace(outcome, seconds=taken)


def explain(
    problem: Problem[Any], name: str, given: Given, seed: int = 0, progress: Progress = silent
) -> Explanation:
    """One method's explanation."""
    if given.get("seconds") is not None:
        clock = budget.Clock(given["seconds"], progress)
        found = _explain_within(problem, clock, {name: given}, seed)[name]
        if isinstance(found, ExplainError):
            raise found
        return found
    method, values = prepare(problem, name, given)
    seed = checked_seed(seed)
    planned_calls = None
    if method.low_budget_samples and is_slow(problem, values):
        planned_calls = method.calls_per_sample * values["n_samples"]
    game = Game(problem, progress, planned_calls)
    own_seed = seed if method.is_trained else problem.own_seed(seed)
    finding = method.run(game, method.settings(**values), own_seed)
    return to_explanation(problem, method, finding, values, seed, game)


def expected(
    problem: Problem[Any], name: str, given: Given, progress: Progress = silent
) -> Explanation:
    """What theory predicts, from the strongest reference that applies; or raise `NoTheory`."""
    method = method_named(name, problem.masker)
    declined = []
    for reference in references_for(method.name, problem.masker):
        described = settings.describe(reference.options)
        method, values = prepare(problem, name, {k: given[k] for k in given if k not in described})
        options = settings.resolve(described, {key: given.get(key) for key in described}, "theory")
        named = frozenset(key for key, value in given.items() if value is not None)
        request = Request(problem, Game(problem, progress), method.name, named)
        try:
            finding = reference.run(
                request, method.settings(**values), reference.options(**options)
            )
        except NoTheory as reason:
            declined.append(reason)
            continue
        if "n_samples" in values and "n_samples" not in named:
            values["n_samples"] = None
        return to_explanation(problem, method, finding, values | options, None, request.game)
    if declined:
        raise declined[0]
    raise NoTheory(f"No theory covers {method.title} on {ONE[problem.masker.kind]}.")


def check_settings(method: Method, given: Given) -> None:
    """Raise if any of one method's settings is unknown or out of range."""
    settings.parse(Options, {"max_calls": given.get("max_calls")}, "theory")
    method.resolve({k: v for k, v in given.items() if k not in ("max_calls", "seconds")})


def prepare(problem: Problem[Any], name: str, given: Given) -> tuple[Method, dict[str, Any]]:
    """The method as it runs on this problem, and the value of each of its settings."""
    masker, output = problem.masker, problem.output
    method = method_named(name, masker, slow=is_slow(problem, given))
    own = {k: v for k, v in given.items() if k != "seconds" and k not in masker.settings}
    values = method.resolve(own)
    if method.predicted_class_only and not output.is_predicted:
        raise InputError(
            f"{method.title} explains only the predicted class, which is "
            f"“{output.label(output.predicted)}” and not “{output.target}”."
        )
    if "scale" in values and values["scale"] not in output.scales:
        values["scale"] = output.scales[0]
    return method, values


def with_table_scale(
    problem: Problem[Any], name: str, given: Given, table_scale: Scale
) -> dict[str, object]:
    """The settings, with `table_scale` filled in where it applies and is not the default."""
    if not problem.supports(Capability.ROWS) or table_scale not in problem.output.scales:
        return dict(given)
    scale = method_named(name, problem.masker).described_settings.get("scale")
    return (
        {"scale": table_scale, **given} if scale and scale.default != table_scale else dict(given)
    )


def is_slow(problem: Problem[Any], given: Given) -> bool:
    return problem.model.slow or given.get("sampler") in SLOW_SAMPLERS


def sample_schedule(problem: Problem[Any], name: str, given: Given) -> list[Given]:
    """Settings whose number of samples doubles, up to the given one."""
    method, values = prepare(problem, name, given)
    if "n_samples" not in values or method.on_request:
        return [values]
    fewest = max(_FEWEST_SAMPLES, (method.low_budget_samples or values["n_samples"]) // 16)
    return [values | {"n_samples": n} for n in budget.sample_sizes(values["n_samples"], fewest)]


def longer(problem: Problem[Any], used: Given) -> Given | None:
    """The settings of a long run, if the method has any samples to add."""
    if problem.supports(Capability.ROWS):
        return None if "threshold" in used else {"n_samples": _LONG_RUN_ROWS}
    if is_slow(problem, used):
        return None
    n_samples = used["n_samples"]
    assert isinstance(n_samples, int)
    most = min(limits.MAX_SAMPLES, limits.MAX_MASK_CELLS // (10 * problem.masker.positional.size))
    return {"n_samples": max(n_samples, min(_LONG_RUN_FACTOR * n_samples, most))}


def long_run(
    problem: Problem[Any], name: str, given: Given, seed: int, progress: Progress
) -> Explanation:
    """An estimate from far more samples and another seed, for where no theory applies."""
    used = prepare(problem, name, given)[1]
    return explain(
        problem, name, {**used, **(longer(problem, used) or {})}, seed ^ MAX_SEED, progress
    )


def to_explanation(
    problem: Problem[Any],
    method: Method,
    finding: Finding,
    values: Mapping[str, Any],
    seed: int | None,
    game: Game[Any],
) -> Explanation:
    """The finding, with its provenance and with the notes that apply to the whole problem."""
    output = problem.output
    scale_note = output.scale_note if "scale" in values else None
    caveat = problem.model.caveat(output.index, output.predicted)
    used = settings.as_json(values) | dict(problem.masker.settings)
    return Explanation(
        method.name,
        output.target,
        problem.prediction(values.get("scale", "probability")),
        finding.parts,
        Provenance(used, seed, game.model_calls, __version__, finding.kind),
        finding.attribution,
        finding.rule,
        finding.removal,
        finding.counterfactuals,
        (*finding.notes, *filter(None, (scale_note, caveat)), *problem.notes),
        finding.diagnostics.to_details(),
        problem.masker.segments,
    )


def _attempt(step: "partial[Explanation]") -> Explanation | ExplainError:
    try:
        return step()
    except OutputTypeChanged:
        # This one is for `with_problem`, which starts the whole work again.
        raise
    except ExplainError as error:
        return error


def _explain_within(
    problem: Problem[Any], clock: budget.Clock, given: Mapping[str, Given], seed: int
) -> dict[str, Explanation | ExplainError]:
    problem.small_batches = True
    schedules, refused = {}, {}
    for name, own in given.items():
        try:
            steps = sample_schedule(problem, name, own)
            schedules[name] = [partial(explain, problem, name, step, seed) for step in steps]
        except ExplainError as error:
            refused[name] = error
    return budget.best_within(clock, schedules) | refused


def _judged(
    problem: Problem[Any], found: Explanation, max_calls: object, progress: Progress
) -> Outcome:
    name, seed = found.method, found.provenance.seed or 0
    used = {**found.provenance.settings, **found.diagnostics.instead}
    published = None
    try:
        if found.provenance.kind == "exact" and "search" in used:
            published = explain(problem, name, used | {"search": "published"}, seed, progress)
        theory = expected(problem, name, used | {"max_calls": max_calls}, progress)
    except OutputTypeChanged:
        raise
    except budget.OutOfTime as stop:
        reason = Reason(f"The budget of {stop.seconds:g} s ran out before theory had its answer.")
        return _unjudged(found, reason)
    except NoTheory as error:
        reason = Reason(error.reason, error.calls_needed, error.score_has_theory)
        return _unjudged(found, reason, published)
    except ExplainError as error:
        return _unjudged(found, Reason(str(error)), published)
    return Outcome(found, theory, verdict=judge(found, theory), published=published)


def _unjudged(found: Explanation, reason: Reason, published: Explanation | None = None) -> Outcome:
    verdict = without_theory(found, reason.sentence)
    return Outcome(found, no_theory=reason, verdict=verdict, published=published)
