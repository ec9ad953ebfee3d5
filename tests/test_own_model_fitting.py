"""A user's model and their data are fitted to each other, or the mismatch is explained."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import explainers as ex
from explainers.evaluation.confusion import confusion_of
from explainers.models.files.validation import attach
from tests.own_files import in_file_order, load, roles_of, swatches, zipped
from tests.own_models import CSV, DECISIONS, FEATURES, LOANS, NUMBERS, TREE, pipeline

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_the_data_takes_the_models_columns_order_and_spellings():
    theirs = FEATURES.assign(
        city=FEATURES["city"].map({"Nice": " Nice", "Oslo": "?", "São Paulo": "SP"})
    )
    saved = pipeline(TREE, theirs.assign(id=LOANS["customer id"]))
    ours = LOANS.assign(
        city=LOANS["city"].map({"Nice": "NICE", "Oslo": "", "São Paulo": "sp"}), floor=2
    )
    ours = ours.rename(columns={"customer id": "ID", "age": "AGE"}).iloc[:, ::-1]
    model = attach("m", saved, roles_of(ours.to_csv(index=False)))
    assert model.accuracy == 1
    assert list(in_file_order(model.dataset)) == ["age", "income", "city", "id", "label"]
    assert in_file_order(model.dataset)["city"].tolist() == theirs["city"].tolist()


def test_numbers_that_a_model_encodes_are_never_drawn_between_its_categories():
    table = LOANS.assign(city=LOANS["city"].map({"Nice": 10, "Oslo": 20, "São Paulo": 30}))
    saved = pipeline(TREE, table[["age", "income", "city"]])
    model = attach("m", saved, roles_of(table.to_csv(index=False)))
    found = ex.compare(model, model.dataset.test.instances.iloc[0], ["lime", "maire"])
    assert (model.accuracy, found.failures) == (1, {})


@pytest.mark.parametrize(
    "classifier", [pipeline(TREE), clone(TREE).fit(NUMBERS.to_numpy(), DECISIONS)]
)
def test_with_a_model_no_label_is_needed(classifier):
    table = FEATURES if hasattr(classifier, "steps") else NUMBERS.assign(age=NUMBERS["age"] // 20)
    model = attach("m", classifier, roles_of(table.to_csv(index=False)))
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
        (LogisticRegression(), CSV, "a fitted classifier or regressor is expected"),
        (lambda rows: [0.5], CSV, "one row of class scores for each input"),
        (make_pipeline(), CSV, "not a complete, fitted model"),
        ({"model": 1}, CSV, "this is a dict"),
        (make_pipeline(TfidfVectorizer(), TREE).fit(["aa", "bb"], [0, 1]), CSV, "takes a text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_mismatch_is_explained_on_arrival(model, content, message):
    with pytest.raises(ex.ExplainError, match=message):
        attach("m", model, roles_of(content))


@pytest.mark.parametrize(
    ("models", "datas", "classes", "accuracy", "note"),
    [
        (("APPROVED", "Refused"), ("approved", "refused"), ("approved", "refused"), 1, ""),
        ((True, False), (1, 0), ("0", "1"), 1, ""),
        ((0, 1), ("approved", "refused"), ("approved", "refused"), 1, "“0” is “approved”"),
        (("a", "b"), (0, 1), ("a", "b"), 1, "“a” is “0”"),
        (("cat", "dog"), ("approved", "refused"), ("cat", "dog"), None, "never predicts"),
    ],
)
def test_classes_are_matched_or_the_difference_is_said(models, datas, classes, accuracy, note):
    is_approved = DECISIONS == "approved"
    saved = pipeline(TREE, labels=np.where(is_approved, *models))
    content = LOANS.assign(decision=np.where(is_approved, *datas)).to_csv(index=False)
    model = attach("m", saved, roles_of(content))
    assert (model.classes, model.accuracy) == (classes, accuracy)
    assert note in " ".join(model.notes) if note else not model.notes
    assert saved.classes_.tolist() == sorted(models)


def test_a_function_that_names_classes_gets_its_confusion_matrix():
    model = attach(
        "f", lambda rows: np.where(rows["income"] > 3000, "approved", "refused"), load(CSV)
    )
    wanted = pd.crosstab(LOANS["decision"], LOANS["income"] <= 3000).to_numpy().tolist()
    assert list(map(list, confusion_of(model).counts)) == wanted
    assert model.accuracy == np.trace(wanted) / len(LOANS)


def test_a_resnet_is_retrained_on_class_folders(pretrained):
    model = ex.load_model(load(zipped(swatches(4))), "resnet18-retrained")
    assert (model.classes, model.accuracy) == (("blue", "red"), 1)
