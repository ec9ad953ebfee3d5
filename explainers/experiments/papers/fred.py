"""FRED's benchmark (Lopardo, Precioso and Garreau 2023), as its authors' code runs it.

We know of no published figure that we could confirm, so only ours are shown.
"""

import dataclasses
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.prose import count
from explainers.core.results import Explanation
from explainers.data.catalogue import DATASETS
from explainers.evaluation import faithfulness
from explainers.evaluation.agreement import jaccard
from explainers.evaluation.faithfulness import Faithfulness
from explainers.evaluation.knockouts import knockouts, part_index
from explainers.evaluation.rankings import Ranking
from explainers.experiments.papers import protocol
from explainers.experiments.papers.protocol import RunOptions, mean_and_spread
from explainers.figures.report import Section
from explainers.game.game import Game
from explainers.game.problem import Problem
from explainers.maskers.corpus import Corpus
from explainers.maskers.text import TextMasker
from explainers.maskers.tokens import word_spans
from explainers.models.catalogue import TrainedModel, load_model

_DATA = ("restaurants", "yelp", "tweets", "imdb")
_MODELS = ("logistic-l2", "tree", "forest")
_SETS_THE_SIZE = "FRED POS"
_EXPLAINERS: dict[str, tuple[str, dict[str, object]]] = {
    _SETS_THE_SIZE: ("fred", {"sampler": "pos"}),
    "FRED mask": ("fred", {}),
    "LIME": ("lime", {}),
    "SHAP": ("shap", {}),
    "Anchors": ("anchors", {}),
}
_COLUMNS = {
    "comprehensiveness": "Compr. ↑",
    "sufficiency": "Suff. ↓",
    "robustness": "Robust. ↑",
    "auc_morf": "AUC-MoRF ↓",
    "proportion": "Prop. ↓",
}
_LEAST_TOKENS = 4
_CORPUS_TEXTS = 100
_LIME_FEATURES = 10

_TIE = 1e-9

Figures = Mapping[str, Mapping[str, float | None]]


def benchmark(plan: RunOptions) -> Section:
    runs = plan.runs or 10
    datasets, findings = protocol.available(_DATA)
    rows, winners = [], []
    for dataset in datasets:
        for name in _MODELS:
            texts = shortest_positives(_loaded(dataset.name, name)[0], plan.documents)
            work = partial(_on_document, runs=runs)
            found = plan.map(work, (dataset.name, name), texts)
            if not found:
                continue
            headings = [DATASETS[dataset.name].title, name, count(len(texts), "text"), "", ""]
            for heading, title in zip(headings, _EXPLAINERS, strict=True):
                cells = (mean_and_spread(_known(found, title, column)) for column in _COLUMNS)
                milliseconds = 1000 * np.mean(_known(found, title, "seconds"))
                rows.append([heading, title, *cells, f"{milliseconds:,.0f}"])
            means = {t: np.mean(_known(found, t, "comprehensiveness")) for t in _EXPLAINERS}
            winners += [t for t, mean in means.items() if mean >= max(means.values()) - _TIE]
    wins = (f"{title} in {winners.count(title)}" for title in _EXPLAINERS if title in winners)
    findings.append(
        f"Of {count(len(rows) // len(_EXPLAINERS), 'pair')} of data and model, the highest mean "
        f"comprehensiveness is held or shared by: {'; '.join(wins)}."
    )
    return Section(
        "FRED's benchmark",
        f"The shortest test documents that are predicted positive and have {_LEAST_TOKENS} tokens "
        "or more: mean and standard deviation, with every method at our defaults. LIME, SHAP and "
        "Anchors are cut to the size of the subset that FRED finds with part-of-speech replacement "
        f"(POS). Robustness is over {count(runs, 'new run')}. These are our own figures: none of "
        "the paper's could be confirmed.",
        ["Setting", "Explainer", *_COLUMNS.values(), "ms"],
        rows,
        findings,
    )


def shortest_positives(model: TrainedModel, most: int) -> list[str]:
    positive = model.test_predictions.predicted == model.classes.index("positive")
    texts = (text for text, p in zip(model.dataset.test.instances, positive, strict=True) if p)
    lengths = {text: len(word_spans(text)) for text in texts}
    return sorted((t for t in lengths if lengths[t] >= _LEAST_TOKENS), key=lengths.__getitem__)[
        :most
    ]


def on_document(problem: Problem[TextMasker], runs: int) -> Figures:
    figures, size = {}, 0
    for title, (method, given) in _EXPLAINERS.items():
        others = [runner.explain(problem, method, given, seed) for seed in range(1, runs + 1)]
        # Timed last, so that no method pays for imports or for tagging the corpus.
        start = time.perf_counter()
        found = runner.explain(problem, method, given)
        seconds = time.perf_counter() - start
        if title == _SETS_THE_SIZE:
            size = len(_positions(found, 0))
        positions = _positions(found, size)
        measured = by_position(problem, positions, _position_scores(found))
        robustness = np.mean([jaccard(positions, _positions(other, size)) for other in others])
        figures[title] = vars(measured) | {"robustness": float(robustness), "seconds": seconds}
    return figures


def by_position(
    problem: Problem[TextMasker], positions: Sequence[int], scores: Sequence[float]
) -> Faithfulness:
    """The paper scores token positions, and draws the deletion curve along their `scores`."""
    tokens = part_index(problem.masker.positional)
    hidden, in_order = knockouts(Game(problem), tokens), np.arange(tokens.size)[None]
    chosen = Ranking(np.array(positions, dtype=np.intp))
    of_set, _ = faithfulness.measure(hidden, chosen, len(positions), in_order)
    of_order, _ = faithfulness.measure(hidden, Ranking.of_weights(np.array(scores)), 1, in_order)
    return dataclasses.replace(of_set, auc_morf=of_order.auc_morf)


def _on_document(names: tuple[str, str], text: str, runs: int) -> Figures:
    model, corpus = _loaded(*names)
    return on_document(make_problem(model, text, corpus), runs)


@lru_cache(maxsize=1)
def _loaded(dataset: str, name: str) -> tuple[TrainedModel, Corpus]:
    model = load_model(dataset, name)
    return model, Corpus(model.dataset.test.instances[:_CORPUS_TEXTS])


def _positions(found: Explanation, size: int) -> list[int]:
    if found.removal:
        return list(found.removal.parts)
    scores = _position_scores(found)
    return [i for i in np.argsort(np.negative(scores), kind="stable").tolist() if scores[i] >= 0][
        :size
    ]


def _position_scores(found: Explanation) -> list[float]:
    """A position that is not ranked gets a negative score. Copies of a word get the word's."""
    if found.rule:
        values = dict(zip(found.rule.parts, range(len(found.rule.parts), 0, -1), strict=True))
        return [values.get(position, -1.0) for position in range(len(found.parts))]
    assert found.attribution
    weights = np.array(found.attribution.values)
    if found.method == "lime":
        weights[np.argsort(-np.abs(weights), kind="stable")[_LIME_FEATURES:]] = -1
    pairs = zip(found.parts, weights.tolist(), strict=True)
    scores = {position: weight for part, weight in pairs for position in part.positions}
    return [scores[position] for position in sorted(scores)]


def _known(found: Sequence[Figures], title: str, column: str) -> list[float]:
    return [value for each in found if (value := each[title][column]) is not None]
