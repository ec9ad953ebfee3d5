"""Every figure of one prediction, by the name of its file."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from explainers.core.results import Instance, Outcome, Part
from explainers.evaluation.scores import Scores
from explainers.figures.scores.charts import CURVES
from explainers.figures.scores.measures import AGREEMENTS, title_of
from explainers.figures.scores.tables import agreement_values
from explainers.figures.static import cards
from explainers.figures.static import scores as score_stills
from explainers.figures.static.sheet import Drawing, Format, render

FORMATS: tuple[Format, ...] = ("svg", "png")


class Still(NamedTuple):
    title: str
    draw: Drawing
    letters: str = ""

    def file(self, kind: Format) -> bytes:
        return render(self.draw, kind, self.letters)


def gallery(
    instance: Instance,
    parts: Sequence[Part],
    outcomes: Mapping[str, Outcome],
    scores: Scores | None,
) -> dict[str, Still]:
    stills, letters = {}, str(instance)
    for name, outcome in outcomes.items():
        if not (found := outcome.explanation):
            continue
        conditions = found.rule.conditions if found.rule else ()
        changes = [each.replacements for each in found.counterfactuals]
        own = f"{letters}{found.target}{conditions}{changes}{found.details.get('histograms')}"
        stills[name] = Still(title_of(name), partial(cards.card, instance, outcome), own)
        if parts[0].spans and not (found.rule or found.removal):
            draw = partial(cards.highlighted, str(instance), found)
            stills[f"{name}-text"] = Still(f"{title_of(name)}, as highlighted text", draw, own)
    if not stills:
        return stills
    draw = partial(cards.side_by_side, parts, outcomes)
    stills["side-by-side"] = Still("Side by side", draw, letters)
    return stills | (_of_scores(scores) if scores else {})


def _of_scores(scores: Scores) -> dict[str, Still]:
    stills = {"faithfulness": Still("Faithfulness", partial(score_stills.faithfulness, scores))}
    for which in CURVES:
        draw = partial(score_stills.curves, scores, which)
        stills[which] = Still(f"{which.capitalize()} curves", draw)
    for name, measure in AGREEMENTS.items():
        if agreement_values(scores.agreement, name):
            draw = partial(score_stills.agreement, scores, name)
            stills[f"agreement-{name.replace('_', '-')}"] = Still(
                f"{measure.title} agreement", draw
            )
    return stills
