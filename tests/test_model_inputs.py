"""A model gets its own columns, in its own order, and is explained as it is now."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from tests import toys


def normal(n, *names):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n, len(names))), columns=names)


def test_lightgbm_gets_columns_with_spaces_in_their_names_in_its_own_order():
    rows = normal(400, "net income", "age")
    model = LGBMClassifier(n_estimators=9, verbose=-1, n_jobs=1).fit(rows, rows["net income"] > 0)
    row, backwards = pd.DataFrame([[1.5, -1.5]], columns=rows.columns), rows.columns[::-1]
    found = ex.explain(model, row[backwards], "shap", data=rows[backwards], target=True)
    assert found.prediction == pytest.approx(model.predict_proba(row)[0, 1])


@pytest.mark.parametrize("method", ["maire", "anchors"])
@pytest.mark.parametrize("form", ["estimator", "dropped by the pipeline", "function"])
def test_no_rule_rests_on_a_label_that_was_left_in_the_data(method, form):
    rows, read = normal(600, "a", "b", "c"), ["a", "b", "c"]
    rows["outcome"] = (rows.sum(axis=1) > 0).astype(int)
    bare = LogisticRegression().fit(rows[read], rows.outcome)
    picking = make_pipeline(make_column_transformer(("passthrough", read)), LogisticRegression())
    model = {
        "estimator": bare,
        "dropped by the pipeline": picking.fit(rows, rows.outcome),
        "function": lambda some: bare.predict_proba(some[read]),
    }[form]
    rule = ex.explain(model, rows.iloc[0], method, data=rows).rule
    assert rule.box
    assert "outcome" not in [condition.column for condition in rule.box]


@pytest.mark.filterwarnings("ignore")
def test_an_id_is_never_fed_to_a_graph_with_one_input_too_many(tmp_path):
    from skl2onnx import to_onnx

    rows = normal(200, "a", "b", "c")
    model = LogisticRegression().fit(rows.to_numpy(), rows.a > 0)
    (tmp_path / "m.onnx").write_bytes(to_onnx(model, rows.to_numpy("f4")).SerializeToString())
    saved = rows[["a", "b"]].assign(id=range(1000, 1200), label=np.where(rows.a > 0, "y", "n"))
    saved.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ex.ExplainError, match=r"takes 3 columns.*“id”"):
        ex.load_model(tmp_path / "t.csv", tmp_path / "m.onnx")


DAYS = pd.date_range("2020-01-01", periods=1460)
ORDERED = {
    "timestamps": (DAYS, "2022-01-01"),
    "dates": (DAYS.date, "2022-01-01"),
    "ISO text": (DAYS.strftime("%Y-%m-%d"), "2022-01-01"),
    "periods": (DAYS.to_period("D"), "2022-01-01"),
    "durations": ([datetime.timedelta(days=n) for n in range(1460)], "days"),
    "decimals": ([Decimal(n) + Decimal("0.25") for n in range(1460)], "7"),
}


@pytest.mark.parametrize("method", ["anchors", "maire"])
@pytest.mark.parametrize("kind", ORDERED)
def test_whatever_has_an_order_gets_a_range_in_its_own_terms(kind, method):
    values, printed = ORDERED[kind]
    rows = normal(1460, "noise").assign(when=values)

    def model(some):
        assert type(some["when"].iloc[0]) is type(rows["when"].iloc[0])
        return (some["when"] >= rows["when"].iloc[731]).astype(int)

    rule = ex.explain(model, rows.iloc[1200], method, data=rows).rule
    assert rule.met
    assert rule.holds(rows).mean() == pytest.approx(0.5, abs=0.05)
    assert printed[:3] in rule.conditions[0]


@pytest.fixture
def data(tmp_path):
    rows = normal(2000, "a", "b").round(3)
    rows.assign(label=np.where(rows.a > 0, "yes", "no")).to_csv(tmp_path / "t.csv", index=False)
    return ex.load_dataset(tmp_path / "t.csv")


def columns_of_the_rule(model):
    return [each.column for each in ex.explain(model, {"a": 1.0, "b": 1.0}, "maire").rule.box]


def test_a_model_that_is_fitted_again_is_explained_as_it_is_now(data):
    rows = data.train.instances
    tree = DecisionTreeClassifier().fit(rows, np.where(rows.a > 0, "yes", "no"))
    model = ex.load_model(data, tree)
    assert columns_of_the_rule(model) == ["a"]
    tree.fit(rows, np.where(rows.b > 0, "yes", "no"))
    assert columns_of_the_rule(model) == ["b"]


def test_a_function_that_changes_is_explained_as_it_is_now(data):
    column = "a"
    model = ex.load_model(data, lambda rows: np.where(rows[column] > 0, "yes", "no"))
    assert columns_of_the_rule(model) == ["a"]
    column = "b"
    assert columns_of_the_rule(model) == ["b"]


def test_an_edited_python_file_is_read_again(data, tmp_path):
    file = tmp_path / "mine.py"
    for column in "ab":
        file.write_text(
            f"def model(rows): return rows.{column}.gt(0).map(['no', 'yes'].__getitem__)"
        )
        model = ex.load_model(data, f"{file}:model", accept_mismatch=True)
        assert columns_of_the_rule(model) == [column]


def gives_its_own_answers(pipeline, text="good food and rude staff"):
    found = ex.explain(pipeline, text, "shap", target=1)
    plain = ex.explain(pipeline.predict_proba, text, "shap", target=1)
    assert found.attribution.values == pytest.approx(plain.attribution.values, abs=1e-9)
    return found.attribution.values


def test_a_forest_that_has_grown_is_read_again():
    pipeline = toys.fitted(CountVectorizer(), RandomForestClassifier(3, warm_start=True))
    before = gives_its_own_answers(pipeline)
    texts, labels = toys.corpus()
    pipeline[-1].set_params(n_estimators=9).fit(pipeline[0].transform(texts), 1 - labels)
    assert gives_its_own_answers(pipeline) != pytest.approx(before, abs=1e-3)


def test_weights_that_are_edited_in_place_are_read_again():
    pipeline = toys.fitted(CountVectorizer(), MultinomialNB())
    before = gives_its_own_answers(pipeline)
    pipeline[-1].feature_log_prob_[1, pipeline[0].vocabulary_["staff"]] += 3
    assert gives_its_own_answers(pipeline) != pytest.approx(before, abs=1e-3)
