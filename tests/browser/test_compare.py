import re

from playwright.sync_api import expect

import explainers as ex
from explainers.core.prose import amount, percent
from scripts.browser import settle
from tests.browser.steps import button, card, choose, enter, reach, reload, visit


def test_a_freshly_started_server_serves_no_file_of_pages_by_itself(page, address):
    page.goto(f"{address}/__init__")
    expect(page.get_by_text("Page not found")).to_be_visible()


def test_open_change_the_review_click_a_word_and_reload_the_permalink(page, address, films):
    visit(page, address, instance=844)
    expect(page.locator(".words")).to_contain_text("hardly a masterpiece")
    expect(page.get_by_text(f"test accuracy {percent(films.accuracy)}")).to_be_visible()
    expect(page.locator(".verdict.agrees")).to_have_count(5)
    expect(card(page, "lime").locator(".track .diamond")).to_have_count(10)
    expect(card(page, "anchors").locator(".held")).to_have_text(["masterpiece", "best"])
    expect(card(page, "anchors").locator(".theory .chip")).to_have_text(["masterpiece", "best"])
    expect(card(page, "fred").locator("del").first).to_have_text("masterpiece")

    enter(page.get_by_placeholder("Search reviews"), "glib bouncy")
    reach(page, "search=glib")
    text = films.dataset.test.instances[2]
    known = ex.compare(films, text)
    strongest = max(known.explanations["lime"].attribution.values, key=abs)
    without = films([text.replace("hero", "")])[0, 0]
    expect(card(page, "anchors").locator(".held")).to_have_text(["glib", "which", "hero"])
    page.locator(".words").get_by_role("button", name="hero").click()
    reach(page, "out=12")

    for _ in ("before", "after reloading"):
        expect(page.locator(".st-key-prediction")).to_contain_text(
            f"{percent(known.prediction)} → {percent(without)}"
        )
        expect(page.locator(".words [aria-pressed=true]")).to_have_text(["hero"])
        expect(card(page, "lime").locator(".bars")).to_contain_text(amount(strongest, signed=True))
        expect(page).to_have_url(re.compile(r"instance=2.*out=12"))
        reload(page)

    page.get_by_role("button", name="Put them back").click()
    expect(page.locator(".words [aria-pressed=true]")).to_have_count(0)


def test_words_can_be_knocked_out_by_keyboard_and_the_rest_explained(page, address):
    visit(page, address, show="own", text="not good at all", open="scores")
    page.locator(".words").get_by_role("button", name="not").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    reach(page, "out=1")
    button(page, "Explain this shorter text").click()
    expect(page.locator(".strip thead bdi")).to_have_text(["not", "at", "all"])


def test_ones_own_text_is_shown_as_typed_everywhere(page, address):
    typed = "<b>cheap</b> at $5 *or* $6 :red[x]"
    visit(page, address)
    page.get_by_text("Your own", exact=True).click()
    reach(page, "show=own")
    enter(page.get_by_role("textbox", name="Your own review"), typed, "Control+Enter")
    reach(page, "text=")
    for shown in (
        page.locator(".words"),
        *(card(page, m).locator(".text").first for m in ("anchors", "fred")),
    ):
        expect(shown).to_have_text(typed)
    expect(card(page, "anchors")).to_contain_text("Computed exactly")
    expect(card(page, "anchors")).to_contain_text("Published search (sampled)")


def test_a_long_text_of_ones_own_survives_its_permalink(page, address, films):
    typed = " ".join(films.dataset.test.instances[:40])
    visit(page, address, show="own")
    enter(page.get_by_role("textbox", name="Your own review"), typed, "Control+Enter")
    reach(page, r"text\.z=")
    reload(page)
    expect(page.locator(".words")).to_have_text(typed)


def test_right_to_left_text_reads_from_the_right(page, address):
    visit(page, address, show="own", text="فيلم رائع جدا")
    for shown in (page.locator(".words"), card(page, "fred").locator(".text")):
        expect(shown).to_have_css("direction", "rtl")


def test_a_setting_reaches_its_card_and_the_url(page, address):
    visit(page, address)
    card(page, "lime").get_by_role("button", name="Settings").click()
    expect(button(page, "Reset")).to_be_disabled()
    settle(page)
    page.get_by_test_id("stPopoverBody").get_by_text("score", exact=True).click()
    reach(page, r"lime\.scale=score")
    expect(card(page, "lime")).to_contain_text("Linear score")
    button(page, "Reset").click()
    expect(card(page, "lime")).to_contain_text("in units of probability")


def test_an_anchor_of_ones_own(page, address):
    visit(page, address, model="rule", rule="hardly and best", instance=844)
    for typed, shown in (
        ("best", "under the 95% needed"),
        ("best hardly", "100%"),
        ("soup", "does not occur"),
    ):
        enter(page.get_by_role("textbox", name="Test an anchor"), typed)
        reach(page, f"anchor={typed.replace(' ', '(.|%20)')}(&|$)")
        expect(page.locator(".st-key-own-anchor")).to_contain_text(shown)


def test_without_theory_a_card_has_an_estimate_and_offers_enumeration(page, address):
    visit(page, address, instance=844)
    choose(page, "Model", "Neural network")
    reach(page, "model=mlp")
    expect(card(page, "lime")).to_contain_text("◇ Estimate")
    expect(card(page, "anchors")).to_contain_text("Conjecture")
    expect(page.locator(".verdict.unknown")).to_have_count(0)
    card(page, "lime").get_by_role("button", name="Score all").click()
    expect(card(page, "lime")).to_contain_text("Every subset scored")


def test_an_empty_anchor_offers_the_stricter_question(page, address):
    visit(page, address, model="rule", rule="good", show="own", text="good " * 6 + "film")
    expect(card(page, "anchors")).to_contain_text("The empty anchor")
    card(page, "anchors").get_by_role("button", name="Ask again with").click()
    reach(page, r"anchors\.perturb_probability=")
    expect(card(page, "anchors").locator(".held")).to_have_text(["good"])


def test_one_click_settles_a_noisy_card(page, address):
    visit(page, address, **{"lime.n_samples": 100})
    expect(card(page, "lime")).to_contain_text("Too noisy to use")
    card(page, "lime").get_by_role("button", name=re.compile(r"Run [\d,]+ samples")).click()
    expect(card(page, "lime")).to_contain_text("Matches theory")


def test_bad_input_gets_a_message_and_the_controls_stay(page, address):
    visit(page, address, show="own", text="...")
    expect(page.get_by_text("no words to explain")).to_be_visible()
    visit(page, address, model="rule", rule="good or (bad")
    expect(page.get_by_text("This bracket is never closed")).to_be_visible()
    expect(page.get_by_role("textbox", name="Your rule")).to_have_value("good or (bad")
    visit(
        page,
        address,
        **{
            "dataset": "x",
            "out": "z.99",
            "lime.ridge": "-1",
            "text.z": "!",
            "class": "positive",
        },
    )
    expect(card(page, "anchors")).to_contain_text("only the predicted class")
    expect(page.locator(".verdict.agrees")).to_have_count(3)
    visit(page, address, index="1e9")
    expect(page.get_by_text("This link cannot be opened")).to_be_visible()


def test_changing_the_data_set_opens_its_own_example(page, address):
    visit(page, address, index=5, out=1)
    choose(page, "Data set", "IMDB")
    reach(page, "dataset=imdb")
    expect(card(page, "anchors").locator(".held")).to_contain_text(["superb"])
    expect(page.locator(".verdict.unknown")).to_have_count(0)
    expect(page).to_have_url(f"{address}/?dataset=imdb")
