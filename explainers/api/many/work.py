"""What all the instances of one `explain_many` share."""

import contextlib
import dataclasses
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from explainers.api import runner
from explainers.api.inputs import Native, corpus_of, reference_table
from explainers.api.problems import kept_model, kind_of_instance, make_problem, settled
from explainers.core.errors import InputError, NoTheory
from explainers.core.results import Explanation
from explainers.core.settings import checked_seed
from explainers.game.problem import Budget, Problem
from explainers.methods import registered
from explainers.methods.base import Method
from explainers.models.allowance import Allowance
from explainers.models.catalogue import TrainedModel, as_model, without_caches

_HAVE_FORMULAS = ("lime", "shap")
_SCORE_IS_EXACT = 'With scale="score", a formula would give exact values.'


@dataclass(frozen=True, eq=False)
class Work:
    model: object
    method: Method
    data: object
    target: object
    seed: int
    settings: Mapping[str, object]
    budget: Budget
    is_exact: bool = False

    @staticmethod
    def prepared(
        model: object,
        example: object,
        method: Method,
        data: object,
        target: object,
        seed: int,
        settings: Mapping[str, object],
    ) -> "Work":
        """The reference data is encoded once, and not for each instance."""
        settings, kind = dict(settings), kind_of_instance(example, model, data)
        model = kept_model(model, settings)
        is_own = isinstance(model, TrainedModel) and (data is None or data is model.dataset)
        if kind == "table" and not is_own:
            data = reference_table(data, settings)
            settings.pop("feature_names", None)
        elif isinstance(example, str) and not is_own:
            data = Native(corpus_of(data))
        allowance = Allowance(settings.pop("max_calls", None), as_model(model).allowance)
        budget = Budget(allowance, settings.get("seconds") is not None)
        return Work(model, method, data, target, checked_seed(seed), settings, budget)

    def problem(self, instance: object) -> Problem[Any]:
        arguments = self.model, instance, self.data, self.target, self.settings, self.budget
        return settled(self.model, lambda: make_problem(*arguments))

    def by_formula(self, problem: Problem[Any]) -> Explanation:
        """The method's exact weights, or raise `NoTheory`. One call leaves no room to enumerate."""
        given = {key: value for key, value in self.settings.items() if key != "n_samples"}
        found = runner.expected(problem, self.method.name, given | {"max_calls": 1})
        if found.basis != "formula" or found.provenance.kind != "exact":
            raise NoTheory("The formula is an approximation.")
        return found

    def has_formula(self, problem: Problem[Any]) -> tuple[bool, str | None]:
        """Whether a formula gives exact weights, and if not, what would."""
        if self.method.name not in _HAVE_FORMULAS or self.budget.is_capped:
            return False, None
        try:
            self.by_formula(problem)
        except NoTheory as refusal:
            return False, _SCORE_IS_EXACT if refusal.score_has_theory else None
        return True, None

    def explain(self, label: object, instance: object) -> Explanation:
        def attempt() -> Explanation:
            problem = self.problem(instance)
            if self.is_exact:
                with contextlib.suppress(NoTheory):
                    return self.by_formula(problem)
            return runner.explain(problem, self.method.name, self.settings, self.seed)

        try:
            return settled(self.model, attempt)
        except InputError as error:
            raise InputError(f"Instance {label}: {error}") from error

    def packed(self) -> bytes:
        import cloudpickle

        model = self.model
        if not isinstance(model, TrainedModel):
            return bytes(cloudpickle.dumps(self))
        data = None if self.data is model.dataset else self.data
        light = dataclasses.replace(self, model=without_caches(model), data=data)
        return bytes(cloudpickle.dumps(light))

    @staticmethod
    @lru_cache(maxsize=1)
    def unpacked(packed: bytes) -> "Work":
        work: Work = pickle.loads(packed)
        registered(work.method)
        return work
