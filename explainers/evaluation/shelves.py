"""Finding test instances that are worth explaining."""

import numpy as np

from explainers.models.catalogue import TrainedModel, outputs_on_test

SHELVES = ("all", "wrong", "borderline")

_BORDERLINE_SHARE = 0.1


def shelf_of(model: TrainedModel, shelf: str, search: str = "") -> list[int]:
    """The test instances on a shelf that hold every word of `search`.

    "borderline" is the tenth on which the two best classes are nearest, the nearest first.
    """
    test, outputs = model.dataset.test, outputs_on_test(model)
    indices = np.arange(len(test))
    if shelf == "wrong":
        indices = indices[np.array(model.classes)[outputs.predicted] != np.array(test.labels)]
    elif shelf == "borderline":
        table = outputs.scores if outputs.probabilities is None else outputs.probabilities
        assert table is not None
        second, best = np.sort(table, axis=0)[-2:]
        indices = np.argsort(best - second, kind="stable")[: int(_BORDERLINE_SHARE * len(test)) + 1]
    words = search.casefold().split()
    return [i for i in indices.tolist() if all(w in test.instances[i].casefold() for w in words)]
