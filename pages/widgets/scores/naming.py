"""The page's choices as Python code, for the snippet that reproduces it."""

from typing import Any

import streamlit as st

from explainers.models.catalogue import TrainedModel
from pages.widgets import instances, url
from pages.widgets.selection import Selection


def is_stemmed(model: TrainedModel) -> bool:
    can_stem = model.dataset.kind == "text" and model.pipeline is not None
    return can_stem and url.choice("stem", [True], False)


def instance_in_python(selection: Selection[Any]) -> str:
    dataset = selection.model.dataset
    if selection.truth is not None:
        index, split = instances.chosen_index(dataset), "test"
        if index >= len(dataset.test):
            index, split = index - len(dataset.test), "train"
        accessor = ".iloc" if hasattr(dataset.test.instances, "iloc") else ""
        return f"model.dataset.{split}.instances{accessor}[{index}]"
    if dataset.kind == "image":
        return f"Path({st.session_state.get('image name', 'image.png')!r})  # your own file"
    return repr(selection.problem.settings.get("fields", selection.problem.masker.instance))
