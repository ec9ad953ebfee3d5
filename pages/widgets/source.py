"""Choosing the data set, the model, the instance and the class."""

from collections.abc import Hashable
from dataclasses import dataclass

import streamlit as st

from explainers.api.case import MAX_SEED, Case
from explainers.core import limits
from explainers.core.prose import percent
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, load_dataset
from explainers.models.catalogue import DEFAULT_MODEL, MODELS, TrainedModel
from pages.widgets import instances, show, url, work

_WRITTEN = {
    "rule": (
        "Write a rule",
        "good or (best and not worst)",
        "Words joined by and, or, not and brackets. The second class is predicted when it holds.",
    ),
    "weights": (
        "Write word weights",
        "masterpiece 2, best 1.5, good 1, hardly -1.5, bad -2, (intercept) -0.5",
        "Each copy of a word adds its weight to the score of the second class. "
        "Paste two columns from a spreadsheet, or separate entries by commas.",
    ),
}


@dataclass(frozen=True)
class Source:
    """`key` tells this choice from every other, for caches."""

    model: TrainedModel
    case: Case
    seed: int
    truth: str | None
    key: Hashable


def choose() -> Source:
    """Draw the controls. A choice that cannot be used is explained, and the page stops there."""
    dataset_column, model_column, shelf_column, class_column, more_column = st.columns(
        [2, 2.6, 3.7, 1.8, 1.1], vertical_alignment="bottom"
    )
    name = url.choice("dataset", list(DATASETS), DEFAULT_DATASET)
    dataset_column.selectbox(
        "Data set",
        list(DATASETS),
        format_func=lambda option: DATASETS[option].title,
        help=DATASETS[name].credit,
        **url.bind("dataset", name, DEFAULT_DATASET, ("index", "class", *instances.TIED_TO_TEXT)),
    )
    titles = MODELS | {kind: written[0] for kind, written in _WRITTEN.items()}
    kind = url.choice("model", list(titles), DEFAULT_MODEL)
    with more_column.popover("More", width="stretch"):
        stem, seed = _more(kind)
    # The label comes apart from its box, because accuracy is known only after training.
    label = model_column.container(gap=None)
    caption = label.empty()
    caption.markdown(":small[Model]")
    label.space("xxsmall")
    label.selectbox(
        "Model",
        list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        **url.bind("model", kind, DEFAULT_MODEL),
    )
    below = st.container(gap="xsmall")
    with below, show.or_why_not(stop=True):
        model_name = _written_model(kind) if kind in _WRITTEN else kind
        with st.spinner(f"Loading {DATASETS[name].title}"):
            dataset = load_dataset(name)
        model = work.model(dataset, model_name, stem=stem)
    if model.accuracy is not None:
        caption.markdown(f":small[Model · test accuracy {percent(model.accuracy)}]")

    with below:
        text, truth = instances.choose(model, shelf_column)
    target = url.choice("class", model.classes, "")
    class_column.selectbox(
        "Class",
        ["", *model.classes],
        format_func=lambda option: option or "as predicted",
        **url.bind("class", target, ""),
    )
    with show.or_why_not(stop=True):
        case = Case(model, text, target=target or None)
    return Source(model, case, seed, truth, (name, model.name, stem, text, case.subject.target))


def _more(kind: str) -> tuple[bool, int]:
    seed = url.whole_number("seed", 0, MAX_SEED + 1)
    st.number_input(
        "Seed",
        0,
        MAX_SEED,
        help="The same seed always gives the same result.",
        **url.bind("seed", seed, 0),
    )
    stem = kind in MODELS and url.choice("stem", [True], False)
    st.toggle(
        "Train on word stems",
        help="“Loved” and “loves” become one feature.",
        disabled=kind not in MODELS,
        **url.bind("stem", stem, False),
    )
    return stem, seed


def _written_model(kind: str) -> str:
    _, example, hint = _WRITTEN[kind]
    source = url.read(kind)
    source = example if source is None else source
    field = st.text_input if kind == "rule" else st.text_area
    field(
        f"Your {kind}",
        help=hint,
        max_chars=limits.MAX_GLASS_BOX_CHARACTERS,
        **url.bind(kind, source, example),
    )
    return f"{kind}: {source}"
