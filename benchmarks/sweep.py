"""Every data set, model and method of the catalogue: each must work, or say why it does not apply.

Name data sets as arguments to sweep only those. The exit status is 1 if anything crashed.
"""

import re
import sys
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

import explainers as ex
from benchmarks.common import hardware, print_row
from explainers.data.catalogue import DATASETS
from explainers.methods import registered, titles
from explainers.models.catalogue import MODEL_NAMES, TrainedModel, as_model

Status = Literal["with theory", "with an estimate", "without a verdict", "refused", "crashed"]
STATUSES: tuple[Status, ...] = get_args(Status)

# Everything else runs at its defaults.
_SLOW_MODEL_SAMPLES = 40
_L2X_INSTANCES = 100


@dataclass(frozen=True)
class Result:
    """`reason` is what a user reads in place of an answer or a theory; or a crash's traceback."""

    method: str
    status: Status
    reason: str = ""
    comparison: ex.Comparison | None = None


def sweep(dataset: str, model_name: str, methods: Iterable[str]) -> Iterator[Result]:
    """Each method's outcome on the data set's example, for this model."""
    try:
        model = ex.load_model(dataset, model_name)
    except Exception as error:
        yield from [_stopped(method, error) for method in methods]
        return
    for method in methods:
        try:
            yield _explained(model, method)
        except Exception as error:
            yield _stopped(method, error)


def _explained(model: TrainedModel, method: str) -> Result:
    """Run one method, and then save, score and draw its answer, as a user could."""
    instance = model.dataset.instance(DATASETS[model.dataset.name].example)
    settings = {}
    if method == "l2x":
        settings[method] = {"n_samples": _L2X_INSTANCES}
    elif as_model(model).slow and not registered(method).needs_gradients:
        settings[method] = {"n_samples": _SLOW_MODEL_SAMPLES}
    comparison = ex.compare(model, instance, [method], settings=settings)
    if method in comparison.failures:
        return Result(method, "refused", comparison.failures[method])
    assert ex.Comparison.from_json(comparison.to_json()).to_json() == comparison.to_json()
    assert titles()[method] in comparison._repr_html_()
    if method != "counterfactual":
        assert titles()[method] in ex.score(model, comparison, runs=0)._repr_html_()
    verdict = comparison.verdicts[method]
    if verdict.status == "unknown":
        return Result(method, "without a verdict", verdict.sentence, comparison)
    status: Status = "with an estimate" if verdict.basis == "estimate" else "with theory"
    return Result(method, status, comparison=comparison)


def _stopped(method: str, error: Exception) -> Result:
    if isinstance(error, ex.ExplainError):
        return Result(method, "refused", str(error))
    return Result(method, "crashed", "".join(traceback.format_exception(error)))


def main(datasets: Iterable[str]) -> int:
    print(hardware(), end="\n\n")
    print_row(["Data set", *map(str.capitalize, STATUSES), "Seconds"], header=True)
    everything: list[Result] = []
    for dataset in datasets:
        start = time.perf_counter()
        results = [result for name in MODEL_NAMES for result in sweep(dataset, name, titles())]
        print_row([dataset, *_counts(results), round(time.perf_counter() - start)])
        everything += results
    print_row(["All", *_counts(everything), ""])
    print()
    reasons = Counter((r.status, _gist(r)) for r in everything if r.reason)
    for (status, reason), times in sorted(reasons.items()):
        print(f"- {status}, {times} ×: {reason}")
    return any(result.status == "crashed" for result in everything)


def _gist(result: Result) -> str:
    """Reasons that differ only in their names or their last sentence are listed as one."""
    if result.status == "crashed":
        return result.reason
    first = result.reason.partition(". ")[0].rstrip(".")
    return re.sub(r"^The model \S+ does not apply to \S+", "The model is for other data", first)


def _counts(results: list[Result]) -> list[int]:
    return [sum(result.status == status for result in results) for status in STATUSES]


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or DATASETS))
