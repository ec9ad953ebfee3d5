"""The lesson on what stands in for a removed part."""

from dataclasses import dataclass

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.arrays import Masks
from explainers.core.prose import amount, percent
from explainers.core.results import Explanation
from explainers.experiments.sweeps import weights_of
from explainers.game.game import Game
from explainers.game.samplers import anchors_masker
from explainers.lessons.once import once
from explainers.maskers.sampling import bernoulli_masks, row_draws
from explainers.models.catalogue import TrainedModel, load_model

SOUP = "the soup is good"
_PRAISE = ("good", "great", "excellent", "wonderful", "delicious")
_BLAME = ("bad", "awful", "terrible", "horrible", "bland")
_LIKES_PRAISE = " or ".join(_PRAISE)
STAND_INS = {
    "A blank": None,
    "An adjective from fan mail": _PRAISE,
    "An adjective from mixed reviews": _PRAISE + _BLAME,
}

_SQUARE = 3


@dataclass(frozen=True)
class Filled:
    """LIME on the image, and the image with the shape hidden, with the output for that."""

    image: str
    found: Explanation
    shape_weight: float
    hidden: str
    output: float


@once
def shapes_model(name: str) -> TrainedModel:
    return load_model("shapes", name)


@once
def filled(fill: str) -> Filled:
    model = shapes_model("honest")
    pixels = model.dataset.test.instances[_SQUARE]
    problem = make_problem(model, pixels, settings={"fill": fill})
    masker, found = problem.masker.positional, runner.explain(problem, "lime", {})
    is_coloured = np.ptp(pixels, axis=2) > 40
    is_shape = np.array(
        [is_coloured[masker.labels == part].mean() > 0.5 for part in range(masker.size)]
    )
    return Filled(
        str(problem.masker.instance),
        found,
        float(weights_of(found)[is_shape].sum()),
        masker.stored(masker.render(~is_shape[None])[0]),
        float(Game(problem).evaluate(~is_shape[None], masker).probability[0]),
    )


@once
def replaced(stand_in: str) -> tuple[Explanation, list[str], list[str]]:
    """The anchor, a few samples that keep it, and a few in which only it is replaced."""
    adjectives = STAND_INS[stand_in]
    corpus = adjectives and [f"the soup is {word}" for word in adjectives]
    problem, sampler = make_problem(_LIKES_PRAISE, SOUP, corpus), "pos" if adjectives else "mask"
    found = runner.explain(problem, "anchors", {"sampler": sampler})
    assert found.rule
    masker = anchors_masker(problem.masker, sampler)
    is_anchor = np.isin(np.arange(masker.size), found.rule.parts)

    def texts(masks: Masks) -> list[str]:
        return list(dict.fromkeys(masker.render(masks, row_draws(0, "examples", len(masks)))))[:3]

    inside = texts(bernoulli_masks(0, "examples", 30, masker.size) | is_anchor)
    return found, inside, texts(np.tile(~is_anchor, (30, 1))) if is_anchor.any() else []


@once
def facts() -> dict[str, str]:
    fills = ("grey", "mean", "blur")
    weights = {fill: amount(filled(fill).shape_weight, signed=True) for fill in fills}
    return weights | {f"output_{fill}": percent(filled(fill).output) for fill in fills}
