"""CatBoost's task, raw score and trees."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import explainers as ex
from explainers.models.adapters import adapt
from tests.test_output_shapes import AMOUNT, COUNTS, LABELS, ROWS, SEVERAL, assert_has_formula

catboost = pytest.importorskip("catboost")

SMALL = {"iterations": 8, "depth": 3, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
GAPS = ROWS.assign(b=ROWS.b.mask(ROWS.index % 7 == 0))
MIXED = ROWS[["a"]].assign(
    kind=np.array(list("pqrst"))[np.digitize(ROWS.b, [-1, -0.3, 0.3, 1])],
    side=np.where(ROWS.c > 0, "x", "y"),
)
YES, THREE = (AMOUNT > 0) * 1, np.digitize(AMOUNT, [-0.5, 0.5])
CATEGORIES = {"cat_features": ["kind", "side"], "max_ctr_complexity": 1, "iterations": 20}


def classifier(**settings):
    return catboost.CatBoostClassifier(**SMALL | settings)


def regressor(**settings):
    return catboost.CatBoostRegressor(**SMALL | settings)


def raw(model, column=None):
    def score(rows):
        found = model.predict(rows, prediction_type="RawFormulaVal")
        return found if column is None else found[:, column]

    return score


@pytest.mark.parametrize(
    ("model", "rows", "labels", "target", "column"),
    [
        (classifier(), GAPS, YES, 1, None),
        (classifier(nan_mode="Max"), GAPS, YES > 0, True, None),
        (classifier(), ROWS, THREE, 0, 0),
        (classifier(grow_policy="Lossguide"), GAPS, THREE, 2, 2),
        (classifier(**CATEGORIES), MIXED, YES, 1, None),
        (regressor(grow_policy="Depthwise"), GAPS, AMOUNT, None, None),
        (regressor(**CATEGORIES), MIXED, AMOUNT, None, None),
        (regressor(loss_function="Poisson"), ROWS, COUNTS, None, None),
        (regressor(loss_function="MultiRMSE"), ROWS, SEVERAL, 0, 0),
    ],
)
def test_its_raw_score_has_the_formula_for_trees(model, rows, labels, target, column):
    model = model.fit(rows, labels)
    assert_has_formula(model, raw(model, column), rows, target=target, scale="score")
    assert ex.expected(model, rows.iloc[0], "lime", rows, target, scale="score").basis == "formula"


def test_in_a_pipeline_and_with_a_scale_of_its_own():
    model = make_pipeline(StandardScaler(), regressor()).fit(ROWS, AMOUNT)
    model[-1].set_scale_and_bias(3, [10])
    assert_has_formula(model, model.predict)


def test_splits_that_combine_columns_have_no_formula():
    rows = MIXED.assign(side=np.digitize(ROWS.c, [-1, 0, 1]))
    model = regressor(**CATEGORIES | {"max_ctr_complexity": 2, "iterations": 50}).fit(rows, AMOUNT)
    with pytest.raises(ex.NoTheory, match="max_ctr_complexity=1"):
        ex.expected(model, rows.iloc[0], "shap", rows, max_calls=1)


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (classifier(), np.where(YES, "yes", "no")),
        (classifier(), YES > 0),
        (classifier(loss_function="MultiClassOneVsAll"), THREE + 1),
        (classifier(loss_function="CrossEntropy"), YES * 0.8 + 0.1),
        (classifier(loss_function="MultiLogloss"), LABELS),
        (regressor(), AMOUNT),
    ],
)
def test_a_loaded_model_has_its_task_and_its_columns_by_name(model, labels, is_plain, tmp_path):
    model.fit(ROWS, labels).save_model(file := str(tmp_path / "m.cbm"))
    ours = adapt((catboost.CatBoost if is_plain else type(model))().load_model(file))
    found, own = ours.predict(ROWS[["c", "b", "a"]]), model.predict(ROWS)
    if isinstance(model, catboost.CatBoostRegressor):
        assert found.numbers == pytest.approx(own)
        return
    assert pytest.approx(model.predict_proba(ROWS)) == found.probabilities.T
    classes = np.array(ours.classes)[found.predicted] if found.present is None else found.present.T
    assert np.array_equal(classes, own.reshape(classes.shape))


def test_its_own_threshold_decides_the_class():
    model = classifier().fit(ROWS, YES)
    model.set_probability_threshold(0.7)
    assert adapt(model).threshold.value == 0.7
    assert np.array_equal(adapt(model).predict(ROWS).predicted, model.predict(ROWS))


def test_a_ranker_predicts_a_number():
    model = catboost.CatBoostRanker(**SMALL).fit(ROWS, THREE, group_id=np.arange(120) // 10)
    assert_has_formula(model, model.predict)


@pytest.mark.parametrize("rows", [MIXED, MIXED.assign(side=(ROWS.c > 0) * 10), ROWS])
def test_it_is_attached_to_the_table_that_it_learned_from(rows, tmp_path):
    model = classifier(**{} if rows is ROWS else CATEGORIES)
    model.fit(rows.to_numpy() if rows is ROWS else rows, YES).save_model(str(tmp_path / "m"))
    rows.assign(label=YES).to_csv(tmp_path / "d.csv", index=False)
    loaded = catboost.CatBoostClassifier().load_model(str(tmp_path / "m"))
    attached = ex.load_model(ex.load_dataset(tmp_path / "d.csv", label="label"), loaded)
    test = attached.dataset.test.instances
    own = rows.iloc[attached.dataset.rows[attached.dataset.test_indices]]
    assert attached(test) == pytest.approx(model.predict_proba(own.to_numpy()))
    assert not ex.compare(attached, test.iloc[0], ["lime", "shap"]).failures


@pytest.mark.parametrize("model", [classifier(), regressor(), catboost.CatBoost()])
def test_one_that_was_not_fitted_is_refused(model):
    with pytest.raises(ex.ExplainError, match=r"fitted|no trained model"):
        ex.explain(model, ROWS.iloc[0], "shap", ROWS)
