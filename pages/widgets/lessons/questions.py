"""The exhibits on rule models."""

from html import escape

from explainers.core.prose import percent, quoted
from explainers.figures import exhibits
from explainers.figures.markup import div, small, titled
from explainers.lessons import questions, removal
from explainers.methods import methods_for
from pages.widgets import show
from pages.widgets.lessons import controls


def four_methods() -> None:
    rule = controls.choice("rule", "The model says “positive” when", questions.RULES)
    four_answers(rule)


def four_answers(rule: str = questions.RULES[0]) -> None:
    panels = []
    for name, found in questions.answers(rule).items():
        method = methods_for("text")[name]
        if found.rule or found.removal:
            answer = exhibits.chosen_words(questions.BREAD, found)
        else:
            answer = exhibits.weights(found, (-0.3, 1.05), has_errors=False)
        panels.append(exhibits.panel(method.title, small(method.question), answer))
    show.html(div("cards", *panels))


def copies() -> None:
    numbers = range(1, questions.MOST_COPIES + 1)
    n = controls.slider("copies", "Copies of “very”", numbers, 5)
    names = {k: f"{k} × very" for k in numbers}
    shares = {names[k]: questions.precision_of_good(k) for k in numbers}
    anchor = exhibits.chosen_words(questions.tea(n), questions.on_tea("anchors", n))
    show.html(
        titled("The anchor", anchor),
        titled("Precision of “good” alone", exhibits.meters(shares, questions.THRESHOLD, names[n])),
    )


def stand_ins() -> None:
    blank, *others = removal.STAND_INS
    chosen = controls.choice("stand-in", "On the right, a removed word becomes", others)
    show.html(div("cards", *map(_stand_in, (blank, chosen))))


def _stand_in(name: str) -> str:
    found, inside, without = removal.replaced(name)
    assert found.rule
    anchor = quoted(found.rule.conditions) or "Empty"
    return exhibits.panel(
        name,
        div("headline", escape(anchor)),
        small(f"is the anchor, with precision {percent(found.rule.precision)}. Its samples:"),
        *(div("", escape(text)) for text in inside),
        *([small("Samples without it:")] if without else []),
        *(div("", escape(text)) for text in without),
    )
