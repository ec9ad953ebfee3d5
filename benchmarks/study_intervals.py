"""How often a study's intervals cover the truth, on simulated answers where no method differs."""

from itertools import combinations
from statistics import NormalDist

import numpy as np

from benchmarks.common import print_row
from explainers.study import inference

ACCURACY = 0.7
# Standard deviations of the participant, item, participant × method and item × method effects.
# Trial noise has 1.
_SPREADS = (0.5, 0.5, 0.2, 0.3)


def samples(
    random: np.random.Generator, people: int, items: int, methods: int, is_within: bool
) -> list[inference.Observations]:
    person, item = np.indices((people, items)).reshape(2, -1)
    method = (person + item * is_within) % methods
    ids = (person, item, person * methods + method, item * methods + method)
    latent = random.normal(size=len(person))
    for spread, group in zip(_SPREADS, ids, strict=True):
        latent += random.normal(0, spread, group.max() + 1)[group]
    is_right = latent < NormalDist(0, float(np.hypot.reduce([1, *_SPREADS]))).inv_cdf(ACCURACY)
    return [
        inference.Observations(is_right[method == m] * 1.0, person[method == m], item[method == m])
        for m in range(methods)
    ]


def rates(people: int, items: int, methods: int, is_within: bool, runs: int) -> list[float]:
    """Coverage of an accuracy, of a difference, and of a difference without clustering; and the
    share of studies with any false finding after Holm's correction."""
    random, outcomes = np.random.default_rng(0), []
    for _ in range(runs):
        drawn = samples(random, people, items, methods, is_within)
        pairs = [inference.difference(*pair) for pair in combinations(drawn, 2)]
        own, between = inference.proportion(drawn[0]).interval, pairs[0].interval
        assert own
        assert between
        naive = np.sqrt(sum(each.values.var() / len(each.values) for each in drawn[:2]))
        corrected = inference.holm([pair.p for pair in pairs])
        outcomes.append(
            [
                own[0] <= ACCURACY <= own[1],
                between[0] <= 0 <= between[1],
                abs(pairs[0].value) <= 1.96 * naive,
                any(p is not None and p < 0.05 for p in corrected),
            ]
        )
    return list(np.mean(outcomes, axis=0).tolist())


def main() -> None:
    header = ["Design", "People", "Items", "Methods", "An accuracy", "A difference"]
    print_row([*header, "Unclustered", "Any false finding"], header=True)
    for people, items, methods, is_within in [
        (25, 20, 5, True),
        (100, 40, 4, True),
        (12, 12, 2, False),
        (60, 20, 3, False),
        (360, 20, 2, False),
    ]:
        shares = (f"{share:.1%}" for share in rates(people, items, methods, is_within, 2000))
        print_row(["within" if is_within else "between", people, items, methods, *shares])


if __name__ == "__main__":
    main()
