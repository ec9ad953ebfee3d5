import io
import os
import re

from PIL import Image
from playwright.sync_api import expect

import explainers as ex
from explainers.core.prose import percent
from scripts.browser import settle
from scripts.server import running_app


def card(page, method):
    return page.locator(f".st-key-card-{method}")


def test_the_watermark_is_found_hidden_and_kept_in_the_permalink(page, address):
    page.goto(f"{address}/?dataset=shapes")
    expect(page.locator(".verdict.agrees")).to_have_count(5)
    expect(card(page, "anchors").locator(".theory .chip")).to_have_text(["#12"])
    expect(page.locator(".st-key-checks")).to_contain_text("1 superpixel lowers the output faster")
    assert page.evaluate("[...document.querySelectorAll('.sl img')].every(i => i.naturalWidth)")
    prediction = page.locator(".st-key-prediction .headline")
    expect(prediction).to_contain_text("triangle")

    page.get_by_role("button", name="Hide #12").click()
    for _ in ("before", "after reloading"):
        expect(prediction).to_contain_text("disc")
        expect(page.get_by_role("button", name="Hide #12", pressed=True)).to_be_visible()
        expect(page).to_have_url(re.compile("out=11"))
        page.reload()

    page.get_by_role("button", name="Hide #12").press("Enter")
    expect(prediction).to_contain_text("triangle")
    page.get_by_text("Grid", exact=True).click()
    expect(page).to_have_url(re.compile("cut=grid"))
    expect(page.get_by_role("button", name="Hide #1", exact=True)).to_have_attribute(
        "d", re.compile(r"^M23\.5,32 ")
    )


def test_an_upload_is_explained_and_a_bad_one_refused(page, address):
    model = ex.load_model("shapes", "honest")
    square = model.dataset.test.instances[3]
    file = io.BytesIO()
    Image.fromarray(square).save(file, "PNG")
    page.goto(f"{address}/?dataset=shapes&model=honest&show=own&segments=6")
    settle(page)
    upload = page.locator("input[type=file]")
    upload.set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": file.getvalue()})
    expect(page.locator(".headline")).to_have_text(f"square · {percent(model([square]).max())}")
    expect(page.locator(".verdict")).to_have_count(5)
    upload.set_input_files({"name": "b.png", "mimeType": "image/png", "buffer": b"words"})
    expect(page.locator(".verdict.failed")).to_contain_text("none of the formats")


def test_a_network_draws_a_first_estimate_and_drops_it_when_the_visitor_moves_on(
    pretrained, page, address
):
    page.goto(f"{address}/?dataset=photos")
    expect(page.locator(".headline")).to_contain_text("Egyptian cat")
    expect(page.get_by_text(re.compile(r"about \d+ s left"))).to_be_visible()
    expect(card(page, "lime").locator(".draft")).to_contain_text("from 75 samples")
    expect(page.locator(".verdict")).to_have_count(0)

    page.get_by_role("button", name="Next").click()
    expect(page.locator(".headline")).to_contain_text("espresso")
    expect(card(page, "lime")).not_to_contain_text("Egyptian cat")
    page.get_by_role("combobox", name="Class").click()
    expect(page.get_by_role("option")).to_have_count(6)

    page.goto(f"{address}/?dataset=photos&index=1&segments=4")
    expect(page.locator(".verdict")).to_have_count(5)
    expect(page.locator(".draft")).to_have_count(0)


def test_a_failed_download_offers_the_shapes(page, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    with running_app(environment=os.environ | offline) as address:
        page.goto(f"{address}/?dataset=photos")
        expect(page.locator(".verdict.failed")).to_contain_text("could not be downloaded")
        page.get_by_role("button", name="Use the shapes").click()
        expect(page.locator(".headline")).to_contain_text("triangle")
