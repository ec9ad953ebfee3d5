"""The theory of Anchors and of FRED against brute force."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.theory.anchors import linear
from explainers.theory.fred import sample_size
from tests.toys import (
    WORDS,
    brute_anchor,
    brute_drops,
    fitted,
    linear_pipeline,
    on_words,
    random_linear,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SEEDS = st.integers(0, 10**6)
TEXTS = st.lists(st.sampled_from(WORDS), min_size=2, max_size=8).map(" ".join)
TREE = fitted(CountVectorizer(binary=True), DecisionTreeClassifier(random_state=0))
LONG = " ".join(WORDS + WORDS[:10])
FILLER = " ".join(f"x{i}" for i in range(200))


@given(SEEDS, st.sampled_from([0.8, 0.95, 1]))
def test_the_prefix_is_an_exact_optimum(seed, threshold):
    model, text, _ = random_linear(seed, 6, 9)
    length, best, precision = brute_anchor(model.predict, text, threshold)
    found = ex.expected(model, text, "anchors", threshold=threshold)
    assert found.details["route"]["name"] == "Prefix of the ranked words"
    assert len(found.rule.parts) == length
    assert found.rule.precision == best == precision(found.rule.parts)


@given(SEEDS, st.sampled_from([0.5, 0.1, 0.7]))
def test_convolution_brackets_every_prefix_tightly(seed, keep):
    random = np.random.default_rng(seed)
    ranked = np.sort(random.normal(0.3, 1, 31))[::-1]
    lead = 0.5 - ranked.sum()
    found = linear.prefix_precisions(ranked, lead, 0.95, keep)
    exact = [
        linear.exact_precision(ranked[n:], lead + ranked[:n].sum(), keep)
        for n in range(len(found.lower))
    ]
    assert (found.lower - 1e-12 <= exact).all()
    assert (exact <= found.upper + 1e-12).all()
    # The bounds are narrowed only until they decide the anchor's length.
    shortest = int((np.array(exact) >= 0.95).argmax())
    assert found.shortest(0.95) == (shortest, shortest)
    assert (found.upper - found.lower).max() < (0.01 if keep >= 0.5 else 0.02)


@pytest.mark.parametrize(("intercept", "target"), [(-110, 1), (110, 0)])
def test_a_long_text_with_tied_scores_has_binomial_precision(intercept, target):
    """A score of exactly 0 belongs to class 0."""
    model = f"weights: good {1 if target else -1}, (intercept) {intercept}"
    rule = ex.expected(model, "good " * 200, "anchors").rule
    by_length = [binom.sf(110 - n - (target == 0), 200 - n, 0.5) for n in range(200)]
    assert len(rule.parts) == np.argmax(np.array(by_length) >= 0.95)
    assert rule.precision_interval == pytest.approx([by_length[len(rule.parts)]] * 2, abs=1e-12)


@given(SEEDS)
def test_the_gaussian_approximation_keeps_within_the_classical_bound(seed):
    model, text, _ = random_linear(seed, 24, 28)
    curve = ex.expected(model, text, "anchors").details["prefixes"]
    assert (
        np.abs(np.subtract(curve["exact"], curve["gaussian"])) <= np.array(curve["bound"]) + 1e-12
    ).all()


def test_the_published_bound_is_given_only_under_its_conditions():
    holds = ex.expected("weights: a 2, b 1, c 1, d 1, (intercept) -1.5", "a b c d d e", "anchors")
    assert holds.details["published_bound"] == pytest.approx(7.15 * 4**1.5 * 2**1.5 / 2)
    fails = ex.expected("weights: a 1, b 1, c 1, (intercept) -2.5", "a b c", "anchors")
    assert fails.details["published_bound"] is None
    assert "more than half" in fails.details["published_bound_fails"]


def test_a_long_gaussian_search_keeps_to_the_positive_prefix():
    model, text, weights = random_linear(5, 40, 40)
    model[1].intercept_[0] = 1 - weights.sum() if weights.sum() > 0 else -1 - weights.sum()
    found = ex.expected(model, text, "anchors", evaluation="gaussian")
    ranked = np.argsort(weights if found.target == 0 else -weights)
    assert found.rule.parts == tuple(ranked[: len(found.rule.parts)]) != ()
    assert found.rule.precision == pytest.approx(norm.sf(found.details["L"]))
    assert (found.provenance.kind, found.rule.certified) == ("approximate", False)


def test_the_empirical_search_is_lucky_about_as_often_as_the_binomial_says():
    question = "very and good", "very very very very good", "anchors"
    runs = [
        ex.expected(*question, evaluation="empirical", n_samples=100, seed=s) for s in range(300)
    ]
    lucky = np.mean([len(run.rule.parts) == 1 for run in runs])
    assert lucky == pytest.approx(binom.sf(94, 100, 15 / 16), abs=0.08)


@given(SEEDS)
def test_the_normalised_approximation_follows_the_papers_formula(seed):
    model, text, _ = random_linear(seed, 8, 12, norm="l2")
    found = ex.expected(model, text, "anchors", max_calls=1)
    sign, v = (1 if found.target else -1), model[0].idf_
    w = sign * model[1].coef_[0] * v
    m, a = (
        np.array([words.count(f"w{i}") for i in range(8)])
        for words in (text.split(), found.rule.conditions)
    )
    length = math.sqrt(v**2 @ ((m + a) ** 2 + m - a) / 4)
    mean, spread = (
        sign * model[1].intercept_[0] * length + w @ (m + a) / 2,
        math.sqrt(w**2 @ (m - a) / 4),
    )
    assert found.rule.precision == pytest.approx(norm.cdf(mean / spread) if spread else mean > 0)


@given(TEXTS)
def test_trees_equal_brute_force(text):
    length, best, precision = brute_anchor(TREE.predict, text, 0.95)
    anchor, fred = (ex.expected(TREE, text, method) for method in ("anchors", "fred"))
    assert (len(anchor.rule.parts), anchor.rule.precision, precision(anchor.rule.parts)) == (
        length,
        best,
        best,
    )
    _, drop = brute_drops(lambda texts: TREE.predict_proba(texts)[:, fred.target], text, 0.5)
    assert fred.attribution.values == pytest.approx([drop([i]) for i in range(len(fred.parts))])


@pytest.mark.parametrize(
    ("copies", "length", "precision"),
    [((4, 1), 2, 1), ((5, 1), 1, 31 / 32), ((5, 5), 1, 31 / 32), ((6, 6), 0, (63 / 64) ** 2)],
)
def test_the_multiplicity_breakpoint_holds_at_any_length(copies, length, precision):
    found = ex.expected(
        "very and good", f"{'very ' * copies[0]}{'good ' * copies[1]}{FILLER}", "anchors"
    )
    assert (len(found.rule.parts), found.rule.precision) == (length, precision)
    assert found.details["breakpoint"] == 5
    assert any("The model needs" in note for note in found.notes) == (length < 2)


@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_conjecture_ranks_by_the_true_gradient_times_idf(activation, n_classes):
    network = MLPClassifier((7, 5), activation, max_iter=200, random_state=0)
    model = fitted(TfidfVectorizer(), network, n_classes=n_classes)
    found = ex.expected(model, LONG, "anchors")
    features = model[0].transform([LONG]).toarray()
    rival = np.argsort(network.predict_proba(features)[0])[-2]

    def lead(x):
        return np.log(network.predict_proba(x)[0, [found.target, rival]]) @ [1, -1]

    ranking = found.details["prefixes"]
    for position, weight in zip(ranking["positions"], ranking["weights"], strict=True):
        step = (
            1e-6 * (model[0].transform([found.parts[position].label]).toarray() > 0) * model[0].idf_
        )
        assert weight == pytest.approx(
            (lead(features + step) - lead(features - step)) / 2e-6, abs=1e-6
        )
    assert (found.diagnostics.route.source, found.provenance.kind) == ("conjecture", "estimated")


@given(SEEDS, st.sampled_from(["score", "probability"]), st.sampled_from([0.2, 0.5]))
def test_linear_drops_and_subsets_equal_brute_force(seed, scale, p):
    model, text, _ = random_linear(seed, 6, 8)
    found = ex.expected(
        model, text, "fred", target=1, scale=scale, perturb_probability=p, epsilon=0.5, max_calls=1
    )
    output = model.decision_function if scale == "score" else lambda t: model.predict_proba(t)[:, 1]
    mean, drop = brute_drops(output, text, p)
    assert found.details["sample_mean"] == pytest.approx(mean, abs=1e-9)
    assert found.attribution.values == pytest.approx([drop([i]) for i in range(8)], abs=1e-9)
    best = [max(map(drop, itertools.combinations(range(8), size))) for size in range(1, 9)]
    assert found.removal.met == (mean > 0 and max(best) >= 0.5 * mean)
    if found.removal.met:
        size = np.argmax(np.array(best) >= 0.5 * mean)
        assert (len(found.removal.parts), found.removal.drop) == (
            size + 1,
            pytest.approx(best[size], abs=1e-9),
        )


@pytest.mark.parametrize(("copies", "needed"), list(enumerate([1, 1, 2, 2, 3, 4], start=1)))
def test_a_shortcut_needs_the_tabled_number_of_copies_at_any_length(copies, needed):
    found = ex.expected("free and prize", f"{'prize ' * 9}{'free ' * copies}{FILLER}", "fred")
    assert [found.parts[part].label for part in found.removal.parts] == ["free"] * needed


def test_the_sample_size_formula():
    assert (sample_size(0.5, 10, 0.99), sample_size(0.5, 10, 0.95)) == (4714, 3067)
    assert sample_size(0.01, 100, 0.99) is None


@pytest.mark.parametrize("method", ["lime", "anchors", "fred"])
@pytest.mark.slow
def test_a_function_is_enumerated_to_16_words_and_further_on_request(method):
    model = on_words(lambda words: 0.2 + 0.7 * ("x1" in words))
    sixteen, seventeen = (" ".join(FILLER.split()[:n]) for n in (16, 17))
    assert ex.expected(model, sixteen, method).provenance.kind == "exact"
    with pytest.raises(ex.NoTheory, match="structure cannot be read") as raised:
        ex.expected(model, seventeen, method)
    assert (
        ex.expected(model, seventeen, method, max_calls=raised.value.calls_needed).provenance.kind
        == "exact"
    )


def test_a_slow_model_is_enumerated_only_on_request_past_eight_words():
    problem = make_problem(on_words(lambda words: "good" in words), "good soup a b c d e f g")
    problem.model.slow = True
    with pytest.raises(ex.NoTheory):
        runner.expected(problem, "anchors", {})
    assert runner.expected(problem, "anchors", {"max_calls": 512}).rule.conditions == ("good",)


@pytest.mark.parametrize(
    ("steps", "method", "settings", "reason"),
    [
        ([TfidfVectorizer(), LogisticRegression()], "lime", {}, "normalised.*its score has one"),
        ([TfidfVectorizer(), LogisticRegression()], "fred", {}, "normalised"),
        ([TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression()], "anchors", {}, "n-grams"),
        ([TfidfVectorizer(), RandomForestClassifier(5)], "lime", {}, "split on normalised"),
        ([TfidfVectorizer(), MLPClassifier(max_iter=2)], "lime", {}, "neural network"),
        (
            [TfidfVectorizer(norm=None), LogisticRegression()],
            "fred",
            {"sampler": "pos"},
            "part-of-speech",
        ),
    ],
)
def test_where_nothing_applies_theory_says_why(steps, method, settings, reason):
    with pytest.raises(ex.NoTheory, match=reason):
        ex.expected(fitted(*steps), LONG, method, **settings)


def test_normalising_changes_nothing_without_an_intercept():
    coef = {f"x{i}": math.sin(i) + 0.05 for i in range(60)}
    raw, scaled = (
        ex.expected(linear_pipeline(coef, 0, norm=n), FILLER, "anchors") for n in (None, "l2")
    )
    assert raw.rule == scaled.rule


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.sampled_from(["anchors", "fred"]))
def test_the_shortcut_formulas_equal_enumeration(copies, method):
    words = [f"w{i}" for i in range(len(copies))]
    question = (
        " and ".join(words),
        "soup " + "".join(f"{w} " * n for w, n in zip(words, copies, strict=True)),
        method,
    )
    closed, listed = (ex.expected(*question, max_calls=calls) for calls in (1, 2**10))
    if method == "anchors":
        assert (len(closed.rule.parts), closed.rule.precision) == (
            len(listed.rule.parts),
            pytest.approx(listed.rule.precision),
        )
    else:
        assert closed.attribution.values == pytest.approx(listed.attribution.values)
        assert (len(closed.removal.parts), closed.removal.drop) == (
            len(listed.removal.parts),
            pytest.approx(listed.removal.drop),
        )


@pytest.mark.parametrize(
    "model",
    [
        fitted(CountVectorizer(dtype=np.int32), LogisticRegression()),
        fitted(CountVectorizer(token_pattern=r"(?u)\b[^\d\W]+\b"), LogisticRegression()),
        fitted(CountVectorizer(), LogisticRegression()),
    ],
)
def test_ordinary_variants_of_a_linear_pipeline_keep_their_theory(model):
    model[-1].sparsify()
    assert (
        ex.expected(model, LONG, "anchors").details["route"]["name"] == "Prefix of the ranked words"
    )
