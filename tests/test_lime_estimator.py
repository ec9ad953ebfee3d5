import numpy as np
import pytest

import explainers as ex
from explainers.core.subsets import every_mask
from explainers.methods.lime import subset_moments
from tests.toys import Recording

SHORT = "a warm and witty film with a dull flat ending"
LONG = (
    "a warm and witty film that never quite escapes its dull script or its flat ending , "
    "though the cast is often wonderful and the music rarely boring"
)


def weights(explanation):
    return np.array(explanation.attribution.values)


def test_moments_over_subsets_equal_brute_force():
    directions = np.random.default_rng(0).normal(size=(7, 2))
    p, q = np.array([0, 1, 3, 5, 2, 0]), np.array([0, 0, 0, 0, 1, 2])
    overall, with_each = subset_moments.expansions(directions, p, q)
    chances = subset_moments.keep_probabilities(7, 6)
    for size in range(8):
        masks = every_mask(7)[every_mask(7).sum(axis=1) == size]
        sums = masks @ directions
        terms = sums[:, :1] ** p * sums[:, 1:] ** q
        assert chances[size, :-1] @ overall == pytest.approx(terms.mean(axis=0))
        assert chances[size, 1:] @ with_each == pytest.approx(masks.T @ terms / len(masks))


@pytest.mark.parametrize("bandwidth", [0.1, 0.25, "inf"])
def test_a_short_text_gets_the_limit_itself(films, bandwidth):
    given = {"estimator": "controlled", "bandwidth": bandwidth}
    found = ex.compare(films, SHORT, "lime", settings={"lime": given})
    limit = ex.expected(films, SHORT, "lime", bandwidth=bandwidth)
    assert weights(found.explanations["lime"]) == pytest.approx(weights(limit), abs=1e-7)
    assert found.verdicts["lime"].status == "exact"


def test_equal_calls_give_under_half_the_error_and_intervals_that_cover(films):
    limit, squares, covered = weights(ex.expected(films, LONG, "lime")), [], []
    for seed in range(30):
        ours, theirs = (
            ex.explain(films, LONG, "lime", seed=seed, n_samples=1500, estimator=estimator)
            for estimator in ("controlled", "published")
        )
        assert ours.provenance.model_calls == theirs.provenance.model_calls
        squares.append([np.mean((weights(each) - limit) ** 2) for each in (ours, theirs)])
        covered.append(np.abs(weights(ours) - limit) <= 1.96 * np.array(ours.attribution.errors))
    ours, theirs = np.sqrt(np.mean(squares, axis=0))
    assert ours < theirs / 2
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize("rule", ["warm and (dull or not flat)", "weights: warm 2, dull -1"])
def test_it_agrees_with_theory_where_no_polynomial_helps(rule):
    found = ex.compare(rule, LONG, "lime", settings={"lime": {"estimator": "controlled"}})
    assert found.verdicts["lime"].status == "agrees"


def test_it_sees_only_predictions(films):
    through_strings = ex.explain(Recording(films), LONG, "lime", estimator="controlled")
    direct = ex.explain(films, LONG, "lime", estimator="controlled")
    assert weights(through_strings) == pytest.approx(weights(direct), abs=1e-9)


def test_a_constant_model_has_no_weights():
    assert not weights(ex.explain("absent", LONG, "lime", estimator="controlled")).any()


def test_an_image_agrees_with_its_own_limit():
    model = ex.load_model("shapes")
    settings = {"lime": {"estimator": "controlled"}}
    image = model.dataset.test.instances[0]
    found = ex.compare(model, image, "lime", settings=settings, segments="grid:12")
    assert found.verdicts["lime"].status == "agrees"


@pytest.mark.parametrize(
    ("text", "given"), [(LONG, {"n_samples": 100}), (SHORT, {"bandwidth": 0.005})]
)
def test_with_too_few_samples_that_count_it_gives_the_published_fit_and_says_so(films, text, given):
    ours, published = (
        ex.compare(films, text, "lime", settings={"lime": {**given, "estimator": estimator}})
        for estimator in ("controlled", "published")
    )
    assert ours.explanations["lime"].attribution == published.explanations["lime"].attribution
    assert ours.verdicts == published.verdicts
    assert "this is the published fit" in ours.explanations["lime"].notes[-1]
