"""The manual's new method, added to a copy of the package just as the manual says."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import explainers as ex
from tests import studies

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
MODEL, TEXT = "weights: good 2, bad -1", "good good food, bad wine"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python beside the copy, and returns what it prints."""
    folder = tmp_path_factory.mktemp("extended")
    for name in ("explainers", "pages", "assets"):
        shutil.copytree(ROOT / name, folder / name)
    manual = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    ((path, code),) = re.findall(r'```python title="(.*?)"\n(.*?)```', manual, re.S)
    (folder / path).write_text(code, encoding="utf-8")
    registry = folder / "explainers" / "methods" / "__init__.py"
    listed = "from explainers.methods.occlusion import OCCLUSION\nREGISTRY.append(OCCLUSION)\n"
    registry.write_text(registry.read_text(encoding="utf-8") + listed, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(folder), "PYTHONUTF8": "1"}

    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")

    return run


def test_it_explains_compares_and_draws_its_card(python):
    lines = python(
        "-c",
        f"""
import explainers as ex
print(ex.explain({MODEL!r}, {TEXT!r}, "occlusion", scale="score").to_json())
comparison = ex.compare({MODEL!r}, {TEXT!r})
print(comparison.to_json())
print(comparison._repr_html_())
""",
    ).split("\n", 2)
    found, comparison = ex.Explanation.from_json(lines[0]), ex.Comparison.from_json(lines[1])
    assert [part.label for part in found.parts] == ["good", "food", "bad", "wine"]
    assert found.attribution.values == (4, 0, -1, 0)
    assert found.provenance.model_calls == 5
    assert len(comparison.explanations) == 6
    assert comparison.no_theory == {"occlusion": "No theory covers Occlusion on a text."}
    card = lines[2].partition("<h3>Occlusion</h3>")[2]
    assert "Which word is missed most?" in card
    assert "Computed exactly" in card


def test_the_commands_offer_it(python, films, tmp_path):
    def sidelight(*arguments):
        return python("-m", "explainers.cli", *arguments)

    assert "occlusion" in sidelight("explain", "--help")
    chosen = ["--model", MODEL, "--method", "occlusion", "--set", "occlusion.scale=score"]
    printed = sidelight("explain", "--text", TEXT, *chosen)
    assert "Occlusion  Which word is missed most?" in printed
    assert re.search(r"good +\+4\.0", printed)
    sidelight("batch", *chosen, "--limit", 1, "--out", tmp_path / "batch.jsonl")
    line = json.loads((tmp_path / "batch.jsonl").read_text())
    assert list(line["scores"]["faithfulness"]) == ["occlusion", "random"]

    study = studies.write(tmp_path)
    study.path.write_text(study.text.replace('"lime"', '"occlusion"'), encoding="utf-8")
    sidelight("study", "build", study.path)
    items = json.loads(study.stimuli_path.read_text())["stimuli"]["items"]
    assert {bool(item["evidence"]["occlusion"]["phrases"]) for item in items} == {True}


def test_the_compare_page_gives_it_a_card(python, films):
    shown = python(
        "-c",
        """
from streamlit.testing.v1 import AppTest
page = AppTest.from_file("pages/compare.py", default_timeout=300).run()
assert not page.exception, page.exception
print(*(getattr(element, "proto", "") for element in page.main))
""",
    )
    assert "Computed exactly" in shown.partition("Which word is missed most?")[2]
