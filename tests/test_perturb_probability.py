"""Anchors, MAIRE and their theory at any share of hidden words, against brute force."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from explainers.methods.rules.precision import stricter_perturb_probability
from tests.toys import WORDS, brute_maskings, fitted, on_words, random_linear

SEEDS = st.integers(0, 10**6)
SHARES = st.sampled_from([0.15, 0.7, 0.9])
FILLER = " ".join(f"x{i}" for i in range(40))
TREE = fitted(CountVectorizer(binary=True), DecisionTreeClassifier(random_state=0))


def brute_precision(predict, text, p):
    rows, classes = brute_maskings(predict, text)
    weights = np.where(rows, 1 - p, p).prod(axis=1)

    def precision(anchor):
        holds = rows[:, list(anchor)].all(axis=1)
        return np.average(classes[holds] == classes[-1], weights=weights[holds])

    return precision


def assert_optimal(rule, precision, n_tokens):
    for length in itertools.count():
        best = max(map(precision, itertools.combinations(range(n_tokens), length)))
        if best >= 0.95:
            break
    assert len(rule.parts) == length
    assert [rule.precision, precision(rule.parts)] == pytest.approx([best, best])


@given(SEEDS, SHARES)
def test_the_prefix_and_the_exhaustive_search_are_optimal(seed, p):
    model, text, _ = random_linear(seed, 6, 8)
    for find in (ex.expected, ex.explain):
        rule = find(model, text, "anchors", perturb_probability=p).rule
        assert_optimal(rule, brute_precision(model.predict, text, p), 8)
        assert rule.coverage == pytest.approx((1 - p) ** len(rule.parts))


@given(st.lists(st.sampled_from(WORDS[:12]), min_size=2, max_size=8), SHARES)
def test_enumeration_over_grouped_copies_is_optimal(words, p):
    text = " ".join(words)
    rule = ex.expected(TREE, text, "anchors", perturb_probability=p).rule
    assert_optimal(rule, brute_precision(TREE.predict, text, p), len(words))


@given(SEEDS, SHARES)
def test_maire_and_its_theory_measure_the_same_precision(seed, p):
    model, text, _ = random_linear(seed, 8, 8)
    precision = brute_precision(model.predict, text, p)
    assert_optimal(ex.expected(model, text, "maire", perturb_probability=p).rule, precision, 8)
    rule = ex.explain(model, text, "maire", perturb_probability=p).rule
    assert rule.precision == pytest.approx(precision(rule.parts))
    assert rule.met


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), SHARES)
def test_the_shortcut_formula_is_optimal(copies, p):
    words = [f"w{i}" for i in range(len(copies))]
    text = " ".join(np.repeat(words, copies))
    rule = ex.expected(
        " and ".join(words), text, "anchors", perturb_probability=p, max_calls=1
    ).rule
    predict = on_words(lambda present: set(words) <= set(present))
    assert_optimal(rule, brute_precision(predict, text, p), sum(copies))


@pytest.mark.parametrize(("p", "copies"), [(0.2, 2), (0.9, 29)])
def test_the_breakpoint_follows_the_share(p, copies):
    before, at = (
        ex.expected("good", "good " * n, "anchors", perturb_probability=p)
        for n in (copies - 1, copies)
    )
    assert (len(before.rule.parts), len(at.rule.parts), at.details["breakpoint"]) == (1, 0, copies)


@pytest.mark.parametrize("p", [0.05, 0.1, 0.2, 0.3, 0.07])
@pytest.mark.parametrize("model", ["good", "weights: good 2, (intercept) -1"])
def test_a_precision_equal_to_the_threshold_meets_it(model, p):
    settings = {"perturb_probability": p, "threshold": round(1 - p, 2)}
    for find, method in itertools.product((ex.explain, ex.expected), ("anchors", "maire")):
        rule = find(model, "good soup and tea", method, **settings).rule
        assert (rule.parts, rule.met) == ((), True)


@pytest.mark.parametrize("p", [0.6, 0.9])
def test_a_long_text_of_equal_words_has_binomial_precision(p):
    question = "weights: good 1, (intercept) -110", "good " * 200, "anchors"
    by_length = np.array([binom.sf(110 - n, 200 - n, 1 - p) for n in range(200)])
    rule = ex.expected(*question, perturb_probability=p).rule
    assert len(rule.parts) == np.argmax(by_length >= 0.95)
    assert rule.precision_interval == pytest.approx([by_length[len(rule.parts)]] * 2, abs=1e-12)
    for search in ("certified", "published"):
        found = ex.explain(*question, perturb_probability=p, search=search, n_samples=900).rule
        assert found.precision == pytest.approx(by_length[len(found.parts)], abs=0.05)


@given(SEEDS, SHARES)
def test_the_gaussian_approximation_has_the_true_moments_and_keeps_its_bound(seed, p):
    model, text, _ = random_linear(seed, 8, 9)
    found = ex.expected(model, text, "anchors", perturb_probability=p, evaluation="gaussian")
    rows, scores = brute_maskings(model.decision_function, text)
    holds = rows[:, list(found.rule.parts)].all(axis=1)
    weights = np.where(rows[holds], 1 - p, p).prod(axis=1)
    scores = scores[holds] * (1 if found.target else -1)
    mean = np.average(scores, weights=weights)
    spread = math.sqrt(np.average((scores - mean) ** 2, weights=weights))
    assert found.rule.precision == pytest.approx(norm.cdf(mean / max(spread, 1e-12)))
    assert found.details["gaussian_precision"] == pytest.approx(found.rule.precision)
    assert (found.diagnostics.route.source, found.details["published_bound"]) == ("derived", None)
    curve = ex.expected(model, text, "anchors", perturb_probability=p).details["prefixes"]
    gaps = np.abs(np.subtract(curve["exact"], curve["gaussian"]))
    assert (gaps <= np.array(curve["bound"]) + 1e-12).all()


@given(SEEDS, SHARES)
def test_the_normalised_approximation_uses_the_true_mean_square_length(seed, p):
    model, text, _ = random_linear(seed, 6, 9, norm="l2")
    found = ex.expected(model, text, "anchors", perturb_probability=p, max_calls=1)
    model[0].norm = model[0]._tfidf.norm = None
    rows, features = brute_maskings(lambda texts: model[0].transform(texts).toarray(), text)
    holds = rows[:, list(found.rule.parts)].all(axis=1)
    weights = np.where(rows[holds], 1 - p, p).prod(axis=1)
    length = math.sqrt(np.average((features[holds] ** 2).sum(axis=1), weights=weights))
    scores = features[holds] @ model[1].coef_[0] + model[1].intercept_[0] * length
    mean = np.average(scores, weights=weights)
    spread = max(math.sqrt(np.average((scores - mean) ** 2, weights=weights)), 1e-12)
    assert found.rule.precision == pytest.approx(
        norm.cdf((mean if found.target else -mean) / spread)
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_conjecture_measures_its_precision_at_the_share():
    model = fitted(TfidfVectorizer(), MLPClassifier((7,), max_iter=200, random_state=0))
    text = "good great bad dull fine awful lovely soup superb tea"
    found = ex.expected(model, text, "anchors", perturb_probability=0.2, threshold=0.7, max_calls=1)
    true, at_half = (brute_precision(model.predict, text, p)(found.rule.parts) for p in (0.2, 0.5))
    assert found.diagnostics.route.source == "conjecture"
    assert abs(found.rule.precision - true) < 0.035 < abs(at_half - true) / 2


@pytest.mark.parametrize("method", ["anchors", "maire"])
def test_the_stricter_question_turns_an_empty_rule_into_a_useful_one(method):
    model = " or ".join(f"x{i}" for i in range(8))
    empty = ex.explain(model, FILLER, method)
    share = stricter_perturb_probability(empty)
    result = ex.compare(model, FILLER, [method], settings={method: {"perturb_probability": share}})
    found = result.explanations[method]
    assert (len(empty.rule.parts), len(found.rule.parts), found.rule.certified) == (0, 1, True)
    assert result.verdicts[method].status == "agrees"
    assert stricter_perturb_probability(found) is None


def test_nothing_stricter_is_offered_at_the_limit_or_on_a_table():
    strictest = ex.explain("good", "soup", "anchors", perturb_probability=0.99)
    rows = pd.DataFrame({"a": np.arange(300.0)})
    on_table = ex.explain(lambda z: 0.9 + 0 * z.a, rows.iloc[0], "anchors", data=rows)
    for found in (strictest, on_table):
        assert (found.rule.parts, stricter_perturb_probability(found)) == ((), None)
