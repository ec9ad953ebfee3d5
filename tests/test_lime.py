import numpy as np
import pytest
from lime.lime_text import LimeTextExplainer
from scipy.stats import chisquare

import explainers as ex
from explainers.core.subsets import every_mask
from explainers.maskers.sampling import bernoulli_masks, deletion_masks, distinct, fingerprints
from explainers.methods.lime.masks import LimeSettings, kernel
from explainers.methods.lime.surrogate import WeightedSamples, fit_surrogate
from tests.toys import Recording, on_words

TEXT = "a warm and witty film that never quite escapes its dull script or its flat ending"
THEIR_NAMES = {
    "none": "none",
    "auto": "auto",
    "forward": "forward_selection",
    "highest": "highest_weights",
    "lasso": "lasso_path",
}


@pytest.mark.parametrize("selection", THEIR_NAMES)
@pytest.mark.parametrize(("n_features", "bandwidth"), [(4, 0.25), (8, 0.1)])
def test_equal_masks_give_the_reference_packages_weights(films, selection, n_features, bandwidth):
    model = Recording(films)
    explainer = LimeTextExplainer(
        kernel_width=100 * bandwidth, feature_selection=THEIR_NAMES[selection], random_state=0
    )
    theirs = explainer.explain_instance(TEXT, model, num_features=n_features, num_samples=1500)
    words = list(dict.fromkeys(TEXT.split()))
    masks = np.array([[word in text.split() for word in words] for text in model.texts])
    settings = LimeSettings(bandwidth=bandwidth, selection=selection, n_features=n_features)

    samples = WeightedSamples(masks, films(model.texts)[:, 1], kernel(masks, bandwidth))
    found = fit_surrogate((), samples, settings, "word")
    ours, details = found.attribution, found.details

    known = dict(theirs.as_list())
    assert ours.values == pytest.approx([known.get(word, 0) for word in words], abs=1e-8)
    assert ours.intercept == pytest.approx(theirs.intercept[1], abs=1e-8)
    assert details["r_squared"] == pytest.approx(theirs.score, abs=1e-8)
    assert details["local_prediction"] == pytest.approx(theirs.local_pred[0], abs=1e-8)


def test_merging_equal_samples_changes_neither_weights_nor_errors():
    masks = deletion_masks(0, "test", 600, 6)
    outputs, weights = np.sin(masks @ np.arange(6.0)), kernel(masks, 0.25)
    firsts, which = distinct(fingerprints(masks))
    assert len(firsts) == len(np.unique(masks, axis=0))
    assert (masks[firsts][which] == masks).all()
    merged = WeightedSamples(
        masks[firsts], outputs[firsts], weights[firsts], np.bincount(which) * 1.0
    )
    one, other = (
        fit_surrogate((), samples, LimeSettings(), "word")
        for samples in (WeightedSamples(masks, outputs, weights), merged)
    )
    assert one.attribution.values == pytest.approx(other.attribution.values, abs=1e-12)
    assert one.attribution.errors == pytest.approx(other.attribution.errors, rel=1e-4)
    assert one.details == pytest.approx(other.details)


def test_deletions_follow_the_published_distribution():
    masks = deletion_masks(0, "test", 40_000, 4)
    counts = np.bincount(masks @ (1 << np.arange(4)), minlength=16)
    sets_of_that_size = np.array([1, 4, 6, 4])[every_mask(4)[:-1].sum(axis=1)]
    assert counts[-1] == 0
    assert chisquare(counts[:-1], 40_000 / (4 * sets_of_that_size)).pvalue > 0.01


@pytest.mark.parametrize("size", [1, 7, 70, 900])
def test_a_longer_stream_extends_a_shorter_one(size):
    for draw in (
        lambda n: deletion_masks(3, "test", n, size),
        lambda n: bernoulli_masks(3, "test", n, size),
        lambda n: bernoulli_masks(3, "test", n, size, keep=0.8),
    ):
        assert (draw(3000)[:1300] == draw(1300)).all()


@pytest.mark.parametrize("size", [5, 17, 64, 65, 300])
def test_different_masks_have_different_fingerprints(size):
    masks = np.vstack([~np.eye(size, dtype=bool), np.eye(size, dtype=bool)])
    assert len(set(fingerprints(np.vstack([masks, masks])).tolist())) == 2 * size


def test_standard_errors_match_the_spread_over_seeds(films):
    runs = [
        ex.explain(films, TEXT, "lime", seed=seed, n_samples=1000).attribution
        for seed in range(150)
    ]
    spread = np.std([run.values for run in runs], axis=0, ddof=1)
    assert np.mean([run.errors for run in runs], axis=0) == pytest.approx(spread, rel=0.2)


def test_too_few_samples_are_said_aloud():
    model = on_words(lambda words: len(words) / 100)
    found = ex.explain(model, " ".join(f"w{i}" for i in range(80)), "lime", n_samples=50, ridge=0)
    assert np.isfinite(found.attribution.errors).all()
    assert "rough" in found.notes[0]
