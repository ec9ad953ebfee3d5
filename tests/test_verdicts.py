import dataclasses
from pathlib import Path

import pytest

import explainers as ex
from benchmarks import calibration
from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.api.proposals import try_anchor
from explainers.api.runner import judge

FILLER = " ".join(f"x{i}" for i in range(20))
WEIGHTS = "weights: x1 3, x2 2, x3 1.5, x4 -1, x5 -1, (intercept) -2.7"


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["probability", "score"])
def test_intervals_cover_and_only_planted_errors_differ(scale):
    found = calibration.rates("rotten-tomatoes", "logistic", scale, n_texts=25, n_seeds=40)
    assert 0.92 <= found.coverage <= 0.98
    # The verdicts are designed for 5 in these 1,000 runs, and chance seldom gives over 10.
    assert found.false_alarms <= 0.01
    assert found.signs_caught == 1
    # On some very short texts, a tenth of a weight is itself within sampling error.
    assert found.tenths_caught >= 0.9


@pytest.mark.parametrize("wrong", [{"bandwidth": 0.5}, {"ridge": 100}])
def test_a_run_with_a_wrong_kernel_or_ridge_differs(wrong):
    problem = make_problem("food or (about and everything)", "everything about the food was lovely")
    verdict = judge(
        runner.explain(problem, "lime", wrong),
        runner.expected(problem, "lime", {"n_samples": 5000}),
    )
    assert verdict.status == "differs"
    assert "differs from theory" in verdict.sentence


@pytest.mark.parametrize(
    ("words", "status", "sentence"),
    [
        ("x1 x2", "agrees", "the anchor that theory predicts"),
        ("x1 x2 x3", "close", "One word longer than the shortest anchor"),
        ("x1", "differs", "a valid anchor needs two words"),
        ("x4 x5", "differs", "theory's two words reach it"),
    ],
)
def test_anchors_are_judged_by_length_and_precision(words, status, sentence):
    problem = make_problem(WEIGHTS, FILLER)
    verdict = judge(try_anchor(problem, words, {}), runner.expected(problem, "anchors", {}))
    assert verdict.status == status
    assert sentence in verdict.sentence


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({}, "agrees"),
        ({"parts": (1, 2, 3)}, "close"),
        ({"parts": (1,)}, "differs"),
        ({"met": False}, "differs"),
    ],
)
def test_subsets_are_judged_by_size(change, status):
    outcome = dict(runner.run(make_problem(WEIGHTS, FILLER), {"fred": {"epsilon": 0.7}}))["fred"]
    assert outcome.explanation.removal.parts == (1, 2)
    removal = dataclasses.replace(outcome.explanation.removal, **change)
    changed = dataclasses.replace(outcome.explanation, removal=removal)
    assert judge(changed, outcome.reference).status == status


def test_an_enumerating_method_is_called_exact_and_the_published_search_is_added():
    found = ex.compare("good and soup", "the good soup")
    for name in ("anchors", "fred"):
        assert found.verdicts[name].sentence.startswith("Computed exactly")
        assert found.published[name].provenance.settings["search"] == "published"
    assert found.verdicts["lime"].status == "agrees"


@pytest.mark.slow
def test_the_default_model_has_theory_on_every_card(films):
    statuses = []
    for text in films.dataset.test.instances[:60]:
        found = ex.compare(films, text)
        assert found.no_theory == found.failures == {}
        statuses += [verdict.status for verdict in found.verdicts.values()]
    assert statuses.count("differs") <= 0.01 * len(statuses)


def weights_like(found, values, errors):
    attribution = dataclasses.replace(found.attribution, values=values, errors=errors)
    return dataclasses.replace(found, attribution=attribution)


@pytest.mark.parametrize(
    ("run", "truth", "says"),
    [
        ((5, 4, 3, 2, 1), (5, 4, 3, 2, 1), "The signs and the order of the five strongest are"),
        ((5, 4, 3, 2, 1), (5, 4, 2.4, 2.6, 1), "and so is the order of the first two"),
        ((5, 4, 3, 2, 1), (4.5, 4.5, 3, 2, 1), "five strongest are settled, but not their order"),
        ((5, 4, 0.3, 0.2, 0.1), (5, 4, -0.3, 0.2, 0.1), "two strongest are settled, and so"),
        ((5, 0.1, 0, 0, 0), (5, 0, 0, 0, 0), "The sign of the strongest is settled"),
    ],
)
def test_a_verdict_says_which_signs_and_ranks_are_settled(run, truth, says):
    outcome = dict(runner.run(make_problem("a or b", "a b c d e"), {"lime": {}}))["lime"]
    found = weights_like(outcome.explanation, run, (0.3,) * 5)
    verdict = judge(found, weights_like(outcome.reference, truth, (0.0,) * 5))
    assert (verdict.status, verdict.basis) == ("agrees", "formula")
    assert says in verdict.sentence


def test_a_wrong_sign_on_the_strongest_weight_differs_however_noisy_the_run():
    outcome = dict(runner.run(make_problem("a", "a b"), {"lime": {}}))["lime"]
    verdict = judge(weights_like(outcome.explanation, (-1.0, 0.0), (9.0, 9.0)), outcome.reference)
    assert verdict.status == "differs"
    assert "wrong sign" in verdict.sentence


def test_a_comparison_of_format_1_gains_its_references_and_bases():
    saved = Path(__file__).parent / "reference" / "comparison_format_1.json"
    opened = ex.Comparison.from_json(saved.read_text())
    assert opened.references == opened.expected != {}
    assert opened.verdicts["lime"].basis == "formula"
