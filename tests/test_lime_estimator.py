import numpy as np
import pytest

import explainers as ex
from explainers.core.subsets import every_mask
from explainers.maskers.sampling import masks_by_size
from explainers.methods import regression
from explainers.methods.lime import control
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
    overall, with_each = control.expansions(directions, p, q)
    chances = control.keep_probabilities(7, 6)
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
        # The published sampler repeats more masks, so it gets more samples for as many calls.
        ours, theirs = (
            ex.explain(films, LONG, "lime", seed=seed, n_samples=n, estimator=estimator)
            for estimator, n in (("controlled", 1500), ("published", 1750))
        )
        assert ours.provenance.model_calls <= theirs.provenance.model_calls
        squares.append([np.mean((weights(each) - limit) ** 2) for each in (ours, theirs)])
        covered.append(np.abs(weights(ours) - limit) <= 1.96 * np.array(ours.attribution.errors))
    ours, theirs = np.sqrt(np.mean(squares, axis=0))
    assert ours < theirs / 2
    assert 0.92 < np.mean(covered) < 0.98


def test_an_effect_that_drifts_with_the_size_is_removed_without_moving_the_limit():
    masks, slopes = every_mask(9), np.random.default_rng(0).normal(size=9)
    sizes = masks.sum(axis=1)
    by_size = np.linspace(0.1, 1, 10) ** 2
    weights = (by_size / np.bincount(sizes))[sizes]
    outputs = (masks - sizes[:, None] / 9) @ slopes * sizes
    drift = control._drift(masks, outputs, weights, by_size)[0]
    before, after = (regression.fit(masks, y, weights, 0.0) for y in (outputs, outputs - drift))
    assert after.values == pytest.approx(before.values)
    assert np.abs(after.residuals).max() < 1e-3 * np.abs(before.residuals).max()


def test_masks_are_drawn_with_the_sizes_asked_for_and_no_favoured_part():
    wanted = np.array([1, 0, 2, 5, 0]) / 8
    masks, sizes = masks_by_size(0, "test", 20_000, wanted)
    assert (masks.sum(axis=1) == sizes).all()
    assert np.bincount(sizes, minlength=5) / 20_000 == pytest.approx(wanted, abs=0.01)
    assert masks.mean(axis=0) == pytest.approx(wanted @ np.arange(5) / 4, abs=0.01)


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
