"""Small models whose answers are known, and brute force written apart from the library."""

import itertools
import math
import re

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import explainers as ex

METHODS = ("lime", "anchors", "fred", "maire", "shap")
WORDS = (
    "good great fine lovely superb bad dull awful rude slow food staff soup tea room the a it "
    "it's was not very and don't café we we've"
).split()


def corpus(n=150, n_classes=2):
    """Generated texts, labelled by a noisy count of their first ten words."""
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, random.integers(3, 14))) for _ in range(n)]
    leaning = [
        sum((w in WORDS[:5]) - (w in WORDS[5:10]) for w in text.split()) + random.normal(0, 0.7)
        for text in texts
    ]
    cuts = np.quantile(leaning, np.linspace(0, 1, n_classes + 1)[1:-1])
    return texts, np.digitize(leaning, cuts)


def fitted(*steps, n_classes=2):
    return make_pipeline(*steps).fit(*corpus(n_classes=n_classes))


def linear_pipeline(coef, intercept, idf=None, norm=None):
    """A real scikit-learn pipeline with exactly these weights."""
    words = list(coef)
    vectoriser = TfidfVectorizer(vocabulary=words, norm=norm).fit([" ".join(words)])
    vectoriser.idf_ = np.array([(idf or {}).get(word, 1.0) for word in words], dtype=float)
    classifier = LogisticRegression()
    classifier.classes_ = np.array([0, 1])
    classifier.coef_ = np.array([[coef[word] for word in words]], dtype=float)
    classifier.intercept_ = np.array([intercept], dtype=float)
    return make_pipeline(vectoriser, classifier)


def random_linear(seed, n_words, n_tokens, norm=None, spread=1.0):
    """A linear pipeline, a text that holds all its words, and each token's weight."""
    random = np.random.default_rng(seed)
    words = [f"w{i}" for i in range(n_words)]
    coef = dict(zip(words, random.normal(0, spread, n_words), strict=True))
    idf = dict(zip(words, random.uniform(1, 3, n_words), strict=True))
    tokens = [*words, *random.choice(words, n_tokens - n_words)]
    weights = np.array([coef[token] * idf[token] for token in tokens])
    return linear_pipeline(coef, random.normal(), idf, norm), " ".join(tokens), weights


def on_words(function):
    """A model from a function of one text's lower-case words."""
    return lambda texts: np.array([float(function(re.findall(r"\w+", t.lower()))) for t in texts])


class Recording:
    """A model that remembers every text it was given, apart from the check that it repeats itself.

    That check is a batch, and then the same batch backwards.
    """

    def __init__(self, function):
        self.function, self.texts, self._last = function, [], []

    def __call__(self, texts):
        if len(texts) > 1 and texts == self._last[::-1]:
            del self.texts[-len(texts) :]
        else:
            self.texts += texts
        self._last = texts
        return self.function(texts)


def weights(explanation):
    labels = (part.label for part in explanation.parts)
    return dict(zip(labels, explanation.attribution.values, strict=True))


def run_all(model, text, **arguments):
    return [ex.explain(model, text, method, **arguments) for method in METHODS]


def brute_lime(output, text, bandwidth):
    """Weighted least squares over every text with a word deleted: the intercept, then weights."""
    tokens = text.split()
    words = list(dict.fromkeys(tokens))
    d = len(words)
    rows = np.array(list(itertools.product([0, 1], repeat=d))[:-1])
    texts = [" ".join(t for t in tokens if row[words.index(t)]) for row in rows]
    kept = rows.sum(axis=1)
    kernel = np.exp(-((1 - np.sqrt(kept / d)) ** 2) / (2 * bandwidth**2))
    roots = np.sqrt(kernel / [math.comb(d, k) for k in kept])
    design = np.column_stack([np.ones(len(rows)), rows])
    return np.linalg.lstsq(design * roots[:, None], output(texts) * roots)[0]


def brute_maskings(output, text):
    """Every masking of the tokens, and the output for each."""
    tokens = text.split()
    rows = np.array(list(itertools.product([False, True], repeat=len(tokens))))
    return rows, output([" ".join(np.where(row, tokens, "zzz")) for row in rows])


def brute_anchor(predict, text, threshold):
    """The shortest passing length, its best precision, and the precision of any anchor."""
    rows, classes = brute_maskings(predict, text)

    def precision(anchor):
        return np.mean(classes[rows[:, list(anchor)].all(axis=1)] == classes[-1])

    for length in itertools.count():
        best = max(map(precision, itertools.combinations(range(rows.shape[1]), length)))
        if best >= threshold:
            return length, best, precision
    raise AssertionError


def brute_drops(output, text, p):
    """The mean output, and the drop of any subset."""
    rows, values = brute_maskings(output, text)
    chances = np.where(rows, 1 - p, p).prod(axis=1)

    def drop(subset):
        gone = ~rows[:, list(subset)].any(axis=1)
        return chances @ values - np.average(values[gone], weights=chances[gone])

    return chances @ values, drop


def holds_all_of(new, old):
    """Whether JSON content has all of an earlier one's, but for the numbers of formats."""
    if isinstance(old, dict):
        return all(
            key in new and holds_all_of(new[key], old[key]) for key in old.keys() - {"format"}
        )
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old
