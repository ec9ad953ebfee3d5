"""Global rules: a few rules that stand in for the whole model."""

import streamlit as st

from explainers.experiments.global_rules.pools import RuleSetTask
from explainers.experiments.global_rules.strategies import DEFAULT_STRATEGY, STRATEGIES
from pages.widgets import rule_sets, selection, show, url

url.enter("global rules")
show.styles()
dataset_column, model_column, *sliders = st.columns(
    [2.4, 2.4, 1.5, 1.5, 1.5, 1.5], gap="medium", vertical_alignment="bottom"
)
name, _ = selection.choose_dataset(dataset_column, ["table"])
model = selection.choose_model(model_column, name)
if not model.classes:
    show.notice("A rule set stands in for a classifier, and this model predicts a number.")
    st.stop()
n_rules = url.slider(sliders[0], "rules", "Rules", range(1, 21), 10)
longest = url.slider(sliders[1], "K", "Conditions, K", range(1, 7), 3)
threshold = url.slider(sliders[2], "P", "Precision asked", [0.8, 0.9, 0.95, 0.99], 0.95)
n_rows = url.slider(sliders[3], "rows", "Rows explained", [20, 40, 100, 200], 40)
task = RuleSetTask(model, n_rows, threshold, longest)

shown = url.choice("set", list(STRATEGIES), DEFAULT_STRATEGY)
st.segmented_control(
    "How the rules are chosen",
    list(STRATEGIES),
    format_func=lambda name: STRATEGIES[name].title,
    required=True,
    **url.bind("set", shown, DEFAULT_STRATEGY),
)
rule_sets.rule_set(task, shown, n_rules)
rule_sets.against_number_of_rules(task, n_rules)
rule_sets.against_length(task, n_rules)
