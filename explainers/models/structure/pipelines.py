"""Reading a scikit-learn pipeline, and checking that we read it right.

Types are matched exactly: a subclass may have changed anything.
"""

import dataclasses
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.errors import InputError
from explainers.maskers.base import Masker
from explainers.maskers.sampling import bernoulli_masks
from explainers.maskers.text import Text, TextMasker
from explainers.models.dates import as_years
from explainers.models.predictions import Predictions
from explainers.models.stemming import WHOLE_WORDS, stemmed_words
from explainers.models.structure.bag_of_words import BagOfWords
from explainers.models.structure.forest import ForestHead
from explainers.models.structure.heads import FastPath, Head, LinearHead, NetworkHead
from explainers.models.structure.vectoriser import Vectoriser

_WORD_PATTERNS = {r"\b\w\w+\b", r"\b\w+\b", r"\w+", WHOLE_WORDS.removeprefix("(?u)")}
# A pattern with any of these might match across a space, and so see distant words.
_MAY_SPAN_WORDS = re.compile(r"\s|\\[sWDx0-9]|(?<!\\)\.(?![^\[]*\])|\[\^|\(\?<?[=!]|[$^]")
_WITHIN_WORDS = re.compile(r"\[\^[^\]]*\\[Ws][^\]]*\]")
LINEAR = {
    "LogisticRegression", "LogisticRegressionCV", "Perceptron", "LinearSVC", "SGDClassifier",
    "RidgeClassifier", "RidgeClassifierCV", "PassiveAggressiveClassifier",
}  # fmt: skip
LINEAR_REGRESSORS = {
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV",
    "SGDRegressor", "LinearSVR", "HuberRegressor", "BayesianRidge", "QuantileRegressor",
}  # fmt: skip
GENERALISED_LINEAR = {"PoissonRegressor", "GammaRegressor", "TweedieRegressor"}
TREES = {"DecisionTreeClassifier", "ExtraTreeClassifier"}
_FORESTS = {"RandomForestClassifier", "ExtraTreesClassifier"}
PREDICT_THE_HIGHEST = LINEAR | TREES | _FORESTS | {
    "MLPClassifier", "MultinomialNB", "HistGradientBoostingClassifier",
    "GradientBoostingClassifier", "CalibratedClassifierCV",
}  # fmt: skip
_THRESHOLD_WRAPPERS = {"FixedThresholdClassifier", "TunedThresholdClassifierCV"}
_COLUMN_BY_COLUMN = {
    "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer",
    "OneHotEncoder", "OrdinalEncoder",
}  # fmt: skip


class Unreadable(Exception):
    """The pipeline takes the plain path. The message says why, to follow "because"."""


def steps_of(estimator: Any) -> list[Any]:
    """The estimators that an input passes through, taken out of all pipelines and wrappers."""
    held = _held_by(estimator)
    return [estimator] if held is None else [step for each in held for step in steps_of(each)]


def threshold_wrapper_of(estimator: Any) -> Any | None:
    """The FixedThresholdClassifier or TunedThresholdClassifierCV that decides the class, if any."""
    if own_name(estimator) in _THRESHOLD_WRAPPERS:
        return estimator
    held = _held_by(estimator)
    return threshold_wrapper_of(held[-1]) if held else None


def _held_by(estimator: Any) -> list[Any] | None:
    """What a pipeline or a wrapper passes its input to. None for any other estimator."""
    name = own_name(estimator)
    if name == "Pipeline":
        return [step for _, step in estimator.steps if step not in (None, "passthrough")]
    if name.endswith("SearchCV") and hasattr(estimator, "best_estimator_"):
        return [estimator.best_estimator_]
    if name == "FrozenEstimator":
        return [estimator.estimator]
    if name in _THRESHOLD_WRAPPERS:
        return [getattr(estimator, "estimator_", estimator.estimator)]
    return None


def leaves_of(step: Any) -> list[Any]:
    """The step, or every step inside it if it is a ColumnTransformer."""
    if own_name(step) != "ColumnTransformer":
        return [step]
    inner = (each for _, each, _ in step.transformers_ if not isinstance(each, str))
    return [leaf for each in inner for part in steps_of(each) for leaf in leaves_of(part)]


def treats_columns_apart(step: Any) -> bool:
    """Whether a step only rescales, fills or encodes each column by itself."""
    return all(
        leaf.func in (None, as_years)
        if own_name(leaf) == "FunctionTransformer"
        else own_name(leaf) in _COLUMN_BY_COLUMN and not getattr(leaf, "clip", False)
        for leaf in leaves_of(step)
    )


def read_pipeline(
    steps: list[Any],
    classify: Callable[[Any, int], Predictions],
    predict: Callable[[list[str]], Predictions],
    output: int | None,
    *,
    has_threshold: bool,
) -> BagOfWords:
    """A pipeline's structure, once it has given the same numbers as `predict`.

    `output` picks one of a regressor's several numbers.
    """
    first, *between, classifier = steps
    vectoriser = _read_vectoriser(first)
    if own_name(first) == "CountVectorizer" and between[:1] and _is_tfidf(between[0]):
        vectoriser = _with_tfidf(vectoriser, between.pop(0))

    def finish(features: Any) -> Predictions:
        n = features.shape[0]
        for step in between:
            features = step.transform(features)
        return classify(features, n)

    name = " then ".join(type(step).__name__ for step in (*between, classifier))
    # A head predicts the class with the highest score, which a threshold wrapper does not.
    is_plain = not between and not has_threshold
    for head in (_read_head(classifier, output) if is_plain else None, None):
        structure = BagOfWords(vectoriser, name, head, finish)
        if _agrees_on_own_words(structure, predict):
            return structure
    raise Unreadable("its pipeline does something to words that we cannot reproduce")


def library_of(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def own_name(step: Any) -> str:
    kind = type(step)
    return kind.__name__ if kind.__module__.startswith("sklearn.") else ""


def _is_tfidf(step: Any) -> bool:
    return own_name(step) == "TfidfTransformer"


def _read_vectoriser(step: Any) -> Vectoriser:
    if own_name(step) not in ("CountVectorizer", "TfidfVectorizer"):
        raise Unreadable("its pipeline does not start with a word vectoriser")
    if step.analyzer != "word" or step.input != "content" or not hasattr(step, "vocabulary_"):
        raise Unreadable("its vectoriser does not count words")
    if step.preprocessor or callable(step.strip_accents):
        raise Unreadable("its vectoriser runs code of its own on each text")
    if step.tokenizer not in (None, stemmed_words, str.split):
        raise Unreadable("its vectoriser has a tokeniser of its own")
    pattern = "" if step.tokenizer else step.token_pattern.removeprefix("(?u)")
    if _MAY_SPAN_WORDS.search(_WITHIN_WORDS.sub("", pattern)):
        raise Unreadable("its vectoriser's token pattern can span several words")
    counts = np.dtype(step.dtype)
    if counts.itemsize < (8 if counts.kind == "f" else 2) and not (
        step.binary and counts.kind != "f"
    ):
        raise Unreadable("its vectoriser rounds its features")
    prepare, split, stop = step.build_preprocessor(), step.build_tokenizer(), step.get_stop_words()

    def tokens(text: str) -> list[str]:
        found: list[str] = split(prepare(text))
        return [token for token in found if token not in stop] if stop else found

    vectoriser = Vectoriser(
        tokens,
        step.vocabulary_,
        splits_at_words=pattern in _WORD_PATTERNS or step.tokenizer is stemmed_words,
        ngram_range=(step.ngram_range[0], step.ngram_range[1]),
        binary=step.binary,
    )
    return _with_tfidf(vectoriser, step) if own_name(step) == "TfidfVectorizer" else vectoriser


def _with_tfidf(vectoriser: Vectoriser, step: Any) -> Vectoriser:
    idf = step.idf_ if step.use_idf else None
    return dataclasses.replace(vectoriser, idf=idf, sublinear=step.sublinear_tf, norm=step.norm)


def coefficients_of(classifier: Any) -> Floats:
    coefficients = classifier.coef_
    dense: Floats = coefficients.toarray() if hasattr(coefficients, "toarray") else coefficients
    return np.atleast_2d(dense)


def _read_head(classifier: Any, output: int | None) -> Head | None:
    name = own_name(classifier)
    if name in LINEAR | LINEAR_REGRESSORS:
        weights = coefficients_of(classifier)
        intercepts = np.broadcast_to(classifier.intercept_, len(weights))
        if output is not None:
            weights, intercepts = weights[output : output + 1], intercepts[output : output + 1]
        has_probabilities = hasattr(classifier, "predict_proba")
        if name == "SGDClassifier" and has_probabilities:
            # Its other losses, and its one-against-rest classes, have links of their own.
            is_logistic = classifier.loss == "log_loss" and len(weights) == 1
            return LinearHead(weights, intercepts, True) if is_logistic else None
        return LinearHead(weights, intercepts, has_probabilities)
    if name == "MultinomialNB":
        weights, intercepts = classifier.feature_log_prob_, classifier.class_log_prior_
        if len(weights) == 2:
            weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
        return LinearHead(weights, intercepts, gives_probabilities=True, gives_scores=False)
    if name == "MLPClassifier":
        return NetworkHead(classifier.coefs_, classifier.intercepts_, classifier.activation)
    if name in TREES | _FORESTS:
        members = classifier.estimators_ if name in _FORESTS else [classifier]
        trees = [member.tree_ for member in members]
        if all(map(ForestHead.reads, trees)):
            return ForestHead(trees, classifier.n_features_in_)
    return None


def _agrees_on_own_words(
    structure: BagOfWords, predict: Callable[[list[str]], Predictions]
) -> bool:
    """Whether both paths give the same answers for a text made of the model's own words."""
    terms = [term for term in structure.vectoriser.vocabulary if term.replace(" ", "").isalpha()]
    terms = [term for term in terms[:400] if term.isascii()][:40]
    try:
        text = Text(" ".join(terms + terms[:5]))
    except InputError:
        text = Text(" ".join([*list(structure.vectoriser.vocabulary)[:40], "word"]))
    masker = TextMasker(text, by_word=False, filler=structure.vectoriser.mask_token)
    fast_path = structure.fast_path(masker)
    return fast_path is not None and agrees(fast_path, predict, masker, 32)


def agrees(
    fast_path: FastPath, predict: Callable[[list[str]], Predictions], masker: Masker, n: int
) -> bool:
    """Whether the fast path gives the model's own answers for a text and `n - 1` samples of it."""
    masks = np.vstack([masker.original, bernoulli_masks(0, "check", n - 1, masker.size)])
    return predict(masker.render(masks)).matches(fast_path(masks))
