"""Games whose Shapley values are known exactly, each with its model as a plain function."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import explainers as ex
from explainers.maskers.text import Text

_ALL = {"max_calls": 1 << 22}
_RAW = partial(TfidfVectorizer, norm=None)


@dataclass(frozen=True)
class Case:
    """`model` gives the exact values, and `function` is all that the estimators may see."""

    title: str
    model: Any
    function: Callable[[Any], Any]
    instances: list[Any]
    budgets: tuple[int, ...]
    is_tuned_on: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    def exact(self, instance: Any) -> tuple[float, ...]:
        found = ex.expected(self.model, instance, "shap", target=1, **self.settings, **_ALL)
        assert found.attribution
        return found.attribution.values


def _cut(texts: list[str], n_words: int, n: int) -> list[str]:
    """The openings, with so many distinct words, of the first texts that have as many."""
    words = (Text(text).words for text in texts)
    long = ((text, each) for text, each in zip(texts, words, strict=True) if len(each) > n_words)
    return [
        text[: each[n_words].spans[0][0]] for (text, each), _ in zip(long, range(n), strict=False)
    ]


def on_texts(n: int) -> Iterator[Case]:
    forest = partial(RandomForestClassifier, random_state=0)
    tuned: list[Any] = [
        (
            "Logistic, raw TF-IDF",
            _RAW(),
            LogisticRegression(C=0.1, max_iter=300),
            {22: (512, 2048)},
        ),
        ("Forest of 30", _RAW(), forest(30), {22: (512, 2048), 60: (2048,)}),
        ("Forest of 10, depth 6", _RAW(), forest(10, max_depth=6), {60: (2048,)}),
    ]
    others: list[Any] = [
        (
            "Bigrams, logistic",
            TfidfVectorizer(ngram_range=(1, 2)),
            LogisticRegression(C=10),
            {18: (512, 2048)},
        ),
        ("Naive Bayes", CountVectorizer(), MultinomialNB(), {20: (512, 2048)}),
        (
            "Boosting",
            CountVectorizer(min_df=5),
            GradientBoostingClassifier(random_state=0),
            {18: (512,)},
        ),
        ("Forest on TF-IDF", TfidfVectorizer(min_df=3), forest(50), {16: (512, 2048)}),
    ]
    for name, models in (("yelp", tuned), ("imdb", others)):
        data = ex.load_dataset(name)
        texts, labels = data.train.instances[:2000], data.train.labels[:2000]
        numbers = [data.classes.index(label) for label in labels]
        for title, vectoriser, classifier, sizes in models:
            model = make_pipeline(vectoriser, classifier).fit(texts, numbers)
            for size, budgets in sizes.items():
                cut = _cut(list(data.test.instances), size, n)
                yield Case(
                    f"{title}, {size} words",
                    model,
                    model.predict_proba,
                    cut,
                    budgets,
                    models is tuned,
                )


def on_a_table(n: int) -> Case:
    data = ex.load_dataset("breast-cancer")
    rows, labels = data.train.instances.iloc[:, :14], data.train.labels
    network = MLPClassifier((32,), max_iter=500, random_state=0)
    model = make_pipeline(StandardScaler(), network).fit(
        rows, list(map(data.classes.index, labels))
    )
    instances = [data.test.instances.iloc[[at], :14] for at in range(n)]
    settings = {"data": rows[:10]}
    return Case(
        "MLP, 14 columns, 10 rows", model, model.predict_proba, instances, (5000,), False, settings
    )


def on_a_picture(n: int) -> Case:
    model = ex.load_model("shapes", "honest")
    function, pictures = model.pipeline.predict_proba, list(model.dataset.test.instances[:n])
    return Case(
        "Shapes, 16 squares", function, function, pictures, (512,), False, {"segments": "grid:16"}
    )
