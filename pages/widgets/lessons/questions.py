"""The exhibits on rule models."""

from html import escape

from explainers.core.prose import count, percent, quoted
from explainers.figures import exhibits
from explainers.figures.markup import div, small, titled
from explainers.lessons import questions, removal
from explainers.methods import methods_for
from pages.widgets import show
from pages.widgets.lessons import controls


def four_methods() -> None:
    rule = controls.choice("rule", "The model says “positive” when", questions.RULES)
    panels = []
    for name, found in questions.answers(rule).items():
        method = methods_for("text")[name]
        if found.rule or found.removal:
            answer = exhibits.chosen_words(questions.BREAD, found)
        else:
            answer = exhibits.weights(found, (-0.05, 0.9), has_errors=False)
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
    chosen = controls.choice("stand-in", "A removed word becomes", list(removal.STAND_INS))
    found, texts = removal.replaced(chosen)
    assert found.rule
    words = found.rule.conditions
    summary = f"{count(len(words), 'word')}, {quoted(words)}" if words else "Empty: no word needed"
    show.html(
        titled("Samples without “good”", *(div("", escape(text)) for text in texts)),
        titled(
            "The anchor",
            exhibits.chosen_words(removal.SOUP, found),
            small(f"{summary}. Precision {percent(found.rule.precision)}."),
        ),
    )
