"""The experiments on Anchors (Lopardo, Precioso and Garreau 2023; Lopardo and Garreau 2022)."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from explainers.api import runner
from explainers.api.problems import make_problem
from explainers.core.arrays import Floats
from explainers.core.diagnostics import RuleDiagnostics
from explainers.core.errors import ModelError
from explainers.core.prose import count, percent
from explainers.data.catalogue import DATASETS
from explainers.experiments.papers import protocol
from explainers.experiments.papers.protocol import RunOptions, jaccard, mean_and_spread
from explainers.experiments.sweeps import anchor_tally, anchor_words, reporting, weights_of
from explainers.figures.report import Section

_SEARCHES = ("published", "certified")
_BANDS = {"All": 1.1, "Under 0.85": 0.85, "Under 0.75": 0.75}
_PUBLISHED_JACCARD = {
    "restaurants": ("0.69 ± 0.2", "0.78 ± 0.2", "0.82 ± 0.1"),
    "yelp": ("0.35 ± 0.2", "0.74 ± 0.2", "0.80 ± 0.2"),
    "imdb": ("0.32 ± 0.2", "0.45 ± 0.2", "0.59 ± 0.1"),
}
_SAMPLERS = {
    "mask": "The mask",
    "mlm": "Language model, left to right",
    "mlm-one-pass": "Language model, one pass",
}
# Filling from left to right costs the square of a text's length.
_MLM_DOCUMENTS, _MLM_WORDS, _MLM_SAMPLES = 10, 7, 200
_PUBLISHED_BREAKPOINT = {3: "not run", 4: "28", 5: "91"}


@dataclass(frozen=True)
class _Agreement:
    """One document's mean similarities. The default search has none if its anchor is empty."""

    published: float
    spread_over_runs: float
    certified: float | None
    needs_no_word: bool
    runs_cut_short: int


def jaccard_table(plan: RunOptions) -> Section:
    runs = plan.runs or 10
    datasets, findings = protocol.available(_PUBLISHED_JACCARD)
    rows = []
    for dataset in datasets:
        pipeline = protocol.logistic(dataset, norm=None)
        confidence = protocol.positives(pipeline, dataset)
        bands = [
            [text for text, p in confidence.items() if p < limit][: plan.documents]
            for limit in _BANDS.values()
        ]
        texts = list(dict.fromkeys(text for band in bands for text in band))
        found = plan.map(partial(_agreement, runs=runs), pipeline, texts)
        cells = [[found[texts.index(text)] for text in band] for band in bands]
        title = DATASETS[dataset.name].title
        rows += [
            [title, "The paper", *_PUBLISHED_JACCARD[dataset.name]],
            ["", "Ours, published search", *(_cell([a.published for a in c]) for c in cells)],
            ["", "Ours, default search", *(_cell([a.certified for a in c]) for c in cells)],
        ]
        accuracy = pipeline.score(list(dataset.test.instances), list(dataset.test.labels))
        findings.append(_diagnosis(title, accuracy, cells[0], sum(a.runs_cut_short for a in found)))
    return Section(
        "Anchors follow coefficient times IDF",
        "Logistic regression on raw TF-IDF. For test documents predicted positive, the Jaccard "
        "similarity between an anchor and as many top-ranked words, by predicted probability: mean "
        f"and standard deviation over documents (their number in brackets), {runs} runs each. "
        "Empty anchors, which only the default search returns, are left out.",
        ["Data", "Source", *_BANDS],
        rows,
        findings,
    )


def jaccard_under_a_language_model(plan: RunOptions) -> Section:
    runs = plan.runs or 1
    datasets, findings = protocol.available(["restaurants"])
    rows = []
    for dataset in datasets:
        pipeline = protocol.logistic(dataset, norm=None)
        short = [t for t in protocol.positives(pipeline, dataset) if len(t.split()) <= _MLM_WORDS]
        texts = short[: min(plan.documents, _MLM_DOCUMENTS)]
        for sampler, title in reporting(list(_SAMPLERS.items()), plan.progress):
            try:
                found = [_under(sampler, pipeline, text, s) for text in texts for s in range(runs)]
            except ModelError as error:
                findings.append(f"{title} was left out. {error}")
                continue
            similarities, lengths = zip(*found, strict=True)
            rows.append([title, _cell(list(similarities)), f"{np.mean(lengths):.1f}"])
    return Section(
        "Anchors when a language model replaces the words",
        f"A small Jaccard experiment: up to {_MLM_DOCUMENTS} positive Restaurants sentences "
        f"of at most {_MLM_WORDS} words, {count(runs, 'run')} each, by our default search with "
        f"{_MLM_SAMPLES} samples per certificate. "
        "The language model is cased DistilBERT. Empty anchors are left out of the "
        "similarity, whose number of runs is in brackets. No theory covers this replacement.",
        ["Replacement", "Jaccard similarity", "Words in the anchor"],
        rows,
        findings,
    )


def _under(sampler: str, pipeline: Any, text: str, seed: int) -> tuple[float | None, int]:
    problem = make_problem(pipeline, text)
    given = {"sampler": sampler, "n_samples": _MLM_SAMPLES}
    words = anchor_words(runner.explain(problem, "anchors", given, seed))
    best = _ranked(pipeline, problem.masker.text.tokens)[: len(words)]
    return jaccard(words, best) if words else None, len(words)


def _ranked(pipeline: Any, tokens: list[str]) -> list[str]:
    return [tokens[i] for i in np.argsort(-_terms(pipeline, tokens), kind="stable")]


def breakpoint_counts(plan: RunOptions) -> Section:
    runs = plan.runs or 100
    rows = []
    for copies, published in reporting(list(_PUBLISHED_BREAKPOINT.items()), plan.progress):
        problem = make_problem("very and good", f"the tea is {'very ' * copies}good")
        tallies = [anchor_tally(problem, {"search": search}, runs) for search in _SEARCHES]
        exact = runner.expected(problem, "anchors", {})
        rows.append(
            [
                str(copies),
                percent(1 - 0.5**copies),
                ", ".join(anchor_words(exact)),
                published,
                *(f"{100 * tally['good',] / runs:.0f}" for tally in tallies),
            ]
        )
    return Section(
        "A required word vanishes from the anchor",
        "The model needs both “very” and “good”. With enough copies, “very” is almost never lost, "
        f"so “good” alone passes. The percentage of {runs} runs that return “good” alone.",
        [
            "Copies",
            "Precision of “good”",
            "Exact anchor",
            "The paper",
            "Ours, published",
            "Ours, default",
        ],
        rows,
        ["The published search blurs the breakpoint, because it certifies only about 0.90."],
    )


def l_index(plan: RunOptions) -> Section:
    datasets, findings = protocol.available(("restaurants", "yelp"))
    rows = []
    for dataset in datasets:
        pipeline = protocol.logistic(dataset, norm="l2")
        texts = list(protocol.positives(pipeline, dataset))[: plan.documents]
        found = plan.map(_l_indices, pipeline, texts)
        rows.append(
            [DATASETS[dataset.name].title, *map(_cell, map(list, zip(*found, strict=True)))]
        )
    return Section(
        "The l-index: LIME and Anchors against the largest terms",
        "Logistic regression on normalised TF-IDF. With N the number of distinct words in a "
        "document's anchor, the Jaccard similarity to the N words with the largest coefficient "
        "times TF-IDF. LIME gets the N of the published search.",
        ["Data", "LIME", "Anchors, published search", "Anchors, default search"],
        rows,
        [*findings, "We could not confirm the published values, so only ours are shown."],
    )


def _agreement(pipeline: Any, text: str, runs: int) -> _Agreement:
    problem = make_problem(pipeline, text)
    ranked = _ranked(pipeline, problem.masker.text.tokens)
    published, certified = (
        [runner.explain(problem, "anchors", {"search": search}, seed) for seed in range(runs)]
        for search in _SEARCHES
    )

    theirs, ours = (
        [jaccard(words, ranked[: len(words)]) for words in map(anchor_words, found) if words]
        for found in (published, certified)
    )
    return _Agreement(
        float(np.mean(theirs)),
        float(np.std(theirs)),
        float(np.mean(ours)) if ours else None,
        not anchor_words(runner.expected(problem, "anchors", {})),
        sum(RuleDiagnostics.of(found).ending == "out of budget" for found in published),
    )


def _l_indices(pipeline: Any, text: str) -> tuple[float, float, float | None]:
    problem = make_problem(pipeline, text)
    lime = runner.explain(problem, "lime", {})
    words = [part.label for part in lime.parts]
    copies = np.array([len(part.positions) for part in lime.parts])
    # The document's length scales all its terms alike, so it leaves their order alone.
    target = [words[i] for i in np.argsort(-_terms(pipeline, words) * copies, kind="stable")]
    by_lime = [words[i] for i in np.argsort(-weights_of(lime), kind="stable")]
    published, certified = (
        set(anchor_words(runner.explain(problem, "anchors", {"search": search})))
        for search in _SEARCHES
    )
    n = len(published)
    return (
        jaccard(by_lime[:n], target[:n]),
        jaccard(published, target[:n]),
        jaccard(certified, target[: len(certified)]) if certified else None,
    )


def _terms(pipeline: Any, words: list[str]) -> Floats:
    """Coefficient times IDF for one copy of each word."""
    vectoriser, classifier = pipeline[0], pipeline[-1]
    each = classifier.coef_[0] * vectoriser.idf_
    analyse, columns = vectoriser.build_analyzer(), vectoriser.vocabulary_
    return np.array([sum(each[columns[t]] for t in analyse(w) if t in columns) for w in words])


def _cell(values: list[float | None]) -> str:
    known = [value for value in values if value is not None]
    return f"{mean_and_spread(known)} ({len(known)})"


def _diagnosis(title: str, accuracy: float, documents: list[_Agreement], cut_short: int) -> str:
    idle, others = (
        [a.published for a in documents if a.needs_no_word == wanted] for wanted in (True, False)
    )
    stopped = f" {cut_short} runs were stopped at the search's sample limit." if cut_short else ""
    return (
        f"{title}: test accuracy is {percent(accuracy)}. The empty anchor is enough for "
        f"{len(idle)} of the {len(documents)} documents under All. There the published search "
        f"must still name a word, and scores {mean_and_spread(idle)}; on the others it scores "
        f"{mean_and_spread(others)}. Within one document, the standard deviation over runs is "
        f"{np.mean([a.spread_over_runs for a in documents]):.2f} on average.{stopped}"
    )
