"""An uploaded model cannot harm a shared server."""

import json
import pickle
import zipfile

import numpy as np
import onnx
import pytest
import skops.io
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble, svm
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import explainers as ex
from explainers.core import limits
from explainers.models.files.loading import read_upload
from explainers.models.files.validation import attach
from tests.own_files import load, roles_of, zipped
from tests.own_models import (
    BOOSTING,
    CSV,
    DECISIONS,
    FOREST,
    HISTOGRAMS,
    LOANS,
    NUMBERS,
    TREE,
    graph,
    pipeline,
    upload,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return type(self.path).touch, (self.path,)


@pytest.mark.parametrize("name", ["m.pkl", "m.skops", "m.onnx"])
def test_a_pickle_never_runs_unasked_whatever_its_name(name, tmp_path):
    content = pickle.dumps(Touches(tmp_path / "ran"))
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ex.ExplainError, match="is a pickle"):
        read_upload(name, content)
    with pytest.raises(ex.ExplainError, match="is a pickle"):
        ex.load_model("wine", tmp_path / name)
    assert not (tmp_path / "ran").exists()


def with_node(model, field, value, node=0):
    tree = getattr(model, "estimators_", [model])[0]
    tree = tree[0] if isinstance(tree, np.ndarray) else tree
    state = tree.tree_.__getstate__()
    state["nodes"][field][node] = value
    tree.tree_.__setstate__(
        state | {"nodes": state["nodes"].copy(), "values": state["values"].copy()}
    )


def changed(classifier, change):
    change(model := clone(classifier).fit(NUMBERS, DECISIONS))
    return model


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (changed(TREE, lambda m: with_node(m, "left_child", 10**6)), "point outside"),
        (changed(TREE, lambda m: with_node(m, "right_child", 0)), "in a circle"),
        (changed(FOREST, lambda m: with_node(m, "feature", 2)), "column which does not exist"),
        (changed(BOOSTING, lambda m: with_node(m, "feature", -5)), "point outside"),
        (changed(TREE, lambda m: delattr(m, "n_features_in_")), "column which does not exist"),
        (
            changed(TREE, lambda m: setattr(m, "_validate_X_predict", np.sqrt)),
            "replaces the method",
        ),
        (make_pipeline(changed(TREE, id).tree_), "outside a tree model"),
        (changed(BOOSTING, lambda m: setattr(m, "estimators_", m.estimators_.T)), "more trees"),
        (
            changed(HISTOGRAMS, lambda m: m._predictors[0][0].nodes["left"].fill(999)),
            "point outside",
        ),
        (changed(svm.SVC(), lambda m: m._n_support.fill(10**6)), "do not fit together"),
        (make_pipeline(TfidfVectorizer(input="filename"), TREE), "as the name of a file"),
        (make_pipeline(FunctionTransformer(json.loads), TREE), "json.loads"),
        (TfidfVectorizer(token_pattern=r"(\w+)+!"), "might never finish"),
        (changed(OneHotEncoder(), lambda m: setattr(m, "_n_features_outs", [1, 1])), "categories"),
        (ensemble.IsolationForest(), "IsolationForest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unsafe_skops_file_is_refused(model, message):
    with pytest.raises(ex.ExplainError, match=message):
        upload(model)


def test_a_trusted_skops_file_may_hold_more(tmp_path):
    saved = make_pipeline(FunctionTransformer(np.cbrt), clone(TREE)).fit(NUMBERS, DECISIONS)
    skops.io.dump(saved, tmp_path / "m.skops")
    with pytest.raises(ex.ExplainError, match="--trust"):
        ex.load_model(load(CSV), tmp_path / "m.skops")
    assert ex.load_model(load(CSV), tmp_path / "m.skops", trust=True).classes == (
        "approved",
        "refused",
    )


def test_damaged_and_oversized_model_files_are_refused(monkeypatch):
    content = skops.io.dumps(pipeline(TREE), compression=zipfile.ZIP_DEFLATED)
    for broken, message in [
        (content[:500], "damaged"),
        (zipped({"schema.json": "{"}), "cannot be loaded"),
        (zipped({"a.txt": "x"}), "not a model"),
        (b"", "no graph"),
    ]:
        with pytest.raises(ex.ExplainError, match=message):
            read_upload("m", broken)
    for limit in ("MAX_UNPACKED_BYTES", "MAX_FILE_BYTES"):
        monkeypatch.setattr(limits, limit, 1000)
        with pytest.raises(ex.ExplainError, match=r"limit|at most"):
            read_upload("m", content)


@pytest.mark.parametrize("in_attribute", [False, True])
def test_uploaded_onnx_may_not_refer_to_other_files(in_attribute, tmp_path, monkeypatch):
    weights = np.float32([[0, 0], [0, -1]])
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"])]
    constant = helper.make_node("Constant", [], ["w"], value=numpy_helper.from_array(weights))
    model = (
        graph([constant, *nodes], ["n", 2]) if in_attribute else graph(nodes, ["n", 2], w=weights)
    )
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "m.onnx", save_as_external_data=True, size_threshold=0, convert_attribute=True)
    with pytest.raises(ex.ExplainError, match="refers to other files"):
        read_upload("m.onnx", (tmp_path / "m.onnx").read_bytes())
    from_disk = ex.load_model(load(CSV, types={"city": "ignore"}), "m.onnx")
    assert from_disk(NUMBERS[:1])[0] == pytest.approx([0, -LOANS["income"][0]])


def test_an_endless_onnx_graph_is_stopped(monkeypatch):
    def described(*names):
        kinds = {"i": TensorProto.INT64, "g": TensorProto.BOOL, "v": TensorProto.FLOAT}
        return [
            helper.make_tensor_value_info(n, kinds[n[0]], None if n[0] == "v" else [])
            for n in names
        ]

    steps = [helper.make_node("Identity", [name], [f"{name}2"]) for name in ("go", "v")]
    body = helper.make_graph(steps, "body", described("i", "go", "v"), described("go2", "v2"))
    loop = helper.make_node("Loop", ["", "always", "x"], ["y"], body=body)
    monkeypatch.setattr(limits, "MAX_ONNX_SECONDS", 0.2)
    model = read_upload("m", graph([loop], ["n", 2], always=True).SerializeToString())
    with pytest.raises(ex.ExplainError, match=r"more than 0\.2 seconds"):
        attach("m", model, roles_of(CSV, types={"city": "ignore"}))


def test_an_onnx_graph_cannot_fill_the_memory():
    nodes = [
        helper.make_node("ReduceSum", ["x"], ["total"]),
        helper.make_node("Expand", ["total", "size"], ["y"]),
    ]
    just_too_many = [2, limits.MAX_ONNX_BYTES // 8 + 10**6]
    model = read_upload("m", graph(nodes, ["n", 2], size=just_too_many).SerializeToString())
    with pytest.raises(ex.ExplainError, match=r"(?i)memory"):
        attach("m", model, roles_of(CSV, types={"city": "ignore"}))


def test_the_search_tree_of_uploaded_neighbours_is_built_anew():
    model = KNeighborsClassifier().fit(NUMBERS, DECISIONS)
    right = model.predict_proba(NUMBERS)
    model._tree.get_arrays()[1][:] = 10**9
    assert np.array_equal(upload(model).predict_proba(NUMBERS), right)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"_y": np.full(len(NUMBERS), 10**6)}, "cannot be loaded"),
        ({"_y": np.zeros(3, dtype=int)}, "cannot be loaded"),
        ({"metric": "precomputed"}, "a distance of its own"),
        ({"metric_params": {"w": np.ones(1)}}, "a distance of its own"),
        ({"weights": np.exp}, "calls a function"),
        ({"n_neighbors": 10**9}, "more than 1,000 neighbours"),
    ],
)
def test_damaged_neighbours_are_refused(damage, message):
    model = KNeighborsClassifier().fit(NUMBERS, DECISIONS)
    vars(model).update(damage)
    with pytest.raises(ex.ExplainError, match=message):
        upload(model)
