"""The main figure of each kind of card, for a picture."""

from explainers.core.prose import quoted
from explainers.core.results import Explanation
from explainers.figures import bars, pictures, removal, rules
from explainers.figures.markup import div, legend, small, titled

_MOST_BARS = 5


def weights(picture: str, found: Explanation, theory: Explanation | None) -> str:
    alt = "The picture, tinted by each superpixel's weight"
    return pictures.image(pictures.weights_svg(picture, found), alt) + bars.weight_bars(
        found, theory, _MOST_BARS
    )


def rule(picture: str, found: Explanation) -> str:
    assert found.rule
    assert found.segments
    kept = pictures.kept_svg(picture, found.segments, found.rule.parts)
    alt = f"The picture with only {quoted(found.rule.conditions) or 'nothing'} left visible"
    shown = pictures.image(kept, alt)
    if ranking := found.details.get("ranking"):
        heat = pictures.ranking_svg(picture, found.segments, ranking, len(found.rule.parts))
        shown = div(
            "pictures",
            pictures.image(kept, alt, "Kept"),
            pictures.image(heat, "The heat map of elimination", "Deepest: eliminated last"),
        )
    return shown + rules.rule_figures(found) + rules.steps(found) + rules.ranking(found)


def saliency(picture: str, found: Explanation) -> str:
    assert found.removal
    svg = pictures.weights_svg(picture, found, found.removal.parts)
    key = legend(found.target, "▢ subset", against="against (dashed)")
    return div("block", pictures.image(svg, "The picture, tinted by each superpixel's drop"), key)


def counterfactuals(found: Explanation) -> str:
    shown = (
        div(
            "beside",
            pictures.image(each.instance, "The picture with these superpixels hidden"),
            small(
                f"Hiding {quoted(found.parts[part].label for part in each.parts)} gives "
                f"“{each.label}”; “{found.target}” is at "
                f"{removal.output_text(found, each.prediction)}."
            ),
        )
        for each in found.counterfactuals
    )
    return titled("Counterfactuals", *shown) * bool(found.counterfactuals)
