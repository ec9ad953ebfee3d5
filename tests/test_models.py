"""Whatever a user passes as a model works, or is refused with its cause."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import IsolationForest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC

import explainers as ex
from explainers.api import runner
from explainers.api.problems import make_problem
from tests.toys import METHODS, corpus, fitted, on_words, run_all, weights


def test_the_third_of_three_classes_is_explained_and_named():
    texts, labels = corpus(n_classes=3)
    names = np.array(["bad", "fair", "good"])
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, names[labels])
    for found in run_all(model, "superb great soup"):
        assert found.target == "good"
        assert found.prediction == pytest.approx(model.predict_proba(["superb great soup"])[0, 2])


def test_a_model_without_probabilities_is_explained_from_its_scores():
    model = fitted(TfidfVectorizer(), LinearSVC())
    found = ex.explain(model, "dull slow soup", "lime")
    assert found.prediction == pytest.approx(-model.decision_function(["dull slow soup"])[0])
    assert found.provenance.settings["scale"] == "score"
    assert "This model gives scores, not probabilities." in found.notes


@pytest.mark.parametrize(
    ("shape", "target"),
    [
        (lambda p: p, 1),
        (lambda p: p[:, None], 1),
        (lambda p: np.column_stack([1 - p, p]).tolist(), 1),
        (lambda p: pd.DataFrame({"no": 1 - p, "yes": p}), 1),
        (lambda p: 8 * p - 4, 1),
        (lambda p: p > 0.5, True),
        (lambda p: np.where(p > 0.5, 7, 3), 7),
        (lambda p: pd.Series(np.where(p > 0.5, "yes", "no")), "yes"),
    ],
)
def test_every_usual_shape_of_output_is_accepted(shape, target):
    probability = on_words(lambda words: 0.9 if "good" in words else 0.2)
    found = ex.compare(lambda texts: shape(probability(texts)), "the good soup")
    assert found.target == target
    assert found.explanations["anchors"].rule.conditions == ("good",)
    assert found.explanations["fred"].counterfactuals[0].label != target
    assert np.argmax(found.explanations["lime"].attribution.values) == 1
    assert ex.Comparison.from_json(found.to_json()) == found


def test_a_score_that_first_looks_like_a_probability_is_read_as_a_score():
    model = on_words(lambda words: 2.3 * ("good" in words) - 2 * ("bad" in words))
    found = ex.expected(model, "good bad soup", "lime")
    assert (found.target, found.prediction) == (1, pytest.approx(0.3))
    assert weights(found) == pytest.approx({"good": 2.3, "bad": -2, "soup": 0})


def late_score():
    """Within [0, 1], except on one text that no trial batch holds."""
    return on_words(lambda words: 5.0 if list(words) == ["w7"] else 0.3 + 0.1 * ("w1" in words))


TEN_WORDS = " ".join(f"w{i}" for i in range(10))


def test_a_score_that_shows_late_is_a_score_for_every_method():
    found = ex.compare(late_score(), TEN_WORDS, ["anchors", "shap", "lime"])
    assert (found.target, found.failures) == (1, {})
    for name in ("shap", "lime"):
        told = ex.explain(late_score(), TEN_WORDS, name, scale="score")
        assert found.explanations[name].attribution == told.attribution


def test_a_problem_whose_outputs_were_misread_asks_the_model_nothing_more():
    problem = make_problem(late_score(), TEN_WORDS)
    for name in ("shap", "anchors"):
        with pytest.raises(ex.ExplainError, match="probabilities"):
            runner.explain(problem, name, {})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (lambda texts: np.full(len(texts), np.nan), "NaN"),
        (lambda texts: [0.7 if "good" in t else np.nan for t in texts], "NaN"),
        (lambda texts: np.full((1, 2), 0.5), "one row of class scores for each input"),
        (lambda texts: None, "NoneType"),
        (lambda texts: [{"label": "yes"} for _ in texts], "dict"),
        (
            lambda texts: np.full((len(texts), 2 + (len(texts) > 1)), 0.3),
            "2 scores an input at first",
        ),
        (make_pipeline(TfidfVectorizer(), LinearRegression()), "has not been fitted"),
        (make_pipeline(TfidfVectorizer(), LogisticRegression()), "fitted classifier"),
        (LogisticRegression().fit([[0], [1]], [0, 1]), "list of texts"),
        (42, "int"),
        (lambda texts: [1e200] * len(texts), "too large"),
    ],
)
def test_a_faulty_model_is_named_as_the_cause(model, cause, method):
    with pytest.raises(ex.ExplainError, match=cause) as raised:
        ex.explain(model, "good soup", method)
    assert "model" in str(raised.value)


def test_a_refused_model_is_told_what_to_pass_and_that_works():
    rows = np.random.default_rng(0).normal(size=(60, 2))
    detector = IsolationForest(n_estimators=5, random_state=0).fit(rows)
    result = SimpleNamespace(predict=detector.decision_function)
    with pytest.raises(ex.ExplainError, match='pass its function with task="regression"'):
        ex.explain(detector, rows[0], "shap", data=rows)
    with pytest.raises(ex.ExplainError, match="Pass its `predict` method"):
        ex.explain(result, rows[0], "shap", data=rows)
    found = ex.explain(result.predict, rows[0], "shap", data=rows, task="regression")
    assert found.prediction == pytest.approx(detector.decision_function(rows[:1])[0])


def test_a_column_transformer_gets_the_frames_that_its_pipeline_makes():
    columns = ColumnTransformer([("words", TfidfVectorizer(), "review")])
    to_frame = FunctionTransformer(lambda texts: pd.DataFrame({"review": texts}))
    framed = fitted(to_frame, columns, LogisticRegression())
    plain = fitted(TfidfVectorizer(), LogisticRegression())
    ours, theirs = (weights(ex.explain(m, "good slow soup", "lime")) for m in (framed, plain))
    assert ours == pytest.approx(theirs)


def test_a_fitted_search_is_read_through_to_its_best_pipeline():
    pipeline = make_pipeline(TfidfVectorizer(norm=None), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [0.1, 1]}, cv=2).fit(*corpus())
    found = ex.expected(search, "good slow soup", "lime", scale="score")
    assert found.details["route"]["name"] == "Linear score"


def test_a_refitted_pipeline_is_read_again_and_never_written_to():
    texts, labels = corpus()
    model = fitted(TfidfVectorizer(), LogisticRegression())
    attributes = set(vars(model))
    assert ex.explain(model, "great good soup", "lime").target == 1
    model.fit(texts, 1 - labels)
    assert ex.explain(model, "great good soup", "lime").target == 0
    assert set(vars(model)) == attributes


def test_the_class_is_the_one_that_predict_gives():
    model = fitted(
        TfidfVectorizer(), FixedThresholdClassifier(LogisticRegression(), threshold=0.99)
    )
    assert model.predict_proba(["great soup"])[0, 1] > 0.5
    found = ex.explain(model, "great soup", "anchors")
    assert (found.target, found.rule.parts) == (0, ())


@pytest.mark.parametrize("target", ["1", np.int64(1)])
def test_a_label_function_can_be_asked_about_another_class(target):
    found = ex.expected(
        lambda texts: [int("bad" not in t) for t in texts], "bad soup tea", "lime", target=target
    )
    assert weights(found)["bad"] == pytest.approx(-1)
    assert "cannot be listed" in found.notes[-1]


def test_a_small_score_can_be_declared_as_one():
    model = on_words(lambda words: 0.2 * words.count("good"))
    assumed, declared = (
        ex.explain(model, "good good food", "lime", scale=s) for s in (None, "score")
    )
    assert (assumed.target, declared.target) == (0, 1)
    assert "read as the probability" in assumed.notes[-1]
