"""Whatever decides a prediction is among the parts: a mark, a spelling, a column beside a text."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import explainers as ex
from explainers.api import runner
from explainers.api.comparison import comparison_of
from explainers.api.problems import make_problem
from explainers.api.proposals import try_anchor
from explainers.models.catalogue import as_model
from explainers.verdicts.wording import word_counts
from tests import toys
from tests.toys import METHODS, Recording


def scoring(**weights):
    """A logistic model of which of these strings a text holds."""

    def model(texts):
        scores = np.array([sum(w * (piece in t) for piece, w in weights.items()) for t in texts])
        return 1 / (1 + np.exp(-scores))

    return model


def labels(model, instance, data=None, **settings):
    return [part.label for part in make_problem(model, instance, data, None, settings).masker.parts]


def first_part(found):
    if chosen := found.rule or found.removal:
        return found.parts[chosen.parts[0]].label
    return found.parts[np.argmax(found.attribution.values)].label


# Marks.


@pytest.mark.parametrize("mark", ["~", "!!!", "€", "★", "。", "→", "_"])
def test_a_mark_that_decides_comes_first_on_every_card(mark):
    model = scoring(**{mark[0]: 6, "warm": -2, "moving": -2, "film": -1})
    comparison = ex.compare(model, f"a warm, moving film{mark}")
    assert [part.label for part in comparison.parts] == ["a", "warm", "moving", "film", mark]
    assert {first_part(found) for found in comparison.explanations.values()} == {mark}
    assert set(comparison.expected) == set(METHODS)


def test_a_model_that_ignores_marks_and_case_gets_words_alone():
    def model(texts):
        return scoring(good=2)([text.lower() for text in texts])

    found = ex.explain(model, "Good, (very) good soup!", "shap")
    assert [part.label for part in found.parts] == ["good", "very", "soup"]
    assert not {"marks", "spellings"} & set(found.provenance.settings)


@pytest.mark.parametrize(
    ("decide", "marks"),
    [
        (lambda t: "!" in t or "?" in t, ["!", "?"]),
        (lambda t: "!" in t and "?" in t, ["!", "?"]),
        (lambda t: ("!" in t) == ("?" in t), ["!", "?"]),
        (lambda t: "!" in t or "soup" in t, ["!"]),
        (lambda t: "?" in t and "good" not in t, ["?"]),
    ],
)
@pytest.mark.parametrize("is_slow", [False, True])
def test_a_mark_is_found_though_something_else_hides_its_effect(decide, marks, is_slow):
    model = as_model(lambda texts: [0.1 + 0.8 * decide(text) for text in texts])
    model.slow = is_slow
    assert make_problem(model, "good soup! and tea, is it?").settings["marks"] == marks


def test_hiding_a_mark_joins_no_words_and_hiding_a_word_moves_no_mark():
    masker = make_problem(scoring(**{"-": 1}), "well-known, (so) good").masker
    hidden = ~np.eye(masker.size, dtype=bool)[:3]
    assert masker.render(hidden) == [
        "-known, (so) good",
        "well known, (so) good",
        "well-, (so) good",
    ]
    assert masker.positional.render(hidden)[0] == "UNKWORD-known, (so) good"


def test_a_text_of_marks_alone_is_explained_if_they_matter():
    assert labels(scoring(**{"?": 1}), "??? ...") == ["???"]
    with pytest.raises(ex.ExplainError, match="no words"):
        labels(scoring(good=1), "??? ...")


def test_marks_are_found_in_every_kind_of_text_but_not_where_protected():
    model = scoring(**{"~": 2, "#": 1})
    assert labels(model, "# fine ~", protect=["#"]) == ["fine", "~"]
    assert labels(model, "Fine.\n\n~ ~\n\n---", units="paragraphs") == ["Fine.", "~ ~"]
    assert labels(lambda pairs: model([b for _, b in pairs]), ("a!", "~")) == ["a", "~"]
    rows = pd.DataFrame({"note": ["x", "y"], "n": [1, 2]})
    found = labels(lambda z: model(z.note), {"note": "so, ~", "n": 1}, rows, text_columns=["note"])
    assert found == ["so", "~", "n = 1"]


def test_a_mark_can_be_typed_as_an_anchor():
    problem = make_problem(scoring(**{"~": 6, "warm": -2, "film": -1}), "a warm film ~")
    assert try_anchor(problem, "film, ~", {}).rule.conditions == ("film", "~")


def test_a_vectoriser_that_reads_marks_keeps_its_fast_path_and_its_formula():
    model = make_pipeline(CountVectorizer(token_pattern=r"\w+|!"), LogisticRegression())
    model.fit(["wow!", "wow", "so!", "so"] * 5, [1, 0, 1, 0] * 5)
    assert make_problem(model, "so, wow!").has_free_calls
    found = ex.expected(model, "so, wow!", "shap", scale="score")
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    assert toys.weights(found) == pytest.approx(weights)


def test_an_ordinary_vectoriser_is_never_probed():
    model = toys.fitted(TfidfVectorizer(), LogisticRegression())
    problem = make_problem(model, "The soup — “good”, the café: BAD, bad!")
    assert (problem.budget.allowance.spent, problem.settings) == (0, {})


def test_a_slow_model_is_asked_a_few_times_and_only_once():
    function = Recording(scoring(**{"!": 2}))
    model = as_model(function)
    model.slow, model.model_id = True, "exclaims"
    assert labels(model, "Well, it is good!")[-1] == "!"
    assert len(function.texts) <= 12
    function.texts.clear()
    assert labels(model, "Well, it is good!")[-1] == "!"
    assert function.texts == ["Well, it is good!"]


@pytest.mark.parametrize("cap", [80, 200])
def test_probing_counts_against_a_cap(cap):
    model = Recording(scoring(**{"~": 2}))
    found = ex.explain(model, "a, (b) c; d: ~", "shap", max_calls=cap)
    assert first_part(found) == "~"
    assert len(model.texts) <= cap


def test_a_stored_comparison_is_scored_on_its_own_parts():
    model = scoring(**{"~": 6, "WARM": -2, "film": -1})
    stored = ex.Comparison.from_json(ex.compare(model, "warm, WARM film ~").to_json())
    assert ex.score(model, stored).cited["anchors"] == ("~",)
    # One that records neither marks nor spellings, as those of an earlier release, has none.
    plain = make_problem(model, stored.instance, settings={"marks": []})
    outcomes = dict(runner.run(plain, {"shap": {}}))
    earlier = comparison_of(plain, outcomes)
    assert ex.score(model, earlier).cited["shap"] == ("warm",)


def test_a_pair_keeps_special_tokens_and_takes_a_fill():
    model = as_model(lambda pairs: [0.1 + 0.1 * len(a) / 20 for a, _ in pairs])
    model.special_tokens = ["[SEP]"]
    assert labels(model, ("tea [SEP]", "[SEP]")) == ["tea"]
    masker = make_problem(
        model, ("Hi.", "No."), settings={"units": "sentences", "fill": "…"}
    ).masker
    assert masker.render(np.array([[True, False]])) == [("Hi.", "…")]


# Spellings.


def test_words_that_a_vectoriser_tells_apart_have_their_own_weights():
    model = make_pipeline(CountVectorizer(), LogisticRegression())
    model.fit(["Maße", "Masse"] * 10, [1, 0] * 10)
    found = ex.explain(model, "Maße und Masse UND", "shap", scale="score", target=1)
    weight = model[1].coef_[0, model[0].vocabulary_["maße"]]
    assert toys.weights(found) == pytest.approx({"Maße": weight, "und": 0, "Masse": -weight})


@pytest.mark.parametrize("text", ["GREAT tea, The great the", "great tea, the GREAT The"])
def test_letter_case_parts_only_the_words_whose_case_matters(text):
    found = ex.explain(scoring(GREAT=2), text, "shap")
    expected = {"GREAT": 1 / (1 + math.exp(-2)) - 0.5, "great": 0, "tea": 0, "the": 0}
    assert toys.weights(found) == pytest.approx(expected)


def test_a_spellings_coverage_counts_only_that_spelling():
    corpus = ["GREAT tea", "great tea", "great", "GREATER"]
    model = scoring(GREAT=4, e=-1)
    rule = ex.explain(model, "great tea GREAT", "maire", data=corpus).rule
    assert (rule.conditions, rule.coverage) == (("GREAT",), 0.25)


def test_a_verdict_does_not_take_one_spelling_for_another():
    found = ex.explain(scoring(GREAT=4, e=-1), "great tea GREAT", "anchors")
    assert word_counts(found, [0]) != word_counts(found, [2])


# Columns beside a text.

ROW = {"plan": "free", "age": 40, "note": "please call back"}


def customers(ages, n=600):
    random = np.random.default_rng(0)
    words = "please call back about my order invoice late thanks today again help".split()
    return pd.DataFrame(
        {
            "plan": random.choice(["free", "paid"], n, p=[0.55, 0.45]),
            "age": random.integers(20, 20 + ages, n),
            "note": [" ".join(random.choice(words, 6)) for _ in range(n)],
        }
    )


def churn(rows):
    has_call = np.array(["call" in note for note in rows.note])
    return 0.1 + (rows.plan == "free").to_numpy() * (
        0.5 + 0.2 * has_call + rows.age.to_numpy() / 1e4
    )


def shapley_by_hand(rows):
    """Of the plan, the age and the word "call", over every reference row."""

    def value(kept):
        own = {name: ROW[name] for name in ("plan", "age") if name in kept}
        return churn(rows.assign(**own, note="call" if "call" in kept else "")).mean()

    orders = list(itertools.permutations(["plan", "age", "call"]))
    return [
        np.mean([value(o[: o.index(p) + 1]) - value(o[: o.index(p)]) for o in orders])
        for p in orders[0]
    ]


def test_a_column_with_its_commonest_value_gets_its_weight_and_is_in_the_anchor():
    rows = customers(1).drop(columns="age")
    columns = make_column_transformer((TfidfVectorizer(), "note"), (OneHotEncoder(), ["plan"]))
    model = make_pipeline(columns, LogisticRegression()).fit(rows, rows.plan == "free")
    comparison = ex.compare(model, {"plan": "free", "note": "please call back"}, data=rows)
    assert {first_part(found) for found in comparison.explanations.values()} == {"plan = free"}
    assert comparison.explanations["shap"].attribution.values[0] > 0.3
    assert comparison.explanations["anchors"].rule.certified
    assert set(comparison.expected) == set(METHODS)
    assert comparison.expected["anchors"].rule.conditions == ("plan = free",)
    assert "differs" not in {verdict.status for verdict in comparison.verdicts.values()}
    assert ex.score(model, comparison, rows).faithfulness["shap"].comprehensiveness > 0.3


def test_few_distinct_rows_give_exact_values_and_precisions():
    rows = customers(3)
    for find in (ex.explain, ex.expected):
        found = find(churn, ROW, "shap", rows)
        assert found.provenance.kind == "exact"
        plan, age, call = shapley_by_hand(rows)
        assert found.attribution.values == pytest.approx([plan, age, 0, call, 0])
    empty = ex.expected(churn, ROW, "anchors", rows, threshold=0.7).rule
    assert empty.conditions == ()
    assert empty.precision == pytest.approx(0.5 + 0.5 * (rows.plan == "free").mean())


@pytest.mark.parametrize("find", [ex.explain, ex.reference])
def test_many_distinct_rows_give_estimates_whose_errors_hold(find):
    rows = customers(500)
    plan, age, call = shapley_by_hand(rows)
    runs = [find(churn, ROW, "shap", rows, seed=seed, n_samples=512) for seed in range(12)]
    assert {found.provenance.kind for found in runs} == {"estimated"}
    values, errors = (
        np.array([getattr(r.attribution, f) for r in runs]) for f in ("values", "errors")
    )
    assert np.mean(np.abs(values - [plan, age, 0, call, 0]) <= 2.1 * errors) >= 0.88
    assert errors.max() < plan / (20 if find is ex.explain else 4)


@pytest.mark.parametrize("estimator", ["published", "controlled"])
def test_lime_on_reference_rows_is_within_its_errors_of_the_limit(estimator):
    rows = customers(3)
    limit = np.array(ex.expected(churn, ROW, "lime", rows).attribution.values)
    runs = [ex.explain(churn, ROW, "lime", rows, seed=s, estimator=estimator) for s in range(8)]
    values, errors = (
        np.array([getattr(r.attribution, f) for r in runs]) for f in ("values", "errors")
    )
    assert limit[0] > 0.2
    assert np.mean(np.abs(values - limit) <= 2.1 * errors) >= 0.85


@pytest.mark.parametrize("method", ["lime", "shap"])
@pytest.mark.parametrize("find", [ex.explain, ex.reference])
def test_one_column_beside_an_empty_text_gets_its_distance_from_the_mean(find, method):
    rows = customers(500).drop(columns="plan")
    found = find(lambda z: z.age, {"age": 40, "note": ""}, method, rows, task="regression")
    (value,), (error,) = found.attribution.values, found.attribution.errors
    assert abs(value - (40 - rows.age.mean())) < 3 * error < 30


def test_a_counterfactual_names_the_value_that_the_model_got():
    found = ex.explain(churn, ROW, "fred", customers(3)).counterfactuals[0]
    assert (found.parts, found.replacements) == ((0,), ("paid",))
    assert found.instance == "plan: paid\nage: 40\nnote: please call back"
