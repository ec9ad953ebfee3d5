"""What a participant does."""

from playwright.sync_api import expect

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
