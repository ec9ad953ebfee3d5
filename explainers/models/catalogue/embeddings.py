"""MiniLM's sentence embeddings with a linear head, trained on a data set's own texts.

onnxruntime runs the network, so this needs no torch.
"""

import hashlib
from collections import Counter
from functools import cache
from typing import Any

import numpy as np

from explainers.core.arrays import Floats
from explainers.core.progress import Progress, silent
from explainers.data.dataset import Dataset, digest_of
from explainers.models import hub, model_cache
from explainers.models.base import Model
from explainers.models.catalogue import training
from explainers.models.predictions import Predictions, both_scores

NAME = "minilm"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"

# Its authors trained it on texts of up to this length.
_MOST_TOKENS = 256
# About half a minute's worth, shared equally among the classes.
_MOST_CHARACTERS = 400_000
_TEXTS_A_BATCH, _TEXTS_A_STEP = 16, 128


class EmbeddingModel(Model):
    slow = True
    opaque_reason = "a neural network has no formula"
    mask, special_tokens = "[UNK]", ("[SEP]",)

    def __init__(self, dataset: Dataset, progress: Progress) -> None:
        from sklearn import __version__

        _files(progress)
        recipe = repr((REPOSITORY, __version__, digest_of(dataset)))
        self._head: Any = model_cache.read(f"{dataset.name}-{NAME}", recipe)
        if self._head is None:
            self._head = _trained_head(dataset, progress)
            model_cache.write(f"{dataset.name}-{NAME}", recipe, self._head)
        self.classes = [] if dataset.quantity else self._head.classes_.tolist()
        if dataset.quantity:
            self.task, self.quantity = "regression", dataset.quantity
        self.model_id = f"{REPOSITORY}+{hashlib.sha256(self._head.coef_.tobytes()).hexdigest()}"

    def predict(self, batch: Any) -> Predictions:
        vectors = embed(batch)
        if self.task == "regression":
            return Predictions.of_numbers(self._head.predict(vectors))
        scores = both_scores(np.atleast_2d(self._head.decision_function(vectors).T))
        return Predictions.of(self._head.predict_proba(vectors).T, scores)

    def notes_on(self, instance: Any) -> tuple[str, ...]:
        is_cut = _loaded()[0].encode(_encodable(instance)).overflowing
        return (
            (f"The model reads only the first {_MOST_TOKENS} tokens of this text.",)
            if is_cut
            else ()
        )


def embed(texts: list[str]) -> Floats:
    """A unit vector for each text: the mean of its tokens' last states."""
    tokeniser, session = _loaded()
    order, blocks = np.argsort(list(map(len, texts)), kind="stable"), []
    for start in range(0, len(texts), _TEXTS_A_BATCH):
        encoded = tokeniser.encode_batch(
            [_encodable(texts[at]) for at in order[start:][:_TEXTS_A_BATCH]]
        )
        ids, mask = np.array([(e.ids, e.attention_mask) for e in encoded], np.int64).swapaxes(0, 1)
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        blocks.append((session.run(None, feeds)[0] * mask[..., None]).sum(axis=1))
    vectors = np.vstack(blocks)[order.argsort()]
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _trained_head(dataset: Dataset, progress: Progress) -> Any:
    from sklearn.linear_model import RidgeCV

    train, spent, rows = dataset.train, Counter[str](), []
    share = _MOST_CHARACTERS / max(1, len(dataset.classes))
    for row, text in enumerate(train.instances):
        if spent[label := "" if dataset.quantity else train.labels[row]] < share:
            spent[label] += min(len(text), 5 * _MOST_TOKENS)
            rows.append(row)
    blocks = []
    for start in range(0, len(rows), _TEXTS_A_STEP):
        progress(start / len(rows))
        blocks.append(embed([train.instances[row] for row in rows[start:][:_TEXTS_A_STEP]]))
    if dataset.quantity:
        return RidgeCV().fit(np.vstack(blocks), train.numbers[rows])
    return training.logistic(4).fit(np.vstack(blocks), [train.labels[row] for row in rows])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _files(progress: Progress = silent) -> tuple[str, str]:
    files = (
        hub.fetch(REPOSITORY, name, None, progress)
        for name in ("tokenizer.json", "onnx/model.onnx")
    )
    vocabulary, weights = map(str, files)
    return vocabulary, weights


@cache
def _loaded() -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    vocabulary, weights = _files()
    tokeniser = Tokenizer.from_file(vocabulary)
    tokeniser.enable_truncation(_MOST_TOKENS)
    tokeniser.enable_padding()
    return tokeniser, onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
