"""One method's card on the Compare page."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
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
from explainers.core.prose import count, duration
from explainers.core.results import Explanation, Outcome
from explainers.figures import diagnostics, markup
from explainers.figures.describe import cards, rules
from explainers.methods.base import Method
from explainers.methods.rules.precision import stricter_perturb_probability
from pages.widgets import counterfactuals, settings, show, url, work
from pages.widgets.selection import Selection


@dataclass(frozen=True)
class CardLayout:
    """The places in a card. `changed` has the settings that the visitor changed."""

    method: Method
    changed: dict[str, object]
    about: DeltaGenerator
    status: DeltaGenerator
    draft: DeltaGenerator
    body: DeltaGenerator


def in_rows(methods: Sequence[Method]) -> Iterator[Sequence[Method]]:
    """Two or three cards to a row. Counterfactuals are sentences, and get a row of their own."""
    others = [method for method in methods if method.name != "counterfactual"]
    width = -(-len(others) // max(2, -(-len(others) // 3)))
    yield from (others[start : start + width] for start in range(0, len(others), width))
    yield from ([method] for method in methods if method not in others)


def frame(method: Method, selection: Selection[Any]) -> CardLayout:
    """The card's header and an empty body, so that all cards stand before any is computed."""
    card = st.card(show.plain(method.title), caption=method.question, key=f"card-{method.name}")
    changed = settings.popover(method, selection.problem, card.header_extras)
    about = card.header_extras.popover("About", key=f"about:{method.name}")
    return CardLayout(method, changed, about, card.empty(), card.empty(), card)


def fill_all(
    frames: Mapping[str, CardLayout], selection: Selection[Any], forecast: DeltaGenerator
) -> dict[str, Outcome]:
    """Slow cards all get a first estimate before any gets its answer."""
    is_slow, marker = partial(runner.is_slow, selection.problem), st.empty()
    slow = [
        c for c in frames.values() if is_slow(c.changed) and not work.is_done(_key(c, selection))
    ]
    if slow:
        # While this stands, the page's style hides what is left of the last instance.
        marker.html(markup.div("waiting"))
        given = {card.method.name: card.changed for card in slow}
        calls, seconds = work.result(
            (selection.key, "forecast", given),
            "Timing the model",
            lambda _: runner.forecast(selection.problem, given),
        )
        forecast.caption(
            f"These cards take roughly {count(calls, 'model call')}: {duration(seconds)}."
        )
    for card in slow:
        card.status.caption("Waiting for the model …")
    for card in slow:
        _sketch(card, selection)
    outcomes = {name: _fill(card, selection) for name, card in frames.items()}
    marker.empty()
    forecast.empty()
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
            body = cards.body(problem.masker.instance, Outcome(found), problem.notes)
            show.html(markup.div("draft", markup.small(remark)), *body)


def _key(card: CardLayout, selection: Selection[Any]) -> tuple[object, ...]:
    return selection.key, card.method.name, card.changed, selection.seed


def _fill(card: CardLayout, selection: Selection[Any]) -> Outcome:
    name, problem = card.method.name, selection.problem

    def run(progress: Progress) -> Outcome:
        outcomes = runner.run(
            problem,
            {name: card.changed},
            selection.seed,
            progress,
            table_scale=settings.TABLE_SCALE,
        )
        return dict(outcomes)[name]

    with card.status:
        outcome = work.result(_key(card, selection), "Asking the model", run)
        if name in _checked_further() and (calls := _further_calls(outcome)):
            outcome = _check_further(card, selection, outcome, calls)
    card.draft.empty()
    with card.body:
        with st.container(height="stretch"):
            changed = settings.summary(card.method, card.changed)
            body = cards.body(problem.masker.instance, outcome, problem.notes)
            if name == "counterfactual":
                counterfactuals.controls(problem, card.changed)
                if outcome.explanation:
                    # Each gets a button beside it, so they are drawn one by one.
                    counterfactuals.results(problem, outcome.explanation)
                    body = body[len(outcome.explanation.counterfactuals) :]
            show.html(markup.small(changed), *body)
            if outcome.explanation:
                _offer_stricter(outcome.explanation)
                if name == "anchors" and problem.supports(Capability.WORDS):
                    _own_anchor(card, selection)
        show.html(cards.verdict(outcome))
        _offer_check(name, outcome, problem.seconds_per_call)
    with card.about:
        _about(card.method, outcome)
    return outcome


def formula(theory: Explanation) -> None:
    """A reference's route: its source, its assumptions and its formula."""
    route = theory.diagnostics.route
    assert route
    show.html(diagnostics.assumptions(theory))
    st.latex(route.formula)
    if route.credit:
        show.remark(route.credit if route.source == "published" else f"Builds on {route.credit}")


def _about(method: Method, outcome: Outcome) -> None:
    with st.container(width=540):
        st.markdown(method.summary)
        if method.formula:
            st.latex(method.formula)
        show.remark(method.citation)
        if outcome.explanation:
            calls = count(outcome.explanation.provenance.model_calls, "distinct input")
            show.remark(f"The model scored {calls} for this card.")
        if outcome.reference:
            formula(outcome.reference)
        if outcome.no_theory:
            show.remark(outcome.no_theory.sentence)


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
            show.html(rules.statistics(tried))


def _offer_stricter(found: Explanation) -> None:
    """The empty rule is true, and says nothing. Hiding more of the instance gives a useful one."""
    if share := stricter_perturb_probability(found):
        st.button(
            f"Ask again with {share:.0%} of the {found.unit}s hidden",
            key=f"stricter:{found.method}",
            on_click=url.on_click(**{f"{found.method}.perturb_probability": share}),
        )


def _checked_further() -> set[str]:
    """The methods for which the visitor has asked for a costly reference."""
    return set((url.read("deep") or "").split(".")) - {""}


def _further_calls(outcome: Outcome) -> int:
    """The cost of enumeration where that is within reach, and else of a slow model's estimate."""
    reason = outcome.no_theory
    return reason.calls_needed or reason.estimate_calls if reason else 0


def _check_further(
    card: CardLayout, selection: Selection[Any], outcome: Outcome, calls: int
) -> Outcome:
    found = outcome.explanation
    assert found
    return work.result(
        (*_key(card, selection), calls),
        "Checking the explanation",
        lambda progress: runner.judged(selection.problem, found, calls, progress),
    )


def _offer_check(name: str, outcome: Outcome, seconds_per_call: float) -> None:
    """Buttons that lead to a stronger reference than the card has."""
    reason, asked = outcome.no_theory, _checked_further()
    if not reason:
        return
    buttons = st.container(horizontal=True)
    if (calls := _further_calls(outcome)) and name not in asked:
        label = f"Score all {calls:,} combinations"
        if not reason.calls_needed:
            label = f"Check it with {calls:,} model calls"
        buttons.button(
            f"{label} ({duration(calls * seconds_per_call)})" if seconds_per_call else label,
            key=f"deep:{name}",
            on_click=url.on_click(deep=".".join(sorted({name, *asked}))),
        )
    if reason.score_has_theory:
        buttons.button(
            "Explain the score",
            key=f"score:{name}",
            help="Theory has a formula for this model's score, though not for its probability.",
            on_click=url.on_click(**{f"{name}.scale": "score"}),
        )
