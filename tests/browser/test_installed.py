"""The wheel holds the whole product, and works away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import explainers as ex
from scripts.server import running_app

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A wheel built from the source distribution, installed in a folder of its own."""
    folder = tmp_path_factory.mktemp("installed")
    uv = [sys.executable, "-m", "uv", "--quiet", "--native-tls"]
    subprocess.run([*uv, "build", "--out-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("*.whl")
    install = [
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        folder / "site",
    ]
    subprocess.run([*uv, *install, wheel], check=True)
    return folder / "site"


def test_the_installed_command_explains_and_serves_the_app(installed, page, tmp_path):
    environment = os.environ | {"PYTHONPATH": str(installed)}
    command = [str(installed / "bin" / "sidelight")]

    def output(*arguments):
        return subprocess.check_output(arguments, cwd=tmp_path, env=environment, text=True)

    where = "from explainers.core.paths import app_folder; print(app_folder())"
    assert output(sys.executable, "-c", where).strip() == str(installed / "explainers" / "_app")
    assert ex.Comparison.from_json(output(*command, "explain", "--json")).target == "positive"
    with running_app(command, tmp_path, environment) as address:
        page.goto(address)
        expect(page.locator(".verdict.agrees")).to_have_count(5)
        expect(page.get_by_text("Deploy")).to_have_count(0)
