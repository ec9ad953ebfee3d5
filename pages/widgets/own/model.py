"""The model's card: one trained here, an upload, or a Hugging Face name."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from explainers.core import limits
from explainers.core.command import command_line
from explainers.core.errors import DownloadError, MismatchError, ModelError
from explainers.core.messages import page_text
from explainers.core.prose import capitalised
from explainers.data.dataset import Dataset
from explainers.data.files.roles import ColumnRoles
from explainers.evaluation.confusion import confusion_of
from explainers.figures import markup, own_data
from explainers.models.catalogue import TrainedModel, why_untrainable
from explainers.project import Project, Source, Upload
from explainers.project.source import HUB_PREFIX, Given
from pages.widgets import show, url, work
from pages.widgets.own.visitor import STARTED, WRITTEN, Visitor

_MOST_MAPPED = 12
_GIVEN = {STARTED: "As given", WRITTEN: "As saved"}
_ORIGINS = {"train": "Train one", "file": "Upload yours", "hub": "Hugging Face"}


def choose_origin(visitor: Visitor) -> None:
    def change(model: str | Upload | None) -> None:
        visitor.change_model(visitor.origin, model)

    origins = {name: title for name, title in _GIVEN.items() if name in visitor.models} | _ORIGINS
    st.segmented_control(
        "Where the model comes from",
        list(origins),
        format_func=origins.__getitem__,
        required=True,
        width="stretch",
        label_visibility="collapsed",
        **url.bound(
            "own:origin",
            visitor.origin,
            lambda new: visitor.change_model(new, visitor.models.get(new)),
        ),
    )
    model = visitor.source.model
    if visitor.origin == STARTED:
        show.remark(f"The app was started with {visitor.source.model_name}.")
    elif visitor.origin == WRITTEN:
        show.remark(str(model))
    elif visitor.origin == "file" and model:
        show.file_row(visitor.source.model_name, "remove-model", lambda: change(None))
    elif visitor.origin == "file":
        show.upload("A skops, XGBoost, LightGBM or ONNX file", "model-file", change)
        st.caption("To save a scikit-learn pipeline:")
        st.code('skops.io.dump(pipeline, "model.skops")')
        st.caption("To save an XGBoost model, or a LightGBM booster as text:")
        st.code('model.save_model("model.json")')
        st.caption("A pickle can run any code, so it loads only from your own terminal:")
        command = command_line("--data", "FILE", "--model", "FILE", "--trust")
        st.code(command, language="sh", wrap_lines=True)
    elif visitor.origin == "hub":
        st.text_input(
            "A classifier of texts or images",
            placeholder="owner/model",
            max_chars=200,
            **url.bound(
                "own:hub",
                str(model or "").removeprefix(HUB_PREFIX),
                lambda name: change(_on_hub(name)),
            ),
        )


def _on_hub(name: str) -> str | None:
    return HUB_PREFIX + name.strip().removeprefix(HUB_PREFIX) if name.strip() else None


def own_project(
    visitor: Visitor, roles: ColumnRoles | None
) -> tuple[Project | None, ColumnRoles | None]:
    """A model is checked as soon as it is given, and tried as soon as there is data.

    The roles are those of the columns for this model, even if it is in doubt.
    """
    if not (visitor.source.has_own_model or visitor.origin in _GIVEN):
        return None, roles
    options = st.container()
    with (
        _offering_to_go_on(visitor, "accept-first"),
        work.progress_bar("Trying the model", may_be_silent=True) as progress,
    ):
        visitor.workspace.loaded(visitor.source, progress)
        if roles and (scalings := visitor.workspace.scalings(visitor.source)):
            _choose_scaling(visitor, scalings, options)
        try:
            return visitor.workspace.open(visitor.source, progress) if roles else None, roles
        except MismatchError as doubt:
            roles = doubt.roles or roles
            raise
    return None, roles


def _choose_scaling(visitor: Visitor, scalings: dict[str, str], place: Any) -> None:
    def store(name: str) -> None:
        visitor.source = replace(visitor.source, pixel_scaling=name or None, accept_mismatch=False)

    titles = {"": "as the labels show"} | scalings
    bound = url.bound("own:scaling", visitor.source.pixel_scaling or "", store)
    place.selectbox("Pixels are scaled", list(titles), format_func=titles.__getitem__, **bound)


@contextmanager
def _offering_to_go_on(visitor: Visitor, key: str) -> Iterator[None]:
    """Show why a model is in doubt or was not fetched, with the button that gets past that."""

    def accept() -> None:
        visitor.source = replace(visitor.source, accept_mismatch=True)

    try:
        yield
    except MismatchError as doubt:
        show.problem(doubt)
        st.button("Explain it anyway", key=key, on_click=accept, width="stretch")
    except DownloadError as error:
        show.problem(error)
        st.button("Try again", key=key, width="stretch")


def trained_project(visitor: Visitor, dataset: Dataset) -> Project | None:
    if why := why_untrainable(dataset):
        show.remark(page_text(why))
        return None
    titles = visitor.workspace.models(visitor.source)
    if visitor.source.model not in titles:
        visitor.source = replace(visitor.source, model=next(iter(titles)), versus=())
        visitor.change_second(*visitor.second)
    bound = url.bound("own:trained", visitor.source.model, partial(visitor.change_model, "train"))
    st.selectbox("Model", list(titles), format_func=titles.__getitem__, **bound)
    with (
        _offering_to_go_on(visitor, "accept-first"),
        work.progress_bar("Preparing the model, this once", may_be_silent=True) as progress,
    ):
        return visitor.workspace.open(visitor.source, progress)
    return None


def with_second(visitor: Visitor, project: Project) -> Project:
    """Draw the second model's controls. The project is without any that cannot be compared."""
    if not visitor.second:
        offer = st.expander("Add a second model", key="add-second", on_change="rerun")
        if offer.open:
            with offer:
                st.caption("Such as last quarter's. The other pages then compare the two.")
                show.upload("Another model for the same data", "second-file", visitor.change_second)
        return project
    working = []
    with st.container(border=True, key="second"):
        st.caption("Compared with")
        for at, model in enumerate(visitor.second):
            rest = [each for each in visitor.second if each != model]
            remove = partial(visitor.change_second, *rest)
            show.file_row(Source(model=model).model_name, f"remove-second-{at}", remove)
            with show.or_why_not(), _offering_to_go_on(visitor, f"accept-second-{at}"):
                _try_second(visitor, project.source, model)
                working.append(model)
    return visitor.workspace.open(replace(project.source, versus=tuple(working)))


def _try_second(visitor: Visitor, source: Source, model: Given) -> None:
    if model == source.model:
        raise ModelError("This is the same as the first model.")
    with work.progress_bar("Trying the model", may_be_silent=True) as progress:
        second = visitor.workspace.versus(source, progress, model)
    assert second
    if remark := second.model.accuracy_remark:
        show.remark(f"{capitalised(remark)}.")
    show.html(own_data.notes("About this model", second.model.notes))
    if second.model.own_classes not in ((), second.model.classes) and not second.source.classes:
        show.remark("To name its classes yourself, upload it as the first model.")


def class_mapping(visitor: Visitor, model: TrainedModel) -> None:
    """Shown where the model's own names for its classes are not the data's, or are in doubt."""
    names, source = list(model.classes), visitor.source
    if model.is_own and model.test_predictions.present is not None:
        _label_names(visitor, names)
        return
    if (
        not model.own_classes
        or (model.own_classes == model.classes and not (source.accept_mismatch or source.classes))
        or set(names) != set(model.dataset.classes)
        or len(names) > _MOST_MAPPED
    ):
        return

    def swap(at: int, new: str) -> None:
        if new not in names:
            # The menu was drawn before the label changed.
            return
        other = names.index(new)
        names[at], names[other] = names[other], names[at]
        visitor.source = replace(visitor.source, classes=tuple(names))

    with st.grid(2, min_column_width=140):
        for at, own in enumerate(model.own_classes):
            bound = url.bound(f"own:class {at}", names[at], partial(swap, at))
            st.selectbox(f"The model's “{show.plain(own)}” is", sorted(names), **bound)


def _label_names(visitor: Visitor, names: list[str]) -> None:
    """No column of the data names a multi-label model's labels, so they are typed."""

    def rename(at: int, typed: str) -> None:
        if (name := typed.strip()) and name not in names:
            visitor.source = replace(visitor.source, classes=(*names[:at], name, *names[at + 1 :]))

    if len(names) <= limits.MAX_CLASSES:
        with st.expander("Name its labels", key="label-names"), st.grid(2, min_column_width=140):
            for at, name in enumerate(names):
                bound = url.bound(f"own:label {at}", name, partial(rename, at))
                st.text_input(f"Output {at + 1}", max_chars=100, **bound)


def performance(model: TrainedModel) -> None:
    confusion, is_own = confusion_of(model), model.is_own
    pieces = [markup.small("The model ran on your data. With no label, it has no accuracy.")]
    caveat = "If it was trained on these rows, these figures are too optimistic."
    if (errors := model.test_errors) is not None:
        truth, quantity = np.array(model.test_labels, dtype=float), str(model.dataset.quantity)
        show.html(own_data.regression_errors(truth, errors))
        chart = own_data.predicted_against_true(quantity, truth, errors)
        show.chart(chart, "Predicted against true values")
        pieces = [markup.small(caveat) if is_own else ""]
    elif confusion and model.accuracy is not None:
        pieces = [
            own_data.performance(model.accuracy_name, model.accuracy, confusion),
            markup.small(caveat) if is_own else "",
        ]
    elif model.dataset.classes:
        pieces = [] if is_own else [markup.small("The model's classes differ from the data's.")]
    show.html(*pieces, own_data.notes("About this model", model.notes))
