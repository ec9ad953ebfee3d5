"""Hugging Face models give what their own pipelines give. Most are tiny, with random weights."""

import json

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import constants, errors
from PIL import Image
from skimage import data

import explainers as ex
from explainers.models import hub
from explainers.models.catalogue import as_model
from explainers.models.neural.resnet import ResNet
from tests import tiny_networks

WORDS = "[UNK] [PAD] [CLS] [SEP] [MASK] good bad soup this example is food sport .".split()
SIZES = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "pad_token_id": 1}


def tiny(architecture="Bert", task="text-classification", tokens=None, pipeline=None, **options):
    torch.manual_seed(0)
    sizes = SIZES
    if architecture == "XLNet":
        sizes = {"d_model": 8, "n_layer": 1, "n_head": 1, "d_inner": 8, "pad_token_id": 1}
    config = getattr(transformers, f"{architecture}Config")(
        vocab_size=len(WORDS), initializer_range=1.0, **sizes, **options
    )
    network = getattr(transformers, f"{architecture}ForSequenceClassification")(config).eval()
    vocabulary = {word: index for index, word in enumerate(WORDS)}
    tokeniser = transformers.BertTokenizer(vocab=vocabulary, **tokens or {})
    return transformers.pipeline(task, model=network, tokenizer=tokeniser, **pipeline or {})


@pytest.mark.parametrize("function", ["sigmoid", "softmax", "none"])
def test_a_pipelines_own_link_is_used(function):
    pipe = tiny(num_labels=3, pipeline={"function_to_apply": function})
    right = pipe("good soup")[0]
    found = ex.explain(pipe, "good soup", "shap", target=right["label"])
    assert found.prediction == pytest.approx(right["score"], abs=1e-5)


@pytest.mark.parametrize("problem_type", [None, "regression"])
def test_a_head_with_one_logit_gives_its_pipelines_output(problem_type):
    pipe = tiny(num_labels=1, problem_type=problem_type)
    found = ex.explain(pipe, "good soup", "shap", target=None if problem_type else "LABEL_0")
    assert found.prediction == pytest.approx(pipe("good soup")[0]["score"], abs=1e-5)
    assert ("tolerance" in found.provenance.settings) == bool(problem_type)


def test_roberta_has_two_positions_fewer_than_it_declares():
    model = as_model(tiny("Roberta", max_position_embeddings=18))
    assert "limit: 16 of its 42 tokens" in model.notes_on("good " * 40)[0]
    assert np.isfinite(model.predict(["good " * 40]).probabilities).all()


def test_xlnet_has_no_limit_and_scores_a_text_alike_in_any_batch():
    pipe = tiny("XLNet", tokens={"padding_side": "left"})
    model, texts = as_model(pipe), ["good soup", "this soup is bad"]
    alone = [
        next(each["score"] for each in pipe(t, top_k=None) if each["label"] == "LABEL_1")
        for t in texts
    ]
    assert model.predict(texts).probabilities[1] == pytest.approx(alone, abs=1e-4)
    assert not model.notes_on("good " * 40)


def test_resnet_50_sees_the_image_as_its_own_processor_cuts_it(pretrained):
    cat = Image.fromarray(data.chelsea())
    pipe = transformers.pipeline("image-classification", model="microsoft/resnet-50")
    right = pipe(cat)[0]["score"]
    for model in (pipe, ResNet("resnet50")):
        found = ex.explain(model, cat, "shap", segments=1)
        assert found.prediction == pytest.approx(right, abs=0.01)


def failing(monkeypatch, error):
    def download(*args, **options):
        raise error

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)


def answer(kind, status):
    error = kind.__new__(kind)
    error.response = type("Response", (), {"status_code": status})
    return error


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (answer(errors.GatedRepoError, 403), "is gated"),
        (answer(errors.HfHubHTTPError, 429), "limiting requests"),
        (OSError(), "Check the name and the connection"),
    ],
    ids=["gated", "rate limit", "offline"],
)
def test_a_refusal_by_the_hub_gets_its_own_advice(error, advice, monkeypatch):
    failing(monkeypatch, error)
    with pytest.raises(ex.ExplainError, match=advice):
        hub.snapshot("owner/absent")


def test_a_cached_model_with_only_a_vocabulary_and_merges_loads_offline(tmp_path, monkeypatch):
    repository = tmp_path / "models--owner--old"
    folder = repository / "snapshots" / ("0" * 40)
    tiny("Roberta").model.save_pretrained(folder)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(folder.name)
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "g", "o", "d", "go"]
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\ng o\n")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert ex.explain("hf:owner/old", "good", "shap").attribution


def test_every_file_that_a_tokeniser_needs_is_fetched():
    from fnmatch import fnmatch

    names = transformers.BertweetTokenizer.vocab_files_names.values()
    assert all(any(fnmatch(name, each) for each in hub.CONFIGURATION) for name in names)


def test_no_result_becomes_float64_before_it_has_left_the_gpu(tmp_path, monkeypatch):
    """Apple's GPU has no float64. Here every tensor counts as on it until `cpu` is called."""
    to_cpu, to_double, arrived = torch.Tensor.cpu, torch.Tensor.double, []

    def double(tensor):
        assert tensor.data_ptr() in [each.data_ptr() for each in arrived]
        return to_double(tensor)

    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: arrived.append(self) or to_cpu(self))
    monkeypatch.setattr(torch.Tensor, "double", double)
    methods = ["shap", "integrated_gradients", "gradient_x_input"]
    assert not ex.compare(tiny_networks.classifier(), tiny_networks.TEXT, methods).failures
    tiny_networks.save_language_model(tmp_path)
    (found,) = ex.prompted(str(tmp_path), "{text}", ["yes", "no"])(["a story"])
    assert sum(found) == pytest.approx(1)


@pytest.mark.parametrize("has_gpu", [False, True])
def test_a_network_loads_with_the_accelerator_functions_of_torch_2_6(
    tmp_path, monkeypatch, has_gpu
):
    """There, `current_accelerator` takes no argument, and raises if there is none."""
    asked = []
    tiny_networks.classifier().save_pretrained(tmp_path)
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: has_gpu)
    monkeypatch.setattr(
        torch.accelerator, "current_accelerator", lambda: asked.append(1) or torch.device("cpu")
    )
    as_model(f"hf:{tmp_path}")
    assert bool(asked) == has_gpu
