"""The answer, the first screen, and what a control runs again."""

import re

import pytest
from playwright.sync_api import expect

import explainers as ex
from tests.browser.steps import button, card, choose, open_section, reach, visit

KINDS = {"text": {}, "table": {"dataset": "breast-cancer"}, "image": {"dataset": "shapes"}}


def foot(locator):
    box = locator.bounding_box()
    return box["y"] + box["height"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_answer_and_the_first_verdicts_need_no_scrolling(page, address, kind):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, address, **KINDS[kind])
    answer = page.locator(".st-key-answer")
    expect(answer.locator("p").nth(1)).to_contain_text("main reason")
    assert foot(answer) < foot(page.locator(".verdict summary").first) < 800

    page.set_viewport_size({"width": 390, "height": 844})
    page.wait_for_function(
        """() => {
            const top = (selector) => document.querySelector(selector).getBoundingClientRect().top;
            return top(".st-key-answer") < top("[data-testid=stSelectbox]");
        }"""
    )


def test_the_default_page_is_short_and_says_what_the_library_says(page, address, films):
    visit(page, address)
    why = ex.why(films, ex.compare(films, page.locator(".words").text_content()))
    expect(page.locator(".st-key-answer p")).to_have_text(list(why.sentences))
    expect(page.locator(".st-key-why .answer p")).to_have_text(list(why.differences))
    assert why.disagreements
    assert len(page.get_by_test_id("stMain").inner_text().split()) <= 600

    expect(page.locator(".summing-up")).to_have_count(0)
    open_section(page, "Scores and agreement")
    expect(page.locator(".summing-up")).to_be_visible()


def test_pointing_at_a_part_marks_it_on_every_card(page, address):
    visit(page, address, instance=844)
    page.locator(".st-key-answer .mention", has_text="masterpiece").first.hover()
    marked = "parts => parts.filter(p => getComputedStyle(p).getPropertyValue('--marked'))"
    for method in ("lime", "anchors", "fred", "maire", "shap"):
        parts = card(page, method).locator("[data-part]")
        assert set(parts.evaluate_all(f"{marked}.map(p => p.textContent)")) == {"masterpiece"}


def test_a_cards_control_reruns_no_other_card_and_the_waterfall_follows(page, address):
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda f: frames.append(f)))
    visit(page, address, instance=844, **{"lime.scale": "score", "why.from": "lime"})
    expect(card(page, "lime")).to_contain_text("The score is the log-odds")
    choose(page, re.compile("^Word$"), "hardly")
    reach(page, r"why\.part=")
    expect(page.locator(".st-key-why")).to_contain_text("What “hardly” adds")
    expect(page.locator(".waterfall")).to_contain_text("Units")
    card(page, "lime").get_by_role("button", name="Settings").click()
    expect(button(page, "Reset")).to_be_enabled()
    assert any(b"Test an anchor" in frame for frame in frames)
    frames.clear()
    button(page, "Reset").click()
    expect(page.locator(".waterfall")).not_to_contain_text("Units")
    reach(page, r"^(?!.*lime\.scale)")
    expect(card(page, "lime")).to_contain_text("in units of probability")
    assert any(b"in units of probability" in frame for frame in frames)
    assert not any(b"Test an anchor" in frame for frame in frames)
