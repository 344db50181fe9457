"""Tells what a person typed from the other text that Claude Code sends in the user's role."""

import re

from forge_assets.agents.tables import PromptKind

_CONTEXT = re.compile(r"\s*<(ide_opened_file|ide_selection|system-reminder)>.*?</\1>", re.S)
_MACHINE = (
    "<local-command-",
    "<bash-stdout",
    "<bash-stderr",
    "<bash-input",
    "<task-notification",
    "<teammate-message",
    "Stop hook feedback",
    "Operation stopped by hook",
)


def without_context(text: str) -> str:
    start = 0
    while injected := _CONTEXT.match(text, start):
        start = injected.end()
    return text[start:].strip()


def is_interruption(text: str) -> bool:
    return text.startswith("[Request interrupted")


def human_prompt(text: str, kind: PromptKind = "typed") -> tuple[PromptKind, str] | None:
    """A prompt's kind and words, given text without its context. None if no person wrote it."""
    if not text or is_interruption(text) or text.startswith(_MACHINE):
        return None
    if text.startswith(("<command-name>", "<command-message>")):
        name = _element(text, "command-name") or _element(text, "command-message")
        return "slash", f"/{name.lstrip('/')} {_element(text, 'command-args')}".strip()
    return kind, text


def _element(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
