import re
from pathlib import Path

from playwright.sync_api import expect

import explainers as ex
from explainers.core.prose import percent
from scripts.browser import settle


def test_rules_editing_a_box_of_ones_own_and_clicking_a_point(page, address):
    model = ex.load_model("penguins", "tree")
    test = model.dataset.test.instances
    page.goto(f"{address}/?dataset=penguins&model=tree")
    maire = page.locator(".st-key-card-maire")
    conditions = ex.explain(model, test.iloc[0], "maire").rule.conditions
    expect(maire.locator(".sentence .held")).to_have_text(list(conditions))
    expect(maire.locator(".histogram")).to_have_count(len(conditions))
    expect(maire).to_contain_text("The rule to beat")
    settle(page)

    edited = test.iloc[[0]].assign(**{"bill length mm": 35.0})
    page.get_by_role("spinbutton", name="bill length mm").fill("35")
    page.keyboard.press("Enter")
    for _ in ("before", "after reloading"):
        expect(page.locator(".st-key-prediction .headline")).to_contain_text(
            model.pipeline.predict(edited)[0]
        )
        expect(page.get_by_role("button", name="Undo my changes")).to_be_visible()
        page.reload()
    settle(page)

    page.get_by_role("combobox", name="Columns to limit").scroll_into_view_if_needed()
    page.get_by_role("combobox", name="Columns to limit").press_sequentially("isl", delay=100)
    page.get_by_role("option", name="island").click()
    page.keyboard.press("Escape")
    share = percent((test["island"] == test["island"][0]).mean())
    expect(page.locator(".st-key-own-box tr", has_text="Yours")).to_contain_text(share)
    settle(page)

    point = page.locator(".st-key-scatter .scatterlayer .trace").nth(1).locator(".point").first
    point.scroll_into_view_if_needed()
    point.hover(force=True)
    index = re.search(r"\d+", page.locator(".hovertext").text_content())[0]
    point.click(force=True)
    expect(page).to_have_url(re.compile(rf"index={index}(&|$)"))
    expect(page.get_by_role("button", name="Undo my changes")).to_have_count(0)


def test_global_rules_are_listed_compared_and_downloaded(page, address):
    page.goto(f"{address}/global_rules?dataset=penguins&rows=20&rules=4")
    expect(page.get_by_text("Decision tree of depth K")).to_have_count(2)
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    rules = ex.RuleSet.from_json(Path(download.value.path()).read_bytes())
    expect(page.locator(".st-key-rules tbody td:nth-child(2)")).to_have_text(
        [r.sentence for r in rules.rules]
    )
    answers = rules.predict(ex.load_dataset("penguins").test.instances)
    expect(page.locator(".st-key-classifier")).to_contain_text(
        percent(1 - answers.count(None) / len(answers))
    )
    page.get_by_role("button", name="Try every K").click()
    expect(page.get_by_text("Decision tree of depth K")).to_have_count(4, timeout=180_000)


def test_maires_bounds_appear_only_when_their_conditions_hold(page, address):
    page.goto(f"{address}/theory?method=maire&step=0")
    expect(page.get_by_text("✗ fails").first).to_be_visible()
    expect(page.get_by_text("The best precise box, at step")).to_contain_text("Now: coverage")
    expect(page.get_by_text("Bounds", exact=True)).to_have_count(0)
    page.get_by_text("Within the lemma", exact=True).click()
    expect(page.get_by_text("✓ holds")).to_have_count(4)
    expect(page.get_by_text("Bounds", exact=True)).to_have_count(4)
