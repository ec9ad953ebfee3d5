"""An image with an explanation laid over its superpixels."""

import numpy as np

from explainers.core.diagnostics import RuleDiagnostics
from explainers.core.prose import quoted
from explainers.core.results import Explanation
from explainers.figures.blocks import NOTABLE_STRENGTH, Overlay, Segments, Tint
from explainers.figures.chart import FOR, hue
from explainers.figures.describe.weights import strengths

_MOST_NUMBERS = 12
_MOST_NUMBERS_OF_A_RULE = 20
_DEEPEST_TINT = 0.8


def by_weight(image: str, found: Explanation, caption: str = "", largest: float = 0.0) -> Overlay:
    """Superpixels tinted by their weights. Those against the class are dashed too.

    The deepest tint is that of the largest weight, or of `largest` if that is more.
    """
    assert found.attribution
    shares = strengths(found.attribution.values, largest)
    order = sorted(range(len(shares)), key=lambda part: -abs(shares[part]))
    notable = [part for part in order if abs(shares[part]) > NOTABLE_STRENGTH]
    name, subset = ("drop", found.removal.parts) if found.removal else ("weight", ())
    return Overlay(
        image,
        f"The image, tinted by each superpixel's {name}",
        caption,
        found.segments,
        tints=tuple(
            Tint(p, hue(share), _DEEPEST_TINT * abs(share)) for p, share in enumerate(shares)
        ),
        dashed=tuple(part for part in notable if shares[part] < 0),
        outlined=subset,
        numbered=tuple(dict.fromkeys([*subset, *notable]))[:_MOST_NUMBERS],
        is_grey=True,
    )


def by_rule(image: str, found: Explanation, caption: str = "") -> Overlay:
    """The rule's superpixels as they are, and the others greyed out."""
    assert found.rule
    kept = found.rule.parts
    return Overlay(
        image,
        f"The image with only {quoted(found.rule.conditions) or 'nothing'} left visible",
        caption,
        found.segments,
        tints=tuple(Tint(p, "#777777", 0.85) for p in range(len(found.parts)) if p not in kept),
        outlined=kept,
        numbered=kept[:_MOST_NUMBERS_OF_A_RULE],
    )


def by_elimination(image: str, found: Explanation) -> Overlay:
    """The later MAIRE eliminated a superpixel, the deeper its tint. The rule's own stand out."""
    assert found.rule
    ranking = RuleDiagnostics.of(found).ranking
    depths = _DEEPEST_TINT * np.linspace(1, 0, len(ranking)) ** 2
    depths[len(found.rule.parts) :] *= 0.55
    return Overlay(
        image,
        "The image, tinted by the order of elimination",
        "Bluest: eliminated last",
        found.segments,
        tints=tuple(Tint(part, FOR, depth) for part, depth in zip(ranking, depths, strict=True)),
        numbered=tuple(ranking[:5]),
        is_grey=True,
    )


def numbered(image: str, segments: Segments | None, alt: str, caption: str = "") -> Overlay:
    parts = range(np.max(segments) + 1 if segments else 0)
    return Overlay(image, alt, caption, segments, numbered=tuple(parts))
