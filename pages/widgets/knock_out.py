"""The instance, large and clickable, beside the prediction that follows it."""

import streamlit as st

from explainers.maskers.text import Text, TextMasker
from pages.widgets import instances, show, url
from pages.widgets.prediction import show_prediction
from pages.widgets.selection import Selection


def text_and_prediction(selection: Selection[TextMasker]) -> None:
    """A click reruns this panel alone, unless it would then wait for a slow model's cards."""
    (_text_panel if selection.problem.model.slow else st.fragment(_text_panel))(selection)


def clickable(
    name: str, n_parts: int, data: dict[str, object], parameter: str = "out"
) -> list[int]:
    """Mount the component whose assets have this name. Returns the parts that are knocked out."""
    written = set((url.read(parameter) or "").split("."))
    out = [position for position in range(n_parts) if str(position) in written]

    def changed() -> None:
        clicked = st.session_state[name].get("out") or {}
        url.write(**{parameter: ".".join(map(str, clicked.get("positions", []))) or None})

    show.component(name, "knock_out")(key=name, data=data | {"out": out}, on_out_change=changed)
    return out


def clickable_text(text: Text, parameter: str = "out") -> list[int]:
    pairs = zip(text.tokens, text.gaps[1:], strict=True)
    pieces = [text.gaps[0], *(piece for pair in pairs for piece in pair)]
    return clickable("words", len(text.tokens), {"pieces": pieces}, parameter)


def _text_panel(selection: Selection[TextMasker]) -> None:
    problem = selection.problem
    text = problem.masker.text
    left, right = st.container(border=True).columns([3, 1], gap="large")

    with left:
        out = clickable_text(text)
        row = st.container(horizontal=True, vertical_alignment="center")
    shortened = text.without(out)
    if out:
        row.button("Put them back", on_click=url.on_click(out=None), size="small")
        if row.button("Explain this shorter text", size="small"):
            url.write(show="own", text=shortened, **dict.fromkeys(instances.TIED_TO_INSTANCE))
            st.rerun()
        row.caption("The cards below still explain the whole text.")
    else:
        row.caption("Click a word to delete it.")

    model = problem.model
    now, before = (
        (model.predict([shortened]), problem.predictions) if out else (problem.predictions, None)
    )
    with right:
        show_prediction(selection, now, before)
