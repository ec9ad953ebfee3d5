"""The model's card: one trained here, an upload, or a Hugging Face name."""

from functools import partial
from typing import Any

import streamlit as st

from explainers.data.dataset import Dataset
from explainers.data.files.plan import Plan
from explainers.evaluation.confusion import confusion_of
from explainers.figures import markup, own_data
from explainers.models.catalogue import TrainedModel, models_for
from explainers.models.files.arrival import OwnModel, adopt
from explainers.models.files.hub_names import read_hub_name
from explainers.models.files.loading import read_upload
from explainers.models.files.versions import load_noting_version
from pages.widgets import show, work
from pages.widgets.own import data
from pages.widgets.own.desk import Desk

_WAYS = {"train": "Train one", "file": "Upload yours", "hub": "Hugging Face"}


def choose_source(desk: Desk) -> None:
    st.segmented_control(
        "Where the model comes from",
        list(_WAYS),
        format_func=_WAYS.__getitem__,
        required=True,
        width="stretch",
        label_visibility="collapsed",
        **_bind(desk, "how", desk.how),
    )
    if desk.how == "file" and desk.model:
        data.file_row(desk.model, "remove-model", lambda: desk.change_model(None, desk.hub_name))
    elif desk.how == "file":
        data.upload("A skops or ONNX file", "model-file", lambda f: desk.change_model(f, ""))
        st.caption("To save a scikit-learn pipeline:")
        st.code('skops.io.dump(pipeline, "model.skops")')
        st.caption("A pickle can run any code, so it loads only from your own terminal:")
        st.code("sidelight --data FILE --model FILE --trust", language="sh", wrap_lines=True)
    elif desk.how == "hub":
        st.session_state["own:hub"] = desk.hub_name
        st.text_input(
            "A classifier of texts or pictures",
            placeholder="owner/model",
            max_chars=200,
            key="own:hub",
            on_change=lambda: desk.change_model(None, st.session_state["own:hub"].strip()),
        )


def own_model(desk: Desk, plan: Plan | None) -> OwnModel | None:
    """A model is checked as soon as it is given, and tried as soon as there is data."""
    file, name = desk.model, desk.hub_name
    if desk.how == "file" and file:
        name = file.name
        load = partial(read_upload, file.name, file.content)
    elif desk.how == "hub" and name:
        load = partial(work.now, "Downloading", partial(read_hub_name, name))
    else:
        return None
    loaded, notes = desk.step("loaded", (desk.how, file, name), lambda: load_noting_version(load))
    if plan is None:
        return None
    return desk.step(
        "adopted",
        (plan, desk.how, file, name),
        lambda: work.now("Trying the model", lambda p: adopt(name, loaded, plan, p, notes)),
    )


def choose_trained(desk: Desk, dataset: Dataset) -> str | None:
    titles = models_for(dataset)
    if len(dataset.classes) < 2:
        show.remark("Training needs a label with two classes or more. Or bring a trained model.")
        return None
    name = desk.trained if desk.trained in titles else next(iter(titles))
    bound = _bind(desk, "trained", name)
    st.selectbox("Model", list(titles), format_func=titles.__getitem__, **bound)
    return name


def performance(model: TrainedModel) -> None:
    confusion, is_own = confusion_of(model), isinstance(model, OwnModel)
    pieces = [markup.small("The model ran on your data. With no label, it has no accuracy.")]
    if confusion and model.accuracy is not None:
        caveat = "If it was trained on this data, the accuracy flatters it."
        pieces = [own_data.performance(model.accuracy, confusion), markup.small(caveat) * is_own]
    elif model.dataset.classes:
        pieces = [markup.small("The model's classes are not the data's.")] * (not is_own)
    notes = model.notes if isinstance(model, OwnModel) else ()
    show.html(*pieces, own_data.notes("About this model", notes))


def _bind(desk: Desk, name: str, value: object) -> dict[str, Any]:
    key = f"own:{name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: setattr(desk, name, st.session_state[key])}
