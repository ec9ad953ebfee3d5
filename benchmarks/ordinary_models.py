"""Twelve models of the kinds that people train, none of them from the catalogue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

import explainers as ex

_TRAINING_ROWS, _TRAINING_REVIEWS = 16_000, 3000


@dataclass(frozen=True)
class Trained:
    name: str
    model: Any
    instances: list[Any]
    data: Any = None


def _encoded(classifier: Any) -> Any:
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encoder, classifier)


_TREES = {"n_estimators": 100, "max_depth": 6, "random_state": 0}
_ON_TABLES: dict[str, Callable[[], Any]] = {
    "Logistic": lambda: _encoded(LogisticRegression(max_iter=500)),
    "Forest": lambda: _encoded(RandomForestClassifier(**_TREES)),
    "Histogram boosting": lambda: HistGradientBoostingClassifier(max_depth=6, random_state=0),
    "XGBoost": lambda: XGBClassifier(n_estimators=100, max_depth=6, enable_categorical=True),
    "LightGBM": lambda: LGBMClassifier(n_estimators=100, max_depth=6, verbose=-1),
    "MLP": lambda: _encoded(MLPClassifier((32,), early_stopping=True, random_state=0)),
}
_ON_TEXTS: dict[str, Callable[[], Any]] = {
    "TF-IDF, logistic": lambda: make_pipeline(TfidfVectorizer(), LogisticRegression()),
    "TF-IDF, linear SVM": lambda: make_pipeline(TfidfVectorizer(), LinearSVC(random_state=0)),
    "Counts, naive Bayes": lambda: make_pipeline(CountVectorizer(), MultinomialNB()),
    "Bigrams, logistic": lambda: make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(C=10)
    ),
    "TF-IDF, forest": lambda: make_pipeline(
        TfidfVectorizer(min_df=3), RandomForestClassifier(random_state=0)
    ),
}


def on_tables(n_instances: int) -> Iterator[Trained]:
    """On Adult, with its text columns as categories."""
    adult = ex.load_dataset("adult")
    rows = adult.train.instances[:_TRAINING_ROWS]
    categories = {name: "category" for name in rows if rows[name].dtype.kind not in "iuf"}
    rows = rows.astype(categories)
    labels = LabelEncoder().fit_transform(adult.train.labels[:_TRAINING_ROWS])
    instances = [adult.test.instances.iloc[index] for index in range(n_instances)]
    for name, build in _ON_TABLES.items():
        yield Trained(name, build().fit(rows, labels), instances, rows)


def on_texts(n_instances: int) -> Iterator[Trained]:
    """On film reviews. Sentences from Rotten Tomatoes alternate with whole reviews from IMDB."""
    short, long = (ex.load_dataset(name) for name in ("rotten-tomatoes", "imdb"))
    texts = [text for each in (short, long) for text in each.train.instances[:_TRAINING_REVIEWS]]
    labels = [label for each in (short, long) for label in each.train.labels[:_TRAINING_REVIEWS]]
    pairs = zip(short.test.instances, long.test.instances, strict=False)
    instances = [text for pair in pairs for text in pair][:n_instances]
    for name, build in _ON_TEXTS.items():
        yield Trained(name, build().fit(texts, labels), instances)
    hidden = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    yield Trained("A plain function", hidden.fit(texts, labels).predict_proba, instances)
