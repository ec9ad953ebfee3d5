"""Checking an explanation that was made elsewhere."""

from collections.abc import Callable
from typing import Any

from explainers.api import runner
from explainers.api.comparison import Comparison, comparison_of
from explainers.api.outside import from_anchor, from_data, from_lime, from_shap, judging, pasted
from explainers.api.outside.claims import Claim, Setup
from explainers.api.problems import kept_model, settled
from explainers.core.errors import InputError, SettingsError
from explainers.core.progress import Progress, silent
from explainers.core.settings import checked_seed
from explainers.methods import method_named

# Each package's result is known by an attribute of its own, so that none has to be imported.
_READERS: dict[str, Callable[[Any, Setup], Claim]] = {
    "domain_mapper": from_lime.read,
    "base_values": from_shap.read,
    "exp_map": from_anchor.read,
}


def check(
    model: object,
    instance: object,
    explanation: object,
    method: str | None = None,
    data: object = None,
    target: object = None,
    name: str = "yours",
    *,
    seed: int = 0,
    progress: Progress = silent,
    **settings: object,
) -> Comparison:
    """An outside explanation under `name`, with its verdict, beside our own run.

    `explanation` is a result of lime, shap or anchor-exp. It may also be a dict of weights or a
    rule's parts as a list, and `method` then names the question. `settings` are those that it was
    made with, where it does not record them.

    >>> check("rule: good", "good food", {"good": 1, "food": 0}, "shap").verdicts["yours"].status
    'agrees'
    """
    setup = Setup(kept_model(model, settings), instance, data, target, settings)
    seed = checked_seed(seed)

    def work() -> Comparison:
        read = next((r for key, r in _READERS.items() if hasattr(explanation, key)), None)
        claim = read(explanation, setup) if read else from_data.read(explanation, method, setup)
        if method is not None and method.lower() != claim.method:
            raise SettingsError(f"This is a result of {claim.source}, and not of {method}.")
        if name in (claim.method, "random"):
            raise SettingsError(f"The name {name!r} is taken. Give the explanation another.")
        problem, given = claim.problem, dict(claim.settings)
        runner.check_settings(method_named(claim.method, problem.masker), given)
        if claim.method == "shap":
            # For shap, this is the size of its own run. Ours is there to be more exact.
            given.pop("n_samples", None)
        own = dict(runner.run(problem, {claim.method: given}, seed, progress))[claim.method]
        if own.failure and not claim.fault:
            raise InputError(own.failure)
        outcome = judging.judged(claim, own, seed, progress)
        return comparison_of(problem, {name: outcome, claim.method: own})

    return settled(setup.model, work)


def check_pasted(
    model: object, instance: object, text: str, method: str, **keywords: Any
) -> Comparison:
    """`check`, for weights or a rule as they are pasted or saved in a file."""
    explanation = pasted.parse(text, is_rule=method in from_data.RULING)
    return check(model, instance, explanation, method, **keywords)
