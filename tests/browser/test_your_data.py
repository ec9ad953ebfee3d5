import io
import os
import pickle
import re
import sys

import diskcache
import joblib
import pandas as pd
import pytest
import skops.io
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeClassifier

from explainers.core.prose import percent
from scripts.browser import settle
from scripts.server import running_app
from tests.browser.steps import open_section
from tests.own_files import applications, loans, reviews, swatches, zipped
from tests.own_models import colour_graph
from tests.test_regression import houses

HOSTILE = "<b>x</b> *a* :red[b] $c$"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="module")
def address(home):
    with running_app(environment=os.environ | {"SIDELIGHT_HOME": str(home)}) as running:
        yield running


def upload(page, card, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator(f".st-key-{card} input[type=file]").set_input_files(file)


def bring(page, address, name, content):
    page.goto(f"{address}/your_data")
    upload(page, "data", name, content)


def choose(page, label, option):
    settle(page)
    box = page.get_by_role("combobox", name=label, exact=True)
    box.scroll_into_view_if_needed()
    box.select_text()
    box.press_sequentially(option[:4], delay=100)
    page.get_by_role("option", name=option, exact=True).click()


def explain(page):
    expect(page.get_by_role("button", name="Explain a prediction")).to_be_visible()
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.get_by_role("button", name="Explain a prediction").click()
    expect(page.locator(".st-key-why")).to_be_visible()
    expect(page).to_have_url(re.compile("instance="))
    settle(page)
    expect(page.locator(".verdict.failed")).to_have_count(0)


def test_a_text_file_from_upload_to_explanation_and_for_nobody_else(page, browser, address, home):
    bring(page, address, "reviews.tsv", reviews().to_csv(sep="\t", index=False).encode("utf-16"))
    expect(page.locator(".confusion td.shade")).to_have_text(["15", "0", "0", "15"])
    explain(page)
    strongest = page.locator(".st-key-card-lime .bars > bdi").first
    expect(strongest).to_have_text(re.compile("superb|awful"))
    page.reload()
    expect(strongest).to_have_text(re.compile("superb|awful"))

    stranger = browser.new_page()
    stranger.goto(page.url)
    expect(stranger.get_by_text("an upload that is no longer available")).to_be_visible()
    # The same name, label and model, so that any shared cache would answer with the first's.
    other = reviews().replace({"superb": "tasty", "awful": "stale"}, regex=True)
    bring(stranger, address, "reviews.tsv", other.to_csv(sep="\t", index=False).encode())
    explain(stranger)
    expect(stranger.locator(".st-key-card-lime .bars > bdi").first).to_have_text(
        re.compile("tasty|stale")
    )
    expect(stranger.get_by_text(re.compile("superb|awful"))).to_have_count(0)
    stranger.close()
    # The app prepares its first example as it starts. Nothing of a visitor's joins that.
    files = [path for path in home.rglob("*") if path.is_file()]
    assert all(path.is_relative_to(home / "cache" / "models") for path in files)
    with diskcache.Cache(home / "cache" / "models") as cache:
        assert list(cache) == ["rotten-tomatoes-logistic"]


def test_a_table_is_previewed_corrected_explained_and_offered_elsewhere(page, address):
    table = loans().rename(columns={"age": HOSTILE})
    table["letter"] = table["decision"].str[0]
    table["day"] = "01/02/2024"
    content = "Loans of 2024\n\n" + table.to_csv(sep=";", decimal=",", index=False)
    bring(page, address, "loans.csv", content.encode("cp1252"))
    expect(page.locator(".verdict.failed")).to_contain_text("“01/02/2024” on line 4 can be read in")
    page.get_by_role("button", name="Day first").click()
    expect(page.locator(".notes")).to_contain_text("decimal comma")
    choose(page, "Label", "decision")
    heading = page.locator(".preview th")
    expect(heading.filter(has_text="customer id").locator(".role")).to_have_text("id")
    expect(heading.filter(has_text="letter")).to_contain_text("gives the label away")
    expect(heading.filter(has_text=HOSTILE)).to_contain_text("number")
    page.get_by_text("Column types").click()
    choose(page, "letter", "ignore")
    expect(heading.filter(has_text="letter")).to_contain_text("left out")
    choose(page, "Model", "Decision tree")
    expect(page.locator(".st-key-model .figures")).to_contain_text("100%")
    explain(page)
    open_section(page, "Scores and agreement")
    names = page.locator(".strip thead th").filter(has_text=re.compile("."))
    expect(names).to_have_text([HOSTILE, "income", "city", "day"])
    page.get_by_role("link", name="Whole model").click()
    expect(page.locator(".st-key-importance")).to_be_visible()
    settle(page)
    open_section(page, "Global rules")
    expect(page.locator(".st-key-rules")).to_contain_text("Oslo")


def test_a_zip_of_images_from_upload_to_explanation(page, address):
    bring(page, address, "colours.zip", zipped(swatches()))
    expect(page.locator(".thumbnails img")).to_have_count(12)
    expect(page.locator(".confusion td.shade")).to_have_text(["3", "0", "0", "3"])
    explain(page)
    expect(page.locator(".st-key-prediction")).to_contain_text(re.compile("label is “(red|blue)”$"))


def test_only_safe_models_come_in_through_the_browser(page, address, tmp_path):
    table = loans()[["age", "income"]]
    tree = DecisionTreeClassifier().fit(
        table, (table["income"] > 3000).map({True: "rich", False: "poor"})
    )
    bring(page, address, "new.csv", table.to_csv(index=False).encode())
    expect(page.get_by_text("Training needs a label")).to_be_visible()
    page.get_by_text("Hugging Face", exact=True).click()
    (tmp_path / "config.json").write_text("{}")
    page.get_by_placeholder("owner/model").fill(str(tmp_path))
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-model")).to_contain_text("is no Hugging Face name")
    page.get_by_text("Upload yours").click()
    upload(page, "model", "tree.skops", pickle.dumps(tree))
    expect(page.locator(".st-key-model")).to_contain_text("is a pickle")
    page.locator(".st-key-remove-model button").click()
    upload(page, "model", "tree.skops", skops.io.dumps(tree))
    explain(page)
    expect(page.locator(".st-key-card-maire .sentence")).to_contain_text("income")


def test_the_command_serves_a_file_and_a_pickle(page, browser, tmp_path):
    table = loans()
    table.to_csv(tmp_path / "loans.csv", index=False)
    joblib.dump(
        DecisionTreeClassifier().fit(table[["income"]], table["decision"]), tmp_path / "m.joblib"
    )
    source = ["--data", tmp_path / "loans.csv", "--model", tmp_path / "m.joblib", "--trust"]
    with running_app([sys.executable, "-m", "explainers.cli", *source]) as served:
        page.goto(served)
        expect(page.locator(".st-key-card-shap .bars")).to_contain_text("income =")
        expect(page.get_by_role("combobox", name="Model", exact=True)).to_have_value("m.joblib")
        page.goto(f"{served}/your_data")
        expect(page.locator(".st-key-model .figures")).to_contain_text("on 200 instances")
        choose(page, "Label", "No label")
        expect(page.get_by_text("With no label, it has no accuracy")).to_be_visible()
        assert str(tmp_path) not in page.content()
        explain(page)
        other = browser.new_page()
        other.goto(f"{served}/your_data")
        expect(other.get_by_role("combobox", name="Label", exact=True)).to_have_value("decision")
        other.close()


def test_a_pending_row_is_found_by_its_id_and_the_benchmark_joins_the_sheet(page, address):
    xgboost = pytest.importorskip("xgboost")
    sheet, features = applications(), ["income", "debt"]
    known, pending = sheet.dropna(), sheet[sheet.decision.isna()]
    fitted = xgboost.XGBClassifier(n_estimators=8, max_depth=2, n_jobs=1)
    fitted.fit(known[features], known.decision == "approved")
    sheet.to_excel(workbook := io.BytesIO(), index=False)
    bring(page, address, "loans.xlsx", workbook.getvalue())
    expect(page.locator(".preview")).to_contain_text(str(sheet["Customer Number"][0]))
    settle(page)
    page.get_by_text("Upload yours").click()
    upload(page, "model", "loans.json", bytes(fitted.get_booster().save_raw("json")))
    expect(page.locator(".st-key-model .figures")).to_contain_text("Accuracy on this file")
    expect(page.locator(".st-key-model .figures")).to_contain_text("on 190 instances")
    explain(page)

    row = pending.iloc[[4]]
    settle(page)
    page.get_by_placeholder("Search rows").fill(str(row["Customer Number"].item()))
    page.keyboard.press("Enter")
    expect(page.get_by_role("spinbutton", name="income")).to_have_value(str(row.income.item()))
    settle(page)
    chances = dict(
        zip(["refused", "approved"], fitted.predict_proba(row[features])[0], strict=True)
    )
    predicted = max(chances, key=chances.get)
    expect(page.locator(".st-key-prediction")).to_contain_text(percent(float(chances[predicted])))
    expect(page.locator(".st-key-prediction")).not_to_contain_text("true label")
    for method in ("lime", "anchors", "maire", "shap"):
        expect(page.locator(f".st-key-card-{method}")).to_contain_text("income")
    expect(page.locator(".verdict.failed")).to_have_count(0)

    page.get_by_role("link", name="Benchmark").click()
    expect(page.locator(".st-key-take-away")).to_be_visible(timeout=120_000)
    settle(page)
    with page.expect_download() as download:
        page.locator(".st-key-take-away").get_by_role("button", name="CSV").click()
    table = pd.read_csv(download.value.path())
    both = table.merge(sheet, on="Customer Number", validate="many_to_one")
    assert len(both) == len(table)
    assert set(both["Customer Number"]) == set(pending["Customer Number"])
    assert ((both.target == "approved") == fitted.predict(both[features])).all()


def test_the_scaling_of_a_graphs_pixels_is_asked_for(page, address):
    bring(page, address, "swatches.zip", zipped(swatches()))
    page.get_by_role("radio", name="Upload yours").click()
    upload(page, "model", "m.onnx", colour_graph([[0, 1], [0, 0], [1, 0]], [0, 0]))
    expect(page.get_by_text("it could as well be")).to_be_visible()
    choose(page, "Pixels are scaled", "from 0 to 255")
    expect(page.locator(".st-key-model .figures")).to_contain_text("100")


def test_a_file_can_be_said_to_have_no_label_and_a_models_labels_can_be_named(page, address):
    rows = loans()[["age", "income"]]
    tree = DecisionTreeClassifier(max_depth=2)
    file = rows.assign(channel=["web", "shop"] * 100).to_csv(index=False).encode()
    bring(page, address, "new.csv", file)
    page.get_by_role("radio", name="Upload yours").click()
    upload(page, "model", "m.skops", skops.io.dumps(tree.fit(rows, (rows.age > 50) * 1)))
    expect(page.get_by_text("We guessed that “channel” is the label")).to_be_visible()
    page.get_by_role("button", name="No, there is no label").click()
    expect(page.get_by_text("With no label, it has no accuracy")).to_be_visible()
    settle(page)
    page.locator(".st-key-remove-model button").click()
    upload(page, "model", "tags.skops", skops.io.dumps(tree.fit(rows, (rows > rows.mean()) * 1)))
    open_section(page, "Name its labels")
    page.get_by_role("textbox", name="Output 1").fill("senior")
    page.keyboard.press("Enter")
    settle(page)
    explain(page)
    expect(page.get_by_text("would say “not senior”").first).to_be_visible()


def test_a_guess_a_test_file_and_a_model_that_does_not_fit_are_asked_about(page, address):
    table = loans().rename(columns={"decision": "went"})
    bring(page, address, "train.csv", table[:120].to_csv(index=False).encode())
    page.get_by_role("button", name="Yes, went").click()
    expect(page.get_by_text("only a guess")).to_have_count(0)
    choose(page, "Test set", "A second file")
    upload(page, "data", "test.csv", table[120:].to_csv(index=False).encode())
    expect(page.locator(".st-key-model .figures")).to_contain_text("on 80 instances")
    settle(page)
    page.get_by_text("Upload yours").click()
    backwards = DecisionTreeClassifier().fit(table[["income"]].iloc[::-1], table.went)
    upload(page, "model", "tree.skops", skops.io.dumps(backwards))
    expect(page.locator(".st-key-model")).to_contain_text("no better than guessing")
    expect(page.get_by_role("button", name="Explain a prediction")).to_have_count(0)
    settle(page)
    page.get_by_role("button", name="Explain it anyway").click()
    explain(page)


def test_a_row_with_free_text_can_be_typed(page, address):
    tickets = loans(120).assign(description=reviews().review, decision=reviews().sentiment, floor=1)
    bring(page, address, "tickets.csv", tickets.to_csv(index=False).encode())
    explain(page)
    settle(page)
    page.get_by_text("Edit this row").click()
    page.get_by_role("textbox", name="description").fill("an awful new zeppelin")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".st-key-card-fred")).to_contain_text("zeppelin")
    expect(page.locator(".st-key-card-lime .bars > bdi").first).to_have_text("awful")


def test_a_price_table_is_predicted_as_a_number_and_explained(page, address):
    rows, prices = houses(300)
    bring(
        page,
        address,
        "houses.csv",
        rows.assign(price=prices + 500_000).to_csv(index=False).encode(),
    )
    choose(page, "Label", "price")
    expect(page.get_by_text("predict the number itself")).to_be_visible()
    choose(page, "What to predict", "Predict the number")
    expect(page.get_by_text("Mean error")).to_be_visible()
    explain(page)
    expect(page.locator(".st-key-card-maire")).to_contain_text("“price” stays within ± ")
    expect(page.locator(".st-key-card-shap")).to_contain_text("in units of “price”")
    expect(page.locator(".verdict.unknown, .verdict.differs")).to_have_count(0)
