"""Your data: from a visitor's file, and perhaps their model, to an explanation."""

from functools import partial

import streamlit as st

from explainers.core.paths import app_folder
from explainers.data.files.assembly import OwnDataset, assemble
from explainers.figures import markup, own_data
from pages.widgets import show, url, work
from pages.widgets.own import data, model, offer
from pages.widgets.own.session import current_session

url.enter("your data")
show.styles("own")
session = current_session()
left, right = st.columns([7, 4])
data_card = left.card("Your data", caption="No other visitor can see it.", key="data")
model_card = right.card("Your model", caption="Train one here, or bring your own.", key="model")

roles = dataset = own = trained = None
with data_card:
    if file := session.data:
        beside_name = data.file_row(file, "remove-data", lambda: session.start_over(None))
        controls, problems = st.container(), st.container()
        with problems, show.or_why_not(), st.spinner("Reading"):
            data.show_refused_option()
            roles = data.read(session, file)
        data.reading_options(session, beside_name)
    else:
        data.upload("A table, or a zip of class folders", "data-file", session.start_over)
        show.html(own_data.formats())

with model_card:
    model.choose_source(session)
    with show.or_why_not():
        own = model.own_model(session, roles)

if own and isinstance(own.dataset, OwnDataset):
    dataset, roles = own.dataset, own.dataset.plan
elif roles:
    with problems, show.or_why_not():
        dataset = session.step("dataset", roles, partial(assemble, roles))
    with problems:
        data.resolve_ambiguity(session, roles)

if roles:
    if not roles.raw.is_folder:
        with controls:
            data.choose_roles(session, roles)
    with data_card:
        show.html(own_data.preview(roles), markup.small(data.size_of(roles)))
        if not roles.raw.is_folder:
            data.column_types(session, roles)
        show.html(own_data.notes("What was assumed", (dataset or roles.raw).notes))

with model_card:
    name = (
        model.choose_trained(session, dataset)
        if dataset and session.model_source == "train"
        else None
    )
    offer.publish(
        session,
        dataset if own or (dataset and (len(dataset.classes) > 1 or dataset.quantity)) else None,
        own,
        name,
    )
    if dataset and name:
        with show.or_why_not():
            trained = work.model(dataset, name, stem=False)
    if ready := own or trained:
        if st.button("Explain a prediction", type="primary", width="stretch"):
            st.switch_page(app_folder() / "pages/compare.py", query_params=session.view)
        if own:
            model.class_mapping(session, own)
        model.performance(ready)
    elif not file:
        show.remark("Load your data first.")
