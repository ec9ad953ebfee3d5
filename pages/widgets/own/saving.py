"""Saving what is on Your data as a project, and the list of those that are kept here."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePath

import streamlit as st

from explainers.core.errors import ExplainError
from explainers.core.paths import app_folder
from explainers.core.prose import exactly, joined
from explainers.data.files.reading import PROJECT_ENDING
from explainers.project import Project, Source, links, saved
from explainers.project.links import OWN
from explainers.project.shelf import LONGEST_NAME, SHELF, Kept, tidy_name
from explainers.project.source import SavedData
from pages.widgets import show, url, work
from pages.widgets.own.visitor import Visitor, is_owner, kept_projects

_TEMPORARY = "It is gone when the app stops, or after two hours without use."
_FAILED, _NAME = "own:failed", "own:project name"


def status(visitor: Visitor, project: Project | None) -> None:
    """Say whether the work would outlast the app, and offer to save it."""
    if visitor.uses_started_files and not is_owner():
        # A visitor may look at the host's data, and must not be handed the files.
        if visitor.source.data:
            st.caption("Your corrections hold for you alone, and only until the app stops.")
        return
    project = project and _as_in_view(visitor, project)
    source = project.source if project else visitor.source
    if not source.data:
        return
    row = st.container(horizontal=True, vertical_alignment="center", border=True, key="saving")
    if name := _kept_as(source):
        said = f":material/check_circle: **Saved on this computer** as {show.plain(name)}."
    elif isinstance(source.data, SavedData) and not source.saved_as:
        said = f":material/edit: **Your changes to {show.plain(source.data.title)} are not saved.**"
    elif visitor.uses_started_files:
        said = ":material/schedule: **What you change here is temporary.** It ends with the app."
    else:
        said = f":material/schedule: **This upload is temporary.** {_TEMPORARY}"
    row.markdown(said, width="stretch")
    menu = row.popover(
        "Save project",
        icon=":material/save:",
        key="save-project",
        on_change="rerun",
        disabled=not project,
        help=None if project else "A project needs data and a model that work together.",
    )
    if project and menu.open:
        with menu, st.container(width=380), show.or_why_not():
            _offer(visitor, project)


def _as_in_view(visitor: Visitor, project: Project) -> Project:
    """With the threshold or the tolerance that was chosen for this model on another page."""
    query, own = url.parameters(), project.source
    if query.get("dataset") != OWN or query.get("project") not in (None, own.saved_as):
        return project
    in_view = links.source_from(query, own)
    if in_view.bare() != own.bare():
        return project
    return links.opened(visitor.workspace, replace(in_view, groups=own.groups))


def _kept_as(source: Source) -> str | None:
    kept = kept_projects().get(source.saved_as or "")
    is_that = kept and isinstance(source.data, SavedData) and source.data.file == str(kept.path)
    return source.saved_as if is_that else None


def _offer(visitor: Visitor, project: Project) -> None:
    source = project.source
    with work.progress_bar("Packing the project", may_be_silent=True) as progress:
        content = project.stored(saved.written, visitor.workspace, source, progress=progress)
    show.remark(f"One file of {_size(len(content))} with {_contents(project)}.")
    data = source.data
    usual = data.title if isinstance(data, SavedData) else PurePath(source.data_name).stem
    name = tidy_name(st.text_input("Name", tidy_name(usual), LONGEST_NAME, key=f"{_NAME} {usual}"))
    row = st.container(horizontal=True)
    if is_owner():
        taken = SHELF.taken(name)
        row.button(
            f"Replace {show.plain(taken.name)}" if taken else "Keep on this computer",
            key="keep-project",
            type="primary",
            on_click=_reporting(partial(_keep, visitor, f"{_NAME} {usual}", content, taken)),
        )
    show.download(row, "Download", f"{name}{PROJECT_ENDING}", lambda: content)
    st.caption("The file holds all your data. Upload it here to go on where you left off.")


def _contents(project: Project) -> str:
    source = project.source
    models = [project.title if not source.has_own_model else source.model_name]
    models += [source.choosing(each).model_name for each in source.versus]
    parts = [source.data_name, "your corrections", *models]
    parts += ["the class mapping"] if source.classes else []
    parts += ["the pixel scaling"] if source.pixel_scaling else []
    parts += ["the groups"] if source.groups else []
    for title, name in (("threshold", "decision_threshold"), ("tolerance", "tolerance")):
        value = project.output_settings.get(name)
        parts += [] if value is None else [f"the {title} {exactly(value)}"]
    return joined(parts)


def _keep(visitor: Visitor, field: str, content: bytes, agreed: Kept | None) -> None:
    """The name may have been typed after the button was drawn, which then did not say Replace."""
    name = st.session_state[field]
    if SHELF.taken(name) not in (None, agreed):
        return
    visitor.open_saved(SHELF.source(SHELF.keep(name, content)))
    # It is the same project, so the other pages keep their view.
    visitor.workspace.own = visitor.source
    if url.read("dataset") == OWN:
        url.write(project=visitor.source.saved_as)
    st.session_state["save-project"] = False


def _reporting(action: Callable[[], None]) -> Callable[[], None]:
    def attempt() -> None:
        try:
            action()
        except ExplainError as error:
            st.session_state[_FAILED] = error

    return attempt


def show_failure() -> None:
    if error := st.session_state.pop(_FAILED, None):
        show.problem(error)


def shelf(visitor: Visitor) -> None:
    """Only the owner of the machine is shown these."""
    if not (kept := kept_projects()):
        return
    caption = f"On this computer, in {show.plain(str(SHELF.folder))}"
    with st.card("Saved projects", caption=caption, key="shelf"):
        for each in kept.values():
            _kept_row(visitor, each)


def _kept_row(visitor: Visitor, kept: Kept) -> None:
    name, source = kept.name, visitor.source
    row = st.container(horizontal=True, vertical_alignment="center")
    about = f"{kept.saved_at.day} {kept.saved_at:%b %Y, %H:%M} · {_size(kept.size)}"
    row.markdown(f"**{show.plain(name)}** :gray[· {about}]", width="stretch")
    if row.button("Explain", key=f"open:{name}"):
        query = {"dataset": OWN, "project": name}
        st.switch_page(app_folder() / "pages/compare.py", query_params=query)
    is_unsaved = bool(source.data and not (source.saved_as or source == visitor.started))
    row.button(
        "Edit",
        key=f"edit:{name}",
        disabled=is_unsaved or _kept_as(source) == name,
        help="Save or remove what is on this page first." if is_unsaved else None,
        on_click=_reporting(lambda: visitor.open_saved(SHELF.source(name))),
    )
    with row.popover("Delete", key=f"delete:{name}"):
        show.remark(f"Delete “{name}” from this computer? Its data and its model go with it.")
        st.button(
            "Delete for good",
            key=f"delete for good:{name}",
            type="primary",
            on_click=_reporting(partial(SHELF.delete, name)),
        )


def _size(n_bytes: int) -> str:
    return f"{n_bytes / 1e6:,.1f} MB" if n_bytes >= 10**6 else f"{max(1, n_bytes // 1000)} kB"
