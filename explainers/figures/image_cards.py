"""The main figure of each kind of card, for an image."""

from explainers.core.prose import quoted
from explainers.core.results import Explanation
from explainers.figures import bars, images, removal, rules
from explainers.figures.markup import div, legend, small, titled

_MOST_BARS = 5


def weights(image: str, found: Explanation, theory: Explanation | None) -> str:
    alt = "The image, tinted by each superpixel's weight"
    return images.img(images.weights_svg(image, found), alt) + bars.weight_bars(
        found, theory, _MOST_BARS
    )


def rule(image: str, found: Explanation) -> str:
    assert found.rule
    assert found.segments
    kept = images.kept_svg(image, found.segments, found.rule.parts)
    alt = f"The image with only {quoted(found.rule.conditions) or 'nothing'} left visible"
    shown = images.img(kept, alt)
    if ranking := found.details.get("ranking"):
        heat = images.ranking_svg(image, found.segments, ranking, len(found.rule.parts))
        shown = div(
            "images",
            images.img(kept, alt, "Kept"),
            images.img(heat, "The heat map of elimination", "Deepest: eliminated last"),
        )
    return shown + rules.rule_figures(found) + rules.steps(found) + rules.ranking(found)


def saliency(image: str, found: Explanation) -> str:
    assert found.removal
    svg = images.weights_svg(image, found, found.removal.parts)
    key = legend(found.target, "▢ subset", against="against (dashed)")
    return div("block", images.img(svg, "The image, tinted by each superpixel's drop"), key)


def counterfactuals(found: Explanation) -> str:
    shown = (
        div(
            "beside",
            images.img(each.instance, "The image with these superpixels hidden"),
            small(
                f"Hiding {quoted(found.parts[part].label for part in each.parts)} gives "
                f"“{each.label}”; “{found.target}” is at "
                f"{removal.output_text(found, each.prediction)}."
            ),
        )
        for each in found.counterfactuals
    )
    return titled("Counterfactuals", *shown) * bool(found.counterfactuals)
