"""A second model on the instance of the Compare page."""

from typing import Any, NamedTuple

import streamlit as st

from explainers.core.progress import Progress
from explainers.figures.measures import title_of
from explainers.figures.scores import model_comparison
from explainers.project import Project, Source, View
from explainers.project.links import OWN
from pages.widgets import choice, show, url, work
from pages.widgets.selection import Selection


class Second(NamedTuple):
    """`html` is the whole section, for the report."""

    source: Source
    html: str


def second_model(selection: Selection[Any], top: int) -> Second | None:
    project, view, workspace = selection.project, selection.view, choice.workspace()
    titles, own = project.other_models, workspace.own
    if own and own.has_own_model and not project.source.has_own_model:
        titles = {OWN: own.model_name} | titles
    if not titles:
        return None
    caption = "Does another model decide this for the same reasons?"
    with st.card("Two models", caption=caption, key="versus"):
        name = url.choice("versus", list(titles), "")
        st.selectbox(
            "Compare with",
            ["", *titles],
            format_func=lambda option: titles.get(option, "Choose a second model"),
            label_visibility="collapsed",
            width=320,
            **url.bind("versus", name, ""),
        )
        if not name:
            return None
        with show.or_why_not():
            with work.progress_bar("Running the second model", may_be_silent=True) as progress:
                if own and name == OWN:
                    other = workspace.open(own, progress)
                else:
                    other = project.with_other_model(name, progress)
                first = _side(project, view, progress)
                second = _side(other, view, progress)
            overview = model_comparison.overview(first, second, top)
            show.html(overview)
            _cards([first, second])
            every = (model_comparison.both_cards([first, second], each) for each in view.methods)
            return Second(other.source, overview + "".join(every))
    return None


def _side(project: Project, view: View, progress: Progress) -> model_comparison.Side:
    outcomes = project.outcomes(view, progress)
    return model_comparison.Side(project.title, project.problem(view), outcomes)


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
