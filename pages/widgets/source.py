"""Choosing the data set, the model, the instance and the class."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.api.case import MAX_SEED, Case
from explainers.api.table_case import TableCase
from explainers.api.text_case import TextCase
from explainers.core import limits
from explainers.core.prose import percent
from explainers.data.catalogue import DATASETS, DEFAULT_DATASET, load_dataset
from explainers.models.catalogue import DEFAULT_MODEL, MODELS, TrainedModel
from pages.widgets import instances, show, url, work

C = TypeVar("C", bound=Case[Any])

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
class Source(Generic[C]):
    """`key` tells this choice from every other, for caches."""

    model: TrainedModel
    case: C
    seed: int
    truth: str | None
    key: object


def choose() -> Source[Any]:
    """Draw the controls. A choice that cannot be used is explained, and the page stops there."""
    dataset_column, model_column, shelf_column, class_column, more_column = st.columns(
        [2.5, 2.5, 3.6, 1.7, 1.1], vertical_alignment="bottom"
    )
    name = choose_dataset(dataset_column, list(DATASETS), DEFAULT_DATASET)
    is_text = DATASETS[name].kind == "text"
    with more_column.popover("More", width="stretch"):
        stem, seed = _more(can_stem=is_text and url.read("model") not in _WRITTEN)
    below = st.container(gap="xsmall")
    with below:
        model = choose_model(model_column, name, stem=stem)
        instance, truth = instances.choose(model, shelf_column)
    target = url.choice("class", model.classes, "")
    class_column.selectbox(
        "Class",
        ["", *model.classes],
        format_func=lambda option: option or "as predicted",
        **url.bind("class", target, ""),
    )
    with show.or_why_not(stop=True):
        case = (TextCase if is_text else TableCase)(model, instance, target=target or None)
    key = name, model.name, stem, case.subject.instance, case.subject.target
    return Source(model, case, seed, truth, key)


def choose_dataset(place: DeltaGenerator, names: list[str], default: str) -> str:
    name = url.choice("dataset", names, default)
    place.selectbox(
        "Data set",
        names,
        format_func=lambda option: f"{DATASETS[option].title} ({DATASETS[option].kind})",
        help=DATASETS[name].credit,
        **url.bind(
            "dataset",
            name,
            default,
            ("index", "class", "search", "x", "y", *instances.TIED_TO_INSTANCE),
        ),
    )
    return name


def choose_model(place: DeltaGenerator, dataset: str, *, stem: bool = False) -> TrainedModel:
    titles = dict(MODELS[DATASETS[dataset].kind])
    if DATASETS[dataset].kind == "text":
        titles |= {kind: written[0] for kind, written in _WRITTEN.items()}
    kind = url.choice("model", list(titles), DEFAULT_MODEL)
    # The label comes apart from its box, because accuracy is known only after training.
    label = place.container(gap=None)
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
    with show.or_why_not(stop=True):
        name = _written_model(kind) if kind in _WRITTEN else kind
        with st.spinner(f"Loading {DATASETS[dataset].title}"):
            data = load_dataset(dataset)
        model = work.model(data, name, stem=stem)
    if model.accuracy is not None:
        caption.markdown(f":small[Model · test accuracy {percent(model.accuracy)}]")
    return model


def _more(*, can_stem: bool) -> tuple[bool, int]:
    seed = url.whole_number("seed", 0, MAX_SEED + 1)
    st.number_input(
        "Seed",
        0,
        MAX_SEED,
        help="The same seed always gives the same result.",
        **url.bind("seed", seed, 0),
    )
    stem = can_stem and url.choice("stem", [True], False)
    st.toggle(
        "Train on word stems",
        help="“Loved” and “loves” become one feature.",
        disabled=not can_stem,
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
