"""Benchmark: chosen methods over many instances."""

import streamlit as st

from explainers.core.prose import count
from explainers.core.settings import MAX_SEED
from explainers.experiments.batch.job import plan
from explainers.models.catalogue import as_model
from pages.widgets import selection, show, url
from pages.widgets.scores import benchmark, common

url.enter("benchmark")
show.styles("scores")
dataset_column, model_column, methods_column, limit_column, more_column = st.columns(
    [2.4, 2.4, 4, 1.8, 1.1], vertical_alignment="bottom"
)
name, _ = selection.choose_dataset(dataset_column)
model = selection.choose_model(model_column, name)
methods = benchmark.choose_methods(methods_column, plan(model))
is_slow, n_test = as_model(model).slow, len(model.dataset.test)
stops = sorted({min(n, n_test) for n in (2, 5, 10, 30, 100, 300)})
usual = 2 if is_slow else 30 if model.dataset.kind == "text" else 10
n = url.slider(limit_column, "limit", "Instances", stops, min(usual, n_test))
with more_column.popover("More", width="stretch"), st.container(width=300):
    scoring = common.controls(st, "runs", 0)
    theory = url.choice("theory", [False], True)
    st.toggle("Distance from theory", **url.bind("theory", theory, True))
    seed = url.whole_number("seed", 0, MAX_SEED + 1)
    st.number_input("Seed", 0, MAX_SEED, **url.bind("seed", seed, 0))

job = plan(model, methods, seed=seed, theory=theory, scoring=vars(scoring))
if is_slow and st.session_state.get("benchmark") != (job.recipe, n):
    st.caption("This model is slow, so nothing runs until you ask.")
    start = {"benchmark": (job.recipe, n)}
    st.button(f"Explain {count(n, 'instance')}", on_click=st.session_state.update, args=[start])
else:
    benchmark.results(job, n)
