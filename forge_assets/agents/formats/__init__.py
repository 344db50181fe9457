"""The formats of log that we read, a file each."""

from forge_assets.agents.formats import claude, codex, firehose, opencode

FORMATS = (claude.FORMAT, codex.FORMAT, firehose.FORMAT, opencode.FORMAT)
