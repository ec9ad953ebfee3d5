"""The controlled estimators, and SHAP's pairs, against enumeration."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest

import explainers as ex
from explainers.core.diagnostics import ShapDiagnostics
from explainers.core.subsets import every_mask
from explainers.methods.interactions import Conjunctions, Waves
from explainers.methods.shap import interactions
from explainers.methods.shap.estimators import by_enumeration

WORDS = [f"w{i}" for i in range(16)]
TEXT = " ".join(WORDS)


def on_words(game):
    def model(texts):
        p = game(np.array([[word in text.split() for word in WORDS] for text in texts]) * 1.0)
        return np.column_stack([1 - p, p])

    return model


def tree(z):
    return 0.1 + 0.4 * z[:, 0] * z[:, 1] * (1 - z[:, 2]) + 0.3 * z[:, 3] * z[:, 4] * z[:, 5]


def logistic(z):
    return 1 / (1 + np.exp(1 - z @ np.random.default_rng(0).normal(size=16)))


def rough(z):
    """Many interactions of every order, as in a deep forest."""
    weights = np.random.default_rng(1).normal(size=(16, 12))
    return ((z - 0.5) @ weights > 0.5).mean(axis=1)


def test_the_pair_index_follows_its_definition():
    d, values = 5, np.random.default_rng(0).random(32)
    found = interactions.by_enumeration(values, d)
    for i, j in itertools.combinations(range(d), 2):
        a, b = 1 << i, 1 << j
        index = sum(
            (values[s | a | b] - values[s | a] - values[s | b] + values[s])
            / ((d - 1) * math.comb(d - 2, s.bit_count()))
            for s in range(32)
            if not s & (a | b)
        )
        assert found[i, j] == pytest.approx(index)


@pytest.mark.parametrize(
    "terms",
    [
        Conjunctions(np.random.default_rng(0).integers(-1, 2, (9, 6)).astype(np.float32)),
        Waves(np.random.default_rng(0).normal(size=(3, 6))),
    ],
)
def test_the_terms_closed_forms_equal_enumeration(terms):
    outputs = terms(every_mask(6).astype(np.float32)) * 1.0
    exact = [by_enumeration(each, 6).values for each in outputs]
    assert terms.shapley_values() == pytest.approx(np.array(exact), abs=1e-9)
    weights, pairs = np.arange(len(outputs)) - 2.0, np.triu_indices(6, 1)
    indices = interactions.by_enumeration(weights @ outputs, 6)
    assert terms.interactions(weights)[pairs] == pytest.approx(indices[pairs], abs=1e-9)


@pytest.mark.parametrize("game", [tree, logistic, rough])
def test_shap_has_less_error_and_its_intervals_and_pairs_hold(game):
    values = game(every_mask(16) * 1.0)
    exact, indices = by_enumeration(values, 16).values, interactions.by_enumeration(values, 16)
    gaps, covered = {"controlled": [], "published": []}, []
    for estimator, seed in itertools.product(gaps, range(6)):
        found = ex.explain(
            on_words(game), TEXT, "shap", None, 1, seed, n_samples=800, estimator=estimator
        )
        gaps[estimator].append(np.abs(np.subtract(found.attribution.values, exact)))
        if estimator == "controlled":
            covered.append(gaps[estimator][-1] <= 1.96 * np.array(found.attribution.errors) + 1e-7)
            assert ShapDiagnostics.of(found).interactions or game is rough
        for pair in ShapDiagnostics.of(found).interactions:
            assert abs(pair["value"] - indices[tuple(pair["parts"])]) < 4 * pair["error"] + 1e-6
    ratio = np.linalg.norm(gaps["controlled"]) / np.linalg.norm(gaps["published"])
    assert ratio < (1.05 if game is rough else 0.05)
    assert np.mean(covered) > 0.9


def test_the_card_names_not_with_good():
    compared = ex.compare('good and not "not"', "not a good film", ["shap"], target=1)
    assert compared.explanations["shap"].details["interactions"] == [
        {"parts": [0, 2], "value": pytest.approx(-1), "error": 0}
    ]
    assert "“not” with “good” −1.000" in compared._repr_html_()


def test_a_plain_function_gets_the_controlled_estimator_and_a_fast_path_the_published():
    def used(model):
        return ex.explain(model, TEXT, "shap").provenance.settings["estimator"]

    assert (used(on_words(tree)), used("w0 and w1")) == ("controlled", "published")


def test_lime_finds_a_trees_limit_almost_exactly():
    limit = ex.expected(on_words(tree), TEXT, "lime", target=1).attribution.values
    found = ex.explain(
        on_words(tree), TEXT, "lime", target=1, n_samples=2000, estimator="controlled"
    )
    assert found.attribution.values == pytest.approx(limit, abs=3e-3)


def test_on_a_table_the_rows_noise_is_taken_out():
    rows = pd.DataFrame(
        np.random.default_rng(0).exponential(size=(20_000, 6)), columns=list("abcdef")
    )

    def model(z):
        return 3.0 * (z.a > 1) + np.minimum(z.b, 2) - z.c

    row = rows.iloc[0]
    exact = [3 * (row.a > 1) - 3 * (rows.a > 1).mean(), min(row.b, 2) - rows.b.clip(0, 2).mean()]
    exact += [rows.c.mean() - row.c, 0, 0, 0]

    def gaps(estimator):
        runs = (
            ex.explain(
                model,
                row,
                "shap",
                rows,
                seed=seed,
                task="regression",
                n_samples=6000,
                estimator=estimator,
            ).attribution
            for seed in range(8)
        )
        return np.array([(np.subtract(run.values, exact), run.errors) for run in runs]).swapaxes(
            0, 1
        )

    (ours, errors), (published, _) = gaps("controlled"), gaps("published")
    assert np.linalg.norm(ours) < 0.5 * np.linalg.norm(published)
    assert np.mean(np.abs(ours) <= 1.96 * errors) > 0.85


def test_anchors_finds_the_two_columns_that_matter_among_many():
    rows = pd.DataFrame(np.random.default_rng(0).random((1500, 150))).add_prefix("x")
    row = rows.iloc[0].to_dict() | {"x7": 0.9, "x140": 0.9}
    rule = ex.explain(lambda z: (z.x7 > 0.5) & (z.x140 > 0.5), row, "anchors", rows).rule
    assert (set(rule.parts), rule.met) == ({7, 140}, True)


def test_a_lack_of_memory_is_named(monkeypatch):
    def refuse(*_):
        raise MemoryError

    monkeypatch.setattr("explainers.methods.shap.by_enumeration", refuse)
    assert "too little memory" in ex.compare("good", "good food").failures["shap"]
    with pytest.raises(ex.ExplainError, match="too little memory"):
        ex.explain("good", "good food", "shap")
