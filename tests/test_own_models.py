"""Users' models load in every form, give their own numbers, and cannot harm a shared server."""

import json
import pickle
import zipfile

import cloudpickle
import joblib
import numpy as np
import onnx
import pandas as pd
import pytest
import skops.io
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble, naive_bayes, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from explainers.core import limits
from explainers.evaluation.confusion import confusion_of
from explainers.models.files.arrival import adopt
from explainers.models.files.loading import read_upload
from tests.own_files import in_file_order, load, loans, plan_of, reviews, swatches, zipped

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LOANS = loans()
CSV = LOANS.to_csv(index=False)
FEATURES, DECISIONS = LOANS[["age", "income", "city"]], LOANS["decision"]
NUMBERS = LOANS[["age", "income"]]


def pipeline(classifier, features=FEATURES, labels=DECISIONS):
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(sparse_output=False, drop="first", max_categories=3), ["city"]),
    )
    return make_pipeline(columns, clone(classifier)).fit(features, labels)


def upload(model):
    return read_upload("model.skops", skops.io.dumps(model))


def on_test(model, table):
    """The rows of the original table that became the test instances."""
    return table.iloc[model.dataset.rows[: len(model.dataset.test)]]


TREE = DecisionTreeClassifier(random_state=0)
FOREST = ensemble.RandomForestClassifier(3, random_state=0)
BOOSTING = ensemble.GradientBoostingClassifier(n_estimators=3)
HISTOGRAMS = ensemble.HistGradientBoostingClassifier(max_iter=3)


@pytest.mark.parametrize(
    "classifier",
    [
        LogisticRegression(),
        TREE,
        FOREST,
        BOOSTING,
        HISTOGRAMS,
        ensemble.AdaBoostClassifier(n_estimators=3),
        ensemble.BaggingClassifier(n_estimators=3, max_features=3),
        ensemble.VotingClassifier([("a", TREE), ("b", LogisticRegression())], voting="soft"),
        MLPClassifier((4,), max_iter=5),
        naive_bayes.GaussianNB(),
        SGDClassifier(),
        svm.SVC(),
        CalibratedClassifierCV(svm.LinearSVC(), cv=2),
        GridSearchCV(TREE, {"max_depth": [1, 3]}, cv=2),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_an_uploaded_skops_model_is_the_model_that_was_saved(classifier):
    saved = pipeline(classifier)
    model = adopt("model.skops", upload(saved), plan_of(CSV))
    assert model.accuracy == saved.score(on_test(model, FEATURES), on_test(model, DECISIONS))


def test_each_kind_of_file_loads_and_only_pickles_need_trust(tmp_path, monkeypatch):
    from skl2onnx import to_onnx

    saved = make_pipeline(StandardScaler(), LogisticRegression()).fit(NUMBERS, DECISIONS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    skops.io.dump(saved, "m.skops")
    onnx.save(to_onnx(saved, NUMBERS.to_numpy("float32")), "m.onnx")
    joblib.dump(saved, "m.joblib", compress=3)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(saved))
    (tmp_path / "loan_desk.py").write_text(
        "import joblib\nmodel = joblib.load('m.joblib')\n"
        "def score(rows):\n    return model.predict_proba(rows)[:, 1]\n"
    )
    (tmp_path / "loans.csv").write_text(CSV)
    data = ex.load_dataset("loans.csv", types={"city": "ignore"})
    for name in ("m.joblib", "m.pkl"):
        with pytest.raises(ex.ExplainError, match="add --trust"):
            ex.load_model(data, name)
    for name in ("m.skops", "m.onnx", "m.joblib", "m.pkl", "loan_desk:model", "loan_desk.py:score"):
        model = ex.load_model(data, name, trust=name.endswith(("joblib", "pkl")))
        model = cloudpickle.loads(cloudpickle.dumps(model))
        wanted = saved.predict_proba(on_test(model, NUMBERS))
        assert model(model.dataset.test.instances) == pytest.approx(wanted, abs=1e-5)
        assert model.classes == ("approved", "refused")
    for name, message in {
        "loan_desk:nothing": "no 'nothing' in",
        "no_such_desk:model": "Importing no_such_desk failed",
        "absent.onnx": "Cannot read absent.onnx",
        "loans.csv": "cannot be read as ONNX",
    }.items():
        with pytest.raises(ex.ExplainError, match=message):
            ex.load_model(data, name)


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


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosting_libraries_work_through_their_scikit_learn_interface(library, tmp_path):
    module = pytest.importorskip(library)
    if library == "xgboost":
        booster = module.XGBClassifier(n_estimators=20, enable_categorical=True, n_jobs=1)
    else:
        booster = module.LGBMClassifier(n_estimators=40, min_child_samples=5, verbose=-1, n_jobs=1)
    table = FEATURES.astype({"city": "category"}).rename(columns={"income": "net income"})
    booster.fit(table, (DECISIONS == "refused").astype(int))
    joblib.dump(booster, tmp_path / "m.joblib")
    model = ex.load_model(
        load(CSV.replace("income", "Net income")), tmp_path / "m.joblib", trust=True
    )
    assert (model.accuracy, model.classes) == (1, ("approved", "refused"))
    approved = model.dataset.test.instances.iloc[model.dataset.test.labels.index("approved")]
    for found in (
        ex.explain(model, approved, "shap"),
        ex.explain(booster, table[DECISIONS == "approved"][:1], "shap", data=table),
    ):
        age, income, city = found.attribution.values
        assert min(income, city) > 5 * abs(age)
    with pytest.raises(ex.ExplainError, match=f"holds .*{library}.* cannot be checked"):
        upload(booster)


def test_the_data_takes_the_models_columns_order_and_spellings():
    theirs = FEATURES.assign(
        city=FEATURES["city"].map({"Nice": " Nice", "Oslo": "?", "São Paulo": "SP"})
    )
    saved = pipeline(TREE, theirs.assign(id=LOANS["customer id"]))
    ours = LOANS.assign(
        city=LOANS["city"].map({"Nice": "NICE", "Oslo": "", "São Paulo": "sp"}), floor=2
    )
    ours = ours.rename(columns={"customer id": "ID", "age": "AGE"}).iloc[:, ::-1]
    model = adopt("m", saved, plan_of(ours.to_csv(index=False)))
    assert model.accuracy == 1
    assert list(in_file_order(model.dataset)) == ["age", "income", "city", "id", "label"]
    assert in_file_order(model.dataset)["city"].tolist() == theirs["city"].tolist()


def test_numbers_that_a_model_encodes_are_never_drawn_between_its_categories():
    table = LOANS.assign(city=LOANS["city"].map({"Nice": 10, "Oslo": 20, "São Paulo": 30}))
    saved = pipeline(TREE, table[["age", "income", "city"]])
    model = adopt("m", saved, plan_of(table.to_csv(index=False)))
    found = ex.compare(model, model.dataset.test.instances.iloc[0], ["lime", "maire"])
    assert (model.accuracy, found.failures) == (1, {})


@pytest.mark.parametrize(
    "classifier", [pipeline(TREE), clone(TREE).fit(NUMBERS.to_numpy(), DECISIONS)]
)
def test_with_a_model_no_label_is_needed(classifier):
    table = FEATURES if hasattr(classifier, "steps") else NUMBERS.assign(age=NUMBERS["age"] // 20)
    model = adopt("m", classifier, plan_of(table.to_csv(index=False)))
    assert (model.accuracy, confusion_of(model), model.dataset.classes) == (None, None, ())
    assert list(model.dataset.test.instances) == list(table)
    with pytest.raises(ex.ExplainError, match="needs a label"):
        ex.load_model(load(CSV, label=""), "logistic")


@pytest.mark.parametrize(
    ("model", "content", "message"),
    [
        (
            pipeline(TREE),
            CSV.replace("income", "wage"),
            "needs “income”, which the data lacks.*“wage”",
        ),
        (clone(TREE).fit(np.eye(8), np.arange(8) % 2), CSV, "takes 8 columns .* the data has 3"),
        (clone(TREE).fit(np.eye(3), [0, 1, 0]), CSV, "categories in “city”.* as a pipeline"),
        (pipeline(TREE), CSV.replace("Oslo", "Rome"), "unknown categories .*Rome"),
        (LinearRegression().fit(NUMBERS, LOANS["age"]), CSV, "is a regressor"),
        (LogisticRegression(), CSV, "a fitted classifier is expected"),
        (lambda rows: [0.5], CSV, "one row of class scores for each input"),
        (make_pipeline(), CSV, "not a whole, fitted classifier"),
        ({"model": 1}, CSV, "this is a dict"),
        (make_pipeline(TfidfVectorizer(), TREE).fit(["aa", "bb"], [0, 1]), CSV, "takes a text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_mismatch_is_explained_on_arrival(model, content, message):
    with pytest.raises(ex.ExplainError, match=message):
        adopt("m", model, plan_of(content))


@pytest.mark.parametrize(
    ("models", "datas", "classes", "accuracy", "note"),
    [
        (("APPROVED", "Refused"), ("approved", "refused"), ("approved", "refused"), 1, ""),
        ((True, False), (1, 0), ("0", "1"), 1, ""),
        ((0, 1), ("approved", "refused"), ("approved", "refused"), 1, "0 as “approved”"),
        (("a", "b"), (0, 1), ("a", "b"), 1, "The data only numbers"),
        (("cat", "dog"), ("approved", "refused"), ("cat", "dog"), None, "never predicts"),
    ],
)
def test_classes_are_matched_or_the_difference_is_said(models, datas, classes, accuracy, note):
    is_approved = DECISIONS == "approved"
    saved = pipeline(TREE, labels=np.where(is_approved, *models))
    content = LOANS.assign(decision=np.where(is_approved, *datas)).to_csv(index=False)
    model = adopt("m", saved, plan_of(content))
    assert (model.classes, model.accuracy) == (classes, accuracy)
    assert note in " ".join(model.notes) if note else not model.notes
    assert saved.classes_.tolist() == sorted(models)


def test_a_function_that_names_classes_gets_its_confusion_matrix():
    model = adopt(
        "f", lambda rows: np.where(rows["income"] > 3000, "approved", "refused"), load(CSV)
    )
    test = on_test(model, LOANS)
    wanted = pd.crosstab(test["decision"], test["income"] <= 3000).to_numpy().tolist()
    assert list(map(list, confusion_of(model).counts)) == wanted
    assert model.accuracy == np.trace(wanted) / len(test)


def test_an_uploaded_text_pipeline_keeps_its_theory():
    table = reviews()
    saved = make_pipeline(TfidfVectorizer(norm=None), LogisticRegression()).fit(*table.T.to_numpy())
    model = adopt("m", upload(saved), plan_of(table[["review"]].to_csv(index=False)))
    assert len(model.dataset.test) == len(table)
    assert ex.expected(model, "a superb old film", "anchors").rule.conditions == ("superb",)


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
    saved = make_pipeline(FunctionTransformer(np.tanh), clone(TREE)).fit(NUMBERS, DECISIONS)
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


def graph(nodes, shape, **weights):
    described = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in [("x", shape), ("y", None)]
    ]
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    built = helper.make_graph(nodes, "g", described[:1], described[1:], tensors)
    return helper.make_model(built, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def test_onnx_with_named_columns_and_with_texts():
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType

    columns = make_column_transformer(
        (StandardScaler(), ["age", "income"]), (OneHotEncoder(), ["city"])
    )
    saved = make_pipeline(columns, LogisticRegression()).fit(FEATURES, DECISIONS)
    content = to_onnx(
        saved, FEATURES.astype({"age": "float32", "income": "float32", "city": object})
    )
    model = adopt("m", read_upload("m", content.SerializeToString()), plan_of(CSV.upper()))
    wanted = saved.predict_proba(on_test(model, FEATURES))
    assert model(model.dataset.test.instances) == pytest.approx(wanted, abs=1e-5)

    saved = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*reviews().T.to_numpy())
    types, options = [("text", StringTensorType([None, 1]))], {TfidfVectorizer: {"locale": "C"}}
    content = to_onnx(saved, initial_types=types, options=options).SerializeToString()
    model = adopt("m", read_upload("m", content), plan_of(reviews().to_csv()))
    found = ex.explain(model, "a superb old film", "lime", n_samples=200)
    assert (model.accuracy, np.argmax(found.attribution.values)) == (1, 1)


def test_onnx_of_pictures_gets_the_scaling_that_fits_the_labels():
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node("Gemm", ["means", "w", "b"], ["y"]),
    ]
    red_over_100 = {"w": np.float32([[0, 1], [0, 0], [0, 0]]), "b": np.float32([0, -100])}
    content = graph(nodes, [1, 3, 32, 32], **red_over_100).SerializeToString()
    model = adopt("m", read_upload("m", content), plan_of(zipped(swatches())))
    assert (model.accuracy, model.classes) == (1, ("blue", "red"))
    assert "from 0 to 255, which fits the labels best" in model.notes[0]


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
        adopt("m", model, plan_of(CSV, types={"city": "ignore"}))


def test_an_onnx_graph_cannot_fill_the_memory():
    nodes = [
        helper.make_node("ReduceSum", ["x"], ["total"]),
        helper.make_node("Expand", ["total", "size"], ["y"]),
    ]
    just_too_many = [2, limits.MAX_ONNX_BYTES // 8 + 10**6]
    model = read_upload("m", graph(nodes, ["n", 2], size=just_too_many).SerializeToString())
    with pytest.raises(ex.ExplainError, match=r"(?i)memory"):
        adopt("m", model, plan_of(CSV, types={"city": "ignore"}))


def test_a_model_from_another_version_of_scikit_learn_says_so(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.2")
        skops.io.dump(pipeline(TREE), tmp_path / "m.skops")
    (note,) = ex.load_model(load(CSV), tmp_path / "m.skops").notes
    assert "saved with scikit-learn 1.0.2" in note


def test_a_resnet_is_retrained_on_class_folders(pretrained):
    model = ex.load_model(load(zipped(swatches(4))), "resnet18-retrained")
    assert (model.classes, model.accuracy) == (("blue", "red"), 1)
