"""Explanations from lime, shap and anchor-exp, and as plain data."""

import doctest
import json

import numpy as np
import pandas as pd
import pytest
import shap
import spacy
from anchor.anchor_tabular import AnchorTabularExplainer
from anchor.anchor_text import AnchorText
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from lime.lime_tabular import LimeTabularExplainer
from lime.lime_text import LimeTextExplainer
from sklearn import ensemble
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

import explainers as ex
from explainers.api import outside
from explainers.api.outside import pasted
from explainers.cli import main
from tests import toys

pytestmark = pytest.mark.filterwarnings("ignore")

TEXT = "Great soup, great tea and we don't find the staff rude or slow: it was a lovely fine room"
ON_TEXT = toys.fitted(TfidfVectorizer(), LogisticRegression(C=10))
NAMES = ["income", "age", "region", "debt"]


def applicants(n=900):
    random = np.random.default_rng(0)
    rows = np.column_stack(
        [
            random.lognormal(size=n),
            random.integers(18, 70, n),
            random.integers(0, 3, n),
            random.normal(size=n),
        ]
    )
    signal = (
        np.log(rows[:, 0]) + (rows[:, 1] > 40) - (rows[:, 2] == 1) + rows[:, 3] * (rows[:, 2] == 2)
    )
    return rows, (signal + random.normal(0, 0.3, n) > 0) * 1


ROWS, LABELS = applicants()
FOREST = ensemble.RandomForestClassifier(8, max_depth=5, random_state=0).fit(ROWS, LABELS)
OTHER = ensemble.RandomForestClassifier(8, max_depth=5, random_state=0).fit(ROWS[:, ::-1], LABELS)


def verdict(*arguments, **settings):
    return ex.check(*arguments, **settings).verdicts["yours"]


@pytest.mark.parametrize("options", [{}, {"bow": False}])
@pytest.mark.parametrize("model", [ON_TEXT, ON_TEXT.predict_proba], ids=["pipeline", "function"])
def test_lime_on_a_text_is_judged_on_its_own_words_and_its_kept_set(model, options):
    found = LimeTextExplainer(random_state=0, **options).explain_instance(
        TEXT, ON_TEXT.predict_proba
    )
    comparison = ex.check(model, TEXT, found)
    assert {"Great", "great", "don", "t"} <= {part.label for part in comparison.parts}
    assert comparison.verdicts["yours"].status == "agrees"
    assert "within the noise of 5,000 samples" in comparison.verdicts["yours"].sentence
    assert "n_samples=5000" in comparison.explanations["yours"].notes[0]
    assert ex.Comparison.from_json(comparison.to_json()) == comparison
    assert set(ex.score(model, comparison, runs=1).faithfulness) == {"yours", "lime", "random"}
    assert "Yours (LIME)" in comparison._repr_html_()


def test_few_samples_leave_ranks_unsettled_and_the_verdict_says_how_many_would_do():
    model, text = "weights: a 1, b 0.6, c 0.5, d -0.2, e 0.05", "a b c d e"
    weights = toys.weights(ex.explain(model, text, "lime", n_samples=40))
    sentence = verdict(model, text, weights, "lime", n_samples=40).sentence
    assert "not settled; about" in sentence


def tabular_lime(model, at, mode="classification", **options):
    explainer = LimeTabularExplainer(
        ROWS, mode, feature_names=NAMES, categorical_features=[2], random_state=at, **options
    )
    return explainer.explain_instance(ROWS[at], model)


@pytest.mark.parametrize("options", [{}, {"discretizer": "decile"}])
@pytest.mark.parametrize("at", range(3))
def test_lime_on_a_table_agrees_with_the_formula_for_its_own_bins(at, options):
    found = verdict(FOREST, ROWS[at], tabular_lime(FOREST.predict_proba, at, **options), data=ROWS)
    assert (found.status, found.basis) == ("agrees", "formula")


def test_limes_regression_mode_is_read():
    model = ensemble.GradientBoostingRegressor(n_estimators=9).fit(ROWS, -ROWS[:, 1])
    found = tabular_lime(model.predict, 0, "regression")
    assert verdict(model, ROWS[0], found, data=ROWS).status == "agrees"


def test_output_for_another_model_is_caught_even_without_its_recorded_prediction():
    found = tabular_lime(OTHER.predict_proba, 0)
    assert "not made for this model" in verdict(FOREST, ROWS[0], found, data=ROWS).sentence
    given = {"data": ROWS, "feature_names": NAMES, "target": 1}
    assert verdict(FOREST, ROWS[0], found.as_list(), "lime", **given).status == "differs"
    values = shap.TreeExplainer(OTHER, ROWS)(ROWS[:1])
    assert verdict(FOREST, ROWS[0], values, data=ROWS).status == "differs"


def test_what_lime_did_not_record_is_asked_for():
    found = tabular_lime(FOREST.predict_proba, 0)
    with pytest.raises(ex.ExplainError, match="rows that its explainer was given"):
        ex.check(FOREST, ROWS[0], found)
    with pytest.raises(ex.ExplainError, match="neither the quartiles nor the deciles"):
        ex.check(FOREST, ROWS[0], found, data=2 * ROWS)
    with pytest.raises(ex.ExplainError, match="another text"):
        ex.check(
            ON_TEXT, "good", LimeTextExplainer().explain_instance("bad", ON_TEXT.predict_proba)
        )


TREES = [
    FOREST,
    XGBClassifier(n_estimators=9, max_depth=3, n_jobs=1),
    LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1),
    ensemble.GradientBoostingClassifier(n_estimators=9),
]


@pytest.mark.parametrize("model", TREES, ids=lambda model: type(model).__name__)
def test_tree_explainer_agrees_with_data_and_asks_another_question_without(model):
    rows = pd.DataFrame(ROWS, columns=NAMES)
    model = type(model)(**model.get_params()).fit(rows, LABELS)
    comparison = ex.check(
        model, rows.iloc[0], shap.TreeExplainer(model, rows)(rows[:2])[0], data=rows
    )
    assert comparison.verdicts["yours"].sentence == "The weights equal those of theory's formula."
    assert "kept 100 of the 900" in comparison.explanations["yours"].notes[0]
    without = verdict(model, rows.iloc[0], shap.TreeExplainer(model)(rows[:1]), data=rows)
    assert without.status == "close"
    assert "path-dependent values" in without.sentence


@pytest.mark.slow
def test_shaps_sampling_explainers_agree_within_their_noise():
    for explainer in (
        shap.PermutationExplainer(FOREST.predict_proba, ROWS, seed=0),
        shap.KernelExplainer(FOREST.predict_proba, ROWS[:30]),
    ):
        data = ROWS[:30] if isinstance(explainer, shap.KernelExplainer) else ROWS
        assert (
            verdict(FOREST.predict_proba, ROWS[0], explainer(ROWS[:1]), data=data).status
            == "agrees"
        )


@pytest.mark.slow
def test_shaps_default_on_a_text_is_called_another_question():
    found = shap.Explainer(ON_TEXT.predict_proba, shap.maskers.Text())([TEXT])
    judged = verdict(ON_TEXT, TEXT, found)
    assert judged.status == "close"
    assert "Owen values" in judged.sentence


def test_an_anchor_of_a_text_is_measured_afresh():
    model = toys.fitted(CountVectorizer(), LogisticRegression())
    text = "we don't like rude, slow staff or lovely tea"
    found = AnchorText(spacy.blank("en"), ["no", "yes"]).explain_instance(text, model.predict)
    comparison = ex.check(model, text, found)
    rule = comparison.explanations["yours"].rule
    assert list(rule.conditions) == found.names()
    tokens = " ".join(token.text for token in spacy.blank("en")(text))
    truth = toys.brute_anchor(model.predict, tokens, 0.95)[2](found.features())
    assert rule.precision == pytest.approx(truth)
    assert comparison.verdicts["yours"].status == ("agrees" if truth >= 0.95 else "differs")


def test_an_anchor_of_a_row_that_overstates_its_precision_is_called_so():
    explainer = AnchorTabularExplainer(["no", "yes"], NAMES, ROWS, {2: ["north", "south", "west"]})
    found = explainer.explain_instance(ROWS[0], FOREST.predict)
    comparison = ex.check(FOREST, ROWS[0], found, data=ROWS)
    assert list(comparison.explanations["yours"].rule.conditions) == found.names()
    assert comparison.explanations["yours"].rule.precision == pytest.approx(
        found.precision(), abs=0.08
    )
    for key in ("names", "feature"):
        found.exp_map[key] = []
    found.exp_map["all_precision"], found.exp_map["precision"] = 0.97, []
    judged = verdict(FOREST, ROWS[0], found, data=ROWS)
    assert judged.status == "differs"
    assert judged.sentence.startswith("This anchor claims 97.0%, and holds")


@pytest.mark.parametrize("method", ["anchors", "maire"])
def test_a_rule_as_a_list_is_measured(method):
    assert verdict("good and tea", "good hot tea", ["Tea", "good"], method).status == "agrees"
    assert "holds 50.0%" in verdict("good and tea", "good hot tea", ["tea"], method).sentence
    rows = pd.DataFrame(ROWS, columns=NAMES).astype({"region": str})
    row = rows[(rows.age > 40) & (rows.region == "1.0")].iloc[0]

    def model(z):
        return (z.age >= 40) & (z.region == "1.0")

    assert verdict(model, row, ["age >= 40", "region = 1.0"], method, rows).status == "agrees"
    assert verdict(model, row, ["30 < age <= 70", "region"], method, rows).status == "differs"
    with pytest.raises(ex.ExplainError, match="does not meet “age < 20”"):
        verdict(model, row, ["age < 20"], method, rows)


@pytest.mark.parametrize(
    ("explanation", "method", "cause"),
    [
        ({"good": 1}, None, "Name the method: lime or shap"),
        (["good"], "lime", "Name the method: anchors or maire"),
        ({"god": 1}, "shap", "Did you mean 'good'"),
        ({"good": "much"}, "shap", "must be a number"),
        ([("good", 1), ("good", 2)], "shap", "two weights"),
        ([0.5], "shap", "1 weights for 2 parts"),
        (3, "shap", "This is a int"),
    ],
)
def test_data_that_is_no_explanation_is_named(explanation, method, cause):
    with pytest.raises(ex.ExplainError, match=cause):
        ex.check("rule: good", "good soup", explanation, method)


@pytest.mark.parametrize(
    "text",
    [
        '{"age > 30": 0.5, "debt": -0.25}',
        "[(np.str_('age > 30'), 0.5), ('debt', np.float64(-0.25))]",
        "\ufefffeature,weight\r\nage > 30,0.5\r\n\r\ndebt,-.25\r\n,\r\n",
        '"age > 30";"0,5"\ndebt;−0,25',
        "age > 30\t5e-1\ndebt -0.25",
    ],
)
def test_weights_are_read_as_people_paste_them(text):
    assert dict(pasted.parse(text, is_rule=False)) == {"age > 30": 0.5, "debt": -0.25}


@pytest.mark.parametrize(
    "text",
    [
        "income\t1,234.5\nrooms > 3\t-12,000",
        "income, 1,234.50\nrooms > 3,-12000",
        'income,"1,234.5"\nrooms > 3,"-12,000"',
        "income;1.234,5\nrooms > 3;-12.000",
        "income 1\u202f234,5\nrooms > 3 −12\u202f000",
    ],
)
def test_large_weights_may_have_thousands_separators(text):
    assert dict(pasted.parse(text, is_rule=False)) == {"income": 1234.5, "rooms > 3": -12000}


@pytest.mark.parametrize(
    ("text", "cause"), [("a\t1,234\nb\t5", "could be a decimal"), ("a 0,5\nb 0.5", "0,5 cannot be")]
)
def test_weights_whose_decimal_mark_is_unclear_are_refused(text, cause):
    with pytest.raises(ex.ExplainError, match=cause):
        pasted.parse(text, is_rule=False)


def test_the_command_checks_a_file(tmp_path):
    (file := tmp_path / "w.csv").write_text("good, 0\nsoup, 1\n", encoding="utf-16")
    words = ["explain", "--model", "rule: good", "--text", "good soup", "--method", "shap"]
    result = CliRunner().invoke(main, [*words, "--check", str(file)])
    assert result.exit_code == 0, result.output
    assert "Yours (SHAP)" in result.output
    assert "This differs from" in result.output


def test_the_example_runs():
    assert doctest.testmod(outside) == (0, 1)


def test_a_comparison_is_scored_only_on_its_own_parts():
    rows = pd.get_dummies(pd.DataFrame({"age": range(90), "city": list("abc") * 30}), dtype=int)

    def model(batch):
        return 0.1 + batch.age / 200 + 0.3 * batch.city_a

    theirs = shap.Explanation(
        np.full(4, 0.1), 0.0, rows.iloc[0].to_numpy(), feature_names=list(rows)
    )
    checked = ex.check(model, rows.iloc[0], theirs, data=rows)
    assert ex.score(model, checked, rows, runs=0).faithfulness["shap"]
    # Release 0.1.0 took each column by itself, and had no setting that said so.
    saved = json.loads(checked.to_json())
    for each in saved["explanations"].values():
        del each["provenance"]["settings"]["one_hot"]
    with pytest.raises(ex.ExplainError, match="Run `compare` again"):
        ex.score(model, ex.Comparison.from_json(json.dumps(saved)), rows)
