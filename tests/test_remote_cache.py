"""A remote model's cache answers for its own function alone, and loses no paid answer."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import diskcache
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import explainers as ex
from explainers.models.adapters import remote_cache
from explainers.models.neural.endpoint import Endpoint

REFERENCE = Path(__file__).with_name("reference")
TEXT = "good food today"
LEVEL = 0.1


def good(texts):
    return [0.9 if "good" in text else 0.1 for text in texts]


def never(batch):
    raise TypeError("This was paid for already.")


def weights(model):
    return ex.explain(model, TEXT, "shap", target=1).attribution.values


def giving(number, texts):
    return [number] * len(texts)


class Client:
    def __init__(self, number):
        self.options, self.sent, self.calls = {"number": number}, [], 0
        self.lock, self.api_key = threading.Lock(), os.urandom(8).hex()

    def ask(self, texts):
        self.sent.append(texts)
        self.calls += 1
        return giving(self.options["number"], texts)


def closure(number):
    calls = 0

    def ask(texts):
        nonlocal calls
        calls += 1
        return giving(number, texts)

    return ask


def around_an_estimator(number):
    fitted = LinearRegression().fit([[0], [1]], [number, number])
    return lambda texts: fitted.predict([[0]] * len(texts))


def around_a_pipeline(number):
    steps = CountVectorizer(token_pattern="."), FunctionTransformer(lambda x: x), LinearRegression()
    return make_pipeline(*steps).fit(["a", "b"], [number, number]).predict


def around_a_network(number):
    import torch

    network = torch.nn.Linear(1, 1)
    torch.nn.init.zeros_(network.weight), torch.nn.init.constant_(network.bias, number)
    return lambda texts: network(torch.zeros(len(texts), 1))


def written_out(source):
    def make(number):
        exec(source.format(number), names := {})
        return names["ask"]

    return make


MAKERS = {
    "constant": written_out("ask = lambda texts: [{}] * len(texts)"),
    "global": written_out("LEVEL = {}\nask = lambda texts: [LEVEL for _ in texts]"),
    "helper": written_out("level = lambda: {}\nask = lambda texts: [level()] * len(texts)"),
    "default": written_out("ask = lambda texts, level={}: [level] * len(texts)"),
    "wrapped": written_out(
        "import functools\nlevel = functools.cache(lambda: {})\nask = lambda texts: [level()]"
    ),
    "closure": closure,
    "partial": lambda number: functools.partial(giving, number),
    "method": lambda number: Client(number).ask,
    "estimator": around_an_estimator,
    "pipeline": around_a_pipeline,
    "network": around_a_network,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_functions_that_differ_keep_their_own_answers(make, tmp_path):
    def asked(function):
        model = ex.remote(function, cache=tmp_path)
        return model(["a"]), model.calls

    first = make(0.25)
    assert asked(first) == ([0.25], 1)
    with pytest.warns(UserWarning, match="answers of another function"):
        assert asked(make(0.75)) == ([0.75], 1)
    assert [asked(first), asked(make(0.25))] == [([0.25], 0)] * 2
    assert asked(make(0.75)) == ([0.75], 0)


def test_the_warning_says_what_changed_and_how_to_keep_the_answers(tmp_path, monkeypatch):
    def ask(texts):
        return [LEVEL] * len(texts)

    ex.remote(ask, cache=tmp_path)(["a"])
    monkeypatch.setitem(globals(), "LEVEL", 0.2)
    with pytest.warns(UserWarning, match=r"differs in “function\.LEVEL”") as caught:
        ex.remote(ask, cache=tmp_path)(["a"])
    name = str(caught[0].message).split('"')[1]
    assert ex.remote(never, cache=tmp_path, cache_name=name)(["a"]) == [0.1]


@pytest.mark.slow
def test_another_run_of_a_script_pays_nothing(tmp_path):
    script = """
import logging, os, re, sys, openai, explainers as ex
client = openai.OpenAI(base_url="http://127.0.0.1:1", api_key=str(os.getpid()))
log, pattern, stop, sent = logging.getLogger("mine"), re.compile("go+d"), {"a", "an", "the"}, []
def ask(texts):
    log.info("%s", client.base_url), sent.extend(texts)
    return [float(bool(pattern.search(t)) or t in stop or t in {"x", "y", "z"}) for t in texts]
ex.remote(ask, cache=sys.argv[1])(["good", "bad"])
print(len(sent))
"""
    printed = [
        subprocess.check_output(
            [sys.executable, "-c", "\n" * seed + script, tmp_path],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            cwd=REFERENCE.parents[1],
            text=True,
        )
        for seed in (1, 2)
    ]
    assert printed == ["2\n", "0\n"]


@pytest.mark.parametrize("damaged", [bytes(5), b"[0.7]", b"[NaN]"])
def test_a_damaged_answer_is_asked_for_again(damaged, tmp_path):
    before = weights(ex.remote(good, cache=tmp_path))
    file = tmp_path / "cache.db"
    file.write_bytes(file.read_bytes().replace(b"[0.1]", damaged))
    again = ex.remote(good, cache=tmp_path)
    assert weights(again) == before
    assert 0 < again.calls < 8


def test_a_cache_that_cannot_be_read_is_reported_and_left_as_it_is(tmp_path):
    (tmp_path / "cache.db").write_bytes(content := b"not a database" * 100)
    with pytest.raises(ex.ExplainError, match="cannot be used as a cache"):
        ex.remote(good, cache=tmp_path)(["a"])
    assert (tmp_path / "cache.db").read_bytes() == content


def test_a_cache_from_a_later_release_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(remote_cache, "FORMAT", 3)
        ex.remote(good, cache=tmp_path)(["a"])
    with pytest.raises(ex.ExplainError, match="newer Sidelight"):
        ex.remote(good, cache=tmp_path)(["a"])


def test_long_tensors_and_arrays_of_objects_are_told_apart_by_their_values():
    import torch

    rows = torch.zeros(2, 2000)
    rows[1, 1000] = 1
    assert ex.remote(lambda batch: [float(row.sum()) for row in batch])(rows) == [0, 1]
    model = ex.remote(lambda batch: [row[0] for row in batch])
    assert [model(np.array([[n + 0.5, "a"]], dtype=object)) for n in range(9)] == [
        [n + 0.5] for n in range(9)
    ]


def stored(version, tmp_path):
    return shutil.copytree(REFERENCE / f"remote_cache_format_{version}", tmp_path / "cache")


@pytest.mark.parametrize(("version", "name"), [(1, None), (1, "reviews"), (2, "reviews")])
def test_a_cache_of_each_format_answers(version, name, tmp_path):
    model = ex.remote(never, cache=stored(version, tmp_path), cache_name=name)
    assert weights(model) == pytest.approx([0.8, 0, 0])


def test_format_1_answers_for_rows_and_images_and_only_for_its_first_function(tmp_path):
    model = ex.remote(never, cache=(folder := stored(1, tmp_path)))
    assert model(pd.DataFrame({"size": [1.5], "town": ["Lyon"]})) == [[0.25, 0.75]]
    assert model(np.zeros((1, 2, 2), np.uint8)) == ["cat"]
    assert ex.remote(lambda texts: [0.3], cache=folder, cache_name="other")([TEXT]) == [0.3]
    assert model([TEXT]) == [0.9]


@pytest.mark.parametrize("damaged", [bytes(5), b"[NaN]", b"[[1]]", b"0.125"])
def test_an_unreadable_answer_of_format_1_is_asked_for_again(damaged, tmp_path):
    with diskcache.Cache(folder := stored(1, tmp_path)) as cache:
        for key in [key for key in cache if cache[key] == b"[0.1]"]:
            cache[key] = damaged
    assert weights(ex.remote(good, cache=folder)) == pytest.approx([0.8, 0, 0])


def test_format_1_answers_for_a_prompt_unless_its_labels_were_misread(tmp_path, monkeypatch):
    monkeypatch.setattr(Endpoint, "__call__", lambda *_: [[0.5, 0.45, 0.05]])
    given = {"base_url": "http://127.0.0.1:1/v1", "cache": stored(1, tmp_path)}
    assert ex.prompted("m", "Good? {text}", ["yes", "no"], **given)(["soup"]) == [[0.5, 0.5]]
    nested = ex.prompted("m", "Good? {text}", ["yes", "no", "not sure"], **given)
    assert nested(["soup"]) == [[0.5, 0.45, 0.05]]
