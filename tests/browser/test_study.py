"""Taking part in a browser, and the Studies page."""

import contextlib
import sqlite3
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from explainers.study import listing
from explainers.study.design import PROTOCOLS
from explainers.study.study import Study
from scripts.browser import settle
from scripts.server import running_app, running_study
from tests import studies
from tests.browser.steps import button, enter, reach, visit

SOURCES = {
    "forward-simulation": {"source": {"dataset": "abalone"}},
    "preference": {"source": {"dataset": "shapes"}},
}
SHORT = {"items": {"trials": 2, "practice": 1, "examples": 1}}
PHONE = {"width": 360, "height": 700}


def shown(page):
    page.wait_for_selector("#form > fieldset:enabled", state="attached")
    return page.get_attribute("body", "data-screen")


def go_on(page, act=None):
    """Answers with the first options, by the keyboard unless `act` does it."""
    before = shown(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator(":checked")).to_have_count(0)
    for group in page.locator(".options").all():
        group.locator("input").first.press("Space")
    if act:
        act(page.locator("#form button").first)
    elif before == "consent":
        page.locator("#form button").first.press("Enter")
    else:
        page.keyboard.press("1" if page.locator(".choice").count() else "Enter")
    page.wait_for_selector(f"body:not([data-screen='{before}'])")
    return shown(page)


def until(page, title):
    while not page.inner_text("#title").startswith(title):
        go_on(page)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_from_consent_to_code_with_a_reload_a_double_click_and_a_withdrawal(
    page, tmp_path, protocol
):
    study = studies.built(tmp_path, protocol, **SHORT, **SOURCES.get(protocol, {}))
    page.set_viewport_size(PHONE)
    with running_study(study.path) as server:
        page.goto(f"{server.address}/?PROLIFIC_PID=leaves")
        for _ in range(4):
            go_on(page)
        assert len(study.collected().participants[0].answers) == 3
        page.get_by_text("Withdraw from the study", exact=True).click()
        page.get_by_text("Withdraw and delete").click()
        expect(page.locator("#code")).to_have_text(study.design.codes.withdrawn)

        page.goto(f"{server.address}/?PROLIFIC_PID=stays&STUDY_ID=s&SESSION_ID=1")
        until(page, "Question 1 of")
        step, content = int(shown(page)), page.inner_html("#content")
        page.reload()
        assert (int(shown(page)), page.inner_html("#content")) == (step, content)
        # Slow enough for its second click to land on the next screen.
        go_on(page, lambda first: first.dblclick(delay=100))
        assert int(shown(page)) == study.collected().participants[1].step == step + 1
        until(page, "Thank you")
        expect(page.locator("#code")).to_have_text(study.design.codes.completed)
        assert server.log.seek(0) == 0
        assert "stays" not in server.log.read()
    left, stayed = study.collected().participants
    assert (left.status, left.answers, left.recruitment) == ("withdrawn", {}, {})
    assert list(stayed.answers) == list(range(len(stayed.steps)))
    assert [at for at, answer in stayed.answers.items() if answer.reloaded] == [step]
    assert all(250 < answer.milliseconds < 60_000 for answer in stayed.answers.values())
    assert b"127.0.0.1" not in study.path.with_suffix(".sqlite").read_bytes()


def status_of(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.status
    except urllib.error.HTTPError as error:
        return error.code


def test_the_server_holds_nothing_else_and_survives_a_restart_and_a_failed_write(page, tmp_path):
    study = studies.built(tmp_path, **SHORT, attention_checks=0)
    paths = """studies compare theory benchmark your_data pages/studies.py participant app.js call/
        _stcore/health static/index.html trial.toml trial.sqlite trial.stimuli.json ../trial.toml
        %2e%2e/trial.toml docs""".split()
    with running_study(study.path) as server:
        assert {status_of(f"{server.address}/{path}") for path in paths} == {404}
        page.goto(server.address)
        shown(page)
        page.get_by_text("I do not agree").click()
        expect(page.locator("#code")).to_have_text(study.design.codes.declined)
        assert (study.n_enrolled(), page.evaluate("localStorage.length")) == (0, 0)
        page.reload()
        until(page, "Question 1 of")
        step = int(shown(page))
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("could not be saved")

    def sql(statement):
        with contextlib.closing(sqlite3.connect(study.path.with_suffix(".sqlite"))) as connection:
            connection.execute(statement)

    with running_study(study.path, port=server.port) as server:
        sql(
            "CREATE TRIGGER t BEFORE INSERT ON sidelight_answers BEGIN SELECT RAISE(FAIL, 'x'); END"
        )
        first_offer = page.get_by_text("Try again", exact=True).element_handle()
        with page.expect_response(lambda response: response.status == 503):
            first_offer.click()
        first_offer.wait_for_element_state("hidden")
        expect(page.get_by_role("alert")).to_contain_text("could not be saved")
        expect(page.locator("#title")).to_have_text("Question 1 of 2")
        sql("DROP TRIGGER t")
        page.get_by_text("Try again", exact=True).click()
        expect(page.locator("#title")).to_have_text("Question 2 of 2")
        page.evaluate("""() => {
            Object.defineProperty(document, "hidden", { value: true, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
            delete document.hidden;
        }""")
        go_on(page)
        with page.expect_popup() as opening:
            page.evaluate("void open(location.href)")
        assert shown(opening.value) == shown(page)
    answers = study.collected().participants[0].answers
    assert answers[step].content == {"choice": "positive"}
    assert (answers[step].hidden, answers[step + 1].hidden) == (False, True)


def test_a_study_is_designed_built_previewed_and_piloted_on_the_page(page, address):
    visit(page, address, "studies")
    if listing.known():
        page.get_by_role("button", name="New study").click()
    page.get_by_test_id("stForm").get_by_text("Assisted decision").click()
    page.get_by_label("Name", exact=True).fill("On the page")
    page.get_by_role("button", name="Start from the example").click()
    reach(page, "study=On-the-page")
    expect(page.get_by_text("On-the-page.toml")).to_be_visible()
    expect(page.get_by_role("button", name="Save")).to_be_disabled()
    page.keyboard.press("Escape")
    expect(page.get_by_test_id("stForm")).to_be_hidden()
    enter(page.get_by_label("Title", exact=True), "*My* <b>study")
    expect(page.get_by_text("unsaved changes")).to_be_visible()
    settle(page)
    enter(page.get_by_label("Trials", exact=True), "4")
    page.get_by_role("button", name="Add a question").click()
    added = page.get_by_test_id("stExpander").filter(has_text="New question")
    expect(page.get_by_text("questions.4.text is empty")).to_be_visible()
    settle(page)
    enter(added.get_by_label("Question", exact=True), "Tea?")
    expect(page.get_by_text("questions.4.text is empty")).to_have_count(0)
    settle(page)
    enter(added.get_by_label("Options, one per line"), "Green\nBlack", "Control+Enter")
    expect(button(page, "Save")).to_be_enabled()
    settle(page)
    button(page, "Save").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    settle(page)
    study = Study.open(listing.folder() / "On-the-page.toml")
    assert (study.design.title, study.design.items.trials) == ("*My* <b>study", 4)
    first, *_, last = study.design.questions
    assert (first.accept, last.text, last.options) == (("Yes",), "Tea?", ("Green", "Black"))

    page.get_by_role("tab", name="Preview").click()
    page.get_by_role("button", name="Build the stimuli").click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("#title")).to_have_text("*My* <b>study")
    settle(page)
    frame.get_by_text("I agree to take part").click()
    expect(frame.locator("body")).to_have_attribute("data-screen", "0")
    frame.get_by_label("Go to a screen").select_option("2")
    frame.get_by_role("button", name="Positive").click()
    expect(frame.locator(".verdicts")).to_contain_text("You said Positive")
    assert not list(listing.folder().glob("On-the-page*.sqlite"))

    page.get_by_role("tab", name="Power").click()
    expect(page.get_by_text("Independent answers")).to_be_visible()
    settle(page)
    page.get_by_role("tab", name="Results").click()
    expect(page.get_by_text("Nobody has taken part")).to_be_visible()
    settle(page)
    page.get_by_text("Simulated participants", exact=True).click()
    page.get_by_role("button", name="Simulate", exact=True).click()
    expect(page.get_by_text("120 trials by 30 simulated participants")).to_be_visible()
    expect(page.get_by_text("Over-reliance (simulated)")).to_be_visible()


@pytest.mark.parametrize("password", ["", "open sesame é"])
def test_beyond_loopback_the_page_needs_a_password_and_is_absent_without_one(monkeypatch, password):
    import streamlit as st
    from streamlit.testing.v1 import AppTest

    from explainers.core.paths import app_folder

    real = st.get_option
    monkeypatch.setattr(
        st, "get_option", lambda key: "0.0.0.0" if key == "server.address" else real(key)
    )
    monkeypatch.setenv("SIDELIGHT_ORGANISER_PASSWORD", password)
    app = AppTest.from_file(str(app_folder() / "pages/studies.py"), default_timeout=60).run()
    assert (len(app.text_input), len(app.radio), len(app.exception)) == (bool(password), 0, 0)
    if password:
        app.text_input[0].input("open").run().button[0].click().run()
        assert (len(app.error), len(app.radio)) == (1, 0)
        app.text_input[0].input(password)
        assert app.button[0].click().run().radio[0].label == "Protocol"


def test_a_fresh_app_behind_a_proxy_does_not_have_the_page(browser):
    with (
        running_app() as address,
        browser.new_context(extra_http_headers={"X-Forwarded-For": "192.0.2.1"}) as context,
    ):
        page = context.new_page()
        page.goto(f"{address}/studies")
        expect(page.get_by_text("Page not found")).to_be_visible()
        expect(page.get_by_role("link", name="Studies")).to_have_count(0)
