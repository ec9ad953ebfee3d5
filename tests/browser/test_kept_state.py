"""What a visitor has chosen stays as it was, whatever they do next."""

import re

from playwright.sync_api import expect

from tests import studies
from tests.browser.steps import enter, reach, reload, visit


def test_a_box_of_ones_own_stays_when_the_row_is_edited(page, address):
    visit(page, address, dataset="hearts", model="tree", seeds=0, box='{"age": [2, 9]}')
    sentence = page.locator(".st-key-own-box .sentence .held")
    before = sentence.inner_text()
    enter(page.get_by_role("spinbutton", name="age"), "29")
    reach(page, "edits=")
    expect(sentence).to_have_text(before)


def test_a_benchmarks_settings_outlast_a_visit_to_another_page(page, address):
    visit(page, address, "benchmark", dataset="wine", methods="lime", limit=3)
    page.get_by_role("link", name="Your data").click()
    reach(page, "/your_data")
    page.get_by_role("link", name="Benchmark").click()
    reach(page, "/benchmark.*methods=lime(&|$)")
    expect(page).to_have_url(re.compile("limit=3(&|$)"))


def test_a_studys_tab_outlasts_a_reload(page, address, tmp_path):
    studies.built(tmp_path, name="kept")
    visit(page, address, "studies", study="kept")
    page.get_by_role("tab", name="Results").click()
    reach(page, "tab=Results")
    reload(page)
    expect(page.get_by_role("tab", name="Results")).to_have_attribute("aria-selected", "true")


def test_global_rules_fit_a_phone(page, address):
    page.set_viewport_size({"width": 390, "height": 900})
    visit(page, address, "global_rules", dataset="penguins", model="tree", rows=10, rules=3)
    table = page.locator(".rule-list")
    assert table.evaluate("table => table.scrollWidth <= table.parentElement.clientWidth")
