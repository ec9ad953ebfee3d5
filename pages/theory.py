"""Theory: what each method should do, against what it does."""

import streamlit as st

from explainers.core.results import ONE
from explainers.data.catalogue import DEFAULT_DATASET
from explainers.figures.markup import marked_text
from explainers.methods import methods_for, titles
from pages.widgets import instances, selection, settings, show, url
from pages.widgets.theory import anchors, fred, lime, maire

ON_TEXT = {"lime": lime.panel, "anchors": anchors.panel, "fred": fred.panel}

url.enter("theory")
show.styles()
name = url.choice("method", [*ON_TEXT, "maire"], "lime")
row = st.container(horizontal=True, vertical_alignment="center")
row.segmented_control(
    "Method",
    [*ON_TEXT, "maire"],
    format_func=titles().__getitem__,
    required=True,
    size="large",
    label_visibility="collapsed",
    **url.bind("method", name, "lime"),
)
if name == "maire":
    maire.panel()
    st.stop()

chosen = selection.choose()
problem = chosen.problem
if problem.masker.kind != "text":
    kind = ONE[problem.masker.kind]
    show.notice(
        f"This theory of {titles()[name]} is about texts. On Compare, {kind}'s cards "
        "have their own."
    )
    forget = dict.fromkeys(("index", "class", *instances.TIED_TO_INSTANCE))
    st.button("Use a film review", on_click=url.on_click(dataset=DEFAULT_DATASET, **forget))
    st.stop()
if problem.model.slow:
    show.notice("These plots repeat each method many times, which is too much for a slow model.")
    st.button("Use logistic regression", on_click=url.on_click(model="logistic"))
    st.stop()
with st.container(border=True, gap="xsmall"):
    show.html(marked_text(problem.masker.instance, (), {}))
    show.remark(f"Explaining the class “{problem.output.target}”.")

method = methods_for("text")[name]
given = settings.popover(method, chosen.problem, row)
row.caption(settings.summary(method, given))
ON_TEXT[name](chosen, given)
