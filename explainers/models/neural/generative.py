"""The probabilities of labels, from a Hugging Face language model that runs here."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from explainers.core.arrays import Floats
from explainers.core.errors import ModelError
from explainers.models.neural import loading
from explainers.models.neural.classifiers import token_limit

_lock = threading.Lock()


class LocalModel:
    """A label's probability is that of all its tokens as the reply, among the labels."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        loading.require("A local language model")
        self._folder, self._labels = loading.locate(name), labels
        _load(self._folder)

    def __call__(self, prompts: Sequence[str]) -> Floats:
        import torch

        network, tokeniser = _load(self._folder)
        likelihoods = _of_replies if network.config.is_encoder_decoder else _of_continuations
        with _lock, torch.inference_mode():
            table = likelihoods(network, tokeniser, list(prompts), self._labels)
        found: Floats = table.cpu().double().softmax(dim=1).numpy()
        return found


def _of_replies(network: Any, tokeniser: Any, prompts: list[str], labels: Sequence[str]) -> Any:
    import torch

    given = tokeniser(prompts, padding=True, return_tensors="pt", verbose=False).to(network.device)
    states, columns = network.get_encoder()(given.input_ids, given.attention_mask), []
    for label in labels:
        ids = torch.tensor(
            [tokeniser(text_target=label).input_ids] * len(prompts), device=network.device
        )
        logits = network(
            encoder_outputs=states, attention_mask=given.attention_mask, labels=ids
        ).logits
        columns.append(_log_likelihood(logits, ids))
    return torch.stack(columns, dim=1)


def _of_continuations(
    network: Any, tokeniser: Any, prompts: list[str], labels: Sequence[str]
) -> Any:
    import torch

    is_chat, rows = bool(tokeniser.chat_template), []
    endings = [
        tokeniser(label if is_chat else f" {label}", add_special_tokens=False).input_ids
        for label in labels
    ]
    for prompt in prompts:
        if is_chat:
            message = [{"role": "user", "content": prompt}]
            prompt = tokeniser.apply_chat_template(
                message, add_generation_prompt=True, tokenize=False
            )
        start = tokeniser(
            prompt.rstrip(" "), add_special_tokens=not is_chat, verbose=False
        ).input_ids
        if len(start) + max(map(len, endings)) > (limit := token_limit(network, tokeniser)):
            raise ModelError(
                f"The prompt has {len(start):,} tokens, and the model takes {limit:,}."
            )
        # Labels of one token all share one pass, over the prompt alone.
        passes = {tuple(ending[:-1]) for ending in endings}
        logits = {
            known: network(torch.tensor([[*start, *known]], device=network.device)).logits[
                :, len(start) - 1 :
            ]
            for known in passes
        }
        rows.append(
            torch.cat(
                [
                    _log_likelihood(
                        logits[tuple(each[:-1])], torch.tensor([each], device=network.device)
                    )
                    for each in endings
                ]
            )
        )
    return torch.stack(rows)


def _log_likelihood(logits: Any, ids: Any) -> Any:
    return logits.log_softmax(dim=2).gather(2, ids[..., None]).sum(dim=(1, 2))


@lru_cache(maxsize=1)
def _load(folder: Path) -> tuple[Any, Any]:
    has_encoder = loading.load("AutoConfig", folder).is_encoder_decoder
    loader = "AutoModelForSeq2SeqLM" if has_encoder else "AutoModelForCausalLM"
    return loading.load_network(loader, folder), loading.load("AutoTokenizer", folder)
