"""The study file as a form."""

from typing import Any

import pandas as pd
import streamlit as st

from explainers.core.results import InputKind
from explainers.core.settings import describe
from explainers.data.catalogue import DATASETS, load_dataset
from explainers.methods import methods_for, titles
from explainers.models.catalogue import MODELS, models_for
from explainers.models.neural.loading import is_installed
from explainers.study.design import CONTROLS, ENDINGS
from explainers.study.evidence import SIZE_SETTINGS
from pages.widgets import show
from pages.widgets.study.fields import Draft
from pages.widgets.study.questionnaire import questions

_OWN = ""
_ASSIGNMENTS = {"between": "Between subjects", "within": "Within subjects"}


def show_form(draft: Draft) -> None:
    with st.grid(3, min_column_width=330):
        with st.card("Data and model", caption="What is explained."):
            kind = _source(draft)
        with st.card("Conditions", caption="Participants never see these names."):
            _conditions(draft, kind)
        with st.card("Items", caption="Balanced by predicted class and by correctness."):
            _items(draft, kind)
    with st.card("Texts", caption="In Markdown. Add who you are and how to reach you."):
        with st.grid(2, min_column_width=330):
            draft.edit(st.text_input, "Title", "title")
            draft.edit(st.text_input, "Question asked in each trial", "texts.question")
        with st.grid(3, min_column_width=280):
            for name in ("consent", "instructions", "debrief"):
                draft.edit(st.text_area, name.capitalize(), f"texts.{name}", height=260)
    with st.card("Questionnaire", caption="Asked before the task or after it."):
        questions(draft)
    with st.grid(2, min_column_width=330):
        with st.card("Completion codes", caption="Shown once the answers are saved."):
            for ending in ENDINGS:
                left, right = st.columns([2, 3])
                label = ending.replace("_", " ").capitalize()
                draft.edit(left.text_input, label, f"codes.{ending}")
                draft.edit(right.text_input, "Link, if any", f"links.{ending}")
        with st.card(
            "Hosting", caption="Can be changed at any time. Restart the server afterwards."
        ):
            _hosting(draft)


def _source(draft: Draft) -> InputKind | None:
    """Edit the data and the model. Returns the kind of input, or None for a user's file."""
    saved = draft["source.dataset"]
    named = {name: entry.title for name, entry in DATASETS.items()} | {_OWN: "My own file"}
    draft.choose("Data set", "source.dataset", list(named), format_func=named.get)
    name, kind = draft["source.dataset"], None
    if name == _OWN:
        draft["source.model"] = draft["source.model"] if saved == _OWN else ""
        draft.edit(
            st.text_input, "Data file (full path, or relative to the study file)", "source.data"
        )
        reading = draft["source.reading"]
        label = st.text_input("Label column", reading.get("label"), **draft.options("label"))
        reading.update({"label": label} if label else {})
        draft.edit(st.text_input, "Model name or file", "source.model")
    else:
        draft["source.data"], draft["source.reading"], kind = "", {}, DATASETS[name].kind
        models = dict(MODELS[kind])
        with show.or_why_not():
            models = models_for(load_dataset(name))
        if name == saved and draft["source.model"] not in models:
            models[draft["source.model"]] = draft["source.model"] or "The default"
        draft.choose("Model", "source.model", list(models), name, format_func=models.get)
    if name != saved:
        draft["texts.classes"], draft["source.stem"] = {}, False
    rows = pd.DataFrame(draft["texts.classes"].items(), columns=["Class", "Shown as"], dtype=str)
    edited = st.data_editor(
        rows, num_rows="dynamic", hide_index=True, **draft.options("texts.classes", name)
    )
    draft["texts.classes"] = dict(edited.dropna().to_numpy().tolist())
    return kind


def _conditions(draft: Draft, kind: InputKind | None) -> None:
    names = methods_for(kind, on_request=True) if kind else titles()
    offered = [n for n in names if n != "l2x" or is_installed() or n in draft["conditions.methods"]]
    draft.pick("Methods", "conditions.methods", {n: titles()[n] for n in offered}, kind or "")
    draft.pick("Controls", "conditions.controls", CONTROLS)
    draft.choose(
        "Assignment", "conditions.assignment", list(_ASSIGNMENTS), format_func=_ASSIGNMENTS.get
    )
    row = st.container(horizontal=True, vertical_alignment="bottom")
    draft.edit(
        row.number_input, "Maximum parts shown", "conditions.size", min_value=1, max_value=100
    )
    given = {
        name: draft["conditions.settings"].get(name, {}) for name in draft["conditions.methods"]
    }
    if kind and given:
        with row.popover("Settings"):
            for name, tab in zip(given, st.tabs([titles()[name] for name in given]), strict=True):
                with tab:
                    given[name] = _settings(draft, name, kind, given[name])
    draft["conditions.settings"] = {name: own for name, own in given.items() if own}


def _settings(draft: Draft, method: str, kind: InputKind, saved: dict[str, Any]) -> dict[str, Any]:
    chosen = {}
    for name, setting in describe(methods_for(kind, on_request=True)[method].settings).items():
        if name in SIZE_SETTINGS and name not in saved:
            continue
        values = list(dict.fromkeys([None, *setting.options, saved.get(name)]))
        chosen[name] = st.selectbox(
            setting.label,
            values,
            values.index(saved.get(name)),
            format_func=lambda value: "default" if value is None else str(value),
            help=setting.help,
            **draft.options(f"{method}.{name}", kind),
        )
    return {name: value for name, value in chosen.items() if value is not None}


def _items(draft: Draft, kind: InputKind | None) -> None:
    numbers = {"items.trials": "Trials", "items.practice": "Practice trials"}
    numbers |= {"attention_checks": "Attention checks", "seed": "Seed"}
    if draft["protocol"] == "forward-simulation":
        numbers["items.examples"] = "Examples to learn from"
    if kind in ("text", None):
        numbers["items.max_words"] = "Word limit (0 for none)"
    with st.grid(2, min_column_width=120):
        for key, label in numbers.items():
            draft.edit(st.number_input, label, key, min_value=0)
    label = "Share of items that the model gets wrong"
    draft.edit(st.slider, label, "items.wrong_share", min_value=0.0, max_value=1.0, step=0.05)


def _hosting(draft: Draft) -> None:
    draft.edit(st.toggle, "Open to new participants", "hosting.open")
    draft.edit(st.toggle, "Require a participant id in the link", "hosting.require_id")
    draft.edit(st.number_input, "Participant limit (0 for none)", "hosting.places", min_value=0)
    label = "Minutes of inactivity before a place is freed"
    draft["hosting.abandon_minutes"] = float(draft["hosting.abandon_minutes"])
    draft.edit(st.number_input, label, "hosting.abandon_minutes", step=5.0, format="%g")
