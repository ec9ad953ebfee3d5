"""Whether LIME's intervals cover theory's mean, and whether verdicts tell right runs from wrong.

Two errors are planted in the strongest weight: a tenth too much, and the wrong sign. A second
table checks certified rules on tables against fresh rows.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

import explainers as ex
from benchmarks import awkward, bad_explanations, table_calibration
from benchmarks.common import print_row
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.runner import judge
from explainers.experiments.sweeps import weights_of

CELLS = (
    ("rotten-tomatoes", "logistic", "probability"),
    ("rotten-tomatoes", "logistic", "score"),
    ("rotten-tomatoes", "logistic-l2", "score"),
    ("rotten-tomatoes", "forest", "probability"),
    ("imdb", "logistic", "probability"),
    ("imdb", "logistic", "score"),
)
ESTIMATORS = ("published", "controlled")


@dataclass(frozen=True)
class Rates:
    coverage: float
    false_alarms: float
    tenths_caught: float
    signs_caught: float


def with_planted_error(found: ex.Explanation, factor: float) -> ex.Explanation:
    assert found.attribution
    values = weights_of(found)
    values[np.abs(values).argmax()] *= factor
    attribution = dataclasses.replace(found.attribution, values=tuple(values))
    return dataclasses.replace(found, attribution=attribution)


def rates(
    dataset: str,
    model_name: str,
    scale: str,
    n_texts: int,
    n_seeds: int,
    estimator: str = "published",
) -> Rates:
    given = {"scale": scale, "n_samples": 5000, "estimator": estimator}
    model = ex.load_model(dataset, model_name)
    rows = []
    for text in model.dataset.test.instances[:n_texts]:
        problem = make_problem(model, text)
        theory = runner.expected(problem, "lime", given)
        for seed in range(n_seeds):
            found = runner.explain(problem, "lime", given, seed)
            assert found.attribution
            gaps = np.abs(weights_of(found) - weights_of(theory))
            if found.provenance.kind == "exact":
                break
            covered = np.mean(gaps <= 1.96 * np.array(found.attribution.errors))
            verdicts = (judge(with_planted_error(found, f), theory) for f in (1, 1.1, -1))
            rows.append([covered, *(verdict.status == "differs" for verdict in verdicts)])
    return Rates(*np.mean(rows, axis=0))


def main() -> None:
    columns = [
        "95% intervals cover",
        "Correct runs called different",
        "A tenth too much, caught",
        "Wrong sign, caught",
    ]
    print_row(["Data", "Model", "Output", "Estimator", *columns], header=True)
    for cell in CELLS:
        # A linear score leaves our estimator no error at all, so there is nothing to cover.
        is_linear = cell[1:] == ("logistic", "score")
        for estimator in ESTIMATORS[: 1 if is_linear else None]:
            found = rates(*cell, n_texts=25, n_seeds=20, estimator=estimator)
            print_row([*cell, estimator, *(f"{rate:.1%}" for rate in dataclasses.astuple(found))])
    print()
    table_calibration.main()
    print()
    awkward.main()
    print()
    bad_explanations.main()


if __name__ == "__main__":
    main()
