"""Exact values that were worked out by brute force, apart from this code.

Each model is tried as a function, which theory must enumerate, and in a form that it can read.
"""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import explainers as ex
from explainers.api.problems import make_problem
from explainers.api.proposals import try_anchor
from explainers.core.bounds import kl_bound, kl_bounds
from explainers.experiments.papers.fred import by_position
from explainers.theory.anchors import gaussian
from explainers.theory.anchors.linear import exact_precision
from explainers.theory.lime.solving import constants
from tests.toys import linear_pipeline, on_words, weights

CASES = json.loads((Path(__file__).parent / "reference" / "text_theory.json").read_text())["cases"]
TESTED = set()
forms = pytest.mark.parametrize("form", ["function", "readable"])


def cases(kind):
    TESTED.add(kind)
    chosen = [case for case in CASES if case["kind"] == kind]
    rows = [
        pytest.param(c["inputs"], c["expected"], c["abs_tolerance"], id=c["id"]) for c in chosen
    ]
    return pytest.mark.parametrize(("given", "known", "tolerance"), rows)


def output_of(spec, words):
    if spec["type"] == "all_present":
        return set(spec["words"]) <= set(words)
    if spec["type"] == "any_group_present":
        return any(set(group) <= set(words) for group in spec["groups"])
    if spec["type"] == "presence_tree":
        node = spec["root"]
        while isinstance(node, dict):
            node = node["present" if node["word"] in words else "absent"]
        return node
    phi = np.array([words.count(word) * idf for word, idf in spec["idf"].items()], dtype=float)
    if spec["norm"] == "l2" and phi.any():
        phi /= np.linalg.norm(phi)
    score = spec["intercept"] + phi @ [spec["coef"][word] for word in spec["idf"]]
    return {"identity": score, "logistic": 1 / (1 + np.exp(-score)), "step": score > 0}[
        spec["link"]
    ]


def paths_to_one(node, path=()):
    if not isinstance(node, dict):
        return [path] * node
    word = node["word"]
    return paths_to_one(node["present"], (*path, word)) + paths_to_one(
        node["absent"], (*path, f"not {word}")
    )


def model_of(spec, form):
    if form == "function":
        return on_words(lambda words: output_of(spec, words))
    if spec["type"] == "linear_tfidf":
        norm = None if spec["norm"] == "none" else spec["norm"]
        return linear_pipeline(spec["coef"], spec["intercept"], spec["idf"], norm)
    if spec["type"] == "presence_tree":
        return " or ".join(" and ".join(path) for path in paths_to_one(spec["root"]))
    groups = spec.get("groups") or [spec["words"]]
    return " or ".join(" and ".join(f'"{word}"' for word in group) for group in groups)


def scale_of(spec):
    return "score" if spec.get("link") == "identity" else "probability"


def counts(explanation, parts):
    return dict(Counter(explanation.parts[part].label for part in parts))


@cases("lime_constants")
def test_lime_constants(given, known, tolerance):
    found = constants(given["d"], float(given["bandwidth"]))
    for name, value in known.items():
        assert getattr(found, name) == approx(value, abs=tolerance)


@forms
@cases("lime_limit")
def test_lime_limit(given, known, tolerance, form):
    spec = given["model"]
    settings = {"bandwidth": given["bandwidth"], "scale": scale_of(spec)}
    found = ex.expected(model_of(spec, form), given["document"], "lime", target=1, **settings)
    assert weights(found) == approx(known["coefficients"], abs=tolerance)
    assert found.attribution.intercept == approx(known["intercept"], abs=tolerance)
    assert found.provenance.kind == "exact"


@cases("anchor_precision")
def test_anchor_precision(given, known, tolerance):
    spec, tokens = given["model"], given["document"].split()
    problem = make_problem(model_of(spec, "function"), given["document"])
    each = np.array([spec["coef"][token] * spec["idf"][token] for token in tokens])
    for index, anchor in enumerate(given["anchors"]):
        rule = try_anchor(problem, " ".join(Counter(anchor).elements()), {}).rule
        held = list(rule.parts)
        from_weights = exact_precision(np.delete(each, held), spec["intercept"] + each[held].sum())
        assert rule.precision == from_weights == approx(known["precision"][index], abs=tolerance)
        words = problem.masker.text.word_of
        figures = gaussian.figures(each, words, spec["intercept"], held, keep=0.5)
        for name in ("L", "gaussian_precision"):
            assert getattr(figures, name) == approx(known[name][index], abs=tolerance)


@forms
@cases("anchor_exhaustive")
def test_exhaustive_anchor(given, known, tolerance, form):
    question = model_of(given["model"], form), given["document"], "anchors"
    threshold, evaluation = 1 - given["epsilon"], given["evaluation"]
    if (evaluation, form) == ("gaussian", "function"):
        with pytest.raises(ex.NoTheory, match="linear"):
            ex.expected(*question, evaluation=evaluation)
        return
    answers = [ex.expected(*question, threshold=threshold, evaluation=evaluation)]
    if evaluation == "exact":
        answers.append(ex.explain(*question, threshold=threshold))
    for found in answers:
        assert counts(found, found.rule.parts) in known["optimal_anchors"]
        assert found.rule.precision == approx(known["value"], abs=tolerance)


@cases("kl_bounds")
def test_kl_bounds(given, known, tolerance):
    rate, level = given["mean"], given["beta"] / given["n"]
    for found in (kl_bound(rate, level, [-1, 1]), kl_bounds(rate, level)):
        assert found == approx([known["lower"], known["upper"]], abs=tolerance)


@forms
@pytest.mark.parametrize("ask", [ex.expected, ex.explain])
@pytest.mark.parametrize("baseline", ["sample_mean", "original"])
@cases("fred_exact")
def test_fred(given, known, tolerance, baseline, ask, form):
    settings = {name: given[name] for name in ("perturb_probability", "epsilon", "max_size")}
    spec, answer = given["model"], known[f"baseline_{baseline}"]
    found = ask(
        model_of(spec, form),
        given["document"],
        "fred",
        baseline=baseline,
        scale=scale_of(spec),
        **settings,
    )
    assert found.prediction == approx(known["prediction"], abs=tolerance)
    assert found.details["sample_mean"] == approx(known["sample_mean"], abs=tolerance)
    assert found.attribution.values == approx(answer["token_drops"], abs=tolerance)
    assert found.removal.drop == approx(answer["drop"], abs=tolerance)
    assert found.removal.met
    assert counts(found, found.removal.parts) in answer["optimal_subsets"]


@forms
@cases("metrics")
def test_faithfulness_by_position_as_freds_benchmark_scores_it(given, known, tolerance, form):
    problem = make_problem(model_of(given["model"], form), given["document"])
    found = by_position(problem, given["explanation_positions"], given["token_scores"])
    assert vars(found) == approx(known, abs=tolerance)


@forms
@cases("metrics")
def test_faithfulness_by_word_as_the_product_scores_it(given, known, tolerance, form):
    spec, tokens = given["model"], given["document"].split()
    model = model_of(spec, form)
    comparison = ex.compare(model, given["document"], "shap")
    found = ex.score(model, comparison, size=2, runs=0).faithfulness["shap"]

    def without(words):
        return output_of(spec, [token for token in tokens if token not in words])

    # By count × idf × coefficient. The other four words speak against the class.
    order = ["tasty", "friendly", "cheap", "noodles", "tea", "cook"]
    curve = [without(order[:n]) for n in range(len(set(tokens)) + 1)]
    by_brute_force = {
        "comprehensiveness": curve[0] - curve[2],
        "sufficiency": curve[0] - without(set(tokens) - set(order[:2])),
        "proportion": 3 / 11,
        "auc_morf": np.trapezoid(curve) / curve[0] / (len(curve) - 1),
    }
    assert vars(found) == approx(by_brute_force, abs=tolerance)


def test_every_kind_of_case_is_tested():
    assert {case["kind"] for case in CASES} == TESTED
