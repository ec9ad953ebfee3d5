import io
import os
import re

from PIL import Image
from playwright.sync_api import expect

import explainers as ex
from explainers.core.prose import percent
from scripts.browser import settle
from scripts.server import running_app
from tests.browser.steps import button, card, reach, reload, visit

# These two states pass, so the page notes them. Looking now and then could miss one.
WATCH = """
window.hasSeen = {};
new MutationObserver(() => {
    const text = (selector) => document.querySelector(selector)?.textContent ?? "";
    hasSeen.timeLeft ||= /about \\d+ (s|min) left/.test(text("[data-testid=stProgress]"));
    hasSeen.draftAlone ||=
        text(".st-key-card-lime .draft").includes("from 75 samples") && !text(".verdict");
}).observe(document, { subtree: true, childList: true, characterData: true });
"""


def test_the_watermark_is_found_hidden_and_kept_in_the_permalink(page, address):
    visit(page, address, dataset="shapes", open="rules")
    expect(page.locator(".verdict.agrees")).to_have_count(5)
    expect(card(page, "anchors").locator(".theory .chip")).to_have_text(["#12"])
    expect(page.get_by_text("1 superpixel lowers the output faster")).to_be_visible()
    page.wait_for_function("[...document.querySelectorAll('.sl img')].every(i => i.naturalWidth)")
    prediction = page.locator(".st-key-prediction .headline")
    expect(prediction).to_contain_text("triangle")

    page.get_by_role("button", name="Hide #12").click()
    for _ in ("before", "after reloading"):
        expect(prediction).to_contain_text("disc")
        expect(page.get_by_role("button", name="Hide #12", pressed=True)).to_be_visible()
        expect(page).to_have_url(re.compile("out=11"))
        reload(page)

    page.get_by_role("button", name="Hide #12").press("Enter")
    expect(prediction).to_contain_text("triangle")
    settle(page)
    page.get_by_text("Grid", exact=True).click()
    reach(page, "cut=grid")
    expect(page.get_by_role("button", name="Hide #1", exact=True)).to_have_attribute(
        "d", re.compile(r"^M23\.5,32 ")
    )


def test_an_upload_is_explained_and_a_bad_one_refused(page, address):
    model = ex.load_model("shapes", "honest")
    square = model.dataset.test.instances[3]
    file = io.BytesIO()
    Image.fromarray(square).save(file, "PNG")
    visit(page, address, dataset="shapes", model="honest", show="own", segments=6)
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": file.getvalue()})
    expect(page.locator(".headline")).to_have_text(f"square · {percent(model([square]).max())}")
    settle(page)
    expect(page.locator(".verdict")).to_have_count(5)
    button(page, "Remove").click()
    upload.set_input_files({"name": "b.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator(".verdict.failed")).to_contain_text("none of the formats")


def test_a_network_draws_a_first_estimate_and_drops_it_when_the_visitor_moves_on(
    pretrained, page, address
):
    page.add_init_script(WATCH)
    page.goto(f"{address}/?dataset=photos")
    expect(page.locator(".headline")).to_contain_text("Egyptian cat")
    page.wait_for_function("window.hasSeen.timeLeft && window.hasSeen.draftAlone")

    button(page, "Next").click()
    expect(page.locator(".headline")).to_contain_text("espresso")
    expect(card(page, "lime")).not_to_contain_text("Egyptian cat")
    page.get_by_role("combobox", name="Class").click()
    expect(page.get_by_role("option")).to_have_count(6)

    visit(page, address, dataset="photos", index=1, segments=4)
    expect(page.locator(".verdict")).to_have_count(5)
    expect(page.locator(".draft")).to_have_count(0)


def test_a_failed_download_offers_the_shapes(page, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    with running_app(environment=os.environ | offline) as address:
        visit(page, address, dataset="photos")
        expect(page.locator(".verdict.failed")).to_contain_text("could not be downloaded")
        page.get_by_role("button", name="Use the shapes").click()
        expect(page.locator(".headline")).to_contain_text("triangle")
