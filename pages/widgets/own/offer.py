"""Listing a visitor's own data and model beside the catalogue, on the other pages."""

from collections.abc import Sequence

import streamlit as st

from explainers.core.paths import app_folder
from explainers.core.results import InputKind
from explainers.data.catalogue import DATASETS, IMAGE, ROW, Entry
from explainers.data.dataset import Dataset
from explainers.data.files.assembly import OwnDataset
from explainers.models.catalogue import TrainedModel
from pages.widgets import show, url
from pages.widgets.own import session
from pages.widgets.own.session import OWN, UploadSession, UserData

_NOUNS = {"text": "text", "table": ROW, "image": IMAGE}


def entries(kinds: Sequence[InputKind], own: UserData | None) -> dict[str, Entry]:
    """The data sets of these kinds, by their names in the URL. The visitor's own comes first."""
    every = ({OWN: _entry(own.dataset)} if own else {}) | DATASETS
    return {name: entry for name, entry in every.items() if entry.kind in kinds}


def entry_of(dataset: Dataset) -> Entry:
    return _entry(dataset) if isinstance(dataset, OwnDataset) else DATASETS[dataset.name]


def _entry(dataset: Dataset) -> Entry:
    return Entry(dataset.name, _NOUNS[dataset.kind], "Your own data.", lambda: dataset, example=0)


def stop_if_absent() -> None:
    """A link to somebody's upload opens nothing for anybody else."""
    if url.read("dataset") == OWN and session.brought() is None:
        show.notice(
            "This link is to an upload that is no longer available. Uploads are kept for a while, "
            "and only for the browser that sent them."
        )
        row = st.container(horizontal=True)
        row.page_link(
            app_folder() / "pages/your_data.py", label="Load your data", icon=":material/upload:"
        )
        row.button("Show an example", on_click=_open_view, args=[{}])
        st.stop()


def publish(
    upload_session: UploadSession,
    dataset: Dataset | None,
    model: TrainedModel | None,
    name: str | None,
) -> None:
    """Make the other pages open on this data set, or on the catalogue if it is None."""
    before, view = upload_session.user_data, {"dataset": OWN, "model": name or OWN}
    if dataset is None:
        upload_session.user_data, view = None, {}
    elif before is None or (before.dataset, before.model) != (dataset, model):
        upload_session.user_data = UserData(dataset, model)
    session.work_on(upload_session.user_data)
    is_lost = url.read("dataset") == OWN and session.brought() is None
    # Only a change here replaces the view, so that a visit leaves other pages' settings alone.
    if upload_session.user_data is not before or is_lost or view != upload_session.view:
        _open_view(view)
    upload_session.view = view


def _open_view(view: dict[str, str]) -> None:
    url.write(**dict.fromkeys(st.query_params) | view)
