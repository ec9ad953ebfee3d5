"""What gets installed, and working with the versions and systems that the pins do not cover."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tokenizers
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from xgboost import Booster, XGBClassifier

import explainers as ex
from explainers.core import command
from explainers.models.catalogue import embeddings
from explainers.study import servers
from explainers.study.errors import StudyError
from scripts import install, reach

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))


def requirements(name):
    lines = (line.partition("#")[0] for line in (ROOT / name).read_text().splitlines())
    return [Requirement(line) for line in lines if line.strip()]


def test_all_that_make_installs_is_pinned_to_an_allowed_version():
    groups, extras = PROJECT["dependency-groups"], PROJECT["project"]["optional-dependencies"]
    lists = [PROJECT["build-system"]["requires"], groups["build"], groups["dev"], *extras.values()]
    wanted = [*requirements("requirements.txt"), *(Requirement(r) for rs in lists for r in rs)]
    pins = {}
    for pin in requirements("constraints.txt"):
        (exact,) = pin.specifier
        assert exact.operator == "=="
        pins.setdefault(canonicalize_name(pin.name), []).append(exact.version)
    for each in wanted:
        assert all(version in each.specifier for version in pins[canonicalize_name(each.name)])


def test_the_installer_takes_the_pythons_that_the_package_does():
    allowed = SpecifierSet(PROJECT["project"]["requires-python"])
    minors = [minor for minor in range(30) if f"3.{minor}" in allowed]
    assert ((3, minors[0]), (3, minors[-1])) == (install.OLDEST, install.NEWEST)


@pytest.mark.parametrize("minor", [10, 15])
def test_another_python_is_refused_before_anything_is_made(minor, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "sys", SimpleNamespace(version_info=(3, minor), exit=sys.exit))
    with pytest.raises(SystemExit, match=rf"3\.11 to 3\.14, and this is 3\.{minor}"):
        install.install(tmp_path / "venv", "product")
    assert not (tmp_path / "venv").exists()


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """Installs from a copy of the inputs, and returns the steps, which are not really run."""
    for path in (*install._INPUTS, *(install.program(tmp_path, n) for n in ("python", "pip3"))):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    monkeypatch.setattr(install, "ROOT", tmp_path)

    def steps(stage, failing=None):
        lines = []

        def run(words, **_):
            lines.append(" ".join(words[2:]))
            return SimpleNamespace(returncode=words[-1] == failing)

        monkeypatch.setattr(install, "subprocess", SimpleNamespace(run=run))
        install.install(tmp_path, stage)
        return lines

    return steps


def test_every_step_is_given_the_pins(installer):
    steps = installer("tools")
    assert [step.split()[-1] for step in steps] == ["uv", ".", "torch", "dev"]
    assert all("--constraint constraints.txt" in step for step in steps)
    assert all("--build-constraints constraints.txt" in s for s in steps if s.startswith("uv"))


def test_a_stage_runs_again_only_after_a_failure_or_a_change(installer, tmp_path):
    with pytest.raises(SystemExit, match=r"This step failed: .* dev"):
        installer("tools", failing="dev")
    assert installer("product") == []
    assert len(installer("tools")) == 2
    assert installer("tools") == []
    (tmp_path / "constraints.txt").write_text("uv==1")
    assert len(installer("product")) == 2


def test_a_dependency_is_reached_only_by_the_products_own_import(monkeypatch):
    # An audit hook cannot be removed again.
    monkeypatch.setattr(sys, "addaudithook", lambda _: None)
    missed = pytest.raises(RuntimeError, match=r"Nothing used segno, xlrd\.")
    with missed, reach.reaching({"scikit-learn", "segno", "xlrd"}):
        exec("from sklearn import tree", {"__name__": "explainers.any"})
        exec("import segno", {"__name__": "another.package"})
    extras = reach.dependencies(with_extras=True) - reach.dependencies(with_extras=False)
    assert {"torch", "psycopg"} <= extras


@pytest.mark.parametrize(
    ("folder", "argument", "line"),
    [
        ("app", "words.toml", r"C:\app\sidelight.exe words.toml"),
        ("app", r"C:\Ann's & Bo's\é.toml", r'''C:\app\sidelight.exe "C:\Ann's & Bo's\é.toml"'''),
        ("app", "good,bad", r'C:\app\sidelight.exe "good,bad"'),
        ("Ann O'Neil", "a b", r"& 'C:\Ann O''Neil\sidelight.exe' 'a b'"),
        ("app", "$(x) `n", r"& C:\app\sidelight.exe '$(x) `n'"),
        ("app", "%PATH%", r"& C:\app\sidelight.exe '%PATH%'"),
        ("app", 'a "b" ’c', r"""& C:\app\sidelight.exe 'a "b" ’’c'"""),
    ],
)
def test_a_printed_command_is_quoted_for_windows_there(folder, argument, line, monkeypatch):
    script = rf"C:\{folder}\sidelight.exe"
    monkeypatch.setattr(command, "shutil", SimpleNamespace(which=lambda *_, **__: script))
    monkeypatch.setattr(command, "sys", SimpleNamespace(platform="win32"))
    assert command.command_line(argument) == line


def test_on_windows_a_live_study_does_not_share_the_apps_console(tmp_path, monkeypatch):
    no_window, new_group, given = 0x08000000, 0x00000200, {}

    def popen(_, **options):
        given.update(options)
        return SimpleNamespace(returncode=1, wait=lambda: 1, kill=lambda: None)

    windows = SimpleNamespace(
        Popen=popen,
        DEVNULL=subprocess.DEVNULL,
        CREATE_NO_WINDOW=no_window,
        CREATE_NEW_PROCESS_GROUP=new_group,
    )
    monkeypatch.setattr(servers, "subprocess", windows)
    monkeypatch.setattr(servers, "sys", SimpleNamespace(platform="win32"))
    with pytest.raises(StudyError):
        servers.start(tmp_path / "any.toml", servers.LOOPBACK)
    assert given["creationflags"] == no_window | new_group


def test_categories_are_read_as_xgboost_3_5_saves_them(monkeypatch):
    kinds = pd.Categorical(list("pqr") * 40)
    rows = pd.DataFrame({"a": np.arange(120.0), "kind": kinds})
    model = XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True).fit(rows, kinds == "p")
    saved = json.loads(model.get_booster().save_raw("json"))
    for column in saved["learner"]["gradient_booster"]["model"]["cats"]["enc"]:
        if "values" in column:
            column["utf8_bytes"] = column.pop("values")
    monkeypatch.setattr(Booster, "save_raw", lambda *_: json.dumps(saved))
    assert ex.expected(model, rows[:1], "shap", data=rows, scale="score").basis == "formula"


def test_minilm_cuts_and_pads_as_tokenizers_does_and_takes_its_new_interface(
    pretrained, monkeypatch
):
    texts = ["", "a warm film", "good " * 254, "good " * 254 + "bad", "so dull " * 400]
    theirs = tokenizers.Tokenizer.from_file(embeddings._files()[0])
    theirs.enable_truncation(256)
    theirs.enable_padding()
    right = theirs.encode_batch(texts)
    from_str = tokenizers.Tokenizer.from_str
    new = SimpleNamespace(from_str=lambda saved: SimpleNamespace(compile=lambda: from_str(saved)))
    monkeypatch.setattr(tokenizers, "Tokenizer", new)
    embeddings._tokeniser.cache_clear()
    ids, mask = embeddings._padded(embeddings._token_ids(texts))
    assert ids.tolist() == [each.ids for each in right]
    assert mask.tolist() == [each.attention_mask for each in right]
    is_cut = [bool(embeddings.EmbeddingModel.notes_on(None, text)) for text in texts]
    assert is_cut == [False, False, False, True, True]
