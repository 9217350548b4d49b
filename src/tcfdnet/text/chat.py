"""One question to an OpenAI-compatible server, and the sentence in its answer."""

import os
import re
from dataclasses import dataclass
from typing import Annotated, Any, cast
from urllib.parse import urlsplit

import msgspec

from tcfdnet.errors import TcfdnetError, needs_extra
from tcfdnet.text.prompt import Message

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
# Local servers take placeholders such as "x", which are no secret and occur in ordinary words.
SHORTEST_SECRET = 6
OLDER_LIMIT, NEWER_LIMIT = "max_tokens", "max_completion_tokens"


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class Endpoint:
    """Where to ask, and how. The key stays in the environment, so this is safe to print."""

    url: str
    model: str
    key_variable: str | None = None
    temperature: float = 1.0
    max_tokens: int = 2048
    timeout: float = 120
    retries: int = 5

    def __post_init__(self) -> None:
        # The URL is not repeated here, since it may hold a password.
        try:
            parts = urlsplit(self.url)
            plain = parts.hostname and parts.port != 0 and not ("@" in parts.netloc or parts.query)
        except ValueError:
            plain = False
        if not (plain and parts.scheme in ("http", "https") and self.url.isprintable()):
            raise TcfdnetError(
                "The server's URL must look like http://127.0.0.1:8000/v1, with no password or query. "
                f"A key goes in {DEFAULT_KEY_VARIABLE}."
            )
        if not (0 < self.timeout <= 86_400 and 0 <= self.temperature <= 2):
            raise TcfdnetError("The time-out must be above 0 and at most a day, and the temperature 0 to 2.")

    def key(self) -> str:
        """The key, or "". Unless its variable was named, it never crosses a network unencrypted."""
        variable = self.key_variable or DEFAULT_KEY_VARIABLE
        key = os.environ.get(variable, "").strip()
        if self.key_variable and not key:
            raise TcfdnetError("--key-env takes the name of an environment variable that holds the key.")
        parts = urlsplit(self.url)
        if not (self.key_variable or parts.scheme == "https" or parts.hostname in LOOPBACK):
            return ""
        if not re.fullmatch(r"[!-~]*", key):
            raise TcfdnetError(f"{variable} holds a space or another character that no key has.")
        return key


class Chat:
    """A connection to an `Endpoint`. The client retries rate limits, time-outs and server errors itself."""

    def __init__(self, server: Endpoint) -> None:
        with needs_extra("llm", "Building a dictionary"):
            import openai

        self._server = server
        self._key = server.key()
        # Ollama and llama.cpp ignore the newer name, and OpenAI's reasoning models refuse the older one.
        self._limit = OLDER_LIMIT
        self._client = openai.OpenAI(
            base_url=server.url,
            api_key=self._key or "none",  # Without one, the client would look in the environment itself.
            timeout=server.timeout,
            max_retries=server.retries,
        )

    def close(self) -> None:
        self._client.close()

    def ask(self, conversation: list[Message]) -> str:
        """The reply's first sentence; "" if the reply is empty, malformed, cut short or repeats the key."""
        try:
            choice = msgspec.json.decode(self._post(conversation), type=_Completion).choices[0]
        except (msgspec.DecodeError, ValueError, RecursionError):
            return ""
        reply = choice.message.content or ""
        if self._redact(reply) != reply:
            return ""
        return first_sentence(reply, cut_short=choice.finish_reason == "length")

    def _post(self, conversation: list[Message]) -> bytes:
        import openai

        server = self._server
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=server.model,
                messages=cast(Any, conversation),
                temperature=server.temperature,
                extra_body={self._limit: server.max_tokens},
            ).content
        except openai.APITimeoutError:
            cause = f"did not answer within {server.timeout:g} s (see --timeout)"
        except openai.APIStatusError as error:
            if self._limit == OLDER_LIMIT and error.status_code == 400 and NEWER_LIMIT in error.response.text:
                self._limit = NEWER_LIMIT
                return self._post(conversation)
            cause = f"answered {error.status_code}: {self._redact(error.response.text)[:300]!r}"
            if error.status_code in (401, 403) and not self._key:
                cause += ". No key was sent: name its environment variable with --key-env"
        except openai.APIError as error:
            cause = f"cannot be reached: {self._redact(str(error.__cause__ or error))}"
        # Raised out here so that the client's exception, which may quote the key, is not chained to it.
        raise TcfdnetError(f"The server at {server.url} {cause}.")

    def _redact(self, text: str) -> str:
        if len(self._key) < SHORTEST_SECRET:
            return text
        # JSON may put a backslash before any punctuation.
        return re.sub(r"\\?".join(map(re.escape, self._key)), "[key]", text)


def first_sentence(reply: str, *, cut_short: bool = False) -> str:
    """Strip what models put around an answer: reasoning, a lead-in, list marks, quotes, further sentences."""
    answer = reply.rpartition("</think>")[2].partition("<think>")[0]
    for line in answer[:4000].splitlines():
        line = re.sub(r'[*`"“”]', "", line).strip()
        line = re.sub(r"^(?:[-•]|\d+[.)]|[^:,.]{0,60}(?:caption|description)[^:,.]{0,60}:)", "", line, flags=re.I)
        if not line.strip() or line.endswith(":"):
            continue
        sentence = re.split(r"(?<=[.!?]) ", " ".join(line.split()), maxsplit=1)[0]
        return "" if cut_short and not sentence.endswith(".") else sentence
    return ""
