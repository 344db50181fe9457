"""The formats of log that we read, a file each."""

from forge_assets.agents.formats import (
    claude,
    codex,
    copilot,
    cursor,
    firehose,
    gemini,
    opencode,
    pi,
)
from forge_assets.agents.formats.format import Format

FORMATS: tuple[Format, ...] = tuple(
    module.FORMAT for module in (claude, codex, firehose, gemini, copilot, opencode, cursor, pi)
)
FORMAT_OF = {form.agent: form for form in FORMATS}
