"""A forward simulation for one student: predict a quirky model, before and after explanations.

The sentences and their tone are model-written and model-labelled.
"""

import math
from collections.abc import Sequence

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.prose import percent
from explainers.core.results import Explanation
from explainers.lessons.once import once

_QUIRKY = "weights: terrace 3, waiter -3, lovely 1, great 1, awful -1, cold -1"

EXAMPLES = (
    "Great wine on the terrace",
    "The waiter brought awful coffee",
    "Cold fish on the terrace on Sunday",
    "A lovely waiter and a long menu",
)
# In each round, half go against their tone, and half are positive to the model.
ROUNDS = {
    "before": (
        "Lovely bread, said the waiter",
        "The fish was great",
        "An awful view from the terrace",
        "The coffee was cold",
        "A lovely evening on the terrace",
        "Our waiter was great",
        "The waiter was awful on Sunday",
        "The terrace was cold",
    ),
    "after": (
        "Awful music on the terrace",
        "The wine was lovely",
        "A great waiter served us",
        "The waiter left the soup cold",
        "Cold chips on a busy terrace",
        "The menu was awful",
        "The waiter had a lovely smile",
        "A great lunch on the terrace",
    ),
}


@once
def is_positive(text: str) -> bool:
    return make_problem(_QUIRKY, text).output.predicted == 1


@once
def explained(text: str) -> Explanation:
    """Always for the positive class, so that a colour means the same in every example."""
    return runner.explain(make_problem(_QUIRKY, text, target=1), "lime", {"scale": "score"})


def score(name: str, guesses: Sequence[bool | None]) -> int:
    return sum(
        guess == is_positive(text) for text, guess in zip(ROUNDS[name], guesses, strict=True)
    )


def chance_of_gain(gain: int) -> float:
    """That someone who tosses a coin in both rounds improves by at least this much."""
    n = len(ROUNDS["before"])
    return sum(math.comb(2 * n, k) for k in range(max(0, n + gain), 2 * n + 1)) / (1 << 2 * n)


def facts() -> dict[str, str]:
    return {"items": str(len(ROUNDS["before"])), "luck": percent(chance_of_gain(2))}
