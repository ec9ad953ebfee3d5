"""One method's card on the Compare page."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from explainers.core.errors import SCORE_HAS_THEORY, ExplainError
from explainers.core.prose import count
from explainers.core.results import Explanation, Outcome
from explainers.figures import cards, markup, rules
from explainers.methods.base import Method
from explainers.theory.base import budgets
from pages.widgets import settings, show, url, work
from pages.widgets.source import Source


@dataclass(frozen=True)
class Card:
    method: Method[Any]
    given: dict[str, object]
    about: DeltaGenerator
    status: DeltaGenerator
    draft: DeltaGenerator
    body: DeltaGenerator


def frame(method: Method[Any], source: Source[Any]) -> Card:
    """The card's header and an empty body, so that all cards stand before any is computed."""
    card = st.card(method.title, caption=method.question, key=f"card-{method.name}")
    given = settings.popover(method, source.case, card.header_extras)
    about = card.header_extras.popover("About", key=f"about:{method.name}")
    return Card(method, given, about, card.empty(), card.empty(), card)


def fill_all(frames: Mapping[str, Card], source: Source[Any]) -> dict[str, Outcome]:
    """Slow cards all get a first estimate before any gets its answer."""
    is_slow, marker = source.case.is_slow, st.empty()
    slow = [c for c in frames.values() if is_slow(c.given) and not work.is_done(_key(c, source))]
    if slow:
        # While this stands, the page's style hides what is left of the last instance.
        marker.html(markup.div("waiting"))
    for card in slow:
        card.status.caption("Waiting for the model …")
    for card in slow:
        _sketch(card, source)
    outcomes = {name: _fill(card, source) for name, card in frames.items()}
    marker.empty()
    return outcomes


def _sketch(card: Card, source: Source[Any]) -> None:
    """From an eighth of the samples."""
    name, case = card.method.name, source.case
    with card.status, contextlib.suppress(ExplainError):
        rungs = case.rungs(name, card.given)
        if len(rungs) < 4:
            return
        found = work.result(
            (*_key(card, source), "sketch"),
            "A first estimate",
            lambda progress: case.explain(name, rungs[-4], source.seed, progress),
        )
        remark = f"A first estimate, from {rungs[-4]['n_samples']:,} samples. It will be refined."
        with card.draft:
            body = cards.card_body(case.subject.instance, Outcome(found), case.subject.notes)
            show.html(markup.div("draft", markup.small(remark)), body)


def _key(card: Card, source: Source[Any]) -> tuple[object, ...]:
    name = card.method.name
    return source.key, name, card.given, source.seed, name in _deep_methods()


def _fill(card: Card, source: Source[Any]) -> Outcome:
    name, case = card.method.name, source.case
    is_deep = name in _deep_methods()
    max_calls = budgets(case.subject)[1] if is_deep else None
    with card.status:
        outcome: Outcome = work.result(
            _key(card, source),
            "Asking the model",
            lambda progress: case.outcome(name, card.given, source.seed, progress, max_calls),
        )
    card.draft.empty()
    with card.body:
        with st.container(height="stretch"):
            changed = markup.small(settings.summary(card.method, card.given)) * bool(card.given)
            show.html(changed, cards.card_body(case.subject.instance, outcome, case.subject.notes))
            if outcome.explanation and (name, card.method.takes) == ("anchors", "text"):
                _own_anchor(card, source)
        show.html(cards.card_verdict(outcome))
        if outcome.verdict and outcome.verdict.status == "unknown":
            _beyond_theory(card, source, outcome, is_deep=is_deep)
    with card.about:
        _about(card.method, outcome)
    return outcome


def formula(theory: Explanation) -> None:
    """Theory's route: its source, its assumptions and its formula."""
    route = theory.details["route"]
    show.html(cards.route(theory))
    st.latex(route["formula"])
    if route["credit"]:
        show.remark(f"{'Builds on ' * (route['source'] != 'published')}{route['credit']}")


def _about(method: Method[Any], outcome: Outcome) -> None:
    with st.container(width=540):
        st.markdown(method.summary)
        st.latex(method.formula)
        show.remark(method.citation)
        if outcome.explanation:
            calls = count(outcome.explanation.provenance.model_calls, "distinct input")
            show.remark(f"The model scored {calls} for this card.")
        if outcome.expected:
            formula(outcome.expected)


def _own_anchor(card: Card, source: Source[Any]) -> None:
    typed = url.read("anchor") or ""
    st.text_input(
        "Test an anchor of your own",
        placeholder="Words from the text",
        **url.bind("anchor", typed, ""),
    )
    if typed.strip():
        with st.container(key="own-anchor"), show.or_why_not():
            tried = work.result(
                (*_key(card, source), typed),
                "Testing it",
                lambda progress: source.case.try_anchor(typed, card.given, source.seed, progress),
            )
            show.html(rules.rule_figures(tried))


def _deep_methods() -> set[str]:
    return set((url.read("deep") or "").split(".")) - {""}


def _beyond_theory(card: Card, source: Source[Any], outcome: Outcome, *, is_deep: bool) -> None:
    """Offer to enumerate where that is within reach, and otherwise a long run."""
    name = card.method.name
    if SCORE_HAS_THEORY in (outcome.no_theory or ""):
        to_score = url.on_click(**{f"{name}.scale": "score"})
        st.button("Explain the score", key=f"score:{name}", on_click=to_score)
    assert outcome.explanation
    calls, used = outcome.calls_needed, outcome.explanation.provenance.settings
    if card.method.on_request or not (calls or source.case.longer(used)):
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
            (source.key, name, card.given, source.seed, "long run"),
            "A long run",
            lambda progress: source.case.long_run(name, card.given, source.seed, progress),
        )
        show.html(cards.estimate(long_run))
