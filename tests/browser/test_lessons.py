import re

from playwright.sync_api import expect

from explainers.lessons import self_test
from explainers.lessons.script import Exhibit, Question, lesson_files, read_lesson
from scripts.browser import settle
from tests.browser.steps import button, in_view, reach, reload, visit


def exhibit(page):
    return page.locator(".st-key-exhibit")


def test_a_student_goes_through_every_lesson(page, address):
    visit(page, address, "lessons")
    onwards = page.get_by_role("button", name=re.compile("^Next"))
    for position, file in enumerate(lesson_files().values()):
        lesson = read_lesson(file)
        for number, step in enumerate(lesson.steps, start=1):
            if position or number > 1:
                onwards.click()
            prose = page.locator(f".st-key-prose-{position + 1}-{number}")
            expect(prose.get_by_role("heading", name=lesson.title)).to_be_visible()
            settle(page)
            questions = [(at, b) for at, b in enumerate(step.blocks) if isinstance(b, Question)]
            for nth, (at, question) in enumerate(questions):
                if step.is_guess:
                    expect(onwards).to_be_disabled()
                right = [option.is_right for option in question.options].index(True)
                options = prose.get_by_test_id("stRadio").nth(nth).locator("label:has(input)")
                options.nth(right).click()
                reach(page, rf"l\.q{number}\.{at}={right}")
                if not step.is_guess:
                    expect(prose.locator(".verdict.agrees").last).to_contain_text("Right.")
            if any("{{guess}}" in block for block in step.blocks if isinstance(block, str)):
                expect(prose.locator(".verdict.agrees").first).to_contain_text("Your guess")
            if any(isinstance(block, Exhibit) for block in step.blocks):
                expect(exhibit(page)).to_be_visible()
            expect(page.locator(".verdict.failed, [data-testid=stException]")).to_have_count(0)
            expect(prose).not_to_contain_text("{{")
    expect(onwards).to_have_count(0)


def test_controls_move_the_exhibit_and_the_link_keeps_them(page, address):
    visit(page, address, "lessons", lesson="be-the-explainer", step=2)
    exhibit(page).get_by_role("button", name="Friday").click()
    expect(exhibit(page).locator(".headline")).to_have_text("26.9%")

    visit(page, address, "lessons", lesson="the-vanishing-word", step=3, **{"l.q1.1": 0})
    expect(page.locator(".verdict.differs")).to_contain_text("Your guess: “very” and “good”")
    expect(exhibit(page).locator(".held")).to_have_text(["good"])
    exhibit(page).get_by_role("slider").press("ArrowLeft")
    for _ in ("before", "after reloading"):
        expect(exhibit(page).locator(".held")).to_have_text(["very", "good"])
        expect(page).to_have_url(re.compile("l.copies=4"))
        reload(page)

    term = page.locator("dfn", has_text="precision").first
    term.focus()
    assert "meet a rule" in term.evaluate("e => getComputedStyle(e, '::after').content")
    page.get_by_text("The formula").click()
    expect(page.locator(".katex").first).to_be_visible()
    settle(page)
    button(page, "For the instructor").click()
    expect(page.get_by_text("five fair coins")).to_be_visible()


def test_a_box_is_drawn_by_dragging(page, address):
    visit(page, address, "lessons", lesson="precision-costs-coverage", step=2)
    expect(exhibit(page).locator(".verdict")).to_contain_text("under the threshold")
    x, y, width, height = in_view(exhibit(page).locator(".draggable .area")).bounding_box().values()
    page.mouse.move(x + 0.4 * width, y + 0.3 * height)
    page.mouse.down()
    page.mouse.move(x + 0.8 * width, y + 0.7 * height, steps=5)
    page.mouse.up()
    expect(exhibit(page).locator(".verdict")).to_contain_text("Precision 100%")
    expect(page).to_have_url(re.compile("l.warmth=16_32"))


def test_the_simulation_test_is_scored(page, address):
    answers = [f"l.before{n}=1" for n in range(8)]
    answers += [
        f"l.after{n}={self_test.is_positive(t):d}" for n, t in enumerate(self_test.ROUNDS["after"])
    ]
    page.goto(f"{address}/lessons?lesson=does-it-help-you&step=3&{'&'.join(answers[1:])}")
    settle(page)
    sentence = exhibit(page).get_by_role("radiogroup", name=self_test.ROUNDS["before"][0])
    sentence.get_by_text("positive").click()
    reach(page, "l.before0=1")
    page.get_by_text("Result", exact=True).click()
    expect(exhibit(page).locator(".figures b")).to_have_text(["4 of 8", "8 of 8"])
