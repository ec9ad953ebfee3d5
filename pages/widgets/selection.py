"""Choosing the data set, the model, the instance and the class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.api.problems import make_problem
from explainers.core import limits
from explainers.core.errors import DownloadError, ExplainError
from explainers.core.results import ONE, InputKind
from explainers.core.settings import MAX_SEED
from explainers.data.catalogue import DATASETS, Entry, load_dataset
from explainers.game.problem import Problem
from explainers.maskers.base import Masker
from explainers.maskers.superpixels import ALGORITHMS, FILLS
from explainers.methods import methods_for
from explainers.methods.base import Method
from explainers.models.catalogue import TrainedModel, accuracy_remark, embeddings, models_for
from explainers.models.catalogue.pretrained import ALIASES
from pages.widgets import counterfactuals, instances, output, show, units, url, work
from pages.widgets.own import offer, session
from pages.widgets.own.session import OWN

M = TypeVar("M", bound=Masker, covariant=True)

_MOST_CLASSES = 20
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
class Selection(Generic[M]):
    """What the visitor chose. `truth` is the instance's label, and `key` is for caches."""

    model: TrainedModel
    problem: Problem[M]
    seed: int
    truth: str | None
    key: object
    instance: Any = None


def choose(*, is_compare: bool = False) -> Selection[Any]:
    """Draw the controls. A choice that cannot be used is explained, and the page stops there.

    Only Compare offers further methods, and parts other than words.
    """
    dataset_column, model_column, filter_column, class_column, more_column = st.columns(
        [2.5, 2.5, 3.6, 1.7, 1.1], vertical_alignment="bottom"
    )
    name, entry = choose_dataset(dataset_column)
    comes_trained = url.read("model") in (*_WRITTEN, *ALIASES, embeddings.NAME, OWN)
    more = more_column.popover("More", width="stretch")
    with more:
        stem, seed = _more(can_stem=entry.kind == "text" and not comes_trained)
    below = st.container(gap="xsmall")
    with below:
        usual, model = choose_models(model_column, name, stem=stem)
        if model.classes:
            output.threshold_slider(usual, model, more)
        else:
            output.tolerance_slider(usual, model, class_column)
        instance, truth = instances.choose(model, filter_column)
    with show.or_why_not(stop=True):
        given = units.settings(instance) if is_compare else {}
        problem = _problem(model, instance, class_column, given)
    if is_compare:
        with more:
            _further_methods(problem)
    masker = problem.masker
    key = name, model.name, stem, masker.digest(), problem.settings, problem.output.target
    return Selection(model, problem, seed, truth, key, instance)


def _problem(
    model: TrainedModel, instance: Any, class_place: DeltaGenerator, given: dict[str, object]
) -> Problem[Any]:
    """Draw the class menu and make the problem. With many classes, it lists the likeliest."""
    if model.dataset.kind == "image":
        count = url.whole_number("segments", 0, limits.MAX_SUPERPIXELS + 1) or ""
        segments = f"{url.choice('cut', list(ALGORITHMS), 'slic')}:{count}"
        given = {"segments": segments, "fill": url.choice("fill", list(FILLS), "grey")}
    target, classes = url.choice("class", model.classes, ""), list(model.classes)
    problem = make_problem(model, instance, target=target or None, settings=given)
    if len(classes) > _MOST_CLASSES:
        classes = [classes[index] for index in problem.output.likeliest()]
        if target and target not in classes:
            target, problem = "", make_problem(model, instance, settings=given)
    if not classes:
        return problem
    class_place.selectbox(
        "Class",
        ["", *classes],
        format_func=lambda option: option or "as predicted",
        **url.bind("class", target, ""),
    )
    return problem


def methods_shown(problem: Problem[Any]) -> list[Method]:
    every = methods_for(problem.masker, on_request=True).values()
    asked = {method.name for method in _optional(problem) if url.choice(method.name, [True], False)}
    return [m for m in every if not m.on_request or m.has_card or m.name in asked]


def _optional(problem: Problem[Any]) -> list[Method]:
    every = methods_for(problem.masker, on_request=True).values()
    has_gradients = problem.model.has_gradients
    return [
        method
        for method in every
        if method.on_request
        and not method.has_card
        and (has_gradients or not method.needs_gradients)
    ]


def _further_methods(problem: Problem[Any]) -> None:
    for method in _optional(problem):
        is_on = url.choice(method.name, [True], False)
        st.toggle(
            f"Show {method.title} too", help=method.summary, **url.bind(method.name, is_on, False)
        )


def choose_dataset(
    place: DeltaGenerator, kinds: Sequence[InputKind] = tuple(ONE), default_kind: str | None = None
) -> tuple[str, Entry]:
    """A link that names no data set means the catalogue's first, even after an upload."""
    offer.stop_if_absent()
    own = session.brought()
    entries = offer.entries(kinds, own)
    default = next(
        name
        for name, entry in entries.items()
        if name != OWN and default_kind in (None, entry.kind)
    )
    if OWN in entries and not st.query_params:
        url.write(dataset=OWN)
    name = url.choice("dataset", list(entries), default)
    session.work_on(own if name == OWN else None)
    place.selectbox(
        "Data set",
        list(entries),
        format_func=lambda option: f"{entries[option].title} ({entries[option].kind})",
        help=entries[name].credit,
        **url.bind(
            "dataset",
            name,
            None if own else default,
            (
                "index",
                "class",
                "search",
                "x",
                "y",
                "segments",
                *output.PARAMETERS,
                *counterfactuals.PARAMETERS,
                *instances.TIED_TO_INSTANCE,
            ),
        ),
    )
    return name, entries[name]


def choose_model(place: DeltaGenerator, dataset: str) -> TrainedModel:
    return choose_models(place, dataset, stem=False)[1]


def choose_models(
    place: DeltaGenerator, dataset: str, *, stem: bool
) -> tuple[TrainedModel, TrainedModel]:
    """The model as it comes, and with the chosen threshold or tolerance."""
    own = session.in_view()
    if own:
        data = own.dataset
    else:
        try:
            with st.spinner(f"Loading {DATASETS[dataset].title}"):
                data = load_dataset(dataset)
        except ExplainError as error:
            show.problem(error)
            st.button("Try again")
            st.stop()
    titles = models_for(data)
    if own and own.model:
        titles = {OWN: titles.pop(own.model.name, own.model.name)} | titles
    default = next(iter(titles))
    if data.kind == "text" and not data.quantity:
        titles |= {kind: written[0] for kind, written in _WRITTEN.items()}
    kind = url.choice("model", list(titles), default)
    # The label is drawn separately from its menu, because accuracy is known only after training.
    label = place.container(gap=None)
    caption = label.empty()
    caption.markdown(":small[Model]")
    label.space("xxsmall")
    label.selectbox(
        "Model",
        list(titles),
        format_func=titles.__getitem__,
        label_visibility="collapsed",
        **url.bind("model", kind, default),
    )
    try:
        if own and own.model and kind == OWN:
            model = own.model
        else:
            model = work.model(data, _written_model(kind) if kind in _WRITTEN else kind, stem=stem)
    except ExplainError as error:
        show.problem(error)
        if isinstance(error, DownloadError) and data.kind == "image":
            to_shapes = url.on_click(dataset="shapes", model=None, index=None, show=None)
            st.button("Use the shapes, which need no download", on_click=to_shapes, type="primary")
        st.stop()
    if kind in _WRITTEN and len(data.classes) != 2:
        show.remark(
            f"A written model has two classes and this data has {len(data.classes)}, so it says "
            "“yes” where it holds and “no” elsewhere."
        )
    chosen = output.as_chosen(model)
    if remark := accuracy_remark(chosen):
        caption.markdown(f":small[Model · {remark}]")
    return model, chosen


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
