"""What `check` says of the real packages' results: for the right model, and for another."""

import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import shap
from anchor.anchor_tabular import AnchorTabularExplainer
from lime.lime_tabular import LimeTabularExplainer
from lime.lime_text import LimeTextExplainer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import explainers as ex
from benchmarks.common import hardware, print_row
from benchmarks.peers.tables import Coded
from explainers.core.results import Status

_STATUSES: tuple[Status, ...] = ("agrees", "inconclusive", "close", "differs")
# A title, the model, another model, the instances, the data, and what explains an instance.
Trial = tuple[str, Any, Any, Any, Any, Callable[[Any], Any]]


def on_texts(n: int) -> Iterator[Trial]:
    """The other model is of the same kind, and learned from the other half of the data."""
    data = ex.load_dataset("rotten-tomatoes")
    texts, labels = data.train.instances, data.train.labels
    model, other = (
        make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(
            texts[half::2], labels[half::2]
        )
        for half in (0, 1)
    )
    lime, some = LimeTextExplainer(random_state=0), data.test.instances[:n]
    yield (
        "lime, texts",
        model,
        other,
        some,
        None,
        lambda t: lime.explain_instance(t, model.predict_proba),
    )


def on_adult(n: int) -> Iterator[Trial]:
    adult = ex.load_model("adult", "tree")
    coded, labels = Coded(adult), np.array(adult.dataset.train.labels) == adult.classes[1]
    rows, some = coded.train[:6000], coded.encode(adult.dataset.test.instances[:n])
    model, other = (
        RandomForestClassifier(30, max_depth=8, random_state=half).fit(
            rows[half::2], labels[:6000][half::2] * 1
        )
        for half in (0, 1)
    )
    lime = LimeTabularExplainer(
        rows, feature_names=coded.columns, categorical_features=list(coded.names), random_state=0
    )
    yield (
        "lime, Adult",
        model,
        other,
        some,
        rows,
        lambda row: lime.explain_instance(row, model.predict_proba),
    )
    few = rows[:100]
    by_trees = shap.TreeExplainer(model, few)
    yield (
        "shap's trees, Adult",
        model,
        other,
        some,
        few,
        lambda row: by_trees(row[None], check_additivity=False)[0],
    )
    by_orders = shap.PermutationExplainer(model.predict_proba, few, seed=0)
    yield (
        "shap's permutations, Adult",
        model,
        other,
        some,
        few,
        lambda row: by_orders(row[None], silent=True)[0],
    )
    np.random.seed(0)
    anchors = AnchorTabularExplainer(adult.classes, coded.columns, rows, coded.names)
    yield (
        "anchor-exp, Adult",
        model,
        None,
        some,
        rows,
        lambda row: anchors.explain_instance(row, model.predict),
    )


def main(n: int) -> None:
    print(f"{n} instances a row; {hardware()}\n")
    print_row(["Result of", *map(str.title, _STATUSES), "For another model: differs"], header=True)
    for title, model, other, instances, data, explain in (*on_texts(n), *on_adult(n)):
        results = [(each, explain(each)) for each in instances]
        own, wrong = (
            Counter(
                ex.check(against, *pair, data=data).verdicts["yours"].status
                for pair in results
                if against
            )
            for against in (model, other)
        )
        print_row(
            [title, *(own[status] for status in _STATUSES), wrong["differs"] if other else ""]
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]) if sys.argv[1:] else 20)
