"""The wheel holds the whole product, and works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import explainers as ex
from explainers.study import servers
from explainers.study.study import Study
from scripts.server import running, running_app
from tests import studies
from tests.browser.steps import button, visit

ROOT = Path(__file__).parents[2]
# Python then finds none of the extras, nor the packages that only the tests use.
WITHOUT_EXTRAS = """
from importlib.machinery import PathFinder

absent = "torch transformers distributed psycopg lime shap xgboost lightgbm skl2onnx openai".split()
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in absent else find(name, *rest)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel built from the source distribution, installed in a folder of its own."""
    folder = tmp_path_factory.mktemp("installed")
    uv = [sys.executable, "-m", "uv", "--quiet", "--system-certs"]
    pins = ["--build-constraints", ROOT / "constraints.txt"]
    subprocess.run([*uv, "build", *pins, "--out-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    install = ["pip", "install", "--python", sys.executable, "--no-deps", "--target"]
    subprocess.run([*uv, *install, folder / "site", wheel], check=True)
    (folder / "site" / "sitecustomize.py").write_text(WITHOUT_EXTRAS)
    return folder / "site"


@pytest.fixture
def user(installed, tmp_path):
    """The installed command, and the folder and the environment that it runs in."""
    environment = os.environ | {"PYTHONPATH": str(installed)}
    return [str(installed / "bin" / "sidelight")], tmp_path, environment


def output(user, line):
    command, folder, environment = user
    return subprocess.check_output(command + line.split(), cwd=folder, env=environment, text=True)


def test_the_installed_command_explains_and_serves_the_app(installed, user, page):
    command, folder, environment = user
    where = [sys.executable, "-c", "import explainers.core.paths as p; print(p.app_folder())"]
    found = subprocess.check_output(where, cwd=folder, env=environment, text=True)
    assert found.strip() == str(installed / "explainers" / "_app")
    assert ex.Comparison.from_json(output(user, "explain --json")).target == "negative"
    with running_app(command, folder, environment) as address:
        page.goto(address)
        expect(page.locator(".verdict.agrees")).to_have_count(5)
        expect(page.get_by_text("Deploy")).to_have_count(0)


def test_the_installed_command_runs_a_batch_and_a_study(user, page):
    command, folder, environment = user
    batch = "batch --dataset wine --method lime --limit 2 --jobs 1 --out b.parquet --html b.html"
    assert "holds 2 instances" in output(user, batch)
    output(user, "study new trial.toml")
    assert "l2x" not in Study.open(folder / "trial.toml").design.conditions.methods
    title = studies.write(folder).design.title
    output(user, "study build trial.toml")
    output(user, "study simulate trial.toml --participants 4")
    assert "out.codebook.csv" in output(user, "study export trial.toml --simulated --out out.csv")
    report = output(user, "study report trial.toml --simulated --out out.html")
    assert "by 4 simulated participants" in report
    with running([*command, "study", "serve", "trial.toml"], None, folder, environment) as server:
        page.goto(server.address)
        expect(page.locator("#title")).to_have_text(title)


def test_a_study_goes_live_from_the_installed_page(user, page):
    study = studies.built(user[1], name="installed")
    try:
        with running_app(*user) as address:
            visit(page, address, "studies", study="installed", tab="Go live")
            button(page, "Go live").click()
            link = page.get_by_role("link", name="Open the link").get_attribute("href")
        page.goto(link)
        expect(page.locator("#title")).to_have_text(study.design.title)
    finally:
        servers.stop(study.path)
