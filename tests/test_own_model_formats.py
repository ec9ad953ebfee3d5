"""Users' models load in every form, and give their own numbers."""

import pickle
import sys

import cloudpickle
import joblib
import numpy as np
import onnx
import pytest
import skops.io
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import explainers as ex
from explainers.models.files.loading import read_upload
from explainers.models.files.validation import attach
from tests.own_files import load, reviews, roles_of, zipped
from tests.own_models import (
    BOOSTING,
    CSV,
    DECISIONS,
    FEATURES,
    FOREST,
    HISTOGRAMS,
    NUMBERS,
    TREE,
    on_test,
    pipeline,
    upload,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def rows_of(model):
    return model.dataset.whole.take(model.test_indices).instances


@pytest.fixture
def to_onnx(monkeypatch):
    """skl2onnx still imports two classes that scikit-learn 1.10 has dropped."""
    for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
        if not hasattr(linear_model, name):
            monkeypatch.setattr(linear_model, name, type(name, (), {}), raising=False)
    from skl2onnx import to_onnx

    return to_onnx


@pytest.mark.slow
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
        MLPClassifier((4,), max_iter=30, learning_rate_init=0.1, random_state=0),
        naive_bayes.GaussianNB(),
        SGDClassifier(),
        svm.SVC(),
        neighbors.KNeighborsClassifier(),
        neighbors.KNeighborsClassifier(algorithm="ball_tree", weights="distance", p=1),
        neighbors.KNeighborsClassifier(metric="cosine"),
        CalibratedClassifierCV(svm.LinearSVC(), cv=2),
        GridSearchCV(TREE, {"max_depth": [1, 3]}, cv=2),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_an_uploaded_skops_model_is_the_model_that_was_saved(classifier):
    saved = pipeline(classifier)
    model = attach("model.skops", upload(saved), roles_of(CSV))
    assert model.accuracy == saved.score(on_test(model, FEATURES), on_test(model, DECISIONS))


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(KNNImputer(), neighbors.KNeighborsRegressor()),
        GridSearchCV(neighbors.KNeighborsRegressor(), {"n_neighbors": [2, 4]}, cv=2),
        linear_model.TweedieRegressor(power=1.5),
    ],
)
def test_an_uploaded_regressor_is_the_model_that_was_saved(model):
    rows = NUMBERS / NUMBERS.max()
    model = model.fit(rows, NUMBERS["income"])
    assert np.array_equal(upload(model).predict(rows + 0.01), model.predict(rows + 0.01))


def test_each_kind_of_file_loads_and_only_pickles_need_trust(to_onnx, tmp_path, monkeypatch):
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
        assert model(rows_of(model)) == pytest.approx(wanted, abs=1e-5)
        assert model.classes == ("approved", "refused")
    for name, message in {
        "loan_desk:nothing": "no 'nothing' in",
        "no_such_desk:model": "Importing no_such_desk failed",
        "absent.onnx": "Cannot read absent.onnx",
        "loans.csv": "cannot be read as ONNX",
    }.items():
        with pytest.raises(ex.ExplainError, match=message):
            ex.load_model(data, name)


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


def test_an_uploaded_text_pipeline_keeps_its_theory():
    table = reviews()
    saved = make_pipeline(TfidfVectorizer(norm=None), LogisticRegression()).fit(*table.T.to_numpy())
    model = attach("m", upload(saved), roles_of(table[["review"]].to_csv(index=False)))
    assert len(model.dataset.test) == len(table)
    assert ex.expected(model, "a superb old film", "anchors").rule.conditions == ("superb",)


def test_onnx_with_named_columns_and_with_texts(to_onnx):
    from skl2onnx.common.data_types import StringTensorType

    columns = make_column_transformer(
        (StandardScaler(), ["age", "income"]), (OneHotEncoder(), ["city"])
    )
    saved = make_pipeline(columns, LogisticRegression()).fit(FEATURES, DECISIONS)
    content = to_onnx(
        saved, FEATURES.astype({"age": "float32", "income": "float32", "city": object})
    )
    model = attach("m", read_upload("m", content.SerializeToString()), roles_of(CSV.upper()))
    wanted = saved.predict_proba(on_test(model, FEATURES))
    assert model(rows_of(model)) == pytest.approx(wanted, abs=1e-5)

    saved = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*reviews().T.to_numpy())
    types = [("text", StringTensorType([None, 1]))]
    content = to_onnx(saved, initial_types=types).SerializeToString()
    model = attach("m", read_upload("m", content), roles_of(reviews().to_csv()))
    found = ex.explain(model, "a superb old film", "lime", n_samples=200)
    assert (model.accuracy, np.argmax(found.attribution.values)) == (1, 1)


def test_a_model_from_another_version_of_scikit_learn_says_so(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sklearn.base.__version__", "1.0.2")
        skops.io.dump(pipeline(TREE), tmp_path / "m.skops")
    (note,) = ex.load_model(load(CSV), tmp_path / "m.skops").notes
    assert "saved with scikit-learn 1.0.2" in note


@pytest.mark.parametrize("cuts", [[3000], [3000, 6000]], ids=["two classes", "three classes"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_uploads_as_onnx_too(library, cuts):
    from onnxmltools import convert_lightgbm, convert_xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType

    module, types = pytest.importorskip(library), [("input", FloatTensorType([None, 2]))]
    table = NUMBERS.assign(age=NUMBERS["age"].mask(NUMBERS.index % 9 == 0))
    rows, labels = table.to_numpy("float32"), np.digitize(table["income"], cuts)
    if library == "xgboost":
        saved = module.XGBClassifier(n_estimators=10, n_jobs=1).fit(rows, labels)
        exported = convert_xgboost(saved, initial_types=types)
    else:
        saved = module.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1).fit(rows, labels)
        exported = convert_lightgbm(saved, initial_types=types)
    roles = roles_of(table.assign(label=labels).to_csv(index=False))
    model = attach("m.onnx", read_upload("m.onnx", exported.SerializeToString()), roles)
    wanted = saved.predict_proba(on_test(model, table).to_numpy("float32"))
    assert model(rows_of(model)) == pytest.approx(wanted, abs=1e-6)
    age, income = ex.explain(model, table.iloc[1], "shap").attribution.values
    assert income > 5 * abs(age)


def test_a_networks_own_format_is_named():
    with pytest.raises(ex.ExplainError, match="a network in its library's own format"):
        read_upload("m.keras", zipped({"config.json": "{}"}))


@pytest.mark.parametrize("name", ["twin.py", "random.py", "model.v2.py"])
def test_a_python_file_is_that_very_file_whatever_else_has_its_name(name, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for chance in (0.25, 0.75):
        (folder := tmp_path / str(chance)).mkdir()
        (folder / name).write_text(f"def score(rows):\n    return [{chance}] * len(rows)\n")
        model = ex.load_model(load(CSV, label=""), f"{folder / name}:score")
        model = cloudpickle.loads(cloudpickle.dumps(model))
        assert model(FEATURES[:1]).tolist() == [[1 - chance, chance]]
