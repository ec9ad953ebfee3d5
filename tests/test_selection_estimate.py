"""L2X's reference, on models whose best selection is known. The selector's choice is planted."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import explainers as ex
from explainers.methods.l2x import networks

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(RANDOM.normal(size=(3000, 6)), columns=list("abcdef"))
ROW = pd.Series(1.0, ROWS.columns)
WORDS = ["good", "fine", "bad", "grey", "blue"]
TEXTS = [" ".join(RANDOM.choice(WORDS, 3)) for _ in range(200)]


def both_high(rows):
    return 0.05 + 0.9 * ((rows["a"] > 0.5) & (rows["b"] > 0.5)).to_numpy()


@pytest.fixture
def selecting(monkeypatch):
    def plant(parts):
        monkeypatch.setattr(networks, "train", lambda *_: networks.Selector({}, 1.0, 1))
        monkeypatch.setattr("explainers.models.model_cache.write", lambda *_: None)
        monkeypatch.setattr(
            networks.Selector, "scores", lambda _, own: np.isin(np.arange(len(own)), parts) * 1.0
        )
        return {"l2x": {"n_features": len(parts)}}

    return plant


@pytest.mark.parametrize(
    ("parts", "status", "chance"),
    [([0, 1], "agrees", 1), ([0, 4], "differs", 0.3085), ([4, 5], "differs", 0.3085**2)],
)
def test_columns_are_kept_alone_among_reference_rows(selecting, parts, status, chance):
    comparison = ex.compare(both_high, ROW, ["l2x"], ROWS, settings=selecting(parts))
    estimate = comparison.references["l2x"]
    assert estimate.basis == "estimate"
    assert estimate.details["kept_alone"]["value"] == pytest.approx(0.05 + 0.9 * chance, abs=0.04)
    assert estimate.details["best_alone"]["parts"] == [0, 1]
    assert comparison.verdicts["l2x"].status == status
    assert estimate.provenance.model_calls <= 2 * len(ROWS)
    assert ex.Comparison.from_json(comparison.to_json()).references["l2x"] == estimate


@pytest.mark.parametrize(
    ("part", "score", "status"), [(0, 4, "agrees"), (1, 1, "close"), (2, -2, "differs")]
)
def test_words_are_kept_alone(selecting, part, score, status):
    model = "weights: good 4, fine 1, bad -2"
    comparison = ex.compare(model, "good fine bad grey", ["l2x"], TEXTS, settings=selecting([part]))
    details = comparison.references["l2x"].details
    assert details["kept_alone"]["value"] == pytest.approx(1 / (1 + np.exp(-score)))
    assert details["best_alone"]["parts"] == [0]
    verdict = comparison.verdicts["l2x"]
    assert (verdict.status, "“good”" in verdict.sentence) == (status, status != "agrees")


def test_a_small_table_still_gets_a_verdict(selecting):
    rows = ROWS[:40]
    model = LogisticRegression().fit(rows, rows["c"] > 0)
    comparison = ex.compare(model, ROW, ["l2x"], rows, settings=selecting([0]))
    assert comparison.references["l2x"].details["best_alone"]["parts"] == [2]
    assert comparison.verdicts["l2x"].status in ("close", "differs")
