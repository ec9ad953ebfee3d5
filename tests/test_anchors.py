from collections import Counter
from statistics import mean

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neural_network import MLPClassifier

import explainers as ex
from benchmarks import anchor_quality
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.proposals import try_anchor
from explainers.core import limits
from tests.toys import Recording, brute_anchor, fitted, on_words, random_linear

FILLER = " ".join(f"x{i}" for i in range(40))
CORPUS = ["the soup was cold", "a waiter was rude", "the bread was warm and the tea was sweet"]


@pytest.mark.parametrize("seed", range(6))
def test_short_texts_get_the_exact_optimum(seed):
    model, text, _ = random_linear(seed, 6, 8, norm="l2")
    length, best, _ = brute_anchor(model.predict, text, 0.95)
    found = ex.explain(model, text, "anchors")
    assert (len(found.rule.parts), found.rule.precision) == (length, best)
    assert (found.provenance.kind, found.rule.precision_interval) == ("exact", (best, best))


@pytest.mark.parametrize("model", ["logistic", "perceptron"])
@pytest.mark.slow
def test_anchors_of_200_real_reviews_are_certified_true_and_short(model):
    results = list(anchor_quality.results("rotten-tomatoes", model, 200))
    certified = [result for result in results if result.certified]
    assert len(results) == 200
    assert sum(result.shortest >= 2 for result in results) >= 100
    assert len(certified) >= 190
    assert mean(result.true_precision < 0.95 for result in certified) <= 0.05
    assert mean(result.length - result.shortest for result in results) <= 1


def test_an_anchor_just_under_the_threshold_is_seldom_certified():
    """Alone, "good" has precision 15/16, and the threshold is a hair above that."""
    text = f"very very very very good {FILLER}"
    rules = [
        ex.explain("very and good", text, "anchors", threshold=0.938, seed=s).rule
        for s in range(100)
    ]
    assert all(rule.certified for rule in rules)
    assert sum(len(rule.parts) == 1 for rule in rules) <= 5


@pytest.mark.parametrize(
    ("needs", "anchors"),
    [
        (lambda w: {"x3", "x17"} <= set(w), [{"x3", "x17"}]),
        (lambda w: {"x1", "x2"} <= set(w) or {"x8", "x9"} <= set(w), [{"x1", "x2"}, {"x8", "x9"}]),
        (lambda w: {f"x{i}" for i in range(12)} <= set(w), [{f"x{i}" for i in range(12)}]),
    ],
)
def test_planted_rules_are_found_in_long_texts(needs, anchors):
    for seed in range(5):
        rule = ex.explain(on_words(needs), FILLER, "anchors", seed=seed).rule
        assert set(rule.conditions) in anchors
        assert rule.certified


@pytest.mark.parametrize("search", ["certified", "published"])
@pytest.mark.parametrize("text", ["x1 x2 x3", FILLER])
def test_a_missed_threshold_is_said_aloud(text, search):
    found = ex.explain("x1 and x2 and x3", text, "anchors", max_conditions=2, search=search)
    assert (found.rule.met, found.rule.certified, len(found.rule.parts)) == (False, False, 2)
    assert found.rule.precision == pytest.approx(0.5, abs=0.1)
    assert "threshold was missed" in found.notes[0]


def test_a_threshold_of_one_is_met_but_not_proved_by_sampling():
    found = ex.explain("x5", FILLER, "anchors", threshold=1)
    assert (found.rule.conditions, found.rule.met, found.rule.certified) == (("x5",), True, False)
    assert "but not proved" in found.notes[0]


def test_precision_is_reported_word_by_word_and_coverage_on_the_corpus():
    found = ex.explain("soup and was", "the soup was hot", "anchors", data=CORPUS)
    assert [step["precision"] for step in found.details["steps"]] == [0.25, 0.5, 1]
    assert found.rule.coverage == 1 / 3
    assert ex.explain("soup and was", "the soup was hot", "anchors").rule.coverage == 0.25


@pytest.mark.parametrize(("copies", "fewest", "most"), [(3, 0, 3), (4, 16, 46), (5, 82, 99)])
@pytest.mark.slow
def test_the_published_search_blurs_the_breakpoint_as_the_reference_does(copies, fewest, most):
    """anchor-exp returned "good" alone in 0, 31 and 93 of 100 runs."""
    problem = make_problem("very and good", f"the tea is {'very ' * copies}good")
    found = Counter(
        runner.explain(problem, "anchors", {"search": "published"}, s).rule.conditions
        for s in range(100)
    )
    assert fewest <= found["good",] <= most


def test_a_wider_beam_finds_the_planted_rule_too():
    found = ex.explain("x1 and x4", "x0 x1 x2 x3 x4 x5", "anchors", search="published", beam=3)
    assert set(found.rule.conditions) == {"x1", "x4"}


def test_the_published_search_stops_at_its_budget_and_says_so(monkeypatch):
    monkeypatch.setattr(limits, "PUBLISHED_SEARCH_CALLS", 100)
    found = ex.explain("x1 and x2 and x3", FILLER, "anchors", search="published")
    assert not found.rule.met
    assert any("stopped at 100 samples" in note for note in found.notes)


def test_part_of_speech_sampling_swaps_like_for_like():
    model = Recording(on_words(lambda words: "soup" in words))
    found = ex.explain(model, "the soup was cold", "anchors", data=CORPUS, sampler="pos")
    columns = [set(column) for column in zip(*map(str.split, model.texts), strict=True)]
    assert found.rule.conditions == ("soup",)
    assert columns[1:] == [
        {"soup", "waiter", "bread", "tea"},
        {"was"},
        {"cold", "rude", "warm", "sweet"},
    ]
    with pytest.raises(ex.ExplainError, match="draws its words from a corpus"):
        ex.explain(model, "the soup was cold", "anchors", sampler="pos")


def test_an_anchor_of_ones_own_is_measured():
    problem = make_problem("very and good", f"very very good {FILLER}")
    rules = [try_anchor(problem, "GOOD", {}, seed).rule for seed in range(40)]
    assert np.mean([rule.precision for rule in rules]) == pytest.approx(0.75, abs=0.003)
    assert sum(low < 0.75 < high for low, high in (r.precision_interval for r in rules)) >= 32
    with pytest.raises(ex.ExplainError, match="“tasty” does not occur"):
        try_anchor(problem, "good, tasty", {})


def test_only_the_predicted_class_has_an_anchor():
    with pytest.raises(ex.ExplainError, match="only the predicted class"):
        ex.explain("good", "good soup", "anchors", target=0)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_certified_anchors_of_a_network_hold_by_brute_force():
    model = fitted(TfidfVectorizer(), MLPClassifier((8,), max_iter=300, random_state=0))
    words = np.array(
        "good great fine lovely superb bad dull awful rude slow food staff soup".split()
    )
    for seed in range(3):
        text = " ".join(np.random.default_rng(seed).choice(words, 13))
        length, _, precision = brute_anchor(model.predict, text, 0.95)
        rule = ex.explain(model, text, "anchors").rule
        assert precision(rule.parts) >= 0.95
        assert len(rule.parts) <= length + 1
