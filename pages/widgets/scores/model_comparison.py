"""A second model on the instance of the Compare page."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import streamlit as st

from explainers.api import runner
from explainers.api.problems import with_problem
from explainers.api.runner import Given
from explainers.core.prose import amount, percent
from explainers.core.results import Explanation, Outcome
from explainers.evaluation.knockouts import part_index
from explainers.evaluation.model_comparison import contrasts
from explainers.figures.measures import title_of
from explainers.figures.scores import model_comparison
from explainers.game.problem import Problem
from explainers.models.catalogue import TrainedModel, embeddings, models_for
from explainers.models.catalogue.pretrained import ALIASES
from pages.widgets import show, url, work
from pages.widgets.own import session
from pages.widgets.own.session import OWN
from pages.widgets.scores import naming
from pages.widgets.selection import Selection


class Second(NamedTuple):
    """`html` is the whole section, for the report."""

    model: TrainedModel
    html: str


def second_model(
    selection: Selection[Any], outcomes: Mapping[str, Outcome], given: Mapping[str, Given], top: int
) -> Second | None:
    titles = models_for(selection.model.dataset)
    own = brought.model if (brought := session.in_view()) else None
    if own and own.name != selection.model.name:
        titles = {OWN: titles.pop(own.name, own.name)} | titles
    others = [name for name in titles if name != selection.model.name]
    if not others:
        return None
    caption = "Does another model decide this for the same reasons?"
    with st.card("Two models", caption=caption, key="versus"):
        name = url.choice("versus", others, "")
        st.selectbox(
            "Compare with",
            ["", *others],
            format_func=lambda option: titles.get(option, "Choose a second model"),
            label_visibility="collapsed",
            width=320,
            **url.bind("versus", name, ""),
        )
        if not name:
            return None
        with show.or_why_not():
            model = (
                own
                if own and name == OWN
                else work.model(
                    selection.model.dataset,
                    name,
                    stem=naming.is_stemmed(selection.model)
                    and name not in (*ALIASES, embeddings.NAME),
                )
            )
            first = _side(
                titles.get(selection.model.name, "Your model"), selection.problem, outcomes
            )
            sides = [first, _explain(selection, model, titles[name], given)]
            units = part_index(selection.problem.masker)
            found = contrasts(units, _answers(sides[0]), _answers(sides[1]), top)
            overview = model_comparison.overview(sides, found, units.unit)
            show.html(overview)
            _cards(sides)
            every = "".join(model_comparison.both_cards(sides, method) for method in outcomes)
            return Second(model, overview + every)
    return None


def _explain(
    selection: Selection[Any], model: TrainedModel, title: str, given: Mapping[str, Given]
) -> model_comparison.Side:
    target = url.choice("class", selection.model.classes, "") or None

    def explain(problem: Problem[Any]) -> model_comparison.Side:
        def outcome(name: str) -> Outcome:
            return work.result(
                (selection.key, "versus", model.name, target, name, given[name], selection.seed),
                f"{title_of(name)} on the second model",
                lambda p: dict(runner.run(problem, {name: given[name]}, selection.seed, p))[name],
            )

        return _side(title, problem, {name: outcome(name) for name in given})

    return with_problem(
        explain, model, selection.instance, None, target, selection.problem.settings
    )


def _side(
    title: str, problem: Problem[Any], outcomes: Mapping[str, Outcome]
) -> model_comparison.Side:
    output = problem.prediction()
    said = percent(output) if "probability" in problem.output.scales else f"score {amount(output)}"
    headline = f"{problem.output.target} · {amount(output) if problem.output.tolerance else said}"
    if not problem.output.is_predicted:
        headline = f"Predicts {problem.output.label(problem.output.predicted)}; {headline}"
    return model_comparison.Side(title, headline, problem.masker.instance, outcomes)


def _answers(side: model_comparison.Side) -> dict[str, Explanation]:
    return {name: each.explanation for name, each in side.outcomes.items() if each.explanation}


@st.fragment
def _cards(sides: list[model_comparison.Side]) -> None:
    methods = list(sides[0].outcomes)
    method = url.choice("versus.method", methods, methods[0])
    st.segmented_control(
        "The method to show for both",
        methods,
        format_func=title_of,
        required=True,
        label_visibility="collapsed",
        **url.bind("versus.method", method, methods[0]),
    )
    show.html(model_comparison.both_cards(sides, method))
