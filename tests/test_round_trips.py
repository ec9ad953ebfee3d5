"""Any Source and View come back equal from each of the places where they are written."""

import dataclasses
import json
import sys
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qsl, urlencode

import click
import pytest
import skops.io
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import explainers as ex
from explainers.cli import main, options
from explainers.cli.source import instance_options, source_options
from explainers.core.errors import SettingsError
from explainers.data.catalogue import DATASETS
from explainers.data.files import options as reading
from explainers.data.files.options import ReadOptions
from explainers.project import Source, Upload, View, Workspace, links
from explainers.project.recipes import arguments_for, python_for
from explainers.project.source import changed
from explainers.study import design_file
from tests.own_models import CSV, LOANS, TREE, pipeline

AWKWARD = [
    "a b",
    "a=b",
    "-x",
    "--seed",
    "it's",
    '"q"',
    "17",
    "null",
    "é,&%+",
    "a\\b",
    "a\nb",
    "a.b",
]
names = st.sampled_from(AWKWARD)
numbers = st.floats(0.001, 0.999)
some_names = st.lists(names, max_size=3, unique=True).map(tuple)


def maybe(strategy):
    return st.none() | strategy


def one_of(values):
    return maybe(st.sampled_from(list(values)))


READING = {
    "label": maybe(names | st.just("")),
    "text_column": maybe(names | st.just("")),
    "types": st.dictionaries(names, st.sampled_from(reading.COLUMN_TYPES), max_size=2),
    "classes": one_of([None, None, 3]),
    "cuts": st.lists(st.floats(-1e6, 1e6), max_size=2).map(tuple),
    "sheet": maybe(names),
    "header_line": one_of([0, 3]),
    "separator": one_of([*reading.SEPARATORS, "~"]),
    "encoding": one_of(["cp1251"]),
    "decimal": one_of(reading.DECIMALS),
    "dates": one_of(reading.DATE_ORDERS),
    "task": st.none(),
    "with_columns": one_of([True]),
    "first_year": one_of([1950]),
    "percentages": one_of(reading.PERCENTAGES),
    "split": st.none(),
    "blank_labels": some_names,
}
SOURCE = {
    "dataset": st.sampled_from(list(DATASETS)),
    "data": st.sampled_from(["loans.csv", "my data/it's.xlsx"]),
    "reading": st.fixed_dictionaries(READING),
    "model": st.sampled_from(
        [
            "forest",
            "logistic",
            "rule: good or\n'x'",
            "weights: a 2",
            "m.skops",
            "mine.py:f",
            "hf:a/b",
        ]
    ),
    "prompt": st.sampled_from(["Is {text} good?\n", "'{text}'"]),
    "answers": st.sampled_from([("yes", "no way"), ("It's so.",), ()]),
    "endpoint": one_of(["http://127.0.0.1:1/v1"]),
    "stem": st.booleans(),
    "trust": st.booleans(),
    "task": one_of(["classification", "regression"]),
    "classes": some_names,
    "tolerance": maybe(numbers),
    "decision_threshold": maybe(numbers),
    "threshold_class": one_of([None, "None", "0", "no way"]),
    "split": one_of(["", "fold", "my data/test.csv"]),
    "accept_mismatch": st.booleans(),
    "pixel_scaling": one_of(["imagenet", "minus-1-to-1"]),
    "groups": some_names,
    "versus": st.lists(st.sampled_from(["old.skops", "tree", "hf:c/d"]), unique=True).map(tuple),
}
cells = st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | names
setting_values = st.sampled_from([200, 0.25, float("inf"), "score", ["a b", "é"], {"a": [1, None]}])
VIEW = {
    "instance": st.sampled_from(["0", "844", "17-0123456789abcdef", "id:C 17", "line:3"]),
    "edits": st.dictionaries(names, cells, max_size=3),
    "text": one_of([None, None, "", "it's\n'good' -x"]),
    "image": one_of([None, None, "my cat.png"]),
    "target": maybe(names),
    "units": one_of(["words", "sentences", "paragraphs"]),
    "protect": st.lists(names | st.tuples(st.integers(0, 9), st.integers(9, 99)), max_size=3).map(
        tuple
    ),
    "span": one_of([(0, 4), (17, 120)]),
    "segments": one_of(["grid", "16", "slic:40"]),
    "fill": one_of(["blur", "255,0,0"]),
    "methods": st.lists(st.sampled_from(["shap", "lime", "gradient_x_input"]), unique=True).map(
        tuple
    ),
    "seed": st.integers(0, 2**32 - 1),
    "settings": st.dictionaries(
        st.sampled_from(["lime", "counterfactual"]),
        st.dictionaries(st.sampled_from(["n_samples", "fixed"]), setting_values),
    ),
}


@st.composite
def sources(draw):
    fields = draw(st.fixed_dictionaries(SOURCE))
    for name in ("dataset",) if draw(st.booleans()) else ("data", "reading", "split"):
        del fields[name]
    if draw(st.integers(0, 3)):
        fields |= {"prompt": None, "answers": (), "endpoint": None}
    try:
        return Source(**fields | {"reading": ReadOptions(**fields.get("reading", {}))})
    except SettingsError:
        return assume(False)


views = st.builds(View, **VIEW).filter(lambda view: view.text is None or view.image is None)
thorough = settings(max_examples=150)


@pytest.mark.parametrize(
    ("record", "drawn"), [(ReadOptions, READING), (Source, SOURCE), (View, VIEW)]
)
def test_every_field_is_drawn(record, drawn):
    assert drawn.keys() == {field.name for field in dataclasses.fields(record)}


@pytest.mark.slow
@thorough
@given(sources(), views, st.data())
def test_through_the_url(source, view, data):
    """What no link may name is held by the visitor's own source, which the link amends."""
    own, amendable = None, ("dataset", "model", "stem", "groups", *links.OUTPUT_SETTINGS)
    if source.has_own_model or changed(source).keys() - amendable:
        own = replace(source, decision_threshold=data.draw(maybe(numbers)), stem=False)
        own = replace(own, groups=data.draw(some_names))
        if source.versus and data.draw(st.booleans()):
            source = source.choosing(source.versus[-1])
    image = Upload(view.image, b"pixels") if view.image else None
    view = replace(view, image=image)
    address = urlencode(links.query_of(source, view, own))
    query = dict(parse_qsl(address, keep_blank_values=True))
    assert (links.source_from(query, own), links.view_from(query, image)) == (source, view)


@given(
    st.dictionaries(
        st.sampled_from(["dataset", "model", "rule", "data", "trust", "prompt"]),
        st.sampled_from(["own", "rule", "True", "/etc/passwd", "os:system", "m.pkl", "hf:a/b"]),
    )
)
def test_no_url_names_a_path_or_code(query):
    source = links.source_from(query)
    assert source.dataset in DATASETS
    assert (source.data, source.trust, source.has_own_model) == (None, False, False)


@click.command(cls=options.Command)
@source_options
@instance_options
@click.pass_obj
def parsing(found, source, view):
    found += source, view


@pytest.mark.slow
@thorough
@given(sources(), views)
def test_through_the_flags(source, view):
    parsing.main(arguments_for(source, view), obj=(found := []), standalone_mode=False)
    assert found == [source, view]


@pytest.mark.slow
@thorough
@given(sources(), sources())
def test_through_a_study_file(first, second):
    """The second replaces the first, so no key may be left over. Trust is never stored."""
    text = design_file.example("keywords")
    for source in (first, second):
        design = design_file.parse(text, "s").model_copy(update={"source": source})
        text = design_file.edited(text, design)
        assert design_file.parse(text, "s").source == replace(source, trust=False)


def recorded(code):
    """The source and the view, from the calls that the code makes."""
    found = []

    def load_model(data, model, **keywords):
        data = data if isinstance(data, dict) else {"dataset": data}
        found.append(
            Source(**data, **model if isinstance(model, dict) else {"model": model}, **keywords)
        )
        return SimpleNamespace(
            dataset=SimpleNamespace(
                instance=lambda key, edits={}: {"instance": key, "edits": edits}
            )
        )

    def compare(model, instance, **keywords):
        if not isinstance(instance, dict):
            instance = {"text" if isinstance(instance, str) else "image": str(instance)}
        found.append(View(**instance, **keywords))

    library = SimpleNamespace(
        load_dataset=lambda path, **chosen: {"data": path, "reading": ReadOptions(**chosen)},
        prompted=lambda model, prompt, labels, base_url=None: {
            "model": model,
            "prompt": prompt,
            "answers": labels,
            "endpoint": base_url,
        },
        generator=lambda model, prompt, answer=None, base_url=None: {
            "model": model,
            "prompt": prompt,
            "answers": (answer,) if answer else (),
            "endpoint": base_url,
        },
        load_model=load_model,
        compare=compare,
        score=lambda *_: SimpleNamespace(summary=()),
    )
    with mock.patch.dict(sys.modules, explainers=library):
        exec(code, {"print": lambda **_: None})
    return found


@pytest.mark.slow
@thorough
@given(sources(), views)
def test_through_the_exported_python(source, view):
    assert recorded(python_for(source, view)) == [replace(source, versus=()), view]


def test_the_python_and_the_command_repeat_a_projects_numbers(tmp_path, monkeypatch):
    """The model only numbers its classes, and the user has mapped them against the evidence."""
    monkeypatch.chdir(tmp_path)
    numbered = pipeline(TREE).fit(LOANS.drop(columns="decision"), LOANS.decision == "refused")
    numbered[-1].classes_ = numbered[-1].classes_.astype(int)
    model, data = Upload("m.skops", skops.io.dumps(numbered)), Upload("loans.csv", CSV.encode())
    for file in (model, data):
        (tmp_path / file.name).write_bytes(file.content)
    source = Source(data=data, model=model, classes=("refused", "approved"), decision_threshold=0.3)
    project = Workspace(is_private=True).open(source)
    view = View(
        project.dataset.key_of(5),
        {"age": 61},
        methods=("shap", "maire"),
        seed=4,
        settings={"shap": {"n_samples": 100}},
    )
    shown = project.comparison(view)
    assert (project.model.classes, shown.instance["age"]) == (source.classes, 61)
    exec(python_for(source, view), names := {})
    assert names["comparison"] == shown
    printed = CliRunner().invoke(main, ["explain", *arguments_for(source, view), "--json"]).stdout
    assert ex.Comparison.from_json(printed) == shown
    assert (
        json.loads(printed)["explanations"]["shap"]["provenance"]["settings"]["decision_threshold"]
        == 0.3
    )


@pytest.mark.parametrize(
    "line",
    [
        "explain --dataset wine --dataset penguins",
        "--task regression --task classification",
        "batch --out a.csv --out b.csv",
    ],
)
def test_an_option_that_is_given_twice_is_refused(line):
    result = CliRunner().invoke(main, line.split())
    assert result.exit_code == 2
    assert "is given twice, and takes one value" in result.stderr
