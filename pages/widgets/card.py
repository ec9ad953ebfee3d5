"""One method's card on the Compare page."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.api import runner
from explainers.api.proposals import try_anchor
from explainers.core.capabilities import Capability
from explainers.core.errors import ExplainError
from explainers.core.progress import Progress
from explainers.core.prose import count
from explainers.core.results import Explanation, Outcome
from explainers.figures import cards, markup, rules
from explainers.methods.base import Method
from explainers.theory.base import budgets
from pages.widgets import settings, show, url, work
from pages.widgets.selection import Selection


@dataclass(frozen=True)
class CardLayout:
    """`changed` has the settings that the visitor changed, and `given` all for the runner."""

    method: Method
    changed: dict[str, object]
    given: dict[str, object]
    about: DeltaGenerator
    status: DeltaGenerator
    draft: DeltaGenerator
    body: DeltaGenerator


def frame(method: Method, selection: Selection[Any]) -> CardLayout:
    """The card's header and an empty body, so that all cards stand before any is computed."""
    card = st.card(method.title, caption=method.question, key=f"card-{method.name}")
    changed = settings.popover(method, selection.problem, card.header_extras)
    given = dict(changed)
    if method.name in _deep_methods():
        given["max_calls"] = budgets(selection.problem)[1]
    about = card.header_extras.popover("About", key=f"about:{method.name}")
    return CardLayout(method, changed, given, about, card.empty(), card.empty(), card)


def fill_all(frames: Mapping[str, CardLayout], selection: Selection[Any]) -> dict[str, Outcome]:
    """Slow cards all get a first estimate before any gets its answer."""
    is_slow, marker = partial(runner.is_slow, selection.problem), st.empty()
    slow = [c for c in frames.values() if is_slow(c.given) and not work.is_done(_key(c, selection))]
    if slow:
        # While this stands, the page's style hides what is left of the last instance.
        marker.html(markup.div("waiting"))
    for card in slow:
        card.status.caption("Waiting for the model …")
    for card in slow:
        _sketch(card, selection)
    outcomes = {name: _fill(card, selection) for name, card in frames.items()}
    marker.empty()
    return outcomes


def _sketch(card: CardLayout, selection: Selection[Any]) -> None:
    """Show a first estimate, from an eighth of the samples."""
    name, problem = card.method.name, selection.problem
    given = runner.with_table_scale(problem, name, card.changed, settings.TABLE_SCALE)
    with card.status, contextlib.suppress(ExplainError):
        schedule = runner.sample_schedule(problem, name, given)
        if len(schedule) < 4:
            return
        first = schedule[-4]
        found = work.result(
            (*_key(card, selection), "sketch"),
            "A first estimate",
            lambda progress: runner.explain(problem, name, first, selection.seed, progress),
        )
        remark = f"A first estimate, from {first['n_samples']:,} samples. It will be refined."
        with card.draft:
            body = cards.card_body(problem.masker.instance, Outcome(found), problem.notes)
            show.html(markup.div("draft", markup.small(remark)), body)


def _key(card: CardLayout, selection: Selection[Any]) -> tuple[object, ...]:
    return selection.key, card.method.name, card.given, selection.seed


def _fill(card: CardLayout, selection: Selection[Any]) -> Outcome:
    name, problem = card.method.name, selection.problem

    def run(progress: Progress) -> Outcome:
        outcomes = runner.run(
            problem, {name: card.given}, selection.seed, progress, table_scale=settings.TABLE_SCALE
        )
        return dict(outcomes)[name]

    with card.status:
        outcome = work.result(_key(card, selection), "Asking the model", run)
    card.draft.empty()
    with card.body:
        with st.container(height="stretch"):
            changed = (
                markup.small(settings.summary(card.method, card.changed)) if card.changed else ""
            )
            show.html(changed, cards.card_body(problem.masker.instance, outcome, problem.notes))
            if outcome.explanation and name == "anchors" and problem.supports(Capability.WORDS):
                _own_anchor(card, selection)
        show.html(cards.card_verdict(outcome))
        if outcome.verdict and outcome.verdict.status == "unknown":
            _beyond_theory(card, selection, outcome, is_deep="max_calls" in card.given)
    with card.about:
        _about(card.method, outcome)
    return outcome


def formula(theory: Explanation) -> None:
    """Theory's route: its source, its assumptions and its formula."""
    route = theory.diagnostics.route
    assert route
    show.html(cards.route(theory))
    st.latex(route.formula)
    if route.credit:
        show.remark(route.credit if route.source == "published" else f"Builds on {route.credit}")


def _about(method: Method, outcome: Outcome) -> None:
    with st.container(width=540):
        st.markdown(method.summary)
        st.latex(method.formula)
        show.remark(method.citation)
        if outcome.explanation:
            calls = count(outcome.explanation.provenance.model_calls, "distinct input")
            show.remark(f"The model scored {calls} for this card.")
        if outcome.reference:
            formula(outcome.reference)


def _own_anchor(card: CardLayout, selection: Selection[Any]) -> None:
    typed = url.read("anchor") or ""
    st.text_input(
        "Test an anchor of your own",
        placeholder="Words from the text",
        **url.bind("anchor", typed, ""),
    )
    if typed.strip():
        with st.container(key="own-anchor"), show.or_why_not():
            tried = work.result(
                (*_key(card, selection), typed),
                "Testing it",
                lambda progress: try_anchor(
                    selection.problem, typed, card.changed, selection.seed, progress
                ),
            )
            show.html(rules.rule_figures(tried))


def _deep_methods() -> set[str]:
    return set((url.read("deep") or "").split(".")) - {""}


def _beyond_theory(
    card: CardLayout, selection: Selection[Any], outcome: Outcome, *, is_deep: bool
) -> None:
    """Offer to enumerate where that is within reach, and otherwise a long run."""
    name = card.method.name
    assert outcome.no_theory
    if outcome.no_theory.score_has_theory:
        to_score = url.on_click(**{f"{name}.scale": "score"})
        st.button("Explain the score", key=f"score:{name}", on_click=to_score)
    assert outcome.explanation
    calls, used = outcome.no_theory.calls_needed, outcome.explanation.provenance.settings
    if card.method.on_request or not (calls or runner.longer(selection.problem, used)):
        return
    if not is_deep:
        st.button(
            f"Score all {calls:,} combinations" if calls else "Estimate it with a long run",
            key=f"deep:{name}",
            on_click=url.on_click(deep=".".join(sorted({name, *_deep_methods()}))),
        )
        return
    with show.or_why_not():
        long_run = work.result(
            (selection.key, name, card.given, selection.seed, "long run"),
            "A long run",
            lambda progress: runner.long_run(
                selection.problem, name, used, selection.seed, progress
            ),
        )
        show.html(cards.estimate(long_run))
