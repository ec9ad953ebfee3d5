"""lime, anchor-exp and shap on TF-IDF pipelines."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import shap
import spacy
from anchor.anchor_text import AnchorText
from lime.lime_text import LimeTextExplainer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import explainers as ex
from benchmarks.peers.match import (
    LONG_RUN_SEED,
    Answer,
    Counted,
    Match,
    error_against,
    failures_among,
    weights_from,
)
from explainers.maskers.text import Text, TextMasker

CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "logistic": LogisticRegression,
    "forest": partial(RandomForestClassifier, random_state=0),
    "MLP": partial(MLPClassifier, max_iter=15, random_state=0),
}
WORDS = {"restaurants": (3, 60), "rotten-tomatoes": (5, 60), "imdb": (100, 150), "yelp": (100, 150)}

_TRAINING_TEXTS = 2000
_ANCHOR_PATIENCE = 10.0
_LONG_RUN, _TRUTH_SAMPLES = 100_000, 10_000


class _OutOfPatience(Exception):
    """anchor-exp is stopped early, which can only understate our speed-up."""


def trained(name: str, classifier: str) -> Any:
    dataset = ex.load_dataset(name)
    labels = [dataset.classes.index(label) for label in dataset.train.labels[:_TRAINING_TEXTS]]
    pipeline = make_pipeline(TfidfVectorizer(), CLASSIFIERS[classifier]())
    return pipeline.fit(list(dataset.train.instances[:_TRAINING_TEXTS]), labels)


def documents(name: str, pipeline: Any, n: int) -> list[str]:
    """The first test texts that lime cuts into our words. Half need two words in an anchor."""
    fewest, most = WORDS[name]
    by_hardness: dict[bool, list[str]] = {False: [], True: []}
    for text in ex.load_dataset(name).test.instances:
        if fewest <= len(text.split()) <= most and _their_words(text) == _our_words(text):
            rule = ex.explain(pipeline, text, "anchors", seed=1).rule
            assert rule
            by_hardness[len(rule.parts) >= 2].append(text)
            if min(map(len, by_hardness.values())) >= n // 2:
                break
    return [text for texts in by_hardness.values() for text in texts[: n // 2]]


def matches(pipeline: Any) -> Iterator[Match]:
    function = pipeline.predict_proba
    ours = partial(weights_from, target=1)
    long_run = partial(ours, pipeline, n_samples=_LONG_RUN, seed=LONG_RUN_SEED)
    limit = long_run("lime", estimator="controlled")
    to_limit = error_against(lambda text: limit(text).content)
    lime = partial(_lime, function)
    yield Match("lime", lime, ours(pipeline, "lime"), to_limit, ours(function, "lime"))
    yield Match(
        "lime, our estimator", lime, ours(pipeline, "lime", estimator="controlled"), to_limit
    )

    def judge_anchors(texts: Sequence[str], answers: Sequence[Any]) -> str:
        return failures_among([_precision(pipeline, *answer) for answer in answers if answer])

    theirs, our_anchor = partial(_anchor_exp, pipeline.predict), partial(_our_anchor, pipeline)
    yield Match("anchor-exp", theirs, our_anchor, judge_anchors, partial(_our_anchor, function))

    to_shapley = error_against(lambda text: long_run("shap")(text).content)
    for name, peer in (("shap", _partition_shap), ("shap, kernel", _kernel_shap)):
        yield Match(name, partial(peer, function), ours(pipeline, "shap"), to_shapley)


def _their_words(text: str) -> list[str]:
    return [word.lower() for word in dict.fromkeys(re.findall(r"\w+", text))]


def _our_words(text: str) -> list[str]:
    return [part.label for part in Text(text).words]


def _lime(function: Any, text: str) -> Answer:
    """Without feature selection, which would cost it more and move its weights."""
    counted = Counted(function)
    explainer = LimeTextExplainer(feature_selection="none", random_state=0)
    found = dict(explainer.explain_instance(text, counted).local_exp[1])
    return Answer(counted.calls, np.array([found[word] for word in range(len(found))]))


@cache
def _anchor_explainer() -> Any:
    return AnchorText(spacy.blank("en"), ["negative", "positive"])


def _anchor_exp(function: Any, text: str) -> Answer:
    explainer, deadline = _anchor_explainer(), time.perf_counter() + _ANCHOR_PATIENCE

    def predict(texts: list[str]) -> Any:
        if time.perf_counter() > deadline:
            raise _OutOfPatience
        return function(texts)

    counted = Counted(predict)
    np.random.seed(0)
    try:
        held = explainer.explain_instance(text, counted).features()
    except _OutOfPatience:
        return Answer(counted.calls, None)
    return Answer(counted.calls, ([token.text for token in explainer.nlp(text)], held))


def _our_anchor(model: Any, text: str) -> Answer:
    found = ex.explain(model, text, "anchors")
    assert found.rule
    words = [part.label for part in found.parts]
    return Answer(found.provenance.model_calls, (words, list(found.rule.parts)))


def _precision(pipeline: Any, words: list[str], held: list[int]) -> float:
    """From new samples, through the pipeline itself."""
    kept = np.random.default_rng(0).random((_TRUTH_SAMPLES, len(words))) < 0.5
    kept[:, held] = True
    texts = [" ".join(row) for row in np.where(kept, np.array(words, dtype=object), "").tolist()]
    return float(np.mean(pipeline.predict(texts) == pipeline.predict([" ".join(words)])))


def _partition_shap(function: Any, text: str) -> Answer:
    """shap's default for text. The values of a word's copies are added up."""
    counted = Counted(lambda texts: function(texts)[:, 1])
    found = shap.Explainer(counted, shap.maskers.Text(r"\W+"))([text], silent=True)
    values = dict.fromkeys(_their_words(text), 0.0)
    for token, value in zip(found.data[0], found.values[0], strict=True):
        for word in _their_words(token):
            values[word] += value
    return Answer(counted.calls, np.array(list(values.values())))


def _kernel_shap(function: Any, text: str) -> Answer:
    view = TextMasker(Text(text), by_word=True, filler="")
    return kernel_shap(lambda masks: function(view.render(masks))[:, 1], view.size, 2048)


def kernel_shap(game: Callable[[Any], Any], n_parts: int, n_samples: int) -> Answer:
    """shap's KernelExplainer on the same game as ours, with our number of samples."""
    counted = Counted(lambda rows: game(rows > 0.5))
    np.random.seed(0)
    explainer = shap.KernelExplainer(counted, np.zeros((1, n_parts)))
    values = explainer.shap_values(np.ones(n_parts), nsamples=n_samples, l1_reg=0, silent=True)
    return Answer(counted.calls, values)
