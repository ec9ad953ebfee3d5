"""Small models as users would bring them, and the loans that they learn from."""

import numpy as np
import skops.io
from onnx import TensorProto, helper, numpy_helper
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from explainers.models.files.loading import read_upload
from tests.own_files import loans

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


def colour_graph(weights, bias):
    """An ONNX file that scores two classes by an image's mean red, green and blue."""
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["means"], axes=[2, 3], keepdims=0),
        helper.make_node("Gemm", ["means", "w", "b"], ["y"]),
    ]
    return graph(
        nodes, [1, 3, 32, 32], w=np.float32(weights), b=np.float32(bias)
    ).SerializeToString()


def upload(model):
    return read_upload("model.skops", skops.io.dumps(model))


def on_test(model, table):
    """The rows of the original table that became the test instances."""
    return table.iloc[model.dataset.rows[model.test_indices]]


TREE = DecisionTreeClassifier(random_state=0)
FOREST = ensemble.RandomForestClassifier(3, random_state=0)
BOOSTING = ensemble.GradientBoostingClassifier(n_estimators=3)
HISTOGRAMS = ensemble.HistGradientBoostingClassifier(max_iter=3)


def graph(nodes, shape, **weights):
    described = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, s)
        for n, s in [("x", shape), ("y", None)]
    ]
    tensors = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    built = helper.make_graph(nodes, "g", described[:1], described[1:], tensors)
    return helper.make_model(built, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
