"""Each score against values worked out apart from the library."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

import explainers as ex
from explainers.evaluation.agreement import Agreement, agreement
from explainers.evaluation.faithfulness import Faithfulness
from explainers.evaluation.leaderboard import bootstrap
from explainers.evaluation.rankings import PartIndex, Ranking
from explainers.evaluation.summary import Panel
from explainers.maskers.text import Text
from tests.toys import on_words

approx = pytest.approx

WORTH = {"good": 0.15, "tea": 0.2, "warm": 0.05, "slow": -0.1, "room": 0.01}
TEXT = "Good tea, good warm room; slow"
additive = on_words(lambda words: 0.3 + sum(WORTH.get(word, 0) for word in words))


def weights(*values):
    return Ranking.of_weights(np.array(values, dtype=float))


def rule(*units):
    return Ranking(np.array(units, dtype=np.intp))


@pytest.fixture(scope="module")
def compared():
    return ex.compare(additive, TEXT)


@pytest.mark.parametrize("method", ["lime", "fred", "shap"])
def test_faithfulness_of_weights_on_an_additive_model(compared, method):
    scores = ex.score(additive, compared, size=2, runs=0)
    # The output is 0.76, and the words are worth 0.3 (two copies), 0.2, 0.05, 0.01 and -0.1.
    deletion = [0.76, 0.46, 0.26, 0.21, 0.20, 0.30]
    assert scores.curves[method].deletion == approx(deletion)
    assert scores.curves[method].insertion == approx([0.3, 0.6, 0.8, 0.85, 0.86, 0.76])
    area = (0.76 / 2 + 0.46 + 0.26 + 0.21 + 0.20 + 0.20 / 2) / 0.76 / 5
    assert vars(scores.faithfulness[method]) == approx(
        {"comprehensiveness": 0.5, "sufficiency": -0.04, "proportion": 3 / 6, "auc_morf": area}
    )


def test_the_floor_is_the_mean_over_all_choices(compared):
    floor = ex.score(additive, compared, size=2, runs=0).faithfulness["random"]
    worth = [0.3, 0.2, 0.05, 0.01, -0.1]
    mean = np.mean([sum(pair) for pair in itertools.combinations(worth, 2)])
    assert (floor.comprehensiveness, floor.sufficiency) == approx((mean, 0.46 - mean))
    assert floor.proportion == approx(2 / 5)


def test_rules_and_weights_are_tested_at_the_size_of_the_shortest_rule():
    model, text = "good and tea", "the good hot tea is here"
    scores = ex.score(model, ex.compare(model, text), runs=0)
    assert scores.size == 2
    for method in ("lime", "anchors", "maire", "shap"):
        found = scores.faithfulness[method]
        assert (found.comprehensiveness, found.sufficiency, found.proportion) == (1, 0, 1 / 3)
    assert scores.faithfulness["anchors"].auc_morf == approx(0.5 / 6)
    assert scores.faithfulness["random"].comprehensiveness < 1
    assert scores.summary[0] == "All 5 methods agree on “tea” and “good”."


def test_an_empty_rule_scores_as_the_floor_and_agrees_with_nobody():
    model = "weights: good 1, tea 0.5, (intercept) 1"
    scores = ex.score(model, ex.compare(model, "good hot tea now", ["anchors", "lime"]))
    assert scores.rule_sizes == {"anchors": 0}
    assert scores.curves["anchors"] == scores.curves["random"]
    assert scores.faithfulness["anchors"].auc_morf == approx(1)
    assert scores.agreement["anchors"]["lime"] == Agreement()
    assert scores.summary[0].endswith("Anchors names no word.")


def test_a_column_is_removed_by_averaging_over_reference_rows():
    data = pd.DataFrame(np.random.default_rng(0).uniform(size=(60, 3)), columns=list("abc"))

    def model(rows):
        return (0.6 * rows.a * rows.b + 0.3 * rows.c).to_numpy()

    row = {"a": 0.99, "b": 0.7, "c": 0.55}
    scores = ex.score(model, ex.compare(model, row, ["shap"], data), data, size=1)
    found = scores.faithfulness["shap"]
    assert scores.cited["shap"] == ("a",)
    assert found.comprehensiveness == approx(0.6 * 0.7 * (0.99 - data.a.mean()))
    assert found.sufficiency == approx(
        0.6 * 0.99 * (0.7 - data.b.mean()) + 0.3 * (0.55 - data.c.mean())
    )


def test_the_six_measures_on_a_worked_example():
    a, b = weights(5, -4, 3, 2, 1, 0.5), weights(6, 5, 1, 4, 0.5, -3)
    # The top four are 0 1 2 3 and 0 1 3 5; unit 1 changes sign. The ranks differ by 0 0 2 1 1 2,
    # and the pairs (2, 3), (2, 5) and (4, 5) are swapped.
    assert vars(agreement(a, b, 4)) == approx(
        {
            "feature": 3 / 4,
            "rank": 2 / 4,
            "sign": 2 / 4,
            "signed_rank": 1 / 4,
            "spearman": 1 - 6 * 10 / (6 * 35),
            "pairwise": 12 / 15,
        }
    )


def test_a_rule_has_no_signs_and_shares_are_of_its_own_parts():
    assert agreement(rule(1, 3), weights(1, -5, 4, 3), 3) == Agreement(feature=1, rank=0.5)
    assert agreement(rule(3, 0), weights(1, -5, 4, 3), 3) == Agreement(feature=0.5, rank=0)


def test_weights_of_zero_do_not_agree_by_their_position():
    assert agreement(weights(0, 0, 0, 1, 0), weights(0, 0, 0, 0, 1), 3).feature == 0


small_weights = st.lists(st.tuples(st.integers(-4, 4), st.integers(-4, 4)), min_size=2, max_size=9)


@given(small_weights.filter(lambda pairs: all(map(any, np.transpose(pairs)))), st.integers(1, 9))
def test_agreement_is_symmetric_ordered_and_right_about_ties(pairs, top):
    a, b = np.array(pairs, dtype=float).T
    found = agreement(weights(*a), weights(*b), top)
    assert found == agreement(weights(*b), weights(*7 * a), top)
    assert found.signed_rank <= min(found.rank, found.sign) <= found.feature <= 1
    a, b = np.abs(a), np.abs(b)
    alike = [
        np.sign(a[i] - a[j]) == np.sign(b[i] - b[j])
        for i, j in itertools.combinations(range(len(a)), 2)
    ]
    assert found.pairwise == approx(np.mean(alike))
    assert found.spearman == (approx(spearmanr(a, b)[0]) if np.ptp(a) and np.ptp(b) else None)


def test_stability_the_diagonal_and_distance_follow_from_separate_runs(films):
    text, given = films.dataset.test.instances[2], {"n_samples": 40}
    comparison = ex.compare(films, text, ["lime"], seed=5, settings={"lime": given})
    scores = ex.score(films, comparison, top=5, runs=2)
    runs = [ex.explain(films, text, "lime", seed=s, **given).attribution.values for s in (5, 6, 7)]
    first, *others = (set(np.argsort(-np.abs(values))[:5]) for values in runs)
    stability = np.mean([len(first & other) / len(first | other) for other in others])
    assert scores.stability["lime"] == approx(stability)
    assert stability < 1
    shared = np.mean([len(first & other) / 5 for other in others])
    assert scores.agreement["lime"]["lime"].feature == approx(shared)
    theory = np.array(comparison.expected["lime"].attribution.values)
    distance = np.sqrt(np.sum((runs[0] - theory) ** 2) / np.sum(theory**2))
    assert scores.theory_distance["lime"] == approx(distance)


def test_a_rules_distance_is_from_the_nearest_of_the_best_rules():
    model = "(good and tea) or (hot and soup)"
    comparison = ex.compare(model, "good tea hot soup", ["anchors"])
    found = comparison.explanations["anchors"]
    for parts, distance in {(0, 1): 0, (2, 3): 0, (0, 1, 2): 1 / 3, (0, 2): 2 / 3}.items():
        other = {"anchors": replace(found, rule=replace(found.rule, parts=parts))}
        scores = ex.score(model, replace(comparison, explanations=other), runs=0)
        assert scores.theory_distance["anchors"] == approx(distance)


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({"anchors": rule(2, 1)}, "LIME and Anchors agree on “c”."),
        (
            {"shap": weights(3, 1, -2)},
            "LIME and SHAP agree on “a”. The weight of “c” is positive for LIME, but negative for "
            "SHAP.",
        ),
        (
            {"shap": weights(-3, 2, 1), "anchors": rule(0)},
            "All 3 methods name “a”. The weight of “a” is positive for LIME, but negative for "
            "SHAP.",
        ),
    ],
)
def test_methods_agree_on_a_part_only_if_they_agree_on_its_direction(other, expected):
    rankings = {"lime": weights(3, 1, 2), **other}
    drops = {name: Faithfulness(0.2 if name in other else 0.5, 0, 0, 0) for name in rankings}
    panel = Panel(PartIndex(Text("a b c").words, "word"), rankings, 2)
    common, best = panel.sentences(drops, Faithfulness(0.1, 0, 0, 0), 1)
    assert common == expected
    assert "chosen by LIME lowers the output most, by 0.500, against 0.100 at random" in best


def test_an_image_is_scored_on_its_own_superpixels():
    def model(images):
        return 0.6 * (images[:, 0, 0, 0] > 200) + 0.3 * (images[:, -1, -1, 0] > 200)

    image, quarters = (
        np.full((8, 8, 3), 255, np.uint8),
        np.kron([[0, 1], [2, 3]], np.ones((4, 4), int)),
    )
    comparison = ex.compare(model, image, ["shap"], segments=quarters, fill="grey")
    scores = ex.score(model, ex.Comparison.from_json(comparison.to_json()), size=1)
    assert (scores.unit, scores.cited["shap"]) == ("superpixel", ("#1", "#4"))
    assert scores.curves["shap"].deletion == approx([0.9, 0.3, 0, 0, 0])
    assert scores.faithfulness["random"].comprehensiveness == approx(0.9 / 4)


@pytest.mark.parametrize("text", ["good", "good good", "nothing known here", "👍 <b>"])
def test_odd_texts_get_scores_that_round_trip(text):
    scores = ex.score("good and not bad", ex.compare("good and not bad", text), size=9, top=9)
    assert scores.summary
    assert ex.Scores.from_json(scores.to_json()) == scores


def test_bad_requests_name_their_cause(compared):
    with pytest.raises(ex.ExplainError, match="not the model that was explained"):
        ex.score(on_words(lambda words: 0.9), compared)
    with pytest.raises(ex.ExplainError, match="size must be a whole number"):
        ex.score(additive, compared, size=-1)
    with pytest.raises(ex.ExplainError, match="what `compare` returns, and not a str"):
        ex.score(additive, TEXT)


def test_a_bootstrap_interval_is_the_normal_one_for_many_values():
    values = np.random.default_rng(1).normal(3, 2, 900)
    found, margin = bootstrap(np.append(values, np.nan)), 1.96 * values.std() / 30
    assert found.mean == approx(values.mean())
    assert found.interval == approx((found.mean - margin, found.mean + margin), abs=margin / 7)
