"""Whether certified anchors hold, and how near they come to the shortest.

True precision is worked out here from the linear model's weights, apart from the library: by
enumeration up to 20 free words, and from 400,000 samples beyond.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean
from typing import Any

import numpy as np

import explainers as ex
from benchmarks.common import print_row

THRESHOLD = 0.95
_ENUMERATED = 20
_SAMPLES = 400_000


@dataclass(frozen=True)
class Result:
    certified: bool
    true_precision: float
    length: int
    shortest: int


def true_precision(pipeline: Any, found: ex.Explanation) -> float:
    assert found.rule
    vectoriser, classifier = pipeline[0], pipeline[-1]
    weights = vectoriser.transform([part.label for part in found.parts]) @ classifier.coef_[0]
    held = list(found.rule.parts)
    free = np.delete(weights, held)
    scores = np.array([classifier.intercept_[0] + weights[held].sum()])
    random = np.random.default_rng(0)
    for weight in free[free != 0]:
        if np.count_nonzero(free) <= _ENUMERATED:
            scores = np.concatenate([scores, scores + weight])
        else:
            scores = scores + weight * random.integers(0, 2, _SAMPLES, dtype=bool)
    return float(np.mean((scores > 0) == (found.target == classifier.classes_[1])))


def results(dataset: str, model_name: str, n: int) -> Iterator[Result]:
    """The first n / 2 test reviews that need two words or more, and the first n / 2 that do not."""
    model = ex.load_model(dataset, model_name)
    wanted = {True: n // 2, False: n // 2}
    for text in model.dataset.test.instances:
        shortest = ex.expected(model, text, "anchors").rule
        assert shortest
        if wanted[is_hard := len(shortest.parts) >= 2]:
            wanted[is_hard] -= 1
            found = ex.explain(model, text, "anchors")
            assert found.rule
            precision = true_precision(model.pipeline, found)
            yield Result(
                found.rule.certified, precision, len(found.rule.parts), len(shortest.parts)
            )
        if not any(wanted.values()):
            return


def main() -> None:
    columns = ["Certified", "Of those, truly under 0.95", "Extra words", "Extra words, hard"]
    print_row(["Data", "Model", "Reviews", *columns], header=True)
    for dataset in ("rotten-tomatoes", "imdb"):
        for model in ("logistic", "perceptron"):
            rows = list(results(dataset, model, 200))
            certified = [row for row in rows if row.certified]
            print_row(
                [
                    dataset,
                    model,
                    len(rows),
                    len(certified),
                    sum(row.true_precision < THRESHOLD for row in certified),
                    f"{mean(row.length - row.shortest for row in rows):.2f}",
                    f"{mean(row.length - row.shortest for row in rows if row.shortest >= 2):.2f}",
                ]
            )


if __name__ == "__main__":
    main()
