"""Calls an OpenAI-compatible endpoint. There is no default one."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.results import Values

PREFIX = "FORGE_ASSETS_STORIES_"
WHAT_TO_SET = f"Set {PREFIX}URL and {PREFIX}MODEL, and {PREFIX}KEY if the endpoint needs one."
_BAD_PRICES = f"{PREFIX}PRICES must be two numbers, such as 0.15,0.60."
_UNREACHABLE = f"The model's endpoint cannot be reached. {WHAT_TO_SET}"
_REFUSED = "The model's endpoint answered HTTP {}. What was paid for is kept. " + WHAT_TO_SET
MAX_OUTPUT_TOKENS = 1200
TIMEOUT_SECONDS = 300.0
_MAX_TRIES, _MAX_WAIT_SECONDS = 4, 60
_hiding = threading.Lock()


class CallFailedError(Exception):
    """One call gave nothing. It may still have been charged for."""


@dataclass(frozen=True)
class Model:
    url: str = field(repr=False)
    name: str
    key: str = field(repr=False)
    prices: str

    @classmethod
    def from_environment(cls) -> "Model":
        names = ("URL", "MODEL", "KEY", "PRICES")
        return cls(*(os.environ.get(PREFIX + name, "").strip() for name in names))

    @property
    def is_configured(self) -> bool:
        return bool(self.url and self.name)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        """In dollars, by the prices that are set or else the published ones. None if unknown."""
        from genai_prices import Usage, calc_price

        try:
            if not self.prices:
                usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
                return float(calc_price(usage, self.name or "-").total_price)
            per_input, per_output = (abs(float(price)) for price in self.prices.split(","))
        except LookupError:
            return None
        except ValueError:
            raise ForgeAssetsError(_BAD_PRICES) from None
        return (input_tokens * per_input + output_tokens * per_output) / 1e6

    def complete(self, prompt: str, evidence: str, schema: Values) -> tuple[str, int, int]:
        """The reply, and the tokens in and out. A count is 0 if the endpoint gives none."""
        try:
            import openai
        except ImportError:
            raise ForgeAssetsError("Stories need an extra: pip install '.[stories]'.") from None
        # The client's own retries would repeat a timed-out call, which may have been paid for.
        with _only_own_settings(self.url):
            client = openai.OpenAI(base_url=self.url, api_key=self.key or "none", max_retries=0)
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": evidence}]
        asked: Values = {"model": self.name, "messages": messages, "timeout": TIMEOUT_SECONDS}
        shape = {"type": "json_schema", "json_schema": {"name": "story", "schema": schema}}
        options: Values = {"max_completion_tokens": MAX_OUTPUT_TOKENS, "response_format": shape}
        for tries_left in reversed(range(_MAX_TRIES)):
            try:
                answer = client.chat.completions.create(**asked, **options)
                read = getattr(answer.usage, "prompt_tokens", None) or 0
                written = getattr(answer.usage, "completion_tokens", None) or 0
                return answer.choices[0].message.content or "", read, written
            except openai.APIStatusError as error:
                status, wait = error.status_code, error.response.headers.get("retry-after", "2")
                if status == 429 and tries_left:
                    time.sleep(min(int(wait) if wait.isdecimal() else 2, _MAX_WAIT_SECONDS))
                elif status in (400, 422) and "response_format" in options and tries_left:
                    options = {"max_tokens": MAX_OUTPUT_TOKENS}  # an older server
                elif status in (401, 403, 404, 429):
                    raise ForgeAssetsError(_REFUSED.format(status)) from None
                else:
                    raise CallFailedError(f"HTTP {status}") from None
            except openai.APITimeoutError:
                raise CallFailedError("it timed out") from None
            except openai.APIConnectionError:
                raise ForgeAssetsError(_UNREACHABLE) from None
            except (AttributeError, IndexError, TypeError, ValueError):
                break
        raise CallFailedError("the answer is not a chat completion")


@contextmanager
def _only_own_settings(url: str) -> Iterator[None]:
    """A new client makes headers of `OPENAI_*` variables, which are meant for OpenAI alone."""
    with _hiding:
        is_openai = url.startswith("https://api.openai.com/")
        names = [name for name in os.environ if name.startswith("OPENAI_") and not is_openai]
        hidden = {name: os.environ.pop(name) for name in names}
        try:
            yield
        finally:
            os.environ.update(hidden)
