"""Tells Claude Code's responses apart. Each is logged on several lines, which repeat its usage."""

import re
from collections.abc import Iterator

from forge_assets.agents.events import Driver, Used
from forge_assets.agents.formats.claude_lines import Line, Message, Usage
from forge_assets.text.masking import mask_name

_ISSUED = re.compile(r"msg_\w{20}")
"""An id that Anthropic issued, and so is unique. A gateway makes up its own."""


class Responses:
    def __init__(self) -> None:
        self._previous: tuple[str, str | None, Usage] | None = None
        self._last: dict[tuple[str, str | None], tuple[str, str | None, int]] = {}
        """By logged id and subagent: our key for the latest response, its prompt, its context."""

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
        logged, prompt_id = (used.id, used.driver.agent_id), used.driver.prompt_id
        inputs = (used.input_tokens, used.cache_write_tokens, used.cache_read_tokens)
        context, is_issued = sum(filter(None, inputs)), _ISSUED.match(used.id)
        unseen = (used.id if is_issued else "", prompt_id, context)
        key, last_prompt_id, last_context = self._last.get(logged, unseen)
        has_new_context = context and last_context not in (0, context)
        if not key or has_new_context or (not is_issued and last_prompt_id != prompt_id):
            key, last_context = f"{used.id}:{mask_name(line_id)}", 0
        self._last[logged] = key, prompt_id, context or last_context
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
