import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

import explainers as ex
from explainers.cli import main
from explainers.core.prose import amount
from explainers.figures.describe.weights import strongest
from scripts.browser import settle
from tests.browser.steps import button, choose, in_view, reach, visit


def test_the_view_follows_from_compare_and_the_sign_change_can_be_found(page, address):
    visit(page, address, index=2, **{"lime.scale": "score"})
    page.get_by_role("link", name="Theory").click()
    expect(page.locator(".st-key-route")).to_contain_text("Linear score (our own derivation")
    reach(page, r"theory\?.*index=2")
    expect(page.locator(".boxlayer .box")).to_have_count(16)
    expect(page.get_by_text("Predicted: noise and ridge")).to_be_visible()
    button(page, "Show me one that does").click()
    expect(page.get_by_text("changes sign near")).to_be_visible()
    expect(page.locator(".st-key-route")).to_contain_text("published result")


def test_prefixes_bounds_and_what_the_searches_return(page, address):
    visit(page, address, "theory", index=2)
    page.get_by_text("Anchors", exact=True).click()
    reach(page, "method=anchors")
    for shown in (
        "Berry-Esseen bound",
        "Gaussian precision",
        "◆ glib, hero, which",
        "Published search",
    ):
        expect(page.get_by_text(shown, exact=True)).to_be_visible()
    plot = page.get_by_test_id("stCard").filter(has_text="Precision, word by word")
    in_view(plot.get_by_role("button", name="Formula")).click()
    expect(page.locator(".katex-display").first).to_be_visible()
    expect(page.locator(".katex-error")).to_have_count(0)


@pytest.mark.parametrize(
    ("view", "shown"),
    [
        ("method=fred", "takes 4,714 samples"),
        ("method=fred&model=mlp&instance=844", "the true drops are estimated too"),
        ("method=lime&model=mlp&instance=844", "these lines are estimates"),
        ("method=anchors&model=mlp&instance=844", "Gradient × IDF"),
        ("method=lime&model=logistic-l2&lime.scale=score", "Published 1.36 rule"),
        ("method=anchors&model=rule&rule=a+and+b&show=own&text=a+a+a+a+a+b", "The model needs “a”"),
        ("method=lime&show=own&text=superb", "With one word, LIME is exact and has no bandwidth"),
        ("method=lime&dataset=penguins", "The lines are flat"),
        ("method=lime&dataset=penguins&model=mlp", "the estimate gives"),
        ("method=shap&shap.scale=score", "it interacts with no other word"),
        ("method=shap&show=own&text=superb", "SHAP scores every coalition"),
        ("method=shap&dataset=shapes", "with every superpixel removed"),
        ("method=fred&dataset=penguins", "This panel is about FRED on texts"),
        ("method=fred&show=own&text=zq+zx", "No subset"),
        ("method=why&dataset=shapes", "Its window reads"),
    ],
)
def test_every_kind_of_model_gets_a_page(page, address, view, shown):
    page.goto(f"{address}/theory?{view}")
    settle(page)
    expect(page.get_by_text(shown)).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def test_shaps_panel_adds_up_a_rows_values_and_follows_one_column(page, address):
    visit(page, address, "theory", method="shap", dataset="hearts")
    model = ex.load_model("hearts")
    exact = ex.expected(model, model.dataset.test.instances.iloc[0], "shap", scale="score")
    second = strongest(exact)[1]
    name, value = exact.parts[second].label, amount(exact.attribution.values[second])
    expect(page.get_by_text(f"Output {amount(exact.prediction)}")).to_be_visible()
    choose(page, "Column", name)
    reach(page, "rank=1")
    expect(page.get_by_text(f"“{name}” adds")).to_contain_text(f"theory gives {value}")


def test_the_reproduction_report_draws_offline(page, tmp_path):
    report = tmp_path / "report.html"
    CliRunner().invoke(main, ["reproduce", "lime-tree", "--runs", "3", "--html", str(report)])
    page.goto(report.as_uri())
    expect(page.locator(".boxlayer .box")).to_have_count(18)
