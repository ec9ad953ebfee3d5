"""A prompted language model as a classifier: a local one, or one behind an endpoint."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from explainers.core.conditions import as_label, written
from explainers.core.errors import SettingsError
from explainers.core.settings import Setting
from explainers.models.adapters.remote import RemoteModel, remote
from explainers.models.neural.endpoint import Endpoint
from explainers.models.neural.generative import LocalModel

ADDRESS_VARIABLE, KEY_VARIABLE = "SIDELIGHT_LLM_URL", "SIDELIGHT_LLM_KEY"

_PLACE = "{text}"
_MAX_TOKENS = Setting(1, "Most tokens", "", (), (1, 10**6))


def prompted(
    model: str,
    prompt: str,
    labels: Sequence[str],
    *,
    base_url: str | None = None,
    api_key: str | None = None,
    max_tokens: int | None = None,
    **options: Any,
) -> RemoteModel:
    """A classifier that puts each input at `{text}` in the prompt, and reads one of the labels.

    `model` is a model's name at the OpenAI-compatible `base_url`. With no address there or in
    SIDELIGHT_LLM_URL, it is a Hugging Face name or folder, and runs here. The key may also be in
    SIDELIGHT_LLM_KEY. `max_tokens` caps each reply of an endpoint, reasoning included. `options`
    are those of `remote`.
    """
    if not isinstance(prompt, str) or _PLACE not in prompt:
        raise SettingsError(f"The prompt must hold {_PLACE}, where each input goes.")
    labels = [] if isinstance(labels, str) else [str(label).strip() for label in labels]
    if len({label.casefold() for label in labels if label}) != len(labels) or len(labels) < 2:
        raise SettingsError("A prompted model needs a list of two or more different labels.")
    if max_tokens is not None:
        max_tokens = _MAX_TOKENS.check("max_tokens", max_tokens)
    address = base_url or os.environ.get(ADDRESS_VARIABLE)
    # These define the function, so the cache need not look into it.
    scope: tuple[object, ...] = (address, model, prompt, labels)
    options = {"cache_name": "prompted"} | options
    if address:
        key = api_key or os.environ.get(KEY_VARIABLE)
        endpoint = Endpoint(address, key, model, labels, max_tokens)
        # A request holds one prompt. In a larger batch, a failure would lose the answers before it.
        options = {"workers": 4} | options | {"batch_size": 1}
        classifier = remote(partial(_classify, endpoint, prompt), **options)
        classifier.remark = endpoint.remark
        # A cache of format 1 has wrong probabilities for such labels, under the plain scope.
        scope += ("nested labels",) if endpoint.has_nested_labels else ()
    else:
        local = LocalModel(model, labels)
        options = {"batch_size": 16, "retries": 0} | options
        classifier = remote(partial(_classify, local, prompt), **options)
        scope += (local.identity,)
    classifier.names, classifier.classes = labels, list(labels)
    classifier.__name__, classifier.scope = model, repr(scope)
    return classifier


def _classify(answer: Callable[[list[str]], Any], prompt: str, batch: Any) -> Any:
    if hasattr(batch, "columns"):
        rows = batch.astype(object).where(batch.notna(), None).to_dict("records")
        batch = [[f"{k}: {written(v and as_label(v))}" for k, v in row.items()] for row in rows]
    texts = (each if isinstance(each, str) else "\n".join(each) for each in batch)
    return answer([prompt.replace(_PLACE, text) for text in texts])
