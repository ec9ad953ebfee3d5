"""The model's card: one trained here, an upload, or a Hugging Face name."""

from functools import partial
from typing import Any

import streamlit as st

from explainers.core.command import command_line
from explainers.data.dataset import Dataset
from explainers.data.files.roles import ColumnRoles
from explainers.evaluation.confusion import confusion_of
from explainers.figures import markup, own_data, regression
from explainers.models.catalogue import TrainedModel, errors_on_test, models_for
from explainers.models.files.hub_names import read_hub_name
from explainers.models.files.loading import read_upload
from explainers.models.files.validation import OwnModel, attach
from explainers.models.files.versions import load_noting_version
from pages.widgets import show, work
from pages.widgets.own import data
from pages.widgets.own.session import UploadSession

_MOST_MAPPED = 12
_MODEL_SOURCES = {"train": "Train one", "file": "Upload yours", "hub": "Hugging Face"}


def choose_source(session: UploadSession) -> None:
    st.segmented_control(
        "Where the model comes from",
        list(_MODEL_SOURCES),
        format_func=_MODEL_SOURCES.__getitem__,
        required=True,
        width="stretch",
        label_visibility="collapsed",
        **_bind(session, "model_source", session.model_source),
    )
    if session.model_source == "file" and session.model:
        data.file_row(
            session.model, "remove-model", lambda: session.change_model(None, session.hub_name)
        )
    elif session.model_source == "file":
        data.upload("A skops or ONNX file", "model-file", lambda f: session.change_model(f, ""))
        st.caption("To save a scikit-learn pipeline:")
        st.code('skops.io.dump(pipeline, "model.skops")')
        st.caption("A pickle can run any code, so it loads only from your own terminal:")
        command = command_line("--data", "FILE", "--model", "FILE", "--trust")
        st.code(command, language="sh", wrap_lines=True)
    elif session.model_source == "hub":
        st.session_state["own:hub"] = session.hub_name
        st.text_input(
            "A classifier of texts or images",
            placeholder="owner/model",
            max_chars=200,
            key="own:hub",
            on_change=lambda: session.change_model(None, st.session_state["own:hub"].strip()),
        )


def own_model(session: UploadSession, roles: ColumnRoles | None) -> OwnModel | None:
    """A model is checked as soon as it is given, and tried as soon as there is data."""
    file, name = session.model, session.hub_name
    if session.model_source == "file" and file:
        name = file.name
        load = partial(read_upload, file.name, file.content)
    elif session.model_source == "hub" and name:
        load = partial(work.now, "Downloading", partial(read_hub_name, name))
    else:
        return None
    loaded, notes = session.step(
        "loaded", (session.model_source, file, name), lambda: load_noting_version(load)
    )
    if roles is None:
        return None
    return session.step(
        "attached",
        (roles, session.model_source, file, name, session.class_names),
        lambda: work.now(
            "Trying the model",
            lambda p: attach(name, loaded, roles, p, notes, classes=session.class_names),
        ),
    )


def class_mapping(session: UploadSession, model: OwnModel) -> None:
    """Shown where the model's own names for its classes are not the data's."""
    names = list(model.classes)
    if (
        model.own_classes == model.classes
        or set(names) != set(model.dataset.classes)
        or len(names) > _MOST_MAPPED
    ):
        return

    def swap(at: int) -> None:
        other = names.index(st.session_state[f"own:class {at}"])
        names[at], names[other] = names[other], names[at]
        session.class_names = tuple(names)

    with st.grid(2, min_column_width=140):
        for at, own in enumerate(model.own_classes):
            st.session_state[f"own:class {at}"] = names[at]
            st.selectbox(
                f"The model's “{show.plain(own)}” is",
                sorted(names),
                key=f"own:class {at}",
                on_change=swap,
                args=[at],
            )


def choose_trained(session: UploadSession, dataset: Dataset) -> str | None:
    titles = models_for(dataset)
    if len(dataset.classes) < 2 and not dataset.quantity:
        show.remark("Training needs a label with two classes or more. Or bring a trained model.")
        return None
    name = session.trained if session.trained in titles else next(iter(titles))
    bound = _bind(session, "trained", name)
    st.selectbox("Model", list(titles), format_func=titles.__getitem__, **bound)
    return name


def performance(model: TrainedModel) -> None:
    confusion, is_own = confusion_of(model), isinstance(model, OwnModel)
    pieces = [markup.small("The model ran on your data. With no label, it has no accuracy.")]
    caveat = "If it was trained on this data, these figures are too optimistic."
    if (errors := errors_on_test(model)) is not None:
        truth, quantity = model.dataset.test.numbers[: len(errors)], str(model.dataset.quantity)
        show.html(regression.performance(truth, errors))
        chart = regression.predicted_against_true(quantity, truth, errors)
        show.chart(chart, "Predicted against true values")
        pieces = [markup.small(caveat) if is_own else ""]
    elif confusion and model.accuracy is not None:
        pieces = [
            own_data.performance(model.accuracy, confusion),
            markup.small(caveat) if is_own else "",
        ]
    elif model.dataset.classes:
        pieces = [] if is_own else [markup.small("The model's classes differ from the data's.")]
    notes = model.notes if isinstance(model, OwnModel) else ()
    show.html(*pieces, own_data.notes("About this model", notes))


def _bind(session: UploadSession, name: str, value: object) -> dict[str, Any]:
    key = f"own:{name}"
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: setattr(session, name, st.session_state[key])}
