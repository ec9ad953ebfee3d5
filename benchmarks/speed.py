"""Our LIME and Anchors beside lime and anchor-exp, at everyone's defaults, in one run.

Each document is explained by the peer and then by us, on one thread. Every call of ours starts
with cold prediction caches. A model's fast path is prepared once, and that is timed apart.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from statistics import median
from typing import Any

import numpy as np
import spacy
from anchor.anchor_text import AnchorText
from lime.lime_text import LimeTextExplainer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import explainers as ex
from benchmarks.common import hardware, print_row, seconds
from explainers.models.catalogue import as_model

TRAINING_TEXTS = 2000
PEER_PATIENCE = 20.0
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "logistic": LogisticRegression,
    "forest": partial(RandomForestClassifier, random_state=0),
    "MLP": partial(MLPClassifier, max_iter=15, random_state=0),
}
WORDS = {"rotten-tomatoes": (5, 60), "restaurants": (3, 60), "imdb": (100, 150), "yelp": (100, 150)}


class OutOfPatience(Exception):
    """anchor-exp is stopped after PEER_PATIENCE seconds, which can only understate a ratio."""


def peer_lime(pipeline: Any, text: str) -> None:
    LimeTextExplainer(random_state=0).explain_instance(text, pipeline.predict_proba)


def peer_anchors(nlp: Any, pipeline: Any, text: str) -> None:
    deadline = time.perf_counter() + PEER_PATIENCE

    def predict(texts: list[str]) -> Any:
        if time.perf_counter() > deadline:
            raise OutOfPatience
        return pipeline.predict(texts)

    np.random.seed(0)
    try:
        AnchorText(nlp, ["negative", "positive"]).explain_instance(text, predict)
    except OutOfPatience:
        return


def documents(pipeline: Any, texts: list[str], n: int) -> list[str]:
    """The first texts, half of them hard: their anchors have two words or more."""
    easy: list[str] = []
    hard: list[str] = []
    for text in texts:
        rule = ex.explain(pipeline, text, "anchors", seed=1).rule
        assert rule
        (hard if len(rule.parts) >= 2 else easy).append(text)
        if min(len(easy), len(hard)) >= n // 2:
            break
    return easy[: n // 2] + hard[: n // 2]


def measure(name: str, classifier: str, n: int, nlp: Any) -> None:
    dataset = ex.load_dataset(name)
    labels = [dataset.classes.index(label) for label in dataset.train.labels[:TRAINING_TEXTS]]
    pipeline = make_pipeline(TfidfVectorizer(), CLASSIFIERS[classifier]())
    pipeline.fit(list(dataset.train.instances[:TRAINING_TEXTS]), labels)
    fewest, most = WORDS[name]
    texts = [text for text in dataset.test.instances if fewest <= len(text.split()) <= most]
    preparation = seconds(partial(as_model, pipeline))
    texts = documents(pipeline, texts, n)
    cells = [name, classifier, f"{1000 * preparation:.0f} ms"]
    for method, peer in (("lime", peer_lime), ("anchors", partial(peer_anchors, nlp))):
        theirs, fast, opaque = zip(
            *(
                (
                    seconds(partial(peer, pipeline, text)),
                    seconds(partial(ex.explain, pipeline, text, method)),
                    seconds(partial(ex.explain, pipeline.predict_proba, text, method)),
                )
                for text in texts
            ),
            strict=True,
        )
        cells.append(f"{1000 * median(theirs):,.0f} ms")
        cells += [f"{median(np.divide(theirs, ours)):.1f}" for ours in (fast, opaque)]
    print_row(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["rotten-tomatoes", "imdb"])
    parser.add_argument("--documents", type=int, default=12)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    nlp = spacy.blank("en")
    ex.explain("good", "Load spaCy, e.g. for 3.5.", "lime")
    print(f"Median of (their time / our time) over {arguments.documents} texts; {hardware()}\n")
    ratios = ["× pipeline", "× function"]
    print_row(["Data", "Model", "Preparation", "lime", *ratios, "anchor-exp", *ratios], header=True)
    with threadpool_limits(1):
        for name in arguments.datasets:
            for classifier in CLASSIFIERS:
                measure(name, classifier, arguments.documents, nlp)


if __name__ == "__main__":
    main()
