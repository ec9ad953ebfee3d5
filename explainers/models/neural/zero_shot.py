"""A zero-shot pipeline of transformers, which holds its candidate labels."""

import threading
from typing import Any

import numpy as np

from explainers.core.errors import ModelError
from explainers.maskers.text import RARE_MASK
from explainers.models.base import Model
from explainers.models.calls import call
from explainers.models.predictions import Predictions

_PAIRS_A_BATCH = 16
# A tokeniser may serve one thread at a time.
_lock = threading.Lock()


class ZeroShot(Model):
    slow = True
    opaque_reason = "a neural network has no formula"

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self.classes = list(pipeline._preprocess_params.get("candidate_labels", ()))
        if not self.classes:
            raise ModelError(
                "The zero-shot pipeline has no labels. Make it with candidate_labels=[...]."
            )
        self._labels = list(self.classes)
        self._is_multi_label = (
            pipeline._postprocess_params.get("multi_label") or len(self.classes) == 1
        )
        self.mask = pipeline.tokenizer.unk_token or RARE_MASK
        self.special_tokens = tuple(pipeline.tokenizer.all_special_tokens)

    @property
    def needs_trial(self) -> bool:
        return bool(self._pipeline.model.training)

    @property
    def source(self) -> Any:
        return self._pipeline

    def predict(self, batch: Any) -> Predictions:
        with _lock:
            # The pipeline refuses an empty text.
            answers = call(self._ask, [text or " " for text in batch])
        by_label = [dict(zip(each["labels"], each["scores"], strict=True)) for each in answers]
        table = np.array([[scores[label] for scores in by_label] for label in self._labels])
        return (
            Predictions.of_labels(table > 0.5, table)
            if self._is_multi_label
            else Predictions.of(table)
        )

    def _ask(self, texts: list[str]) -> Any:
        return self._pipeline(texts, batch_size=_PAIRS_A_BATCH)
