"""A user's model's classes are matched to their labels by evidence, or else the user is asked."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from click.testing import CliRunner
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import explainers as ex
from explainers.cli import main
from explainers.models.files.evidence import _association
from tests.own_files import reviews

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(600, 3)).round(2), columns=list("abc"))
NOISE = RANDOM.normal(size=600)
GRADES = np.digitize(ROWS.a + 0.3 * NOISE, [-0.5, 0.5])


def attached(own, labels, rows=ROWS, **keywords):
    return ex.load_model(ex.load_dataset(rows.assign(label=labels)), own, **keywords)


@pytest.mark.parametrize("weight", [None, "balanced"])
@pytest.mark.parametrize("names", [("ok", "fraud"), ("clean", "fraud")])
@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_never_swapped(seed, names, weight):
    is_fraud = np.random.default_rng(seed).random(600) < 1 / (1 + np.exp(3 - 0.9 * ROWS.a))
    own = LogisticRegression(class_weight=weight).fit(ROWS, is_fraud.astype(int))
    assert attached(own, np.array(names)[is_fraud * 1]).classes == names


@pytest.mark.parametrize(
    "names", [("1", "2", "3"), ("3", "2", "1"), ("2", "10", "30"), ("low", "mid", "high")]
)
@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_numbered_classes_get_the_labels_names(kind, names):
    own = kind().fit(ROWS, GRADES)
    model = attached(own, np.array(names)[GRADES])
    assert (model.classes, model.accuracy) == (names, own.score(ROWS, GRADES))


def test_numbered_labels_get_the_models_names_even_beside_pending_rows():
    own = LogisticRegression().fit(ROWS, np.array(["low", "mid", "high"])[GRADES])
    model = attached(own, np.where(ROWS.index < 10, np.nan, GRADES + 1))
    assert (
        model.dataset.label(model.dataset.index_of("line:11")) == ["low", "mid", "high"][GRADES[10]]
    )
    assert model.accuracy > 0.75


def asked(own, labels, rows=ROWS):
    with pytest.raises(ex.MismatchError, match="--accept-mismatch") as raised:
        attached(own, labels, rows)
    accepted = attached(own, labels, rows, accept_mismatch=True)
    assert str(raised.value).startswith(accepted.notes[-1])
    return str(raised.value)


def test_classes_with_the_right_names_but_the_wrong_meaning_are_asked_about():
    own = LogisticRegression().fit(ROWS, GRADES)
    assert "“1” is “2”, “2” is “1”" in asked(own, np.array([0, 2, 1])[GRADES])
    assert attached(own, np.array([0, 2, 1])[GRADES], classes=["0", "2", "1"]).accuracy > 0.75
    is_high = (GRADES == 2) * 1
    assert "“0” is “1”" in asked(LogisticRegression().fit(ROWS, is_high), 1 - is_high)


def test_labels_from_one_that_lack_a_class_are_asked_about():
    own = LogisticRegression().fit(ROWS, GRADES)
    assert "“0” is “1”, “2” is “3”" in asked(own, GRADES[GRADES != 1] + 1, ROWS[GRADES != 1])


def test_too_few_labels_do_not_decide():
    own = LogisticRegression().fit(ROWS, (ROWS.a > 0) * 1)
    few = ROWS[:3].assign(a=[-1.0, 1.0, 2.0])
    assert "do not show which" in asked(own, ["no", "yes", "yes"], few)
    assert attached(own, ["no", "yes", "yes"], few, classes=["no", "yes"]).accuracy == 1


def test_a_model_of_something_else_is_asked_about():
    labels = np.where(NOISE > 0, "yes", "no")
    assert "no better than guessing" in asked(LogisticRegression().fit(ROWS, ROWS.a > 0), labels)
    fitted = LinearRegression().fit(ROWS, ROWS.a)
    assert "no better than guessing" in asked(fitted, -NOISE * ROWS.b.abs() - 0.1 * ROWS.a)


@pytest.mark.parametrize("order", ["bac", "cab", "cba"])
def test_unnamed_columns_in_another_order_are_named_as_the_cause(order):
    rows = ROWS * [1, 100, 10] + [0, 500, 40]
    labels = np.where(ROWS.a + 0.5 * ROWS.b + 0.5 * ROWS.c + 0.3 * NOISE > 0.5, "yes", "no")
    own = LogisticRegression(max_iter=1000).fit(rows.to_numpy(), labels)
    assert attached(own, labels, rows).accuracy > 0.85
    assert "order of the columns" in asked(own, labels, rows[list(order)])


def test_a_useful_model_under_the_baseline_is_not_asked_about():
    labels = np.where(ROWS.a + NOISE > 2, "yes", "no")
    own = LogisticRegression(class_weight="balanced").fit(ROWS.to_numpy(), labels)
    assert attached(own, labels).accuracy < (labels == "no").mean()


def test_a_model_that_borrows_the_catalogues_data_gets_no_guessed_names(films):
    model = ex.load_model(
        films.dataset, lambda texts: [len(text) % 2 * 0.8 + 0.1 for text in texts]
    )
    assert (model.classes, model.accuracy) == (("0", "1"), None)


def test_an_unused_flag_does_not_take_the_place_of_an_evident_label():
    own = LogisticRegression().fit(ROWS, (GRADES == 2) * 1)
    rows = ROWS.assign(decision=np.where(GRADES == 2, "refuse", "accept"), vip=(NOISE > 0) * 1)
    model = ex.load_model(ex.load_dataset(rows), own)
    assert model.classes == ("accept", "refuse")
    assert model.accuracy == own.score(ROWS, (GRADES == 2) * 1)


IS_TOP = GRADES == 2
OF_TOP = LogisticRegression().fit(ROWS, IS_TOP * 1)
GOES_WITH_TOP = ROWS.a + 1.5 * RANDOM.normal(size=600) > 0


def with_columns(**columns):
    return ex.load_model(ex.load_dataset(ROWS.assign(**columns)), OF_TOP)


@pytest.mark.parametrize("name", ["predicted", "y_pred", "Predicted label"])
def test_a_model_is_not_scored_against_its_saved_predictions(name):
    model = with_columns(left_us=IS_TOP * 1, **{name: OF_TOP.predict(ROWS)})
    assert model.accuracy == OF_TOP.score(ROWS, IS_TOP) < 1


def test_a_group_column_does_not_name_the_classes():
    model = with_columns(sex=np.where(ROWS.a > 0.4, "M", "F"))
    assert (model.classes, model.accuracy) == (("0", "1"), None)
    assert "If the model predicts “sex”, choose it" in model.dataset.notes[-1]


@pytest.mark.parametrize("is_web", [GOES_WITH_TOP, NOISE > 0], ids=["related", "unrelated"])
def test_a_doubtful_label_that_fits_poorly_is_asked_about(is_web):
    with pytest.raises(ex.MismatchError, match=r"guessed that “channel” .* none \(--no-label\)"):
        with_columns(channel=np.where(is_web, "web", "shop"))


def test_a_doubtful_label_that_fits_is_kept_and_its_rivals_are_no_inputs():
    rows = ROWS.assign(calls=GRADES)
    own = LogisticRegression().fit(rows, IS_TOP * 1)
    rows = rows.assign(kanal=np.where(NOISE > 0, "a", "b"), weg=np.where(IS_TOP, "ja", "nein"))
    model = ex.load_model(ex.load_dataset(rows), own)
    assert (model.classes, model.dataset.plan.rival_labels) == (("nein", "ja"), ["kanal", ""])


@pytest.mark.parametrize("other", ["unrelated", "related", "the predictions"])
@pytest.mark.parametrize("classes", [(0, 1), ("nein", "ja")])
def test_of_several_possible_labels_the_one_that_the_model_predicts_is_taken(other, classes):
    own = LogisticRegression().fit(ROWS, np.array(classes)[IS_TOP * 1])
    is_yes = {"unrelated": NOISE > 1, "related": GOES_WITH_TOP}.get(other, OF_TOP.predict(ROWS))
    rows = ROWS.assign(Ausfall=np.where(IS_TOP, "ja", "nein"), Rest=np.where(is_yes, "ja", "nein"))
    assert ex.load_model(ex.load_dataset(rows), own).accuracy == OF_TOP.score(ROWS, IS_TOP)


def test_a_label_in_the_first_column_is_not_sent_to_a_model_of_arrays():
    rent = ROWS @ [300, 20, 90] + 1000
    own = LinearRegression().fit(ROWS.to_numpy(), rent)
    model = ex.load_model(ex.load_dataset(ROWS.assign(Miete=rent)[["Miete", *"abc"]]), own)
    assert model.dataset.quantity == "Miete"
    assert model.test_errors == pytest.approx(0, abs=1e-6)


def test_a_function_is_not_denied_an_input_that_looks_like_a_label():
    rows = ROWS.assign(kids=GRADES)
    model = ex.load_model(ex.load_dataset(rows), lambda some: some[["a", "kids"]].sum(axis=1) > 1)
    assert (model.dataset.plan.label, list(model.dataset.test.instances)) == (None, list(rows))


@pytest.mark.parametrize("as_function", [False, True])
def test_stars_are_no_label_for_a_model_of_two_classes(as_function):
    texts = reviews()
    own = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts.review, [1, 0] * 60)
    data = ex.load_dataset(texts[["review"]].assign(stars=[5, 1, 4, 2, 3, 3] * 20))
    model = ex.load_model(data, (lambda some: own.predict_proba(some)) if as_function else own)
    assert (model.dataset.plan.label, model.accuracy) == (None, None)


def test_a_second_text_that_the_model_may_read_is_asked_about_and_an_address_is_not():
    texts = reviews()
    own = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts.review, texts.sentiment)
    both = texts.assign(text=texts.review + " and not long")
    with pytest.raises(ex.MismatchError, match=r"in “text”, .* could as well read “review”"):
        ex.load_model(ex.load_dataset(both), own)
    assert ex.load_model(ex.load_dataset(both, text_column="review"), own).accuracy == 1
    unlabelled = texts[["review"]].assign(address=[f"{n} Mill Lane, Leeds" for n in range(120)])
    assert ex.load_model(ex.load_dataset(unlabelled), own).dataset.plan.text_column == "review"


def test_a_column_with_too_many_values_is_no_label():
    assert with_columns(region=np.resize(list("NESW"), 600)).dataset.plan.label is None


def test_an_evident_label_is_found_when_an_input_is_named_like_one():
    rows = ROWS.assign(default=(NOISE > 1) * 1)
    own = LogisticRegression().fit(rows, IS_TOP * 1)
    rows = rows.assign(decision=np.where(IS_TOP, "refuse", "accept"), vip=NOISE > 0)
    assert ex.load_model(ex.load_dataset(rows), own).classes == ("accept", "refuse")


@pytest.mark.parametrize("names", [None, ["rude", "late", "lost"]])
@pytest.mark.parametrize("n_labels", [2, 3])
@pytest.mark.parametrize("kind", [int, bool])
def test_a_multi_label_model_is_not_scored_against_one_column(kind, n_labels, names):
    tags = (ROWS > 0).astype(kind).set_axis(["rude", "late", "lost"], axis=1).iloc[:, :n_labels]
    own = OneVsRestClassifier(LogisticRegression()).fit(ROWS, tags * 1)
    data = ex.load_dataset(ROWS.join(tags), label="late")
    model = ex.load_model(data, own, classes=names and names[:n_labels])
    assert model.accuracy is None
    assert model.classes == tuple(names or "012")[:n_labels]
    assert all(label.startswith("late = ") for label in model.dataset.classes)
    assert model(ROWS) == pytest.approx(own.predict_proba(ROWS))


def test_the_command_asks_and_takes_the_answer(tmp_path):
    ROWS.assign(label=NOISE > 0).to_csv(tmp_path / "a.csv", index=False)
    skops.io.dump(LogisticRegression().fit(ROWS, ROWS.b > 0), tmp_path / "m.skops")
    arguments = ["explain", "--data", str(tmp_path / "a.csv"), "--model", str(tmp_path / "m.skops")]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code
    assert "--accept-mismatch" in result.output
    result = CliRunner().invoke(main, [*arguments, "--accept-mismatch", "--method", "maire"])
    assert result.exit_code == 0
    assert "no better than guessing" in result.output


def test_the_association_is_in_standard_errors_over_shuffled_labels():
    random = np.random.default_rng(1)
    scores, labels = random.exponential(size=(3, 40)), np.repeat([0, 1, 2], [30, 7, 3])
    found = [_association(scores, random.permutation(labels)) for _ in range(3000)]
    assert (np.mean(found), np.std(found)) == pytest.approx((0, 1), abs=0.06)
