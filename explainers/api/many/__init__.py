"""explain_many: one method on many instances."""

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from explainers.api import runner
from explainers.api.inputs import native
from explainers.api.many.at_once import shapley_values_at_once
from explainers.api.many.explanations import Explanations
from explainers.api.many.work import Work
from explainers.core.errors import InputError, ModelError, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.results import Explanation
from explainers.methods import registered
from explainers.methods.base import Method

_CHUNKS_FOR_EACH_JOB = 8


def explain_many(
    model: object,
    instances: object,
    method: str | Method,
    data: object = None,
    target: object = None,
    seed: int = 0,
    *,
    exact: bool = True,
    jobs: int = 1,
    progress: Progress = silent,
    **settings: object,
) -> Explanations:
    """Explain each of a DataFrame's rows, or each of a list of texts or images.

    The arguments are those of `explain`. Where a formula gives the method's weights exactly, the
    result has those, unless `exact` is false, and its `notes` say so. `max_calls` caps all the
    instances together. `jobs` is the number of processes, with -1 for all cores; it does not change
    the result. `progress` is told the share that is done.

    >>> explain_many("good and not bad", ["good food", "bad food"], "anchors")[0].rule.conditions
    ('good',)
    """
    if not isinstance(jobs, int) or not jobs:
        raise SettingsError(f"jobs must be a number of processes, or -1 for all, not {jobs!r}.")
    labels, listed = _listed(instances)
    work = Work.prepared(model, listed[0], registered(method), data, target, seed, settings)
    first = work.problem(listed[0])
    runner.prepare(first, work.method.name, work.settings)
    is_exact, hint = work.has_formula(first) if exact else (False, None)
    work = dataclasses.replace(work, is_exact=is_exact)
    found: dict[int, Explanation] = shapley_values_at_once(work, listed)
    rest = [(at, labels[at], listed[at]) for at in range(len(listed)) if at not in found]
    for at, explanation in _explained(work, rest, jobs):
        found[at] = explanation
        progress(len(found) / len(listed))
    progress(1.0)
    if len({each.provenance.settings.get("scale") for each in found.values()}) > 1:
        raise ModelError(
            "The function returned probabilities for some instances and scores for others. "
            'If they are all scores, pass scale="score".'
        )
    return Explanations([found[at] for at in range(len(listed))], labels, hint)


def _listed(instances: Any) -> tuple[Sequence[Any], list[Any]]:
    """What the instances are called, and each by itself."""
    import pandas as pd

    value, forms = native(instances)
    if isinstance(value, pd.DataFrame):
        names, cells = list(value.columns), value.astype(object).to_numpy()
        listed: list[Any] = [dict(zip(names, row, strict=True)) for row in cells.tolist()]
    elif isinstance(value, str | bytes | Mapping) or not hasattr(value, "__iter__"):
        raise InputError(
            f"explain_many takes a DataFrame or a list of instances, not a {type(value).__name__}."
        )
    else:
        # A tensor's images must stay tensors, which is how the model will be called.
        is_tensor = forms != (None,) and hasattr(instances, "detach")
        listed = list(instances if is_tensor else value)
    if not listed:
        raise InputError("There are no instances to explain.")
    has_index = isinstance(value, pd.DataFrame | pd.Series)
    return value.index if has_index else range(len(listed)), listed


def _explained(
    work: Work, rest: list[tuple[int, Any, Any]], jobs: int
) -> Iterator[tuple[int, Explanation]]:
    from joblib import Parallel, delayed, effective_n_jobs

    n_jobs = min(effective_n_jobs(jobs), len(rest))
    # Each process would have a cap of its own.
    if n_jobs <= 1 or work.budget.is_capped:
        for done, (at, label, instance) in enumerate(rest):
            with work.budget.allowance.share(1 / (len(rest) - done)):
                yield at, work.explain(label, instance)
        return
    size = math.ceil(len(rest) / (_CHUNKS_FOR_EACH_JOB * n_jobs))
    chunks = (rest[start : start + size] for start in range(0, len(rest), size))
    packed = work.packed()
    for some in Parallel(n_jobs, return_as="generator")(delayed(_chunk)(packed, c) for c in chunks):
        yield from some


def _chunk(packed: bytes, chunk: list[tuple[int, Any, Any]]) -> list[tuple[int, Explanation]]:
    work = Work.unpacked(packed)
    return [(at, work.explain(label, instance)) for at, label, instance in chunk]
