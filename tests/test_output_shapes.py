"""Several labels, several numbers, a squeezed batch, and the raw score behind a link."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import Dataset, LGBMClassifier, LGBMRegressor
from lightgbm import train as train_lightgbm
from scipy.special import logit
from sklearn import ensemble, linear_model
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from xgboost import DMatrix, XGBClassifier, XGBRegressor, train

import explainers as ex
from explainers.figures.describe.outputs import units_of
from explainers.models.adapters import adapt
from explainers.models.files.loading import read_upload
from explainers.models.predictions import Predictions

ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=list("abc"))
ROW = ROWS.iloc[0]
AMOUNT = ROWS.a + ROWS.b * ROWS.c
COUNTS, SHARES = np.exp(1 + AMOUNT / 2), 1 / (1 + np.exp(-3 * AMOUNT))
LABELS = np.column_stack([ROWS.a > 0, ROWS.a + ROWS.b > -0.5, ROWS.c > 0]) * 1
SEVERAL = np.column_stack([ROWS.a, 5 * AMOUNT, ROWS.c])
XGB = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1}
LGBM = {"n_estimators": 8, "num_leaves": 5, "min_child_samples": 5, "n_jobs": 1, "verbose": -1}
FOREST = {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1}


def assert_has_formula(model, output, rows=ROWS, **settings):
    """The formula's Shapley values are those of `output`, a plain function, by enumeration."""
    row = rows.iloc[0]
    found = ex.expected(model, row, "shap", rows, max_calls=1, **settings)
    right = ex.expected(lambda some: output(some), row, "shap", rows, task="regression")
    assert (found.basis, right.basis) == ("formula", "enumeration")
    assert found.prediction == pytest.approx(right.prediction, abs=1e-5)
    assert found.attribution.values == pytest.approx(right.attribution.values, abs=1e-5)
    return found


# Several labels.


@pytest.mark.parametrize("objective", ["binary:logistic", "binary:logitraw", "reg:logistic"])
def test_a_booster_with_several_labels_is_read_like_its_classifier(objective, tmp_path):
    classifier = XGBClassifier(objective=objective, **XGB).fit(ROWS, LABELS)
    classifier.save_model(tmp_path / "m.json")
    margins = classifier.predict(ROWS, output_margin=True).T
    found = adapt(read_upload("m", (tmp_path / "m.json").read_bytes())).predict(ROWS)
    assert found.scores == pytest.approx(margins)
    assert (found.present == (margins > 0)).all()
    assert adapt(classifier).predict(ROWS).present.shape == (3, len(ROWS))


def test_a_boosters_counterfactual_turns_its_label_off():
    booster = train({"objective": "binary:logistic", "nthread": 1}, DMatrix(ROWS, LABELS), 10)
    row = ROWS[LABELS.all(axis=1)].iloc[0]
    found = ex.explain(booster, row, "counterfactual", ROWS, target=0).counterfactuals
    after = booster.predict(DMatrix(pd.DataFrame([each.instance for each in found])))
    assert (after[:, 0] <= 0.5).all()


def test_a_threshold_applies_to_every_label_and_takes_no_class():
    model = XGBClassifier(**XGB).fit(ROWS, LABELS)
    with pytest.raises(ex.ExplainError, match="applies to each"):
        ex.compare(model, ROW, data=ROWS, decision_threshold=0.2, threshold_class=0)


# Several numbers.


@pytest.mark.parametrize("target", [0, 1, "output 2"])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestRegressor(3, max_depth=4, random_state=0),
        linear_model.Ridge(),
        MultiOutputRegressor(LGBMRegressor(**LGBM)),
        XGBRegressor(**XGB),
        XGBRegressor(multi_strategy="multi_output_tree", **XGB),
    ],
    ids=["forest", "ridge", "wrapper", "xgboost", "vectors"],
)
def test_target_picks_a_regressors_output_and_keeps_its_formula(model, target):
    model, index = model.fit(ROWS, SEVERAL), int(str(target)[-1])
    found = assert_has_formula(model, lambda rows: model.predict(rows)[:, index], target=target)
    assert found.target == f"output {index}"


def test_a_loaded_regressor_explains_the_output_that_predicts_the_label():
    forest = ensemble.RandomForestRegressor(5, random_state=0).fit(ROWS, SEVERAL)
    data = ex.load_dataset(ROWS.assign(price=SEVERAL[:, 1]), label="price", task="regression")
    model = ex.load_model(data, forest)
    assert any("output 1 is explained" in note for note in model.notes)
    for _ in ("as loaded", "fitted again"):
        found = ex.expected(model, ROW, "shap")
        assert (found.target, found.basis) == ("price", "formula")
        assert found.prediction == pytest.approx(forest.predict(ROWS[:1])[0, 1])
        forest.set_params(random_state=1).fit(ROWS, SEVERAL)
    with pytest.raises(ex.ExplainError, match="loaded as its output 1"):
        ex.explain(model, ROW, "shap", target=0)


def test_target_picks_the_output_of_a_function_and_of_a_text_pipeline():
    found = ex.explain(np.asarray, ROW, "shap", ROWS, target=2, task="regression")
    assert found.attribution.values == pytest.approx([0, 0, ROW.c - ROWS.c.mean()])
    texts, numbers = ["good soup", "bad soup", "good tea", "tea"], [[1, 5], [2, 1], [0, 7], [3, 3]]
    model = make_pipeline(CountVectorizer(), linear_model.Ridge()).fit(texts, numbers)
    for index in (0, 1):
        found = ex.expected(model, "good soup", "lime", target=index)
        assert found.basis == "formula"
        assert found.attribution.values == pytest.approx(model[-1].coef_[index, 1:3])


@pytest.mark.parametrize(
    ("numbers", "target", "cause"),
    [(SEVERAL, None, "Choose one with target"), (SEVERAL, 3, "0 to 2"), (AMOUNT, 1, "no class 1")],
)
def test_an_output_that_is_not_there_is_refused(numbers, target, cause):
    with pytest.raises(ex.ExplainError, match=cause):
        ex.explain(linear_model.Ridge().fit(ROWS, numbers), ROW, "shap", ROWS, target=target)


@pytest.mark.parametrize(("width", "task"), [(1, "regression"), (1, None), (3, None)])
def test_a_squeezed_batch_of_one_is_understood(width, task):
    def whole(rows):
        return np.asarray(rows)[:, :width] * 3

    right, found = (
        ex.explain(model, ROW, "shap", ROWS, task=task)
        for model in (whole, lambda rows: whole(rows).squeeze())
    )
    assert (found.prediction, found.attribution) == (right.prediction, right.attribution)


def test_a_network_that_squeezes_and_one_with_two_outputs_have_gradients():
    torch = pytest.importorskip("torch")

    class Squeezed(torch.nn.Linear):
        def forward(self, rows):
            return super().forward(rows).squeeze()

    for network, target in ((Squeezed(3, 1), None), (Squeezed(3, 2), 0)):
        right = network.weight[0].detach().numpy() * (ROW - ROWS.mean())
        for method, error in (("shap", 1e-5), ("integrated_gradients", 0.1)):
            found = ex.explain(network, ROW, method, ROWS, target, task="regression")
            assert found.attribution.values == pytest.approx(right.tolist(), abs=error)


# Links.


def raw_score(model):
    if isinstance(model, XGBRegressor):
        return lambda rows: model.predict(rows, output_margin=True)
    if isinstance(model, LGBMRegressor):
        rounds = model.n_estimators if model.boosting_type == "rf" else 1
        return lambda rows: model.predict(rows, raw_score=True) / rounds
    return lambda rows: np.log(model.predict(rows))


@pytest.mark.parametrize(
    ("model", "numbers"),
    [
        (XGBRegressor(objective="reg:tweedie", **XGB), COUNTS),
        (XGBRegressor(objective="count:poisson", **XGB), COUNTS),
        (XGBRegressor(objective="reg:gamma", **XGB), COUNTS),
        (XGBRegressor(objective="survival:cox", **XGB), COUNTS),
        (XGBRegressor(objective="reg:logistic", **XGB), SHARES),
        (LGBMRegressor(objective="tweedie", **LGBM), COUNTS),
        (LGBMRegressor(objective="poisson", **LGBM, **FOREST), COUNTS),
        (LGBMRegressor(objective="cross_entropy", **LGBM), SHARES),
        (LGBMRegressor(objective="cross_entropy_lambda", **LGBM), SHARES),
        (LGBMRegressor(objective="binary", sigmoid=2, **LGBM), SHARES.round()),
        (LGBMRegressor(reg_sqrt=True, **LGBM), AMOUNT),
        (ensemble.HistGradientBoostingRegressor(loss="gamma", max_iter=5), COUNTS),
        (linear_model.PoissonRegressor(), COUNTS),
    ],
)
def test_a_regressor_with_a_link_explains_its_score_only_if_asked(model, numbers):
    model = model.fit(ROWS, numbers)
    found = assert_has_formula(model, raw_score(model), scale="score")
    assert "raw score is the" in found.notes[0]
    assert units_of(found).endswith("of “prediction”")
    usual = ex.compare(model, ROW, ["shap"], ROWS)
    for found in (usual.explanations["shap"], usual.expected["shap"]):
        assert found.prediction == pytest.approx(model.predict(ROWS[:1])[0], rel=1e-6)
        assert units_of(found) == "“prediction”"


def test_a_file_keeps_its_link_and_its_task(tmp_path):
    model = XGBRegressor(objective="binary:logistic", **XGB).fit(ROWS, SHARES)
    model.save_model(tmp_path / "m.ubj")
    booster = read_upload("m", (tmp_path / "m.ubj").read_bytes())
    assert adapt(booster).task == "regression"
    assert_has_formula(booster, raw_score(model), scale="score")
    settings = {"objective": "cross_entropy_lambda", "verbose": -1}
    assert adapt(train_lightgbm(settings, Dataset(ROWS, SHARES), 2)).task == "regression"


@pytest.mark.parametrize("as_booster", [False, True])
def test_a_lightgbm_forest_is_the_mean_of_its_trees(as_booster):
    classifier = LGBMClassifier(**LGBM, **FOREST).fit(ROWS, AMOUNT > 0)
    regressor = LGBMRegressor(**LGBM, **FOREST).fit(ROWS, AMOUNT)
    first, second = (each.booster_ if as_booster else each for each in (classifier, regressor))
    assert_has_formula(
        first, lambda rows: logit(classifier.predict_proba(rows)[:, 1]), target=1, scale="score"
    )
    assert_has_formula(second, regressor.predict)


# No scale is dropped in silence.


@pytest.mark.parametrize(
    ("model", "labels", "scale", "note"),
    [
        (linear_model.Ridge(), AMOUNT, "probability", "not a probability"),
        (linear_model.LogisticRegression(), AMOUNT > 0, "prediction", "its probability"),
        (ensemble.RandomForestClassifier(3), AMOUNT > 0, "score", "no raw score"),
    ],
)
def test_a_scale_that_the_model_lacks_gets_a_note(model, labels, scale, note):
    model = model.fit(ROWS, labels)
    one = ex.explain(model, ROW, "shap", ROWS, scale=scale)
    for found in (one, *ex.explain_many(model, ROWS[:3], "shap", ROWS, scale=scale)):
        assert any(note in each for each in found.notes)


def test_fred_refuses_a_score_that_its_tolerance_is_not_on():
    texts = ["good soup", "bad soup", "good tea", "tea"]
    model = make_pipeline(CountVectorizer(), linear_model.PoissonRegressor())
    with pytest.raises(ex.ExplainError, match="units of the prediction"):
        ex.explain(model.fit(texts, [5, 1, 7, 3]), "good soup", "fred", scale="score")


# A constant in the target hides no mistake.


@pytest.mark.parametrize("offset", [0, 1e6])
def test_leaves_that_miss_a_linear_start_are_not_called_a_formula(offset):
    model = ensemble.GradientBoostingRegressor(init=linear_model.Ridge(), n_estimators=5)
    with pytest.raises(ex.NoTheory, match="do not add up"):
        ex.expected(model.fit(ROWS, AMOUNT + offset), ROW, "shap", ROWS, max_calls=1)
    right = ex.expected(lambda rows: model.predict(rows), ROW, "shap", ROWS, task="regression")
    found = ex.explain_many(model, ROWS[:2], "shap", ROWS)[0]
    assert found.attribution.values == pytest.approx(right.attribution.values, abs=1e-6)


@pytest.mark.parametrize("model", [ensemble.GradientBoostingRegressor(), linear_model.Ridge()])
def test_a_true_formula_survives_a_large_constant(model):
    model = model.fit(ROWS, AMOUNT + 1e6)
    assert_has_formula(model, model.predict)


def test_single_precision_that_blurs_the_outputs_is_not_called_exact():
    with pytest.raises(ex.NoTheory, match="rounds its outputs"):
        ex.expected(XGBRegressor(**XGB).fit(ROWS, AMOUNT + 1e6), ROW, "shap", ROWS, max_calls=1)


def test_other_predictions_do_not_match_behind_a_large_constant():
    some, others = (Predictions.of_numbers(ROWS[name].to_numpy() + 1e10) for name in "ab")
    assert some.matches(some)
    assert not some.matches(others, 1e-4)
