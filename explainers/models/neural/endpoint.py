"""The probabilities of labels, from an OpenAI-compatible chat endpoint."""

import math
import re
import textwrap
import threading
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from explainers.core.errors import ModelError, SettingsError, needs_extra
from explainers.core.prose import quoted
from explainers.models.calls import AskAgain

TIMEOUT_SECONDS = 60.0

# The most alternatives to a token that OpenAI gives, and that Azure and older servers give.
_ALTERNATIVES, _FEW_ALTERNATIVES = 20, 5
# The first cap on a reply's tokens is for a label. The others are for a model that reasons first.
_CAPS = (32, 1024, 8192)
_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_AROUND_A_REPLY = " \t\r\n\"'“”‘’*`.!,:;。"
# Such as <|im_end|>, </s>, <end_of_turn> and </think>.
_SPECIAL_TOKEN = re.compile(r"<([|\uff5c/][^<>]+|eos|end_of_turn)>")
# Statuses that the service's documentation says to try again, beside those from 500 up.
_TEMPORARY = (408, 409, 429)
_INVALID = (400, 403, 422)

_lock = threading.Lock()

Options = dict[str, Any]


class TemporaryError(OSError):
    """A failure that `remote` tries again, after the wait that the `headers` ask for."""

    def __init__(self, message: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.headers = headers


class Endpoint:
    """Services differ in the options that they take, so a request is mended where it is refused.

    If a reply has no log-probabilities, its label gets probability 1.
    """

    def __init__(
        self,
        address: str,
        key: str | None,
        model: str,
        labels: Sequence[str],
        max_tokens: int | None = None,
    ) -> None:
        if not find_spec("openai"):
            raise ModelError(needs_extra("An endpoint", "llm"))
        if not address.startswith(("http://", "https://")):
            raise SettingsError("The endpoint's address must start with http:// or https://.")
        self._address, self._model, self._labels = address, model, labels
        self._key = (key or "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise SettingsError("The endpoint's key holds a character that no key has.")
        self._folded = [_fold(label) for label in labels]
        if len(set(self._folded) - {""}) < len(labels):
            raise SettingsError("An endpoint's labels must differ in more than their punctuation.")
        self._caps = (max_tokens,) if max_tokens else _CAPS
        # Some servers ignore max_completion_tokens in silence. Those that need it say so.
        self._options: Options = {
            "temperature": 0,
            "max_tokens": self._caps[0],
            "logprobs": True,
            "top_logprobs": _ALTERNATIVES,
        }
        self._lacked_probabilities = self._shared_a_token = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    def __call__(self, prompts: Sequence[str]) -> list[list[float]]:
        return [self._probabilities(prompt) for prompt in prompts]

    @property
    def has_nested_labels(self) -> bool:
        """Whether one label is the start of another, as with "no" and "not sure"."""
        return any(a != b and b.startswith(a) for a in self._folded for b in self._folded)

    def remark(self, were_certain: bool) -> str | None:
        """What a reader should know about the probabilities given so far."""
        if were_certain or self._lacked_probabilities:
            return (
                "The endpoint gave no probabilities for the other labels, so the output is 1 for "
                "the label that it replied, and else 0."
            )
        if self._shared_a_token:
            return (
                "Some labels start with the same token, and the endpoint does not say how a reply "
                "that it did not give would go on. Such labels share that token's probability "
                "equally. Labels that start differently need no such estimate."
            )
        return None

    @cached_property
    def _client(self) -> Any:
        import openai

        own_headers = {
            "Accept": "application/json",
            "Authorization": f"Bearer {self._key or 'none'}",
            "Content-Type": "application/json",
            "User-Agent": f"OpenAI/Python {openai.__version__}",
        }

        class OwnHeadersOnly(openai.DefaultHttpxClient):  # type: ignore[misc]
            """The client makes headers of the OPENAI_* variables, whatever the address."""

            def build_request(self, *args: Any, **options: Any) -> Any:
                return super().build_request(*args, **options | {"headers": own_headers})

        # The client's own retries would escape the cap on calls.
        return openai.OpenAI(
            base_url=self._address, api_key="none", max_retries=0, http_client=OwnHeadersOnly()
        )

    def _probabilities(self, prompt: str) -> list[float]:
        sent = self._options
        choice = self._choice(prompt, sent)
        text, has_reasoned = _answer_in(choice["message"])
        if choice.get("finish_reason") == "length" and (has_reasoned or not text.strip()):
            raise self._cut_short(sent)
        if refusal := choice["message"].get("refusal"):
            raise ModelError(f"The language model declined: “{self._shown(refusal)}”")
        if (said := _fold(text)) not in self._folded:
            if choice.get("finish_reason") == "content_filter":
                raise ModelError("The endpoint's content filter withheld the reply.")
            raise ModelError(
                f"The language model replied “{self._shown(text)}”, which is none of "
                f"{quoted(self._labels)}. Ask in the prompt for one label and nothing else."
            )
        tokens = _tokens_of_answer((choice.get("logprobs") or {}).get("content") or [], said)
        masses, is_shared = _masses(tokens, self._folded, said)
        self._shared_a_token |= is_shared
        if not masses[said]:
            self._lacked_probabilities = True
            return [float(label == said) for label in self._folded]
        return [mass / sum(masses.values()) for mass in masses.values()]

    def _choice(self, prompt: str, sent: Options) -> dict[str, Any]:
        import openai

        try:
            reply = self._client.chat.completions.create(
                model=self._model,
                messages=[{"role": "user", "content": prompt}],
                timeout=TIMEOUT_SECONDS * max(1, _cap_of(sent) / _CAPS[1]),
                **sent,
            )
        except openai.APIError as error:
            # A service may repeat the key in its message, so the client's error is not chained.
            raise self._failure(error, sent) from None
        if failure := getattr(reply, "error", None):
            # A gateway that has begun its answer can no longer change the status.
            raise TemporaryError(self._shown(failure, 600))
        try:
            choice = reply.to_dict(warnings=False)["choices"][0]
            return {**choice, "message": {**choice["message"]}}
        except (AttributeError, LookupError, TypeError):
            raise ModelError(
                "The endpoint's answer is not a chat completion. Check its address."
            ) from None

    def _failure(self, error: Any, sent: Options) -> Exception:
        status, said = getattr(error, "status_code", None), self._shown(error, 600)
        if not status:
            return TemporaryError(said)
        if status in _INVALID:
            body = error.body if isinstance(error.body, dict) else {"message": error.body}
            complaint = str(body.get("message") or body)
            if "output limit was reached" in complaint:
                return self._cut_short(sent)
            if mended := _mended(sent, str(body.get("param") or complaint), complaint):
                return self._changing(sent, mended)
        if (status >= 500 or status in _TEMPORARY) and error.code != "insufficient_quota":
            waits = {k: v for k, v in error.response.headers.items() if k.startswith("retry-after")}
            return TemporaryError(said, waits)
        return ModelError(f"The endpoint refused the request. {said}")

    def _cut_short(self, sent: Options) -> Exception:
        if larger := [cap for cap in self._caps if cap > _cap_of(sent)]:
            return self._changing(sent, sent | {n: larger[0] for n in _CAP_NAMES if n in sent})
        return ModelError(
            f"The language model reached the cap of {_cap_of(sent):,} tokens before it answered. "
            "Use a model that reasons less. From Python, you can instead give `prompted` a larger "
            "max_tokens."
        )

    def _changing(self, sent: Options, mended: Options) -> AskAgain:
        with _lock:
            # Another thread may have met the same refusal, and gone further since.
            if self._options is sent:
                self._options = mended
        return AskAgain()

    def _shown(self, said: object, width: int = 120) -> str:
        return textwrap.shorten(
            str(said).replace(self._key, "…") if self._key else str(said), width
        )


def _cap_of(options: Options) -> int:
    return int(next(options[name] for name in _CAP_NAMES if name in options))


def _mended(sent: Options, about: str, complaint: str) -> Options | None:
    """The options without the one that the complaint is `about`, if it is one of them."""

    def without(*names: str) -> Options:
        return {name: value for name, value in sent.items() if name not in names}

    about = about.lower()
    is_unknown = re.search("support|instead|deprecated|not permitted", complaint, re.I)
    if "max_tokens" in sent and "max_tokens" in about and is_unknown:
        return without("max_tokens") | {"max_completion_tokens": sent["max_tokens"]}
    if "temperature" in sent and "temperature" in about:
        return without("temperature")
    if "logprobs" in sent and re.search("log.?prob", about):
        named = map(int, re.findall(r"(?<![\w.-])\d{1,2}(?![\w-])", complaint))
        fewer = [n for n in named if 1 < n < sent["top_logprobs"]] or [_FEW_ALTERNATIVES]
        if max(fewer) < sent["top_logprobs"]:
            return sent | {"top_logprobs": max(fewer)}
        return without("logprobs", "top_logprobs")
    return None


def _fold(text: str) -> str:
    return text.strip(_AROUND_A_REPLY).casefold()


def _answer_in(message: dict[str, Any]) -> tuple[str, bool]:
    """The reply without its reasoning, and whether it has any."""
    text = message.get("content") or ""
    has_reasoned = bool(message.get("reasoning") or message.get("reasoning_content"))
    if isinstance(text, list):
        text = "".join(chunk["text"] for chunk in text if chunk.get("type") == "text")
    _, end, answer = text.rpartition("</think>")
    if answer.lstrip().startswith("<think>"):
        return "", True
    return answer, has_reasoned or bool(end)


def _bytes_of(token: dict[str, Any]) -> bytes:
    """A token may hold part of a character, which only its `bytes` show."""
    if token.get("bytes"):
        return bytes(token["bytes"])
    return re.sub("[Ġ▁]", " ", token["token"]).encode(errors="replace")


def _folded_bytes(content: bytes) -> bytes:
    text = content.decode(errors="surrogateescape")
    return _fold(_SPECIAL_TOKEN.sub("", text)).encode(errors="surrogateescape")


def _tokens_of_answer(tokens: list[dict[str, Any]], said: str) -> list[dict[str, Any]]:
    """The last tokens, which spell the label. Some servers list those of the reasoning first."""
    wanted, tail, start = said.encode(), b"", len(tokens)
    for at in reversed(range(len(tokens))):
        piece = _bytes_of(tokens[at])
        tail = piece + tail
        is_special = _SPECIAL_TOKEN.fullmatch(piece.decode(errors="replace"))
        folded = _folded_bytes(tail)
        # A list may also stop short of the label's end.
        is_its_start = folded and wanted.startswith(folded) and (not at or is_special)
        if is_its_start or (folded == wanted and not is_special):
            start = at + bool(is_special)
        if (start < len(tokens) and start != at) or len(folded) > 4 * len(wanted):
            break
    return tokens[start:]


def _masses(
    tokens: list[dict[str, Any]], labels: list[str], said: str
) -> tuple[dict[str, float], bool]:
    """Each label's probability, and whether some had to share a token's.

    This follows the reply for as long as it could still become several labels. Every other token
    on the way counts for the label that it completes, or else for those that it begins.
    """
    spelled = {label: label.encode() for label in labels}
    masses, is_shared = dict.fromkeys(labels, 0.0), False

    def begun_by(start: bytes) -> list[str]:
        return [label for label in labels if spelled[label].startswith(_folded_bytes(start))]

    written, reach = b"", 1.0 if tokens else 0.0
    for token in tokens:
        if not token.get("top_logprobs"):
            return dict.fromkeys(labels, 0.0), False
        own, chance = _bytes_of(token), 0.0
        for other in token["top_logprobs"]:
            mass, start = math.exp(other["logprob"]), _folded_bytes(written + _bytes_of(other))
            if _bytes_of(other) == own:
                chance += mass
            elif start:
                fitting = [label for label in labels if spelled[label] == start] or begun_by(start)
                is_shared |= len(fitting) > 1 and reach * mass > 0.001
                for label in fitting:
                    masses[label] += reach * mass / len(fitting)
        written, reach = written + own, reach * (chance or math.exp(token["logprob"]))
        if len(begun_by(written)) < 2:
            break
    masses[said] += reach
    return masses, is_shared
