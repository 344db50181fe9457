"""Tells Claude Code's responses apart. Each is logged on several lines, which repeat its usage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from forge_assets.agents.events import Driver, Used
from forge_assets.agents.formats.claude_lines import Line, Message, Usage
from forge_assets.text.masking import mask_name

_ISSUED = re.compile(r"msg_\w{20}")
"""An id that Anthropic issued, and so is unique. A gateway makes up its own."""


class _Response(NamedTuple):
    key: str
    prompt_id: str | None
    context_tokens: int


class Responses:
    def __init__(self) -> None:
        self._previous: tuple[str, str | None, Usage] | None = None
        self._last: dict[tuple[str, str | None], _Response] = {}

    def usage(self, line: Line, message: Message, driver: Driver) -> Iterator[Used]:
        usage = message.usage
        if usage is None or not message.id or message.model == "<synthetic>":
            return
        if line.request_id and self._previous == (message.id, line.request_id, usage):
            return
        self._previous = (message.id, line.request_id, usage)
        used = _used(mask_name(message.id), message.model, usage, driver)
        if not line.request_id:
            used.id = self._key_of(used, line.uuid or str(line.timestamp))
        yield used
        for number, part in enumerate(usage.iterations or ()):
            if part.type == "advisor_message":  # the other parts only break down the total
                yield _used(f"{used.id}:advisor-{number}", part.model, part, driver)

    def _key_of(self, used: Used, line_id: str) -> str:
        """A gateway may give every response one id. A new prompt or context then starts one."""
        last = self._last.get((used.id, used.driver.agent_id))
        context = (
            (used.input_tokens or 0)
            + (used.cache_write_tokens or 0)
            + (used.cache_read_tokens or 0)
        )
        is_issued = _ISSUED.match(used.id) is not None
        if last is None:
            key = used.id if is_issued else f"{used.id}:{mask_name(line_id)}"
        elif (context and last.context_tokens not in (0, context)) or (
            not is_issued and last.prompt_id != used.driver.prompt_id
        ):
            key = f"{used.id}:{mask_name(line_id)}"
        else:
            key, context = last.key, context or last.context_tokens
        self._last[used.id, used.driver.agent_id] = _Response(key, used.driver.prompt_id, context)
        return key


def _used(key: str, model: str | None, usage: Usage, driver: Driver) -> Used:
    return Used(
        key,
        model,
        driver,
        usage.speed or "standard",
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_creation_input_tokens or 0,
        usage.cache_read_input_tokens or 0,
        (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0,
    )
