"""The probabilities of labels, from an OpenAI-compatible chat endpoint."""

import math
import textwrap
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from explainers.core.errors import ModelError, SettingsError, needs_extra
from explainers.core.prose import quoted

TIMEOUT_SECONDS = 60.0

_ALTERNATIVES, _MOST_TOKENS = 20, 32
_AROUND_A_REPLY = " \t\r\n\"'“”‘’*`.!"
# Statuses that the service's documentation says to try again, beside those from 500 up.
_TEMPORARY = (408, 409, 429)


class TemporaryError(OSError):
    """A failure that `remote` tries again, after `retry_after` seconds if the service says so."""

    retry_after: str | None = None


class Endpoint:
    """If the service gives no log-probabilities, the label that it replies gets probability 1."""

    def __init__(self, address: str, key: str | None, model: str, labels: Sequence[str]) -> None:
        if not find_spec("openai"):
            raise ModelError(needs_extra("An endpoint", "llm"))
        if not address.startswith(("http://", "https://")):
            raise SettingsError("The endpoint's address must start with http:// or https://.")
        self._address, self._key, self._model, self._labels = address, key, model, labels
        self._folded = [label.strip(_AROUND_A_REPLY).casefold() for label in labels]
        self._asks_for_logprobs = True

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    def __call__(self, prompts: Sequence[str]) -> list[list[float]]:
        return [self._probabilities(self._reply(prompt)) for prompt in prompts]

    @cached_property
    def _client(self) -> Any:
        import openai

        # Without a key of ours, the client would send OPENAI_API_KEY to any address. Its own
        # retries would escape the cap on calls.
        return openai.OpenAI(
            base_url=self._address,
            api_key=self._key or "none",
            timeout=TIMEOUT_SECONDS,
            max_retries=0,
        )

    def _reply(self, prompt: str) -> Any:
        import openai

        wanted = (
            {"logprobs": True, "top_logprobs": _ALTERNATIVES} if self._asks_for_logprobs else {}
        )
        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                temperature=0,
                max_completion_tokens=_MOST_TOKENS,
                **wanted,
            )
        except openai.APIError as error:
            status = getattr(error, "status_code", None)
            # A service may repeat the key in its message, so the client's error is not chained.
            said = str(error).replace(self._key, "…") if self._key else str(error)
            if wanted and status in (400, 403, 422) and "logprobs" in said:
                self._asks_for_logprobs = False
            elif status and status < 500 and status not in _TEMPORARY:
                raise ModelError(f"The endpoint refused the request. {said}") from None
            temporary = TemporaryError(said)
            temporary.retry_after = status and error.response.headers.get("retry-after")
            raise temporary from None
        if not getattr(reply, "choices", None):
            raise ModelError("The endpoint's answer is not a chat completion. Check its address.")
        return reply.choices[0]

    def _probabilities(self, choice: Any) -> list[float]:
        text = choice.message.content or ""
        if (said := text.strip(_AROUND_A_REPLY).casefold()) not in self._folded:
            raise ModelError(
                f"The language model replied “{textwrap.shorten(text, 120)}”, which is none of "
                f"{quoted(self._labels)}. Ask in the prompt for one label and nothing else."
            )
        tokens = getattr(choice.logprobs, "content", None) or []
        first: Any = next((each for each in tokens if each.token.strip(_AROUND_A_REPLY)), None)
        masses = [0.0] * len(self._labels)
        for alternative in (first and first.top_logprobs) or []:
            start = alternative.token.strip(_AROUND_A_REPLY).casefold()
            fitting = [at for at, label in enumerate(self._folded) if label.startswith(start)]
            if start and len(fitting) == 1:
                masses[fitting[0]] += math.exp(alternative.logprob)
            elif start and fitting and alternative.token == first.token:
                # The first token does not tell the labels apart.
                masses = []
                break
        if not masses or not masses[self._folded.index(said)]:
            return [float(label == said) for label in self._folded]
        return [mass / sum(masses) for mass in masses]
