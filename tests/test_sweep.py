"""A sample of `benchmarks/sweep.py`: what the catalogue offers works, and the rest says why not."""

import random
from functools import partial

import pandas as pd
import pytest

import explainers as ex
from benchmarks.sweep import sweep
from explainers.data.catalogue import DATASETS
from explainers.methods import methods_for, titles
from explainers.models.catalogue import MODELS

approx = partial(pytest.approx, abs=1e-6)

# These install with Sidelight, and train in a moment. Other tests have L2X and the networks.
QUICK = {
    "rotten-tomatoes": ["logistic", "logistic-l2", "perceptron", "tree"],
    **dict.fromkeys(["abalone", "penguins", "hearts", "breast-cancer", "wine"], MODELS["table"]),
    "shapes": ["watermark", "honest"],
}
DICE = random.Random(0)
SAMPLE = [(dataset, DICE.choice(list(models))) for dataset, models in QUICK.items()]


def check_values(model, comparisons):
    """Against the model's own outputs, and against each method's reference."""
    instance = model.dataset.instance(DATASETS[model.dataset.name].example)
    (outputs,) = model(instance if model.dataset.kind == "table" else [instance])
    predicted = model.classes[outputs.argmax()]
    found = {name: each for c in comparisons for name, each in c.explanations.items()}
    verdicts = {name: each for c in comparisons for name, each in c.verdicts.items()}
    for name, each in found.items():
        assert (each.target, each.prediction) == (predicted, approx(outputs.max())), name
        assert verdicts[name].status != "differs", verdicts[name].sentence
    shapley = found["shap"].attribution
    assert shapley.intercept + sum(shapley.values) == approx(outputs.max())
    assert any(shapley.values)
    if model.dataset.kind == "table":
        changed = found["counterfactual"].counterfactuals
        rows = pd.DataFrame([each.instance for each in changed])
        labels = [model.classes[at] for at in model(rows).argmax(axis=1)]
        assert labels == [each.label for each in changed]
        assert predicted not in labels


@pytest.mark.parametrize(("dataset", "model"), SAMPLE)
@pytest.mark.slow
def test_each_method_answers_or_is_not_for_this_kind_of_input(dataset, model):
    methods = [name for name in titles() if name != "l2x"]
    results = list(sweep(dataset, model, methods))
    assert [result.method for result in results] == methods
    for result in results:
        if result.method in methods_for(DATASETS[dataset].kind):
            assert result.status in ("with theory", "with an estimate"), result.reason
        elif result.method == "counterfactual" and DATASETS[dataset].kind == "table":
            assert result.status == "with theory", result.reason
        else:
            assert result.status == "refused"
            assert "not apply to" in result.reason or "need a torch module" in result.reason
    check_values(ex.load_model(dataset, model), [r.comparison for r in results if r.comparison])


@pytest.mark.parametrize(
    ("dataset", "model"),
    [("wine", "distilbert"), ("shapes", "resnet18"), ("photos", "logistic"), ("hearts", "honest")],
)
def test_a_model_for_other_data_says_so(dataset, model):
    (result,) = sweep(dataset, model, ["lime"])
    assert result.status == "refused"
    assert result.reason.startswith(f"The model {model} does not apply to {dataset}. Choose from")


def test_the_sweep_tells_a_crash_from_a_refusal(monkeypatch):
    monkeypatch.setattr("explainers.compare", lambda *args, **options: {}["missing"])
    (result,) = sweep("wine", "logistic", ["lime"])
    assert result.status == "crashed"
    assert "KeyError" in result.reason
