"""Your data: from a visitor's file, and perhaps their model, to an explanation."""

from functools import partial

import streamlit as st

from explainers.core.paths import app_folder
from explainers.data.dataset import Dataset
from explainers.data.files.own_dataset import OwnDataset
from explainers.figures import markup, own_data
from explainers.models.catalogue import why_untrainable
from explainers.project import links
from explainers.project.links import OWN
from pages.widgets import show, url
from pages.widgets.own import data, model, saving
from pages.widgets.own.visitor import brought, current, started_with

url.enter("your data")
show.styles("own")
visitor = current()
top = st.container()
left, right = st.columns([7, 4])
started = started_with()
caption = "An upload is temporary unless you save it. No other visitor can see it."
caption = "Check how it was read." if visitor.source.data else caption
data_card = left.card("Your data", caption=caption, key="data")
model_card = right.card("Your model", caption="Train one here, or bring your own.", key="model")

dataset: Dataset | None = None
roles = project = None
with data_card:
    if visitor.source.data:
        name = visitor.source.data_name
        beside_name = show.file_row(name, "remove-data", lambda: visitor.change_data(None))
        controls, problems = st.container(), st.container()
        with problems, show.or_why_not():
            data.show_refused_option()
            roles = data.read(visitor)
        data.reading_options(visitor, beside_name)
    else:
        label = "A table, a zip of class folders, or a saved project"
        show.upload(label, "data-file", partial(data.bring, visitor))
        data.show_refused_option()
        show.html(own_data.formats())
        if started:
            st.button(f"Go back to {show.plain(started.data_name)}", on_click=visitor.start_again)

with model_card:
    model.choose_origin(visitor)
    with show.or_why_not():
        project, roles = model.own_project(visitor, roles)

if project and isinstance(project.dataset, OwnDataset):
    dataset, roles = project.dataset, project.dataset.plan
elif roles:
    with problems:
        with show.or_why_not():
            dataset = visitor.workspace.dataset(visitor.source)
        data.resolve_ambiguity(visitor, roles)

if visitor.source.data:
    with controls:
        row = data.choose_roles(visitor, roles) if roles and not roles.raw.is_folder else st
        data.choose_split(visitor, roles, row)
        if roles:
            data.choose_groups(visitor, roles)
if roles:
    with data_card:
        show.html(own_data.preview(roles), markup.small(data.size_of(roles)))
        if not roles.raw.is_folder:
            data.column_types(visitor, roles)
        show.html(own_data.notes("What was assumed", (dataset or roles.raw).notes))

with model_card:
    if dataset and visitor.origin == "train":
        with show.or_why_not():
            project = model.trained_project(visitor, dataset)
    results = st.container()
    project = project and model.with_second(visitor, project)
    # Without a model of the visitor's that works, the other pages can still train one.
    can_train = dataset and not why_untrainable(dataset)
    own = project.source if project else visitor.source.with_model(None) if can_train else None
    before, visitor.workspace.own = visitor.workspace.own or started, own
    # Only a change here replaces the view, so that a visit leaves other pages' settings alone.
    link = links.first_link(project) if project else {"dataset": OWN} if own else {}
    is_gone = url.read("dataset") == OWN and not (brought() or url.read("project"))
    if own != before or is_gone:
        url.write(**url.without(url.parameters()) | link)
    if project:
        with results:
            if st.button("Explain a prediction", type="primary", width="stretch"):
                st.switch_page(app_folder() / "pages/compare.py", query_params=link)
            model.class_mapping(visitor, project.model)
            model.performance(project.model)
    elif not visitor.source.data:
        show.remark("Load your data first.")

with top:
    saving.show_failure()
    saving.status(visitor, project)
with left if visitor.source.data else top:
    saving.shelf(visitor)
