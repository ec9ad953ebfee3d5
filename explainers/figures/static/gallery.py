"""Every figure of one prediction, by the name of its file."""

from collections.abc import Mapping, Sequence

from explainers.core.reasons import Account
from explainers.core.results import Instance, Outcome, Part
from explainers.evaluation.scores import Scores
from explainers.figures.blocks import Caption, Group, HighlightedText, Span
from explainers.figures.describe import cards
from explainers.figures.describe import scores as score_figures
from explainers.figures.describe.strip import strip
from explainers.figures.measures import AGREEMENTS
from explainers.figures.static.figure import EffectCurve, StaticFigure
from explainers.figures.static.sheet import Format
from explainers.figures.why import waterfall_bars, waterfall_heading
from explainers.methods import titles

FORMATS: tuple[Format, ...] = ("svg", "png")


def static_figures(
    instance: Instance,
    parts: Sequence[Part],
    outcomes: Mapping[str, Outcome],
    scores: Scores,
    account: Account,
) -> dict[str, StaticFigure]:
    figures = {}
    if account.answer:
        figures["answer"] = StaticFigure("The answer", tuple(map(_sentence, account.answer)))
    for name, outcome in outcomes.items():
        if not (found := outcome.explanation):
            continue
        card = cards.card(name, found.input_kind, instance, outcome)
        heading = f"{card.title}, for “{found.target}”"
        content = (Caption(card.question), *card.blocks, card.verdict)
        figures[name] = StaticFigure(card.title, content, heading)
        if text := cards.highlighted_text(instance, found):
            title = f"{card.title}, as highlighted text"
            figures[f"{name}-text"] = StaticFigure(title, (text,), heading)
    if not any(outcome.explanation for outcome in outcomes.values()):
        return {}
    if account.differences:
        figures["why-they-differ"] = _differences(account)
    figures["side-by-side"] = StaticFigure("Side by side", (strip(parts, outcomes),))
    figures["faithfulness"] = StaticFigure("Faithfulness", (score_figures.faithfulness(scores),))
    figures |= {which: curves_figure(scores, which) for which in score_figures.CURVES}
    for name, measure in AGREEMENTS.items():
        if score_figures.agreement_matrix(scores.agreement, name):
            matrix = score_figures.agreement(
                scores.agreement, name, scores.unit, scores.top, scores.runs
            )
            title = f"{measure.title} agreement"
            figures[f"agreement-{name.replace('_', '-')}"] = StaticFigure(title, (matrix,))
    return figures


def _sentence(text: str) -> HighlightedText:
    return HighlightedText((Span(str(text)),), is_sentence=True)


def _differences(account: Account) -> StaticFigure:
    names = titles()
    waterfalls = (
        Group((waterfall_bars(each, names),), waterfall_heading(each, names))
        for each in account.waterfalls
    )
    curves = (EffectCurve(each, account.unit) for each in account.curves)
    sentences = map(_sentence, account.differences)
    return StaticFigure("Why they differ", (*sentences, *waterfalls, *curves))


def curves_figure(scores: Scores, which: str) -> StaticFigure:
    return StaticFigure(f"{which.capitalize()} curves", (score_figures.curves(scores, which),))
