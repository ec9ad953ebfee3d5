"""Seeded results for each kind of input, method and theory, through the public interface alone.

`python -m tests.seeded_results` records them again. Do that only when a result is meant to change,
and raise the package's version with it.
"""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import explainers as ex
from tests import toys

FILE = Path(__file__).parent / "reference" / "seeded_results.json.gz"
SEEDS = (0, 7)
# Sentences may be reworded, and encoded images depend on the version of Pillow.
_IGNORED = {"notes", "sentence", "summary", "assumptions", "name", "published_bound_fails"}
_IGNORED |= {
    "detail",
    "own_headline",
    "samples_needed",
    "instance",
    "segments",
    "version",
    "format",
}
_LONG = " ".join(f"w{i % 19}" for i in range(24))


def _table():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.normal(size=600).round(2) for name in "abcde"})
    rows["years"] = random.integers(0, 40, 600)
    return rows, (rows.a + rows.b / 2 > rows.years / 40).astype(int)


def _linear_table_model(rows, labels):
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels)
    model[-1].coef_, model[-1].intercept_ = np.array([[3, 1.5, 0.2, 0, -0.1, -1]]), np.array([-1.0])
    return model


def _brightness(images):
    left, top = images[:, :, :8].mean(axis=(1, 2, 3)), images[:, :8].mean(axis=(1, 2, 3))
    return 1 / (1 + np.exp((left + top / 2 - 172) / 4))


def cases():
    """Each case's model, instance and keywords for `compare`."""
    rows, labels = _table()
    linear = _linear_table_model(rows, labels)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(rows, labels)
    mixed = rows.assign(colour=np.where(rows.c > 0, "red", "blue"))
    on_score = {name: {"scale": "score"} for name in ("lime", "shap")}
    published = {name: {"search": "published"} for name in ("anchors", "maire")}
    few = {name: {"n_samples": 200} for name in toys.METHODS}
    image = np.arange(16 * 24 * 3).reshape(16, 24, 3) * 7 % 200
    vote = toys.on_words(lambda words: np.tanh(sum(int(w[1:]) - 7 for w in words if w[0] == "w")))
    raw, normalised = (toys.random_linear(3, 19, 24, norm)[:2] for norm in (None, "l2"))
    return {
        "short text": ("good and not bad", "good good food, no wine", {}),
        "rule": ("w1 and (w2 or w3) and w7", _LONG, {"data": [_LONG, "w1 w2", "w7"]}),
        "linear text": (*raw, {}),
        "linear text, score": (*raw, {"settings": on_score | {"fred": {"scale": "score"}}}),
        "linear text, published": (*raw, {"settings": published | {"fred": published["maire"]}}),
        "linear text, few samples": (*raw, {"settings": few}),
        "linear text, controlled": (*raw, {"settings": {"lime": {"estimator": "controlled"}}}),
        "normalised text": (*normalised, {"settings": on_score}),
        "text function": (vote, _LONG, {}),
        "linear table": (linear, rows.iloc[1], {"data": rows, "settings": on_score}),
        "linear table, published": (linear, rows.iloc[1], {"data": rows, "settings": published}),
        "tree": (tree, rows.iloc[2], {"data": rows}),
        "table function": (
            lambda batch: np.where(batch.colour == "red", 0.9, 0.5) / (1 + np.exp(-3 * batch.a)),
            mixed.iloc[3],
            {"data": mixed},
        ),
        "image": (_brightness, image.astype("u1"), {"segments": "grid:6"}),
        "image, many parts": (_brightness, image.astype("u1"), {"segments": "grid:24"}),
    }


def without_wording(value):
    if isinstance(value, list):
        return [without_wording(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: sorted(each) if key in ("no_theory", "failures") else without_wording(each)
        for key, each in value.items()
        if key not in _IGNORED
    }


def result_of(model, instance, keywords, seed):
    comparison = ex.compare(model, instance, seed=seed, **keywords)
    scores = ex.score(model, comparison, keywords.get("data"), runs=1)
    return without_wording([json.loads(each.to_json()) for each in (comparison, scores)])


if __name__ == "__main__":
    results = {name: [result_of(*case, seed) for seed in SEEDS] for name, case in cases().items()}
    FILE.write_bytes(gzip.compress(json.dumps(results).encode(), mtime=0))
